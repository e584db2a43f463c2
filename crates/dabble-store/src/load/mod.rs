//! Loads sources into one DuckDB file.

mod assemble;
mod companion;
mod containers;
mod dry_run;
mod identity;
mod job;
mod live;
mod loader;
pub mod names;
mod place;
mod plan;
mod spellings;
mod storage;
mod typing;
mod write;

use std::collections::BTreeMap;
use std::path::Path;

pub use companion::Companion;
pub use containers::Members;
use dabble_core::knowledge::Document;
use dabble_core::sql::path_literal;
use dabble_core::{At, Error, ErrorKind, Note, Result, Table, WorkDir, stop_if_cancelled, threads};
pub use dry_run::DryRun;
use duckdb::Connection;
pub use identity::Identity;
pub use job::{Job, LoadOptions, OnProgress, Progress};
pub use live::LiveOptions;
pub use loader::{Added, Declared, DeclaredKey, Loader, StagedTable, TablePath};
pub use place::Place;
pub use plan::{Input, LoginCheck, Plan, Reader};
pub use storage::Storage;
pub use typing::{ColumnType, Evidence};
pub use write::{Merge, PIECE_BYTES, Pieces, RowWriter, Schema};

use crate::db::{self, open_offline};
use crate::{FileInPlace, Link, allow_paths, limits};

/// What the dataset being built is attached as.
pub const CATALOG: &str = "dabble_dataset";

/// DuckDB's share of the 1 GiB that a load may use on two cores. Past it, DuckDB spills to disk.
pub const MEMORY_BYTES: u64 = 600 << 20;

/// Each has threads of its own, but may wait for a server, or have a part that only one thread can read.
const SOURCES_AT_ONCE: usize = 2;

/// `docs/performance.md` has the reasons for each.
const SETTINGS: &str = "SET write_buffer_row_group_count = 1; SET checkpoint_threshold = '1TB'; \
    SET max_vacuum_tasks = 0";
/// Compressing text would be most of the cost of writing. A wide table needs it, since its columns are mostly empty.
const PLAIN_TEXT: &str = "SET disabled_compression_methods = 'dict_fsst,fsst,dictionary,zstd'";

/// What a load made.
#[derive(Default)]
pub struct Loaded {
    pub tables: Vec<Table>,
    pub companions: Vec<Table>,
    pub notes: Vec<Note>,
    /// The S3 and remote tables, by name.
    pub links: BTreeMap<String, Link>,
    /// The files of the tables that are views, by name.
    pub in_place: BTreeMap<String, Vec<FileInPlace>>,
    pub places: BTreeMap<String, Place>,
    pub readme_sheets: Vec<Document>,
}

/// Builds `database` from the plan's inputs. Temporary files go into `temp_dir`. `home` is that of the store that will
/// keep it.
pub fn build(
    plan: &Plan,
    options: &LoadOptions,
    database: &Path,
    temp_dir: &Path,
    home: Option<&Path>,
) -> Result<Loaded> {
    let unpacked = WorkDir::create(temp_dir, "unpacked-")?;
    let plan = &containers::unpack_all(plan, &Job::new(options, unpacked.path()))?;
    let mut storage = Storage::for_plan(plan);
    loop {
        // A failing source stops the others, but must not cancel the caller's token.
        let own_options = LoadOptions {
            cancel: options.cancel.child_token(),
            ..options.clone()
        };
        let work = WorkDir::create(temp_dir, "load-")?;
        let job = Job::new(&own_options, work.path()).with_storage(storage, home);
        let built = build_once(plan, &job, database, work.path());
        match job.restart_with.into_inner() {
            Some(needed) => storage = needed,
            None => return built,
        }
        std::fs::remove_file(database).writing(database)?;
    }
}

