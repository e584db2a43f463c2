//! Numbers, dates or enums that are stored as text, and so are ordered by their spelling.

use dabble_core::Original;
use dabble_core::text::some_of;
use dabble_core::written::WrittenDate;
use dabble_sandbox::tree::Expr;

use super::Query;
use super::conditions::bounds;
use super::scope::Scope;
use crate::{quoted, text};

const ROWS: u64 = 500;

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    // Without a LIMIT, an order changes how a result looks, but not what it holds.
    let is_cut = scope.node.limit().is_some();
    let sorted = scope
        .node
        .order_by()
        .into_iter()
        .take(usize::from(is_cut))
        .map(|order| scope.selected(order));
    let extremes = scope
        .nested_expressions()
        .filter(|call| call.calls_any(&["min", "max"]));
    let ranked: Vec<_> = sorted
        .chain(extremes.filter_map(|call| call.arguments().first().copied()))
        .collect();
    // A comparison with a date has a check of its own, which counts the rows that it misjudges.
    let compared = scope.nested_expressions().filter_map(bounds);
    let compared = compared
        .filter(|(_, tests)| tests[0].0.orders() && WrittenDate::parse(tests[0].1).is_none())
        .map(|(subject, _)| subject);
    let mut seen = Vec::new();
    let columns = ranked
        .iter()
        .copied()
        .chain(compared)
        .filter_map(|reference| {
            let (at, column) = scope
                .resolve(reference)
                .filter(|(at, column)| column.is_text() && !seen.contains(&(*at, &column.name)))?;
            seen.push((at, &column.name));
            misordered(scope, reference, at)
        });
    let enums = ranked
        .iter()
        .filter_map(|reference| misordered_enum(query, scope, *reference));
    columns.chain(enums).collect()
}

fn misordered_enum<'a>(
    query: &Query<'a>,
    scope: &Scope<'a>,
    reference: Expr<'_>,
) -> Option<String> {
    let Some(Original::Enum(values)) = &query.stored(scope, reference)?.1.original else {
        return None;
    };
    (!values.is_sorted()).then(|| {
        format!(
            "{} was an enum ({}) but sorts by the alphabet here; rank it with list_position",
            scope.shown(reference),
            some_of(values, 12)
        )
    })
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
    let readings = [("parse_number", "numbers"), ("parse_timestamp", "dates")];
    readings.into_iter().find_map(|(helper, what)| {
        let pair = first_swapped_pair(scope, &values, helper)?;
        let [first, second] = pair.map(|value| quoted(text(&value), 40));
        let name = scope.shown(reference);
        Some(format!(
            "{name} holds {what} as text, so {first} sorts before {second}; compare \
             {helper}({name}) instead"
        ))
    })
}

/// `None` too if `helper` cannot read most of the values.
fn first_swapped_pair(
    scope: &Scope<'_>,
    values: &str,
    helper: &str,
) -> Option<[serde_json::Value; 2]> {
    scope.budget.row(&scope.query(&format!(
        "SELECT earlier, v FROM (
           SELECT v, meant, lag(v) OVER spelled AS earlier, lag(meant) OVER spelled AS earlier_meant, understood
           FROM (SELECT *, count(meant) OVER () / count(*) OVER () AS understood FROM (SELECT v, {helper}(v) AS meant FROM {values}))
           WHERE meant IS NOT NULL WINDOW spelled AS (ORDER BY v))
         WHERE earlier_meant > meant AND understood >= 0.6 ORDER BY v LIMIT 1"
    ))?)
}
