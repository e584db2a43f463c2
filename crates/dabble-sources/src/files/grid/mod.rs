//! Tables of rows and fields: CSV and other delimited text, and the sheets of workbooks.
//!
//! A few passes decide what a grid holds: its `dialect`, its `regions` if it has several tables, each one's `layout` of
//! titles, header and labels, and its `summaries`. The types are a `guess` from its start. It is then `cut` into
//! pieces, and a `walk` of each writes the rows and makes the `survey` that shows whether the guess was right.

mod aside;
mod cut;
mod dialect;
mod footer;
mod guess;
mod head;
mod labels;
mod layout;
mod list;
mod names;
mod records;
mod regions;
mod relay;
mod role;
mod separator;
mod summaries;
mod survey;
mod table;
mod walk;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dabble_core::Result;
use dabble_store::load::Job;
use layout::Layout;
pub(super) use records::quote;
use records::{Dialect, Record, Records};
pub(super) use regions::DefinedTable;
use regions::{Region, Text};
use summaries::Summaries;
pub(super) use table::load;

use super::part::{FileTable, Part};
use super::settings::Settings;

/// UTF-8 text that holds one table, whose dialect and layout are known.
#[derive(Debug)]
pub(super) struct Grid {
    path: PathBuf,
    label: String,
    settings: Arc<Settings>,
    dialect: Dialect,
    layout: Layout,
    summaries: Summaries,
    /// A doubt about where the table ends.
    warning: Option<String>,
}

/// Our copy of a sheet, with a line for each row, in which only text is quoted.
pub(super) struct Sheet {
    pub path: PathBuf,
    pub width: usize,
    pub defined: Vec<DefinedTable>,
}

/// The tables of delimited text.
pub(super) fn of_text(path: PathBuf, part: &Part, job: &Job<'_>) -> Result<Vec<FileTable<Grid>>> {
    let mut notes = Vec::new();
    let (dialect, first_line) = dialect::sniff(&path, &part.settings, &mut notes)?;
    let text = Text {
        path,
        dialect,
        first_line,
        width: 0,
    };
    let mut tables = tables(regions::split(text, &[], &part.settings, job)?, part, job)?;
    for table in &mut tables {
        table.notes.splice(..0, notes.clone());
    }
    Ok(tables)
}

/// The tables of a sheet.
pub(super) fn of_sheet(sheet: Sheet, part: &Part, job: &Job<'_>) -> Result<Vec<FileTable<Grid>>> {
    let settings = &part.settings;
    let text = Text {
        path: sheet.path,
        dialect: Dialect {
            sheet: true,
            trim: !settings.keep_spaces,
            ..Dialect::STANDARD
        },
        first_line: settings.skip.unwrap_or(0).saturating_add(1),
        width: sheet.width,
    };
    tables(
        regions::split(text, &sheet.defined, settings, job)?,
        part,
        job,
    )
}

fn tables(regions: Vec<Region>, part: &Part, job: &Job<'_>) -> Result<Vec<FileTable<Grid>>> {
    let table = |mut region: Region| {
        let mut notes = std::mem::take(&mut region.notes);
        Ok(FileTable {
            name: region.name.take(),
            content: Grid::new(region, part, job, &mut notes)?,
            notes,
        })
    };
    regions.into_iter().map(table).collect()
}

impl Grid {
    fn new(region: Region, part: &Part, job: &Job<'_>, notes: &mut Vec<String>) -> Result<Self> {
        let Text {
            path,
            dialect,
            first_line,
            width,
        } = region.text;
        let settings = match &region.defined {
            Some(defined) => Arc::new(defined.settings(&part.settings)),
            None => part.settings.clone(),
        };
        let mut layout = layout::find(&path, dialect, first_line, &settings, notes)?;
        if dialect.sheet {
            layout.names.resize(width, String::new());
        }
        let mut grid = Self {
            path,
            label: part.label(),
            settings,
            dialect,
            layout,
            summaries: Summaries::default(),
            warning: region.warning,
        };
        // Whoever says how many rows to drop has looked at them.
        if grid.settings.footer.is_none() {
            grid.summaries = Summaries::find(&grid, job)?;
            for line in region
                .defined
                .iter()
                .flat_map(DefinedTable::lines_of_totals)
            {
                grid.summaries.declare(line);
            }
        }
        Ok(grid)
    }

    /// Reads from the first row of data on.
    fn rows(&self) -> Result<Records<File>> {
        let mut records = Records::open(&self.path, self.dialect)?;
        records.skip_to(self.layout.data_line)?;
        Ok(records)
    }

    /// The names that its header gives, or else its width.
    pub fn shape(&self) -> Vec<String> {
        match self.layout.header {
            Some(_) => self
                .layout
                .names
                .iter()
                .filter(|name| !name.is_empty())
                .cloned()
                .collect(),
            None => vec![self.layout.names.len().to_string()],
        }
    }
}

/// The last whole lines of a file.
fn tail(path: &Path) -> Result<Vec<u8>> {
    const BYTES: u64 = 1 << 16;
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(BYTES);
    file.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    if start > 0 {
        tail.drain(..memchr::memchr2(b'\r', b'\n', &tail).unwrap_or(tail.len()));
    }
    Ok(tail)
}

/// Where one file's values go in the table.
struct Columns {
    /// The column of each field.
    fields: Vec<usize>,
    /// The columns that come from the file's path, with their values.
    constants: Vec<(usize, String)>,
}

impl Columns {
    /// Where a column's value comes from: a field of the row, or a constant from the file's path.
    fn origin(&self, column: usize) -> Result<usize, &str> {
        let constant = || {
            self.constants
                .iter()
                .find(|(other, _)| *other == column)
                .map_or("", |(_, text)| text)
        };
        let in_place = (self.fields.get(column) == Some(&column)).then_some(column);
        in_place
            .or_else(|| self.fields.iter().position(|other| *other == column))
            .ok_or_else(constant)
    }
}

fn is_null(value: &str, settings: &Settings) -> bool {
    value.is_empty() || settings.nulls.iter().flatten().any(|word| word == value)
}

fn is_named_comment(record: &Record, settings: &Settings) -> bool {
    settings.comment.flatten().is_some_and(|mark| {
        record.get(0).as_bytes().first() == Some(&mark) && !record.fields()[0].quoted
    })
}
