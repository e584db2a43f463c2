//! The HTTP API. The Python package's tests hold it to its OpenAPI document, and check its Arrow.

use super::*;

const ORDERS: &str = "country,amount\nNO,10\nSE,5\nNO,1\n";

impl Site {
    /// A conversation as a program starts it, and the reply to that.
    fn conversation(&self, data: Value) -> (Tab<'_>, Value) {
        let mut tab = self.tab();
        let (status, started) = tab.api("POST conversations", json!({"data": data}));
        assert_eq!(status, 201, "{started}");
        tab.conversation = started["id"].as_str().unwrap().to_owned();
        (tab, started)
    }
}

fn result_of(turn: &Value) -> String {
    format!("~/results/{}", turn["result"]["id"].as_str().unwrap())
}

#[test]
fn a_question_streams_its_steps_and_keeps_its_rows_across_a_restart() {
    let workspace = Workspace::new();
    workspace.write("orders.csv", ORDERS);
    let site = Site::start(&workspace, &[]);
    let (tab, started) = site.conversation(json!(["orders.csv"]));
    assert_eq!(
        started["tables"][0]["columns"][1],
        json!({"name": "amount", "type": "BIGINT"})
    );

    let stream = text(tab.request(
        "POST ~/ask",
        br#"{"question": "Chart the total amount by country"}"#,
    ));
    let events = Vec::from_iter(stream.lines().map(parse));
    let names = Vec::from_iter(events.iter().map(|event| event["event"].as_str().unwrap()));
    assert!(
        matches!(names[..], ["started", "called", "returned", .., "finished"]),
        "{names:?}"
    );
    let turn = &events.last().unwrap()["turn"];
    assert_eq!(
        (&turn["outcome"], &turn["id"]),
        (&json!("answered"), &events[0]["turn_id"])
    );
    assert!(
        turn["charts"][0]["svg"]
            .as_str()
            .unwrap()
            .starts_with("<svg")
    );

    let restarted = Site::start(&workspace, &[]);
    let tab = tab.at(&restarted);
    assert_eq!(&tab.get("~")["turns"][0], turn);
    assert_eq!(
        tab.get(&result_of(turn))["rows"],
        json!([["NO", 11], ["SE", 5]])
    );
}

#[test]
fn a_result_is_computed_once_and_can_be_deleted() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let (_, turn) = tab.api(
        "POST ~/sql",
        json!({"sql": "SELECT uuid() FROM range(2500)"}),
    );
    let result = result_of(&turn);
    let all = tab.get(&format!("{result}?limit=3000"));
    let page = tab.get(&format!("{result}?offset=2000"));
    assert_eq!(page["row_count"], 2500);
    assert_eq!(
        page["rows"].as_array().unwrap()[..],
        all["rows"].as_array().unwrap()[2000..]
    );

    assert_eq!(tab.api(&format!("DELETE {result}"), Value::Null).0, 204);
    assert_eq!(tab.api(&format!("GET {result}"), Value::Null).0, 404);
    assert_eq!(tab.get("~")["turns"], json!([]));
}

#[test]
fn each_failure_has_its_status_and_its_kind() {
    let workspace = Workspace::new();
    workspace.write("torn.csv", "a,b\n1,2\n1,2,3\n");
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let elsewhere = json!({"question": "How many rows?", "planner": {"name": "openai:other"}});
    for (request, body, status, kind, words) in [
        (
            "POST ~/ask",
            json!({"question": " "}),
            400,
            "usage",
            "is empty",
        ),
        (
            "POST ~/ask",
            json!({"qestion": "?"}),
            400,
            "usage",
            "qestion",
        ),
        ("POST ~/ask", elsewhere, 409, "conflict", "nothing was sent"),
        (
            "POST ~/sql",
            json!({"sql": "FROM firs"}),
            422,
            "query",
            "did you mean first",
        ),
        (
            "POST ~/sql",
            json!({"sql": "DROP TABLE first"}),
            422,
            "query",
            "SELECT",
        ),
        (
            "POST ~/sql",
            json!({"sql": "x".repeat(3 << 20)}),
            413,
            "limit",
            "2 MiB",
        ),
        (
            "POST ~/tools/plt",
            json!({}),
            404,
            "not_found",
            "did you mean plot",
        ),
        ("POST ~/tools/run_sql", json!({}), 422, "failed", "sql"),
        (
            "GET ~/results/1?limit=-1",
            Value::Null,
            400,
            "usage",
            "limit",
        ),
        (
            "GET conversations/1",
            Value::Null,
            404,
            "not_found",
            "is not here",
        ),
        (
            "GET conversations/%ff",
            Value::Null,
            404,
            "not_found",
            "is not here",
        ),
        (
            "GET nothing",
            Value::Null,
            404,
            "not_found",
            "no such route",
        ),
        ("PUT conversations", Value::Null, 405, "usage", "method"),
        (
            "POST conversations",
            json!({"data": ["-"]}),
            400,
            "usage",
            "standard input",
        ),
        // The page would drop this advice, and show a control.
        (
            "POST conversations",
            json!({"data": ["torn.csv"]}),
            422,
            "failed",
            "bad_rows=aside",
        ),
        (
            "POST datasets?file=../up.csv",
            Value::Null,
            422,
            "failed",
            "cannot be the name",
        ),
    ] {
        let (given, reply) = tab.api(request, body);
        assert_eq!(
            (given, &reply["kind"]),
            (status, &json!(kind)),
            "{request}: {reply}"
        );
        assert_says(&reply, words);
    }
    let (_, refusal) = tab.api(
        "POST conversations",
        json!({"data": "postgres://ann:hunter22@127.0.0.1/shop"}),
    );
    assert!(!refusal.to_string().contains("hunter22"), "{refusal}");
}

