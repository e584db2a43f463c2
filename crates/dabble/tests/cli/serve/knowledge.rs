//! Changing a project.

use super::*;

#[test]
fn a_form_changes_the_project_on_disk_and_keeps_its_comments() {
    let workspace = Workspace::new();
    workspace
        .write("shop/dabble.toml", "# Ours.\nversion = 1\n")
        .write("shop/orders.csv", "amount\n5\n");
    let site = Site::on(&workspace, "shop", &[]);
    let tab = site.tab();
    let edition = tab.call("knowledge/show", json!({}))["project"]["edition"].take();
    let set = |at: Value, value: Value| {
        tab.call(
            "knowledge/set",
            json!({"edition": edition, "changes": [[at, value]]}),
        )
    };
    let revenue = |sql: &str| {
        set(
            json!(["metrics", "revenue"]),
            json!({"table": "orders", "sql": sql}),
        )
    };

    assert_says(
        &set(json!(["sources", "x"]), json!("other.csv")),
        "no definition",
    );
    let refused = revenue("amount");
    assert!(
        refused["message"]
            .as_str()
            .unwrap()
            .starts_with("the metric revenue: "),
        "{refused}"
    );
    assert_eq!(
        revenue("sum(amount)")["project"]["entries"]["metrics"]["revenue"]["sql"],
        "sum(amount)"
    );
    assert_says(&revenue("max(amount)"), "changed in another tab");
    assert!(
        std::fs::read_to_string(workspace.path("shop/dabble.toml"))
            .unwrap()
            .starts_with("# Ours.\n")
    );
    assert!(
        workspace
            .run(&["test", "-d", "shop"])
            .ok()
            .stdout
            .contains("1 passed")
    );
}

#[test]
fn an_edit_is_what_is_kept_as_checked() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    tab.upload(&[("orders.csv", "amount\n5\n7\n")]);
    let turn = tab.ask("What is the total amount?");
    let edited = &tab.edit(&turn, "SELECT sum(amount) FROM orders WHERE amount > 5")["turn"];
    let query = json!({"figure": place(edited)});
    tab.call(
        "knowledge/keep",
        json!({"ask": turn["question"], "query": query, "expects_rows": true}),
    );
    assert_eq!(
        tab.figure(&tab.ask("What is the total amount?"))["rows"],
        json!([["7"]])
    );
}

#[test]
fn a_file_that_lacks_a_described_column_waits_until_the_description_is_gone() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    tab.upload(&[("orders.csv", "old\n5\n")]);
    let describe = |text: Value| {
        let edition = &tab.call("knowledge/show", json!({}))["project"]["edition"];
        let change = json!([["tables", "orders", "columns", "old"], {"description": text}]);
        tab.call(
            "knowledge/set",
            json!({"edition": edition, "changes": [change]}),
        );
    };
    describe(json!("In cents."));
    assert_says(
        &tab.add(&[("orders.csv", "new\n5\n")]),
        "if Knowledge names",
    );
    describe(Value::Null);
    assert_eq!(
        tab.add(&[("orders.csv", "new\n5\n")])["tables"][0]["columns"][0]["name"],
        "new"
    );
}

#[test]
fn a_document_never_replaces_data_or_an_edit_from_another_tab() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let upload = tab.upload(&[("a.csv", "n\n1\n"), ("s.txt", "n\n2\n")])["upload"].take();
    let add = |file| {
        let batch = tab.send_files(&[file], json!({"documents": upload}));
        tab.load(
            "data/open",
            json!({"what": {"upload": batch}, "keep_current": true}),
        )
    };
    assert_says(&add(("terms.csv", "term,meaning\na,b\n")), "is no document");
    add((
        "s.txt",
        "The shop is closed on Sundays, and so there are no sales on those days of the week.\n",
    ));
    assert_eq!(tab.sql("FROM s")["rows"], json!([["2"]]));

    let edition = &tab.call("knowledge/read", json!({"name": "knowledge/s.txt"}))["edition"];
    let write = |text: &str| {
        tab.call(
            "knowledge/write",
            json!({"name": "knowledge/s.txt", "text": text, "edition": edition}),
        )
    };
    assert_eq!(
        write("The shop is closed on Mondays, and so there are no sales on those days.")["documents"],
        json!(["knowledge/s.txt"])
    );
    assert_says(&write("Lost."), "changed in another tab");
}
