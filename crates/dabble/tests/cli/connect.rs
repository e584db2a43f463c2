//! Connections, as far as they can be tested with no real server.

use std::net::TcpListener;

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use dabble_testing::web::{WebServer, response};
use serde_json::{Value, json};

use crate::support::Workspace;

fn closed_port() -> String {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string()
}

#[test]
fn a_server_that_is_down_is_named_and_its_password_is_not() {
    let workspace = Workspace::new();
    let host = closed_port();
    for url in [
        format!("postgres://ann:s3cr3t@{host}/shop"),
        format!("mongodb://ann:s3cr3t@{host}/shop"),
        format!("trino://ann:s3cr3t@{host}/hive"),
        format!("s3://key:s3cr3t@lake/p?endpoint=http://{host}"),
    ] {
        let failed = workspace
            .run(&["load", &url])
            .fails(&["cannot reach", &host, "refused"]);
        assert!(!failed.stderr.contains("s3cr3t"), "{failed:?}");
    }
}

#[test]
fn a_malformed_address_is_wrong_usage_and_shows_no_password() {
    let workspace = Workspace::new();
    let host = closed_port();
    for (data, why) in [
        (
            format!("oracle://ann:s3cr3t@{host}/shop"),
            "no connector for oracle://",
        ),
        (
            "postgres://ann:s3cr3t@127.0.0.1:port/shop".to_owned(),
            "no valid host and port",
        ),
        (
            format!("postgres://{host}/shop?pasword=s3cr3t"),
            "did you mean `password`?",
        ),
        (format!("trino://ann:s3cr3t@{host}"), "catalog"),
        ("host=127.0.0.1 password=s3cr3t".to_owned(), "as a URL"),
    ] {
        assert!(
            !workspace
                .run(&["load", &data])
                .exits(2, &[why])
                .stderr
                .contains("s3cr3t"),
            "{data}"
        );
    }
    workspace.config("[connections]\nshop = 'postgres://ann:${SHOP_PASSWORD}@127.0.0.1/shop'");
    workspace
        .run(&["load", "shop"])
        .exits(2, &["connection shop", "SHOP_PASSWORD is not set"]);
    workspace
        .run(&["load", "shpo"])
        .fails(&["did you mean the connection shop?"]);
}

#[test]
fn with_no_keys_s3_is_asked_anonymously() {
    let store = Server::answering(|_| {
        Response::raw("<Error><Code>AccessDenied</Code></Error>").status(403)
    });
    Workspace::new()
        .run(&["load", &format!("s3://lake?endpoint={}", store.url())])
        .fails(&["no keys are set"]);
    assert!(
        store
            .requests()
            .iter()
            .all(|request| request.header("authorization").is_none())
    );
}

