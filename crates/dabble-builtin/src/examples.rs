//! Questions that the built-in planner can answer on a dataset, to offer to someone new to it.

use dabble_core::words::split_name;
use dabble_core::{Table, sql};

use crate::schema::{ColumnId, Schema, bare_name};
use crate::values::Values;
use crate::{grammar, joins, shape, tags, words};

const MOST: usize = 4;
/// A column with more distinct values makes a poor grouping.
const MAX_GROUPS: u64 = 25;

/// Each was read by the planner's own grammar, so none is declined for its words.
/// `counts` runs a query whose one row holds whole numbers.
pub fn examples(tables: Vec<Table>, counts: &dyn Fn(&str) -> Option<Vec<u64>>) -> Vec<String> {
    let schema = Schema::new(tables);
    let mut tables: Vec<_> = (0..schema.tables.len())
        .filter(|table| schema.tables[*table].rows > 1)
        .collect();
    let measures = |table: usize| {
        Vec::from_iter(
            schema
                .columns(table)
                .filter(|id| is_worth_showing(&schema, *id)),
        )
    };
    tables.sort_by_key(|table| {
        (
            measures(*table).is_empty(),
            schema.tables[*table].foreign_keys.is_empty(),
            schema.tables[*table].rows > 100_000,
        )
    });

    let mut examples = Vec::new();
    for &table in tables.iter().take(MOST) {
        let things = plural(&table_phrase(&schema.tables[table]));
        let called = |id| column_phrase(&schema, id);
        let measure = measures(table).first().copied().map(called);
        let group = grouping(&schema, table, counts).map(called);
        let date = schema
            .columns(table)
            .find(|id| schema.column(*id).is_moment());
        let candidates = [
            measure
                .as_ref()
                .zip(group.as_ref())
                .map(|(measure, group)| {
                    format!("What is the average {measure} of {things} by {group}?")
                }),
            date.map(|_| format!("Plot the number of {things} by year")),
            measure
                .as_ref()
                .map(|measure| format!("What are the top 5 {things} by {measure}?")),
            group
                .as_ref()
                .map(|group| format!("How many {things} are there by {group}?")),
            Some(format!("How many {things} are there?")),
        ];
        examples.push(Vec::from_iter(
            candidates
                .into_iter()
                .flatten()
                .filter(|question| is_readable(question, &schema)),
        ));
    }
    // A different kind of question from each table, before a second from any.
    let round = |round: usize| {
        examples.iter().enumerate().filter_map(move |(table, all)| {
            all.iter()
                .cycle()
                .nth(round + table)
                .filter(|_| round < all.len())
        })
    };
    (0..MOST).flat_map(round).take(MOST).cloned().collect()
}

fn is_readable(question: &str, schema: &Schema) -> bool {
    let question = question.trim_start_matches("Plot ");
    let mut tags = tags::tags(
        question,
        &words::tokens(question),
        schema,
        &Values::default(),
    );
    let reading = tags::settle(&mut tags, schema).and_then(|()| grammar::parse(&tags, schema));
    reading.is_ok_and(|reading| {
        shape::shape(reading, schema, &joins::Joins::declared(schema))
            .is_ok_and(|shape| shape.assumed_unique.is_none())
    })
}

fn is_worth_showing(schema: &Schema, id: ColumnId) -> bool {
    let is_code = schema.is_called(
        id,
        &[
            "year",
            "code",
            "zip",
            "key",
            "no",
            "is",
            "index",
            "account",
            "latitude",
            "longitude",
        ],
    );
    let is_key = schema.tables[id.table]
        .foreign_keys
        .iter()
        .any(|key| key.columns.contains(&schema.column(id).name));
    schema.is_measure(id) && !is_code && !is_key
}

/// The first text column with a handful of values, going by the table's first rows.
fn grouping(
    schema: &Schema,
    table: usize,
    run: &dyn Fn(&str) -> Option<Vec<u64>>,
) -> Option<ColumnId> {
    let texts: Vec<_> = schema
        .columns(table)
        .filter(|id| schema.column(*id).is_text())
        .take(20)
        .collect();
    let counts = texts
        .iter()
        .map(|id| format!("count(DISTINCT {})", sql::name(&schema.column(*id).name)))
        .collect::<Vec<_>>();
    let sql = format!(
        "SELECT {}, count(*) FROM (FROM {} LIMIT 5000)",
        counts.join(", "),
        sql::name(&schema.tables[table].name)
    );
    let counts = run(&sql)?;
    let most = MAX_GROUPS.min(counts.last()? / 2);
    texts
        .into_iter()
        .zip(counts)
        .find(|(_, distinct)| (2..=most).contains(distinct))
        .map(|(id, _)| id)
}

fn table_phrase(table: &Table) -> String {
    phrase(table.description.as_deref(), bare_name(table))
}

fn column_phrase(schema: &Schema, id: ColumnId) -> String {
    let column = schema.column(id);
    let table = words::stems(&table_phrase(&schema.tables[id.table])).join(" ");
    let whole = phrase(column.description.as_deref(), &column.name);
    whole
        .strip_prefix(&format!("{table} "))
        .map_or(whole.clone(), str::to_owned)
}

/// A description's opening words where they are few enough to be a name, else the name in words.
fn phrase(description: Option<&str>, name: &str) -> String {
    let title = description
        .and_then(|text| text.split('.').next())
        .filter(|title| (1..=3).contains(&title.split_whitespace().count()));
    title.map_or_else(|| split_name(name).join(" "), str::to_lowercase)
}

fn plural(noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if noun.ends_with("ss") || noun.ends_with('x') || noun.ends_with("ch") => {
            format!("{noun}es")
        }
        _ if noun.ends_with('s')
            || noun.ends_with("data")
            || noun.ends_with("info")
            || noun.ends_with("people") =>
        {
            noun.to_owned()
        }
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ => format!("{noun}s"),
    }
}
