//! Excel and OpenDocument workbooks. Each sheet is copied out as text, and then read with the care that CSV gets.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use calamine::{
    Data, DataRef, Dimensions, ExcelDateTime, Ods, Reader, SheetType, SheetVisible, Sheets, Xls,
    Xlsb, Xlsx,
};
use dabble_core::text::{count, some_of};
use dabble_core::value::{calendar, spell_float};
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::load::{Job, Loader};

use super::grid::{Grid, quote};
use super::part::{FileTable, Part};
use crate::unpack;

type Workbook = Sheets<BufReader<File>>;

pub(super) fn open(
    file: &Path,
    part: &Part,
    loader: &mut Loader<'_>,
) -> Result<Vec<FileTable<Grid>>> {
    let label = part.label();
    let job = loader.job();
    let mut workbook = open_any(&unpack::decompressed(file, job)?)?;
    let sheets = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut sheets: Vec<_> = sheets
        .map(|sheet| (sheet.name.clone(), sheet.visible == SheetVisible::Visible))
        .collect();
    if let Some(wanted) = &part.settings.sheet {
        let names: Vec<_> = sheets.drain(..).map(|(name, _)| name).collect();
        let name = names
            .iter()
            .find(|name| name.to_lowercase() == wanted.to_lowercase())
            .ok_or_else(|| {
                Error::of(ErrorKind::Usage, format!("it has no sheet {wanted:?}"))
                    .hint(format!("its sheets are {}.", some_of(&names, 20)))
            })?;
        sheets.push((name.clone(), true));
    }

    let mut found = Vec::new();
    let mut hidden = Vec::new();
    for (name, visible) in sheets {
        if !visible {
            hidden.push(name);
            continue;
        }
        let mut notes = Vec::new();
        let grid = copy_sheet(&mut workbook, &name, job, &mut notes).and_then(|(path, width)| {
            (width > 0)
                .then(|| Grid::of_sheet(path, width, part, &mut notes))
                .transpose()
        });
        match grid.map_err(|error| error.at(format!("in {name:?}")))? {
            Some(grid) => found.push(FileTable {
                name: Some(name),
                content: grid,
                notes,
            }),
            None => loader.note(format!("sheet {name:?} of {label} is empty")),
        }
    }
    if !hidden.is_empty() {
        loader.note(part.advice(&format!(
            "hidden sheets of {label} are left out: {} (`?sheet=NAME` loads one)",
            some_of(&hidden, 10)
        )));
    }
    if let [FileTable { name, .. }] = &mut found[..] {
        *name = None;
    }
    Ok(found)
}

/// The content tells the format; the crate's own choice goes by the extension.
fn open_any(path: &Path) -> Result<Workbook> {
    let file = || File::open(path).map(BufReader::new);
    let mut magic = [0; 2];
    file()?.read_exact(&mut magic)?;
    let mut causes = Vec::new();
    let mut note = |error: &dyn std::fmt::Display| causes.push(error.to_string());
    let first = file()?;
    let second = file()?;
    let third = file()?;
    let fourth = file()?;
    let workbook = Xlsx::new(first)
        .map(Sheets::Xlsx)
        .map_err(|error| note(&error))
        .ok();
    let workbook = workbook
        .filter(|workbook| !workbook.sheets_metadata().is_empty())
        .or_else(|| {
            Xls::new(second)
                .map(Sheets::Xls)
                .map_err(|error| note(&error))
                .ok()
        })
        .or_else(|| {
            Xlsb::new(third)
                .map(Sheets::Xlsb)
                .map_err(|error| note(&error))
                .ok()
        })
        .or_else(|| {
            Ods::new(fourth)
                .map(Sheets::Ods)
                .map_err(|error| note(&error))
                .ok()
        });
    workbook.ok_or_else(|| match &magic {
        _ if causes.iter().any(|cause| cause.contains("password")) => {
            Error::new("the workbook is protected by a password")
                .hint("save a copy without the password.")
        }
        b"PK" => Error::new(
            "it is a zip archive that is no workbook, or a workbook that is cut short or damaged",
        )
        .hint("unpack an archive, and load what is inside; copy or save a workbook again."),
        _ => Error::new("it is an Office file that is no workbook, or a damaged one")
            .hint("save its table as xlsx or CSV."),
    })
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the sheet is damaged ({cause})"))
        .hint("open the workbook and save it again.")
}

/// Returns the copy and its number of columns.
fn copy_sheet(
    workbook: &mut Workbook,
    name: &str,
    job: &Job<'_>,
    notes: &mut Vec<String>,
) -> Result<(PathBuf, usize)> {
    let mut merges = match workbook {
        Sheets::Xlsx(xlsx) => xlsx.merge_cells_by_sheet_name(name).map_err(damaged)?,
        Sheets::Xls(xls) => xls.merge_cells_by_sheet_name(name).map_err(damaged)?,
        _ => Vec::new(),
    };
    merges.retain(|merge| merge.end.0 > merge.start.0);
    merges.sort_by_key(|merge| std::cmp::Reverse(merge.start));
    let (path, out) = job.temp_file()?;
    let mut copy = SheetCopy {
        out,
        job,
        name,
        row: 0,
        cells: Vec::new(),
        width: 0,
        merges,
        open: Vec::new(),
        filled: 0,
    };
    match workbook {
        Sheets::Xlsx(xlsx) => stream(xlsx, &mut copy, notes)?,
        _ => {
            let range = workbook.worksheet_range(name).map_err(damaged)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, value) in range.used_cells() {
                copy.put((top + row as u32, left + column as u32), spell(value, 0))?;
            }
        }
    }
    copy.end_row()?;
    copy.out.flush()?;
    if copy.filled > 0 {
        notes.push(format!(
            "a cell that is merged over several rows is repeated in each ({})",
            count(copy.filled, "cell")
        ));
    }
    Ok((path, copy.width))
}

