//! The benchmarks, on a DAB checkout of our own and with a scripted model.

mod checkout;
mod dab;
mod pkdd;
mod resume;
mod score;

use dabble_llm::testing::{Received, Response};
use serde_json::{Value, json};

/// The question that a request is about.
fn question_of(request: &Received) -> &str {
    request.messages()[1]["content"]
        .as_str()
        .unwrap()
        .rsplit("# Question\n")
        .next()
        .unwrap()
}

/// Runs one query, and then answers with the rows that it is shown.
fn query_then_answer(request: &Received, sql: &str) -> Response {
    match request.messages().len() {
        2 => Response::openai_call("run_sql", json!({"sql": sql})),
        _ => {
            let rows: Vec<_> = request.last_text().lines().skip(2).collect();
            Response::openai_text(&format!(
                "It is {}\nReading: as it was put.",
                rows.join(", ")
            ))
        }
    }
}

/// The verdicts in what `--json` printed, with spaces between.
fn verdicts(report: &Value) -> String {
    let trials = report["trials"].as_array().unwrap().iter();
    trials
        .map(|trial| trial["verdict"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_lines(printed: &str, lines: &[&str]) {
    for line in lines {
        assert!(
            printed.lines().any(|printed| printed == *line),
            "{line:?} is not a line of\n{printed}"
        );
    }
}
