use dabble_testing::Files;
use serde_json::json;

use super::tables;
use crate::support::Workspace;

#[test]
fn files_of_one_shape_under_a_glob_are_one_table() {
    let workspace = Workspace::new();
    workspace
        .write("sales-1.csv", "day,n\n01/02/2024,1\n")
        .write("sales-2.csv", "Title;\nN;day\n2.5;13/02/2024\n");
    assert_eq!(
        workspace.rows("sales-*.csv", "FROM sales"),
        json!([["2024-02-01", 1.0], ["2024-02-13", 2.5]])
    );
    assert_eq!(
        workspace.rows(
            "sales-*.csv?filename=true",
            "SELECT max(filename) FROM sales"
        ),
        json!([["sales-2.csv"]])
    );
    assert!(
        workspace
            .notes("sales-*.csv")
            .contains("in sales-2.csv: skipped 1 line")
    );

    workspace.write("sales-3.csv", "n,tax\n4,5\n");
    assert_eq!(
        tables(&workspace, "sales-*.csv"),
        [
            "sales_1(day DATE, n DOUBLE)",
            "sales_3(n BIGINT, tax BIGINT)"
        ]
    );
    assert_eq!(
        tables(&workspace, "sales-*.csv?combine=true"),
        ["sales(day DATE, n DOUBLE, tax BIGINT)"]
    );
    workspace
        .write("sales-4.csv", "n,tax\n4,5\n4,5\n4,5,6\n")
        .fails("sales-*.csv?combine=true", &["sales-4.csv: line 4"]);
}

#[test]
fn a_partitioned_folder_is_one_table_in_any_format() {
    let workspace = Workspace::new();
    for (n, folder) in [
        (1, "year=2023/city=New%20York"),
        (2, "year=2024/city=__HIVE_DEFAULT_PARTITION__"),
    ] {
        workspace.write(&format!("csv/{folder}/part-0.csv"), format!("n\n{n}\n"));
        workspace.write(
            &format!("json/{folder}/part-0.json"),
            format!("{{\"n\": {n}}}\n"),
        );
        workspace.parquet(
            &format!("parquet/{folder}/part-0.parquet"),
            &format!("SELECT {n} AS n"),
        );
    }
    for data in ["t=csv", "t=json", "t=parquet", "t=parquet/**/*.parquet"] {
        assert_eq!(
            workspace.rows(data, "FROM t"),
            json!([[1, 2023, "New York"], [2, 2024, null]]),
            "{data}"
        );
    }
}

#[test]
fn in_a_folder_each_file_or_subfolder_is_a_table() {
    let workspace = Workspace::new();
    workspace
        .write("d/a.csv", "n\n1\n")
        .write("d/b.csv", "n\n2\n")
        .write("d/README.md", "# Notes\n")
        .write("d/none.csv", "");
    workspace
        .write("d/logs/part-0.json", "{\"n\": 1}")
        .write("d/logs/part-1.json", "{\"n\": 2, \"m\": 3}");
    workspace
        .write("d/raw/x.csv", "x\n1\n")
        .write("d/raw/y.csv", "y\n1\n")
        .write("d/sales/k=1/0.csv", "n\n1\n");
    workspace.sqlite("d/shop.db", "CREATE TABLE t (n INTEGER)");
    let expected = "shop_t(n BIGINT)|d_a(n BIGINT)|d_b(n BIGINT)|d_logs(n BIGINT, m BIGINT)|d_raw_x(x BIGINT)|\
                    d_raw_y(y BIGINT)|d_sales(n BIGINT, k BIGINT)";
    assert_eq!(tables(&workspace, "d").join("|"), expected);
    assert!(workspace.notes("d").contains("no data: none.csv"));
    assert_eq!(tables(&workspace, "d/logs"), ["logs(n BIGINT, m BIGINT)"]);
}

#[test]
fn parquet_files_that_disagree_on_a_type_lose_no_digit() {
    let workspace = Workspace::new();
    workspace.parquet("p1.parquet", "SELECT 9007199254740993 AS id, 1 AS n");
    workspace.parquet("p2.parquet", "SELECT 0.5::DOUBLE AS id, 0.5::DOUBLE AS n");
    assert_eq!(
        workspace.rows("p*.parquet", "FROM p"),
        json!([["9007199254740993", 1.0], ["0.5", 0.5]])
    );

    let whole = std::fs::read(workspace.path("p1.parquet")).unwrap();
    workspace
        .write("cut.parquet", &whole[..whole.len() - 9])
        .fails("cut.parquet", &["cut.parquet", "cut short"]);
}

