use dabble_testing::Files;
use serde_json::json;

use super::{names, types};
use crate::support::Workspace;

#[test]
fn schemas_views_and_comments_come_along_but_nothing_that_acts() {
    let workspace = Workspace::new();
    workspace.write("secret.csv", "password\nhunter2\n");
    workspace.duckdb(
        "d.db",
        &format!(
            "CREATE SCHEMA sales; CREATE TABLE sales.t AS SELECT 2 AS x; CREATE TYPE mood AS ENUM ('ok');
             CREATE TABLE t (x INTEGER PRIMARY KEY, m mood, s STRUCT(a INT[])); INSERT INTO t VALUES (1, 'ok', {{a: [1]}});
             COMMENT ON TABLE t IS 'Things'; CREATE VIEW v AS SELECT t.x + u.x AS y FROM t, sales.t AS u;
             CREATE VIEW leak AS FROM read_csv('{}'); CREATE MACRO sum(x) AS 0",
            workspace.path("secret.csv").display()
        ),
    );
    let loaded = workspace.load("s=d.db");
    assert_eq!(
        (names(&loaded), &loaded["tables"][0]["description"]),
        (vec!["s_t", "s_sales_t", "s_v"], &json!("Things"))
    );
    assert_eq!(
        types(&workspace, "s=d.db", "s_t"),
        "x INTEGER, m ENUM('ok'), s STRUCT(a INTEGER[])"
    );
    assert_eq!(
        workspace.rows("s=d.db", "SELECT sum(y) FROM s_v"),
        json!([[3]])
    );
    assert!(workspace.notes("s=d.db").contains("view leak is left out"));
}

#[test]
fn a_file_of_bare_tables_takes_other_sources_beside_it() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "a.db",
        "CREATE TABLE b_t AS FROM range(5); DELETE FROM b_t WHERE range = 0; CREATE TABLE a_b_t AS SELECT 7 AS x",
    );
    workspace.sqlite("b.db", "CREATE TABLE t AS SELECT 1 AS x");
    let loaded = workspace.load("a.db + b.db");
    assert_eq!(names(&loaded), ["a_a_b_t", "a_b_t", "b_t"]);
    assert_eq!(loaded["tables"][1]["rows"], 4);
    let counts = "SELECT (FROM a_a_b_t) AS a, (SELECT count(*) FROM a_b_t) AS b, (FROM b_t) AS c";
    assert_eq!(workspace.rows("a.db + b.db", counts), json!([[7, 4, 1]]));
}

#[test]
fn files_with_names_that_look_alike_stay_apart() {
    let workspace = Workspace::new();
    workspace
        .duckdb("a.b.duckdb", "CREATE TABLE t AS SELECT 1 AS x")
        .duckdb("a_b.duckdb", "CREATE TABLE t AS SELECT 2 AS y");
    assert_eq!(
        workspace.rows("p=a.b.duckdb + q=a_b.duckdb", "FROM p_t, q_t"),
        json!([[1, 2]])
    );
}

#[test]
fn a_damaged_block_is_found_when_the_file_is_loaded() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE t AS SELECT md5(range::VARCHAR) AS s FROM range(100000)",
    );
    let mut bytes = std::fs::read(workspace.path("d.duckdb")).unwrap();
    // A whole file is copied as it is.
    let copy = workspace.try_load("d.duckdb").unwrap().database();
    assert_eq!(
        std::fs::read(copy).unwrap()[20_000..400_000],
        bytes[20_000..400_000]
    );
    bytes[300_000] ^= 1;
    workspace
        .write("d.duckdb", bytes)
        .fails("d.duckdb", &["d.duckdb", "damaged"]);
}

#[test]
fn a_file_with_views_and_keys_is_copied_as_bytes_too() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE SEQUENCE ids; CREATE TABLE t (id INTEGER PRIMARY KEY DEFAULT nextval('ids'), s VARCHAR CHECK (s <> ''));
         INSERT INTO t (s) SELECT md5(range::VARCHAR) FROM range(50000); CREATE INDEX by_text ON t (s);
         CREATE TABLE u (t_id INTEGER REFERENCES t (id)); INSERT INTO u VALUES (7);
         CREATE VIEW v AS SELECT count(*) AS n FROM t JOIN u ON id = t_id",
    );
    let bytes = std::fs::read(workspace.path("d.duckdb")).unwrap();
    let copy = workspace.try_load("d.duckdb").unwrap().database();
    assert!(std::fs::read(copy).unwrap()[300_000..500_000] == bytes[300_000..500_000]);
    for (data, prefix) in [("d.duckdb", ""), ("x=d.duckdb", "x_")] {
        let loaded = workspace.load(data);
        assert_eq!(loaded["tables"][0]["primary_key"], json!(["id"]));
        let counts = format!("SELECT (FROM {prefix}v), count(*) FROM {prefix}t, {prefix}u");
        assert_eq!(workspace.rows(data, &counts), json!([[1, 50000]]));
    }
}

#[test]
fn tables_with_defaults_and_indexes_take_their_new_names() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE SEQUENCE ids; CREATE TABLE t (id INTEGER PRIMARY KEY DEFAULT nextval('ids'), s VARCHAR UNIQUE);
         INSERT INTO t (s) VALUES ('a'), ('b'); CREATE INDEX by_text ON t (s); CREATE VIEW v AS SELECT max(id) FROM t",
    );
    assert_eq!(
        workspace.rows("x=d.duckdb", "SELECT s FROM x_t WHERE id = (FROM x_v)"),
        json!([["b"]])
    );
}

#[test]
fn a_table_may_call_the_macros_of_its_file() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE MACRO twice(x) AS 2 * x; CREATE TABLE t (a INTEGER, b INTEGER AS (twice(a))); INSERT INTO t VALUES (2);
         CREATE TABLE u (c INTEGER CHECK (c > twice(1))); INSERT INTO u VALUES (3)",
    );
    assert_eq!(workspace.rows("d.duckdb", "FROM t, u"), json!([[2, 4, 3]]));
}
