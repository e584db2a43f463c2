//! Profiles of columns, their cache, and families of tables.

use super::*;

#[test]
fn a_profile_shows_the_hazards_of_each_column() {
    let workspace = shop();
    let orders = call(&workspace, "inspect_data", json!({"table": "orders"}));
    let profile = |at: usize| &orders["tables"][0]["columns"][at]["profile"];
    assert_eq!(
        [
            &profile(1)["distinct"],
            &profile(1)["min"],
            &profile(1)["max"]
        ],
        [15, 1, 15]
    );
    assert_eq!(
        [&profile(0)["unique"], &profile(0)["sampled"]],
        [true, false]
    );
    assert_eq!(
        each(&profile(4)["shapes"], |shape| text(&shape["kind"])
            .to_owned()),
        ["date"; 3]
    );
    assert_eq!(profile(6)["keys"], json!(["gift", "note"]));
    let shown = workspace
        .run(&["inspect", "orders", "-d", "d.duckdb"])
        .ok()
        .stdout;
    for said in ["in 3 formats", "parse_number", "python_json"] {
        assert!(shown.contains(said), "{said}: {shown}");
    }
}

#[test]
fn a_large_table_is_sampled_and_says_so() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE t AS SELECT i, if(i < 7, NULL, i % 3) AS few, 'x'::BLOB AS b, [i] AS l FROM range(80000) t(i)",
    );
    let table = &call(&workspace, "inspect_data", json!({"table": "t"}))["tables"][0];
    let all = &table["columns"][0]["profile"];
    let few = &table["columns"][1]["profile"];
    assert_eq!(table["sampled"], true);
    assert_eq!(
        [
            &all["distinct"],
            &all["max"],
            &few["distinct"],
            &few["nulls"]
        ],
        [80_000, 79_999, 3, 7]
    );
}

#[test]
fn a_damaged_cache_is_made_again_and_a_scratch_table_has_none() {
    let workspace = shop();
    let before = call(&workspace, "inspect_data", json!({"table": "orders"}));
    let stored = workspace
        .home()
        .join("datasets/stored")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    for file in stored.join("catalog").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "{").unwrap();
    }
    assert_eq!(
        call(&workspace, "inspect_data", json!({"table": "orders"})),
        before
    );

    let session = ["-d", "d.duckdb", "--session", "s"];
    for most in [3, 9] {
        workspace
            .tool(
                "run_sql",
                json!({"sql": format!("SELECT {most} AS n"), "save_as": "kept"}),
                &session,
            )
            .ok();
        let kept = workspace
            .tool("inspect_data", json!({"table": "kept"}), &session)
            .json();
        assert_eq!(kept["tables"][0]["columns"][0]["profile"]["max"], most);
    }
}

#[test]
fn plain_sql_leaves_the_catalog_alone() {
    let workspace = shop();
    assert_eq!(
        workspace.rows("d.duckdb", "SELECT count(*) FROM orders"),
        json!([[60]])
    );
    let stored = workspace
        .home()
        .join("datasets/stored")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    assert!(!stored.join("catalog").exists());
}

#[test]
fn tables_of_one_schema_are_one_family() {
    let workspace = Workspace::new();
    let member = |n: u8| {
        format!(
            "CREATE TABLE px_{0}{0} AS SELECT i AS day, {n} AS low, {n} + i AS high FROM range(3) t(i);",
            (b'a' + n) as char
        )
    };
    let listed = "CREATE TABLE firms AS SELECT repeat(chr(65 + i::INT), 2) AS symbol, 'Firm ' || i AS title FROM range(26) t(i);";
    workspace.duckdb(
        "d.duckdb",
        &((0..25).map(member).collect::<String>() + listed),
    );

    let all = call(&workspace, "inspect_data", json!({}));
    assert_eq!(
        (
            all["tables"].as_array().unwrap().len(),
            text(&all["families"][0]["name"])
        ),
        (26, "px_all")
    );
    let shown = workspace
        .run(&["tool", "inspect_data", "-d", "d.duckdb"])
        .ok()
        .stdout;
    assert!(
        shown.contains("family of 25 tables") && !shown.contains("px_mm"),
        "{shown}"
    );
    assert_eq!(
        workspace.rows(
            "d.duckdb",
            "SELECT arg_max(member, high), count(*) FROM px_all"
        ),
        json!([["yy", 75]])
    );
    assert_eq!(
        joins(&workspace, &["px_cc"]),
        ["px_all.member firms.symbol"]
    );
    let ranked = &call(
        &workspace,
        "find_relevant_tables",
        json!({"question": "the high of QQ in px"}),
    )["tables"];
    assert_eq!(
        each(ranked, |table| text(&table["name"]).to_owned())[..2],
        ["px_qq", "px_all"]
    );
    let found = call(
        &workspace,
        "search_values",
        json!({"text": "dd", "table": "px_all"}),
    );
    assert_eq!(
        (
            text(&found["matches"][0]["column"]),
            &found["matches"][0]["count"]
        ),
        ("member", &json!(3))
    );
}

