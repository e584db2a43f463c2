use dabble_testing::web::{WebServer, response};
use dabble_testing::{DeltaTable, Files};
use serde_json::json;

use crate::databases::names;
use crate::support::Workspace;

#[test]
fn a_version_has_its_own_rows_and_no_deleted_one() {
    let workspace = Workspace::new();
    let mut table = DeltaTable::with_deletions(workspace.path("orders"));
    let rows = |data| workspace.rows(data, "FROM orders ORDER BY id");
    assert_eq!(rows("orders"), json!([[1, 1], [3, 1], [4, 2]]));
    assert_eq!(
        rows("orders/?version=1"),
        json!([[1, 1], [2, 1], [3, 1], [9, 2]])
    );
    assert_eq!(rows("orders?version=0"), json!([]));
    workspace.fails("orders?version=7", &["no version 7", "the latest is 2"]);
    workspace.fails("orders/customer=1", &["a partition of a Delta table"]);

    table.commit([table.add(
        "e.parquet",
        "SELECT 5::BIGINT AS id",
        json!({"customer": null}),
    )]);
    assert_eq!(rows("orders")[3], json!([5, null]));
    assert!(
        workspace
            .notes("orders")
            .contains("version 3 of a Delta table")
    );
    workspace.write("orders/_delta_log/00000000000000000003.json", "");
    workspace.fails("orders", &["version 3 is empty"]);
}

#[test]
fn in_a_folder_each_is_a_table_of_its_own() {
    let workspace = Workspace::new();
    for name in ["lake/silver/orders", "lake/silver/orders_old"] {
        DeltaTable::with_deletions(workspace.path(name));
    }
    workspace.write("lake/shops.csv", "n\n1\n");
    assert_eq!(
        names(&workspace.load("lake")),
        ["shops", "silver_orders", "silver_orders_old"]
    );
    assert_eq!(
        workspace.rows(
            "lake?silver/orders_old:version=1",
            "SELECT count(*) FROM silver_orders_old"
        ),
        json!([[4]])
    );
    workspace.is_misused("lake?version=1", &["one Delta table"]);
}

#[test]
fn a_feature_that_is_unknown_or_a_file_that_is_missing_is_refused() {
    let workspace = Workspace::new();
    DeltaTable::with_deletions(workspace.path("new"))
        .commit([DeltaTable::protocol(&["deletionVectors", "hiddenRows"])]);
    workspace.fails("new", &["hiddenRows", "Trino"]);
    for (file, words) in [
        ("customer=2/d.parquet", "missing: customer=2/d.parquet"),
        (
            "deletion_vector_00000000-0000-0000-0000-000000000000.bin",
            "missing: deletion_vector",
        ),
        ("_delta_log/00000000000000000001.json", "log"),
    ] {
        std::fs::remove_file(DeltaTable::with_deletions(workspace.path("t")).path(file)).unwrap();
        workspace.fails("t", &[words]);
    }
}

#[test]
fn its_log_can_name_no_file_outside_it() {
    let server = WebServer::start(|_| response("404 Not Found", ""));
    let workspace = Workspace::new();
    let mut table = DeltaTable::with_deletions(workspace.path("t"));
    let outside = table.add(
        "../secret.parquet",
        "SELECT 7::BIGINT AS id",
        json!({"customer": "1"}),
    );
    std::os::unix::fs::symlink(workspace.path(""), workspace.path("t/.link")).unwrap();
    for path in [
        ".link/secret.parquet".to_owned(),
        "../secret.parquet".to_owned(),
        "%2E%2E%2Fsecret.parquet".to_owned(),
        format!("file://{}", workspace.path("secret.parquet").display()),
        format!("http://{}/a.parquet?X-Amz-Signature=1", server.host),
    ] {
        let mut add = outside.clone();
        add["add"]["path"] = json!(path);
        table = DeltaTable::with_deletions(workspace.path("t"));
        table.commit([add]);
        assert!(workspace.try_load("t").is_err(), "{path}");
    }
    assert_eq!(server.take_requests(), [""; 0]);
}
