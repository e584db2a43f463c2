//! The one list of tools, which serves the loop, `dabble tool` and MCP.

mod analysis;
mod arguments;
mod connect_datalake;
mod explain_change;
mod explain_model;
mod find_joins;
mod find_relevant_tables;
mod forecast;
mod input;
mod inspect_data;
mod label_rows;
mod match_rows;
mod more_tools;
mod offer;
mod output;
mod plot;
mod predict;
mod query;
mod query_output;
mod run_sql;
mod search_docs;
mod search_values;
mod stat_test;
mod text_to_sql;
mod train_model;

pub use arguments::malformed;
use std::time::Instant;

use arguments::{parse, schema};
use dabble_core::text::unknown;
use dabble_core::{Error, ErrorKind, Result};
use dabble_llm::{Model, ToolSpec};
pub use dabble_ml::Finding;
pub(crate) use explain_change::ExplainChange;
pub(crate) use explain_model::ExplainModel;
pub(crate) use find_joins::FindJoins;
pub(crate) use forecast::Forecast;
pub(crate) use inspect_data::InspectData;
pub(crate) use match_rows::MatchRows;
pub(crate) use offer::Offered;
use offer::{Occasion, Offer};
pub use output::Output;
pub(crate) use plot::Plot;
pub use plot::redraw;
pub(crate) use predict::Predict;
pub use query::Query;
pub(crate) use run_sql::RunSql;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
pub(crate) use stat_test::StatTest;
pub(crate) use train_model::TrainModel;

use self::connect_datalake::ConnectDatalake;
pub use crate::artifacts::{Artifacts, Drawing, ModelUse, QueryResult};
use crate::llm::CHOOSE_A_MODEL;
use crate::{Context, Llm, Turn};

/// The name of the one tool that can switch datasets.
pub const CONNECT: &str = ConnectDatalake::NAME;

const TOOLS: &[Entry] = &[
    Entry::of::<InspectData>(offer::always),
    Entry::of::<RunSql>(offer::always),
    Entry::of::<text_to_sql::TextToSql>(offer::never),
    Entry::of::<find_relevant_tables::FindRelevantTables>(offer::with_many_tables),
    Entry::of::<FindJoins>(offer::with_several_tables),
    Entry::of::<search_values::SearchValues>(offer::always),
    Entry::of::<search_docs::SearchDocs>(offer::with_writing),
    Entry::of::<label_rows::LabelRows>(offer::with_prose),
    Entry {
        name: ConnectDatalake::NAME,
        needs_model: false,
        has_effects: true,
        offer: offer::for_other_data,
        schema: schema::<ConnectDatalake>,
        call: |context, arguments, turn| {
            let tool: ConnectDatalake = parse(ConnectDatalake::NAME, arguments)?;
            Ok(tool.call(context, turn)?.map(|data| json!(data)))
        },
        artifacts: ConnectDatalake::artifacts,
    },
    Entry::of::<TrainModel>(offer::for_models),
    Entry::of::<Predict>(offer::for_models),
    Entry::of::<ExplainModel>(offer::for_models),
    Entry::of::<Plot>(offer::for_charts),
    Entry::of::<StatTest>(offer::for_tests),
    Entry::of::<Forecast>(offer::for_forecasts),
    Entry::of::<ExplainChange>(offer::for_changes),
    Entry::of::<MatchRows>(offer::for_duplicates),
];

/// Only dabble's own loop holds tools back, so this is in no list.
const MORE_TOOLS: &Entry = &Entry::of::<more_tools::MoreTools>(offer::never);

/// Implemented by each tool's arguments. Its doc comments, and those of its fields, are what a model reads of it.
pub(crate) trait Tool: DeserializeOwned + JsonSchema {
    /// Its structured data. Programs read this as JSON and run records keep it, so fields can only be added.
    type Data: Serialize + DeserializeOwned;

    const NAME: &'static str;
    const NEEDS_MODEL: bool = false;
    /// Whether it writes something that outlasts the session, or reaches beyond the dataset.
    const HAS_EFFECTS: bool = false;

    /// The context is not mutable, so a tool cannot switch datasets.
    fn call(self, context: &Context, turn: &Turn) -> Result<Output<Self::Data>>;

    /// What a call made, going by its data. A tool that only looks around makes nothing.
    fn artifacts(_: &Value) -> Result<Artifacts> {
        Ok(Artifacts::default())
    }
}

