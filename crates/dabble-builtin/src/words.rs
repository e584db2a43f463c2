//! Cuts questions and identifiers into words, and reduces words to forms that can be compared.

use dabble_core::value::Scalar;
use dabble_core::value::calendar::{days_since_epoch, is_whole_month, month_named, year_month_day};
use dabble_core::words::split_name;
use dabble_core::written::{Order, WrittenDate};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Token {
    /// As written, without any quotes.
    pub text: String,
    /// In lower case.
    pub word: String,
    pub is_quoted: bool,
    /// Capitalised where no sentence starts, so probably a name.
    pub is_proper: bool,
    /// Its place in the question, in bytes.
    pub span: (usize, usize),
}

/// The days from `first` to `last`, both included, counted from 1970.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Period {
    pub first: i32,
    pub last: i32,
}

const QUOTES: [(&str, &str); 6] = [
    ("``", "''"),
    ("\"", "\""),
    ("“", "”"),
    ("‘", "’"),
    ("'", "'"),
    ("`", "`"),
];

pub(crate) fn tokens(question: &str) -> Vec<Token> {
    let mut tokens = Vec::<Token>::new();
    let mut at = 0;
    while let Some(first) = question[at..].chars().next() {
        let rest = &question[at..];
        let follows_word = question[..at].ends_with(char::is_alphanumeric);
        let (length, inner) = match quoted(rest).filter(|_| !follows_word) {
            Some((length, inner)) => (length, Some(inner)),
            None => (word_length(rest, follows_word).max(first.len_utf8()), None),
        };
        if !first.is_whitespace() {
            let text = inner.unwrap_or(&rest[..length]).trim();
            let starts_sentence = tokens
                .last()
                .is_none_or(|last| [".", "?", "!"].contains(&&*last.word));
            tokens.push(Token {
                text: text.to_owned(),
                word: text.to_lowercase().replace('’', "'"),
                is_quoted: inner.is_some(),
                is_proper: first.is_uppercase() && !starts_sentence && text != "I",
                span: (at, at + length),
            });
        }
        at += length;
    }
    tokens
}

/// The length of the quotation that `text` starts with, and what it holds.
fn quoted(text: &str) -> Option<(usize, &str)> {
    QUOTES.iter().find_map(|(open, close)| {
        let rest = text.strip_prefix(open)?;
        let (end, _) = rest
            .match_indices(close)
            .find(|(at, _)| !rest[at + close.len()..].starts_with(char::is_alphanumeric))?;
        Some((open.len() + end + close.len(), &rest[..end]))
    })
}

fn word_length(text: &str, follows_word: bool) -> usize {
    if let Some(whole) = ["'s", "’s", ">=", "<=", "!=", "<>", "=="]
        .iter()
        .find(|whole| text.starts_with(**whole))
    {
        return whole.len();
    }
    let mut length = 0;
    let mut before = ' ';
    for (at, c) in text.char_indices() {
        let after = &text[at + c.len_utf8()..];
        let before_digit = after.starts_with(|c: char| c.is_ascii_digit());
        let belongs = match c {
            '-' | '.' if at == 0 => before_digit && !follows_word,
            '.' | '-' => before.is_ascii_digit() && before_digit,
            ',' => {
                before.is_ascii_digit()
                    && after.chars().take_while(char::is_ascii_digit).count() == 3
            }
            '\'' | '’' => before == 'n' && after.starts_with('t'),
            _ => c.is_alphanumeric() || c == '_',
        };
        if !belongs {
            break;
        }
        (length, before) = (at + c.len_utf8(), c);
    }
    length
}

/// `LifeExpectancy`, `life_expectancy` and `life expectancies` all give `life`, `expectancy`.
pub(crate) fn stems(name: &str) -> Vec<String> {
    split_name(name).iter().map(|word| singular(word)).collect()
}

pub(crate) fn singular(word: &str) -> String {
    let without = |suffix: &str| word.strip_suffix(suffix).filter(|stem| stem.len() > 1);
    match word {
        "num" | "nbr" => "number".to_owned(),
        "qty" => "quantity".to_owned(),
        "amt" => "amount".to_owned(),
        "people" => "person".to_owned(),
        "children" => "child".to_owned(),
        "movies" | "cookies" | "calories" | "houses" | "warehouses" | "causes" => {
            word[..word.len() - 1].to_owned()
        }
        _ if let Some(stem) = without("ies") => format!("{stem}y"),
        _ if ["sses", "xes", "ches", "shes", "uses"]
            .iter()
            .any(|end| word.ends_with(end))
            && word.len() > 4 =>
        {
            word[..word.len() - 2].to_owned()
        }
        _ if ["ss", "us", "is"].iter().any(|end| word.ends_with(end)) => word.to_owned(),
        _ => without("s").unwrap_or(word).to_owned(),
    }
}

/// What `rate`, `rated` and `rating` have in common.
pub(crate) fn root(stem: &str) -> &str {
    let root = ["ing", "ed", "e"]
        .iter()
        .find_map(|end| stem.strip_suffix(end).filter(|root| root.len() > 1))
        .unwrap_or(stem);
    let doubled = root.len() > 3
        && root.is_ascii()
        && root.as_bytes()[root.len() - 1] == root.as_bytes()[root.len() - 2];
    if doubled {
        &root[..root.len() - 1]
    } else {
        root
    }
}

