//! Databases and dumps. What holds for all of them is here, and each system's own cases have a file.

mod duckdb;
mod mongo;
mod mysql;
mod mysql_views;
mod postgres;
mod postgres_views;
mod servers;
mod sqlite;

use bson::doc;
use dabble_testing::Files;
use dabble_testing::parse;
use serde_json::{Value, json};

use crate::support::Workspace;

const AWKWARD: &str = "it's \"q\", \\ é 🙂\t\n;--";

/// The same table in each of the systems, and a `db_config.yaml` that lists them.
fn all_systems() -> Workspace {
    let workspace = Workspace::new();
    let script = format!(
        "CREATE TABLE \"Order\" (id bigint, \"Adj Close\" double precision, note text);
         INSERT INTO \"Order\" VALUES (9007199254740993, 0.1, '{}'), (-1, NULL, ''), (NULL, 1e300, NULL);",
        AWKWARD.replace('\'', "''")
    );
    workspace
        .write("query_all/data/pg.sql", &script)
        .write(
            "query_all/data/my.sql",
            script
                .replace("\"Order\"", "`Order`")
                .replace("\"Adj Close\"", "`Adj Close`")
                .replace('\\', "\\\\"),
        )
        .sqlite("query_all/data/lite.bin", &script)
        .duckdb("query_all/data/duck.db", &script);
    let documents = [
        doc! {"id": 9007199254740993i64, "Adj Close": 0.1, "note": AWKWARD},
        doc! {"note": "", "id": -1},
        doc! {"Adj Close": 1e300},
    ];
    workspace.bson("query_all/data/dump/shop/Order.bson", documents);
    workspace.write(
        "query_all/db_config.yaml",
        "db_clients:  # one of each
  lite: {db_type: sqlite, db_path: data/lite.bin}
  duck: {db_type: duckdb, db_path: data/duck.db}
  pg: {db_type: postgres, db_name: shop, sql_file: data/pg.sql}
  my: {db_type: mysql, db_name: shop, sql_file: data/my.sql}
  mongo: {db_type: mongo, db_name: shop, dump_folder: data/dump}",
    );
    workspace
}

/// A table's columns, as `name TYPE, ...`.
pub fn types(workspace: &Workspace, data: &str, table: &str) -> String {
    let columns = workspace.rows(
        data,
        &format!("SELECT column_name || ' ' || column_type FROM (DESCRIBE {table})"),
    );
    columns
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[0].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn names(loaded: &Value) -> Vec<&str> {
    loaded["tables"]
        .as_array()
        .unwrap()
        .iter()
        .map(|table| table["name"].as_str().unwrap())
        .collect()
}

#[test]
fn every_system_gives_the_same_table() {
    let workspace = all_systems();
    let rows = parse(&format!(
        r#"[[9007199254740993, 0.1, {}], [-1, null, ""], [null, 1e300, null]]"#,
        json!(AWKWARD)
    ));
    for table in [
        "lite_order",
        "duck_order",
        "pg_order",
        "my_order",
        "mongo_order",
    ] {
        assert_eq!(
            workspace.rows("query_all", &format!("FROM {table}")),
            rows,
            "{table}"
        );
        assert_eq!(
            types(&workspace, "query_all", table),
            "id BIGINT, Adj Close DOUBLE, note VARCHAR",
            "{table}"
        );
    }
}

#[test]
fn names_follow_the_contract() {
    let workspace = all_systems();
    assert_eq!(names(&workspace.load("query_all/data/lite.bin")), ["Order"]);
    assert_eq!(
        names(&workspace.load("S=query_all/data/lite.bin")),
        ["s_order"]
    );
    assert_eq!(
        names(&workspace.load("query_all/data/dump/shop/Order.bson")),
        ["order"]
    );
    assert_eq!(
        names(&workspace.load("query_all/data/pg.sql + query_all/data/duck.db")),
        ["pg_order", "duck_order"]
    );

    workspace.sqlite(
        "c.db",
        r#"CREATE TABLE "a b" (x); CREATE TABLE a_b (y); CREATE TABLE a_b_2 (z)"#,
    );
    assert_eq!(types(&workspace, "s=c.db", "s_a_b_3"), "x VARCHAR");
    assert!(
        workspace
            .notes("s=c.db")
            .contains("s_a_b_3: this is a b of s")
    );
}

#[test]
fn what_is_missing_or_no_database_is_named() {
    let workspace = all_systems();
    workspace.write(
        "query_all/data/lite.bin",
        "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    );
    workspace.fails("query_all", &["lite.bin", "Git LFS pointer"]);
    workspace.write("query_all/data/lite.bin", "");
    workspace.fails("query_all", &["lite.bin", "empty"]);
    std::fs::remove_file(workspace.path("query_all/data/lite.bin")).unwrap();
    workspace.fails("query_all", &["lite.bin", "missing"]);
    workspace
        .write(
            "noise",
            (0..4000).map(|n| (n * 7 % 11) as u8).collect::<Vec<_>>(),
        )
        .fails("noise", &["noise", "no format"]);
}

#[test]
fn damaged_files_never_panic() {
    let workspace = all_systems();
    let mut random = fastrand::Rng::with_seed(7);
    for file in [
        "lite.bin",
        "duck.db",
        "pg.sql",
        "my.sql",
        "dump/shop/Order.bson",
    ] {
        let whole = std::fs::read(workspace.path("query_all/data").join(file)).unwrap();
        for round in 0..6 {
            let mut damaged = whole.clone();
            let at = random.usize(1..whole.len());
            if round % 2 == 0 {
                damaged.truncate(at)
            } else {
                damaged[at % 200..][..1].fill(random.u8(..))
            }
            if let Err(error) = workspace.write("damaged", damaged).try_load("damaged") {
                assert!(error.message.contains("damaged"), "{file} {round}: {error}");
            }
        }
    }
}
