//! Inputs whose cost must stay in proportion to their size.

use dabble_testing::{Files, gzip};
use serde_json::json;

use super::read;
use crate::support::Workspace;

fn stored_bytes(workspace: &Workspace, data: &str) -> u64 {
    workspace
        .try_load(data)
        .unwrap()
        .database()
        .metadata()
        .unwrap()
        .len()
}

#[test]
fn a_very_wide_table_loads_beside_others() {
    let row = |prefix: &str| {
        (0..7000)
            .map(|n| format!("{prefix}{n}"))
            .collect::<Vec<_>>()
            .join(",")
            + "\n"
    };
    let workspace = Workspace::new();
    workspace
        .write("d/a.csv", "n\n1\n")
        .write("d/wide.csv", row("c") + &row("x") + &row("y"));
    assert_eq!(
        workspace.rows("d", "SELECT max(c6999), max(n) FROM wide, a"),
        json!([["y6999", 1]])
    );
}

#[test]
fn tiny_tables_and_empty_columns_take_little_room() {
    let workspace = Workspace::new();
    for n in 0..100 {
        workspace.write(&format!("d/t{n}.csv"), format!("id,c{n}\n1,a\n2,b\n"));
    }
    assert!(stored_bytes(&workspace, "d") < 4 << 20);
    let records: String = (0..20_000)
        .map(|n| format!("{{\"k{}\": \"x\"}}\n", n % 400))
        .collect();
    workspace.write("sparse.json", records);
    assert!(stored_bytes(&workspace, "sparse.json") < 8 << 20);
}

#[test]
fn an_endless_line_is_refused_before_it_is_unpacked() {
    let mut packed = gzip("a,b\n1,");
    packed.extend(gzip("x".repeat(1 << 20)).repeat(8192));
    read(packed, "").fails(&["a line is longer than the limit of 64"]);
}
