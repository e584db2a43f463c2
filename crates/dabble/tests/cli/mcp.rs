//! `dabble mcp`, driven by the official SDK's client.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use rmcp::model::{CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest};
use rmcp::service::{PeerRequestOptions, RunningService};
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::net::unix::pipe;

use crate::support::{Ran, Workspace, parse, wait_until};

struct Client {
    service: RunningService<RoleClient, ()>,
    server: Child,
}

impl Client {
    async fn start(workspace: &Workspace, arguments: &[&str]) -> Self {
        let mut server = workspace
            .command(&[&["mcp"], arguments].concat())
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let from = pipe::Receiver::from_owned_fd(server.stdout.take().unwrap().into()).unwrap();
        let to = pipe::Sender::from_owned_fd(server.stdin.take().unwrap().into()).unwrap();
        Self {
            service: ().serve((from, to)).await.unwrap(),
            server,
        }
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> CallToolResult {
        self.service
            .call_tool(params(tool, arguments))
            .await
            .unwrap()
    }

    async fn rows(&self, sql: &str) -> Value {
        self.call("run_sql", json!({"sql": sql}))
            .await
            .structured_content
            .unwrap()["rows"]
            .take()
    }

    async fn tools(&self) -> Vec<String> {
        self.service
            .list_all_tools()
            .await
            .unwrap()
            .into_iter()
            .map(|tool| tool.name.into_owned())
            .collect()
    }

    async fn leave(self) {
        self.service.cancel().await.unwrap();
        Ran::from(self.server.wait_with_output().unwrap()).ok();
    }
}

fn params(tool: &'static str, arguments: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone())
}

fn text(result: &CallToolResult) -> String {
    json!(result.content)[0]["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn workspace() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .write("orders.csv", "customer,amount\nAda,120.5\nBo,80\nAda,30\n")
        .write("pets.csv", "pet\ncat\n");
    workspace
}

#[tokio::test]
async fn a_client_runs_queries_and_reads_failures() {
    let workspace = workspace();
    let client = Client::start(&workspace, &["-d", "orders.csv"]).await;
    let instructions = client
        .service
        .peer_info()
        .unwrap()
        .instructions
        .clone()
        .unwrap();
    // On a busy machine, even this load may outlast the handshake.
    assert!(
        instructions.contains("DuckDB")
            && (instructions.contains("customer") || instructions.contains("still loading"))
    );
    let tools = client.tools().await;
    assert!(
        tools.contains(&"plot".to_owned()) && !tools.contains(&"label_rows".to_owned()),
        "{tools:?}"
    );

    let sql = "SELECT customer, sum(amount)::DOUBLE AS total FROM orders GROUP BY ALL ORDER BY 1";
    let totals = client
        .call("run_sql", json!({"sql": sql, "save_as": "totals"}))
        .await;
    assert!(text(&totals).contains("Ada | 150.5"), "{totals:?}");
    assert_eq!(
        totals.structured_content.unwrap()["rows"][0],
        json!(["Ada", 150.5])
    );
    assert_eq!(
        client.rows("SELECT count(*) FROM totals").await,
        json!([[2]])
    );

    let refused = client
        .call("run_sql", json!({"sql": "SELECT amont FROM orders"}))
        .await;
    assert!(
        refused.is_error == Some(true) && text(&refused).contains("orders.amount"),
        "{refused:?}"
    );
    assert!(
        client
            .service
            .call_tool(params("run_sq", json!({})))
            .await
            .unwrap_err()
            .to_string()
            .contains("run_sql")
    );
    client.leave().await;
    assert_eq!(workspace.home().join("tmp").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn instructions_fit_and_say_where_the_rest_is() {
    let workspace = Workspace::new();
    let table = |n| {
        format!(
            "CREATE TABLE shipments_of_warehouse_{n} (id_{n} INTEGER, größe_{n} TEXT, weight_{n} REAL);"
        )
    };
    workspace.sqlite("many.db", &(0..300).map(table).collect::<String>());
    workspace
        .run(&["datasets", "note", "many.db", "Weights are in grams."])
        .ok();
    let client = Client::start(&workspace, &["-d", "many.db"]).await;
    let instructions = client
        .service
        .peer_info()
        .unwrap()
        .instructions
        .clone()
        .unwrap();
    assert!(
        instructions.len() <= 2_048 && instructions.contains("inspect_data"),
        "{instructions}"
    );

    let listed = client.call("inspect_data", json!({})).await;
    let data = listed.structured_content.clone().unwrap();
    assert!(json!(listed).to_string().len() < 25_000);
    assert!(text(&listed).contains("in grams") && data["summary"] == text(&listed));
    assert!(data["warnings"][0].as_str().unwrap().starts_with("Cut:"));

    let tools = client.service.list_all_tools().await.unwrap();
    let changes = tools
        .iter()
        .filter(|tool| tool.annotations.as_ref().unwrap().read_only_hint != Some(true));
    assert_eq!(
        changes.map(|tool| &tool.name).collect::<Vec<_>>(),
        ["connect_datalake", "train_model", "plot"]
    );
    client.leave().await;
}

#[tokio::test]
async fn structured_content_holds_what_the_text_does_and_leads_with_the_warnings() {
    let workspace = workspace();
    let client = Client::start(&workspace, &["-d", "orders.csv"]).await;
    let wide = (0..900)
        .map(|n| format!("'{n}' AS column_{n}"))
        .collect::<Vec<_>>()
        .join(", ");
    for sql in [
        "SELECT range, repeat('long text ', 300) AS t FROM range(500)",
        "SELECT repeat('\"\\' || chr(10), 9000) AS t FROM range(3)",
        "SELECT repeat('東京', 9000) AS a, [repeat('x', 9000)] AS b",
        &format!("SELECT {wide}"),
    ] {
        let result = client.call("run_sql", json!({"sql": sql})).await;
        assert!(json!(result).to_string().len() < 25_000, "{sql}");
        let data = result.structured_content.clone().unwrap();
        let keys: Vec<_> = data.as_object().unwrap().keys().collect();
        let released = workspace
            .tool("run_sql", json!({"sql": sql}), &["-d", "orders.csv"])
            .json();
        assert!(
            keys[0] == "warnings"
                && released
                    .as_object()
                    .unwrap()
                    .keys()
                    .all(|key| keys.contains(&key))
        );
        assert!(
            data["warnings"].to_string().contains("Cut:"),
            "{}",
            data["warnings"]
        );
        let cells = data["rows"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|row| row.as_array().unwrap());
        assert!(
            cells
                .map(|cell| cell.as_str().map_or(1, str::len))
                .sum::<usize>()
                < text(&result).len()
        );
    }
    let wide = client
        .call(
            "run_sql",
            json!({"sql": format!("SELECT {wide}"), "save_as": "wide"}),
        )
        .await;
    assert_eq!(wide.is_error, Some(false));
    let profile = client.call("inspect_data", json!({"table": "wide"})).await;
    assert!(json!(profile).to_string().len() < 25_000);
    assert!(
        profile.structured_content.unwrap()["warnings"]
            .to_string()
            .contains("more lines")
    );

    let chart = json!({"sql": "SELECT range AS x, range % 7 AS y FROM range(3000)", "kind": "scatter", "x": "x", "y": "y"});
    let drawn = client.call("plot", chart).await;
    let picture = drawn.content[1].as_image().unwrap();
    // The start of every PNG, in base64.
    assert!(picture.mime_type == "image/png" && picture.data.starts_with("iVBORw0KGgo"));
    let data = drawn.structured_content.unwrap();
    assert!(
        data["svg"] == ""
            && std::fs::read_to_string(data["path"].as_str().unwrap())
                .unwrap()
                .contains("<svg")
    );
    client.leave().await;
}

#[tokio::test]
async fn other_data_is_reached_only_if_the_user_allows_it() {
    let workspace = workspace();
    let client = Client::start(&workspace, &["-d", "orders.csv"]).await;
    let refused = client
        .call("connect_datalake", json!({"source": "pets.csv"}))
        .await;
    assert!(
        refused.is_error == Some(true) && text(&refused).contains("--allow-connect"),
        "{refused:?}"
    );
    client.leave().await;

    let client = Client::start(&workspace, &["-d", "orders.csv", "--allow-connect"]).await;
    client
        .call("connect_datalake", json!({"source": "pets.csv"}))
        .await;
    assert_eq!(client.rows("FROM pets").await, json!([["cat"]]));
    client.leave().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_call_stops_and_the_next_is_served() {
    let model = Server::scripted([Response::hang()]);
    let workspace = workspace().with_model(&model);
    let client = Client::start(&workspace, &["-d", "orders.csv"]).await;
    assert!(client.tools().await.contains(&"text_to_sql".to_owned()));
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(params(
        "text_to_sql",
        json!({"question": "Who?"}),
    )));
    let running = client
        .service
        .send_cancellable_request(request, PeerRequestOptions::no_options())
        .await
        .unwrap();
    wait_until(|| model.requests().len() == 1);
    running.cancel(None).await.unwrap();
    assert_eq!(
        client.rows("SELECT count(*) FROM orders").await,
        json!([[3]])
    );
    // Had the request timed out instead, it would have been tried again.
    assert_eq!(model.requests().len(), 1);
    client.leave().await;
}

#[test]
fn the_handshake_does_not_wait_for_a_slow_load_and_only_protocol_is_printed() {
    let workspace = workspace();
    // The instructions wait for the user's notes, which cannot be read while that file is a pipe with no writer.
    workspace
        .run(&["datasets", "note", "orders.csv", "Amounts are in euros."])
        .ok();
    let notes = workspace
        .home()
        .join("notes")
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path());
    let notes = notes
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        })
        .last()
        .unwrap();
    let content = std::fs::read(&notes).unwrap();
    std::fs::remove_file(&notes).unwrap();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&notes)
            .status()
            .unwrap()
            .success()
    );

    let mut server = workspace
        .command(&["mcp", "-d", "orders.csv"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut to = server.stdin.take().unwrap();
    let mut from = BufReader::new(server.stdout.take().unwrap()).lines();
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let call = json!({"name": "run_sql", "arguments": {"sql": "SELECT 1::HUGEINT << 100"}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ] {
        writeln!(to, "{message}").unwrap();
    }
    let mut reply = || parse(&from.next().unwrap().unwrap())["result"].take();
    assert!(
        reply()["instructions"]
            .as_str()
            .unwrap()
            .contains("still loading")
    );
    std::fs::write(&notes, content).unwrap();
    assert_eq!(
        reply()["structuredContent"]["rows"],
        parse("[[1267650600228229401496703205376]]")
    );
    drop(to);
    assert!(from.next().is_none() && server.wait().unwrap().success());
}

#[test]
fn data_that_is_not_there_ends_the_command() {
    assert_eq!(
        workspace()
            .run(&["mcp", "-d", "absent.csv"])
            .fails(&["absent.csv"])
            .stdout,
        ""
    );
}

#[tokio::test]
async fn a_client_gets_what_a_project_says() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/shop");
    let workspace = Workspace::new();
    let client = Client::start(&workspace, &["-d", example]).await;
    let listing = client
        .call("inspect_data", json!({}))
        .await
        .structured_content
        .unwrap();
    for told in [
        "sum(amount) from sales_orders where status = 'paid'",
        "1 April",
        "Who has stopped ordering?",
        "180 days",
        "without VAT",
    ] {
        assert!(
            listing["summary"].as_str().unwrap().contains(told),
            "{told} is not in {listing}"
        );
    }
    let found = client
        .call("search_docs", json!({"text": "refunded"}))
        .await
        .structured_content
        .unwrap();
    assert_eq!(found["passages"][0]["document"], "knowledge/terms.md");
}
