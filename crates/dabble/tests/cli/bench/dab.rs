use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::{Value, json};

use super::checkout::{self, VALIDATOR, command, expert, small_with};
use super::{assert_lines, query_then_answer, question_of, verdicts};
use crate::support::{Workspace, parse, wait_until};

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn submission(report: &Value) -> Value {
    parse(&read(report["submission"].as_str().unwrap()))
}

#[test]
fn the_report_has_its_fixed_form() {
    let (workspace, _server) = small_with(|request| match question_of(request) {
        "Who is first?" => query_then_answer(request, "SELECT 'u9'"),
        _ => expert(request),
    });
    let printed = workspace.run(&command(&["--dataset", "yelp"])).ok().stdout;
    let expected = "\
DAB yelp: bound 2 table(s): ['places_shop', 'log_visit']
DAB yelp/query1: pass@1=1/1  (all found)
DAB yelp/query2: pass@1=1/1  (all found)
DAB yelp/query10: pass@1=0/1  (u7 is missing)

=== DAB results ===
  [PASS] yelp/query1  steps=1  all found
  [PASS] yelp/query2  steps=1  all found
  [FAIL] yelp/query10  steps=1  u7 is missing
  total: 2/3 passed

  yelp  0.667  (2 of 3)
  Pass@1: 0.667  (95% interval 0.208 to 0.939)
  verdicts: 2 passed, 1 wrong
  mean of a run: 1.0 steps, 200 tokens in, 20 out, ";
    assert!(printed.starts_with(expected), "{printed}");
    assert_lines(&printed, &["  partial: 1 of the 12 scored datasets"]);
}

#[test]
fn every_shape_of_dataset_runs_and_one_without_its_files_fails_alone() {
    let server = Server::answering(expert);
    let workspace = checkout::whole(Workspace::new().with_model(&server));
    for (name, file) in [
        ("agnews", "absent.db"),
        ("bookreview", "pointer.db"),
        ("krama", "unlisted.db"),
    ] {
        checkout::dataset(
            &workspace,
            name,
            &format!("  a: {{db_type: sqlite, db_path: query_dataset/{file}}}\n"),
        );
        checkout::query(&workspace, name, 1, "What is there?", "anything", VALIDATOR);
    }
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
    workspace.write("dab/query_bookreview/query_dataset/pointer.db", pointer);
    std::fs::remove_file(workspace.path("dab/query_krama/db_config.yaml")).unwrap();
    workspace.write("dab/query_yelp/query10/query.json", "{}");

    let causes = [
        "absent.db",
        "pointer.db",
        "LFS",
        "query_krama/db_config.yaml",
        "query10/query.json",
        "', ...]",
    ];
    let report = workspace
        .run(&command(&["--all", "--json"]))
        .exits(0, &causes)
        .json();
    // agnews, bookreview, cve, krama, PATENTS, stockmarket and yelp's three.
    assert_eq!(
        verdicts(&report),
        "not_loaded not_loaded passed not_loaded passed passed passed passed not_loaded"
    );
    assert!((report["pass_at_1"].as_f64().unwrap() - (2.0 + 2.0 / 3.0) / 5.0).abs() < 1e-12);

    let scored = workspace.run(&command(&["--query", "1", "--json"])).json();
    assert_eq!(
        verdicts(&scored),
        "not_loaded not_loaded passed passed passed"
    );
    let two = workspace
        .run(&command(&[
            "--dataset",
            "patents",
            "--dataset",
            "query_cve",
            "--json",
        ]))
        .json();
    assert_eq!(verdicts(&two), "passed passed");
    workspace.run(&command(&["--dataset", "agnews"])).fails(&[
        "absent.db",
        "download.sh",
        "nothing was measured",
    ]);
}

#[test]
fn wrong_arguments_are_refused_before_the_model_is_asked() {
    let (workspace, server) = small_with(expert);
    workspace
        .run(&command(&["--dataset", "yepl"]))
        .fails(&["did you mean yelp?"]);
    workspace
        .run(&command(&["--query", "3"]))
        .fails(&["no query3", "yelp/query10"]);
    workspace
        .run(&command(&["--iterations", "0"]))
        .exits(2, &["--iterations"]);
    workspace
        .run(&["bench", "dab", "--dab-root", "dab/query_yelp"])
        .fails(&["top folder"]);
    workspace
        .run(&["bench", "dab", "--dab-root", "nowhere"])
        .fails(&["nowhere"]);
    workspace
        .env("PATH", "nowhere")
        .run(&command(&[]))
        .fails(&["python3", "install Python"]);
    assert!(server.requests().is_empty());
}

