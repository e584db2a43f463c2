//! A ranking of groups in which NULL, or a placeholder such as `N/A`, takes a place.

use super::Query;
use super::scope::{Scope, is_aggregate};
use crate::grain::is_placeholder;
use crate::quoted;

/// In a longer ranking it is one line among many, and easy to see.
const MAX_PLACES: usize = 10;

pub(super) fn check<'a>(_: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    Vec::from_iter(warning(scope))
}

fn warning(scope: &Scope<'_>) -> Option<String> {
    let [key] = scope.group_keys()[..] else {
        return None;
    };
    let order = scope
        .node
        .order_by()
        .first()
        .map(|order| scope.selected(*order));
    let ranked_by = scope
        .node
        .qualify()
        .or(order.filter(|_| scope.node.limit().is_some()))?;
    // A query that supplies the placeholder itself knows of it.
    let is_supplied = key
        .with_nested()
        .iter()
        .any(|part| part.as_string().is_some_and(is_placeholder));
    if is_supplied || !ranked_by.with_nested().into_iter().any(is_aggregate) {
        return None;
    }
    let mut node = scope.node.to_tree();
    node.add_item(key, "dabble key");
    let ranking = scope.budget.rows(&format!(
        "SELECT \"dabble key\" FROM ({}) LIMIT {}",
        scope.variant(node)?,
        MAX_PLACES + 1
    ))?;
    let mut places = ranking
        .rows
        .iter()
        .filter(|_| ranking.rows.len() <= MAX_PLACES)
        .zip(1..);
    let (row, place) =
        places.find(|(row, _)| row[0].is_null() || row[0].as_str().is_some_and(is_placeholder))?;
    let name = scope.shown(key);
    let value = row[0]
        .as_str()
        .map_or_else(|| "NULL".to_owned(), |value| quoted(value, 40));
    Some(format!(
        "place {place} of the ranking goes to the rows where {name} is {value}, which is no real value; filter them out to rank the real ones"
    ))
}
