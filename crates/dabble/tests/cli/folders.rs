//! What a folder's warnings and companions come to in answers, saved datasets and exports.

use dabble_testing::Files;
use serde_json::{Value, json};

use crate::support::Workspace;

fn folder() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .write("d/visits.csv", "day,n\n01/02/2024,5\n03/04/2024,6\n")
        .write("d/towns/north.csv", "town,people\nA,1\nB,2\n")
        .write("d/towns/south.csv", "town,people\nC,4\n");
    workspace
}

fn warnings(workspace: &Workspace, data: &[&str], sql: &str) -> Value {
    workspace.tool("run_sql", json!({"sql": sql}), data).json()["warnings"].take()
}

#[test]
fn a_warning_comes_back_with_the_answers_that_may_depend_on_it() {
    let workspace = folder();
    let count = |sql| {
        warnings(&workspace, &["-d", "d"], sql)
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(count("SELECT count(DISTINCT v.\"DAY\") FROM visits v"), 1);
    assert_eq!(count("FROM visits"), 1);
    assert_eq!(count("SELECT count(*), sum(n) FROM visits"), 0);
    assert_eq!(count("FROM towns"), 0);
    workspace
        .run(&["sql", "-d", "d", "SELECT min(day) FROM visits"])
        .exits(0, &["warning: visits: column day is ambiguous"]);

    workspace
        .write("d/cut.json", "[{\"a\": ")
        .write("other.csv", "n\n1\n");
    workspace.run(&["load", "d", "--name", "kept"]).ok();
    let both = ["-d", "kept", "-d", "other.csv"];
    assert!(
        warnings(&workspace, &both, "FROM kept_towns")
            .to_string()
            .contains("cut.json")
    );
    assert!(
        warnings(&workspace, &both, "FROM kept_visits")
            .to_string()
            .contains("ambiguous")
    );
    assert_eq!(warnings(&workspace, &both, "FROM other"), json!([]));
    workspace
        .run(&["ask", "how many towns are there?", "-d", "d"])
        .exits(0, &["cut.json"]);
}

#[test]
fn strict_fails_as_a_file_alone_does() {
    let workspace = folder();
    workspace.run(&["load", "d"]).ok();
    workspace.run(&["load", "d", "--strict"]).fails(&[
        "d/visits.csv: column day is ambiguous",
        "`?visits.csv:dates=dmy`",
    ]);
}

#[test]
fn a_planner_gives_options_to_a_source_that_it_has() {
    for source in [
        "d?visits.csv:dates=dmy",
        "d/visits.csv?dates=dmy",
        "visits.csv?dates=dmy",
        "d?dates=dmy",
    ] {
        let workspace = folder();
        workspace.write("other.csv", "n\n1\n");
        let start = ["--session", "s", "-d", "d", "-d", "other.csv"];
        workspace
            .tool("connect_datalake", json!({"source": source}), &start)
            .ok();
        let sql = json!({"sql": "SELECT min(day), min(other.n) FROM d_visits, other"});
        let result = workspace.tool("run_sql", sql, &["--session", "s"]).json();
        assert_eq!(result["rows"], json!([["2024-02-01", 1]]), "{source}");
    }
}

#[test]
fn a_companion_lasts_through_saving_and_exporting() {
    let workspace = folder();
    workspace
        .run(&["load", "d", "--name", "kept", "--out", "out.duckdb"])
        .ok();
    for data in ["s=kept", "s=out.duckdb"] {
        assert_eq!(
            workspace.rows(
                data,
                "SELECT file, sum(people) FROM s_towns_by_file GROUP BY 1 ORDER BY 1"
            ),
            json!([["towns/north.csv", 3], ["towns/south.csv", 4]])
        );
    }
    for data in ["s=kept", "s=out.duckdb"] {
        assert_eq!(workspace.load(data)["tables"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_question_about_a_table_that_is_left_out_is_told_why() {
    let workspace = folder();
    workspace
        .write("d/sales.json", "[{\"a\": ")
        .run(&["load", "d"])
        .ok();
    workspace
        .run(&["sql", "FROM sales", "-d", "d"])
        .fails(&["cannot read sales.json"]);
    let declined = workspace.run(&["ask", "total of all sales", "-d", "d", "--json"]);
    assert!(declined.stdout.contains("cannot read sales.json"));
}
