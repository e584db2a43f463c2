//! Numbers or dates that are stored as text, and so are ordered by their spelling.

use serde_json::Value;

use super::scope::Scope;
use super::tree::{self, text};
use crate::quoted;

const ROWS: u64 = 500;

pub(super) fn check(scope: &Scope<'_>) -> Vec<String> {
    // Without a LIMIT, an order changes how a result looks, but not what it holds.
    let is_cut = tree::modifier(scope.node, "LIMIT_MODIFIER").is_some();
    let sorted = tree::orders(scope.node)
        .into_iter()
        .take(usize::from(is_cut))
        .map(|order| scope.selected(order));
    let compared = scope
        .expressions()
        .into_iter()
        .flat_map(tree::within)
        .filter_map(ordered_by);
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
fn ordered_by(expression: &Value) -> Option<&Value> {
    match text(&expression["type"]) {
        "COMPARE_BETWEEN" => tree::string(&expression["lower"]).map(|_| &expression["input"]),
        kind if kind.contains("LESSTHAN") || kind.contains("GREATERTHAN") => {
            tree::string(&expression["right"]).map(|_| &expression["left"])
        }
        _ if ["min", "max"].contains(&tree::function(expression).as_str()) => {
            tree::arguments(expression).first().copied()
        }
        _ => None,
    }
}

/// Looks for two values that text and meaning put in opposite orders.
fn misordered(scope: &Scope<'_>, reference: &Value, source: usize) -> Option<String> {
    let (column, table) = (
        scope.sql(reference)?,
        scope.table_sql(scope.sources[source].node)?,
    );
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
        let (name, first, second) = (scope.shown(reference), quoted(text(&first), 40), quoted(text(&second), 40));
        Some(format!("{name} holds {what} as text, so {first} sorts before {second}; compare {helper}({name}) instead"))
    })
}
