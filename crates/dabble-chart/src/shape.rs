//! What each kind of chart makes of its rows: bars, points or bins, few enough to read.

use std::collections::HashMap;

use dabble_core::value::calendar::DateTime;

use crate::rows::{Row, Rows, are_periods, largest};
use crate::ticks::{self, DAY, Scale, Tick, time};
use crate::{Kind, label};

/// Of bars that each need their label.
pub const MAX_CATEGORIES: usize = 40;
/// Of all series together.
const MAX_BARS: usize = 120;
const MAX_SCATTER_POINTS: usize = 5_000;
/// Of one series: more than a chart has pixels across.
const MAX_LINE_POINTS: usize = 2_000;
const MAX_BINS: f64 = 50.0;

#[derive(Clone, Debug)]
pub enum Shape {
    Bars(Bars),
    Points(Points),
    Bins(Bins),
}

#[derive(Clone, Debug)]
pub struct Bars {
    pub labels: Vec<String>,
    /// For each label, each series' value.
    pub values: Vec<Vec<Option<f64>>>,
    /// The labels are rising numbers or dates, so a reader can do without some of them.
    pub in_sequence: bool,
}

#[derive(Clone, Debug)]
pub struct Points {
    pub scale: Scale,
    /// A y of NaN is a gap in a line.
    pub series: Vec<Vec<(f64, f64)>>,
    pub joined: bool,
}

#[derive(Clone, Debug)]
pub struct Bins {
    pub scale: Scale,
    pub edges: Vec<Tick>,
    /// Each bin holds one whole number, that of its lower edge.
    pub single_values: bool,
    /// For each bin, each series' count.
    pub counts: Vec<Vec<f64>>,
}

impl Shape {
    pub fn new(kind: Kind, rows: &Rows, notes: &mut Vec<String>) -> Self {
        match kind {
            Kind::Bar => bars(rows, notes),
            Kind::Line => Self::Points(lines(
                rows.scale.clone(),
                rows.series.len(),
                rows.rows.clone(),
                notes,
            )),
            Kind::Scatter => Self::Points(scatter(rows, notes)),
            Kind::Histogram => Self::Bins(bins(rows)),
        }
    }
}

impl Points {
    pub fn drawn(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.series
            .iter()
            .flatten()
            .copied()
            .filter(|point| !point.1.is_nan())
    }
}

/// The smallest and the largest.
pub fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values
        .into_iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
            (low.min(value), high.max(value))
        })
}

