//! What a run's report takes from its steps with charts, models and analyses.

use crate::Chart;
use crate::planner::Step;
use crate::tools::Artifacts;

/// The charts of a run. One that a later chart of the same title replaced was a draft.
pub(crate) fn charts(steps: &[Step]) -> Vec<Chart> {
    let mut charts: Vec<Chart> = Vec::new();
    for (step, artifacts) in succeeded(steps) {
        let Some(drawing) = &artifacts.chart else {
            continue;
        };
        charts.retain(|chart| chart.title != drawing.title);
        charts.push(Chart {
            step,
            title: drawing.title.clone(),
            path: drawing.path.clone(),
            text: drawing.text.clone(),
        });
    }
    charts
}

/// The warnings on a run's charts and analyses, on the models that it used, and on the last that it trained. A model
/// that was trained and then given up, say for a leak, has no bearing on the answer.
pub(crate) fn warnings(steps: &[Step]) -> Vec<String> {
    let charts = charts(steps);
    let mut relevant: Vec<&Artifacts> = Vec::new();
    for (step, artifacts) in succeeded(steps) {
        if let Some(new) = &artifacts.model
            && new.was_trained
        {
            relevant.retain(|earlier| {
                earlier
                    .model
                    .as_ref()
                    .is_none_or(|old| !old.was_trained && old.name != new.name)
            });
        }
        if artifacts.model.is_some()
            || artifacts.finding.is_some()
            || charts.iter().any(|chart| chart.step == step)
        {
            relevant.push(artifacts);
        }
    }
    relevant
        .into_iter()
        .flat_map(|artifacts| artifacts.warnings.clone())
        .collect()
}

fn succeeded(steps: &[Step]) -> impl Iterator<Item = (u32, &Artifacts)> {
    (1..)
        .zip(steps)
        .filter_map(|(n, step)| Some((n, step.artifacts()?)))
}
