//! Tables of rows and fields: CSV and other delimited text, and the sheets of workbooks.
//!
//! We decide the dialect, the layout and the types; DuckDB's reader then loads the rows. It reads a standard CSV
//! directly, and a normalized copy of any other file.

mod dialect;
mod head;
mod layout;
mod records;
mod scan;
mod survey;
mod tidy;

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dabble_core::text::{count, some_of};
use dabble_core::value::{Cell, Scalar};
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::load::{ColumnType, Companion, Loader, RowWriter, TablePath, names};
use layout::Layout;
use records::{Dialect, Record, Records};
use scan::{CsvScan, false_on_sql_error};
use survey::Survey;
use tidy::NormalizedCsvWriter;
pub(super) use tidy::quote;

use super::part::{Notes, Part};
use super::settings::Settings;
use super::values::{ColumnParser, TableConventions};

/// How much of a large file is surveyed before DuckDB tries it whole.
const SAMPLE_BYTES: u64 = 1 << 19;
/// The time that DuckDB takes to plan the checks grows with the square of the columns.
const CHECKED_COLUMNS: usize = 500;

/// UTF-8 text whose dialect and layout are known.
#[derive(Debug)]
pub(super) struct Grid {
    path: PathBuf,
    label: String,
    settings: Arc<Settings>,
    dialect: Dialect,
    layout: Layout,
}

impl Grid {
    pub fn of_text(path: PathBuf, part: &Part, notes: &mut Vec<String>) -> Result<Self> {
        let settings = &part.settings;
        let (dialect, first_line) = dialect::sniff(&path, settings, notes)?;
        let layout = layout::find(&path, dialect, first_line, settings, notes)?;
        Ok(Self {
            path,
            label: part.label(),
            settings: settings.clone(),
            dialect,
            layout,
        })
    }

    /// `path` holds a line for each row of a sheet, in which only text is quoted.
    pub fn of_sheet(
        path: PathBuf,
        width: usize,
        part: &Part,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let settings = &part.settings;
        let dialect = Dialect {
            sheet: true,
            trim: !settings.keep_spaces,
            ..Dialect::STANDARD
        };
        let mut layout = layout::find(
            &path,
            dialect,
            settings.skip.unwrap_or(0).saturating_add(1),
            settings,
            notes,
        )?;
        layout.names.resize(width, String::new());
        Ok(Self {
            path,
            label: part.label(),
            settings: settings.clone(),
            dialect,
            layout,
        })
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

    /// Whether DuckDB can find the header and split the rows by itself.
    fn is_standard(&self) -> bool {
        let Dialect {
            separator,
            backslash,
            sheet,
            ..
        } = self.dialect;
        let starts_at_top = match &self.layout.header {
            Some(header) => {
                header.line == 1
                    && self.layout.data_line == 2
                    && header.len() == self.layout.names.len()
            }
            None => self.layout.data_line == 1,
        };
        starts_at_top && separator != b' ' && !backslash && !sheet
    }

    fn may_end_in_footer(&self) -> Result<bool> {
        let mut file = File::open(&self.path)?;
        let mut tail = Vec::new();
        file.seek(SeekFrom::Start(
            file.metadata()?.len().saturating_sub(1 << 16),
        ))?;
        file.read_to_end(&mut tail)?;
        let last = tail
            .trim_ascii_end()
            .rsplit(|byte| b"\r\n".contains(byte))
            .next()
            .unwrap_or_default();
        let mut record = Record::default();
        Ok(Records::new(last, self.dialect)?.next(&mut record).is_err()
            || survey::may_be_footer(self, &record))
    }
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
        let direct_scan = (self.fields.get(column) == Some(&column)).then_some(column);
        direct_scan
            .or_else(|| self.fields.iter().position(|other| *other == column))
            .ok_or_else(constant)
    }
}

/// Loads files as one table, matching their columns by name.
pub(super) fn load(
    loader: &mut Loader<'_>,
    path: &TablePath,
    files: &[(&Part, &Grid)],
    settings: &Settings,
) -> Result<()> {
    let (names, columns) = match_columns_by_name(files);
    let table = Table {
        path,
        files,
        names,
        columns,
        settings,
    };
    let mut notes = Notes::default();
    if table.try_load_from_sample(loader, &mut notes)? {
        notes.attach_to(loader.newest());
        return Ok(());
    }
    let rejected_rows = table.load_after_full_scan(loader, &mut notes)?;
    if rejected_rows.is_empty() {
        notes.attach_to(loader.newest());
        return Ok(());
    }
    let rows = count(rejected_rows.len() as u64, "row");
    notes.add(format!("{rows} with too many fields set aside"));
    notes.attach_to(loader.newest());
    let rejected = loader.add_rows(path.clone(), |rows: &mut RowWriter<'_>| {
        let columns = ["file", "line", "text"].map(|name| rows.column(name, None));
        rejected_rows.iter().try_for_each(|(file, line, text)| {
            let cells = [
                Cell::Text(file),
                Cell::Value(Scalar::Int(*line as i64)),
                Cell::Text(text),
            ];
            columns
                .into_iter()
                .zip(cells)
                .for_each(|(column, cell)| rows.set(column, cell));
            rows.end_row()
        })
    })?;
    rejected.companion = Some(Companion::Rejected);
    Ok(())
}

