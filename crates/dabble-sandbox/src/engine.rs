//! The locked-down DuckDB inside a worker.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use dabble_core::sql::{ident, literal, path_literal};
use dabble_core::text::{shorten, unknown};
use dabble_core::watchdog::supervise;
use dabble_core::{CancellationToken, Column, Error, ErrorKind, NextStep, Result};
use dabble_store::db::{self, describe, open_offline};
use dabble_store::{allow_paths, guard, limits};
use duckdb::arrow::array::{Array, StructArray};
use duckdb::{Connection, InterruptHandle};

use crate::digest::Digester;
use crate::limits::{too_large, too_much_disk};
use crate::protocol::{DATASET, InputRows, RemoteTable, Reply, Request, Setup};
use crate::rows::size_of_all;
use crate::{Wanted, arrow, columns, scratch, stored_result, values};

/// Rows are sent once they take this much, so that neither end holds a whole chunk of large cells.
const REPLY_BYTES: u64 = 4 << 20;

/// Hidden, so that a query which lists the tables does not find its own result among them. A row group is
/// held in memory until it is full, so they are small.
const SAVING_OPTIONS: &str = "HIDDEN true, ROW_GROUP_SIZE 8192, RECOVERY_MODE 'no_wal_writes'";

pub(super) struct Engine {
    db: Connection,
    setup: Setup,
    /// The dataset's tables and the extra views, in lower case.
    permanent_tables: HashSet<String>,
    scratch: scratch::Attached,
    result: stored_result::Attached,
}

type Emit<'a> = &'a mut dyn FnMut(Reply) -> Result<()>;

/// How much more of a result is wanted.
struct RowBudget {
    rows: u64,
    bytes: u64,
}

impl RowBudget {
    /// Sends those of a chunk's rows that there is room for.
    fn send(&mut self, chunk: &StructArray, emit: Emit<'_>) -> Result<()> {
        let mut rows = Vec::new();
        let mut bytes = 0;
        for index in 0..chunk.len() {
            if self.rows == 0 || self.bytes == 0 {
                break;
            }
            let size = size_of_all(&*rows.push_mut(values::row(chunk, index)?));
            self.rows -= 1;
            self.bytes = self.bytes.saturating_sub(size);
            bytes += size;
            if bytes >= REPLY_BYTES {
                emit(Reply::Rows(std::mem::take(&mut rows)))?;
                bytes = 0;
            }
        }
        if rows.is_empty() {
            Ok(())
        } else {
            emit(Reply::Rows(rows))
        }
    }
}

impl Engine {
    pub fn open(setup: Setup) -> Result<Self> {
        // DuckDB spills at its own limit; the rest of the cap is for what it does not count.
        let db = match &setup.lakes {
            Some(lakes) => lakes.open(setup.memory_bytes / 2, &setup.work)?,
            None => open_offline(setup.memory_bytes / 2, &setup.work)?,
        };
        let scopes = setup
            .lakes
            .iter()
            .flat_map(|lakes| &lakes.scopes)
            .map(|scope| format!(", {}", literal(scope)));
        let attach = format!(
            "ATTACH {} AS {DATASET} (READ_ONLY)",
            path_literal(&setup.database)
        );
        db.execute_batch(&attach).map_err(|error| {
            let hint =
                "empty the cache, or forget the dataset if it is a saved one, and load it again.";
            db::error(error)
                .hint(hint)
                .next_step(NextStep::EmptyCache)
                .reading(&setup.database)
        })?;
        scratch::set_search_path(&db, [])?;
        // Compressing a result takes several times as long as computing it, and buffering it crowds out the query.
        db.execute_batch(
            "SET force_compression = 'uncompressed'; SET write_buffer_row_group_count = 1",
        )
        .map_err(db::error)?;
        db.execute_batch(&format!(
            "SET max_temp_directory_size = '{}B'; SET allowed_directories = [{}, {}{}]; {};
             SET enable_external_access = false; SET lock_configuration = true",
            setup.spill_bytes,
            path_literal(&setup.scratch),
            path_literal(&setup.work),
            scopes.collect::<String>(),
            allow_paths(setup.files.iter().map(PathBuf::as_path)),
        ))
        .map_err(db::error)?;
        let views = setup.extras.views.iter().map(|(name, _)| name);
        let permanent_tables = setup
            .tables
            .iter()
            .chain(views)
            .map(|name| name.to_lowercase())
            .collect();
        Ok(Self {
            db,
            setup,
            permanent_tables,
            scratch: scratch::Attached::default(),
            result: stored_result::Attached::default(),
        })
    }

