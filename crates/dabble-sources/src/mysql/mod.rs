//! MySQL and MariaDB: their dumps, read with no server, and (`live/`) the servers themselves.
//!
//! One pass over a script builds a catalog that says where each table's INSERTs lie. Their rows are then decoded from
//! there, on all cores. A dump is not text throughout, since it holds binary values as they are.

mod alter;
mod catalog;
mod create;
mod dates;
mod decode;
mod insert;
mod interpreter;
mod lexer;
#[cfg(feature = "mysql")]
mod live;
mod rows;
mod script;
mod settings;
mod tables;
mod types;
mod values;
mod views;

use std::path::{Path, PathBuf};

use dabble_core::{At, Error, Result};
use dabble_store::DatasetKind;
use dabble_store::load::{Identity, Loader, Reader};
use encoding_rs::Encoding;
pub(crate) use lexer::Tokens;
#[cfg(feature = "mysql")]
pub(crate) use live::SERVER;
pub(crate) use script::has_dump_header;

use self::catalog::Catalog;
use crate::Options;
use crate::sql::{self, ScriptFile};

const RUN_IT: &str =
    "run the script in MySQL, and load that server or what mysqldump writes of it.";

pub(crate) struct Dump {
    path: PathBuf,
    scripts: Vec<PathBuf>,
    /// Overrules the encoding that the scripts declare.
    encoding: Option<&'static Encoding>,
}

impl Dump {
    pub fn new(path: &Path, mut scripts: Vec<PathBuf>, options: &Options) -> Result<Self> {
        options.accept_only(&["dialect", "encoding"], "a MySQL dump")?;
        if scripts.len() > 1 {
            scripts.sort_by_cached_key(|file| sql::running_order(file));
        }
        Ok(Self {
            path: path.to_owned(),
            scripts,
            encoding: options.encoding()?,
        })
    }
}

impl Reader for Dump {
    fn identity(&self) -> Identity {
        Identity::of("mysql dump").with_each("encoding", self.encoding.map(Encoding::name))
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Attached
    }

    fn path(&self) -> &Path {
        &self.path
    }

    fn files(&self) -> Vec<PathBuf> {
        self.scripts.clone()
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let job = loader.job();
        // Where it can be, text is decoded value by value, which leaves the binary values whole.
        let by_value = self
            .encoding
            .filter(|encoding| settings::is_safe_to_split(encoding));
        let mut catalog = Catalog::default();
        for path in &self.scripts {
            ScriptFile::open(path, self.encoding.filter(|_| by_value.is_none()), job)
                .and_then(|script| interpreter::run(script, by_value, &mut catalog, job))
                .reading(path)?;
        }
        if catalog.tables.is_empty() && !catalog.is_from_dump {
            return Err(sql::creates_no_table());
        }
        tables::load(catalog, loader)
    }
}

/// The error for a statement whose effect on the data only a server can work out.
fn needs_mysql(what: impl std::fmt::Display) -> Error {
    Error::new(format!("dabble cannot evaluate {what} without MySQL")).hint(RUN_IT)
}
