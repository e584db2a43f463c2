//! Writes a result as an Arrow stream, rounding nothing, in the types that data frames work best with.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::sync::Arc;

use arrow_ipc::writer::StreamWriter;
use dabble_core::sql::{ident, literal};
use dabble_core::{CancellationToken, Column, DataType, Error, Result};
use dabble_store::db;
use duckdb::Connection;
use duckdb::arrow::compute::cast;
use duckdb::arrow::datatypes::{DataType as ArrowType, Field, Schema, TimeUnit};
use duckdb::arrow::error::ArrowError;
use duckdb::arrow::record_batch::RecordBatch;

use crate::protocol::Request;
use crate::values::{carried_type, replace_types};
use crate::{Rows, StoredResult};

const WIDEST_INTEGER: &str = "DECIMAL(38, 0)";

/// One column of the stream.
struct Item {
    expression: String,
    /// DuckDB has no such type, so the expression gives microseconds.
    is_duration: bool,
}

impl StoredResult {
    /// Writes all the rows to a new file, in Arrow's IPC stream format.
    pub fn write_arrow(&self, file: &Path, cancel: &CancellationToken) -> Result<()> {
        let request = Request::Arrow {
            sql: self.select(),
            file: file.to_owned(),
        };
        self.sandbox()
            .call(&request, cancel, &mut Rows::default())
            .map(drop)
    }
}

/// In a worker. `sql` is run more than once, so it has to be the query of a stored result.
pub(super) fn write(db: &Connection, sql: &str, columns: &[Column], file: &Path) -> Result<()> {
    let from = format!("FROM query({})", literal(sql));
    let holds_for_all = |condition: String| {
        let check = format!("SELECT bool_and({condition}) IS NOT false {from}");
        db.query_row(&check, [], |row| row.get(0))
            .map_err(db::error)
    };
    let items = columns
        .iter()
        .map(|column| Item::of(column, holds_for_all))
        .collect::<Result<Vec<_>>>()?;
    let expressions = Vec::from_iter(items.iter().map(|item| item.expression.as_str()));
    let mut statement = db
        .prepare(&format!("SELECT {} {from}", expressions.join(", ")))
        .map_err(db::error)?;
    _ = statement.stream_arrow([]).map_err(db::error)?;

    let given = statement.schema();
    let fields = columns
        .iter()
        .zip(&items)
        .zip(given.fields())
        .map(|((column, item), field)| {
            let data_type = if item.is_duration {
                ArrowType::Duration(TimeUnit::Microsecond)
            } else {
                field.data_type().clone()
            };
            Field::new(&column.name, data_type, true)
        });
    let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
    let mut writer =
        StreamWriter::try_new(BufWriter::new(File::create(file)?), &schema).map_err(unwritten)?;
    while let Some(chunk) = statement.step().map_err(db::error)? {
        let arrays = chunk
            .columns()
            .iter()
            .zip(schema.fields())
            .map(|(array, field)| cast(array, field.data_type()));
        arrays
            .collect::<Result<_, _>>()
            .and_then(|arrays| RecordBatch::try_new(schema.clone(), arrays))
            .and_then(|batch| writer.write(&batch))
            .map_err(unwritten)?;
    }
    writer.finish().map_err(unwritten)
}

impl Item {
    /// `holds_for_all` tells whether no row makes a condition false.
    fn of(column: &Column, holds_for_all: impl Fn(String) -> Result<bool>) -> Result<Self> {
        let name = ident(&column.name);
        let cast_to = |data_type: &str| Self {
            expression: format!("{name}::{data_type}"),
            is_duration: false,
        };
        let survives = |expression: String| {
            holds_for_all(format!("{name} IS NULL OR TRY({expression}) IS NOT NULL"))
        };
        Ok(match &column.data_type {
            // Every sum of integers has such a type, and nearly every one fits 64 bits.
            DataType::HugeInt | DataType::UHugeInt => {
                if survives(format!("{name}::BIGINT"))? {
                    cast_to("BIGINT")
                } else if survives(format!("{name}::{WIDEST_INTEGER}"))? {
                    cast_to(WIDEST_INTEGER)
                } else {
                    cast_to("VARCHAR")
                }
            }
            // A month has no fixed length, so an interval with months stays one.
            DataType::Interval
                if holds_for_all(format!("year({name}) = 0 AND month({name}) = 0"))? =>
            {
                Self {
                    expression: format!("epoch_us({name})"),
                    is_duration: true,
                }
            }
            other => {
                let own = other.to_string();
                let carried = carried_type(&own);
                let as_decimals = replace_types(&carried, &["HUGEINT"], WIDEST_INTEGER);
                if as_decimals == own {
                    Self {
                        expression: name,
                        is_duration: false,
                    }
                } else if as_decimals == carried || survives(format!("{name}::{as_decimals}"))? {
                    cast_to(&as_decimals)
                } else {
                    cast_to(&replace_types(&carried, &["HUGEINT"], "VARCHAR"))
                }
            }
        })
    }
}

fn unwritten(error: ArrowError) -> Error {
    match error {
        ArrowError::IoError(_, cause) => cause.into(),
        other => Error::new(format!("cannot write the rows as Arrow: {other}"))
            .hint("cast the column to VARCHAR."),
    }
}
