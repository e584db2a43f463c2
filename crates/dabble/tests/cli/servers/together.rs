use bson::doc;
use dabble_llm::testing::{Response, Server};
use dabble_testing::{DeltaTable, Files};
use serde_json::json;

use super::support::{
    Bucket, Mongo, MySql, Postgres, assert_kept_secret, variable, with_s3_keys, with_views,
};
use crate::support::Workspace;

const CLICKS: &str = "COPY (SELECT n % 2 + 1 AS customer FROM range(5) t(n)) TO '@/clicks.parquet'";
const CUSTOMERS: &str =
    "CREATE TABLE customers (id, name) AS VALUES (1, 'Ash Ltd'), (2, 'Birch Ltd')";

#[test]
#[ignore = "needs Postgres, MongoDB and MinIO"]
fn one_query_joins_three_servers_and_a_file() {
    let postgres = Postgres::create("joined", CUSTOMERS);
    let mongo = Mongo::create(
        "joined",
        [doc! {"insert": "reviews", "documents": [{"customer": 1, "stars": 4}]}],
    );
    Bucket::create("joined").put_with_duckdb(CLICKS);
    for workspace in [with_s3_keys(), with_views(with_s3_keys())] {
        let workspace = workspace.env("MONGO_PASSWORD", &mongo.password);
        workspace.config(&format!(
            "[connections]\napp = '{}'",
            mongo.url.replace(&mongo.password, "${MONGO_PASSWORD}")
        ));
        workspace.write("tiers.csv", "stars,tier\n4,good\n");
        let sql = "SELECT name, tier, count(*) AS clicks FROM crm_customers c JOIN app_reviews r ON r.customer = c.id \
                   JOIN lake_clicks k ON k.customer = c.id JOIN tiers USING (stars) GROUP BY ALL";
        let crm = format!("crm={}", postgres.url);
        let ran = workspace.run(&[
            "sql",
            sql,
            "--format",
            "json",
            "-d",
            &crm,
            "-d",
            "app",
            "-d",
            "lake=s3://joined",
            "-d",
            "tiers.csv",
        ]);
        assert_kept_secret(&workspace, &ran, &postgres.password);
        assert_eq!(
            ran.json(),
            json!([{"name": "Ash Ltd", "tier": "good", "clicks": 3}])
        );
    }
}

#[test]
#[ignore = "needs MySQL and MinIO"]
fn one_query_joins_a_live_mysql_a_postgres_dump_a_delta_table_on_s3_and_a_csv_in_a_zip() {
    let mysql = MySql::create(
        "four",
        "CREATE TABLE customers AS SELECT 1 AS id, 'Ash Ltd' AS name, 'de' AS land",
    );
    let files = Workspace::new();
    DeltaTable::with_deletions(files.path("lake/orders"));
    files.parquet("lake/plain.parquet", "SELECT 1 AS n");
    Bucket::create("four").put_folder(&files.path("lake"));
    for workspace in [with_s3_keys(), with_views(with_s3_keys())] {
        workspace.write("pg.sql", "CREATE TABLE public.prices (id bigint, cents int);\nCOPY public.prices FROM stdin;\n1\t100\n2\t20\n3\t3\n\\.\n");
        workspace.zip(
            "geo.zip",
            &[("export/lands.csv", "land,continent\nde,Europe\n")],
        );
        let sql = "SELECT name, continent, sum(cents) AS cents FROM crm_customers c JOIN lake_orders o ON o.customer = c.id \
                   JOIN pg_prices p ON p.id = o.id JOIN geo_lands USING (land) GROUP BY ALL";
        let crm = format!("crm={}", mysql.url);
        let data = [
            "-d",
            &crm,
            "-d",
            "pg.sql",
            "-d",
            "lake=s3://four",
            "-d",
            "geo.zip",
        ];
        let ran = workspace.run(&[&["sql", sql, "--format", "json"][..], &data].concat());
        assert_kept_secret(&workspace, &ran, &mysql.password);
        assert_eq!(
            ran.json(),
            json!([{"name": "Ash Ltd", "continent": "Europe", "cents": 103}])
        );
        // Of the three files of rows, one is no longer in the table.
        assert!(workspace.notes("s3://four/orders").contains("6 objects"));
    }
}

#[test]
#[ignore = "needs MinIO"]
fn a_run_switches_from_pkdd_to_s3() {
    Bucket::create("switch").put_with_duckdb(CLICKS);
    let [endpoint, key, secret] = [
        "DABBLE_TEST_S3",
        "DABBLE_TEST_S3_KEY",
        "DABBLE_TEST_S3_SECRET",
    ]
    .map(variable);
    let model = Server::scripted([
        Response::openai_call(
            "run_sql",
            json!({"sql": "SELECT count(*) AS loans FROM loan", "save_as": "before"}),
        ),
        Response::openai_call(
            "connect_datalake",
            json!({"source": format!("s3://switch/?endpoint={endpoint}")}),
        ),
        Response::openai_call("run_sql", json!({"sql": "FROM loan"})),
        Response::openai_call(
            "run_sql",
            json!({"sql": "SELECT count(*), (FROM before) FROM clicks"}),
        ),
        Response::openai_text("There are 5 clicks and 682 loans."),
    ]);
    let workspace = Workspace::new().with_model(&model);
    let question = format!(
        "Count the loans, then the clicks in s3://{key}:{secret}@switch?endpoint={endpoint}."
    );
    let ran = workspace.run(&["ask", &question, "--json"]);
    assert_kept_secret(&workspace, &ran, &secret);
    assert_eq!(ran.json()["result"]["rows"], json!([[5, 682]]));
    let requests = model.requests();
    assert!(
        requests[2].last_text().contains("clicks"),
        "{}",
        requests[2].last_text()
    );
    assert!(requests[3].last_text().contains("no table called loan"));
    assert!(requests.iter().all(|request| {
        [&key, &secret]
            .iter()
            .all(|part| !request.body.to_string().contains(*part))
    }));
}

#[test]
#[ignore = "needs Postgres"]
fn a_run_adds_a_server_whose_password_the_model_never_sees() {
    let postgres = Postgres::create("added", CUSTOMERS);
    let shown = format!("postgres://postgres@{}/added?remote=true", postgres.host);
    let model = Server::scripted([
        Response::openai_call(
            "connect_datalake",
            json!({"source": format!("crm={shown}"), "keep_current": true}),
        ),
        Response::openai_call(
            "run_sql",
            json!({"sql": "SELECT * FROM public.customers", "on": "crm", "save_as": "c"}),
        ),
        Response::openai_call(
            "run_sql",
            json!({"sql": "SELECT name FROM c JOIN orders USING (id)"}),
        ),
        Response::openai_text("Birch Ltd."),
    ]);
    let workspace = Workspace::new().with_model(&model);
    workspace.sqlite("shop.db", "CREATE TABLE orders AS SELECT 2 AS id");
    let ran = workspace.run(&[
        "ask",
        &format!(
            "Who ordered? See {shown} with password {}",
            postgres.password
        ),
        "-d",
        "shop.db",
        "--json",
    ]);
    assert_kept_secret(&workspace, &ran, &postgres.password);
    let answer = ran.json();
    assert_eq!(
        (&answer["result"]["rows"], &answer["queries"][0]["on"]),
        (&json!([["Birch Ltd"]]), &json!("crm"))
    );
    let requests = model.requests();
    assert!(
        requests[1]
            .last_text()
            .contains("remote on crm as public.customers"),
        "{}",
        requests[1].last_text()
    );
    assert!(
        requests
            .iter()
            .all(|request| !request.body.to_string().contains(&postgres.password))
    );
}
