//! Mistakes in `dabble.toml`, and what a stranger's may not do.

use std::os::unix::fs::symlink;

use dabble_testing::Files;
use serde_json::json;

use super::{PROJECT, shop};
use crate::support::Workspace;

#[test]
fn a_mistake_names_its_line_and_the_nearest_name() {
    let workspace = shop(Workspace::new());
    for (from, to, words) in [
        ("data/shop.db", "data/shpo.db", ["line 6", "data/shop.db"]),
        (
            "[tables.shop_orders]",
            "[tables.shop_order]",
            ["line 24", "shop_orders"],
        ),
        (
            "columns.amount",
            "columns.amuont",
            ["line 26", "did you mean amount"],
        ),
        (
            "shop_orders.buyer",
            "shop_orders.byer",
            ["line 38", "did you mean buyer"],
        ),
        (
            "\"04-01\"",
            "\"31-03\"",
            ["line 3", "month and then the day"],
        ),
        ("[[1520.5]]", "[1520.5]", ["line 48", "a list for each row"]),
        ("in 2025?", "in 2024", ["line 51", "also at"]),
        (
            "sum(amount) / 100\"",
            "sum(amont) / 100\"",
            ["line 10", "shop_orders.amount"],
        ),
        (
            "sum(amount) / 100\"",
            "amount\"",
            ["line 10", "not one figure"],
        ),
    ] {
        workspace.write("p/dabble.toml", PROJECT.replacen(from, to, 1));
        workspace.run(&["ask", "revenue", "-d", "p"]).fails(&words);
    }
}

#[test]
fn a_file_as_windows_saves_it_reads_the_same() {
    let workspace = shop(Workspace::new());
    workspace.write(
        "p/dabble.toml",
        format!(
            "\u{feff}{}",
            PROJECT
                .replace('\n', "\r\n")
                .replace("\"data/shop.db\"", r"'.\data\shop.db'")
        ),
    );
    workspace.run(&["test", "-d", "p/dabble.toml"]).ok();
}

#[test]
fn a_project_reaches_nothing_outside_its_folder() {
    let workspace = shop(Workspace::new()).env("SECRET", "outside.csv");
    workspace
        .write("outside.csv", "private\n1\n")
        .write("outside.md", "Private words.")
        .write("p/linked/a.csv", "a\n1\n");
    workspace.write(
        "p/dab/db_config.yaml",
        "db_clients: {a: {db_type: sqlite, db_path: ../../outside.csv}}",
    );
    symlink(
        workspace.path("outside.csv"),
        workspace.path("p/linked/b.csv"),
    )
    .unwrap();
    symlink(workspace.path("outside.md"), workspace.path("p/notes.md")).unwrap();
    symlink(workspace.path(""), workspace.path("p/up")).unwrap();
    workspace
        .run(&["load", "outside.csv", "--name", "saved"])
        .ok();
    let absolute = format!("[sources]\na = {:?}", workspace.path("outside.csv"));
    for (entry, reason) in [
        ("[sources]\na = '../outside.csv'", "outside its folder"),
        (
            "[sources]\na = 'data/../../outside.csv?header=1'",
            "outside its folder",
        ),
        (&absolute, "outside its folder"),
        ("[sources]\na = 'linked'", "leads outside"),
        ("[sources]\na = 'linked/*.csv'", "leads outside"),
        ("[sources]\na = 'up/outside.csv'", "leads outside"),
        ("[sources]\na = 'dab'", "leads outside"),
        ("[sources]\na = 'saved'", "no file, folder or connection"),
        (
            "[sources]\na = 'postgres://ann:hunter2@127.0.0.1:1/db'",
            "cannot name a host",
        ),
        ("[sources]\na = '${SECRET}'", "cannot read the environment"),
        ("docs = ['*.md']\n[sources]\na = 'data'", "leads outside"),
        (
            "docs = ['../outside.md']\n[sources]\na = 'data'",
            "outside its folder",
        ),
        ("llm = 'stub'", "cannot choose the model"),
    ] {
        workspace.write("p/dabble.toml", format!("version = 1\n{entry}"));
        let ran = workspace
            .run(&["inspect", "-d", "p"])
            .fails(&[reason, "line "]);
        assert!(!ran.stderr.contains("hunter2"), "{ran:?}");
    }

    std::fs::remove_file(workspace.path("p/up")).unwrap();
    workspace.write("p/dabble.toml", PROJECT);
    symlink(
        workspace.path("outside.csv"),
        workspace.path("p/data/shop.db-wal"),
    )
    .unwrap();
    workspace
        .run(&["inspect", "-d", "p"])
        .fails(&["shop.db-wal leads outside"]);
    std::fs::remove_file(workspace.path("p/data/shop.db-wal")).unwrap();
    let reads_a_file = format!(
        "SELECT * FROM read_csv({:?})",
        workspace.path("outside.csv")
    )
    .replace('"', "'");
    workspace.write(
        "p/dabble.toml",
        format!("{PROJECT}\n[[questions]]\nask = 'q'\nsql = {reads_a_file:?}"),
    );
    workspace
        .run(&["ask", "q", "-d", "p"])
        .fails(&["not allowed"]);
    assert_eq!(
        workspace
            .tool("search_docs", json!({"text": "private"}), &["-d", "p"])
            .json()["passages"],
        json!([])
    );
}

#[test]
fn the_current_folder_is_the_project_unless_other_data_is_named() {
    let workspace = shop(Workspace::new());
    let inside = |arguments: &[&str]| {
        crate::support::Ran::from(
            workspace
                .command(arguments)
                .current_dir(workspace.path("p"))
                .output()
                .unwrap(),
        )
    };
    assert_eq!(
        inside(&["ask", "revenue", "--json", "--session", "s"]).json()["result"]["rows"],
        json!([[1920.5]])
    );
    inside(&["sql", "FROM orders", "-d", "data/shop.db"]).ok();
    // A session finds its project again from any folder.
    assert_eq!(
        workspace
            .run(&["ask", "and in 2025?", "--json", "--session", "s"])
            .json()["result"]["rows"],
        json!([[400.0]])
    );
    workspace.run(&["test"]).fails(&["no project"]);
}

#[test]
fn with_no_sources_the_folder_is_the_data() {
    let workspace = Workspace::new();
    workspace.write("p/orders.csv", "amount\n2\n3\n").write(
        "p/dabble.toml",
        "version = 1\n[metrics.m]\ntable = 'orders'\nsql = 'sum(amount)'\nexpect = 5",
    );
    workspace.run(&["test", "-d", "p"]).ok();
}
