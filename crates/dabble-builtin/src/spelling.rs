//! Mends a word that means nothing here: a typo, an "un", or shorthand for words that the grammar knows.

use std::collections::BTreeSet;

use dabble_core::words::split_name;

use crate::schema::Schema;
use crate::vocabulary::known_words;
use crate::words::{is_among, plural, singular};

/// A shorter word is one letter away from too many others.
const SHORTEST: usize = 5;
const SHORTHAND: [(&str, &str); 3] = [
    ("current", "latest"),
    ("headcount", "number of employees"),
    ("aov", "average order value"),
];
/// Words in their own right that are one letter from the name of a common column.
const NO_TYPOS: &str = "county counties stage store score state estate plant planet lease coast contact contract rental prize trial trail \
    tired hired fired later latter bonus angle cause causal casual";

/// What to put in a word's place, if exactly one thing fits.
pub(crate) fn mended(word: &str, schema: &Schema) -> Option<String> {
    let word = word.to_lowercase();
    if let Some((_, meaning)) = SHORTHAND.iter().find(|(short, _)| *short == word) {
        return Some((*meaning).to_owned());
    } else if word.chars().count() < SHORTEST
        || !word.chars().all(char::is_alphabetic)
        || is_among(&word, NO_TYPOS)
    {
        return None;
    }
    let is_known = |rest: &&str| {
        schema.meanings(rest).is_some()
            || schema
                .category_values()
                .any(|(_, value)| value.eq_ignore_ascii_case(rest))
    };
    if let Some(rest) = word.strip_prefix("un").filter(is_known) {
        return Some(format!("not {rest}"));
    }
    let names = schema.tables.iter().flat_map(|table| {
        table
            .columns
            .iter()
            .map(|column| &*column.name)
            .chain([&*table.name])
    });
    let own = names
        .chain(schema.category_values().map(|(_, value)| value))
        .flat_map(split_name);
    let own = own.flat_map(|word| [plural(&singular(&word)), singular(&word), word]);
    let near: BTreeSet<_> = own
        .chain(known_words().chain(["revenue"]).map(str::to_owned))
        .filter(|known| is_slip(&word, known))
        .collect();
    let meanings: BTreeSet<_> = near.iter().map(|word| singular(word)).collect();
    near.into_iter().next().filter(|_| meanings.len() == 1)
}

/// One letter dropped, added or swapped with the next, or one vowel for another. Other changes of a letter, and any of
/// the first, too often make a real word.
fn is_slip(typed: &str, known: &str) -> bool {
    let [typed, known] = [typed, known].map(|word| Vec::from_iter(word.chars()));
    let same = typed.iter().zip(&known).take_while(|(a, b)| a == b).count();
    let is_vowel = |letter: &char| "aeiouy".contains(*letter);
    let is_edit = match (&typed[same..], &known[same..]) {
        ([], []) => false,
        ([a, b, rest @ ..], [c, d, other @ ..]) if a == d && b == c && rest == other => true,
        ([a, rest @ ..], [b, other @ ..]) if rest == other => is_vowel(a) && is_vowel(b),
        (longer, shorter) if longer.get(1..) == Some(shorter) => true,
        (shorter, longer) => longer.get(1..) == Some(shorter),
    };
    is_edit && same > 0 && known.len() >= SHORTEST
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_one_small_edit() {
        for (typed, known) in [
            ("revenu", "revenue"),
            ("frieght", "freight"),
            ("catagory", "category"),
            ("orderrs", "orders"),
        ] {
            assert!(is_slip(typed, known), "{typed}");
        }
        for (typed, known) in [
            ("dating", "rating"),
            ("stage", "state"),
            ("profit", "product"),
            ("region", "region"),
        ] {
            assert!(!is_slip(typed, known), "{typed}");
        }
    }
}
