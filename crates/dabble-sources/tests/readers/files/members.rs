//! One odd file in a folder, and options for single members.

use dabble_testing::{Files, gzip};
use serde_json::json;

use super::tables;
use crate::support::Workspace;

const AMBIGUOUS: &str = "day,n\n01/02/2024,5\n03/04/2024,6\n";

/// The warnings of a load, without its other notes.
fn warnings(workspace: &Workspace, data: &str) -> Vec<String> {
    let dataset = workspace.try_load(data).unwrap();
    let warnings = dataset.notes().iter().filter(|note| note.is_warning());
    warnings.map(ToString::to_string).collect()
}

#[test]
fn an_ambiguous_column_stays_text_until_its_option_is_given() {
    let workspace = Workspace::new();
    workspace
        .write("d/visits.csv", AMBIGUOUS)
        .write("d/trips.json", r#"[{"day": "01/02/2024"}]"#)
        .write("d/sums.csv", "a;b\nx;2,911\n");
    assert_eq!(
        tables(&workspace, "d"),
        [
            "sums(a VARCHAR, b VARCHAR)",
            "trips(day VARCHAR)",
            "visits(day VARCHAR, n BIGINT)"
        ]
    );
    let said = warnings(&workspace, "d");
    assert!(said[0].contains("`?sums.csv:decimal=comma`"), "{said:?}");
    assert!(said[2].starts_with("visits: column day is ambiguous"));

    let settled = "d?visits.csv:dates=dmy&*.json:dates=mdy&decimal=comma";
    assert_eq!(
        workspace.rows(
            settled,
            "SELECT min(visits.day), min(trips.day), min(b) FROM visits, trips, sums"
        ),
        json!([["2024-02-01", "2024-01-02", 2.911]])
    );
    assert!(warnings(&workspace, settled).is_empty());
    workspace.fails("d/visits.csv", &["ambiguous", "`?dates=dmy`"]);
}

#[test]
fn the_files_of_one_table_may_each_have_their_own_options() {
    let workspace = Workspace::new();
    workspace
        .write("d/t/uk.csv", "day;n\n01/02/2024;1.500\n")
        .write("d/t/us.csv", "day;n\n01/02/2024;1.500\n");
    assert!(warnings(&workspace, "d")[0].contains("`?t:dates=dmy`"));
    assert_eq!(
        workspace.rows(
            "d?t:dates=dmy&t:decimal=comma&t/us.csv:dates=mdy&t/us.csv:decimal=point",
            "FROM t"
        ),
        json!([["2024-02-01", 1500.0], ["2024-01-02", 1.5]])
    );
    // One file's option settles nothing for the other.
    assert_eq!(
        tables(&workspace, "d?t/us.csv:dates=mdy"),
        ["t(day VARCHAR, n VARCHAR)"]
    );
}

#[test]
fn an_unreadable_file_is_left_out_with_its_table() {
    let workspace = Workspace::new();
    workspace
        .write("d/shops.csv", "shop\nA\n")
        .write("d/cut.json", r#"[{"a": 1}, {"a": "#)
        .write("d/junk.bin", [0, 2, 3, 4, 0, 0, 5])
        .write("d/towns/east.csv", "town,n\nA,1\n")
        .write("d/towns/north.csv", "\"town,n\nB,2\n")
        .write("d/towns/south.csv", "town,n\nC,3\n")
        .write("d/days/k=1/0.csv", "n,m\n1,1\n")
        .write("d/days/k=2/0.csv", "n,m\n1,1\n1,1\n1,1,1\n");
    assert_eq!(tables(&workspace, "d"), ["shops(shop VARCHAR)"]);
    let said = warnings(&workspace, "d").join("\n");
    for words in [
        "cannot read cut.json",
        "cannot read junk.bin",
        "cannot read towns/north.csv: line 1: a quote opens and is never closed. The table of towns/east.csv, towns/north.csv",
        "`?towns/north.csv:ignore=true`",
        "`?days/k%3D2/0.csv:bad_rows=aside`",
    ] {
        assert!(said.contains(words), "{words}: {said}");
    }
    let mended = "d?towns/north.csv:ignore=true&days/k=2/0.csv:bad_rows=aside";
    assert_eq!(
        workspace.rows(
            mended,
            "SELECT (SELECT sum(n) FROM towns), (SELECT count(*) FROM days)"
        ),
        json!([[4, 3]])
    );
    workspace.fails("d/towns/*.csv", &["north.csv", "never closed"]);
}

#[test]
fn a_damaged_database_is_left_out_but_a_cut_dump_stops_the_load() {
    let workspace = Workspace::new();
    workspace.write("d/a.csv", "n\n1\n");
    workspace.sqlite("whole.db", "CREATE TABLE t (n); INSERT INTO t VALUES (1)");
    workspace.duckdb("whole.duckdb", "CREATE TABLE t AS SELECT 1 AS n");
    for name in ["db", "duckdb"] {
        let whole = std::fs::read(workspace.path(&format!("whole.{name}"))).unwrap();
        workspace.write(&format!("d/cut_{name}.{name}"), &whole[..5000]);
    }
    assert_eq!(tables(&workspace, "d"), ["d_a(n BIGINT)"]);
    assert_eq!(warnings(&workspace, "d").len(), 2);
    workspace.fails("d/cut*", &["cut_db.db"]);
    workspace
        .write(
            "d/dump.sql",
            "CREATE TABLE t (n int);\nCOPY t (n) FROM stdin;\n1\n",
        )
        .fails("d", &["dump.sql"]);
}

#[test]
fn an_option_for_no_member_is_a_mistake() {
    let workspace = Workspace::new();
    workspace.write("d/visits.csv", AMBIGUOUS);
    workspace.is_misused("d?visit.csv:dates=dmy", &["did you mean visits.csv?"]);
    workspace.is_misused("d?visits.csv:date=dmy", &["did you mean `dates`?"]);
    workspace.is_misused("d?ignore=true", &["for a member"]);
}

#[test]
fn a_broken_file_takes_its_own_table_with_it_and_no_other() {
    let workspace = Workspace::new();
    workspace.parquet("d/events/part-0.parquet", "SELECT 1 AS n");
    workspace
        .write("d/events/part-1.parquet", "")
        .write("d/sales/may.csv", "n\n1\n")
        .write("d/sales/june.csv.gz", &gzip("n\n2\n")[..12])
        .write("d/data/customers.csv", "name\nAnn\n")
        .write("d/data/orders.csv", "<html>Not found</html>");
    assert_eq!(tables(&workspace, "d"), ["data_customers(name VARCHAR)"]);
    assert_eq!(warnings(&workspace, "d").len(), 3);
}
