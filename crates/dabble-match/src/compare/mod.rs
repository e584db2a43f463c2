//! Lines up two records, and says what they share and where they differ. `words` matches word with word, and `damage`
//! looks at what that leaves as a whole.

mod damage;
mod words;

use crate::fields::{MAX_COLUMNS, NAME_SLOT};
use crate::likeness;
use crate::records::{Records, Token};
use crate::vocabulary::{Vocabulary, Word};

/// A number shorter than this that turns up in another column is chance.
const MIN_MOVED_DIGITS: usize = 4;
/// Enough for any number of rows.
const CERTAIN_BITS: f32 = 40.0;
/// A name of this many words is enough, whatever else a record lacks.
const LONG_NAME: usize = 3;

/// A number of this many digits is a code, a date or a phone number, and no size or model.
const MIN_CODE_DIGITS: usize = 6;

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
#[derive(Clone)]
struct Side<'a> {
    tokens: &'a [Token],
    /// A bit for each token that has a match.
    matched: u128,
    /// A bit for each field that has a token.
    filled: u32,
}

#[derive(Clone)]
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
        let exact = alignment.clone();
        alignment.match_joined(0);
        alignment.match_joined(1);
        alignment.match_alike(|a, b| a.field == b.field);
        alignment.match_alike(|a, b| {
            a.field != b.field && [a, b].iter().all(|token| self.may_move(*token))
        });
        alignment.match_mended();
        alignment.match_cut_ends(&exact);
        alignment.match_garbled(&exact);
        alignment.match_long_numbers(records);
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
        let is_whole_record = left[NAME_SLOT] != [0, 0] && self.shares_codes_in_name();
        let unmatched = if is_whole_record {
            0
        } else {
            left[NAME_SLOT][0].saturating_add(left[NAME_SLOT][1])
        };
        let mut bits = 0.0;
        for (slot, level) in levels.iter_mut().enumerate() {
            *level = match left[slot] {
                _ if slot == NAME_SLOT && is_whole_record => Some(Level::Near),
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

    /// Whether the "name" is a whole record in one text, whose email or two of whose codes agree. A word that differs
    /// may then be of the address, and does not make another thing. One phone number is a whole household's.
    fn shares_codes_in_name(&self) -> bool {
        let ours = &self.sides[0];
        let weight = |(at, token): (usize, &Token)| {
            let text = self.comparer.word(*token).text;
            let is_code =
                text.len() >= MIN_CODE_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit());
            let counts = !ours.is_open(at) && self.comparer.records.slot(*token) == NAME_SLOT;
            usize::from(counts)
                * if text.contains('@') {
                    2
                } else {
                    usize::from(is_code)
                }
        };
        ours.tokens.iter().enumerate().map(weight).sum::<usize>() >= 2
            && self.matches_in_name().count() >= 2 * LONG_NAME
    }

    /// Whether the names differ, even if only one of them has words to spare.
    fn is_other_name(&self, unmatched: u8) -> bool {
        let comparer = self.comparer;
        let is_name = |token: &Token| comparer.records.slot(*token) == NAME_SLOT;
        let is_distinguished = (0..2).any(|side| {
            self.unmatched(side)
                .any(|token| is_name(&token) && self.distinguishes(side, token))
        });
        // An abbreviation or a look-alike fits many words, so in a short name it holds only where all else does.
        let is_guessed = self.worst[NAME_SLOT] > Level::Part
            || self.matches_in_name().any(|is_abbreviated| is_abbreviated);
        is_distinguished
            || (is_guessed && unmatched > 0 && self.matches_in_name().count() <= LONG_NAME)
    }

    /// Whether a word makes another thing of a name. "Pro" does at the end or after a number, and not as an adjective.
    fn distinguishes(&self, side: usize, token: Token) -> bool {
        let tokens = self.sides[side].tokens;
        let word = self.comparer.word(token);
        let at = tokens
            .iter()
            .position(|other| *other == token)
            .unwrap_or_default();
        let is_last = tokens
            .get(at + 1)
            .is_none_or(|next| next.field != token.field);
        let follows_number = at > 0 && self.comparer.word(tokens[at - 1]).has_digit;
        word.is_distinguishing && (word.letters <= 2 || is_last || follows_number)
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