struct Entry {
    name: &'static str,
    needs_model: bool,
    has_effects: bool,
    offer: fn(&Occasion<'_>) -> Offer,
    schema: fn() -> Value,
    call: fn(&mut Context, Value, &Turn) -> Result<Output>,
    artifacts: fn(&Value) -> Result<Artifacts>,
}

/// The tools that work with this planner.
pub fn specs(llm: &Llm) -> Vec<ToolSpec> {
    let usable = TOOLS
        .iter()
        .filter(|tool| !tool.needs_model || model_for(tool.name, llm).is_some());
    usable.map(Entry::spec).collect()
}

/// Every tool, whether or not it needs a model.
pub fn all_specs() -> Vec<ToolSpec> {
    TOOLS.iter().map(Entry::spec).collect()
}

pub(crate) fn call(
    context: &mut Context,
    name: &str,
    arguments: Value,
    turn: &Turn,
) -> Result<Output> {
    let tool = find(name)?;
    let started = Instant::now();
    let called = (tool.call)(context, arguments, turn);
    let failure = called.as_ref().err().map(|error| error.kind);
    tracing::info!(tool = tool.name, ?failure, took = ?started.elapsed(), "called a tool");
    let mut output = called.map_err(|error| with_short_names(error, context, turn))?;
    output.artifacts = (tool.artifacts)(&output.data)?;
    Ok(output)
}

/// A hint names tables as the planner knows them.
fn with_short_names(mut error: Error, context: &Context, turn: &Turn) -> Error {
    if error.kind == ErrorKind::Sql
        && let Ok(names) = context.catalog(&turn.cancel).short_names()
    {
        error.hint = error.hint.map(|hint| names.shorten(&hint));
    }
    error
}

/// The artifacts of a recorded call. Empty for an unknown tool, as in a record from a newer dabble.
pub(crate) fn artifacts(name: &str, data: &Value) -> Result<Artifacts> {
    find(name).map_or_else(|_| Ok(Artifacts::default()), |tool| (tool.artifacts)(data))
}

/// Refuses an unknown name, before any data is loaded for it.
pub fn check_name(name: &str) -> Result<()> {
    find(name).map(drop)
}

pub fn has_effects(name: &str) -> bool {
    find(name).is_ok_and(|tool| tool.has_effects)
}

/// Whether the tool can reach something other than the dataset: other data, or a model's provider.
pub fn reaches_outside(name: &str) -> bool {
    name == ConnectDatalake::NAME || needs_model(name)
}

/// The language model for a tool that needs one, with its limits known.
fn model<'a>(name: &str, context: &'a Context, turn: &Turn) -> Result<&'a dyn Model> {
    let model = model_for(name, context.llm()).unwrap_or_else(|| {
        let message = format!(
            "{name} needs a language model, and the planner is {}",
            context.llm().name()
        );
        Err(Error::new(message).hint(CHOOSE_A_MODEL))
    })?;
    model.look_up_limits(&turn.cancel);
    Ok(model)
}

/// The model that a tool would use, if there is one.
fn model_for<'a>(name: &str, llm: &'a Llm) -> Option<Result<&'a dyn Model>> {
    llm.label_model()
        .filter(|_| name == label_rows::LabelRows::NAME)
        .or_else(|| llm.model().map(Ok))
}

pub(crate) fn needs_model(name: &str) -> bool {
    find(name).is_ok_and(|tool| tool.needs_model)
}

fn find(name: &str) -> Result<&'static Entry> {
    let unknown = || unknown("tool", name, TOOLS.iter().map(|tool| tool.name));
    TOOLS
        .iter()
        .chain([MORE_TOOLS])
        .find(|tool| tool.name == name)
        .ok_or_else(|| unknown().recast(ErrorKind::Failed, ErrorKind::Usage))
}

/// A failure as a model reads it.
pub fn failure_text(error: &Error) -> String {
    crate::view::error(error)
}

impl Entry {
    const fn of<T: Tool>(offer: fn(&Occasion<'_>) -> Offer) -> Self {
        Self {
            name: T::NAME,
            needs_model: T::NEEDS_MODEL,
            has_effects: T::HAS_EFFECTS,
            offer,
            schema: schema::<T>,
            call: |context, arguments, turn| {
                let tool: T = parse(T::NAME, arguments)?;
                Ok(tool.call(context, turn)?.map(|data| json!(data)))
            },
            artifacts: T::artifacts,
        }
    }

    fn spec(&self) -> ToolSpec {
        let mut schema = (self.schema)();
        let description = schema
            .as_object_mut()
            .and_then(|schema| schema.shift_remove("description"));
        let description = description
            .as_ref()
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned();
        ToolSpec {
            name: self.name.to_owned(),
            description,
            schema,
        }
    }
}
