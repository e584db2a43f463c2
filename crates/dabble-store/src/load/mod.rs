//! Loads sources into one DuckDB file.

mod assemble;
mod companion;
mod dry_run;
mod feed;
mod identity;
mod job;
mod live;
mod loader;
pub mod names;
mod place;
mod plan;
mod rows;
mod storage;
mod typing;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

pub use companion::Companion;
use dabble_core::knowledge::Document;
use dabble_core::sql::path_literal;
use dabble_core::{At, Error, ErrorKind, Note, Result, Table, WorkDir};
pub use dry_run::DryRun;
use duckdb::Connection;
pub use identity::Identity;
pub use job::{Job, LoadOptions, OnProgress, Progress};
pub use live::LiveOptions;
pub use loader::{Declared, DeclaredKey, Loader, StagedTable, TablePath};
pub use place::Place;
pub use plan::{Input, Plan, Reader};
pub use rows::RowWriter;
pub use storage::Storage;
pub use typing::{ColumnType, Evidence};

use crate::db::{self, open_offline};
use crate::{Link, limits};

/// What the dataset being built is attached as.
pub const CATALOG: &str = "dabble_dataset";

/// DuckDB's share of the 1 GiB that a load may use. Past it, DuckDB spills to disk.
pub const MEMORY_BYTES: u64 = 600 << 20;

/// What a load made.
#[derive(Default)]
pub struct Loaded {
    pub tables: Vec<Table>,
    pub companions: Vec<Table>,
    pub notes: Vec<Note>,
    /// The S3 and remote tables, by name.
    pub links: BTreeMap<String, Link>,
    pub places: BTreeMap<String, Place>,
    pub readme_sheets: Vec<Document>,
}

/// Builds `database` from the plan's inputs. Temporary files go into `temp_dir`.
pub fn build(
    plan: &Plan,
    options: &LoadOptions,
    database: &Path,
    temp_dir: &Path,
) -> Result<Loaded> {
    let mut storage = Storage::for_plan(plan);
    loop {
        // A failing source stops the others, but must not cancel the caller's token.
        let own_options = LoadOptions {
            cancel: options.cancel.child_token(),
            ..options.clone()
        };
        let work = WorkDir::create(temp_dir, "load-")?;
        let job = Job::new(&own_options, work.path()).with_storage(storage);
        let built = build_once(plan, &job, database, work.path());
        match job.restart_with.into_inner() {
            Some(needed) => storage = needed,
            None => return built,
        }
        std::fs::remove_file(database).writing(database)?;
    }
}

fn build_once(plan: &Plan, job: &Job<'_>, database: &Path, temp_dir: &Path) -> Result<Loaded> {
    let db = open_offline(MEMORY_BYTES, temp_dir)?;
    db.execute_batch(&job.storage.settings())
        .map_err(db::error)?;
    db.register_table_function::<feed::Feed>(feed::FUNCTION)
        .map_err(db::error)?;
    let threads: i64 = db
        .query_row("SELECT current_setting('threads')", [], |row| row.get(0))
        .map_err(db::error)?;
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
        job.storage.options(copied_whole.is_some()),
    ))
    .map_err(db::error)?;
    let pending = plan
        .inputs
        .iter()
        .zip(&mut loaders)
        .enumerate()
        .filter(|(index, _)| Some(*index) != copied_whole);
    let pending: Vec<_> = pending.map(|(_, pair)| pair).collect();
    tune(&db, job.storage, pending.iter().map(|(input, _)| *input))?;
    read_all(pending, job)?;
    let failures: Option<Vec<_>> = loaders
        .iter()
        .map(|loader| loader.failure.as_ref())
        .collect();
    if let Some(&first) = failures.as_ref().and_then(|all| all.first()) {
        return Err(first.clone());
    }

    db.execute_batch(&format!(
        "SET threads = {threads}; SET enable_external_access = false"
    ))
    .map_err(db::error)?;
    for (input, loader) in plan.inputs.iter().zip(&mut loaders) {
        for step in std::mem::take(&mut loader.deferred_steps) {
            step(loader).map_err(|error| error.reading(input.display_path()))?;
        }
    }
    let loaded = assemble::finish(&db, plan, loaders)?;
    db.execute_batch(&format!("CHECKPOINT {CATALOG}; DETACH {CATALOG}"))
        .map_err(db::error)?;
    Ok(loaded)
}

/// `docs/performance.md` has the reasons for each setting.
fn tune<'a>(
    db: &Connection,
    storage: Storage,
    mut inputs: impl Iterator<Item = &'a Input> + Clone,
) -> Result<()> {
    db.execute_batch("SET write_buffer_row_group_count = 1; SET checkpoint_threshold = '1TB'")
        .map_err(db::error)?;
    // Parquet and DuckDB files have their text compressed, and a copy without that would be several times their size.
    // So would a wide table, whose columns are mostly empty.
    if !storage.is_wide()
        && !inputs
            .clone()
            .any(|input| input.reader.has_native_duckdb_types())
    {
        db.execute_batch("SET disabled_compression_methods = 'dict_fsst,fsst,dictionary,zstd'")
            .map_err(db::error)?;
    }
    // While one of DuckDB's own threads takes a feed's rows, the calling thread spins, on the core that the reader
    // needs.
    if inputs.all(|input| input.reader.uses_add_rows()) {
        db.execute_batch("SET threads = 1").map_err(db::error)?;
    }
    Ok(())
}

/// Reads several sources at once, and reports the failure that stopped the rest.
fn read_all(pending: Vec<(&Input, &mut Loader<'_>)>, job: &Job<'_>) -> Result<()> {
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .clamp(1, 4)
        .min(pending.len());
    let queue = Mutex::new(pending.into_iter());
    let next = || queue.lock().ok()?.next();
    let work = || {
        while let Some((input, loader)) = next() {
            input.read(loader).inspect_err(|_| job.cancel().cancel())?;
        }
        Ok(())
    };
    let failures = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        let results = workers.into_iter().map(|worker| {
            worker
                .join()
                .unwrap_or_else(|p| std::panic::resume_unwind(p))
        });
        results.filter_map(Result::err).collect::<Vec<Error>>()
    });
    failures
        .into_iter()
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