#[test]
fn iterations_run_side_by_side_and_make_a_submission_that_scores_the_same() {
    let arrived = AtomicUsize::new(0);
    let (workspace, _server) = small_with(move |request| {
        let place = arrived.fetch_add(1, Ordering::SeqCst);
        wait_until(|| arrived.load(Ordering::SeqCst) >= 3);
        if place == 0 {
            Response::openai_text("Birch.")
        } else {
            expert(request)
        }
    });
    let ran = workspace.run(&command(&[
        "--query",
        "2",
        "--iterations",
        "3",
        "--jobs",
        "3",
        "--json",
    ]));
    assert_eq!(ran.stderr.matches("bound 2 table(s)").count(), 1);
    let report = ran
        .exits(0, &["DAB yelp/query2: pass@1=2/3  (Oak + Ash is missing)"])
        .json();

    let entries = submission(&report);
    for run in 0..3 {
        let passed = report["trials"][run]["verdict"] == "passed";
        let answer = if passed { "It is Oak + Ash" } else { "Birch." };
        assert_eq!(
            entries[run],
            json!({"dataset": "yelp", "query": "2", "run": run.to_string(), "answer": answer})
        );
        let trace = read(format!(
            "{}/yelp/query2/run{run}.jsonl",
            report["traces"].as_str().unwrap()
        ));
        assert_eq!(trace.contains("run_sql"), passed);
        assert_eq!(parse(trace.lines().last().unwrap())["answer"], answer);
    }
    let file = report["submission"].as_str().unwrap();
    assert_eq!(
        workspace
            .run(&["bench", "score", "--dab-root", "dab", file, "--json"])
            .json()["passed"],
        2
    );
}

#[test]
fn only_an_answer_is_submitted_and_never_the_rows_behind_a_wrong_one() {
    let (workspace, _server) =
        small_with(
            |request| match (request.messages().len(), question_of(request)) {
                (2, _) | (_, "Who is first?") => {
                    Response::openai_call("run_sql", json!({"sql": "SELECT 3, 'Oak + Ash', 'u7'"}))
                }
                (_, "How many visits are there?") => {
                    Response::openai_text("There are 99.\nReading: it could also be 3.")
                }
                _ => Response::openai_text("Cannot answer: it may be Oak + Ash."),
            },
        );
    let report = workspace
        .config("[limits]\nsteps = 2")
        .run(&command(&["--json"]))
        .json();
    assert_eq!(verdicts(&report), "wrong declined budget");
    assert_eq!(
        [0, 1, 2].map(|n| submission(&report)[n]["answer"].clone()),
        ["There are 99.", "", ""]
    );
}

#[test]
fn a_model_is_told_that_its_text_stands_alone_and_no_word_in_it_adds_the_rows() {
    let said = "The busiest listed shop, as shown in the table below, is Birch:";
    let (workspace, server) = small_with(move |request| match request.messages().len() {
        2 => expert(request),
        _ => Response::openai_text(said),
    });
    let report = workspace
        .run(&command(&["--query=2", "--effort=low", "--json"]))
        .json();
    assert_eq!(
        (
            verdicts(&report).as_str(),
            &submission(&report)[0]["answer"]
        ),
        ("wrong", &json!(said))
    );
    assert!(server.requests()[0].last_text().contains("your text alone"));
    assert_eq!(report["variant"], "hints, effort low");
}

#[test]
fn a_broken_validator_is_no_wrong_answer() {
    let (workspace, _server) = small_with(expert);
    let bodies = [
        "return 1 / 0",
        "os._exit(0)",
        "sys.exit(0)",
        "return 'yes'",
        "return ((",
        "while True: print('x')",
    ];
    for (body, number) in bodies.iter().zip(21..) {
        checkout::query(
            &workspace,
            "yelp",
            number,
            "Well?",
            "",
            &format!("import os, sys\ndef validate(a):\n    {body}\n"),
        );
    }
    let crashing = [
        "--query=21",
        "--query=22",
        "--query=23",
        "--query=24",
        "--query=25",
    ];
    let crashed = "steps=1  validator crashed:";
    assert_lines(
        &workspace.run(&command(&crashing)).ok().stdout,
        &[
            &format!(
                "  [FAIL] yelp/query21  {crashed} ZeroDivisionError: division by zero (validate.py, line 3)"
            ),
            &format!(
                "  [FAIL] yelp/query22  {crashed} python3 ended without a verdict (exit status: 0)"
            ),
            "  verdicts: 5 validator crashed",
        ],
    );
    let printed = workspace
        .run(&command(&["--query=26", "--validator-seconds=1"]))
        .ok()
        .stdout;
    assert_lines(
        &printed,
        &["DAB yelp/query26: pass@1=0/1  (validator timed out: no verdict after 1 s)"],
    );
}

