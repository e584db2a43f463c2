//! Loads grids as one table.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use dabble_core::text::{count, some_of};
use dabble_core::{Affects, Error, ErrorKind, Result};
use dabble_store::load::{ColumnType, Loader, StagedTable, TablePath, names};

use super::records::Dialect;
use super::scan::{CsvScan, false_on_sql_error};
use super::survey::Survey;
use super::tidy::NormalizedCsvWriter;
use super::{Columns, Grid, aside};
use crate::files::part::{Notes, Part};
use crate::files::settings::Settings;
use crate::files::values::{ColumnParser, TableConventions};

/// How much of a large file is surveyed before DuckDB tries it whole.
const SAMPLE_BYTES: u64 = 1 << 19;
/// The time that DuckDB takes to plan the checks grows with the square of the columns.
const CHECKED_COLUMNS: usize = 500;

/// Loads files as one table, matching their columns by name.
pub(in crate::files) fn load(
    loader: &mut Loader<'_>,
    path: &TablePath,
    files: &[(&Part, &Grid)],
    settings: &Settings,
) -> Result<()> {
    let (names, columns) = match_columns_by_name(files);
    loader.job().make_room_for(names.len())?;
    let table = Table {
        path,
        files,
        names,
        columns,
        settings,
    };
    let mut notes = Notes::default();
    if let Some(schema) = table.try_load_from_sample(loader, &mut notes)? {
        table.describe(loader.newest(), &schema, notes);
        return Ok(());
    }
    let (survey, schema) = table.load_after_full_scan(loader, &mut notes)?;
    let rejected = &survey.rejected_rows;
    if !rejected.is_empty() {
        let rows = count(rejected.len() as u64, "row");
        notes.add(format!("{rows} with too many fields set aside"));
    }
    table.describe(loader.newest(), &schema, notes);
    if !rejected.is_empty() {
        aside::load_rejected(loader, path, rejected)?;
    }
    if files.iter().any(|(_, grid)| !grid.summaries.is_empty()) {
        aside::load_summaries(loader, &table, &schema)?;
    }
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

pub(super) struct Table<'a> {
    pub path: &'a TablePath,
    pub files: &'a [(&'a Part, &'a Grid)],
    /// As the files spell them.
    names: Vec<String>,
    pub columns: Vec<Columns>,
    settings: &'a Settings,
}

/// The columns that are kept.
pub(super) struct Schema {
    /// Each one's place among the table's fields, and how its text is read.
    pub readings: Vec<(usize, ColumnParser)>,
    pub names: Vec<String>,
}

impl Table<'_> {
    /// The fast path, which infers types from the start of a large file. Returns `None`, having loaded nothing, if it
    /// does not apply or a later row does not fit.
    fn try_load_from_sample(
        &self,
        loader: &mut Loader<'_>,
        notes: &mut Notes,
    ) -> Result<Option<Schema>> {
        let Some(grid) = self.lone_standard_file() else {
            return Ok(None);
        };
        let may_drop_rows =
            self.settings.footer.is_some_and(|rows| rows > 0) || self.settings.comment.is_some();
        if grid.path.metadata()?.len() < 2 * SAMPLE_BYTES
            || !(2..=CHECKED_COLUMNS).contains(&self.names.len())
            || may_drop_rows
            || grid.may_end_in_footer()?
        {
            return Ok(None);
        }
        let mut survey = Survey::new(self.names.len());
        let mut found = Notes::default();
        let Ok(false) = survey
            .read(grid, &self.columns[0], SAMPLE_BYTES, loader.job())
            .map(|findings| findings.reached_end)
        else {
            return Ok(None);
        };
        let Ok(schema) = self.schema(&survey, &mut found) else {
            return Ok(None);
        };
        let Some(scan) = self.direct_scan(&survey, &schema) else {
            return Ok(None);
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
        Ok(loaded.then_some(schema))
    }

    /// Surveys every row first.
    fn load_after_full_scan(
        &self,
        loader: &mut Loader<'_>,
        notes: &mut Notes,
    ) -> Result<(Survey, Schema)> {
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
            return Ok((survey, schema));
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
        Ok((survey, schema))
    }

    /// Gives the loaded table its notes, and the descriptions that label rows hold.
    fn describe(&self, staged: &mut StagedTable, schema: &Schema, mut notes: Notes) {
        for (part, grid) in self.files {
            grid.summaries
                .explain(grid, part, self.files.len(), &mut notes);
            if let Some(warning) = &grid.warning {
                notes.warn(Affects::Table, warning.clone());
            }
        }
        notes.attach_to(staged);
        let labels = &self.files[0].1.layout.labels;
        for (name, (column, _)) in schema.names.iter().zip(&schema.readings) {
            let label = self.columns[0]
                .origin(*column)
                .ok()
                .and_then(|field| labels.get(field));
            if let Some(label) = label.filter(|label| !label.is_empty() && *label != name) {
                staged
                    .declared
                    .column_descriptions
                    .push((name.clone(), label.clone()));
            }
        }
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
