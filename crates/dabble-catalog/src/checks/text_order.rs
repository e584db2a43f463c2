//! Numbers or dates that are stored as text, and so are ordered by their spelling.

use dabble_sandbox::tree::{Comparison, Expr, ExprKind};

use super::scope::Scope;
use crate::{quoted, text};

const ROWS: u64 = 500;

pub(super) fn check(scope: &Scope<'_>) -> Vec<String> {
    // Without a LIMIT, an order changes how a result looks, but not what it holds.
    let is_cut = scope.node.limit().is_some();
    let sorted = scope
        .node
        .order_by()
        .into_iter()
        .take(usize::from(is_cut))
        .map(|order| scope.selected(order));
    let compared = scope.nested_expressions().filter_map(ordered_by);
    let mut seen = Vec::new();
    let columns = sorted.chain(compared).filter_map(|reference| {
        let (at, column) = scope
            .resolve(reference)
            .filter(|(at, column)| column.is_text() && !seen.contains(&(*at, &column.name)))?;
        seen.push((at, &column.name));
        misordered(scope, reference, at)
    });
    columns.collect()
}

/// The operand whose order decides an expression.
fn ordered_by(expression: Expr<'_>) -> Option<Expr<'_>> {
    match expression.kind() {
        ExprKind::Between {
            subject,
            lower: bound,
        }
        | ExprKind::Compare(subject, Comparison::Order, bound) => {
            bound.as_string().map(|_| subject)
        }
        _ if expression.calls_any(&["min", "max"]) => expression.arguments().first().copied(),
        _ => None,
    }
}

/// Looks for two values that text and meaning put in opposite orders.
fn misordered(scope: &Scope<'_>, reference: Expr<'_>, source: usize) -> Option<String> {
    let column = scope.sql(reference)?;
    let table = scope.table_sql(scope.sources[source].node)?;
    let all = format!("SELECT {column}::VARCHAR AS v FROM {table} WHERE {column} <> ''");
    let first = format!("(SELECT DISTINCT v FROM ({all} LIMIT {ROWS}))");
    let [with_digits] = scope.budget.row(&scope.query(&format!(
        "SELECT avg(regexp_matches(v, '[0-9]')::INTEGER) >= 0.8 FROM {first}"
    ))?)?;
    with_digits.as_bool().filter(|with_digits| *with_digits)?;
    // The first rows may all be of one length.
    let extremes = "[min(v), max(v), arg_min(v, strlen(v)), arg_max(v, strlen(v))]";
    let values = format!("({first} UNION SELECT unnest({extremes}) FROM ({all}))");
    [("parse_number", "numbers"), ("parse_timestamp", "dates")].into_iter().find_map(|(helper, what)| {
        let [first, second] = scope.budget.row(&scope.query(&format!(
            "SELECT earlier, v FROM (
               SELECT v, meant, lag(v) OVER spelled AS earlier, lag(meant) OVER spelled AS earlier_meant, understood
               FROM (SELECT *, count(meant) OVER () / count(*) OVER () AS understood FROM (SELECT v, {helper}(v) AS meant FROM {values}))
               WHERE meant IS NOT NULL WINDOW spelled AS (ORDER BY v))
             WHERE earlier_meant > meant AND understood >= 0.6 ORDER BY v LIMIT 1"
        ))?)?;
let name = scope.shown(reference);
let first = quoted(text(&first), 40);
let second = quoted(text(&second), 40);
        Some(format!("{name} holds {what} as text, so {first} sorts before {second}; compare {helper}({name}) instead"))
    })
}
