//! A result's rows, a block at a time or as a file, in one order.

use std::fs::File;
use std::io::Write;

use dabble_agent::tools::Query;
use dabble_core::text::shorten;
use dabble_core::{Column, Result};
use dabble_sandbox::{Rows, as_text, for_reading};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::output::Format;
use crate::output::cells::Style;
use crate::output::export::Export;
use crate::web::conversations::Visit;
use crate::web::conversations::stored::{Place, Sort, out_of_date};
use crate::web::download::offer;
use crate::web::reply::{Given, Reply};

/// The page asks for so many at a time.
const BLOCK_ROWS: usize = 100;
const CELL_CHARACTERS: usize = 2_000;
/// Without it, Excel reads a CSV file in the machine's old code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Deserialize)]
pub struct Block {
    result: String,
    sort: Option<Sort>,
    /// From 0.
    number: u32,
}

#[derive(Deserialize)]
pub struct Sorting {
    place: Place,
    sort: Option<Sort>,
}

#[derive(Deserialize)]
pub struct Download {
    result: String,
    sort: Option<Sort>,
    title: String,
    extension: String,
}

pub async fn rows(visit: Visit, Given(wanted): Given<Block>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let query = session.result(&wanted.result, cancel)?;
            let sql = format!(
                "{} LIMIT {BLOCK_ROWS} OFFSET {}",
                select(&query, wanted.sort)?,
                wanted.number as usize * BLOCK_ROWS
            );
            Ok(block(
                &query.result.sandbox().query(&sql, None, cancel)?,
                &query.rows,
            ))
        })
        .await
}

/// Keeps the order for the next visit, and for a report.
pub async fn sort(visit: Visit, Given(sorting): Given<Sorting>) -> Reply {
    visit
        .compute(move |session, _| {
            session.stored.change(|content| {
                content
                    .figure_mut(&sorting.place)
                    .map(|figure| figure.sort = sorting.sort)
            })?;
            Ok(json!({}))
        })
        .await
}

pub async fn download(visit: Visit, Given(wanted): Given<Download>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let query = session.result(&wanted.result, cancel)?;
            let select = &select(&query, wanted.sort)?;
            Ok(offer(
                session,
                &wanted.title,
                &wanted.extension,
                |path, _| {
                    let format = Format::of_file(path)?;
                    let mut file = File::create(path)?;
                    if format == Format::Csv {
                        file.write_all(BYTE_ORDER_MARK.as_bytes())?;
                    }
                    let home = session.visitor.home();
                    let export = Export {
                        home,
                        sandbox: query.result.sandbox(),
                        select,
                        format,
                        escape_formulas: true,
                        cancel,
                    };
                    Ok(export.write_stream(file, false)?.notes)
                },
            )?)
        })
        .await
}

/// The query for a result's rows in that order.
pub fn select(query: &Query, sort: Option<Sort>) -> Result<String> {
    let Some(Sort { column, descending }) = sort else {
        return Ok(query.result.select());
    };
    Ok(query.result.select_sorted(
        query.rows.columns.get(column).ok_or_else(out_of_date)?,
        descending,
    ))
}

/// Rows as the page shows them. The result's `first` rows decide how its numbers are written, in every block alike.
pub fn block(rows: &Rows, first: &Rows) -> Value {
    let styles = Vec::from_iter((0..first.columns.len()).map(|at| Style::of_column(first, at)));
    let column = |column: &Column| json!({"name": column.name, "type": column.data_type, "number": column.is_number()});
    let row = |row: &Vec<Value>| {
        Value::from_iter(
            row.iter()
                .zip(&first.columns)
                .zip(&styles)
                .map(|((value, column), style)| cell(value, column, *style)),
        )
    };
    json!({"columns": Vec::from_iter(first.columns.iter().map(column)), "rows": Vec::from_iter(rows.rows.iter().map(row))})
}

/// Text, so that no digit is lost to a double. A number that reads otherwise is a pair: as it reads, and as it is.
fn cell(value: &Value, column: &Column, style: Style) -> Value {
    let Some(exact) = as_text(value) else {
        return Value::Null;
    };
    let tidy = for_reading(value, column);
    let (Style::Number { decimals }, Some(number)) = (style, tidy.as_f64()) else {
        return shorten(&exact, CELL_CHARACTERS).into();
    };
    let rounded = style.show(value);
    let looks_like_zero = number != 0.0 && !rounded.contains(|c| ('1'..='9').contains(&c));
    let looks_whole = decimals == 0 && number.fract() != 0.0;
    let readable = if looks_like_zero || looks_whole {
        tidy.to_string()
    } else {
        rounded
    };
    if readable == exact {
        exact.into()
    } else {
        json!([readable, exact])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_makes_a_number_zero_or_whole() {
        let shown = |number: &str, decimals| {
            cell(
                &Value::Number(number.parse().unwrap()),
                &Column::new("n", "DOUBLE"),
                Style::Number { decimals },
            )
        };
        assert_eq!(shown("1234.567", 2), json!(["1,234.57", "1234.567"]));
        assert_eq!(shown("0.0004", 2), "0.0004");
        assert_eq!(shown("2.5", 0), "2.5");
        assert_eq!(shown("22610.999999999996", 0)[0], "22,611");
    }
}
