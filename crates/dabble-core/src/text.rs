//! Figures and names as people read them.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::Error;

/// What a chart or a sentence calls NULL, and the groups that it does not name one by one.
pub const MISSING: &str = "(missing)";
pub const OTHERS: &str = "(all others)";

/// `48112` as `48,112`.
pub fn thousands(number: u64) -> String {
    let digits = number.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `count(1, "row")` is `1 row`, and `count(2000, "row")` is `2,000 rows`.
pub fn count(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        thousands(number),
        if number == 1 { "" } else { "s" }
    )
}

/// With thousands marks, and this many decimals.
pub fn fixed(value: f64, decimals: usize) -> String {
    let mut text = format!("{:.decimals$}", value.abs());
    for at in (1..text.find('.').unwrap_or(text.len()))
        .rev()
        .skip(2)
        .step_by(3)
    {
        text.insert(at, ',');
    }
    let is_zero = !text.contains(|c| ('1'..='9').contains(&c));
    if value < 0.0 && !is_zero {
        format!("-{text}")
    } else {
        text
    }
}

/// With thousands marks, every whole digit, and at least four significant ones.
pub fn rounded(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    }
    if !(1e-5..1e15).contains(&value.abs()) {
        return format!("{value:.2e}");
    }
    let text = fixed(value, (3.0 - value.abs().log10().floor()).max(0.0) as usize);
    if text.contains('.') {
        text.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        text
    }
}

pub fn bytes(size: u64) -> String {
    const UNITS: [&str; 4] = ["KiB", "MiB", "GiB", "TiB"];
    if size < 1024 {
        return format!("{size} B");
    }
    let power = (size.ilog2() / 10).min(UNITS.len() as u32);
    let scaled = size as f64 / 1024f64.powi(power as i32);
    format!(
        "{scaled:.*} {}",
        usize::from(scaled < 10.0),
        UNITS[power as usize - 1]
    )
}

/// At most `most` characters, the last one an ellipsis if any were cut.
pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        None => text.to_owned(),
        Some(_) => text
            .chars()
            .take(most.saturating_sub(1))
            .chain(['…'])
            .collect(),
    }
}

/// The name, or else the first of `name_2`, `name_3` and so on that is free.
pub fn numbered_if_taken(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names =
        std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}_{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// Its letters and digits alone, in lower case, so that `Order Date` and `order_date` are one.
pub fn squeezed(text: &str) -> String {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}

/// With each run of white space as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `name` is the text or one of its words, case aside. In SQL, a column or a string of that name counts too.
pub fn mentions(text: &str, name: &str) -> bool {
    let text = text.to_lowercase();
    let name = name.to_lowercase();
    text == name
        || text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == name)
}

pub fn percent_decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}

/// The first `digits` hex digits of the content's SHA-256, to name it by.
pub fn fingerprint(content: impl AsRef<[u8]>, digits: usize) -> String {
    hex::encode(&Sha256::digest(content)[..digits / 2])
}

/// The first `most` names, and how many follow.
pub fn some_of<S: AsRef<str>>(names: &[S], most: usize) -> String {
    let shown = names
        .iter()
        .take(most)
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join(", ");
    match names.len().saturating_sub(most) {
        0 => shown,
        rest => format!("{shown} and {} more", thousands(rest as u64)),
    }
}

/// The candidates spelled most like `wanted`, best first.
pub fn nearest<'a>(
    wanted: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    most: usize,
) -> Vec<&'a str> {
    let wanted = shorten(wanted, 200).to_lowercase();
    let mut scored: Vec<_> = candidates
        .into_iter()
        .map(|candidate| {
            let lower = candidate.to_lowercase();
            let contained = wanted.len().min(lower.len()) > 2
                && (lower.contains(&wanted) || wanted.contains(&lower));
            (
                strsim::normalized_damerau_levenshtein(&wanted, &lower)
                    + if contained { 0.5 } else { 0.0 },
                candidate,
            )
        })
        .filter(|(score, _)| *score >= 0.5)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup_by_key(|(_, candidate)| *candidate);
    scored
        .into_iter()
        .take(most)
        .map(|(_, candidate)| candidate)
        .collect()
}

/// The error for a name that is not among the `known` ones. `what` is "table", "column" or the like.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let known: Vec<_> = known.into_iter().collect();
    let hint = match nearest(name, known.iter().copied(), 5).as_slice() {
        [] if known.is_empty() => format!("there are no {what}s."),
        [] => format!("the {what}s are {}.", some_of(&known, 20)),
        [near] => format!("did you mean {near}?"),
        near => format!("the nearest are {}.", near.join(", ")),
    };
    Error::new(format!("there is no {what} called {}", shorten(name, 200))).hint(hint)
}

/// Spells out the characters that would steer a terminal or reorder its text. `keep` lists those to leave.
pub fn visible(text: &str, keep: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !steers(c) || keep.contains(&c) => shown.push(c),
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            _ => _ = write!(shown, "\\u{:04x}", c as u32),
        }
    }
    shown
}

/// Whether the character would steer a terminal or reorder its text.
pub fn steers(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_well() {
        assert_eq!(
            [thousands(0), thousands(999), thousands(1_056_320)],
            ["0", "999", "1,056,320"]
        );
        assert_eq!(
            [bytes(12), bytes(1536), bytes(512 << 20)],
            ["12 B", "1.5 KiB", "512 MiB"]
        );
        assert_eq!(shorten("žluťoučký", 4), "žlu…");
    }

    #[test]
    fn nearest_prefers_typos_and_parts() {
        assert_eq!(nearest("reviw", ["tip", "review", "user"], 3), ["review"]);
        assert_eq!(
            nearest("review", ["user_database_review", "tip"], 3),
            ["user_database_review"]
        );
    }

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(
            visible("a\x1b[2J\n\u{202e}", &['\n']),
            "a\\u001b[2J\n\\u202e"
        );
    }
}
