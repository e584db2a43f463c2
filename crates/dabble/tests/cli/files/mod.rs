//! CSV, JSON, Parquet and workbooks, as people save them.

mod csv;
mod folders;
mod json;
mod large;
mod values;
mod workbooks;

use serde_json::Value;

use crate::support::{Desk, Ran};

/// Each table of a load as `name(column TYPE, ...)`.
#[track_caller]
fn tables(desk: &Desk, data: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let table = |table: &Value| {
        let columns = table["columns"].as_array().unwrap().iter();
        let columns: Vec<_> = columns
            .map(|column| text(&column["name"]) + " " + &text(&column["type"]))
            .collect();
        format!("{}({})", text(&table["name"]), columns.join(", "))
    };
    desk.load(data)["tables"]
        .as_array()
        .unwrap()
        .iter()
        .map(table)
        .collect()
}

/// Saves a file and prints its table as JSON. The notes go to standard error.
fn read(content: impl AsRef<[u8]>, options: &str) -> Ran {
    Desk::new().write("t.txt", content).run(&[
        "sql",
        "-d",
        &format!("t.txt{options}"),
        "--format",
        "json",
        "FROM t",
    ])
}

/// Checks the one note that is expected, or that there is none.
#[track_caller]
fn noted(ran: Ran, words: &str) -> Value {
    assert!(
        if words.is_empty() {
            !ran.stderr.contains("note")
        } else {
            ran.stderr.contains(words)
        },
        "{words}: {ran:#?}"
    );
    ran.json()
}
