use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::{Value, json};

use super::support::{Line, Postgres, assert_kept_secret, run};
use crate::support::{Workspace, parse, wait_until};

const ORDERS: &str =
    "CREATE TABLE orders AS SELECT n AS id, n * 1.5 AS total FROM generate_series(1, 3) n;";

fn names(loaded: &Value) -> Vec<&str> {
    loaded["tables"]
        .as_array()
        .unwrap()
        .iter()
        .map(|table| table["name"].as_str().unwrap())
        .collect()
}

#[test]
#[ignore = "needs Postgres"]
fn a_server_its_dump_and_its_restored_dump_give_the_same_tables() {
    let database = Postgres::create(
        "same",
        r#"CREATE SCHEMA "Sales Team"; CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN price AS numeric(8, 2);
        CREATE TABLE kinds (id int PRIMARY KEY, "Big ""one""" int8, r real, d float8, n numeric, p price, b bool, t text,
            c char(4), day date, at timestamp, atz timestamptz, span interval, u uuid, j jsonb, raw bytea, tags text[],
            m mood, ip inet, cash money);
        INSERT INTO kinds VALUES (1, 9223372036854775807, 0.1, 1e-300, 12345678901234567890.123, 1.5, true,
            E'tab\t line\n \\N é', 'ab', '0044-03-15 BC', 'infinity', '2024-03-01 12:00+01', '1 year 2 days 03:00',
            'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1]}', '\x00ff', '{"a,b",NULL}', 'ok', '::1', 12.5);
        INSERT INTO kinds (id) VALUES (2);
        COMMENT ON TABLE kinds IS 'one of each'; COMMENT ON COLUMN kinds.p IS 'in crowns';
        CREATE TABLE "Sales Team".visit (kind int REFERENCES kinds, day date) PARTITION BY RANGE (day);
        CREATE TABLE early PARTITION OF "Sales Team".visit FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
        CREATE TABLE late PARTITION OF "Sales Team".visit DEFAULT;
        INSERT INTO "Sales Team".visit VALUES (1, '2019-01-01'), (2, '2021-01-01');
        CREATE TABLE growing AS SELECT CASE n WHEN 30000 THEN 0.125 ELSE n END::numeric AS n FROM generate_series(1, 30000) n;
        CREATE TABLE nothing (a int);"#,
    );
    let workspace = Workspace::new();
    run(Command::new("pg_dump")
        .args(["-d", &database.url, "-f"])
        .arg(workspace.path("same.sql")));
    let live = workspace.load(&database.url);
    assert_eq!(live["kind"], "connector");
    let mut tables = names(&live);
    tables.sort();
    assert_eq!(tables, ["Sales_Team_visit", "growing", "kinds", "nothing"]);
    assert_eq!(
        workspace.rows(&database.url, "SELECT sum(n), typeof(min(n)) FROM growing"),
        parse(r#"[[449985000.125, "DECIMAL(38,3)"]]"#)
    );
    for flags in [&[][..], &["--restore"]] {
        let dumped = workspace
            .run(&[&["load", "same.sql", "--json"], flags].concat())
            .json();
        assert_eq!(dumped["tables"].as_array().unwrap().len(), tables.len());
        for table in live["tables"].as_array().unwrap() {
            assert!(
                dumped["tables"].as_array().unwrap().contains(table),
                "{table:#} is not in {dumped:#}"
            );
            let sql = format!("FROM {} ORDER BY 1", table["name"].as_str().unwrap());
            let rows = |data: &[&str]| {
                workspace
                    .run(&[&["sql", &sql, "--format", "json", "-d"], data].concat())
                    .ok()
                    .stdout
            };
            assert_eq!(
                rows(&[&database.url]),
                rows(&[&["same.sql"], flags].concat())
            );
        }
    }
}

#[test]
#[ignore = "needs Postgres"]
fn common_types_come_in_binary_as_they_would_in_text() {
    let database = Postgres::create(
        "binary_types",
        r#"CREATE TABLE t (b bool, s int2, i int4, l int8, r real, d float8, n numeric, day date, at timestamp(3),
            atz timestamptz, u uuid, v varchar(9), c char(4), j json, jb jsonb);
        CREATE TABLE far AS SELECT unnest('{2024-01-01, 294276-12-31 23:59:59}'::timestamp[]) AS at;
        INSERT INTO t VALUES (true, -32768, -2147483648, -9223372036854775808, 0.1, '-0', 1.50, '0044-03-15 BC',
            '1999-12-31 23:59:59.999', '2024-03-01 12:00+01', 'ffeebc99-9c0b-4ef8-bb6d-6bb9bd380a11', E'é\t\\N', 'ab',
            '{"b": 1,  "a": 2}', '{"b": 1,  "a": 2}'),
            (false, 32767, 2147483647, 9223372036854775807, 'NaN', '-Infinity', -0.001, 'infinity', '-infinity',
            'infinity', '00000000-0000-0000-0000-000000000001', '', '', 'null', 'null');
        INSERT INTO t (day, at, r, d) VALUES ('-infinity', '4713-01-01 00:00:01 BC', 1e-45, 5e-324), (NULL, NULL, NULL, NULL);"#,
    );
    let workspace = Workspace::new();
    run(Command::new("pg_dump")
        .args(["-d", &database.url, "-f"])
        .arg(workspace.path("t.sql")));
    for sql in [
        "DESCRIBE t",
        "SELECT COLUMNS(*)::VARCHAR FROM t",
        "FROM far",
    ] {
        assert_eq!(
            workspace.rows(&database.url, sql),
            workspace.rows("t.sql", sql)
        );
    }
}

