//! Guesses which of a grid's first rows are its header: below any titles, and above the data.
//!
//! The main row of names is found first. Rows of group names above it, and rows of units below it, are then added.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use dabble_core::Result;
use dabble_store::limits;

use super::dialect::usual_length;
use super::list::{self, FirstLine};
use super::records::{Dialect, Record, Records};
use crate::files::settings::Settings;
use crate::files::values::{ValueKind, is_placeholder};

/// How much is read: this many rows or bytes, but always enough for a header and some data.
const MAX_ROWS: usize = 200;
const MAX_BYTES: usize = 4 << 20;
const MIN_ROWS: usize = 3;
/// The rows below a candidate header that show what its columns hold.
const BODY_ROWS: usize = 40;
/// A table is as wide as this percentile of its rows, so that titles and stray cells do not count.
const SPAN_PERCENTILE: usize = 75;
/// In a table this narrow, one cell is enough for a header.
const NARROW_SPAN: usize = 2;
const MAX_GROUP_ROWS: usize = 3;
const MAX_UNIT_ROWS: usize = 2;
/// A title may be centred, but it is longer than the name of a group.
const MAX_WORDS_IN_GROUP_NAME: usize = 3;
/// A header with this many plain rows of data below it is settled, and no later row replaces it.
const ROWS_THAT_SETTLE_A_HEADER: usize = 3;
/// A word that comes again this often in its column is a value, and not the column's name.
const REPEATS_OF_A_VALUE: usize = 3;
/// Names such as `0,1,2` take this many numbers to tell from data.
const MIN_COUNTED_COLUMNS: usize = 3;
/// The rows below that must have a first cell, for a row without one to stand out.
const KEYED_ROWS: usize = 5;
const YEARS: RangeInclusive<u16> = 1800..=2100;

pub(super) struct Head {
    /// Without blank rows.
    pub rows: Vec<Row>,
    /// The line after the last of them.
    pub end_line: u64,
    /// The usual number of fields, where rows can differ in that.
    length: Option<usize>,
    /// The number of columns that most rows use.
    span: usize,
}

pub(super) struct Row {
    pub record: Record,
    /// The number of cells that are not empty.
    pub filled: usize,
    kinds: Vec<ValueKind>,
    after_blank: bool,
}

impl Head {
    pub fn read(
        path: &Path,
        dialect: Dialect,
        first_line: u64,
        settings: &Settings,
    ) -> Result<Self> {
        let mut records = Records::open(path, dialect)?;
        records.skip_to(first_line)?;
        let mut record = Record::default();
        let mut rows = Vec::new();
        let mut after_blank = false;
        let mut bytes = 0;
        while rows.len() < MAX_ROWS
            && (bytes < MAX_BYTES || rows.len() < MIN_ROWS)
            && records.next(&mut record)?
        {
            if !record.is_blank() && !super::is_named_comment(&record, settings) {
                bytes += record.bytes;
                rows.push(Row::new(record.clone(), after_blank));
            }
            after_blank = record.is_blank();
        }
        let mut fills: Vec<_> = rows.iter().map(|row| row.filled).collect();
        fills.sort_unstable();
        Ok(Self {
            span: fills
                .get(fills.len() * SPAN_PERCENTILE / 100)
                .copied()
                .unwrap_or(0),
            length: usual_length(rows.iter().map(|row| &row.record)).filter(|_| !dialect.sheet),
            end_line: records.line(),
            rows,
        })
    }

    /// The rows of the header. If there is none, an empty range at the first row of data.
    pub fn guess_header(&self, may_skip: bool, notes: &mut Vec<String>) -> Range<usize> {
        let main = if may_skip { self.main_row() } else { 0 };
        let is_list =
            self.span == 1 && self.rows[main].is_all_text() && self.typed_columns(main).is_empty();
        let first_line =
            is_list.then(|| list::first_line(&self.rows[main], &self.rows[main + 1..]));
        if !self.names_columns(main) || first_line == Some(FirstLine::Value) {
            if self.has_sparse_header(main) {
                return main - 1..main;
            }
            notes.push(
                "it has no header row, so its columns are numbered (`?header=1` overrules)"
                    .to_owned(),
            );
            return main..main;
        }
        if !self.rows[main].is_all_text() {
            notes.push(
                "its first row is taken as the header, numbers and all (`?header=0` overrules)"
                    .to_owned(),
            );
        }
        if first_line == Some(FirstLine::Unsure) {
            let first = self.rows[main].record.shown();
            notes.push(format!(
                "its first line, {first}, is taken as the header (`?header=0` keeps it as a value)"
            ));
        }
        let above = (0..main).rev().take(MAX_GROUP_ROWS);
        let groups = above.take_while(|index| self.names_groups(*index, main));
        let below = (main + 1..self.rows.len()).take(MAX_UNIT_ROWS);
        let has_labels = super::labels::count(self, main) > 0;
        let units = below.take_while(|index| !has_labels && self.continues_header(*index));
        let mut header = main - groups.count()..main + 1 + units.count();
        header.end += usize::from(self.names_index(&header));
        if header.len() > 1 {
            let rows = header.len();
            notes.push(format!("its header has {rows} rows, joined into one name each (`?skip=N&header=N` overrules)"));
        }
        header
    }

