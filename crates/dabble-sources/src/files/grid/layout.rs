//! Finds the table among a file's first rows: what is title, what is header, and where the data starts.

use std::ops::Range;
use std::path::Path;

use dabble_core::text::{count, thousands};
use dabble_core::{Error, Result};
use dabble_store::limits;

use super::dialect::usual_length;
use super::records::{Dialect, Record, Records};
use crate::files::settings::Settings;
use crate::files::values::Look;

const HEAD_ROWS: usize = 200;
/// The rows below a candidate header that show what its columns hold.
const BODY_ROWS: usize = 40;

#[derive(Debug)]
pub(super) struct Layout {
    /// One for each field that a row may have; empty where the file names none.
    pub names: Vec<String>,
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
    let may_skip = settings.skip.is_none();
    let header = match settings.header {
        Some(rows) => {
            let start = if may_skip {
                head.guess(true, &mut Vec::new()).start
            } else {
                0
            };
            // Rows that were guessed to be titles may be the upper rows of the header that the user means.
            let start = if rows > 1 {
                start.min(head.data_start().saturating_sub(rows))
            } else {
                start
            };
            start..(start + rows).min(head.rows.len())
        }
        None => head.guess(may_skip, notes),
    };
    let (names, body) = (&head.rows[header.clone()], &head.rows[header.end..]);
    if let Some(first) = head.rows.get(header.start).filter(|_| header.start > 0) {
        let (skipped, unit, title) = (
            first.record.line - 1,
            dialect.unit(),
            head.rows[0].record.shown(),
        );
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
    let mut width = names
        .iter()
        .chain(body.first().filter(|_| names.is_empty()))
        .map(|row| row.record.len())
        .max();
    // A separator at the end of every row adds no field.
    let is_padded = |row: &Row| row.record.len() == usual && row.record.extent() <= needed;
    if names.is_empty()
        || (body.iter().filter(|row| is_padded(row)).count() * 10 >= body.len() * 9
            && body.len() > 1)
    {
        width = width.max(Some(usual));
    }
    let width = width.unwrap_or(1);
    if width > limits::TEXT_COLUMNS {
        let limit = thousands(limits::TEXT_COLUMNS as u64);
        return Err(Error::new(format!("it has {}, over the limit of {limit}", count(width as u64, "column")))
            .hint("check its separator and line ends; a table this wide is better saved with a row per value."));
    }
    Ok(Layout {
        names: join_names(names, width),
        needed,
        header: names
            .iter()
            .rev()
            .max_by_key(|row| row.filled)
            .map(|row| row.record.clone()),
        data_line: body.first().map_or(head.end_line, |row| row.record.line),
    })
}

/// Joins the rows of a header. A group's name stands over the columns up to the next one.
fn join_names(rows: &[Row], width: usize) -> Vec<String> {
    let mut groups = vec![""; rows.len()];
    let name = |column: usize| {
        let own: Vec<_> = rows
            .iter()
            .map(|row| row.record.get(column).trim())
            .collect();
        let Some(top) = own.iter().position(|part| !part.is_empty()) else {
            return String::new();
        };
        groups[top..].copy_from_slice(&own[top..]);
        let mut words: Vec<_> = groups.iter().filter(|part| !part.is_empty()).collect();
        words.dedup();
        words
            .into_iter()
            .flat_map(|part| part.lines())
            .map(str::trim)
            .collect::<Vec<_>>()
            .join(" ")
    };
    (0..width).map(name).collect()
}

struct Row {
    record: Record,
    looks: Vec<Look>,
    filled: usize,
    after_blank: bool,
}

impl Row {
    fn look(&self, column: usize) -> Look {
        self.looks.get(column).copied().unwrap_or(Look::Empty)
    }

    fn is_comment(&self) -> bool {
        let first = self.record.get(0);
        first.starts_with("//") || (first.starts_with('#') && (first.len() > 1 || self.filled == 1))
    }

    fn is_all_text(&self) -> bool {
        !self.looks.iter().any(|look| look.is_typed())
    }

    /// Whether it has values after a gap, as a row of group names has and a title has not.
    fn is_spread(&self) -> bool {
        self.record.extent() > self.filled
    }
}

struct Head {
    /// Without blank rows.
    rows: Vec<Row>,
    /// The line after the last of them.
    end_line: u64,
    /// The usual number of fields, where rows can differ in that.
    length: Option<usize>,
    /// The number of columns that most rows use.
    span: usize,
}

impl Head {
    fn read(path: &Path, dialect: Dialect, first_line: u64, settings: &Settings) -> Result<Self> {
        let (mut records, mut record) = (Records::open(path, dialect)?, Record::default());
        records.skip_to(first_line)?;
        let (mut rows, mut after_blank, mut bytes) = (Vec::new(), false, 0);
        while rows.len() < HEAD_ROWS
            && (bytes < 1 << 22 || rows.len() < 3)
            && records.next(&mut record)?
        {
            if !record.is_blank() && !super::is_named_comment(&record, settings) {
                let looks = record
                    .values()
                    .take(limits::TEXT_COLUMNS)
                    .map(Look::of)
                    .collect();
                bytes += record.bytes;
                rows.push(Row {
                    record: record.clone(),
                    looks,
                    filled: record.filled(),
                    after_blank,
                });
            }
            after_blank = record.is_blank();
        }
        let mut fills: Vec<_> = rows.iter().map(|row| row.filled).collect();
        fills.sort_unstable();
        let span = fills.get(fills.len() * 3 / 4).copied().unwrap_or(0);
        let length = usual_length(rows.iter().map(|row| &row.record)).filter(|_| !dialect.sheet);
        Ok(Self {
            rows,
            end_line: records.line(),
            length,
            span,
        })
    }

