//! Reads a grid's rows as figures, each with what its look says of it.

use std::io::Read;

use dabble_core::Result;
use dabble_core::value::{Decimal, Scalar};
use dabble_core::written::{Mark, WrittenNumber, duration_micros};
use dabble_store::load::Job;

use super::label::{Kind, Label, Wording};
use super::tally::{Figure, Tally};
use crate::files::grid::Grid;
use crate::files::grid::records::{Record, Records};
use crate::files::grid::role::{Role, role};
use crate::files::values::{Origin, ValueKind, means_missing};

/// Past this many figures, runs of ordinary rows are kept as their tallies.
const SEPARATE_FIGURES: usize = 250_000;
/// Past this many, the search is given up.
const MAX_FIGURES: usize = 4_000_000;
/// The rows at either end that are always kept apart.
const EDGE_ROWS: usize = 12;

/// Why a row may be a summary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Cue {
    None,
    /// It lacks a name or a key that most rows have, first in this column.
    Gap(usize),
    /// With the column that it is in.
    Label(Label, usize),
}

#[derive(Debug)]
pub(super) struct Row {
    pub line: u64,
    pub cue: Cue,
    /// Its label stands where no data could: among numbers or dates, or past the last column.
    pub is_misplaced: bool,
    /// Its cells that hold text or a date.
    pub words: usize,
    /// It follows an empty row or a title.
    pub starts_run: bool,
    /// One for each column of numbers. Empty in a row that stands for several.
    pub figures: Vec<Option<Figure>>,
    /// The rows that it stands for, in a large table.
    pub merged: Option<Box<Tally>>,
}

impl Row {
    pub fn label(&self) -> Option<Label> {
        match self.cue {
            Cue::Label(label, _) => Some(label),
            _ => None,
        }
    }

    pub fn add_to(&self, tally: &mut Tally) {
        match &self.merged {
            Some(merged) => tally.merge(merged),
            None => tally.add(&self.figures),
        }
    }

    fn absorb(&mut self, other: &Self) {
        let mut tally = Tally::default();
        self.add_to(&mut tally);
        other.add_to(&mut tally);
        self.merged = Some(Box::new(tally));
        self.figures = Vec::new();
        self.cue = Cue::None;
    }
}

/// What a table's columns hold, going by its first rows.
#[derive(Clone)]
pub(super) struct RowReader<'a> {
    grid: &'a Grid,
    /// The columns in which most values are numbers or durations.
    measures: Vec<usize>,
    /// The columns that tell rows apart, and that most rows fill.
    keys: Vec<usize>,
    /// By column: whether it holds only numbers or dates, labels aside.
    is_typed: Vec<bool>,
    /// Whether the first column numbers the rows.
    is_numbered: bool,
    /// How a number with two readings is read.
    mark: Mark,
}

impl<'a> RowReader<'a> {
    /// One for each decimal mark that the numbers may have. None if there are no numbers.
    pub fn all_for(grid: &'a Grid, sample: &[Record]) -> Vec<Self> {
        let mut reader = Self {
            grid,
            measures: Vec::new(),
            keys: Vec::new(),
            is_typed: Vec::new(),
            is_numbered: counts_up(sample),
            mark: grid.settings.decimal.unwrap_or(Mark::Point),
        };
        let mut has_two_readings = false;
        let rows: Vec<_> = sample
            .iter()
            .filter(|row| row.filled() > 1 || row.len() == 1)
            .collect();
        for column in 0..grid.layout.names.len() {
            let cells = rows.iter().map(|row| row.get(column));
            let mut counts = ColumnCounts::default();
            cells.for_each(|cell| counts.add(cell));
            // A column that is empty so far may have its figures further down.
            let is_measure = counts.numbers > counts.others || counts.others + counts.labels == 0;
            let is_key = !is_measure || !reader.is_typed.contains(&true) && reader.keys.is_empty();
            reader.keys.extend(
                (is_key && counts.numbers + counts.others > counts.empty).then_some(column),
            );
            reader.measures.extend(is_measure.then_some(column));
            reader
                .is_typed
                .push(counts.texts == 0 && counts.numbers + counts.others >= counts.labels.max(1));
            has_two_readings |= is_measure && counts.has_two_readings;
        }
        if reader.measures.is_empty() {
            return Vec::new();
        }
        let other = (has_two_readings && grid.settings.decimal.is_none()).then(|| Self {
            mark: Mark::Comma,
            ..reader.clone()
        });
        [reader].into_iter().chain(other).collect()
    }

