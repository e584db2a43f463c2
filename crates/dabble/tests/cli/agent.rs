//! The loop, driven by a scripted model on loopback.

use std::process::Command;

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::{Value, json};

use crate::support::{Ran, Workspace, parse, wait_until};

const ENDLESS: &str = "SELECT sum(hash(range)) FROM range(1e15::BIGINT)";

pub fn workspace(server: &Server) -> Workspace {
    let workspace = Workspace::new().with_model(server);
    workspace.sqlite(
        "shop.db",
        "CREATE TABLE orders (id INTEGER, total INTEGER); INSERT INTO orders VALUES (1, 40), (2, 62)",
    );
    workspace
}

pub fn ask(workspace: &Workspace, more: &[&str]) -> Ran {
    workspace.run(
        &[
            &["ask", "How much was ordered?", "-d", "shop.db", "--json"],
            more,
        ]
        .concat(),
    )
}

pub fn sql(sql: &str) -> Response {
    Response::openai_call("run_sql", json!({"sql": sql}))
}

pub fn record(workspace: &Workspace) -> String {
    let files = workspace
        .home()
        .join("runs")
        .read_dir()
        .into_iter()
        .flatten();
    files
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())
        .collect()
}

#[test]
fn an_answer_comes_with_its_rows_and_its_sql() {
    let server = Server::scripted([
        sql("SELECT sum(total) AS t FROM orders"),
        Response::openai_text("102.\nReading: the sum of all totals."),
    ]);
    let report = ask(&workspace(&server), &[]).json();
    assert_eq!(
        [&report["outcome"], &report["answer"], &report["steps"]],
        [&json!("answered"), &json!("102."), &json!(1)]
    );
    assert_eq!(report["result"], json!({"columns": ["t"], "rows": [[102]]}));
    assert_eq!(
        report["queries"][0]["sql"],
        "SELECT sum(total) AS t FROM orders"
    );
    assert_eq!(
        (&report["reading"], &report["warnings"]),
        (&json!("the sum of all totals."), &json!([]))
    );
    let requests = server.requests();
    assert!(requests[0].last_text().contains("orders") && requests[1].last_text().contains("102"));
}

#[test]
fn the_result_is_uncut_and_may_be_an_earlier_query() {
    let calls = [
        ("run_sql", json!({"sql": "FROM range(5000)"})),
        ("run_sql", json!({"sql": "SELECT 1"})),
    ];
    let server = Server::scripted([
        Response::openai_calls(calls),
        Response::openai_text("Here they are.\nResult: q1"),
    ]);
    let report = ask(&workspace(&server), &[]).json();
    assert_eq!(
        (
            report["result"]["rows"].as_array().unwrap().len(),
            &report["answer"]
        ),
        (5000, &json!("Here they are."))
    );
    assert!(
        server.requests()[1]
            .body
            .to_string()
            .contains("Cut: only the first 100 of 5,000 rows")
    );
}

#[test]
fn a_figure_that_no_query_returned_is_flagged() {
    let server = Server::scripted([
        sql("SELECT sum(total) FROM orders"),
        Response::openai_text("It was 1,020."),
    ]);
    assert!(
        ask(&workspace(&server), &[]).json()["warnings"][0]
            .as_str()
            .unwrap()
            .contains("no query returned 1,020")
    );
}

#[test]
fn a_figure_that_is_said_again_is_flagged_only_if_it_was_the_first_time() {
    let said = "Of 4,321 orders, 1,020 were late.";
    let server = Server::scripted([
        sql("SELECT 4321 AS orders"),
        Response::openai_text(said),
        Response::openai_text(said),
    ]);
    let workspace = workspace(&server);
    for _ in 0..2 {
        let warning = ask(&workspace, &["--session", "s"]).json()["warnings"][0].to_string();
        assert!(
            warning.contains("no query returned 1,020, which"),
            "{warning}"
        );
    }
}

#[test]
fn a_models_mistakes_go_back_to_it() {
    let call = json!([{"id": "c", "type": "function", "function": {"name": "run_sql", "arguments": "{\"sql\": "}}]);
    let server = Server::scripted([
        Response::openai_call("run_query", json!({})),
        Response::openai_message(
            json!({"role": "assistant", "tool_calls": call}),
            "tool_calls",
        ),
        Response::openai_call("run_sql", json!({"query": "SELECT 1"})),
        sql("SELECT totl FROM orders"),
        Response::openai_text(""),
        Response::openai_text("Cannot answer: there are no prices."),
    ]);
    let ran = ask(&workspace(&server), &[]).exits(3, &[]);
    assert_eq!(parse(&ran.stdout)["outcome"], "declined");
    let told = [
        "no tool called run_query",
        "not a JSON object",
        "it takes sql (string)",
        "orders.total",
        "was empty",
    ];
    for (request, told) in server.requests()[1..].iter().zip(told) {
        assert!(
            request.last_text().contains(told),
            "{}",
            request.last_text()
        );
    }
}

