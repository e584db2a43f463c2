//! What a load says in the terminal. The readers have their own tests, in `dabble-sources`.

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::json;

use crate::support::{Workspace, parse};

#[test]
fn inspect_says_a_note_once() {
    let workspace = Workspace::new();
    let ran = workspace
        .write("t.csv", "k,n\na,12.50-\nb,3.25\n")
        .run(&["inspect", "-d", "t.csv"])
        .ok();
    assert_eq!(
        [&ran.stdout, &ran.stderr].map(|text| text.matches("read as -12.5").count()),
        [1, 0]
    );
}

#[test]
fn a_locked_or_ancient_file_gets_a_way_out() {
    let workspace = Workspace::new();
    workspace.duckdb("d.db", "CREATE TABLE t AS SELECT 1");
    let mut ancient = std::fs::read(workspace.path("d.db")).unwrap();
    ancient[12..20].copy_from_slice(&39u64.to_le_bytes());
    workspace
        .write("old.db", ancient)
        .run(&["load", "old.db"])
        .fails(&["older than 0.9", "EXPORT DATABASE"]);
    let _writer = duckdb::Connection::open(workspace.path("d.db")).unwrap();
    workspace
        .run(&["load", "d.db"])
        .fails(&["another program has it open", "load a copy"]);
}

#[test]
fn advice_comes_with_its_flag() {
    let workspace = Workspace::new();
    workspace.write(
        "s.sql",
        "CREATE TABLE t (a int);\nINSERT INTO t VALUES (floor(random() * 9));\n",
    );
    let asked = workspace
        .run(&["ask", "how many rows?", "-d", "s.sql", "--json"])
        .fails(&["line 2", "Nothing was loaded", "try: --restore"]);
    assert!(
        parse(&asked.stdout)["hint"]
            .as_str()
            .unwrap()
            .ends_with("Try `--restore`.")
    );
    workspace
        .write("t.csv", "n\n1\n")
        .run(&["load", "t.csv?dates=iso"])
        .exits(2, &["`dates`"]);
}

#[test]
fn the_log_tells_the_steps_and_nothing_that_was_said() {
    let server = Server::scripted([
        Response::openai_call(
            "run_sql",
            json!({"sql": "SELECT name FROM t WHERE name <> 'hush-sql'"}),
        ),
        Response::openai_text("One."),
    ]);
    let workspace = Workspace::new()
        .with_model(&server)
        .env("OPENAI_API_KEY", "hush-key-123")
        .env("DABBLE_LOG", "trace");
    workspace.write("t.csv", "name,n\nhush-value,1\n");
    let ran = workspace
        .run(&["ask", "Who is hush-question?", "-d", "t.csv"])
        .ok();
    let is_logged = |line: &&str| {
        ["TRACE", "DEBUG", "INFO"]
            .iter()
            .any(|level| line.contains(level))
    };
    let log: Vec<_> = ran.stderr.lines().filter(is_logged).collect();
    for step in [
        "read a source",
        "loaded a table",
        "sent a request",
        "tool=\"run_sql\"",
    ] {
        assert!(
            log.iter().any(|line| line.contains(step)),
            "{step}: {log:#?}"
        );
    }
    for line in log {
        assert!(
            line.contains(" dabble_") && !line.contains("hush") && !line.contains("127.0.0.1"),
            "{line}"
        );
    }
    Workspace::new()
        .env("DABBLE_LOG", "loud")
        .run(&["datasets"])
        .exits(2, &["DABBLE_LOG", "`debug`"]);
}