    /// The first row that is as full as the table's, unless a better header follows closely.
    fn main_row(&self) -> usize {
        let Some(first) = self.rows.iter().position(|row| self.is_full(row)) else {
            return 0;
        };
        let later = (first + 1..self.rows.len()).take(BODY_ROWS - 1);
        let mut unsettled = later.take_while(|index| !self.is_settled(first, *index));
        unsettled
            .find(|index| self.is_better_header(first, *index))
            .unwrap_or(first)
    }

    fn is_full(&self, row: &Row) -> bool {
        is_majority(row.filled, self.span)
    }

    /// Whether the row `first` is all text, and enough plain data follows it before the row `index`.
    fn is_settled(&self, first: usize, index: usize) -> bool {
        let data = &self.rows[first + 1..index];
        let is_plain = |row: &Row| !row.is_all_text() && !self.is_preamble(row, &self.rows[index]);
        self.rows[first].is_all_text()
            && data.len() >= ROWS_THAT_SETTLE_A_HEADER
            && data.iter().all(is_plain)
    }

    /// Whether `row` is a comment, a `key:` line, or of another length than the table that `header` would start.
    fn is_preamble(&self, row: &Row, header: &Row) -> bool {
        let has_other_length = self
            .length
            .is_some_and(|usual| row.record.len() != usual && header.record.len() == usual);
        // As in `Sales report, March 2024`.
        let is_prose = |row: &Row| row.record.len() > 1 && row.record.is_prose();
        has_other_length
            || (is_prose(row) && !is_prose(header))
            || row.is_comment()
            || row.record.get(0).ends_with(':')
    }

    /// Whether the row `index` is the header, and the rows from `first` up to it are titles.
    fn is_better_header(&self, first: usize, index: usize) -> bool {
        let row = &self.rows[index];
        let above = &self.rows[first..index];
        if !self.is_full(row) || row.is_comment() {
            return false;
        }
        // One word among numbers does not outdo a header that has a blank name.
        let is_fuller = || {
            above.iter().all(|other| row.filled > other.filled)
                && (row.after_blank || !above[0].is_spread() || self.typed_columns(index).len() > 1)
        };
        // As a title with a comma, or the filters of a pivot table.
        let is_set_off = (above.len() == 1 || above.iter().all(Row::is_all_text))
            && row.after_blank
            && row.is_all_text()
            && !row.record.values().any(is_placeholder)
            && !row.record.values().any(|name| name.starts_with(['(', '[']));
        let stands_out =
            is_set_off || above.iter().all(|other| self.is_preamble(other, row)) || is_fuller();
        let follows_comments = above
            .iter()
            .all(|other| other.is_comment() && other.record.len() != row.record.len());
        stands_out && (self.labels_typed_columns(index) || (row.is_all_text() && follows_comments))
    }

    /// Whether the row just above the data is a header with mostly blank names.
    fn has_sparse_header(&self, data: usize) -> bool {
        let Some(above) = self.rows[..data].last() else {
            return false;
        };
        let is_title = above.filled <= 1 && !above.is_spread() && self.span > NARROW_SPAN;
        !is_title && !above.is_comment() && !self.rows[data].after_blank
    }

    /// Whether the row below `header` names only the first columns, as pandas writes the names of an index.
    fn names_index(&self, header: &Range<usize>) -> bool {
        let Some(row) = self
            .rows
            .get(header.end)
            .filter(|row| row.is_all_text() && !row.after_blank)
        else {
            return false;
        };
        let has_levels =
            header.len() > 1 || (row.filled > 1 && self.rows[header.start].indent() > Some(0));
        let is_like_it = |other: &Row| other.record.extent() <= row.filled;
        let typed = self.typed_columns(header.end - 1);
        has_levels
            && !row.is_spread()
            && (row.filled..self.span).all(|column| typed.iter().any(|(other, _)| *other == column))
            && row.filled < self.span
            && !self.body(header.end).any(is_like_it)
    }

