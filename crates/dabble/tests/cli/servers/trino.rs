use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::json;

use super::support::{Trino, assert_kept_secret, login_of, variable};
use crate::serve::Site;
use crate::support::{Ran, Workspace, parse, wait_until};

fn on_cluster(workspace: &Workspace, sql: &str) -> Ran {
    workspace.tool(
        "run_sql",
        json!({"sql": sql, "on": "tiny"}),
        &["-d", &Trino::tiny()],
    )
}

#[test]
#[ignore = "needs Trino"]
fn tables_are_listed_and_a_paged_result_joins_with_local_data() {
    let workspace = Workspace::new();
    workspace.write("flags.csv", "returnflag,meaning\nR,returned\n");
    let call = |tool, arguments| {
        workspace.tool(
            tool,
            arguments,
            &[
                "-d",
                &format!("t={}", Trino::tiny()),
                "-d",
                "flags.csv",
                "--session",
                "s",
            ],
        )
    };
    assert_eq!(
        call("inspect_data", json!({})).json()["tables"]
            .as_array()
            .unwrap()
            .len(),
        9
    );
    let nation = &call("inspect_data", json!({"table": "t_nation"})).json()["tables"][0];
    assert_eq!(
        nation["remote"],
        json!({"on": "t", "engine": "Trino", "name": "tpch.tiny.nation"})
    );
    assert_eq!(nation["columns"][1]["type"], "varchar(25)");
    assert_eq!(nation["columns"][1]["profile"]["distinct"], 25);

    assert_eq!(
        call(
            "run_sql",
            json!({"sql": "SELECT * FROM lineitem", "on": "t", "save_as": "items"})
        )
        .json()["row_count"],
        60_175
    );
    let there = call(
        "run_sql",
        json!({"sql": "SELECT count(*) FROM lineitem WHERE returnflag = 'R'", "on": "t"}),
    )
    .json();
    assert_eq!(
        call(
            "run_sql",
            json!({"sql": "SELECT count(*) FROM items JOIN flags USING (returnflag)"})
        )
        .json()["rows"],
        there["rows"]
    );
    call(
        "run_sql",
        json!({"sql": "SELECT nope FROM nation", "on": "t"}),
    )
    .fails(&["Trino says", "nope"]);
    workspace
        .run(&["load", &Trino::tiny().replace("/tiny", "/tinny")])
        .fails(&["no schema tinny", "sf1"]);
    workspace
        .run(&["load", &Trino::tiny().replace("/tpch", "/absent")])
        .fails(&["Catalog 'absent'"]);
}

