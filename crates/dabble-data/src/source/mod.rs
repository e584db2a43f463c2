//! From the `DATA` that a user names to the readers that load it.

mod connect;
mod dab;
mod detect;
mod duckdb;
mod fields;
mod files;
mod members;
mod mongo;
pub(crate) mod pkdd;
mod postgres;
mod resolve;
mod s3;
mod spec;
mod sqlite;
mod trino;
mod unpack;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

pub(crate) use connect::remote_query;
pub(crate) use dab::listed_at;
pub(crate) use members::walk;
pub(crate) use resolve::resolve;
pub(crate) use s3::LakeAccess;
pub(crate) use spec::Options;
pub use spec::Source;

use crate::load::Loader;
use crate::{CancellationToken, DatasetKind, Error, Note, Result};

/// What one load reads.
pub(crate) struct Plan {
    pub name: String,
    pub description: String,
    pub inputs: Vec<Input>,
    /// On the files that no input reads.
    pub notes: Vec<Note>,
}

#[derive(Debug)]
pub(crate) struct Input {
    pub alias: String,
    /// Whether the user or a `db_config.yaml` chose the alias.
    pub alias_given: bool,
    /// Whether its tables go without the alias even beside other sources.
    pub keeps_names: bool,
    pub reader: Box<dyn Reader>,
}

/// One database or set of files. Its `Debug` form is part of the cache key, so it holds every option.
pub(crate) trait Reader: Debug + Sync {
    /// What errors name, when no single file is at fault.
    fn path(&self) -> &Path;

    /// The files whose change makes a load stale. They need not exist.
    fn files(&self) -> Vec<PathBuf> {
        Vec::from_iter((self.kind() != DatasetKind::Connector).then(|| self.path().to_owned()))
    }

    /// Whether it is a server, of which nothing but time says that it has changed.
    fn expires(&self) -> bool {
        false
    }

    /// The error, if its server is there and turns the login down.
    fn refusal(&self, _cancel: &CancellationToken) -> Option<Error> {
        None
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Attached
    }

    /// Whether it reads a consistent snapshot even while the files change.
    fn reads_snapshot(&self) -> bool {
        false
    }

    /// Whether it decodes its rows itself, leaving DuckDB nothing to do in parallel.
    fn feeds_rows(&self) -> bool {
        false
    }

    /// Whether it may hold types that a file of an older DuckDB cannot.
    fn has_any_type(&self) -> bool {
        false
    }

    /// Makes `database` a copy of the source's own file, where that is the same as reading it.
    fn adopt(&self, _database: &Path, _loader: &mut Loader<'_>) -> Result<bool> {
        Ok(false)
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()>;
}

impl Plan {
    pub fn kind(&self) -> DatasetKind {
        self.inputs.iter().map(|input| input.reader.kind()).max().unwrap_or(DatasetKind::Upload)
    }

    /// Starts `database` from the one source that is a DuckDB file, if it allows that, and says which it was.
    pub fn adopt_one(&self, database: &Path, loaders: &mut [Loader<'_>]) -> Result<Option<usize>> {
        let mut candidates = self.inputs.iter().enumerate().filter(|(_, input)| input.reader.has_any_type());
        let (Some((index, input)), None) = (candidates.next(), candidates.next()) else { return Ok(None) };
        let adopted = input.reader.adopt(database, &mut loaders[index]);
        Ok(adopted.map_err(|error| error.reading(input.shown()))?.then_some(index))
    }
}

impl Input {
    pub fn shown(&self) -> &Path {
        self.reader.path()
    }

    pub fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        self.reader.read(loader).map_err(|error| error.reading(self.shown()))
    }
}
