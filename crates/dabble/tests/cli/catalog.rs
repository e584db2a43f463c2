//! Profiles, families, table and value search, joins, the SQL helpers and the checks on results.

mod checks;
mod first_message;
mod helpers;
mod joins;
mod profiles;
mod search;
mod short_names;

use dabble_core::sql::literal;
use dabble_core::written::UNITS;
use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::{Value, json};

use crate::support::Workspace;

/// Keys are undeclared, and `visits` and `parcels` spell theirs in other ways.
const SHOP: &str = "
    CREATE TABLE customers AS SELECT i AS id, 'Customer ' || chr((64 + i % 26)::INT) || i AS name,
        ['Zürich', 'Paris', 'paris ', 'San Francisco'][i % 4 + 1] AS city, ['gold', 'basic'][i % 2 + 1] AS tier,
        nullif(i // 3, 0) AS referred_by FROM range(1, 41) t(i);
    CREATE TABLE products AS SELECT i AS product_id, 'SKU-' || chr(64 + i::INT) || 'X' AS sku, i * 2.5 AS price FROM range(1, 11) t(i);
    CREATE TABLE orders AS SELECT i AS order_id, i % 15 + 1 AS customer_id, i * 10 AS total, i % 7 + 1 AS store_id,
        [day::VARCHAR, strftime(day, '%d %b %Y'), strftime(day, '%B %d, %Y')][i % 3 + 1] AS placed,
        if(i % 2 = 0, '$' || i || 'k', i::VARCHAR) AS fee, '{''gift'': True, ''note'': None}' AS extra
        FROM (SELECT i, DATE '2020-01-01' + (i * 9)::INT AS day FROM range(1, 61) t(i));
    CREATE TABLE lines AS SELECT i % 60 + 1 AS order_id, i % 10 + 1 AS product_id, i % 5 + 1 AS quantity FROM range(180) t(i);
    CREATE TABLE visits AS SELECT 'C-' || lpad((i % 30 + 1)::VARCHAR, 5, '0') AS cust_ref, i AS seconds FROM range(90) t(i);
    CREATE TABLE parcels AS SELECT ' sku-' || chr(97 + (i % 8)::INT) || 'x' AS contents, i AS grams FROM range(24) t(i);
    CREATE TABLE vips AS SELECT i AS customer_id, 'yes' AS calls FROM range(1, 3) t(i);";

fn shop() -> Workspace {
    let workspace = Workspace::new();
    workspace.duckdb("d.duckdb", SHOP);
    workspace
}

fn call(workspace: &Workspace, tool: &str, arguments: Value) -> Value {
    workspace.tool(tool, arguments, &["-d", "d.duckdb"]).json()
}

fn each(list: &Value, show: impl Fn(&Value) -> String) -> Vec<String> {
    list.as_array().unwrap().iter().map(show).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn joins(workspace: &Workspace, tables: &[&str]) -> Vec<String> {
    let found = call(workspace, "find_joins", json!({"tables": tables}));
    assert_eq!(found["complete"], true);
    each(&found["joins"], |join| {
        format!("{} {}", text(&join["left"]), text(&join["right"]))
    })
}
