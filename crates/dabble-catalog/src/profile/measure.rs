//! The queries behind a profile.

use std::time::Duration;

use dabble_core::sql::ident;
use dabble_core::text::shorten;
use dabble_core::{Column, DataType, Error, Result, Table};
use dabble_sandbox::Rows;
use serde_json::Value;

use super::{ColumnProfile, Frequent, TableProfile, inner, shape};
use crate::budget::Budget;
use crate::{Catalog, Family, STACKED_COLUMNS, number, share};

/// A table is read whole up to this many rows, and this many cells.
const WHOLE_ROWS: u64 = 50_000;
const WHOLE_CELLS: u64 = 500_000;
const SAMPLE_ROWS: u64 = 10_000;
/// Past this many rows, the sample is drawn from some of the table's blocks, so that the rest is never read.
const BLOCKS_FROM: u64 = 2_000_000;
/// What is read of a table that cannot be sampled in time.
const FIRST_ROWS: u64 = 1_000;
/// A family of up to this many members is read whole. Each takes about a millisecond to open.
const MEMBERS: usize = 300;
const PATIENCE: Duration = Duration::from_secs(5);
const FREQUENT: usize = 12;
/// The distinct values that are fetched of a table, to tell shapes and keys from.
const LISTED_VALUES: usize = 20_000;
const SHORT_BYTES: usize = 80;
pub(super) const LONGEST_CHARS: usize = 2_000;

/// Fails once `time` is spent, if it is given.
pub(super) fn table(
    catalog: &Catalog<'_>,
    table: &Table,
    time: Option<Budget<'_>>,
) -> Result<TableProfile> {
    let (source, rows) = catalog.specimen(table, MEMBERS);
    let mut profile = TableProfile {
        rows_read: u64::MAX,
        ..TableProfile::default()
    };
    for columns in table.columns.chunks(STACKED_COLUMNS) {
        if time.is_some_and(|time| time.is_spent()) {
            return Err(Error::new("the time for profiles ran out"));
        }
        let names: Vec<_> = columns.iter().map(|column| ident(&column.name)).collect();
        let part = Table {
            columns: columns.to_vec(),
            rows: table.rows,
            ..Table::default()
        };
        let source = if columns.len() < table.columns.len() {
            format!("(SELECT {} FROM {source})", names.join(", "))
        } else {
            source.clone()
        };
        let measured = some_columns(catalog, &part, &source, rows, table.columns.len())?;
        profile.rows_read = profile.rows_read.min(measured.rows_read);
        profile.is_from_start |= measured.is_from_start;
        profile.columns.extend(measured.columns);
        profile.values.extend(measured.values);
    }
    if let Some(family) = catalog.family(&table.name) {
        (profile.columns[0], profile.values[0]) = of_members(family);
    }
    Ok(profile)
}

/// `source` has `rows` of the table's rows, and the whole table has `width` columns.
fn some_columns(
    catalog: &Catalog<'_>,
    table: &Table,
    source: &str,
    rows: u64,
    width: usize,
) -> Result<TableProfile> {
    let drawn = sample(source, rows, width);
    let mut profile = match Budget::new(*catalog, PATIENCE).rows(&counts(table, &drawn, width)) {
        Some(counted) => from_counts(table, &counted),
        None => from_first_rows(catalog, table, source, width)?,
    };
    let budget = Budget::new(*catalog, PATIENCE);
    if let Some(whole) = budget
        .rows(&ranges(table, source))
        .and_then(|whole| whole.rows.into_iter().next())
    {
        for (column, cells) in profile.columns.iter_mut().zip(whole.chunks(3)) {
            (column.min, column.max) = (cells[1].clone(), cells[2].clone());
            column.range_sampled = rows < table.rows;
            if rows == table.rows {
                column.nulls = rows.saturating_sub(number(&cells[0]));
                column.distinct = if column.unique {
                    number(&cells[0])
                } else {
                    column.distinct.min(number(&cells[0]))
                };
            }
        }
    }
    for (at, column) in table.columns.iter().enumerate() {
        let missed = &profile.columns[at];
        let name = ident(&column.name);
        if missed.distinct > 0 || missed.nulls >= table.rows {
            continue;
        }
        // It is so seldom filled that the sample had none of its values.
        let alone = Table {
            columns: vec![column.clone()],
            rows: table.rows - missed.nulls,
            ..Table::default()
        };
        let filled =
            format!("(SELECT {name} FROM {source} WHERE {name} IS NOT NULL LIMIT {SAMPLE_ROWS})");
        if let Some(mut seen) = budget
            .rows(&counts(&alone, &filled, 1))
            .map(|counted| from_counts(&alone, &counted))
        {
            let ColumnProfile {
                nulls, min, max, ..
            } = missed.clone();
            profile.columns[at] = ColumnProfile {
                nulls,
                min,
                max,
                ..seen.columns.remove(0)
            };
            profile.values[at] = seen.values.remove(0);
        }
    }
    for (column, measured) in table.columns.iter().zip(&mut profile.columns) {
        inner::measure(column, measured, &drawn, budget);
    }
    budget.finish()?;
    Ok(profile)
}