fn build_once(plan: &Plan, job: &Job<'_>, database: &Path, temp_dir: &Path) -> Result<Loaded> {
    let db = open_offline(job.duckdb_bytes(), temp_dir)?;
    db.execute_batch(SETTINGS).map_err(db::error)?;
    // DuckDB 1.5 has no such setting, and waits for the disk.
    _ = db.execute_batch("SET fsync_mode = 'none'");
    write::feed::register(&db).map_err(db::error)?;
    set_threads(&db, job, Threads::Callers)?;
    let mut loaders = plan
        .inputs
        .iter()
        .map(|_| Ok(Loader::new(job, db.try_clone().map_err(db::error)?)))
        .collect::<Result<Vec<_>>>()?;

    let copied_whole = plan.copy_one_as_database(database, &mut loaders)?;
    // The file is renamed into place only when whole, so a write-ahead log would protect nothing.
    db.execute_batch(&format!(
        "ATTACH {} AS {CATALOG} (RECOVERY_MODE 'no_wal_writes'{})",
        path_literal(database),
        job.storage.load_options(copied_whole.is_some()),
    ))
    .map_err(db::error)?;
    let pending = plan
        .inputs
        .iter()
        .zip(&mut loaders)
        .enumerate()
        .filter(|(index, _)| Some(*index) != copied_whole);
    let pending: Vec<_> = pending.map(|(_, pair)| pair).collect();
    let (native, decoded): (Vec<_>, Vec<_>) = pending
        .into_iter()
        .partition(|(input, _)| input.reader.has_native_duckdb_types());
    if !job.storage.is_wide() {
        db.execute_batch(PLAIN_TEXT).map_err(db::error)?;
    }
    read_all(decoded, job)?;
    set_threads(&db, job, Threads::Own)?;
    // Parquet and DuckDB files have their text compressed, and a copy without that would be several times their size.
    if !native.is_empty() {
        db.execute_batch("RESET disabled_compression_methods")
            .map_err(db::error)?;
    }
    read_all(native, job)?;
    let failures: Option<Vec<_>> = loaders
        .iter()
        .map(|loader| loader.failure.as_ref())
        .collect();
    if let Some(&first) = failures.as_ref().and_then(|all| all.first()) {
        return Err(first.clone());
    }

    let tables = loaders.iter().flat_map(|loader| &loader.tables);
    let allow = allow_paths(
        tables
            .flat_map(|staged| &staged.in_place)
            .map(FileInPlace::path),
    );
    db.execute_batch(&format!("{allow}; SET enable_external_access = false"))
        .map_err(db::error)?;
    for (input, loader) in plan.inputs.iter().zip(&mut loaders) {
        for step in std::mem::take(&mut loader.deferred_steps) {
            step(loader).map_err(|error| input.blame(error))?;
        }
    }
    set_threads(&db, job, Threads::Callers)?;
    let loaded = assemble::finish(&db, plan, loaders)?;
    db.execute_batch(&format!("CHECKPOINT {CATALOG}; DETACH {CATALOG}"))
        .map_err(db::error)?;
    Ok(loaded)
}

/// Whose threads run DuckDB's statements.
enum Threads {
    /// DuckDB's, for the formats that it reads itself.
    Own,
    /// Only the one that sent the statement. It would otherwise spin on a core that a reader needs, and handing a small
    /// statement to another thread takes longer than running it.
    Callers,
}

fn set_threads(db: &Connection, job: &Job<'_>, threads: Threads) -> Result<()> {
    let count = job.writers();
    let external = match threads {
        Threads::Own => 1,
        Threads::Callers => count,
    };
    db.execute_batch(&format!(
        "SET threads = {count}; SET external_threads = {external}"
    ))
    .map_err(db::error)
}

/// Reads several sources at once, and reports the failure that stopped the rest.
fn read_all(pending: Vec<(&Input, &mut Loader<'_>)>, job: &Job<'_>) -> Result<()> {
    let results = threads::map(
        pending,
        job.threads().min(SOURCES_AT_ONCE),
        |(input, loader)| {
            stop_if_cancelled(job.cancel())?;
            input.read(loader).inspect_err(|_| job.cancel().cancel())
        },
    );
    let failures = results.into_iter().filter_map(Result::err);
    failures
        .min_by_key(|error| error.kind == ErrorKind::Cancelled)
        .map_or(Ok(()), Err)
}

pub fn source_changed_error() -> Error {
    Error::new("it changed while it was being read")
        .hint("wait until it is written, then load it again.")
}

pub fn view_timeout_error() -> Error {
    Error::of(
        ErrorKind::Limit,
        format!("it ran for over {} seconds", limits::VIEW_TIME.as_secs()),
    )
}
