//! A condition that judges some rows otherwise than its writer would expect. Each rule gives the condition that was
//! probably meant, and the rows on which the two disagree are the evidence.

use dabble_core::sql::literal;
use dabble_core::text::{count, some_of};
use dabble_core::value::calendar::take_date;
use dabble_core::written::WrittenDate;
use dabble_core::{DataType, Original};
use dabble_sandbox::tree::{Comparison, Expr, ExprKind};

use super::Query;
use super::scope::Scope;
use crate::{number, quoted, text};

/// DuckDB's names for LIKE and NOT LIKE.
const LIKE: &str = "~~";
const NOT_LIKE: &str = "!~~";

struct Doubt<'a> {
    /// What the condition tests, for an example.
    subject: Expr<'a>,
    /// The condition that was probably meant.
    meant: String,
    /// The warning, from the number of rows and an example of them.
    says: Box<dyn FnOnce(String, String) -> String>,
    /// Leads up to the other result, as in "with them".
    mended: &'static str,
}

type Rule = for<'a> fn(&Query<'a>, &Scope<'a>, Expr<'a>) -> Option<Doubt<'a>>;

const RULES: [Rule; 7] = [
    null_in_subquery,
    null_in_list,
    dropped_nulls,
    text_dates,
    last_day,
    enum_order,
    other_case,
];

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    let warning = |condition| {
        RULES
            .iter()
            .find_map(|rule| confirm(query, scope, condition, rule(query, scope, condition)?))
    };
    scope.nested_expressions().filter_map(warning).collect()
}

fn confirm<'a>(
    query: &Query<'a>,
    scope: &Scope<'a>,
    condition: Expr<'a>,
    doubt: Doubt<'a>,
) -> Option<String> {
    let others = scope
        .filters()
        .into_iter()
        .filter(|filter| !filter.with_nested().contains(&condition));
    let [rows, example] = scope.budget.row(&scope.query(&format!(
        "SELECT count(*), min(({})::VARCHAR) FROM {} WHERE {} AND (({}) IS TRUE) <> (({}) IS TRUE)",
        scope.sql(doubt.subject)?,
        scope.table_sql(scope.node.from()?)?,
        scope.all_of(others)?,
        scope.sql(condition)?,
        doubt.meant,
    ))?)?;
    let rows = Some(number(&rows)).filter(|rows| *rows > 0)?;
    let ending = query
        .with_expression(condition, &doubt.meant)
        .ending(doubt.mended)?;
    Some((doubt.says)(count(rows, "row"), quoted(text(&example), 60)) + &ending)
}

/// `x NOT IN (SELECT y ...)` is never true once a `y` is NULL.
fn null_in_subquery<'a>(
    query: &Query<'a>,
    scope: &Scope<'a>,
    condition: Expr<'a>,
) -> Option<Doubt<'a>> {
    let ExprKind::Not(inner) = condition.kind() else {
        return None;
    };
    let ExprKind::InQuery {
        subject,
        query: list,
    } = inner.kind()
    else {
        return None;
    };
    let list = query.scopes.iter().find(|other| other.node == list)?;
    let listed = list
        .node
        .items()
        .first()
        .map_or_else(|| "a value".to_owned(), |item| list.shown(*item));
    let values = list.variant(list.node.to_tree())?;
    Some(Doubt {
        subject,
        meant: format!(
            "{} NOT IN (FROM ({values}) AS list(value) WHERE value IS NOT NULL)",
            scope.sql(subject)?
        ),
        says: Box::new(move |rows, _| {
            format!(
                "NOT IN is never true, because its subquery gives NULL for {listed}, so it misses {rows}; use NOT EXISTS"
            )
        }),
        mended: "with that",
    })
}

/// The same for a NULL that is written in the list.
fn null_in_list<'a>(_: &Query<'a>, scope: &Scope<'a>, condition: Expr<'a>) -> Option<Doubt<'a>> {
    let ExprKind::Not(inner) = condition.kind() else {
        return None;
    };
    let ExprKind::In {
        subject,
        values,
        is_negated: false,
    } = inner.kind()
    else {
        return None;
    };
    let written: Vec<_> = values
        .iter()
        .filter(|value| !value.is_null())
        .map(|value| scope.sql(*value))
        .collect::<Option<_>>()?;
    (written.len() < values.len() && !written.is_empty()).then_some(())?;
    Some(Doubt {
        subject,
        meant: format!("{} NOT IN ({})", scope.sql(subject)?, written.join(", ")),
        says: Box::new({
            let name = scope.shown(subject);
            move |rows, _| {
                format!("{name} NOT IN is never true with a NULL in its list, so it misses {rows}")
            }
        }),
        mended: "without the NULL",
    })
}

