use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{names, types};
use crate::support::Workspace;
use dabble_testing::Files;
use dabble_testing::parse;

#[test]
fn stored_values_decide_the_type_whatever_their_order() {
    let workspace = Workspace::new();
    workspace.sqlite(
        "s.db",
        "CREATE TABLE t (late INTEGER, blank INTEGER, wide NUMERIC, bad TEXT, day DATE, zip TEXT);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
         INSERT INTO t SELECT i, i, 0.5, 'ok', '2020-01-02', '007' FROM n;
         INSERT INTO t VALUES ('n/a', '', 9007199254740993, CAST(x'61ff' AS TEXT), NULL, '8')",
    );
    assert_eq!(
        types(&workspace, "s.db", "t"),
        "late VARCHAR, blank BIGINT, wide VARCHAR, bad VARCHAR, day DATE, zip VARCHAR"
    );
    let ends = json!([
        ["20000", 20000, "0.5", "ok", "2020-01-02", "007"],
        ["n/a", null, "9007199254740993", "a\u{fffd}", null, "8"]
    ]);
    assert_eq!(workspace.rows("s.db", "FROM t OFFSET 19999"), ends);
    let notes = workspace.notes("s.db");
    for said in [
        "late is text: it mixes numbers and text",
        "blank has 1 blank value",
        "wide is text",
        "bad has 1 value whose invalid UTF-8",
    ] {
        assert!(notes.contains(said), "{said}: {notes}");
    }
}

#[test]
fn every_sort_of_table_loads_and_a_broken_view_is_a_note() {
    let workspace = Workspace::new();
    workspace.sqlite(
        "s.db",
        "CREATE TABLE keyed (k TEXT PRIMARY KEY, n INTEGER, twice AS (n * 2)) WITHOUT ROWID; INSERT INTO keyed VALUES ('a', 2);
         CREATE TABLE child (id INTEGER PRIMARY KEY AUTOINCREMENT, k REFERENCES Keyed);
         CREATE VIRTUAL TABLE search USING fts5(body); INSERT INTO search VALUES ('hello');
         CREATE VIEW good AS SELECT twice + 1 AS v FROM keyed; CREATE VIEW broken AS SELECT * FROM gone",
    );
    let loaded = workspace.load("s.db");
    let mut tables = names(&loaded);
    tables.sort_unstable();
    assert_eq!(tables, ["child", "good", "keyed", "search"]);
    assert_eq!(
        workspace.rows("s.db", "FROM keyed, search, good"),
        json!([["a", 2, 4, "hello", 5]])
    );
    assert!(workspace.notes("s.db").contains("view broken is left out"));
    let child = loaded["tables"]
        .as_array()
        .unwrap()
        .iter()
        .find(|table| table["name"] == "child")
        .unwrap();
    assert_eq!(
        child["foreign_keys"],
        parse(r#"[{"columns": ["k"], "table": "keyed", "references": ["k"]}]"#)
    );
}

#[test]
fn rows_in_the_wal_are_read_and_the_source_is_left_as_it_was() {
    let workspace = Workspace::new();
    let writer = rusqlite::Connection::open(workspace.path("live.db")).unwrap();
    writer
        .execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)")
        .unwrap();
    assert_eq!(workspace.rows("live.db", "FROM t"), json!([[1]]));
    writer.execute_batch("INSERT INTO t VALUES (2)").unwrap();
    assert_eq!(workspace.rows("live.db", "FROM t"), json!([[1], [2]]));

    for file in ["live.db", "live.db-wal"] {
        workspace.write(
            &format!("backup/{file}"),
            std::fs::read(workspace.path(file)).unwrap(),
        );
    }
    let permit = |mode| {
        std::fs::set_permissions(workspace.path("backup"), PermissionsExt::from_mode(mode)).unwrap()
    };
    permit(0o555);
    let rows = workspace.rows("backup/live.db", "FROM t");
    permit(0o755);
    assert_eq!(
        (rows, workspace.path("backup").read_dir().unwrap().count()),
        (json!([[1], [2]]), 2)
    );
}

#[test]
fn a_cut_file_is_refused() {
    let workspace = Workspace::new();
    workspace.sqlite("s.db", "CREATE TABLE t AS SELECT zeroblob(100000) AS x");
    workspace
        .write(
            "cut.db",
            &std::fs::read(workspace.path("s.db")).unwrap()[..50_000],
        )
        .fails("cut.db", &["cut.db", "50,000"]);
}