#[test]
#[ignore = "needs Postgres"]
fn a_copy_says_its_age_and_is_renewed() {
    let database = Postgres::create("ages", ORDERS);
    let workspace = Workspace::new();
    let count = |more: &[&str]| {
        workspace.run(
            &[
                &[
                    "sql",
                    "SELECT count(*) FROM orders",
                    "--format",
                    "csv",
                    "-d",
                    &database.url,
                ],
                more,
            ]
            .concat(),
        )
    };
    assert!(count(&[]).ok().stdout.ends_with("3\n"));
    workspace
        .run(&["load", &database.url, "--name", "before"])
        .ok();
    database.sql("INSERT INTO orders VALUES (4, 1)");
    assert!(
        count(&[])
            .exits(0, &["ages: this is a copy from", " ago; --refresh"])
            .stdout
            .ends_with("3\n")
    );
    assert!(
        count(&["--refresh"])
            .exits(0, &["Loaded"])
            .stdout
            .ends_with("4\n")
    );
    assert!(
        count(&[])
            .exits(0, &["a copy from"])
            .stdout
            .ends_with("4\n")
    );

    database.sql("INSERT INTO orders VALUES (5, 1)");
    workspace.config("[limits]\ncopy_minutes = 0");
    let expired = count(&[]).ok();
    assert!(expired.stdout.ends_with("5\n"));
    assert_eq!(
        workspace.rows("before", "SELECT count(*) FROM orders"),
        json!([[3]])
    );
    workspace
        .run(&["inspect", "-d", "before", "--refresh"])
        .exits(2, &["--refresh --name before"]);
    assert_eq!(
        workspace
            .home()
            .join("datasets/stored")
            .read_dir()
            .unwrap()
            .count(),
        2
    );
    assert_kept_secret(&workspace, &expired, &database.password);
}

