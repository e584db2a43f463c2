//! Results as an Excel workbook. What Excel would change is written as text, and noted.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use dabble_core::text::{count, shorten, thousands};
use dabble_core::{Column, DataType, Error, ErrorKind, Result};
use dabble_sandbox::{Sink, as_text};
use jiff::civil::{Date, DateTime, Time, date};
use rust_xlsxwriter::{Format, Workbook, XlsxError};
use serde_json::Value;

/// Below the header.
const SHEET_ROWS: u64 = 1_048_575;
const MAX_COLUMNS: usize = 16_384;
const CELL_CHARACTERS: usize = 32_767;
const EXACT_DIGITS: usize = 15;
const NAME_CHARACTERS: usize = 31;
/// Leaves room for thousands marks and the names of months.
const FORMATTED_WIDTH: usize = 15;
/// Columns are made wide enough for this many first rows.
const MEASURED_ROWS: u64 = 200;

pub struct Xlsx {
    workbook: Workbook,
    /// The fields from here to `changes` are about the result that is being written.
    name: Option<String>,
    /// Number formats, in place of those that the columns' types give.
    patterns: Vec<Option<String>>,
    columns: Vec<SheetColumn>,
    first_sheet: usize,
    sheets: usize,
    rows: u64,
    changes: BTreeMap<(usize, Change), u64>,
    /// About how much XML has been written.
    bytes: u64,
    literal: Format,
    notes: Vec<String>,
}

struct SheetColumn {
    name: String,
    content: Content,
    format: Format,
    width: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Float,
    Moment,
    Time,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    LongNumber,
    OddFloat,
    FarDate,
    Utc,
    FineTime,
    EmptyText,
}

impl Xlsx {
    /// Rows wait in nameless files in `spool`, not in memory.
    pub fn new(spool: &Path) -> Result<Self> {
        let mut workbook = Workbook::new();
        workbook.set_tempdir(spool).map_err(failure)?;
        let literal = Format::new().set_quote_prefix();
        Ok(Self {
            workbook,
            name: None,
            patterns: Vec::new(),
            columns: Vec::new(),
            first_sheet: 0,
            notes: Vec::new(),
            sheets: 0,
            rows: 0,
            bytes: 0,
            literal,
            changes: BTreeMap::new(),
        })
    }

    /// Gives the next result sheets of its own, under this name.
    pub fn start_result(&mut self, name: &str, patterns: Vec<Option<String>>) -> Result<()> {
        self.end_result()?;
        self.name = Some(name.to_owned());
        self.patterns = patterns;
        Ok(())
    }

    /// Writes the workbook, and returns what a user should know about it.
    pub fn finish(mut self, out: impl Write + Send) -> Result<Vec<String>> {
        self.end_result()?;
        // Not every program reads ZIP64, so it is kept for the sheets that may need it.
        self.workbook.use_zip_large_file(self.bytes > 1 << 30);
        spooling(|| self.workbook.save_to_writer(out).map_err(failure))?;
        Ok(self.notes)
    }

    fn end_result(&mut self) -> Result<()> {
        for sheet in &mut self.workbook.worksheets_mut()[self.first_sheet..] {
            for (index, column) in (0..).zip(&self.columns) {
                sheet
                    .set_column_width(index, column.width.clamp(8, 60) as f64 + 2.0)
                    .map_err(failure)?;
            }
        }
        let changes = self.changes.iter().map(|(&(column, change), &cells)| {
            format!(
                "column {} has {}",
                self.columns[column].name,
                change.describe(cells)
            )
        });
        let overflow = (self.sheets > 1).then(|| {
            format!(
                "a sheet holds {} rows, so they fill {} sheets",
                thousands(SHEET_ROWS),
                self.sheets
            )
        });
        let about = self
            .name
            .as_ref()
            .map(|name| format!("{name}: "))
            .unwrap_or_default();
        self.notes.extend(
            overflow
                .into_iter()
                .chain(changes)
                .map(|note| format!("{about}{note}")),
        );
        self.first_sheet += std::mem::take(&mut self.sheets);
        self.rows = 0;
        self.changes.clear();
        Ok(())
    }

