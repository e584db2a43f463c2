//! DuckDB's values as JSON that loses nothing.

use base64::Engine;
use dabble_core::sql::{ident, literal};
use dabble_core::value::{Decimal, calendar, spell_float};
use dabble_core::{Column, DataType, Error, Result};
use duckdb::arrow::array::{Array, AsArray, StructArray};
use duckdb::arrow::datatypes::{self as arrow, DataType as ArrowType, TimeUnit};
use serde_json::Value;

/// The types that Arrow would carry wrongly or not at all. They travel as text.
const AS_TEXT: [&str; 6] = [
    "TIME WITH TIME ZONE",
    "UHUGEINT",
    "BIGNUM",
    "BIT",
    "VARIANT",
    "GEOMETRY",
];
/// Marks the text of an integer that no Arrow type holds.
const INTEGER_FIELD: &str = "dabble integer";
/// Marks an interval's months, days and microseconds. Arrow's nanoseconds would overflow past 292 years.
const INTERVAL_FIELD: &str = "dabble interval";

/// The query itself, or one around it that casts what Arrow cannot carry.
pub(super) fn readable(sql: &str, columns: &[Column]) -> String {
    let casts: Vec<_> = columns
        .iter()
        .zip(1..)
        .map(|(column, n)| cast_for_arrow(column, n))
        .collect();
    if casts.iter().all(Option::is_none) {
        return sql.to_owned();
    }
    let cells = casts
        .into_iter()
        .zip(1..)
        .map(|(cast, n)| cast.unwrap_or_else(|| format!("#{n}")));
    format!(
        "SELECT {} FROM query({})",
        cells.collect::<Vec<_>>().join(", "),
        literal(sql)
    )
}

/// The select item for the `n`th column, if Arrow cannot carry it as it is.
fn cast_for_arrow(column: &Column, n: usize) -> Option<String> {
    match &column.data_type {
        DataType::UHugeInt | DataType::BigNum => {
            Some(format!("{{{}: #{n}::VARCHAR}}", ident(INTEGER_FIELD)))
        }
        DataType::Interval => Some(format!(
            "{{{}: [year(#{n}) * 12 + month(#{n}), day(#{n}), \
             (hour(#{n}) * 60 + minute(#{n})) * 60000000 + microsecond(#{n})]}}",
            ident(INTERVAL_FIELD)
        )),
        other => {
            let name = other.to_string();
            let carried = carried_type(&name);
            (carried != name).then(|| format!("#{n}::{carried}"))
        }
    }
}

pub(super) fn carried_type(data_type: &str) -> String {
    replace_types(data_type, &AS_TEXT, "VARCHAR")
}

/// Replaces type names, at any depth, but not the fields or enum values that are spelled like them.
pub(super) fn replace_types(data_type: &str, names: &[&str], by: &str) -> String {
    let mut carried = String::new();
    let mut rest = data_type;
    let mut quote = None;
    while let Some(next) = rest.chars().next() {
        let starts_word =
            quote.is_none() && !carried.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let after = names
            .iter()
            .filter(|_| starts_word)
            .find_map(|name| rest.strip_prefix(name));
        // A geometry may name its coordinate system in brackets.
        let after = after.map(|after| {
            after
                .strip_prefix("('")
                .and_then(|crs| crs.split_once("')"))
                .map_or(after, |(_, a)| a)
        });
        if let Some(after) =
            after.filter(|after| after.is_empty() || after.starts_with([',', ')', '[']))
        {
            carried += by;
            rest = after;
            continue;
        }
        quote = match (quote, next) {
            (None, '"' | '\'') => Some(next),
            (Some(open), _) if open == next => None,
            _ => quote,
        };
        carried.push(next);
        rest = &rest[next.len_utf8()..];
    }
    carried
}

pub(super) fn row(chunk: &StructArray, row: usize) -> Result<Vec<Value>> {
    chunk
        .columns()
        .iter()
        .map(|column| cell(column, row))
        .collect()
}

