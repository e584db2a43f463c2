use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::Value;

use crate::support::{Workspace, parse};

/// The checks that did not pass, as `NAME STATUS: DETAIL HINT`.
#[track_caller]
fn faults(workspace: &Workspace, status: i32) -> Vec<String> {
    let report = parse(
        &workspace
            .run(&["doctor", "--json"])
            .exits(status, &[])
            .stdout,
    );
    assert_eq!(report["ok"], status == 0);
    let line = |check: &Value| {
        let [name, status, detail, hint] =
            ["name", "status", "detail", "hint"].map(|key| check[key].as_str().unwrap());
        format!("{name} {status}: {detail} {hint}")
    };
    report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["status"] != "ok")
        .map(line)
        .collect()
}

#[track_caller]
fn one_fault(workspace: &Workspace, status: i32, words: &[&str]) -> String {
    let [fault] = faults(workspace, status).try_into().unwrap();
    assert!(words.iter().all(|word| fault.contains(word)), "{fault}");
    fault
}

#[test]
fn a_sound_install_passes_every_check() {
    let printed = Workspace::new().run(&["doctor"]).ok().stdout;
    for start in [
        "library  DuckDB v2.",
        "store    ",
        "config   ",
        "python   3.",
        "model    builtin",
    ] {
        assert!(printed.contains(&format!("\nok      {start}")), "{printed}");
    }
}

#[test]
fn each_fault_is_told_with_its_remedy_while_the_other_checks_go_on() {
    one_fault(
        Workspace::new().write(".home", "a file"),
        1,
        &["store failed", "DABBLE_HOME"],
    );
    one_fault(
        Workspace::new().config("llm = 'stub'\nlimit = 3"),
        1,
        &["config failed", "line 2"],
    );
    one_fault(
        &Workspace::new().env("PATH", "nowhere"),
        0,
        &["python warning", "install Python"],
    );
    one_fault(
        &Workspace::new().env("DABBLE_LLM", "gpt"),
        1,
        &["model failed", "openai:MODEL"],
    );
}

#[test]
fn a_saved_dataset_that_lost_its_file_is_named() {
    let workspace = Workspace::new();
    workspace
        .write("t.csv", "n\n1\n")
        .run(&["load", "t.csv", "--name", "kept"])
        .ok();
    assert_eq!(faults(&workspace, 0), [""; 0]);
    let stored = workspace
        .home()
        .join("datasets/stored")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    std::fs::remove_file(stored.path().join("data.duckdb")).unwrap();
    one_fault(&workspace, 1, &["store failed", "dabble datasets rm kept"]);
}

#[test]
fn the_model_is_asked_once_and_its_key_is_never_shown() {
    let key = "sk-doctor-0123456789";
    let server = Server::scripted([
        Response::openai_text("ready"),
        Response::error(401, &format!("Incorrect API key provided: {key}")),
        Response::error(503, "down for repairs"),
    ]);
    let workspace = Workspace::new()
        .with_model(&server)
        .env("OPENAI_API_KEY", key);
    assert!(
        workspace
            .run(&["doctor"])
            .ok()
            .stdout
            .contains("openai:scripted answered in")
    );
    assert!(!one_fault(&workspace, 1, &["model failed", "OPENAI_API_KEY"]).contains(key));
    one_fault(&workspace, 1, &["model failed", "down for repairs"]);
    assert_eq!(server.requests().len(), 3);
}
