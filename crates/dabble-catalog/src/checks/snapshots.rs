//! A stock or a balance that is added up across the dates on which it was taken.

use dabble_core::text::count;
use dabble_sandbox::tree::Expr;

use super::Query;
use super::scope::{Scope, is_aggregate};
use crate::{Additivity, Role, number};

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    // A quotient of two such sums is a weighted average, which is sound.
    let items = scope
        .node
        .items()
        .into_iter()
        .filter(|item| !item.with_nested().iter().any(|part| part.calls_any(&["/"])));
    let sums = items
        .flat_map(Expr::with_nested)
        .filter(|call| is_aggregate(*call) && call.calls_any(&["sum"]) && call.filter().is_none());
    sums.filter_map(|call| warning(query, scope, call))
        .collect()
}

fn warning<'a>(query: &Query<'a>, scope: &Scope<'a>, call: Expr<'a>) -> Option<String> {
    let [origin] = &query.origins(scope, *call.arguments().first()?)?[..] else {
        return None;
    };
    let (table, column) = origin.stored()?;
    let grain = query.catalog.grain_within(table, query.budget).ok()?;
    let time = grain
        .time()
        .filter(|_| grain.columns[column].role == Role::Measure(Additivity::AtOneTime))?;
    let time = &table.columns[time].name;
    let (mut node, carried) = origin.carry_column(time)?;
    node.add_items_of(&scope.parse(&format!("SELECT count(DISTINCT {carried}) AS dabble_times"))?);
    let [times] = scope.budget.row(&format!(
        "SELECT max(dabble_times) FROM ({})",
        scope.variant(node)?
    ))?;
    (number(&times) > 1).then(|| {
        format!(
            "{} looks like what there is at one {time}, and {} adds it up over {}; keep one, such as the last, or take the average",
            origin.column,
            scope.shown(call),
            count(number(&times), "date"),
        )
    })
}
