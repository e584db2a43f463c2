//! A result that was computed once. Every page, sort, chart and export of it is read from that copy, in its order.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dabble_core::sql::{ident, path_literal};
use dabble_core::{At, CancellationToken, Column, Error, Result, WorkDir};
use dabble_store::{RESULT_PREFIX, db};
use duckdb::Connection;

use crate::protocol::{Reply, Request};
use crate::rows::CappedRows;
use crate::{Digest, Rows, Sandbox, scratch};

/// Limits on the number and the bytes of the rows that are returned at once. The first row is always returned.
const FIRST_ROWS: u64 = 1_000;
const FIRST_BYTES: u64 = 32 << 20;
/// A result smaller than this does not make the store look for others to drop.
const EVICTION_THRESHOLD_BYTES: u64 = 1 << 20;
/// What a worker attaches a result's file as, while a query reads it.
const CATALOG: &str = "kept";

/// Its file is removed along with the last clone.
#[derive(Clone)]
pub struct StoredResult(Arc<Inner>);

struct Inner {
    sandbox: Arc<Sandbox>,
    file: ResultFile,
    digest: Digest,
}

/// A DuckDB file with one table, in the sandbox's work folder. Queries know the table by the file's name.
struct ResultFile(PathBuf);

impl Sandbox {
    /// Runs a query, and keeps its rows. Also returns the first of them.
    pub fn run_and_store(
        self: &Arc<Self>,
        sql: &str,
        cancel: &CancellationToken,
    ) -> Result<(StoredResult, Rows)> {
        let staged = WorkDir::create(self.work.path(), "saving-")?;
        let (saved, _) = self.write("result", Some(sql), None, &staged, cancel)?;
        self.open_result(&saved, cancel)
    }

    /// Keeps a scratch table's rows as they are now, whatever replaces the table later.
    pub fn store_table(
        self: &Arc<Self>,
        name: &str,
        cancel: &CancellationToken,
    ) -> Result<(StoredResult, Rows)> {
        self.open_result(&scratch::path_of(&self.setup.scratch, name), cancel)
    }

    /// The result in a file that [`StoredResult::save_as`] wrote, with its first rows.
    pub fn open_result(
        self: &Arc<Self>,
        saved: &Path,
        cancel: &CancellationToken,
    ) -> Result<(StoredResult, Rows)> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let file = ResultFile(self.work.path().join(format!(
            "{RESULT_PREFIX}{}",
            NEXT.fetch_add(1, Ordering::Relaxed)
        )));
        link_or_copy(saved, &file.0)?;
        if file
            .0
            .metadata()
            .is_ok_and(|found| found.len() > EVICTION_THRESHOLD_BYTES)
        {
            self.store.make_room_for_result(&file.0);
        }

        let mut held = CappedRows::within(self.options.memory_bytes);
        let bytes = FIRST_BYTES.min(self.options.memory_bytes / 8);
        let request = Request::QueryWithDigest {
            sql: file.select(),
            max_rows: FIRST_ROWS,
            bytes,
        };
        let Reply::QueryWithDigest(total, digest) = self.call(&request, cancel, &mut held)? else {
            return Err(Error::new("the query worker gave no digest"));
        };
        Ok((
            StoredResult(Arc::new(Inner {
                sandbox: self.clone(),
                file,
                digest,
            })),
            Rows { total, ..held.rows },
        ))
    }
}

impl StoredResult {
    /// Of all the rows.
    pub fn digest(&self) -> &Digest {
        &self.0.digest
    }

    /// The sandbox that it came from, which a later switch of datasets does not change.
    pub fn sandbox(&self) -> &Arc<Sandbox> {
        &self.0.sandbox
    }

    /// The query that reads the rows in [`Self::sandbox`].
    pub fn select(&self) -> String {
        self.0.file.select()
    }

    /// The same, ordered by a column. Text is ordered as in a dictionary, and ties keep their order.
    pub fn select_sorted(&self, column: &Column, descending: bool) -> String {
        let collation = if column.is_text() {
            " COLLATE NOCASE.NOACCENT"
        } else {
            ""
        };
        let direction = if descending { "DESC" } else { "ASC" };
        format!(
            "{} ORDER BY {}{collation} {direction} NULLS LAST, row_number() OVER ()",
            self.select(),
            ident(&column.name)
        )
    }

    /// Keeps the rows in a file that outlasts the sandbox.
    pub fn save_as(&self, file: &Path) -> Result<()> {
        link_or_copy(&self.0.file.0, file)
    }
}

/// A result's file never changes, so two names can share it.
fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    std::fs::hard_link(from, to)
        .or_else(|_| std::fs::copy(from, to).map(drop))
        .writing(to)
}

impl ResultFile {
    fn select(&self) -> String {
        format!(
            "FROM {}",
            ident(&self.0.file_name().unwrap_or_default().to_string_lossy())
        )
    }
}

impl Drop for ResultFile {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}

/// In a worker: the result that the current request reads. No other request sees it among the tables.
#[derive(Default)]
pub(super) struct Attached(Option<String>);

impl Attached {
    pub fn is_result(name: &str) -> bool {
        name.strip_prefix(RESULT_PREFIX)
            .is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
    }

    pub fn attach(&mut self, db: &Connection, work: &Path, name: &str) -> Result<()> {
        let file = work.join(name);
        if !file.is_file() {
            return Err(Error::new("that result is no longer kept, since newer ones needed its room")
                .hint("ask again. Results may take as much room as `cache_mb` under [limits] in config.toml."));
        }
        self.detach(db)?;
        db.execute_batch(&format!(
            "ATTACH {} AS {CATALOG} (READ_ONLY)",
            path_literal(&file)
        ))
        .map_err(db::error)?;
        self.0 = Some(name.to_owned());
        let only_table = "SELECT table_name FROM duckdb_tables() WHERE database_name = ?";
        let table: String = db
            .query_row(only_table, [CATALOG], |row| row.get(0))
            .map_err(db::error)?;
        let view = format!(
            "CREATE TEMP VIEW {} AS FROM {CATALOG}.main.{}",
            ident(name),
            ident(&table)
        );
        db.execute_batch(&view).map_err(db::error)
    }

    pub fn detach(&mut self, db: &Connection) -> Result<()> {
        let Some(name) = self.0.take() else {
            return Ok(());
        };
        db.execute_batch(&format!(
            "DROP VIEW IF EXISTS temp.{}; DETACH {CATALOG}",
            ident(&name)
        ))
        .map_err(db::error)
    }
}
