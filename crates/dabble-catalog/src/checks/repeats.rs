//! A join that repeats the rows being summed.

use std::cell::LazyCell;

use dabble_core::sql::ident;
use dabble_core::text::{count, thousands};
use dabble_sandbox::tree::{Expr, ExprKind, Tree};

use super::links::equalities;
use super::scope::{Scope, Source};
use crate::number;

const SUMS: [&str; 5] = ["sum", "avg", "mean", "fsum", "median"];
const ROW: &str = "dabble row";

/// A source whose rows an aggregate adds up.
#[derive(Clone, Copy, PartialEq)]
struct Summed {
    source: usize,
    /// Where that source is a CTE or subquery that joins: its scope, and the source in there.
    inside: Option<(usize, usize)>,
}

/// `scopes` are all those of the query.
pub(super) fn check(scope: &Scope<'_>, scopes: &[Scope<'_>]) -> Vec<String> {
    let may_repeat_here = LazyCell::new(|| may_repeat(scope));
    let mut checked = Vec::new();
    let mut warnings = Vec::new();
    for call in scope.nested_expressions() {
        let Some(sources) = summed(scope, scopes, call) else {
            continue;
        };
        let is_joined = sources.iter().all(|of| of.inside.is_some()) || *may_repeat_here;
        let kind = (sources.clone(), call.function());
        if is_joined && !checked.contains(&kind) {
            checked.push(kind);
            warnings.extend(warning(scope, scopes, &sources, call));
        }
    }
    warnings
}

fn warning(
    scope: &Scope<'_>,
    scopes: &[Scope<'_>],
    sources: &[Summed],
    call: Expr<'_>,
) -> Option<String> {
    // A product of a line's quantity and its item's price is sound, as long as the lines are not repeated.
    let counts = sources.iter().map(|of| repeats(scope, scopes, *of, call));
    let counts = counts.collect::<Option<Vec<_>>>()?;
    let (of, (joined, distinct)) = sources
        .iter()
        .zip(counts)
        .max_by_key(|(_, (_, distinct))| *distinct)?;
    let source = match of.inside {
        Some((inner, at)) => &scopes[inner].sources[at],
        None => &scope.sources[of.source],
    };
    Some(format!(
        "the join repeats rows of {}, so {} takes in {} where it has {}; if each should count \
         once, aggregate before joining, or filter with IN or EXISTS",
        source.name(),
        scope.shown(call).replace("count_star()", "count(*)"),
        count(joined, "row"),
        thousands(distinct),
    ))
}

fn may_repeat(scope: &Scope<'_>) -> bool {
    // Without an equality, pairing every row with many is the point.
    scope.joins.iter().any(|join| !join.only_filters()) && !equalities(scope).is_empty()
}

fn summed(scope: &Scope<'_>, scopes: &[Scope<'_>], call: Expr<'_>) -> Option<Vec<Summed>> {
    let ExprKind::Function {
        arguments,
        is_distinct: false,
        ..
    } = call.kind()
    else {
        return None;
    };
    if call.calls_any(&["count_star"]) {
        // Counting joined rows is suspect only where both sides repeat. Pairs within one table are meant.
        let [a, b] = &scope.sources[..] else {
            return None;
        };
        return (a.name() != b.name()).then(|| {
            [0, 1]
                .map(|source| Summed {
                    source,
                    inside: None,
                })
                .into()
        });
    }
    let argument = *arguments.first().filter(|_| call.calls_any(&SUMS))?;
    let mut all = Vec::new();
    for reference in amounts(argument) {
        let (source, column) = scope.resolve(reference)?;
        let inside = traced(scope, scopes, &scope.sources[source], &column.name);
        let places = inside.map_or(vec![None], |places| places.into_iter().map(Some).collect());
        for found in places.into_iter().map(|inside| Summed { source, inside }) {
            all.extend((!all.contains(&found)).then_some(found));
        }
    }
    Some(all)
}

/// The sources behind a column of a CTE or subquery that hands on the rows of a join, one for one.
fn traced(
    scope: &Scope<'_>,
    scopes: &[Scope<'_>],
    source: &Source<'_>,
    column: &str,
) -> Option<Vec<(usize, usize)>> {
    let body = scope.body_of(source)?;
    let place = scopes.iter().position(|inner| inner.node == body)?;
    let inner = &scopes[place];
    if body.merges_rows() || !may_repeat(inner) {
        return None;
    }
    let is_called_so = |item: &Expr<'_>| {
        let name = match item.alias() {
            "" => item.column_name(),
            alias => Some(alias),
        };
        name.is_some_and(|name| name.eq_ignore_ascii_case(column))
    };
    let Some(item) = body.items().into_iter().find(is_called_so) else {
        // The column comes through a star.
        return Some(vec![(place, inner.find_column(None, column)?.0)]);
    };
    // A window may be there to undo the repeats.
    let is_window = |part: &Expr<'_>| matches!(part.kind(), ExprKind::Window);
    if item.with_nested().iter().any(is_window) {
        return None;
    }
    amounts(item)
        .into_iter()
        .map(|reference| Some((place, inner.resolve(reference)?.0)))
        .collect()
}

