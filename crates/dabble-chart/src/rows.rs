//! The rows that can be drawn, as numbers.

use std::collections::{HashMap, HashSet};

use dabble_core::Error;
use dabble_core::text::rounded;

use crate::series::keep_largest_series;
use crate::ticks::{DAY, Scale};
use crate::{Kind, Plot, Stack, X, label};

/// Beyond this, sums and the lengths of axes could overflow.
pub const MAX_NUMBER: f64 = 1e290;
/// The years 1 to 9999. Databases put their infinite dates outside.
const TIMES: std::ops::Range<f64> = -719_162.0 * DAY..2_932_897.0 * DAY;

pub struct Rows {
    pub scale: Scale,
    pub series: Vec<String>,
    /// Whether the last series stands for several.
    pub has_others: bool,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub x: f64,
    /// NaN only in a line, which has a gap there.
    pub y: f64,
    pub series: usize,
    /// Its place in the plot's columns.
    pub at: usize,
}

impl Rows {
    pub fn read(plot: &Plot, notes: &mut Vec<String>) -> Result<Self, Error> {
        let x_name = &plot.x.name;
        let (mut scale, mut xs) = read_x(&plot.x.values, plot.style.log_x);
        if plot.kind == Kind::Histogram && matches!(scale, Scale::Labels(_)) {
            return Err(Error::new(format!(
                "a histogram needs numbers or dates, and {x_name:?} holds text"
            ))
            .hint("count the rows of each value, and plot the counts as bars."));
        }
        let (names, series) = match &plot.series {
            Some(series) => index(&series.values),
            None => (vec![String::new()], vec![0; xs.len()]),
        };
        let numbers = plot
            .y
            .iter()
            .chain(&plot.line)
            .map(|column| &column.values)
            .chain(plot.band.iter().flatten());
        if numbers
            .map(Vec::len)
            .chain([series.len()])
            .any(|length| length != xs.len())
        {
            return Err(Error::new("the columns to plot differ in length")
                .hint("give every column a value for every row."));
        }
        if xs.is_empty() {
            return Err(Error::new("there are no rows to plot").hint("check the query's filters."));
        }

        if let (Scale::Labels(labels), Kind::Line | Kind::Area) = (&mut scale, plot.kind)
            && !are_periods(labels)
        {
            follow_fullest_series(labels, &mut xs, &series);
        }
        let row = |at: usize| Row {
            x: xs[at],
            y: plot
                .y
                .as_ref()
                .map_or(1.0, |y| usable_on(y.values[at], plot.style.log_y)),
            series: series[at],
            at,
        };
        let mut rows: Vec<Row> = (0..xs.len()).map(row).collect();
        note_unusable(plot, &rows, notes)?;
        rows.retain(|row| !row.x.is_nan() && (plot.kind == Kind::Line || !row.y.is_nan()));
        if (plot.kind == Kind::Pie || plot.style.stack == Some(Stack::Shares))
            && let Some(row) = rows.iter().find(|row| row.y < 0.0)
        {
            return Err(Error::new(format!(
                "{} is below zero, and so is no share of a whole",
                rounded(row.y)
            ))
            .hint("plot the values themselves, as bars or with `stack` set to values."));
        }
        let (series, has_others) = keep_largest_series(plot, names, &mut rows, notes);
        notes.extend(
            gap(&scale, &rows)
                .filter(|_| matches!(plot.kind, Kind::Bar | Kind::Area | Kind::Heatmap)),
        );
        Ok(Self {
            scale,
            series,
            has_others,
            rows,
        })
    }
}

/// A series that lacks February would put it after March, so a series that has all the labels gives their order.
fn follow_fullest_series(labels: &mut Vec<String>, xs: &mut [f64], series: &[usize]) {
    let mut of_series: HashMap<usize, Vec<usize>> = HashMap::new();
    xs.iter()
        .zip(series)
        .for_each(|(x, series)| of_series.entry(*series).or_default().push(*x as usize));
    let has_each_once = |order: &&Vec<usize>| {
        order.len() == labels.len() && HashSet::<&usize>::from_iter(*order).len() == order.len()
    };
    if let Some(order) = of_series.values().filter(has_each_once).min() {
        let mut places = vec![0; order.len()];
        order
            .iter()
            .enumerate()
            .for_each(|(place, label)| places[*label] = place);
        xs.iter_mut().for_each(|x| *x = places[*x as usize] as f64);
        *labels = order.iter().map(|label| labels[*label].clone()).collect();
    }
}

/// A note on the widest gap, if the dates or years mostly come at one step. Weekends are no gaps.
fn gap(scale: &Scale, rows: &[Row]) -> Option<String> {
    const LONG_WEEKEND: f64 = 4.0 * DAY;
    let mut xs = Vec::from_iter(
        rows.iter()
            .map(|row| row.x)
            .filter(|_| matches!(scale, Scale::Dates | Scale::Years)),
    );
    xs.sort_unstable_by(f64::total_cmp);
    xs.dedup();
    let length = |pair: &[f64]| pair[1] - pair[0];
    let step = xs.windows(2).map(length).min_by(f64::total_cmp)?;
    let widest = xs
        .windows(2)
        .max_by(|a, b| length(a).total_cmp(&length(b)))?;
    let is_long = |pair: &&[f64]| {
        length(pair) > 1.5 * step && (*scale == Scale::Years || length(pair) > LONG_WEEKEND)
    };
    let has_step = xs.len() > 3
        && 3 * xs
            .windows(2)
            .filter(|pair| length(pair) < 1.5 * step)
            .count()
            >= xs.len() - 1;
    (has_step && is_long(&widest)).then(|| {
        format!(
            "there are no rows between {} and {}",
            scale.write(widest[0]),
            scale.write(widest[1])
        )
    })
}

fn note_unusable(plot: &Plot, rows: &[Row], notes: &mut Vec<String>) -> Result<(), Error> {
    let count = |counts: fn(&Row) -> bool| {
        let stands_for = |row: &Row| {
            if plot.kind == Kind::Histogram {
                row.y as usize
            } else {
                1
            }
        };
        rows.iter()
            .filter(|row| counts(row))
            .map(stands_for)
            .sum::<usize>()
    };
    let all = count(|_| true);
    let without_x = count(|row| row.x.is_nan());
    let without_y = count(|row| !row.x.is_nan() && row.y.is_nan());
    let y_name = plot.y.as_ref().map_or("", |y| &y.name);
    for (count, name, is_log) in [
        (without_x, &*plot.x.name, plot.style.log_x),
        (without_y, y_name, plot.style.log_y),
    ] {
        let why = format!(
            "{name:?} is missing or not {}",
            if is_log { "above zero" } else { "finite" }
        );
        if count > 0 && without_x + without_y == all {
            return Err(Error::new(format!(
                "there is nothing to plot: {why} wherever it is needed"
            ))
            .hint("choose another column, or check the query's casts and joins."));
        } else if count > 0 {
            notes.push(format!(
                "left out {} of {} rows, where {why}",
                label::count(count),
                label::count(all)
            ));
        }
    }
    Ok(())
}

/// NaN if the axis has no place for it.
pub fn usable_on(value: f64, is_log: bool) -> f64 {
    if is_log && value < 1.0 / MAX_NUMBER {
        f64::NAN
    } else {
        usable(value)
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

pub fn read_x(x: &X, is_log: bool) -> (Scale, Vec<f64>) {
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
        X::Numbers(values) if is_log => (
            Scale::Log,
            values
                .iter()
                .map(|value| usable_on(*value, true).log10())
                .collect(),
        ),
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
