//! The rows that can be drawn, as numbers.

use std::collections::HashMap;

use dabble_core::Error;

use crate::ticks::{DAY, Scale};
use crate::{Kind, Plot, X, label};

/// As many as the palette can tell apart.
pub const MAX_SERIES: usize = 8;
/// Beyond this, sums and the lengths of axes could overflow.
const MAX_NUMBER: f64 = 1e290;
/// The years 1 to 9999. Databases put their infinite dates outside.
const TIMES: std::ops::Range<f64> = -719_162.0 * DAY..2_932_897.0 * DAY;

pub struct Rows {
    pub scale: Scale,
    pub series: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub x: f64,
    /// NaN only in a line, which has a gap there.
    pub y: f64,
    pub series: usize,
}

impl Rows {
    pub fn read(plot: &Plot, notes: &mut Vec<String>) -> Result<Self, Error> {
        let x_name = &plot.x.name;
        let (scale, xs) = read_x(&plot.x.values);
        let y = match (plot.kind, &plot.y) {
            (Kind::Histogram, _) if matches!(scale, Scale::Labels(_)) => {
                let message =
                    format!("a histogram needs numbers or dates, and {x_name:?} holds text");
                return Err(Error::new(message)
                    .hint("count the rows of each value, and plot the counts as bars."));
            }
            (Kind::Histogram, Some(y)) if y.name != *x_name => {
                notes.push(format!(
                    "a histogram counts the values of {x_name:?}, so {:?} is not used",
                    y.name
                ));
                None
            }
            (Kind::Histogram, _) => None,
            (_, None) => {
                return Err(Error::new("this kind of chart needs a y column")
                    .hint("name a column of numbers as y."));
            }
            (_, y) => y.as_ref(),
        };
        let (names, series) = match &plot.series {
            Some(series) => index(&series.values),
            None => (vec![String::new()], vec![0; xs.len()]),
        };
        if series.len() != xs.len() || y.is_some_and(|y| y.values.len() != xs.len()) {
            return Err(Error::new("the columns to plot differ in length")
                .hint("give every column a value for every row."));
        }
        if xs.is_empty() {
            return Err(Error::new("there are no rows to plot").hint("check the query's filters."));
        }

        let row = |at: usize| Row {
            x: xs[at],
            y: y.map_or(1.0, |y| usable(y.values[at])),
            series: series[at],
        };
        let mut rows: Vec<Row> = (0..xs.len()).map(row).collect();
        let without_x = rows.iter().filter(|row| row.x.is_nan()).count();
        rows.retain(|row| !row.x.is_nan());
        let without_y = rows.iter().filter(|row| row.y.is_nan()).count();
        for (count, name) in [
            (without_x, x_name),
            (without_y, y.map_or(x_name, |y| &y.name)),
        ] {
            if count > 0 && without_x + without_y == xs.len() {
                let message = format!(
                    "there is nothing to plot: {name:?} is missing or not finite wherever it is needed"
                );
                return Err(Error::new(message)
                    .hint("choose another column, or check the query's casts and joins."));
            } else if count > 0 {
                let all = label::count(xs.len());
                let count = label::count(count);
                notes.push(format!(
                    "left out {count} of {all} rows, where {name:?} is missing or not finite"
                ));
            }
        }
        rows.retain(|row| plot.kind == Kind::Line || !row.y.is_nan());
        let series = keep_largest_series(names, &mut rows, notes);
        Ok(Self {
            scale,
            series,
            rows,
        })
    }
}

fn usable(value: f64) -> f64 {
    // Adding zero turns -0 into 0.
    if value.abs() <= MAX_NUMBER {
        value + 0.0
    } else {
        f64::NAN
    }
}

