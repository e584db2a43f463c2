//! Text and numbers as a chart shows them.

use dabble_core::sql::is_identifier;
use dabble_core::text::{MISSING, thousands};
use dabble_core::words::heading;
use unicode_width::UnicodeWidthChar;

/// No label has room for more characters than this.
const MAX_CHARACTERS: usize = 200;

/// One line without control characters, which XML forbids and terminals obey, or marks that reorder text.
pub fn clean(text: &str) -> String {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let kept = text
        .chars()
        .filter(|&c| c.is_whitespace() || !is_unsafe(c))
        .take(MAX_CHARACTERS);
    kept.collect::<String>()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// A column's name as a title: `net_revenue` as "Net revenue", and `avg(price)` as "Average price".
pub fn in_words(name: &str) -> String {
    let call = name.strip_suffix(')').and_then(|call| call.split_once('('));
    clean(&heading(
        &match call.map(|(function, of)| (function, of.trim_matches('"'))) {
            Some(("count_star", "")) => "count".to_owned(),
            Some(("sum", of)) if is_identifier(of) => format!("total_{of}"),
            Some(("avg", of)) if is_identifier(of) => format!("average_{of}"),
            _ => name.to_owned(),
        },
    ))
}

/// Without its first capital, unless it has others.
pub fn within_sentence(title: &str) -> String {
    if title.chars().skip(1).any(char::is_uppercase) {
        title.to_owned()
    } else {
        title.to_lowercase()
    }
}

pub fn category(text: Option<&str>) -> String {
    match text.map(clean) {
        None => MISSING.into(),
        Some(text) if text.is_empty() => "(blank)".into(),
        Some(text) => text,
    }
}

/// Cuts out the middle, since long names often differ only at the end.
pub fn shorten(text: &str, room: usize, width: impl Fn(&str) -> usize) -> String {
    if width(text) <= room {
        return text.to_owned();
    }
    let characters: Vec<char> = text.chars().collect();
    let keeping = |count: usize| {
        let head = &characters[..count - count / 3];
        let tail = &characters[characters.len() - count / 3..];
        format!(
            "{}…{}",
            String::from_iter(head).trim_end(),
            String::from_iter(tail).trim_start()
        )
    };
    (0..characters.len())
        .rev()
        .map(keeping)
        .find(|text| width(text) <= room)
        .unwrap_or_default()
}

/// On one line if it fits, and else broken at a space, with the second line shortened if need be.
pub fn on_two_lines(text: &str, room: usize, width: impl Fn(&str) -> usize) -> Vec<String> {
    let mut spaces = text.rmatch_indices(' ').map(|(at, _)| at);
    match spaces
        .find(|at| width(&text[..*at]) <= room)
        .filter(|_| width(text) > room)
    {
        Some(at) => vec![text[..at].to_owned(), shorten(&text[at + 1..], room, width)],
        None => vec![shorten(text, room, width)],
    }
}

/// The width in pixels, on the generous side, as the viewer chooses the font.
pub fn pixels(text: &str, size: i32) -> i32 {
    let ems = text.chars().map(|c| match c {
        'i' | 'j' | 'l' | 'I' | ' ' | '.' | ',' | ':' | ';' | '\'' | '|' => 0.31,
        'f' | 'r' | 't' | '-' | '(' | ')' | '/' => 0.4,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | '…' | '—' => 0.98,
        _ if c.is_uppercase() => 0.73,
        _ => [0.0, 0.62, 1.05][c.width().unwrap_or(0).min(2)],
    });
    (ems.sum::<f64>() * f64::from(size)).ceil() as i32
}

pub fn count(count: usize) -> String {
    thousands(count as u64)
}
