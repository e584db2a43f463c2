//! Walks one piece of a file: surveys its rows of data, and writes them as it goes.

use std::collections::VecDeque;
use std::io::Read;

use dabble_core::text::count;

use dabble_core::{Error, Result};
use dabble_store::load::RowWriter;

use super::aside::Rejected;
use super::footer::{rows_to_hold_back, starts_footer};
use super::guess::Guess;
use super::records::{Record, Records};
use super::role::{Role, role};
use super::survey::{ColumnSurvey, Findings, Survey};
use super::table::Table;
use super::{Columns, Grid, is_null};
use crate::files::values::Origin;

/// Fewer lines than this may look like rows by chance.
const SWALLOWED_ROWS: u64 = 3;

pub(super) struct Walk<'a, 'w> {
    grid: &'a Grid,
    places: &'a Columns,
    /// `None` for a sample, which is only surveyed.
    out: Option<(&'a mut RowWriter<'w>, &'a Guess)>,
    /// Whether the file has rows above this piece.
    follows_rows: bool,
    held: VecDeque<FooterCandidate>,
    columns: Vec<ColumnSurvey>,
    findings: Findings,
    rejected_rows: Vec<Rejected>,
}

/// A row that may turn out to be part of the footer.
struct FooterCandidate {
    record: Record,
    after_blank: bool,
    /// Its text, if it has too many fields.
    too_long: Option<String>,
}

impl<'a, 'w> Walk<'a, 'w> {
    pub fn new(table: &'a Table<'_>, file: usize) -> Self {
        Self {
            grid: table.files[file].1,
            places: &table.columns[file],
            out: None,
            follows_rows: false,
            held: VecDeque::new(),
            columns: vec![ColumnSurvey::default(); table.names.len()],
            findings: Findings {
                file,
                ..Findings::default()
            },
            rejected_rows: Vec::new(),
        }
    }

    pub fn writing(
        self,
        rows: &'a mut RowWriter<'w>,
        guess: &'a Guess,
        follows_rows: bool,
    ) -> Self {
        guess.declare(rows);
        Self {
            out: Some((rows, guess)),
            follows_rows,
            ..self
        }
    }

    /// Reads to the end, or stops after `max_bytes`. Returns how many it has read.
    pub fn read(&mut self, mut records: Records<impl Read>, max_bytes: usize) -> Result<usize> {
        let mut record = Record::default();
        let mut after_blank = false;
        let mut bytes = 0;
        while bytes <= max_bytes && records.next(&mut record)? {
            bytes += record.bytes;
            let role = role(self.grid, &record);
            if records.line() > record.line + SWALLOWED_ROWS && swallows_rows(self.grid, &record) {
                self.findings.swallowing_quotes.add(record.line);
            }
            let has_rows = self.follows_rows || self.findings.rows > 0;
            match role {
                Role::Blank if has_rows && record.filled() > 1 => {
                    self.findings.dash_rows.add(record.line)
                }
                Role::Blank | Role::Summary => {}
                Role::Comment => self.findings.comments.add(record.line),
                Role::Header => self.findings.headers.add(record.line),
                Role::Data | Role::TooLong => {
                    let too_long = (role == Role::TooLong).then(|| records.source_of(&record));
                    let hold_back = rows_to_hold_back(self.grid, &record);
                    if hold_back == 0 {
                        self.release(0)?;
                        self.add_row(&record, after_blank, too_long)?;
                    } else {
                        let record = std::mem::take(&mut record);
                        self.held.push_back(FooterCandidate {
                            record,
                            after_blank,
                            too_long,
                        });
                        self.release(hold_back)?;
                    }
                }
            }
            after_blank = !matches!(role, Role::Data | Role::TooLong);
        }
        Ok(bytes)
    }

    /// Takes all but the last `keep` of the rows that were held back as data.
    pub fn release(&mut self, keep: usize) -> Result<()> {
        while self.held.len() > keep
            && let Some(row) = self.held.pop_front()
        {
            self.add_row(&row.record, row.after_blank, row.too_long)?;
        }
        Ok(())
    }

