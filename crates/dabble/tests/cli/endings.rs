//! A reply that ends early, and a call that is not run, never pass for an answer.

use dabble_llm::testing::{Response, Server};
use serde_json::{Value, json};

use crate::agent::{ask, record, sql, workspace};
use crate::support::parse;

const HALF: &str = "The total is 10";

fn warnings(report: &Value) -> String {
    report["warnings"].to_string()
}

#[test]
fn a_cut_filtered_or_refused_reply_says_so_and_gives_no_answer() {
    for (message, reason, said) in [
        (
            json!({"content": HALF}),
            "length",
            "cut at its output limit",
        ),
        (
            json!({"content": null, "reasoning_content": HALF}),
            "length",
            "max_output_tokens",
        ),
        (json!({"content": HALF}), "content_filter", "filtered"),
        (
            json!({"refusal": "I will not."}),
            "stop",
            "refused to answer (I will not.)",
        ),
    ] {
        let server = Server::scripted([Response::openai_message(message, reason)]);
        let workspace = workspace(&server);
        let ran = ask(&workspace, &[]).fails(&[said]);
        assert_eq!(parse(&ran.stdout)["outcome"], "error");
        assert!(
            !ran.stdout.contains(HALF) && !record(&workspace).contains(HALF),
            "{ran:#?}"
        );
    }
}

#[test]
fn a_call_that_was_cut_is_not_run_and_the_model_is_told() {
    let call = |sql| json!({"function": {"name": "run_sql", "arguments": {"sql": sql}}});
    let cut = json!({"tool_calls": [call("SELECT 1"), call("SELECT sum(total) FROM orders")]});
    let server = Server::scripted([
        Response::openai_message(cut, "length"),
        Response::openai_text("One."),
    ]);
    let report = ask(&workspace(&server), &[]).json();
    assert_eq!(report["queries"].as_array().unwrap().len(), 1);
    assert!(
        server.requests()[1].last_text().contains("not run")
            && warnings(&report).contains("not run")
    );
}

#[test]
fn a_call_written_as_markup_is_run_or_reported() {
    let written =
        |name| format!("<function={name}>\n<parameter=sql>\nSELECT 7\n</parameter>\n</function>");
    let server = Server::scripted(
        [written("run_query"), written("run_sql"), "7".into()]
            .map(|text| Response::openai_text(&text)),
    );
    let report = ask(&workspace(&server), &[]).json();
    assert_eq!(
        (&report["answer"], &report["result"]["rows"]),
        (&json!("7"), &json!([[7]]))
    );
    assert!(
        server.requests()[1]
            .last_text()
            .contains("no tool called run_query")
    );
}

#[test]
fn a_call_that_the_server_lost_is_asked_for_again_and_then_reported() {
    let server = Server::answering(|_| {
        Response::openai_message(json!({"content": "Let me look."}), "tool_calls")
    });
    ask(&workspace(&server), &[]).fails(&["did not pass on", "text_tools"]);
    assert!(
        server.requests().len() == 3 && server.requests()[2].last_text().contains("was not run")
    );
}

#[test]
fn calls_that_can_never_be_run_end_the_run_with_their_cause() {
    let call =
        json!({"tool_calls": [{"function": {"name": "run_sql", "arguments": "{\"sql\": \"SEL"}}]});
    for (reason, said) in [
        ("length", "cut at its output limit"),
        ("tool_calls", "a tool call that cannot be read"),
    ] {
        let response = Response::openai_message(call.clone(), reason);
        let server = Server::answering(move |_| response.clone());
        ask(&workspace(&server), &[]).fails(&[said]);
        assert_eq!(server.requests().len(), 3);
    }
}

#[test]
fn a_batch_past_the_step_limit_leaves_the_model_its_turn() {
    let batch = Response::openai_calls(
        [1, 2, 3, 4].map(|n| ("run_sql", json!({"sql": format!("SELECT {n}")}))),
    );
    let server = Server::scripted([sql("SELECT 0"), batch, Response::openai_text("2")]);
    let report = ask(&workspace(&server), &["--max-steps", "3"]).json();
    assert_eq!(
        (
            &report["answer"],
            &report["steps"],
            &report["result"]["rows"]
        ),
        (&json!("2"), &json!(3), &json!([[2]]))
    );
    assert!(
        warnings(&report).contains("2 tool calls not run"),
        "{report}"
    );

    let last = &server.requests()[2];
    let results = last.messages()[5..]
        .iter()
        .map(|result| result["content"].as_str().unwrap().contains("not run"));
    assert_eq!(results.collect::<Vec<_>>(), [false, false, true, true]);
}

#[test]
fn a_result_that_names_no_query_is_a_warning() {
    let server = Server::scripted([sql("SELECT 1"), Response::openai_text("1\nResult: q7")]);
    assert!(warnings(&ask(&workspace(&server), &[]).json()).contains("q7"));
}

#[test]
fn the_start_of_a_query_is_not_run_as_one() {
    let server = Server::scripted([Response::openai_message(
        json!({"content": "SELECT * FROM orders"}),
        "length",
    )]);
    workspace(&server)
        .tool(
            "text_to_sql",
            json!({"question": "Large ones?"}),
            &["-d", "shop.db"],
        )
        .fails(&["was cut"]);

    let unconfirmed = Response::events([
        json!({"choices": [{"delta": {"content": "FROM orders"}}]}),
        json!("[DONE]"),
    ]);
    let server = Server::scripted([unconfirmed]);
    let data = workspace(&server)
        .tool(
            "text_to_sql",
            json!({"question": "Large ones?"}),
            &["-d", "shop.db"],
        )
        .json();
    assert!(warnings(&data).contains("may be cut"));
}

#[test]
fn a_quota_that_a_tool_finds_used_up_ends_the_run() {
    let server = Server::scripted([
        Response::openai_call("text_to_sql", json!({"question": "How much?"})),
        Response::error(402, "No credit."),
        Response::openai_text("A guess."),
    ]);
    ask(&workspace(&server), &[]).fails(&["quota is used up"]);
    assert_eq!(server.requests().len(), 2);
}