#[test]
fn passing_faults_are_retried_and_lasting_ones_reported_without_the_key() {
    let busy = Response::error(429, "slow down").header("Retry-After", "0");
    let server = Server::scripted([
        busy,
        Response::error(500, "oops"),
        Response::openai_text("x").cut(),
        Response::openai_text("Fine."),
    ]);
    assert_eq!(ask(&workspace(&server), &[]).json()["answer"], "Fine.");

    let server = Server::scripted([Response::error(401, "sk-secret-key-123 is wrong")]);
    let workspace = workspace(&server).env("OPENAI_API_KEY", "sk-secret-key-123");
    let ran = ask(&workspace, &[]).fails(&["401"]);
    assert_eq!(parse(&ran.stdout)["outcome"], "error");
    assert!(
        record(&workspace).contains("401")
            && !format!("{ran:?}{}", record(&workspace)).contains("sk-secret")
    );
}

#[test]
fn each_budget_ends_an_endless_run() {
    for (query, flag, limit, said) in [
        ("SELECT 1", "--max-steps", "3", "steps"),
        ("SELECT 1", "--max-tokens", "1", "tokens"),
        (ENDLESS, "--max-seconds", "1", "time"),
    ] {
        let server = Server::answering(move |_| sql(query));
        let ran =
            ask(&workspace(&server), &[flag, limit]).exits(3, &[&format!("budget of {said}")]);
        assert_eq!(parse(&ran.stdout)["outcome"], "budget");
        assert!(server.requests().len() <= 4);
    }
}

