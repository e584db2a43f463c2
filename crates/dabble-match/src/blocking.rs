//! Picks a few pairs for each record, so that the work grows with the records and not with their pairs.
//!
//! Each record gets some keys from its rarest words, and the records with one key are a block. A record's candidates are
//! those that it meets most often, and in the smallest blocks.

use std::hash::BuildHasher;

use dabble_core::{CancellationToken, Result, stop_if_cancelled};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use crate::fields::NAME_SLOT;
use crate::records::Records;
use crate::vocabulary::Vocabulary;

/// Each of a record's rarest words is a key, and so is each pair of them.
const RAREST: usize = 6;
/// A name of up to this many words is a key without each of them.
const MAX_NAME_WORDS: usize = 8;
/// In a block of up to this size all records meet. In a larger one, each meets only its neighbours.
const SMALL_BLOCK: usize = 24;
const NEIGHBOURS: usize = 2;
const CANDIDATES: usize = 8;
/// An entry holds a key's hash, and in these lowest bits its record's place.
const PLACE_BITS: u32 = 23;

/// Each pair once, in order.
pub(crate) fn candidates(
    records: &Records,
    vocabulary: &Vocabulary<'_>,
    cancel: &CancellationToken,
) -> Result<Vec<[u32; 2]>> {
    let mut counts = vec![0; vocabulary.len()];
    for word in (0..vocabulary.len() as u32).map(|word| vocabulary.word(word)) {
        counts[word.usual as usize] += word.records;
    }
    let keyer = Keyer {
        records,
        vocabulary,
        counts,
    };
    // In this order, records that are alike are neighbours within a large block.
    let mut order: Vec<_> = (0..records.len() as u32)
        .into_par_iter()
        .map(|record| (keyer.words(record, |_| true), record))
        .collect();
    order.par_sort_unstable();
    let entries = order
        .par_iter()
        .enumerate()
        .flat_map_iter(|(place, (words, record))| {
            keyer
                .keys(*record, words)
                .into_iter()
                .map(move |key| key << PLACE_BITS | place as u64)
        });
    let mut entries: Vec<u64> = entries.collect();
    let order = Vec::from_iter(order.into_iter().map(|(_, record)| record));
    stop_if_cancelled(cancel)?;
    entries.par_sort_unstable();
    entries.dedup();

    let blocks = Blocks::of(entries, order.len());
    let found = (0..order.len()).into_par_iter().flat_map_iter(|place| {
        let order = &order;
        let others = if cancel.is_cancelled() {
            Vec::new()
        } else {
            blocks.most_met(place)
        };
        others.into_iter().map(move |other| {
            [
                order[place].min(order[other]),
                order[place].max(order[other]),
            ]
        })
    });
    let mut pairs: Vec<_> = found.collect();
    stop_if_cancelled(cancel)?;
    pairs.par_sort_unstable();
    pairs.dedup();
    Ok(pairs)
}

struct Keyer<'a> {
    records: &'a Records,
    vocabulary: &'a Vocabulary<'a>,
    /// The records that have each word, or a typo of it.
    counts: Vec<u32>,
}

