//! The means to reach the tables of a dataset whose rows are elsewhere.

use std::fmt;
use std::path::{Path, PathBuf};

use dabble_core::sql::path_literal;
use dabble_core::{CancellationToken, Error, NextStep, Result, conceal};
use duckdb::Connection;
use serde::{Deserialize, Serialize};

use crate::DatasetHandle;
use crate::db::open_with;
use crate::load::Plan;

/// What queries need of the drivers. A dataset keeps only the addresses of its links, so these also find the secrets.
pub trait Remotes: Send + Sync {
    /// For all of the dataset's tables that are read in place, with the keys as they are now. `None` if it has none.
    fn lake_access(
        &self,
        dataset: &DatasetHandle,
        cancel: &CancellationToken,
    ) -> Result<Option<LakeAccess>>;

    /// The plan whose one table, called `name`, is what the server at `address` answers to a SELECT.
    fn query_plan(&self, address: &str, sql: &str, name: &str) -> Result<Plan>;
}

/// What a DuckDB needs to read some prefixes. It holds keys: it goes to a worker over its pipe, and nowhere else.
#[derive(Clone, Serialize, Deserialize)]
pub struct LakeAccess {
    pub extension: PathBuf,
    pub may_be_unsigned: bool,
    pub scopes: Vec<String>,
    /// They create the secrets, and set the proxy.
    pub statements: Vec<String>,
    pub secrets: Vec<String>,
}

impl LakeAccess {
    /// A DuckDB that can read the prefixes, and is yet to be locked.
    pub fn open(&self, memory_bytes: u64, spill: &Path) -> Result<Connection> {
        let db = open_with(memory_bytes, spill, self.may_be_unsigned)?;
        db.execute_batch(&format!("LOAD {}", path_literal(&self.extension)))
            .map_err(|error| {
                Error::new(format!("cannot load DuckDB's httpfs extension: {error}"))
                    .hint("load a copy of the objects, which needs no extension.")
                    .next_step(NextStep::Copy)
            })?;
        // DuckDB's own message would quote the statement, keys and all.
        let refused = |_| {
            Error::new("DuckDB refuses the settings for S3")
                .hint("check the endpoint, or load a copy of the objects.")
                .next_step(NextStep::Copy)
        };
        self.statements
            .iter()
            .try_for_each(|statement| db.execute_batch(statement))
            .map_err(refused)?;
        Ok(db)
    }

    pub fn conceal(&self, error: Error) -> Error {
        conceal(error, &self.secrets)
    }
}

impl fmt::Debug for LakeAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LakeAccess").field(&self.scopes).finish()
    }
}