    /// At the end of the file, judges the rows that were held back by those of this piece and those `above` it.
    pub fn find_footer(&mut self, above: &Survey) -> Result<()> {
        while self.grid.settings.footer.is_none()
            && let Some(first) = self.held.front()
        {
            if first.after_blank
                || starts_footer(self.grid, &first.record, &self.typed_fields(above))
            {
                let rows = count(self.held.len() as u64, "footer row");
                let place = self.grid.dialect.place(first.record.line);
                let shown = first.record.shown();
                self.findings.footer = Some(format!(
                    "left out {rows} from {place}, {shown} (`?footer=0` keeps all)"
                ));
                break;
            }
            self.release(self.held.len() - 1)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Survey {
        Survey {
            columns: self.columns,
            files: vec![self.findings],
            rejected_rows: self.rejected_rows,
        }
    }

    fn typed_fields(&self, above: &Survey) -> Vec<bool> {
        let is_typed = |column: &usize| {
            let mut stats = self.columns[*column].stats.clone();
            if let Some(above) = above.columns.get(*column) {
                stats.merge(above.stats.clone());
            }
            stats.is_typed()
        };
        self.places.fields.iter().map(is_typed).collect()
    }

    #[inline]
    fn add_row(
        &mut self,
        record: &Record,
        after_blank: bool,
        too_long: Option<String>,
    ) -> Result<()> {
        let Self { grid, places, .. } = *self;
        if let Some(text) = too_long {
            return self.reject(record, text);
        }
        if record.len() < grid.layout.needed && !grid.dialect.sheet {
            self.findings.short.add(record.line);
        }
        if record.stray_quotes > 0 {
            self.findings.stray_quotes.add(record.line);
        }
        if after_blank && places.fields.len() == 1 {
            self.findings.gaps.add(record.line);
        }
        for (index, (field, column)) in record.fields().iter().zip(&places.fields).enumerate() {
            self.columns[*column].was_trimmed |= field.trimmed;
            self.add_value(
                *column,
                record.get(index),
                grid.dialect.origin(record, index),
            );
        }
        for (column, value) in &places.constants {
            self.add_value(*column, value, Origin::Text);
        }
        self.findings.rows += 1;
        self.out.as_mut().map_or(Ok(()), |(rows, _)| rows.end_row())
    }

    #[inline]
    fn add_value(&mut self, column: usize, text: &str, origin: Origin) {
        let settings = &self.grid.settings;
        if is_null(text, settings) {
            return;
        }
        let survey = &mut self.columns[column];
        survey.is_filled = true;
        let Some((rows, guess)) = &mut self.out else {
            return survey.stats.add(text, origin, settings);
        };
        match guess.of(column) {
            Some((index, reading)) => rows.set(
                *index,
                reading.cell(text, origin, settings, &mut survey.stats),
            ),
            None => survey.stats.add(text, origin, settings),
        }
    }

    fn reject(&mut self, record: &Record, text: String) -> Result<()> {
        let grid = self.grid;
        if grid.settings.set_aside {
            self.rejected_rows.push(Rejected {
                file: grid.label.clone(),
                line: record.line,
                text,
            });
            return Ok(());
        }
        let expected = if grid.layout.header.is_some() {
            "the header has"
        } else {
            "the rows before it have"
        };
        let place = grid.dialect.place(record.line);
        let width = self.places.fields.len();
        Err(Error::new(format!("{place} has {} fields, but {expected} {width}", record.len())).hint(
            "mend that line, or add `?bad_rows=aside` to the path to load such rows into a table of their own. \
             If the whole file is misread, set `sep`, `quote`, `escape` or `skip`.",
        ))
    }
}

/// Two stray quotes make one value of all lines between them. Each of those then has as many fields as the header.
fn swallows_rows(grid: &Grid, record: &Record) -> bool {
    let width = grid.layout.names.len();
    let is_row = |line: &&str| line.split(char::from(grid.dialect.separator)).count() == width;
    width > 1
        && record
            .values()
            .any(|value| match Vec::from_iter(value.lines())[..] {
                [_, ref inner @ .., _] => {
                    inner.len() as u64 >= SWALLOWED_ROWS && inner.iter().all(is_row)
                }
                _ => false,
            })
}
