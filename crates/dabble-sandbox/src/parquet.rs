//! Writes a saved result as Parquet, rounding nothing.

use std::path::Path;

use dabble_core::sql::{ident, path_literal};
use dabble_core::{CancellationToken, Column, Result};
use dabble_store::db::{self, describe, open_offline};
use dabble_store::{load, write_through_duckdb};

use crate::values::replace_types;

/// Left to itself, DuckDB writes these integers as DOUBLE.
const AS_DECIMAL: [&str; 2] = ["HUGEINT", "UHUGEINT"];
/// Parquet lacks these, or keeps only a part: no offset of a time, no sign or microseconds of an interval.
const AS_TEXT: [&str; 4] = ["INTERVAL", "TIME WITH TIME ZONE", "BIGNUM", "BIT"];

/// `saved` is a database with the table `result`. Returns a note for each column that became text.
pub(super) fn write(
    saved: &Path,
    spill: &Path,
    out: &Path,
    cancel: &CancellationToken,
) -> Result<Vec<String>> {
    let attach = format!("ATTACH {} AS saved (READ_ONLY)", path_literal(saved));
    let mut items = Vec::new();
    let mut notes = Vec::new();
    for Column {
        name, data_type, ..
    } in columns(&attach, spill)?
    {
        let data_type = data_type.to_string();
        let exact = replace_types(&data_type, &AS_DECIMAL, "DECIMAL(38, 0)");
        let written = replace_types(&exact, &AS_TEXT, "VARCHAR");
        if written != exact {
            notes.push(format!(
                "column {name} is written as text: Parquet has no exact {data_type}"
            ));
        }
        let cast = if written == data_type {
            String::new()
        } else {
            format!("::{written}")
        };
        items.push(format!("{0}{cast} AS {0}", ident(&name)));
    }
    let copy = |parquet: &Path| {
        let storage = load::Storage::for_columns(items.len());
        let settings = storage.settings();
        let groups = storage.export_options();
        let items = items.join(", ");
        let to = path_literal(parquet);
        format!(
            "{settings} {attach}; COPY (SELECT {items} FROM saved.result) TO {to} (FORMAT parquet, COMPRESSION zstd{groups})"
        )
    };
    write_through_duckdb(spill, out, cancel, copy)
        .map(|()| notes)
        .map_err(|mut error| {
            if let Some(cause) = error.message.find("Conversion Error") {
                error.message.drain(..cause);
                return error.hint(
                    "Parquet holds integers of up to 38 digits; cast longer ones to VARCHAR.",
                );
            }
            error
        })
}

fn columns(attach: &str, spill: &Path) -> Result<Vec<Column>> {
    let db = open_offline(load::MEMORY_BYTES, spill)?;
    db.execute_batch(attach).map_err(db::error)?;
    describe(&db, "FROM saved.result")
}