#[test]
fn ctrl_c_stops_the_query_and_the_record_says_so() {
    let server = Server::scripted([sql(ENDLESS)]);
    let workspace = workspace(&server);
    let child = workspace
        .command(&["ask", "Why?", "-d", "shop.db"])
        .spawn()
        .unwrap();
    wait_until(|| record(&workspace).contains("\"called\""));
    assert!(
        Command::new("kill")
            .args(["-INT", &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    Ran::from(child.wait_with_output().unwrap()).exits(130, &["stopped"]);
    assert_eq!(
        parse(record(&workspace).lines().last().unwrap())["outcome"],
        "stopped"
    );
    assert_eq!(workspace.home().join("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn a_long_run_sheds_old_output_to_fit_the_window() {
    let server = Server::answering(|request| match request.messages().len() {
        turns @ ..60 => sql(&format!(
            "SELECT md5((range + {turns})::VARCHAR) FROM range(100)"
        )),
        _ => Response::openai_text("Done."),
    });
    let workspace = workspace(&server);
    workspace.config("[model]\ncontext_tokens = 16000");
    assert_eq!(ask(&workspace, &[]).json()["steps"], 29);
    let requests = server.requests();
    assert!(requests.iter().all(|request| dabble_llm::estimate_tokens(
        &request.body["messages"].to_string()
    ) < 16_000));
    let last = requests.last().unwrap();
    assert!(
        last.body.to_string().contains("dropped to save room")
            && !last.last_text().contains("dropped")
    );
}

#[test]
fn text_to_sql_repairs_a_bounded_number_of_times() {
    let server = Server::scripted(
        [
            "SELECT sum(price) FROM orders",
            "```sql\nSELECT sum(total) FROM orders\n```",
        ]
        .map(Response::openai_text),
    );
    let data = workspace(&server)
        .tool(
            "text_to_sql",
            json!({"question": "How much?"}),
            &["-d", "shop.db"],
        )
        .json();
    assert_eq!(
        (&data["sql"], &data["rows"]),
        (&json!("SELECT sum(total) FROM orders"), &json!([[102]]))
    );
    assert!(server.requests()[1].last_text().contains("price"));

    let server = Server::answering(|_| Response::openai_text("DROP TABLE orders"));
    workspace(&server)
        .tool(
            "text_to_sql",
            json!({"question": "How much?"}),
            &["-d", "shop.db"],
        )
        .fails(&["no query worked in 4 attempts"]);
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn the_stub_says_what_it_is() {
    let server = Server::scripted([]);
    let report = ask(&workspace(&server), &["--llm", "stub"]).json();
    assert!(
        report["answer"]
            .as_str()
            .unwrap()
            .contains("only a check of the wiring")
    );
    assert_eq!(
        (
            &report["steps"],
            &report["result"]["rows"],
            server.requests().len()
        ),
        (&json!(2), &json!([[2]]), 0)
    );
}

#[test]
fn notes_reach_later_questions() {
    let server = Server::answering(|_| Response::openai_text("Noted."));
    let workspace = workspace(&server);
    workspace.run(&["load", "shop.db", "--name", "shop"]).ok();
    workspace
        .run(&["datasets", "note", "shop", "Totals are in cents."])
        .ok();
    workspace
        .sqlite("shop.db", "DELETE FROM orders")
        .run(&["load", "shop.db", "--name", "shop"])
        .ok();
    workspace.run(&["ask", "Anything?", "-d", "shop"]).ok();
    workspace
        .run(&["datasets", "note", "shop", "--remove", "1"])
        .ok();
    workspace.run(&["ask", "Anything?", "-d", "shop"]).ok();
    let told: Vec<_> = server
        .requests()
        .iter()
        .map(|request| request.last_text().contains("in cents"))
        .collect();
    assert_eq!(told, [true, false]);
}

#[test]
fn a_session_keeps_its_scratch_tables_across_a_switch() {
    let workspace = workspace(&Server::scripted([]));
    workspace.sqlite(
        "other.db",
        "CREATE TABLE taken (x); INSERT INTO taken VALUES (7)",
    );
    let run = |sql: &str, save_as: Value, data: &[&str]| {
        workspace.tool(
            "run_sql",
            json!({"sql": sql, "save_as": save_as}),
            &[&["--session", "s"], data].concat(),
        )
    };
    run("SELECT 1 AS x", json!("kept"), &["-d", "shop.db"]).ok();
    run("SELECT x + 1 AS x FROM kept", json!("kept"), &[]).ok();
    run("SELECT 3 AS x", json!("taken"), &["-d", "shop.db"]).ok();
    assert_eq!(
        run("FROM kept, taken", Value::Null, &["-d", "other.db"]).json()["rows"],
        json!([[2, 7]])
    );
    run("FROM taken", Value::Null, &["-d", "shop.db"]).fails(&["no table called taken"]);
    workspace
        .tool("run_sql", json!({"sql": "FROM kept"}), &["-d", "shop.db"])
        .fails(&["no table called kept"]);
}

#[test]
fn settings_reach_the_planner_and_the_label_model_gets_only_those_that_suit_any() {
    let arguments = json!({"sql": "SELECT 'fine' AS text", "instruction": "The mood.", "columns": [{"name": "mood"}], "save_as": "m"});
    let server = Server::answering(move |request| {
        match (request.body["model"].as_str(), request.messages().len()) {
            (Some("cheap"), _) => Response::openai_text(
                &json!({"_key": parse(request.last_text())["_key"], "mood": "good"}).to_string(),
            ),
            (_, 2) => Response::openai_call("label_rows", arguments.clone()),
            _ => Response::openai_text("Good."),
        }
    });
    let workspace = workspace(&server);
    workspace.config(
        "[model]\neffort = 'low'\nmax_output_tokens = 900\nlabel_model = 'openai:cheap'\n\
         extra_body = { top_p = 0.5, provider = { sort = 'price' } }",
    );
    assert_eq!(
        ask(&workspace, &["--effort", "high"]).json()["result"]["rows"],
        json!([["fine", "good"]])
    );
    let fields = |body: &Value| {
        json!(["model", "reasoning_effort", "max_tokens", "top_p"].map(|name| &body[name]))
    };
    let sent: Vec<_> = server
        .requests()
        .iter()
        .map(|request| fields(&request.body))
        .collect();
    assert_eq!(
        sent[..2],
        [
            json!(["scripted", "high", 900, 0.5]),
            json!(["cheap", null, null, 0.5])
        ]
    );
}

#[test]
fn wrong_usage_and_bad_settings_are_told_apart() {
    let workspace = workspace(&Server::scripted([]));
    ask(&workspace, &["--llm", "opnai:x"]).exits(2, &["no model provider called"]);
    workspace
        .run(&["ask", " ", "-d", "shop.db"])
        .exits(2, &["the question is empty"]);
    workspace
        .run(&["tool", "run_sql", "{", "-d", "shop.db"])
        .exits(2, &["not a JSON object"]);
    ask(&workspace, &["--effort", "huge"]).exits(2, &["xhigh"]);
    workspace.config("[model]\neffort = 'huge'");
    ask(&workspace, &[]).fails(&["line 2", "xhigh"]);
    workspace.config("version = 1\n[limits]\nstep = 3");
    ask(&workspace, &[]).fails(&["config.toml", "line 3", "step"]);
    workspace.config("version = 2\nnew = true");
    ask(&workspace, &[]).fails(&["newer dabble"]);
}
