//! `dabble setup`, against providers on loopback.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::json;

use crate::support::{Ran, Workspace};

const KEY: &str = "sk-setup-0123456789";

fn call() -> Response {
    Response::openai_call("run_sql", json!({"sql": "SELECT 1"}))
}

fn openai(responses: impl IntoIterator<Item = Response>) -> (Workspace, Server) {
    let server = Server::scripted(responses).telling(Response::json(
        json!({"data": [{"id": "big"}, {"id": "small"}]}),
    ));
    (
        Workspace::new()
            .env("OPENAI_BASE_URL", &server.openai_base_url())
            .env("OPENAI_API_KEY", KEY),
        server,
    )
}

fn typing(workspace: &Workspace, lines: &str) -> Ran {
    let mut child = workspace
        .command(&["setup"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(lines.as_bytes())
        .unwrap();
    child.wait_with_output().unwrap().into()
}

fn config(workspace: &Workspace) -> String {
    std::fs::read_to_string(workspace.home().join("config.toml")).unwrap_or_default()
}

#[test]
fn a_new_user_picks_from_menus_and_only_that_provider_is_contacted() {
    let (workspace, server) = openai([call(), Response::openai_text("Hello.")]);
    let other = Server::scripted([]);
    let workspace = workspace
        .env("OLLAMA_HOST", &other.url())
        .env("ANTHROPIC_BASE_URL", &other.url());
    let ran = typing(&workspace, "1\n2\n").ok();
    for offered in [
        "1. openai, at",
        "2. anthropic, at",
        "3. ollama, at",
        "4. builtin",
        "GEMINI_API_KEY for",
        "2. small",
    ] {
        assert!(ran.stdout.contains(offered), "{ran:#?}");
    }
    assert_eq!(config(&workspace), "llm = \"openai:small\"\n");
    assert!(
        !format!("{ran:?}").contains(KEY)
            && other.requests().is_empty()
            && other.look_ups().is_empty()
    );

    assert_eq!(
        workspace.run(&["ask", "Anyone there?", "--json"]).json()["answer"],
        "Hello."
    );
    assert_eq!(server.requests()[1].body["model"], "small");
}

#[test]
fn flags_alone_do_it_and_the_file_keeps_its_comments_link_and_mode() {
    let (workspace, server) = openai([call()]);
    let real = workspace
        .write(
            "dotfiles/dabble.toml",
            "# Mine.\n[limits]\nsteps = 3 # Few.\n",
        )
        .path("dotfiles/dabble.toml");
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    std::fs::create_dir(workspace.home()).unwrap();
    std::os::unix::fs::symlink(&real, workspace.home().join("config.toml")).unwrap();

    workspace
        .run(&["setup", "--llm", "openai:big", "--effort", "low"])
        .ok();
    assert_eq!(server.requests()[0].body["reasoning_effort"], "low");
    let saved =
        "llm = \"openai:big\"\n# Mine.\n[limits]\nsteps = 3 # Few.\n\n[model]\neffort = \"low\"\n";
    assert_eq!(std::fs::read_to_string(&real).unwrap(), saved);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);

    workspace
        .env("DABBLE_LLM", "openai:big")
        .run(&["setup", "--llm", "builtin"])
        .exits(0, &["DABBLE_LLM names openai:big"]);
}

#[test]
fn tools_in_the_prompt_are_saved_for_the_model_that_needs_them() {
    let written = Response::openai_text(
        r#"<tool_call>{"name": "run_sql", "arguments": {"sql": "SELECT 1"}}</tool_call>"#,
    );
    let (workspace, _server) = openai([Response::openai_text("1"), written, call()]);
    workspace.run(&["setup", "--llm", "openai:small"]).ok();
    assert!(config(&workspace).contains("text_tools = true"));
    workspace.run(&["setup", "--llm", "openai:big"]).ok();
    assert!(config(&workspace).contains("text_tools = false"));
}

#[test]
fn nothing_is_saved_unless_the_model_made_the_call() {
    let no_call = || Response::openai_text("I cannot.");
    let (workspace, _server) = openai([
        Response::error(401, &format!("{KEY} is wrong")),
        no_call(),
        no_call(),
    ]);
    let refused = workspace.run(&["setup", "--llm", "openai:big"]).fails(&[
        "401",
        "OPENAI_API_KEY",
        "nothing is saved",
    ]);
    assert!(!refused.stderr.contains(KEY));
    workspace
        .run(&["setup", "--llm", "openai:big"])
        .fails(&["makes no tool call", "I cannot."]);
    workspace
        .run(&["setup", "--llm", "gemini"])
        .fails(&["GEMINI_API_KEY"]);
    workspace
        .run(&["setup", "--llm", "gpt"])
        .exits(2, &["no model provider"]);
    workspace
        .run(&["setup"])
        .exits(2, &["--llm PROVIDER:MODEL"]);
    assert!(
        workspace
            .run(&["setup", "--llm", "openai"])
            .exits(2, &["--llm openai:MODEL"])
            .stdout
            .contains("1. big")
    );
    typing(&workspace, "9\n").exits(2, &["none of the choices"]);
    assert_eq!(config(&workspace), "");
}

#[test]
fn extra_fields_go_to_no_other_provider() {
    let (workspace, server) = openai([Response::openai_text("Hello.")]);
    workspace.config("llm = 'ollama:m'\n[model]\nextra_body = { api_key = 'for-ollama-alone' }");
    workspace
        .run(&["setup", "--llm", "openai:big"])
        .fails(&["`extra_body` under [model] is for ollama"]);
    workspace
        .run(&["ask", "Anyone there?", "--llm", "openai:big"])
        .ok();
    assert_eq!(server.requests()[0].body.get("api_key"), None);
}