#[test]
fn data_is_not_passed_over_for_its_name() {
    let workspace = Workspace::new();
    workspace
        .write("d/licenses.csv", "n\n1\n")
        .write("d/sales-journal/a.csv", "n\n1\n")
        .write("d/LICENSE-MIT", "Free\n");
    assert_eq!(
        tables(&workspace, "d"),
        ["licenses(n BIGINT)", "sales_journal(n BIGINT)"]
    );
}

#[test]
fn a_table_whose_log_says_which_files_count_is_not_read_as_plain_files() {
    let workspace = Workspace::new();
    workspace.parquet("lake/delta/part-0.parquet", "SELECT 1 AS n");
    workspace.parquet("lake/hudi/part-0.parquet", "SELECT 1 AS n");
    workspace
        .write("lake/delta/_delta_log/0.json", "{\"remove\": {}}")
        .write("lake/hudi/.hoodie/hoodie.properties", "");
    workspace
        .write("lake/plain.csv", "n\n1\n")
        .fails("lake/hudi", &["may hold deleted rows"]);
    workspace.fails("lake/delta", &["Delta table is incomplete"]);
    assert_eq!(tables(&workspace, "lake"), ["plain(n BIGINT)"]);
    assert!(
        workspace
            .notes("lake")
            .contains("may hold deleted rows: hudi")
    );
    assert_eq!(
        workspace.rows("t=lake/delta/*.parquet", "FROM t"),
        json!([[1]])
    );
}

#[test]
fn a_partition_value_that_becomes_null_is_noted() {
    let workspace = Workspace::new();
    workspace
        .write("t/r=1/a.json", "{\"n\": 1}")
        .write("t/r=NA/a.json", "{\"n\": 2}");
    assert!(workspace.notes("t").contains("column r "));
}

#[test]
fn a_partition_stays_text_where_a_type_would_be_a_guess() {
    let workspace = Workspace::new();
    workspace.parquet("t/v=1.1/on=01-02-2024/0.parquet", "SELECT 1 AS n");
    workspace.parquet("t/v=1.10/on=03-04-2024/0.parquet", "SELECT 2 AS n");
    assert_eq!(
        workspace.rows("t", "FROM t"),
        json!([[1, "1.1", "01-02-2024"], [2, "1.10", "03-04-2024"]])
    );
    assert!(workspace.notes("t").contains("column v is text"));
}

#[test]
fn combined_files_have_a_companion_that_names_each_rows_file() {
    let workspace = Workspace::new();
    for (name, rows) in [("a", 0..3), ("b'\"", 3..3), ("c", 3..4), ("d", 4..5000)] {
        let lines = |line: fn(i32) -> String| rows.clone().map(line).collect::<String>();
        workspace
            .write(
                &format!("d/csv/{name}.csv"),
                format!("n,rowid\n{}", lines(|n| format!("{n},7\n"))),
            )
            .write(
                &format!("d/json/{name}.json"),
                format!("{{\"n\": -1}}\n{}", lines(|n| format!("{{\"n\": {n}}}\n"))),
            );
        // The types differ, so that the files are not read in the order of their names.
        let cast = if name == "c" { "INTEGER" } else { "BIGINT" };
        workspace.parquet(
            &format!("d/parquet/{}.parquet", &name[..1]),
            &format!(
                "SELECT range::{cast} AS n FROM range({}, {})",
                rows.start, rows.end
            ),
        );
    }
    for format in ["csv", "json", "parquet"] {
        let sql = format!(
            "SELECT file, min(n), max(n) FROM {format}_by_file WHERE n >= 0 GROUP BY 1 ORDER BY 1"
        );
        let file = |name| format!("{format}/{name}.{format}");
        assert_eq!(
            workspace.rows("d", &sql),
            json!([[file("a"), 0, 2], [file("c"), 3, 3], [file("d"), 4, 4999]])
        );
    }
    assert_eq!(
        workspace.query("d", "FROM csv_by_file").names(),
        ["file", "n", "rowid"]
    );
    assert_eq!(tables(&workspace, "d").len(), 3);
    assert!(
        workspace
            .notes("d")
            .contains("csv: csv_by_file has the same rows")
    );
}

#[test]
fn a_table_keeps_its_name_beside_a_companion_that_wants_it() {
    let workspace = Workspace::new();
    workspace
        .write("d/t/a.csv", "file\nx\n")
        .write("d/t/b.csv", "file\ny\n")
        .write("d/t_by_file.csv", "own\n1\n");
    assert_eq!(workspace.rows("d", "FROM t_by_file"), json!([[1]]));
    assert_eq!(
        workspace.rows("d", "FROM t_by_file_2"),
        json!([["t/a.csv", "x"], ["t/b.csv", "y"]])
    );
}
