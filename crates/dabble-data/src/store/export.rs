//! Writes a dataset, or a query's result, to a file of the user's through DuckDB.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;

use super::{Store, WorkDir};
use crate::db::{interruptible, open_offline};
use crate::source::{listed_at, walk};
use crate::sql::{ident, literal, path_literal};
use crate::{At, CancellationToken, DatasetHandle, Error, Result, Source, load};

impl Store {
    /// Writes one fully compressed file, with descriptions as comments, that DuckDB 1.5 and later open.
    pub fn export(&self, dataset: &DatasetHandle, out: &Path, cancel: &CancellationToken) -> Result<()> {
        self.check_not_a_source(dataset, out)?;
        if let Some(table) = dataset.links().keys().next() {
            let hint = "load it with --copy if it is in S3, or without `remote=true`; Trino's tables are never copied.";
            return Err(Error::new(format!("the rows of {table} are not on this machine")).hint(hint).writing(out));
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
                    _ = write!(sql, "CREATE TABLE copy.main.{name} AS FROM source.main.{name};");
                    let columns =
                        table.columns.iter().map(|c| ("COLUMN", format!(".{}", ident(&c.name)), &c.description));
                    for (what, column, comment) in columns.chain([("TABLE", String::new(), &table.description)]) {
                        if let Some(comment) = comment {
                            let comment = literal(&comment.replace('\0', ""));
                            _ = write!(sql, "COMMENT ON {what} copy.main.{name}{column} IS {comment};");
                        }
                    }
                }
                sql += "COMMIT;";
            }
            sql + "CHECKPOINT copy; DETACH copy"
        })
    }

    /// Refuses to replace a file that the dataset was made from.
    pub fn check_not_a_source(&self, dataset: &DatasetHandle, out: &Path) -> Result<()> {
        let Some(file) = out.canonicalize().ok().filter(|file| file.is_file()) else { return Ok(()) };
        let mut locations = vec![dataset.database().to_string_lossy().into_owned()];
        let (mut pending, mut seen) = (dataset.sources().to_vec(), HashSet::new());
        while let Some(source) = pending.pop() {
            let Ok(source) = source.parse::<Source>() else { continue };
            match self.named(&source.location) {
                Ok(Some(saved)) if seen.insert(source.location.clone()) => pending.extend_from_slice(saved.sources()),
                _ => locations.push(self.connections.complete(&source, &self.home).unwrap_or(source).location),
            }
        }
        match locations.iter().find(|location| covers(location, &file)) {
            Some(location) => Err(Error::new(format!("it is one of the sources ({location})"))
                .hint("name another file; dabble never changes its sources.")
                .writing(out)),
            None => Ok(()),
        }
    }
}

/// Whether a source's file, folder or glob takes in `file`, which is canonical.
fn covers(location: &str, file: &Path) -> bool {
    let is_file = |path: &Path| path.canonicalize().is_ok_and(|path| path == file);
    match Path::new(location) {
        // Paths are stored whole, so this is a name or a URL.
        path if path.is_relative() => false,
        path if listed_at(path).iter().any(|listed| is_file(listed)) => true,
        // A member may be a link to a file elsewhere.
        path if path.is_dir() => walk(path).is_ok_and(|members| members.iter().any(|member| is_file(member))),
        path if path.exists() => is_file(path),
        _ => glob::glob(location).is_ok_and(|members| members.flatten().any(|member| is_file(&member))),
    }
}

/// Runs the SQL that writes a staged file, and moves that into place.
pub(crate) fn write_through_duckdb(
    spill: &Path,
    out: &Path,
    cancel: &CancellationToken,
    sql: impl FnOnce(&Path) -> String,
) -> Result<()> {
    let out_folder = std::path::absolute(out)?.parent().map(Path::to_owned).unwrap_or_default();
    out_folder.metadata().writing(out)?;
    let beside = WorkDir::create(&out_folder, ".dabble-out-").writing(out)?;
    let staged = beside.path().join("staged");
    let db = open_offline(load::MEMORY_BYTES, spill)?;
    interruptible(&db, cancel, None, || db.execute_batch(&sql(&staged))).0.writing(out)?;
    // A log left by an older database of that name would be replayed into the new one.
    _ = std::fs::remove_file(out.with_added_extension("wal"));
    std::fs::rename(&staged, out).writing(out)
}
