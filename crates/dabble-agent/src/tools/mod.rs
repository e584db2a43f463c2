//! The one list of tools, which serves the loop, `dabble tool` and MCP.

mod arguments;
mod connect_datalake;
mod explain_model;
mod find_joins;
mod find_relevant_tables;
mod inspect_data;
mod label_rows;
mod plot;
mod predict;
mod query;
mod run_sql;
mod search_values;
mod text_to_sql;
mod train_model;

pub use arguments::malformed;
use arguments::{parse, schema};
use dabble_core::text::unknown;
use dabble_core::{Error, ErrorKind, Result};
use dabble_llm::{Model, ToolSpec};
pub use query::Query;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use self::connect_datalake::ConnectDatalake;
use crate::llm::CHOOSE_A_MODEL;
use crate::view::Excerpt;
use crate::{Context, Llm, Turn};

const TOOLS: &[Entry] = &[
    Entry::of::<inspect_data::InspectData>(),
    Entry::of::<run_sql::RunSql>(),
    Entry::of::<text_to_sql::TextToSql>(),
    Entry::of::<find_relevant_tables::FindRelevantTables>(),
    Entry::of::<find_joins::FindJoins>(),
    Entry::of::<search_values::SearchValues>(),
    Entry::of::<label_rows::LabelRows>(),
    Entry {
        name: ConnectDatalake::NAME,
        needs_model: false,
        has_effects: true,
        schema: schema::<ConnectDatalake>,
        call: |context, arguments, turn| {
            parse::<ConnectDatalake>(ConnectDatalake::NAME, arguments)?.call(context, turn)
        },
    },
    Entry::of::<train_model::TrainModel>(),
    Entry::of::<predict::Predict>(),
    Entry::of::<explain_model::ExplainModel>(),
    Entry::of::<plot::Plot>(),
];

/// A tool is the type of its arguments. Its doc comments, and those of its fields, are what a model reads of it.
trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const NEEDS_MODEL: bool = false;
    /// Whether it can leave something behind that outlasts the session, or reach beyond the dataset.
    const HAS_EFFECTS: bool = false;

    /// The context is only lent, so a tool cannot switch datasets.
    fn call(self, context: &Context, turn: &Turn) -> Result<Output>;
}

#[derive(Debug, Clone)]
pub struct Output {
    /// For the model.
    pub text: String,
    /// For people and programs.
    pub data: Value,
    /// The fields of the data that the text shows only in part, as it shows them.
    pub(crate) as_shown: Map<String, Value>,
    /// The query that the tool ran on the planner's behalf.
    pub query: Option<Query>,
}

struct Entry {
    name: &'static str,
    needs_model: bool,
    has_effects: bool,
    schema: fn() -> Value,
    call: fn(&mut Context, Value, &Turn) -> Result<Output>,
}

/// The tools that work with this planner.
pub fn specs(llm: &Llm) -> Vec<ToolSpec> {
    let usable = TOOLS
        .iter()
        .filter(|tool| !tool.needs_model || model_for(tool.name, llm).is_some());
    usable.map(Entry::spec).collect()
}

/// The tools that a planner in this context is offered.
pub(crate) fn offered(context: &Context) -> Vec<ToolSpec> {
    let mut tools = specs(context.llm());
    tools.retain(|tool| context.policy.may_connect || tool.name != ConnectDatalake::NAME);
    tools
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
    (find(name)?.call)(context, arguments, turn)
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
        .find(|tool| tool.name == name)
        .ok_or_else(|| unknown().recast(ErrorKind::Failed, ErrorKind::Usage))
}

/// A failure as a model reads it.
pub fn failure_text(error: &Error) -> String {
    crate::view::error(error)
}

impl Output {
    fn new(text: String, data: Value) -> Self {
        Self {
            text,
            data,
            as_shown: Map::new(),
            query: None,
        }
    }

    fn showing(mut self, field: &str, shown: impl Into<Value>) -> Self {
        self.as_shown.insert(field.to_owned(), shown.into());
        self
    }

    /// For the data of a query.
    fn showing_rows(self, excerpt: Excerpt) -> Self {
        let first = |field: &str| {
            Value::from_iter(
                self.data[field]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .take(excerpt.columns)
                    .cloned(),
            )
        };
        let (columns, types) = (first("columns"), first("types"));
        let is_truncated = self.data["row_count"] != excerpt.rows.len();
        self.showing("columns", columns)
            .showing("types", types)
            .showing("rows", excerpt.rows)
            .showing("truncated", is_truncated)
    }

    /// In place of the query's own. `cuts` are those of the text.
    fn with_warnings(mut self, warnings: Vec<String>, cuts: &[String]) -> Self {
        self.data["warnings"] = warnings.clone().into();
        self.showing("warnings", [&warnings, cuts].concat())
    }
}

impl Entry {
    const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            needs_model: T::NEEDS_MODEL,
            has_effects: T::HAS_EFFECTS,
            schema: schema::<T>,
            call: |context, arguments, turn| parse::<T>(T::NAME, arguments)?.call(context, turn),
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
