//! When the rows behind a total start and stop, which tells whether its period is whole.

use dabble_sandbox::Rows;

use super::Query;
use super::lineage::{Place, item_called};
use super::scope::Scope;
use crate::Catalog;

impl Catalog<'_> {
    /// If a query adds rows up by its column `time`: the first and the last moment in each group, in microseconds.
    pub fn spans_of_groups(&self, sql: &str, result: &Rows, time: &str) -> Option<Vec<[f64; 2]>> {
        self.examine(sql, result, |query, root| spans(query, root, time))
    }
}

fn spans<'a>(query: &Query<'a>, root: &Scope<'a>, time: &str) -> Option<Vec<[f64; 2]>> {
    let (scope, moment) = grouped_moment(query, root, time)?;
    let mut node = scope.node.to_tree();
    node.add_items_of(&scope.parse(&format!(
        "SELECT epoch_us(min({moment})) AS dabble_first, epoch_us(max({moment})) AS dabble_last"
    ))?);
    let spans = scope.budget.rows(&format!(
        "SELECT DISTINCT dabble_first, dabble_last FROM ({})",
        scope.variant(node)?
    ))?;
    Some(
        spans
            .rows
            .iter()
            .filter_map(|row| Some([row[0].as_f64()?, row[1].as_f64()?]))
            .collect(),
    )
}

/// The SELECT that groups by `column`, and the SQL of the one date that it computes that from.
fn grouped_moment<'q, 'a>(
    query: &'q Query<'a>,
    scope: &'q Scope<'a>,
    column: &str,
) -> Option<(&'q Scope<'a>, String)> {
    let item = item_called(scope, column);
    let (at, read) = match item {
        Some(item) => scope.resolve(*item.columns().first()?)?,
        None => scope.find_column(None, column)?,
    };
    if scope.aggregates()
        && read.is_moment()
        && item.is_some_and(|item| item.column_name().is_none())
    {
        return Some((scope, scope.sql(*item?.columns().first()?)?));
    }
    grouped_moment(query, query.body(Place { scope, at })?, &read.name)
}
