//! Writes a dataset, or a query's result, to a file of the user's through DuckDB.

use std::fmt::Write;
use std::path::Path;

use dabble_core::sql::{ident, literal, path_literal};
use dabble_core::{At, CancellationToken, Error, Result, WorkDir};

use super::Store;
use crate::db::{self, interruptible, open_offline};
use crate::{DatasetHandle, load};

impl Store {
    /// Writes one fully compressed file, with descriptions as comments, that DuckDB 1.5 and later open.
    pub fn export(
        &self,
        dataset: &DatasetHandle,
        out: &Path,
        cancel: &CancellationToken,
    ) -> Result<()> {
        if let Some(table) = dataset.links().keys().next() {
            let hint = "load a copy of its objects, or load it without `remote=true`. A query engine's tables are never copied.";
            return Err(
                Error::new(format!("the rows of {table} are not on this machine"))
                    .hint(hint)
                    .writing(out),
            );
        }
        write_through_duckdb(self.work_dir()?.path(), out, cancel, |staged| {
            let mut sql = format!(
                "ATTACH {} AS source (READ_ONLY); ATTACH {} AS copy (STORAGE_VERSION 'v1.5.0');",
                path_literal(&dataset.database()),
                path_literal(staged),
            );
            for group in dataset.tables().chunks(100) {
                sql += "BEGIN;";
                for table in group {
                    let name = ident(&table.name);
                    _ = write!(
                        sql,
                        "CREATE TABLE copy.main.{name} AS FROM source.main.{name};"
                    );
                    let columns = table
                        .columns
                        .iter()
                        .map(|c| ("COLUMN", format!(".{}", ident(&c.name)), &c.description));
                    for (what, column, comment) in
                        columns.chain([("TABLE", String::new(), &table.description)])
                    {
                        if let Some(comment) = comment {
                            let comment = literal(&comment.replace('\0', ""));
                            _ = write!(
                                sql,
                                "COMMENT ON {what} copy.main.{name}{column} IS {comment};"
                            );
                        }
                    }
                }
                sql += "COMMIT;";
            }
            sql + "CHECKPOINT copy; DETACH copy"
        })
    }
}

/// Runs the SQL that writes a staged file, and moves that into place.
pub fn write_through_duckdb(
    spill: &Path,
    out: &Path,
    cancel: &CancellationToken,
    sql: impl FnOnce(&Path) -> String,
) -> Result<()> {
    let out_folder = std::path::absolute(out)?
        .parent()
        .map(Path::to_owned)
        .unwrap_or_default();
    out_folder.metadata().writing(out)?;
    let beside = WorkDir::create(&out_folder, ".dabble-out-").writing(out)?;
    let staged = beside.path().join("staged");
    let db = open_offline(load::MEMORY_BYTES, spill)?;
    interruptible(&db, cancel, None, || db.execute_batch(&sql(&staged)))
        .0
        .map_err(db::error)
        .writing(out)?;
    // A log left by an older database of that name would be replayed into the new one.
    _ = std::fs::remove_file(out.with_added_extension("wal"));
    std::fs::rename(&staged, out).writing(out)
}
