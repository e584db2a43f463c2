//! What was released keeps working: its stored files open, and its commands print the same JSON.
//!
//! `tests/release/make.py` wrote the fixtures with the released binary. They are never edited; a release adds its own.

use std::path::{Path, PathBuf};

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::{Value, json};

use crate::support::{Workspace, parse};

const RELEASE: &str = "abb3a73";

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/release")
        .join(RELEASE)
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else {
            std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

/// The release's home, and the model that `make.py` played.
fn workspace() -> (Workspace, Server) {
    let server = Server::answering(|request| match request.last_text() {
        row if row.starts_with('{') => {
            Response::openai_text(&json!({"_key": parse(row)["_key"], "mood": "bad"}).to_string())
        }
        asked if asked.contains("sky") => Response::openai_text("Cannot answer: there is no sky."),
        _ => Response::openai_text("SELECT 120 AS n"),
    });
    let workspace = Workspace::new().env("OPENAI_BASE_URL", &server.openai_base_url());
    copy(&fixtures().join("home"), &workspace.home());
    copy(&fixtures().join("data"), &workspace.path("data"));
    (workspace, server)
}

/// The places where `now` breaks a program that was written against `released`. A new key breaks none.
fn breaks(released: &Value, now: &Value, place: &str) -> Vec<String> {
    let holds = match (released, now) {
        (Value::Object(released), Value::Object(now)) => {
            let field = |(name, value): (&String, &Value)| match now.get(name) {
                Some(field) => breaks(value, field, &format!("{place}.{name}")),
                None => vec![format!("{place}.{name} is gone")],
            };
            return released.iter().flat_map(field).collect();
        }
        (Value::Array(released), Value::Array(now)) if released.len() == now.len() => {
            let pairs = released.iter().zip(now).enumerate();
            return pairs
                .flat_map(|(index, (was, is))| breaks(was, is, &format!("{place}[{index}]")))
                .collect();
        }
        (_, Value::String(_)) if released == "<string>" => true,
        (_, Value::Number(_)) if released == "<number>" => true,
        (_, Value::Array(_)) if released == "<array>" => true,
        // The fixture's writer dropped trailing zeros.
        (Value::Number(released), Value::Number(now)) => released.as_f64() == now.as_f64(),
        _ => released == now,
    };
    Vec::from_iter((!holds).then(|| format!("{place} was {released}, and is {now}")))
}

/// `predict` now gives each class's probability, in columns after the released ones.
fn without_class_columns(mut printed: Value, then: &Value) -> Value {
    let is_new = |name: &Value| {
        name.as_str()
            .is_some_and(|name| name.starts_with("probability_"))
    };
    if let Some(released) = printed["columns"]
        .as_array()
        .and_then(|names| names.iter().position(is_new))
    {
        let truncate = |list: &mut Value| list.as_array_mut().unwrap().truncate(released);
        // A digest is of all columns.
        printed["digest"] = then["digest"].clone();
        truncate(&mut printed["columns"]);
        truncate(&mut printed["types"]);
        printed["rows"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(truncate);
    }
    printed
}

#[test]
fn the_released_home_opens_and_every_command_and_tool_prints_what_it_did() {
    let (workspace, _server) = workspace();
    let mut tools = Vec::new();
    for case in std::fs::read_to_string(fixtures().join("commands.jsonl"))
        .unwrap()
        .lines()
        .map(parse)
    {
        let arguments: Vec<_> = case["arguments"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let ran = workspace
            .run(&arguments)
            .exits(case["status"].as_i64().unwrap() as i32, &[]);
        assert_eq!(
            breaks(
                &case["prints"],
                &without_class_columns(parse(&ran.stdout), &case["prints"]),
                ""
            ),
            [""; 0],
            "{arguments:?}"
        );
        tools.extend((arguments[0] == "tool").then(|| arguments[1].to_owned()));
    }
    tools.sort();
    tools.dedup();
    assert_eq!(tools.len(), 12, "{tools:?}");
}

#[test]
fn released_notes_reach_the_model_and_a_released_run_exports_with_its_chart() {
    let (workspace, server) = workspace();
    let report = workspace
        .run(&["runs", "export", "last", "--format", "html"])
        .ok()
        .stdout;
    assert!(report.contains("image/svg+xml") && report.contains("refunded"));

    workspace
        .run(&["ask", "How much?", "-d", "shop", "--llm", "openai:scripted"])
        .ok();
    assert!(
        server.requests()[0]
            .last_text()
            .contains("Amounts are in euros.")
    );
}

#[test]
fn a_lost_key_a_changed_type_and_a_changed_value_are_each_a_break() {
    let released = json!({"gone": 1, "text": "<string>", "rows": [[1.5]], "same": "<number>"});
    let now = json!({"text": null, "rows": [[2.5]], "same": 7, "new": true});
    let found = breaks(&released, &now, "");
    assert_eq!(
        found,
        [
            ".gone is gone",
            ".text was \"<string>\", and is null",
            ".rows[0][0] was 1.5, and is 2.5"
        ]
    );
}
