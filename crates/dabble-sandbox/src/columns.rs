//! A result column by column, for models and charts. Numbers travel as bytes, which costs far less than exact JSON.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dabble_core::sql::literal;
use dabble_core::{CancellationToken, Column, Error, Result};
use duckdb::arrow::array::{ArrayRef, AsArray, StructArray};
use duckdb::arrow::datatypes::Float64Type;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::Request;
use crate::{Sandbox, Sink, check_sql_length};

/// Longer text is carried as its start and its checksum.
const TEXT_CHARACTERS: usize = 200;

/// A column of a query, counted from 0, and the form that it is wanted in.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Wanted {
    /// Of a number, a boolean, a moment (in microseconds since 1970), or a time or interval (in seconds).
    Number(usize),
    Text(usize),
}

/// Some rows of one column.
#[derive(Debug)]
pub enum Cells {
    /// NULL is NaN.
    Numbers(Vec<f64>),
    Text(Vec<Option<String>>),
}

impl Cells {
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(cells) => cells.len(),
            Self::Text(cells) => cells.len(),
        }
    }

    /// `None` for NULL, and in a column of numbers.
    pub fn text(&self, row: usize) -> Option<&str> {
        match self {
            Self::Numbers(_) => None,
            Self::Text(cells) => cells[row].as_deref(),
        }
    }
}

struct Unpacker<'a>(&'a mut dyn FnMut(Vec<Cells>) -> Result<()>);

impl Sandbox {
    /// Hands `take` the wanted columns, some thousands of rows at a time.
    pub fn stream_columns(
        &self,
        sql: &str,
        wanted: &[Wanted],
        cancel: &CancellationToken,
        take: &mut dyn FnMut(Vec<Cells>) -> Result<()>,
    ) -> Result<()> {
        let request = Request::Columns {
            sql: check_sql_length(sql)?,
            wanted: wanted.to_vec(),
        };
        self.call(&request, cancel, &mut Unpacker(take)).map(drop)
    }
}

/// A query around `sql` whose every column is a DOUBLE or a VARCHAR.
pub(super) fn select(sql: &str, columns: &[Column], wanted: &[Wanted]) -> Result<String> {
    let item = |wanted: &Wanted| {
        let (Wanted::Number(index) | Wanted::Text(index)) = *wanted;
        let column = columns
            .get(index)
            .ok_or_else(|| Error::new("the query's columns changed while it was read"))?;
        let cell = format!("#{}", index + 1);
        Ok(match wanted {
            Wanted::Number(_) if column.is_moment() => format!("epoch_us({cell})::DOUBLE"),
            Wanted::Number(_) if column.is_duration() => format!("epoch({cell})::DOUBLE"),
            Wanted::Number(_) => format!("{cell}::DOUBLE"),
            Wanted::Text(_) => format!(
                "CASE WHEN length({cell}::VARCHAR) <= {TEXT_CHARACTERS} THEN {cell}::VARCHAR \
                 ELSE left({cell}::VARCHAR, {TEXT_CHARACTERS}) || '…' || left(md5({cell}::VARCHAR), 12) END"
            ),
        })
    };
    let items = wanted.iter().map(item).collect::<Result<Vec<_>>>()?;
    Ok(format!(
        "SELECT {} FROM query({})",
        items.join(", "),
        literal(sql)
    ))
}

/// A chunk of such a query as one row: a string of bytes for each column of numbers, and an array for each of text.
pub(super) fn pack(chunk: &StructArray) -> Result<Vec<Value>> {
    let pack = |column: &ArrayRef| {
        let Some(numbers) = column.as_primitive_opt::<Float64Type>() else {
            return super::values::list(column);
        };
        let mut bytes = Vec::with_capacity(numbers.len() * 8);
        numbers
            .iter()
            .for_each(|number| bytes.extend_from_slice(&number.unwrap_or(f64::NAN).to_le_bytes()));
        Ok(STANDARD.encode(bytes).into())
    };
    chunk.columns().iter().map(pack).collect()
}

impl Sink for Unpacker<'_> {
    fn columns(&mut self, _: Vec<Column>) -> Result<()> {
        Ok(())
    }

    fn rows(&mut self, chunks: Vec<Vec<Value>>) -> Result<()> {
        let text = |cell| {
            if let Value::String(text) = cell {
                Some(text)
            } else {
                None
            }
        };
        let unpack = |column| match column {
            Value::Array(cells) => Ok(Cells::Text(cells.into_iter().map(text).collect())),
            packed => {
                let bytes = STANDARD.decode(text(packed).unwrap_or_default());
                let bytes = bytes.map_err(|error| {
                    Error::new(format!("cannot read the query's result: {error}"))
                })?;
                Ok(Cells::Numbers(
                    bytes
                        .as_chunks()
                        .0
                        .iter()
                        .copied()
                        .map(f64::from_le_bytes)
                        .collect(),
                ))
            }
        };
        chunks
            .into_iter()
            .try_for_each(|chunk| (self.0)(chunk.into_iter().map(unpack).collect::<Result<_>>()?))
    }
}
