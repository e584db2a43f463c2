//! A cell as words that are the same however it was written.

use dabble_core::value::Scalar;
use dabble_core::value::calendar::{DAY_MICROS, year_month_day};
use dabble_core::written::{Mark, Order, WrittenDate, WrittenNumber};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Of one cell. The rest of a long text adds little.
const MAX_WORDS: usize = 24;
/// What is left of a phone number without its country and its leading zero.
const PHONE_DIGITS: usize = 9;
const MIN_PHONE_DIGITS: usize = 7;

/// Words that one writer adds and another leaves out.
pub(crate) const OPTIONAL: &str = "the a an and of by for with mr mrs ms miss dr prof phd md inc \
    incorporated ltd limited llc llp plc \
    co corp corporation company gmbh ag sa bv et al new oem genuine original official sale";
/// Words that make another thing of what they are added to. So does a small number.
pub(crate) const DISTINGUISHING: &str =
    "ii iii iv vi vii viii ix jr sr pro max plus mini lite ultra xl xs";
/// Each is a first name, and the short forms that its spelling does not show.
const NICKNAMES: &str = "robert bob bobby rob|william bill billy will|richard dick rick|james jim \
    jimmy|michael mike|thomas tom \
    tommy|david dave|joseph joe|charles chuck charlie|anthony tony|andrew andy|edward eddie \
    ted|nicholas nick|steven steve|\
    elizabeth liz beth betty|margaret peggy maggie meg|katherine kate katie kathy|susan \
    sue|jennifer jen jenny|rebecca becky|\
    deborah debbie|lawrence larry|daniel dan danny|christopher chris|matthew matt|benjamin ben|samuel sam";
/// What exports write for no value.
const PLACEHOLDERS: [&str; 8] = [
    "n/a", "na", "null", "none", "nan", "unknown", "#n/a", "(blank)",
];

/// Pairs of a short form and its name.
pub(crate) fn nicknames() -> impl Iterator<Item = (&'static str, &'static str)> {
    NICKNAMES.split('|').flat_map(|group| {
        let (name, short) = group.split_once(' ').unwrap_or_default();
        short.split_whitespace().map(move |short| (short, name))
    })
}

/// The text before a remark in brackets at its end, and that remark.
pub(crate) fn split_remark(cell: &str) -> [&str; 2] {
    let start = cell
        .trim_end()
        .strip_suffix([')', ']'])
        .and_then(|open| open.rfind(['(', '[']));
    let (main, remark) = cell.split_at(start.filter(|start| *start > 0).unwrap_or(cell.len()));
    [main, remark]
}

pub(crate) fn of(cell: &str, is_amount: bool) -> Vec<String> {
    let cell = cell.trim();
    if PLACEHOLDERS
        .iter()
        .any(|none| cell.eq_ignore_ascii_case(none))
    {
        return Vec::new();
    }
    let whole = is_amount
        .then(|| amount(cell))
        .flatten()
        .or_else(|| date(cell))
        .or_else(|| phone(cell))
        .or_else(|| email(cell));
    // One column may hold a whole record, with its codes among the words.
    let piece = |piece: &str| {
        email(piece)
            .or_else(|| date(piece))
            .or_else(|| phone(piece))
            .map_or_else(|| words(piece), |token| vec![token])
    };
    whole.map_or_else(
        || {
            cell.split_whitespace()
                .flat_map(piece)
                .take(MAX_WORDS)
                .collect()
        },
        |token| vec![token],
    )
}

/// The digits of a cell that is mostly a long number. A typo there changes its token beyond recognition, or splits it.
pub(crate) fn long_number(cell: &str) -> Option<String> {
    let digits = String::from_iter(cell.chars().filter(char::is_ascii_digit));
    (digits.len() >= MIN_PHONE_DIGITS && cell.matches(char::is_alphabetic).count() <= 2)
        .then_some(digits)
}

