use dabble_catalog::Joins;
use dabble_core::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Output, Tool};
use crate::{Context, Turn, view};

/// Finds how tables join, also where keys are undeclared or spelled differently. Gives each ON clause, the share of
/// keys that match, and whether the join repeats rows.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FindJoins {
    /// One table, for its joins; or several, for the joins that connect them. Leave it out for all.
    tables: Option<Vec<String>>,
}

impl Tool for FindJoins {
    type Data = Joins;

    const NAME: &'static str = "find_joins";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<Joins>> {
        let found = context
            .catalog(&turn.cancel)
            .joins(&self.tables.unwrap_or_default())?;
        let mut text = match found
            .joins
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
        {
            lines if lines.is_empty() => {
                "No join found. search_values shows where else a value occurs.".to_owned()
            }
            lines => view::lines(
                lines,
                context.max_tool_output_bytes(),
                "name the tables that you need",
            ),
        };
        if !found.complete {
            text += "\nCut: the time ran out, so there may be more joins; name the tables that you need.";
        }
        Ok(Output::new(text, found))
    }
}
