//! `train_model`, `predict`, `explain_model` and `plot`.

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::{Value, json};

use crate::support::{Ran, Workspace, assert_says};

/// Customers leave if they pay much on the basic plan, or if they joined late. `refund` gives that away.
const SHOP: &str = "
    CREATE TABLE customers AS
    SELECT 1000 + i AS customer_id, (hash(i) % 100)::DECIMAL(38, 2) AS fee, ['basic', 'plus'][1 + i % 2] AS plan,
           strftime(DATE '2020-01-01' + (hash(i, 1) % 1000)::INT, '%d/%m/%Y') AS joined, i // 10 AS branch,
           CASE WHEN i % 7 > 0 THEN hash(i, 2) % 50 END AS noise,
           (fee > 60 AND plan = 'basic') OR hash(i, 1) % 1000 > 850 AS gone, gone::INT * 5 AS refund
    FROM range(400) t(i)";

fn shop() -> Workspace {
    let workspace = Workspace::new();
    workspace.duckdb("shop.duckdb", SHOP);
    workspace
}

fn call(workspace: &Workspace, tool: &str, arguments: Value) -> Ran {
    workspace.tool(tool, arguments, &["-d", "shop.duckdb", "--session", "s"])
}

/// Trains `churn`, with `more` over the usual arguments.
fn train(workspace: &Workspace, more: Value) -> Ran {
    let mut arguments =
        json!({"table": "customers", "target": "gone", "name": "churn", "exclude": ["refund"]});
    arguments
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    call(workspace, "train_model", arguments)
}

fn save(workspace: &Workspace, name: &str, sql: &str) {
    call(workspace, "run_sql", json!({"sql": sql, "save_as": name})).ok();
}

fn rows(workspace: &Workspace, sql: &str) -> Value {
    call(workspace, "run_sql", json!({"sql": sql})).json()["rows"].take()
}

