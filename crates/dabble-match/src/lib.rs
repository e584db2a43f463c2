//! Finds the records that are of one real thing, with no labels. Internal to dabble: the `dabble` crate is the only
//! stable API.
//!
//! [`Records::find_matches`] goes through these steps, a module each:
//!
//! 1. `fields` tells what each column is for, and `tokens` turns its cells into words that ignore the format;
//! 2. `vocabulary` counts how rare each word is, and `blocking` picks the few pairs that are worth comparing;
//! 3. `compare` lines up the words of a pair, with `likeness` to tell a typo from another word;
//! 4. `odds` learns from all pairs how duplicates differ here, and weighs each pair;
//! 5. `clusters` joins the likely pairs, unless that would join records that contradict each other.
//!
//! The same rows in the same order give the same clusters, on any number of cores.

mod blocking;
mod clusters;
mod compare;
mod fields;
mod likeness;
mod odds;
mod records;
mod tokens;
mod vocabulary;

use dabble_core::{CancellationToken, Result, stop_if_cancelled};
pub use fields::{MAX_COLUMNS, is_name, is_worth_comparing};
use rayon::prelude::*;
pub use records::{MAX_ROWS, Records};

use crate::compare::Comparer;
use crate::odds::Odds;
use crate::vocabulary::Vocabulary;

/// A pair is doubtful if its chance of being one thing is within this of a half.
const DOUBT: f32 = 0.45;

/// Rows are counted from 0.
#[derive(Debug)]
pub struct Matches {
    /// Each row's cluster. They are numbered from 1, in the order of their first rows.
    pub clusters: Vec<u32>,
    /// The most doubtful first, and one for any two clusters.
    pub doubtful: Vec<Pair>,
    /// The columns in which the duplicates mostly differ, and which therefore counted for little.
    pub unsteady: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub rows: [usize; 2],
    /// That they are one thing.
    pub chance: f32,
}

impl Matches {
    pub fn cluster_count(&self) -> usize {
        self.clusters.iter().max().map_or(0, |last| *last as usize)
    }

    /// The rows of some clusters with duplicates, from the largest to the smallest.
    pub fn samples(&self, most: usize) -> Vec<Vec<usize>> {
        let mut rows = Vec::from_iter(0..self.clusters.len());
        rows.sort_by_key(|row| self.clusters[*row]);
        let mut all = Vec::from_iter(
            rows.chunk_by(|a, b| self.clusters[*a] == self.clusters[*b])
                .filter(|rows| rows.len() > 1),
        );
        all.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
        all.iter()
            .step_by(all.len().div_ceil(most).max(1))
            .map(|rows| rows.to_vec())
            .collect()
    }

    /// The rows that repeat an earlier one.
    pub fn duplicates(&self) -> usize {
        self.clusters.len() - self.cluster_count()
    }
}

impl Records {
    pub fn find_matches(&self, cancel: &CancellationToken) -> Result<Matches> {
        let vocabulary = Vocabulary::of(self);
        stop_if_cancelled(cancel)?;
        let candidates = blocking::candidates(self, &vocabulary, cancel)?;
        let comparer = Comparer {
            records: self,
            vocabulary: &vocabulary,
        };
        let compared = candidates.par_chunks(4096).flat_map_iter(|pairs| {
            let pairs = if cancel.is_cancelled() { &[] } else { pairs };
            pairs
                .iter()
                .map(|pair| comparer.compare(*pair))
                .filter(|pair| odds::is_possible(pair, self.len()))
        });
        let compared: Vec<_> = compared.collect();
        stop_if_cancelled(cancel)?;
        let odds = Odds::learn(self, &compared);
        let roots = clusters::join(&compared, &odds, comparer);

        let mut numbers = vec![0; self.len()];
        let mut count = 0;
        let mut number_of = |record: u32| {
            let number = &mut numbers[roots[record as usize] as usize];
            if *number == 0 {
                count += 1;
                *number = count;
            }
            *number
        };
        let clusters = Vec::from_iter(self.of_row().iter().map(|record| number_of(*record)));
        let weighed = compared.iter().map(|pair| Pair {
            rows: pair.records.map(|record| self.first_row(record)),
            chance: odds.chance(pair),
        });
        Ok(Matches {
            doubtful: doubtful(weighed, &clusters),
            unsteady: self.fields().names_of(|slot| odds.is_unsteady(slot)),
            clusters,
        })
    }
}

/// Leaves out a pair that others have settled, by joining its rows though it is unlikely itself.
fn doubtful(pairs: impl Iterator<Item = Pair>, clusters: &[u32]) -> Vec<Pair> {
    let clusters_of = |pair: &Pair| {
        let [a, b] = pair.rows.map(|row| clusters[row]);
        (a.min(b), a.max(b))
    };
    let doubt = |pair: &Pair| (pair.chance - 0.5).abs();
    let is_open = |pair: &Pair| pair.chance > 0.5 || clusters_of(pair).0 != clusters_of(pair).1;
    let mut pairs = Vec::from_iter(pairs.filter(|pair| doubt(pair) < DOUBT && is_open(pair)));
    pairs.sort_by(|a, b| doubt(a).total_cmp(&doubt(b)));
    let mut seen = rustc_hash::FxHashSet::default();
    pairs.retain(|pair| seen.insert(clusters_of(pair)));
    pairs
}
