//! Lists the tools, and calls one.

use axum::Json;
use axum::extract::Path;
use dabble_agent::tools;
use dabble_core::ErrorKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::turns::Chart;
use crate::web::conversations::Visit;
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

/// As the tool's own schema describes them.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments(Map<String, Value>);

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
    Json(Arguments(arguments)): Json<Arguments>,
) -> Reply<Json<Output>> {
    visit
        .compute_until_stopped(move |session, cancel| {
            tools::check_name(&tool)
                .map_err(|error| error.recast(ErrorKind::Usage, ErrorKind::NotFound))?;
            let called = session.with_planner(cancel, |conversation| {
                conversation.call(&tool, arguments.into(), cancel)
            });
            // The route's schema allows any arguments, so the request itself is well formed.
            let mut output =
                called.map_err(|error| error.recast(ErrorKind::Usage, ErrorKind::Failed))?;
            let visitor = &session.visitor;
            if !visitor.is_local() {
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
