use dabble_core::text::some_of;
use dabble_core::{Error, ErrorKind, Result};
use dabble_sources::Source;
use dabble_store::LoadOptions;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::inspect_data::{InspectData, InspectionData};
use super::{Artifacts, Output, Tool};
use crate::{Context, Turn};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = description())]
pub(super) struct ConnectDatalake {
    /// A connection's name, or a URL or path as the user wrote it; its password is added. Or a current source with a note's `?options`.
    source: String,
    /// Keeps the current tables too, to join them.
    keep_current: Option<bool>,
}

fn description() -> String {
    format!(
        "Switches to other data: {}, a file or a saved dataset. It reaches only what the user's message or a named \
         connection gives. Scratch tables stay. Lists the new tables.",
        dabble_sources::server_names()
    )
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ConnectionData {
    #[serde(flatten)]
    dataset: InspectionData,
    dropped_scratch_tables: Vec<String>,
}

impl ConnectDatalake {
    pub const NAME: &'static str = "connect_datalake";

    /// Not a [`Tool`], since it needs a mutable context. Any failure leaves the current dataset in place.
    pub fn call(self, context: &mut Context, turn: &Turn) -> Result<Output<ConnectionData>> {
        if !context.policy.may_connect {
            return Err(
                Error::of(ErrorKind::Refused, "this run cannot connect to other data")
                    .hint("use its own tables."),
            );
        }
        let sources = self.sources(context)?;
        let options = LoadOptions {
            cancel: turn.cancel.clone(),
            ..context.policy.load_options.clone()
        };
        let displaced = context.switch_dataset(context.home().load_sources(&sources, &options)?)?;

        let mut output = InspectData::default().call(context, turn)?;
        output.text.insert_str(0, "Connected. ");
        if !displaced.is_empty() {
            let names = some_of(&displaced, 20);
            output.text += &format!(
                "\nThese scratch tables are gone, as the dataset has their names: {names}."
            );
        }
        Ok(output.map(|dataset| ConnectionData {
            dataset,
            dropped_scratch_tables: displaced,
        }))
    }

    fn sources(&self, context: &Context) -> Result<Vec<Source>> {
        let origin = context.dataset().origin();
        let current: Result<Vec<Source>> = origin.iter().map(|text| text.parse()).collect();
        // A note gives its options alone, which is clear enough where there is one source.
        let wanted = match &origin[..] {
            [only] if self.source.trim().starts_with('?') => {
                let location = only.split('?').next().unwrap_or_default();
                format!("{location}{}", self.source.trim())
            }
            _ => self.source.trim().to_owned(),
        };
        // Options only change how files are read that the planner has already, so they need no permit.
        if let (Ok(current), Ok(wanted)) = (&current, wanted.parse::<Source>())
            && let Some(sources) = wanted.as_options_for(current)
        {
            return Ok(sources);
        }
        let connections = context.home().sources.connections();
        let source = context.policy.permits.find(&wanted, connections)?;
        let mut sources = if self.keep_current == Some(true) {
            current?
        } else {
            Vec::new()
        };
        source.add_to(&mut sources);
        Ok(sources)
    }

    pub fn artifacts(data: &Value) -> Result<Artifacts> {
        Ok(Artifacts {
            dropped_tables: ConnectionData::deserialize(data)?.dropped_scratch_tables,
            ..Artifacts::default()
        })
    }
}
