//! Runs untrusted SQL on a dataset. `docs/sandbox.md` says what it may do, and why settings alone would not hold.
//!
//! Internal to dabble: the `dabble` crate is the only stable API.

mod arrow;
mod client;
mod columns;
mod digest;
mod engine;
pub mod errand;
mod limits;
mod parameters;
mod parquet;
mod protocol;
mod reading;
mod remote;
mod rename;
mod rows;
mod scratch;
mod stored_result;
pub mod tree;
mod values;
mod worker;

use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::time::Instant;

use client::WorkerClient;
pub use columns::{Cells, Wanted};
use dabble_core::sql::{self, is_identifier};
use dabble_core::text::nearest;
use dabble_core::{At, CancellationToken, Column, Error, ErrorKind, Result, Table, WorkDir};
use dabble_store::limits::SQL_BYTES;
use dabble_store::{DatasetHandle, Remotes, Store};
pub use digest::Digest;
pub use protocol::Extras;
use protocol::{InputRows, Reply, Request, Setup};
pub use reading::{for_reading, number_for_people};
use rows::CappedRows;
pub use rows::{Rows, Sink};
use serde_json::Value;
pub use stored_result::StoredResult;
use tree::Tree;
pub use values::as_text;
pub use worker::{WORKER_ARGUMENT, run_worker};

/// Where queries run.
#[derive(Debug, Clone)]
pub enum Isolation {
    /// In this program, started with [`WORKER_ARGUMENT`]; it must then call [`run_worker`].
    Worker(PathBuf),
    /// In this process, where a query can outgrow the memory limit.
    None,
}

#[derive(Debug, Clone)]
pub struct SandboxOptions {
    pub isolation: Isolation,
    pub time: Duration,
    pub memory_bytes: u64,
    pub spill_bytes: u64,
}

impl SandboxOptions {
    /// Two minutes a query, half of the machine's memory up to 8 GiB, and 20 GiB of disk.
    pub fn new(isolation: Isolation) -> Self {
        let memory_bytes = (worker::physical_memory() / 2).clamp(1 << 30, 8 << 30);
        Self {
            isolation,
            time: Duration::from_secs(120),
            memory_bytes,
            spill_bytes: 20 << 30,
        }
    }
}

/// One dataset and one folder of scratch tables, open to SELECT alone. The worker starts with the first query.
pub struct Sandbox {
    dataset: DatasetHandle,
    setup: Setup,
    options: SandboxOptions,
    store: Store,
    remotes: Arc<dyn Remotes>,
    // Declared before the folder that the worker spills into, so that it is dropped first.
    worker: Mutex<Option<WorkerClient>>,
    work: WorkDir,
}

impl Sandbox {
    pub fn new(
        dataset: DatasetHandle,
        scratch: &Path,
        extras: Extras,
        options: SandboxOptions,
        store: &Store,
        remotes: Arc<dyn Remotes>,
    ) -> Result<Self> {
        let work = store.work_dir()?;
        let lake_views = dataset
            .links()
            .iter()
            .filter_map(|(name, link)| match link {
                dabble_store::Link::Lake { select, .. } => Some((name.clone(), select.clone())),
                dabble_store::Link::Remote { .. } => None,
            });
        let setup = Setup {
            database: dataset.database(),
            tables: dataset
                .tables_and_companions()
                .map(|table| table.name.clone())
                .collect(),
            files: dataset
                .files_in_place()
                .map(|file| file.path().to_owned())
                .collect(),
            remote_tables: remote::tables(&dataset),
            scratch: scratch.to_owned(),
            work: work.path().to_owned(),
            memory_bytes: options.memory_bytes,
            spill_bytes: options.spill_bytes,
            extras,
            lake_views: lake_views.collect(),
            lakes: None,
        };
        Ok(Self {
            dataset,
            setup,
            options,
            store: store.clone(),
            remotes,
            worker: Mutex::new(None),
            work,
        })
    }

    pub fn dataset(&self) -> &DatasetHandle {
        &self.dataset
    }

    /// Ends the worker, unless a query is using it. The next query starts another.
    pub fn stop_idle_worker(&self) {
        _ = self.worker.try_lock().map(|mut worker| worker.take());
    }

    /// Runs a query to its end, and keeps the first `max_rows` rows.
    pub fn query(
        &self,
        sql: &str,
        max_rows: Option<u64>,
        cancel: &CancellationToken,
    ) -> Result<Rows> {
        let mut held = CappedRows::within(self.options.memory_bytes);
        let total = self.stream(sql, max_rows, cancel, &mut held)?;
        Ok(Rows { total, ..held.rows })
    }

    /// Runs a query with a short timeout that does not kill the worker.
    pub fn probe(&self, sql: &str, time: Duration, cancel: &CancellationToken) -> Result<Rows> {
        let mut rows = Rows::default();
        let request = Request::Query {
            sql: check_sql_length(sql)?,
            max_rows: None,
            timeout: Some(time),
        };
        rows.total = self.call(&request, cancel, &mut rows)?.count();
        Ok(rows)
    }