    /// The rows among `records` that have a figure.
    pub fn rows(&self, records: &[Record]) -> Vec<Row> {
        let mut previous = None;
        records
            .iter()
            .filter_map(|record| self.next_row(record, &mut previous))
            .collect()
    }

    /// All of the table's rows, or `None` if too many of them may be summaries. Where gaps do not count, only the rows
    /// at the ends keep theirs.
    pub fn all_rows(&self, gaps_count: bool, job: &Job<'_>) -> Result<Option<Vec<Row>>> {
        let mut records = self.grid.rows()?;
        let mut record = Record::default();
        let mut rows: Vec<Row> = Vec::new();
        let mut previous = None;
        let is_ordinary =
            |row: &Row| row.cue == Cue::None || (!gaps_count && row.label().is_none());
        while next_data(self.grid, &mut records, &mut record)? {
            rows.extend(self.next_row(&record, &mut previous));
            let figures = rows.len() * self.measures.len();
            if figures > MAX_FIGURES {
                return Ok(None);
            }
            let Some(at) = rows
                .len()
                .checked_sub(EDGE_ROWS)
                .filter(|at| *at > EDGE_ROWS)
            else {
                continue;
            };
            if figures > SEPARATE_FIGURES && rows[at - 1..=at].iter().all(is_ordinary) {
                let row = rows.remove(at);
                rows[at - 1].absorb(&row);
            }
            if record.line.is_multiple_of(4096) {
                job.report(&self.grid.label, 0, 0)?;
            }
        }
        Ok(Some(rows))
    }

    /// `previous` is the line of the last row that had a figure.
    fn next_row(&self, record: &Record, previous: &mut Option<u64>) -> Option<Row> {
        let mut figures: Vec<_> = self
            .measures
            .iter()
            .map(|column| self.figure(record, *column))
            .collect();
        figures.iter().flatten().next()?;
        let is_word = |column: &usize| {
            let measure = self.measures.binary_search(column);
            let cell = record.get(*column);
            !cell.is_empty()
                && !means_missing(cell)
                && !measure.is_ok_and(|at| figures[at].is_some())
        };
        let words: Vec<_> = (0..record.len()).filter(is_word).collect();
        let label = words
            .iter()
            .find_map(|column| Some((Label::of(record.get(*column))?, *column)));
        // `Max` and `Count` are also names, so they label a row only if it has no other text.
        let label = label
            .filter(|(label, _)| matches!(label.kind, Kind::Sum | Kind::Mean) || words.len() == 1);
        // Row 3 is the sum of rows 1 and 2, and most rows' numbers are the mean of their neighbours', so `Total Recall`
        // and `Mean Streets` must prove themselves by other figures, and only a sum can.
        let has_number = self.is_numbered && self.measures[0] == 0 && figures[0].is_some();
        let is_a_title =
            has_number && label.is_some_and(|(label, _)| label.wording == Wording::Phrase);
        if is_a_title {
            figures[0] = None;
        }
        let label = label.filter(|(label, _)| !is_a_title || label.kind == Kind::Sum);
        let gap = self
            .keys
            .iter()
            .find(|column| record.get(**column).is_empty());
        let is_misplaced = label.is_some_and(|(label, column)| {
            let is_typed = self.is_typed.get(column);
            label.wording != Wording::Phrase
                && is_typed.is_none_or(|is_typed| *is_typed && words.len() == 1)
        });
        Some(Row {
            line: record.line,
            cue: match (label, gap) {
                (Some((label, column)), _) => Cue::Label(label, column),
                (None, Some(column)) => Cue::Gap(*column),
                (None, None) => Cue::None,
            },
            is_misplaced,
            words: words.len(),
            starts_run: previous
                .replace(record.line)
                .is_some_and(|line| line + 1 < record.line),
            figures,
            merged: None,
        })
    }

