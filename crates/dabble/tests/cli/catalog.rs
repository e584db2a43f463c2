//! Profiles, families, table and value search, joins, the SQL helpers and the checks on results.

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
fn the_helpers_read_what_is_clear_and_nothing_else() {
    let cases = include_str!("catalog/helpers.tsv")
        .lines()
        .map(|line| line.split_once('\t').unwrap());
    let cases: Vec<_> = cases.collect();
    let cells: Vec<_> = cases
        .iter()
        .enumerate()
        .map(|(at, (call, _))| format!("coalesce(({call})::VARCHAR, 'NULL') AS c{at}"))
        .collect();
    let row = &shop().rows("d.duckdb", &format!("SELECT {}", cells.join(", ")))[0];
    for (at, (call, expected)) in cases.iter().enumerate() {
        assert_eq!(row[at], *expected, "{call}");
    }
}

/// A load sees a whole column, so it can also read some values for which a helper gives NULL.
#[test]
fn the_helpers_read_each_spelling_as_a_load_does() {
    let dates = "2024/1/31|31.1.2024|31. 01. 2024|31/01/24|1/31/99|31-JAN-24|31JAN2024|Jan. 31, 2024|\
                 Wed, January 31st, 2024|2024-Jan-31|2024年1月31日|1/13/2024, 12:05:06 pm|31.01.2024 08:30";
    let numbers =
        "1.234,50 €|($1,234.50)|$-5|5.00-|12,50-|−1\u{a0}234,5|1'234.5|1’234.5|12,34,567|1.5e3";
    let amounts = UNITS.iter().map(|unit| format!("12 {unit}"));
    let cases: Vec<_> = dates
        .split('|')
        .map(|text| ("parse_timestamp", text.to_owned()))
        .chain(
            numbers
                .split('|')
                .map(str::to_owned)
                .chain(amounts)
                .map(|text| ("parse_number", text)),
        )
        .collect();
    let workspace = Workspace::new();
    for (index, (_, text)) in cases.iter().enumerate() {
        workspace.write(
            &format!("d/t{index}.tsv"),
            format!("id\tloaded\n1\t{text}\n"),
        );
    }
    let disagreements = cases.iter().enumerate().map(|(index, (helper, text))| {
        let text = literal(text);
        format!("SELECT {text} FROM t{index} WHERE {helper}({text}) IS DISTINCT FROM loaded")
    });
    let sql = disagreements.collect::<Vec<_>>().join(" UNION ALL ");
    assert_eq!(workspace.rows("d", &sql), json!([]));
}

/// Each line is a query, a tab, and a part of its one warning; or a query alone, which must get none.
#[test]
fn warnings_fire_on_evidence_alone() {
    let workspace = shop();
    let wrong = include_str!("catalog/checks.tsv")
        .lines()
        .filter_map(|line| {
            let (sql, expected) = line
                .split_once('\t')
                .map_or((line, None), |(sql, expected)| (sql, Some(expected)));
            let warnings = each(
                &call(&workspace, "run_sql", json!({"sql": sql}))["warnings"],
                |warning| text(warning).to_owned(),
            );
            let is_right = match (expected, &warnings[..]) {
                (Some(expected), [warning]) => warning.contains(expected),
                (expected, warnings) => expected.is_none() && warnings.is_empty(),
            };
            (!is_right).then(|| format!("{line}\n  {warnings:?}"))
        });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_query_that_replaces_its_own_input_is_not_judged_by_its_output() {
    let workspace = shop();
    let session = ["-d", "d.duckdb", "--session", "s"];
    for sql in [
        "SELECT 'old' AS state",
        "SELECT 'new' AS state FROM kept WHERE state = 'old'",
    ] {
        let saved = workspace
            .tool("run_sql", json!({"sql": sql, "save_as": "kept"}), &session)
            .json();
        assert_eq!(
            (&saved["row_count"], &saved["warnings"]),
            (&json!(1), &json!([]))
        );
    }
}

#[test]
fn the_first_message_gives_formats_and_undeclared_joins() {
    let server = Server::scripted([Response::openai_text("Cannot answer: no.")]);
    let workspace = Workspace::new().with_model(&server);
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE books AS SELECT 'book_' || i AS book_id FROM range(9) t(i);
         CREATE TABLE loans AS SELECT i % 9 AS book_id, '$' || i AS fine FROM range(30) t(i)",
    );
    workspace
        .run(&["ask", "how much in fines?", "-d", "d.duckdb"])
        .exits(3, &[]);
    let requests = server.requests();
    let opening = requests[0].last_text();
    assert!(
        opening.contains("use parse_number") && opening.contains("Join: loans JOIN books ON"),
        "{opening}"
    );
}

#[test]
fn the_first_message_keeps_to_its_budget_and_shows_what_the_question_needs() {
    let server = Server::scripted([Response::openai_text("Cannot answer: no.")]);
    let workspace = Workspace::new().with_model(&server);
    let filler = |n| {
        format!(
            "CREATE TABLE t{n} (first_{n} INT, second_{n} TEXT, third_{n} DATE, fourth_{n} DOUBLE);"
        )
    };
    workspace.duckdb(
        "d.duckdb",
        &format!(
            "BEGIN; {} CREATE TABLE zebras AS SELECT 'plains' AS species; COMMIT",
            (0..400).map(filler).collect::<String>()
        ),
    );
    workspace
        .run(&["ask", "which species of zebra are there?", "-d", "d.duckdb"])
        .exits(3, &[]);
    let request = &server.requests()[0];
    let opening = request.last_text();
    assert!(
        opening.len() < 14_000
            && opening.contains("values 'plains'")
            && opening.contains("Not shown"),
        "{opening}"
    );
    assert!(
        request.messages()[0]
            .to_string()
            .contains("parse_timestamp(")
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
fn the_order_of_a_composite_key_changes_no_warning() {
    let workspace = Workspace::new();
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE p AS SELECT i AS id, if(i < 3, i, NULL) AS sub FROM range(10) t(i); CREATE TABLE c AS FROM p",
    );
    let sql = "SELECT max(p.id) FROM p JOIN c ON p.id = c.id AND p.sub = c.sub";
    assert_eq!(
        call(&workspace, "run_sql", json!({"sql": sql}))["warnings"],
        json!([])
    );
}
