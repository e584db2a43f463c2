//! Damage that spans words: a text that was cut short, typos that moved its spaces, and typos in a long number.

use super::{Alignment, Level};
use crate::records::Token;
use crate::vocabulary::Word;

/// The whole words that a text must have before it is cut.
const MIN_WORDS_BEFORE_CUT: usize = 2;
/// Garbled text differs in at most this share of its letters.
const MAX_GARBLED_SHARE: f32 = 0.4;
/// A single word differs in less, since North is not South, and the emails of one household are much alike.
const MAX_GARBLED_WORD_SHARE: f32 = 0.27;
const BITS_FOR_A_LETTER: f32 = 2.5;
const BITS_FOR_A_DIGIT: f32 = 2.0;
/// A long number may have one typo for so many digits.
const DIGITS_FOR_A_TYPO: usize = 5;
/// A word that so many records have is no accident.
const ESTABLISHED: u32 = 4;

/// `exact` is the alignment as it was when only equal words had been matched.
impl Alignment<'_> {
    pub fn match_cut_ends(&mut self, exact: &Self) {
        for short in 0..2 {
            let mut end = 0;
            for field in self.sides[short].tokens.chunk_by(|a, b| a.field == b.field) {
                end += field.len();
                if field.len() > MIN_WORDS_BEFORE_CUT && exact.sides[short].is_open(end - 1) {
                    self.match_cut_end(short, end - field.len(), end - 1);
                }
            }
        }
    }

    /// Of the field whose tokens on the side `short` go from `first` to `last`.
    fn match_cut_end(&mut self, short: usize, first: usize, last: usize) {
        let stump = self.sides[short].tokens[last];
        let others = self.sides[1 - short].tokens;
        let place = others.partition_point(|token| token.field < stump.field) + last - first;
        let rest = place..others.partition_point(|token| token.field <= stump.field);
        if rest.is_empty() || (first..last).any(|at| self.sides[short].is_open(at)) {
            return;
        }
        let whole = self.comparer.word(others[place]);
        if whole.text.starts_with(self.comparer.word(stump).text)
            && !whole.has_digit
            && !whole.is_distinguishing
        {
            self.sides[short].matched |= 1 << last;
            self.abbreviated &= !(1 << if short == 0 { last } else { place });
            rest.for_each(|at| self.sides[1 - short].matched |= 1 << at);
        }
    }

    /// Where words are left over, compares all the letters of those that had no equal.
    pub fn match_garbled(&mut self, exact: &Self) {
        let comparer = self.comparer;
        let slot_of = |token: Token| comparer.records.slot(token);
        let left_over = (0..2).flat_map(|side| self.unmatched(side));
        let slots = left_over.fold(0u32, |slots, token| slots | 1 << slot_of(token));
        for slot in (0..self.bits.len()).filter(|slot| slots & 1 << slot != 0) {
            let open = |side: usize| {
                let filled = exact.sides[1 - side].filled;
                exact.sides[side].open().filter(move |(_, token)| {
                    slot_of(*token) == slot && filled & 1 << token.field != 0
                })
            };
            let words = [0, 1]
                .map(|side| Vec::from_iter(open(side).map(|(_, token)| comparer.word(token))));
            let is_meant = || {
                open(0)
                    .any(|(_, ours)| open(1).any(|(_, theirs)| self.are_both_meant([ours, theirs])))
            };
            if let Some((level, bits)) = garbled(&words).filter(|_| !is_meant()) {
                self.worst[slot] = level;
                self.bits[slot] = self.bits[slot].max(exact.bits[slot] + bits);
                for side in 0..2 {
                    open(side).for_each(|(at, _)| self.sides[side].matched |= 1 << at);
                }
            }
        }
    }

    pub fn match_long_numbers(&mut self, records: [u32; 2]) {
        let all = self.comparer.records;
        for ((ours, theirs), field) in all
            .numbers(records[0])
            .zip(all.numbers(records[1]))
            .zip(0..)
        {
            let digits = ours.len().min(theirs.len());
            let is_open = |side: usize| {
                self.sides[side]
                    .open()
                    .any(|(_, token)| token.field == field)
            };
            if digits == 0 || !(is_open(0) || is_open(1)) {
                continue;
            }
            let typos = strsim::osa_distance(ours, theirs);
            if typos > digits / DIGITS_FOR_A_TYPO {
                continue;
            }
            let slot = all.fields().all[usize::from(field)].slot;
            // A number of the same length may be another, and one that has lost or gained a digit is no number at all.
            let level = if typos > 0 && ours.len() == theirs.len() {
                Level::OtherNumber
            } else {
                Level::Near
            };
            self.worst[slot] = self.worst[slot].max(level);
            self.bits[slot] += BITS_FOR_A_DIGIT
                * digits.saturating_sub(3 * typos + 1) as f32
                * f32::from(level == Level::Near);
            for side in &mut self.sides {
                side.tokens
                    .iter()
                    .enumerate()
                    .filter(|(_, token)| token.field == field)
                    .for_each(|(at, _)| side.matched |= 1 << at);
            }
        }
    }
}

/// The level and the evidence, if the two runs of words are one text with typos.
fn garbled(words: &[Vec<&Word<'_>>; 2]) -> Option<(Level, f32)> {
    let all = || words.iter().flatten();
    let lengths = words
        .each_ref()
        .map(|side| side.iter().map(|word| word.letters).sum::<usize>());
    let letters = lengths[0].max(lengths[1]);
    let is_email = words[0].iter().any(|word| word.text.contains('@'));
    let is_one_word = words.iter().all(|side| side.len() == 1);
    let share = if is_email || is_one_word {
        MAX_GARBLED_WORD_SHARE
    } else {
        MAX_GARBLED_SHARE
    };
    let most = (share * letters as f32) as usize;
    let is_meant = all().all(|word| word.records >= ESTABLISHED)
        || all().any(|word| word.is_distinguishing && word.letters > 1);
    if is_meant || lengths[0].abs_diff(lengths[1]) > most {
        return None;
    }
    let texts = words
        .each_ref()
        .map(|side| String::from_iter(side.iter().map(|word| word.text)));
    let typos = strsim::osa_distance(&texts[0], &texts[1]);
    let [ours, theirs] = texts.map(|text| text.replace(|c: char| !c.is_ascii_digit(), ""));
    let wrong_digits = strsim::osa_distance(&ours, &theirs);
    if typos > most || wrong_digits > 1 {
        return None;
    }
    let is_other_number =
        wrong_digits == 1 && (ours.len() == theirs.len() || ours.len().min(theirs.len()) < 2);
    let level = if is_other_number {
        Level::OtherNumber
    } else {
        Level::Near
    };
    let rarities = words
        .iter()
        .map(|side| side.iter().map(|word| word.bits).sum::<f32>());
    let bits = rarities.fold(
        BITS_FOR_A_LETTER * letters.saturating_sub(2 * typos) as f32,
        f32::min,
    );
    // An email repeats the name, which has been counted.
    Some((level, if is_email { 0.0 } else { bits }))
}
