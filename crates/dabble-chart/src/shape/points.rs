//! Lines, areas and scattered points.

use super::bars::Group;
use super::{extent, stacked};
use crate::rows::{Rows, usable_on};
use crate::series::largest;
use crate::ticks::Scale;
use crate::{Plot, label};

const MAX_SCATTER_POINTS: usize = 5_000;
/// Of one series: more than a chart has pixels across.
const MAX_LINE_POINTS: usize = 2_000;

#[derive(Clone, Debug)]
pub struct Points {
    pub scale: Scale,
    /// A y of NaN is a gap in a line.
    pub series: Vec<Vec<(f64, f64)>>,
    pub joined: bool,
    /// Of each series, if there are any: the band around its line, or its area above zero. Those below zero follow.
    pub bands: Vec<Vec<Band>>,
    pub is_area: bool,
}

/// The two edges of a band at one x.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub x: f64,
    pub ends: [f64; 2],
}

impl Points {
    /// With the edges of the bands.
    pub fn drawn(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        let edges = self
            .bands
            .iter()
            .flatten()
            .flat_map(|band| band.ends.map(|end| (band.x, end)));
        self.series
            .iter()
            .flatten()
            .copied()
            .chain(edges)
            .filter(|point| !point.1.is_nan())
    }
}

pub fn lines(plot: &Plot, rows: &Rows, notes: &mut Vec<String>) -> Points {
    let mut sorted = rows.rows.clone();
    sorted.sort_by(|a, b| a.series.cmp(&b.series).then(a.x.total_cmp(&b.x)));
    let mut series = vec![Vec::new(); rows.series.len()];
    let mut bands = vec![Vec::new(); rows.series.len()];
    let mut repeats = false;
    for same in sorted.chunk_by(|a, b| (a.series, a.x) == (b.series, b.x)) {
        let x = same[0].x;
        let y = mean(same.iter().map(|row| row.y));
        repeats |= same.iter().filter(|row| !row.y.is_nan()).count() > 1;
        series[same[0].series].push((x, y));
        let end = |ends: &Vec<f64>| mean(same.iter().map(|row| usable_on(ends[row.at], false)));
        let ends = plot
            .band
            .as_ref()
            .map(|band| band.each_ref().map(end))
            .filter(|ends| !(ends[0] + ends[1]).is_nan());
        // A log scale has no zero, so a band that reaches there is drawn far below its line.
        let on_scale = |end: f64| {
            if plot.style.log_y && usable_on(end, true).is_nan() {
                y / 100.0
            } else {
                end
            }
        };
        bands[same[0].series].extend(ends.filter(|_| !y.is_nan()).map(|ends| Band {
            x,
            ends: ends.map(on_scale),
        }));
    }
    if plot.style.log_y && plot.band.iter().flatten().flatten().any(|end| *end <= 0.0) {
        notes.push("the band reaches zero, which a log scale cannot show".into());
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
        bands.iter_mut().for_each(|bands| *bands = every_nth(bands));
    }
    Points {
        scale: rows.scale.clone(),
        series,
        joined: true,
        bands,
        is_area: false,
    }
}

/// A series with no row at some x has no height there.
pub fn areas(rows: &Rows, mut groups: Vec<Group>, notes: &mut Vec<String>) -> Points {
    groups.sort_by(|a, b| a.x.total_cmp(&b.x));
    if groups.len() > MAX_LINE_POINTS {
        let all = label::count(groups.len());
        groups = every_nth(&groups);
        notes.push(format!(
            "shows an even sample of {} of {all} values of x",
            label::count(groups.len())
        ));
    }
    let side = |keep: fn(f64, f64) -> f64| {
        let mut bands = vec![Vec::new(); rows.series.len()];
        for group in &groups {
            let values = Vec::from_iter(
                group
                    .values
                    .iter()
                    .map(|value| keep(value.unwrap_or(0.0), 0.0)),
            );
            let mut reached = 0.0;
            for (bands, value) in bands.iter_mut().zip(values) {
                bands.push(Band {
                    x: group.x,
                    ends: [reached, reached + value],
                });
                reached += value;
            }
        }
        bands
    };
    let has_negatives = groups
        .iter()
        .flat_map(|group| group.values.iter().flatten())
        .any(|value| *value < 0.0);
    let tip = |group: &Group, series| {
        (
            group.x,
            stacked(&group.values)
                .nth(series)
                .map_or(0.0, |ends| ends[1]),
        )
    };
    Points {
        scale: rows.scale.clone(),
        series: (0..rows.series.len())
            .map(|series| groups.iter().map(|group| tip(group, series)).collect())
            .collect(),
        joined: true,
        bands: [
            side(f64::max),
            if has_negatives {
                side(f64::min)
            } else {
                Vec::new()
            },
        ]
        .concat(),
        is_area: true,
    }
}

/// Of those that are known. NaN if none is.
fn mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let known = values.filter(|value| !value.is_nan());
    known.clone().sum::<f64>() / known.count() as f64
}

fn every_nth<T: Clone>(all: &[T]) -> Vec<T> {
    all.iter()
        .step_by(all.len().div_ceil(MAX_LINE_POINTS).max(1))
        .cloned()
        .collect()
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

pub fn scatter(
    Rows {
        scale,
        series,
        rows,
        ..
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
        bands: Vec::new(),
        is_area: false,
    }
}
