//! The tables for rows that are set aside: summaries, and rows that cannot be read.

use dabble_core::Result;
use dabble_core::value::{Cell, Scalar};
use dabble_store::load::{ColumnType, Companion, Loader, RowWriter, TablePath};

use super::records::Record;
use super::table::{Table, TypedColumns};
use super::{Columns, Grid, is_null};
use crate::files::values::{ColumnParser, means_missing};

/// A row with too many fields.
pub(super) struct Rejected {
    pub file: String,
    pub line: u64,
    pub text: String,
}

pub(super) fn load_rejected(
    loader: &mut Loader<'_>,
    path: &TablePath,
    rejected: &[Rejected],
) -> Result<()> {
    let staged = loader.add_rows(path.clone(), |rows: &mut RowWriter<'_>| {
        let [file, line, text] = ["file", "line", "text"].map(|name| rows.column(name, None));
        rejected.iter().try_for_each(|row| {
            rows.set(file, Cell::Text(&row.file));
            rows.set(line, line_number(row.line));
            rows.set(text, Cell::Text(&row.text));
            rows.end_row()
        })
    })?;
    staged.companion = Some(Companion::Rejected);
    Ok(())
}

/// They get the table's columns, then their kind and their place.
pub(super) fn load_summaries(
    loader: &mut Loader<'_>,
    table: &Table<'_>,
    schema: &TypedColumns,
) -> Result<()> {
    let staged = loader.add_rows(table.path.clone(), |rows: &mut RowWriter<'_>| {
        for (name, (_, reading)) in schema.names.iter().zip(&schema.readings) {
            rows.column(name, Some(reading.data_type.clone()));
        }
        let [kind, file, line] = ["kind", "file", "line"].map(|name| rows.column(name, None));
        for ((_, grid), columns) in table.files.iter().zip(&table.columns) {
            let mut records = grid.rows()?;
            let mut record = Record::default();
            while !grid.summaries.is_empty() && records.next(&mut record)? {
                let Some(summary) = grid.summaries.kind_at(record.line) else {
                    continue;
                };
                for (index, (column, reading)) in schema.readings.iter().enumerate() {
                    rows.set(index, cell(grid, columns, &record, *column, reading));
                }
                rows.set(kind, Cell::Text(summary.name()));
                rows.set(file, Cell::Text(&grid.label));
                rows.set(line, line_number(record.line));
                rows.end_row()?;
            }
        }
        Ok(())
    })?;
    // A label among numbers is no news here.
    staged.notes.clear();
    staged.companion = Some(Companion::Totals);
    Ok(())
}

fn cell<'a>(
    grid: &Grid,
    columns: &'a Columns,
    record: &'a Record,
    column: usize,
    reading: &ColumnParser,
) -> Cell<'a> {
    let (text, origin) = grid.dialect.cell(record, columns.origin(column));
    match reading.value_in(&grid.settings, text, origin) {
        _ if is_null(text, &grid.settings) => Cell::Null,
        Some(value) => Cell::Spelled(value, text),
        None if reading.data_type != ColumnType::Text && means_missing(text) => Cell::Null,
        None => Cell::Text(text),
    }
}

fn line_number(line: u64) -> Cell<'static> {
    Cell::Value(Scalar::Int(line as i64))
}
