//! The shapes that text takes: dates in some spelling, numbers, keys, JSON, prose.

use dabble_core::value::calendar;
use dabble_core::written::WrittenNumber;
use serde::{Deserialize, Serialize};

use super::{ColumnProfile, lists};
use crate::share;

const MAX_SHAPES: usize = 8;
const MAX_KEYS: usize = 60;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shape {
    pub kind: ShapeKind,
    /// For dates and keys, the spelling with `9` for digits: `9999-9-9`, `order_9`.
    pub pattern: String,
    /// Of the values that are neither NULL nor blank.
    pub share: f64,
    pub example: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShapeKind {
    Date,
    Number,
    /// With a currency, a scale, a percent sign or grouped digits.
    FormattedNumber,
    /// A number behind a prefix.
    Key,
    Json,
    PythonLiteral,
    /// Several items, with a separator between them.
    List,
    Prose,
    Text,
}

/// Fills in the shapes, the keys and the order of dates, from distinct values and their counts.
pub(super) fn describe(values: &[(&str, u64)], profile: &mut ColumnProfile) {
    let values: Vec<_> = values
        .iter()
        .copied()
        .filter(|(value, _)| !value.trim().is_empty())
        .collect();
    let classes: Vec<_> = values
        .iter()
        .map(|(value, _)| classify(value.trim()))
        .collect();
    let is_plain = |kind| matches!(kind, ShapeKind::Text | ShapeKind::Prose);
    let plain = values
        .iter()
        .zip(&classes)
        .filter(|(_, (kind, _))| is_plain(*kind));
    let plain: Vec<_> = plain.map(|((value, _), _)| *value).collect();
    let separator = lists::separator(&plain, values.len());
    if let Some(separator) = separator {
        let sampled = profile.sampled
            || (values.len() as u64 + u64::from(profile.blanks > 0)) < profile.distinct;
        profile.inner = lists::inner(&values, separator, sampled);
        profile.separator = Some(separator.to_owned());
    }
    let mut shapes = Vec::<(Shape, Vec<(&str, u64)>)>::new();
    let mut keys = Vec::<(&str, u64)>::new();
    let mut day_first = false;
    let mut month_first = false;
    for (&(value, count), (mut kind, mut pattern)) in values.iter().zip(classes) {
        if is_plain(kind) && separator.is_some_and(|separator| value.contains(separator)) {
            kind = ShapeKind::List;
        }
        // Codes with many different prefixes are just text.
        if kind == ShapeKind::Key
            && shapes.len() > 2 * MAX_SHAPES
            && shapes.iter().all(|(s, _)| s.pattern != pattern)
        {
            (kind, pattern) = (ShapeKind::Text, String::new());
        }
        if matches!(kind, ShapeKind::Json | ShapeKind::PythonLiteral) {
            profile.holds_python |= kind == ShapeKind::Json
                && ["\"{'", "\"['", "\"u'"]
                    .iter()
                    .any(|start| value.contains(start));
            for key in outer_keys(value.trim()) {
                match keys.iter().position(|(known, _)| *known == key) {
                    Some(at) => keys[at].1 += count,
                    None if keys.len() < 10 * MAX_KEYS => keys.push((key, count)),
                    None => {}
                }
            }
        } else if kind == ShapeKind::Date
            && ["9/9", "9-9", "9.9"]
                .iter()
                .any(|start| pattern.starts_with(start))
        {
            let mut parts = value
                .trim()
                .split(['/', '-', '.'])
                .map(|part| part.parse::<u32>().is_ok_and(|n| n > 12));
            day_first |= parts.next() == Some(true);
            month_first |= parts.next() == Some(true);
        }
        match shapes
            .iter_mut()
            .find(|(shape, _)| shape.kind == kind && shape.pattern == pattern)
        {
            Some((_, members)) => members.push((value, count)),
            None => shapes.push((
                Shape {
                    kind,
                    pattern,
                    share: 0.0,
                    example: String::new(),
                },
                vec![(value, count)],
            )),
        }
    }
    shapes.sort_by_cached_key(|(_, members)| std::cmp::Reverse(rows(members)));
    keys.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let total = rows(&values);
    profile.shapes = shapes
        .into_iter()
        .take(MAX_SHAPES)
        .map(|(shape, members)| Shape {
            share: share(rows(&members), total),
            example: dabble_core::text::shorten(example(shape.kind, &members), 200),
            ..shape
        })
        .collect();
    profile.keys = keys
        .iter()
        .take(MAX_KEYS)
        .map(|(key, _)| (*key).to_owned())
        .collect();
    profile.day_first = (day_first != month_first).then_some(day_first);
}

fn rows(values: &[(&str, u64)]) -> u64 {
    values.iter().map(|(_, count)| count).sum()
}

/// For a number, one of the commonest length, so that a stray `22` does not stand for a column of years.
fn example<'a>(kind: ShapeKind, values: &[(&'a str, u64)]) -> &'a str {
    let mut by_length = std::collections::HashMap::<usize, u64>::new();
    for (value, count) in values.iter().filter(|_| kind == ShapeKind::Number) {
        *by_length.entry(value.len()).or_default() += count;
    }
    let typical = values
        .iter()
        .min_by_key(|(value, _)| std::cmp::Reverse(by_length.get(&value.len())));
    typical.map_or("", |(value, _)| value)
}

