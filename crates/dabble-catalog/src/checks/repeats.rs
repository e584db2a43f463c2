//! An aggregate that takes in the same row several times, because a join or the table itself repeats it.

use dabble_core::text::{count, thousands};
use dabble_sandbox::tree::{Expr, ExprKind, Tree};

use super::Query;
use super::lineage::{Origin, Place};
use super::links::equalities;
use super::scope::{COUNTS, Scope, TOTALS};
use crate::{Additivity, Role, number};

/// How often an aggregate takes in the rows of one origin.
struct Repeats {
    taken: u64,
    distinct: u64,
}

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    let mut checked = Vec::new();
    let mut warnings = Vec::new();
    for call in scope
        .nested_expressions()
        .filter(|call| !call.is_distinct())
    {
        // After a GROUP BY, a window reads groups, which nothing has repeated.
        if call.is_window() && scope.aggregates() {
            continue;
        }
        for origins in taken_in(query, scope, call) {
            warnings.extend(within_table(query, scope, call, &origins));
            let places = origins
                .iter()
                .map(|origin| std::ptr::from_ref(origin.place.source()));
            let kind = (places.collect::<Vec<_>>(), call.function());
            if !checked.contains(&kind) {
                checked.push(kind);
                warnings.extend(by_join(scope, call, &origins));
            }
        }
    }
    warnings
}

/// Sets of origins. A call is meant to take in each row once, of at least one origin of each set.
fn taken_in<'q, 'a>(
    query: &'q Query<'a>,
    scope: &'q Scope<'a>,
    call: Expr<'a>,
) -> Vec<Vec<Origin<'q, 'a>>> {
    let is_of_events =
        |origins: &Vec<Origin<'_, '_>>| origins.iter().all(|origin| is_event(query, origin));
    let mut sets = Vec::new();
    if call.calls_any(&COUNTS) {
        sets.extend(counted(query, scope, call));
    } else if let Some(argument) = call.arguments().first().filter(|_| call.calls_any(&TOTALS)) {
        let whole = query.amounts(scope, *argument);
        // With no amount in it, the sum of a CASE is a count.
        if whole.as_ref().is_some_and(Vec::is_empty) {
            sets.extend(tested(query, scope, *argument).filter(is_of_events));
        }
        sets.extend(whole);
        // An order's freight is wrongly added to each of its lines. A product's cost is rightly taken from each.
        let addends = addends(*argument)
            .into_iter()
            .filter(|addend| addend != argument);
        sets.extend(
            addends
                .filter_map(|addend| query.amounts(scope, addend))
                .filter(is_of_events),
        );
    }
    sets.retain(|origins| !origins.is_empty());
    sets
}

