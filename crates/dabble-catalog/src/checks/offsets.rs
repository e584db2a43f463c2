//! Times that were written with an offset are stored in UTC, which may be another day or month.

use dabble_core::Original;
use dabble_core::sql::{self, ident};
use dabble_core::text::mentions;
use dabble_core::value::calendar::format_offset;
use dabble_core::written::WrittenDate;
use dabble_sandbox::tree::{Expr, ExprKind};

use super::Query;
use super::conditions::bounds;
use super::otherwise::Otherwise;
use super::scope::Scope;

const CALENDAR: [&str; 19] = [
    "year",
    "quarter",
    "month",
    "monthname",
    "week",
    "yearweek",
    "day",
    "dayname",
    "dayofweek",
    "dayofmonth",
    "isodow",
    "hour",
    "date",
    "date_part",
    "datepart",
    "date_trunc",
    "datetrunc",
    "strftime",
    "time_bucket",
];
/// A query with one of these has a zone in mind.
const ZONE_WORDS: [&str; 2] = ["timezone", "zone"];

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    if ZONE_WORDS.iter().any(|word| mentions(query.sql, word)) {
        return Vec::new();
    }
    let mut columns = Vec::new();
    for reference in scope.nested_expressions().flat_map(read_by_calendar) {
        if let Some((table, column)) = query.stored(scope, reference)
            && let Some(Original::Offsets(offsets)) = &column.original
            && !columns.contains(&(table, column, offsets))
        {
            columns.push((table, column, offsets));
        }
    }
    let warnings = columns.into_iter().filter_map(|(table, column, offsets)| {
        // Under summer time a column has two. A row near midnight moves under one or the other.
        let mut widest: Vec<_> = [offsets.iter().min(), offsets.iter().max()].into_iter().flatten().collect();
        widest.dedup();
        widest.into_iter().filter(|offset| **offset != 0).find_map(|offset| {
            let name = &column.name;
            let shifted = format!("* REPLACE ({0} + to_seconds({offset}) AS {0})", ident(name));
            let otherwise = query.with_table(table, &shifted, "true");
            let ending = matches!(otherwise, Otherwise::Differs(_)).then(|| otherwise.ending("at that offset"))??;
            let offset = format_offset(*offset);
 Some(format!("{name} was written at the offset {offset} and is stored in UTC, which puts some rows in another period; for local dates, use {} + INTERVAL '{}', or AT TIME ZONE with the zone's name{ending}", sql::name(name), offset.trim_start_matches('+')
            ))
        })
    });
    warnings.collect()
}

/// The operands whose date or hour an expression takes.
fn read_by_calendar(expression: Expr<'_>) -> Vec<Expr<'_>> {
    let is_local =
        |value: &str| WrittenDate::parse(value).is_some_and(|date| date.offset().is_none());
    match (expression.kind(), bounds(expression)) {
        (ExprKind::Cast(inner, kind), _) if kind.eq_ignore_ascii_case("date") => vec![inner],
        (_, Some((subject, tests))) if tests.iter().all(|(_, value)| is_local(value)) => {
            vec![subject]
        }
        _ if expression.calls_any(&CALENDAR) => expression.arguments(),
        _ => Vec::new(),
    }
}