pub(super) fn classify(value: &str) -> (ShapeKind, String) {
    if let Some(kind) = structured(value) {
        return (kind, String::new());
    }
    if value.len() <= 48 && value.contains(|c: char| c.is_ascii_digit()) {
        if value.parse::<f64>().is_ok() {
            return (ShapeKind::Number, String::new());
        } else if let Some(pattern) = date_pattern(value) {
            return (ShapeKind::Date, pattern);
        } else if is_formatted_number(value) {
            return (ShapeKind::FormattedNumber, String::new());
        }
        let prefix = value.trim_end_matches(|c: char| c.is_ascii_digit());
        if !prefix.contains(|c: char| c.is_ascii_digit() || c == ' ') {
            return (ShapeKind::Key, format!("{prefix}9"));
        }
    }
    (
        if value.split(' ').nth(11).is_some() {
            ShapeKind::Prose
        } else {
            ShapeKind::Text
        },
        String::new(),
    )
}

/// Told from the start alone, since a long value is cut.
fn structured(value: &str) -> Option<ShapeKind> {
    let inside = value
        .strip_prefix(['{', '['])?
        .trim_start_matches(['{', '[', '(', ' ', '\n', '\r', '\t']);
    let starts = |starts: &[&str]| starts.iter().any(|start| inside.starts_with(start));
    let is_numbers = || {
        value.ends_with(']')
            && inside
                .chars()
                .all(|c| c.is_ascii_digit() || "-.,[] e".contains(c))
    };
    if starts(&["'", "u'", "None", "True", "False"]) {
        Some(ShapeKind::PythonLiteral)
    } else {
        (starts(&["\"", "]", "}", "null", "true", "false"]) || is_numbers())
            .then_some(ShapeKind::Json)
    }
}

/// The keys of an object, or of the objects in an array.
fn outer_keys(value: &str) -> Vec<&str> {
    let mut keys = Vec::new();
    let mut depth = 0;
    let mut chars = value.char_indices();
    while let Some((start, c)) = chars.next() {
        match c {
            '{' => depth += 1,
            '}' => depth -= 1,
            '"' | '\'' => {
                let mut escaped = false;
                let closes = |(_, next): &(usize, char)| {
                    let closes = *next == c && !escaped;
                    escaped = *next == '\\' && !escaped;
                    closes
                };
                let Some((end, _)) = chars.find(closes) else {
                    break;
                };
                if depth == 1 && value[end + 1..].trim_start().starts_with(':') {
                    keys.push(&value[start + 1..end]);
                }
            }
            _ => {}
        }
    }
    keys.sort_unstable();
    keys.dedup();
    keys
}