    pub fn interrupt_handle(&self) -> Arc<InterruptHandle> {
        self.db.interrupt_handle()
    }

    /// Returns the last reply; rows go to `emit` before it.
    pub fn answer(&mut self, request: Request, emit: Emit<'_>) -> Result<Reply> {
        self.scratch.sync(&self.db, &self.setup.scratch)?;
        let answered = match request {
            Request::Query {
                sql,
                max_rows,
                timeout: None,
            } => self.query(&sql, max_rows, emit),
            Request::Query {
                sql,
                max_rows,
                timeout: Some(time),
            } => self.probe(&sql, max_rows, time, emit),
            Request::QueryWithDigest {
                sql,
                max_rows,
                bytes,
            } => self.digested(
                &sql,
                RowBudget {
                    rows: max_rows,
                    bytes,
                },
                emit,
            ),
            Request::Columns { sql, wanted } => self.columns(&sql, &wanted, emit),
            Request::Arrow { sql, file } => self
                .check_and_prepare(&sql)
                .and_then(|columns| arrow::write(&self.db, &sql, &columns, &file))
                .map(|()| Reply::Count(0)),
            Request::Parse { sql } => {
                guard::parse(&self.db, &sql).map(|(node, _)| Reply::Text(node.to_string()))
            }
            Request::Unparse { node } => guard::unparse(&self.db, &node).map(Reply::Text),
            Request::Save {
                name,
                sql,
                input_rows,
                file,
            } => self.save(&name, sql.as_deref(), input_rows, &file),
            Request::ScratchTables => self.scratch.tables(&self.db).map(Reply::Tables),
        };
        let detached = self.result.detach(&self.db);
        answered
            .and_then(|reply| detached.map(|()| reply))
            .map_err(|error| self.translate_error(error))
    }

    fn query(&mut self, sql: &str, max_rows: Option<u64>, emit: Emit<'_>) -> Result<Reply> {
        self.rows(
            sql,
            RowBudget {
                rows: max_rows.unwrap_or(u64::MAX),
                bytes: u64::MAX,
            },
            None,
            emit,
        )
        .map(Reply::Count)
    }

    fn digested(&mut self, sql: &str, room: RowBudget, emit: Emit<'_>) -> Result<Reply> {
        let mut digester = Digester::default();
        let total = self.rows(sql, room, Some(&mut digester), emit)?;
        Ok(Reply::QueryWithDigest(total, digester.finish()))
    }

    fn rows(
        &mut self,
        sql: &str,
        mut room: RowBudget,
        mut digester: Option<&mut Digester>,
        emit: Emit<'_>,
    ) -> Result<u64> {
        let columns = self.check_and_prepare(sql)?;
        let readable = values::readable(sql, &columns);
        emit(Reply::Columns(columns))?;
        let mut total = 0;
        self.each_chunk(&readable, |chunk| {
            digester
                .as_mut()
                .map_or(Ok(()), |digester| digester.add(chunk))?;
            total += chunk.len() as u64;
            room.send(chunk, emit)
        })?;
        Ok(total)
    }

    fn columns(&mut self, sql: &str, wanted: &[Wanted], emit: Emit<'_>) -> Result<Reply> {
        let select = columns::select(sql, &self.check_and_prepare(sql)?, wanted)?;
        self.each_chunk(&select, |chunk| {
            emit(Reply::Rows(vec![columns::pack(chunk)?]))
        })?;
        Ok(Reply::Count(0))
    }

    fn each_chunk(
        &self,
        admitted: &str,
        mut take: impl FnMut(&StructArray) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.db.prepare(admitted).map_err(db::error)?;
        // The iterator that this returns panics on a failure part-way, so the statement is stepped instead.
        _ = statement.stream_arrow([]).map_err(db::error)?;
        while let Some(chunk) = statement.step().map_err(db::error)? {
            take(&chunk)?;
        }
        Ok(())
    }

    fn probe(
        &mut self,
        sql: &str,
        max_rows: Option<u64>,
        time: Duration,
        emit: Emit<'_>,
    ) -> Result<Reply> {
        let handle = self.interrupt_handle();
        match supervise(
            &CancellationToken::new(),
            Some(time),
            move || handle.interrupt(),
            || self.query(sql, max_rows, emit),
        ) {
            (Err(_), true) => Err(Error::new("the query took too long")),
            (answered, _) => answered,
        }
    }

