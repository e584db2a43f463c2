//! A result is computed once: the model, the user and every export get the same rows.

use std::io::Write;
use std::process::Stdio;

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::{Value, json};

use crate::agent::{ask, sql, workspace};
use crate::support::{Ran, Workspace, wait_until};

/// Other rows each time that it runs, and more of them than are held in memory.
const BY_CHANCE: &str = "SELECT uuid()::VARCHAR AS id FROM range(3000)";

fn lines(workspace: &Workspace, file: &str) -> Vec<String> {
    std::fs::read_to_string(workspace.path(file))
        .unwrap()
        .lines()
        .map(str::to_owned)
        .collect()
}

fn chat(workspace: &Workspace, more: &[&str], typed: &str) -> Ran {
    let mut child = workspace
        .command(&[&["chat"], more].concat())
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(typed.as_bytes())
        .unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn the_user_and_the_file_get_the_rows_that_the_model_read() {
    let server = Server::scripted([sql(BY_CHANCE), Response::openai_text("Here.")]);
    let workspace = workspace(&server);
    let report = ask(&workspace, &["--out", "ids.csv"]).json();
    let ids: Vec<_> = report["result"]["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[0].as_str().unwrap())
        .collect();

    let read = server.requests()[1].last_text().to_owned();
    assert_eq!(
        read.lines().skip(2).take(100).collect::<Vec<_>>(),
        ids[..100]
    );
    assert_eq!(
        (ids.len(), &lines(&workspace, "ids.csv")[1..]),
        (
            3000,
            &ids.iter().map(ToString::to_string).collect::<Vec<_>>()[..]
        )
    );
    assert_eq!(workspace.home().join("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn every_type_is_kept_as_the_query_gave_it() {
    let select = "SELECT NULL AS n, [] AS e, (1, 'a') AS t, {a: [NULL]} AS s, map([1], ['x']) AS m, 'b'::ENUM('a', 'b') AS en, \
                  '\\xFF'::BLOB AS b, (1::HUGEINT << 100) AS h, 1.10 AS d, 'nan'::DOUBLE AS f, INTERVAL 400 YEAR AS i, \
                  TIMETZ '01:02:00+03' AS z, 'infinity'::TIMESTAMPTZ AS tz, '{}'::JSON AS j, '101'::BIT AS bit, \
                  5::VARIANT AS v, union_value(k := 1) AS u, [1, 2]::INT[2] AS arr, 'a' COLLATE NOCASE AS c, 1 AS n";
    let workspace = workspace(&Server::scripted([]));
    let kept = workspace
        .tool("run_sql", json!({"sql": select}), &["-d", "shop.db"])
        .json();
    assert_eq!(kept["rows"], workspace.rows("shop.db", select));
}

#[test]
fn a_failure_part_way_does_not_quote_our_own_statement() {
    let workspace = workspace(&Server::scripted([]));
    let ran = workspace.tool(
        "run_sql",
        json!({"sql": "SELECT ('x' || total)::INT FROM orders"}),
        &["-d", "shop.db"],
    );
    assert!(!ran.fails(&["x40"]).stderr.contains("CREATE TABLE"));
}

#[test]
fn an_answer_without_a_table_or_a_name_without_a_format_writes_nothing() {
    let server = Server::scripted([Response::openai_text("Hello.")]);
    let workspace = workspace(&server);
    ask(&workspace, &["--out", "rows.txt"]).exits(2, &["does not tell the format"]);
    ask(&workspace, &["--out", "nowhere/rows.csv"]).fails(&["nowhere"]);
    assert!(server.requests().is_empty());
    ask(&workspace, &["--out", "rows.csv"]).fails(&["no result table"]);
    assert!(!workspace.path("rows.csv").exists());
}

#[test]
fn large_cells_are_not_all_held_in_memory() {
    let workspace = workspace(&Server::scripted([]));
    workspace.config("[limits]\nmemory_mb = 1024");
    let select = "SELECT repeat('x', 1000000) || range FROM range(60)";
    let data = workspace
        .tool("run_sql", json!({"sql": select}), &["-d", "shop.db"])
        .json();
    assert_eq!(
        (&data["row_count"], &data["truncated"]),
        (&json!(60), &json!(true))
    );
}

#[test]
fn a_result_larger_than_the_memory_limit_is_kept() {
    let workspace = workspace(&Server::scripted([]));
    workspace.config("[limits]\nmemory_mb = 512");
    let select = "SELECT repeat(md5(range::VARCHAR), 20) FROM range(900000)";
    assert_eq!(
        workspace
            .tool("run_sql", json!({"sql": select}), &["-d", "shop.db"])
            .json()["row_count"],
        900_000
    );
}

#[test]
fn a_result_is_not_among_the_tables_that_it_lists() {
    let workspace = workspace(&Server::scripted([]));
    for listing in ["tables", "columns", "schemata"] {
        let select = format!("SELECT count(*) FROM information_schema.{listing}");
        let kept = workspace
            .tool("run_sql", json!({"sql": select}), &["-d", "shop.db"])
            .json();
        assert_eq!(
            kept["rows"],
            workspace.rows("shop.db", &select),
            "{listing}"
        );
    }
}

#[test]
fn a_chat_never_exports_an_older_result_for_the_last() {
    let workspace = workspace(&Server::scripted([]));
    for between in ["/sql SELECT nope", "/new"] {
        let typed = format!("/sql SELECT 7\n{between}\n/export rows.csv\n");
        chat(&workspace, &["-d", "shop.db"], &typed).fails(&["no result to export"]);
    }
}

#[test]
fn older_results_give_way_under_the_cap_and_say_so() {
    let large = || sql("SELECT uuid()::VARCHAR FROM range(100000)");
    let server = Server::scripted([large(), large(), Response::openai_text("Here.\nResult: q1")]);
    let workspace = workspace(&server);
    workspace.config("[limits]\ncache_mb = 1");
    workspace
        .run(&["ask", "Which?", "-d", "shop.db", "--out", "ids.csv"])
        .fails(&["no longer kept", "cache_mb"]);
}

#[test]
fn a_chat_exports_its_last_result_or_a_table() {
    let saving = Response::openai_call("run_sql", json!({"sql": BY_CHANCE, "save_as": "ids"}));
    let server = Server::scripted([saving, Response::openai_text("Here.")]);
    let workspace = workspace(&server);
    let typed = "/export none.csv\nWhich?\n/export answer.csv\n/export table.csv ids\n/sql SELECT 7 AS n\n/export own.tsv\n";
    chat(&workspace, &["-d", "shop.db"], typed)
        .fails(&["no result to export", "Wrote 3,000 rows to answer.csv"]);
    assert_eq!(
        (
            lines(&workspace, "answer.csv"),
            lines(&workspace, "own.tsv")
        ),
        (lines(&workspace, "table.csv"), vec!["n".into(), "7".into()])
    );
}

#[test]
fn a_named_conversation_is_resumed_by_any_command() {
    let saving = Response::openai_call(
        "run_sql",
        json!({"sql": "SELECT 7 AS n", "save_as": "kept"}),
    );
    let said = ["Marmalade.", "Yes.", "No."].map(Response::openai_text);
    let server = Server::scripted([saving].into_iter().chain(said));
    let workspace = workspace(&server);
    let recalled = || {
        server
            .requests()
            .last()
            .unwrap()
            .last_text()
            .contains("Marmalade")
    };

    ask(&workspace, &["--session", "s"]).ok();
    let rows: Value = workspace
        .run(&[
            "sql",
            "FROM kept, orders",
            "--session",
            "s",
            "--format",
            "json",
        ])
        .json();
    assert_eq!(rows[0], json!({"n": 7, "id": 1, "total": 40}));
    chat(&workspace, &["--session", "s"], "And then?\n").ok();
    assert!(recalled());

    workspace
        .write("other.csv", "x\n1\n")
        .run(&["ask", "And here?", "-d", "other.csv", "--session", "s"])
        .ok();
    assert!(!recalled());
}

#[test]
fn commands_that_overlap_lose_nothing_of_a_conversation() {
    let server = Server::scripted(
        ["Apple.", "Banana.", "Cherry.", "Damson.", "Elder."].map(Response::openai_text),
    );
    let workspace = workspace(&server);
    let recalled = || {
        let request = server.requests().last().unwrap().last_text().to_owned();
        ["Apple", "Banana", "Cherry", "Damson"].map(|word| request.contains(word))
    };
    let history = || {
        std::fs::read_to_string(workspace.home().join("sessions/s/history.json"))
            .unwrap_or_default()
    };

    let mut open = workspace
        .command(&["chat", "-d", "shop.db", "--session", "s"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut typed = open.stdin.take().unwrap();
    writeln!(typed, "First?").unwrap();
    wait_until(|| history().contains("Apple"));
    ask(&workspace, &["--session", "s"]).ok();
    workspace
        .write("other.csv", "x\n1\n")
        .run(&["ask", "And here?", "-d", "other.csv", "--session", "s"])
        .ok();
    writeln!(typed, "Second?").unwrap();
    drop(typed);
    Ran::from(open.wait_with_output().unwrap()).ok();
    assert_eq!(recalled(), [true, true, false, false]);

    workspace
        .run(&["ask", "Still here?", "--session", "s"])
        .ok();
    assert_eq!(recalled(), [false, false, true, false]);
}

#[test]
fn a_scratch_table_that_gives_way_to_new_data_is_named() {
    let workspace = Workspace::new();
    workspace.write("a.csv", "n\n1\n").write("b.csv", "n\n2\n");
    let save = json!({"sql": "FROM a", "save_as": "b"});
    workspace
        .tool("run_sql", save, &["-d", "a.csv", "--session", "s"])
        .ok();
    workspace
        .run(&["sql", "FROM b", "-d", "b.csv", "--session", "s"])
        .exits(0, &["the scratch table b is gone"]);
}
