//! `count(*)` after a LEFT JOIN, which gives 1 to a group that has no match.

use dabble_core::text::count;
use dabble_sandbox::tree::Expr;

use super::Query;
use super::links::{Link, equalities};
use super::scope::{COUNTS, Scope, is_aggregate};
use crate::number;

pub(super) fn check<'a>(_: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    let counts_rows = |call: Expr<'_>| {
        let is_of_rows = call.calls_any(&["count_star"])
            || (call.calls_any(&["count"]) && call.columns().is_empty());
        is_aggregate(call) && is_of_rows && call.filter().is_none()
    };
    if !scope.node.is_grouped()
        || !scope.joins.iter().any(|join| join.is_left())
        || !scope.nested_expressions().any(counts_rows)
    {
        return Vec::new();
    }
    let is_optional = |link: &&Link| {
        scope
            .joins
            .iter()
            .any(|join| join.is_left() && join.right() == scope.sources[link.sources[1]].node)
    };
    equalities(scope)
        .iter()
        .filter(is_optional)
        .filter_map(|link| warning(scope, link))
        .collect()
}

fn warning(scope: &Scope<'_>, link: &Link) -> Option<String> {
    let right = link.sources[1];
    // A query that groups by the right side, or counts it too, shows which rows had no match.
    let counts_it = |call: Expr<'_>| call.calls_any(&COUNTS) && scope.reads(call, right);
    if scope
        .group_keys()
        .into_iter()
        .any(|key| scope.reads(key, right))
        || scope.nested_expressions().any(counts_it)
    {
        return None;
    }
    // Where the right side is the parent, the rows that are counted are the left side's.
    let key = &link.keys.first()?[1];
    let table = scope.table_sql(scope.sources[right].node)?;
    let keys: Vec<_> = link.keys.iter().map(|key| &*key[1]).collect();
    let repeats = format!(
        "SELECT count(*) > count(DISTINCT hash({})) FROM {table} WHERE {key} IS NOT NULL",
        keys.join(", ")
    );
    scope
        .budget
        .row(&scope.query(&repeats)?)
        .filter(|[repeats]| *repeats == true)?;

    let mut node = scope.node.to_tree();
    node.add_items_of(&scope.parse(&format!(
        "SELECT count(*) - count({key}) AS dabble_unmatched, count({key}) AS dabble_matched"
    ))?);
    node.remove_modifiers();
    let sql = format!(
        "SELECT sum(dabble_unmatched), sum(dabble_matched) FROM ({})",
        scope.variant(node)?
    );
    let [unmatched, matched] = scope.budget.row(&sql)?.map(|cell| number(&cell));
    // With no match at all, the query is looking for the rows that have none.
    (unmatched > 0 && matched > 0).then(|| {
        format!(
            "the LEFT JOIN keeps {} of {} with no match in {}, and count(*) counts each as 1; count({key}) counts matches only",
            count(unmatched, "row"),
            scope.sources[link.sources[0]].name(),
            scope.sources[right].name(),
        )
    })
}
