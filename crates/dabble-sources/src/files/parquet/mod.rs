//! Parquet files keep their own types.

mod decimals;
mod location;
mod pandas;
mod partitions;
mod zones;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

use dabble_core::sql::{ident, literal};
use dabble_core::text::shorten;
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::db;
use dabble_store::load::{Loader, TablePath, names};
use parquet::file::reader::{FileReader, SerializedFileReader};

use self::location::Location;
use super::constants;
use super::part::{FileTable, Notes, Part};
use super::settings::Settings;
use crate::unpack;

/// What the column that tells a row's file is called while it is needed.
const ORIGIN: &str = "dabble file";

/// Past this many changes of schema, a file joins any earlier ones of its schema, out of order. A union of thousands
/// would take DuckDB too long.
const ORDERED_RUNS: usize = 100;

pub(super) struct Parquet {
    location: Location,
    corrections: Corrections,
    rows: u64,
    /// From UTC, in seconds, by column.
    offsets: Vec<(String, Vec<i32>)>,
    /// Names and types.
    pub columns: Vec<(String, String)>,
}

/// What makes DuckDB's reading of a file into what its writer meant.
#[derive(Default, PartialEq)]
struct Corrections {
    /// Columns that come first, as items of a SELECT.
    added: Vec<String>,
    /// The same, in place of the columns of their names.
    replaced: Vec<String>,
    /// What follows the file in FROM.
    joins: String,
}

impl Corrections {
    /// `links` are files, as SQL names them.
    fn scan(&self, links: &str) -> String {
        let added: String = self.added.iter().map(|item| format!("{item}, ")).collect();
        let replaced = match self.replaced.join(", ") {
            none if none.is_empty() => none,
            items => format!("REPLACE ({items})"),
        };
        format!(
            "(SELECT {added}file.* {replaced} FROM read_parquet([{links}], hive_partitioning = false, filename = {}) file {})",
            literal(ORIGIN),
            self.joins
        )
    }
}

pub(super) fn open(file: &Path, loader: &Loader<'_>) -> Result<FileTable<Parquet>> {
    let job = loader.job();
    let plain = unpack::decompressed(file, job)?;
    let location = Location::of(&plain, job)?;
    let link = location.pattern();
    let stored = format!("FROM read_parquet({link}, hive_partitioning = false)");
    let mut columns = describe(loader, &stored).map_err(damaged)?;
    job.make_room_for(columns.len())?;

    let mut corrections = Corrections::default();
    let mut notes = Vec::new();
    let mut offsets = Vec::new();
    let rows = match SerializedFileReader::new(File::open(&plain)?) {
        Ok(reader) => {
            let footer = reader.metadata();
            let fields = footer.file_metadata().schema().get_fields();
            let pairs = fields.iter().zip(&columns);
            notes = names::renamings(pairs.map(|(field, (name, _))| (field.name(), &**name)));
            let schema = pandas::arrow_schema(footer.file_metadata());
            for name in pandas::correct(
                footer.file_metadata(),
                &schema,
                &columns,
                &mut corrections,
                &mut notes,
            ) {
                if has_row(loader, &stored, &format!("{} % 1000 <> 0", ident(&name)))? {
                    notes.push(format!("column {name} has durations with nanoseconds, which are cut to microseconds"));
                }
            }
            zones::correct(&columns, &stored, loader, &mut corrections, &mut notes)?;
            offsets = zones::offsets(&schema, &stored, loader);
            decimals::correct(&reader, &columns, &mut corrections, &mut notes, job)?;
            footer
                .row_groups()
                .iter()
                .map(|group| group.num_rows() as u64)
                .sum()
        }
        Err(error) => {
            notes.push(format!(
                "any durations, periods and very long decimals are read as plain numbers ({error})"
            ));
            let count = format!("SELECT count(*) {stored}");
            loader
                .supervised(None, || loader.db().query_row(&count, [], |row| row.get(0)))
                .map_err(damaged)?
        }
    };
    if corrections != Corrections::default() {
        let corrected = format!(
            "SELECT * EXCLUDE ({}) FROM {}",
            ident(ORIGIN),
            corrections.scan(&link)
        );
        columns = describe(loader, &corrected).map_err(damaged)?;
    }
    Ok(FileTable {
        name: None,
        content: Parquet {
            location,
            corrections,
            rows,
            offsets,
            columns,
        },
        notes,
    })
}