#[test]
#[ignore = "needs Postgres"]
fn each_user_gets_what_that_user_may_read() {
    let database = Postgres::create(
        "rights",
        "CREATE TABLE open AS SELECT 1 AS a; CREATE TABLE closed AS SELECT 2 AS a; CREATE TABLE half AS SELECT 3 AS a, 4 AS pay;
        CREATE TABLE own AS VALUES ('reader'), ('other'); ALTER TABLE own ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON own USING (column1 = current_user);
        CREATE VIEW broken AS SELECT 1 / (30000 - n) AS x FROM generate_series(1, 30000) n; CREATE VIEW later AS TABLE open;
        CREATE ROLE reader LOGIN PASSWORD 'p@ss/w:rd'; GRANT SELECT ON open, own, broken, later TO reader;
        GRANT SELECT (a) ON half TO reader;",
    );
    let url = format!("postgres://{}/rights", database.host);
    let workspace = Workspace::new()
        .env("PGUSER", "postgres")
        .env("PGPASSWORD", &database.password);
    assert_eq!(
        names(&workspace.load(&url)),
        ["open", "closed", "half", "own", "later"]
    );

    let workspace = workspace
        .env("PGUSER", "reader")
        .env("PGPASSWORD", "p@ss/w:rd");
    assert_eq!(
        names(&workspace.load(&url)),
        ["open", "half", "own", "later"]
    );
    assert_eq!(
        workspace.rows(&url, "FROM half, own"),
        json!([[3, "reader"]])
    );
    let notes = workspace.notes(&url);
    for note in [
        "may not read them: public.closed",
        "are left out: pay",
        "row-level security",
        "broken is left out",
    ] {
        assert!(notes.contains(note), "{notes}");
    }
    assert_eq!(
        names(&workspace.load(&format!("{url}?tables=o*,public.HALF&exclude=own"))),
        ["open", "half"]
    );
    workspace
        .run(&["load", &format!("{url}?tables=opem")])
        .fails(&["no table that matches opem", "open"]);

    let workspace = Workspace::new();
    assert_eq!(
        names(&workspace.load(&format!(
            "postgres://reader:p@ss/w:rd@{}/rights?tables=open",
            database.host
        ))),
        ["open"]
    );
    workspace.write(".pgpass", "*:*:rights:reader:p@ss/w\\:rd\n");
    std::fs::set_permissions(workspace.path(".pgpass"), PermissionsExt::from_mode(0o600)).unwrap();
    workspace.write(
        ".pg_service.conf",
        format!(
            "[hr]\nhost={}\nuser=reader\ndbname=rights",
            database.host.replace(':', "\nport=")
        ),
    );
    assert_eq!(
        names(&workspace.load("postgres://?service=hr&tables=own")),
        ["own"]
    );
}

#[test]
#[ignore = "needs Postgres"]
fn all_tables_come_from_one_snapshot() {
    let database = Postgres::create(
        "snapshot",
        "CREATE VIEW gate AS SELECT pg_advisory_lock_shared(7)::text AS x; CREATE TABLE later AS SELECT 1 AS a;
         CREATE TABLE long AS SELECT n, repeat('x', 500) AS padding FROM generate_series(0, 29999) n;",
    );
    let hold = "SELECT pg_advisory_lock(7), pg_sleep(600)";
    let mut holder = Command::new("psql")
        .args(["-Xq", "-d", &database.url, "-c", hold])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let locks = |count: &str| {
        database.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == count
    };
    wait_until(|| locks("1"));
    let workspace = Workspace::new();
    let loading = workspace.command(&["load", &database.url]).spawn().unwrap();
    wait_until(|| locks("2"));
    database.sql("INSERT INTO later VALUES (2); UPDATE long SET n = -1 WHERE n % 100 = 0");
    database.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted",
    );
    assert!(
        loading.wait_with_output().unwrap().status.success() && !holder.wait().unwrap().success()
    );
    assert_eq!(workspace.rows(&database.url, "FROM later"), json!([[1]]));
    // This one is read in ranges, over several connections.
    assert_eq!(
        workspace.rows(
            &database.url,
            "SELECT count(*), count(*) FILTER (n = rowid) FROM long"
        ),
        json!([[30_000, 30_000]])
    );
}

