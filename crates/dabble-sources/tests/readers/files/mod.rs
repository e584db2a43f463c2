//! CSV, JSON, Parquet and workbooks, as people save them.

pub mod arrow;
mod csv;
mod delta;
mod folders;
mod foreign;
mod html;
mod json;
mod large;
mod members;
mod parquet;
mod regions;
mod storage;
mod summaries;
mod values;
mod workbooks;

use dabble_testing::Files;
use serde_json::Value;

use crate::support::Workspace;

/// Each table of a load as `name(column TYPE, ...)`.
#[track_caller]
fn tables(workspace: &Workspace, data: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let table = |table: &Value| {
        let columns = table["columns"].as_array().unwrap().iter();
        let columns: Vec<_> = columns
            .map(|column| text(&column["name"]) + " " + &text(&column["type"]))
            .collect();
        format!("{}({})", text(&table["name"]), columns.join(", "))
    };
    workspace.load(data)["tables"]
        .as_array()
        .unwrap()
        .iter()
        .map(table)
        .collect()
}

/// One file, which is to be read as the table `t`.
struct Saved {
    workspace: Workspace,
    data: String,
}

fn read(content: impl AsRef<[u8]>, options: &str) -> Saved {
    let workspace = Workspace::new();
    workspace.write("t.txt", content);
    Saved {
        workspace,
        data: format!("t.txt{options}"),
    }
}

impl Saved {
    /// The table, as an array of objects.
    #[track_caller]
    fn json(&self) -> Value {
        let table = self.workspace.query(&self.data, "FROM t");
        let object =
            |row: &Vec<Value>| Value::from_iter(table.names().into_iter().zip(row.clone()));
        table.rows.iter().map(object).collect()
    }

    #[track_caller]
    fn notes(&self) -> String {
        self.workspace.notes(&self.data)
    }

    #[track_caller]
    fn fails(&self, words: &[&str]) {
        self.workspace.fails(&self.data, words);
    }

    #[track_caller]
    fn is_misused(&self, words: &[&str]) {
        self.workspace.is_misused(&self.data, words);
    }
}

/// The table, once its notes are seen to hold `words`. With no words, it must have no note.
#[track_caller]
fn noted(file: Saved, words: &str) -> Value {
    let notes = file.notes();
    assert!(
        notes.contains(words) && notes.is_empty() == words.is_empty(),
        "{words}: {notes}"
    );
    file.json()
}
