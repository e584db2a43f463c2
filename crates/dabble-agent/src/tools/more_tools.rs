use dabble_core::Result;
use dabble_core::text::unknown;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Output, TOOLS, Tool, offer};
use crate::{Context, Turn};

/// Adds these tools to yours, if the question needs them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MoreTools {
    names: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Added {
    tools: Vec<String>,
}

impl MoreTools {
    /// Whether a call that gave `data` added the tool.
    pub fn added(data: &Value, tool: &str) -> bool {
        Added::deserialize(data).is_ok_and(|added| added.tools.iter().any(|name| name == tool))
    }
}

impl Tool for MoreTools {
    type Data = Added;

    const NAME: &'static str = "more_tools";

    fn call(self, context: &Context, _: &Turn) -> Result<Output<Added>> {
        let usable = TOOLS.iter().filter(|tool| offer::is_usable(tool, context));
        let usable: Vec<_> = usable.map(|tool| tool.name).collect();
        if let Some(name) = self
            .names
            .iter()
            .find(|name| !usable.contains(&name.as_str()))
        {
            return Err(unknown("tool", name, usable));
        }
        let text = format!("You can now call {}.", self.names.join(", "));
        Ok(Output::new(text, Added { tools: self.names }))
    }
}
