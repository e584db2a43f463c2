//! A cast, parse or regular expression that turns many values into NULL or ''.

use dabble_core::text::thousands;
use dabble_sandbox::tree::{Expr, ExprKind};

use super::Query;
use super::scope::Scope;
use crate::{number, percent, quoted, share, text};

const FUNCTIONS: [&str; 6] = [
    "try_strptime",
    "regexp_extract",
    "parse_timestamp",
    "parse_number",
    "python_json",
    "normal_key",
];
/// A key that many documents lack is ordinary; one that all lack is a mistake.
const LOOKUPS: [&str; 3] = ["->>", "json_extract", "json_extract_string"];
const MANY: f64 = 0.05;
const ROWS: u64 = 100_000;

pub(super) fn check<'a>(_: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    let mut found = Vec::new();
    for expression in scope.expressions() {
        unguarded(expression, &mut found);
    }
    found.extend(
        scope
            .nested_expressions()
            .filter(|inner| inner.calls_any(&LOOKUPS)),
    );
    let filters = scope.filters();
    // A query that asks for the failures knows of them.
    let seeks_failures = filters
        .iter()
        .any(|filter| matches!(filter.kind(), ExprKind::IsNull) && converts(*filter));
    if found.is_empty() || seeks_failures {
        return Vec::new();
    }
    let mut seen = Vec::new();
    let distinct = found.into_iter().filter_map(|conversion| {
        let sql = scope.sql(conversion).filter(|sql| !seen.contains(sql))?;
        seen.push(sql.clone());
        Some((conversion, sql))
    });
    distinct
        .filter_map(|(conversion, sql)| failures(scope, conversion, &sql, &filters))
        .collect()
}

fn failures<'a>(
    scope: &Scope<'a>,
    conversion: Expr<'_>,
    sql: &str,
    filters: &[Expr<'a>],
) -> Option<String> {
    let (filters, many) = if conversion.calls_any(&LOOKUPS) {
        (&[][..], 1.0)
    } else {
        (filters, MANY)
    };
    let input = input(conversion).filter(|input| !input.columns().is_empty())?;
    // A join on the conversion would hide the rows on which it fails.
    let joins_on_it = scope
        .joins
        .iter()
        .any(|join| join.condition().is_some_and(converts));
    let source = scope.source_of(input).filter(|_| joins_on_it);
    let from = match source {
        Some(at) => scope.sources[at].node,
        None => scope.node.from()?,
    };
    let from = scope.table_sql(from)?;
    let kept = filters.iter().copied().filter(|&filter| {
        !converts(filter) && source.is_none_or(|at| scope.source_of(filter) == Some(at))
    });
    let [read, all, failed, example] = scope.budget.row(&scope.query(&format!(
        "SELECT count(*), count(*) FILTER (trim(given) <> ''), count(*) FILTER (trim(given) <> '' AND failed),
           min(given) FILTER (trim(given) <> '' AND failed)
         FROM (SELECT ({})::VARCHAR AS given, coalesce(({sql})::VARCHAR, '') = '' AS failed FROM {from} WHERE {} LIMIT {ROWS})",
        scope.sql(input)?,
        scope.all_of(kept)?,
    ))?)?;
    let all = number(&all);
    let failed = number(&failed);
    (share(failed, all) >= many).then(|| {
        format!(
            "{} gives {} for {} of {}{} values ({}), such as {}",
            scope.shown(conversion),
            if conversion.calls_any(&["regexp_extract"]) {
                "''"
            } else {
                "NULL"
            },
            thousands(failed),
            if number(&read) == ROWS {
                "the first "
            } else {
                ""
            },
            thousands(all),
            percent(share(failed, all)),
            quoted(text(&example), 80),
        )
    })
}

/// Collects the outermost conversions, except where the query tests them or chooses between them itself.
fn unguarded<'a>(expression: Expr<'a>, found: &mut Vec<Expr<'a>>) {
    let is_guard = match expression.kind() {
        ExprKind::IsNull | ExprKind::IsNotNull | ExprKind::Case(_) => true,
        ExprKind::Compare(_, _, right) => right.as_string() == Some(""),
        ExprKind::Function => expression.filter().is_some() || expression.calls_any(&["count"]),
        _ => false,
    };
    if is_conversion(expression) {
        found.push(expression);
    } else if !is_guard {
        for part in expression.parts() {
            unguarded(part, found);
        }
    }
}

fn is_conversion(expression: Expr<'_>) -> bool {
    match expression.kind() {
        ExprKind::TryCast | ExprKind::Try => true,
        // A COALESCE of attempts is one conversion. One that ends in a constant only hides the failures of the others.
        ExprKind::Coalesce(attempts) => {
            let on_columns = attempts.iter().filter(|one| !one.columns().is_empty());
            on_columns.count() > 1 && converts(attempts[0])
        }
        _ => expression.calls_any(&FUNCTIONS),
    }
}

fn converts(expression: Expr<'_>) -> bool {
    expression.with_nested().into_iter().any(is_conversion)
}

/// What the innermost conversion is given.
fn input(conversion: Expr<'_>) -> Option<Expr<'_>> {
    let mut given = *conversion.parts().first()?;
    if matches!(conversion.kind(), ExprKind::Try) && !converts(given) {
        given = *given.parts().first()?;
    }
    let inner = given
        .with_nested()
        .into_iter()
        .find(|inner| is_conversion(*inner));
    inner.map_or(Some(given), input)
}
