//! The warnings on results.

use super::*;

/// Each line is a query, a tab, and a part of its one warning; or a query alone, which must get none.
#[test]
fn warnings_fire_on_evidence_alone() {
    let workspace = shop();
    let wrong = include_str!("checks.tsv").lines().filter_map(|line| {
        let (sql, expected) = line
            .split_once('\t')
            .map_or((line, None), |(sql, expected)| (sql, Some(expected)));
        let warnings = each(
            &call(&workspace, "run_sql", json!({"sql": sql}))["warnings"],
            |warning| text(warning).to_owned(),
        );
        let is_right = match (expected, &warnings[..]) {
            (Some(expected), [warning]) => warning.contains(expected),
            (expected, warnings) => expected.is_none() && warnings.is_empty(),
        };
        (!is_right).then(|| format!("{line}\n  {warnings:?}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_query_that_replaces_its_own_input_is_not_judged_by_its_output() {
    let workspace = shop();
    let session = ["-d", "d.duckdb", "--session", "s"];
    for sql in [
        "SELECT 'old' AS state",
        "SELECT 'new' AS state FROM kept WHERE state = 'old'",
    ] {
        let saved = workspace
            .tool("run_sql", json!({"sql": sql, "save_as": "kept"}), &session)
            .json();
        assert_eq!(
            (&saved["row_count"], &saved["warnings"]),
            (&json!(1), &json!([]))
        );
    }
}

#[test]
fn the_order_of_a_composite_key_changes_no_warning() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE p AS SELECT i AS id, if(i < 3, i, NULL) AS sub FROM range(10) t(i); CREATE TABLE c AS FROM p",
    );
    let sql = "SELECT max(p.id) FROM p JOIN c ON p.id = c.id AND p.sub = c.sub";
    assert_eq!(
        call(&workspace, "run_sql", json!({"sql": sql}))["warnings"],
        json!([])
    );
}
