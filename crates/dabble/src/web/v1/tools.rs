//! Lists the tools, and calls one.

use axum::Json;
use axum::extract::Path;
use dabble_agent::tools::{self, Drawing};
use dabble_core::ErrorKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::turns::Chart;
use crate::web::conversations::Visit;
use crate::web::planner::Recipient;
use crate::web::reply::Reply;
use crate::web::visitor::Visitor;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Tools")]
pub struct List {
    tools: Vec<Tool>,
}

#[derive(Serialize, JsonSchema)]
struct Tool {
    name: String,
    description: String,
    /// The JSON Schema of its arguments.
    schema: Value,
}

#[derive(Deserialize)]
pub struct Which {
    tool: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ToolCall")]
pub struct Call {
    /// As the tool's own schema describes them.
    #[serde(default)]
    arguments: Map<String, Value>,
    /// As for a question, since some tools send rows to the planner's model.
    planner: Option<Recipient>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ToolOutput")]
pub struct Output {
    /// What a model would read.
    text: String,
    /// What `dabble tool --json` prints.
    data: Value,
    warnings: Vec<String>,
    charts: Vec<Chart>,
}

pub async fn list(_: Visitor) -> Json<List> {
    let tools = tools::all_specs().into_iter().map(|spec| Tool {
        name: spec.name,
        description: spec.description,
        schema: spec.schema,
    });
    Json(List {
        tools: tools.collect(),
    })
}

pub async fn call(
    visit: Visit,
    Path(Which { tool }): Path<Which>,
    Json(Call { arguments, planner }): Json<Call>,
) -> Reply<Json<Output>> {
    visit
        .compute_until_stopped(move |session, cancel| {
            tools::check_name(&tool)
                .map_err(|error| error.recast(ErrorKind::Usage, ErrorKind::NotFound))?;
            let called = session.with_planner(planner, cancel, |conversation| {
                conversation.call(&tool, arguments.into(), cancel)
            });
            // The route's schema allows any arguments, so the request itself is well formed.
            let mut output =
                called.map_err(|error| error.recast(ErrorKind::Usage, ErrorKind::Failed))?;
            session.stored.note_call(
                output.artifacts.scratch_table.as_deref(),
                session.dataset()?.id(),
            )?;
            let visitor = &session.visitor;
            if !visitor.is_local() {
                // No record leads to them, so deleting the conversation would leave them.
                output
                    .artifacts
                    .chart
                    .iter()
                    .for_each(Drawing::remove_files);
                hide_paths(&mut output.data, visitor);
            }
            Ok(Output {
                text: visitor.without_paths(&output.text),
                data: output.data,
                warnings: output
                    .artifacts
                    .warnings
                    .iter()
                    .map(|warning| visitor.without_paths(warning))
                    .collect(),
                charts: output.artifacts.chart.iter().map(Chart::of).collect(),
            })
        })
        .await
}

fn hide_paths(data: &mut Value, visitor: &Visitor) {
    match data {
        Value::String(text) => *text = visitor.without_paths(text),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_paths(item, visitor)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| hide_paths(field, visitor)),
        _ => {}
    }
}
