//! Checked questions: answering by them, keeping them, and testing against them.

use std::io::Write;
use std::process::Stdio;

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::json;

use super::{PROJECT, ask, first_message, read, shop};
use crate::agent::sql;
use crate::support::{Ran, Workspace, parse};

const NEW_ORDER: &str = "INSERT INTO orders VALUES (7, 1, 1, '2024-12-01', 'paid', 1)";

#[test]
fn a_match_needs_no_model_and_a_near_one_is_an_example() {
    let server = Server::scripted([Response::openai_text("Done.")]);
    let workspace = shop(Workspace::new().with_model(&server));
    let answer = ask(&workspace, "what did we BANK in 2024", &[]);
    assert_eq!(
        (&answer["checked"], &answer["answer"], &answer["warnings"]),
        (&json!(true), &json!("The answer is 1,520.50."), &json!([]))
    );
    assert!(server.requests().is_empty());

    assert_eq!(
        ask(&workspace, "What did we bank in 2023?", &[])["checked"],
        false
    );
    assert!(
        first_message(&server, 0).contains("Q: What did we bank in 2024?\nSQL: SELECT sum(amount)")
    );

    workspace.sqlite("p/data/shop.db", NEW_ORDER);
    let changed = ask(&workspace, "What did we bank in 2024?", &[]);
    assert!(
        changed["warnings"][0]
            .as_str()
            .unwrap()
            .contains("expected [1520.5], but got [1520.51]")
    );
    assert_eq!(read(&workspace, "p/dabble.toml"), PROJECT);
}

#[test]
fn a_test_and_a_replay_fail_once_the_rows_change() {
    let workspace = shop(Workspace::new());
    assert_eq!(
        workspace.run(&["test", "-d", "p", "--json"]).json()["passed"],
        6
    );
    ask(&workspace, "revenue", &[]);
    workspace.run(&["runs", "replay", "last", "--check"]).ok();

    workspace.sqlite(
        "p/data/shop.db",
        &format!("{NEW_ORDER}; ALTER TABLE customers ADD x"),
    );
    workspace.write(
        "p/dabble.toml",
        PROJECT.replace("DISTINCT buyer", "DISTINCT buyers"),
    );
    let report = parse(
        &workspace
            .run(&["test", "-d", "p", "--json"])
            .fails(&[])
            .stdout,
    );
    let failed = report["tests"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|test| test["passed"] == false);
    assert_eq!(
        Vec::from_iter(failed.map(|test| json!([test["name"], test["line"]]))),
        [
            json!(["active_customers", 21]),
            json!(["What did we bank in 2024?", 46])
        ]
    );
    workspace.run(&["runs", "replay", "last"]).ok();
    workspace
        .run(&["runs", "replay", "last", "--check"])
        .fails(&[]);
}

#[test]
fn a_model_is_scored_with_each_question_withheld() {
    let server = Server::scripted([
        Response::openai_call("search_docs", json!({"text": "bank in 2024"})),
        sql("SELECT 2024, 1520.5"),
        Response::openai_text("1,520.50."),
        sql("SELECT 409"),
        Response::openai_text("409."),
    ]);
    let workspace = shop(Workspace::new().with_model(&server));
    workspace.run(&["test", "-d", "p"]).ok();
    assert!(server.requests().is_empty());

    let report = parse(
        &workspace
            .run(&["test", "-d", "p", "--llm", "openai:scripted", "--json"])
            .fails(&[])
            .stdout,
    );
    let score = &report["score"];
    assert_eq!(
        [&score["passed"], &score["runs"], &score["steps"]],
        [1, 2, 3]
    );
    assert!(
        score["questions"][1]["reason"]
            .as_str()
            .unwrap()
            .contains("expected: [400.0]\ngot: [409]")
    );
    let seen = server.requests()[1].body.to_string();
    assert!(
        seen.contains("year(placed) = 2025") && !seen.contains("year(placed) = 2024"),
        "{seen}"
    );
    assert_eq!(
        workspace
            .run(&["bench", "board", "--format", "json"])
            .json()["rows"],
        json!([])
    );
}

#[test]
fn a_kept_run_stands_alone_and_the_file_keeps_its_comments() {
    let server = Server::scripted([
        Response::openai_call(
            "run_sql",
            json!({"sql": "FROM shop_orders WHERE status = 'paid';", "save_as": "paid"}),
        ),
        Response::openai_call(
            "run_sql",
            json!({"sql": "FROM paid WHERE buyer = 1", "save_as": "paid"}),
        ),
        sql("WITH n AS (SELECT count(*) AS orders, NULL AS nothing FROM paid) FROM n"),
        Response::openai_text("2."),
    ]);
    let workspace = shop(Workspace::new().with_model(&server));
    ask(&workspace, "How often did Amber pay?", &[]);
    workspace
        .run(&["runs", "keep", "last"])
        .exits(0, &["Added", "expecting 1 row"]);
    let kept = read(&workspace, "p/dabble.toml");
    assert!(
        kept.starts_with(PROJECT) && kept.ends_with("expect = [[2, {}]]\n"),
        "{kept}"
    );
    assert_eq!(
        ask(&workspace, "How often did Amber pay?", &[])["result"]["rows"],
        json!([[2, null]])
    );

    ask(&workspace, "revenue last month", &["--llm", "builtin"]);
    workspace
        .run(&["runs", "keep", "last"])
        .fails(&["depends on the day"]);
    assert_eq!(read(&workspace, "p/dabble.toml"), kept);
}

#[test]
fn a_chat_adds_to_its_project_and_uses_what_it_added() {
    let workspace = shop(Workspace::new());
    let mut chat = workspace
        .command(&["chat", "-d", "p"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = "revenue by country\nonly in Spain\n/keep\n/keep How is Iberia doing?\n/note Amber pays late.\n/report r.md\nHow is Iberia doing?\n";
    chat.stdin
        .take()
        .unwrap()
        .write_all(lines.as_bytes())
        .unwrap();
    let ran =
        Ran::from(chat.wait_with_output().unwrap()).fails(&["only after the question before it"]);
    assert!(
        ran.stdout
            .contains("The answer is country Spain, revenue 820.\nChecked:"),
        "{ran:#?}"
    );
    let kept = read(&workspace, "p/dabble.toml");
    assert!(
        kept.contains("\"Amber pays late.\"") && kept.contains("# From the ledger."),
        "{kept}"
    );

    workspace
        .run(&["report", "r.md", "-d", "p", "--out", "out.md"])
        .ok();
    let report = read(&workspace, "out.md");
    assert!(
        report.contains("## Revenue by country")
            && report.contains("| France | 1,100.50 |")
            && report.contains("| Spain | 820 |"),
        "{report}"
    );
}
