//! Paging, sorting and downloading a result.

use super::*;

#[test]
fn results_keep_their_digits_and_are_sorted_and_downloaded_whole() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let exact = tab.sql("SELECT 9007199254740993, 0.10, [12345678901234567890.5], NULL, ''");
    assert_eq!(
        exact["rows"],
        json!([[
            "9007199254740993",
            "0.10",
            "[12345678901234567890.5]",
            null,
            ""
        ]])
    );

    let first = tab.sql("SELECT n, '=' || n AS formula FROM range(2500) t(n); -- all of them");
    assert_eq!(
        (first["rows"].as_array().unwrap().len(), &first["total"]),
        (1000, &json!(2500))
    );
    let sort = json!({"column": 0, "descending": true});
    let all = tab.call(
        "rows",
        json!({"result": first["id"], "sort": sort, "rows": 10_000}),
    );
    assert_eq!(
        (&all["rows"][0][0], &all["rows"][2499][0], &all["more"]),
        (&json!("2499"), &json!("0"), &json!(false))
    );
    assert_says(
        &site
            .tab()
            .call("rows", json!({"result": first["id"], "rows": 1})),
        "no longer kept",
    );

    let prepared = tab.call(
        "export",
        json!({"result": first["id"], "sort": sort, "extension": "csv"}),
    );
    let link = format!("/{}", prepared["link"].as_str().unwrap());
    let csv = text(site.send("GET", &link, &[], b""));
    assert_eq!(
        (
            csv.lines().count(),
            csv.lines().nth(1).unwrap().replace('"', "")
        ),
        (2501, "2499,'=2499".to_owned())
    );
    assert_eq!(site.send("GET", &link, &[], b"").status(), 404);
}

#[test]
fn a_download_never_has_the_rows_of_a_later_table_of_the_same_name() {
    let saving = |n: u8| {
        Response::openai_call(
            "run_sql",
            json!({"sql": format!("SELECT {n}"), "save_as": "tmp"}),
        )
    };
    let model = Server::scripted([
        saving(1),
        Response::openai_text("One."),
        saving(2),
        Response::openai_text("Two."),
    ]);
    let workspace = Workspace::new().with_model(&model);
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let export = |answer: &Value| {
        tab.call(
            "export",
            json!({"result": answer["table"]["id"], "extension": "csv"}),
        )
    };
    let [first, second] =
        ["First?", "Second?"].map(|question| tab.call("ask", json!({"question": question})));
    let download = |answer| {
        text(site.send(
            "GET",
            &format!("/{}", export(answer)["link"].as_str().unwrap()),
            &[],
            b"",
        ))
    };
    assert_eq!([download(&first), download(&second)], ["1\n1\n", "2\n2\n"]);
}

#[test]
fn pages_sorts_and_downloads_all_read_the_same_rows() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let first =
        tab.sql("SELECT uuid()::VARCHAR AS id, (random() < 0.5)::INT AS side FROM range(5000)");
    let rows = |sort: Value| {
        tab.call(
            "rows",
            json!({"result": first["id"], "sort": sort, "rows": 5000}),
        )["rows"]
            .take()
    };
    let all = rows(Value::Null).as_array().unwrap().clone();
    assert_eq!(first["rows"], json!(all[..1000]));

    let sort = json!({"column": 1, "descending": false});
    let mut sorted = all;
    sorted.sort_by_key(|row| row[1].to_string());
    assert_eq!(rows(sort.clone()), json!(sorted));
    let prepared = tab.call(
        "export",
        json!({"result": first["id"], "sort": sort, "extension": "csv"}),
    );
    let csv = text(site.send(
        "GET",
        &format!("/{}", prepared["link"].as_str().unwrap()),
        &[],
        b"",
    ));
    assert!(
        csv.lines()
            .skip(1)
            .zip(&sorted)
            .all(|(line, row)| line.starts_with(row[0].as_str().unwrap()))
    );
}