#[test]
fn an_upload_joins_a_database_without_renaming_its_tables() {
    let workspace = Workspace::new();
    workspace.sqlite(
        "shop.db",
        "CREATE TABLE item(n); INSERT INTO item VALUES (3)",
    );
    let site = Site::start(&workspace, &["--max-upload-mb", "1"]);
    let upload = |content: &[u8]| site.tab().request("POST datasets?file=orders.csv", content);
    assert_eq!(upload(&vec![b'1'; (1 << 20) + 1]).status(), 413);
    let id = &parse(&text(upload(ORDERS.as_bytes())))["id"];

    let (tab, _) = site.conversation(json!([id, "shop.db"]));
    assert_eq!(
        tab.sql("SELECT sum(n * amount) FROM item, orders")["rows"],
        json!([["48"]])
    );
    assert_eq!(&tab.choice("orders"), id);
    assert_eq!(
        tab.api(
            &format!("DELETE datasets/{}", id.as_str().unwrap()),
            Value::Null
        )
        .0,
        204
    );
    assert_says(&tab.get("~")["warnings"], "deleted");
}

#[test]
fn a_guests_tool_calls_share_scratch_tables_and_nothing_of_the_server() {
    let workspace = Workspace::new().env("DABBLE_TOKEN", TOKEN);
    workspace.write("orders.csv", ORDERS);
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    tab.api(
        "POST ~/tools/run_sql",
        json!({"arguments": {"sql": "SELECT 'a' AS x, range AS y FROM range(2, 40)", "save_as": "kept"}}),
    );
    assert_eq!(tab.sql("SELECT min(y) FROM kept")["rows"], json!([["2"]]));
    let (_, drawn) = tab.api(
        "POST ~/tools/plot",
        json!({"arguments": {"sql": "FROM kept", "kind": "bar", "x": "x", "y": "y"}}),
    );
    assert_says(&drawn["charts"][0]["svg"], "<svg");
    assert_eq!(
        workspace.home().join("charts").read_dir().unwrap().count(),
        0
    );
    let connect = |source| {
        tab.api(
            "POST ~/tools/connect_datalake",
            json!({"arguments": {"source": source}}),
        )
    };
    let (status, refusal) = connect("orders.csv");
    assert_eq!(status, 422, "{refusal}");
    for reply in [drawn, refusal] {
        assert!(
            !reply
                .to_string()
                .contains(workspace.path("").to_str().unwrap()),
            "{reply}"
        );
    }
    let shared =
        json!({"arguments": {"table": "kept", "target": "y", "name": "mine", "save": true}});
    assert_eq!(tab.api("POST ~/tools/train_model", shared).0, 403);
    assert_eq!(connect("pkdd").0, 200);
    assert_says(
        &tab.sql("FROM kept")["warnings"],
        "before the data last changed",
    );
}

#[test]
fn an_upload_takes_options_and_an_alias_and_warns_if_it_takes_a_name() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let reply = site.tab().request(
        "POST datasets?file=visits.csv&alias=first&options=dates%3Ddmy",
        b"day\n01/02/2024\n",
    );
    let (tab, started) = site.conversation(json!(["first.csv", parse(&text(reply))["id"]]));
    assert_eq!(tab.sql("FROM first")["rows"], json!([["2024-02-01"]]));
    assert_says(&started["warnings"], "is called first_2 here");
}

#[test]
fn stop_ends_a_query() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    std::thread::scope(|scope| {
        let running = scope.spawn(|| tab.api("POST ~/sql", json!({"sql": ENDLESS})));
        wait_until(|| site.workers() == 1);
        assert_eq!(tab.api("POST ~/stop", Value::Null).0, 204);
        let (status, reply) = running.join().unwrap();
        assert_eq!((status, &reply["kind"]), (409, &json!("stopped")));
    });
}