fn from_first_rows(
    catalog: &Catalog<'_>,
    table: &Table,
    source: &str,
    width: usize,
) -> Result<TableProfile> {
    let query = counts(table, &format!("(FROM {source} LIMIT {FIRST_ROWS})"), width);
    let mut profile = from_counts(table, &catalog.sandbox.query(&query, None, catalog.cancel)?);
    profile.is_from_start = profile.rows_read < table.rows;
    // Tables are often sorted, so what is common at the start says nothing of the rest.
    for column in profile.columns.iter_mut().filter(|column| column.sampled) {
        column.frequent.clear();
    }
    Ok(profile)
}

fn sample(source: &str, rows: u64, width: usize) -> String {
    let affordable = (WHOLE_CELLS / width.max(1) as u64).max(FIRST_ROWS);
    let drawn = |from: &str, wanted: u64, of: u64, method: &str| {
        format!(
            "(FROM {from} USING SAMPLE {:.8}% ({method}, 7))",
            100.0 * share(wanted, of)
        )
    };
    let wanted = SAMPLE_ROWS.min(affordable);
    match rows {
        _ if rows <= WHOLE_ROWS.min(affordable) => source.to_owned(),
        ..=BLOCKS_FROM => drawn(source, wanted, rows, "bernoulli"),
        _ => drawn(
            &drawn(source, BLOCKS_FROM / 4, rows, "system"),
            wanted,
            BLOCKS_FROM / 4,
            "bernoulli",
        ),
    }
}

/// A row for each column. The values that it lists are those of the smallest hashes: a fair choice, and always the
/// same.
fn counts(table: &Table, source: &str, width: usize) -> String {
    let text = |column: &Column| match (ident(&column.name), &column.data_type) {
        (name, DataType::Blob) => format!("md5({name})"),
        (name, _) if column.is_number() || column.is_moment() => format!("{name}::VARCHAR"),
        (name, _) => format!(
            "CASE WHEN strlen({name}::VARCHAR) > {LONGEST_CHARS} THEN left({name}::VARCHAR, {LONGEST_CHARS}) || hash({name}) \
             ELSE {name}::VARCHAR END"
        ),
    };
    let cells: Vec<_> = table.columns.iter().map(text).collect();
    let listed = (LISTED_VALUES / width.max(1)).clamp(40, 1_000);
    format!(
        "SELECT sum(n), count(v), sum(n) FILTER (v IS NULL), count(v) FILTER (n = 1), sum(n) FILTER (ltrim(v) = ''),
           min_by([v, n::VARCHAR], (hash(v) >> 32)::BIGINT - (n << 32), {FREQUENT}) FILTER (v IS NOT NULL),
           (min_by([v, n::VARCHAR], hash(v), {listed}) FILTER (v IS NOT NULL))[:if(avg(strlen(v)) > {SHORT_BYTES}, 100, {listed})]
         FROM (SELECT c, v, count(*) AS n FROM (SELECT unnest(range({})) AS c, unnest([{}]) AS v FROM {source}) GROUP BY c, v)
         GROUP BY c ORDER BY c",
        cells.len(),
        cells.join(", "),
    )
}