#[test]
fn no_row_is_lost_when_a_guessed_type_fails_and_then_holds_again() {
    let workspace = Workspace::new();
    workspace.sqlite(
        "s.db",
        "CREATE TABLE t (i, v); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
         INSERT INTO t SELECT i, CASE WHEN i > 25000 THEN 'text' WHEN i > 20000 THEN i END FROM n",
    );
    assert_eq!(
        workspace.rows("s.db", "SELECT count(*), count(v) FROM t"),
        json!([[30_000, 10_000]])
    );
}

#[test]
fn a_column_name_that_is_not_utf8_is_repaired_and_noted() {
    let workspace = Workspace::new();
    workspace.sqlite(
        "s.db",
        "CREATE TABLE t (caXe INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)",
    );
    let mut file = std::fs::read(workspace.path("s.db")).unwrap();
    let at = file.windows(4).position(|bytes| bytes == b"caXe").unwrap();
    file[at + 2] = 0xe9;
    assert!(
        workspace
            .write("s.db", file)
            .notes("s.db")
            .contains("column ca\u{fffd}e has a character")
    );
    assert_eq!(workspace.rows("s.db", "FROM t"), json!([[1]]));
}

#[test]
fn a_dump_gives_the_tables_of_its_database() {
    let body = "CREATE TABLE t(id integer primary key autoincrement, x real, [a;b] text); -- it's; fine\n\
        INSERT INTO \"t\" VALUES(1,1234567.89,replace('b;\\nc''','\\n',char(10)));\n\
        CREATE TRIGGER g AFTER INSERT ON t BEGIN DELETE FROM t; SELECT CASE WHEN 1 THEN 2 END; END;\n\
        CREATE VIEW v AS SELECT x * 2 AS y FROM t;\n";
    let workspace = Workspace::new();
    workspace.sqlite("s.db", body);
    for dump in [
        format!("PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n{body}COMMIT;\n"),
        format!("\u{feff}BEGIN TRANSACTION;\n{body}COMMIT;\n-- done").replace(";\n", ";\r\n"),
        format!("PRAGMA defer_foreign_keys=TRUE;\n{body}"),
    ] {
        workspace.write("s.sql", &dump);
        assert_eq!(workspace.load("s.sql"), workspace.load("s.db"), "{dump}");
        assert_eq!(
            workspace.rows("s.sql", "FROM t, v"),
            json!([[1, 1234567.89, "b;\nc'", 2469135.78]])
        );
    }
}

#[test]
fn a_dump_touches_no_file_and_must_be_whole() {
    let workspace = Workspace::new();
    let other = workspace.path("other.db");
    for (rest, said) in [
        (
            format!("ATTACH '{}' AS o;", other.display()),
            "line 3: SQLite cannot run",
        ),
        (
            format!("VACUUM INTO '{}';", other.display()),
            "line 3: SQLite cannot run",
        ),
        (
            "INSERT INTO t VALUES(zeroblob(300000000));".to_owned(),
            "in proportion",
        ),
        ("BEGIN;\nINSERT INTO t VALUES(1);\n".to_owned(), "cut short"),
        ("INSERT INTO t VALUES('a;".to_owned(), "cut short"),
        (
            "BEGIN;\nROLLBACK; -- due to errors\n".to_owned(),
            ".recover",
        ),
    ] {
        workspace
            .write(
                "s.sql",
                format!("PRAGMA foreign_keys=OFF;\nCREATE TABLE t(a);\n{rest}"),
            )
            .fails("s.sql", &[said]);
    }
    assert!(!other.exists());
}

#[test]
fn a_script_that_starts_as_a_dump_does_may_be_for_postgres() {
    let workspace = Workspace::new();
    for (columns, row, read) in [
        ("ok boolean, n integer", "true,1", "ok BOOLEAN, n INTEGER"),
        (
            "serial_no text, x real",
            "'a',1234567.89",
            "serial_no VARCHAR, x DOUBLE",
        ),
    ] {
        let row = format!("0,{row}");
        let script = format!(
            "BEGIN TRANSACTION;\nCREATE TABLE t(id bigint, {columns});\nINSERT INTO \"t\" VALUES({row});\nCOMMIT;\n"
        );
        assert_eq!(
            super::types(workspace.write("s.sql", script), "s.sql", "t"),
            format!("id BIGINT, {read}")
        );
    }
}
