//! Excel and OpenDocument workbooks. Each sheet is copied out as text, and then read with the care that CSV gets.

mod cells;
mod copy;
pub(super) mod html;
mod ods;
mod package;
mod readme;
mod xlsx;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::path::Path;

use calamine::{
    Dimensions, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, XlsOptions, Xlsb, Xlsx,
};
use copy::SheetCopy;
use dabble_core::text::{count, some_of};
use dabble_core::{Error, ErrorKind, Result, threads};
use dabble_store::limits;
use dabble_store::load::{Job, Loader};
use package::Package;

use super::grid::{self, DefinedTable, Grid, Sheet};
use super::part::{FileTable, Part};
use crate::unpack;

/// What a sheet says of its cells, apart from their values.
#[derive(Default)]
struct Structure {
    merges: Vec<Dimensions>,
    /// In order, counted from 0.
    hidden_rows: Vec<Range<u32>>,
    tables: Vec<DefinedTable>,
}

struct Workbook {
    sheets: Sheets<BufReader<File>>,
    /// `None` for xls, which is no zip file.
    package: Option<Package>,
    /// Those that are known already, by sheet.
    structures: HashMap<String, Structure>,
}

pub(super) fn open(
    file: &Path,
    part: &Part,
    loader: &mut Loader<'_>,
) -> Result<Vec<FileTable<Grid>>> {
    let label = part.label();
    let job = loader.job();
    let wanted = part.settings.sheet.as_deref();
    let mut workbook = Workbook::open(&unpack::decompressed(file, job)?, wanted, job)?;
    let (names, hidden) = workbook.choose_sheets(wanted)?;
    let mut sheets = Vec::new();
    for name in names {
        let tables = workbook
            .tables_of(&name, part, loader)
            .map_err(|error| error.at(format!("in {name:?}")))?;
        if tables.is_empty() {
            loader.note(format!("sheet {name:?} of {label} is empty"));
        } else {
            sheets.push((name, tables));
        }
    }
    if !hidden.is_empty() {
        loader.note(part.advice(&format!(
            "hidden sheets of {label} are left out: {} (`?sheet=NAME` loads one)",
            some_of(&hidden, 10)
        )));
    }
    if sheets.len() > 1 {
        for (sheet, tables) in &mut sheets {
            for FileTable { name, .. } in tables {
                *name = Some(
                    name.as_ref()
                        .map_or_else(|| sheet.clone(), |own| format!("{sheet} {own}")),
                );
            }
        }
    }
    Ok(sheets.into_iter().flat_map(|(_, tables)| tables).collect())
}

impl Workbook {
    /// The content tells the format; the crate's own choice goes by the extension.
    fn open(path: &Path, wanted: Option<&str>, job: &Job<'_>) -> Result<Self> {
        let file = || File::open(path).map(BufReader::new);
        let mut magic = [0; 2];
        file()?.read_exact(&mut magic)?;
        let mut structures = HashMap::new();
        if &magic != b"PK" {
            let mut options = XlsOptions::default();
            options.max_cells = limits::SHEET_CELLS;
            // An xlsx with a password is in this container too.
            let is_locked = matches!(Xlsx::new(file()?), Err(calamine::XlsxError::Password));
            let xls = Xls::new_with_options(file()?, options).map_err(|error| match error {
                calamine::XlsError::Password => locked(),
                _ if is_locked => locked(),
                _ => Error::new(format!(
                    "it is an Office file that is no workbook, or a damaged one ({error})"
                ))
                .hint("save its table as xlsx or CSV."),
            })?;
            return Ok(Self {
                sheets: Sheets::Xls(xls),
                package: None,
                structures,
            });
        }

        let mut package = Package::open(path)?;
        let sheets = if package.has("content.xml") && package.has("mimetype") {
            package.verify(job)?;
            structures = ods::structures(&mut package, job)?;
            Sheets::Ods(Ods::new(file()?).map_err(|error| match error {
                calamine::OdsError::Password => locked(),
                _ => package::no_workbook(),
            })?)
        } else if package.has("xl/workbook.bin") {
            package.verify(job)?;
            Sheets::Xlsb(Xlsb::new(file()?).map_err(damaged)?)
        } else {
            let look_ahead = || {
                package.verify(job)?;
                Ok::<_, Error>(xlsx::structures(&mut package, wanted, job).unwrap_or_default())
            };
            let (found, xlsx) = threads::both(look_ahead, || file().map(Xlsx::new));
            structures = found?;
            let xlsx = xlsx?.ok().filter(|xlsx| !xlsx.sheets_metadata().is_empty());
            Sheets::Xlsx(xlsx.ok_or_else(package::no_workbook)?)
        };
        Ok(Self {
            sheets,
            package: Some(package),
            structures,
        })
    }

