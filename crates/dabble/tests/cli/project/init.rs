//! `dabble init`, and the manual's recipe that starts with it.

use dabble_testing::Files;
use serde_json::json;

use super::{SHOP, read};
use crate::support::Workspace;

#[test]
fn the_examples_that_it_writes_hold_once_they_are_uncommented() {
    let workspace = Workspace::new();
    workspace
        .write(
            "p/data/sales-2025-01.csv",
            "Order No,customer_id,Net Amount\n1,1,5\n2,2,7\n",
        )
        .write(
            "p/data/sales-2025-02.csv",
            "Order No,customer_id,Net Amount\n3,2,1\n",
        )
        .write("p/customers.csv", "customer_id,name\n1,Amber\n2,Birch\n")
        .write(
            "p/about.txt",
            "These are the sales of the first two months.",
        );
    workspace.run(&["init", "p"]).ok();
    let written = read(&workspace, "p/dabble.toml");
    assert!(written.lines().count() < 50, "{written}");
    let is_entry = |line: &&str| {
        line.starts_with('[')
            || line
                .split_once(" = ")
                .is_some_and(|(key, _)| !key.contains(' ') || key.starts_with("columns."))
    };
    let lines = written.lines().map(|line| {
        line.strip_prefix("# ")
            .filter(|entry| is_entry(entry) && !entry.starts_with("alias"))
            .unwrap_or(line)
    });
    workspace.write("p/dabble.toml", lines.collect::<Vec<_>>().join("\n"));
    assert_eq!(
        workspace.run(&["test", "-d", "p", "--json"]).json()["passed"],
        2
    );

    workspace.write(
        "p/data/sales-2025-03.csv",
        "Order No,customer_id,Net Amount\n4,1,10\n",
    );
    assert_eq!(
        workspace.rows(
            "p",
            "SELECT sum(\"Net Amount\") FROM sales JOIN customers USING (customer_id)"
        ),
        json!([[23]])
    );
    workspace.run(&["init", "p"]).fails(&["it exists"]);
}

#[test]
fn data_elsewhere_becomes_a_connection_of_the_user() {
    let workspace = Workspace::new();
    workspace
        .sqlite("shop.db", SHOP)
        .config("# Mine.\n[connections]\nshop = 'another.db'\n");
    workspace
        .run(&["init", "p", "-d", "missing.csv"])
        .fails(&["missing.csv"]);
    assert!(
        !workspace.path("p").exists() && !read(&workspace, ".home/config.toml").contains("missing")
    );

    workspace
        .run(&["init", "p", "-d", "shop.db"])
        .exits(0, &["the connection shop_2"]);
    let (project, config) = (
        read(&workspace, "p/dabble.toml"),
        read(&workspace, ".home/config.toml"),
    );
    assert!(
        project.contains("shop = \"shop_2\"") && !project.contains("shop.db"),
        "{project}"
    );
    assert!(
        config.starts_with("# Mine.\n[connections]\nshop = 'another.db'\nshop_2 = "),
        "{config}"
    );
    assert_eq!(
        workspace.rows("p", "SELECT count(*) FROM shop_orders"),
        json!([[6]])
    );
}

#[test]
fn a_file_that_needs_an_option_says_where_to_give_it() {
    let workspace = Workspace::new();
    workspace.write("shops.csv", "opened\n01/03/2021\n");
    workspace
        .run(&["init"])
        .fails(&["?dates=dmy", "name each source with -d"]);
    workspace.run(&["init", "-d", "shops.csv?dates=dmy"]).ok();
}
