//! A LIMIT that cuts through rows of equal rank.

use dabble_core::text::{count, shorten};
use dabble_sandbox::as_text;
use dabble_sandbox::tree::{Expr, ExprKind};
use serde_json::Value;

use super::scope::Scope;

/// How far past the limit to count.
const BEYOND: u64 = 50;

/// `total` is the number of rows that the scope gave, where that is known.
pub(super) fn check(scope: &Scope<'_>, total: Option<u64>) -> Option<String> {
    let cut = scope.node.limit()?;
    let limit = cut
        .rows()
        .filter(|limit| *limit > 0 && total.is_none_or(|total| total == *limit))?;
    let offset = cut.offset()?;
    let orders = scope.node.order_by();
    let is_random = |order: &Expr<'_>| {
        matches!(order.kind(), ExprKind::Star)
            || order
                .with_nested()
                .iter()
                .any(|inner| inner.calls_any(&["random"]))
    };
    if orders.is_empty() || orders.iter().any(is_random) {
        return None;
    }

    let mut node = scope.node.to_tree();
    let window = scope.parse(&format!(
        "SELECT 1 LIMIT {} OFFSET {}",
        BEYOND + 1,
        offset.checked_add(limit - 1)?
    ))?;
    node.replace_limit(window.root().limit()?);
    // A position stays one; any other key of a plain SELECT is added to its columns.
    let is_select = !scope.node.is_set_operation();
    let added: Vec<_> = orders
        .iter()
        .filter(|order| is_select && order.as_integer().is_none())
        .collect();
    for (at, order) in added.iter().enumerate() {
        node.add_item(scope.selected(**order), &format!("dabble key {at}"));
    }
    let found = scope.budget.rows(&scope.variant(node)?)?;
    let shown = found.columns.len().checked_sub(added.len())?;
    let positions =
        orders
            .iter()
            .filter_map(|order| match (order.as_integer(), order.column_name()) {
                (Some(position), _) => Some((position as usize).checked_sub(1)),
                _ if is_select => None,
                (None, name) => {
                    Some(found.names().iter().position(|column| {
                        name.is_some_and(|name| name.eq_ignore_ascii_case(column))
                    }))
                }
            });
    let keys: Vec<_> = positions
        .chain((shown..found.columns.len()).map(Some))
        .collect::<Option<_>>()?;

    let (last, beyond) = found.rows.split_first()?;
    let tied: Vec<_> = beyond
        .iter()
        .take_while(|row| keys.iter().all(|&at| row.get(at) == last.get(at)))
        .collect();
    // Rows that look the same give the same result, whichever is kept.
    let other = tied.iter().find(|row| row[..shown] != last[..shown])?;
    let spell = |cell: &Value| shorten(&as_text(cell).unwrap_or_else(|| "NULL".to_owned()), 40);
    Some(format!(
        "LIMIT {limit} cuts through a tie at {}: it leaves out {}{} of the same rank, such as ({})",
        keys.iter()
            .filter_map(|&at| last.get(at))
            .map(spell)
            .collect::<Vec<_>>()
            .join(", "),
        if tied.len() as u64 == BEYOND {
            "at least "
        } else {
            ""
        },
        count(tied.len() as u64, "row"),
        other[..shown.min(4)]
            .iter()
            .map(spell)
            .collect::<Vec<_>>()
            .join(", "),
    ))
}
