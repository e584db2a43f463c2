//! What pandas and Arrow write in a file's footer: an index that is stored nowhere else, and which integers are
//! durations or periods.

use base64::Engine;
use dabble_core::sql::ident;
use duckdb::arrow::datatypes::{DataType, Schema, TimeUnit};
use parquet::file::metadata::FileMetaData;
use serde::Deserialize;

use super::Corrections;

#[derive(Default, Deserialize)]
struct Frame {
    index_columns: Vec<serde_json::Value>,
    columns: Vec<FrameColumn>,
}

#[derive(Deserialize)]
struct FrameColumn {
    field_name: Option<String>,
    numpy_type: Option<String>,
}

/// Without a name it only counts the rows, and is not read.
#[derive(Deserialize)]
struct RangeIndex {
    name: String,
    start: i64,
    stop: i64,
    step: i64,
}

/// `columns` are the names and types that DuckDB reads. Returns those whose nanoseconds are read as microseconds.
pub(super) fn correct(
    footer: &FileMetaData,
    schema: &Schema,
    columns: &[(String, String)],
    corrections: &mut Corrections,
    notes: &mut Vec<String>,
) -> Vec<String> {
    let frame: Frame = entry(footer, "pandas")
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default();
    let mut types: Vec<_> = frame
        .columns
        .into_iter()
        .filter_map(|column| column.field_name.zip(column.numpy_type))
        .collect();
    types.retain(|(_, numpy_type)| {
        numpy_type.starts_with("timedelta") || numpy_type.starts_with("period")
    });

    for field in schema.fields() {
        match field.data_type() {
            // Arrow knows the unit in which they were stored, so it comes first.
            DataType::Duration(unit) => types.insert(
                0,
                (
                    field.name().clone(),
                    format!("timedelta64[{}]", unit_name(*unit)),
                ),
            ),
            nested if nested.to_string().contains("Duration(") => {
                notes.push(format!(
                    "column {} is {nested}, and its durations are read as counts",
                    field.name()
                ));
            }
            _ => {}
        }
    }

    let mut shortened = Vec::new();
    for (name, stored) in columns {
        let Some((_, numpy_type)) = types.iter().find(|(field, _)| field == name) else {
            continue;
        };
        let column = format!("file.{}", ident(name));
        let (kind, unit) = numpy_type
            .trim_end_matches(']')
            .split_once('[')
            .unwrap_or_default();
        let converted = match (kind, stored.as_str()) {
            ("timedelta64", "BIGINT") => {
                shortened.extend((unit == "ns").then(|| name.clone()));
                duration(&column, unit)
            }
            ("timedelta64", "TIME" | "TIME WITH TIME ZONE") => {
                Some(format!("to_microseconds(epoch_us({column}))"))
            }
            ("period", "BIGINT") => period_start(&column, unit),
            _ => continue,
        };
        match converted {
            Some(value) => corrections
                .replaced
                .push(format!("{value} AS {}", ident(name))),
            None => notes.push(format!(
                "column {name} is pandas' {numpy_type}, and is read as the number that it stores"
            )),
        }
    }

    let has_column = |name: &str| {
        columns
            .iter()
            .any(|(own, _)| own.eq_ignore_ascii_case(name))
    };
    for index in frame
        .index_columns
        .iter()
        .filter_map(|index| RangeIndex::deserialize(index).ok())
    {
        let RangeIndex {
            name, start, step, ..
        } = &index;
        // A program that dropped rows may have kept the footer.
        if index.rows() == Some(footer.num_rows()) && !has_column("file_row_number") {
            let name = &if has_column(name) {
                format!("{name}_index")
            } else {
                name.clone()
            };
            corrections.added.push(format!(
                "{start} + {step} * file.file_row_number AS {}",
                ident(name)
            ));
        }
    }
    shortened
}

impl RangeIndex {
    fn rows(&self) -> Option<i64> {
        let span = self.stop.checked_sub(self.start)?;
        Some(span.checked_div(self.step)? + i64::from(span % self.step != 0))
    }
}

/// Empty if the footer has none.
pub(super) fn arrow_schema(footer: &FileMetaData) -> Schema {
    entry(footer, "ARROW:schema")
        .and_then(|encoded| {
            base64::engine::general_purpose::STANDARD
                .decode(encoded)
                .ok()
        })
        .and_then(|bytes| arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok())
        .unwrap_or_else(Schema::empty)
}

fn entry<'a>(footer: &'a FileMetaData, key: &str) -> Option<&'a str> {
    footer
        .key_value_metadata()?
        .iter()
        .find(|entry| entry.key == key)?
        .value
        .as_deref()
}

/// As NumPy names it.
fn unit_name(unit: TimeUnit) -> &'static str {
    match unit {
        TimeUnit::Second => "s",
        TimeUnit::Millisecond => "ms",
        TimeUnit::Microsecond => "us",
        TimeUnit::Nanosecond => "ns",
    }
}

/// An interval holds microseconds.
fn duration(count: &str, unit: &str) -> Option<String> {
    let micros = match unit {
        "s" => "* 1000000",
        "ms" => "* 1000",
        "us" => "",
        "ns" => "// 1000",
        _ => return None,
    };
    Some(format!("to_microseconds({count} {micros})"))
}

/// Periods are counted from 1970. A frequency such as `Q-MAR` or `W-SUN` names the end of its year or its week.
fn period_start(count: &str, frequency: &str) -> Option<String> {
    const MONTHS: &str = "DEC NOV OCT SEP AUG JUL JUN MAY APR MAR FEB JAN";
    let (step, end) = frequency.split_once('-').unwrap_or((frequency, "DEC"));
    let months = |length: u32| {
        let early = MONTHS.split(' ').position(|month| month == end)?;
        Some(format!(
            "(DATE '1970-01-01' + to_months({count} * {length} - {early}))::DATE"
        ))
    };
    let seconds = |length: u32| Some(format!("make_timestamp({count} * {length} * 1000000)"));
    // A period of `2M` is stored as its first month.
    match step.trim_start_matches(|c: char| c.is_ascii_digit()) {
        "Y" | "A" => months(12),
        "Q" => months(3),
        "M" => months(1),
        "W" => {
            let late = "SUN MON TUE WED THU FRI SAT"
                .split(' ')
                .position(|day| day == end)?;
            Some(format!(
                "DATE '1969-12-22' + ({count} * 7 + {late})::INTEGER"
            ))
        }
        "D" => Some(format!("DATE '1970-01-01' + {count}::INTEGER")),
        "h" | "H" => seconds(3600),
        "min" | "T" => seconds(60),
        "s" | "S" => seconds(1),
        _ => None,
    }
}
