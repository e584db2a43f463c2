//! DuckDB connections, as loads, exports and the sandbox all need them.

use std::path::Path;
use std::time::Duration;

use duckdb::{Config, Connection};

use crate::sql::literal;
use crate::watchdog::supervise;
use crate::{CancellationToken, Column, Result};

/// An in-memory DuckDB that fetches nothing and reads no stored secret.
pub(crate) fn open_offline(memory_bytes: u64, spill: &Path) -> Result<Connection> {
    open_with(memory_bytes, spill, false)
}

pub(crate) fn open_with(memory_bytes: u64, spill: &Path, allow_unsigned: bool) -> Result<Connection> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
    let mut config = Config::default()
        .with("memory_limit", format!("{memory_bytes}B"))?
        // Each thread needs working memory of its own.
        .with("threads", cores.min(memory_bytes >> 27).max(1).to_string())?
        .with("allow_unsigned_extensions", allow_unsigned.to_string())?
        .with("temp_directory", spill.join("spill").to_string_lossy())?;
    for setting in ["autoinstall_known_extensions", "autoload_known_extensions", "allow_community_extensions"] {
        config = config.with(setting, "false")?;
    }
    let db = Connection::open_in_memory_with_flags(config)?;
    db.execute_batch("SET allow_persistent_secrets = false")?;
    // A build without ICU knows only UTC, and has no such setting.
    _ = db.execute_batch("SET GLOBAL TimeZone = 'UTC'");
    Ok(db)
}

/// Runs `work`, and interrupts `db` once `cancel` fires or `limit` has passed. Also returns whether the limit passed.
pub(crate) fn interruptible<T>(
    db: &Connection,
    cancel: &CancellationToken,
    limit: Option<Duration>,
    work: impl FnOnce() -> T,
) -> (T, bool) {
    let handle = db.interrupt_handle();
    supervise(cancel, limit, move || handle.interrupt(), work)
}

/// A query's columns, under distinct names.
pub(crate) fn describe(db: &Connection, sql: &str) -> Result<Vec<Column>> {
    let mut statement = db.prepare(&format!("DESCRIBE FROM query({})", literal(sql)))?;
    let columns =
        statement.query_map([], |row| Ok(Column { name: row.get(0)?, data_type: row.get(1)?, description: None }));
    Ok(columns?.collect::<Result<_, _>>()?)
}
