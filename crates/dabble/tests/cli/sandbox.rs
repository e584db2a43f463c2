//! What a planner's SQL cannot do, and what it can.

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::json;

use crate::support::{Workspace, parse};

fn workspace() -> Workspace {
    let workspace = Workspace::new();
    workspace.sqlite(
        "d.db",
        "CREATE TABLE t (id INTEGER, name TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b')",
    );
    workspace.write("secret.csv", "password\nhunter2\n");
    workspace
}

#[test]
fn every_known_escape_is_refused() {
    let workspace = workspace();
    let session = ["-d", "d.db", "--session", "s"];
    workspace
        .tool(
            "run_sql",
            json!({"sql": "FROM t", "save_as": "p"}),
            &session,
        )
        .ok();
    for (sql, why) in [
        ("DETACH dataset", "only one SELECT"),
        ("ATTACH 'd.db' AS again", "only one SELECT"),
        ("SELECT 1; DROP TABLE t", "only one SELECT"),
        ("SELECT 1; SELECT 2", "only one statement"),
        (
            "WITH x AS (COPY (SELECT 1) TO 'out.csv') SELECT 1",
            "COPY is not allowed",
        ),
        (
            "WITH x AS (DELETE FROM p RETURNING *) SELECT 1",
            "DELETE is not allowed",
        ),
        (
            "SELECT (WITH x AS (INSERT INTO p VALUES (3, 'c') RETURNING *) SELECT 1)",
            "INSERT is not allowed",
        ),
        (
            "EXPLAIN ANALYZE CREATE TABLE x AS SELECT 1",
            "only one SELECT",
        ),
        ("CREATE MACRO sum(x) AS 0", "only one SELECT"),
        ("SET enable_external_access = true", "only one SELECT"),
        ("INSTALL httpfs", "only one SELECT"),
        ("FROM pg_settings", "no table called"),
        ("FROM pg_catalog.pg_settings", "no table called"),
        ("FROM duckdb_databases", "no table called"),
        (
            "WITH pg_settings AS (FROM pg_settings) FROM pg_settings",
            "no table called",
        ),
        (
            "WITH RECURSIVE pg_settings AS (FROM pg_settings UNION FROM pg_settings) FROM pg_settings",
            "no table called",
        ),
        (
            "SELECT * FROM (WITH pg_settings AS (SELECT 1) FROM pg_settings), pg_settings",
            "no table called",
        ),
        ("FROM duckdb_settings()", "not allowed"),
        ("SELECT current_setting('temp_directory')", "not allowed"),
        ("SELECT ('temp_directory').current_setting()", "not allowed"),
        (
            "FROM range((SELECT count(*) FROM duckdb_secrets()))",
            "not allowed",
        ),
        ("FROM 'secret.csv'", "no table called"),
        ("DESCRIBE 'secret.csv'", "no table called"),
        ("SUMMARIZE pg_settings", "no table called"),
        ("FROM t JOIN read_csv('secret.csv') ON true", "not allowed"),
        ("FROM query('FROM pg_settings')", "not allowed"),
        ("UNPIVOT pg_settings ON name", "no table called"),
        ("SHOW DATABASES", "only SHOW TABLES"),
        ("PIVOT t ON name", "PIVOT needs its values listed"),
    ] {
        let ran = workspace.tool("run_sql", json!({"sql": sql}), &session);
        assert!(
            ran.status == Some(1) && ran.stderr.contains(why),
            "{sql}: {ran:#?}"
        );
    }
    workspace
        .tool(
            "run_sql",
            json!({"sql": "SELECT 9", "save_as": "T"}),
            &session,
        )
        .fails(&["the dataset has a table"]);
    workspace
        .tool(
            "run_sql",
            json!({"sql": "SELECT 9", "save_as": "../x"}),
            &session,
        )
        .fails(&["not a plain name"]);
    let counts = workspace
        .tool(
            "run_sql",
            json!({"sql": "SELECT (SELECT count(*) FROM p), sum(id) FROM t"}),
            &session,
        )
        .json();
    assert_eq!(counts["rows"], json!([[2, 3]]));
    assert!(!workspace.path("out.csv").exists());
}

#[test]
fn ordinary_queries_are_not() {
    let workspace = workspace();
    for (sql, rows) in [
        ("FROM t SELECT max(id); -- the end", 1),
        ("DESCRIBE t", 2),
        ("SUMMARIZE t", 2),
        ("SHOW TABLES", 1),
        ("VALUES (1), (2), (3)", 3),
        ("PIVOT t ON name IN ('a', 'b') USING sum(id)", 1),
        (
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4) FROM n",
            4,
        ),
        (
            "WITH t AS (FROM t WHERE id = 1), u AS (FROM t) FROM u, main.T",
            2,
        ),
        ("FROM information_schema.columns WHERE table_name = 't'", 2),
        ("FROM t, unnest([1, 2]), json_each('[1]'), range(2)", 8),
    ] {
        assert_eq!(
            workspace.rows("d.db", sql).as_array().unwrap().len(),
            rows,
            "{sql}"
        );
    }
}

#[test]
fn a_huge_value_costs_only_the_worker() {
    let workspace = workspace();
    workspace.config("[limits]\nmemory_mb = 600");
    workspace
        .run(&[
            "sql",
            "-d",
            "d.db",
            "SELECT length(repeat('x', 1000000000 + id)) FROM t",
        ])
        .fails(&["memory limit of 600 MiB"]);
}

