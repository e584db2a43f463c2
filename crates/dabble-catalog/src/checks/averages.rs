//! An average of averages, which counts a small group as much as a large one.

use dabble_core::text::thousands;
use dabble_sandbox::tree::Expr;

use super::Query;
use super::lineage::item_called;
use super::otherwise::in_words;
use super::scope::{COUNTS, Scope, is_aggregate};
use crate::number;

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    let calls = scope.nested_expressions().filter(|call| is_average(*call));
    calls
        .filter_map(|call| warning(query, scope, call))
        .collect()
}

fn is_average(call: Expr<'_>) -> bool {
    is_aggregate(call)
        && call.calls_any(&["avg", "mean"])
        && !call.is_distinct()
        && call.filter().is_none()
}

fn warning<'a>(query: &Query<'a>, scope: &Scope<'a>, call: Expr<'a>) -> Option<String> {
    let argument = *call.arguments().first()?;
    let [origin] = &query.amounts(scope, argument)?[..] else {
        return None;
    };
    let inner = query.body(origin.place)?;
    let mut aggregates = item_called(inner, &origin.column)?.with_nested();
    aggregates.retain(|part| is_aggregate(*part));
    let averaged = match aggregates[..] {
        [average] if is_average(average) => average,
        [sum, count]
            if sum.calls_any(&["sum"]) && count.calls_any(&COUNTS) && !count.is_distinct() =>
        {
            sum
        }
        _ => return None,
    };
    let averaged = *averaged.arguments().first()?;

    let (mut node, size) =
        origin.carry_aggregate(inner, &format!("count({})", inner.sql(averaged)?))?;
    let value = scope.sql(argument)?;
    node.add_items_of(&scope.parse(&format!(
        "SELECT avg({value}) AS dabble_plain, sum({value} * {size}) / sum({size}) AS dabble_weighted,
           min({size}) AS dabble_least, max({size}) AS dabble_most"
    ))?);
    let [plain, weighted, least, most] = scope.budget.row(&format!(
        "SELECT dabble_plain, dabble_weighted, dabble_least, dabble_most FROM ({})
         WHERE abs(dabble_plain - dabble_weighted) > 0.001 * abs(dabble_weighted) ORDER BY abs(dabble_plain - dabble_weighted) DESC LIMIT 1",
        scope.variant(node)?
    ))?;
    Some(format!(
        "{} averages the averages of {} over groups of {} to {} rows, so each group counts alike; {}that gives {}, and the average of the rows themselves is {}",
        scope.shown(call),
        inner.shown(averaged),
        thousands(number(&least)),
        thousands(number(&most)),
        if scope.node.is_grouped() {
            "in one row of the result, "
        } else {
            ""
        },
        in_words(&[plain]),
        in_words(&[weighted]),
    ))
}
