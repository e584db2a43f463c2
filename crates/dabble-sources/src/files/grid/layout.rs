//! Where a grid's table starts, and what its columns are called.

use std::ops::Range;
use std::path::Path;

use dabble_core::text::{count, thousands};
use dabble_core::{Error, Result};
use dabble_store::limits;

use super::dialect::usual_length;
use super::head::{Head, Row};
use super::records::{Dialect, Record};
use super::{labels, names};
use crate::files::settings::Settings;

/// If this share of the rows ends in a separator, the file was written that way.
const PADDED_PERCENT: usize = 90;

#[derive(Debug)]
pub(super) struct Layout {
    /// One for each field that a row may have; empty where the file names none.
    pub names: Vec<String>,
    /// What rows below the header say of each column.
    pub labels: Vec<String>,
    /// Rows that stop after this many fields lack nothing.
    pub needed: usize,
    /// The row of names, which files that were glued together repeat.
    pub header: Option<Record>,
    pub data_line: u64,
}

pub(super) fn find(
    path: &Path,
    dialect: Dialect,
    first_line: u64,
    settings: &Settings,
    notes: &mut Vec<String>,
) -> Result<Layout> {
    let head = Head::read(path, dialect, first_line, settings)?;
    if head.rows.is_empty() {
        return Err(
            Error::new("it holds no rows").hint("check the export, and `?skip=` if you gave it.")
        );
    }
    let header = header_rows(&head, settings, notes);
    let names = &head.rows[header.clone()];
    let label_rows = match header.end.checked_sub(1) {
        Some(main) if !header.is_empty() && settings.header.is_none() => labels::count(&head, main),
        _ => 0,
    };
    let (label_rows, body) = head.rows[header.end..].split_at(label_rows);
    if !label_rows.is_empty() {
        notes.push(format!(
            "took {} below the header as descriptions of the columns (`?header=1` overrules)",
            count(label_rows.len() as u64, "row")
        ));
    }
    if let Some(first) = head.rows.get(header.start).filter(|_| header.start > 0) {
        let skipped = first.record.line - dialect.first_line;
        let unit = dialect.unit();
        let title = head.rows[0].record.shown();
        notes.push(format!(
            "skipped {} above the table, from {title} (`?skip=N` overrules)",
            count(skipped, unit)
        ));
    }

    let usual = usual_length(body.iter().map(|row| &row.record)).unwrap_or(1);
    let needed = names
        .iter()
        .map(|row| row.record.extent())
        .max()
        .unwrap_or(usual);
    let width = width(names, body, usual, needed);
    if width > limits::TEXT_COLUMNS {
        let limit = thousands(limits::TEXT_COLUMNS as u64);
        return Err(Error::new(format!("it has {}, over the limit of {limit}", count(width as u64, "column")))
            .hint("check its separator and line ends; a table this wide is better saved with a row per value."));
    }
    Ok(Layout {
        names: names::join(names, body.first(), dialect.sheet, width),
        labels: labels::join(label_rows, width),
        needed,
        header: names
            .iter()
            .rev()
            .max_by_key(|row| row.filled)
            .map(|row| row.record.clone()),
        data_line: body.first().map_or(head.end_line, |row| row.record.line),
    })
}

/// As the options say, or else as guessed.
fn header_rows(head: &Head, settings: &Settings, notes: &mut Vec<String>) -> Range<usize> {
    let may_skip = settings.skip.is_none();
    let Some(rows) = settings.header else {
        return head.guess_header(may_skip, notes);
    };
    let mut start = 0;
    if may_skip {
        let guessed = head.guess_header(true, &mut Vec::new());
        start = guessed.start;
        if rows > 1 {
            // Rows that were guessed to be titles may be the upper rows of the header that the user means.
            start = start.min(guessed.end.saturating_sub(rows));
        }
    }
    start..(start + rows).min(head.rows.len())
}

/// The number of fields that a row may have. Most rows have `usual` fields, and the names use `named` of them.
fn width(names: &[Row], body: &[Row], usual: usize, named: usize) -> usize {
    let Some(header) = names.iter().map(|row| row.record.len()).max() else {
        return body
            .first()
            .map_or(usual, |first| first.record.len().max(usual));
    };
    let is_padded = |row: &&Row| row.record.len() == usual && row.record.extent() <= named;
    let padded = body.iter().filter(is_padded).count();
    if body.len() > 1 && padded * 100 >= body.len() * PADDED_PERCENT {
        header.max(usual)
    } else {
        header
    }
}