fn bars(
    Rows {
        scale,
        series,
        rows,
    }: &Rows,
    notes: &mut Vec<String>,
) -> Shape {
    let mut groups: Vec<(f64, Vec<Option<f64>>)> = Vec::new();
    let mut places = HashMap::new();
    let mut repeats = false;
    for row in rows {
        let place = *places.entry(row.x.to_bits()).or_insert(groups.len());
        if place == groups.len() {
            groups.push((row.x, vec![None; series.len()]));
        }
        let bar = &mut groups[place].1[row.series];
        repeats |= bar.is_some();
        *bar.get_or_insert(0.0) += row.y;
    }
    if repeats {
        notes.push("rows with the same x are added up".into());
    }
    // Rows in the order of their values are a ranking. Other numbers and dates belong in their own order.
    let is_text = matches!(scale, Scale::Labels(labels) if !are_periods(labels));
    let is_ranking = rows.len() > 3
        && (rows.is_sorted_by(|a, b| a.y >= b.y) || rows.is_sorted_by(|a, b| a.y <= b.y));
    if !is_text && !is_ranking {
        groups.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    let in_sequence = !is_text && groups.is_sorted_by(|a, b| a.0 < b.0);
    let limit = (MAX_BARS / series.len()).min(if in_sequence {
        MAX_BARS
    } else {
        MAX_CATEGORIES
    });
    if groups.len() > limit {
        let count = label::count(groups.len());
        if in_sequence {
            notes.push(format!(
                "{count} values of x are too many for bars, so this is a line"
            ));
            let rows = groups.iter().flat_map(|(x, bars)| {
                bars.iter().enumerate().filter_map(|(series, y)| {
                    Some(Row {
                        x: *x,
                        y: (*y)?,
                        series,
                    })
                })
            });
            return Shape::Points(lines(scale.clone(), series.len(), rows.collect(), notes));
        }
        notes.push(format!("shows the {limit} largest of {count} categories"));
        let sizes = groups
            .iter()
            .map(|(_, bars)| bars.iter().flatten().map(|y| y.abs()).sum())
            .enumerate();
        groups = largest(sizes.collect(), limit)
            .into_iter()
            .map(|index| groups[index].clone())
            .collect();
    }
    let all_dates = |test: fn(DateTime) -> bool| {
        *scale == Scale::Dates && groups.len() > 1 && groups.iter().all(|group| test(time(group.0)))
    };
    let are_months = all_dates(|at| at.day == 1);
    let are_years = are_months && all_dates(|at| at.month == 1);
    let write = |x: f64| {
        if are_years {
            ticks::year(time(x))
        } else if are_months {
            ticks::month_and_year(time(x))
        } else {
            scale.write(x)
        }
    };
    let labels = groups.iter().map(|group| write(group.0)).collect();
    Shape::Bars(Bars {
        labels,
        values: groups.into_iter().map(|group| group.1).collect(),
        in_sequence,
    })
}

fn lines(scale: Scale, series_count: usize, mut rows: Vec<Row>, notes: &mut Vec<String>) -> Points {
    rows.sort_by(|a, b| a.series.cmp(&b.series).then(a.x.total_cmp(&b.x)));
    let mut series = vec![Vec::new(); series_count];
    let mut repeats = false;
    for same in rows.chunk_by(|a, b| (a.series, a.x) == (b.series, b.x)) {
        let values = same.iter().map(|row| row.y).filter(|y| !y.is_nan());
        let count = values.clone().count();
        repeats |= count > 1;
        series[same[0].series].push((same[0].x, values.sum::<f64>() / count as f64));
    }
    if repeats {
        notes.push("rows with the same x are averaged".into());
    }
    if series.iter().any(|points| points.len() > MAX_LINE_POINTS) {
        notes.push(format!(
            "lines are thinned to {} points, keeping their highs and lows",
            label::count(MAX_LINE_POINTS)
        ));
        series
            .iter_mut()
            .filter(|points| points.len() > MAX_LINE_POINTS)
            .for_each(|points| *points = thin(points));
    }
    Points {
        scale,
        series,
        joined: true,
    }
}

/// The lowest and the highest point of each stretch of x, which looks the same as all of them.
fn thin(points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let first = points[0];
    let last = points[points.len() - 1];
    let stretch_of =
        |x: f64| ((x - first.0) / (last.0 - first.0) * (MAX_LINE_POINTS / 2 - 2) as f64) as usize;
    let mut kept = vec![first, last];
    for stretch in points.chunk_by(|a, b| stretch_of(a.0) == stretch_of(b.0)) {
        let drawn = stretch.iter().filter(|point| !point.1.is_nan());
        kept.push(
            *drawn
                .clone()
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .unwrap_or(&stretch[0]),
        );
        kept.extend(drawn.max_by(|a, b| a.1.total_cmp(&b.1)));
    }
    kept.sort_by(|a, b| a.0.total_cmp(&b.0));
    kept.dedup_by_key(|point| point.0);
    kept
}

fn scatter(
    Rows {
        scale,
        series,
        rows,
    }: &Rows,
    notes: &mut Vec<String>,
) -> Points {
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    let mut order: Vec<usize> = (0..rows.len()).collect();
    if rows.len() > MAX_SCATTER_POINTS {
        let shown = label::count(MAX_SCATTER_POINTS);
        let all = label::count(rows.len());
        notes.push(format!(
            "shows an even sample of {shown} of {all} points, the outermost among them"
        ));
        let xs = extent(rows.iter().map(|row| row.x));
        let ys = extent(rows.iter().map(|row| row.y));
        let finds = [xs.0, xs.1].map(|x| rows.iter().position(|row| row.x == x));
        let outermost = [
            finds,
            [ys.0, ys.1].map(|y| rows.iter().position(|row| row.y == y)),
        ]
        .concat();
        // Every nth row would fall in step with rows that repeat a pattern.
        let priority = |at: usize| {
            if outermost.contains(&Some(at)) {
                1.0
            } else {
                (at as f64 * GOLDEN_RATIO).fract()
            }
        };
        order = largest(
            order.into_iter().map(|at| (at, priority(at))).collect(),
            MAX_SCATTER_POINTS,
        );
    }
    let mut series = vec![Vec::new(); series.len()];
    order
        .into_iter()
        .map(|at| rows[at])
        .for_each(|row| series[row.series].push((row.x, row.y)));
    Points {
        scale: scale.clone(),
        series,
        joined: false,
    }
}

fn bins(
    Rows {
        scale,
        series,
        rows,
    }: &Rows,
) -> Bins {
    let (low, high) = extent(rows.iter().map(|row| row.x));
    // Half as many again as Rice's rule gives, since rounding the width up takes some away.
    let wanted = (3.0 * (rows.len() as f64).cbrt()).clamp(6.0, MAX_BINS);
    let is_whole = matches!(scale, Scale::WholeNumbers | Scale::Years);
    let single_values = is_whole && high - low < wanted.max(25.0) && high.abs() < 1e12;
    // A bin holds its lower edge and not its upper one, so the last edge must pass a whole number or a date.
    let end = high
        + if *scale == Scale::Dates {
            DAY
        } else {
            f64::from(is_whole)
        };
    let edges = scale.ticks(
        low,
        end,
        if single_values {
            usize::MAX
        } else {
            wanted as usize
        },
    );
    let mut counts = vec![vec![0.0; series.len()]; edges.len() - 1];
    for row in rows {
        counts[edges
            .partition_point(|edge| edge.at <= row.x)
            .clamp(1, edges.len() - 1)
            - 1][row.series] += 1.0;
    }
    Bins {
        scale: scale.clone(),
        edges,
        single_values,
        counts,
    }
}