/// `x <> 'a'` is not true where `x` is NULL.
fn dropped_nulls<'a>(_: &Query<'a>, scope: &Scope<'a>, condition: Expr<'a>) -> Option<Doubt<'a>> {
    let subject = excluded_by(condition).filter(|subject| !subject.columns().is_empty())?;
    let tests_for_null = |other: Expr<'_>| {
        matches!(other.kind(), ExprKind::IsNull | ExprKind::IsNotNull)
            && other.columns().iter().any(|column| {
                subject
                    .columns()
                    .iter()
                    .any(|own| own.column_name() == column.column_name())
            })
    };
    let of_calls = scope
        .nested_expressions()
        .filter_map(Expr::filter)
        .flat_map(Expr::conjuncts);
    let is_filter = scope
        .filters()
        .into_iter()
        .chain(of_calls)
        .any(|filter| filter == condition);
    if !is_filter || scope.nested_expressions().any(tests_for_null) {
        return None;
    }
    let name = scope.shown(subject);
    Some(Doubt {
        subject,
        meant: format!(
            "({} OR {} IS NULL)",
            scope.sql(condition)?,
            scope.sql(subject)?
        ),
        says: Box::new(move |rows, _| {
            format!(
                "the filter also drops {rows} where {name} is NULL; add OR {name} IS NULL to keep them"
            )
        }),
        mended: "with them",
    })
}

/// What a condition tests, if it leaves out some values. To leave out '' or 0 is to ask for the rows that have a value.
fn excluded_by(condition: Expr<'_>) -> Option<Expr<'_>> {
    let is_value = |value: &Expr<'_>| {
        value
            .literal()
            .is_some_and(|value| !["", "0"].contains(&value))
    };
    let (subject, values) = match condition.kind() {
        ExprKind::Compare(subject, Comparison::NotEqual, value) => (subject, vec![value]),
        ExprKind::In {
            subject,
            values,
            is_negated: true,
        } => (subject, values),
        ExprKind::Not(inner) => match inner.kind() {
            ExprKind::Compare(subject, Comparison::Equal, value) => (subject, vec![value]),
            ExprKind::In {
                subject,
                values,
                is_negated: false,
            } => (subject, values),
            _ => return None,
        },
        _ if condition.calls_any(&[NOT_LIKE, "!~~*"]) => {
            let arguments = condition.arguments();
            (*arguments.first()?, arguments[1..].to_vec())
        }
        _ => return None,
    };
    values.iter().all(is_value).then_some(subject)
}

/// What a comparison or a BETWEEN tests, and each of its tests against a written value.
pub(super) fn bounds(condition: Expr<'_>) -> Option<(Expr<'_>, Vec<(Comparison, &str)>)> {
    match condition.kind() {
        ExprKind::Compare(left, how, right) => {
            match (left.as_written_value(), right.as_written_value()) {
                (None, Some(value)) => Some((left, vec![(how, value)])),
                (Some(value), None) => Some((right, vec![(how.mirrored(), value)])),
                _ => None,
            }
        }
        ExprKind::Between {
            subject,
            lower,
            upper,
        } => Some((
            subject,
            vec![
                (Comparison::AtLeast, lower.as_written_value()?),
                (Comparison::AtMost, upper.as_written_value()?),
            ],
        )),
        _ => None,
    }
}

/// The same tests, with `read` applied to the subject and to each value.
fn tests_of(subject: &str, tests: &[(Comparison, &str)], read: impl Fn(&str) -> String) -> String {
    let test = |(how, value): &(Comparison, &str)| {
        format!(
            "{} {} {}",
            read(subject),
            how.operator(),
            read(&literal(value))
        )
    };
    format!(
        "({})",
        tests.iter().map(test).collect::<Vec<_>>().join(" AND ")
    )
}

/// A date with no time is that day's midnight, so `<= '2024-01-31'` leaves out the rest of the day.
fn last_day<'a>(_: &Query<'a>, scope: &Scope<'a>, condition: Expr<'a>) -> Option<Doubt<'a>> {
    let (subject, lower, upper) = match condition.kind() {
        ExprKind::Between {
            subject,
            lower,
            upper,
        } => (subject, Some(lower), upper),
        ExprKind::Compare(left, Comparison::AtMost, right)
        | ExprKind::Compare(right, Comparison::AtLeast, left) => (left, None, right),
        ExprKind::Compare(left, Comparison::Equal, right) if right.as_written_value().is_some() => {
            (left, None, right)
        }
        _ => return None,
    };
    let column = scope.resolve(subject)?.1;
    let is_day = upper
        .as_written_value()
        .map(|value| take_date(value).is_some_and(|(_, rest)| rest.is_empty()));
    let has_times = if column.is_text() {
        is_day == Some(true)
    } else {
        column.is_moment() && column.data_type != DataType::Date
    };
    // Up to the first of a month is a way to say before it.
    let is_month_start = upper
        .as_written_value()
        .is_some_and(|day| day.ends_with("-01"))
        && !matches!(condition.kind(), ExprKind::Compare(_, Comparison::Equal, _));
    let starts_at_month = || {
        scope
            .nested_expressions()
            .filter_map(bounds)
            .flat_map(|(_, tests)| tests)
            .any(|(how, day)| how == Comparison::AtLeast && day.ends_with("-01"))
    };
    if !has_times || is_day == Some(false) || (is_month_start && starts_at_month()) {
        return None;
    }
    let value = scope.sql(subject)?;
    let from = lower.map_or(Some(String::new()), |lower| {
        Some(format!(" AND {value} >= {}", scope.sql(lower)?))
    })?;
    let name = scope.shown(subject);
    let day = scope.shown(upper);
    Some(Doubt {
        subject,
        meant: format!(
            "({} OR (TRY_CAST({value} AS DATE) = {}{from}))",
            scope.sql(condition)?,
            scope.sql(upper)?
        ),
        says: Box::new(move |rows, example| {
            format!(
                "{day} is that day's midnight, so the condition misses {rows} with a later {name} that day, such as {example}; compare {name}::DATE"
            )
        }),
        mended: "with that",
    })
}