fn addends(expression: Expr<'_>) -> Vec<Expr<'_>> {
    if expression.calls_any(&["+", "-"]) {
        expression
            .arguments()
            .into_iter()
            .flat_map(addends)
            .collect()
    } else {
        vec![expression]
    }
}

/// Whether its rows are things that happened, going by their having a date.
fn is_event(query: &Query<'_>, origin: &Origin<'_, '_>) -> bool {
    let grain = origin
        .stored()
        .and_then(|(table, _)| query.catalog.grain_within(table, query.budget).ok());
    grain.is_some_and(|grain| grain.time().is_some())
}

fn counted<'q, 'a>(
    query: &'q Query<'a>,
    scope: &'q Scope<'a>,
    call: Expr<'a>,
) -> Option<Vec<Origin<'q, 'a>>> {
    let argument = call.arguments().first().copied();
    if let Some(column) = argument.filter(|argument| argument.column_name().is_some()) {
        // To count a table's key is to count its rows. Any other column may only stand in for `*`.
        let is_key = |origin: &Origin<'_, '_>| {
            let grain = |(table, at)| {
                Some(query.catalog.grain_within(table, query.budget).ok()?.key == [at])
            };
            is_joined(origin) && origin.stored().and_then(grain) == Some(true)
        };
        return query
            .origins(scope, column)
            .filter(|origins| origins.iter().all(is_key));
    }
    match call
        .filter()
        .or(argument)
        .filter(|test| !test.columns().is_empty())
    {
        Some(test) => tested(query, scope, test),
        None => both_sides(scope),
    }
}

/// A count of the rows that pass a test is about the table that is tested, if that is the query's first, or if the
/// test is of its amounts.
fn tested<'q, 'a>(
    query: &'q Query<'a>,
    scope: &'q Scope<'a>,
    test: Expr<'_>,
) -> Option<Vec<Origin<'q, 'a>>> {
    let origins = test
        .columns()
        .into_iter()
        .map(|column| query.origins(scope, column));
    let origins = origins.collect::<Option<Vec<_>>>()?.concat();
    let is_subject = |origin: &Origin<'_, '_>| {
        let role = |(table, at): (_, usize)| {
            Some(
                query
                    .catalog
                    .grain_within(table, query.budget)
                    .ok()?
                    .columns[at]
                    .role,
            )
        };
        is_joined(origin)
            && (origin.places().all(|place| place.at == 0)
                || origin.stored().and_then(role) == Some(Role::Measure(Additivity::Adds)))
    };
    origins.iter().all(is_subject).then_some(origins)
}

/// Counting joined rows is suspect only where both sides repeat. Pairs within one table are meant.
fn both_sides<'q, 'a>(scope: &'q Scope<'a>) -> Option<Vec<Origin<'q, 'a>>> {
    let [a, b] = &scope.sources[..] else {
        return None;
    };
    let origin = |at| Origin {
        through: Vec::new(),
        place: Place { scope, at },
        column: String::new(),
    };
    (a.name() != b.name()).then(|| vec![origin(0), origin(1)])
}

fn is_joined(origin: &Origin<'_, '_>) -> bool {
    // Without an equality, pairing every row with many is the point.
    origin.places().any(|Place { scope, .. }| {
        scope.joins.iter().any(|join| !join.only_filters()) && !equalities(scope).is_empty()
    })
}

fn by_join(scope: &Scope<'_>, call: Expr<'_>, origins: &[Origin<'_, '_>]) -> Option<String> {
    // A product of a line's quantity and its item's price is sound, as long as the lines are not repeated.
    let measure = |origin: &Origin<'_, '_>| {
        let carried = is_joined(origin).then(|| origin.carry_row_number())??;
        repeats(scope, call, carried)
    };
    let all = origins.iter().map(measure).collect::<Option<Vec<_>>>()?;
    let (origin, repeats) = origins
        .iter()
        .zip(all)
        .max_by_key(|(_, repeats)| repeats.distinct)?;
    let within = if scope.node.is_grouped() {
        ", counting within each group"
    } else {
        ""
    };
    let way_out = if call.calls_any(&COUNTS) {
        "count DISTINCT keys"
    } else {
        "aggregate before joining"
    };
    Some(format!(
        "the join repeats rows of {}, so {} takes in {} where it has {}{within}; if each should count once, {way_out}, or filter with IN or EXISTS",
        origin.place.source().name(),
        scope.shown(call),
        count(repeats.taken, "row"),
        thousands(repeats.distinct),
    ))
}

/// An order's shipping fee, in a table that has a row for each of the order's lines.
fn within_table(
    query: &Query<'_>,
    scope: &Scope<'_>,
    call: Expr<'_>,
    origins: &[Origin<'_, '_>],
) -> Option<String> {
    let [origin] = origins else {
        return None;
    };
    let (table, column) = origin.stored().filter(|_| call.calls_any(&TOTALS))?;
    let grain = query.catalog.grain_within(table, query.budget).ok()?;
    let parent = grain
        .parent_of(column)
        .filter(|_| matches!(grain.columns[column].role, Role::Measure(_)))?;
    let key = &table.columns[parent.key].name;
    let repeats = repeats(scope, call, origin.carry_column(key)?)?;
    Some(format!(
        "{} repeats {} in every row of one {key}, so {} takes in {} for {} of them; if each should count once, keep one row for each {key} first",
        table.name,
        origin.column,
        scope.shown(call),
        count(repeats.taken, "row"),
        thousands(repeats.distinct),
    ))
}

/// `None` unless `identity`, which `node` can read, comes twice within one of the call's groups.
fn repeats(
    scope: &Scope<'_>,
    call: Expr<'_>,
    (mut node, identity): (Tree, String),
) -> Option<Repeats> {
    let kept = rows_that_count(scope, call)?;
    let counts = format!(
        "SELECT count({identity}) FILTER ({kept}) AS dabble_taken, count(DISTINCT {identity}) FILTER ({kept}) AS dabble_distinct"
    );
    if call.is_window() {
        let partitions = call.partitions().into_iter().map(|key| scope.sql(key));
        let partitions = partitions.collect::<Option<Vec<_>>>()?.join(", ");
        node.replace_output(&scope.parse(&format!("{counts} GROUP BY ({partitions})"))?);
    } else {
        node.add_items_of(&scope.parse(&counts)?);
        node.remove_modifiers();
    }
    let sql = format!(
        "SELECT sum(dabble_taken), sum(dabble_distinct), max(dabble_distinct) FROM ({})",
        scope.variant(node)?
    );
    let [taken, distinct, most_in_a_group] = scope.budget.row(&sql)?.map(|cell| number(&cell));
    // With one row to a group, its average stays the same, and its count is the usual way to count its children.
    let is_idiom = call.calls_any(&COUNTS) && scope.node.is_grouped();
    let is_harmless =
        most_in_a_group == 1 && (is_idiom || call.calls_any(&["avg", "mean", "median"]));
    (taken > distinct && !is_harmless).then_some(Repeats { taken, distinct })
}

/// The condition on the rows that add to an aggregate. The others, such as those that a CASE leaves out, do no harm
/// by being repeated.
fn rows_that_count(scope: &Scope<'_>, call: Expr<'_>) -> Option<String> {
    let mut conditions = vec!["true".to_owned()];
    let is_case = |inner: &Expr<'_>| matches!(inner.kind(), ExprKind::Case(_));
    if let Some(argument) = call.arguments().first()
        && (call.calls_any(&["count_if", "countif"]) || call.with_nested().iter().any(is_case))
    {
        let argument = scope.sql(*argument)?;
        conditions.push(format!(
            r"coalesce(({argument})::VARCHAR, '0') NOT SIMILAR TO '0(\.0*)?|false'"
        ));
    }
    if let Some(filter) = call.filter() {
        conditions.push(scope.sql(filter)?);
    }
    Some(conditions.join(" AND "))
}
