//! SQLite files. Stored values decide a column's type; declared types only hint.

mod rows;
mod script;
mod snapshot;

use std::path::{Path, PathBuf};

use dabble_core::sql::literal;
use dabble_core::watchdog::supervise;
use dabble_core::{Error, Result};
use dabble_store::DatasetKind;
use dabble_store::limits;
use dabble_store::load::{Declared, DeclaredKey, Identity, Loader, Reader, view_timeout_error};
use rusqlite::Connection;

use self::rows::Scan;
pub(super) use self::script::SCRIPT;
use self::snapshot::{Snapshot, is_wal_mode, open, sidecar_path};
use crate::kind::FileKind;
use crate::unpack;

pub(super) const FILE: FileKind = FileKind {
    plural: "SQLite files and dumps",
    matches_header: |head| head.starts_with(b"SQLite format 3\0"),
    open: |path, options| {
        options.accept_only(&[], "a SQLite file")?;
        Ok(Box::new(SqliteFile::new(path)))
    },
};

pub(super) struct SqliteFile {
    path: PathBuf,
}

impl SqliteFile {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
        }
    }
}

impl Reader for SqliteFile {
    fn identity(&self) -> Identity {
        Identity::of("sqlite")
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Attached
    }

    fn path(&self) -> &Path {
        &self.path
    }

    fn files(&self) -> Vec<PathBuf> {
        vec![
            self.path.clone(),
            sidecar_path(&self.path, "-wal"),
            sidecar_path(&self.path, "-journal"),
        ]
    }

    fn may_be_left_out(&self) -> bool {
        true
    }

    fn reads_snapshot(&self) -> bool {
        sidecar_path(&self.path, "-shm").exists()
            || unpack::head(&self.path, 20).is_ok_and(|head| !is_wal_mode(&head))
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let file = unpack::decompressed(&self.path, loader.job())?;
        read_tables(open(&file, loader.job())?, loader)
    }
}

fn read_tables(snapshot: Snapshot, loader: &mut Loader<'_>) -> Result<()> {
    let Snapshot { mut db, helpers } = snapshot;
    let listed = query_string_pairs(
        &db,
        "SELECT s.name, l.type FROM sqlite_schema s JOIN pragma_table_list l ON l.name = s.name \
             WHERE s.type IN ('table', 'view') AND l.schema = 'main' AND l.type <> 'shadow' \
             AND s.name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY s.rowid",
    )?;
    for (name, kind) in &listed {
        let job = loader.job();
        let stop = db.get_interrupt_handle();
        let path = vec![name.clone()];
        let limit = (kind == "view").then_some(limits::VIEW_TIME);
        let db = &mut db;
        let (added, timed_out) = supervise(
            job.cancel(),
            limit,
            move || stop.interrupt(),
            || {
                let scan = &Scan::of(db, name)?;
                let helpers = helpers.as_ref().filter(|_| kind == "table");
                // Moves the unique reference in: a connection may change threads, but not be shared.
                let scanned = &mut *db;
                loader.add_pieces(path.clone(), move |pieces| {
                    scan.split(&*scanned, helpers, pieces)
                })?;
                let staged = loader.newest();
                staged.declared = read_keys(db, name, &listed)?;
                staged.declared.is_view = kind == "view";
                Ok(())
            },
        );
        match added {
            Ok(()) => {}
            Err(_) if timed_out => loader.skip_view(&path, view_timeout_error())?,
            Err(error) if kind == "view" => loader.skip_view(&path, error)?,
            Err(Error { message, .. }) if message.starts_with("no such ") && kind == "virtual" => {
                loader.note(format!(
                    "virtual table {name} is left out: it needs an extension ({message})"
                ));
            }
            Err(error) => return Err(error.at(format_args!("table {name}"))),
        }
    }
    Ok(())
}

fn read_keys(db: &Connection, table: &str, tables: &[(String, String)]) -> Result<Declared> {
    let table = literal(table);
    let key = query_string_pairs(
        db,
        &format!("SELECT name, '' FROM pragma_table_info({table}) WHERE pk > 0 ORDER BY pk"),
    )?;
    let mut foreign_keys: Vec<DeclaredKey> = Vec::new();
    let mut list = db
        .prepare(&format!(
            r#"SELECT seq, "table", "from", "to" FROM pragma_foreign_key_list({table}) ORDER BY id DESC, seq"#
        ))
        .map_err(failure)?;
    let mut rows = list.raw_query();
    while let Some(row) = rows.next().map_err(failure)? {
        if row.get::<_, i64>(0).map_err(failure)? == 0 {
            let parent = lossy(row, 1).map_err(failure)?;
            let listed = tables
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(&parent));
            let table = vec![listed.map_or(parent, |(name, _)| name.clone())];
            foreign_keys.push(DeclaredKey {
                columns: Vec::new(),
                table,
                references: Vec::new(),
            });
        }
        if let Some(key) = foreign_keys.last_mut() {
            key.columns.push(lossy(row, 2).map_err(failure)?);
            key.references
                .extend(Some(lossy(row, 3).map_err(failure)?).filter(|name| !name.is_empty()));
        }
    }
    Ok(Declared {
        primary_key: key.into_iter().map(|(name, _)| name).collect(),
        foreign_keys,
        ..Declared::default()
    })
}

fn query_string_pairs(db: &Connection, sql: &str) -> Result<Vec<(String, String)>> {
    let mut select = db.prepare(sql).map_err(failure)?;
    select
        .query_map([], |row| Ok((lossy(row, 0)?, lossy(row, 1)?)))
        .and_then(Iterator::collect)
        .map_err(failure)
}

/// Empty for NULL.
fn lossy(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<String> {
    Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes().unwrap_or_default()).into_owned())
}

/// Converts a SQLite error, and adds a hint.
fn failure(error: rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::{
        DatabaseBusy, DatabaseCorrupt, DatabaseLocked, NotADatabase, OperationInterrupted,
    };
    match error.sqlite_error_code() {
        Some(OperationInterrupted) => Error::cancelled(),
        Some(DatabaseCorrupt | NotADatabase) => {
            Error::new(format!("the file is damaged ({error})"))
                .hint("copy it again, or salvage it with `sqlite3 FILE .recover`.")
        }
        Some(DatabaseBusy | DatabaseLocked) => Error::new("another program has it locked")
            .hint("close that program, or load a copy of the file."),
        _ => Error::new(error.to_string()),
    }
}