#[test]
#[ignore = "needs Trino"]
fn values_arrive_exactly() {
    let cases = [
        ("9223372036854775807", "BIGINT", "9223372036854775807"),
        (
            "DECIMAL '12345678901234567890.123456789'",
            "DECIMAL(29,9)",
            "12345678901234567890.123456789",
        ),
        ("REAL '0.1'", "FLOAT", "0.1"),
        ("-infinity()", "DOUBLE", r#""-Infinity""#),
        ("DATE '2024-02-29'", "DATE", r#""2024-02-29""#),
        ("TIME '01:02:03.000004'", "TIME", r#""01:02:03.000004""#),
        (
            "TIMESTAMP '2024-03-01 12:00:00.123456000000'",
            "TIMESTAMP",
            r#""2024-03-01T12:00:00.123456""#,
        ),
        (
            "TIMESTAMP '2024-03-01 12:00:00.123456789'",
            "VARCHAR",
            r#""2024-03-01 12:00:00.123456789""#,
        ),
        (
            "TIMESTAMP '2024-03-01 12:00:00 Europe/Prague'",
            "TIMESTAMP WITH TIME ZONE",
            r#""2024-03-01T11:00:00Z""#,
        ),
        (
            "TIMESTAMP '2024-03-01 12:00:00.5 -02:00'",
            "TIMESTAMP WITH TIME ZONE",
            r#""2024-03-01T14:00:00.5Z""#,
        ),
        ("INTERVAL '14' MONTH", "INTERVAL", r#""P1Y2M""#),
        ("INTERVAL '26' HOUR", "INTERVAL", r#""P1DT2H""#),
        ("X'00ff'", "BLOB", r#""AP8=""#),
        ("CAST('é' AS char(3))", "VARCHAR", r#""é""#),
        ("ARRAY[1, NULL]", "INTEGER[]", "[1, null]"),
        (
            "MAP(ARRAY['k'], ARRAY[CAST(ROW(1) AS ROW(a int))])",
            "JSON",
            r#""{\"k\":{\"a\":1}}""#,
        ),
        ("CAST(NULL AS uuid)", "UUID", "null"),
    ];
    let result = on_cluster(
        &Workspace::new(),
        &format!("SELECT {}", cases.map(|(sql, ..)| sql).join(", ")),
    )
    .json();
    assert_eq!(
        result["types"],
        json!(cases.map(|(_, data_type, _)| data_type))
    );
    assert_eq!(
        result["rows"][0],
        json!(cases.map(|(.., value)| parse(value)))
    );
    assert_eq!(result["warnings"].as_array().unwrap().len(), 1, "{result}");
}

#[test]
#[ignore = "needs Trino"]
fn comments_are_kept_and_nothing_is_changed() {
    Trino::administer(
        "CREATE TABLE memory.default.kept (a int COMMENT 'a count') COMMENT 'stays empty'",
    );
    let workspace = Workspace::new();
    let listed = workspace
        .tool(
            "inspect_data",
            json!({"table": "default_kept"}),
            &["-d", &Trino::tiny().replace("tpch/tiny", "memory")],
        )
        .json();
    assert_eq!(
        (
            &listed["tables"][0]["description"],
            &listed["tables"][0]["columns"][0]["description"]
        ),
        (&json!("stays empty"), &json!("a count"))
    );
    for sql in [
        "INSERT INTO memory.default.kept VALUES 1",
        "WITH x AS (SELECT 1) INSERT INTO memory.default.kept TABLE x",
    ] {
        on_cluster(&workspace, sql).fails(&[]);
    }
    let empty = on_cluster(&workspace, "SELECT * FROM memory.default.kept").json();
    assert_eq!(
        (&empty["row_count"], &empty["types"]),
        (&json!(0), &json!(["INTEGER"]))
    );
}

#[test]
#[ignore = "needs Trino"]
fn a_late_query_is_cancelled_on_the_cluster() {
    let workspace = Workspace::new();
    workspace.config("[limits]\nquery_seconds = 5");
    on_cluster(
        &workspace,
        "SELECT max(comment) AS endless FROM tpch.sf1000.lineitem",
    )
    .fails(&["time limit of 5 s"]);
    let ending =
        "SELECT error_code FROM system.runtime.queries WHERE query LIKE 'SELECT max(comment)%'";
    wait_until(|| {
        on_cluster(&Workspace::new(), ending).json()["rows"] == json!([["USER_CANCELED"]])
    });
}

#[test]
#[ignore = "needs Trino"]
fn a_password_goes_over_tls() {
    let workspace = Workspace::new();
    let server = variable("DABBLE_TEST_TRINO_TLS");
    let url = format!(
        "{server}/tpch/tiny?sslrootcert={}",
        variable("DABBLE_TEST_CA")
    );
    let password = login_of(&server).0;
    workspace
        .run(&["load", &url.replace(&password, "wrong-password")])
        .fails(&["401", "TRINO_PASSWORD"]);
    workspace
        .run(&["load", &format!("{server}/tpch/tiny")])
        .fails(&["certificate", "sslrootcert"]);
    let ran = workspace.tool(
        "run_sql",
        json!({"sql": "SELECT current_user", "on": "tiny"}),
        &["-d", &url],
    );
    assert_kept_secret(&workspace, &ran, &password);
    assert_eq!(ran.json()["rows"], json!([["ann"]]));
    // The list of tables is stored by now, and is still not for a wrong password.
    workspace
        .run(&["load", &url.replace(&password, "wrong-password")])
        .fails(&["401"]);
}

#[test]
#[ignore = "needs Trino"]
fn the_web_page_connects_and_sorts_a_remote_result() {
    let model = Server::scripted([
        Response::openai_call(
            "run_sql",
            json!({"sql": "SELECT name FROM tpch.tiny.region", "on": "tiny"}),
        ),
        Response::openai_text("Five."),
    ]);
    let workspace = Workspace::new().with_model(&model);
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let form = json!({"service": "trino", "host": login_of(&Trino::tiny()).1, "path": "tpch/tiny", "user": "ann"});
    assert_eq!(
        tab.open(json!({"connection": form}))["dataset"]["remote_tables"]
            .as_array()
            .unwrap()
            .len(),
        8
    );
    let answer = tab.call("ask", json!({"question": "Which regions are there?"}));
    assert_eq!(
        (&answer["saved"][0]["on"], &answer["sql"]),
        (&json!("tiny"), &json!("FROM remote_1")),
        "{answer}"
    );
    let last_first = json!({"result": answer["table"]["id"], "sort": {"column": 0, "descending": true}, "rows": 5});
    assert_eq!(
        tab.call("rows", last_first)["rows"][0],
        json!(["MIDDLE EAST"])
    );
}