/// Three cells for each column, from every row: they cost little.
fn ranges(table: &Table, source: &str) -> String {
    let cells = table
        .columns
        .iter()
        .map(|column| match ident(&column.name) {
            name if column.is_number() || column.is_moment() => {
                format!("count({name}), min({name}), max({name})")
            }
            name => format!("count({name}), NULL, NULL"),
        });
    format!(
        "SELECT {} FROM {source}",
        cells.collect::<Vec<_>>().join(", ")
    )
}

fn from_counts(table: &Table, counted: &Rows) -> TableProfile {
    let rows_read = counted.rows.first().map_or(0, |row| number(&row[0]));
    let scale = share(table.rows, rows_read);
    let scaled = |count: u64| (count as f64 * scale).round() as u64;
    let mut profile = TableProfile {
        rows_read,
        ..TableProfile::default()
    };
    for (at, column) in table.columns.iter().enumerate() {
        let row = counted.rows.get(at);
        let cell = |at: usize| row.map_or(&Value::Null, |row| &row[at]);
        let [distinct, nulls, seen_once, blanks] = [1, 2, 3, 4].map(|at| number(cell(at)));
        let is_readable = column.data_type != DataType::Blob;
        let [frequent, some] = [5, 6].map(|at| {
            if is_readable {
                pairs(cell(at))
            } else {
                Vec::new()
            }
        });
        let lists_all = frequent.len() as u64 == distinct;
        // A value that a sample holds a few times may be no commoner than any other.
        let least = if lists_all {
            1
        } else if scale > 1.0 {
            10
        } else {
            2
        };
        let frequent = frequent.iter().filter(|(_, count)| *count >= least);
        let mut measured = ColumnProfile {
            sampled: rows_read < table.rows,
            nulls: scaled(nulls),
            blanks: scaled(blanks),
            distinct: estimate_distinct(rows_read - nulls, distinct, seen_once, scale),
            unique: distinct > 0 && seen_once == distinct,
            frequent: frequent
                .map(|(value, count)| Frequent {
                    value: shorten(value, 200),
                    count: scaled(*count),
                })
                .collect(),
            ..ColumnProfile::default()
        };
        if column.is_text() || column.data_type == DataType::Json {
            shape::describe(&some, &mut measured);
        }
        profile.columns.push(measured);
        let short = some
            .iter()
            .filter(|(value, _)| value.len() <= SHORT_BYTES && !value.trim().is_empty());
        profile
            .values
            .push(short.map(|(value, _)| (*value).to_owned()).collect());
    }
    profile
}

fn pairs(list: &Value) -> Vec<(&str, u64)> {
    let pairs = list.as_array().into_iter().flatten();
    pairs
        .filter_map(|pair| Some((pair[0].as_str()?, pair[1].as_str()?.parse().ok()?)))
        .collect()
}

/// Haas and Stokes's estimator, which Postgres uses too. It is exact when every row was read.
fn estimate_distinct(read: u64, distinct: u64, seen_once: u64, scale: f64) -> u64 {
    let read = read as f64;
    let seen_once = seen_once as f64;
    (read * distinct as f64 / (read - seen_once + seen_once / scale)).round() as u64
}

fn of_members(family: &Family) -> (ColumnProfile, Vec<String>) {
    let frequent = family.members.iter().map(|member| Frequent {
        value: member.label.clone(),
        count: member.rows,
    });
    let mut frequent: Vec<_> = frequent.collect();
    frequent.sort_by_key(|member| std::cmp::Reverse(member.count));
    frequent.truncate(FREQUENT);
    let profile = ColumnProfile {
        distinct: family.members.len() as u64,
        frequent,
        ..ColumnProfile::default()
    };
    (
        profile,
        family
            .members
            .iter()
            .map(|member| member.label.clone())
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinct_values_are_estimated_from_those_seen_once() {
        assert_eq!(estimate_distinct(100, 40, 25, 1.0), 40);
        assert_eq!(estimate_distinct(100, 100, 100, 50.0), 5_000);
        assert_eq!(estimate_distinct(100, 3, 0, 50.0), 3);
        assert_eq!(estimate_distinct(0, 0, 0, 1.0), 0);
    }
}