pub(super) fn cell(array: &dyn Array, row: usize) -> Result<Value> {
    macro_rules! get {
        ($arrow_type:ident) => {
            array.as_primitive::<arrow::$arrow_type>().value(row)
        };
    }
    if array.is_null(row) {
        return Ok(Value::Null);
    }
    Ok(match array.data_type() {
        ArrowType::Null => Value::Null,
        ArrowType::Boolean => array.as_boolean().value(row).into(),
        ArrowType::Int8 => get!(Int8Type).into(),
        ArrowType::Int16 => get!(Int16Type).into(),
        ArrowType::Int32 => get!(Int32Type).into(),
        ArrowType::Int64 => get!(Int64Type).into(),
        ArrowType::UInt8 => get!(UInt8Type).into(),
        ArrowType::UInt16 => get!(UInt16Type).into(),
        ArrowType::UInt32 => get!(UInt32Type).into(),
        ArrowType::UInt64 => get!(UInt64Type).into(),
        ArrowType::Float32 => number(spell_float(get!(Float32Type))),
        ArrowType::Float64 => number(spell_float(get!(Float64Type))),
        ArrowType::Decimal128(_, scale) => number(
            Decimal {
                unscaled: get!(Decimal128Type),
                scale: *scale as u8,
            }
            .to_string(),
        ),
        ArrowType::Utf8 => array.as_string::<i32>().value(row).into(),
        ArrowType::LargeUtf8 => array.as_string::<i64>().value(row).into(),
        ArrowType::Binary => base64::engine::general_purpose::STANDARD
            .encode(array.as_binary::<i32>().value(row))
            .into(),
        ArrowType::Date32 => calendar::format_date(get!(Date32Type)).into(),
        ArrowType::Time64(TimeUnit::Nanosecond) => {
            calendar::format_time(get!(Time64NanosecondType).into()).into()
        }
        ArrowType::Time64(_) => {
            calendar::format_time(i128::from(get!(Time64MicrosecondType)) * 1000).into()
        }
        ArrowType::Timestamp(unit, zone) => {
            let (ticks, tick_nanos) = match unit {
                TimeUnit::Second => (get!(TimestampSecondType), 1_000_000_000),
                TimeUnit::Millisecond => (get!(TimestampMillisecondType), 1_000_000),
                TimeUnit::Microsecond => (get!(TimestampMicrosecondType), 1_000),
                TimeUnit::Nanosecond => (get!(TimestampNanosecondType), 1),
            };
            calendar::format_timestamp(ticks, tick_nanos, if zone.is_some() { "Z" } else { "" })
                .into()
        }
        ArrowType::Interval(arrow::IntervalUnit::MonthDayNano) => {
            let span = get!(IntervalMonthDayNanoType);
            calendar::Interval {
                months: span.months,
                days: span.days,
                micros: span.nanoseconds / 1000,
            }
            .to_string()
            .into()
        }
        ArrowType::List(_) => list(&array.as_list::<i32>().value(row))?,
        ArrowType::FixedSizeList(..) => list(&array.as_fixed_size_list().value(row))?,
        ArrowType::Struct(fields) => {
            let cells = array
                .as_struct()
                .columns()
                .iter()
                .map(|column| cell(column, row))
                .collect::<Result<Vec<_>>>()?;
            match (
                fields.first().map(|field| field.name().as_str()),
                &cells[..],
            ) {
                (Some(INTEGER_FIELD), [digits]) => digits
                    .as_str()
                    .map_or(Value::Null, |digits| number(digits.to_owned())),
                (Some(INTERVAL_FIELD), [parts]) => interval(parts).into(),
                _ => fields
                    .iter()
                    .map(|field| field.name().clone())
                    .zip(cells)
                    .collect(),
            }
        }
        ArrowType::Map(..) => {
            let entries = array.as_map().value(row);
            let key = |entry| {
                Ok::<_, Error>(as_text(&cell(entries.column(0), entry)?).unwrap_or_default())
            };
            (0..entries.len())
                .map(|entry| Ok((key(entry)?, cell(entries.column(1), entry)?)))
                .collect::<Result<_>>()?
        }
        ArrowType::Union(..) => cell(&array.as_union().value(row), 0)?,
        ArrowType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            cell(
                dictionary.values(),
                cell(dictionary.keys(), row)?.as_u64().unwrap_or_default() as usize,
            )?
        }
        other => {
            return Err(Error::new(format!("cannot show a value of type {other}"))
                .hint("cast it to VARCHAR."));
        }
    })
}

fn interval(parts: &Value) -> Option<String> {
    let (months, days, micros) = serde_json::from_value(parts.clone()).ok()?;
    Some(
        calendar::Interval {
            months,
            days,
            micros,
        }
        .to_string(),
    )
}

pub(super) fn list(items: &dyn Array) -> Result<Value> {
    (0..items.len()).map(|item| cell(items, item)).collect()
}

/// NaN and the infinities are no JSON numbers, so they stay text.
fn number(spelled: String) -> Value {
    spelled
        .parse()
        .map_or(Value::String(spelled), Value::Number)
}

/// A cell as plain text: a string without its quotes, anything else as JSON. `None` for NULL.
pub fn as_text(cell: &Value) -> Option<String> {
    match cell {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// The select item that turns [`as_text`] of a cell back into a value of the column.
pub(super) fn cast_text(text: &str, column: &Column) -> String {
    let name = ident(&column.name);
    let data_type = &column.data_type;
    match data_type {
        DataType::Blob => format!("from_base64({text}) AS {name}"),
        DataType::Nested(_) => format!("{text}::JSON::{data_type} AS {name}"),
        _ => format!("{text}::{data_type} AS {name}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_type_names_are_replaced() {
        let nested =
            r#"STRUCT(BIT INTEGER, "a BIT," BIT[], ORBIT ENUM('BIT)'), t TIME WITH TIME ZONE)"#;
        assert_eq!(
            carried_type(nested),
            r#"STRUCT(BIT INTEGER, "a BIT," VARCHAR[], ORBIT ENUM('BIT)'), t VARCHAR)"#
        );
    }
}