#[test]
fn a_sample_is_not_stated_as_the_whole() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE t AS SELECT if(i = 70001, 'rare', NULL) AS flag, NULL::INT AS none FROM range(120000) t(i)",
    );
    let shown = workspace
        .run(&["inspect", "t", "-d", "d.duckdb"])
        .ok()
        .stdout;
    assert!(
        shown.contains("'rare'") && shown.matches("always NULL").count() == 1,
        "{shown}"
    );
}

#[test]
fn a_family_has_every_year_whatever_its_columns_hold() {
    let workspace = Workspace::new();
    for (year, rows) in [
        (1, "note,n\n7,10"),
        (2, "note,n\n8,20"),
        (3, "note,n\nlate,3000"),
        (4, "n,note,tax\n0.5,9,1"),
    ] {
        workspace.write(&format!("d/sales_202{year}.csv"), rows);
    }
    assert_eq!(
        workspace.rows("d", "SELECT sum(n), count(tax), max(note) FROM sales_all"),
        json!([[3030.5, 1, "late"]])
    );
}

#[test]
fn a_family_is_profiled_from_all_its_members() {
    let workspace = Workspace::new();
    let member = |year| format!("CREATE TABLE sales_{year} AS SELECT {year} AS year, 1 AS n;");
    workspace.duckdb("d.duckdb", &(2002..2024).map(member).collect::<String>());
    let data = call(&workspace, "inspect_data", json!({"table": "sales_all"}));
    let years = &data["tables"][0]["columns"][1]["profile"];
    assert_eq!([&years["distinct"], &years["max"]], [22, 2023]);
}

#[test]
fn the_values_under_keys_and_in_lists_are_shown() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE t AS SELECT
           to_json({channel: ['chat', 'mail'][i % 2 + 1], device: {'os name': 'ios'}, wait: i}) AS meta,
           [{sku: 'A'}, {sku: 'B'}] AS items, '{''gift'': True}' AS extra, '[[\"Mon\", \"9-5\"]]' AS hours,
           ['war|drama', 'drama|comedy', 'comedy|war|drama', 'drama|war'][i % 4 + 1] AS genres,
           repeat('2020-01-02 10:00:00, ', 12) || '2021-01-02 10:00:00' AS visits
         FROM range(20) t(i)",
    );
    let shown = workspace
        .run(&["tool", "inspect_data", "-d", "d.duckdb"])
        .ok()
        .stdout;
    for said in [
        "$.channel = 'chat', 'mail'",
        "$.device.\"os name\" = 'ios'",
        "$.wait 0 to 19",
        "$[*].sku = 'A', 'B'",
        "$.gift = 'true'",
        "like [[\"Mon\", \"9-5\"]]",
        "items = 'comedy', 'drama', 'war'",
        "lists (use string_split on ', ')",
    ] {
        assert!(shown.contains(said), "{said}: {shown}");
    }
    let ranked = call(
        &workspace,
        "find_relevant_tables",
        json!({"question": "by chat"}),
    );
    assert_eq!(ranked["tables"][0]["why"], "values 'chat' in meta");
}
