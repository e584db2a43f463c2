//! Result tables: the SQL that a user runs, and the rows that the page asks for again, sorted or in greater number.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use dabble_catalog::{Catalog, Memo};
use dabble_core::text::shorten;
use dabble_core::{CancellationToken, Column, Error, ErrorKind, Result};
use dabble_sandbox::{RowSource, Rows, Sandbox, Sink, as_text};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Given, Reply, compute_until};
use super::session::Session;
use super::sessions::Visit;

const FIRST_ROWS: u64 = 1_000;
/// What the page gets of a result, however large it is. A download has the rest.
const MOST_ROWS: u64 = 100_000;
const MOST_BYTES: usize = 32 << 20;
const CELL_CHARACTERS: usize = 2_000;
const RESULTS_KEPT: usize = 500;

/// A session's latest results, by number.
#[derive(Default)]
pub struct Results {
    kept: VecDeque<(u64, RowSource)>,
    count: u64,
}

#[derive(Deserialize)]
pub struct Run {
    sql: String,
    /// The result that this is an edit of, whose dataset it then runs on.
    beside: Option<u64>,
}

#[derive(Deserialize)]
pub struct More {
    result: u64,
    sort: Option<Sort>,
    rows: u64,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Sort {
    column: u16,
    descending: bool,
}

/// The first rows of a result as the page shows them. Cells are text, so that no digit is lost to a double.
#[derive(Default)]
pub struct Shown {
    columns: Vec<Column>,
    rows: Vec<Vec<Value>>,
    bytes: usize,
    has_cut_cells: bool,
}

pub async fn run(session: Visit, Given(run): Given<Run>) -> Reply {
    compute_until(session.stoppable(), move |cancel| {
        let sandbox = match run.beside {
            Some(result) => origin(&session, result)?.sandbox().clone(),
            None => session.state().sandbox.clone(),
        };
        let (origin, mut shown, started) =
            (RowSource::new(sandbox.clone(), run.sql.clone()), Shown::default(), Instant::now());
        let total = sandbox.stream(&run.sql, Some(FIRST_ROWS), cancel, &mut shown)?;
        // The checks that a planner's query gets.
        let rows = Rows { columns: shown.columns.clone(), rows: shown.rows.clone(), total };
        let warnings = Catalog::new(&sandbox, &Memo::default(), cancel).check(&run.sql, &rows, started.elapsed());
        let mut table = shown.finish(total, Some(session.state().results.keep(origin)));
        table["warnings"] = warnings.into();
        Ok(table)
    })
    .await
}

/// All the rows come from one run of the query, since two runs need not order ties alike.
pub async fn rows(session: Visit, Given(more): Given<More>) -> Reply {
    compute_until(session.stoppable(), move |cancel| {
        let (origin, mut shown) = (origin(&session, more.result)?, Shown::default());
        let sql = sorted(&origin, more.sort, cancel)?;
        let total = origin.sandbox().stream(&sql, Some(more.rows.clamp(FIRST_ROWS, MOST_ROWS)), cancel, &mut shown)?;
        Ok(shown.finish(total, Some(more.result)))
    })
    .await
}

pub fn origin(session: &Session, result: u64) -> Result<RowSource> {
    let found = session.state().results.kept.iter().find(|(id, _)| *id == result).map(|(_, origin)| origin.clone());
    found.ok_or_else(|| Error::new("that result is no longer kept").hint("ask again, or reopen the run."))
}

impl Results {
    pub fn keep(&mut self, origin: RowSource) -> u64 {
        self.count += 1;
        self.kept.push_front((self.count, origin));
        self.kept.truncate(RESULTS_KEPT);
        self.count
    }

    pub fn clear(&mut self) {
        self.kept.clear();
    }

    pub fn sandboxes(&self) -> impl Iterator<Item = &Arc<Sandbox>> {
        self.kept.iter().map(|(_, origin)| origin.sandbox())
    }
}

/// The query for a result's rows in that order.
pub fn sorted(origin: &RowSource, sort: Option<Sort>, cancel: &CancellationToken) -> Result<String> {
    let (sandbox, sql) = (origin.sandbox(), origin.sql()?);
    let Some(Sort { column, descending }) = sort else { return Ok(sql.to_owned()) };
    let order = format!("{} {} NULLS LAST", u32::from(column) + 1, if descending { "DESC" } else { "ASC" });
    let around = |sql: &str| format!("SELECT * FROM (\n{sql}\n) ORDER BY {order}");
    let plain = around(sql.trim_end().trim_end_matches(';'));
    match sandbox.parse(&plain, cancel) {
        // A comment may follow the semicolon.
        Err(error) if matches!(error.kind, ErrorKind::Sql | ErrorKind::Refused) => {
            Ok(around(&sandbox.unparse(&sandbox.parse(sql, cancel)?, cancel)?))
        }
        _ => Ok(plain),
    }
}

impl Shown {
    pub fn of(rows: &Rows) -> Self {
        let mut shown = Self { columns: rows.columns.clone(), ..Self::default() };
        shown.add(&rows.rows);
        shown
    }

    /// `id` is absent for rows that come from a record, and cannot be had again.
    pub fn finish(self, total: u64, id: Option<u64>) -> Value {
        let column =
            |column: &Column| json!({"name": column.name, "type": column.data_type, "number": column.is_number()});
        json!({
            "id": id,
            "columns": self.columns.iter().map(column).collect::<Vec<_>>(),
            "more": id.is_some() && self.bytes < MOST_BYTES && (self.rows.len() as u64) < total.min(MOST_ROWS),
            "rows": self.rows.iter().map(|row| Value::from_iter(row.iter().map(as_text))).collect::<Value>(),
            "total": total,
            "has_cut_cells": self.has_cut_cells,
        })
    }

    fn add(&mut self, rows: &[Vec<Value>]) {
        for row in rows {
            if self.bytes >= MOST_BYTES {
                return;
            }
            let cells = row.iter().map(|cell| {
                let text = as_text(cell).unwrap_or_default();
                let shown = shorten(&text, CELL_CHARACTERS);
                self.has_cut_cells |= shown != text;
                self.bytes += size_of::<Value>() + shown.len();
                if shown == text { cell.clone() } else { shown.into() }
            });
            let cells = cells.collect();
            self.rows.push(cells);
        }
    }
}

impl Sink for Shown {
    fn columns(&mut self, columns: Vec<Column>) -> Result<()> {
        self.columns = columns;
        Ok(())
    }

    fn rows(&mut self, rows: Vec<Vec<Value>>) -> Result<()> {
        self.add(&rows);
        Ok(())
    }
}
