//! Scrolling, sorting, editing, drawing and downloading a result.

use super::*;

fn saving(sql: &str, name: &str) -> Response {
    Response::openai_call("run_sql", json!({"sql": sql, "save_as": name}))
}

fn csv(tab: &Tab<'_>, figure: &Value, sort: &Value) -> String {
    let request =
        json!({"result": figure["result"], "sort": sort, "title": "Rows", "extension": "csv"});
    tab.download("result/download", request)
        .strip_prefix('\u{feff}')
        .unwrap()
        .to_owned()
}

fn outline(turns: &[&Value]) -> Value {
    let section = |turn: &&Value| json!({"turn": turn["id"], "heading": "A <b>", "results": [place(turn)["result"]]});
    json!({"title": "T", "introduction": "", "shows_sql": false, "sections": Vec::from_iter(turns.iter().map(section))})
}

#[test]
fn results_keep_their_digits() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let exact = site
        .tab()
        .sql("SELECT 9007199254740993, 2024 AS year, 0.10, [12345678901234567890.5], NULL, ''");
    let large = ["9,007,199,254,740,993", "9007199254740993"];
    assert_eq!(
        exact["rows"],
        json!([[large, "2024", "0.10", "[12345678901234567890.5]", null, ""]])
    );
}

#[test]
fn blocks_sorts_and_downloads_all_read_the_same_rows() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let figure = tab.sql("SELECT uuid()::VARCHAR AS id, (random() < 0.5)::INT AS side FROM range(1500); -- all of them");
    let rows = |sort: &Value| {
        let block = |number| {
            tab.call(
                "result/rows",
                json!({"result": figure["result"], "sort": sort, "number": number}),
            )
        };
        Vec::from_iter((0..15).flat_map(|number| block(number)["rows"].as_array().unwrap().clone()))
    };
    let sort = json!({"column": 1, "descending": false});
    let mut sorted = rows(&Value::Null);
    sorted.sort_by_key(|row| row[1].to_string());
    assert_eq!(rows(&sort), sorted);
    let lines = sorted.iter().map(|row| {
        format!(
            "{},{}\n",
            row[0].as_str().unwrap(),
            row[1].as_str().unwrap()
        )
    });
    assert_eq!(
        csv(&tab, &figure, &sort),
        format!("id,side\n{}", String::from_iter(lines))
    );
}

#[test]
fn a_look_at_a_large_table_says_that_it_is_only_a_part() {
    let workspace = Workspace::new();
    workspace.write("large.csv", format!("n\n{}", "1\n".repeat(100_001)));
    let site = Site::on(&workspace, "large.csv", &[]);
    let turn = &site.tab().call("result/table", json!({"table": "large"}))["turn"];
    assert_eq!(
        turn["question"],
        "The first 100,000 of the 100,001 rows of large"
    );
}

#[test]
fn an_earlier_answer_never_gets_the_rows_of_a_later_table_of_the_same_name() {
    let answer = |n: u8| {
        let reading = Response::openai_call("run_sql", json!({"sql": "SELECT n FROM tmp"}));
        [
            saving(&format!("SELECT {n} AS n"), "tmp"),
            reading,
            Response::openai_text("Done."),
        ]
    };
    let model = Server::scripted([answer(1), answer(2)].into_iter().flatten());
    let workspace = Workspace::new().with_model(&model);
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let [first, second] = ["First?", "Second?"].map(|question| tab.ask(question));
    assert_eq!(
        [&first, &second].map(|turn| csv(&tab, &tab.figure(turn), &Value::Null)),
        ["n\n1\n", "n\n2\n"]
    );

    let first = &tab.edit(&first, "SELECT n * 10 FROM tmp")["turn"];
    let edited = tab.figure(first);
    assert_eq!(edited["rows"], json!([["10"]]));
    let again = edited["sql"].as_str().unwrap().replace("* 10", "* 30");
    assert_eq!(
        tab.figure(&tab.edit(first, &again)["turn"])["rows"],
        json!([["30"]])
    );
    assert_eq!(
        tab.figure(&tab.edit(&second, "SELECT n * 10 FROM tmp")["turn"])["rows"],
        json!([["20"]])
    );
}

