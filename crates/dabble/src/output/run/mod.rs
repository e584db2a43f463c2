//! A past run as a document.

pub mod html;
pub mod report;
pub mod script;

use dabble_agent::Outcome;
use dabble_agent::record::{Past, PastStep};
use dabble_core::text::{count, shorten};
pub use dabble_project::report::EXPORT_MARK as MARK;

pub const UNFINISHED: &str = "The run has no end: it was killed, or is still going.";

pub fn outcome_name(outcome: Option<Outcome>) -> String {
    serde_json::json!(outcome)
        .as_str()
        .unwrap_or("unfinished")
        .to_owned()
}

pub fn about(past: &Past) -> String {
    let outcome = outcome_name(past.report.as_ref().map(|report| report.outcome));
    format!(
        "Run {} at {}, by {} on {}: {outcome}",
        past.run,
        past.at,
        past.planner,
        past.dataset.label()
    )
}

/// What came of a step, in a line.
pub fn gist(step: &PastStep) -> String {
    match (step.rows().map(|rows| rows.total), step.made()) {
        (Some(rows), Some(name)) => format!("{}, saved as {name}", count(rows, "row")),
        (Some(rows), None) => count(rows, "row"),
        _ => shorten(step.text.lines().next().unwrap_or("it never returned"), 200),
    }
}

/// What sets a step of `run` apart from the others, to follow its name.
pub fn role(past: &Past, run: &str, is_result: bool) -> String {
    if is_result {
        " (the answer's result)".to_owned()
    } else if run != past.run {
        format!(" (of the earlier run {run})")
    } else {
        String::new()
    }
}
