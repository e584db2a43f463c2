//! "Find duplicate customers": the things to match. Events have no name to match by, and are duplicates only if equal.

use dabble_catalog::Role;
use dabble_core::sql::name;

use super::Duplicates;
use crate::query::{Field, Term};
use crate::reading::Reading;
use crate::schema::{ColumnId, Schema, TableId};
use crate::{Answer, Decline, Plan, Statement};

/// There is no reading if the question names nothing.
pub(crate) fn plan(reading: Option<&Reading>, schema: &Schema) -> Result<Plan, Decline> {
    let named = match reading {
        None => schema.stored_tables().map(Field::Things).collect(),
        Some(reading) if reading.conditions.is_empty() && reading.groups.is_empty() => reading
            .outputs
            .iter()
            .copied()
            .filter_map(Term::field)
            .collect(),
        Some(_) => Vec::new(),
    };
    let stored = |table: TableId| {
        schema.tables[schema.host(table).unwrap_or(table)]
            .name
            .clone()
    };
    let column = |id: ColumnId| schema.column(id).name.clone();
    Ok(Plan::Duplicates(match named[..] {
        [Field::Column(id)] if schema.column(id).is_text() && schema.formula(id).is_none() => {
            Duplicates {
                table: stored(id.table),
                columns: Some(vec![column(id)]),
                key: None,
            }
        }
        [Field::Things(table) | Field::Everything(table)] if is_of_events(table, schema) => {
            return Ok(Plan::Query(repeats(table, schema)));
        }
        [Field::Things(table) | Field::Everything(table)] => Duplicates {
            table: stored(table),
            columns: schema
                .host(table)
                .map(|_| schema.stored_columns(table).map(column).collect()),
            key: own_key(table, schema).map(column),
        },
        _ => {
            return Err(Decline::because(
                "it looks for duplicates in one whole table, which the question must name, and takes no conditions",
            ));
        }
    }))
}

fn own_key(table: TableId, schema: &Schema) -> Option<ColumnId> {
    schema
        .key(table)
        .filter(|key| schema.role(*key) == Role::Identifier)
}

fn is_of_events(table: TableId, schema: &Schema) -> bool {
    let columns = || schema.stored_columns(table);
    schema.host(table).is_none()
        && schema.label(table).is_empty()
        && columns().any(|id| schema.is_date(id))
        && columns().any(|id| schema.is_measure(id))
}

fn repeats(table: TableId, schema: &Schema) -> Statement {
    let key = own_key(table, schema);
    let compared = schema
        .stored_columns(table)
        .filter(|id| Some(*id) != key)
        .map(|id| name(&schema.column(id).name));
    let compared = Vec::from_iter(compared).join(", ");
    let stored = &schema.tables[table].name;
    let but = key
        .map(|key| format!(" but {}", schema.column(key).name))
        .unwrap_or_default();
    Statement {
        sql: format!(
            "SELECT *\nFROM {}\nQUALIFY count(*) OVER (PARTITION BY {compared}) > 1\nORDER BY {compared}",
            name(stored)
        ),
        sentence: format!("the rows of {stored} that equal another in every column{but}."),
        answer: Answer::list_of("repeated row"),
        warnings: Vec::new(),
        metrics: Vec::new(),
    }
}