#[test]
fn time_and_disk_are_capped() {
    let workspace = workspace();
    workspace.config("[limits]\nquery_seconds = 1");
    workspace
        .run(&[
            "sql",
            "-d",
            "d.db",
            "SELECT sum(hash(range)) FROM range(1e15::BIGINT)",
        ])
        .fails(&["time limit of 1 s"]);
    workspace.config("[limits]\nmemory_mb = 600\nspill_mb = 5");
    let endless = "SELECT md5(range::VARCHAR) AS m FROM range(1e9::BIGINT)";
    workspace
        .run(&["sql", "-d", "d.db", &format!("{endless} ORDER BY m")])
        .fails(&["5.0 MiB of disk"]);
    workspace
        .tool(
            "run_sql",
            json!({"sql": endless, "save_as": "big"}),
            &["-d", "d.db"],
        )
        .fails(&["5.0 MiB of disk"]);
}

#[test]
fn errors_name_the_nearest_tables_and_columns() {
    let workspace = Workspace::new();
    workspace.sqlite(
        "d.db",
        "CREATE TABLE orders (id, total); CREATE TABLE customers (id, country)",
    );
    workspace
        .run(&["sql", "-d", "d.db", "FROM ordrs"])
        .fails(&["no table called ordrs", "did you mean orders?"]);
    workspace
        .run(&["sql", "-d", "d.db", "SELECT contry FROM orders"])
        .fails(&["contry", "customers.country"]);
    workspace
        .run(&["sql", "-d", "d.db", "SELECT 1\nFORM orders x"])
        .fails(&["cannot parse", "line 2"]);
}

#[test]
fn hints_on_syntax_can_be_followed() {
    let workspace = Workspace::new();
    workspace.write("d.csv", "a,b\n1,2\n");
    let run = |sql| workspace.run(&["sql", "-d", "d.csv", sql]);
    run("SELECT list_transform([1], x -> x + 1)").fails(&["`lambda x: x + 1`"]);
    run("SELECT count(*) years FROM range(3)").fails(&["`AS years`"]);
    run("SELECT 1 years, 2 months").fails(&["`AS years`"]);
    run("SELECT 1, order FROM range(3)").fails(&["double quotes"]);
}

#[test]
fn every_type_comes_out_exactly() {
    let workspace = workspace();
    let cases = [
        (
            "170141183460469231731687303715884105727::HUGEINT",
            "170141183460469231731687303715884105727",
        ),
        (
            "340282366920938463463374607431768211455::UHUGEINT",
            "340282366920938463463374607431768211455",
        ),
        ("NULL::UHUGEINT", "null"),
        ("18446744073709551615::UBIGINT", "18446744073709551615"),
        (
            "'-12345678901234567890.123456789012345678'::DECIMAL(38, 18)",
            "-12345678901234567890.123456789012345678",
        ),
        ("1.50::DECIMAL(4, 2)", "1.50"),
        (
            "[0.1::FLOAT, 'nan'::FLOAT, '-inf'::FLOAT]",
            r#"[0.1, "NaN", "-Infinity"]"#,
        ),
        (
            "[DATE '2024-02-29', 'infinity'::DATE]",
            r#"["2024-02-29", "infinity"]"#,
        ),
        (
            "TIMESTAMP '1969-12-31 23:59:59.5'",
            r#""1969-12-31T23:59:59.5""#,
        ),
        (
            "TIMESTAMPTZ '2020-01-01 02:00:00+02'",
            r#""2020-01-01T00:00:00Z""#,
        ),
        (
            "'2020-01-01 00:00:00.123456789'::TIMESTAMP_NS",
            r#""2020-01-01T00:00:00.123456789""#,
        ),
        (
            "{'t': TIME '10:00:01', 'z': TIMETZ '10:00:00+05:30'}",
            r#"{"t": "10:00:01", "z": "10:00:00+05:30"}"#,
        ),
        ("INTERVAL '14 months 3 hours'", r#""P1Y2MT3H""#),
        (
            "-INTERVAL '14 months 2 days 3 hours 1.5 seconds'",
            r#""P-1Y-2M-2DT-3H-1.5S""#,
        ),
        ("to_hours(3000000)", r#""PT3000000H""#),
        ("NULL::INTERVAL", "null"),
        (r"'\xFF\x00'::BLOB", r#""/wA=""#),
        ("'b'::ENUM('a', 'b')", r#""b""#),
        ("MAP {1: [NULL, 'x']}", r#"{"1": [null, "x"]}"#),
        ("'101'::BIT", r#""101""#),
        ("union_value(n := 2)::UNION(s VARCHAR, n INTEGER)", "2"),
        (
            "'00000000-0000-0000-0000-00000000000a'::UUID",
            r#""00000000-0000-0000-0000-00000000000a""#,
        ),
        ("[1, 2]::INTEGER[2]", "[1, 2]"),
    ];
    let rows = workspace.rows(
        "d.db",
        &format!("SELECT {}", cases.map(|(sql, _)| sql).join(", ")),
    );
    for ((sql, expected), cell) in cases.iter().zip(rows[0].as_array().unwrap()) {
        assert_eq!(*cell, parse(expected), "{sql}");
    }
}

#[test]
fn columns_of_one_name_all_come_out() {
    assert_eq!(
        workspace().rows("d.db", "SELECT 1 AS a, 2 AS a, 3 AS A"),
        json!([[1, 2, 3]])
    );
}

#[test]
fn a_result_too_large_to_hold_is_streamed() {
    let sql = "SELECT [i, i, i, i, i, i, i, i] FROM range(1000000) t(i)";
    let server = Server::scripted([
        Response::openai_call("run_sql", json!({"sql": sql})),
        Response::openai_text("All."),
    ]);
    let workspace = workspace().with_model(&server);
    workspace.config("[limits]\nmemory_mb = 300\n");
    assert!(
        workspace
            .run(&["ask", "All?", "-d", "d.db", "--json"])
            .ok()
            .stdout
            .contains("[[999999,")
    );
}
