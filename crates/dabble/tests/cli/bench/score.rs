use dabble_testing::Files;
use serde_json::{Value, json};

use super::checkout::{self, VALIDATOR};
use super::{assert_lines, verdicts};
use crate::support::{Ran, Workspace};

/// A checkout with query folders alone.
fn queries_only() -> Workspace {
    let workspace = checkout::small(Workspace::new());
    std::fs::remove_dir_all(workspace.path("dab/query_yelp/query_dataset")).unwrap();
    std::fs::remove_file(workspace.path("dab/query_yelp/db_config.yaml")).unwrap();
    checkout::query(
        &workspace,
        "PATENTS",
        1,
        "Well?",
        "",
        "def validate(a):\n    return True, 'anything goes'",
    );
    checkout::query(&workspace, "cve", 1, "Well?", "2", VALIDATOR);
    workspace
}

fn score(workspace: &Workspace, answers: Value, more: &[&str]) -> Ran {
    workspace.write("answers.json", answers.to_string());
    workspace.run(
        &[
            &["bench", "score", "--dab-root", "dab", "answers.json"],
            more,
        ]
        .concat(),
    )
}

fn entry(dataset: &str, query: &str, run: &str, answer: &str) -> Value {
    json!({"dataset": dataset, "query": query, "run": run, "answer": answer})
}

#[test]
fn the_score_is_the_mean_over_scored_datasets_and_a_missing_run_fails() {
    let answers = json!([
        entry("patents", "1", "0", "x"),
        entry("patents", "1", "1", " "),
        entry("Yelp", "1", "0", "3"),
        {"dataset": "yelp", "query": 1, "run": 1, "answer": 3},
        entry("yelp", "query2", "1", "Elm"),
        entry("yelp", "7", "0", "no such query"),
        entry("cve", "1", "4", "2"),
    ]);
    let workspace = queries_only();
    let notes = [
        "left out 2 answers",
        "cve, yelp/query7",
        "over 2 runs",
        "2 of the 12",
    ];
    let report = score(&workspace, answers.clone(), &["--json"])
        .exits(0, &notes)
        .json();
    assert_eq!(
        verdicts(&report),
        "passed wrong passed passed not_run wrong not_run not_run"
    );
    assert_eq!(
        report["pass_at_1"].as_f64(),
        Some((1.0 / 2.0 + 2.0 / 6.0) / 2.0)
    );

    let printed = score(&workspace, answers, &["--iterations", "5"])
        .ok()
        .stdout;
    assert_lines(
        &printed,
        &[
            "DAB PATENTS/query1: pass@1=1/5  (the answer is empty)",
            "  total: 3/20 passed",
        ],
    );
    assert_eq!(
        score(&workspace, json!([]), &["--json"]).json()["pass_at_1"].to_string(),
        "0.0"
    );
    assert_eq!(
        workspace.run(&["bench", "board", "--json"]).json()["rows"],
        json!([])
    );
}

#[test]
fn a_malformed_file_is_refused_with_the_place() {
    let workspace = queries_only();
    let good = entry("yelp", "1", "0", "3");
    for (second, cause) in [
        (
            entry("YELP", "1", "0", "4"),
            "entry 2 answers run 0 of yelp/query1 a second time",
        ),
        (
            entry("yelp", "one", "0", "3"),
            "entry 2 has no query number",
        ),
        (
            entry("yelp", "1", "4000000000", "3"),
            "entry 2 has no run number",
        ),
        (
            json!({"dataset": "yelp", "query": "2", "run": "0"}),
            "entry 2 has no answer",
        ),
        (json!(7), "entry 2 has no dataset"),
    ] {
        score(&workspace, json!([good, second]), &[]).fails(&["answers.json", cause]);
    }
    score(&workspace, good, &[]).fails(&["not a JSON array"]);
}
