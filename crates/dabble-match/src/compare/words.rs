//! Matches single words: equal ones first, and then ever less alike.

use super::{Alignment, Level, Side};
use crate::fields::NAME_SLOT;
use crate::likeness::{self, Likeness};
use crate::records::Token;

/// The most words that are tried as one, or by their initials.
const MAX_JOINED: usize = 3;
/// What words in another order count less, since chance has so many more ways to give them.
const REORDERING_BITS: f32 = 3.0;

impl Alignment<'_> {
    /// A word with a match in its own column has none in another: a town may be named as its district is.
    /// Only the columns of the name may repeat each other, as a title does the brand.
    pub fn match_equal(&mut self) {
        let comparer = self.comparer;
        let is_name = |token: Token| comparer.records.slot(token) == NAME_SLOT;
        let [ours, theirs] = &mut self.sides;
        let mut counted = Vec::new();
        let mut last = None;
        let mut is_reordered = false;
        for is_across in [false, true] {
            for (at, token) in ours.tokens.iter().copied().enumerate() {
                let equal = |(_, other): &(usize, Token)| {
                    other.word == token.word && (other.field != token.field) == is_across
                };
                for (place, other) in theirs.tokens.iter().copied().enumerate().filter(equal) {
                    let has_moved =
                        ours.is_open(at) && theirs.is_open(place) && comparer.may_move(token);
                    if is_across && !has_moved && !(is_name(token) && is_name(other)) {
                        continue;
                    }
                    if !counted.contains(&token.word) {
                        counted.push(token.word);
                        self.bits[comparer.records.slot(token)] += comparer.word(token).bits;
                        if is_name(token) && !is_across {
                            is_reordered |= last.replace((token.field, place)).is_some_and(
                                |(field, before)| field == token.field && before > place,
                            );
                        }
                    }
                    ours.matched |= 1 << at;
                    theirs.matched |= 1 << place;
                }
            }
        }
        self.bits[NAME_SLOT] -= f32::from(is_reordered) * REORDERING_BITS;
    }

    /// Matches words of one side with one word of the other that has all their letters, or their initials.
    pub fn match_joined(&mut self, side: usize) {
        let comparer = self.comparer;
        let tokens = self.sides[side].tokens;
        for (start, count) in (0..tokens.len())
            .flat_map(|start| (2..=MAX_JOINED).rev().map(move |count| (start, count)))
        {
            let is_free = |run: &&[Token]| {
                (start..start + count).all(|at| self.sides[side].is_open(at))
                    && run[0].field == run[count - 1].field
            };
            let Some(run) = tokens.get(start..start + count).filter(is_free) else {
                continue;
            };
            let parts = || run.iter().map(|token| comparer.word(*token));
            let is_initials = |text: &str| {
                text.chars()
                    .eq(parts().filter_map(|part| part.text.chars().next()))
            };
            let found = self.sides[1 - side].open().find(|(_, other)| {
                let word = comparer.word(*other);
                likeness::is_joined(parts(), word)
                    || (other.field == run[0].field && !word.has_digit && is_initials(word.text))
            });
            if let Some((place, other)) = found {
                let bits: f32 = parts().map(|part| part.bits).sum();
                self.bits[comparer.records.slot(run[0])] += bits.min(comparer.word(other).bits);
                self.sides[side].matched |= ((1 << count) - 1) << start;
                self.sides[1 - side].matched |= 1 << place;
            }
        }
    }

    pub fn match_alike(&mut self, may_match: impl Fn(Token, Token) -> bool) {
        let comparer = self.comparer;
        let mut found: Vec<(usize, usize, Likeness)> = Vec::new();
        for (at, ours) in self.sides[0].open() {
            for (place, theirs) in self.sides[1]
                .open()
                .filter(|(_, theirs)| may_match(ours, *theirs))
            {
                let likeness = likeness::of(
                    comparer.word(ours),
                    comparer.word(theirs),
                    comparer.vocabulary,
                )
                .filter(|_| !self.are_both_meant([ours, theirs]));
                let counts = |likeness: &Likeness| {
                    likeness.level == Level::Same || ours.field == theirs.field
                };
                found.extend(
                    likeness
                        .filter(counts)
                        .map(|likeness| (at, place, likeness)),
                );
            }
        }
        found.sort_by(|a, b| {
            a.2.level
                .cmp(&b.2.level)
                .then(b.2.bits.total_cmp(&a.2.bits))
        });
        for (at, place, likeness) in found {
            if self.sides[0].is_open(at) && self.sides[1].is_open(place) {
                let slot = comparer.records.slot(self.sides[0].tokens[at]);
                self.bits[slot] += likeness.bits;
                self.worst[slot] = self.worst[slot].max(likeness.level);
                self.abbreviated |= u128::from(likeness.is_abbreviation) << at;
                self.sides[0].matched |= 1 << at;
                self.sides[1].matched |= 1 << place;
            }
        }
    }

    /// Whether each record's email spells its word, and not the other's. Hansen and Jansen are then no typos.
    pub fn are_both_meant(&self, tokens: [Token; 2]) -> bool {
        let [first, second] = tokens.map(|token| self.comparer.word(token).text);
        let confirms = |side: &Side<'_>, own: &str, other: &str| {
            let mut words = side
                .tokens
                .iter()
                .map(|token| self.comparer.word(*token).text);
            words.any(|email| {
                email.contains('@') && email != own && email.contains(own) && !email.contains(other)
            })
        };
        confirms(&self.sides[0], first, second) && confirms(&self.sides[1], second, first)
    }

    /// Matches two typos of one word, and a typo of a word that has its match already.
    pub fn match_mended(&mut self) {
        let comparer = self.comparer;
        let mended = |token: &Token| likeness::mended(token.word, comparer.vocabulary);
        for (side, other) in [(0, 1), (1, 0)] {
            for (at, token) in self.sides[side].tokens.iter().enumerate() {
                let word = mended(token);
                let is_its_word = |theirs: &Token| {
                    (word != token.word && mended(theirs) == word)
                        || (theirs.field == token.field
                            && likeness::is_typo(comparer.word(*token), comparer.word(*theirs)))
                };
                if self.sides[side].is_open(at)
                    && let Some(place) = self.sides[other].tokens.iter().position(is_its_word)
                {
                    self.bits[comparer.records.slot(*token)] +=
                        f32::from(self.sides[other].is_open(place))
                            * comparer.vocabulary.word(word).bits;
                    self.sides[side].matched |= 1 << at;
                    self.sides[other].matched |= 1 << place;
                }
            }
        }
    }
}