fn amount(cell: &str) -> Option<String> {
    let written = WrittenNumber::parse(cell)?;
    let value = written
        .value(Mark::Point)
        .or_else(|| written.value(Mark::Comma))?;
    Some(value.spell().parse::<f64>().ok()?.to_string())
}

/// Six digits. The day and the month are in the order of their sizes, since either may be written first.
fn date(cell: &str) -> Option<String> {
    let written = WrittenDate::parse(cell)?;
    let days = match Order::ALL
        .into_iter()
        .find_map(|order| written.value(order))?
    {
        Scalar::Date(days) => i64::from(days),
        Scalar::Timestamp(micros) | Scalar::TimestampTz(micros) => micros.div_euclid(DAY_MICROS),
        _ => return None,
    };
    let (year, month, day) = year_month_day(days);
    Some(format!(
        "{:02}{:02}{:02}",
        year.rem_euclid(100),
        month.min(day),
        month.max(day)
    ))
}

fn phone(cell: &str) -> Option<String> {
    let (number, extension) = cell.split_once('x').unwrap_or((cell, ""));
    let is_dialled = |c: char| c.is_ascii_digit() || " +-()./".contains(c);
    let digits = String::from_iter(number.chars().filter(char::is_ascii_digit));
    let is_phone =
        digits.len() >= MIN_PHONE_DIGITS && number.chars().chain(extension.chars()).all(is_dialled);
    is_phone.then(|| digits[digits.len().saturating_sub(PHONE_DIGITS)..].to_owned())
}

fn email(cell: &str) -> Option<String> {
    let (person, host) = cell.split_once('@').filter(|_| !cell.contains(' '))?;
    let person = person.split('+').next().unwrap_or_default();
    Some(format!(
        "{}@{}",
        words(person).concat(),
        words(host).concat()
    ))
}

/// In lower case, and without accents.
fn words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut letters = text
        .nfkd()
        .filter(|c| !is_accent(*c))
        .flat_map(char::to_lowercase)
        .peekable();
    while let Some(letter) = letters.next() {
        let word = words.last_mut().expect("there is always a last word");
        let is_in_number = word.ends_with(|c: char| c.is_ascii_digit())
            && letters.peek().is_some_and(char::is_ascii_digit);
        match letter {
            '\'' | '’' => {}
            '.' | ',' if is_in_number => word.push('.'),
            // C++ is not C#.
            '+' | '#' if !word.is_empty() => word.push(letter),
            'ß' => word.push_str("ss"),
            _ if is_ideograph(letter) => words.extend([letter.to_string(), String::new()]),
            _ if letter.is_alphanumeric() || is_combining_mark(letter) => word.push(letter),
            _ => words.push(String::new()),
        }
    }
    words.retain(|word| !word.is_empty());

    for word in words
        .iter_mut()
        .filter(|word| word.starts_with('0') && word.bytes().all(|byte| byte.is_ascii_digit()))
    {
        // Spreadsheets drop the zeros that a code starts with.
        *word = format!("{:0>1}", word.trim_start_matches('0'));
    }
    words
}

/// Of Latin, Greek and Cyrillic. In other scripts a combining mark is a vowel.
fn is_accent(c: char) -> bool {
    ('\u{300}'..='\u{36f}').contains(&c)
}

/// Each is a word, as no spaces part them.
fn is_ideograph(c: char) -> bool {
    ('\u{3400}'..='\u{9fff}').contains(&c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_format_does_not_matter() {
        for [a, b] in [
            ["+44 20 7946 0958", "(020) 7946-0958"],
            ["1984-03-07", "07/03/1984"],
            ["March 7, 1984", "3/7/84"],
            ["Ann.Lee+shop@Example.com", "annlee@example.com"],
            ["O'Brien,  JOSÉ", "obrien jose"],
            ["02134", "2134"],
            ["N/A", " "],
        ] {
            assert_eq!(of(a, false), of(b, false), "{a} and {b}");
        }
        assert_eq!(of("$1,299.00", true), of("1299", true));
        assert_ne!(of("Cola 1.5 l", false), of("Cola 15 l", false));
    }
}
