//! Checks a query that a server ran, on samples of its tables. That works where DuckDB can read the query too.

use std::time::Duration;

use dabble_core::text::mentions;
use dabble_core::{CancellationToken, Table};
use dabble_sandbox::{Rows, as_text};

use super::{Sampled, engine_and_name};
use crate::Context;

/// The warnings on `sql`, for which the source `on` gave `result`.
pub(crate) fn check(
    context: &Context,
    on: &str,
    sql: &str,
    result: &Rows,
    cancel: &CancellationToken,
) -> Option<Vec<String>> {
    let dataset = context.dataset();
    let source = dataset.remote_table(on).map_or(on, |table| &table.source);
    let mut sql = sql.replace('`', "\"");
    let mut read: Vec<(&Table, &str)> = Vec::new();
    for table in dataset
        .remote_tables()
        .iter()
        .filter(|table| table.source.eq_ignore_ascii_case(source))
    {
        let mut parts: Vec<_> = engine_and_name(dataset, table)
            .1
            .split('.')
            .map(|part| part.trim_matches(['"', '`']))
            .collect();
        let own = parts.pop()?;
        if mentions(&sql, own) {
            for schema in parts {
                sql = sql
                    .replace(&format!("\"{schema}\"."), "")
                    .replace(&format!(" {schema}."), " ");
            }
            read.push((table, own));
        }
    }
    // Two schemas may have a table of one name.
    let local_name = |name: &str| {
        let mut fitting = read
            .iter()
            .filter(|(_, own)| own.eq_ignore_ascii_case(name));
        Ok(fitting
            .next()
            .filter(|_| fitting.next().is_none())
            .map(|(table, _)| table.name.as_str()))
    };
    let sql = context
        .sandbox()
        .rename_tables(&sql, local_name, cancel)
        .ok()
        .filter(|_| !read.is_empty())?;

    let tables: Vec<_> = read.iter().map(|(table, _)| *table).collect();
    let sampled = Sampled::of(context, &tables, cancel).ok()?;
    let catalog = sampled.catalog(cancel);
    // Where the dialects differ in what it means, DuckDB's reading of it says little.
    let is_whole = tables.iter().all(|table| !sampled.is_partial(&table.name));
    let agrees = || {
        let own = sampled
            .sandbox
            .query(&sql, Some(result.rows.len() as u64), cancel);
        own.is_ok_and(|own| own.total == result.total && cells(&own) == cells(result))
    };
    Some(if is_whole && agrees() {
        catalog.check(&sql, result, Duration::ZERO).warnings
    } else {
        catalog.check_on_samples(&sql, result)
    })
}

/// In no order, and with numbers only as exact as all servers compute them.
fn cells(result: &Rows) -> Vec<String> {
    let rounded = |text: String| {
        text.parse::<f64>()
            .map_or(text, |number| format!("{number:.2}"))
    };
    let mut cells: Vec<_> = result
        .rows
        .iter()
        .flatten()
        .filter_map(as_text)
        .map(rounded)
        .collect();
    cells.sort();
    cells
}
