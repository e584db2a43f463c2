//! A LIMIT that cuts through rows of equal rank.

use dabble_core::text::{count, mentions, visible};
use dabble_sandbox::tree::{Expr, ExprKind};
use dabble_sandbox::{Rows, as_text};
use serde_json::Value;

use super::Query;
use super::otherwise::in_words;
use super::scope::Scope;

/// How far past the limit to count.
const BEYOND: u64 = 50;
/// Past this many rows a LIMIT only cuts a list short.
const MAX_LIMIT: u64 = 1_000;

#[derive(Debug, Clone)]
pub struct Tie {
    pub warning: String,
    limit: u64,
    /// The first cell of each tied row that was kept.
    labels: Vec<String>,
}

impl Tie {
    /// A planner often looks at more rows than it was asked for. A tie among those does not concern the user.
    pub fn bears_on(&self, question: &str, answer: &str) -> bool {
        self.labels.len() as u64 == self.limit
            || mentions(question, &self.limit.to_string())
            || self.labels.iter().any(|label| mentions(answer, label))
    }
}

pub(super) fn at_result(query: &Query<'_>) -> Option<Tie> {
    tie(
        query.scopes.iter().find(|scope| scope.node == query.root)?,
        Some(query.result),
    )
}

pub(super) fn check_nested<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    let found = (scope.node != query.root)
        .then(|| tie(scope, None))
        .flatten();
    Vec::from_iter(found.map(|tie| tie.warning))
}

/// `result` is what the scope gave, where that is known.
fn tie(scope: &Scope<'_>, result: Option<&Rows>) -> Option<Tie> {
    let cut = scope.node.limit()?;
    let is_reached = |limit: &u64| result.is_none_or(|result| result.total == *limit);
    let limit = cut
        .rows()
        .filter(|limit| (1..=MAX_LIMIT).contains(limit))
        .filter(is_reached)?;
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
        "SELECT 1 LIMIT {} OFFSET {offset}",
        limit + BEYOND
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

    let last = found.rows.get(limit as usize - 1)?;
    let is_tied = |row: &&Vec<Value>| keys.iter().all(|&at| row.get(at) == last.get(at));
    let tied: Vec<_> = found
        .rows
        .iter()
        .filter(is_tied)
        .map(|row| &row[..shown])
        .collect();
    let left_out = found.rows[limit as usize..].iter().filter(is_tied).count() as u64;
    // Rows that look the same give the same result, whichever is kept.
    if left_out == 0 || tied.iter().all(|row| *row == tied[0]) {
        return None;
    }
    // This run may have kept other rows of the tie than the one that was shown.
    let was_shown =
        |row: &[Value]| result.is_none_or(|result| result.rows.iter().any(|kept| kept == row));
    let example = tied.iter().find(|row| !was_shown(row));
    let warning = format!(
        "LIMIT {limit} cuts through a tie at {}: it leaves out {}{} of the same rank{}",
        in_words(&Vec::from_iter(
            keys.iter().filter_map(|&at| last.get(at).cloned())
        )),
        if left_out == BEYOND { "at least " } else { "" },
        count(left_out, "row"),
        example.map_or_else(String::new, |row| format!(
            ", such as ({})",
            in_words(&row[..shown.min(4)])
        )),
    );
    let kept = tied.iter().filter(|row| was_shown(row));
    Some(Tie {
        warning: visible(&warning, &[]),
        limit,
        labels: kept.filter_map(|row| as_text(row.first()?)).collect(),
    })
}
