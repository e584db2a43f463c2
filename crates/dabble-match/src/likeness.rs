//! Whether two different words are one word, written badly or short.

use crate::compare::Level;
use crate::vocabulary::{Vocabulary, Word};

/// A typo is in at most this many records, and this share of those that have the word itself.
const TYPO_RECORDS: f32 = 2.0;
const TYPO_SHARE: f32 = 0.04;
const FAR_COMMONER: u32 = 4;
/// Two numbers of this many digits do not come within a typo of each other by chance, unless they are serial.
const LONG_NUMBER: usize = 7;
/// A number with more records than this among its neighbours is one of a series.
const SERIES: u32 = 3;
const LONGEST_CONTRACTION: usize = 4;
const MIN_JOINED_LETTERS: usize = 6;
const BITS_FOR_A_LETTER: f32 = 4.0;

#[derive(Clone, Copy)]
pub(crate) struct Likeness {
    /// `Same`, unless they may as well be two words that look alike.
    pub level: Level,
    pub is_abbreviation: bool,
    pub bits: f32,
}

pub(crate) fn of<'w>(a: &Word<'w>, b: &Word<'w>, vocabulary: &Vocabulary<'_>) -> Option<Likeness> {
    let [short, long] = by_length(a, b);
    if (short.is_distinguishing && short.has_digit) || (long.is_distinguishing && long.letters <= 3)
    {
        return None;
    }
    let is_rare = is_rare_beside(a, b) || is_rare_beside(b, a);
    let typos = typos_between(short, long);
    if typos != Some(1) && is_abbreviation(short, long) {
        // "Ho" may be a name, and not short for "Holloway".
        let is_plain = is_rare || short.letters == 1 || is_contraction(short, long);
        let bits = a
            .bits
            .min(b.bits)
            .min(BITS_FOR_A_LETTER * short.letters as f32);
        return Some(Likeness {
            level: Level::Near.unless(is_plain),
            is_abbreviation: true,
            bits,
        });
    }
    let typos = typos?;
    // Namesakes get addresses that differ in a number or in the host.
    if long.text.contains('@') && (typos > 1 || is_other_number(short, long)) {
        let is_typed_badly = digits(short.text).eq(digits(long.text)) && typos == 2;
        let level = if typos == 1 {
            Level::OtherNumber
        } else {
            Level::Near
        };
        return (typos == 1 || is_typed_badly).then_some(Likeness {
            level,
            is_abbreviation: false,
            bits: 0.0,
        });
    }
    let crowd = a.crowd.max(b.crowd);
    let has_digit = a.has_digit && b.has_digit;
    let bits = (vocabulary.bits(crowd, long.letters - typos, has_digit) - 2.0 * (typos - 1) as f32)
        .max(0.0);
    if !is_other_number(short, long) {
        // Of two words that are equally rare, only the most usual kind of slip is taken for granted.
        let is_plain = typos == 1
            && (short.alphabet & !long.alphabet == 0
                || (long.letters > 4 && short.text.chars().next() == long.text.chars().next()));
        let level = Level::Near.unless((is_rare && is_plain) || is_typo(a, b) || is_typo(b, a));
        return Some(Likeness {
            level,
            is_abbreviation: false,
            bits,
        });
    }
    if long.letters <= 2 || typos > 1 {
        return None;
    }
    let is_alone = crowd <= a.records + b.records + SERIES;
    let is_long = digits(long.text).count() >= LONG_NUMBER;
    Some(Likeness {
        level: Level::OtherNumber
            .unless(is_rare && ((is_alone && is_long) || is_slip(short, long))),
        is_abbreviation: false,
        bits: (bits - 1.0).max(0.0),
    })
}

/// The word that this one is a typo of, if it is far commoner, or else the word itself.
pub(crate) fn mended(word: u32, vocabulary: &Vocabulary<'_>) -> u32 {
    let written = vocabulary.word(word);
    if written.usual != word && is_typo(written, vocabulary.word(written.usual)) {
        written.usual
    } else {
        word
    }
}

/// Whether a word is a rare misspelling of a far commoner one.
pub(crate) fn is_typo<'w>(written: &Word<'w>, usual: &Word<'w>) -> bool {
    let [short, long] = by_length(written, usual);
    usual.records > FAR_COMMONER * written.records
        && is_rare_beside(written, usual)
        && short.letters > 2
        && !is_other_number(written, usual)
        && typos_between(short, long).is_some()
}