    /// Checks a query, defines the views and macros that it names, and returns its columns.
    fn check_and_prepare(&mut self, sql: &str) -> Result<Vec<Column>> {
        let (_, used) = guard::parse(&self.db, sql)?;
        used.check_is_bound()?;
        for table in &used.tables {
            self.check_table(table)?;
        }
        self.define_views(&used)?;
        self.define_macros(&used)?;
        // Preparing the query itself gives an error that points into the user's own text.
        describe(&self.db, sql)
            .map_err(|wrapped| self.db.prepare(sql).map_or_else(db::error, |_| wrapped))
    }

    /// A query may name the dataset's tables, scratch tables, and a stored result, which is attached now.
    fn check_table(&mut self, table: &str) -> Result<()> {
        let name = table.to_lowercase();
        if self.permanent_tables.contains(&name) {
            Ok(())
        } else if stored_result::Attached::is_result(&name) {
            self.result.attach(&self.db, &self.setup.work, &name)
        } else if self.scratch.names().any(|scratch| scratch == name) {
            Ok(())
        } else {
            Err(self.no_such_table(table))
        }
    }

    /// Views are defined on first use: most queries need none, and one may span thousands of tables.
    fn define_views(&mut self, used: &guard::Used) -> Result<()> {
        let is_used = |name: &str| {
            used.tables
                .iter()
                .any(|table| table.eq_ignore_ascii_case(name))
        };
        let define = |name: &str, select: &str| {
            let create = format!("CREATE VIEW memory.main.{} AS {select}", ident(name));
            self.db.execute_batch(&create).map_err(db::error)
        };
        let Setup {
            lake_views, extras, ..
        } = &mut self.setup;
        // An extra view may read any of the tables in S3.
        let needs_all = used.lists_tables || extras.views.iter().any(|(name, _)| is_used(name));
        while let Some(at) = lake_views
            .iter()
            .position(|(name, _)| needs_all || is_used(name))
        {
            // One that fails is kept for another try.
            let (name, select) = &lake_views[at];
            define(name, select)?;
            lake_views.swap_remove(at);
        }
        for (name, select) in extras.views.extract_if(.., |(name, _)| is_used(name)) {
            define(&name, &select)?;
        }
        Ok(())
    }

    fn define_macros(&mut self, used: &guard::Used) -> Result<()> {
        let macros = &mut self.setup.extras.macros;
        if !macros.iter().any(|(name, _)| used.functions.contains(name)) {
            return Ok(());
        }
        self.db.execute_batch("USE memory").map_err(db::error)?;
        let defined = macros
            .drain(..)
            .try_for_each(|(_, create)| self.db.execute_batch(&create));
        scratch::set_search_path(&self.db, self.scratch.names())?;
        defined.map_err(db::error)
    }

    fn save(
        &mut self,
        name: &str,
        sql: Option<&str>,
        input_rows: Option<InputRows>,
        file: &Path,
    ) -> Result<Reply> {
        let mut parts = Vec::new();
        if let Some(sql) = sql {
            self.check_and_prepare(sql)?;
            parts.push(format!("query({})", literal(sql)));
        }
        parts.extend(input_rows.map(|InputRows { file, columns }| {
            let cells = columns.iter().zip(1..).map(|(column, n)| values::cast_text(&format!("cells[{n}]"), column));
            format!(
                "(SELECT {} FROM read_json({}, format = 'newline_delimited', columns = {{cells: 'VARCHAR[]'}}, \
                 maximum_object_size = {}, hive_partitioning = false))",
                cells.collect::<Vec<_>>().join(", "),
                path_literal(&file),
                limits::VALUE_BYTES / 16,
            )
        }));
        self.db
            .execute_batch(&format!(
                "ATTACH {} AS saving ({SAVING_OPTIONS})",
                path_literal(file)
            ))
            .map_err(db::error)?;
        let create = format!(
            "CREATE TABLE saving.main.{} AS FROM {}",
            ident(name),
            parts.join(" POSITIONAL JOIN ")
        );
        let cap = self.setup.spill_bytes;
        let (rows, outgrown) = self.within_size(file, cap, || {
            self.db.query_row(&create, [], |row| row.get(0))
        });
        let closed = self.db.execute_batch("CHECKPOINT saving");
        self.db.execute_batch("DETACH saving").map_err(db::error)?;
        if outgrown {
            return Err(too_much_disk(cap));
        }
        Ok(Reply::Count(
            rows.and_then(|rows| closed.map(|()| rows))
                .map_err(db::error)
                .map_err(strip_error_position)?,
        ))
    }

