//! A join that repeats the rows being summed.

use std::cell::LazyCell;

use dabble_core::sql::ident;
use dabble_core::text::{count, thousands};
use serde_json::{Value, json};

use super::links::equalities;
use super::scope::{Scope, Source};
use super::tree::{self, items};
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
    let calls = scope
        .expressions()
        .into_iter()
        .flat_map(tree::within)
        .filter(|call| call["distinct"] == false);
    let (mut checked, joins) = (Vec::new(), LazyCell::new(|| may_repeat(scope)));
    let warnings = calls.filter_map(|call| {
        let sources = summed(scope, scopes, call).filter(|all| all.iter().all(|of| of.inside.is_some()) || *joins)?;
        let kind = (sources.clone(), tree::function(call));
        if checked.contains(&kind) {
            return None;
        }
        checked.push(kind);
        // A product of a line's quantity and its item's price is sound, as long as the lines are not repeated.
        let counts = sources.iter().map(|of| repeats(scope, scopes, *of, call)).collect::<Option<Vec<_>>>()?;
        let (of, (joined, distinct)) = sources.iter().zip(counts).max_by_key(|(_, (_, distinct))| *distinct)?;
        Some(format!(
            "the join repeats rows of {}, so {} takes in {} where it has {}; if each should count once, aggregate before joining, or filter with IN or EXISTS",
            of.inside.map_or(&scope.sources[of.source], |(inner, at)| &scopes[inner].sources[at]).name(),
            scope.shown(call).replace("count_star()", "count(*)"),
            count(joined, "row"),
            thousands(distinct),
        ))
    });
    warnings.collect()
}

fn may_repeat(scope: &Scope<'_>) -> bool {
    let is_inner = |join: &&Value| !["SEMI", "ANTI"].contains(&tree::text(&join["join_type"]));
    // Without an equality, pairing every row with many is the point.
    scope.joins.iter().any(is_inner) && !equalities(scope).is_empty()
}

fn summed(scope: &Scope<'_>, scopes: &[Scope<'_>], call: &Value) -> Option<Vec<Summed>> {
    let function = tree::function(call);
    if function == "count_star" {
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
    let argument = *tree::arguments(call)
        .first()
        .filter(|_| SUMS.contains(&function.as_str()))?;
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
    let place = scopes
        .iter()
        .position(|inner| std::ptr::eq(inner.node, body))?;
    let (inner, list) = (&scopes[place], items(&body["select_list"]));
    let merges_rows = !items(&body["group_expressions"]).is_empty()
        || body["aggregate_handling"] != "STANDARD_HANDLING"
        || tree::modifier(body, "DISTINCT_MODIFIER").is_some();
    let is_called_so = |item: &&Value| {
        let own = items(&item["column_names"])
            .last()
            .filter(|_| tree::text(&item["alias"]).is_empty());
        tree::text(own.unwrap_or(&item["alias"])).eq_ignore_ascii_case(column)
    };
    let through_star = json!({"class": "COLUMN_REF", "column_names": [column]});
    let item = list.iter().find(is_called_so).unwrap_or(&through_star);
    // A window may be there to undo the repeats.
    if merges_rows
        || tree::within(item)
            .iter()
            .any(|part| part["class"] == "WINDOW")
        || !may_repeat(inner)
    {
        return None;
    }
    amounts(item)
        .into_iter()
        .map(|reference| Some((place, inner.resolve(reference)?.0)))
        .collect()
}

/// Returns the SQL that tells a source's rows apart, having changed `node` to give it if need be.
fn identify(scope: &Scope<'_>, source: &Source<'_>, node: &mut Value) -> Option<String> {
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
    node: &mut Value,
) -> Option<String> {
    let alias = ident(if source.alias.is_empty() {
        ROW
    } else {
        source.alias
    });
    replace(
        &mut node["from_table"],
        source.node,
        &scope.parse(&format!("FROM ({select}) AS {alias}"))?["from_table"],
    );
    Some(format!("{alias}.{}", ident(ROW)))
}

/// The columns that give an expression its size, as opposed to those that it only tests.
fn amounts(expression: &Value) -> Vec<&Value> {
    match tree::text(&expression["class"]) {
        "COLUMN_REF" => vec![expression],
        "COMPARISON" | "CONJUNCTION" | "BETWEEN" => Vec::new(),
        "CASE" => items(&expression["case_checks"])
            .iter()
            .map(|case| &case["then_expr"])
            .chain([&expression["else_expr"]])
            .flat_map(amounts)
            .collect(),
        "OPERATOR"
            if expression["type"] != "OPERATOR_COALESCE"
                && expression["type"] != "OPERATOR_TRY" =>
        {
            Vec::new()
        }
        _ => tree::parts(expression)
            .into_iter()
            .flat_map(amounts)
            .collect(),
    }
}

/// The rows of a source that go into an aggregate, with and without their repeats within a group, if it has any.
fn repeats(
    scope: &Scope<'_>,
    scopes: &[Scope<'_>],
    of: Summed,
    call: &Value,
) -> Option<(u64, u64)> {
    let (mut node, source) = (scope.node.clone(), &scope.sources[of.source]);
    let row = match of.inside.map(|(inner, at)| (&scopes[inner], at)) {
        None => identify(scope, source, &mut node)?,
        Some((inner, at)) => {
            let mut body = inner.node.clone();
            let row = identify(inner, &inner.sources[at], &mut body)?;
            let added = scope.parse(&format!("SELECT {row} AS {}", ident(ROW)))?;
            body["select_list"]
                .as_array_mut()?
                .extend_from_slice(items(&added["select_list"]));
            substitute(scope, source, &inner.variant(body)?, &mut node)?
        }
    };
    // Rows that add nothing, such as those that a CASE leaves out, do no harm by being repeated.
    let adds = tree::arguments(call).first().map(|argument| {
        Some(format!(
            "coalesce(({})::VARCHAR, '0') NOT SIMILAR TO '0(\\.0*)?'",
            scope.sql(argument)?
        ))
    });
    let adds = adds.filter(|_| {
        tree::within(call)
            .iter()
            .any(|inner| inner["class"] == "CASE")
    });
    let filter = (!call["filter"].is_null()).then(|| scope.sql(&call["filter"]));
    let kept = adds
        .into_iter()
        .chain(filter)
        .chain([Some("true".to_owned())])
        .collect::<Option<Vec<_>>>()?
        .join(" AND ");
    let counts = scope.parse(&format!(
        "SELECT count({row}) FILTER ({kept}) AS dabble_joined, count(DISTINCT {row}) FILTER ({kept}) AS dabble_distinct"
    ))?;
    node["select_list"]
        .as_array_mut()?
        .extend_from_slice(items(&counts["select_list"]));
    node["modifiers"] = json!([]);
    let sql = format!(
        "SELECT sum(dabble_joined), sum(dabble_distinct), max(dabble_distinct) FROM ({})",
        scope.variant(node)?
    );
    let [joined, distinct, most_in_a_group] = scope.budget.row(&sql)?.map(|cell| number(&cell));
    // The average of one row is the same however often it is repeated.
    let is_harmless =
        most_in_a_group == 1 && ["avg", "mean", "median"].contains(&tree::function(call).as_str());
    (joined > distinct && !is_harmless).then_some((joined, distinct))
}

fn replace(from: &mut Value, old: &Value, new: &Value) {
    if from == old {
        from.clone_from(new);
    } else if from["type"] == "JOIN" {
        replace(&mut from["left"], old, new);
        replace(&mut from["right"], old, new);
    }
}
