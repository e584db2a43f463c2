//! Result tables: the SQL that a user runs, and the rows that the page asks for again, sorted or in greater number.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use dabble_catalog::{Catalog, CatalogCache};
use dabble_core::text::shorten;
use dabble_core::{Column, Error, Result};
use dabble_sandbox::{Rows, Sandbox, Sink, StoredResult, as_text, for_reading};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Given, Reply, compute_until};
use super::session::Session;
use super::sessions::Visit;

const FIRST_ROWS: u64 = 1_000;
/// What the page gets of a result, however large it is. A download has the rest.
const MAX_ROWS: u64 = 100_000;
const MAX_BYTES: usize = 32 << 20;
const CELL_CHARACTERS: usize = 2_000;
const RESULTS_KEPT: usize = 500;

/// A session's latest results, by number.
#[derive(Default)]
pub struct Results {
    kept: VecDeque<(u64, StoredResult)>,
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
            Some(result) => kept(&session, result)?.sandbox().clone(),
            None => session.state().sandbox.clone(),
        };
        let started = Instant::now();
        let (result, rows) = sandbox.run_and_store(&run.sql, cancel)?;
        // The checks that a planner's query gets.
        let checked = Catalog::new(&sandbox, &CatalogCache::default(), cancel).check(
            &run.sql,
            &rows,
            started.elapsed(),
        );
        let mut table = Shown::of(&rows).finish(
            rows.total,
            Some(session.state().results.run_and_store(result)),
        );
        table["warnings"] = checked.warnings.into();
        Ok(table)
    })
    .await
}

pub async fn rows(session: Visit, Given(more): Given<More>) -> Reply {
    compute_until(session.stoppable(), move |cancel| {
        let result = kept(&session, more.result)?;
        let mut shown = Shown::default();
        let wanted = more.rows.clamp(FIRST_ROWS, MAX_ROWS);
        let total = result.sandbox().stream(
            &select(&result, more.sort),
            Some(wanted),
            cancel,
            &mut shown,
        )?;
        Ok(shown.finish(total, Some(more.result)))
    })
    .await
}

pub fn kept(session: &Session, number: u64) -> Result<StoredResult> {
    let found = session
        .state()
        .results
        .kept
        .iter()
        .find(|(id, _)| *id == number)
        .map(|(_, result)| result.clone());
    found.ok_or_else(|| {
        Error::new("that result is no longer kept").hint("ask again, or reopen the run.")
    })
}

impl Results {
    pub fn run_and_store(&mut self, result: StoredResult) -> u64 {
        self.count += 1;
        self.kept.push_front((self.count, result));
        self.kept.truncate(RESULTS_KEPT);
        self.count
    }

    pub fn clear(&mut self) {
        self.kept.clear();
    }

    pub fn sandboxes(&self) -> impl Iterator<Item = &Arc<Sandbox>> {
        self.kept.iter().map(|(_, result)| result.sandbox())
    }
}

/// The query for a result's rows in that order.
pub fn select(result: &StoredResult, sort: Option<Sort>) -> String {
    let sorted = |Sort { column, descending }| result.select_sorted(column.into(), descending);
    sort.map_or_else(|| result.select(), sorted)
}

impl Shown {
    pub fn of(rows: &Rows) -> Self {
        let mut shown = Self {
            columns: rows.columns.clone(),
            ..Self::default()
        };
        shown.add(&rows.rows);
        shown
    }

    /// `id` is absent for rows that come from a record, and cannot be had again.
    pub fn finish(self, total: u64, id: Option<u64>) -> Value {
        let column = |column: &Column| json!({"name": column.name, "type": column.data_type, "number": column.is_number()});
        json!({
            "id": id,
            "columns": self.columns.iter().map(column).collect::<Vec<_>>(),
            "more": id.is_some() && self.bytes < MAX_BYTES && (self.rows.len() as u64) < total.min(MAX_ROWS),
            "rows": self.rows.iter().map(|row| Value::from_iter(row.iter().map(as_text))).collect::<Value>(),
            "total": total,
            "has_cut_cells": self.has_cut_cells,
        })
    }

    fn add(&mut self, rows: &[Vec<Value>]) {
        for row in rows {
            if self.bytes >= MAX_BYTES {
                return;
            }
            let cells = row.iter().zip(&self.columns).map(|(cell, column)| {
                let cell = for_reading(cell, column);
                let text = as_text(&cell).unwrap_or_default();
                let shown = shorten(&text, CELL_CHARACTERS);
                self.has_cut_cells |= shown != text;
                self.bytes += size_of::<Value>() + shown.len();
                if shown == text {
                    cell.into_owned()
                } else {
                    shown.into()
                }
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
