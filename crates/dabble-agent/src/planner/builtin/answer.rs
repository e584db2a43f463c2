//! A result as an answer that stands without its table. The table has every digit.

use dabble_core::text::{count, shorten};
use dabble_core::{Column, DataType};
use dabble_sandbox::{Rows, as_text};
use serde_json::Value;

const ROWS_IN_ANSWER: usize = 10;
/// With more columns than this, the rows are left to the table.
const COLUMNS_IN_ANSWER: usize = 3;

pub(super) fn in_words(result: &Rows) -> String {
    let columns = &result.columns;
    let rows = &result.rows[..result.rows.len().min(ROWS_IN_ANSWER)];
    let total = count(result.total, "row");
    match (rows, &columns[..]) {
        ([], _) => "No rows match.".to_owned(),
        ([row], [column]) if row[0].is_null() => {
            format!("There is no value: {} is NULL.", shorten(&column.name, 200))
        }
        ([row], [_]) => cells(row, columns, without_noise).concat(),
        ([row], _) => {
            let named = columns.iter().zip(cells(row, columns, without_noise));
            let named =
                named.map(|(column, cell)| format!("{}: {cell}", shorten(&column.name, 200)));
            named.collect::<Vec<_>>().join(", ")
        }
        _ if columns.len() > COLUMNS_IN_ANSWER => format!("{total}."),
        _ => {
            let line = |row: &Vec<Value>| {
                let is_labelled_number = matches!(row[..], [_, Value::Number(_)]);
                cells(row, columns, rounded).join(if is_labelled_number { ": " } else { ", " })
            };
            let lines: Vec<_> = rows.iter().map(line).collect();
            let first = if result.total > rows.len() as u64 {
                ", the first being"
            } else {
                ""
            };
            format!("{total}{first}: {}", lines.join("; "))
        }
    }
}

/// `spell` may give a shorter spelling of a double.
fn cells(row: &[Value], columns: &[Column], spell: fn(f64) -> Option<String>) -> Vec<String> {
    let cell = |(cell, column): (&Value, &Column)| {
        let double = cell
            .as_f64()
            .filter(|_| column.data_type == DataType::Double);
        double.and_then(spell).unwrap_or_else(|| plain(cell))
    };
    row.iter().zip(columns).map(cell).collect()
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
