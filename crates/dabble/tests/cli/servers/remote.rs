//! What is learnt of remote tables from samples, on each kind of server.

use dabble_testing::Files;
use serde_json::{Value, json};

use super::support::{MySql, Postgres, Trino};
use crate::support::Workspace;

/// `orders` and `customers` are larger than a sample, and the last orders are unlike the first.
const SHOP: &str = "
    CREATE TABLE digits (d int); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
    CREATE TABLE regions (id int PRIMARY KEY, name varchar(9)); INSERT INTO regions VALUES (0, 'North'), (1, 'South');
    CREATE TABLE customers (id int PRIMARY KEY, region_id int, FOREIGN KEY (region_id) REFERENCES regions (id));
    INSERT INTO customers SELECT n, n % 2 FROM (SELECT a.d + b.d * 10 + c.d * 100 + e.d * 1000 + f.d * 10000 AS n
        FROM digits a, digits b, digits c, digits e, digits f WHERE f.d < 3) t ORDER BY n;
    CREATE TABLE orders (id int PRIMARY KEY, customer_id int, status varchar(9), amount decimal(9,2), placed date);
    INSERT INTO orders SELECT id, 29999 - id, CASE WHEN id % 3 = 0 THEN 'paid' WHEN id < 20000 THEN 'open' ELSE 'lost' END,
        id % 7 + 0.25, CASE WHEN id < 15000 THEN DATE '2023-03-05' ELSE DATE '2024-05-06' END FROM customers ORDER BY id;
    DROP TABLE digits";

const QUESTIONS: [&str; 9] = [
    "How many orders are there?",
    "What is the average amount by status?",
    "Which status has the highest total amount?",
    "What share of orders are paid?",
    "total amount per month in 2024",
    "number of orders per quarter",
    "number of orders per year",
    "number of customers by region",
    "How many regions are there?",
];

fn rounded(rows: &Value) -> Vec<String> {
    let cells = rows
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|row| row.as_array().unwrap());
    cells
        .map(|cell| {
            cell.as_f64()
                .map_or(cell.to_string(), |number| format!("{number:.9}"))
        })
        .collect()
}

#[test]
#[ignore = "needs Postgres, MySQL and MariaDB"]
fn the_built_in_planner_answers_as_it_does_on_a_copy() {
    let as_enum = "CREATE TYPE state AS ENUM ('lost', 'open', 'paid'); ALTER TABLE orders ALTER status TYPE state USING status::state";
    let postgres = Postgres::create("planned", &format!("{SHOP}; {as_enum}"));
    let [mysql, mariadb] = MySql::create_both("planned", SHOP);
    let workspace = Workspace::new();
    for question in QUESTIONS {
        let expected = workspace
            .run(&["ask", question, "-d", &postgres.url, "--json"])
            .json();
        for url in [&postgres.url, &mysql.url, &mariadb.url] {
            let answer = workspace
                .run(&[
                    "ask",
                    question,
                    "-d",
                    &format!("{url}?remote=true"),
                    "--json",
                ])
                .json();
            assert_eq!(
                rounded(&answer["result"]["rows"]),
                rounded(&expected["result"]["rows"]),
                "{question} {answer:#}"
            );
            let queries = answer["queries"].as_array().unwrap();
            assert!(
                queries[0]["on"].is_string()
                    && queries
                        .iter()
                        .all(|query| query["row_count"].as_u64() < Some(9)),
                "{answer:#}"
            );
        }
    }
    let ask = |question, more: &str| {
        workspace.run(&[
            "ask",
            question,
            "-d",
            &format!("{}?remote=true{more}", postgres.url),
        ])
    };
    // Its sample has only one year, and not every status.
    for question in ["How many orders in March?", "How many orders are lost?"] {
        assert!(
            ask(question, "")
                .exits(3, &["this is a list of its tables from"])
                .stdout
                .contains("only a sample")
        );
    }
    assert!(
        ask(QUESTIONS[0], "&sample=false")
            .exits(3, &[])
            .stdout
            .contains("no sample")
    );
}

