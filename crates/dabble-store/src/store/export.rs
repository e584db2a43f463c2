//! Writes a dataset, or a query's result, to a file of the user's through DuckDB.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use dabble_core::sql::{ident, literal, path_literal};
use dabble_core::text::some_of;
use dabble_core::{At, CancellationToken, Error, Result, WorkDir};

use super::Store;
use crate::db::{self, interruptible, open_offline};
use crate::{DatasetHandle, load};

/// The name of an unused sequence, by which a file that [`Store::export`] wrote is known.
const EXPORT_MARK: &str = "written by dabble";

impl Store {
    /// Refuses to replace a file that is neither an earlier export nor has mostly the dataset's tables.
    pub fn check_replaceable(&self, dataset: &DatasetHandle, out: &Path) -> Result<()> {
        if !out
            .metadata()
            .is_ok_and(|file| file.is_file() && file.len() > 0)
        {
            return Ok(());
        }
        let work = self.work_dir()?;
        let db = open_offline(load::MEMORY_BYTES, work.path())?;
        let read = || -> duckdb::Result<Vec<String>> {
            db.execute_batch(&format!(
                "ATTACH {} AS old (TYPE duckdb, READ_ONLY)",
                path_literal(out)
            ))?;
            db.prepare("SELECT table_name FROM information_schema.tables UNION ALL SELECT sequence_name FROM duckdb_sequences()")?
                .query_map([], |row| row.get(0))?
                .collect()
        };
        let cause = match read() {
            Ok(names) => {
                let lost: Vec<_> = names
                    .iter()
                    .filter(|name| dataset.table(name).is_none())
                    .collect();
                if names.iter().any(|name| name == EXPORT_MARK)
                    || lost.len() * 2 < names.len().max(1)
                {
                    return Ok(());
                }
                format!("it is another database, with {}", some_of(&lost, 5))
            }
            Err(_) => "it exists, and is no database that can be opened".to_owned(),
        };
        Err(Error::new(cause)
            .hint("name another file, or remove this one first.")
            .writing(out))
    }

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
        dataset.check_is_copy()?;
        let work = self.work_dir()?;
        let views = views_of(dataset, work.path())?;
        let mut tables: Vec<_> = dataset.tables_and_companions().collect();
        tables.retain(|table| !views.contains_key(&table.name));
        write_through_duckdb(work.path(), out, cancel, |staged| {
            let widths = tables.iter().map(|table| table.columns.len());
            let storage = load::Storage::for_columns(widths.max().unwrap_or(0));
            let mut sql = format!(
                "{} ATTACH {} AS source (READ_ONLY); ATTACH {} AS copy (STORAGE_VERSION 'v1.5.0'{});
                 CREATE SEQUENCE copy.main.{};",
                storage.settings(),
                path_literal(&dataset.database()),
                path_literal(staged),
                storage.export_options(),
                ident(EXPORT_MARK),
            );
            for group in tables.chunks(100) {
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
            sql += "USE copy;";
            for (name, create) in views {
                let mark = literal(load::Companion::MARK);
                _ = write!(sql, "{create}; COMMENT ON VIEW {} IS {mark};", ident(&name));
            }
            sql + "USE memory; CHECKPOINT copy; DETACH copy"
        })
    }
}

/// The statement that creates each of a dataset's views, by name.
fn views_of(dataset: &DatasetHandle, spill: &Path) -> Result<BTreeMap<String, String>> {
    let db = open_offline(load::MEMORY_BYTES, spill)?;
    let read = || {
        let path = path_literal(&dataset.database());
        db.execute_batch(&format!("ATTACH {path} (READ_ONLY)"))?;
        db.prepare("SELECT view_name, sql FROM duckdb_views() WHERE NOT internal")?
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<duckdb::Result<_>>()
    };
    read().map_err(db::error)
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
