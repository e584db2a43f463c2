//! The words in a name.

use crate::text::capitalised;

/// In lower case: `HTTPStatus_code2` is `http`, `status` and `code2`.
pub fn split_name(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|c: char| !c.is_alphanumeric()) {
        let mut start = 0;
        for (at, _) in run.char_indices().skip(1) {
            if starts_word(&run[..at], &run[at..]) {
                words.push(run[start..at].to_lowercase());
                start = at;
            }
        }
        if !run.is_empty() {
            words.push(run[start..].to_lowercase());
        }
    }
    words
}

/// Whether a list, with spaces between its words, has this one.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// `net_revenue` as "Net revenue", and `sum_amount` as "Total amount". A name with capitals or spaces is as its
/// author wants it.
pub fn heading(name: &str) -> String {
    if !name
        .chars()
        .all(|c| c.is_lowercase() || c.is_ascii_digit() || c == '_')
    {
        return name.to_owned();
    }
    let words = name
        .split('_')
        .filter(|word| !word.is_empty())
        .enumerate()
        .map(|(at, word)| match word {
            "sum" if at == 0 && word != name && !name.starts_with("sum_of") => "total".to_owned(),
            "avg" if at == 0 => "average".to_owned(),
            "pct" | "percent" if word != name => "%".to_owned(),
            _ if is_among(word, "id sku usd eur gbp vat yoy ytd mrr arr") => word.to_uppercase(),
            _ => word.to_owned(),
        });
    capitalised(&words.collect::<Vec<_>>().join(" "))
}

/// Whether camel case starts a word between the two.
fn starts_word(before: &str, from: &str) -> bool {
    let Some(after) = from.strip_prefix(char::is_uppercase) else {
        return false;
    };
    // The `s` of `IDs` belongs to the acronym.
    let goes_on = after
        .strip_prefix('s')
        .unwrap_or(after)
        .starts_with(char::is_lowercase);
    before.ends_with(char::is_lowercase) || (before.ends_with(char::is_uppercase) && goes_on)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_at_case_and_punctuation() {
        assert_eq!(split_name("HTTPStatus_code2"), ["http", "status", "code2"]);
        assert_eq!(
            split_name("CustomerIDs, Město"),
            ["customer", "ids", "město"]
        );
        assert_eq!(split_name("__GNPOld"), ["gnp", "old"]);
        assert!(split_name(" - ").is_empty());
    }
}