    /// A name that Excel would refuse, or that is taken, is cut and numbered.
    fn sheet_name(&mut self) -> Option<String> {
        let name = self.name.clone()?;
        let is_usable = name.len() <= NAME_CHARACTERS
            && !name.eq_ignore_ascii_case("history")
            && self.workbook.worksheet_from_name(&name).is_err();
        let number = self.first_sheet + self.sheets + 1;
        Some(if is_usable {
            name
        } else {
            format!("{name:.23} ({number})")
        })
    }

    fn start_sheet(&mut self) -> Result<(), XlsxError> {
        let name = self.sheet_name();
        let sheet = self.workbook.add_worksheet_with_constant_memory()?;
        name.map(|name| sheet.set_name(name).map(drop))
            .transpose()?;
        self.sheets += 1;
        let bold = Format::new().set_bold();
        for (index, column) in (0..).zip(&self.columns) {
            sheet.write_string_with_format(0, index, &column.name, &bold)?;
        }
        sheet.set_freeze_panes(1, 0).map(drop)
    }

    fn add_row(&mut self, cells: Vec<Value>) -> Result<()> {
        if self.rows == self.sheets as u64 * SHEET_ROWS {
            self.start_sheet().map_err(failure)?;
        }
        let row = (self.rows % SHEET_ROWS) as u32 + 1;
        self.rows += 1;
        let sheet = self
            .workbook
            .worksheet_from_index(self.first_sheet + self.sheets - 1)
            .map_err(failure)?;
        for (index, (cell, column)) in cells.iter().zip(&mut self.columns).enumerate() {
            let Some(text) = as_text(cell) else { continue };
            if self.rows <= MEASURED_ROWS {
                column.width = column.width.max(text.chars().count());
            }
            self.bytes += 60 + text.len() as u64;
            let mut note = |change| *self.changes.entry((index, change)).or_default() += 1;
            let at = index as u16;
            let written = match (cell, as_number(cell, &text, column.content, &mut note)) {
                (Value::Bool(value), _) => sheet.write_boolean(row, at, *value),
                (_, Some(number)) => {
                    sheet.write_number_with_format(row, at, number, &column.format)
                }
                // The prefix keeps it text even after someone edits the cell.
                _ if super::is_formula_like(&text) => {
                    sheet.write_string_with_format(row, at, text, &self.literal)
                }
                _ => sheet.write_string(row, at, text),
            };
            written.map_err(|error| match error {
                XlsxError::MaxStringLengthExceeded => too_long(&column.name, self.rows),
                other => failure(other),
            })?;
        }
        Ok(())
    }
}

impl Sink for Xlsx {
    fn columns(&mut self, columns: Vec<Column>) -> Result<()> {
        if columns.len() > MAX_COLUMNS {
            let found = count(columns.len() as u64, "column");
            let most = thousands(MAX_COLUMNS as u64);
            return Err(Error::of(
                ErrorKind::Limit,
                format!("the result has {found}, and a sheet holds {most}"),
            )
            .hint("select fewer columns, or write .csv or .parquet."));
        }
        self.columns = columns.into_iter().map(SheetColumn::new).collect();
        for (column, pattern) in self.columns.iter_mut().zip(&self.patterns) {
            if let Some(pattern) = pattern {
                column.format = Format::new().set_num_format(pattern);
                column.width = column.width.max(FORMATTED_WIDTH);
            }
        }
        spooling(|| self.start_sheet().map_err(failure))
    }

    fn rows(&mut self, rows: Vec<Vec<Value>>) -> Result<()> {
        spooling(|| rows.into_iter().try_for_each(|row| self.add_row(row)))
    }
}

impl SheetColumn {
    fn new(column: Column) -> Self {
        let (content, pattern) = match column.data_type {
            DataType::Float | DataType::Double => (Content::Float, String::new()),
            DataType::Date => (Content::Moment, "yyyy-mm-dd".to_owned()),
            DataType::Time | DataType::TimeNs => (Content::Time, "hh:mm:ss".to_owned()),
            _ if column.is_moment() => (Content::Moment, "yyyy-mm-dd hh:mm:ss".to_owned()),
            DataType::Decimal {
                scale: scale @ 1..=30,
                ..
            } => (Content::Other, format!("0.{}", "0".repeat(scale.into()))),
            // Left to itself, Excel shows 12 digits or more with an exponent.
            _ if column.is_number() => (Content::Other, "0".to_owned()),
            _ => (Content::Other, String::new()),
        };
        // A date in too narrow a column shows as ####.
        let width = column.name.chars().count().max(pattern.len());
        let format = if pattern.is_empty() {
            Format::new()
        } else {
            Format::new().set_num_format(pattern)
        };
        Self {
            name: column.name,
            content,
            format,
            width,
        }
    }
}

