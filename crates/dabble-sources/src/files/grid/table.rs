//! Loads grids as one table.

use std::collections::HashMap;

use dabble_core::text::{count, some_of};
use dabble_core::{Affects, Error, ErrorKind, Result};
use dabble_store::load::{Added, ColumnType, Loader, Merge, Pieces, StagedTable, TablePath, names};

use super::cut::Cutter;
use super::guess::Guess;
use super::relay::Relay;
use super::survey::Survey;
use super::walk::Walk;
use super::{Columns, Grid, aside};
use crate::files::part::{Notes, Part};
use crate::files::settings::Settings;
use crate::files::values::{ColumnParser, TableConventions};

/// How much of a table's start its types are guessed from.
const SAMPLE_BYTES: usize = 1 << 18;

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
    let guess = Guess::from_sample(&table, &table.sample()?);
    let Added {
        schema: stored,
        found: survey,
    } = table.write(loader, &guess)?;
    let mut notes = Notes::default();
    for ((part, grid), findings) in files.iter().zip(&survey.files) {
        notes.add_for_file(part, files.len(), &findings.notes(grid));
    }
    let schema = table
        .schema(&survey, &mut notes)
        .map_err(|error| files[0].0.locate_error(error))?;
    if !guess.was_right(&stored, &schema, &survey) {
        tracing::debug!(table = ?path, "reading again, with the formats known");
        loader.drop_newest()?;
        let certain = Guess::certain(&table, &schema);
        let again = table.write(loader, &certain)?;
        if !certain.was_right(&again.schema, &schema, &again.found) {
            return Err(dabble_store::load::source_changed_error());
        }
    }
    let rejected = &survey.rejected_rows;
    if !rejected.is_empty() {
        let rows = count(rejected.len() as u64, "row");
        notes.warn(
            Affects::Table,
            format!(
                "{rows} with too many fields set aside, and so left out of every count and sum"
            ),
        );
    }
    table.describe(loader.newest(), &schema, &survey, notes);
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
    pub names: Vec<String>,
    pub columns: Vec<Columns>,
    pub settings: &'a Settings,
}

pub(super) struct KeptColumns {
    /// Among the files' columns.
    pub places: Vec<usize>,
    pub names: Vec<String>,
    /// On those that were renamed.
    notes: Vec<String>,
}

/// How the columns that are kept are read, once all values are known.
pub(super) struct TypedColumns {
    /// Each one's place among the table's fields, and how its text is read.
    pub readings: Vec<(usize, ColumnParser)>,
    pub names: Vec<String>,
}

impl Table<'_> {
    fn sample(&self) -> Result<Survey> {
        let mut sample = Survey::default();
        let mut room = SAMPLE_BYTES;
        for (file, (part, grid)) in self.files.iter().enumerate() {
            let mut walk = Walk::new(self, file);
            let read = grid.rows().and_then(|records| walk.read(records, room));
            let left = room.checked_sub(read.map_err(|error| part.locate_error(error))?);
            if left.is_some() {
                walk.find_footer(&sample)
                    .map_err(|error| part.locate_error(error))?;
            }
            sample.merge(walk.finish());
            match left {
                Some(left) => room = left,
                None => break,
            }
        }
        Ok(sample)
    }

    /// Writes all rows, and surveys them.
    fn write(&self, loader: &mut Loader<'_>, guess: &Guess) -> Result<Added<Survey>> {
        loader.add_pieces(self.path.clone(), |pieces| {
            let mut relay = Relay::default();
            for (file, (part, _)) in self.files.iter().enumerate() {
                self.split(file, pieces, guess, &mut relay)
                    .map_err(|error| part.locate_error(error))?;
            }
            Ok(())
        })
    }

    fn split<'env>(
        &'env self,
        file: usize,
        pieces: &Pieces<'_, 'env, Survey>,
        guess: &'env Guess,
        relay: &mut Relay,
    ) -> Result<()> {
        let (part, grid) = self.files[file];
        let mut cutter = Cutter::new(grid)?;
        let mut follows_rows = false;
        while let Some(records) = cutter.next()? {
            let leg = relay.next_leg();
            pieces.spawn(move |rows| {
                let mut walk = Walk::new(self, file).writing(rows, guess, follows_rows);
                let read = walk.read(records, usize::MAX).and_then(|_| walk.release(0));
                read.and_then(|()| leg.run(|_| Ok(walk.finish())))
                    .map_err(|error| part.locate_error(error))
            })?;
            follows_rows = true;
        }
        let leg = relay.next_leg();
        pieces.spawn(move |rows| {
            let mut walk = Walk::new(self, file).writing(rows, guess, follows_rows);
            walk.read(cutter.rest(), usize::MAX)
                .and_then(|_| leg.run(|above| walk.find_footer(above).map(|()| walk.finish())))
                .map_err(|error| part.locate_error(error))
        })
    }

    /// Gives the loaded table its notes, and the descriptions that label rows hold.
    fn describe(
        &self,
        staged: &mut StagedTable,
        schema: &TypedColumns,
        survey: &Survey,
        mut notes: Notes,
    ) {
        // The readings explain the types better than the store can.
        staged.notes.clear();
        let files = self.files.iter().zip(&survey.files);
        staged.files = files
            .map(|((part, _), found)| (part.label(), found.rows))
            .collect();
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

    pub fn kept_columns(&self, survey: &Survey) -> KeptColumns {
        // A column with neither a name nor a value is a margin, or a separator at the end of each row.
        let is_kept =
            |column: &usize| survey.columns[*column].is_filled || !self.names[*column].is_empty();
        let mut kept: Vec<_> = (0..self.names.len()).filter(is_kept).collect();
        kept.extend(kept.is_empty().then_some(0));
        let originals: Vec<_> = kept
            .iter()
            .map(|column| self.names[*column].clone())
            .collect();
        let (names, notes) = names::columns(&originals);
        KeptColumns {
            places: kept,
            names,
            notes,
        }
    }

    pub fn conventions(&self, survey: &Survey) -> TableConventions {
        let dialect = self.files[0].1.dialect;
        TableConventions::of(
            survey.columns.iter().map(|column| &column.stats),
            (!dialect.sheet).then_some(dialect.separator),
        )
    }

    fn schema(&self, survey: &Survey, notes: &mut Notes) -> Result<TypedColumns> {
        let KeptColumns {
            places,
            names,
            notes: renamed,
        } = self.kept_columns(survey);
        let has_header = self
            .files
            .iter()
            .any(|(_, grid)| grid.layout.header.is_some());
        renamed
            .into_iter()
            .filter(|_| has_header)
            .for_each(|note| notes.add(note));
        self.check_text_option(&names)?;

        let conventions = self.conventions(survey);
        let mut readings = Vec::new();
        let mut trimmed = Vec::new();
        for (column, name) in places.into_iter().zip(&names) {
            let reading = survey.columns[column]
                .stats
                .decide(name, conventions, self.settings)?;
            notes.add_reading(name, &reading);
            trimmed.extend(
                (survey.columns[column].was_trimmed && reading.data_type == ColumnType::Text)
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
        Ok(TypedColumns { readings, names })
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
