//! Remote tables: how a planner is told of them (here), and what is learnt from samples of their rows.

mod checks;
mod joins;
mod pushdown;
mod samples;

use std::collections::BTreeSet;

use dabble_catalog::Catalog;
use dabble_core::text::count;
use dabble_core::{Column, Table, sql};
use dabble_store::{DatasetHandle, Link};

pub(crate) use self::checks::check;
pub(crate) use self::joins::joins;
pub(crate) use self::pushdown::Pushdown;
pub(crate) use self::samples::{SAMPLE_ROWS, Sampled, Samples};
use crate::view;

/// How to query each remote source, then a line for each table, with those that bear on `question` first.
pub(crate) fn overview(
    catalog: &Catalog<'_>,
    dataset: &DatasetHandle,
    question: &str,
    bytes: usize,
) -> String {
    let tables = by_relevance(catalog, dataset, question);
    let ways: BTreeSet<_> = tables
        .iter()
        .map(|table| how_to_query(dataset, table))
        .collect();
    let lines = ways
        .into_iter()
        .chain(tables.iter().map(|table| line(dataset, table)));
    view::lines(lines.collect(), bytes, "find_relevant_tables searches them")
}

/// What `inspect_data` says of one before its profile.
pub(crate) fn introduction(dataset: &DatasetHandle, table: &Table) -> Vec<String> {
    vec![heading(dataset, table), how_to_query(dataset, table)]
}

/// What it says of one that has no sample.
pub(crate) fn details(dataset: &DatasetHandle, table: &Table) -> Vec<String> {
    let columns = table.columns.iter().map(|column| {
        let description = column
            .description
            .as_ref()
            .map(|text| format!(": {text}"))
            .unwrap_or_default();
        format!(
            "  {} {}{description}",
            sql::name(&column.name),
            column.data_type
        )
    });
    let keys = table
        .foreign_keys
        .iter()
        .map(|key| format!("{} refers to {}", key.columns.join(", "), key.table));
    introduction(dataset, table)
        .into_iter()
        .chain(table.description.clone())
        .chain(columns)
        .chain(keys)
        .collect()
}

fn how_to_query(dataset: &DatasetHandle, table: &Table) -> String {
    format!(
        "Tables marked remote on {0} stay on their server. Query them through run_sql with on = \"{0}\", in {1}'s \
         dialect and by their names there. Filter and aggregate there: the result becomes a scratch table, which \
         joins with local ones. inspect_data and find_joins work on samples of them.",
        table.source,
        engine_and_name(dataset, table).0
    )
}

pub(crate) fn line(dataset: &DatasetHandle, table: &Table) -> String {
    let columns = table
        .columns
        .iter()
        .map(|column| format!("{} {}", sql::name(&column.name), column.data_type));
    format!(
        "{}: {}",
        heading(dataset, table),
        columns.collect::<Vec<_>>().join(", ")
    )
}

fn heading(dataset: &DatasetHandle, table: &Table) -> String {
    let rows = if table.rows > 0 {
        format!(", about {}", count(table.rows, "row"))
    } else {
        String::new()
    };
    format!(
        "{} (remote on {} as {}{rows})",
        table.name,
        table.source,
        engine_and_name(dataset, table).1
    )
}

pub(crate) fn engine_and_name<'a>(dataset: &'a DatasetHandle, table: &Table) -> (&'a str, &'a str) {
    match dataset.link(&table.name) {
        Some(Link::Remote { engine, name, .. }) => (engine, name),
        _ => Default::default(),
    }
}

/// Those that bear on a question first, and then the others.
pub(crate) fn by_relevance<'a>(
    catalog: &Catalog<'_>,
    dataset: &'a DatasetHandle,
    question: &str,
) -> Vec<&'a Table> {
    const RANKED: usize = 50;
    let ranked = catalog.relevant_remote_tables(question, RANKED);
    let mut tables: Vec<_> = dataset.remote_tables().iter().collect();
    tables.sort_by_cached_key(|table| {
        ranked
            .iter()
            .position(|ranked| ranked.name == table.name)
            .unwrap_or(usize::MAX)
    });
    tables
}

/// A SELECT of some of a remote table's columns, for its server.
pub(crate) fn select<'a>(
    dataset: &DatasetHandle,
    table: &Table,
    columns: impl Iterator<Item = &'a Column>,
    most: u64,
) -> String {
    let (engine, name) = engine_and_name(dataset, table);
    let columns: Vec<_> = columns.map(|column| quoted(engine, &column.name)).collect();
    format!("SELECT {} FROM {name} LIMIT {most}", columns.join(", "))
}

fn is_mysql(engine: &str) -> bool {
    ["MySQL", "MariaDB"].contains(&engine)
}

fn quoted(engine: &str, name: &str) -> String {
    if is_mysql(engine) {
        format!("`{}`", name.replace('`', "``"))
    } else {
        sql::ident(name)
    }
}