fn date_pattern(value: &str) -> Option<String> {
    let mut pattern = String::new();
    let mut rest = value;
    while let Some(first) = rest.chars().next() {
        let same = |c: char| {
            (first.is_ascii_digit() && c.is_ascii_digit())
                || (first.is_alphabetic() && c.is_alphabetic())
        };
        let (run, after) = rest.split_at(
            rest.find(|c| !same(c))
                .unwrap_or(rest.len())
                .max(first.len_utf8()),
        );
        pattern += match run.to_lowercase().as_str() {
            _ if first.is_ascii_digit() && run.len() == 4 => "9999",
            _ if first.is_ascii_digit() && (run.len() <= 2 || pattern.ends_with(":9.")) => "9",
            word if calendar::month_named(word).is_some() => "Mon",
            word if calendar::is_weekday(word) => "Day",
            "am" | "pm" => "AM",
            "st" | "nd" | "rd" | "th" => "th",
            "t" | "z" | "at" | "of" | "utc" | "gmt" => run,
            _ if first.is_alphanumeric() => return None,
            _ => run,
        };
        rest = after;
    }
    let numeric = [
        "9999-9-9", "9999/9/9", "9999.9.9", "9/9/9", "9-9-9999", "9.9.9999",
    ];
    let is_named =
        pattern.contains("Mon") && (pattern.contains("9999") || pattern.matches('9').count() > 1);
    (is_named || numeric.iter().any(|start| pattern.starts_with(start))).then_some(pattern)
}

/// As a load would read it, or with a scale such as the `M` of `$1.2M`.
fn is_formatted_number(value: &str) -> bool {
    let unscaled = value.strip_suffix(['k', 'K', 'M', 'B']).unwrap_or(value);
    // `2010,2011` could have a decimal comma, but is more often a list.
    let is_list = value.split_once(',').is_some_and(|(first, rest)| {
        first.len() > 3 && first.len() == rest.len() && first.parse::<u64>().is_ok()
    });
    !is_list
        && WrittenNumber::parse(unscaled)
            .is_some_and(|number| number.has_a_reading() && !number.is_code)
}

#[cfg(test)]
mod tests {
    use super::ShapeKind::*;
    use super::*;

    #[test]
    fn values_fall_into_shapes() {
        for (value, kind, pattern) in [
            ("2021-04-12T17:07:52.123Z", Date, "9999-9-9T9:9:9.9Z"),
            (
                "September 03, 2020 at 04:15 PM",
                Date,
                "Mon 9, 9999 at 9:9 AM",
            ),
            ("3/4/21", Date, "9/9/9"),
            ("007", Number, ""),
            ("$1.2M", FormattedNumber, ""),
            ("1,200", FormattedNumber, ""),
            ("2010,2011", Text, ""),
            ("order_12", Key, "order_9"),
            ("1.2.3", Text, ""),
            ("{\"a\": 1}", Json, ""),
            ("[{'a': 1}]", PythonLiteral, ""),
            ("[draft] 5 ideas", Text, ""),
            ("é 5 May", Text, ""),
            (
                "it was the best of all the books that I read in 2020",
                Prose,
                "",
            ),
        ] {
            assert_eq!(classify(value), (kind, pattern.to_owned()), "{value}");
        }
    }

    #[test]
    fn keys_come_from_the_outer_objects_even_of_a_cut_value() {
        assert_eq!(
            outer_keys(r#"[{"a": {"inner": 1}, "b": "x\": {'y': 1}"}, {"c": "cut he"#),
            ["a", "b", "c"]
        );
    }

    #[test]
    fn a_stray_number_is_not_the_example() {
        let mut profile = ColumnProfile::default();
        describe(&[("22", 3), ("2021", 2), ("2019", 2)], &mut profile);
        assert_eq!(profile.shapes[0].example, "2021");
    }

    #[test]
    fn the_order_of_day_and_month_needs_evidence() {
        let order = |values: &[(&str, u64)]| {
            let mut profile = ColumnProfile::default();
            describe(values, &mut profile);
            profile.day_first
        };
        assert_eq!(order(&[("03/04/2021", 1), ("25/04/2021", 1)]), Some(true));
        assert_eq!(order(&[("03/04/2021", 1)]), None);
        assert_eq!(order(&[("04/25/2021", 1), ("25/04/2021", 1)]), None);
    }
}