fn predict(workspace: &Workspace, table: &str) -> Ran {
    call(
        workspace,
        "predict",
        json!({"model": "churn", "table": table, "save_as": "scored"}),
    )
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_model_beats_the_baseline_and_its_predictions_sit_beside_the_exact_input() {
    let workspace = shop();
    let trained = train(&workspace, json!({})).json();
    assert_eq!(
        (&trained["task"], &trained["warnings"]),
        (&json!("classification"), &json!([]))
    );
    assert!(
        number(&trained["metrics"]["accuracy"]) > number(&trained["baseline"]["accuracy"]) + 0.15,
        "{trained}"
    );
    assert_eq!(trained["left_out"][0]["column"], "customer_id");
    assert_says(&trained["notes"], "as dates (day/month/year)");
    assert_says(&trained["features"], "later dates raise");

    // Enough rows for several batches and several of DuckDB's row groups.
    save(
        &workspace,
        "many",
        "SELECT c.*, n, 'mine' AS prediction FROM customers c, range(330) t(n) ORDER BY hash(n, customer_id)",
    );
    let scored = predict(&workspace, "many").json();
    assert_eq!(
        scored["columns"].as_array().unwrap()[9..],
        [
            "input_prediction",
            "prediction",
            "probability",
            "probability_false",
            "probability_true"
        ]
    );
    let checks = "SELECT count(*), avg((prediction = gone)::INT) > 0.95, min(probability) >= 0.5,
        count(DISTINCT (customer_id, probability)), any_value(typeof(fee)), any_value(typeof(prediction)) FROM scored";
    assert_eq!(
        rows(&workspace, checks),
        json!([[132_000, true, true, 400, "DECIMAL(38,2)", "BOOLEAN"]])
    );
}

#[test]
fn new_rows_may_differ_from_the_training_rows() {
    let workspace = shop();
    train(&workspace, json!({})).ok();
    save(
        &workspace,
        "fresh",
        "SELECT NULL AS Fee, 'gold' AS plan, DATE '2022-09-01' AS joined, 1 AS branch, 1 AS noise",
    );
    let scored = predict(&workspace, "fresh").json();
    assert_eq!(scored["rows"][0][5], true);
    assert_says(
        &scored["warnings"],
        "a category that the model does not know",
    );
    save(&workspace, "fresh", "FROM customers LIMIT 0");
    assert_eq!(predict(&workspace, "fresh").json()["row_count"], 0);
    save(
        &workspace,
        "fresh",
        "SELECT * EXCLUDE (plan) FROM customers",
    );
    predict(&workspace, "fresh").fails(&["fresh lacks the column plan"]);
    save(
        &workspace,
        "fresh",
        "SELECT * REPLACE ('soon' AS joined) FROM customers",
    );
    predict(&workspace, "fresh").fails(&["\"joined\" holds \"soon\", which is no date"]);
}

#[test]
fn predictions_have_the_type_of_the_target() {
    let workspace = shop();
    for (target, task, expected) in [
        (
            "9007199254740992 + gone::INT",
            None,
            json!(["BIGINT", 2, true]),
        ),
        (
            "gone::INT + (fee > 60)::INT",
            None,
            json!(["INTEGER", 3, true]),
        ),
        (
            "gone::VARCHAR::ENUM('true', 'false')",
            None,
            json!(["VARCHAR", 2, true]),
        ),
        ("gone::INT", Some("regression"), json!(["DOUBLE", 2, true])),
    ] {
        save(
            &workspace,
            "cases",
            &format!("SELECT fee, plan, joined, {target} AS y FROM customers"),
        );
        train(
            &workspace,
            json!({"table": "cases", "target": "y", "exclude": [], "task": task}),
        )
        .ok();
        predict(&workspace, "cases").ok();
        let guess = if task.is_some() {
            "(prediction > 0.5)::INT"
        } else {
            "prediction"
        };
        let checks = format!(
            "SELECT any_value(typeof(prediction)), count(DISTINCT {guess}), avg(({guess} = y)::INT) > 0.9 FROM scored"
        );
        assert_eq!(rows(&workspace, &checks)[0], expected, "{target}");
    }
}

#[test]
fn rows_are_held_out_and_sampled_as_asked() {
    let workspace = shop();
    assert_says(
        &train(&workspace, json!({"time_column": "JOINED"})).json()["notes"],
        "held out the latest",
    );
    let grouped = train(
        &workspace,
        json!({"group_column": "branch", "keep": ["customer_id"]}),
    )
    .json();
    assert_says(&grouped["notes"], "in whole groups");
    assert_says(&grouped["features"], "customer_id");

    workspace.config("[limits]\ntraining_rows = 200");
    let sampled = train(&workspace, json!({})).json();
    assert_says(
        &sampled["notes"],
        "a random sample of about 200 rows, out of 400",
    );
    assert!(
        (170.0..230.0)
            .contains(&(number(&sampled["training_rows"]) + number(&sampled["held_out_rows"])))
    );
    assert_eq!(sampled, train(&workspace, json!({})).json());
}

#[test]
fn what_cannot_be_trained_is_said_clearly() {
    let workspace = shop();
    save(&workspace, "same", "FROM customers WHERE gone");
    for (more, said) in [
        (json!({"target": "gon"}), "did you mean gone?"),
        (json!({"exclude": ["refnd"]}), "did you mean refund?"),
        (json!({"table": "same"}), "nothing to learn"),
        (json!({"name": "../churn"}), "cannot be the name of a model"),
        (
            json!({"time_column": "joined", "group_column": "branch"}),
            "not both",
        ),
    ] {
        train(&workspace, more).fails(&[said]);
    }
    predict(&workspace, "customers")
        .fails(&["there is no model called churn", "train_model makes one"]);
}

#[test]
fn a_row_is_found_by_number_key_or_condition_and_its_contributions_add_up() {
    let workspace = shop();
    train(&workspace, json!({})).ok();
    let explain = |key: &str, row: Value| {
        call(
            &workspace,
            "explain_model",
            json!({"model": "churn", key: row}),
        )
    };
    let third = explain("row", json!(3)).json();
    assert_eq!(third["row"]["customer_id"], 1002);
    assert_eq!(explain("row", json!({"customer_id": 1002})).json(), third);
    assert_eq!(explain("where", json!("customer_id = 1002")).json(), third);
    assert_eq!(
        explain("row", third["row"].clone()).json()["features"],
        third["features"]
    );

    let contributions = third["features"]
        .as_array()
        .unwrap()
        .iter()
        .map(|feature| number(&feature["contribution"]));
    let log_odds = number(&third["base"]) + contributions.sum::<f64>();
    let scored = &predict(&workspace, "customers").json()["rows"][2];
    assert_eq!(third["prediction"], scored[8]);
    assert!((1.0 / (1.0 + (-log_odds).exp()) - number(&scored[9])).abs() < 1e-6);

    assert_says(
        &explain("row", json!(0)).json()["notes"],
        "rows count from 1",
    );
    explain("row", json!(1002)).fails(&["customers has 400 rows", "use `where`"]);
    explain("where", json!("plan = 'plus'")).fails(&["found 200 rows"]);
}

#[test]
fn only_a_saved_model_outlasts_its_session() {
    let workspace = shop();
    let elsewhere = || {
        workspace.tool(
            "explain_model",
            json!({"model": "Churn", "row": 1}),
            &["-d", "shop.duckdb"],
        )
    };
    train(&workspace, json!({})).ok();
    elsewhere().fails(&["there is no model called Churn"]);
    train(&workspace, json!({"save": true})).ok();
    assert_eq!(
        elsewhere().json(),
        call(
            &workspace,
            "explain_model",
            json!({"model": "churn", "row": 1})
        )
        .json()
    );

    let saved = std::fs::read_to_string(workspace.home().join("models/churn.model")).unwrap();
    for (content, said) in [
        (
            saved.replacen("\"version\":1", "\"version\":2", 1),
            "a newer dabble",
        ),
        (saved.replacen("BOOLEAN", "BOOLEAN, 1", 1), "damaged"),
        (saved[..saved.len() / 2].to_owned(), "cut short"),
    ] {
        workspace.write(".home/models/churn.model", content);
        elsewhere().fails(&["churn.model", said]);
    }
}

#[test]
fn each_kind_of_chart_is_written_to_a_file_and_shown_as_text() {
    let workspace = shop();
    let sql = "SELECT *, '<b>' || plan AS tag FROM customers; -- all";
    for (kind, x, y) in [
        ("bar", "tag", "fee"),
        ("line", "joined", "fee"),
        ("scatter", "fee", "gone"),
        ("histogram", "fee", "count"),
    ] {
        let arguments = json!({"sql": sql, "kind": kind, "x": x, "y": y, "series": "tag", "title": "../Fees & <i>"});
        let chart = call(&workspace, "plot", arguments.clone()).json();
        let svg = chart["svg"].as_str().unwrap();
        let path = chart["path"].as_str().unwrap();
        assert!(
            svg.contains("&lt;b&gt;basic") && !svg.contains("<b>") && !svg.contains("<i>"),
            "{svg}"
        );
        assert_eq!(svg.contains("2021"), kind == "line");
        assert_eq!(
            std::path::Path::new(path).parent().unwrap(),
            workspace.home().join("charts")
        );
        assert_eq!(std::fs::read_to_string(path).unwrap(), svg);
        let shown = workspace
            .run(&["tool", "plot", &arguments.to_string(), "-d", "shop.duckdb"])
            .ok()
            .stdout;
        assert!(
            shown.starts_with("../Fees & <i>\n") && shown.contains(path),
            "{shown}"
        );
    }
    call(
        &workspace,
        "plot",
        json!({"sql": sql, "kind": "bar", "x": "fee", "y": "plan"}),
    )
    .fails(&["plan is VARCHAR"]);
    call(
        &workspace,
        "plot",
        json!({"sql": sql, "kind": "bar", "x": "plan"}),
    )
    .fails(&["needs a y column"]);
}

#[test]
fn a_histogram_counts_more_rows_than_any_other_chart_takes() {
    let sql =
        "SELECT if(i = 0, NULL, i % 4 / 10 + 0.1)::DECIMAL(2, 1) AS share FROM range(6000001) t(i)";
    let workspace = shop();
    let chart = call(
        &workspace,
        "plot",
        json!({"sql": sql, "kind": "histogram", "x": "share", "png": true}),
    )
    .json();
    assert_eq!(
        chart["text"].as_str().unwrap().matches("1,500,000").count(),
        4,
        "{}",
        chart["text"]
    );
    assert_says(&chart["warnings"], "left out 1 of 6,000,001 rows");
    assert!(
        std::fs::read(chart["png_path"].as_str().unwrap())
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn predictions_give_each_classes_probability_and_warn_beyond_what_was_learnt() {
    let workspace = shop();
    train(&workspace, json!({})).ok();
    assert_eq!(
        predict(&workspace, "customers").json()["warnings"],
        json!([])
    );
    let is_consistent = "abs(probability_true + probability_false - 1) < 1e-9 AND probability = if(prediction, probability_true, probability_false)";
    assert_eq!(
        rows(
            &workspace,
            &format!("SELECT bool_and({is_consistent}) FROM scored")
        ),
        json!([[true]])
    );
    save(
        &workspace,
        "dearer",
        "SELECT * REPLACE (100 AS fee) FROM customers LIMIT 3",
    );
    assert_says(
        &predict(&workspace, "dearer").json()["warnings"],
        "outside the range that the model learnt from (0 to 99)",
    );
}

#[test]
fn an_answer_warns_of_a_leak_unless_the_model_was_trained_again_without_it() {
    let train = |exclude: &[&str]| {
        Response::openai_call(
            "train_model",
            json!({"table": "customers", "target": "gone", "name": "m", "exclude": exclude}),
        )
    };
    let plot = json!({"sql": "FROM customers", "kind": "histogram", "x": "fee"});
    let server = Server::scripted([
        train(&[]),
        Response::openai_call("plot", plot),
        Response::openai_text("Refunds."),
        train(&[]),
        train(&["refund"]),
        Response::openai_text("Fees."),
    ]);
    let workspace = shop().with_model(&server);
    let leaky = workspace
        .run(&["ask", "Who leaves?", "-d", "shop.duckdb"])
        .exits(0, &["warning: model m: \"refund\" alone"]);
    assert!(
        leaky.stdout.contains("Distribution of fee\n")
            && leaky.stdout.contains("charts/distribution-of-fee-")
    );
    assert_eq!(
        workspace
            .run(&["ask", "Who leaves?", "-d", "shop.duckdb", "--json"])
            .json()["warnings"],
        json!([])
    );
}

#[test]
fn a_run_on_pkdd_builds_features_trains_explains_and_plots() {
    let features = "
        SELECT loan_id, status IN ('B', 'D') AS bad, l.amount, duration, payments, count(*) AS transactions,
               avg(balance) AS mean_balance, min(balance) AS lowest_balance, payments / avg(balance) AS burden
        FROM loan l JOIN trans t ON t.account_id = l.account_id AND t.date < l.date
        GROUP BY loan_id, status, l.amount, duration, payments ORDER BY loan_id";
    let calls = [
        ("run_sql", json!({"sql": features, "save_as": "history"})),
        (
            "train_model",
            json!({"table": "history", "target": "bad", "name": "risk"}),
        ),
        (
            "explain_model",
            json!({"model": "risk", "where": "burden = (SELECT max(burden) FROM history)"}),
        ),
        (
            "explain_model",
            json!({"model": "risk", "save_as": "drivers"}),
        ),
        (
            "plot",
            json!({"sql": "FROM drivers", "kind": "bar", "x": "feature", "y": "contribution"}),
        ),
    ];
    let replies = calls.map(|(tool, arguments)| Response::openai_call(tool, arguments));
    let server = Server::scripted(
        replies
            .into_iter()
            .chain([Response::openai_text("Those with a heavy burden.")]),
    );
    let workspace = Workspace::new().with_model(&server);
    let answer = workspace
        .run(&[
            "ask",
            "Which loans are likely to default, and why?",
            "--json",
        ])
        .json();

    let record = workspace
        .home()
        .join(format!("runs/{}.jsonl", answer["run"].as_str().unwrap()));
    let events = Vec::from_iter(
        std::fs::read_to_string(record)
            .unwrap()
            .lines()
            .map(crate::support::parse),
    );
    let data = |step: u32| {
        &events
            .iter()
            .find(|event| event["event"] == "returned" && event["step"] == step)
            .unwrap()["data"]
    };
    let model = &data(2)["metrics"];
    let baseline = &data(2)["baseline"];
    assert!(
        number(&model["auc"]) > 0.75
            && number(&model["log_loss"]) < 0.9 * number(&baseline["log_loss"]),
        "{model}"
    );
    assert_eq!(data(3)["prediction"], true);
    // An overdraft and a heavy burden are what the rows were generated to punish most.
    assert!(
        ["lowest_balance", "burden"].contains(&data(3)["features"][0]["name"].as_str().unwrap())
    );
    assert_eq!(answer["result"]["rows"].as_array().unwrap().len(), 7);
    let chart = std::fs::read_to_string(answer["charts"][0]["path"].as_str().unwrap()).unwrap();
    assert!(chart.contains("burden") && chart.contains("lowest_balance"));
}
