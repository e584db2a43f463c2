use dabble_catalog::Joins;
use dabble_core::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Output, Tool};
use crate::{Context, Turn, remote, view};

/// Finds and measures joins, also where keys are undeclared or spelled differently.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FindJoins {
    /// One table for its joins, or several to connect. All if left out.
    tables: Option<Vec<String>>,
}

impl Tool for FindJoins {
    type Data = Joins;

    const NAME: &'static str = "find_joins";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<Joins>> {
        let catalog = context.catalog(&turn.cancel);
        let named = self.tables.unwrap_or_default();
        let dataset = context.dataset();
        let is_remote = |name: &String| dataset.remote_table(name.trim()).is_some();
        let found = if named.iter().any(is_remote)
            || (named.is_empty() && !dataset.remote_tables().is_empty())
        {
            remote::joins(context, &named, &turn.cancel)?
        } else {
            catalog.joins(&named)?
        };
        let names = catalog.short_names()?;
        let lines = found
            .joins
            .iter()
            .map(|join| names.shorten(&join.to_string()));
        let mut text = match lines.collect::<Vec<_>>() {
            lines if lines.is_empty() && !found.complete => "The search did not finish.".to_owned(),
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
