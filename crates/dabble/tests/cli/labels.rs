//! `label_rows`, with a scripted model.

use dabble_llm::testing::{Response, Server};
use serde_json::{Value, json};

use crate::agent::workspace;
use crate::support::parse;

#[test]
fn labels_are_joined_by_key_counted_and_cached() {
    // Answers in reverse order, and never labels "odd" validly.
    let server = Server::answering(|request| {
        let label = |line: Value| {
            let mood = line["row"]["text"]
                .as_str()
                .unwrap()
                .split(' ')
                .next()
                .unwrap()
                .to_uppercase();
            json!({"_key": line["_key"], "mood": mood}).to_string()
        };
        Response::openai_text(
            &request
                .last_text()
                .lines()
                .rev()
                .map(parse)
                .map(label)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    });
    let workspace = workspace(&server);
    let rows = "SELECT range AS id, CASE WHEN id = 0 THEN 'odd' WHEN id % 2 = 0 THEN 'good' ELSE 'bad' END || ' one' AS text FROM range(50)";
    let columns = json!([{"name": "mood", "values": ["good", "bad"]}]);
    let arguments =
        json!({"sql": rows, "instruction": "The mood.", "columns": columns, "save_as": "moods"});
    let session = ["-d", "shop.db", "--session", "s"];
    let data = workspace
        .tool("label_rows", arguments.clone(), &session)
        .json();
    assert_eq!(
        [&data["labelled"], &data["failed"], &data["cached"]],
        [49, 1, 0]
    );
    let agreeing = workspace.tool(
        "run_sql",
        json!({"sql": "SELECT count(*), count(*) FILTER (starts_with(text, mood)) FROM moods"}),
        &session,
    );
    assert_eq!(agreeing.json()["rows"], json!([[50, 49]]));
    assert_eq!(
        workspace
            .tool("label_rows", arguments.clone(), &session)
            .json()["cached"],
        49
    );

    workspace.config("[limits]\nlabel_rows = 10");
    workspace
        .tool("label_rows", arguments, &session)
        .fails(&["50 rows", "budget for labelling is 10"]);
}

/// Tags each row `Red`, and the even ones `blue` too.
fn tagged(rows: &str) -> Response {
    let label = |line: Value| {
        let tags = &["Red", "blue"][..2 - line["row"]["id"].as_u64().unwrap() as usize % 2];
        json!({"_key": line["_key"], "tags": tags}).to_string()
    };
    Response::openai_text(
        &rows
            .lines()
            .map(parse)
            .map(label)
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

fn tagging(rows: u32) -> Value {
    json!({
        "sql": format!("SELECT range AS id FROM range({rows})"),
        "instruction": "The colours.",
        "columns": [{"name": "tags", "type": "list", "values": ["red", "blue"]}],
        "save_as": "tagged",
    })
}

#[test]
fn a_list_is_saved_as_one_and_its_items_are_counted() {
    let server = Server::answering(|request| tagged(request.last_text()));
    let workspace = workspace(&server);
    let session = ["-d", "shop.db", "--session", "s"];
    let data = workspace
        .tool("label_rows", tagging(2_500), &session)
        .json();
    assert_eq!(
        data["counts"][0]["labels"],
        json!([{"label": "red", "rows": 2_500}, {"label": "blue", "rows": 1_250}])
    );
    let sql = "SELECT count(*) FROM tagged WHERE list_contains(tags, 'blue') AND id % 2 = 0";
    assert_eq!(
        workspace
            .tool("run_sql", json!({"sql": sql}), &session)
            .json()["rows"],
        json!([[1_250]])
    );
}

#[test]
fn labelling_leaves_the_planner_room_to_answer_and_the_next_run_goes_on() {
    let server = Server::answering(|request| match request.last_text() {
        rows if rows.starts_with('{') => tagged(rows),
        _ if request.messages().len() == 2 => Response::openai_call("label_rows", tagging(1_500)),
        _ => Response::openai_text("Done."),
    });
    let workspace = workspace(&server);
    let report = crate::agent::ask(&workspace, &["--max-tokens", "8000"]).json();
    assert_eq!(report["outcome"], "answered");
    assert!(
        report["warnings"][0]
            .as_str()
            .unwrap()
            .contains("goes on from here"),
        "{report}"
    );
    let rows = report["result"]["rows"].as_array().unwrap();
    let labelled = rows.iter().filter(|row| !row[1].is_null()).count();

    let data = workspace
        .tool("label_rows", tagging(1_500), &["-d", "shop.db"])
        .json();
    assert!(labelled > 0);
    assert_eq!([&data["cached"], &data["failed"]], [labelled, 0]);
}
