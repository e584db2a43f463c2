//! A small DAB checkout in `dab/`. It borrows the names of datasets; its data and questions are its own.

use bson::doc;
use dabble_llm::testing::{Received, Response, Server};
use dabble_testing::Files;
use serde_json::json;

use super::{query_then_answer, question_of};
use crate::support::Workspace;

/// Imports from the checkout's top folder, reads a file beside itself, and prints.
pub const VALIDATOR: &str = r#"
from pathlib import Path
from common_scaffold.validate.levenshtein import contains

def validate(llm_output):
    print('{"passed": true, "reason": "only printed"}')
    for value in (Path(__file__).parent / "ground_truth.csv").read_text().splitlines():
        if not contains(llm_output, value):
            return False, f"{value} is missing"
    return True, "all found"
"#;

const PG_DUMP: &str = "--\n-- PostgreSQL database dump\n--\n\\restrict abc\nSET client_encoding = 'UTF8';\n\
    CREATE TABLE public.\"Order\" (id integer, \"Case\" text);\n\
    COPY public.\"Order\" (id, \"Case\") FROM stdin;\n1\tŽluť\n2\t\\N\n\\.\n\\unrestrict abc\n";
const PG_SCRIPT: &str = "CREATE TABLE Filing (FilingId INTEGER, Body TEXT);\nCREATE TABLE Office (OfficeId INTEGER);\n\
    INSERT INTO Filing (FilingId, Body) VALUES (1, 'two\nlines; C:\\new');\nINSERT INTO Office (OfficeId) VALUES (4);\n\
    INSERT INTO Filing (FilingId, Body) VALUES (2, 'it''s');\n";

/// A dataset, a query's number, its question, the SQL that answers it, and its ground truth.
const QUERIES: [(&str, u32, &str, &str, &str); 6] = [
    (
        "PATENTS",
        1,
        "Which case has the folder?",
        r#"SELECT "Case", body FROM orders_order JOIN filings_filing ON id = filingid WHERE id = 1"#,
        "Žluť\nlines; C:\\new",
    ),
    (
        "stockmarket",
        1,
        "What did T59 close at?",
        r#"SELECT "Adj Close" FROM prices_t59"#,
        "59.5",
    ),
    (
        "yelp",
        1,
        "How many visits are there?",
        "SELECT count(*) FROM log_visit",
        "3",
    ),
    (
        "yelp",
        2,
        "Which shop is busiest?",
        "SELECT name FROM places_shop JOIN log_visit ON shop = id GROUP BY name ORDER BY count(*) DESC LIMIT 1",
        "Oak + Ash",
    ),
    (
        "yelp",
        10,
        "Who is first?",
        r#"SELECT "user" FROM log_visit ORDER BY "Index" LIMIT 1"#,
        "u7",
    ),
    (
        "cve",
        1,
        "How many flaws?",
        "SELECT count(*) FROM main_flaw",
        "2",
    ),
];

/// With the one dataset `yelp`: MongoDB documents without `_id`, and a DuckDB file that ends in `.db`.
pub fn small(workspace: Workspace) -> Workspace {
    workspace.write(
        "dab/common_scaffold/validate/levenshtein.py",
        "def contains(text, value):\n    return value in text\n",
    );
    dataset(
        &workspace,
        "yelp",
        "  places:\n    db_type: mongo  # A comment\n    db_name: town\n    dump_folder: query_dataset/dump\n\n  \
         log:\n    db_type: duckdb\n    db_path: query_dataset/log.db\n",
    );
    let shops = [
        doc! {"id": 1, "name": "Elm"},
        doc! {"id": 2, "name": "Oak + Ash"},
    ];
    workspace.bson("dab/query_yelp/query_dataset/dump/town/shop.bson", shops).duckdb(
        "dab/query_yelp/query_dataset/log.db",
        r#"CREATE TABLE visit AS FROM (VALUES (0, 'u7', 2), (1, 'u8', 2), (2, 'u9', 1)) t("Index", "user", shop)"#,
    );
    workspace
}

/// Adds both kinds of Postgres file, many tables of one schema, and SQLite in a dataset that is not scored.
pub fn whole(workspace: Workspace) -> Workspace {
    let workspace = small(workspace);
    let postgres = |name| {
        format!(
            "  {name}: {{db_type: postgres, db_name: {name}, sql_file: query_dataset/{name}.sql}}\n"
        )
    };
    dataset(
        &workspace,
        "PATENTS",
        &(postgres("orders") + &postgres("filings")),
    );
    workspace.write("dab/query_PATENTS/query_dataset/orders.sql", PG_DUMP);
    workspace.write("dab/query_PATENTS/query_dataset/filings.sql", PG_SCRIPT);
    dataset(
        &workspace,
        "stockmarket",
        "  prices: {db_type: duckdb, db_path: query_dataset/prices.duckdb}\n",
    );
    let tickers: String = (0..60)
        .map(|n| format!(r#"CREATE TABLE T{n} AS SELECT {n}.5 AS "Adj Close";"#))
        .collect();
    workspace.duckdb(
        "dab/query_stockmarket/query_dataset/prices.duckdb",
        &format!("BEGIN; {tickers} COMMIT"),
    );
    dataset(
        &workspace,
        "cve",
        "  main: {db_type: sqlite, db_path: query_dataset/flaws.db}\n",
    );
    workspace.sqlite(
        "dab/query_cve/query_dataset/flaws.db",
        "CREATE TABLE flaw (id); INSERT INTO flaw VALUES (1), (2)",
    );
    workspace
}

pub fn dataset(workspace: &Workspace, name: &str, clients: &str) {
    std::fs::create_dir_all(workspace.path(&format!("dab/query_{name}/query_dataset"))).unwrap();
    workspace.write(
        &format!("dab/query_{name}/db_config.yaml"),
        format!("# Made up\ndb_clients:\n{clients}"),
    );
    workspace.write(
        &format!("dab/query_{name}/db_description.txt"),
        format!("All about {name}."),
    );
    workspace.write(
        &format!("dab/query_{name}/db_description_withhint.txt"),
        "HINTS:\n- Mind the gap.",
    );
    for (_, number, question, _, truth) in QUERIES.iter().filter(|(dataset, ..)| *dataset == name) {
        query(workspace, name, *number, question, truth, VALIDATOR);
    }
}

pub fn query(
    workspace: &Workspace,
    dataset: &str,
    number: u32,
    question: &str,
    truth: &str,
    validator: &str,
) {
    let folder = format!("dab/query_{dataset}/query{number}");
    // The benchmark has both forms.
    let question = if number.is_multiple_of(2) {
        json!({"query": question})
    } else {
        json!(question)
    };
    workspace.write(&format!("{folder}/query.json"), question.to_string());
    workspace
        .write(&format!("{folder}/ground_truth.csv"), truth)
        .write(&format!("{folder}/validate.py"), validator);
}

/// Answers each of the checkout's questions rightly.
pub fn expert(request: &Received) -> Response {
    let known = QUERIES
        .iter()
        .find(|(_, _, question, ..)| *question == question_of(request));
    query_then_answer(
        request,
        known.map_or("SELECT 'anything'", |(.., sql, _)| sql),
    )
}

pub fn small_with(
    model: impl Fn(&Received) -> Response + Send + Sync + 'static,
) -> (Workspace, Server) {
    let server = Server::answering(model);
    (small(Workspace::new().with_model(&server)), server)
}

pub fn command<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&["bench", "dab", "--dab-root", "dab"], more].concat()
}
