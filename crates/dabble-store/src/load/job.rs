use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use dabble_core::{At, CancellationToken, Error, ErrorKind, Result, stop_if_cancelled, threads};

use super::{MEMORY_BYTES, Storage};
use crate::LiveOptions;

/// What each core adds to a load's peak, at most.
const BYTES_PER_THREAD: u64 = 512 << 20;
/// DuckDB's part of that. Past it, DuckDB spills to disk.
const DUCKDB_BYTES_PER_THREAD: u64 = MEMORY_BYTES / 2;

/// The options of a load, and its progress.
#[derive(Clone, Default)]
pub struct LoadOptions {
    /// Run Postgres dumps through a throwaway Postgres server instead of reading them.
    pub restore: bool,
    /// Fail on a folder's unreadable file or ambiguous column, instead of warning.
    pub strict: bool,
    /// Copy large Parquet files too, so that the dataset no longer needs them.
    pub copy_files: bool,
    pub live: LiveOptions,
    /// Past two, a load uses only as many cores as this has room for. `None` for two.
    pub memory_bytes: Option<u64>,
    pub cancel: CancellationToken,
    pub on_progress: Option<OnProgress>,
}

pub type OnProgress = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

/// How far a load has come, over all of its sources.
#[derive(Debug, Clone, Copy)]
pub struct Progress<'a> {
    /// The table or file being read.
    pub item: &'a str,
    pub rows: u64,
    pub bytes: u64,
}

/// What the readers of one load share.
pub struct Job<'a> {
    pub options: &'a LoadOptions,
    temp_dir: &'a Path,
    /// That of the store, whose files do not last. `None` for a load that is not stored.
    home: Option<&'a Path>,
    threads: usize,
    pub(super) storage: Storage,
    /// Set once a table turns out to need another layout.
    pub(super) restart_with: OnceLock<Storage>,
    serial: AtomicU64,
    rows: AtomicU64,
    bytes: AtomicU64,
}

impl<'a> Job<'a> {
    /// `temp_dir` is a folder for temporary files, which the caller removes.
    pub fn new(options: &'a LoadOptions, temp_dir: &'a Path) -> Self {
        let affordable = options.memory_bytes.unwrap_or(0) / BYTES_PER_THREAD;
        Self {
            options,
            temp_dir,
            home: None,
            threads: threads::cores().min(affordable.max(2) as usize),
            storage: Storage::for_columns(0),
            restart_with: OnceLock::new(),
            serial: 0.into(),
            rows: 0.into(),
            bytes: 0.into(),
        }
    }

    pub fn cancel(&self) -> &CancellationToken {
        &self.options.cancel
    }

    /// How many threads may read at once.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How many may write.
    pub(super) fn writers(&self) -> usize {
        self.storage
            .memory_for_one_thread()
            .map_or(self.threads, |_| 1)
    }

    pub(super) fn duckdb_bytes(&self) -> u64 {
        let usual = DUCKDB_BYTES_PER_THREAD * self.threads.max(2) as u64;
        self.storage.memory_for_one_thread().unwrap_or(usual)
    }

    pub(super) fn with_storage(self, storage: Storage, home: Option<&'a Path>) -> Self {
        Self {
            storage,
            home,
            ..self
        }
    }

    /// Whether the dataset may depend on the file with this canonical path.
    pub fn may_read_in_place(&self, file: &Path) -> bool {
        let is_outside = |folder: &Path| {
            folder
                .canonicalize()
                .is_ok_and(|folder| !file.starts_with(folder))
        };
        !self.options.copy_files && self.home.is_some_and(is_outside) && is_outside(self.temp_dir)
    }

    /// To be called before a table is written, and the sooner the better: if the database is not laid out for so many
    /// columns, this stops the load, which then starts again.
    pub fn make_room_for(&self, columns: usize) -> Result<()> {
        self.require(self.storage.grown_for(columns, 0))
    }

    /// The same for a batch of rows.
    pub(super) fn make_room_for_bytes(&self, bytes: usize) -> Result<()> {
        self.require(self.storage.grown_for(0, bytes))
    }

    /// The error is that of cancelling, since no reader may take it for a fault of its file.
    fn require(&self, storage: Storage) -> Result<()> {
        if storage == self.storage {
            return Ok(());
        }
        _ = self.restart_with.set(storage);
        Err(Error::cancelled())
    }

    /// Whether a folder may load without the member that failed so. The fault must be the file's own.
    pub fn tolerates(&self, error: &Error) -> bool {
        use ErrorKind::{Failed, Limit, Sql};
        !self.options.strict && matches!(error.kind, Failed | Limit | Sql)
    }

    /// Counts work done. This is also where a reader learns that it should stop.
    pub fn report(&self, item: &str, rows: u64, bytes: u64) -> Result<()> {
        stop_if_cancelled(self.cancel())?;
        if let Some(on_progress) = &self.options.on_progress {
            let rows = self.rows.fetch_add(rows, Relaxed) + rows;
            let bytes = self.bytes.fetch_add(bytes, Relaxed) + bytes;
            on_progress(Progress { item, rows, bytes });
        }
        Ok(())
    }

    /// A path that nothing uses yet, and that is removed when the load ends.
    pub fn temp_path(&self) -> PathBuf {
        self.temp_dir
            .join(self.serial.fetch_add(1, Relaxed).to_string())
    }

    pub fn temp_file(&self) -> Result<(PathBuf, BufWriter<File>)> {
        let path = self.temp_path();
        let file = File::create(&path).writing(&path)?;
        Ok((path, BufWriter::with_capacity(1 << 16, file)))
    }

    /// A name that no final table name can equal.
    pub fn table_name(&self) -> String {
        format!("dabble #{}", self.serial.fetch_add(1, Relaxed))
    }
}