impl Keyer<'_> {
    /// The record's words in some slots, with typos mended, the rarest first. Those that no other record has are left out.
    fn words(&self, record: u32, is_wanted: impl Fn(usize) -> bool) -> Vec<u32> {
        let tokens = self
            .records
            .tokens(record)
            .iter()
            .filter(|token| is_wanted(self.records.slot(**token)));
        let words = tokens
            .map(|token| self.vocabulary.word(token.word))
            .filter(|word| !word.is_optional);
        let mut words = Vec::from_iter(
            words
                .map(|word| word.usual)
                .filter(|word| self.counts[*word as usize] > 1),
        );
        words.sort_unstable_by_key(|word| (self.counts[*word as usize], *word));
        words.dedup();
        words
    }

    fn keys(&self, record: u32, words: &[u32]) -> Vec<u64> {
        let rarest = &words[..words.len().min(RAREST)];
        let mut keys = Vec::new();
        for (at, first) in rarest.iter().enumerate() {
            keys.extend(
                rarest[at..]
                    .iter()
                    .map(|second| FxBuildHasher.hash_one((first, second))),
            );
        }
        let name = self.words(record, |slot| slot == NAME_SLOT);
        let without = |left_out: usize| {
            Vec::from_iter(
                name.iter()
                    .enumerate()
                    .filter(|(at, _)| *at != left_out)
                    .map(|(_, word)| *word),
            )
        };
        if name.len() <= MAX_NAME_WORDS {
            let parts = (0..=name.len()).map(without).filter(|part| part.len() > 1);
            keys.extend(parts.map(|part| FxBuildHasher.hash_one(part)));
        }
        // This finds a name whose spaces are elsewhere.
        let letters = self
            .records
            .tokens(record)
            .iter()
            .filter(|token| self.records.slot(**token) == NAME_SLOT);
        let letters = String::from_iter(letters.map(|token| self.vocabulary.word(token.word).text));
        keys.extend((!letters.is_empty()).then(|| FxBuildHasher.hash_one(letters)));
        keys
    }
}

/// The blocks of two or more. Records are given by their places.
struct Blocks {
    /// The records of one block after another.
    members: Vec<u32>,
    /// For each record, from its start: the stretch of `members` that it meets in each of its blocks, and the block's size.
    meetings: Vec<(u32, u8, u16)>,
    starts: Vec<u32>,
}

impl Blocks {
    fn of(entries: Vec<u64>, records: usize) -> Self {
        let place = |entry: &u64| (entry & ((1 << PLACE_BITS) - 1)) as u32;
        let blocks = || {
            entries
                .chunk_by(|a, b| a >> PLACE_BITS == b >> PLACE_BITS)
                .filter(|block| block.len() > 1)
        };
        let members = Vec::from_iter(blocks().flatten().map(place));
        let mut starts = vec![0; records + 1];
        members
            .iter()
            .for_each(|member| starts[*member as usize] += 1);
        for at in 1..starts.len() {
            starts[at] += starts[at - 1];
        }
        // Filling each record's meetings from their end leaves `starts` at their starts.
        let mut meetings = vec![(0, 0, 0); members.len()];
        let mut first = 0;
        for block in blocks() {
            let reach = if block.len() <= SMALL_BLOCK {
                SMALL_BLOCK
            } else {
                NEIGHBOURS
            };
            for (at, entry) in block.iter().enumerate() {
                let met = at.saturating_sub(reach)..block.len().min(at + reach + 1);
                let start = &mut starts[place(entry) as usize];
                *start -= 1;
                meetings[*start as usize] = (
                    (first + met.start) as u32,
                    met.len() as u8,
                    block.len().min(u16::MAX.into()) as u16,
                );
            }
            first += block.len();
        }
        Self {
            members,
            meetings,
            starts,
        }
    }

    fn most_met(&self, place: usize) -> Vec<usize> {
        let mut met = Vec::new();
        for &(first, count, size) in
            &self.meetings[self.starts[place] as usize..self.starts[place + 1] as usize]
        {
            let others = self.members[first as usize..][..usize::from(count)]
                .iter()
                .filter(|other| **other as usize != place);
            met.extend(others.map(|other| (*other as usize, (1 << 16) / u32::from(size).isqrt())));
        }
        met.sort_unstable();
        let totals = met
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().map(|one| one.1).sum::<u32>()));
        let mut totals = Vec::from_iter(totals);
        // Among equals the nearest win, which chains a large cluster together.
        totals.sort_unstable_by_key(|(other, weight)| {
            (std::cmp::Reverse(*weight), other.abs_diff(place), *other)
        });
        totals
            .into_iter()
            .take(CANDIDATES)
            .map(|(other, _)| other)
            .collect()
    }
}
