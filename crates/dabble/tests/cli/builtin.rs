//! The built-in planner: what it answers, and what it must decline. The questions are model-written.

use dabble_testing::Files;
use serde_json::Value;

use crate::support::{Workspace, parse};

const SHOP: &str = include_str!("builtin/shop.sql");
const EXPORT: &str = include_str!("builtin/export.csv");

fn ask(workspace: &Workspace, question: &str) -> (Option<i32>, Value) {
    let ran = workspace.run(&["ask", question, "-d", "shop.db", "--json"]);
    (ran.status, parse(&ran.stdout))
}

/// A case is a question and, after a bar, one of: its rows; `declines` and a piece of the reason; `offers` and the first
/// suggestions; `draws` and the kind of chart. One that starts with `+` follows on from the one before.
pub fn assert_cases(workspace: &Workspace, data: &str, cases: &str) {
    let mut wrong = Vec::new();
    let mut session = 0;
    for line in cases
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (question, expected) = line.split_once(" | ").unwrap();
        session += usize::from(!question.starts_with('+'));
        let question = question.trim_start_matches("+ ");
        let ran = workspace.run(&[
            "ask",
            question,
            "-d",
            data,
            "--json",
            "--session",
            &format!("s{session}"),
        ]);
        let report = parse(&ran.stdout);
        let answer = report["answer"].as_str().unwrap();
        let is_declined =
            ran.status == Some(3) && report["hint"].to_string().contains("dabble setup");
        let is_right = match expected.split_once(' ') {
            Some(("declines", reason)) => is_declined && answer.contains(reason),
            Some(("offers", all)) => {
                is_declined
                    && all
                        .split(" | ")
                        .enumerate()
                        .all(|(at, one)| report["suggestions"][at] == one)
            }
            Some(("draws", kind)) => answer.contains(kind) && report["charts"][0].is_object(),
            _ => rows_of(&report) == parse(expected) && report["reading"].is_string(),
        };
        if !is_right {
            wrong.push(format!(
                "{line}\n  {answer} {} {} {}",
                report["result"]["rows"], report["reading"], report["suggestions"]
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Sorted, where the query leaves their order open or they tie.
fn rows_of(report: &Value) -> Value {
    let mut rows = report["result"]["rows"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    let is_ordered = report["queries"][0]["sql"]
        .as_str()
        .is_some_and(|sql| sql.contains("\nORDER BY"));
    if !is_ordered || rows.iter().all(|row| row.get(1) == rows[0].get(1)) {
        rows.sort_by_key(Value::to_string);
    }
    rows.into()
}

#[test]
fn it_reads_questions_on_joined_tables() {
    let workspace = Workspace::new();
    workspace.sqlite("shop.db", SHOP);
    assert_cases(&workspace, "shop.db", include_str!("builtin/shop.txt"));
}

#[test]
fn it_finds_the_orders_in_an_export_of_their_lines() {
    let workspace = Workspace::new();
    workspace.write("export.csv", EXPORT);
    assert_cases(&workspace, "export.csv", include_str!("builtin/export.txt"));
}

#[test]
fn it_adds_up_a_stock_only_within_one_month() {
    let workspace = Workspace::new();
    workspace.write("figures.csv", include_str!("builtin/monthly.csv"));
    assert_cases(
        &workspace,
        "figures.csv",
        include_str!("builtin/monthly.txt"),
    );
}

#[test]
fn it_answers_in_a_sentence() {
    let workspace = Workspace::new();
    workspace.write("export.csv", EXPORT);
    for (question, sentence) in [
        (
            "how many orders in the North",
            "There are 2 orders where region is 'North'.",
        ),
        ("average shipping", "The average shipping is 6."),
        (
            "which customer placed the most orders",
            "Alder Labs has the most orders: 3.",
        ),
        (
            "qty by region",
            "Across 2 regions, the total qty ranges from 6 (North) to 12 (South).",
        ),
        (
            "what share of orders were refunded",
            "The share of orders where status is 'refunded' is 20%: 1 of 5.",
        ),
        (
            "order growth in 2025",
            "The number of orders fell by 33.3%, from 3 in 2024 to 2 in 2025.",
        ),
        (
            "qty in 2019",
            "There is no value where order date is in 2019. The dates in export.Order Date run from 2024-01-10 to 2025-02-01.",
        ),
    ] {
        let report = workspace
            .run(&["ask", question, "-d", "export.csv", "--json"])
            .json();
        assert_eq!(report["answer"], sentence);
    }
}

#[test]
fn a_figure_is_not_claimed_for_a_group_that_has_none() {
    let workspace = Workspace::new();
    workspace.write(
        "sales.csv",
        "region,qty\nNorth,2\nNorth,4\nSouth,\nEast,6\n",
    );
    let report = workspace.run(&["ask", "qty by region", "-d", "sales.csv", "--json"]);
    assert_eq!(
        report.json()["answer"],
        "Across 3 regions, the total qty is 6 for each that has one."
    );
}

#[test]
fn a_join_that_nobody_declared_is_used_only_if_it_is_sure() {
    let outcome = |known: u32| {
        let workspace = Workspace::new();
        workspace.duckdb("shop.db", &format!(
            "CREATE TABLE customers AS SELECT i AS customer_id, 'town ' || i % 3 AS city FROM range({known}) t(i);
             CREATE TABLE orders AS SELECT i % 20 AS customer_id, i AS amount FROM range(60) t(i)"
        ));
        ask(&workspace, "What is the total amount by city?").1["answer"].to_string()
    };
    assert!(outcome(20).contains("Across 3 cities"));
    assert!(outcome(14).contains("no sure way to join"));
}

#[test]
fn it_plots_and_models() {
    let workspace = Workspace::new();
    let rows = "SELECT range % 7 AS rooms, ['north', 'south'][range % 2 + 1] AS area, 100.5 * rooms + range % 3 AS price FROM range(300)";
    workspace.duckdb("shop.db", &format!("CREATE TABLE houses AS {rows}"));
    let (_, chart) = ask(&workspace, "Plot price by area");
    assert_eq!(
        (&chart["answer"], &chart["result"]["columns"]),
        (
            &parse(r#""Here is the bar chart.""#),
            &parse(r#"["area", "avg_price"]"#)
        )
    );
    assert_eq!(chart["charts"].as_array().unwrap().len(), 1);
    assert_eq!(
        ask(&workspace, "plot price against rooms").1["answer"],
        "Here is the scatter chart."
    );
    assert_eq!(
        ask(&workspace, "What drives the price of houses?").1["result"]["rows"][0][0],
        "rooms"
    );
    let predicted = ask(&workspace, "Predict price").1["result"].take();
    assert_eq!(
        (
            predicted["columns"][3].as_str(),
            predicted["rows"].as_array().unwrap().len()
        ),
        (Some("prediction"), 300)
    );
    assert_eq!(ask(&workspace, "Predict price by area").0, Some(3));
}

#[test]
fn the_shipped_example_joins_its_two_systems() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/shop");
    let workspace = Workspace::new();
    let report = workspace
        .run(&[
            "ask",
            "What is the total amount of paid orders by country?",
            "-d",
            example,
            "--json",
        ])
        .json();
    let sql = "SELECT country, sum(amount) FROM sales_orders JOIN crm_customers USING (customer_id) WHERE status = 'paid' GROUP BY 1 ORDER BY 1";
    assert_eq!(report["result"]["rows"], workspace.rows(example, sql));
}

#[test]
fn it_follows_descriptions_codes_and_undeclared_joins() {
    let workspace = Workspace::new();
    workspace.write(
        "people.sql",
        "CREATE TABLE member (member_id text, c7 text); INSERT INTO member VALUES ('m_101', 'G'), ('m_102', 'S'), ('m_103', 'G');
         COMMENT ON COLUMN member.c7 IS 'Plan. G = gold; S = silver.';",
    );
    workspace.bson(
        "payments.bson",
        [101, 101, 102, 103].map(
            |id| bson::doc! {"member_id": format!("m_{id}"), "fee": id, "paid_at": "March 3, 2024"},
        ),
    );
    let rows = |question| {
        workspace
            .run(&[
                "ask",
                question,
                "-d",
                "people.sql",
                "-d",
                "payments.bson",
                "--json",
            ])
            .json()["result"]["rows"]
            .to_string()
    };
    assert_eq!(rows("Total fee by plan"), r#"[["G",305],["S",102]]"#);
    assert_eq!(rows("How many gold members are there?"), "[[2]]");
    assert_eq!(rows("How many payments were made in 2024?"), "[[4]]");
}

#[test]
fn an_answer_has_no_floating_point_noise() {
    let workspace = Workspace::new();
    workspace.sqlite("shop.db", SHOP);
    assert_eq!(
        ask(
            &workspace,
            "What is the total salary of employees with a salary under 1?"
        )
        .1["answer"],
        "The total salary where salary is under 1 is 0.3."
    );
}

#[test]
fn a_word_means_its_own_column_and_not_a_part_of_another_name() {
    let workspace = Workspace::new();
    workspace.sqlite("shop.db", include_str!("builtin/namesakes.sql"));
    assert_cases(&workspace, "shop.db", include_str!("builtin/namesakes.txt"));
}

#[test]
fn the_total_of_a_table_that_is_called_expenses_in_its_project_is_no_count() {
    let workspace = Workspace::new();
    workspace.write("p/ledger.csv", "id,amount,vat\n1,10.5,1.5\n2,20,2\n");
    workspace.write(
        "p/dabble.toml",
        "version = 1\n[sources]\nledger = 'ledger.csv'\n[tables.ledger]\nsynonyms = ['expenses']\n",
    );
    assert_cases(
        &workspace,
        "p",
        "total expenses | [[30.5]]\nhow many expenses | [[2]]",
    );
}
