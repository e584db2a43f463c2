//! Joins likely pairs into clusters, the likeliest first.

use crate::compare::{Comparer, Comparison};
use crate::odds::Odds;

/// Two clusters stay apart if their fullest records look this much more like relatives than like duplicates.
const CONTRADICTION_BITS: f32 = 2.0;

/// Each record's cluster, as its fullest record. Only those are held against each other: "J. Smith" fits both John and
/// Jane, and must not make them one.
pub(crate) fn join(pairs: &[Comparison], odds: &Odds, comparer: Comparer<'_>) -> Vec<u32> {
    let likely = pairs.iter().filter(|pair| odds.chance(pair) > 0.5);
    let mut likely =
        Vec::from_iter(likely.map(|pair| (odds.against_strangers(pair), pair.records)));
    likely.sort_by(|a, b| b.0.total_cmp(&a.0));
    // A typo is in fewer records than the word, and an initial says less than the name.
    let fullness = |record: u32| {
        let words = || {
            comparer
                .records
                .tokens(record)
                .iter()
                .map(|token| comparer.vocabulary.word(token.word))
        };
        let is_full =
            |letters: usize, records: u32| u32::from(letters > 1) + u32::from(records > 1);
        (
            words()
                .map(|word| 1 + is_full(word.letters, word.records))
                .sum::<u32>(),
            std::cmp::Reverse(record),
        )
    };
    let mut parents = Vec::from_iter(0..comparer.records.len() as u32);
    for (_, records) in likely {
        let mut roots = records.map(|record| root(&mut parents, record));
        if roots[0] != roots[1]
            && odds.against_relatives(&comparer.compare(roots)) > -CONTRADICTION_BITS
        {
            roots.sort_by_key(|record| fullness(*record));
            parents[roots[0] as usize] = roots[1];
        }
    }
    (0..parents.len() as u32)
        .map(|record| root(&mut parents, record))
        .collect()
}

fn root(parents: &mut [u32], mut record: u32) -> u32 {
    while parents[record as usize] != record {
        parents[record as usize] = parents[parents[record as usize] as usize];
        record = parents[record as usize];
    }
    record
}