fn match_columns_by_name(files: &[(&Part, &Grid)]) -> (Vec<String>, Vec<Columns>) {
    let mut names = Vec::new();
    let mut known = HashMap::new();
    let mut column = |name: &str, nth: usize| {
        *known.entry((name.to_lowercase(), nth)).or_insert_with(|| {
            names.push(name.to_owned());
            names.len() - 1
        })
    };
    let mut all = Vec::new();
    for (_, grid) in files {
        let mut uses = HashMap::new();
        let fields = grid.layout.names.iter().map(|name| {
            column(
                name,
                *uses
                    .entry(name.to_lowercase())
                    .and_modify(|nth| *nth += 1)
                    .or_insert(0),
            )
        });
        all.push(Columns {
            fields: fields.collect(),
            constants: Vec::new(),
        });
    }
    for ((part, _), columns) in files.iter().zip(&mut all) {
        let constants = part
            .constants
            .iter()
            .map(|(name, value)| (column(name, 0), value.clone()));
        columns.constants = constants
            .filter(|(column, _)| !columns.fields.contains(column))
            .collect();
    }
    (names, all)
}

struct Table<'a> {
    path: &'a TablePath,
    files: &'a [(&'a Part, &'a Grid)],
    /// As the files spell them.
    names: Vec<String>,
    columns: Vec<Columns>,
    settings: &'a Settings,
}

/// The columns that are kept.
struct Schema {
    /// Each one's place among the table's fields, and how its text is read.
    readings: Vec<(usize, ColumnParser)>,
    names: Vec<String>,
}