/// Reads an xlsx sheet cell by cell, so that its size costs no memory.
fn stream(
    xlsx: &mut Xlsx<BufReader<File>>,
    copy: &mut SheetCopy<'_>,
    notes: &mut Vec<String>,
) -> Result<()> {
    let mut cells = xlsx.worksheet_cells_reader(copy.name).map_err(damaged)?;
    // A format such as 00000 shows the leading zeros of a postcode.
    let zeros = |code: &str| {
        if code.bytes().all(|byte| byte == b'0') {
            code.len()
        } else {
            0
        }
    };
    let digits: Vec<_> = cells
        .styles()
        .iter()
        .map(|style| {
            style
                .number_format
                .as_ref()
                .map_or(0, |f| zeros(&f.format_code))
        })
        .collect();
    let mut has_empty_cells = false;
    while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)? {
        has_empty_cells |= *cell.get_value() == DataRef::Empty;
        let value = Data::from(cell.get_value().clone());
        copy.put(
            cell.get_position(),
            spell(&value, digits.get(style).copied().unwrap_or(0)),
        )?;
    }
    drop(cells);

    if has_empty_cells {
        let mut cells = xlsx.worksheet_cells_reader(copy.name).map_err(damaged)?;
        let mut unsaved = 0;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
            unsaved += u64::from(cell.formula.is_some() && cell.value == DataRef::Empty);
        }
        if unsaved > 0 {
            let formulas = count(unsaved, "formula");
            notes.push(format!(
                "{formulas} with no saved result read as NULL; save the workbook in a spreadsheet program"
            ));
        }
    }
    Ok(())
}

/// A cell as a CSV field, quoted if it is text. Whole numbers are shown with at least `digits` digits.
fn spell(value: &Data, digits: usize) -> Vec<u8> {
    let mut field = Vec::new();
    match value {
        Data::Empty => {}
        Data::String(text) if text.trim().is_empty() => {}
        Data::String(text) | Data::DurationIso(text) => quote(text, &mut field),
        Data::Float(number) if number.fract() == 0.0 && number.abs() < 1e16 => {
            field.extend(format!("{:0digits$}", *number as i64).bytes());
        }
        Data::Float(number) => field.extend(spell_float(*number).bytes()),
        Data::DateTime(moment) => field.extend(spell_moment(moment).bytes()),
        Data::DateTimeIso(text) => field.extend(text.trim_end_matches("T00:00:00").bytes()),
        other => field.extend(other.to_string().bytes()),
    }
    field
}

fn spell_moment(moment: &ExcelDateTime) -> String {
    const LAST_DAY: f64 = 2_958_466.0;
    let days = moment.as_f64();
    if !(0.0..LAST_DAY).contains(&days) {
        return spell_float(days);
    } else if moment.is_duration() || days < 1.0 {
        return calendar::format_time((days * 86_400_000.0).round() as i128 * 1_000_000);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, milli) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date} {hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}.{milli:03}"),
    }
}

/// Writes cells, which come row by row, as lines.
struct SheetCopy<'a> {
    out: BufWriter<File>,
    job: &'a Job<'a>,
    name: &'a str,
    row: u32,
    cells: Vec<Vec<u8>>,
    width: usize,
    /// The merges over several rows that are still to come, the first one last.
    merges: Vec<Dimensions>,
    /// Those that reach into the next row, with their values.
    open: Vec<(Dimensions, Vec<u8>)>,
    filled: u64,
}

impl SheetCopy<'_> {
    /// Excel's own bounds.
    const ROWS: u32 = 1 << 20;
    const COLUMNS: u32 = 1 << 14;

    fn put(&mut self, (row, column): (u32, u32), field: Vec<u8>) -> Result<()> {
        if field.is_empty() {
            return Ok(());
        } else if row < self.row || row >= 16 * Self::ROWS || column >= Self::COLUMNS {
            return Err(damaged(format!(
                "a cell of row {} is out of place",
                u64::from(row) + 1
            )));
        }
        while self.row < row {
            self.end_row()?;
        }
        self.set(column as usize, field);
        Ok(())
    }

    fn set(&mut self, column: usize, field: Vec<u8>) {
        self.cells
            .resize(self.cells.len().max(column + 1), Vec::new());
        self.cells[column] = field;
    }

    fn end_row(&mut self) -> Result<()> {
        let row = self.row;
        self.open.retain(|(merge, _)| merge.end.0 >= row);
        // A row that has nothing of its own stays empty.
        for (merge, field) in if self.cells.is_empty() {
            Vec::new()
        } else {
            self.open.clone()
        } {
            self.set(merge.start.1 as usize, field);
            self.filled += 1;
        }
        while let Some(merge) = self.merges.pop_if(|merge| merge.start.0 <= row) {
            let field = self
                .cells
                .get(merge.start.1 as usize)
                .filter(|field| !field.is_empty());
            self.open.extend(field.map(|field| (merge, field.clone())));
        }
        self.width = self.width.max(self.cells.len());
        self.out.write_all(&self.cells.join(&b','))?;
        self.out.write_all(b"\n")?;
        self.cells.clear();
        self.row += 1;
        if self.row.is_multiple_of(4096) {
            self.job.report(self.name, 0, 0)
        } else {
            Ok(())
        }
    }
}
