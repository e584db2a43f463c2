//! Where a change between two periods comes from. The caller adds up the rows of each segment; this chooses the
//! grouping that tells most, and splits the change into parts that add up to it.

use serde::{Deserialize, Serialize};

use crate::summary::median;

/// A segment is passed over if its excess is below this share of the largest: it is too small to matter.
const MATERIAL: f64 = 0.25;
/// A pair of columns is taken only if it scores this many times what the best single column does.
const PAIR_ADVANTAGE: f64 = 1.3;
/// The median of a squared standard normal.
const MEDIAN_SQUARE: f64 = 0.455;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Sum,
    Average,
}

/// The rows of one period.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub rows: f64,
    pub sum: f64,
}

/// The rows that have these values in the columns of a grouping.
#[derive(Clone, Debug, Default)]
pub struct Segment {
    pub values: Vec<Option<String>>,
    pub before: Totals,
    pub after: Totals,
}

/// All rows, split by one column or by two.
#[derive(Clone, Debug)]
pub struct Grouping {
    pub columns: Vec<String>,
    pub segments: Vec<Segment>,
}

/// What a segment adds to the change, by cause.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Causes {
    /// There are more or fewer rows in all. An average has none of this.
    pub volume: f64,
    /// The segment's share of the rows moved.
    pub mix: f64,
    /// Its value for each row moved.
    pub rate: f64,
}

/// A segment that moved otherwise than the whole did.
#[derive(Clone, Copy, Debug)]
pub struct Standout<'a> {
    pub grouping: &'a Grouping,
    pub segment: &'a Segment,
    /// Its change, less what it would be had it moved like the whole.
    pub excess: f64,
    /// The excess squared, against the segment's size.
    score: f64,
}

/// All rows of both periods. Each period has some.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub measure: Measure,
    pub before: Totals,
    pub after: Totals,
}

impl Totals {
    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.sum += other.sum;
    }

    fn mean(self) -> Option<f64> {
        (self.rows > 0.0).then(|| self.sum / self.rows)
    }
}

impl Segment {
    /// The rows of all of them, under no name.
    pub fn merged<'a>(segments: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for segment in segments {
            all.before.add(segment.before);
            all.after.add(segment.after);
        }
        all
    }
}

impl Measure {
    /// The average of no rows is unknown.
    pub fn of(self, totals: Totals) -> Option<f64> {
        match self {
            Self::Sum => Some(totals.sum),
            Self::Average => totals.mean(),
        }
    }
}

impl Causes {
    pub fn total(self) -> f64 {
        self.volume + self.mix + self.rate
    }
}

impl Change {
    pub fn of(measure: Measure, grouping: &Grouping) -> Self {
        let Segment { before, after, .. } = Segment::merged(&grouping.segments);
        Self {
            measure,
            before,
            after,
        }
    }

    pub fn ends(&self) -> [f64; 2] {
        [self.before, self.after].map(|totals| self.measure.of(totals).unwrap_or_default())
    }

    pub fn size(&self) -> f64 {
        let [before, after] = self.ends();
        after - before
    }

    /// Of some segments of one grouping. Those of all its segments add up to the change.
    pub fn causes<'a>(&self, segments: impl IntoIterator<Item = &'a Segment>) -> Causes {
        let mut all = Causes::default();
        for Segment { before, after, .. } in segments {
            // A segment that is new or gone has no rate to compare, so all of it is mix.
            let old = before.mean().or(after.mean()).unwrap_or_default();
            let new = after.mean().unwrap_or(old);
            match self.measure {
                Measure::Sum => {
                    let expected = before.rows * self.after.rows / self.before.rows;
                    all.volume += (expected - before.rows) * old;
                    all.mix += (after.rows - expected) * old;
                    all.rate += after.rows * (new - old);
                }
                Measure::Average => {
                    let [old_share, new_share] = self.shares(*before, *after);
                    let [old_whole, new_whole] = self.ends();
                    all.mix += (new_share - old_share)
                        * (old.midpoint(new) - old_whole.midpoint(new_whole));
                    all.rate += old_share.midpoint(new_share) * (new - old);
                }
            }
        }
        all
    }

    /// Each grouping's most telling segment, the best first. Empty if all segments moved alike.
    pub fn standouts<'a>(&self, groupings: &'a [Grouping]) -> Vec<Standout<'a>> {
        let all = Vec::from_iter(groupings.iter().map(|grouping| self.scored(grouping)));
        let largest = all
            .iter()
            .flatten()
            .fold(0.0, |largest, one| one.excess.abs().max(largest));
        let [before, after] = self.ends();
        if largest <= 1e-9 * (before.abs() + after.abs()) {
            return Vec::new();
        }
        // Of many segments, some stand out by chance, so each pays for the number of its rivals.
        let noise = median(all.iter().flatten().map(|one| one.score)) / MEDIAN_SQUARE;
        let best_of = |scored: &Vec<Standout<'a>>| {
            // A segment that only moved less than the rest is no cause.
            let has_moved =
                |one: &&Standout<'_>| self.causes([one.segment]).total() * one.excess > 0.0;
            let material = scored
                .iter()
                .filter(|one| one.excess.abs() >= MATERIAL * largest)
                .filter(has_moved);
            // Of two halves, each is the other's mirror. The one that moved more is meant.
            let rank = |one: &Standout<'_>| {
                one.score * (1.0 + 1e-6 * self.causes([one.segment]).total().abs() / largest)
            };
            let best = *material.max_by(|a, b| rank(a).total_cmp(&rank(b)))?;
            let width = best.grouping.columns.len();
            let rivals = scored.len()
                * groupings
                    .iter()
                    .filter(|other| other.columns.len() == width)
                    .count();
            let score = best.score / if width > 1 { PAIR_ADVANTAGE } else { 1.0 }
                - 2.0 * noise * (rivals as f64).ln();
            Some(Standout { score, ..best })
        };
        let mut best = Vec::from_iter(all.iter().filter_map(best_of));
        best.sort_by(|a, b| b.score.total_cmp(&a.score));
        best
    }

    fn scored<'a>(&self, grouping: &'a Grouping) -> Vec<Standout<'a>> {
        let sizes = |segment: &Segment| match self.measure {
            Measure::Sum => [segment.before.sum.abs(), segment.after.sum.abs()],
            Measure::Average => self.shares(segment.before, segment.after),
        };
        let [all_before, all_after] = [0, 1].map(|period| {
            grouping
                .segments
                .iter()
                .map(|segment| sizes(segment)[period])
                .sum::<f64>()
        });
        let scored = grouping.segments.iter().filter_map(|segment| {
            let [before, after] = sizes(segment);
            let share = (before + after) / (all_before + all_after);
            let due = if self.measure == Measure::Sum && all_before > 0.0 {
                before / all_before
            } else {
                share
            };
            let excess = self.causes([segment]).total() - due * self.size();
            let score = excess * excess / (share * (1.0 - share));
            (share > 0.0 && share < 1.0).then_some(Standout {
                grouping,
                segment,
                excess,
                score,
            })
        });
        scored.collect()
    }

    fn shares(&self, before: Totals, after: Totals) -> [f64; 2] {
        [before.rows / self.before.rows, after.rows / self.after.rows]
    }
}
