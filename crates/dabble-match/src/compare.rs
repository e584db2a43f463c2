//! Lines up the words of two records, and says what they share and where they differ.

use crate::fields::{MAX_COLUMNS, NAME_SLOT};
use crate::likeness::{self, Likeness};
use crate::records::{Records, Token};
use crate::vocabulary::{Vocabulary, Word};

/// The most words that are tried as one, or by their initials.
const MAX_JOINED: usize = 3;
/// A number shorter than this that turns up in another column is chance.
const MIN_MOVED_DIGITS: usize = 4;
/// What words in another order count less, since chance has so many more ways to give them.
const REORDERING_BITS: f32 = 3.0;

/// Enough for any number of rows.
const CERTAIN_BITS: f32 = 40.0;
/// A name of this many words is enough, whatever else a record lacks.
const LONG_NAME: usize = 3;

/// How far two records agree in one slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Same,
    /// One has words that the other lacks.
    Part,
    /// Some words only look alike, as Mark and Mary.
    Near,
    /// A number is a digit off, as X200 and X300.
    OtherNumber,
    /// Each has words that the other lacks.
    Conflict,
}

impl Level {
    pub fn unless(self, is_same: bool) -> Self {
        if is_same { Self::Same } else { self }
    }
}

pub(crate) struct Comparison {
    pub records: [u32; 2],
    /// How surprising the shared words are.
    pub bits: f32,
    /// Of each slot. `None` where either record has nothing.
    pub levels: [Option<Level>; MAX_COLUMNS + 1],
    /// The words of the names that have no match.
    pub unmatched: u8,
}

#[derive(Clone, Copy)]
pub(crate) struct Comparer<'a> {
    pub records: &'a Records,
    pub vocabulary: &'a Vocabulary<'a>,
}

/// One record, while its words are being matched.
struct Side<'a> {
    tokens: &'a [Token],
    /// A bit for each token that has a match.
    matched: u128,
    /// A bit for each field that has a token.
    filled: u32,
}

struct Alignment<'a> {
    comparer: Comparer<'a>,
    sides: [Side<'a>; 2],
    /// Of each slot: the evidence of its matches, and the level of the worst.
    bits: [f32; MAX_COLUMNS + 1],
    worst: [Level; MAX_COLUMNS + 1],
    /// A bit for each token of the first side whose match is only an abbreviation.
    abbreviated: u128,
}

impl<'a> Comparer<'a> {
    pub fn compare(self, records: [u32; 2]) -> Comparison {
        let side = |record| {
            let tokens = self.records.tokens(record);
            Side {
                tokens,
                matched: 0,
                filled: tokens.iter().fold(0, |bits, token| bits | 1 << token.field),
            }
        };
        let mut alignment = Alignment {
            comparer: self,
            sides: records.map(side),
            bits: Default::default(),
            worst: [Level::Same; _],
            abbreviated: 0,
        };
        alignment.match_equal();
        alignment.match_joined(0);
        alignment.match_joined(1);
        alignment.match_alike(|a, b| a.field == b.field);
        alignment.match_alike(|a, b| {
            a.field != b.field && [a, b].iter().all(|token| self.may_move(*token))
        });
        alignment.match_mended();
        alignment.finish(records)
    }

    fn word(self, token: Token) -> &'a Word<'a> {
        self.vocabulary.word(token.word)
    }

    /// Whether a match in another column means something. Any word of a name may be in another of its columns.
    fn may_move(self, token: Token) -> bool {
        let word = self.word(token);
        self.records.slot(token) == NAME_SLOT
            || word.letters >= if word.has_digit { MIN_MOVED_DIGITS } else { 3 }
    }
}

impl Side<'_> {
    fn is_open(&self, at: usize) -> bool {
        self.matched & 1 << at == 0
    }

    fn open(&self) -> impl Iterator<Item = (usize, Token)> {
        self.tokens
            .iter()
            .copied()
            .enumerate()
            .filter(|(at, _)| self.is_open(*at))
    }
}

