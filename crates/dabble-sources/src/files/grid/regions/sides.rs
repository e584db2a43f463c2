//! Tables that stand side by side. An empty column alone does not part them, since one table may have it as a spacer.

use std::ops::Range;

use dabble_core::Result;

use super::crop::Area;
use super::{Cut, Text, Title, filled};
use crate::files::grid::records::Record;
use crate::files::grid::summaries::labels_a_total;
use crate::files::values::ValueKind;

/// The rows that show whether a side has labels.
const SAMPLE_ROWS: u64 = 50;
/// A list beside a table ends at least this many rows apart from it.
const ROWS_APART: u64 = 3;

/// Neighbouring columns that have values.
#[derive(Default)]
struct Side {
    columns: Range<usize>,
    title: Option<Title>,
    /// The first cell of its first row, titles aside.
    first_name: String,
    /// The lines of its first and its last row. Titles, footnotes and totals do not count.
    first: u64,
    last: u64,
    rows: u64,
    /// The rows of the whole text that had been seen at its first row and at its last.
    seen: Range<u64>,
    /// Of the sampled rows below the first, those that have text or a date.
    labelled: u64,
}

/// `used` says which columns have any value.
pub(super) fn find(text: &Text, used: &[bool], max_bytes: u64) -> Result<Vec<Cut>> {
    let mut sides: Vec<Side> = Vec::new();
    for column in (0..used.len()).filter(|column| used[*column]) {
        match sides.last_mut().filter(|side| side.columns.end == column) {
            Some(side) => side.columns.end += 1,
            None => sides.push(Side {
                columns: column..column + 1,
                ..Side::default()
            }),
        }
    }
    if sides.len() < 2 {
        return Ok(Vec::new());
    }
    let mut seen = 0;
    text.each_row(max_bytes, |record, _| {
        sides.iter_mut().for_each(|side| side.add(record, seen));
        seen += 1;
    })?;

    let mut tables: Vec<Side> = Vec::new();
    for side in sides {
        match tables
            .last_mut()
            .filter(|left| !side.stands_apart_from(left))
        {
            Some(left) => left.absorb(side),
            None => tables.push(side),
        }
    }
    let cut = |side: Side| Cut {
        area: Area {
            columns: side.columns,
            ..Area::ALL
        },
        title: side.title,
    };
    Ok(tables.into_iter().map(cut).collect())
}

impl Side {
    fn add(&mut self, record: &Record, seen: u64) {
        let cells: Vec<_> = filled(record, self.columns.clone())
            .map(|column| record.get(column))
            .collect();
        let Some(first) = cells.first() else { return };
        if cells.len() == 1 && self.columns.len() > 1 {
            if self.rows == 0 {
                self.title = Some(Title {
                    line: record.line,
                    text: (*first).to_owned(),
                });
            }
            return;
        } else if self.rows > 0 && labels_a_total(first) {
            return;
        }
        if self.rows == 0 {
            self.first_name = first.to_lowercase();
            self.first = record.line;
            self.seen.start = seen;
        } else if self.rows <= SAMPLE_ROWS {
            let is_label =
                |cell: &&str| matches!(ValueKind::of(cell), ValueKind::Text | ValueKind::Moment);
            self.labelled += u64::from(cells.iter().any(is_label));
        }
        self.last = record.line;
        self.seen.end = seen + 1;
        self.rows += 1;
    }

    fn stands_apart_from(&self, left: &Self) -> bool {
        // Labels in one column, or a title, are no table without what stands beside them.
        let is_left_a_table = left.rows > 1 && (left.columns.len() > 1 || self.last > left.last);
        if !is_left_a_table || self.rows == 0 {
            return false;
        } else if self.columns.len() == 1 || self.rows == 1 {
            return self.runs_on_below(left) || self.is_list_beside(left);
        }
        let has_labels = self.labelled * 2 >= (self.rows - 1).min(SAMPLE_ROWS);
        let are_titled = self.title.is_some() && left.title.is_some();
        let is_far = self.columns.start - left.columns.end > 1;
        // Columns that only some rows fill have holes.
        let has_holes = self.rows < self.seen.end - self.seen.start && self.first == left.first;
        let ends_elsewhere = self.last != left.last && !has_holes;
        if self.first_name == left.first_name {
            // Two groups of one table, such as `2023` and `2024`, may both start with `units`.
            has_labels || ends_elsewhere || !are_titled
        } else if has_labels {
            are_titled || is_far || ends_elsewhere
        } else {
            // Figures alone belong to the rows beside them, as far as there are any.
            self.last > left.last + 1 || (are_titled && ends_elsewhere)
        }
    }

    /// Remarks in the margin that do so would add empty rows to the table.
    fn runs_on_below(&self, left: &Self) -> bool {
        self.last > left.last + u64::from(self.first == left.first)
    }

    /// A list of choices, with a name of its own and no holes, that ends elsewhere than the table.
    fn is_list_beside(&self, left: &Self) -> bool {
        self.rows > 2
            && self.labelled > 0
            && self.rows == self.last - self.first + 1
            && self.last.abs_diff(left.last) >= ROWS_APART
    }

    fn absorb(&mut self, right: Self) {
        let columns = self.columns.start..right.columns.end;
        if self.rows < 2 {
            *self = right;
        }
        self.columns = columns;
    }
}
