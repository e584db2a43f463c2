//! Where a change between two periods comes from. The caller adds up the rows of each segment; this chooses the
//! grouping that tells most, and splits the change into parts that add up to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::summary::median;

/// A segment is passed over if its excess is below this share of the largest: it is too small to matter.
const MATERIAL: f64 = 0.25;
/// A pair of columns is taken only if it scores this many times what the best single column does.
const PAIR_ADVANTAGE: f64 = 1.3;
/// The same for a segment that moved the way that the whole did, against one that moved the other way.
const SAME_WAY_ADVANTAGE: f64 = 1.25;
/// Added to the squared standard errors that the best of many segments reaches by chance. About one in twenty gets past.
const CHANCE_MARGIN: f64 = 4.0;
/// The median of a squared standard normal.
const MEDIAN_SQUARE: f64 = 0.455;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Sum,
    #[serde(alias = "avg", alias = "mean")]
    Average,
}

/// The rows of one period.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub rows: f64,
    pub sum: f64,
    /// The sum of the squared values.
    pub squares: f64,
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
    /// Whether the excess is more than chance gives some segment, among so many.
    pub is_beyond_chance: bool,
    /// The excess squared, against the segment's size.
    score: f64,
    /// The variance that the excess has from which rows happened to occur.
    variance: f64,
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
        self.squares += other.squares;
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
        // Rows that are totals, one for each segment and period, did not come about by chance.
        let are_totals = groupings
            .iter()
            .flat_map(|grouping| &grouping.segments)
            .all(|segment| segment.before.rows == segment.after.rows);
        let all = Vec::from_iter(
            groupings
                .iter()
                .map(|grouping| self.scored(grouping, are_totals)),
        );
        let largest = all
            .iter()
            .flatten()
            .fold(0.0, |largest, one| one.excess.abs().max(largest));
        let [before, after] = self.ends();
        if largest <= 1e-9 * (before.abs() + after.abs()) {
            return Vec::new();
        }
        let noise = median(all.iter().flatten().map(|one| one.score)) / MEDIAN_SQUARE;
        let own_change = |one: &Standout<'_>| self.causes([one.segment]).total();
        let best_of = |scored: &Vec<Standout<'a>>| {
            // A segment that only moved less than the rest is no cause.
            let material = scored.iter().filter(|one| {
                one.excess.abs() >= MATERIAL * largest && own_change(one) * one.excess > 0.0
            });
            let rank = |one: &Standout<'_>| {
                one.score
                    * if own_change(one) * self.size() > 0.0 {
                        SAME_WAY_ADVANTAGE
                    } else {
                        1.0
                    }
            };
            let best = *material.max_by(|a, b| rank(a).total_cmp(&rank(b)))?;
            // Of many segments, some stand out by chance, so each pays for the number of its rivals.
            let width = best.grouping.columns.len();
            let rivals = scored.len()
                * groupings
                    .iter()
                    .filter(|other| other.columns.len() == width)
                    .count();
            let by_chance = 2.0 * (rivals as f64).ln();
            let needed = by_chance + CHANCE_MARGIN;
            let is_beyond_chance = best.excess.powi(2) > needed * best.variance
                || (are_totals && best.score > needed * noise);
            let score =
                rank(&best) / if width > 1 { PAIR_ADVANTAGE } else { 1.0 } - noise * by_chance;
            (width == 1 || is_beyond_chance).then_some(Standout {
                score,
                is_beyond_chance,
                ..best
            })
        };
        let mut best = Vec::from_iter(all.iter().filter_map(best_of));
        best.sort_by(|a, b| {
            b.is_beyond_chance
                .cmp(&a.is_beyond_chance)
                .then(b.score.total_cmp(&a.score))
        });
        best
    }

    fn scored<'a>(&self, grouping: &'a Grouping, are_totals: bool) -> Vec<Standout<'a>> {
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
        let all_variance: f64 = grouping
            .segments
            .iter()
            .map(|segment| self.variance(segment, are_totals))
            .sum();
        let scored = grouping.segments.iter().filter_map(|segment| {
            let [before, after] = sizes(segment);
            let share = (before + after) / (all_before + all_after);
            let due = if self.measure == Measure::Sum && all_before > 0.0 {
                before / all_before
            } else {
                share
            };
            let excess = self.causes([segment]).total() - due * self.size();
            let own = self.variance(segment, are_totals);
            (share > 0.0 && share < 1.0).then_some(Standout {
                grouping,
                segment,
                excess,
                is_beyond_chance: false,
                score: excess * excess / (share * (1.0 - share)),
                variance: own * (1.0 - share).powi(2) + (all_variance - own) * share.powi(2),
            })
        });
        scored.collect()
    }

    /// Of a segment's part in the change, if its rows are drawn at random. With `are_totals`, their number is not.
    fn variance(&self, segment: &Segment, are_totals: bool) -> f64 {
        let of_period = |own: Totals, whole: Totals| {
            let (usual, divisor) = match self.measure {
                Measure::Sum => (0.0, 1.0),
                Measure::Average => (whole.sum / whole.rows, whole.rows),
            };
            let centre = own.mean().filter(|_| are_totals).unwrap_or(usual);
            (own.squares - 2.0 * centre * own.sum + own.rows * centre * centre).max(0.0)
                / (divisor * divisor)
        };
        of_period(segment.before, self.before) + of_period(segment.after, self.after)
    }

    fn shares(&self, before: Totals, after: Totals) -> [f64; 2] {
        [before.rows / self.before.rows, after.rows / self.after.rows]
    }
}
