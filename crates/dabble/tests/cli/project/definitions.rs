//! What each planner makes of a project's definitions and rules.

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::json;

use super::{ask, first_message, shop};
use crate::agent::sql;
use crate::builtin::assert_cases;
use crate::support::Workspace;

const REVENUE: &str = "sum(amount) / 100 from shop_orders where status = 'paid'";

#[test]
fn the_built_in_planner_answers_from_the_definitions() {
    let workspace = shop(Workspace::new());
    assert_cases(&workspace, "p", include_str!("questions.txt"));
    assert_eq!(
        ask(&workspace, "sales by country", &[])["definitions"],
        json!([{"name": "revenue", "text": REVENUE}])
    );
}

#[test]
fn a_model_is_told_the_definitions_and_not_what_to_avoid() {
    let server = Server::scripted([
        sql("SELECT sum(o.amount) FILTER (o.status = 'paid') / 100.0 FROM shop_orders o"),
        Response::openai_text("1,920.50."),
        sql("SELECT sum(amount) FROM shop_orders"),
        Response::openai_text("199,950."),
    ]);
    let workspace = shop(Workspace::new().with_model(&server));
    let followed = ask(&workspace, "What are our sales?", &[]);
    assert_eq!(
        (&followed["definitions"][0]["name"], &followed["warnings"]),
        (&json!("revenue"), &json!([]))
    );
    let message = first_message(&server, 0);
    for told in [
        REVENUE,
        "starts on 1 April",
        "In cents.",
        "also called patrons",
    ] {
        assert!(message.contains(told), "{told} is not in {message}");
    }
    let references: Vec<_> = message
        .lines()
        .filter(|line| line.contains("shop_customers.id"))
        .collect();
    assert!(
        matches!(references[..], [line] if line.contains("buyer")),
        "{message}"
    );
    assert!(!message.contains("orders_old"), "{message}");

    let ignored = ask(&workspace, "What are our sales?", &[]);
    assert_eq!(ignored["definitions"], json!([]));
    assert!(ignored["warnings"][0].as_str().unwrap().contains(REVENUE));
}

#[test]
fn a_query_that_breaks_a_rule_gets_the_reason() {
    let workspace = shop(Workspace::new());
    for (query, reason) in [
        (
            "SELECT count(*) FROM shop_orders_old",
            Some("Replaced by shop_orders."),
        ),
        (
            "FROM shop_orders o JOIN shop_customers c ON c.id = o.legacy_ref::INT",
            Some("old system"),
        ),
        (
            "WITH o AS (SELECT legacy_ref AS id FROM shop_orders) FROM o JOIN shop_customers USING (id)",
            Some("old system"),
        ),
        (
            "FROM shop_customers WHERE id IN (SELECT legacy_ref FROM shop_orders)",
            Some("old system"),
        ),
        (
            "FROM shop_customers c WHERE EXISTS (FROM shop_orders WHERE legacy_ref = c.id)",
            Some("old system"),
        ),
        (
            "SELECT legacy_ref, 'shop_orders_old' FROM shop_orders JOIN shop_customers c ON c.id = buyer",
            None,
        ),
    ] {
        let warnings = workspace
            .tool("run_sql", json!({"sql": query}), &["-d", "p"])
            .json()["warnings"]
            .to_string();
        assert!(
            reason.map_or(warnings == "[]", |reason| warnings.contains(reason)),
            "{query}: {warnings}"
        );
    }
    workspace
        .run(&["sql", "-d", "p", "FROM shop_orders_old"])
        .exits(0, &["Replaced by"]);
    let joins = workspace
        .tool("find_joins", json!({}), &["-d", "p"])
        .json()
        .to_string();
    assert!(
        joins.contains("buyer") && !joins.contains("legacy_ref") && !joins.contains("orders_old"),
        "{joins}"
    );
}

#[test]
fn knowledge_follows_its_tables() {
    let workspace = shop(Workspace::new());
    workspace.write("other.csv", "amount\n7\n");
    // The other source wants the name of the project's table, and comes first.
    let beside = workspace
        .run(&[
            "ask",
            "takings",
            "-d",
            "shop_orders=other.csv",
            "-d",
            "p",
            "--json",
        ])
        .json();
    assert_eq!(beside["result"]["rows"], json!([[1920.5]]));

    workspace.run(&["load", "p", "--name", "june"]).ok();
    let saved = workspace
        .run(&["ask", "takings", "-d", "june", "-d", "other.csv", "--json"])
        .json();
    assert_eq!(saved["result"]["rows"], json!([[1920.5]]));
    workspace.write("p/dabble.toml", "version = 1\n[tables.gone]");
    workspace
        .run(&["sql", "-d", "june", "SELECT count(*) FROM shop_orders"])
        .exits(0, &["definitions are not used", "gone"]);
}

#[test]
fn a_note_holds_when_another_source_is_added() {
    let server = Server::scripted([Response::openai_text("Done.")]);
    let workspace = Workspace::new().with_model(&server);
    workspace
        .write("a.csv", "x\n1\n")
        .write("b.csv", "y\n2\n")
        .write("c.csv", "z\n3\n");
    workspace.run(&["load", "b.csv", "--name", "kept"]).ok();
    for (data, note) in [
        ("a.csv", "In cents."),
        ("kept", "Net of tax."),
        ("c.csv", "Unrelated."),
    ] {
        workspace.run(&["datasets", "note", data, note]).ok();
    }
    workspace
        .run(&["ask", "Why?", "-d", "first=a.csv", "-d", "kept"])
        .ok();
    let message = first_message(&server, 0);
    assert!(
        message.contains("- On first: In cents.\n- On kept: Net of tax.\n\n"),
        "{message}"
    );
}
