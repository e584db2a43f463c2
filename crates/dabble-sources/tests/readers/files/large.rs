//! Files so large that their types are guessed from their first rows.

use dabble_testing::Files;
use serde_json::{Value, json};

use crate::support::Workspace;

const HEADER: &str = "id,price,day,seen,ok,spare,note\n";
const ROWS: usize = 2_400;

fn rows() -> String {
    let padding = "p".repeat(450);
    (0..ROWS)
        .map(|id| format!("{id},{id}.25,2024-01-31,2024-01-31 10:00:00,true,,\"a,\n{padding}\"\n"))
        .collect()
}

/// Puts `late` far down, where neither the first rows nor the last one show it.
fn workspace_with(late: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write(
        "t.csv",
        format!(
            "{HEADER}{}{late}\n-1,1,2024-01-31,2024-01-31 10:00:00,true,,z\n",
            rows()
        ),
    );
    workspace
}

fn late_value(late: &str, column: &str) -> Value {
    workspace_with(late).rows(
        "t.csv",
        &format!("SELECT typeof({column}), {column}::VARCHAR FROM t LIMIT 1 OFFSET {ROWS}"),
    )
}

#[test]
fn a_clean_file_is_typed_and_keeps_its_order() {
    let workspace = workspace_with("7,1e-3,2024-02-29,2024-02-29T10:00:00.5,FALSE,,x");
    let table = "t(id BIGINT, price DOUBLE, day DATE, seen TIMESTAMP, ok BOOLEAN, spare VARCHAR, note VARCHAR)";
    assert_eq!(super::tables(&workspace, "t.csv"), [table]);
    assert_eq!(workspace.notes("t.csv"), "");
    let late = json!([[
        7,
        0.001,
        "2024-02-29",
        "2024-02-29T10:00:00.5",
        false,
        null,
        "x"
    ]]);
    assert_eq!(
        workspace.rows("t.csv", &format!("FROM t LIMIT 1 OFFSET {ROWS}")),
        late
    );
}

#[test]
fn a_late_value_changes_the_type_where_a_cast_would_change_the_value() {
    for (late, column, data_type, value) in [
        ("1.5,,,,,,", "id", "DOUBLE", "1.5"),
        ("007,,,,,,", "id", "VARCHAR", "007"),
        (
            "1,0.12345678901234567891,,,,,",
            "price",
            "DECIMAL(38,20)",
            "0.12345678901234567891",
        ),
        ("1,1_0,,,,,", "price", "VARCHAR", "1_0"),
        (
            "1,,2024-01-31 10:00:00,,,,",
            "day",
            "TIMESTAMP",
            "2024-01-31 10:00:00",
        ),
        (
            "1,,,2024-01-31 10:00:00+02,,,",
            "seen",
            "VARCHAR",
            "2024-01-31 10:00:00+02",
        ),
        ("1,,,,yes,,", "ok", "VARCHAR", "yes"),
        ("1,,,,,5,", "spare", "BIGINT", "5"),
    ] {
        assert_eq!(
            late_value(late, column),
            json!([[data_type, value]]),
            "{late}"
        );
    }
}

#[test]
fn late_rows_that_are_no_data_are_seen() {
    for late in [",,,,,,", HEADER.trim_end()] {
        assert_eq!(
            workspace_with(late).rows("t.csv", "SELECT count(*), min(id) FROM t"),
            json!([[ROWS + 1, -1]])
        );
    }
    workspace_with("1,,,,,,x,").fails("t.csv", &["line 4,802 has 8 fields"]);
}