/// Times that are stored as text compare by their spelling, so a `T` in place of a space matters.
fn text_dates<'a>(query: &Query<'a>, scope: &Scope<'a>, condition: Expr<'a>) -> Option<Doubt<'a>> {
    let (subject, tests) = bounds(condition)?;
    let is_text = scope
        .resolve(subject)
        .is_some_and(|(_, column)| column.is_text());
    if !is_text
        || !tests
            .iter()
            .all(|(_, value)| WrittenDate::parse(value).is_some())
    {
        return None;
    }
    let column = scope.sql(subject)?;
    let day_first = query.stored(scope, subject).and_then(|(table, column)| {
        let at = table.columns.iter().position(|other| other == column)?;
        query.catalog.profile_within(table, query.budget)?.columns[at].day_first
    });
    let order = day_first.map_or_else(String::new, |first| format!(", day_first := {first}"));
    let by_time = tests_of(&column, &tests, |value| {
        format!("parse_timestamp({value}{order})")
    });
    let name = scope.shown(subject);
    let value = quoted(tests[0].1, 40);
    Some(Doubt {
        subject,
        meant: format!("coalesce({by_time}, {})", scope.sql(condition)?),
        says: Box::new(move |rows, example| {
            format!(
                "{name} holds dates as text, spelled unlike {value}, so the condition misjudges {rows}, such as {example}; compare parse_timestamp({name}{order})"
            )
        }),
        mended: "with that",
    })
}

/// An enum is stored as text, which has the alphabet's order.
fn enum_order<'a>(query: &Query<'a>, scope: &Scope<'a>, condition: Expr<'a>) -> Option<Doubt<'a>> {
    let (subject, tests) = bounds(condition).filter(|(_, tests)| tests[0].0.orders())?;
    let Some(Original::Enum(values)) = &query.stored(scope, subject)?.1.original else {
        return None;
    };
    let list = values
        .iter()
        .map(|value| literal(value))
        .collect::<Vec<_>>()
        .join(", ");
    let name = scope.shown(subject);
    let order = some_of(values, 12);
    Some(Doubt {
        subject,
        meant: tests_of(&scope.sql(subject)?, &tests, |value| {
            format!("list_position([{list}], {value})")
        }),
        says: Box::new(move |rows, example| {
            format!(
                "{name} was an enum ({order}) but compares by the alphabet here, which misjudges {rows}, such as {example}; list the values with IN"
            )
        }),
        mended: "in the enum's order",
    })
}

/// LIKE and its kin heed case, unlike in several other databases.
fn other_case<'a>(_: &Query<'a>, scope: &Scope<'a>, condition: Expr<'a>) -> Option<Doubt<'a>> {
    let [subject, pattern] = condition.arguments()[..] else {
        return None;
    };
    let function = condition
        .function()
        .filter(|_| !subject.columns().is_empty())?;
    // The case of a single letter, or of a class such as [A-Z], is mostly meant.
    let has_word = |pattern: &&str| {
        pattern
            .split(|c: char| !c.is_alphabetic())
            .any(|run| run.chars().count() > 1)
    };
    let pattern = pattern
        .as_string()
        .filter(has_word)
        .filter(|pattern| !pattern.contains("A-Z"))?;
    let sql = || scope.sql(subject).map(|text| (text, literal(pattern)));
    let (meant, way_out) = match &*function {
        LIKE => (
            sql().map(|(text, like)| format!("({text} ILIKE {like})"))?,
            "ILIKE ignores case",
        ),
        NOT_LIKE => (
            sql().map(|(text, like)| format!("({text} NOT ILIKE {like})"))?,
            "NOT ILIKE ignores case",
        ),
        "regexp_matches" | "regexp_full_match" => (
            sql().map(|(text, regex)| format!("{function}({text}, {regex}, 'i')"))?,
            "the option 'i' ignores case",
        ),
        "contains" | "starts_with" | "ends_with" | "prefix" | "suffix" => (
            sql().map(|(text, piece)| format!("{function}(lower({text}), lower({piece}))"))?,
            "compare in lower()",
        ),
        _ => return None,
    };
    let name = scope.shown(subject);
    let pattern = quoted(pattern, 60);
    Some(Doubt {
        subject,
        meant,
        says: Box::new(move |rows, example| {
            format!(
                "the pattern {pattern} misses {rows} of {name} in another case, such as {example}; {way_out}"
            )
        }),
        mended: "ignoring case",
    })
}
