//! How common each word is, and how common its neighbours, which are one typo away.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::records::Records;
use crate::tokens::{DISTINGUISHING, OPTIONAL};

/// A shorter word without one of its letters is near too many others.
const MIN_LETTERS: usize = 4;
const MAX_LETTERS: usize = 40;
/// A word stands for its neighbour only if it has this share of the records of all around. Among serial numbers, none has.
const LEADING_SHARE: f32 = 0.25;
/// A word that no other record has is rarer than one in all, by a bit for each letter, up to this many.
const MAX_UNSEEN_BITS: i32 = 6;

pub(crate) struct Word<'a> {
    pub text: &'a str,
    pub letters: usize,
    /// A bit for each letter that it has, to rule out most pairs quickly.
    pub alphabet: u64,
    pub has_digit: bool,
    pub is_optional: bool,
    pub is_distinguishing: bool,
    /// How many records have it, and how many have it or a neighbour.
    pub records: u32,
    pub crowd: u32,
    /// The word that it is likely a typo of, or itself.
    pub usual: u32,
    /// The evidence that two records give by sharing it, in bits.
    pub bits: f32,
}

pub(crate) struct Vocabulary<'a> {
    words: Vec<Word<'a>>,
    records: f32,
}

impl<'a> Vocabulary<'a> {
    pub fn of(records: &'a Records) -> Self {
        let texts = records.words();
        let mut counts = vec![(0, u32::MAX); texts.len()];
        for record in 0..records.len() as u32 {
            for token in records.tokens(record) {
                let (count, last) = &mut counts[token.word as usize];
                *count += u32::from(std::mem::replace(last, record) != record);
            }
        }
        let [optional, distinguishing] =
            [OPTIONAL, DISTINGUISHING].map(|list| FxHashSet::from_iter(list.split_whitespace()));
        let word = |((text, (records, _)), usual): ((&'a str, (u32, u32)), u32)| Word {
            text,
            letters: text.chars().count(),
            alphabet: text.chars().fold(0, |bits, c| bits | 1 << (c as u32 % 61)),
            has_digit: text.bytes().any(|byte| byte.is_ascii_digit()),
            // A lone letter is a middle initial.
            is_optional: optional.contains(text)
                || (text.len() == 1 && text.as_bytes()[0].is_ascii_alphabetic()),
            is_distinguishing: distinguishing.contains(text)
                || (text.len() == 1 && text.as_bytes()[0].is_ascii_digit()),
            records,
            crowd: records,
            usual,
            bits: 0.0,
        };
        let words = texts.into_iter().zip(counts).zip(0..).map(word).collect();
        let mut vocabulary = Self {
            words,
            records: records.len() as f32,
        };
        vocabulary.find_neighbours();
        for at in 0..vocabulary.words.len() {
            let word = &vocabulary.words[at];
            vocabulary.words[at].bits = vocabulary.bits(word.records, word.letters, word.has_digit);
        }
        vocabulary
    }

    pub fn word(&self, word: u32) -> &Word<'a> {
        &self.words[word as usize]
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// How surprising it is that two records share something of so many letters, which `holders` records have.
    pub fn bits(&self, holders: u32, letters: usize, has_digit: bool) -> f32 {
        let holders = holders as f32;
        // Of a few other holders, some are further duplicates of these two.
        let others = (holders - 2.0).max(0.0) * holders / (holders + 4.0);
        let unseen = 0.5f32.powi((letters as i32 - 4).clamp(0, MAX_UNSEEN_BITS));
        let for_each_letter = if has_digit { 3.5 } else { 7.0 };
        (self.records / (others + unseen))
            .log2()
            .clamp(0.0, for_each_letter * letters as f32)
    }

    /// Two words are neighbours if they are the same once each has lost at most one letter.
    fn find_neighbours(&mut self) {
        let numbered = self.words.par_iter().enumerate();
        let mut stems: Vec<(u64, u32)> = numbered
            .flat_map_iter(|(at, word)| stems(word).map(move |stem| (stem, at as u32)))
            .collect();
        stems.par_sort_unstable();
        stems.dedup();
        let rank =
            |words: &[Word<'_>], word: u32| (words[word as usize].records, std::cmp::Reverse(word));
        for group in stems
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|group| group.len() > 1)
        {
            let members = || group.iter().map(|(_, word)| *word);
            let total: u32 = members().map(|word| self.word(word).records).sum();
            let commonest = members()
                .max_by_key(|word| rank(&self.words, *word))
                .unwrap_or_default();
            for member in members() {
                let usual = std::cmp::max_by_key(commonest, self.word(member).usual, |word| {
                    rank(&self.words, *word)
                });
                let word = &mut self.words[member as usize];
                word.crowd = word.crowd.saturating_add(total - word.records);
                word.usual = usual;
            }
        }
        for at in 0..self.words.len() {
            let word = &self.words[at];
            if (self.word(word.usual).records as f32) < LEADING_SHARE * word.crowd as f32
                && word.has_digit
            {
                self.words[at].usual = at as u32;
            }
        }
    }
}

/// The hashes of a word, and of it without each of its letters.
fn stems<'a>(word: &'a Word<'_>) -> impl Iterator<Item = u64> + 'a {
    let has_neighbours = (MIN_LETTERS..=MAX_LETTERS).contains(&word.letters);
    let mut stem = String::new();
    let shorter = word
        .text
        .char_indices()
        .filter(move |_| has_neighbours)
        .map(move |(at, letter)| {
            stem.clear();
            stem.extend([&word.text[..at], &word.text[at + letter.len_utf8()..]]);
            FxBuildHasher.hash_one(stem.as_str())
        });
    shorter.chain([FxBuildHasher.hash_one(word.text)])
}