/// Whether a word is the parts with no spaces between, and if it is long, with at most one typo.
pub(crate) fn is_joined<'a>(
    parts: impl Iterator<Item = &'a Word<'a>> + Clone,
    whole: &Word<'_>,
) -> bool {
    let letters: usize = parts.clone().map(|part| part.letters).sum();
    let alphabet = parts
        .clone()
        .fold(0, |alphabet, part| alphabet | part.alphabet);
    if letters.abs_diff(whole.letters) > 1 || (alphabet ^ whole.alphabet).count_ones() > 2 {
        return false;
    }
    let joined = String::from_iter(parts.clone().map(|part| part.text));

    // "Vitamin" is not "Vitamin C" with a typo.
    let may_have_typo = letters >= MIN_JOINED_LETTERS
        && parts.clone().all(|part| part.letters > 1)
        && digits(&joined).eq(digits(whole.text));
    strsim::osa_distance(&joined, whole.text) <= usize::from(may_have_typo)
}

fn by_length<'a, 'w>(a: &'a Word<'w>, b: &'a Word<'w>) -> [&'a Word<'w>; 2] {
    if a.letters <= b.letters {
        [a, b]
    } else {
        [b, a]
    }
}

fn is_rare_beside(word: &Word<'_>, other: &Word<'_>) -> bool {
    word.records as f32 <= TYPO_RECORDS + TYPO_SHARE * other.records as f32
}

/// `None` if there are more than a word of that length may have.
fn typos_between(short: &Word<'_>, long: &Word<'_>) -> Option<usize> {
    let most = match long.letters {
        ..=1 => return None,
        2..=4 => 1,
        // Nobody makes the same two typos twice in so short a word: North is not South.
        5 if short.records > 1 && long.records > 1 => 1,
        5..=9 => 2,
        _ => 3,
    };
    let differing = (short.alphabet ^ long.alphabet).count_ones() as usize;
    if long.letters - short.letters > most || differing > 2 * most {
        return None;
    }
    Some(strsim::osa_distance(short.text, long.text)).filter(|typos| *typos <= most)
}

/// Whether their digits differ and nothing else does. A letter in a digit's place is a plain typo.
fn is_other_number(a: &Word<'_>, b: &Word<'_>) -> bool {
    let is_letter = |c: &char| !c.is_ascii_digit();
    a.has_digit
        && b.has_digit
        && !digits(a.text).eq(digits(b.text))
        && a.text
            .chars()
            .filter(is_letter)
            .eq(b.text.chars().filter(is_letter))
}

/// Whether two digits changed places, or one in the middle was lost. Models and sizes differ in other ways.
fn is_slip(short: &Word<'_>, long: &Word<'_>) -> bool {
    let [short, long] = [short, long].map(|word| Vec::from_iter(digits(word.text)));
    let sum = |digits: &[u8]| digits.iter().map(|digit| u32::from(*digit)).sum::<u32>();
    let is_lost_within =
        short.len() < long.len() && !long.starts_with(&short) && !long.ends_with(&short);
    long.len() > 2 && (is_lost_within || (short.len() == long.len() && sum(&short) == sum(&long)))
}

fn digits(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().filter(u8::is_ascii_digit)
}

/// As `j` for `john` and `corp` for `corporation`, or a contraction.
fn is_abbreviation(short: &Word<'_>, long: &Word<'_>) -> bool {
    !short.has_digit
        && !long.has_digit
        && short.letters < long.letters
        && (long.text.starts_with(short.text) || is_contraction(short, long))
}

/// As `blvd` for `boulevard`.
fn is_contraction(short: &Word<'_>, long: &Word<'_>) -> bool {
    let mut rest = long.text.chars();
    short.letters <= LONGEST_CONTRACTION
        && short.text.chars().next() == long.text.chars().next()
        && short
            .text
            .chars()
            .skip(1)
            .all(|c| c.is_ascii_alphabetic() && !"aeiou".contains(c))
        && short
            .text
            .chars()
            .all(|letter| rest.any(|other| other == letter))
}
