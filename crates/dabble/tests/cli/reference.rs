//! What is generated from the program: `docs/commands.md`, `docs/openapi.json`, completions and man pages.

use std::path::Path;
use std::process::Command;

use dabble_testing::Files;
use serde_json::{Value, json};

use crate::serve::Site;
use crate::support::Workspace;

const REGENERATE: &str = "DABBLE_REGENERATE=1 cargo test --test cli reference";

#[test]
fn the_command_reference_is_current() {
    assert_is_current("commands.md", &reference(&Workspace::new()));
}

#[test]
fn the_openapi_document_is_current() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &[]);
    assert_is_current(
        "openapi.json",
        &format!("{:#}\n", site.tab().get("openapi.json")),
    );
}

fn assert_is_current(name: &str, page: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../docs")
        .join(name);
    if std::env::var_os("DABBLE_REGENERATE").is_some_and(|value| value == "1") {
        std::fs::write(&path, page).unwrap();
    }
    let kept = std::fs::read_to_string(&path).unwrap_or_default();
    let line = kept
        .lines()
        .zip(page.lines())
        .take_while(|(kept, new)| kept == new)
        .count()
        + 1;
    assert!(
        kept == page,
        "docs/{name} is stale from line {line}; run `{REGENERATE}`"
    );
}

#[test]
fn bash_completes_commands_and_flags() {
    let workspace = Workspace::new();
    workspace.write(
        "dabble.bash",
        workspace.run(&["completions", "bash"]).ok().stdout,
    );
    let script = "source dabble.bash; COMP_WORDS=(dabble bench dab --dab-r); COMP_CWORD=3
                  _dabble dabble --dab-r dab; echo ${COMPREPLY[@]}";
    let completed = Command::new("bash")
        .args(["-c", script])
        .current_dir(workspace.path(""))
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&completed.stdout), "--dab-root\n");
    workspace
        .run(&["completions", "cmd"])
        .exits(2, &["zsh", "fish"]);
}

#[test]
fn every_command_has_a_man_page() {
    let workspace = Workspace::new();
    workspace.run(&["man", "pages"]).ok();
    for (command, _) in commands(&workspace, &[]) {
        let page = std::fs::read_to_string(
            workspace.path(&format!("pages/{}.1", command.replace(' ', "-"))),
        )
        .unwrap();
        assert!(
            page.contains(".SH SYNOPSIS") && page.contains(r"\-\-help"),
            "{command}: {page}"
        );
    }
}

fn reference(workspace: &Workspace) -> String {
    let mut page =
        format!("# Commands and tools\n\nGenerated from the program by `{REGENERATE}`.\n");
    for (command, help) in commands(workspace, &[]) {
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        page += &format!("\n## {command}\n\n```text\n{}\n```\n", lines.join("\n"));
    }
    page += "\n## Tools\n\nA planner calls these, and so does `dabble tool NAME JSON`.\n";
    let text = |value: &Value| value.as_str().unwrap_or_default().replace('<', "\\<");
    for tool in workspace
        .run(&["tool", "--json"])
        .json()
        .as_array()
        .unwrap()
    {
        page += &format!(
            "\n### {}\n\n{}\n\n",
            text(&tool["name"]),
            text(&tool["description"])
        );
        page += "| argument | type | required | meaning |\n|---|---|---|---|\n";
        for (name, field) in tool["schema"]["properties"]
            .as_object()
            .into_iter()
            .flatten()
        {
            let is_required = tool["schema"]["required"]
                .as_array()
                .is_some_and(|all| all.contains(&json!(name)));
            let choices = field["enum"]
                .as_array()
                .map(|all| all.iter().map(text).collect::<Vec<_>>().join(", "));
            let kind = choices.unwrap_or(text(&field["type"]));
            let meaning = text(&field["description"]);
            let required = if is_required { "yes" } else { "no" };
            page += &format!(
                "| `{name}` | {kind} | {required} | {} |\n",
                meaning.replace('|', "\\|")
            );
        }
    }
    page
}

/// A command and all below it, each with its help.
fn commands(workspace: &Workspace, words: &[&str]) -> Vec<(String, String)> {
    let help = workspace.run(&[words, &["--help"]].concat()).ok().stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    // A wrapped description is indented further, and so gives an empty name.
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let below = names
        .filter(|name| !["", "help"].contains(name))
        .flat_map(|name| commands(workspace, &[words, &[name]].concat()));
    [([&["dabble"], words].concat().join(" "), help.clone())]
        .into_iter()
        .chain(below)
        .collect()
}
