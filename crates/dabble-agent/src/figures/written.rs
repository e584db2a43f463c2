//! The numbers in a text, and what the words around them say of them.

use super::known::{Kind, Known};

pub(super) const RISE_WORDS: &str = "rose rise rises risen rising up increase increased increases grew grown growth gain gained higher jumped climbed";
pub(super) const FALL_WORDS: &str = "fell fall falls fallen falling down decrease decreased decreases drop dropped decline declined shrank loss lost lower reduction";
/// Words that may stand between "fell" and the size of the fall. After "to" or "from" comes a level.
const LINKING_WORDS: &str = "by of about around roughly nearly almost over just some approximately";

/// A number as it was written.
pub(super) struct Figure<'a> {
    pub spelling: &'a str,
    /// Without its sign: a fall of 3 is written with or without one.
    pub value: f64,
    /// The place value of its last digit: 0.01 for `1.25`.
    unit: f64,
    before: &'a str,
    after: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Rise,
    Fall,
}

impl Figure<'_> {
    /// Whether it is the end of a name, as in `A11`.
    pub fn is_in_a_word(&self) -> bool {
        self.before
            .ends_with(|c: char| c.is_alphabetic() || c == '_')
    }

    pub fn is_percentage(&self) -> bool {
        let word = self.next_word();
        word.starts_with('%')
            || word.starts_with("percent")
            || self.after.trim_start().starts_with("per cent")
    }

    /// The known numbers that round to it, as it stands or under the word that follows it.
    pub fn sources<'k>(&self, known: &'k [Known]) -> Vec<&'k Known> {
        let is_percentage = self.is_percentage();
        let scale = match self.next_word().as_str() {
            "k" | "thousand" => 1e3,
            "m" | "million" => 1e6,
            "b" | "bn" | "billion" => 1e9,
            _ => 1.0,
        };
        let rounds_to_it = |value: f64| (value - self.value).abs() <= self.unit * 0.500_001;
        let is_source = |known: &&Known| match known.kind {
            Kind::Incidental if is_percentage => false,
            Kind::Share if is_percentage => {
                rounds_to_it(known.size) || rounds_to_it(known.size * 100.0)
            }
            _ => rounds_to_it(known.size) || rounds_to_it(known.size / scale),
        };
        known.iter().filter(is_source).collect()
    }

    fn next_word(&self) -> String {
        let word = self
            .after
            .trim_start()
            .chars()
            .take_while(|c| c.is_alphabetic() || *c == '%');
        word.collect::<String>().to_lowercase()
    }

    /// The direction of the change whose size it is, as in "fell by 3", "a 3% rise" and "-3".
    pub fn direction(&self) -> Option<Direction> {
        let sign = self
            .before
            .trim_end_matches(['$', '€', '£'])
            .strip_suffix(['-', '−']);
        if sign.is_some_and(|before| before.ends_with([' ', '(', '*'])) {
            return Some(Direction::Fall);
        }
        let clause = self
            .before
            .rsplit([',', ';', '.', ':', '('])
            .next()
            .unwrap_or_default();
        let mut earlier = clause
            .rsplit(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty());
        let verb = earlier.find(|word| !is_among(word, LINKING_WORDS));
        let noun = self
            .after
            .trim_start_matches(['%', '*', ' '])
            .split(|c: char| !c.is_alphabetic())
            .next();
        // In "2023 fell", the year is no change.
        let noun = noun.filter(|_| self.after.starts_with('%'));
        verb.and_then(Direction::of)
            .or(noun.and_then(Direction::of))
    }
}

impl Direction {
    fn of(word: &str) -> Option<Self> {
        if is_among(word, RISE_WORDS) {
            Some(Self::Rise)
        } else {
            is_among(word, FALL_WORDS).then_some(Self::Fall)
        }
    }
}

pub(super) fn is_among(word: &str, words: &str) -> bool {
    words
        .split(' ')
        .any(|known| known.eq_ignore_ascii_case(word))
}

pub(super) fn figures(text: &str) -> Vec<Figure<'_>> {
    let bytes = text.as_bytes();
    let digits = |from: usize| {
        bytes
            .iter()
            .skip(from)
            .take_while(|byte| byte.is_ascii_digit())
            .count()
    };
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(offset) = bytes[at..].iter().position(u8::is_ascii_digit) {
        let start = at + offset;
        at = start + digits(start);
        while bytes.get(at) == Some(&b',') && digits(at + 1) == 3 {
            at += 4;
        }
        let decimals = if bytes.get(at) == Some(&b'.') {
            digits(at + 1)
        } else {
            0
        };
        at += decimals + usize::from(decimals > 0);
        let spelling = &text[start..at];
        let value = spelling.replace(',', "").parse().unwrap_or(f64::NAN);
        found.push(Figure {
            spelling,
            value,
            unit: 0.1f64.powi(decimals as i32),
            before: &text[..start],
            after: &text[at..],
        });
    }
    found
}