impl Alignment<'_> {
    /// A word with a match in its own column has none in another: a town may be named as its district is.
    /// Only the columns of the name may repeat each other, as a title does the brand.
    fn match_equal(&mut self) {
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
    fn match_joined(&mut self, side: usize) {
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

    fn match_alike(&mut self, may_match: impl Fn(Token, Token) -> bool) {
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
    fn are_both_meant(&self, tokens: [Token; 2]) -> bool {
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
    fn match_mended(&mut self) {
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

    fn finish(self, records: [u32; 2]) -> Comparison {
        let in_both = self.sides[0].filled & self.sides[1].filled;
        let mut levels = [None; MAX_COLUMNS + 1];
        for (at, field) in self.comparer.records.fields().all.iter().enumerate() {
            if in_both & 1 << at != 0 {
                levels[field.slot] = Some(self.worst[field.slot]);
            }
        }
        let mut left = [[0u8; 2]; MAX_COLUMNS + 1];
        for (side, token) in
            (0..2).flat_map(|side| self.unmatched(side).map(move |token| (side, token)))
        {
            left[self.comparer.records.slot(token)][side] += 1;
        }
        let unmatched = left[NAME_SLOT][0].saturating_add(left[NAME_SLOT][1]);
        let mut bits = 0.0;
        for (slot, level) in levels.iter_mut().enumerate() {
            *level = match left[slot] {
                _ if slot == NAME_SLOT && level.is_some() && self.is_other_name(unmatched) => {
                    Some(Level::Conflict)
                }
                [0, 0] if slot == NAME_SLOT && self.is_only_abbreviated() => {
                    (*level).max(Some(Level::Near))
                }
                [0, 0] => *level,
                [0, _] | [_, 0] => (*level).max(Some(Level::Part)),
                _ => Some(Level::Conflict),
            };
            // Two addresses that differ share a "Street" by chance.
            let is_chance = *level == Some(Level::Conflict) && slot != NAME_SLOT;
            bits += self.bits[slot] * if is_chance { 0.5 } else { 1.0 };
        }
        let is_all_same = levels.iter().flatten().all(|level| *level == Level::Same);
        if is_all_same && self.has_same_name() {
            bits = bits.max(CERTAIN_BITS);
        }
        Comparison {
            records,
            bits,
            levels,
            unmatched,
        }
    }

    /// The words that count against a match: those with none, in the columns that both records fill.
    fn unmatched(&self, side: usize) -> impl Iterator<Item = Token> {
        let [ours, theirs] = [&self.sides[side], &self.sides[1 - side]];
        let counts = move |(at, token): &(usize, Token)| {
            // "Class A" is not "Class B".
            let is_last = ours
                .tokens
                .get(at + 1)
                .is_none_or(|next| next.field != token.field);
            let word = self.comparer.word(*token);
            // "(black)" is not "(white)", but one writer may add a remark where the other has none.
            let is_passed_over = token.is_remark
                && !word.has_digit
                && !word.is_distinguishing
                && !theirs.open().any(|(_, other)| other.is_remark);
            theirs.filled & 1 << token.field != 0
                && !is_passed_over
                && (!word.is_optional || (word.letters == 1 && is_last))
        };
        ours.open().filter(counts).map(|(_, token)| token)
    }

    /// Whether the names differ, even if only one of them has words to spare.
    fn is_other_name(&self, unmatched: u8) -> bool {
        let comparer = self.comparer;
        let is_name = |token: &Token| comparer.records.slot(*token) == NAME_SLOT;
        let [first, second] = [0, 1].map(|side| self.unmatched(side).filter(is_name));
        let is_distinguished = first
            .chain(second)
            .any(|token| comparer.word(token).is_distinguishing);
        // An abbreviation or a look-alike fits many words, so it holds only where all else does.
        let is_guessed = self.worst[NAME_SLOT] != Level::Same
            || self.matches_in_name().any(|is_abbreviated| is_abbreviated);
        is_distinguished || (is_guessed && unmatched > 0)
    }

    fn is_only_abbreviated(&self) -> bool {
        self.matches_in_name().min() == Some(true)
    }

    /// For each word of the first name that has a match, whether that is an abbreviation.
    fn matches_in_name(&self) -> impl Iterator<Item = bool> {
        let ours = &self.sides[0];
        let is_matched = |at: &usize| {
            !ours.is_open(*at) && self.comparer.records.slot(ours.tokens[*at]) == NAME_SLOT
        };
        (0..ours.tokens.len())
            .filter(is_matched)
            .map(|at| self.abbreviated & 1 << at != 0)
    }

    /// Whether the names are the same but for plain typos and optional words, and are all that there is to go by.
    /// Such records are one however common their words are, as equal rows are.
    fn has_same_name(&self) -> bool {
        let Comparer {
            records,
            vocabulary,
        } = self.comparer;
        let [ours, theirs] = self.sides.each_ref().map(|side| {
            let in_name = side.tokens.iter().filter(|token| {
                records.slot(**token) == NAME_SLOT && !vocabulary.word(token.word).is_optional
            });
            in_name.map(|token| likeness::mended(token.word, vocabulary))
        });
        let words = ours.clone().count();
        let is_enough =
            words >= LONG_NAME || (words > 0 && self.sides[0].filled == self.sides[1].filled);
        records.fields().has_name && is_enough && ours.eq(theirs)
    }
}
