//! A filter on a value that does not occur, or that occurs in other spellings too.

use dabble_core::sql::literal;
use dabble_core::text::count;
use dabble_sandbox::tree::{Comparison, Expr, ExprKind};

use super::Query;
use super::scope::Scope;
use crate::values::{counted, folded, nearest_values};
use crate::{number, quoted, text};

const MAX_VALUES: usize = 50;

/// The values that a query compares one expression with.
struct Filter<'a> {
    subject: Expr<'a>,
    shown: String,
    /// Each with whether rows must have it to be kept; elsewhere, a value that is absent does no harm.
    values: Vec<(Expr<'a>, bool)>,
}

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    let mut cells = query.result.rows.iter().flatten();
    let found_nothing = query.result.total <= 1 && cells.all(|cell| cell.is_null() || *cell == 0);
    let mut filters = Vec::<Filter<'_>>::new();
    let required = scope.node.where_clause().map_or(Vec::new(), selecting);
    for condition in scope.nested_expressions() {
        let Some((subject, values)) = comparison(condition) else {
            continue;
        };
        let values = values.into_iter().filter(|value| {
            value.as_string().is_some() || (found_nothing && value.as_integer().is_some())
        });
        let is_required = required.contains(&condition);
        let values: Vec<_> = values.map(|value| (value, is_required)).collect();
        if values.is_empty() {
            continue;
        }
        let shown = scope.shown(subject);
        match filters.iter_mut().find(|filter| filter.shown == shown) {
            Some(filter) => filter.values.extend(values),
            None => filters.push(Filter {
                subject,
                shown,
                values,
            }),
        }
    }
    filters.retain(|filter| filter.values.len() <= MAX_VALUES);
    filters
        .iter()
        .filter_map(|filter| spellings(scope, filter))
        .flatten()
        .collect()
}

/// The comparisons of a WHERE that pick rows by a value.
fn selecting(condition: Expr<'_>) -> Vec<Expr<'_>> {
    match condition.kind() {
        ExprKind::And(parts) | ExprKind::Or(parts) => {
            parts.into_iter().flat_map(selecting).collect()
        }
        ExprKind::Compare(_, Comparison::Equal, _)
        | ExprKind::In {
            is_negated: false, ..
        } => vec![condition],
        _ => Vec::new(),
    }
}

/// What a condition tests, and the values that it is tested against.
fn comparison(condition: Expr<'_>) -> Option<(Expr<'_>, Vec<Expr<'_>>)> {
    match condition.kind() {
        ExprKind::Compare(left, Comparison::Equal | Comparison::NotEqual, right) => {
            Some(match left.kind() {
                ExprKind::Constant => (right, vec![left]),
                _ => (left, vec![right]),
            })
        }
        ExprKind::In {
            subject, values, ..
        } => Some((subject, values)),
        _ => None,
    }
}

/// The SQL of an expression over one stored table, and of that table.
fn over_table(scope: &Scope<'_>, subject: Expr<'_>) -> Option<(String, String)> {
    let source = &scope.sources[scope.source_of(subject)?];
    let has_rows = source.table.is_none_or(|table| table.rows > 0);
    (source.is_stored && has_rows).then(|| scope.sql(subject).zip(scope.table_sql(source.node)))?
}

fn spellings(scope: &Scope<'_>, filter: &Filter<'_>) -> Option<Vec<String>> {
    let (subject, table) = over_table(scope, filter.subject)?;
    let said = |value: &Expr<'_>| value.literal().unwrap_or_default().to_owned();
    let is_text = match scope.resolve(filter.subject) {
        Some((_, column)) => column.is_text(),
        None => scope
            .budget
            .rows(&format!("SELECT {subject} FROM {table} LIMIT 0"))?
            .columns
            .first()?
            .is_text(),
    };
    let wanted: Vec<_> = filter
        .values
        .iter()
        .map(|(value, _)| literal(&said(value)))
        .collect();
    let is_like = |value: &String| {
        if is_text {
            format!("{} = {}", folded("v"), folded(value))
        } else {
            format!("v = {value}")
        }
    };
    let likes: Vec<_> = wanted.iter().map(is_like).collect();
    let values = if is_text {
        counted(&format!("({subject})::VARCHAR"), &table)
    } else {
        format!("SELECT {subject} AS v, 1 AS n FROM {table}")
    };
    let rows = scope.budget.rows(&format!(
        "SELECT v::VARCHAR, sum(n), v IN ({}), [{}] FROM ({values}) WHERE {} GROUP BY v ORDER BY 2 DESC, 1 LIMIT 1000",
        wanted.join(", "),
        likes.join(", "),
        likes.join(" OR "),
    ))?;

    let name = &filter.shown;
    let warnings = filter
        .values
        .iter()
        .enumerate()
        .filter_map(|(at, (value, is_required))| {
            let is_string = value.as_string().is_some();
            let value = said(value);
            let (matched, missed): (Vec<_>, Vec<_>) = rows
                .rows
                .iter()
                .filter(|row| row[3][at] == true)
                .partition(|row| row[2] == true);
            let listed = missed.iter().take(4).map(|row| {
                format!(
                    "{} ({})",
                    quoted(text(&row[0]), 60),
                    count(number(&row[1]), "row")
                )
            });
            let listed = listed.collect::<Vec<_>>().join(", ");
            let shown = if is_string {
                quoted(&value, 60)
            } else {
                value.clone()
            };
            match (matched.is_empty(), missed.is_empty()) {
                _ if value.is_empty() => None,
                (false, true) => None,
                (false, false) => Some(format!(
                    "{name} also spells {shown} as {listed}, which the comparison does not match"
                )),
                (true, false) => Some(format!("{name} is never {shown}, but it has {listed}")),
                (true, true) if *is_required => {
                    let near = if is_text && is_string {
                        nearest_values(scope.budget, &subject, &table, &value)
                    } else {
                        Vec::new()
                    };
                    let near: Vec<_> = near.iter().map(|value| quoted(value, 60)).collect();
                    let advice = if near.is_empty() {
                        String::new()
                    } else {
                        format!("; the nearest values are {}", near.join(", "))
                    };
                    Some(format!("{name} is never {shown}{advice}"))
                }
                (true, true) => None,
            }
        });
    Some(warnings.collect())
}