pub(super) fn load(
    loader: &mut Loader<'_>,
    path: &TablePath,
    files: &[(&Part, &Parquet)],
    settings: &Settings,
) -> Result<()> {
    let mut constants = constants::typed(files.iter().map(|(part, _)| &part.constants), settings);
    let is_stored = |name: &str| {
        files
            .iter()
            .flat_map(|(_, file)| &file.columns)
            .any(|(own, _)| own.eq_ignore_ascii_case(name))
    };
    constants.retain(|constant| !is_stored(constant.name));

    // Files of one schema are read together. DuckDB would force the others into the first one's types.
    let mut runs: Vec<Run<'_>> = Vec::new();
    for &(part, file) in files {
        let open_runs = if runs.len() < ORDERED_RUNS {
            1
        } else {
            runs.len()
        };
        match runs
            .iter_mut()
            .rev()
            .take(open_runs)
            .find(|run| run.columns == file.columns && *run.corrections == file.corrections)
        {
            Some(run) => run.files.push((part, file)),
            None => runs.push(Run {
                columns: &file.columns,
                corrections: &file.corrections,
                files: vec![(part, file)],
            }),
        }
    }
    let mut notes = Notes::default();
    constants
        .iter()
        .for_each(|constant| constant.explain(&mut notes));
    let mut offsets = BTreeMap::<_, BTreeSet<_>>::new();
    for (column, own) in files.iter().flat_map(|(_, file)| &file.offsets) {
        offsets
            .entry(column)
            .or_default()
            .extend(own.iter().copied());
    }
    for (column, all) in offsets {
        notes.add_offsets(column, &Vec::from_iter(all));
    }
    let as_text = if runs.len() > 1 {
        reconcile(loader, &runs, &mut notes)?
    } else {
        Vec::new()
    };
    let locations: Vec<_> = files.iter().map(|(_, file)| &file.location).collect();
    let added: String = constants
        .iter()
        .map(|constant| format!(", {}", partitions::column(constant, &locations)))
        .collect();
    let select = format!(
        "SELECT * EXCLUDE ({}){added} FROM ({})",
        ident(ORIGIN),
        union(&runs, &as_text)
    );
    let blame = |error| {
        if let [(part, _)] = files {
            part.locate_error(damaged(error))
        } else {
            damaged(error)
        }
    };
    // What is joined to a file is in a temporary one.
    let is_whole = runs.iter().all(|run| run.corrections.joins.is_empty());
    let rows = files.iter().map(|(_, file)| file.rows).sum();
    let added = match location::in_place(locations.iter().copied()) {
        Some(paths) if is_whole => loader.add_in_place(path.clone(), &select, paths, rows),
        _ => loader.add_query(path.clone(), &select, None),
    };
    let staged = added.map_err(blame)?;
    let in_order_read = runs.iter().flat_map(|run| &run.files);
    staged.files = in_order_read
        .map(|(part, file)| (part.label(), file.rows))
        .collect();
    notes.attach_to(staged);
    Ok(())
}

struct Run<'a> {
    columns: &'a [(String, String)],
    corrections: &'a Corrections,
    files: Vec<(&'a Part, &'a Parquet)>,
}

impl Run<'_> {
    fn scan(&self) -> String {
        let links: Vec<_> = self
            .files
            .iter()
            .map(|(_, file)| file.location.pattern())
            .collect();
        self.corrections.scan(&links.join(", "))
    }
}

fn union(runs: &[Run<'_>], as_text: &[String]) -> String {
    let select = |run: &Run<'_>| {
        let value = |(name, _): &(String, String)| {
            if as_text.iter().any(|other| other.eq_ignore_ascii_case(name)) {
                format!("CAST({0} AS VARCHAR) AS {0}", ident(name))
            } else {
                ident(name)
            }
        };
        let values: Vec<_> = run.columns.iter().map(value).collect();
        format!(
            "SELECT {}, {} FROM {}",
            values.join(", "),
            ident(ORIGIN),
            run.scan()
        )
    };
    runs.iter()
        .map(select)
        .collect::<Vec<_>>()
        .join(" UNION ALL BY NAME ")
}

/// Returns the columns whose types differ between files so that their common type would change a value.
fn reconcile(loader: &Loader<'_>, runs: &[Run<'_>], notes: &mut Notes) -> Result<Vec<String>> {
    let mut as_text = Vec::new();
    for (name, common) in describe(loader, &union(runs, &[]))? {
        let own_type = |run: &Run<'_>| {
            Some(
                run.columns
                    .iter()
                    .find(|(own, _)| own.eq_ignore_ascii_case(&name))?
                    .1
                    .clone(),
            )
        };
        let mut differs = false;
        let mut changes = false;
        for (run, own) in runs
            .iter()
            .filter_map(|run| Some((run, own_type(run).filter(|own| *own != common)?)))
        {
            let column = ident(&name);
            let scan = run.scan();
            let lossy = format!(
                "TRY_CAST(TRY_CAST({column} AS {common}) AS {own}) IS DISTINCT FROM {column}"
            );
            let query = format!("SELECT count(*) > 0 FROM {scan} WHERE {lossy}");
            changes |= loader.supervised(None, || {
                loader
                    .db()
                    .query_row(&query, [], |row| row.get::<_, bool>(0))
            })?;
            differs = true;
        }
        if differs {
            let chosen = if changes { "text" } else { &common };
            notes.add_on_column(
                &name,
                &format!("is {chosen}: its type differs between the files"),
            );
        }
        as_text.extend(changes.then_some(name));
    }
    Ok(as_text)
}

fn has_row(loader: &Loader<'_>, stored: &str, condition: &str) -> Result<bool> {
    let check = format!("SELECT EXISTS ({stored} WHERE {condition})");
    loader
        .supervised(None, || loader.db().query_row(&check, [], |row| row.get(0)))
        .map_err(damaged)
}

fn describe(loader: &Loader<'_>, select: &str) -> Result<Vec<(String, String)>> {
    Ok(db::describe(loader.db(), select)?
        .into_iter()
        .map(|column| (column.name, column.data_type.to_string()))
        .collect())
}

fn damaged(error: Error) -> Error {
    if error.kind != ErrorKind::Sql {
        return error;
    }
    // DuckDB names the link, which means nothing to the user.
    let words = error
        .message
        .lines()
        .next()
        .unwrap_or_default()
        .split(' ')
        .filter(|word| !word.contains('/'));
    unreadable(shorten(&words.collect::<Vec<_>>().join(" "), 200))
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(format!(
        "the Parquet data is cut short, damaged or encrypted ({cause})"
    ))
    .hint("copy or export it again.")
}