    /// Whether the row names groups of the columns that the row `main` names.
    fn names_groups(&self, index: usize, main: usize) -> bool {
        let row = &self.rows[index];
        let has_gaps = row.record.extent() - row.indent().unwrap_or(0) > row.filled;
        let is_indented = row.indent() > self.rows[main].indent()
            && (row.filled > 1 || row.words() <= MAX_WORDS_IN_GROUP_NAME);
        (has_gaps || is_indented)
            && !self.rows[index + 1].after_blank
            && !row.is_comment()
            && !row.kinds.contains(&ValueKind::Moment)
    }

    /// Whether the row has names over most of the columns of numbers, dates and booleans below it.
    fn labels_typed_columns(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let is_label =
            |column: usize| row.kind(column) == ValueKind::Text || is_year(row.record.get(column));
        if !row.typed_cells().all(is_label) {
            return false;
        }
        let typed = self.typed_columns(index);
        let labelled = typed
            .iter()
            .filter(|(column, _)| is_label(*column) && !self.holds_years(index, *column));
        is_majority(labelled.count(), typed.len())
    }

    /// Whether the row is a header rather than the first row of data.
    fn names_columns(&self, index: usize) -> bool {
        let row = &self.rows[index];
        if row.is_all_text() {
            let has_a_value = || row.columns().any(|column| self.recurs(index, column));
            return !self.typed_columns(index).is_empty() || !has_a_value();
        }
        let has_body = self.body(index).next().is_some();
        self.differs_from_body(index) || self.names_years(index) || (has_body && row.counts_up())
    }

    /// Whether the cell's word comes again below it, other than in a repeat of the whole row.
    fn recurs(&self, index: usize, column: usize) -> bool {
        let row = &self.rows[index];
        let repeats = self.body(index).filter(|other| {
            other.record.get(column) == row.record.get(column) && !other.is_same_as(row)
        });
        row.kind(column) == ValueKind::Text && repeats.count() >= REPEATS_OF_A_VALUE
    }

    /// Whether a row that has numbers or dates is still of other types than the rows below it.
    fn differs_from_body(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let typed = self.typed_columns(index);
        let is_typed_column = |column: usize| typed.iter().any(|(other, _)| *other == column);
        let differs = |(column, kind): &&(usize, ValueKind)| match row.kind(*column) {
            ValueKind::Text => true,
            found => found.is_typed() && found != *kind,
        };
        let differing = typed.iter().filter(differs).count();
        let numbers_stand_over_text = !row.typed_cells().any(is_typed_column);
        let names_first_column = row.kind(0) == ValueKind::Text && is_typed_column(0);
        is_majority(differing, typed.len())
            || (differing > 0 && numbers_stand_over_text)
            || names_first_column
    }

    /// Whether the row's only numbers are years, over columns that hold something else.
    fn names_years(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let is_a_name =
            |column| is_year(row.record.get(column)) && !self.holds_years(index, column);
        let has_body = self.body(index).next().is_some();
        row.typed_cells().all(is_a_name)
            && (row.typed_cells().count() > 1 || (row.filled > 1 && has_body))
    }

    /// Whether the row holds units or the names within groups, rather than the first data.
    fn continues_header(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let above = &self.rows[index - 1];
        let value = |column: usize| row.record.get(column);
        let has_years_under_groups = above.is_spread()
            && row
                .columns()
                .any(|column| above.kind(column) == ValueKind::Empty && is_year(value(column)));
        let is_label = |column: usize| {
            row.kind(column) == ValueKind::Text
                || (has_years_under_groups
                    && is_year(value(column))
                    && !self.holds_years(index, column))
        };
        let typed = self.typed_columns(index);
        let labels: Vec<_> = typed
            .iter()
            .map(|(column, _)| *column)
            .filter(|column| is_label(*column))
            .collect();
        let has_data = !row.typed_cells().all(is_label);
        let is_section_title = row.filled == 1 && row.kind(0) != ValueKind::Empty;
        // A survey has its questions over their choices, and nothing under the respondent's number.
        let names_choices = value(0).is_empty()
            && row
                .columns()
                .filter(|column| value(*column).is_empty())
                .all(|column| above.kind(column) != ValueKind::Empty)
            && row
                .columns()
                .any(|column| above.kind(column) == ValueKind::Empty && !value(column).is_empty());
        if (labels.is_empty() && !names_choices)
            || has_data
            || is_section_title
            || row.after_blank
            || row.is_same_as(above)
        {
            return false;
        }

        let lacks_key = (value(0).is_empty() || value(0) == above.record.get(0))
            && self
                .body(index)
                .take(KEYED_ROWS)
                .all(|other| other.kind(0) != ValueKind::Empty);
        let is_bracketed = !labels.is_empty()
            && labels
                .iter()
                .all(|column| value(*column).starts_with(['(', '[']));
        // Where the row fills a column of text as data would, the header must show that it has a second row.
        let expects_names =
            above.is_spread() || above.repeats_a_neighbour() || labels.len() == row.filled;
        let has_varied_names = labels.len() == typed.len()
            && labels
                .iter()
                .any(|column| value(*column) != value(labels[0]));
        lacks_key || is_bracketed || (expects_names && has_varied_names)
    }

