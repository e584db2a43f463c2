//! Whether the first line of a list of texts names it. No column of numbers is there to tell.

use std::collections::BTreeSet;

use super::head::Row;

const USUAL_NAMES: &str = "name names id ids key code label title text value values word item type category tag email \
                           url path file address city town country state region product customer user comment description";

#[derive(PartialEq)]
pub(super) enum FirstLine {
    Name,
    /// It is an address, a code or the like, as the others are.
    Value,
    /// It is written as the others are, and may be either.
    Unsure,
}

pub(super) fn first_line(first: &Row, rest: &[Row]) -> FirstLine {
    let text = |row: &Row| row.record.values().collect::<String>();
    let first = text(first);
    let most = |test: &dyn Fn(&str) -> bool| {
        rest.iter().filter(|row| test(&text(row))).count() * 2 > rest.len()
    };
    let is_usual = |word: &str| {
        USUAL_NAMES
            .split_whitespace()
            .any(|name| name.eq_ignore_ascii_case(word))
    };
    let has_same_signs = |text: &str| has_signs(text) && signs(text) == signs(&first);
    if most(&has_same_signs) {
        FirstLine::Value
    } else if !first.split([' ', '_']).any(is_usual) && most(&|text| style(text) == style(&first)) {
        FirstLine::Unsure
    } else {
        FirstLine::Name
    }
}

pub(super) fn has_signs(text: &str) -> bool {
    !signs(text).is_empty()
}

/// What a column's name seldom has: digits, `@`, slashes and colons.
fn signs(text: &str) -> BTreeSet<char> {
    let sign = |c: char| if c.is_ascii_digit() { '0' } else { c };
    text.chars()
        .map(sign)
        .filter(|c| "0@/\\:".contains(*c))
        .filter(|c| *c != '0' || !text.contains(['@', '/']))
        .collect()
}

/// Whether it starts with a capital, has small letters, and has signs.
fn style(text: &str) -> [bool; 3] {
    [
        text.starts_with(char::is_uppercase),
        text.contains(char::is_lowercase),
        signs(text).is_empty(),
    ]
}
