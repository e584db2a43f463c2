//! A query that reads a table which the project avoids, or makes a join that it bans.

use dabble_core::text::visible;
use dabble_sandbox::Rows;
use dabble_sandbox::tree::{Comparison, Expr, ExprKind};

use super::lineage::Place;
use super::scope::Scope;
use super::{MAX_TIME, Query, links};
use crate::Catalog;
use crate::budget::Budget;

/// A table and one of its columns.
type Stored<'a> = (&'a str, &'a str);

impl Catalog<'_> {
    pub fn broken_rules(&self, sql: &str) -> Vec<String> {
        let dataset = self.dataset();
        let rules = dataset.knowledge().joins.iter();
        let bans: Vec<_> = rules
            .filter_map(|rule| Some((rule, rule.banned.as_ref()?)))
            .collect();
        let has_rules =
            !bans.is_empty() || dataset.tables().iter().any(|table| table.avoid.is_some());
        let Some(Ok(tree)) = has_rules.then(|| self.sandbox.parse(sql, self.cancel)) else {
            return Vec::new();
        };
        let budget = Budget::new(*self, MAX_TIME);
        let no_rows = Rows::default();
        let query = Query::new(*self, budget, sql, tree.root(), &no_rows);
        let read = query
            .scopes
            .iter()
            .flat_map(|scope| &scope.sources)
            .filter_map(|source| source.table);
        let mut warnings: Vec<_> = read
            .filter_map(|table| {
                Some(format!(
                    "{} should be avoided: {}",
                    table.name,
                    table.avoid.as_ref()?
                ))
            })
            .collect();
        let equated = query
            .scopes
            .iter()
            .filter(|_| !bans.is_empty())
            .flat_map(|scope| equated(&query, scope));
        for [left, right] in equated {
            let is_made = |rule: &dabble_core::knowledge::JoinRule| {
                left.iter()
                    .any(|a| right.iter().any(|b| rule.pairs(*a, *b)))
            };
            let broken = bans.iter().filter(|(rule, _)| is_made(rule));
            warnings
                .extend(broken.map(|(rule, reason)| {
                    format!("the project bans the join on {rule}: {reason}")
                }));
        }
        warnings.sort();
        warnings.dedup();
        warnings
            .iter()
            .map(|warning| visible(warning, &[]))
            .collect()
    }
}

/// The stored columns on the two sides of each equality: after ON or WHERE, in USING, or between IN and its subquery.
fn equated<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<[Vec<Stored<'a>>; 2]> {
    let mut found = Vec::new();
    for expression in scope.nested_expressions() {
        match expression.kind() {
            ExprKind::Compare(left, Comparison::Equal | Comparison::NotDistinct, right) => {
                found.push([left, right].map(|side| behind(query, scope, side)));
            }
            ExprKind::InQuery {
                subject,
                query: inner,
            } => {
                let scopes = query.scopes.iter().filter(|scope| scope.node == inner);
                let items = scopes.flat_map(|scope| {
                    inner
                        .items()
                        .into_iter()
                        .flat_map(|item| behind(query, scope, item))
                });
                found.push([behind(query, scope, subject), items.collect()]);
            }
            _ => {}
        }
    }
    for link in links::equalities(scope) {
        found.push([0, 1].map(|side| {
            let place = Place {
                scope,
                at: link.sources[side],
            };
            let stored = link.columns[side]
                .iter()
                .filter_map(|column| query.stored_in(place, column));
            stored
                .map(|(table, column)| (&*table.name, &*column.name))
                .collect()
        }));
    }
    found
}

fn behind<'a>(query: &Query<'a>, scope: &Scope<'a>, side: Expr<'_>) -> Vec<Stored<'a>> {
    let mut found = Vec::new();
    for column in side.columns() {
        // A subquery may name a column of the query around it.
        let mut scopes = std::iter::once(scope).chain(&query.scopes);
        let Some(scope) = scopes.find(|scope| scope.resolve(column).is_some()) else {
            continue;
        };
        found.extend(
            query
                .stored(scope, column)
                .map(|(table, column)| (&*table.name, &*column.name)),
        );
        let origins = query.origins(scope, column).unwrap_or_default();
        let computed_from = origins.iter().filter_map(|origin| origin.stored());
        found.extend(computed_from.map(|(table, at)| (&*table.name, &*table.columns[at].name)));
    }
    found
}
