use dabble_catalog::{Likeness, Match, Matches, ShortNames};
use dabble_core::text::{count, some_of};
use dabble_core::{Result, sql};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::given;
use super::{Output, Tool};
use crate::{Context, Turn, view};

const LIMIT: usize = 30;

/// Finds where a value occurs and how it is really spelled, despite case, accents or a typo. Use it before you filter on
/// a value that you have not seen.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SearchValues {
    /// A value, or a part of one.
    text: String,
    /// All if left out.
    table: Option<String>,
}

impl Tool for SearchValues {
    type Data = Matches;

    const NAME: &'static str = "search_values";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<Matches>> {
        let catalog = context.catalog(&turn.cancel);
        let found = catalog.search_values(&self.text, given(&self.table), LIMIT)?;
        let text = text(
            &found,
            &catalog.short_names()?,
            context.max_tool_output_bytes(),
        );
        Ok(Output::new(text, found))
    }
}

fn text(found: &Matches, names: &ShortNames, bytes: usize) -> String {
    let mut text = if !found.matches.is_empty() {
        let lines = found.matches.iter().map(|found| line(found, names));
        view::lines(lines.collect(), bytes, "name a table")
    } else if found.unsearched.is_empty() {
        "No value is like that. Try a shorter part of it.".to_owned()
    } else {
        "The search did not finish, so the value may still be there.".to_owned()
    };
    if found.truncated {
        text += "\nCut: more values match; give more of the text, or list them with run_sql.";
    }
    if !found.unsearched.is_empty() {
        let tables = names.shorten(&some_of(&found.unsearched, 10));
        text += &format!(
            "\nCut: not searched in full: {tables}. Name one table, or filter it with run_sql."
        );
    }
    text
}

fn line(found: &Match, names: &ShortNames) -> String {
    let value = literal(&found.value);
    let how = match found.likeness {
        Likeness::Exact => "exact".to_owned(),
        Likeness::Case => "other case or spaces".to_owned(),
        Likeness::Accents => "other accents".to_owned(),
        Likeness::Typo => "a similar spelling".to_owned(),
        Likeness::Part => format!(
            "inside {} of this column",
            count(found.column_count, "cell")
        ),
    };
    let value = if found.excerpt {
        format!("has …{value}…")
    } else {
        format!("= {value}")
    };
    let key = found.row.iter().flatten();
    let key: Vec<_> = key
        .map(|(column, value)| format!("{} = {}", sql::name(column), literal(value)))
        .collect();
    let rows = if key.is_empty() {
        count(found.count, "row")
    } else {
        format!("1 row, where {}", key.join(" AND "))
    };
    format!(
        "{}.{} {value} ({rows}; {how})",
        names.shorten(&sql::name(&found.table)),
        sql::name(&found.column),
    )
}

fn literal(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), sql::literal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_that_ran_out_of_time_does_not_deny_the_value() {
        let found = Matches {
            unsearched: vec!["events".to_owned()],
            ..Matches::default()
        };
        let text = text(&found, &ShortNames::default(), 1_000);
        assert!(
            text.starts_with("The search did not finish") && text.contains("events"),
            "{text}"
        );
    }
}
