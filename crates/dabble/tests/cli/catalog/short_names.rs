//! Short names for the tables of files deep in a folder.

use super::*;

const STORED: &str = "Shared_Drive_Sales_Webshop_exports_refunds";

fn drive() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .write(
            "d/Shared Drive/Sales/Webshop/exports/refunds.csv",
            "id,amount\n1,5\n2,7\n",
        )
        .write("d/Shared Drive/Staff/people.csv", "name,desk\nAnn,3\n");
    workspace
}

#[test]
fn a_short_name_stands_for_its_table_and_for_nothing_else() {
    let workspace = drive();
    for (sql, rows) in [
        (
            "SELECT 'é', sum(refunds.amount) FROM refunds",
            json!([["é", 12]]),
        ),
        (
            "SELECT 'refunds' AS refunds FROM \"REFUNDS\" r JOIN refunds s USING (id) WHERE r.id = 1",
            json!([["refunds"]]),
        ),
        (
            "WITH refunds AS (FROM refunds WHERE id = 2) SELECT amount FROM refunds",
            json!([[7]]),
        ),
        (&format!("SELECT count(*) FROM {STORED}"), json!([[2]])),
    ] {
        let data = workspace
            .tool("run_sql", json!({"sql": sql}), &["-d", "d"])
            .json();
        assert_eq!(data["rows"], rows, "{sql}");
        // What is recorded must run anywhere.
        assert!(text(&data["sql"]).contains(STORED), "{data}");
    }
    for (sql, hint) in [
        ("FROM refund", "did you mean refunds?"),
        ("SELECT amont FROM refunds", "are refunds.amount"),
    ] {
        workspace
            .tool("run_sql", json!({"sql": sql}), &["-d", "d"])
            .fails(&[hint]);
    }
    let described = workspace
        .tool("run_sql", json!({"sql": "DESCRIBE refunds;"}), &["-d", "d"])
        .json();
    assert_eq!(described["row_count"], 2);
    let inspected = workspace
        .tool("inspect_data", json!({"table": "refunds"}), &["-d", "d"])
        .json();
    assert_eq!(inspected["tables"][0]["name"], STORED);
}

#[test]
fn a_scratch_table_hides_a_short_name_and_says_so() {
    let workspace = drive();
    let run = |arguments: Value| {
        let arguments = arguments.to_string();
        workspace
            .run(&["tool", "run_sql", &arguments, "-d", "d", "--session", "s"])
            .ok()
            .stdout
    };
    let saved = run(json!({"sql": "FROM refunds WHERE id = 1", "save_as": "refunds"}));
    assert!(saved.contains(&format!("now only {STORED}")), "{saved}");
    assert!(run(json!({"sql": "FROM refunds"})).starts_with("1 row"));
}
