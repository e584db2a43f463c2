//! DuckDB connections, as loads, exports and the sandbox all need them.

use std::path::Path;
use std::time::Duration;

use dabble_core::sql::literal;
use dabble_core::watchdog::supervise;
use dabble_core::{CancellationToken, Column, Error, ErrorKind, Result};
use duckdb::{Config, Connection};

/// Whether DuckDB is compiled in, and so has no ICU.
pub const IS_BUNDLED: bool = cfg!(feature = "bundled");

/// An in-memory DuckDB that fetches nothing and reads no stored secret.
pub fn open_offline(memory_bytes: u64, spill: &Path) -> Result<Connection> {
    open_with(memory_bytes, spill, false)
}

pub fn open_with(memory_bytes: u64, spill: &Path, allow_unsigned: bool) -> Result<Connection> {
    let cores = dabble_core::threads::cores() as u64;
    let settings = [
        ("memory_limit", format!("{memory_bytes}B")),
        // Each thread needs working memory of its own.
        ("threads", cores.min(memory_bytes >> 27).max(1).to_string()),
        ("allow_unsigned_extensions", allow_unsigned.to_string()),
        (
            "temp_directory",
            spill.join("spill").to_string_lossy().into_owned(),
        ),
        ("autoinstall_known_extensions", false.to_string()),
        ("autoload_known_extensions", false.to_string()),
        ("allow_community_extensions", false.to_string()),
    ];
    let config = settings
        .iter()
        .try_fold(Config::default(), |config, (name, value)| {
            config.with(name, value)
        });
    let db = config
        .and_then(Connection::open_in_memory_with_flags)
        .map_err(error)?;
    db.execute_batch("SET allow_persistent_secrets = false")
        .map_err(error)?;
    // A build without ICU knows only UTC, and has no such setting.
    _ = db.execute_batch("SET GLOBAL TimeZone = 'UTC'");
    Ok(db)
}

/// Runs `work`, and interrupts `db` once `cancel` fires or `limit` has passed. Also returns whether the limit passed.
pub fn interruptible<T>(
    db: &Connection,
    cancel: &CancellationToken,
    limit: Option<Duration>,
    work: impl FnOnce() -> T,
) -> (T, bool) {
    let handle = db.interrupt_handle();
    supervise(cancel, limit, move || handle.interrupt(), work)
}

/// A query's columns, under distinct names.
pub fn describe(db: &Connection, sql: &str) -> Result<Vec<Column>> {
    let mut statement = db
        .prepare(&format!("DESCRIBE FROM query({})", literal(sql)))
        .map_err(error)?;
    let columns = statement.query_map([], |row| {
        Ok(Column::new(
            row.get::<_, String>(0)?,
            row.get::<_, String>(1)?,
        ))
    });
    columns.and_then(Iterator::collect).map_err(error)
}

/// Converts a DuckDB error, and gives it a kind.
pub fn error(error: duckdb::Error) -> Error {
    let message = error.to_string();
    let is_io = message.starts_with("IO Error") || message.contains("Could not write");
    if is_io
        && ["No space left", "quota exceeded", "File too large"]
            .iter()
            .any(|sign| message.contains(sign))
    {
        Error::disk_full()
    } else if message.starts_with("INTERRUPT") {
        Error::cancelled()
    } else if message.starts_with("Out of Memory") {
        Error::of(ErrorKind::Limit, message.lines().next().unwrap_or_default())
    } else {
        Error::of(ErrorKind::Sql, message)
    }
}