#[test]
#[ignore = "needs MySQL and MariaDB"]
fn what_a_sample_lacks_and_how_mysql_compares_change_no_answer() {
    let late = "SET sql_mode = ''; ALTER TABLE orders ADD refunded varchar(3) DEFAULT 'no', ADD weight float DEFAULT 0.5;
        UPDATE orders SET weight = 0.1 WHERE id = 7;
        UPDATE orders SET refunded = 'yes' WHERE id < 5; UPDATE orders SET refunded = 'Yes' WHERE id > 29990;
        UPDATE orders SET status = 'OPEN' WHERE id = 29000; UPDATE orders SET status = NULL WHERE id BETWEEN 12000 AND 28000;
        UPDATE orders SET placed = '0000-00-00' WHERE id > 29900";
    for server in MySql::create_both("late", &format!("{SHOP}; {late}")) {
        let workspace = Workspace::new();
        let remote = format!("{}?remote=true", server.url);
        let ask = |question, data: &str| {
            rounded(
                &workspace
                    .run(&[
                        "ask",
                        question,
                        "-d",
                        data,
                        "--session",
                        &data.len().to_string(),
                        "--json",
                    ])
                    .json()["result"]["rows"],
            )
        };
        for question in [
            "How many distinct statuses are there?",
            "Which status has the most orders?",
            "How many orders are refunded?",
            "highest weight of orders",
            "How many orders have weight 0.1?",
            "How many orders are open?",
            "How many orders are not open?",
            "number of orders per year",
            "How many orders before 2024?",
            "How many orders in 2023?",
            "and in 2024?",
        ] {
            assert_eq!(
                ask(question, &remote),
                ask(question, &server.url),
                "{question}"
            );
        }
        workspace
            .run(&["ask", "How many tables are there?", "-d", &remote])
            .exits(3, &[]);
    }
}

#[test]
#[ignore = "needs Postgres and MySQL"]
fn profiles_joins_and_checks_come_from_samples() {
    for url in [
        Postgres::create("sampled", SHOP).url,
        MySql::create("sampled", SHOP).url,
    ] {
        let workspace = Workspace::new();
        workspace.write("visits.csv", "customer_id\n29990\n29991\n");
        let data = ["-d", &format!("s={url}?remote=true"), "-d", "visits.csv"];
        let tool = |name, arguments| workspace.tool(name, arguments, &data).json();

        let orders = &tool("inspect_data", json!({"table": "s_orders"}))["tables"][0];
        assert_eq!(
            json!([
                orders["sampled"],
                orders["columns"][2]["profile"]["distinct"]
            ]),
            json!([true, 2])
        );

        let joins = tool("find_joins", json!({}));
        let join =
            |join: &Value| format!("{} {}", join["on"].as_str().unwrap(), join["match_rate"]);
        let mut joins: Vec<_> = joins["joins"]
            .as_array()
            .unwrap()
            .iter()
            .map(join)
            .collect();
        joins.sort();
        assert_eq!(
            joins,
            [
                "s_customers.region_id = s_regions.id 1.0",
                "s_orders.customer_id = s_customers.id 1.0",
                "visits.customer_id = s_customers.id 1.0"
            ]
        );

        let warnings =
            |sql: &str| tool("run_sql", json!({"sql": sql, "on": "s"}))["warnings"].to_string();
        assert!(warnings("SELECT count(*) FROM regions WHERE name = 'Nort'").contains("'North'"));
        assert_eq!(
            warnings("SELECT count(*) FROM orders WHERE status = 'lost'"),
            "[]"
        );
        let repeated =
            warnings("SELECT sum(o.amount) FROM orders o JOIN customers c ON c.region_id = o.id");
        assert!(repeated.contains("in a sample of the rows"), "{repeated}");
    }
}

#[test]
#[ignore = "needs Trino"]
fn trino_adds_up_for_the_built_in_planner() {
    let workspace = Workspace::new();
    let ask = |question| {
        workspace
            .run(&["ask", question, "-d", &Trino::tiny(), "--json"])
            .json()["result"]["rows"]
            .clone()
    };
    assert_eq!(ask("How many orders are there?"), json!([[15_000]]));
    assert_eq!(
        ask("How many orders have orderpriority 1-URGENT?"),
        json!([[3020]])
    );
    assert_eq!(ask("How many orders in 1995?"), json!([[2204]]));
    assert_eq!(
        ask("number of orders per year").as_array().unwrap().len(),
        7
    );
}