#[test]
fn a_validator_gets_no_key_and_leaves_no_file() {
    let (workspace, _server) = small_with(expert);
    let telling = "import os, common_scaffold.validate.levenshtein\ndef validate(a):\n    return True, str(os.environ)";
    checkout::query(&workspace, "yelp", 1, "Well?", "", telling);
    let workspace = workspace
        .env("OPENAI_API_KEY", "sk-unseen-1")
        .env("SOME_TOKEN", "unseen-2");
    let reason =
        workspace.run(&command(&["--query=1", "--json"])).json()["trials"][0]["reason"].to_string();
    assert!(
        reason.contains("'HOME'") && reason.ends_with("})\"") && !reason.contains("unseen"),
        "{reason}"
    );
    for folder in ["dab/query_yelp/query1", "dab/common_scaffold/validate"] {
        assert!(!workspace.path(folder).join("__pycache__").exists());
    }
}

#[test]
fn hints_are_given_unless_withheld() {
    let (workspace, server) = small_with(expert);
    for (flags, is_given) in [
        (&["--query=1"][..], true),
        (&["--query=1", "--no-hints"], false),
    ] {
        workspace.run(&command(flags)).ok();
        let sent = server.requests().pop().unwrap().body.to_string();
        assert!(sent.contains("All about yelp."));
        assert_eq!(sent.contains("Mind the gap."), is_given);
    }
}

#[test]
fn the_agent_has_no_path_to_ground_truth_validators_notes_or_earlier_runs() {
    let truth = "dab/query_yelp/query1/ground_truth.csv";
    let sql = |sql: &str| ("run_sql", json!({"sql": sql}));
    let probes = [
        sql(&format!("FROM '{truth}'")),
        sql("FROM read_text('dab/query_yelp/query1/validate.py')"),
        sql("FROM read_text('.home/**/*.json*')"),
        sql("FROM kept"),
        ("connect_datalake", json!({"source": truth})),
        ("connect_datalake", json!({"source": "saved_truth"})),
        ("connect_datalake", json!({"source": "named_truth"})),
        ("connect_datalake", json!({"source": "pkdd"})),
    ];
    let refusals = probes.len();
    let (workspace, server) = small_with(move |request| match request.messages().len() {
        2 => Response::openai_calls(probes.clone().into_iter().chain([
            ("inspect_data", json!({})),
            (
                "run_sql",
                json!({"sql": "SELECT 1 AS n", "save_as": "kept"}),
            ),
        ])),
        _ => Response::openai_text("HIDDEN answer"),
    });
    // Outside a benchmark, a question that names a file opens it to the planner.
    let question = format!("What is in {truth}");
    let validator = format!("# HIDDEN validator\n{VALIDATOR}");
    checkout::query(&workspace, "yelp", 1, &question, "HIDDEN truth", &validator);
    workspace.config(&format!("[connections]\nnamed_truth = '{truth}'"));
    workspace
        .run(&["load", truth, "--name", "saved_truth"])
        .ok();
    for data in ["dab/query_yelp", "dab/query_yelp/db_config.yaml"] {
        workspace
            .run(&["datasets", "note", data, "HIDDEN note"])
            .ok();
    }

    let report = workspace
        .run(&command(&["--query=1", "--iterations=2", "--json"]))
        .json();
    assert_eq!(server.requests().len(), 4);
    assert!(
        server
            .requests()
            .iter()
            .all(|request| !request.body.to_string().contains("HIDDEN"))
    );
    assert!(
        !server.requests()[0]
            .body
            .to_string()
            .contains("connect_datalake")
    );
    let trace = read(format!(
        "{}/yelp/query1/run1.jsonl",
        report["traces"].as_str().unwrap()
    ));
    let failed = trace
        .lines()
        .map(parse)
        .filter(|event| event["event"] == "returned" && event["data"].is_null());
    assert_eq!(failed.count(), refusals, "{trace}");

    // Outside a benchmark, the same model is told the note.
    workspace
        .config("[limits]\nsteps = 1")
        .run(&["ask", "Well?", "-d", "dab/query_yelp/db_config.yaml"])
        .ok();
    assert!(
        server.requests()[4]
            .body
            .to_string()
            .contains("HIDDEN note")
    );
}

#[test]
fn the_built_in_planners_table_reaches_the_validator() {
    let workspace = checkout::small(Workspace::new());
    // More rows than the planner's text lists.
    workspace.duckdb(
        "dab/query_yelp/query_dataset/log.db",
        "CREATE TABLE plant AS SELECT 'k' || range AS kind FROM range(60)",
    );
    let truth: String = (0..60).map(|n| format!("k{n}, 1\n")).collect();
    checkout::query(
        &workspace,
        "yelp",
        2,
        "How many plants are there by kind?",
        &truth,
        VALIDATOR,
    );
    checkout::query(
        &workspace,
        "yelp",
        10,
        "Why do people linger?",
        "linger",
        VALIDATOR,
    );
    assert_eq!(
        verdicts(&workspace.run(&command(&["--llm=builtin", "--json"])).json()),
        "passed passed declined"
    );
}
