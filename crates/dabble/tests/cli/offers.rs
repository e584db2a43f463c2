//! Which tools a model is offered, and how much of a result it is shown.

use dabble_llm::testing::{Response, Server};
use serde_json::{Value, json};

use crate::agent::{ask, workspace};

fn names(request: &Value) -> Vec<&str> {
    let tools = request["tools"].as_array().unwrap();
    tools
        .iter()
        .map(|tool| tool["function"]["name"].as_str().unwrap())
        .collect()
}

#[test]
fn a_tool_that_is_held_back_is_named_and_can_be_asked_for() {
    let server = Server::scripted([
        Response::openai_call("more_tools", json!({"names": ["plot"]})),
        Response::openai_text("Done."),
    ]);
    ask(&workspace(&server), &[]).ok();
    let requests = server.requests();
    let first = &requests[0].body;
    assert_eq!(
        names(first),
        ["inspect_data", "run_sql", "search_values", "more_tools"]
    );
    let arguments = |at: usize| &first["tools"][at]["function"]["parameters"]["properties"];
    assert!(arguments(1)["on"].is_null() && arguments(3).to_string().contains("train_model"));
    assert_eq!(names(&requests[1].body)[3..], ["plot", "more_tools"]);
}

#[test]
fn a_question_that_asks_for_a_tool_gets_it_at_once() {
    for (question, tool) in [
        ("Chart the totals", "plot"),
        ("What predicts the total?", "train_model"),
        ("Compare with last_year.csv.", "connect_datalake"),
        ("Is that significant?", "stat_test"),
        ("Forecast the total", "forecast"),
        ("Why did it fall?", "explain_change"),
        ("Any duplicates?", "match_rows"),
    ] {
        let server = Server::scripted([Response::openai_text("Done.")]);
        workspace(&server)
            .run(&["ask", question, "-d", "shop.db"])
            .ok();
        assert!(
            names(&server.requests()[0].body).contains(&tool),
            "{question}"
        );
    }
}

#[test]
fn of_saved_rows_the_model_sees_five_and_the_user_all() {
    let server = Server::scripted([
        Response::openai_call(
            "run_sql",
            json!({"sql": "FROM range(1000, 1050)", "save_as": "r"}),
        ),
        Response::openai_text("Done."),
    ]);
    let report = ask(&workspace(&server), &[]).json();
    assert_eq!(report["result"]["rows"].as_array().unwrap().len(), 50);
    let requests = server.requests();
    let shown = requests[1].last_text();
    assert!(
        shown.contains("1004") && !shown.contains("1005") && shown.contains("first 5 of 50"),
        "{shown}"
    );
}