#[test]
#[ignore = "needs Postgres"]
fn a_user_who_may_not_share_a_snapshot_reads_on_one_connection() {
    let database = Postgres::create(
        "unshared",
        "CREATE TABLE long AS SELECT repeat('x', 500) AS padding FROM generate_series(1, 30000);
         CREATE ROLE loner; GRANT SELECT ON long TO loner; REVOKE EXECUTE ON FUNCTION pg_export_snapshot() FROM PUBLIC",
    );
    let as_loner = format!("{}?options=-crole%3Dloner", database.url);
    assert_eq!(
        Workspace::new().rows(&as_loner, "SELECT count(*) FROM long"),
        json!([[30_000]])
    );
}

#[test]
#[ignore = "needs Postgres"]
fn a_failure_is_clear_and_loses_nothing() {
    let database = Postgres::create(
        "faults",
        "CREATE TABLE big AS SELECT n, md5(n::text) FROM generate_series(1, 50000) n; ANALYZE",
    );
    let workspace = Workspace::new();
    let line = Line::to(&database.host);
    let url = database.url.replace(&database.host, &line.host);
    let wrong = url.replace(&database.password, "wrong-password");
    assert_kept_secret(
        &workspace,
        &workspace
            .run(&["load", &wrong])
            .fails(&["authentication failed", "PGPASSWORD"]),
        "wrong-password",
    );
    workspace
        .run(&["load", &url.replace(&format!(":{}", database.password), "")])
        .fails(&["wants a password"]);
    workspace
        .run(&["load", &url.replace("/faults", "/absent")])
        .fails(&["\"absent\" does not exist"]);
    workspace.load(&url);
    workspace
        .run(&["load", &wrong])
        .fails(&["authentication failed"]);

    line.break_after(500_000);
    workspace.run(&["load", &url, "--refresh"]).fails(&[
        "public.big",
        "connection was lost",
        "Nothing was loaded",
    ]);
    assert_eq!(
        workspace.rows(&url, "SELECT count(*) FROM big"),
        json!([[50000]])
    );
    workspace
        .config("[limits]\ncopy_mb = 1")
        .run(&["load", &database.url])
        .fails(&["limit of 1.0 MiB", "remote=true"]);
}

