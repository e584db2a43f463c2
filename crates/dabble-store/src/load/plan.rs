//! What a load reads, and the trait that each kind of source implements.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use dabble_core::{CancellationToken, Error, Note, Result};

use super::{Identity, Job, Loader, Members};
use crate::DatasetKind;

/// What one load reads.
#[derive(Clone, Default)]
pub struct Plan {
    pub name: String,
    pub description: String,
    pub inputs: Vec<Input>,
    /// Notes about skipped files.
    pub notes: Vec<Note>,
    /// The `DATA` arguments as they were given, if a project is among them.
    pub origin: Vec<String>,
}

#[derive(Clone)]
pub struct Input {
    pub alias: String,
    /// Whether the user or a `db_config.yaml` chose the alias.
    pub alias_given: bool,
    /// Whether its tables go without the alias even beside other sources.
    pub no_table_prefix: bool,
    /// Whether it is one of several readers of a folder or a glob.
    pub is_member: bool,
    /// The folders of the projects that know its tables by name. Those names come before any others.
    pub projects: Vec<PathBuf>,
    /// What to replace in its messages, and by what, if it was taken out of a container.
    pub rewordings: Vec<(String, String)>,
    pub reader: Arc<dyn Reader>,
}

pub enum LoginCheck {
    Passed,
    Refused(Error),
    /// The server is down, or slow.
    Unanswered,
}

/// One database or set of files.
pub trait Reader: Send + Sync {
    /// All that its tables depend on, apart from its path and the state of its files: its kind, its options, and who
    /// logs in. The cache key is made from this, so what is left out can give a stale dataset.
    fn identity(&self) -> Identity;

    /// What errors name, when no single file is at fault.
    fn path(&self) -> &Path;

    fn kind(&self) -> DatasetKind;

    /// The files whose change makes a load stale. They need not exist.
    fn files(&self) -> Vec<PathBuf> {
        Vec::from_iter((self.kind() != DatasetKind::Connector).then(|| self.path().to_owned()))
    }

    /// Whether its cached copy expires by age. True for servers, which have no files to check.
    fn expires(&self) -> bool {
        self.kind() == DatasetKind::Connector
    }

    /// Tries the login, before a copy of a server is used.
    fn check_login(&self, _cancel: &CancellationToken) -> LoginCheck {
        LoginCheck::Passed
    }

    /// Whether it reads a consistent snapshot even while the files change.
    fn reads_snapshot(&self) -> bool {
        false
    }

    /// Whether it is DuckDB or Parquet. Those have their text compressed, and may hold types that an older DuckDB
    /// cannot.
    fn has_native_duckdb_types(&self) -> bool {
        false
    }

    /// Whether any of its tables may become a view of its files.
    fn can_read_in_place(&self) -> bool {
        false
    }

    /// Whether the rest of its folder may load when it fails. A dump must not be left out: it is what was asked for.
    fn may_be_left_out(&self) -> bool {
        false
    }

    /// Makes `database` a copy of the source's own file, where that is the same as reading it. Unless it `keeps_names`,
    /// its tables will be renamed.
    fn copy_as_database(
        &self,
        _database: &Path,
        _keeps_names: bool,
        _loader: &mut Loader<'_>,
    ) -> Result<bool> {
        Ok(false)
    }

    /// For a container, such as an archive or a download: puts what it holds among the job's temporary files. Those
    /// are then read in its place, and named after `input`, which is its own.
    fn unpack(&self, _input: &Input, _job: &Job<'_>) -> Result<Option<Members>> {
        Ok(None)
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()>;
}

impl Plan {
    pub fn kind(&self) -> DatasetKind {
        self.inputs
            .iter()
            .map(|input| input.reader.kind())
            .max()
            .unwrap_or(DatasetKind::Upload)
    }

    pub fn projects(&self) -> Vec<PathBuf> {
        let all = self.inputs.iter().flat_map(|input| input.projects.clone());
        std::collections::BTreeSet::from_iter(all)
            .into_iter()
            .collect()
    }

    /// The whole paths of the files that are read as members of a folder or a glob.
    pub fn member_files(&self) -> Vec<String> {
        let of_folders = self
            .inputs
            .iter()
            .filter(|input| input.is_member || !input.reader.path().is_file());
        let files = of_folders
            .flat_map(|input| input.reader.files())
            .filter(|file| file.is_file());
        files
            .flat_map(std::path::absolute)
            .map(|file| file.to_string_lossy().into_owned())
            .collect()
    }

    /// Starts `database` from the one source that is a DuckDB file, if it allows that, and says which it was.
    pub fn copy_one_as_database(
        &self,
        database: &Path,
        loaders: &mut [Loader<'_>],
    ) -> Result<Option<usize>> {
        let mut candidates = self
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, input)| input.reader.has_native_duckdb_types());
        let (Some((index, input)), None) = (candidates.next(), candidates.next()) else {
            return Ok(None);
        };
        let loader = &mut loaders[index];
        let keeps_names = self.inputs.len() == 1 && !input.alias_given;
        match input.reader.copy_as_database(database, keeps_names, loader) {
            Ok(copied_whole) => Ok(copied_whole.then_some(index)),
            // Reading it fails in the same way, and leaves it out.
            Err(error) if input.is_left_out_for(&error, loader) => {
                _ = std::fs::remove_file(database);
                Ok(None)
            }
            Err(error) => Err(input.blame(error)),
        }
    }
}

impl Input {
    /// Under an alias that was chosen for it.
    pub fn aliased(alias: String, reader: Box<dyn Reader>) -> Self {
        Self {
            alias,
            alias_given: true,
            no_table_prefix: false,
            is_member: false,
            projects: Vec::new(),
            rewordings: Vec::new(),
            reader: reader.into(),
        }
    }

    /// A message on it, in the user's terms.
    pub(super) fn reword(&self, text: &str) -> String {
        self.rewordings
            .iter()
            .fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
    }

    /// Names it in an error.
    pub(super) fn blame(&self, error: Error) -> Error {
        let mut error = error.reading(self.display_path());
        error.message = self.reword(&error.message);
        error.hint = error.hint.map(|hint| self.reword(&hint));
        error
    }

    pub fn display_path(&self) -> &Path {
        self.reader.path()
    }

    pub fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let started = Instant::now();
        let read = self.reader.read(loader);
        let failure = read.as_ref().err().map(|error| error.kind);
        tracing::info!(alias = self.alias, ?failure, took = ?started.elapsed(), "read a source");
        match read.map_err(|error| self.blame(error)) {
            Err(error) if self.is_left_out_for(&error, loader) => loader.give_up(error),
            read => read,
        }
    }

    fn is_left_out_for(&self, error: &Error, loader: &Loader<'_>) -> bool {
        self.is_member && self.reader.may_be_left_out() && loader.job().tolerates(error)
    }
}
