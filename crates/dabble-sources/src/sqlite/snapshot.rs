//! Opens a SQLite file so that all that is read from it is of one moment.

use std::path::{Path, PathBuf};

use dabble_core::text::thousands;
use dabble_core::{Error, Result};
use dabble_store::load::{Job, PIECE_BYTES};
use rusqlite::{Connection, OpenFlags};

use super::failure;
use crate::pool::Pool;
use crate::unpack;

pub(super) struct Snapshot {
    pub db: Connection,
    /// More connections that see the same rows, if the file is large enough to need them.
    pub helpers: Option<Pool<Connection>>,
}

pub(super) fn sidecar_path(path: &Path, suffix: &str) -> PathBuf {
    // SQLite keeps its journals beside the file itself, not beside a link to it.
    let mut name = path
        .canonicalize()
        .unwrap_or_else(|_| path.to_owned())
        .into_os_string();
    name.push(suffix);
    name.into()
}

pub(super) fn is_wal_mode(header: &[u8]) -> bool {
    header.get(18) == Some(&2)
}

/// Opens one read-only snapshot, and creates no file beside the source.
pub(super) fn open(path: &Path, job: &Job<'_>) -> Result<Snapshot> {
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
    let snapshot = |path: &Path, parameter, helpers| {
        let db = connect(path, parameter)?;
        let is_large = path.metadata()?.len() > 2 * PIECE_BYTES as u64;
        let helpers = (0..helpers)
            .filter(|_| is_large)
            .map_while(|_| connect(path, parameter).ok());
        Ok(Snapshot {
            db,
            helpers: Pool::of(helpers),
        })
    };
    if is_shared || !is_wal_mode(&header) {
        // A reader keeps writers out of the file, but not out of its log, where a second reader would see more.
        let helpers = if is_wal_mode(&header) {
            0
        } else {
            job.threads()
        };
        match snapshot(path, "mode=ro", helpers) {
            Err(_) if !journals.is_empty() || is_shared => {}
            opened => return opened,
        }
    }
    if journals.is_empty() {
        return snapshot(path, "immutable=1", job.threads());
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
    snapshot(&copy, "mode=rw", job.threads())
}

fn connect(path: &Path, parameter: &str) -> Result<Connection> {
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
