//! SQLite files. Stored values decide a column's type; declared types only hint.

mod script;

use std::path::{Path, PathBuf};

use dabble_core::sql::{ident, literal};
use dabble_core::text::thousands;
use dabble_core::value::{Cell, Scalar, calendar};
use dabble_core::watchdog::supervise;
use dabble_core::{Error, Result};
use dabble_store::DatasetKind;
use dabble_store::limits;
use dabble_store::load::{
    ColumnType, Declared, DeclaredKey, Identity, Job, Loader, Reader, RowWriter, view_timeout_error,
};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

pub(super) use self::script::SCRIPT;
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

    fn uses_add_rows(&self) -> bool {
        true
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

fn read_tables(mut db: Connection, loader: &mut Loader<'_>) -> Result<()> {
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
                // Moves the unique reference in: a connection may change threads, but not be shared.
                let scanned = &mut *db;
                let staged = loader.add_rows(path.clone(), move |rows: &mut RowWriter<'_>| {
                    scan(scanned, name, rows)
                })?;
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

fn sidecar_path(path: &Path, suffix: &str) -> PathBuf {
    // SQLite keeps its journals beside the file itself, not beside a link to it.
    let mut name = path
        .canonicalize()
        .unwrap_or_else(|_| path.to_owned())
        .into_os_string();
    name.push(suffix);
    name.into()
}

fn is_wal_mode(header: &[u8]) -> bool {
    header.get(18) == Some(&2)
}

/// Opens one read-only snapshot, and creates no file beside the source.
fn open(path: &Path, job: &Job<'_>) -> Result<Connection> {
    let header = unpack::head(path, 100)?;
    let journals: Vec<_> = ["-wal", "-journal"]
        .into_iter()
        .filter(|suffix| {
            sidecar_path(path, suffix)
                .metadata()
                .is_ok_and(|file| file.len() > 0)
        })
        .collect();
    if journals.is_empty() {
        check_length(path, &header)?;
    }
    let is_shared = sidecar_path(path, "-shm").exists() && sidecar_path(path, "-wal").exists();
    if is_shared || !is_wal_mode(&header) {
        match snapshot(path, "mode=ro") {
            Err(_) if !journals.is_empty() || is_shared => {}
            opened => return opened,
        }
    }
    if journals.is_empty() {
        return snapshot(path, "immutable=1");
    }
    // Applying a journal means writing, so that happens to a copy.
    let copy = job.temp_path();
    std::fs::write(&copy, [])?;
    for suffix in journals.into_iter().chain([""]) {
        std::io::copy(
            &mut std::fs::File::open(sidecar_path(path, suffix))?,
            &mut std::fs::File::create(sidecar_path(&copy, suffix))?,
        )?;
    }
    snapshot(&copy, "mode=rw")
}

fn snapshot(path: &Path, parameter: &str) -> Result<Connection> {
    let whole = std::path::absolute(path)?;
    let encoded = percent_encoding::percent_encode(
        whole.as_os_str().as_encoded_bytes(),
        percent_encoding::NON_ALPHANUMERIC,
    );
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let flags = if parameter == "mode=rw" {
        flags
    } else {
        (flags - OpenFlags::SQLITE_OPEN_READ_WRITE) | OpenFlags::SQLITE_OPEN_READ_ONLY
    };
    let db = Connection::open_with_flags(format!("file:{encoded}?{parameter}"), flags)
        .map_err(failure)?;
    db.execute_batch("BEGIN").map_err(failure)?;
    db.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))
        .map_err(failure)?;
    Ok(db)
}

/// SQLite reads the missing end of a cut file as zeros, and so may not notice.
fn check_length(path: &Path, header: &[u8]) -> Result<()> {
    let field = |from: usize, to: usize| {
        header
            .get(from..to)
            .map(|bytes| bytes.iter().fold(0, |n, b| n << 8 | u64::from(*b)))
    };
    let page = field(16, 18).map_or(0, |size| if size == 1 { 1 << 16 } else { size });
    let counted = field(28, 32)
        .filter(|_| field(24, 28) == field(92, 96))
        .unwrap_or(1);
    let length = path.metadata()?.len();
    let expected = (page * counted).max(512);
    if length >= expected {
        return Ok(());
    }
    Err(Error::new(format!(
        "it ends at byte {}, but its header promises {}",
        thousands(length),
        thousands(expected)
    ))
    .hint("the file was cut short; copy it again."))
}

fn scan(db: &mut Connection, table: &str, out: &mut RowWriter<'_>) -> Result<()> {
    let mut select = db
        .prepare(&format!("SELECT * FROM {}", ident(table)))
        .map_err(failure)?;
    let mut holds_dates = Vec::new();
    // The statement's own list of columns panics on a name that is not UTF-8.
    for (name, declared) in query_string_pairs(
        db,
        &format!(
            "SELECT name, type FROM pragma_table_xinfo({}) WHERE hidden <> 1",
            literal(table)
        ),
    )? {
        let declared = type_from_declaration(&declared);
        holds_dates.push(matches!(
            declared,
            Some(ColumnType::Date | ColumnType::Timestamp)
        ));
        out.column(&name, declared);
    }
    let mut rows = select.raw_query();
    let mut number = 0;
    while let Some(row) = rows.next().map_err(|error| after_row(error, number))? {
        for (column, &dates) in holds_dates.iter().enumerate() {
            match row.get_ref(column).map_err(failure)? {
                ValueRef::Null => {}
                ValueRef::Integer(value) => out.set(column, Cell::Value(Scalar::Int(value))),
                ValueRef::Real(value) => out.set(column, Cell::Value(Scalar::Float(value))),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes)
                    if bytes.len() > limits::VALUE_BYTES =>
                {
                    return Err(limits::too_large(&format!(
                        "a value in row {}",
                        thousands(number + 1)
                    )));
                }
                ValueRef::Blob(bytes) => out.set(column, Cell::Blob(bytes)),
                ValueRef::Text([]) => out.set(column, Cell::Blank("")),
                ValueRef::Text(bytes) => match dates.then(|| as_date(bytes)).flatten() {
                    Some(date) => out.set(column, date),
                    None => out.set_lossy(column, bytes),
                },
            }
        }
        out.end_row()?;
        number += 1;
    }
    Ok(())
}

fn after_row(error: rusqlite::Error, number: u64) -> Error {
    let error = failure(error);
    if number == 0 {
        error
    } else {
        error.at(format_args!("after row {}", thousands(number)))
    }
}

fn as_date(bytes: &[u8]) -> Option<Cell<'_>> {
    let text = str::from_utf8(bytes).ok()?;
    Some(Cell::Spelled(calendar::parse_iso(text)?, text))
}

/// SQLite's own rules of affinity, and dates, which it stores as text.
fn type_from_declaration(declared: &str) -> Option<ColumnType> {
    let declared = declared.to_ascii_uppercase();
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    if has(&["INT", "BOOL"]) {
        Some(ColumnType::BigInt)
    } else if has(&["CHAR", "CLOB", "TEXT"]) {
        None
    } else if has(&["BLOB"]) {
        Some(ColumnType::Blob)
    } else if has(&["REAL", "FLOA", "DOUB", "NUM", "DEC"]) {
        Some(ColumnType::Double)
    } else if has(&["DATETIME", "TIMESTAMP"]) {
        Some(ColumnType::Timestamp)
    } else if has(&["DATE"]) {
        Some(ColumnType::Date)
    } else {
        None
    }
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
