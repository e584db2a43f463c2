//! Writes a normalized copy of a table's files: one standard CSV, with values as DuckDB spells them.

use std::io::Write;

use dabble_core::Result;
use dabble_core::value::Scalar;
use dabble_core::written::Mark;
use dabble_store::load::{ColumnType, Job};

use super::records::Record;
use super::survey::{Role, role};
use super::{Columns, Grid, is_null};
use crate::files::values::ColumnParser;

pub(super) struct NormalizedCsvWriter<'a, W> {
    pub out: W,
    /// The columns to write, by their place in the table.
    pub readings: &'a [(usize, ColumnParser)],
    pub longest_row: usize,
}

impl<W: Write> NormalizedCsvWriter<'_, W> {
    /// Appends the rows of data above the line `end`.
    pub fn append(
        &mut self,
        grid: &Grid,
        columns: &Columns,
        end: Option<u64>,
        job: &Job<'_>,
    ) -> Result<()> {
        let mut records = grid.rows()?;
        let mut record = Record::default();
        let origins: Vec<_> = self
            .readings
            .iter()
            .map(|(column, _)| columns.origin(*column))
            .collect();
        let mut row = Vec::new();
        while end.is_none_or(|end| records.line() < end) && records.next(&mut record)? {
            if role(grid, &record) != Role::Data {
                continue;
            }
            row.clear();
            for ((_, reading), origin) in self.readings.iter().zip(&origins) {
                let (text, origin) = grid.dialect.cell(&record, *origin);
                match reading.data_type {
                    // Quotes keep a row of one NULL from being a blank line.
                    _ if is_null(text, &grid.settings) => row.extend_from_slice(b"\"\""),
                    ColumnType::Text => quote(text, &mut row),
                    // DuckDB reads these as they are written.
                    _ if reading.plain && grid.settings.decimal != Some(Mark::Comma) => {
                        quote(text.trim(), &mut row)
                    }
                    _ => quote(
                        &reading
                            .value_in(&grid.settings, text, origin)
                            .map(spell)
                            .unwrap_or_default(),
                        &mut row,
                    ),
                }
                row.push(b',');
            }
            row.pop();
            row.push(b'\n');
            self.longest_row = self.longest_row.max(row.len());
            self.out.write_all(&row)?;
            if record.line.is_multiple_of(4096) {
                job.report(&grid.label, 0, 0)?;
            }
        }
        Ok(())
    }
}

/// DuckDB does not read a duration in the spelling of ISO 8601.
fn spell(value: Scalar) -> String {
    match value {
        Scalar::Interval(interval) => format!("{} microseconds", interval.micros),
        other => other.spell(),
    }
}

pub(in crate::files) fn quote(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    for part in text.split_inclusive('"') {
        out.extend_from_slice(part.as_bytes());
        out.extend(part.ends_with('"').then_some(b'"'));
    }
    out.push(b'"');
}