impl Table<'_> {
    /// The fast path, which infers types from the start of a large file. Returns false, having loaded nothing, if it
    /// does not apply or a later row does not fit.
    fn try_load_from_sample(&self, loader: &mut Loader<'_>, notes: &mut Notes) -> Result<bool> {
        let Some(grid) = self.lone_standard_file() else {
            return Ok(false);
        };
        let may_drop_rows =
            self.settings.footer.is_some_and(|rows| rows > 0) || self.settings.comment.is_some();
        if grid.path.metadata()?.len() < 2 * SAMPLE_BYTES
            || !(2..=CHECKED_COLUMNS).contains(&self.names.len())
            || may_drop_rows
            || grid.may_end_in_footer()?
        {
            return Ok(false);
        }
        let mut survey = Survey::new(self.names.len());
        let mut found = Notes::default();
        let Ok(false) = survey
            .read(grid, &self.columns[0], SAMPLE_BYTES, loader.job())
            .map(|findings| findings.reached_end)
        else {
            return Ok(false);
        };
        let Ok(schema) = self.schema(&survey, &mut found) else {
            return Ok(false);
        };
        let Some(scan) = self.direct_scan(&survey, &schema) else {
            return Ok(false);
        };
        let header = if scan.has_header {
            &self.names[..]
        } else {
            &[]
        };
        let loaded = false_on_sql_error(scan.load_sampled(loader, self.path, header))?;
        if loaded {
            *notes = found;
        }
        Ok(loaded)
    }

    /// Surveys every row first. Returns the rows that were set aside.
    fn load_after_full_scan(
        &self,
        loader: &mut Loader<'_>,
        notes: &mut Notes,
    ) -> Result<Vec<(String, u64, String)>> {
        let job = loader.job();
        let mut survey = Survey::new(self.names.len());
        let mut ends = Vec::new();
        let mut files = Vec::new();
        for ((part, grid), columns) in self.files.iter().zip(&self.columns) {
            let rows_before = survey.rows;
            let findings = survey
                .read(grid, columns, u64::MAX, job)
                .map_err(|error| part.locate_error(error))?;
            notes.add_for_file(part, self.files.len(), &findings.notes);
            ends.push(findings.footer_line);
            files.push((part.label(), survey.rows - rows_before));
        }
        let schema = self
            .schema(&survey, notes)
            .map_err(|error| self.files[0].0.locate_error(error))?;
        if let Some(scan) = self.direct_scan(&survey, &schema)
            && false_on_sql_error(scan.load_surveyed(loader, self.path, survey.rows))?
        {
            return Ok(survey.rejected_rows);
        }

        let (copy, out) = job.temp_file()?;
        let mut tidy = NormalizedCsvWriter {
            out,
            readings: &schema.readings,
            longest_row: 0,
        };
        // DuckDB takes the first line end that it meets for the file's, even one inside quotes.
        writeln!(tidy.out, "{}", vec!["c"; schema.readings.len()].join(","))?;
        for (((part, grid), columns), end) in self.files.iter().zip(&self.columns).zip(ends) {
            tidy.append(grid, columns, end, job)
                .map_err(|error| part.locate_error(error))?;
        }
        tidy.out.flush()?;
        let scan = scan_of(&copy, Dialect::STANDARD, true, tidy.longest_row, &schema);
        if !scan.load_surveyed(loader, self.path, survey.rows)? {
            return Err(dabble_store::load::source_changed_error());
        }
        loader.newest().files = files;
        std::fs::remove_file(&copy)?;
        Ok(survey.rejected_rows)
    }

    fn lone_standard_file(&self) -> Option<&Grid> {
        let [(_, grid)] = self.files else { return None };
        let has_nulls = self
            .settings
            .nulls
            .iter()
            .flatten()
            .any(|word| !word.is_empty());
        (grid.is_standard() && self.columns[0].constants.is_empty() && !has_nulls).then_some(grid)
    }

    /// The scan of the file itself, if DuckDB would read it as the survey did.
    fn direct_scan<'s>(&'s self, survey: &Survey, schema: &'s Schema) -> Option<CsvScan<'s>> {
        let grid = self.lone_standard_file()?;
        let is_plain = schema.readings.len() == self.names.len()
            && schema.readings.iter().all(|(_, reading)| reading.plain);
        (is_plain && !survey.irregular).then(|| {
            scan_of(
                &grid.path,
                grid.dialect,
                grid.layout.header.is_some(),
                survey.longest_row,
                schema,
            )
        })
    }

    fn schema(&self, survey: &Survey, notes: &mut Notes) -> Result<Schema> {
        // A column with neither a name nor a value is a margin, or a separator at the end of each row.
        let is_kept = |column: &usize| survey.filled[*column] || !self.names[*column].is_empty();
        let mut kept: Vec<_> = (0..self.names.len()).filter(is_kept).collect();
        kept.extend(kept.is_empty().then_some(0));
        let (names, renamed) = names::columns(
            &kept
                .iter()
                .map(|column| self.names[*column].clone())
                .collect::<Vec<_>>(),
        );
        let has_header = self
            .files
            .iter()
            .any(|(_, grid)| grid.layout.header.is_some());
        renamed
            .into_iter()
            .filter(|_| has_header)
            .for_each(|note| notes.add(note));
        self.check_text_option(&names)?;

        let dialect = self.files[0].1.dialect;
        let conventions = TableConventions::of(
            survey.column_stats.iter(),
            (!dialect.sheet).then_some(dialect.separator),
        );
        let mut readings = Vec::new();
        let mut trimmed = Vec::new();
        for (column, name) in kept.into_iter().zip(&names) {
            let reading = survey.column_stats[column].decide(name, conventions, self.settings)?;
            notes.add_reading(name, &reading);
            trimmed.extend(
                (survey.trimmed[column] > 0 && reading.data_type == ColumnType::Text)
                    .then_some(name),
            );
            readings.push((column, reading));
        }
        if !trimmed.is_empty() {
            notes.add(format!(
                "spaces around values of {} were removed (`?trim=false` keeps them)",
                some_of(&trimmed, 5)
            ));
        }
        Ok(Schema { readings, names })
    }

    /// A file that was named by itself must have the columns that `text` lists.
    fn check_text_option(&self, names: &[String]) -> Result<()> {
        let is_known = |wanted: &&String| {
            *wanted == "*" || names.iter().any(|name| name.eq_ignore_ascii_case(wanted))
        };
        match self
            .settings
            .text
            .iter()
            .find(|wanted| self.path.is_empty() && !is_known(wanted))
        {
            Some(unknown) => Err(Error::of(
                ErrorKind::Usage,
                format!("it has no column {unknown:?} to keep as text"),
            )
            .hint(format!("its columns are {}.", some_of(names, 20)))),
            None => Ok(()),
        }
    }
}

fn scan_of<'a>(
    path: &'a Path,
    dialect: Dialect,
    has_header: bool,
    longest_row: usize,
    schema: &'a Schema,
) -> CsvScan<'a> {
    let columns = schema
        .names
        .iter()
        .zip(&schema.readings)
        .map(|(name, (_, reading))| (name.as_str(), reading))
        .collect();
    CsvScan {
        path,
        dialect,
        has_header,
        longest_row,
        columns,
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