    /// The rows of the header. If there is none, an empty range at the first row of data.
    fn guess(&self, may_skip: bool, notes: &mut Vec<String>) -> Range<usize> {
        let main = if may_skip { self.main_row() } else { 0 };
        if !self.names_columns(main, notes) {
            // What stands right above the data is its header, however little it names.
            let above = main.checked_sub(1).map(|above| &self.rows[above]);
            let is_header = |row: &Row| {
                !row.is_comment()
                    && !self.rows[main].after_blank
                    && (row.filled > 1 || row.is_spread() || self.span <= 2)
            };
            if above.is_some_and(is_header) {
                return main - 1..main;
            }
            notes.push(
                "it has no header row, so its columns are numbered (`?header=1` overrules)"
                    .to_owned(),
            );
            return main..main;
        }
        // A title may be centred, but it is longer than the name of a group.
        let is_short = |row: &Row| row.record.values().flat_map(str::split_whitespace).count() <= 3;
        let is_group = |index: &usize| {
            let (row, below) = (&self.rows[*index], &self.rows[index + 1]);
            let first = |row: &Row| row.looks.iter().position(|look| *look != Look::Empty);
            let has_gaps = row.record.extent() - first(row).unwrap_or(0) > row.filled;
            let is_indented =
                first(row) > first(&self.rows[main]) && (row.filled > 1 || is_short(row));
            (has_gaps || is_indented)
                && !below.after_blank
                && !row.is_comment()
                && !row.looks.contains(&Look::Moment)
        };
        let start = (0..main)
            .rev()
            .take(3)
            .take_while(is_group)
            .last()
            .unwrap_or(main);
        let end = (main + 1..self.rows.len())
            .take(2)
            .take_while(|index| self.continues_header(*index))
            .last();
        let header = start..end.unwrap_or(main) + 1;
        if header.len() > 1 {
            let rows = header.len();
            notes.push(format!("its header has {rows} rows, joined into one name each (`?skip=N&header=N` overrules)"));
        }
        header
    }

    fn data_start(&self) -> usize {
        self.guess(true, &mut Vec::new()).end
    }

    /// The first row that is as full as the table's, unless a better header follows closely.
    fn main_row(&self) -> usize {
        let is_full = |row: &Row| row.filled * 2 > self.span;
        let Some(first) = self.rows.iter().position(is_full) else {
            return 0;
        };
        let mut most_filled = 0;
        for (index, row) in self.rows.iter().enumerate().skip(first).take(BODY_ROWS) {
            let above = &self.rows[first..index];
            let is_odd = |other: &Row| {
                self.length.is_some_and(|length| {
                    other.record.len() != length && row.record.len() == length
                }) || other.is_comment()
                    || other.record.get(0).ends_with(':')
            };
            if above.len() > 3
                && above[0].is_all_text()
                && !above[1..]
                    .iter()
                    .any(|other| other.is_all_text() || is_odd(other))
            {
                break;
            }
            // One word among numbers does not outdo a header that has a blank name.
            let is_fuller = || {
                row.filled > most_filled
                    && (row.after_blank
                        || !above[0].is_spread()
                        || self.typed_columns(index).len() > 1)
            };
            let outdoes = !above.is_empty() && (above.iter().all(is_odd) || is_fuller());
            let follows_comments = || {
                above.iter().all(|other| {
                    other.is_comment() && is_odd(other) && other.record.len() != row.record.len()
                })
            };
            let is_header =
                || self.labels_typed_columns(index) || (row.is_all_text() && follows_comments());
            if outdoes && is_full(row) && !row.is_comment() && is_header() {
                return index;
            }
            most_filled = most_filled.max(row.filled);
        }
        first
    }

    /// The columns in which the rows below `index` hold numbers, dates or booleans, and which of these.
    fn typed_columns(&self, index: usize) -> Vec<(usize, Look)> {
        let typed = |column| {
            let looks = self.body(index).map(|row| row.look(column));
            let known: Vec<_> = looks
                .filter(|look| !matches!(look, Look::Empty | Look::Missing))
                .collect();
            let mut kinds = [Look::Number, Look::Moment, Look::Boolean].into_iter();
            let kind = kinds
                .find(|kind| known.iter().filter(|look| *look == kind).count() * 2 > known.len())?;
            Some((column, kind))
        };
        (0..self.rows[index].looks.len())
            .filter_map(typed)
            .collect()
    }

