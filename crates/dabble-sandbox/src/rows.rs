//! A query's result, whole or as it comes.

use dabble_core::text::bytes;
use dabble_core::{Column, Error, ErrorKind, NextStep, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A query's result. Cells are JSON as the contract has it: exact numbers, ISO dates, base64 for bytes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Value>>,
    /// How many rows the query gave; `rows` may hold only the first.
    pub total: u64,
}

impl Rows {
    pub fn is_cut(&self) -> bool {
        (self.rows.len() as u64) < self.total
    }

    /// Whether two whole results agree, in any order, and apart from the last digits, which depend on the order of a sum.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let cell = |cell: &Value| match cell.as_f64() {
            Some(number) if number.fract() != 0.0 => format!("{number:.10e}"),
            Some(number) if !cell.is_i64() => number.to_string(),
            _ => cell.to_string(),
        };
        let [ours, theirs] = [self, other].map(|result| {
            let mut rows: Vec<Vec<_>> = result
                .rows
                .iter()
                .map(|row| row.iter().map(cell).collect())
                .collect();
            rows.sort();
            rows
        });
        !self.is_cut() && !other.is_cut() && ours == theirs
    }

    pub fn names(&self) -> Vec<&str> {
        self.columns
            .iter()
            .map(|column| column.name.as_str())
            .collect()
    }
}

/// Takes a result as it is computed.
pub trait Sink {
    fn columns(&mut self, columns: Vec<Column>) -> Result<()>;
    fn rows(&mut self, rows: Vec<Vec<Value>>) -> Result<()>;
}

impl Sink for Rows {
    fn columns(&mut self, columns: Vec<Column>) -> Result<()> {
        self.columns = columns;
        Ok(())
    }

    fn rows(&mut self, rows: Vec<Vec<Value>>) -> Result<()> {
        self.rows.extend(rows);
        Ok(())
    }
}

/// Rows that are kept outside the worker, and so need a cap of their own.
pub(super) struct CappedRows {
    pub rows: Rows,
    size: u64,
    most: u64,
}

impl CappedRows {
    pub fn within(memory_bytes: u64) -> Self {
        Self {
            rows: Rows::default(),
            size: 0,
            most: memory_bytes,
        }
    }
}

impl Sink for CappedRows {
    fn columns(&mut self, columns: Vec<Column>) -> Result<()> {
        self.rows.columns(columns)
    }

    fn rows(&mut self, rows: Vec<Vec<Value>>) -> Result<()> {
        self.size += rows.iter().map(size_of_all).sum::<u64>();
        if self.size > self.most {
            let message = format!(
                "the result is too large to hold within the memory limit of {}",
                bytes(self.most)
            );
            return Err(Error::of(ErrorKind::Limit, message).hint(
                "a result of any size can be written to a file. The limit is `memory_mb` under [limits] in config.toml.").next_step(NextStep::WriteResultToFile));
        }
        self.rows.rows(rows)
    }
}

pub(super) fn size_of_all<'a>(cells: impl IntoIterator<Item = &'a Value>) -> u64 {
    /// What the allocator takes for even the shortest text.
    const ALLOCATION: u64 = 32;
    let inside = |cell: &Value| match cell {
        Value::String(text) => ALLOCATION + text.len() as u64,
        Value::Number(_) => ALLOCATION,
        Value::Array(items) => size_of_all(items),
        Value::Object(fields) => {
            size_of_all(fields.values()) + 2 * ALLOCATION * fields.len() as u64
        }
        Value::Null | Value::Bool(_) => 0,
    };
    ALLOCATION
        + cells
            .into_iter()
            .map(|cell| size_of::<Value>() as u64 + inside(cell))
            .sum::<u64>()
}
