//! What a reader is given to load one source with.

use std::path::PathBuf;
use std::time::Duration;

use dabble_core::knowledge::Document;
use dabble_core::sql::ident;
use dabble_core::text::shorten;
use dabble_core::{Affects, Column, Error, ErrorKind, ForeignKey, Original, Result, Table};
use duckdb::Connection;

use super::write::{Merge, Pieces, RowWriter, Schema, write_table};
use super::{Companion, Job};
use crate::db::{self, interruptible};
use crate::{FileInPlace, Link};

/// A table's place in its source: any database or schema that belongs in its name, then the name.
/// Empty for a file that is one table.
pub type TablePath = Vec<String>;

pub trait WriteRows: FnMut(&mut RowWriter<'_>) -> Result<()> + Send {}
impl<F: FnMut(&mut RowWriter<'_>) -> Result<()> + Send> WriteRows for F {}

pub struct Loader<'a> {
    job: &'a Job<'a>,
    db: Connection,
    pub(super) tables: Vec<StagedTable>,
    pub(super) notes: Vec<String>,
    pub(super) warnings: Vec<String>,
    pub(super) readme_sheets: Vec<Document>,
    /// Why the source is left out, if it is.
    pub(super) failure: Option<Error>,
    pub(super) deferred_steps: Vec<DeferredStep>,
}

type DeferredStep = Box<dyn FnOnce(&mut Loader<'_>) -> Result<()> + Send>;

/// A loaded table that has yet to get its final name.
#[derive(Debug, Default)]
pub struct StagedTable {
    pub path: TablePath,
    /// What it holds, if it accompanies the table of the same path before it.
    pub companion: Option<Companion>,
    /// Its temporary name, until `assemble::finish` renames it. Empty if its rows are not in the database.
    pub stored: String,
    pub rows: u64,
    /// The files that its rows come from, in order, with the number of rows of each.
    pub files: Vec<(String, u64)>,
    pub notes: Vec<String>,
    pub warnings: Vec<(Affects, String)>,
    pub declared: Declared,
    /// The columns that could not keep their names: the source's name, then ours.
    pub(super) renamed: Vec<(String, String)>,
    /// For a table that is not in the database: where it is, and its columns.
    pub(super) link: Option<(Link, Vec<Column>)>,
    /// For a table that is a view: the files that it reads.
    pub(super) in_place: Vec<FileInPlace>,
}

/// What writing a table's pieces gave.
pub struct Added<T> {
    pub schema: Schema,
    pub found: T,
}

/// The keys and comments that the source declares, with its own column names.
#[derive(Debug, Clone, Default)]
pub struct Declared {
    pub description: Option<String>,
    pub column_descriptions: Vec<(String, String)>,
    pub originals: Vec<(String, Original)>,
    pub primary_key: Vec<String>,
    pub foreign_keys: Vec<DeclaredKey>,
    pub is_view: bool,
}

#[derive(Debug, Clone)]
pub struct DeclaredKey {
    pub columns: Vec<String>,
    pub table: TablePath,
    /// Empty for the primary key.
    pub references: Vec<String>,
}

impl From<&Table> for Declared {
    fn from(table: &Table) -> Self {
        let described = table
            .columns
            .iter()
            .filter_map(|column| Some((column.name.clone(), column.description.clone()?)));
        let originals = table
            .columns
            .iter()
            .filter_map(|column| Some((column.name.clone(), column.original.clone()?)));
        let key = |key: &ForeignKey| DeclaredKey {
            columns: key.columns.clone(),
            table: vec![key.table.clone()],
            references: key.references.clone(),
        };
        Self {
            description: table.description.clone(),
            column_descriptions: described.collect(),
            originals: originals.collect(),
            is_view: table.derived,
            primary_key: table.primary_key.clone(),
            foreign_keys: table.foreign_keys.iter().map(key).collect(),
        }
    }
}

impl StagedTable {
    pub fn new(path: TablePath, stored: String, rows: u64) -> Self {
        Self {
            path,
            stored,
            rows,
            ..Self::default()
        }
    }

    pub fn linked(path: TablePath, link: Link, columns: Vec<Column>, rows: u64) -> Self {
        Self {
            path,
            rows,
            link: Some((link, columns)),
            ..Self::default()
        }
    }

    /// Takes the keys and comments of a table in a DuckDB file, which may mark it as a companion.
    pub fn declare(&mut self, declared: Declared) {
        if declared.description.as_deref() == Some(Companion::MARK)
            && let Some(name) = self.path.last_mut()
            && let Some((parent, companion)) = Companion::of_name(name)
        {
            self.companion = Some(companion);
            name.truncate(parent.len());
        }
        self.declared = declared;
    }

    /// What the source's column is called in the database.
    pub fn column<'a>(&'a self, original: &'a str) -> &'a str {
        self.renamed
            .iter()
            .find(|(from, _)| from == original)
            .map_or(original, |(_, to)| to)
    }

    /// What SQL calls such a thing.
    pub(super) fn keyword(&self) -> &'static str {
        if self.in_place.is_empty() {
            "TABLE"
        } else {
            "VIEW"
        }
    }

    /// The table as SQL names it, from any schema.
    pub fn sql(&self) -> String {
        format!("{}.main.{}", super::CATALOG, ident(&self.stored))
    }
}

impl<'a> Loader<'a> {
    pub(super) fn new(job: &'a Job<'a>, db: Connection) -> Self {
        Self {
            job,
            db,
            tables: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            readme_sheets: Vec::new(),
            failure: None,
            deferred_steps: Vec::new(),
        }
    }

    pub fn job(&self) -> &'a Job<'a> {
        self.job
    }

    pub fn db(&self) -> &Connection {
        &self.db
    }

    pub fn tables(&mut self) -> &mut Vec<StagedTable> {
        &mut self.tables
    }

    /// A note on the source as a whole.
    pub fn note(&mut self, text: impl Into<String>) {
        self.notes.push(text.into());
    }

    pub fn add_readme_sheet(&mut self, sheet: Document) {
        self.readme_sheets.push(sheet);
    }

    /// A warning for every answer that reads the source.
    pub fn warn(&mut self, text: impl Into<String>) {
        self.warnings.push(text.into());
    }

    /// Warns that something is missing from the source. `fate` is a sentence that says what.
    pub fn warn_of_failure(&mut self, error: &Error, fate: &str) {
        let cause = error.message.lines().next().unwrap_or_default();
        let hint = error.hint.as_ref().map(|hint| format!(" Hint: {hint}"));
        self.warn(format!("{cause}. {fate}{}", hint.unwrap_or_default()));
    }

    /// Leaves the whole source out, with a warning.
    pub(super) fn give_up(&mut self, error: Error) -> Result<()> {
        // The reader may have stopped inside a transaction.
        _ = self.execute("ROLLBACK");
        self.keep_tables(0)?;
        self.deferred_steps.clear();
        if self.warnings.is_empty() {
            self.warn_of_failure(&error, "It is left out.");
        }
        self.failure = Some(error);
        Ok(())
    }

    /// Runs `step` once every source is read and DuckDB can open no more files. SQL that comes from a source, such as
    /// its views, must run then.
    pub fn after_file_access_disabled(
        &mut self,
        step: impl FnOnce(&mut Loader<'_>) -> Result<()> + Send + 'static,
    ) {
        self.deferred_steps.push(Box::new(step));
    }

    /// Adds the table whose rows `write_rows` writes. It may be called twice, and must write the same both times.
    pub fn add_rows(
        &mut self,
        path: TablePath,
        mut write_rows: impl WriteRows,
    ) -> Result<&mut StagedTable> {
        self.add_pieces(path, |pieces| pieces.run(&mut write_rows))?;
        Ok(self.newest())
    }

    /// The same for rows that `split` cuts into pieces, which are decoded on all cores.
    pub fn add_pieces<'env, T: Merge + 'env>(
        &mut self,
        path: TablePath,
        mut split: impl FnMut(&Pieces<'_, 'env, T>) -> Result<()> + Send,
    ) -> Result<Added<T>>
    where
        'a: 'env,
    {
        let mut staged = self.new_table(path);
        let mut known = None;
        let (rows, pass) = loop {
            let pass = write_table(self, &staged, known.clone(), &mut split)
                .or_else(|error| self.discard(&staged).and(Err(error)))?;
            if known.is_some_and(|known| known != pass.columns.schema()) {
                return Err(super::source_changed_error());
            } else if let Some(rows) = pass.rows {
                break (rows, pass);
            }
            tracing::debug!(table = ?staged.path, "reading again, with the types known");
            self.discard(&staged)?;
            known = Some(pass.columns.schema());
        };
        if pass.columns.is_empty() {
            return Err(Error::new("it has no columns"));
        }
        staged.rows = rows;
        staged.notes = pass.columns.notes();
        staged.renamed = pass.columns.renamed();
        self.add_table(staged);
        Ok(Added {
            schema: pass.columns.schema(),
            found: pass.found,
        })
    }

    /// Adds the table that a SELECT gives.
    pub fn add_query(
        &mut self,
        path: TablePath,
        select: &str,
        limit: Option<Duration>,
    ) -> Result<&mut StagedTable> {
        let mut staged = self.new_table(path);
        let label = staged.path.join(".");
        self.job.report(&label, 0, 0)?;
        let create = format!("CREATE TABLE {} AS {select}", staged.sql());
        staged.rows =
            self.supervised(limit, || self.db.query_row(&create, [], |row| row.get(0)))?;
        self.job.report(&label, staged.rows, 0)?;
        Ok(self.add_table(staged))
    }

    /// Adds a table that is only a view of `files`, of which [`Job::may_read_in_place`] must approve.
    pub fn add_in_place(
        &mut self,
        path: TablePath,
        select: &str,
        files: Vec<PathBuf>,
        rows: u64,
    ) -> Result<&mut StagedTable> {
        let staged = StagedTable {
            rows,
            in_place: files.into_iter().map(FileInPlace::now).collect(),
            ..self.new_table(path)
        };
        self.execute(&format!("CREATE VIEW {} AS {select}", staged.sql()))?;
        Ok(self.add_table(staged))
    }

    pub fn execute(&self, sql: &str) -> Result<()> {
        self.supervised(None, || self.db.execute_batch(sql))
    }

    /// Runs DuckDB's work so that cancelling, or the time limit, stops it.
    pub fn supervised<T>(
        &self,
        limit: Option<Duration>,
        work: impl FnOnce() -> duckdb::Result<T>,
    ) -> Result<T> {
        match interruptible(&self.db, self.job.cancel(), limit, work) {
            (Err(_), true) => Err(super::view_timeout_error()),
            (result, _) => Ok(result.map_err(db::error)?),
        }
    }

    /// Skips a failed view with a note, since no stored data is lost.
    pub fn skip_view(&mut self, path: &[String], error: Error) -> Result<()> {
        if matches!(error.kind, ErrorKind::Cancelled | ErrorKind::DiskFull) {
            return Err(error);
        }
        let cause = shorten(error.message.lines().next().unwrap_or_default(), 200);
        self.note(format!("view {} is left out: {cause}", path.join(".")));
        Ok(())
    }

    fn new_table(&self, path: TablePath) -> StagedTable {
        StagedTable::new(path, self.job.table_name(), 0)
    }

    fn discard(&self, staged: &StagedTable) -> Result<()> {
        self.execute(&format!(
            "DROP {} IF EXISTS {}",
            staged.keyword(),
            staged.sql()
        ))
    }

    pub fn add_table(&mut self, staged: StagedTable) -> &mut StagedTable {
        tracing::debug!(table = ?staged.path, rows = staged.rows, "loaded a table");
        self.tables.push(staged);
        self.newest()
    }

    /// Removes the table that was added last.
    pub fn drop_newest(&mut self) -> Result<()> {
        self.tables
            .pop()
            .map_or(Ok(()), |staged| self.discard(&staged))
    }

    /// Removes all but the first `count` tables.
    pub fn keep_tables(&mut self, count: usize) -> Result<()> {
        (count..self.tables.len()).try_for_each(|_| self.drop_newest())
    }

    /// The table that was added last. There must be one.
    pub fn newest(&mut self) -> &mut StagedTable {
        let last = self.tables.len() - 1;
        &mut self.tables[last]
    }
}