    fn body(&self, index: usize) -> impl Iterator<Item = &Row> {
        self.rows[index + 1..].iter().take(BODY_ROWS)
    }

    fn labels_typed_columns(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let is_label =
            |column: usize| row.look(column) == Look::Text || is_year(row.record.get(column));
        if !(0..row.looks.len()).all(|column| is_label(column) || !row.look(column).is_typed()) {
            return false;
        }
        let typed = self.typed_columns(index);
        let labelled = typed
            .iter()
            .filter(|(column, _)| is_label(*column) && !self.holds_years(index, *column));
        labelled.count() * 2 > typed.len()
    }

    fn holds_years(&self, index: usize, column: usize) -> bool {
        let years = self
            .body(index)
            .filter(|row| is_year(row.record.get(column)))
            .count();
        is_year(self.rows[index].record.get(column)) && years * 2 > self.body(index).count()
    }

    /// Whether the row is a header rather than the first row of data.
    fn names_columns(&self, index: usize, notes: &mut Vec<String>) -> bool {
        let row = &self.rows[index];
        let typed = self.typed_columns(index);
        if row.is_all_text() {
            let recurs = |column| {
                let same = |other: &&Row| other.record.get(column) == row.record.get(column);
                let others = self
                    .body(index)
                    .filter(same)
                    .filter(|other| !other.record.values().eq(row.record.values()));
                row.look(column) == Look::Text && others.count() >= 3
            };
            return !typed.is_empty() || !(0..row.looks.len()).any(recurs);
        }
        let differing = typed.iter().filter(|(column, kind)| {
            let look = row.look(*column);
            look == Look::Text || (look.is_typed() && look != *kind)
        });
        let numbers: Vec<_> = (0..row.looks.len())
            .filter(|column| row.look(*column).is_typed())
            .collect();
        let integers: Vec<i64> = numbers
            .iter()
            .filter_map(|column| row.record.get(*column).parse().ok())
            .collect();
        let are_years = numbers
            .iter()
            .all(|column| is_year(row.record.get(*column)) && !self.holds_years(index, *column));
        let counts_up = integers.len() == numbers.len()
            && integers
                .windows(2)
                .all(|pair| pair[1].checked_sub(pair[0]) == Some(1))
            && (if row.look(0).is_typed() {
                integers[0] == 0 && numbers.len() == row.filled
            } else {
                true
            })
            && integers.len() >= 3;
        let over_text = numbers
            .iter()
            .all(|column| typed.iter().all(|(other, _)| other != column));
        let has_body = self.body(index).next().is_some();
        let differing = differing.count();
        let is_header = differing * 2 > typed.len()
            || (differing > 0 && (over_text || row.look(0) == Look::Text && typed[0].0 == 0))
            || (are_years && (numbers.len() > 1 || row.filled > 1 && has_body))
            || (counts_up && has_body);
        if is_header {
            notes.push(
                "its first row is taken as the header, numbers and all (`?header=0` overrules)"
                    .to_owned(),
            );
        }
        is_header
    }

    /// Whether the row holds units or the names within groups, rather than the first data.
    fn continues_header(&self, index: usize) -> bool {
        let (row, above) = (&self.rows[index], &self.rows[index - 1]);
        let typed = self.typed_columns(index);
        let value = |column: usize| row.record.get(column);
        let under_groups = above.is_spread()
            && (0..row.looks.len()).any(|c| above.look(c) == Look::Empty && is_year(value(c)));
        let is_label = |column: usize| {
            row.look(column) == Look::Text
                || (under_groups && is_year(value(column)) && !self.holds_years(index, column))
        };
        let labels: Vec<_> = typed
            .iter()
            .map(|(column, _)| *column)
            .filter(|column| is_label(*column))
            .collect();
        let has_data =
            (0..row.looks.len()).any(|column| row.look(column).is_typed() && !is_label(column));
        if labels.is_empty()
            || has_data
            || row.after_blank
            || (row.filled == 1 && row.look(0) != Look::Empty)
        {
            return false;
        }
        let lacks_key = (value(0).is_empty() || value(0) == above.record.get(0))
            && self
                .body(index)
                .take(5)
                .all(|other| other.look(0) != Look::Empty);
        let bracketed = labels
            .iter()
            .all(|column| value(*column).starts_with(['(', '[']));
        // Where the row fills a column of text as data would, the header must show that it has a second row.
        let is_grouped = above.is_spread()
            || (1..above.looks.len()).any(|c| above.record.get(c) == above.record.get(c - 1));
        let varied = (is_grouped || labels.len() == row.filled)
            && labels.len() == typed.len()
            && labels
                .iter()
                .any(|column| value(*column) != value(labels[0]));
        !row.record.values().eq(above.record.values()) && (lacks_key || bracketed || varied)
    }
}

fn is_year(text: &str) -> bool {
    text.len() == 4
        && text
            .parse()
            .is_ok_and(|year: u16| (1800..=2100).contains(&year))
}
