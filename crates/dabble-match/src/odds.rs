//! Weighs a pair. To be one thing, it must beat two other explanations: strangers, who share words by chance, and
//! relatives, such as two people of one household or two sizes of one product.
//!
//! How often duplicates differ in each column is learnt from the pairs themselves, by expectation maximisation, as in
//! Fellegi and Sunter's method. All odds are in bits.

use rayon::prelude::*;

use crate::compare::{Comparison, Level};
use crate::fields::{Kind, NAME_SLOT};
use crate::records::Records;

const ROUNDS: usize = 12;
/// What is expected of a kind of column counts as this many pairs.
const TRUST: f32 = 12.0;
/// Pairs whose words fall this far short of singling out one record cannot be made likely.
const HOPELESS_BITS: f32 = 7.0;
/// Of a duplicate against a relative, before any look at them.
const PRIOR_BITS: f32 = 2.0;
/// Relatives share most of what is neither a name, a fact nor a code, however many such columns there are.
const MAX_SHARED_BITS: f32 = 1.5;
/// For each word of a name that has no match, beyond what its level allows for.
const UNMATCHED_BITS: f32 = 2.0;
const LEVELS: [Level; 5] = [
    Level::Same,
    Level::Part,
    Level::Near,
    Level::OtherNumber,
    Level::Conflict,
];

/// The share of pairs at each [`Level`].
type Shares = [f32; LEVELS.len()];

/// What is expected of a kind of column.
struct Expected {
    duplicates: Shares,
    /// The most that learning may raise those to. Without a limit, relatives would teach it that names do not matter.
    at_most: Shares,
    relatives: Shares,
}

fn expected(kind: Kind) -> Expected {
    let (duplicates, at_most, relatives) = match kind {
        Kind::Name => (
            [0.85, 0.08, 0.05, 0.01, 0.005],
            [1.0, 0.3, 0.7, 0.012, 0.005],
            [0.45, 0.08, 0.06, 0.12, 0.3],
        ),
        Kind::Fact => (
            [0.92, 0.02, 0.01, 0.03, 0.02],
            [1.0, 0.3, 0.5, 0.25, 0.03],
            [0.3, 0.02, 0.01, 0.08, 0.6],
        ),
        Kind::Code => (
            [0.82, 0.04, 0.03, 0.03, 0.08],
            [1.0, 0.3, 0.6, 0.4, 0.35],
            [0.2, 0.02, 0.03, 0.05, 0.7],
        ),
        Kind::Place => (
            [0.72, 0.1, 0.05, 0.03, 0.1],
            [1.0, 0.5, 0.6, 0.3, 0.25],
            [0.45, 0.05, 0.02, 0.05, 0.43],
        ),
        Kind::Amount => (
            [0.65, 0.01, 0.01, 0.08, 0.25],
            [1.0; 5],
            [0.45, 0.01, 0.01, 0.08, 0.45],
        ),
        Kind::Other => (
            [0.72, 0.08, 0.05, 0.03, 0.12],
            [1.0; 5],
            [0.5, 0.05, 0.02, 0.03, 0.4],
        ),
    };
    Expected {
        duplicates,
        at_most,
        relatives,
    }
}

pub(crate) struct Odds {
    kinds: Vec<Kind>,
    /// Of duplicates, in each slot.
    shares: Vec<Shares>,
    /// What each level of each slot says for a duplicate: against a stranger, and against a relative.
    weights: Vec<[[f32; 2]; LEVELS.len()]>,
    /// That two records taken at random are duplicates.
    prior: f32,
}

/// The pairs' expected numbers, by what they are.
struct Tally {
    duplicates: f32,
    /// Of those, at each level of each slot.
    levels: Vec<Shares>,
    /// The pairs that are no strangers: those whose names are the same, and those whose names conflict.
    sure: f32,
    relatives: f32,
}

pub(crate) fn is_possible(pair: &Comparison, records: usize) -> bool {
    // With no names to compare, what they share must be theirs alone.
    let allowance = if pair.levels[NAME_SLOT].is_some() {
        HOPELESS_BITS
    } else {
        0.0
    };
    pair.bits > ((records as f32).log2() - allowance).max(0.0)
}

impl Odds {
    pub fn learn(records: &Records, pairs: &[Comparison]) -> Self {
        let kinds = &records.fields().kinds;
        let count = records.len() as f32;
        let repeats = (records.of_row().len() - records.len()).min(records.len()) as f32;
        let guess = Tally {
            duplicates: count / 4.0,
            levels: vec![[0.0; LEVELS.len()]; kinds.len()],
            sure: 0.0,
            relatives: 0.0,
        };
        let mut odds = Self::from(kinds, &guess, count);
        for _ in 0..ROUNDS {
            let mut tally = odds.tally(pairs);
            tally.duplicates += repeats;
            tally.sure += repeats;
            odds = Self::from(kinds, &tally, count);
        }
        odds
    }

