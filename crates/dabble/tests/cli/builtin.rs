//! The built-in planner: what it answers, and what it must decline. The questions are model-written.

use dabble_testing::Files;
use serde_json::Value;

use crate::support::{Workspace, parse};

const SHOP: &str = "
    CREATE TABLE countries (code TEXT PRIMARY KEY, name TEXT, continent TEXT);
    INSERT INTO countries VALUES ('FR', 'France', 'Europe'), ('NZ', 'New Zealand', 'Oceania'), ('ES', 'Spain', 'Europe');
    CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, age INTEGER, email TEXT, country_code TEXT REFERENCES countries);
    INSERT INTO customers VALUES (1, 'C1', 30, 'c1@example.com', 'FR'), (2, 'C2', 45, NULL, 'FR'),
        (3, 'C3', 21, '', 'NZ'), (4, 'C4', 60, 'c4@example.com', 'ES');
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, order_date DATE, status TEXT, amount REAL);
    INSERT INTO orders VALUES (1, 1, '2023-12-31', 'paid', 10), (2, 1, '2024-01-15', 'paid', 20), (3, 1, '2024-03-02', 'Refunded', 30),
        (4, 2, '2024-03-20', 'paid', 100), (5, 3, '2025-01-01', 'refunded', 100);
    CREATE TABLE employees (first_name TEXT, last_name TEXT, title TEXT, salary REAL, remote TEXT, is_retired INTEGER);
    INSERT INTO employees VALUES ('E', 'One', 'Clerk', 0.1, 'Yes', 1), ('E', 'Two', 'Clerk', 0.2, 'Yes', 0),
        ('E', 'Three', 'Clerk', 5, 'No', 0), ('E', 'Four', 'Clerk', 6, 'yes', 0);
    CREATE TABLE purchases (buyer TEXT, state TEXT);
    INSERT INTO purchases VALUES ('B1', 'kept'), ('B1', 'returned'), ('B2', 'kept');
    CREATE TABLE flights (origin TEXT, destination TEXT, seats TEXT);
    INSERT INTO flights VALUES ('CDG', 'MAD', '90'), ('MAD', 'CDG', '180'), ('MAD', 'AKL', 'many');";

/// A question, and its rows.
const ANSWERED: &str = r#"
How many orders are there? | [[5]]
how many customers are older than 30 | [[2]]
What is the average, minimum and maximum age of customers? | [[39.0, 21, 60]]
What is the total amount of paid orders? | [[130.0]]
How many refunded orders are there? | [[2]]
How many orders are not paid? | [[2]]
How many orders have an amount between 20 and 30? | [[2]]
Count the orders with an amount of $100 or more | [[2]]
How many orders have an amount under 15 or over 50? | [[3]]
How many orders were placed in 2024? | [[3]]
How many orders in March 2024? | [[2]]
How many orders after 2024? | [[1]]
Number of orders per year | [[2023, 1], [2024, 3], [2025, 1]]
How many distinct continents are there? | [[2]]
List the names and ages of customers sorted by age in descending order | [["C4", 60], ["C2", 45], ["C1", 30], ["C3", 21]]
Top 2 customers by age | [["C4", 60], ["C2", 45]]
What is the name of the youngest customer? | [["C3"]]
Which customers are above the average age? | [["C2"], ["C4"]]
How many customers have no email? | [[2]]
What is the amount of order 3? | [[30.0]]
Total amount of orders by continent | [["Europe", 160.0], ["Oceania", 100.0]]
How many customers are from New Zealand? | [[1]]
How many customers are in France or Spain? | [[3]]
Which customer has the most orders, and how many does it have? | [["C1", 3]]
Which country has the highest total amount? | [["France"]]
Which customers have no orders? | [["C4"]]
How many customers have at least 2 orders? | [[1]]
What is the average age of customers with paid orders? | [[37.5]]
What are the ids of the orders with the highest amount? | [[4], [5]]
Show the country whose total amount is the lowest? | [["New Zealand"]]
List each customer's name and age with age over 50 | [["C4", 60]]
List the orders and their amounts with an amount over 50 | [[4, 100.0], [5, 100.0]]
How many remote employees are there? | [[3]]
How many employees are not remote? | [[1]]
How many employees retired? | [[1]]
Which employee has the highest salary? | [["E", "Four"]]
Who has the lowest salary? | [["E", "One"]]
How many flights have origin MAD? | [[2]]
Names of countries whose name starts with "new" | [["New Zealand"]]"#;

/// A question, and a piece of the reason.
const DECLINED: &str = r#"
How many orders were cancelled? | "cancelled"
How many customers like orders? | "like"
How many flights from MAD? | could mean any of flights.origin, flights.destination
What is the total seats of flights? | does not fit
What is the amount by status? | what to give for each group
Which status has the highest amount? | several rows
Which customer has the fewest orders? | those that have none
How many orders are paid and over 15 or refunded? | "
How many flights do customers have? | no sure way to join
Are there any orders in 2024? | how many, what or which
What is the average number of orders per customer? | cannot
Which buyers have no returned purchases? | several at once
Which buyers have kept and returned purchases? | several at once
How many title employees are there? | what employees.title does
How many employees have no remote? | holds yes and no
How many orders before 03/04/2024? | 2024-03-01
Why? | "Why""#;

fn ask(workspace: &Workspace, question: &str) -> (Option<i32>, Value) {
    let ran = workspace.run(&["ask", question, "-d", "shop.db", "--json"]);
    (ran.status, parse(&ran.stdout))
}

fn cases(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.trim()
        .lines()
        .map(|line| line.split_once(" | ").unwrap())
}

#[test]
fn it_answers_what_it_can_account_for() {
    let workspace = Workspace::new();
    workspace.sqlite("shop.db", SHOP);
    let mut wrong = Vec::new();
    for (question, rows) in cases(ANSWERED) {
        let (_, mut report) = ask(&workspace, question);
        if report["queries"]
            .as_array()
            .unwrap()
            .last()
            .is_some_and(|query| !query["sql"].as_str().unwrap().contains("\nORDER BY"))
        {
            report["result"]["rows"]
                .as_array_mut()
                .into_iter()
                .for_each(|rows| rows.sort_by_key(Value::to_string));
        }
        if report["result"]["rows"] != parse(rows) || !report["reading"].is_string() {
            wrong.push(format!(
                "{question}: {} {}",
                report["answer"], report["reading"]
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn it_declines_rather_than_guess() {
    let workspace = Workspace::new();
    workspace.sqlite("shop.db", SHOP);
    let mut wrong = Vec::new();
    for (question, reason) in cases(DECLINED) {
        let (status, report) = ask(&workspace, question);
        if status != Some(3)
            || !report["answer"].as_str().unwrap().contains(reason)
            || !report["hint"].to_string().contains("dabble setup")
        {
            wrong.push(format!("{question}: {}", report["answer"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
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
        "0.3"
    );
}
