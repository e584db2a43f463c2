//! What a run's report takes from its steps with charts and models.

use serde_json::Value;

use crate::Chart;
use crate::planner::Step;

/// The charts of a run. One that a later chart of the same title replaced was a draft.
pub(crate) fn charts(steps: &[Step]) -> Vec<Chart> {
    let mut charts: Vec<Chart> = Vec::new();
    for (step, _, data) in succeeded(steps).filter(|(_, tool, _)| *tool == "plot") {
        let [title, path, text] =
            ["title", "path", "text"].map(|key| data[key].as_str().unwrap_or_default().to_owned());
        charts.retain(|chart| chart.title != title);
        charts.push(Chart {
            step,
            title,
            path,
            text,
        });
    }
    charts
}

/// The warnings on a run's charts, on the models that it used, and on the last that it trained. A model that was
/// trained and then given up, say for a leak, has no bearing on the answer.
pub(crate) fn warnings(steps: &[Step]) -> Vec<String> {
    let charts = charts(steps);
    let mut bearing: Vec<(&str, &Value)> = Vec::new();
    for (step, tool, data) in succeeded(steps) {
        if tool == "train_model" {
            bearing.retain(|(earlier, of)| *earlier != tool && of["model"] != data["model"]);
        }
        if ["train_model", "predict", "explain_model"].contains(&tool)
            || charts.iter().any(|chart| chart.step == step)
        {
            bearing.push((tool, data));
        }
    }
    let warnings = bearing
        .into_iter()
        .flat_map(|(_, data)| data["warnings"].as_array().into_iter().flatten());
    warnings
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}

fn succeeded(steps: &[Step]) -> impl Iterator<Item = (u32, &str, &Value)> {
    steps.iter().zip(1..).filter_map(|(step, n)| {
        Some((n, step.call.tool.as_str(), &step.output.as_ref().ok()?.data))
    })
}
