//! Questions that the built-in planner can answer on a dataset, to offer to someone new to it.

use dabble_catalog::Role;
use dabble_core::Result;

use crate::plan::{Data, Known};
use crate::planner::Planner;
use crate::schema::{ColumnId, Formula, Schema, TableId};

const MOST: usize = 4;
/// The tables of a large dataset that are looked at.
const MAX_TABLES: usize = 12;
/// A column with more distinct values makes a poor grouping.
const MAX_GROUPS: u64 = 25;

/// Each has been planned and run.
pub fn examples(data: Data<'_>) -> Result<Vec<String>> {
    let tables = data
        .sandbox
        .dataset()
        .tables()
        .iter()
        .filter(|table| !table.derived && table.avoid.is_none() && table.rows > 1);
    let schema = Known::of(tables.take(MAX_TABLES).collect(), "", data)?.schema();
    let planner = Planner::new(&schema, data, &[], true);
    let mut examples = Vec::new();
    for question in candidates(&schema, &richest_tables(&schema)) {
        if examples.len() < MOST && planner.can_answer(&question)? {
            examples.push(question);
        }
    }
    Ok(examples)
}

/// Those with amounts and links first, and the very large, which are slow to ask, last among them.
pub(crate) fn richest_tables(schema: &Schema) -> Vec<TableId> {
    let mut tables: Vec<_> = (0..schema.tables.len()).collect();
    tables.sort_by_key(|table| {
        (
            amount(schema, *table).is_none(),
            schema.joins.parents(*table).next().is_none(),
            schema.tables[*table].rows > 100_000,
        )
    });
    tables
}

/// A different kind of question from each table, before a second from any.
fn candidates(schema: &Schema, tables: &[TableId]) -> Vec<String> {
    let all: Vec<_> = tables
        .iter()
        .take(MOST)
        .map(|table| about(schema, *table))
        .collect();
    let round = |round: usize| {
        all.iter()
            .enumerate()
            .filter(move |(_, own)| round < own.len())
            .map(move |(table, own)| own[(round + table) % own.len()].clone())
    };
    (0..=MOST).flat_map(round).collect()
}

pub(crate) fn about(schema: &Schema, table: TableId) -> Vec<String> {
    let things = schema.nouns(table);
    let called = |id| {
        let words = schema.words(id);
        words
            .strip_prefix(&format!("{} ", schema.noun(table)))
            .map_or(words.clone(), str::to_owned)
    };
    let amount = amount(schema, table).map(called);
    let group = schema
        .columns(table)
        .find(|id| is_category(schema, *id))
        .map(called);
    let candidates = [
        amount
            .as_ref()
            .zip(group.as_ref())
            .map(|(amount, group)| format!("What is the average {amount} of {things} by {group}?")),
        (schema.main_times(table).len() == 1)
            .then(|| format!("Plot the number of {things} by year")),
        amount
            .as_ref()
            .map(|amount| format!("What are the top 5 {things} by {amount}?")),
        group
            .as_ref()
            .map(|group| format!("How many {things} are there by {group}?")),
        Some(format!("How many {things} are there?")),
    ];
    candidates.into_iter().flatten().collect()
}

fn amount(schema: &Schema, table: TableId) -> Option<ColumnId> {
    schema
        .money(table)
        .into_iter()
        .chain(schema.columns(table))
        .find(|id| is_worth_showing(schema, *id))
}

pub(crate) fn is_worth_showing(schema: &Schema, id: ColumnId) -> bool {
    schema.is_measure(id)
        && !schema.is_called(id, "index account")
        && !matches!(schema.formula(id), Some(Formula::Days { .. }))
}

pub(crate) fn is_category(schema: &Schema, id: ColumnId) -> bool {
    let most = MAX_GROUPS.min(schema.tables[id.table].rows / 2);
    schema.role(id) == Role::Dimension
        && schema.column(id).is_text()
        && (2..=most).contains(&schema.grain(id).distinct)
}
