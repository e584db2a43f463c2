//! An aggregate passes over NULL, but not over NaN, which data frames often have in its place.

use dabble_core::DataType;

use super::Query;
use super::scope::Scope;

const SPOILED: [&str; 4] = ["sum", "avg", "mean", "max"];

pub(super) fn check<'a>(query: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    if !scope
        .nested_expressions()
        .any(|expression| expression.calls_any(&SPOILED))
    {
        return Vec::new();
    }
    let result = query.result;
    let spoiled = result.columns.iter().enumerate().filter(|(at, column)| {
        matches!(column.data_type, DataType::Float | DataType::Double)
            && result.rows.iter().any(|row| row[*at] == "NaN")
    });
    spoiled
        .map(|(_, column)| {
            format!(
                "{} has NaN (not a number), which ranks above every number; it comes from 0 / 0, or from a NaN among the \
                 values, which FILTER (NOT isnan(x)) leaves out",
                column.name
            )
        })
        .collect()
}