    /// Returns the number of rows that the query gave. The time that `sink` takes is not counted against it.
    pub fn stream(
        &self,
        sql: &str,
        max_rows: Option<u64>,
        cancel: &CancellationToken,
        sink: &mut dyn Sink,
    ) -> Result<u64> {
        Ok(self
            .call(
                &Request::Query {
                    sql: check_sql_length(sql)?,
                    max_rows,
                    timeout: None,
                },
                cancel,
                sink,
            )?
            .count())
    }

    /// DuckDB's parse tree of one SELECT.
    /// The query is checked against the allow-lists, but may name any table.
    pub fn parse(&self, sql: &str, cancel: &CancellationToken) -> Result<Tree> {
        let tree = self
            .call(
                &Request::Parse {
                    sql: check_sql_length(sql)?,
                },
                cancel,
                &mut Rows::default(),
            )?
            .text();
        serde_json::from_str(&tree).map(Tree).map_err(|_| {
            Error::of(
                ErrorKind::Limit,
                "the query is nested too deeply to examine",
            )
        })
    }

    /// The query without its closing semicolon and any comment after that, so that it can stand inside another.
    pub fn without_terminator<'a>(
        &self,
        sql: &'a str,
        cancel: &CancellationToken,
    ) -> Result<&'a str> {
        const MAX_TRIES: usize = 8;
        let whole = self.parse(sql, cancel)?;
        let starts = sql
            .rmatch_indices(';')
            .take(MAX_TRIES)
            .map(|(at, _)| &sql[..at]);
        let is_whole = |start: &&str| {
            self.parse(start, cancel)
                .is_ok_and(|tree| tree.0 == whole.0)
        };
        Ok(starts.take_while(is_whole).last().unwrap_or(sql))
    }

    pub fn unparse(&self, tree: &Tree, cancel: &CancellationToken) -> Result<String> {
        Ok(self
            .call(
                &Request::Unparse {
                    node: tree.0.to_string(),
                },
                cancel,
                &mut Rows::default(),
            )?
            .text())
    }

    /// Saves a query's rows as a scratch table, in place of any of that name, and returns their number.
    pub fn save(&self, name: &str, sql: &str, cancel: &CancellationToken) -> Result<u64> {
        self.publish(name, Some(sql), None, cancel)
    }

    /// Saves rows as a scratch table, to the right of those of the query `beside`, if there is one.
    /// Each cell is cast to its column's type, which must not come from a user's text.
    pub fn save_rows(
        &self,
        name: &str,
        beside: Option<&str>,
        columns: &[Column],
        rows: impl IntoIterator<Item = Result<Vec<Value>>>,
        cancel: &CancellationToken,
    ) -> Result<u64> {
        let file = tempfile::NamedTempFile::new_in(self.work.path())?;
        let mut out = BufWriter::new(file.as_file());
        for row in rows {
            writeln!(
                out,
                "{{\"cells\":{}}}",
                Value::from_iter(row?.iter().map(values::as_text))
            )?;
        }
        out.flush()?;
        self.publish(
            name,
            beside,
            Some(InputRows {
                file: file.path().to_owned(),
                columns: columns.to_vec(),
            }),
            cancel,
        )
    }

    fn publish(
        &self,
        name: &str,
        sql: Option<&str>,
        input_rows: Option<InputRows>,
        cancel: &CancellationToken,
    ) -> Result<u64> {
        self.check_scratch_name(name)?;
        let staged = WorkDir::create(self.work.path(), "saving-")?;
        let (file, rows) = self.write(name, sql, input_rows, &staged, cancel)?;
        scratch::publish(&file, &self.setup.scratch, name)?;
        Ok(rows)
    }

    fn write(
        &self,
        name: &str,
        sql: Option<&str>,
        input_rows: Option<InputRows>,
        folder: &WorkDir,
        cancel: &CancellationToken,
    ) -> Result<(PathBuf, u64)> {
        let file = folder.path().join("table.duckdb");
        let request = Request::Save {
            name: name.to_owned(),
            sql: sql.map(check_sql_length).transpose()?,
            input_rows,
            file: file.clone(),
        };
        let rows = self.call(&request, cancel, &mut Rows::default())?.count();
        // What the worker's allocator keeps after a large write counts against its limit, and would fail the next
        // query.
        if file
            .metadata()
            .is_ok_and(|found| found.len() > self.options.memory_bytes / 16)
        {
            self.stop_idle_worker();
        }
        Ok((file, rows))
    }

    /// Refuses a name that is no identifier, or that would hide a table.
    pub fn check_scratch_name(&self, name: &str) -> Result<()> {
        let refuse = |why: &str, hint| {
            Err(Error::of(ErrorKind::Usage, format!("cannot save as {name:?}: {why}")).hint(hint))
        };
        if !is_identifier(name) || name.len() > 100 {
            refuse(
                "it is not a plain name",
                "use up to 100 letters, digits and `_`, and start with a letter.",
            )
        } else if self.is_name_taken(name) {
            refuse(
                "the dataset has a table of that name",
                "choose another name; the dataset never changes.",
            )
        } else {
            Ok(())
        }
    }

    fn is_name_taken(&self, name: &str) -> bool {
        self.dataset.table(name).is_some()
            || self.dataset.remote_table(name).is_some()
            || self
                .setup
                .extras
                .views
                .iter()
                .any(|(view, _)| view.eq_ignore_ascii_case(name))
    }

    pub fn scratch_tables(&self, cancel: &CancellationToken) -> Result<Vec<Table>> {
        if scratch::names(&self.setup.scratch).is_empty() {
            return Ok(Vec::new());
        }
        match self.call(&Request::ScratchTables, cancel, &mut Rows::default())? {
            Reply::Tables(tables) => Ok(tables),
            _ => Ok(Vec::new()),
        }
    }

    /// Removes the scratch tables whose names the dataset takes, and returns those names.
    pub fn drop_shadowed(&self) -> Result<Vec<String>> {
        let mut shadowed = scratch::names(&self.setup.scratch);
        shadowed.retain(|name| self.is_name_taken(name));
        for path in shadowed
            .iter()
            .map(|name| scratch::path_of(&self.setup.scratch, name))
        {
            std::fs::remove_file(&path).writing(&path)?;
        }
        Ok(shadowed)
    }

    /// Writes a query's rows as Parquet. The query runs in the sandbox; the file is written outside it.
    /// Returns the number of rows, and notes on the columns that had to be text.
    pub fn export_parquet(
        &self,
        sql: &str,
        out: &Path,
        cancel: &CancellationToken,
    ) -> Result<(u64, Vec<String>)> {
        let staged = WorkDir::create(self.work.path(), "saving-")?;
        let (file, rows) = self.write("result", Some(sql), None, &staged, cancel)?;
        Ok((rows, parquet::write(&file, staged.path(), out, cancel)?))
    }

    /// Returns the request's last reply. A worker is not used again after a timeout, a limit or a broken pipe.
    fn call(
        &self,
        request: &Request,
        cancel: &CancellationToken,
        sink: &mut dyn Sink,
    ) -> Result<Reply> {
        self.dataset.check_unchanged()?;
        let mut slot = self.worker.lock().unwrap_or_else(PoisonError::into_inner);
        let mut worker = match slot.take() {
            Some(worker) => worker,
            None => {
                tracing::debug!("starting a query worker");
                let lakes = self.remotes.lake_access(&self.dataset, cancel)?;
                WorkerClient::start(
                    &Setup {
                        lakes,
                        ..self.setup.clone()
                    },
                    &self.options,
                    cancel,
                )?
            }
        };
        let started = Instant::now();
        let reply = worker
            .call(request, &self.options, cancel, sink)
            .inspect_err(|error| tracing::info!(why = ?error.kind, "ended the query worker"))?;
        let failed = matches!(reply, Reply::Failed(_));
        tracing::debug!(failed, took = ?started.elapsed(), "the query worker replied");
        if !matches!(&reply, Reply::Failed(error) if error.kind == ErrorKind::Limit) {
            *slot = Some(worker);
        }
        // A file that was written meanwhile may have given a mix of old and new rows.
        self.dataset.check_unchanged()?;
        match reply {
            Reply::Failed(error) => {
                let error = self.dataset.explain_damage(request.sql(), error);
                Err(self.suggest_columns(error))
            }
            reply => Ok(reply),
        }
    }

    /// DuckDB suggests only columns of the tables in the query; the one that was meant is often elsewhere.
    fn suggest_columns(&self, error: Error) -> Error {
        let after = ["Referenced column \"", "a column named \""]
            .iter()
            .find_map(|sign| error.message.split_once(sign));
        let Some((wanted, _)) = after.and_then(|(_, after)| after.split_once('"')) else {
            return error;
        };
        let tables = self.dataset.tables();
        let names: BTreeSet<_> = tables
            .iter()
            .flat_map(|table| &table.columns)
            .map(|column| &*column.name)
            .collect();
        let qualified_names = |column| {
            let qualified_names = tables
                .iter()
                .filter(move |table| table.column(column).is_some())
                .take(3);
            qualified_names
                .map(move |table| format!("{}.{}", sql::name(&table.name), sql::name(column)))
        };
        match nearest(wanted, names, 3)
            .into_iter()
            .flat_map(qualified_names)
            .collect::<Vec<_>>()
        {
            near if near.is_empty() => {
                error.hint("no column is called anything like it; DESCRIBE lists a table's.")
            }
            near => error.hint(format!("the nearest columns are {}.", near.join(", "))),
        }
    }
}

fn check_sql_length(sql: &str) -> Result<String> {
    if sql.len() > SQL_BYTES {
        let limit = dabble_core::text::bytes(SQL_BYTES as u64);
        return Err(Error::of(
            ErrorKind::Refused,
            format!("the query is longer than the limit of {limit}"),
        )
        .hint("load long lists of values as a file, and join them."));
    }
    Ok(sql.to_owned())
}
