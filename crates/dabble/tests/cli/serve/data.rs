//! Choosing and uploading data.

use super::*;

#[test]
fn the_scoreboard_shows_what_the_bench_measured() {
    let workspace = Workspace::new();
    workspace.run(&["bench", "pkdd", "--llm", "stub"]).ok();
    let site = Site::start(&workspace, &[]);
    assert_eq!(site.tab().call("board", json!({}))["rows"][0][0], "stub");
}

#[test]
fn the_picker_opens_saved_datasets_benchmark_folders_and_paths() {
    let workspace = Workspace::new();
    workspace
        .write("a.csv", "n\n2\n")
        .run(&["load", "a.csv", "--name", "kept"])
        .ok();
    workspace.write(
        "dab/query_shop/db_config.yaml",
        "db_clients: {shop: {db_type: sqlite, db_path: shop.db}}",
    );
    workspace.sqlite(
        "dab/query_shop/shop.db",
        "CREATE TABLE item(n); INSERT INTO item VALUES (3)",
    );
    let site = Site::start(&workspace, &["--dab-root", "dab"]);
    let tab = site.tab();
    let choices = tab.call("datasets", json!({}));
    let key = |name| {
        &choices
            .as_array()
            .unwrap()
            .iter()
            .find(|choice| choice["dataset"]["name"] == name)
            .unwrap()["key"]
    };

    assert_eq!(
        tab.open(json!({"choice": key("kept")}))["dataset"]["name"],
        "kept"
    );
    assert_eq!(
        tab.open(json!({"choice": key("pkdd")}))["dataset"]["synthetic"],
        true
    );
    tab.open(json!({"choice": key("shop")}));
    assert_says(&tab.open(json!({"data": "absent.csv"})), "no such file");
    tab.call(
        "open",
        json!({"what": {"data": "a.csv"}, "keep_current": true}),
    );
    assert_eq!(
        tab.sql("SELECT a.n * i.n FROM a, shop_item i")["rows"],
        json!([["6"]])
    );
}

#[test]
fn uploads_keep_to_their_folder_and_their_limit() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &["--max-upload-mb", "1"]);
    let tab = site.tab();
    for name in [
        "..%2Fa.csv",
        "%2Fa.csv",
        "a%2F..%2F..%2Fb.csv",
        "..%5Ca.csv",
        "",
        &"n".repeat(300),
    ] {
        assert_says(
            &tab.call(&format!("upload?batch=b&name={name}"), json!(1)),
            "cannot be the name",
        );
    }
    assert_eq!(
        tab.upload("a*%27%00.csv", "n\n5\n")["dataset"]["tables"][0]["rows"],
        1
    );
    assert_eq!(
        tab.upload("empty.csv", "")["error"]["message"],
        "cannot read empty.csv: it is empty"
    );

    assert_eq!(
        tab.post("upload?batch=c&name=1.csv", &[b'1'; 1 << 20])
            .status(),
        200
    );
    assert_eq!(tab.post("upload?batch=c&name=2.csv", b"2").status(), 413);
    assert_says(&tab.open(json!({"upload": "c"})), "no longer there");
}
