//! Names and questions as comparable words.

use std::collections::HashMap;

use dabble_core::Table;
use dabble_core::words::split_name;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// English words that say how to ask, not what about.
const FILLER: &str = "a about all also an and any are as at be been both but by can did do does each either every find \
    for from give had has have how i if in into is it its least list many me more most much my no not of on or our please \
    return s show some tell than that the their them there these they this those to us was we were what when where \
    whether which who whom whose with without you";

/// Chinese and Japanese start here, and have no spaces between words.
const UNSPACED: std::ops::Range<char> = '\u{2e80}'..'\u{a000}';

/// Turns prose into the terms that a search compares. It remembers its stems, which are slow to make.
#[derive(Default)]
pub struct SearchTerms(HashMap<String, String>);

impl SearchTerms {
    pub fn of(&mut self, text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        for word in split(text).into_iter().filter(|word| !is_filler(word)) {
            if word.chars().nth(1).is_some() && word.contains(|c| UNSPACED.contains(&c)) {
                terms.extend(
                    Vec::from_iter(word.chars())
                        .windows(2)
                        .map(String::from_iter),
                );
            } else {
                terms.push(
                    self.0
                        .entry(word)
                        .or_insert_with_key(|word| stem(word))
                        .clone(),
                );
            }
        }
        terms
    }
}

/// A name's words as a search compares them: without accents, and with digits apart, so that `code2` meets `code`.
pub(crate) fn split(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in unaccented(text) {
        if spaced.ends_with(char::is_numeric) != c.is_numeric() {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    split_name(&spaced)
}

/// The words of a value, which has no camel case: `McDonald's` is `mcdonald` and `s`.
pub(crate) fn plain(text: &str) -> Vec<String> {
    let folded: String = unaccented(text).flat_map(char::to_lowercase).collect();
    folded
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn unaccented(text: &str) -> impl Iterator<Item = char> {
    text.nfd().filter(|c| !is_combining_mark(*c))
}

pub(crate) fn stem(word: &str) -> String {
    let regular = match word {
        "people" => "person",
        "children" => "child",
        "men" => "man",
        "women" => "woman",
        "ids" => "id",
        word => word,
    };
    Stemmer::create(Algorithm::English)
        .stem(regular)
        .into_owned()
}

pub(crate) fn is_filler(word: &str) -> bool {
    word.len() <= 7 && FILLER.split(' ').any(|filler| filler == word)
}

/// A table's name without the alias of its source.
pub(crate) fn own_name(table: &Table) -> &str {
    let alias = table
        .name
        .get(..table.source.len())
        .filter(|start| start.eq_ignore_ascii_case(&table.source));
    alias
        .and_then(|alias| table.name[alias.len()..].strip_prefix('_'))
        .unwrap_or(&table.name)
}

/// The lines of a description such as `- price (float): in euros`: by their first word in lower case, the rest.
pub(crate) fn glossary(description: &str) -> HashMap<String, Vec<&str>> {
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut glossary = HashMap::<_, Vec<_>>::new();
    for line in description
        .lines()
        .map(|line| line.trim_start_matches(|c| !in_name(c)))
    {
        let (name, rest) = line.split_at(line.find(|c| !in_name(c)).unwrap_or(line.len()));
        if rest.contains([':', '-', '—']) {
            glossary.entry(name.to_lowercase()).or_default().push(rest);
        }
    }
    glossary
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_at_case_digits_and_punctuation() {
        assert_eq!(split("HTTPStatus_code2"), ["http", "status", "code", "2"]);
        assert_eq!(split("CustomerIDs, Město"), ["customer", "ids", "mesto"]);
        assert_eq!(plain("McDonald's"), ["mcdonald", "s"]);
    }

    #[test]
    fn a_source_is_taken_off_only_as_a_whole_word() {
        assert_eq!(own_name(&crate::table("db_orders", &[])), "orders");
        assert_eq!(own_name(&crate::table("dbx_orders", &[])), "dbx_orders");
        assert_eq!(own_name(&crate::table("db", &[])), "db");
    }
}