fn read_x(x: &X) -> (Scale, Vec<f64>) {
    match x {
        X::Text(values) => {
            let (labels, indexes) = index(values);
            if !are_periods(&labels) {
                return (
                    Scale::Labels(labels),
                    indexes.into_iter().map(|index| index as f64).collect(),
                );
            }
            let mut sorted = labels.clone();
            sorted.sort();
            let places = indexes
                .into_iter()
                .map(|index| sorted.partition_point(|label| *label < labels[index]) as f64);
            let places = places.collect();
            (Scale::Labels(sorted), places)
        }
        X::Numbers(values) => {
            let values: Vec<f64> = values.iter().copied().map(usable).collect();
            let years = values
                .iter()
                .all(|x| x.is_nan() || (x.fract() == 0.0 && (1800.0..=2200.0).contains(x)));
            (
                if years {
                    Scale::Years
                } else {
                    Scale::of_numbers(values.iter().copied())
                },
                values,
            )
        }
        X::Times(values) => {
            let read = |micros: &Option<i64>| {
                micros
                    .map(|micros| micros as f64)
                    .filter(|micros| TIMES.contains(micros))
            };
            let dates = values
                .iter()
                .filter_map(read)
                .all(|micros| micros % DAY == 0.0);
            let values = values
                .iter()
                .map(|micros| read(micros).unwrap_or(f64::NAN))
                .collect();
            (if dates { Scale::Dates } else { Scale::Times }, values)
        }
    }
}

/// Text such as `2024-03` or `2024-Q1`, whose alphabetical order is that of time.
pub fn are_periods(labels: &[String]) -> bool {
    labels.iter().all(|label| {
        let is_period = matches!(label.as_bytes(), [b'1' | b'2', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', rest @ ..]
            if rest.last().is_none_or(u8::is_ascii_digit) && rest.first().is_none_or(|mark| b"-/ QW".contains(mark)));
        is_period && label.len() == labels[0].len()
    })
}

/// The distinct values in order of first appearance, and each row's place among them.
fn index(values: &[Option<String>]) -> (Vec<String>, Vec<usize>) {
    let mut labels = Vec::new();
    let mut places = HashMap::new();
    let indexes = values.iter().map(|value| {
        *places.entry(value).or_insert_with(|| {
            labels.push(label::category(value.as_deref()));
            labels.len() - 1
        })
    });
    let indexes = indexes.collect();
    (labels, indexes)
}

/// Renumbers the rows' series in the order of their names, so that a series keeps its colour from chart to chart.
fn keep_largest_series(
    names: Vec<String>,
    rows: &mut Vec<Row>,
    notes: &mut Vec<String>,
) -> Vec<String> {
    let mut sizes = vec![None; names.len()];
    for row in rows.iter().filter(|row| !row.y.is_nan()) {
        *sizes[row.series].get_or_insert(0.0) += row.y.abs();
    }
    let present: Vec<(usize, f64)> = sizes
        .into_iter()
        .enumerate()
        .filter_map(|(series, size)| Some((series, size?)))
        .collect();
    if present.len() > MAX_SERIES {
        notes.push(format!(
            "shows the {MAX_SERIES} largest of {} series",
            label::count(present.len())
        ));
    }
    let mut kept = largest(present, MAX_SERIES);
    let as_number = |series: usize| names[series].parse().unwrap_or(f64::INFINITY);
    kept.sort_by(|&a, &b| {
        as_number(a)
            .total_cmp(&as_number(b))
            .then_with(|| names[a].cmp(&names[b]))
    });
    rows.retain_mut(|row| {
        kept.iter()
            .position(|series| *series == row.series)
            .map(|place| row.series = place)
            .is_some()
    });
    kept.into_iter()
        .map(|series| names[series].clone())
        .collect()
}

/// The indexes with the `count` largest sizes, in rising order of index.
pub fn largest(mut sizes: Vec<(usize, f64)>, count: usize) -> Vec<usize> {
    sizes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut kept: Vec<usize> = sizes
        .into_iter()
        .take(count)
        .map(|(index, _)| index)
        .collect();
    kept.sort_unstable();
    kept
}