    /// Runs `work`, and stops it if `file` grows past `cap`. Also returns whether it did.
    fn within_size<T>(&self, file: &Path, cap: u64, work: impl FnOnce() -> T) -> (T, bool) {
        let outgrown = || file.metadata().is_ok_and(|file| file.len() > cap);
        let handle = self.interrupt_handle();
        let check = move || _ = outgrown().then(|| handle.interrupt());
        (
            supervise(&CancellationToken::new(), Some(Duration::ZERO), check, work).0,
            outgrown(),
        )
    }

    fn no_such_table(&self, table: &str) -> Error {
        let is_meant = |remote: &&RemoteTable| {
            remote.name.eq_ignore_ascii_case(table)
                || remote.name_on_server.eq_ignore_ascii_case(table)
        };
        if let Some(remote) = self.setup.remote_tables.iter().find(is_meant) {
            let message = format!("{} is a remote table", remote.name);
            return Error::of(ErrorKind::Sql, message).hint(format!(
                "query it as {} through run_sql with `on` set to \"{}\"; the result becomes a \
                 scratch table.",
                remote.name_on_server, remote.source
            ));
        }
        let known = self
            .setup
            .tables
            .iter()
            .map(String::as_str)
            .chain(self.scratch.names());
        let error = unknown("table", table, known).recast(ErrorKind::Failed, ErrorKind::Sql);
        if table.contains('/') {
            error.hint("queries cannot read files; load them as sources of the dataset.")
        } else {
            error
        }
    }

    fn translate_error(&self, error: Error) -> Error {
        let says = |sign| error.message.contains(sign);
        match error.kind {
            ErrorKind::Limit | ErrorKind::Sql
                if says("max_temp_directory_size") || says("failed to offload") =>
            {
                too_much_disk(self.setup.spill_bytes)
            }
            ErrorKind::Limit if error.hint.is_none() => too_large(self.setup.memory_bytes),
            ErrorKind::Sql if says("bad_alloc") || says("Failed to allocate") => {
                too_large(self.setup.memory_bytes)
            }
            // This gives a `Limit`, so that the worker restarts with fresh S3 credentials.
            ErrorKind::Sql
                if self.setup.lakes.is_some()
                    && (error.message.starts_with("HTTP") || says("error for HTTP")) =>
            {
                unreadable_lake(error, &self.setup)
            }
            // DuckDB refuses all further work after one of these; a Limit gets a new worker.
            ErrorKind::Sql if says("INTERNAL Error") || says("FATAL Error") => Error::of(
                ErrorKind::Limit,
                shorten(error.message.lines().next().unwrap_or_default(), 500),
            )
            .hint("this is a fault in DuckDB; write the query another way."),
            // DuckDB's own advice is a SET, which a query cannot run.
            ErrorKind::Sql if says("Deprecated lambda arrow") => {
                Error::of(ErrorKind::Sql, "DuckDB no longer takes `->` in a lambda")
                    .hint("write `lambda x: x + 1` for `x -> x + 1`.")
            }
            ErrorKind::Sql if db::IS_BUNDLED => without_icu(error),
            _ => error,
        }
    }
}

/// DuckDB would quote our own statement around the query, and point at the wrong part of it.
fn strip_error_position(mut error: Error) -> Error {
    error.message.truncate(
        error
            .message
            .rfind("\n\nLINE ")
            .unwrap_or(error.message.len()),
    );
    error
}

/// A DuckDB that is compiled in lacks ICU, and its advice to install that cannot be followed in the sandbox.
fn without_icu(error: Error) -> Error {
    let first = error.message.lines().next().unwrap_or_default();
    if ![
        "icu extension",
        "extension 'icu",
        "TIMESTAMP WITH TIME ZONE",
    ]
    .iter()
    .any(|sign| first.contains(sign))
    {
        return error;
    }
    Error::of(ErrorKind::Sql, first.trim_end_matches(':')).hint(
        "this build of dabble has no ICU extension. For dates, cast to TIMESTAMP first, as in `now()::TIMESTAMP::DATE`.",
    )
}

fn unreadable_lake(error: Error, setup: &Setup) -> Error {
    let error = setup
        .lakes
        .iter()
        .fold(error, |error, lakes| lakes.conceal(error));
    Error::of(
        ErrorKind::Limit,
        format!("cannot read S3: {}", shorten(error.message.lines().next().unwrap_or_default(), 400)),
    )
    .hint("check that the store is up and that the keys are set. If its objects have changed, load it again.")
}
