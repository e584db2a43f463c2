//! Projects: the file, what planners make of it, documents, checked questions, tests and reports.

mod checked;
mod definitions;
mod documents;
mod file;
mod init;
mod reports;

use dabble_testing::Files;
use serde_json::Value;

use crate::support::Workspace;

const SHOP: &str = include_str!("project/shop.sql");
const PROJECT: &str = include_str!("project/dabble.toml");

/// With the project `p`.
fn shop(workspace: Workspace) -> Workspace {
    workspace
        .write("p/dabble.toml", PROJECT)
        .write("p/data/shop.db", "")
        .sqlite("p/data/shop.db", SHOP);
    workspace
}

#[track_caller]
fn ask(workspace: &Workspace, question: &str, more: &[&str]) -> Value {
    workspace
        .run(&[&["ask", question, "-d", "p", "--json"], more].concat())
        .json()
}

fn read(workspace: &Workspace, name: &str) -> String {
    std::fs::read_to_string(workspace.path(name)).unwrap()
}

/// The first message that a model got in its request of this number.
fn first_message(server: &dabble_llm::testing::Server, request: usize) -> String {
    server.requests()[request].body["messages"][1]["content"]
        .as_str()
        .unwrap()
        .to_owned()
}
