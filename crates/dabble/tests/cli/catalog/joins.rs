//! Declared and undeclared joins.

use super::*;

#[test]
fn undeclared_joins_point_at_parents_and_run_as_given() {
    let workspace = shop();
    assert_eq!(
        joins(&workspace, &[]),
        [
            "customers.referred_by customers.id",
            "lines.order_id orders.order_id",
            "lines.product_id products.product_id",
            "orders.customer_id customers.id",
            "parcels.contents products.sku",
            "vips.customer_id customers.id",
            "visits.cust_ref customers.id",
        ]
    );
    for join in call(&workspace, "find_joins", json!({}))["joins"]
        .as_array()
        .unwrap()
    {
        let [left, right, on, column] =
            ["left_table", "right_table", "on", "left"].map(|field| text(&join[field]));
        let alias = join["right_alias"].as_str().unwrap_or_default();
        let sql = format!(
            "SELECT count(*) = (SELECT count({column}) FROM {left}) FROM {left} JOIN {right} {alias} ON {on}"
        );
        assert_eq!(
            (
                workspace.rows("d.duckdb", &sql),
                join["match_rate"].as_f64()
            ),
            (json!([[true]]), Some(1.0)),
            "{join}"
        );
        assert_eq!(
            join["cardinality"],
            if left == "vips" {
                "one-to-one"
            } else {
                "many-to-one"
            }
        );
    }
    assert_eq!(
        joins(&workspace, &["products", "orders"]),
        [
            "lines.order_id orders.order_id",
            "lines.product_id products.product_id"
        ]
    );
    workspace
        .tool(
            "find_joins",
            json!({"tables": ["ordrs"]}),
            &["-d", "d.duckdb"],
        )
        .fails(&["orders"]);
}

#[test]
fn bare_numbers_under_a_tables_name_are_a_key_only_if_they_span_it() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE ratings AS SELECT i AS id, 'ok' AS remark FROM range(1, 200) t(i);
         CREATE TABLE studios AS SELECT i AS id, i * 1.5 AS worth FROM range(1, 9) t(i);
         CREATE TABLE films AS SELECT i AS id, i % 5 + 1 AS rating, i % 8 + 1 AS studio, i % 40 + 1 AS total_ratings
         FROM range(1, 90) t(i)",
    );
    assert_eq!(joins(&workspace, &[]), ["films.studio studios.id"]);
}

#[test]
fn declared_keys_are_measured_and_composite_keys_are_found() {
    let workspace = Workspace::new();
    workspace.sqlite(
        "d.duckdb",
        "PRAGMA foreign_keys = OFF;
         CREATE TABLE \"order\" (\"the key\" INTEGER PRIMARY KEY); INSERT INTO \"order\" VALUES (1), (2);
         CREATE TABLE b (x INTEGER REFERENCES \"order\"); INSERT INTO b VALUES (1), (1), (2), (9), (NULL);
         CREATE TABLE builds (system, version, size); CREATE TABLE crashes (system, version, cause);
         WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 11)
         INSERT INTO builds SELECT 'os ' || char(97 + i % 3), i / 3, i + 0.5 FROM n;
         INSERT INTO crashes SELECT system, version, 'oom' FROM builds, (SELECT 1 UNION SELECT 2);",
    );
    let found = call(&workspace, "find_joins", json!({}))["joins"].clone();
    assert_eq!(
        [
            &found[0]["on"],
            &found[0]["declared"],
            &found[0]["match_rate"]
        ],
        [
            &json!("b.x = \"order\".\"the key\""),
            &json!(true),
            &json!(0.75)
        ]
    );
    assert_eq!(
        found[1]["on"],
        "crashes.system = builds.system AND crashes.version = builds.version"
    );
}
