//! A result as an answer that stands without its table. The table has every digit.

use dabble_core::text::{count, shorten};
use dabble_sandbox::{Rows, as_text};
use serde_json::Value;

const ROWS_IN_ANSWER: usize = 10;

/// From the structured data of `run_sql`.
pub(super) fn in_words(data: &Value) -> String {
    let (names, total) = (
        items(&data["columns"]),
        data["row_count"].as_u64().unwrap_or_default(),
    );
    let rows: Vec<_> = items(&data["rows"])
        .iter()
        .take(ROWS_IN_ANSWER)
        .map(items)
        .collect();
    let cells = |row: &[Value], spell: fn(f64) -> Option<String>| -> Vec<String> {
        let cell = |(cell, data_type): (&Value, &Value)| {
            let spelled = cell
                .as_f64()
                .filter(|_| data_type == "DOUBLE")
                .and_then(spell);
            spelled.unwrap_or_else(|| plain(cell))
        };
        row.iter().zip(items(&data["types"])).map(cell).collect()
    };
    match (&rows[..], names) {
        ([], _) => "No rows match.".to_owned(),
        ([[Value::Null]], [name]) => format!("There is no value: {} is NULL.", plain(name)),
        ([row], [_]) => cells(row, without_noise).concat(),
        ([row], _) => {
            let named = names
                .iter()
                .zip(cells(row, without_noise))
                .map(|(name, cell)| format!("{}: {cell}", plain(name)));
            named.collect::<Vec<_>>().join(", ")
        }
        (_, [_, _, _, _, ..]) => format!("{}.", count(total, "row")),
        _ => {
            let line = |row: &&[Value]| {
                cells(row, rounded).join(if matches!(row, [_, Value::Number(_)]) {
                    ": "
                } else {
                    ", "
                })
            };
            let first = if total > rows.len() as u64 {
                ", the first being"
            } else {
                ""
            };
            format!(
                "{}{first}: {}",
                count(total, "row"),
                rows.iter().map(line).collect::<Vec<_>>().join("; ")
            )
        }
    }
}

/// A line for each row, for a reader who is not shown the table.
pub(super) fn every_row(result: &Rows) -> String {
    let line = |row: &Vec<Value>| {
        row.iter()
            .map(|cell| as_text(cell).unwrap_or_default())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let rest = result.is_cut().then(|| {
        format!(
            "({} more)",
            count(result.total - result.rows.len() as u64, "row")
        )
    });
    result
        .rows
        .iter()
        .map(line)
        .chain(rest)
        .map(|line| format!("\n{line}"))
        .collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn plain(cell: &Value) -> String {
    as_text(cell).map_or("NULL".to_owned(), |text| shorten(&text, 200))
}

/// 0.3 for the 0.30000000000000004 that adding doubles gives.
fn without_noise(number: f64) -> Option<String> {
    let tidy = format!("{number:.13e}").parse::<f64>().ok()?.to_string();
    (number.fract() != 0.0 && tidy.len() + 4 < number.to_string().len()).then_some(tidy)
}

fn rounded(number: f64) -> Option<String> {
    let is_long = number
        .to_string()
        .split_once('.')
        .is_some_and(|(_, fraction)| fraction.len() > 6);
    if is_long && number.abs() >= 1.0 {
        Some(format!("{number:.2}"))
    } else {
        without_noise(number)
    }
}
