//! `stat_test`, `forecast`, `explain_change` and `match_rows`: as tools, in questions, in replays and in reports.

use dabble_testing::Files;
use serde_json::{Value, json};

use crate::support::{Ran, Workspace, assert_says};

/// Twenty orders a day up to 12 July 2025. In June the West's amounts halve, and in March those of the North's web shop.
const SHOP: &str = "
    CREATE TABLE customers (customer_id INTEGER PRIMARY KEY, name VARCHAR, email VARCHAR);
    INSERT INTO customers SELECT i, md5(i::VARCHAR).translate('0123456789', 'ghijklmnop')[:9] || ' Ltd', 'c' || hash(i) || '@example.com' FROM range(60) t(i);
    INSERT INTO customers SELECT customer_id + 100, upper(name[:4] || name[6:]), email FROM customers WHERE customer_id < 4;
    CREATE TABLE orders AS
    SELECT i AS order_id, (i % 60)::INTEGER AS customer_id, DATE '2024-01-01' + (i // 20)::INTEGER AS placed,
           ['North', 'South', 'East', 'West'][1 + i % 4] AS region, ['web', 'store'][1 + i // 4 % 2] AS channel, i % 7 = 0 AS returned,
           ((80 + hash(i) % 40) * CASE WHEN strftime(placed, '%Y-%m') = '2025-06' AND region = 'West' THEN 0.5
              WHEN strftime(placed, '%Y-%m') = '2025-03' AND region = 'North' AND channel = 'web' THEN 0.1 ELSE 1 END)::DECIMAL(9, 2) AS revenue
    FROM range(11180) t(i)";
const MONTHS: &str = "SELECT strftime(placed, '%Y-%m') AS month, sum(revenue) AS revenue FROM orders GROUP BY ALL; -- all";

fn shop() -> Workspace {
    let workspace = Workspace::new();
    workspace.duckdb("shop.duckdb", SHOP);
    workspace
}

fn call(workspace: &Workspace, tool: &str, arguments: Value) -> Ran {
    workspace.tool(tool, arguments, &["-d", "shop.duckdb", "--session", "s"])
}

fn rows(workspace: &Workspace, sql: &str) -> Value {
    call(workspace, "run_sql", json!({"sql": sql})).json()["rows"].take()
}

fn explain(workspace: &Workspace, before: &str, after: &str, measure: &str) -> Ran {
    let arguments = json!({"sql": "FROM orders", "period": "placed", "before": before, "after": after, "value": "revenue", "measure": measure});
    call(workspace, "explain_change", arguments)
}

#[test]
fn a_test_warns_of_a_subject_with_several_rows_even_if_the_query_hides_it() {
    let workspace = shop();
    let test = |sql: &str| {
        call(
            &workspace,
            "stat_test",
            json!({"sql": sql, "test": "anova", "x": "region", "y": "revenue"}),
        )
        .json()
    };
    assert_says(
        &test("SELECT region, revenue FROM orders")["warnings"],
        "11,180 rows have only 60 values of customer_id",
    );
    let each = test("SELECT customer_id, region, avg(revenue) AS revenue FROM orders GROUP BY ALL");
    assert!(
        each["n"] == 60 && !each["warnings"].to_string().contains("subject"),
        "{each}"
    );
}

#[test]
fn totals_are_tested_as_the_cases_that_they_count() {
    let workspace = shop();
    let test = |sql: &str, count: Option<&str>| {
        call(
            &workspace,
            "stat_test",
            json!({"sql": sql, "test": "fisher", "x": "channel", "y": "returned", "count": count}),
        )
    };
    let totals = "SELECT channel, returned, count(*) AS n FROM orders GROUP BY ALL";
    assert_eq!(
        test(totals, Some("n")).json()["p_value"],
        test("FROM orders", None).json()["p_value"]
    );
    test(totals, None).fails(&["too little data", "`count`"]);
}

#[test]
fn a_forecast_sees_from_the_rows_behind_its_months_that_the_last_is_incomplete() {
    let workspace = shop();
    let found = call(&workspace, "forecast", json!({"sql": MONTHS, "time": "month", "value": "revenue", "periods": 2, "save_as": "next"})).json();
    assert_says(
        &found["warnings"],
        "Jul 2025, is incomplete: its rows stop on 2025-07-12",
    );
    assert_eq!(
        rows(
            &workspace,
            "SELECT time, low < forecast AND forecast < high AND forecast BETWEEN 50000 AND 65000 FROM next"
        ),
        json!([["2025-08-01", true], ["2025-09-01", true]])
    );
    let each = json!({"sql": "FROM orders", "time": "placed", "value": "revenue", "series": "region", "step": "week", "periods": 3, "save_as": "next"});
    assert_eq!(
        call(&workspace, "forecast", each).json()["series"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    assert_eq!(
        rows(
            &workspace,
            "SELECT count(DISTINCT series), count(*) FROM next"
        ),
        json!([[4, 12]])
    );
}

#[test]
fn a_change_is_traced_to_a_segment_or_a_pair_and_its_parts_add_up() {
    let workspace = shop();
    for (before, after, measure, segment) in [
        ("2025-04", "2025-06", "sum", "West"),
        ("2025-01", "2025-03", "sum", "North & web"),
        ("2025-05", "2025-06", "average", "West"),
    ] {
        let found = explain(&workspace, before, after, measure).json();
        assert_eq!(found["drivers"][0]["value"], segment, "{found}");
        let function = if measure == "sum" { "sum" } else { "avg" };
        let of = |month: &str| {
            format!("{function}(revenue) FILTER (strftime(placed, '%Y-%m') = '{month}')")
        };
        let gap = format!(
            "SELECT abs({} - {} - (SELECT sum(change) FROM explain_change)) < 1e-6 FROM orders",
            of(after),
            of(before)
        );
        assert_eq!(rows(&workspace, &gap), json!([[true]]));
    }
    assert_says(
        &explain(&workspace, "2025-06", "2025-07", "sum").json()["warnings"],
        "span 12 days",
    );
    explain(&workspace, "2025", "2025-06", "sum").fails(&["overlap"]);
    explain(&workspace, "2023", "2025", "sum").fails(&["no row has placed \"2023\"", "2024-01-01"]);
}

#[test]
fn duplicates_are_saved_by_key_and_the_overview_tells_of_them() {
    let workspace = shop();
    let found = call(
        &workspace,
        "match_rows",
        json!({"table": "customers", "key": "customer_id", "save_as": "same"}),
    )
    .json();
    assert!(
        found["clusters"] == 60 && found["samples"][0]["rows"][1][0] == 100,
        "{found}"
    );
    assert_eq!(
        rows(
            &workspace,
            "SELECT count(*), count(DISTINCT (customer_id % 100, cluster)) FROM same"
        ),
        json!([[64, 60]])
    );
    call(
        &workspace,
        "match_rows",
        json!({"table": "orders", "key": "region", "save_as": "same"}),
    )
    .fails(&["region is no key"]);
    let overview = workspace
        .run(&["tool", "inspect_data", "{}", "-d", "shop.duckdb"])
        .ok()
        .stdout;
    assert!(
        overview.contains("4 of 64 rows tried seem to be duplicates"),
        "{overview}"
    );
}

#[test]
fn the_built_in_planner_asks_each_and_each_replays() {
    let workspace = shop();
    for (question, said) in [
        ("Forecast revenue for the next 3 months", "for Oct 2025"),
        (
            "How many orders will we have next week?",
            "The forecast of orders is 140 for 2025-07-14",
        ),
        (
            "Why did revenue drop in June?",
            "What stands out is region = West",
        ),
        ("Why did revenue rise in June 2025?", "It did not rise."),
        (
            "Is the difference in revenue between West and South significant?",
            "Welch's t-test on 5,590 cases",
        ),
        (
            "Is the difference in return rate between web and store significant?",
            "chi-square",
        ),
        ("Why did revenue drop from May to June?", "in May 2025 to"),
        (
            "Is revenue significantly lower in West than in South?",
            "Welch's t-test on 5,590 cases",
        ),
        ("Forecast revenue for next year", "for Jul 2026"),
        ("Find duplicate customers", "4 are duplicates"),
        ("Find duplicate orders", "Nothing matches"),
    ] {
        assert_says(
            &workspace
                .run(&["ask", question, "-d", "shop.duckdb", "--json"])
                .json()["answer"],
            said,
        );
        let replayed = workspace.run(&["runs", "replay", "last", "--json"]).json();
        assert!(
            replayed["steps"]
                .as_array()
                .unwrap()
                .iter()
                .all(|step| step["verdict"] == "same")
                && replayed["same"] != 0,
            "{replayed}"
        );
    }
    let unclear = workspace
        .run(&[
            "ask",
            "Is the difference between West and South significant?",
            "-d",
            "shop.duckdb",
        ])
        .exits(3, &[]);
    assert!(
        unclear
            .stdout
            .contains("could mean any of returned, revenue"),
        "{unclear:?}"
    );
}

#[test]
fn it_finds_a_cause_in_a_table_whose_join_nobody_declared_and_keeps_namesakes_apart() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "shop.duckdb",
        "CREATE TABLE customers AS SELECT i AS customer_id, ['Ann Lee', 'Ann Lee', 'Bo Park'][i + 1] AS name, ['Chile', 'Peru', 'Peru'][i + 1] AS country FROM range(3) t(i);
         CREATE TABLE orders AS SELECT i AS order_id, i % 3 AS customer_id, DATE '2024-01-01' + (i // 9)::INTEGER AS placed,
           if(month(placed) = 12 AND customer_id = 0, 10, 100) AS amount FROM range(3294) t(i)",
    );
    let ask = |question: &str| workspace.run(&["ask", question, "-d", "shop.duckdb", "--json"]);
    assert_says(
        &ask("why did amount drop in December").json()["answer"],
        "country = Chile",
    );
    let rows =
        &ask("forecast average amount by customer for the next month").json()["result"]["rows"];
    assert!(
        rows.as_array().unwrap().len() == 3 && rows[1][2].as_f64() == Some(100.0),
        "{rows}"
    );
    ask("is the difference in maximum amount between Chile and Peru significant").exits(3, &[]);
}

#[test]
fn dates_that_are_whole_numbers_go_on_as_dates() {
    let workspace = shop();
    let sql = "SELECT strftime(placed, '%Y%m')::INTEGER AS month, sum(revenue) AS revenue FROM orders WHERE year(placed) = 2024 GROUP BY ALL";
    let found = call(
        &workspace,
        "forecast",
        json!({"sql": sql, "time": "month", "value": "revenue", "periods": 1}),
    )
    .json();
    assert_eq!(found["rows"][0][0], 202_501);
}

#[test]
fn a_report_gives_an_analysis_its_parameters_and_a_change_warns_of_missing_days() {
    let workspace = shop();
    let block = r#"{"sql": "FROM orders WHERE placed NOT BETWEEN '2025-06-10' AND '2025-06-19'", "period": "placed", "before": "2025-05", "after": "{{ $month }}", "value": "revenue"}"#;
    workspace.write(
        "why.md",
        format!("```explain_change why\n{block}\n```\n\n```forecast\nonly code\n```"),
    );
    workspace
        .run(&[
            "report",
            "why.md",
            "-d",
            "shop.duckdb",
            "--param",
            "month=2025-06",
            "--out",
            "why.xlsx",
        ])
        .exits(0, &["2025-06 has no rows for 10 days in a row"]);
}

#[test]
fn a_replay_on_other_data_finds_a_changed_test() {
    let workspace = shop();
    workspace.duckdb("later.duckdb", &SHOP.replace("0.5", "0.6"));
    workspace
        .run(&[
            "ask",
            "Is the difference in revenue between West and South significant?",
            "-d",
            "shop.duckdb",
        ])
        .ok();
    assert_eq!(
        workspace
            .run(&["runs", "replay", "last", "-d", "later.duckdb", "--json"])
            .json()["changed"],
        1
    );
}

#[test]
fn a_column_called_forecast_stays_a_column() {
    let workspace = Workspace::new();
    workspace.write("plan.csv", "team,forecast\nred,5\nblue,7\n");
    let report = workspace
        .run(&["ask", "total forecast", "-d", "plan.csv", "--json"])
        .json();
    assert_eq!(report["result"]["rows"], json!([[12]]));
}

#[test]
fn a_run_with_an_analysis_exports_as_a_report_that_runs() {
    let workspace = shop();
    workspace
        .run(&[
            "ask",
            "Why did revenue drop in June 2025?",
            "-d",
            "shop.duckdb",
        ])
        .ok();
    workspace
        .run(&["runs", "export", "last", "--out", "why.md"])
        .ok();
    workspace
        .run(&["report", "why.md", "-d", "shop.duckdb", "--out", "why.html"])
        .ok();
    let page = std::fs::read_to_string(workspace.path("why.html")).unwrap();
    assert!(
        page.contains("What stands out is region = West") && page.contains("Assumed:"),
        "{page}"
    );
}
