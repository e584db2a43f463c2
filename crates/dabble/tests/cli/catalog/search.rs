//! The search for tables and for values.

use super::*;

#[test]
fn tables_are_found_by_names_values_and_joins() {
    let workspace = shop();
    let ranked = |question: &str| {
        call(
            &workspace,
            "find_relevant_tables",
            json!({"question": question, "limit": 3}),
        )["tables"]
            .clone()
    };
    let by_value = ranked("who is in zurich?");
    assert_eq!(
        (text(&by_value[0]["name"]), text(&by_value[0]["why"])),
        ("customers", "values 'zurich' in city")
    );
    let mut names = each(&ranked("prices of ordered products"), |table| {
        text(&table["name"]).to_owned()
    });
    names.sort();
    assert_eq!(names, ["lines", "orders", "products"]);
}

#[test]
fn values_are_found_however_they_are_spelled() {
    let workspace = shop();
    let found = |wanted: &str| {
        let matches = &call(&workspace, "search_values", json!({"text": wanted}))["matches"];
        each(matches, |found| {
            format!(
                "{} {} {} {}",
                text(&found["column"]),
                found["value"],
                found["count"],
                text(&found["match"])
            )
        })
    };
    assert_eq!(
        found("Paris"),
        ["city \"Paris\" 10 exact", "city \"paris \" 10 case"]
    );
    assert_eq!(found("zurich"), ["city \"Zürich\" 10 accents"]);
    assert_eq!(found("francisco"), ["city \"San Francisco\" 10 part"]);
    assert_eq!(found("San Fransisco"), ["city \"San Francisco\" 10 typo"]);
    assert_eq!(found("Fransisco"), ["city \"San Francisco\" 10 typo"]);
    assert_eq!(found("12.5"), ["price 12.5 1 exact"]);
    assert!(found("100%' OR '_").is_empty());
    workspace
        .tool("search_values", json!({"text": " "}), &["-d", "d.duckdb"])
        .fails(&["1 to 500 characters"]);
}

#[test]
fn a_search_counts_letters_and_takes_no_comma_for_granted() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE t AS SELECT 'Москва' AS city, 'Старый Оскол' AS town, 314 AS n, 1200 AS m",
    );
    let found = |wanted| {
        each(
            &call(&workspace, "search_values", json!({"text": wanted}))["matches"],
            |found| found["value"].to_string(),
        )
    };
    assert_eq!(
        ["Мосва", "Москвя", "Оскал", "Минск", "3,14", "1,200"].map(|wanted| found(wanted).concat()),
        [
            "\"Москва\"",
            "\"Москва\"",
            "\"Старый Оскол\"",
            "",
            "",
            "1200"
        ]
    );
}

#[test]
fn values_are_found_in_their_columns_of_a_wide_table() {
    let workspace = Workspace::new();
    let columns: Vec<_> = (0..300)
        .map(|n| format!("'w{n}x' || (range % 2) AS c{n}"))
        .collect();
    workspace.duckdb(
        "d.duckdb",
        &format!(
            "CREATE TABLE t AS SELECT range AS id, {} FROM range(5)",
            columns.join(", ")
        ),
    );
    let found = call(&workspace, "search_values", json!({"text": "w270x0"}));
    assert_eq!(
        each(&found["matches"], |found| format!(
            "{} {}",
            text(&found["column"]),
            found["count"]
        )),
        ["c270 3"]
    );
}

#[test]
fn a_typo_is_found_deep_in_a_long_cell_with_the_key_of_its_row() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE t AS SELECT 1 AS shop, i AS id,
           repeat('and so on ', 90) || if(i = 7, 'the Wolverhampton depot ', '') || repeat('and more ', 40) AS body
         FROM range(20) t(i)",
    );
    for wanted in ["Wolverhamton", "wolverhamtpon depot"] {
        let found = &call(&workspace, "search_values", json!({"text": wanted}))["matches"][0];
        assert!(text(&found["value"]).contains("Wolverhampton"), "{found}");
        assert_eq!(
            (text(&found["match"]), &found["row"]),
            ("typo", &json!({"id": 7}))
        );
    }
}
