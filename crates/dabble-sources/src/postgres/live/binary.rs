//! COPY's binary format, for the types whose text costs the server most to write.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use dabble_core::sql::ident;
use dabble_core::value::calendar::{DAY_MICROS, INFINITE_DATE, INFINITE_TIMESTAMP};
use dabble_core::value::{Cell, Scalar};
use dabble_core::{Error, Result};
use dabble_store::load::RowWriter;

use super::scan::utf8;
use crate::postgres::types::{Decoder, PgType};

/// It comes before the first row: a signature, no flags, and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
/// Postgres counts from 2000, not from 1970.
const EPOCH_DAYS: i32 = 10_957;

/// What to select for a column of the type that `format_type` names so. `None` if it must come as text.
pub(super) fn expression(column: &str, type_name: &str) -> Option<String> {
    let column = ident(column);
    match type_name.split('(').next()? {
        _ if type_name.ends_with("[]") => None,
        "boolean" | "smallint" | "integer" | "bigint" | "real" | "double precision" | "date" | "uuid"
        | "timestamp" | "timestamp with time zone" | "timestamp without time zone"
        // The binary form of these is their text.
        | "text" | "character varying" | "character" | "json" => Some(column),
        "numeric" | "jsonb" => Some(format!("{column}::text")),
        _ => None,
    }
}

/// Writes the row that a message holds. The last message has none. A value that DuckDB could hold only as
/// text sets `needs_text`.
#[inline]
pub(super) fn write_row(
    message: &[u8],
    columns: &[(&str, &PgType)],
    decoder: &mut Decoder,
    out: &mut RowWriter<'_>,
    needs_text: &AtomicBool,
) -> Result<()> {
    let mut rest = message.strip_prefix(HEADER).unwrap_or(message);
    match i16::from_be_bytes(take(&mut rest)?) {
        -1 => return Ok(()),
        fields if fields as usize == columns.len() => {}
        _ => return Err(malformed()),
    }
    for (index, (name, kind)) in columns.iter().enumerate() {
        // NULL has the length -1.
        let Ok(length) = usize::try_from(i32::from_be_bytes(take(&mut rest)?)) else {
            continue;
        };
        let value = rest.split_off(..length).ok_or_else(malformed)?;
        let written = write_value(kind, value, decoder, out, index, needs_text);
        written.map_err(|error| error.at(format_args!("column {name}")))?;
    }
    out.end_row()
}

#[inline]
fn write_value(
    kind: &PgType,
    mut bytes: &[u8],
    decoder: &mut Decoder,
    out: &mut RowWriter<'_>,
    column: usize,
    needs_text: &AtomicBool,
) -> Result<()> {
    let bytes = &mut bytes;
    let value = match kind {
        PgType::Boolean => Scalar::Bool(take(bytes)? != [0]),
        PgType::SmallInt => Scalar::Int(i16::from_be_bytes(take(bytes)?).into()),
        PgType::Integer => Scalar::Int(i32::from_be_bytes(take(bytes)?).into()),
        PgType::BigInt => Scalar::Int(i64::from_be_bytes(take(bytes)?)),
        PgType::Real => Scalar::Float(f32::from_be_bytes(take(bytes)?).into()),
        PgType::Double => Scalar::Float(f64::from_be_bytes(take(bytes)?)),
        PgType::Uuid => Scalar::Uuid(take(bytes)?),
        PgType::Date => Scalar::Date(match i32::from_be_bytes(take(bytes)?) {
            i32::MAX => INFINITE_DATE,
            i32::MIN => -INFINITE_DATE,
            days => days.checked_add(EPOCH_DAYS).ok_or_else(malformed)?,
        }),
        PgType::Timestamp(_) | PgType::TimestampTz(_) => {
            let stored = i64::from_be_bytes(take(bytes)?);
            let is_zoned = matches!(kind, PgType::TimestampTz(_));
            match since_1970(stored) {
                Some(micros) if is_zoned => Scalar::TimestampTz(micros),
                Some(micros) => Scalar::Timestamp(micros),
                None => {
                    needs_text.store(true, Relaxed);
                    return Ok(());
                }
            }
        }
        _ => return decoder.write(kind, utf8(bytes)?, out, column),
    };
    out.set(column, Cell::Value(value));
    Ok(())
}

/// `None` in the last 30 years that Postgres has, which DuckDB lacks.
#[inline]
fn since_1970(micros: i64) -> Option<i64> {
    match micros {
        i64::MAX => Some(INFINITE_TIMESTAMP),
        i64::MIN => Some(-INFINITE_TIMESTAMP),
        _ => micros
            .checked_add(i64::from(EPOCH_DAYS) * DAY_MICROS)
            .filter(|micros| *micros < INFINITE_TIMESTAMP),
    }
}

#[inline]
fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk().ok_or_else(malformed)?;
    *bytes = rest;
    Ok(*taken)
}

#[cold]
fn malformed() -> Error {
    Error::new("the server sent a row that is not in COPY's binary format")
        .hint("leave the tables on the server with `?remote=true`, or load a dump.")
}