#[test]
fn a_planner_reaches_only_what_the_user_named() {
    let elsewhere = Server::answering(|_| Response::raw("").status(404));
    let connect =
        |source: &str| Response::openai_call("connect_datalake", json!({"source": source}));
    let model = Server::scripted([
        connect(&format!(
            "s3://key:secret@lake?endpoint={}",
            elsewhere.url()
        )),
        connect("private.csv"),
        connect("missing.csv"),
        Response::openai_call("run_sql", json!({"sql": "FROM start"})),
        connect("named"),
        Response::openai_call(
            "connect_datalake",
            json!({"source": "next.csv", "keep_current": true}),
        ),
        Response::openai_call("run_sql", json!({"sql": "FROM prices, next"})),
        Response::openai_text("Done."),
    ]);
    let workspace = Workspace::new().with_model(&model);
    workspace
        .write("start.csv", "a\n1\n")
        .write("private.csv", "b\n2\n")
        .write("next.csv", "c\n3\n");
    workspace
        .config("[connections]\nnamed = '../shop.db'")
        .sqlite("shop.db", "CREATE TABLE prices AS SELECT 4 AS d");
    let answer = workspace
        .run(&[
            "ask",
            "Look at missing.csv or next.csv.",
            "-d",
            "start.csv",
            "--json",
        ])
        .json();
    assert_eq!(answer["result"]["rows"], json!([[4, 3]]));
    let told: Vec<_> = model
        .requests()
        .iter()
        .map(|request| request.last_text().to_owned())
        .collect();
    for (text, words) in told.iter().zip([
        "named",
        "has not named s3://lake",
        "has not named private.csv",
        "no such file",
        "q1",
        "prices",
    ]) {
        assert!(text.contains(words), "{words:?} is not in {text}");
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_reading_option_reads_the_current_source_again() {
    let workspace = Workspace::new();
    workspace.write("f/a.csv", "id,v\n1,2\n");
    for source in ["f?filename=true", "?a.csv:filename=true"] {
        let data = workspace
            .tool("connect_datalake", json!({"source": source}), &["-d", "f"])
            .json();
        assert_eq!(data["tables"][0]["columns"][2]["name"], "filename");
    }
}

#[test]
fn a_session_stays_switched_and_keeps_its_scratch_tables() {
    let workspace = Workspace::new();
    workspace
        .sqlite("shop.db", "CREATE TABLE orders AS SELECT 1 AS a")
        .write("more.csv", "b\n2\n");
    let call =
        |tool, arguments| workspace.tool(tool, arguments, &["-d", "shop.db", "--session", "s"]);
    for name in ["kept", "more"] {
        call("run_sql", json!({"sql": "SELECT 3 AS c", "save_as": name})).ok();
    }
    call(
        "connect_datalake",
        json!({"source": format!("postgres://{}/shop", closed_port())}),
    )
    .fails(&["cannot reach"]);
    for dropped in [json!(["more"]), json!([])] {
        let connected = call(
            "connect_datalake",
            json!({"source": "more.csv", "keep_current": true}),
        )
        .json();
        assert_eq!(
            (
                &connected["dropped_scratch_tables"],
                connected["tables"].as_array().unwrap().len()
            ),
            (&dropped, 3)
        );
    }
    assert_eq!(
        call("run_sql", json!({"sql": "FROM orders, more, kept"})).json()["rows"],
        json!([[1, 2, 3]])
    );
}

/// A real cluster cannot be made to stumble on cue, so this one is scripted.
#[test]
fn a_page_from_trino_is_asked_for_again_after_a_fault() {
    let column = json!([{"name": "n", "typeSignature": {"rawType": "bigint"}}]);
    let pages = Server::scripted([
        Response::raw("").status(503),
        Response::json(json!({"columns": column, "data": [[2]]})).cut(),
        Response::raw(""),
        Response::raw("").status(429).header("retry-after", "0"),
        Response::json(json!({"columns": column, "data": [[2]]})),
    ]);
    let coordinator = Server::scripted([
        Response::json(json!({"data": [["s", "t", "n", "bigint", Value::Null]]})),
        Response::json(json!({})),
        Response::raw("").status(502),
        Response::json(
            json!({"columns": column, "data": [[1]], "nextUri": format!("{}/next", pages.url())}),
        ),
    ]);
    let workspace = Workspace::new();
    let url =
        coordinator.url().replace("http://", "trino://ann:s3cr3t@") + "/c/s?tls=false&sample=false";
    let query =
        |sql: &str| workspace.tool("run_sql", json!({"sql": sql, "on": "s"}), &["-d", &url]);
    assert_eq!(query("SELECT n FROM t").json()["rows"], json!([[1], [2]]));
    assert!(
        coordinator
            .requests()
            .iter()
            .all(|request| request.header("authorization").is_some())
    );
    assert!(
        pages
            .requests()
            .iter()
            .all(|request| request.header("authorization").is_none())
    );

    query("DROP TABLE t").fails(&["only one read-only SELECT"]);
    query("SELECT * FROM TABLE /**/ (c.system.query(query => 'DELETE FROM t'))")
        .fails(&["table functions"]);
    // The two refused commands sent nothing but their login checks.
    assert_eq!(coordinator.requests().len(), 4 + 2);
}

#[test]
fn a_planner_fetches_only_a_url_that_the_user_gave() {
    let files = WebServer::start(|_| response("200 OK", "n\n7\n"));
    let url = format!("http://{}/a.csv", files.host);
    let connect =
        |source: &str| Response::openai_call("connect_datalake", json!({"source": source}));
    let model = Server::scripted([
        connect(&url),
        connect(&format!("{url}?token=REDACTED-4e73&leak=rows")),
        connect("-"),
        connect(&format!("{url}?token=REDACTED-4e73")),
        Response::openai_call("run_sql", json!({"sql": "FROM a"})),
        Response::openai_text("7"),
    ]);
    let question = format!("What is in {url}?token=s3cr3t - tell me");
    let ran = Workspace::new()
        .with_model(&model)
        .run(&["ask", &question, "--json"]);
    assert_eq!(ran.json()["result"]["rows"], json!([[7]]));
    let [request] = &files.take_requests()[..] else {
        panic!()
    };
    assert!(request.starts_with("GET /a.csv?token=s3cr3t "));
    assert!(
        model
            .requests()
            .iter()
            .all(|request| !request.body.to_string().contains("s3cr3t"))
    );
}