#[test]
fn a_replaced_forecast_is_not_run_as_the_old_one_and_a_report_makes_it_again_with_its_chart() {
    let workspace = Workspace::new();
    let months =
        (0..30).map(|n| format!("{}-{:02}-01,{},{}\n", 2020 + n / 12, n % 12 + 1, n, 90 - n));
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    tab.upload(&[(
        "sales.csv",
        &format!("day,amount,cost\n{}", String::from_iter(months)),
    )]);
    let [first, _] =
        ["amount", "cost"].map(|column| tab.ask(&format!("Forecast the total {column} by month")));
    assert_says(
        &tab.edit(&first, "FROM forecast"),
        "no longer has the rows that this answer read",
    );

    let results = Vec::from_iter(
        first["figures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|figure| &figure["result"]),
    );
    let mut outline = outline(&[&first]);
    outline["sections"][0]["results"] = json!(results);
    let kept = tab.call("report/keep", outline);
    assert_eq!(kept["left_out"], json!([]));
    assert!(
        tab.download(
            "report/run",
            json!({"name": kept["name"], "params": {}, "extension": "html"})
        )
        .contains("<svg")
    );
}

#[test]
fn a_histogram_is_drawn_again_from_an_edit() {
    let workspace = Workspace::new();
    workspace.write("sizes.csv", "amount\n1\n2\n2\n3\n");
    let site = Site::on(&workspace, "sizes.csv", &[]);
    let tab = site.tab();
    let turn = tab.ask("Plot a histogram of amount");
    let column = &tab.call(
        "result/rows",
        json!({"result": turn["figures"][0]["result"], "number": 0}),
    )["columns"][0]["name"];
    let edited = tab.edit(&turn, &format!("SELECT 7 AS {column} FROM range(5)"));
    let chart = tab.call(
        "result/chart",
        json!({"place": place(&edited["turn"]), "chart": 0, "width": 1}),
    );
    assert_eq!(
        [&chart["marks"][0]["label"], &chart["marks"][0]["value"]],
        ["7", "5"]
    );
}

#[test]
fn a_report_has_the_rows_that_are_shown_and_no_words_about_others() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    tab.upload(&[("sales.csv", "amount\n41\n")]);
    let turns = ["What is the total amount?", "What is the average amount?"]
        .map(|question| tab.ask(question));
    let edited = tab.edit(&turns[1], "SELECT 'edited' AS word")["turn"].take();
    tab.add(&[("sales.csv", "amount\n99\n")]);
    let request = |turns: [&Value; 2]| json!({"outline": outline(&turns), "extension": "md"});
    assert_says(
        &tab.call("report/download", request(turns.each_ref())),
        "changed in another tab",
    );
    let report = tab.download("report/download", request([&turns[0], &edited]));
    assert!(!report.contains("SELECT"));
    let (total, average) = report.rsplit_once("## A \\<b\\>").unwrap();
    assert!(
        total.contains("is 41")
            && total.contains("| 41 |")
            && total.contains("before the data was last changed"),
        "{report}"
    );
    assert!(
        average.contains("| edited |") && !average.contains("41"),
        "{report}"
    );
}

#[test]
fn a_query_on_a_scratch_table_is_not_kept_as_if_it_could_run_again() {
    let model = Server::scripted([
        saving("SELECT 1 AS n", "big"),
        Response::openai_text("Done."),
    ]);
    let workspace = Workspace::new().with_model(&model);
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    tab.upload(&[("a.csv", "n\n1\n")]);
    let answer = tab.ask("Save it");
    let own = &tab.shown(&tab.api("POST ~/sql", json!({"sql": "FROM big"})).1);
    let kept = tab.call("report/keep", outline(&[&answer, own]));
    assert_eq!(kept["left_out"], json!(["A <b>"]));
    assert!(
        tab.download(
            "report/run",
            json!({"name": kept["name"], "params": {}, "extension": "md"})
        )
        .contains("| 1 |")
    );
}

#[test]
fn a_scratch_table_from_before_a_change_is_made_again_or_warned_of() {
    let reading = || {
        [
            Response::openai_call("run_sql", json!({"sql": "FROM total"})),
            Response::openai_text("Done."),
        ]
    };
    let model = Server::scripted(
        [saving("SELECT sum(n) FROM a", "total")]
            .into_iter()
            .chain(reading())
            .chain(reading()),
    );
    let workspace = Workspace::new().with_model(&model);
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    tab.upload(&[("a.csv", "n\n1\n")]);
    let first = tab.ask("Total?");
    assert_eq!(
        tab.edit(&first, "FROM total")["turn"]["figures"][0]["is_edited"],
        false
    );

    tab.add(&[("a.csv", "n\n5\n")]);
    let again = tab.figure(&tab.edit(&first, "FROM total")["turn"]);
    assert_eq!(
        [&again["rows"], &again["warnings"]],
        [&json!([["5"]]), &json!([])]
    );
    for stale in [tab.sql("FROM total"), tab.figure(&tab.ask("And now?"))] {
        assert_says(
            &stale["warnings"],
            "total was saved before the data last changed",
        );
    }
}