    /// The columns in which the rows below `index` hold numbers, dates or booleans, and which of these.
    pub fn typed_columns(&self, index: usize) -> Vec<(usize, ValueKind)> {
        let typed = |column| {
            let kinds = self.body(index).map(|row| row.kind(column));
            let known: Vec<_> = kinds
                .filter(|found| !matches!(found, ValueKind::Empty | ValueKind::Missing))
                .collect();
            let is_usual = |kind: &ValueKind| {
                is_majority(
                    known.iter().filter(|found| *found == kind).count(),
                    known.len(),
                )
            };
            let kind = [ValueKind::Number, ValueKind::Moment, ValueKind::Boolean]
                .into_iter()
                .find(is_usual)?;
            Some((column, kind))
        };
        self.rows[index].columns().filter_map(typed).collect()
    }

    /// Whether the cell is a year, and so are most below it.
    fn holds_years(&self, index: usize, column: usize) -> bool {
        let has_year = |row: &Row| is_year(row.record.get(column));
        let years = self.body(index).filter(|row| has_year(row)).count();
        has_year(&self.rows[index]) && is_majority(years, self.body(index).count())
    }

    pub fn body(&self, index: usize) -> impl Iterator<Item = &Row> {
        self.rows[index + 1..].iter().take(BODY_ROWS)
    }
}

impl Row {
    pub fn new(record: Record, after_blank: bool) -> Self {
        let values = record.values().take(limits::TEXT_COLUMNS);
        Self {
            filled: record.filled(),
            kinds: values.map(ValueKind::of).collect(),
            record,
            after_blank,
        }
    }

    pub fn columns(&self) -> Range<usize> {
        0..self.kinds.len()
    }

    pub fn kind(&self, column: usize) -> ValueKind {
        self.kinds.get(column).copied().unwrap_or(ValueKind::Empty)
    }

    /// The columns in which it has a number, a date or a boolean.
    fn typed_cells(&self) -> impl Iterator<Item = usize> {
        self.columns()
            .filter(|column| self.kind(*column).is_typed())
    }

    /// The column of its first value.
    fn indent(&self) -> Option<usize> {
        self.kinds
            .iter()
            .position(|found| *found != ValueKind::Empty)
    }

    fn words(&self) -> usize {
        self.record.values().flat_map(str::split_whitespace).count()
    }

    fn is_comment(&self) -> bool {
        let first = self.record.get(0);
        // A lone `#` before other cells is the name of a column of numbers.
        first.starts_with("//") || (first.starts_with('#') && (first != "#" || self.filled == 1))
    }

    pub fn is_all_text(&self) -> bool {
        self.typed_cells().next().is_none()
    }

    /// Whether it has values after a gap, as a row of group names has and a title has not.
    fn is_spread(&self) -> bool {
        self.record.extent() > self.filled
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.record.values().eq(other.record.values())
    }

    pub fn repeats_a_neighbour(&self) -> bool {
        self.columns()
            .skip(1)
            .any(|column| self.record.get(column) == self.record.get(column - 1))
    }

    /// Whether its numbers count the columns, as in `0,1,2` or `name,1,2,3`.
    fn counts_up(&self) -> bool {
        let parsed = self
            .typed_cells()
            .map(|column| self.record.get(column).parse());
        let Ok(numbers) = parsed.collect::<Result<Vec<i64>, _>>() else {
            return false;
        };
        numbers.len() >= MIN_COUNTED_COLUMNS
            && numbers
                .windows(2)
                .all(|pair| pair[1].checked_sub(pair[0]) == Some(1))
            && (!self.kind(0).is_typed() || (numbers[0] == 0 && numbers.len() == self.filled))
    }
}

fn is_majority(part: usize, whole: usize) -> bool {
    part * 2 > whole
}

pub(super) fn is_year(text: &str) -> bool {
    text.len() == 4 && text.parse().is_ok_and(|year| YEARS.contains(&year))
}
