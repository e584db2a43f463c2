//! Finding a column that gives the target away.
//!
//! Sorted by such a column, neighbouring rows agree on the target. That needs no model, and finds any shape of
//! relation: a copy, a recoding, a threshold, a value that is missing for one class.

use crate::select::{Candidate, Kind};
use crate::target::Target;

pub(crate) const ROWS_TO_CHECK: usize = 20_000;
const MIN_PAIRS: usize = 15;
/// Neighbours disagree at most this often, as a share of how often random rows do.
const MAX_DISAGREEMENT: f64 = 0.03;
/// Below this many disagreements expected by chance, having none could be luck.
const MIN_EXPECTED: f64 = 8.0;

/// `rows` must be in random order, so that ties in the column are.
pub(crate) fn gives_away(column: &Candidate, target: &Target, rows: &[usize]) -> bool {
    let mut points: Vec<(f64, f64)> = rows
        .iter()
        .map(|&row| (column.values.key(row), target.y[row]))
        .collect();
    let count = points.len() as f64;
    let by_chance = if target.classes.is_some() {
        1.0 - target
            .rows_per_class(rows)
            .iter()
            .map(|&rows| (rows as f64 / count).powi(2))
            .sum::<f64>()
    } else {
        // Ranks, so that a few huge values do not decide.
        let mut sorted: Vec<f64> = points.iter().map(|point| point.1).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        points
            .iter_mut()
            .for_each(|point| point.1 = sorted.partition_point(|y| *y < point.1) as f64);
        let mean = points.iter().map(|point| point.1).sum::<f64>() / count;
        2.0 * points
            .iter()
            .map(|point| (point.1 - mean).powi(2))
            .sum::<f64>()
            / count
    };
    points.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut pairs = 0;
    let mut within = 0.0;
    let mut across = 0.0;
    for pair in points.windows(2) {
        let gap = pair[0].1 - pair[1].1;
        let disagreement = if target.classes.is_some() {
            f64::from(gap != 0.0)
        } else {
            gap * gap
        };
        if pair[0].0.total_cmp(&pair[1].0).is_eq() {
            within += disagreement;
        } else if column.kind == Kind::Category {
            continue;
        } else {
            across += disagreement;
        }
        pairs += 1;
    }
    // Even a copy of the target changes class at each boundary.
    let boundaries = target.class_count().saturating_sub(1) as f64;
    let expected = by_chance * pairs as f64;
    pairs >= MIN_PAIRS.max(rows.len() / 2)
        && expected >= MIN_EXPECTED
        && within + (across - boundaries).max(0.0) <= MAX_DISAGREEMENT * expected
}
