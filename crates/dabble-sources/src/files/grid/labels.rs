//! The pass that finds rows of labels under a header, as survey tools and statistical offices write them: `Q1` over
//! `How satisfied are you?`. They describe the columns, and are neither names nor data.

use std::collections::HashSet;

use super::head::{Head, Row};
use super::list::has_signs;
use crate::files::values::{ValueKind, is_placeholder};

const MAX_ROWS: usize = 3;
/// One word among numbers may be a row of data with a gap.
const MIN_LABELLED_COLUMNS: usize = 2;

/// The number of label rows below the row of names `main`.
pub(super) fn count(head: &Head, main: usize) -> usize {
    let below = head.rows[main + 1..].iter().take(MAX_ROWS);
    let rows = below
        .take_while(|row| row.is_all_text() && row.filled > 1)
        .count();
    let Some(first) = head.rows.get(main + 1).filter(|_| rows > 0) else {
        return 0;
    };
    if let Some(last) = (1..=rows).rfind(|row| is_for_programs(&head.rows[main + row])) {
        return last;
    }
    let names = &head.rows[main];
    let is_named =
        |column| !names.record.get(column).is_empty() || first.record.get(column).is_empty();
    if !first.columns().all(is_named) || names.repeats_a_neighbour() || first.is_same_as(names) {
        return 0;
    }

    let typed: Vec<_> = head
        .typed_columns(main + rows)
        .into_iter()
        .map(|(column, _)| column)
        .collect();
    let is_coded = |column: &usize| {
        let has_digit = |row: &Row| {
            row.record
                .get(*column)
                .contains(|c: char| c.is_ascii_digit())
        };
        !has_digit(first) && head.body(main + rows).all(has_digit)
    };
    let columns: Vec<_> = first
        .columns()
        .filter(|column| typed.contains(column) || is_coded(column))
        .collect();
    let labels_all = |row: &&Row| {
        let texts = columns
            .iter()
            .filter(|column| row.kind(**column) == ValueKind::Text);
        let texts: Vec<_> = texts.map(|column| row.record.get(*column)).collect();
        texts.len() * 2 > columns.len()
            && texts.iter().collect::<HashSet<_>>().len() >= MIN_LABELLED_COLUMNS
    };
    let has_value = first.columns().any(|column| {
        let is_code =
            |row: &Row| has_signs(row.record.get(column)) && !row.record.get(column).contains(' ');
        is_placeholder(first.record.get(column))
            || (!typed.contains(&column) && is_code(first) && head.body(main + rows).all(is_code))
    });
    if typed.is_empty() || has_value || !has_phrases(first, names) {
        return 0;
    }
    head.rows[main + 1..=main + rows]
        .iter()
        .take_while(labels_all)
        .count()
}

/// One for each column.
pub(super) fn join(rows: &[Row], width: usize) -> Vec<String> {
    let label = |column| {
        let parts = rows
            .iter()
            .filter(|row| !is_for_programs(row))
            .map(|row| row.record.get(column));
        let words: Vec<_> = parts.flat_map(str::split_whitespace).collect();
        words.join(" ")
    };
    (0..width).map(label).collect()
}

/// Qualtrics adds a row like `{"ImportId":"QID1"}`.
fn is_for_programs(row: &Row) -> bool {
    row.record
        .values()
        .all(|value| value.is_empty() || value.starts_with("{\"ImportId\""))
}

/// Units such as `(kg)` or `m/s` are shorter than the names, and belong in them.
fn has_phrases(row: &Row, names: &Row) -> bool {
    let length = |row: &Row| row.record.values().map(str::len).sum::<usize>();
    let is_phrase = |value: &str| value.contains(' ') && !value.starts_with(['(', '[']);
    row.record.values().any(is_phrase) && length(row) > length(names)
}
