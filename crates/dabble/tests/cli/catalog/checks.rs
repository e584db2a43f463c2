//! The warnings on results.

use super::*;

#[test]
fn warnings_fire_on_evidence_alone() {
    assert_warnings(&shop(), "d.duckdb", include_str!("checks.tsv"));
}

#[test]
fn each_hazard_is_named_and_its_safe_twin_is_not() {
    let workspace = Workspace::new();
    workspace.write("shop.sql", include_str!("hazards.sql"));
    assert_warnings(&workspace, "shop.sql", include_str!("hazards.tsv"));
}

#[test]
fn an_offset_is_warned_of_where_it_moves_a_row_to_another_period() {
    let workspace = Workspace::new();
    workspace.write(
        "paid.csv",
        "at_,total\n2024-03-10 09:00:00-04:00,5\n2024-03-31 22:15:00-04:00,30\n",
    );
    workspace.write(
        "paid.jsonl",
        r#"{"at_": "2024-03-10T09:00:00-04:00", "total": 5} {"at_": "2024-03-31T22:15:00-04:00", "total": 30}"#,
    );
    let moved = "SELECT sum(total) FROM paid WHERE month(at_) = 3\toffset -04:00";
    assert_warnings(&workspace, "paid.jsonl", moved);
    let cases = [
        moved,
        "SELECT sum(total) FROM paid WHERE at_ < '2024-04-01'\tthe query gives 35",
        "SELECT sum(total) FROM paid WHERE year(at_) = 2024",
        "SELECT sum(total) FROM paid WHERE day(at_ + INTERVAL '-04:00') = 31",
        "SELECT sum(total) FROM paid WHERE at_ < '2024-04-01 00:00:00-04:00'",
    ];
    assert_warnings(&workspace, "paid.csv", &cases.join("\n"));
}

#[test]
fn lineage_is_followed_through_many_ctes_that_each_mix_their_columns() {
    let steps = (1..=40).map(|at| {
        format!(
            "c{at} AS (SELECT (a + b) / 2 AS a, (a - b) / 2 AS b FROM c{})",
            at - 1
        )
    });
    let sql = format!(
        "WITH c0 AS (SELECT total AS a, total AS b FROM orders), {} SELECT sum(a) FROM c40",
        steps.collect::<Vec<_>>().join(", ")
    );
    assert_eq!(
        call(&shop(), "run_sql", json!({"sql": sql}))["warnings"],
        json!([])
    );
}

#[test]
fn a_tie_names_a_row_that_was_left_out() {
    let sql = "SELECT customer_id FROM orders GROUP BY 1 ORDER BY count(*) DESC LIMIT 14";
    let found = call(&shop(), "run_sql", json!({"sql": sql}));
    let shown = each(&found["rows"], |row| row[0].to_string());
    let left_out = (1..=15)
        .find(|id| !shown.contains(&id.to_string()))
        .unwrap();
    assert!(
        text(&found["warnings"][0]).ends_with(&format!("such as ({left_out})")),
        "{found}"
    );
}

/// Each line is a query, a tab, and a part of its one warning; or a query alone, which must get none.
fn assert_warnings(workspace: &Workspace, data: &str, cases: &str) {
    let wrong = cases.lines().filter_map(|line| {
        let (sql, expected) = line
            .split_once('\t')
            .map_or((line, None), |(sql, expected)| (sql, Some(expected)));
        let warnings = each(
            &workspace
                .tool("run_sql", json!({"sql": sql}), &["-d", data])
                .json()["warnings"],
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

#[test]
fn groups_that_differ_only_in_case_or_spaces_are_warned_of() {
    let workspace = Workspace::new();
    workspace.write(
        "sales.csv",
        "shop,till,amount\nHarbour,a1B,50\nHarbour,a1b,41\nharbour,a1B,2\nMarket,c2,30\n",
    );
    let titles =
        "FROM (SELECT 'no. ' || n AS title, n FROM range(2000) t(n) UNION ALL SELECT 'No. 5', 5)";
    let cases = [
        "SELECT shop, sum(amount) FROM sales GROUP BY 1 ORDER BY 2 LIMIT 1\t'Harbour' (2 rows) and 'harbour' (1 row)",
        "SELECT count(DISTINCT shop) FROM sales\tcount as two values",
        "SELECT DISTINCT shop FROM sales\tuse lower(trim(shop))",
        "SELECT lower(trim(shop)), sum(amount) FROM sales GROUP BY ALL",
        "SELECT shop, sum(amount) FROM sales WHERE amount > 10 GROUP BY ALL",
        "SELECT till, sum(amount) FROM sales GROUP BY ALL",
        &format!("SELECT title, sum(n) {titles} GROUP BY ALL ORDER BY 2 DESC LIMIT 1"),
        &format!("SELECT title, sum(n) {titles} GROUP BY ALL HAVING sum(n) = 5\t'No. 5'"),
    ];
    assert_warnings(&workspace, "sales.csv", &cases.join("\n"));
}
