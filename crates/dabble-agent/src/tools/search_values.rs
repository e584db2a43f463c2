use dabble_catalog::{Likeness, Match, Matches};
use dabble_core::text::{count, some_of};
use dabble_core::{Result, sql};
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::given;
use super::{Output, Tool};
use crate::{Context, Turn, view};

const LIMIT: usize = 30;

/// Finds where a value occurs and how it is really spelled: in another case, with accents, with a typo, or as a part of
/// a cell. Use it before you filter on a value that you have not seen.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SearchValues {
    /// A value, or a part of one.
    text: String,
    /// The table to search. Leave it out for all.
    table: Option<String>,
}

impl Tool for SearchValues {
    type Data = Matches;

    const NAME: &'static str = "search_values";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<Matches>> {
        let found =
            context
                .catalog(&turn.cancel)
                .search_values(&self.text, given(&self.table), LIMIT)?;
        let mut text = match found.matches.iter().map(line).collect::<Vec<_>>() {
            lines if lines.is_empty() => {
                "No value is like that. Try a shorter part of it.".to_owned()
            }
            lines => view::lines(lines, context.max_tool_output_bytes(), "name a table"),
        };
        if found.truncated {
            text += "\nCut: more values match; give more of the text, or list them with run_sql.";
        }
        if !found.unsearched.is_empty() {
            text += &format!(
                "\nCut: not searched in full: {}. Name one table.",
                some_of(&found.unsearched, 10)
            );
        }
        Ok(Output::new(text, found))
    }
}

fn line(found: &Match) -> String {
    let value = found
        .value
        .as_str()
        .map_or_else(|| found.value.to_string(), sql::literal);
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
    format!(
        "{}.{} {value} ({}; {how})",
        sql::name(&found.table),
        sql::name(&found.column),
        count(found.count, "row")
    )
}
