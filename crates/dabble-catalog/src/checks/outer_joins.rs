//! `count(*)` after an outer join, which gives 1 to a group that has no match.

use dabble_core::text::count;
use dabble_sandbox::tree::{Expr, Join};

use super::Query;
use super::lineage::{Origin, Place};
use super::links::{Link, equalities};
use super::scope::{COUNTS, Scope, is_aggregate};
use crate::number;

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    if !scope.node.is_grouped() {
        return Vec::new();
    }
    // The join may be in a CTE that hands on its rows.
    let mut through = Vec::new();
    let mut joining = scope;
    while let [_] = joining.sources[..]
        && let place = (Place {
            scope: joining,
            at: 0,
        })
        && let Some(inner) = query.body(place).filter(|inner| inner.hands_on_rows())
    {
        through.push(place);
        joining = inner;
    }
    if joining
        .joins
        .iter()
        .all(|join| join.optional_side().is_none())
    {
        return Vec::new();
    }
    let of_link = |link: Link| {
        let is_optional = |join: &Join<'_>, side: usize| {
            join.optional_side() == Some(joining.sources[link.sources[side]].node)
        };
        let side = (0..2).find(|side| joining.joins.iter().any(|join| is_optional(join, *side)))?;
        let key = Origin {
            through: through.clone(),
            place: Place {
                scope: joining,
                at: link.sources[side],
            },
            column: link.columns[side].first()?.clone(),
        };
        (counts_unmatched(query, scope, &key) && has_many(joining, &link, side)?)
            .then(|| warning(scope, &key, joining.sources[link.sources[1 - side]].name()))?
    };
    equalities(joining)
        .into_iter()
        .filter_map(of_link)
        .collect()
}

/// A query that groups by the optional side, or counts it too, shows which rows had no match.
fn counts_unmatched<'a>(query: &Query<'a>, scope: &Scope<'a>, key: &Origin<'_, 'a>) -> bool {
    let reads_it = |expression: Expr<'_>| {
        let mut origins = expression
            .columns()
            .into_iter()
            .filter_map(|column| query.origins(scope, column))
            .flatten();
        origins.any(|origin| std::ptr::eq(origin.place.source(), key.place.source()))
    };
    let counts: Vec<_> = scope
        .nested_expressions()
        .filter(|call| is_aggregate(*call) && call.calls_any(&COUNTS))
        .collect();
    counts.iter().any(|call| {
        !call.is_distinct() && call.filter().is_none() && call.calls_any(&["count", "count_star"])
    }) && !counts.into_iter().chain(scope.group_keys()).any(reads_it)
}

/// Where the optional side is the parent, the rows that are counted are the other side's.
fn has_many(scope: &Scope<'_>, link: &Link, side: usize) -> Option<bool> {
    let table = scope.table_sql(scope.sources[link.sources[side]].node)?;
    let keys: Vec<_> = link.keys.iter().map(|key| &*key[side]).collect();
    let sql = format!(
        "SELECT count(*) > count(DISTINCT hash({})) FROM {table} WHERE {} IS NOT NULL",
        keys.join(", "),
        keys[0]
    );
    scope
        .budget
        .row(&scope.query(&sql)?)
        .map(|[repeats]| repeats == true)
}

fn warning(scope: &Scope<'_>, key: &Origin<'_, '_>, kept: &str) -> Option<String> {
    let (mut node, carried) = key.carry_column(&key.column)?;
    node.add_items_of(&scope.parse(&format!(
        "SELECT count(*) - count({carried}) AS dabble_unmatched, count({carried}) AS dabble_matched"
    ))?);
    node.remove_modifiers();
    let sql = format!(
        "SELECT sum(dabble_unmatched), sum(dabble_matched) FROM ({})",
        scope.variant(node)?
    );
    let [unmatched, matched] = scope.budget.row(&sql)?.map(|cell| number(&cell));
    let optional = key.place.source().name();
    // With no match at all, the query is looking for the rows that have none.
    (unmatched > 0 && matched > 0).then(|| {
        format!(
            "the outer join keeps {} of {kept} with no match in {optional}, and each is counted as 1; count a column of {optional} to count matches only",
            count(unmatched, "row"),
        )
    })
}
