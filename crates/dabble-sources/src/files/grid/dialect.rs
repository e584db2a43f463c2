//! Decides a file's dialect from its first lines.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use dabble_core::Result;

use super::records::{Dialect, Record, Records};
use super::separator;
use crate::files::settings::Settings;

const HEAD_BYTES: u64 = 1 << 18;
pub(super) const HEAD_ROWS: usize = 200;

/// Also returns the first line after those that `skip` or a `sep=` line take.
pub(super) fn sniff(
    path: &Path,
    settings: &Settings,
    notes: &mut Vec<String>,
) -> Result<(Dialect, u64)> {
    let mut bytes = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let announced = announced_separator(&text);
    let first_line = settings
        .skip
        .unwrap_or(0)
        .max(announced.is_some().into())
        .saturating_add(1);
    let head = Head {
        text: &text,
        first_line,
    };

    let quote = settings.quote.unwrap_or(Some(b'"'));
    let base = Dialect {
        quote,
        backslash: settings.backslash == Some(true),
        ..Dialect::STANDARD
    };
    let separator = match settings.separator.or(announced) {
        Some(separator) => separator,
        None => separator::choose(&head, base, notes)?,
    };
    let mut dialect = Dialect {
        separator,
        trim: !settings.keep_spaces,
        ..base
    };

    let escapes = [b'"', b'\'', separator]
        .iter()
        .any(|byte| text.contains(&format!("\\{}", char::from(*byte))));
    if settings.quote.is_none() && head.has_single_quotes(dialect) {
        dialect.quote = Some(b'\'');
        notes.push("its values are in single quotes (`?quote=double` keeps them)".to_owned());
    }
    let backslashed = Dialect {
        backslash: true,
        ..dialect
    };
    if settings.backslash.is_none() && escapes && head.faults(backslashed) < head.faults(dialect) {
        dialect = backslashed;
        notes.push(
            "a backslash escapes its separators and quotes (`?escape=none` keeps backslashes)"
                .to_owned(),
        );
    }
    // Much software writes tab-separated text with no quoting at all.
    let unquoted = Dialect {
        quote: None,
        ..dialect
    };
    let may_be_unquoted = settings.quote.is_none() && separator == b'\t' && text.contains('"');
    if may_be_unquoted && head.faults(unquoted) == 0 && head.faults(dialect) > 0 {
        dialect = unquoted;
        notes.push(
            "its quotes are taken as ordinary characters (`?quote=double` overrules)".to_owned(),
        );
    }
    Ok((dialect, first_line))
}

/// Excel's `sep=;` on a line of its own.
fn announced_separator(text: &str) -> Option<u8> {
    let line = text
        .trim_start_matches('\u{feff}')
        .split(['\r', '\n'])
        .next()?
        .trim_matches('"');
    match line.as_bytes().split_at_checked(4)? {
        (word, [separator, padding @ ..])
            if word.eq_ignore_ascii_case(b"sep=") && separator.is_ascii() =>
        {
            padding
                .iter()
                .all(|byte| byte == separator)
                .then_some(*separator)
        }
        _ => None,
    }
}

/// The most common number of fields among the rows that have several, the earliest among equals.
pub(super) fn usual_length<'a>(rows: impl Iterator<Item = &'a Record> + Clone) -> Option<usize> {
    let lengths = rows.map(Record::len).filter(|length| *length > 1);
    let mut counts = HashMap::new();
    lengths
        .clone()
        .for_each(|length| *counts.entry(length).or_insert(0usize) += 1);
    lengths.min_by_key(|length| std::cmp::Reverse(counts[length]))
}

/// The start of a file.
pub(super) struct Head<'a> {
    pub text: &'a str,
    pub first_line: u64,
}

impl Head<'_> {
    /// The rows that are not blank, and whether a quote was left open.
    pub fn rows(&self, dialect: Dialect, most: usize) -> (Vec<Record>, bool) {
        let mut rows = Vec::new();
        let read = Records::new(self.text.as_bytes(), dialect).and_then(|mut records| {
            records.skip_to(self.first_line)?;
            let mut record = Record::default();
            while rows.len() < most && records.next(&mut record)? {
                rows.extend((!record.is_blank()).then(|| record.clone()));
            }
            Ok(())
        });
        (rows, read.is_err())
    }

    fn has_single_quotes(&self, dialect: Dialect) -> bool {
        let count = |dialect| {
            let (rows, _) = self.rows(dialect, HEAD_ROWS);
            let quoted = rows
                .iter()
                .filter(|row| row.fields().iter().any(|field| field.quoted))
                .count();
            (quoted, rows.iter().map(|row| row.stray_quotes).sum::<u64>())
        };
        let single = Dialect {
            quote: Some(b'\''),
            backslash: true,
            ..dialect
        };
        self.text.contains('\'') && matches!((count(single), count(dialect)), ((2.., 0), (0, _)))
    }

    /// The number of rows that a dialect cannot explain.
    fn faults(&self, dialect: Dialect) -> usize {
        let (mut rows, is_open) = self.rows(dialect, usize::MAX);
        let is_cut = self.text.len() >= HEAD_BYTES as usize;
        rows.truncate(rows.len().saturating_sub(is_cut.into()));
        let length = usual_length(rows.iter()).unwrap_or(1);
        rows.iter()
            .filter(|row| row.stray_quotes > 0 || row.len() != length)
            .count()
            + usize::from(is_open && !is_cut)
    }
}
