//! DuckDB's values as JSON that loses nothing.

use base64::Engine;
use dabble_core::sql::{ident, literal};
use dabble_core::value::{Decimal, calendar, spell_float};
use dabble_core::{Column, Error, Result};
use duckdb::arrow::array::{Array, AsArray, StructArray};
use duckdb::arrow::datatypes::{self as arrow, DataType, TimeUnit};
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
    let types: Vec<_> = columns
        .iter()
        .map(|column| carried_type(&column.data_type))
        .collect();
    if columns
        .iter()
        .zip(&types)
        .all(|(column, carried)| column.data_type == *carried && carried != "INTERVAL")
    {
        return sql.to_owned();
    }
    let cells = columns.iter().zip(types).zip(1..).map(|((column, carried), n)| match column.data_type.as_str() {
        "UHUGEINT" | "BIGNUM" => format!("{{{}: #{n}::VARCHAR}}", ident(INTEGER_FIELD)),
        "INTERVAL" => format!(
            "{{{}: [year(#{n}) * 12 + month(#{n}), day(#{n}), (hour(#{n}) * 60 + minute(#{n})) * 60000000 + microsecond(#{n})]}}",
            ident(INTERVAL_FIELD)
        ),
        same if same == carried => format!("#{n}"),
        _ => format!("#{n}::{carried}"),
    });
    format!(
        "SELECT {} FROM query({})",
        cells.collect::<Vec<_>>().join(", "),
        literal(sql)
    )
}

fn carried_type(data_type: &str) -> String {
    replace_types(data_type, &AS_TEXT, "VARCHAR")
}

/// Replaces type names, at any depth, but not the fields or enum values that are spelled like them.
pub(super) fn replace_types(data_type: &str, names: &[&str], by: &str) -> String {
    let (mut carried, mut rest, mut quote) = (String::new(), data_type, None);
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
        DataType::Null => Value::Null,
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::Int8 => get!(Int8Type).into(),
        DataType::Int16 => get!(Int16Type).into(),
        DataType::Int32 => get!(Int32Type).into(),
        DataType::Int64 => get!(Int64Type).into(),
        DataType::UInt8 => get!(UInt8Type).into(),
        DataType::UInt16 => get!(UInt16Type).into(),
        DataType::UInt32 => get!(UInt32Type).into(),
        DataType::UInt64 => get!(UInt64Type).into(),
        DataType::Float32 => number(spell_float(get!(Float32Type))),
        DataType::Float64 => number(spell_float(get!(Float64Type))),
        DataType::Decimal128(_, scale) => number(
            Decimal {
                unscaled: get!(Decimal128Type),
                scale: *scale as u8,
            }
            .to_string(),
        ),
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::LargeUtf8 => array.as_string::<i64>().value(row).into(),
        DataType::Binary => base64::engine::general_purpose::STANDARD
            .encode(array.as_binary::<i32>().value(row))
            .into(),
        DataType::Date32 => calendar::format_date(get!(Date32Type)).into(),
        DataType::Time64(TimeUnit::Nanosecond) => {
            calendar::format_time(get!(Time64NanosecondType).into()).into()
        }
        DataType::Time64(_) => {
            calendar::format_time(i128::from(get!(Time64MicrosecondType)) * 1000).into()
        }
        DataType::Timestamp(unit, zone) => {
            let (ticks, tick_nanos) = match unit {
                TimeUnit::Second => (get!(TimestampSecondType), 1_000_000_000),
                TimeUnit::Millisecond => (get!(TimestampMillisecondType), 1_000_000),
                TimeUnit::Microsecond => (get!(TimestampMicrosecondType), 1_000),
                TimeUnit::Nanosecond => (get!(TimestampNanosecondType), 1),
            };
            calendar::format_timestamp(ticks, tick_nanos, if zone.is_some() { "Z" } else { "" })
                .into()
        }
        DataType::Interval(arrow::IntervalUnit::MonthDayNano) => {
            let span = get!(IntervalMonthDayNanoType);
            calendar::Interval {
                months: span.months,
                days: span.days,
                micros: span.nanoseconds / 1000,
            }
            .to_string()
            .into()
        }
        DataType::List(_) => list(&array.as_list::<i32>().value(row))?,
        DataType::FixedSizeList(..) => list(&array.as_fixed_size_list().value(row))?,
        DataType::Struct(fields) => {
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
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let key = |entry| {
                Ok::<_, Error>(as_text(&cell(entries.column(0), entry)?).unwrap_or_default())
            };
            (0..entries.len())
                .map(|entry| Ok((key(entry)?, cell(entries.column(1), entry)?)))
                .collect::<Result<_>>()?
        }
        DataType::Union(..) => cell(&array.as_union().value(row), 0)?,
        DataType::Dictionary(..) => {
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
    let (name, data_type) = (ident(&column.name), &column.data_type);
    match data_type.as_str() {
        "BLOB" => format!("from_base64({text}) AS {name}"),
        nested
            if nested.ends_with(']')
                || nested.starts_with("STRUCT")
                || nested.starts_with("MAP") =>
        {
            format!("{text}::JSON::{data_type} AS {name}")
        }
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