/// Returns the SQL that tells a source's rows apart, having changed `node` to give it if need be.
fn identify(scope: &Scope<'_>, source: &Source<'_>, node: &mut Tree) -> Option<String> {
    let is_view =
        |name| scope.catalog.family(name).is_some() || scope.catalog.dataset().link(name).is_some();
    if source
        .table
        .is_some_and(|table| table.column("rowid").is_none() && !is_view(&table.name))
    {
        return Some(source.qualified("rowid"));
    }
    let table = scope.table_sql(source.node)?;
    substitute(
        scope,
        source,
        &format!(
            "SELECT *, row_number() OVER () AS {} FROM {table}",
            ident(ROW)
        ),
        node,
    )
}

/// Puts `select`, which has the column [`ROW`], in a source's place, and returns the SQL of that column.
fn substitute(
    scope: &Scope<'_>,
    source: &Source<'_>,
    select: &str,
    node: &mut Tree,
) -> Option<String> {
    let alias = ident(if source.alias.is_empty() {
        ROW
    } else {
        source.alias
    });
    let substitute = scope.parse(&format!("FROM ({select}) AS {alias}"))?;
    node.replace_table(source.node, substitute.root().from()?);
    Some(format!("{alias}.{}", ident(ROW)))
}

/// The columns that give an expression its size, as opposed to those that it only tests.
fn amounts(expression: Expr<'_>) -> Vec<Expr<'_>> {
    use ExprKind::*;
    let parts = match expression.kind() {
        Column(_) => return vec![expression],
        Compare(..)
        | And(_)
        | Or(_)
        | Between { .. }
        | In { .. }
        | IsNull
        | IsNotNull
        | OtherOperator => Vec::new(),
        Case(results) => results,
        _ => expression.parts(),
    };
    parts.into_iter().flat_map(amounts).collect()
}

/// The rows of a source that go into an aggregate, with and without their repeats within a group, if it has any.
fn repeats(
    scope: &Scope<'_>,
    scopes: &[Scope<'_>],
    of: Summed,
    call: Expr<'_>,
) -> Option<(u64, u64)> {
    let mut node = scope.node.to_tree();
    let source = &scope.sources[of.source];
    let row = match of.inside.map(|(inner, at)| (&scopes[inner], at)) {
        None => identify(scope, source, &mut node)?,
        Some((inner, at)) => {
            let mut body = inner.node.to_tree();
            let row = identify(inner, &inner.sources[at], &mut body)?;
            let added = scope.parse(&format!("SELECT {row} AS {}", ident(ROW)))?;
            body.add_items_of(&added);
            substitute(scope, source, &inner.variant(body)?, &mut node)?
        }
    };
    let kept = rows_that_count(scope, call)?;
    let counts = scope.parse(&format!(
        "SELECT count({row}) FILTER ({kept}) AS dabble_joined, count(DISTINCT {row}) FILTER ({kept}) AS dabble_distinct"
    ))?;
    node.add_items_of(&counts);
    node.remove_modifiers();
    let sql = format!(
        "SELECT sum(dabble_joined), sum(dabble_distinct), max(dabble_distinct) FROM ({})",
        scope.variant(node)?
    );
    let [joined, distinct, most_in_a_group] = scope.budget.row(&sql)?.map(|cell| number(&cell));
    // The average of one row is the same however often it is repeated.
    let is_harmless = most_in_a_group == 1 && call.calls_any(&["avg", "mean", "median"]);
    (joined > distinct && !is_harmless).then_some((joined, distinct))
}

/// The condition on the rows that add to an aggregate. The others, such as those that a CASE leaves out, do no harm
/// by being repeated.
fn rows_that_count(scope: &Scope<'_>, call: Expr<'_>) -> Option<String> {
    let ExprKind::Function {
        arguments, filter, ..
    } = call.kind()
    else {
        return None;
    };
    let mut conditions = vec!["true".to_owned()];
    let is_case = |inner: &Expr<'_>| matches!(inner.kind(), ExprKind::Case(_));
    if let Some(argument) = arguments.first()
        && call.with_nested().iter().any(is_case)
    {
        let argument = scope.sql(*argument)?;
        conditions.push(format!(
            r"coalesce(({argument})::VARCHAR, '0') NOT SIMILAR TO '0(\.0*)?'"
        ));
    }
    if let Some(filter) = filter {
        conditions.push(scope.sql(filter)?);
    }
    Some(conditions.join(" AND "))
}
