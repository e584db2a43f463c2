//! A result that a table's own flaws change: repeated rows, deleted rows, and codes for a missing value.

use dabble_core::Table;
use dabble_core::sql::{ident, name};
use dabble_core::text::{count, mentions};
use dabble_sandbox::tree::{Comparison, Expr, ExprKind};

use super::Query;
use super::scope::{COUNTS, Scope, TOTALS, is_aggregate};
use crate::Flaw;
use crate::grain::marks_deletion;

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    let is_summary = |scope: &Scope<'_>| scope.aggregates() || !ranked_by(scope).is_empty();
    let is_summary = query.scopes.iter().any(is_summary);
    let mut warnings = Vec::new();
    for table in scope.sources.iter().filter_map(|source| source.table) {
        // A plain list shows its repeats and codes, so it is not worth finding the grain for.
        if !is_summary
            && !table
                .columns
                .iter()
                .any(|column| marks_deletion(&column.name))
        {
            continue;
        }
        if let Ok(grain) = query.catalog.grain_within(table, query.budget) {
            warnings.extend(
                grain
                    .flaws
                    .iter()
                    .filter_map(|flaw| warning(query, table, flaw)),
            );
        }
    }
    warnings
}

fn warning(query: &Query<'_>, table: &Table, flaw: &Flaw) -> Option<String> {
    let table_name = &table.name;
    match flaw {
        Flaw::DuplicateRows { rows } => {
            let counts_rows = |call: Expr<'_>| {
                !call.is_distinct() && (call.calls_any(&TOTALS) || call.calls_any(&COUNTS))
            };
            let mut all = query.scopes.iter().flat_map(Scope::nested_expressions);
            if !all.any(counts_rows) || query.scopes.iter().any(seeks_repeats) {
                return None;
            }
            let ending = query
                .with_table(table, "DISTINCT *", "true")
                .ending("without them")?;
            Some(format!(
                "{table_name} has {} that repeat another in every column, and the query counts repeats{ending}",
                count(*rows, "row")
            ))
        }
        Flaw::SoftDeleted {
            column,
            is_live,
            rows,
        } => {
            let column = &table.columns[*column].name;
            if mentions(query.sql, column) || query.result.names().contains(&&**column) {
                return None;
            }
            let ending = query
                .with_table(table, "*", is_live)
                .ending("without them")?;
            Some(format!(
                "{column} marks {} of {table_name} as deleted, and the query keeps them; filter on {is_live}{ending}",
                count(*rows, "row")
            ))
        }
        Flaw::MissingCode { column, code, rows } => {
            if !is_measured(query, table, *column) {
                return None;
            }
            let column = &table.columns[*column].name;
            let as_null = format!("* REPLACE (nullif({0}, {code}) AS {0})", ident(column));
            let ending = query
                .with_table(table, &as_null, "true")
                .ending("with that")?;
            Some(format!(
                "{table_name}.{column} is {code} in {}, outside the range of its other values, so that probably means missing; use nullif({}, {code}){ending}",
                count(*rows, "row"),
                name(column),
            ))
        }
        Flaw::Placeholder { .. } => None,
    }
}

/// As `HAVING count(*) > 1` does, or counting both all rows and the distinct ones.
fn seeks_repeats(scope: &Scope<'_>) -> bool {
    let items = scope.node.items();
    let counts_both_ways = !scope.node.is_grouped()
        && items.iter().any(|item| item.is_distinct())
        && items.iter().all(|item| item.calls_any(&COUNTS));
    let having = scope.node.having().map(Expr::kind);
    counts_both_ways
        || matches!(having, Some(ExprKind::Compare(rows, Comparison::Greater, least)) if rows.calls_any(&COUNTS) && least.as_integer() == Some(1))
}

/// Whether an aggregate, a ranking or a threshold anywhere in the query takes in the column's values.
fn is_measured(query: &Query<'_>, table: &Table, column: usize) -> bool {
    query.scopes.iter().any(|scope| {
        let calls = scope
            .nested_expressions()
            .filter(|call| is_aggregate(*call) && !call.calls_any(&COUNTS));
        let values = calls
            .flat_map(Expr::arguments)
            .chain(ranked_by(scope))
            .chain(scope.nested_expressions().filter_map(compared));
        let mut origins = values
            .filter_map(|value| query.amounts(scope, value))
            .flatten();
        origins.any(|origin| {
            origin
                .stored()
                .is_some_and(|(other, at)| other.name == table.name && at == column)
        })
    })
}

fn compared(condition: Expr<'_>) -> Option<Expr<'_>> {
    match condition.kind() {
        ExprKind::Compare(subject, how, _) if how.orders() => Some(subject),
        _ => None,
    }
}

/// What decides which rows a LIMIT or a QUALIFY keeps.
fn ranked_by<'a>(scope: &Scope<'a>) -> Vec<Expr<'a>> {
    let orders = scope
        .node
        .order_by()
        .into_iter()
        .filter(|_| scope.node.limit().is_some());
    let windows = scope.node.qualify().into_iter().flat_map(Expr::columns);
    orders
        .map(|order| scope.selected(order))
        .chain(windows)
        .collect()
}
