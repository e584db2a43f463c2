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
    let key = |name| tab.choice(name);
    assert_eq!(tab.open(json!({"choice": key("kept")}))["name"], "kept");
    assert_eq!(
        tab.open(json!({"choice": key("pkdd")}))["is_synthetic"],
        true
    );
    tab.open(json!({"choice": key("shop")}));
    assert_says(&tab.open(json!({"data": "absent.csv"})), "no such file");
    tab.call(
        "data/open",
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
    let begin = |name: &str, bytes: u64| {
        tab.call(
            "data/begin",
            json!({"files": [{"name": name, "bytes": bytes, "modified": 0}], "destination": "new"}),
        )
    };
    for name in [
        "../a.csv",
        "/a.csv",
        "a/../../b.csv",
        "..\\a.csv",
        "",
        &"n".repeat(300),
    ] {
        assert_says(&begin(name, 1), "cannot be the name");
    }
    assert_says(&begin("a.csv", (1 << 20) + 1), "over the limit");
    assert_eq!(
        tab.upload(&[("P&L a*'\0?x=${y}.csv", "n\n5\n")])["tables"][0]["rows"],
        1
    );
    assert_eq!(
        tab.upload(&[("empty.csv", "")])["message"],
        "cannot read empty.csv: it is empty"
    );

    // A file that is not of the size that was announced never loads.
    for content in ["n\n", "n\n1\n2\n"] {
        let batch = &begin("a.csv", 4)["batch"];
        assert_eq!(
            tab.post(
                &format!("data/upload?batch={}&file=0", batch.as_str().unwrap()),
                content.as_bytes()
            )
            .status(),
            422
        );
        assert_says(&tab.open(json!({"upload": batch})), "cut short");
    }
    assert_eq!(
        workspace
            .home()
            .join("web/local/uploads")
            .read_dir()
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn a_change_that_does_not_load_is_undone_whole() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    tab.upload(&[("a.csv", "n\n1\n")]);
    let before = tab.call("data/sources", json!({}))[0]["files"].take();
    assert_says(
        &tab.add(&[("a.csv", "n\n2\n"), ("more/b.csv", "n\n3\n"), ("c.csv", "")]),
        "c.csv: it is empty",
    );
    assert_eq!(tab.call("data/sources", json!({}))[0]["files"], before);
    assert_eq!(before[0]["date"], "1970-01-02T00:00:00.000Z");
    assert_eq!(
        tab.load("data/mend", json!({"what": "refresh"}))["tables"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(tab.sql("FROM a")["rows"], json!([["1"]]));
    assert_says(
        &tab.load(
            "data/mend",
            json!({"what": {"remove": before[0]["handle"]}}),
        ),
        "all the data",
    );
}

#[test]
fn a_choice_stays_with_its_file_and_other_conversations_follow() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let visits = "day,n\n01/02/2024,1\n";
    let dataset = tab.upload(&[("x/a.csv", "n\n1\n"), ("x/Q&A 1/visits.csv", visits)]);
    let other = site.tab();
    other.open(json!({"choice": dataset["upload"]}));
    let fix = &dataset["notes"][0]["said"]["fix"];
    assert_eq!(fix["options"], json!(["dates"]));
    let file = fix["file"].as_str().unwrap();
    let table =
        tab.load("data/mend", json!({"options": {file: {"dates": "dmy"}}}))["tables"][1]["name"]
            .take();
    let day = || other.sql(&format!("SELECT day FROM {table}"))["rows"][0][0].take();
    assert_eq!(day(), "2024-02-01");

    tab.add(&[("visits.csv", &visits.replace("01/02", "03/04"))]);
    assert_eq!(day(), "2024-04-03");
    assert_eq!(
        tab.load("data/mend", json!({"what": {"remove": file}}))["tables"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn adding_a_file_to_a_database_renames_none_of_its_tables() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    tab.upload(&[(
        "shop.sql",
        "CREATE TABLE item (n int);\nINSERT INTO item VALUES (3);\n",
    )]);
    tab.add(&[
        ("2024 targets.csv", "n\n2\n"),
        ("README.md", "# Shop\n\nIt sells jam.\n"),
    ]);
    assert_eq!(
        tab.sql("SELECT item.n * t.n FROM item, data_2024_targets t")["rows"],
        json!([["6"]])
    );
    assert_eq!(
        tab.call("knowledge/show", json!({}))["documents"],
        json!(["README.md"])
    );
}

#[test]
fn a_path_is_saved_under_a_name_and_saved_again_by_a_refresh() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    assert_eq!(
        tab.load("data/mend", json!({"what": {"save": "last year"}}))["name"],
        "last_year"
    );
    workspace.write("first.csv", "n\n1\n2\n");
    assert_eq!(tab.sql("FROM first")["total"], 1);
    assert_eq!(
        tab.load("data/mend", json!({"what": "refresh"}))["tables"][0]["rows"],
        2
    );
}

#[test]
fn monthly_files_are_combined_on_request_with_their_choices_and_take_the_next_month() {
    let january = ("Sales 2024-01.csv", "day,amount\n2024-01-01,1\n");
    let february = ("Sales 2024-02.csv", "day,amount\n2024-02-01,2\n");
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    for is_one_drop in [true, false] {
        let tab = site.tab();
        let dataset = if is_one_drop {
            tab.upload(&[("other.csv", "n\n1\n"), january, february])
        } else {
            tab.upload(&[january]);
            tab.add(&[february])
        };
        let first = dataset["series"][0]["file"]
            .as_str()
            .unwrap_or_else(|| panic!("{dataset}"));
        tab.load("data/mend", json!({"options": {first: {"null": "1"}}}));
        assert_eq!(
            tab.load("data/mend", json!({"what": {"combine": first}}))["series"],
            json!([])
        );
        tab.add(&[(
            "sales 2024-03.csv",
            "day,amount,remark\n2024-03-01,30,late\n",
        )]);
        assert_eq!(
            tab.sql("SELECT count(*), sum(amount) FROM sales")["rows"],
            json!([["3", "32"]])
        );
    }
}

#[test]
fn a_new_conversation_has_the_data_as_it_is_now() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let upload = &tab.upload(&[("a.csv", "n\n1\n")])["upload"];
    let other = site.tab();
    other.open(json!({"choice": upload}));
    tab.add(&[("a.csv", "n\n1\n2\n")]);
    let rows = |start: Value| {
        other.call("conversation/start", start)["dataset"]["tables"][0]["rows"].take()
    };
    assert_eq!(rows(json!({"beside": other.conversation})), 2);
    workspace.write("first.csv", "n\n1\n2\n3\n");
    assert_eq!(rows(json!({})), 3);
}

#[test]
fn an_archive_beside_other_files_is_shown_as_not_loaded_and_can_be() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("suppliers.csv", zip::write::SimpleFileOptions::default())
        .unwrap();
    std::io::Write::write_all(&mut zip, b"n\n7\n").unwrap();
    let files = [
        ("x/a.csv", &b"n\n1\n"[..]),
        ("x/old.zip", &zip.finish().unwrap().into_inner()),
    ];
    tab.open(json!({"upload": tab.send_files(&files, json!("new"))}));
    let archive = || tab.call("data/sources", json!({}))[0]["files"][1].take();
    assert_eq!(archive()["role"], "unread");
    assert_eq!(
        tab.load("data/mend", json!({"what": {"take": archive()["handle"]}}))["tables"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(archive()["role"], "data");
}

#[test]
fn combining_loses_no_other_table_and_its_files_can_be_dropped_again_and_removed() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let names = |dataset: Value| {
        let tables = dataset["tables"]
            .as_array()
            .unwrap_or_else(|| panic!("{dataset}"));
        Value::from_iter(
            tables
                .iter()
                .map(|table| json!([table["name"], table["rows"]])),
        )
    };
    let files = [
        ("x/s-01.csv", "n\n1\n"),
        ("x/s-02.csv", "n\n2\n"),
        ("x/table1.csv", "a\n1\n"),
        ("x/table2.csv", "b\n1\n"),
    ];
    for project in [None, Some(("x/dabble.toml", "version = 1\n"))] {
        let tab = site.tab();
        let series = tab.upload(&Vec::from_iter(files.into_iter().chain(project)))["series"].take();
        assert_eq!(series.as_array().unwrap().len(), 1);
        let combined = tab.load("data/mend", json!({"what": {"combine": series[0]["file"]}}));
        assert_eq!(
            names(combined),
            json!([["table1", 1], ["table2", 1], ["s", 2]])
        );
        if project.is_none() {
            let again = tab.add(&[&files[..], &[("x/s-03.csv", "n\n3\n")]].concat());
            assert_eq!(
                names(again),
                json!([["table1", 1], ["table2", 1], ["s", 3]])
            );
        }
        let mut left = Value::Null;
        for file in tab.call("data/sources", json!({}))[0]["files"]
            .as_array()
            .unwrap()
        {
            if file["name"].as_str().unwrap().contains("s-0") {
                left = tab.load("data/mend", json!({"what": {"remove": file["handle"]}}));
            }
        }
        assert_eq!(names(left), json!([["table1", 1], ["table2", 1]]));
    }
}