#[test]
#[ignore = "needs Postgres"]
fn a_remote_query_lands_as_a_scratch_table() {
    let database = Postgres::create("far", ORDERS);
    let workspace = Workspace::new();
    workspace.write("names.csv", "id,name\n2,two\n");
    let url = format!("pg={}?remote=true", database.url);
    let call = |tool, arguments| {
        workspace.tool(
            tool,
            arguments,
            &["-d", &url, "-d", "names.csv", "--session", "s"],
        )
    };
    let table = &call("inspect_data", json!({})).json()["tables"][1];
    assert_eq!(
        (&table["name"], &table["rows"]),
        (&json!("pg_orders"), &Value::Null)
    );
    assert_eq!(
        table["remote"],
        json!({"on": "pg", "engine": "Postgres", "name": "public.orders"})
    );
    assert_eq!(
        call("find_relevant_tables", json!({"question": "order totals"})).json()["tables"][0]["name"],
        "pg_orders"
    );
    call("run_sql", json!({"sql": "FROM pg_orders"})).fails(&[
        "remote table",
        "public.orders",
        "\"pg\"",
    ]);

    let sql = "SELECT id, total::numeric(9, 2), ARRAY[id] AS ids FROM orders WHERE id > 1 AND random() < 2; -- two";
    let landed = call("run_sql", json!({"sql": sql, "on": "pg"})).json();
    assert_eq!(
        (&landed["saved_as"], &landed["types"]),
        (
            &json!("remote_1"),
            &json!(["INTEGER", "DECIMAL(9,2)", "INTEGER[]"])
        )
    );
    let joined = call(
        "run_sql",
        json!({"sql": "SELECT name, total FROM remote_1 JOIN names USING (id)"}),
    );
    assert_kept_secret(&workspace, &joined, &database.password);
    assert_eq!(joined.json()["rows"], parse(r#"[["two", 3.00]]"#));
    call(
        "run_sql",
        json!({"sql": "SELECT totl FROM orders", "on": "pg"}),
    )
    .fails(&["\"totl\" does not exist", "orders.total"]);
    call("run_sql", json!({"sql": "SELECT 1", "on": "gp"})).fails(&["no remote source called gp"]);
    workspace
        .run(&["load", &url, "--out", "all.duckdb"])
        .fails(&["not on this machine"]);
}

#[test]
#[ignore = "needs Postgres"]
fn a_remote_query_only_reads_and_only_for_so_long() {
    let sly = "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1';
        CREATE FUNCTION sly() RETURNS int STABLE LANGUAGE sql AS 'SELECT wipe()';";
    let database = Postgres::create("guarded", &format!("{ORDERS} {sly}"));
    let workspace = Workspace::new();
    workspace.config(&format!(
        "[connections]\npg = '{}?remote=true'\n[limits]\nquery_seconds = 3",
        database.url
    ));
    let query =
        |sql: &str| workspace.tool("run_sql", json!({"sql": sql, "on": "pg"}), &["-d", "pg"]);
    for (sql, why) in [
        ("DELETE FROM orders", "only one read-only SELECT"),
        ("SELECT 1; COMMIT; DELETE FROM orders", "one statement"),
        (
            "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
            "only one read-only SELECT",
        ),
        (
            "SELECT * INTO copied FROM orders",
            "only one read-only SELECT",
        ),
        (
            "SELECT * FROM orders FOR UPDATE",
            "only one read-only SELECT",
        ),
        ("SELECT sly()", "only one read-only SELECT"),
        ("SELECT 1) TO STDOUT --", "syntax error"),
        ("SELECT wipe()", "function wipe is not allowed"),
        (
            "SELECT \"set_config\"/**/('work_mem', '1MB', false)",
            "function set_config is not allowed",
        ),
        (
            "SELECT ('PG_VERSION'::text).PG_READ_FILE",
            "function pg_read_file is not allowed",
        ),
        (
            "SELECT query_to_xml('SELECT 1', true, true, '')",
            "function query_to_xml is not allowed",
        ),
        (
            "SELECT count(*) FROM pg_catalog.pg_authid",
            "table pg_authid is not allowed",
        ),
    ] {
        query(sql).fails(&[why]);
    }
    assert_eq!(query("TABLE orders").json()["row_count"], 3);

    query("SELECT count(*) FROM generate_series(1, 1e6::int) a, generate_series(1, 1e6::int) b")
        .fails(&["time limit of 3 s"]);
    wait_until(|| {
        database.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = 'guarded' AND application_name = 'dabble'")
            == "0"
    });
}

#[test]
#[ignore = "needs Postgres"]
fn a_remote_query_is_replayed_on_the_server() {
    let database = Postgres::create("again", ORDERS);
    let model = Server::scripted([
        Response::openai_call(
            "run_sql",
            json!({"sql": "SELECT count(*) FROM orders", "on": "pg"}),
        ),
        Response::openai_text("Three."),
    ]);
    let workspace = Workspace::new().with_model(&model);
    workspace.config(&format!(
        "[connections]\npg = '{}?remote=true'",
        database.url
    ));
    workspace.run(&["ask", "How many orders?", "-d", "pg"]).ok();
    let verdict = || {
        workspace.run(&["runs", "replay", "last", "--json"]).json()["steps"][0]["verdict"].clone()
    };
    assert_eq!(verdict(), "same");
    database.sql("DELETE FROM orders WHERE id = 1");
    assert_eq!(verdict(), "changed");
}

#[test]
#[ignore = "needs Postgres"]
fn the_options_of_other_clients_are_taken() {
    let database = Postgres::create("options", ORDERS);
    let options = "gssencmode=disable&keepalives=1&client_encoding=UTF8&ssl=true&pgbouncer=true&supa=base-pooler.x";
    let workspace = Workspace::new().env("PGTARGETSESSIONATTRS", "primary");
    workspace.load(&format!("{}?{options}", database.url));
    workspace
        .run(&["load", &format!("{}?gssencmode=require", database.url)])
        .exits(2, &["GSSAPI"]);
}
