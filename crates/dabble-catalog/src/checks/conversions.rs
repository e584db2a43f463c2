//! A cast, parse or regular expression that turns many values into NULL or ''.

use dabble_core::text::thousands;
use serde_json::Value;

use super::scope::Scope;
use super::tree::{self, items, text};
use crate::{number, percent, quoted, share};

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

pub(super) fn check(scope: &Scope<'_>) -> Vec<String> {
    let mut found = Vec::new();
    scope
        .expressions()
        .into_iter()
        .for_each(|expression| unguarded(expression, &mut found));
    found.extend(
        scope
            .expressions()
            .into_iter()
            .flat_map(tree::within)
            .filter(|inner| is_lookup(inner)),
    );
    let filters = tree::conjuncts(&scope.node["where_clause"]);
    // A query that asks for the failures knows of them.
    let seeks_failures = filters
        .iter()
        .any(|filter| filter["type"] == "OPERATOR_IS_NULL" && converts(filter));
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

fn failures(
    scope: &Scope<'_>,
    conversion: &Value,
    sql: &str,
    filters: &[&Value],
) -> Option<String> {
    let (filters, many) = if is_lookup(conversion) {
        (&[][..], 1.0)
    } else {
        (filters, MANY)
    };
    let input = input(conversion).filter(|input| !tree::columns(input).is_empty())?;
    // A join on the conversion would hide the rows on which it fails.
    let source = scope
        .source_of(input)
        .filter(|_| scope.joins.iter().any(|join| converts(&join["condition"])));
    let from =
        scope.table_sql(source.map_or(&scope.node["from_table"], |at| scope.sources[at].node))?;
    let kept = filters.iter().filter(|filter| {
        !converts(filter) && source.is_none_or(|at| scope.source_of(filter) == Some(at))
    });
    let kept = kept
        .map(|filter| scope.sql(filter))
        .chain([Some("true".to_owned())])
        .collect::<Option<Vec<_>>>()?;
    let [read, all, failed, example] = scope.budget.row(&scope.query(&format!(
        "SELECT count(*), count(*) FILTER (trim(given) <> ''), count(*) FILTER (trim(given) <> '' AND failed),
           min(given) FILTER (trim(given) <> '' AND failed)
         FROM (SELECT ({})::VARCHAR AS given, coalesce(({sql})::VARCHAR, '') = '' AS failed FROM {from} WHERE {} LIMIT {ROWS})",
        scope.sql(input)?,
        kept.join(" AND "),
    ))?)?;
    let (all, failed) = (number(&all), number(&failed));
    (share(failed, all) >= many).then(|| {
        format!(
            "{} gives {} for {} of {}{} values ({}), such as {}",
            scope.shown(conversion),
            if tree::function(conversion) == "regexp_extract" {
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
fn unguarded<'a>(expression: &'a Value, found: &mut Vec<&'a Value>) {
    let is_test = matches!(
        text(&expression["type"]),
        "OPERATOR_IS_NULL" | "OPERATOR_IS_NOT_NULL"
    ) || tree::string(&expression["right"]) == Some("");
    let is_filtered = !expression["filter"].is_null();
    if is_conversion(expression) {
        found.push(expression);
    } else if !is_test
        && !is_filtered
        && expression["class"] != "CASE"
        && tree::function(expression) != "count"
    {
        tree::parts(expression)
            .into_iter()
            .for_each(|part| unguarded(part, found));
    }
}

/// A COALESCE of attempts is one conversion. One that ends in a constant only hides the failures of the others.
fn is_conversion(expression: &Value) -> bool {
    let attempts = items(&expression["children"]);
    expression["try_cast"] == true
        || expression["type"] == "OPERATOR_TRY"
        || FUNCTIONS.contains(&tree::function(expression).as_str())
        || (expression["type"] == "OPERATOR_COALESCE"
            && attempts
                .iter()
                .filter(|attempt| !tree::columns(attempt).is_empty())
                .count()
                > 1
            && converts(&attempts[0]))
}

fn is_lookup(expression: &Value) -> bool {
    LOOKUPS.contains(&tree::function(expression).as_str())
}

fn converts(expression: &Value) -> bool {
    is_conversion(expression) || tree::parts(expression).into_iter().any(converts)
}

/// What the innermost conversion is given.
fn input(conversion: &Value) -> Option<&Value> {
    let mut given = *tree::parts(conversion).first()?;
    if conversion["type"] == "OPERATOR_TRY" && !converts(given) {
        given = tree::parts(given).first()?;
    }
    tree::within(given)
        .into_iter()
        .find(|inner| is_conversion(inner))
        .map_or(Some(given), input)
}