/// The number that Excel keeps for the cell, or `None` if it has to be text.
fn as_number(
    cell: &Value,
    text: &str,
    content: Content,
    note: &mut impl FnMut(Change),
) -> Option<f64> {
    let parsed = || {
        text.parse()
            .ok()
            .filter(|number: &f64| number.is_normal() || *number == 0.0)
    };
    let (number, otherwise) = match content {
        Content::Float => (parsed(), Change::OddFloat),
        Content::Moment => (serial_of(text, note), Change::FarDate),
        Content::Time => return text.parse().ok().map(|time| fraction_of_day(time, note)),
        Content::Other if cell.is_number() => {
            let digits = text
                .trim_matches(['-', '0', '.'])
                .bytes()
                .filter(u8::is_ascii_digit)
                .count();
            (
                parsed().filter(|_| digits <= EXACT_DIGITS),
                Change::LongNumber,
            )
        }
        Content::Other if text.is_empty() => (None, Change::EmptyText),
        Content::Other => return None,
    };
    if number.is_none() {
        note(otherwise);
    }
    number
}

/// Days as Excel counts them: 1 is 1 January 1900, and that year has a 29 February.
fn serial_of(text: &str, note: &mut impl FnMut(Change)) -> Option<f64> {
    const FIRST: Date = date(1900, 1, 1);
    let moment: DateTime = text
        .trim_end_matches('Z')
        .parse()
        .ok()
        .filter(|at: &DateTime| at.date() >= FIRST)?;
    let days = moment.date().duration_since(FIRST).as_hours() / 24 + 1;
    if text.ends_with('Z') {
        note(Change::Utc);
    }
    // The last instants of 9999 would round into a year that Excel lacks.
    let fraction = fraction_of_day(moment.time(), note).min(1.0 - 0.001 / 86_400.0);
    Some((days + i64::from(days >= 60)) as f64 + fraction)
}

fn fraction_of_day(time: Time, note: &mut impl FnMut(Change)) -> f64 {
    if time.subsec_nanosecond() % 1_000_000 != 0 {
        note(Change::FineTime);
    }
    time.duration_since(Time::midnight()).as_secs_f64() / 86_400.0
}

impl Change {
    fn describe(self, cells: u64) -> String {
        let (noun, what) = match self {
            Self::LongNumber => (
                "number",
                "of over 15 digits, written as text so that Excel does not round",
            ),
            Self::OddFloat => (
                "number",
                "that Excel lacks (NaN, infinite or below 1e-307), written as text",
            ),
            Self::FarDate => (
                "date",
                "outside Excel's years, 1900 to 9999, written as text",
            ),
            Self::Utc => ("time", "with a time zone, written in UTC"),
            Self::FineTime => ("time", "finer than the millisecond that Excel keeps"),
            Self::EmptyText => ("empty text", "written as NULL is, as an empty cell"),
        };
        format!("{} {what}", count(cells, noun))
    }
}

fn too_long(column: &str, row: u64) -> Error {
    let column = shorten(column, 60);
    let row = thousands(row);
    let most = thousands(CELL_CHARACTERS as u64);
    Error::of(
        ErrorKind::Limit,
        format!("column {column} of row {row} has more than the {most} characters of a cell"),
    )
    .hint("write .csv or .parquet, or cut the text with left(text, 32000).")
}

/// rust_xlsxwriter panics when it cannot write the files that rows wait in. That becomes an error, and is not printed.
fn spooling(work: impl FnOnce() -> Result<()>) -> Result<()> {
    let failed = || {
        Error::new("the workbook's rows could not be written").hint("check that the disk has room.")
    };
    dabble_core::panics::caught(work).unwrap_or_else(|| Err(failed()))
}

fn failure(error: XlsxError) -> Error {
    match error {
        XlsxError::IoError(error) => error.into(),
        other => Error::new(other.to_string()),
    }
}
