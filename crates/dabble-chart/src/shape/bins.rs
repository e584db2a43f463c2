//! The bins of a histogram.

use std::ops::Range;

use super::extent;
use crate::rows::{Rows, read_x};
use crate::ticks::{DAY, Scale, Tick, even_powers, round_power};
use crate::{Plot, X};

const MAX_BINS: f64 = 50.0;
/// Whole numbers that span less get a bin each.
const FEW_VALUES: f64 = 25.0;

#[derive(Clone, Debug)]
pub struct Binning {
    pub(crate) scale: Scale,
    pub(crate) edges: Vec<Tick>,
    /// Each bin holds one whole number, that of its lower edge.
    pub(crate) single_values: bool,
}

#[derive(Clone, Debug)]
pub struct Bins {
    pub binning: Binning,
    /// For each bin, each series' count.
    pub counts: Vec<Vec<f64>>,
}

impl Binning {
    /// The bins for so many rows, from a few of their values: the least, the greatest, and one that is no whole number
    /// or whole day, if there is any. `None` if none of those can be drawn.
    pub fn of(landmarks: &X, rows: u64, is_log: bool) -> Option<Self> {
        let (scale, xs) = read_x(landmarks, is_log);
        let (low, high) = extent(xs);
        (low <= high).then(|| Self::between(scale, (low, high), rows as f64))
    }

    fn between(scale: Scale, (low, high): (f64, f64), rows: f64) -> Self {
        // Half as many again as Rice's rule gives, since rounding the width up takes some away.
        let wanted = (3.0 * rows.cbrt()).clamp(6.0, MAX_BINS);
        let is_whole = matches!(scale, Scale::WholeNumbers | Scale::Years);
        let single_values = is_whole && high - low < wanted.max(FEW_VALUES) && high.abs() < 1e12;
        // A bin holds its lower edge and not its upper one, so the last edge must pass a whole number or a date.
        let end = high
            + if scale == Scale::Dates {
                DAY
            } else {
                f64::from(is_whole)
            };
        let edges = match scale {
            Scale::Log => even_powers(scale.widen(low, end), wanted),
            _ => scale.ticks(
                low,
                end,
                if single_values {
                    usize::MAX
                } else {
                    wanted as usize
                },
            ),
        };
        Self {
            scale,
            edges,
            single_values,
        }
    }

    /// What these neighbouring bins hold.
    pub(crate) fn label(&self, bins: Range<usize>) -> String {
        let from = &self.edges[bins.start];
        let to = &self.edges[bins.end];
        // The last bin also holds a value that is exactly its upper edge.
        let is_closed =
            matches!(self.scale, Scale::Numbers | Scale::Log) && bins.end + 1 == self.edges.len();
        match self.scale {
            _ if self.single_values => from.label.clone(),
            Scale::Dates | Scale::Times => format!("from {} {}", from.label, from.context)
                .trim_end()
                .to_owned(),
            _ => format!(
                "{} to {}{}",
                from.label,
                if is_closed { "" } else { "<" },
                to.label
            ),
        }
    }

    /// The values at which one bin ends and the next begins, rising.
    pub fn inner_edges(&self) -> Vec<f64> {
        let inner = self.edges[1..self.edges.len() - 1].iter();
        inner
            .map(|edge| {
                if self.scale == Scale::Log {
                    round_power(edge.at)
                } else {
                    edge.at
                }
            })
            .collect()
    }
}

pub fn bins(
    plot: &Plot,
    Rows {
        scale,
        series,
        rows,
        ..
    }: &Rows,
) -> Bins {
    let binning = plot.binning.clone().unwrap_or_else(|| {
        Binning::between(
            scale.clone(),
            extent(rows.iter().map(|row| row.x)),
            rows.iter().map(|row| row.y).sum(),
        )
    });
    let inner = binning.inner_edges().into_iter();
    let inner = Vec::from_iter(inner.map(|edge| {
        if binning.scale == Scale::Log {
            edge.log10()
        } else {
            edge
        }
    }));
    let mut counts = vec![vec![0.0; series.len()]; inner.len() + 1];
    for row in rows {
        counts[inner.partition_point(|edge| *edge <= row.x)][row.series] += row.y;
    }
    Bins { binning, counts }
}
