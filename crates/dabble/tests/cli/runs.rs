//! `dabble runs`: list, show, replay and export.

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::{Value, json};

use crate::support::{Workspace, parse};

/// 3,000 sales. `shuffle` must be prime to that.
fn sales(workspace: &Workspace, shuffle: u64, change: &str) {
    _ = std::fs::remove_file(workspace.path("shop.duckdb"));
    let rows = format!(
        "SELECT i * {shuffle} % 3000 AS id, 'city ' || id % 3 AS city, id % 3 + id / 7 AS amount FROM range(3000) t(i)"
    );
    workspace.duckdb(
        "shop.duckdb",
        &format!("CREATE TABLE sales AS {rows}; {change}"),
    );
}

fn sql(select: &str) -> (&'static str, Value) {
    ("run_sql", json!({"sql": select}))
}

fn saving(name: &str, select: &str) -> (&'static str, Value) {
    ("run_sql", json!({"sql": select, "save_as": name}))
}

fn replies(calls: impl IntoIterator<Item = (&'static str, Value)>, answer: &str) -> Vec<Response> {
    let calls = calls
        .into_iter()
        .map(|(tool, arguments)| Response::openai_call(tool, arguments));
    calls.chain([Response::openai_text(answer)]).collect()
}

/// A workspace on which a model, gone by now, has answered one question.
fn after(question: &str, replies: Vec<Response>) -> Workspace {
    let server = Server::scripted(replies);
    let workspace = Workspace::new().with_model(&server);
    sales(&workspace, 1, "");
    workspace
        .write("rates.csv", "city,rate\ncity 0,2\n")
        .run(&["ask", question, "-d", "shop.duckdb"])
        .ok();
    workspace
}

fn verdicts(workspace: &Workspace) -> Vec<String> {
    let replayed = parse(&workspace.run(&["runs", "replay", "last", "--json"]).stdout);
    replayed["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| step["verdict"].as_str().unwrap().to_owned())
        .collect()
}

/// Runs the exported script in plain DuckDB, after the `dabble load` lines in its comments.
fn run_script(workspace: &Workspace) -> (String, duckdb::Connection) {
    let script = workspace
        .run(&["runs", "export", "last", "--format", "sql"])
        .ok()
        .stdout;
    for line in script
        .lines()
        .filter_map(|line| line.strip_prefix("--   dabble "))
    {
        workspace
            .run(&Vec::from_iter(
                line.split(' ').map(|word| word.trim_matches('\'')),
            ))
            .ok();
    }
    let db = duckdb::Connection::open(workspace.path("data.duckdb")).unwrap();
    // The shell would find these files in its own folder.
    db.execute_batch(&script.replace(
        "ATTACH '",
        &format!("ATTACH '{}", workspace.path("").display()),
    ))
    .unwrap();
    (script, db)
}

fn number(db: &duckdb::Connection, select: &str) -> i64 {
    db.query_row(select, [], |row| row.get(0)).unwrap()
}

#[test]
fn runs_are_listed_and_shown() {
    let workspace = after(
        "How many?",
        replies(
            [sql("SELEC"), sql("SELECT count(*) AS n FROM sales")],
            "There are 3000.",
        ),
    );
    workspace
        .run(&["ask", "Wired?", "-d", "shop.duckdb", "--llm", "stub"])
        .ok();
    let listed = workspace.run(&["runs", "--json"]).json();
    assert_eq!(
        (&listed[0]["question"], &listed[1]["planner"]),
        (&json!("Wired?"), &json!("openai:scripted"))
    );
    assert!(
        !workspace
            .run(&["runs", "--limit", "1"])
            .exits(0, &["--limit lists more"])
            .stdout
            .contains("How many?")
    );

    let id = listed[1]["run"].as_str().unwrap();
    let shown = workspace.run(&["runs", "show", id]).ok().stdout;
    assert!(
        ["How many?", "→ error:", "There are 3000.", "│ 3000 │"]
            .iter()
            .all(|part| shown.contains(part)),
        "{shown}"
    );
    workspace
        .run(&["runs", "show", "2"])
        .fails(&["2 runs start with 2"]);

    let record = format!(".home/runs/{id}.jsonl");
    let whole = std::fs::read_to_string(workspace.path(&record)).unwrap();
    workspace.write(&record, &whole[..whole.len() - 9]);
    assert_eq!(
        workspace.run(&["runs", "--json"]).json()[1]["outcome"],
        "unfinished"
    );
    assert!(
        workspace
            .run(&["runs", "show", id])
            .ok()
            .stdout
            .contains("it was killed")
    );
    assert_eq!(
        workspace.run(&["runs", "replay", id, "--json"]).json()["same"],
        1
    );
}

#[test]
fn a_replay_sees_a_change_in_any_row_and_none_in_a_shuffle() {
    let queries = [
        saving("kept", "FROM sales"),
        sql("SELECT id, [city] AS nested FROM kept"),
        sql("SELECT city, sum(amount) AS total FROM kept GROUP BY city"),
        sql("SELECT city, id FROM kept ORDER BY city"),
        sql("SELECT city FROM kept GROUP BY city ORDER BY sum(amount)"),
    ];
    let workspace = after("Totals?", replies(queries, "Done."));
    sales(&workspace, 7, "");
    assert_eq!(verdicts(&workspace), ["same"; 5]);

    sales(
        &workspace,
        1,
        "UPDATE sales SET amount = 1e6 WHERE id = 2997",
    );
    assert_eq!(
        verdicts(&workspace),
        ["changed", "same", "changed", "same", "reordered"]
    );
    let shown = workspace.run(&["runs", "replay", "last"]).ok().stdout;
    assert!(
        shown.contains("- [\"city 0\",")
            && shown.contains("+ [\"city 0\",1")
            && !shown.contains("city 1"),
        "{shown}"
    );
    assert!(
        shown.ends_with("Of 5 results: 2 same, 3 changed.\n"),
        "{shown}"
    );

    sales(
        &workspace,
        1,
        "UPDATE sales SET city = NULL WHERE id = 2997; ALTER TABLE sales RENAME amount TO price",
    );
    assert_eq!(
        verdicts(&workspace),
        ["changed", "changed", "failed", "changed", "failed"]
    );
    workspace.run(&["runs", "replay", "last"]).exits(1, &[]);

    std::fs::rename(
        workspace.path("shop.duckdb"),
        workspace.path("moved.duckdb"),
    )
    .unwrap();
    workspace
        .run(&["runs", "replay", "last"])
        .exits(0, &["replaying on the copy that the run used"]);
    assert_eq!(
        parse(
            &workspace
                .run(&["runs", "replay", "last", "-d", "moved.duckdb", "--json"])
                .stdout
        )["failed"],
        2
    );
}

#[test]
fn what_needs_a_language_model_is_skipped_and_training_is_not() {
    let label = json!({"sql": "FROM sales LIMIT 0", "instruction": "Mood?", "columns": [{"name": "mood", "type": "text"}], "save_as": "moods"});
    let mut script = vec![
        Response::openai_call("text_to_sql", json!({"question": "One?"})),
        Response::openai_text("SELECT 1"),
    ];
    script.extend(replies(
        [
            ("label_rows", label),
            saving("glad", "FROM moods"),
            sql("FROM glad"),
            saving("some_sales", "FROM sales WHERE id < 300"),
            (
                "train_model",
                json!({"table": "some_sales", "target": "amount", "name": "m", "keep": ["id"], "save": true}),
            ),
            ("predict", json!({"model": "m", "table": "some_sales", "save_as": "scored"})),
        ],
        "Done.",
    ));
    let workspace = after("Moods?", script);
    std::fs::remove_dir_all(workspace.home().join("models")).unwrap();
    sales(&workspace, 7, "");
    assert_eq!(
        verdicts(&workspace),
        [
            "same", "skipped", "skipped", "skipped", "same", "same", "same"
        ]
    );
    assert!(!workspace.home().join("models").exists());
    let (script, db) = run_script(&workspace);
    assert!(
        script.contains("Left out, since it needs glad."),
        "{script}"
    );
    assert_eq!(number(&db, "SELECT count(*) FROM some_sales"), 300);

    sales(&workspace, 1, "UPDATE sales SET amount = amount * 2");
    assert_eq!(verdicts(&workspace)[4..], ["changed"; 3]);
}

#[test]
fn a_replay_and_a_script_follow_a_switch() {
    let calls = [
        saving(
            "counts",
            "SELECT city, count(*) AS n FROM sales GROUP BY city",
        ),
        ("connect_datalake", json!({"source": "rates.csv"})),
        saving(
            "due",
            "SELECT n * rate AS due FROM counts JOIN rates USING (city)",
        ),
    ];
    let workspace = after("What is due, by rates.csv?", replies(calls, "Done."));
    assert_eq!(number(&run_script(&workspace).1, "FROM due"), 2000);
    workspace.write("rates.csv", "city,rate\ncity 0,30\n");
    let replayed = workspace.run(&["runs", "replay", "last", "--json"]).json();
    assert_eq!(
        (&replayed["same"], &replayed["steps"][1]["new"]),
        (&json!(1), &json!([[30_000]]))
    );
}

#[test]
fn a_follow_up_is_replayed_with_the_tables_of_earlier_questions() {
    let first = replies(
        [
            saving("big", "FROM sales WHERE id > 99"),
            saving("unused", "SELECT 1"),
        ],
        "Saved.",
    );
    let server = Server::scripted(first.into_iter().chain(replies(
        [saving("n", "SELECT count(*) FROM big")],
        "Counted.",
    )));
    let workspace = Workspace::new().with_model(&server);
    sales(&workspace, 1, "");
    crate::chat::piped(&workspace, "shop.duckdb", "Keep the big ones\nHow many?\n").ok();
    assert_eq!(verdicts(&workspace), ["same"; 2]);
    assert_eq!(number(&run_script(&workspace).1, "FROM n"), 2900);
}

#[test]
fn a_report_has_no_float_noise_and_no_extension_of_another_format() {
    let sum = "SELECT 1299375.6::DOUBLE + 0.0999999997 AS total";
    let workspace = after("How much?", replies([sql(sum)], "That much."));
    let printed = |arguments: &[&str]| workspace.run(arguments).ok().stdout;
    let in_format = |format| printed(&["sql", "-d", "rates.csv", "--format", format, sum]);
    for text in [
        printed(&["runs", "export", "last"]),
        in_format("table"),
        in_format("markdown"),
    ] {
        assert!(
            text.contains("1299375.7") && !text.contains("1299375.69"),
            "{text}"
        );
    }
    assert!(in_format("csv").contains("1299375.6999999997"));

    workspace
        .run(&["runs", "export", "last", "--out", "x.pdf"])
        .exits(2, &[".pdf", ".html"]);
    assert!(!workspace.path("x.pdf").exists());
    printed(&[
        "runs", "export", "last", "--out", "x.txt", "--format", "sql",
    ]);
}

#[test]
fn text_stays_text_in_both_exports() {
    let text = "x\rDROP TABLE sales;\nDROP TABLE sales; */ </pre><script>alert(1)</script> ![i](http://127.0.0.1:1/i.png)";
    let calls = [
        saving("a", "SELECT parse_number('$1,200')::INT AS n -- in dollars"),
        saving(
            "b",
            "SELECT length($$;\n.print hello\n$$) AS n; -- three lines",
        ),
        saving("c", "DESCRIBE sales"),
        (
            "plot",
            json!({"sql": format!("SELECT '{text}' AS \"<u>\", 1 AS y"), "kind": "bar", "x": "<u>", "y": "y", "title": "\" onerror=\""}),
        ),
    ];
    let workspace = after(text, replies(calls, &format!("**Bold** {text}")));
    let (script, db) = run_script(&workspace);
    let counts = [
        "SELECT count(*) FROM sales",
        "FROM a",
        "FROM b",
        "SELECT count(*) FROM c",
    ]
    .map(|select| number(&db, select));
    assert_eq!(counts, [3000, 1200, 15, 3]);
    assert!(
        !script.lines().any(|line| line.starts_with(['.', 'D'])),
        "{script}"
    );

    for _again in 0..2 {
        workspace
            .run(&["runs", "export", "last", "--out", "report.html"])
            .ok();
    }
    let html = std::fs::read_to_string(workspace.path("report.html")).unwrap();
    assert!(
        [
            "<strong>Bold</strong>",
            "&lt;script&gt;",
            "<th>&lt;u&gt;</th>"
        ]
        .iter()
        .all(|part| html.contains(part)),
        "{html}"
    );
    assert!(
        !["<script", "<u>", "href", "\" onerror"]
            .iter()
            .any(|part| html.contains(part)),
        "{html}"
    );
    assert_eq!(
        [
            html.matches("src=").count(),
            html.matches("src=\"data:image/svg+xml,").count()
        ],
        [1, 1]
    );
    workspace
        .run(&[
            "runs",
            "export",
            "last",
            "--out",
            "rates.csv",
            "--format",
            "sql",
        ])
        .fails(&["is no export of a run"]);
}

#[test]
fn a_report_does_not_take_the_built_in_planners_values_for_markdown() {
    let workspace = Workspace::new();
    workspace.write("parts.csv", "name,price\n*star* and `tick`,9\nnut,1\n");
    workspace
        .run(&[
            "ask",
            "What is the name of the most expensive part?",
            "-d",
            "parts.csv",
        ])
        .ok();
    let html = workspace.run(&["runs", "export", "last"]).ok().stdout;
    assert!(
        html.contains("<p class=\"answer\">The name is *star* and `tick`.</p>"),
        "{html}"
    );
}