    /// The sheets to read, and the hidden ones that are not.
    fn choose_sheets(&self, wanted: Option<&str>) -> Result<(Vec<String>, Vec<String>)> {
        let sheets = self
            .sheets
            .sheets_metadata()
            .iter()
            .filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let names = |sheets: Vec<&calamine::Sheet>| {
            sheets
                .iter()
                .map(|sheet| sheet.name.clone())
                .collect::<Vec<_>>()
        };
        let Some(wanted) = wanted else {
            let (visible, hidden) =
                sheets.partition(|sheet| sheet.visible == SheetVisible::Visible);
            return Ok((names(visible), names(hidden)));
        };
        let all = names(sheets.collect());
        match all
            .iter()
            .find(|name| name.to_lowercase() == wanted.to_lowercase())
        {
            Some(name) => Ok((vec![name.clone()], Vec::new())),
            None => Err(
                Error::of(ErrorKind::Usage, format!("it has no sheet {wanted:?}"))
                    .hint(format!("its sheets are {}.", some_of(&all, 20))),
            ),
        }
    }

    fn structure_of(&mut self, sheet: &str, job: &Job<'_>) -> Result<Structure> {
        if let Some(known) = self.structures.remove(sheet) {
            return Ok(known);
        }
        let merges = match (&mut self.sheets, &mut self.package) {
            (Sheets::Xlsx(_), Some(package)) => return xlsx::structure(package, sheet, job),
            (Sheets::Xls(xls), _) => xls.merge_cells_by_sheet_name(sheet).map_err(damaged)?,
            (Sheets::Xlsb(xlsb), _) => xlsb.merge_cells_by_sheet_name(sheet).map_err(damaged)?,
            _ => Vec::new(),
        };
        Ok(Structure {
            merges,
            ..Structure::default()
        })
    }

    fn note_on_formulas(&mut self, sheet: &str, job: &Job<'_>) -> Result<Option<String>> {
        let (Sheets::Xlsx(xlsx), Some(package)) = (&mut self.sheets, &mut self.package) else {
            return Ok(None);
        };
        if !xlsx::may_have_formulas(package, sheet, job)? {
            return Ok(None);
        }
        let unsaved = cells::count_unsaved(xlsx, sheet)?;
        Ok((unsaved > 0).then(|| {
            let formulas = count(unsaved, "formula");
            format!("{formulas} with no saved result read as NULL; save the workbook in a spreadsheet program")
        }))
    }

    fn tables_of(
        &mut self,
        sheet: &str,
        part: &Part,
        loader: &mut Loader<'_>,
    ) -> Result<Vec<FileTable<Grid>>> {
        let job = loader.job();
        let Structure {
            merges,
            hidden_rows,
            tables,
        } = self.structure_of(sheet, job)?;
        let (path, out) = job.temp_file()?;
        let mut copy = SheetCopy::new(out, sheet, merges, hidden_rows, job);
        let mut notes = Vec::new();
        cells::copy_all(&mut self.sheets, sheet, &mut copy)?;
        if copy.has_empty_cells {
            notes.extend(self.note_on_formulas(sheet, job)?);
        }
        let width = copy.finish(&mut notes)?;
        if width == 0 {
            return Ok(Vec::new());
        }
        if let Some(document) = readme::of_sheet(&part.label(), sheet, &path) {
            loader.add_readme_sheet(document);
        }
        let mut tables = grid::of_sheet(
            Sheet {
                path,
                width,
                defined: tables,
            },
            part,
            job,
        )?;
        if let Some(first) = tables.first_mut() {
            first.notes.splice(..0, notes);
        }
        Ok(tables)
    }
}

fn locked() -> Error {
    Error::new("the workbook is protected by a password").hint("save a copy without the password.")
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the workbook is damaged ({cause})"))
        .hint("copy it again, or open it and save it again.")
}
