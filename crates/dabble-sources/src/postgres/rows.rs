//! Decodes the rows that a script gives a table and its descendants.

use std::path::Path;

use dabble_core::Result;
use dabble_core::value::{Cell, Scalar, calendar};
use dabble_core::written::{Mark, WrittenNumber};
use dabble_store::load::{PIECE_BYTES, Pieces, RowWriter};

use super::catalog::{Catalog, Table};
use super::copy::{Block, Segment};
use super::types::Decoder;

/// Rows of the table or of one descendant.
struct Rows<'a> {
    member: &'a Table,
    segment: &'a Segment,
    block: Block,
}

pub(super) fn split<'env>(
    catalog: &'env Catalog,
    family: &[usize],
    spool: &Path,
    pieces: &Pieces<'_, 'env>,
) -> Result<()> {
    let table = &catalog.tables[family[0]];
    let spawn = |piece: Vec<Rows<'env>>| pieces.spawn(move |out| write(table, &piece, out));
    // A script that goes back and forth between its tables has many short segments.
    let mut piece = Vec::new();
    let mut bytes = 0;
    for member in family.iter().map(|index| &catalog.tables[*index]) {
        for segment in &member.segments {
            segment.each_block(spool, |block| {
                bytes += block.bytes.len();
                piece.push(Rows {
                    member,
                    segment,
                    block,
                });
                if bytes < PIECE_BYTES / 2 {
                    return Ok(());
                }
                bytes = 0;
                spawn(std::mem::take(&mut piece))
            })?;
        }
    }
    spawn(piece)
}

/// Writes the rows under the columns of `table`.
fn write(table: &Table, piece: &[Rows<'_>], out: &mut RowWriter<'_>) -> Result<()> {
    let columns: Vec<_> = table.live_columns().map(|(_, column)| column).collect();
    for column in &columns {
        out.column(
            &column.name,
            (!table.is_undefined).then(|| column.kind.column_type()),
        );
    }
    let mut decoder = Decoder::default();
    let mut scratch = Vec::new();
    for Rows {
        member,
        segment,
        block,
    } in piece
    {
        let target = |position: usize| {
            let own = Some(&member.columns[position]).filter(|column| !column.is_dropped)?;
            columns.iter().position(|column| column.name == own.name)
        };
        decoder.style = segment.style.clone();
        let targets: Vec<_> = segment
            .columns
            .iter()
            .map(|position| target(*position))
            .collect();
        let older = member
            .live_columns()
            .filter(|(position, _)| !segment.columns.contains(position));
        let backfills: Vec<_> = older
            .filter_map(|(position, column)| Some((target(position)?, column.backfill.as_ref()?)))
            .collect();
        segment.each_row(block, |row| {
            let mut write = |index: usize, text: &str| {
                if table.is_undefined {
                    out.set(index, untyped_cell(text));
                    return Ok(());
                }
                let column = columns[index];
                decoder
                    .write(&column.kind, text, out, index)
                    .map_err(|error| error.at(format_args!("column {}", column.name)))
            };
            segment
                .format
                .each_field(row, targets.len(), &mut scratch, |field, value| {
                    match (targets[field], value) {
                        (Some(index), Some(text)) => write(index, text),
                        _ => Ok(()),
                    }
                })?;
            backfills
                .iter()
                .try_for_each(|(index, text)| write(*index, text))?;
            out.end_row()
        })?;
    }
    Ok(())
}

/// A value of unknown type, by how Postgres prints each type. A column in which any is text stays as it was printed.
fn untyped_cell(text: &str) -> Cell<'_> {
    let number = || {
        let written =
            WrittenNumber::parse(text).filter(|number| number.plain && !number.is_code)?;
        // Postgres writes an exponent as `e+20`, so `1E5` is a code.
        let is_code = text.contains(['e', 'E']) && !text.contains("e+") && !text.contains("e-");
        written.value(Mark::Point).filter(|_| !is_code)
    };
    let value = match text {
        "t" | "true" => Some(Scalar::Bool(true)),
        "f" | "false" => Some(Scalar::Bool(false)),
        _ => calendar::parse_iso(text).or_else(number),
    };
    value.map_or(Cell::Text(text), |value| Cell::Spelled(value, text))
}
