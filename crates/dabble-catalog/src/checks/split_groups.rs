//! One value that is grouped or counted as several, since it is written in another case or with spaces around it.

use dabble_core::text::count;
use dabble_sandbox::tree::Expr;

use super::Query;
use super::scope::Scope;
use crate::values::counted;
use crate::{number, quoted, text};

/// Among more values than this, such as titles, a few are always alike. They then matter only if the result has one.
const MAX_CATEGORIES: u64 = 1000;
/// One word with a digit may be a key, whose case tells it from another.
const CODE: &str = r"\S*\d\S*";

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    let mut keys = scope.group_keys();
    if scope.node.is_distinct() {
        keys.extend(scope.node.items());
    }
    let counts = scope
        .nested_expressions()
        .filter(|call| call.is_distinct() && call.calls_any(&["count"]));
    keys.extend(counts.flat_map(Expr::arguments));
    keys.into_iter()
        .filter_map(|key| warning(query, scope, key))
        .collect()
}

fn warning(query: &Query<'_>, scope: &Scope<'_>, key: Expr<'_>) -> Option<String> {
    scope.resolve(key).filter(|(_, column)| column.is_text())?;
    let rows = format!(
        "{} WHERE {}",
        scope.table_sql(scope.node.from()?)?,
        scope.all_of(scope.filters())?
    );
    let alike = scope.budget.rows(&scope.query(&format!(
        "SELECT list(v ORDER BY n DESC, v), list(n ORDER BY n DESC, v), any_value(categories)
         FROM (SELECT v::VARCHAR AS v, n, count(*) OVER () AS categories FROM ({}))
         GROUP BY if(regexp_full_match(trim(v), '{CODE}'), trim(v), lower(trim(v)))
         HAVING count(*) > 1 ORDER BY sum(n) DESC, 1 LIMIT {MAX_CATEGORIES}",
        counted(&scope.sql(key)?, &rows),
    ))?)?;
    let is_shown = |spelling| {
        query
            .result
            .rows
            .iter()
            .flatten()
            .any(|cell| cell == spelling)
    };
    let row = alike
        .rows
        .iter()
        .find(|row| {
            row[0]
                .as_array()
                .is_some_and(|spellings| spellings.iter().any(is_shown))
        })
        .or(alike
            .rows
            .first()
            .filter(|row| number(&row[2]) <= MAX_CATEGORIES))?;
    let [usual, other] = [0, 1].map(|at| {
        format!(
            "{} ({})",
            quoted(text(&row[0][at]), 60),
            count(number(&row[1][at]), "row")
        )
    });
    let name = scope.shown(key);
    Some(format!(
        "{name} has {usual} and {other}, which count as two values; if they are one, use lower(trim({name}))"
    ))
}
