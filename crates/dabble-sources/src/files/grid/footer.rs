//! Tells the remarks below a table from its last rows.

use super::Grid;
use super::records::Record;
use super::summaries::labels_a_total;
use crate::files::values::ValueKind;

/// The most rows that a guessed footer may have.
const FOOTER_ROWS: usize = 100;
/// A first cell of more words than these is a phrase, or a sentence, rather than a value.
const PHRASE_WORDS: usize = 2;
const SENTENCE_WORDS: usize = 5;

/// How many rows, up to and including `record`, may still turn out to be the footer.
#[inline]
pub(super) fn rows_to_hold_back(grid: &Grid, record: &Record) -> usize {
    match grid.settings.footer {
        Some(rows) => rows,
        None if !grid.settings.is_all_data && may_be_footer(grid, record) => FOOTER_ROWS,
        None => 0,
    }
}

/// Whether one of the last rows is no data. `is_typed` says of each field whether the rows above have no text in it.
pub(super) fn starts_footer(grid: &Grid, record: &Record, is_typed: &[bool]) -> bool {
    let mut cells = record.values().zip(is_typed);
    let Some((label, &is_among_typed)) = cells.find(|(value, _)| !value.is_empty()) else {
        return true;
    };
    // Each of these signs alone could be a row of data with gaps.
    let words = label.split_whitespace().count();
    let signs = [
        record.len() == 1 && !grid.dialect.sheet,
        is_among_typed,
        words > PHRASE_WORDS
            || (words > 1 && is_among_typed)
            || !label.starts_with(char::is_alphanumeric),
        words > SENTENCE_WORDS && is_typed.contains(&true),
    ];
    starts_as_remark(label)
        || labels_a_total(label)
        || signs.into_iter().filter(|sign| *sign).count() > 1
}

/// Whether the row is a remark, by its look alone.
fn may_be_footer(grid: &Grid, record: &Record) -> bool {
    let Some(first) = record.values().position(|value| !value.is_empty()) else {
        return true;
    };
    let label = record.get(first);
    let names = &grid.layout.names;
    if names.len() == 1 {
        return label.starts_with("```");
    }
    let starts_row = names.iter().take(first).all(String::is_empty);
    let is_alone =
        starts_row && record.extent() == first + 1 && ValueKind::of(label) == ValueKind::Text;
    let is_unlike_data = || {
        record.len() != names.len()
            || (record.filled() < names.len().max(3)
                && !record.values().any(|value| ValueKind::of(value).is_typed()))
    };
    is_alone || (starts_as_remark(label) && is_unlike_data())
}

pub(super) fn starts_as_remark(text: &str) -> bool {
    const STARTS: [&str; 9] = [
        "# ", "##", "* ", "©", "source:", "sources:", "note:", "notes:", "quelle:",
    ];
    STARTS.iter().any(|start| {
        let own = text.as_bytes().get(..start.len());
        own.is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()))
    })
}
