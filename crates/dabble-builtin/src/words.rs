//! Cuts questions and identifiers into words, and reduces words to forms that can be compared.

use std::ops::Range;

pub(crate) use dabble_core::words::is_among;
use dabble_core::words::split_name;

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
    pub span: Range<usize>,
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
        let is_hyphen = first == '-' && follows_word && rest[1..].starts_with(char::is_alphabetic);
        if !first.is_whitespace() && !is_hyphen {
            let text = inner.unwrap_or(&rest[..length]).trim();
            let starts_sentence = tokens
                .last()
                .is_none_or(|last| [".", "?", "!"].contains(&&*last.word));
            tokens.push(Token {
                text: text.to_owned(),
                word: text.to_lowercase().replace('’', "'"),
                is_quoted: inner.is_some(),
                is_proper: first.is_uppercase() && !starts_sentence && text != "I",
                span: at..at + length,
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
        "pct" | "percentage" | "percentages" => "percent".to_owned(),
        "dept" => "department".to_owned(),
        "women" => "woman".to_owned(),
        "men" => "man".to_owned(),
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

/// What `rate`, `rated` and `rating` have in common, and `cancelled` and `cancellation`.
pub(crate) fn root(stem: &str) -> &str {
    const ENDINGS: [(&str, usize); 8] = [
        ("ation", 4),
        ("ating", 4),
        ("ated", 4),
        ("ate", 4),
        ("ion", 5),
        ("ing", 2),
        ("ed", 2),
        ("e", 2),
    ];
    let without =
        |(end, least): &(&str, usize)| stem.strip_suffix(end).filter(|root| root.len() >= *least);
    let root = ENDINGS.iter().find_map(without).unwrap_or(stem);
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
    let (written, suffix) = token
        .word
        .split_at(token.word.find(['k', 'm']).unwrap_or(token.word.len()));
    let named = NAMES.split(' ').position(|name| name == token.word);
    let named = named.or(["once", "twice"]
        .iter()
        .position(|name| *name == token.word)
        .map(|at| at + 1));
    let digits = named.map_or_else(|| written.replace(',', ""), |n| n.to_string());
    digits.parse::<f64>().ok().filter(|_| {
        digits
            .chars()
            .all(|c| c.is_ascii_digit() || "-.".contains(c))
    })?;
    let (zeros, length) = match (suffix, tokens.get(currency + 1).map(|token| &*token.word)) {
        ("", Some("thousand")) => (3, 2),
        ("", Some("million")) => (6, 2),
        ("", Some("billion")) => (9, 2),
        ("", _) => return Some((digits, currency + 1)),
        ("k", _) => (3, 1),
        // With no currency, `5m` may be metres or minutes.
        ("m", _) if currency > 0 => (6, 1),
        _ => return None,
    };
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    (fraction.len() <= zeros).then(|| (format!("{whole}{fraction:0<zeros$}"), currency + length))
}

pub(crate) fn plural(noun: &str) -> String {
    let is_plural = |end: &&str| noun.ends_with(end);
    match noun.strip_suffix('y') {
        _ if ["ss", "x", "ch", "sh", "us"].iter().any(is_plural) => format!("{noun}es"),
        _ if ["s", "data", "info", "people", "staff"]
            .iter()
            .any(is_plural) =>
        {
            noun.to_owned()
        }
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ => format!("{noun}s"),
    }
}

#[cfg(test)]
mod tests {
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
    fn numbers_take_their_scale() {
        let read = |text| number(&tokens(text));
        assert_eq!(read("$1.5 million"), Some(("1500000".to_owned(), 3)));
        assert_eq!(read("120k"), Some(("120000".to_owned(), 1)));
        assert_eq!([read("5m"), read("12kg")], [None, None]);
    }
}