    fn from(kinds: &[Kind], tally: &Tally, records: f32) -> Self {
        let learnt = |(kind, seen): (&Kind, &Shares)| -> Shares {
            let expected = expected(*kind);
            let total = TRUST + seen.iter().sum::<f32>();
            std::array::from_fn(|at| {
                ((TRUST * expected.duplicates[at] + seen[at]) / total).min(expected.at_most[at])
            })
        };
        let shares = Vec::from_iter(kinds.iter().zip(&tally.levels).map(learnt));
        // Where few names conflict outright, a name that is only a little different is seldom a relative's.
        let scarcity = (((tally.sure + TRUST / 2.0) / (tally.relatives + TRUST / 2.0)).log2()
            - PRIOR_BITS)
            .clamp(-4.0, 3.0);
        let weights = kinds.iter().zip(&shares).map(|(kind, shares)| {
            LEVELS.map(|level| {
                let share = shares[level as usize];
                let against_relative = (share / expected(*kind).relatives[level as usize]).log2();
                let against_relative = match (kind, level) {
                    (_, Level::Same) => against_relative.max(0.0),
                    // A code with a typo in it still agrees.
                    (Kind::Code | Kind::Fact, Level::Near) => against_relative.min(PRIOR_BITS),
                    (Kind::Name, Level::Part | Level::Near) => against_relative + scarcity,
                    _ => against_relative.min(0.0),
                };
                [share.log2(), against_relative]
            })
        });
        Self {
            kinds: kinds.to_vec(),
            weights: weights.collect(),
            prior: ((tally.duplicates + 1.0) / (records * records / 2.0))
                .log2()
                .min(0.0),
            shares,
        }
    }

    fn tally(&self, pairs: &[Comparison]) -> Tally {
        let chances: Vec<_> = pairs
            .par_iter()
            .map(|pair| (self.chance(pair), self.against_strangers(pair)))
            .collect();
        // Summed in order and as doubles, so that the result is the same on any number of cores.
        let mut levels = vec![[0.0; LEVELS.len()]; self.kinds.len()];
        let mut duplicates = 0.0;
        let mut relatives = 0.0;
        for (pair, (chance, against_strangers)) in pairs.iter().zip(chances) {
            duplicates += f64::from(chance);
            for (seen, level) in levels.iter_mut().zip(pair.levels) {
                level
                    .into_iter()
                    .for_each(|level| seen[level as usize] += f64::from(chance));
            }
            if pair.levels[NAME_SLOT] == Some(Level::Conflict) {
                let but_for_name =
                    against_strangers - self.weights[NAME_SLOT][Level::Conflict as usize][0];
                relatives += f64::from(f32::from(but_for_name > 0.0) * (1.0 - chance));
            }
        }
        Tally {
            duplicates: duplicates as f32,
            sure: levels[NAME_SLOT][Level::Same as usize] as f32,
            levels: levels
                .into_iter()
                .map(|seen| seen.map(|count| count as f32))
                .collect(),
            relatives: relatives as f32,
        }
    }

    /// That the two are one thing.
    pub fn chance(&self, pair: &Comparison) -> f32 {
        1.0 / (1.0
            + (-self.against_strangers(pair)).exp2()
            + (-self.against_relatives(pair)).exp2())
    }

    pub fn against_strangers(&self, pair: &Comparison) -> f32 {
        let levels: f32 = self.weighed(pair).map(|(_, _, [weight, _])| weight).sum();
        self.prior + pair.bits + levels - UNMATCHED_BITS * f32::from(pair.unmatched)
    }

    /// Infinite if they differ in nothing.
    pub fn against_relatives(&self, pair: &Comparison) -> f32 {
        let allowed = 1 + u8::from(pair.levels[NAME_SLOT] == Some(Level::Conflict));
        let mut odds =
            PRIOR_BITS - UNMATCHED_BITS * f32::from(pair.unmatched.saturating_sub(allowed));
        let mut shared = 0.0;
        let mut differs = false;
        for (kind, level, [_, weight]) in self.weighed(pair) {
            differs |= level != Level::Same;
            if matches!(kind, Kind::Place | Kind::Amount | Kind::Other) && level == Level::Same {
                shared += weight;
            } else {
                odds += weight;
            }
        }
        if differs {
            odds + shared.min(MAX_SHARED_BITS)
        } else {
            f32::INFINITY
        }
    }

    pub fn is_unsteady(&self, slot: usize) -> bool {
        self.shares[slot][Level::Conflict as usize] > 0.5
    }

    fn weighed(&self, pair: &Comparison) -> impl Iterator<Item = (Kind, Level, [f32; 2])> {
        let slots = self.kinds.iter().zip(&self.weights).zip(pair.levels);
        slots.filter_map(|((kind, weights), level)| Some((*kind, level?, weights[level? as usize])))
    }
}