    fn figure(&self, record: &Record, column: usize) -> Option<Figure> {
        let marks = match (self.grid.dialect.origin(record, column), self.mark) {
            (Origin::ValueCell, _) | (_, Mark::Point) => [Mark::Point, Mark::Comma],
            (_, Mark::Comma) => [Mark::Comma, Mark::Point],
        };
        figure(record.get(column).trim(), marks)
    }
}

/// Whether nearly every row's first cell is one more than the last's.
fn counts_up(sample: &[Record]) -> bool {
    const MIN_STEPS: usize = 3;
    let numbers = Vec::from_iter(
        sample
            .iter()
            .filter_map(|row| row.get(0).parse::<u64>().ok()),
    );
    let steps = numbers
        .windows(2)
        .filter(|pair| pair[1].checked_sub(pair[0]) == Some(1))
        .count();
    steps >= MIN_STEPS && steps * 10 >= (numbers.len() - 1) * 8
}

/// With the first of `marks` that fits.
fn figure(text: &str, marks: [Mark; 2]) -> Option<Figure> {
    let number = WrittenNumber::parse(text)
        .and_then(|number| marks.into_iter().find_map(|mark| number.value(mark)));
    let (value, scale) = match number {
        Some(Scalar::Int(value)) => (value as f64, 0),
        Some(Scalar::Decimal(value @ Decimal { scale, .. })) => (value.to_f64(), scale),
        Some(_) => return None,
        // Hours and minutes add up as minutes and seconds do, so it does not matter which `8:30` is.
        None if text.matches(':').count() == 1 => {
            (duration_micros(&format!("{text}:00"))? as f64 / 1e6, 0)
        }
        None => (duration_micros(text)? as f64 / 1e6, 0),
    };
    let is_significant = |c: char| matches!(c, '1'..='9');
    let digits = text.trim_matches(|c| !is_significant(c)).bytes();
    Some(Figure {
        value,
        unit: 0.1f64.powi(scale.into()),
        digits: digits.filter(u8::is_ascii_digit).count() as u32,
    })
}

#[derive(Default)]
struct ColumnCounts {
    numbers: usize,
    /// All other values but labels.
    others: usize,
    /// The others that are no dates or booleans either.
    texts: usize,
    labels: usize,
    empty: usize,
    has_two_readings: bool,
}

impl ColumnCounts {
    fn add(&mut self, cell: &str) {
        if let Some(point) = figure(cell, Mark::BOTH) {
            let comma = figure(cell, [Mark::Comma, Mark::Point]);
            self.has_two_readings |= comma.is_some_and(|comma| comma.value != point.value);
            self.numbers += 1;
            return;
        }
        match ValueKind::of(cell) {
            ValueKind::Empty | ValueKind::Missing => self.empty += 1,
            ValueKind::Text if Label::of(cell).is_some() => self.labels += 1,
            kind => {
                self.others += 1;
                self.texts += usize::from(kind == ValueKind::Text);
            }
        }
    }
}

/// Reads on to the next row that may be data.
pub(super) fn next_data(
    grid: &Grid,
    records: &mut Records<impl Read>,
    record: &mut Record,
) -> Result<bool> {
    while records.next(record)? {
        if matches!(role(grid, record), Role::Data | Role::TooLong) {
            return Ok(true);
        }
    }
    Ok(false)
}