/// The number that `tokens` start with, as SQL writes it, and how many tokens it takes.
pub(crate) fn number(tokens: &[Token]) -> Option<(String, usize)> {
    const NAMES: &str = "zero one two three four five six seven eight nine ten eleven twelve";
    let currency = usize::from(["$", "€", "£"].contains(&&*tokens.first()?.word));
    let token = tokens.get(currency).filter(|token| !token.is_quoted)?;
    let digits = NAMES
        .split(' ')
        .position(|name| name == token.word)
        .map_or_else(|| token.word.replace(',', ""), |n| n.to_string());
    digits.parse::<f64>().ok().filter(|_| {
        digits
            .chars()
            .all(|c| c.is_ascii_digit() || "-.".contains(c))
    })?;
    let zeros = match tokens.get(currency + 1).map(|token| &*token.word) {
        Some("thousand") => 3,
        Some("million") => 6,
        Some("billion") => 9,
        _ => return Some((digits, currency + 1)),
    };
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    (fraction.len() <= zeros).then(|| (format!("{whole}{fraction:0<zeros$}"), currency + 2))
}

/// The day or month that `tokens` start with: `2014-03-01`, `March 2014`, `March 1, 2014` or `1 March 2014`.
pub(crate) fn period(tokens: &[Token]) -> Option<(Period, usize)> {
    const MAX_TOKENS: usize = 4;
    (1..=tokens.len().min(MAX_TOKENS)).rev().find_map(|length| {
        let words: Vec<_> = tokens[..length]
            .iter()
            .map(|token| token.word.as_str())
            .collect();
        let is_word = |word: &str| word.starts_with(char::is_alphanumeric);
        let has_year = words
            .iter()
            .any(|word| word.get(..4).and_then(year).is_some());
        // A load reads any start of a month's name, but in a question `Marc` is a person.
        let is_cut_month = |word: &&str| {
            word.len() > 3
                && *word != "sept"
                && month_named(word).is_some()
                && !is_whole_month(word)
        };
        if !has_year
            || words.iter().any(is_cut_month)
            || !is_word(words[0])
            || !is_word(words[length - 1])
        {
            return None;
        }
        let text = words.join(" ");
        let period = match day(&text) {
            Some(day) => Period {
                first: day,
                last: day,
            },
            None => month_from(day(&format!("1 {text}")).or_else(|| day(&format!("{text}-01")))?)?,
        };
        Some((period, length))
    })
}

/// `None` for a date that could be read in two ways.
fn day(text: &str) -> Option<i32> {
    let written =
        WrittenDate::parse(text).filter(|date| !date.needs_order() && !date.has_short_year())?;
    match written.value(Order::Ymd)? {
        Scalar::Date(day) => Some(day),
        _ => None,
    }
}

fn month_from(first: i32) -> Option<Period> {
    let (year, month, _) = year_month_day(first.into());
    let next = days_since_epoch(year + month / 12, month % 12 + 1, 1)?;
    Some(Period {
        first,
        last: next - 1,
    })
}

/// The whole year that a number could name.
pub(crate) fn year(number: &str) -> Option<Period> {
    let year = number
        .parse()
        .ok()
        .filter(|year| (1000..=2200).contains(year))?;
    Some(Period {
        first: days_since_epoch(year, 1, 1)?,
        last: days_since_epoch(year, 12, 31)?,
    })
}

#[cfg(test)]
mod tests {
    use dabble_core::value::calendar::format_date;

    use super::*;

    #[test]
    fn questions_keep_their_numbers_and_quotations_whole() {
        let words: Vec<_> = tokens("Who's 'O'Neil' >= -1,200.5, isn't it?")
            .into_iter()
            .map(|token| token.text)
            .collect();
        assert_eq!(
            words,
            [
                "Who", "'s", "O'Neil", ">=", "-1,200.5", ",", "isn't", "it", "?"
            ]
        );
    }

    #[test]
    fn identifiers_and_plurals_meet() {
        assert_eq!(
            stems("GNPOld_lifeExpectancies IDs"),
            ["gnp", "old", "life", "expectancy", "id"]
        );
        assert_eq!(
            ["rated", "rating", "rate", "shipped"].map(root),
            ["rat", "rat", "rat", "ship"]
        );
    }

    #[test]
    fn numbers_and_dates() {
        assert_eq!(
            number(&tokens("$1.5 million")),
            Some(("1500000".to_owned(), 3))
        );
        let days = |text| {
            period(&tokens(text)).map(|(period, length)| {
                format!(
                    "{} {} {length}",
                    format_date(period.first),
                    format_date(period.last)
                )
            })
        };
        assert_eq!(
            days("February 2024, or").unwrap(),
            "2024-02-01 2024-02-29 2"
        );
        assert_eq!(days("March 3rd, 2014").unwrap(), "2014-03-03 2014-03-03 4");
        assert_eq!(days("2023-12").unwrap(), "2023-12-01 2023-12-31 1");
        assert_eq!([days("03.04.2021"), days("Marc 2024")], [None, None]);
        assert_eq!((days("2014"), days("may 3")), (None, None));
    }
}
