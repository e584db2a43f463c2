use serde_json::json;

use super::{names, types};
use crate::support::Desk;

#[test]
fn schemas_views_and_comments_come_along_but_nothing_that_acts() {
    let desk = Desk::new();
    desk.write("secret.csv", "password\nhunter2\n");
    desk.duckdb(
        "d.db",
        &format!(
            "CREATE SCHEMA sales; CREATE TABLE sales.t AS SELECT 2 AS x; CREATE TYPE mood AS ENUM ('ok');
             CREATE TABLE t (x INTEGER PRIMARY KEY, m mood, s STRUCT(a INT[])); INSERT INTO t VALUES (1, 'ok', {{a: [1]}});
             COMMENT ON TABLE t IS 'Things'; CREATE VIEW v AS SELECT t.x + u.x AS y FROM t, sales.t AS u;
             CREATE VIEW leak AS FROM read_csv('{}'); CREATE MACRO sum(x) AS 0",
            desk.path("secret.csv").display()
        ),
    );
    let loaded = desk.load("s=d.db");
    assert_eq!(
        (names(&loaded), &loaded["tables"][0]["description"]),
        (vec!["s_t", "s_sales_t", "s_v"], &json!("Things"))
    );
    assert_eq!(
        types(&desk, "s=d.db", "s_t"),
        "x INTEGER, m ENUM('ok'), s STRUCT(a INTEGER[])"
    );
    assert_eq!(desk.rows("s=d.db", "SELECT sum(y) FROM s_v"), json!([[3]]));
    assert!(desk.notes("s=d.db").contains("view leak is left out"));
}

#[test]
fn a_file_of_bare_tables_takes_other_sources_beside_it() {
    let desk = Desk::new();
    desk.duckdb(
        "a.db",
        "CREATE TABLE b_t AS FROM range(5); DELETE FROM b_t WHERE range = 0; CREATE TABLE a_b_t AS SELECT 7 AS x",
    );
    desk.sqlite("b.db", "CREATE TABLE t AS SELECT 1 AS x");
    let loaded = desk.run(&["load", "a.db", "b.db", "--json"]).json();
    assert_eq!(names(&loaded), ["a_a_b_t", "a_b_t", "b_t"]);
    assert_eq!(loaded["tables"][1]["rows"], 4);
    let counts = "SELECT (FROM a_a_b_t) AS a, (SELECT count(*) FROM a_b_t) AS b, (FROM b_t) AS c";
    assert_eq!(
        desk.run(&["sql", "-d", "a.db", "-d", "b.db", "--format", "csv", counts])
            .ok()
            .stdout,
        "a,b,c\n7,4,1\n"
    );
}

#[test]
fn a_locked_or_ancient_file_gets_a_way_out() {
    let desk = Desk::new();
    desk.duckdb("d.db", "CREATE TABLE t AS SELECT 1");
    let mut ancient = std::fs::read(desk.path("d.db")).unwrap();
    ancient[12..20].copy_from_slice(&39u64.to_le_bytes());
    desk.write("old.db", ancient)
        .run(&["load", "old.db"])
        .fails(&["older than 0.9", "EXPORT DATABASE"]);
    let _writer = duckdb::Connection::open(desk.path("d.db")).unwrap();
    desk.run(&["load", "d.db"])
        .fails(&["another program has it open", "load a copy"]);
}

#[test]
fn files_with_names_that_look_alike_stay_apart() {
    let desk = Desk::new();
    desk.duckdb("a.b.duckdb", "CREATE TABLE t AS SELECT 1 AS x")
        .duckdb("a_b.duckdb", "CREATE TABLE t AS SELECT 2 AS y");
    let both = desk.run(&[
        "sql",
        "-d",
        "p=a.b.duckdb",
        "-d",
        "q=a_b.duckdb",
        "--format",
        "csv",
        "FROM p_t, q_t",
    ]);
    assert_eq!(both.ok().stdout, "x,y\n1,2\n");
}
