//! Runs readers and keeps nothing. It spares a fuzzer the start of a database for each input.

use std::path::Path;

use dabble_core::Result;
use dabble_core::sql::ident;
use duckdb::Connection;

use super::write::feed;
use super::{CATALOG, Job, LoadOptions, Loader, MEMORY_BYTES, Reader};
use crate::db::{self, open_offline};

pub struct DryRun(Connection);

impl DryRun {
    pub fn new(spill: &Path) -> Result<Self> {
        let db = open_offline(MEMORY_BYTES, spill)?;
        feed::register(&db).map_err(db::error)?;
        db.execute_batch("SET threads = 1").map_err(db::error)?;
        Ok(Self(db))
    }

    pub fn read(&self, reader: &dyn Reader, temp_dir: &Path) -> Result<()> {
        self.reset().map_err(db::error)?;
        let options = LoadOptions::default();
        let job = Job::new(&options, temp_dir);
        let mut loader = Loader::new(&job, self.0.try_clone().map_err(db::error)?);
        reader.read(&mut loader)?;
        let steps = std::mem::take(&mut loader.deferred_steps);
        steps.into_iter().try_for_each(|step| step(&mut loader))
    }

    fn reset(&self) -> duckdb::Result<()> {
        let attached = "SELECT database_name FROM duckdb_databases() WHERE NOT internal AND database_name <> 'memory'";
        let names: Vec<String> = self
            .0
            .prepare(attached)?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let detach: String = names
            .iter()
            .map(|name| format!("DETACH {};", ident(name)))
            .collect();
        self.0
            .execute_batch(&format!("{detach} ATTACH ':memory:' AS {CATALOG}"))
    }
}
