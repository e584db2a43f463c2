//! `dabble chat`, from a pipe and on a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::json;

use crate::support::{Ran, Workspace, pseudo_terminal, wait_until};

pub fn piped(workspace: &Workspace, data: &str, lines: &str) -> Ran {
    let input = File::open(workspace.write("lines.txt", lines).path("lines.txt")).unwrap();
    workspace
        .command(&["chat", "-d", data])
        .stdin(input)
        .output()
        .unwrap()
        .into()
}

fn workspace(server: &Server) -> Workspace {
    let workspace = Workspace::new().with_model(server);
    workspace
        .write("orders.csv", "customer,amount\nAda,120\nBo,80\n")
        .write("my pets.csv", "pet\ncat\n");
    workspace
}

#[test]
fn a_question_follows_up_on_the_last_until_the_data_changes() {
    let server = Server::scripted([
        Response::openai_call(
            "run_sql",
            json!({"sql": "FROM orders WHERE amount > 100", "save_as": "big"}),
        ),
        Response::openai_text("Ada."),
        Response::openai_text("Bo."),
        Response::openai_text("A cat."),
    ]);
    let lines = "Who spent most?\n\nAnd least?\n/sql\n/use my pets.csv\n/tables\n/sql SELECT pet || customer FROM my_pets, big\n\
                 Which pet?\n/help\n/quit\nNever asked";
    let shown = piped(&workspace(&server), "orders.csv", lines)
        .exits(0, &["Now using"])
        .stdout;
    for part in [
        "Ada.",
        "Bo.\n\nFROM orders WHERE amount > 100\n",
        "Scratch tables: big",
        "catAda",
        "A cat.",
        "/use DATA",
    ] {
        assert!(shown.contains(part), "{part:?} is not in {shown}");
    }
    let heard_first = Vec::from_iter(
        server
            .requests()
            .iter()
            .map(|request| request.last_text().contains("Q: Who spent most?")),
    );
    assert_eq!(heard_first, [false, false, true, false]);
}

#[test]
fn a_failure_ends_the_line_and_not_the_chat() {
    let workspace = workspace(&Server::scripted([]));
    let lines = "/use nothing.csv\n/frobnicate\n/sql DROP TABLE orders\n/use\n/tables orders\n/use o=orders.csv 'my pets.csv'\n/tables";
    let ran = piped(&workspace, "orders.csv", lines).fails(&[
        "nothing.csv",
        "no command /frobnicate",
        "/use needs data",
    ]);
    assert!(
        ran.stdout.contains("orders (2 rows)") && ran.stdout.contains("2 tables, 3 rows"),
        "{ran:#?}"
    );
    assert!(!workspace.home().join("chat-history").exists());
}

#[test]
fn ctrl_c_stops_each_question_and_the_chat_goes_on() {
    let server = Server::scripted([
        Response::hang(),
        Response::hang(),
        Response::openai_text("Still here."),
    ]);
    let workspace = workspace(&server);
    let mut chat = workspace
        .command(&["chat", "-d", "orders.csv"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    chat.stdin
        .take()
        .unwrap()
        .write_all(b"One?\nTwo?\nThree?\n")
        .unwrap();
    for asked in [1, 2] {
        wait_until(|| server.requests().len() == asked);
        assert!(
            Command::new("kill")
                .args(["-INT", &chat.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
    }
    let ran = Ran::from(chat.wait_with_output().unwrap()).exits(130, &[]);
    assert_eq!(
        (
            ran.stderr.matches("error: stopped").count(),
            ran.stdout.trim()
        ),
        (2, "Still here.")
    );
}

/// Types each of `keys` at a prompt of its own, and returns what the screen showed.
fn typed(workspace: &Workspace, keys: &[&str]) -> String {
    let (mut screen, terminal) = pseudo_terminal();
    let mut command = workspace.command(&["chat", "-d", "orders.csv"]);
    command
        .stdin(terminal.try_clone().unwrap())
        .stdout(terminal.try_clone().unwrap())
        .stderr(terminal);
    let mut chat = command.spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    for keys in keys {
        // The editor turns bracketed paste on when it starts to read a line.
        for sign in [b"\x1b[?2004h".as_slice(), b"> "] {
            while !shown.ends_with(sign) {
                let mut byte = [0];
                screen.read_exact(&mut byte).unwrap();
                shown.extend(byte);
            }
        }
        screen.write_all(keys.as_bytes()).unwrap();
    }
    assert!(chat.wait().unwrap().success());
    String::from_utf8(shown).unwrap()
}

#[test]
fn the_history_outlasts_a_chat_and_holds_no_password() {
    let workspace = workspace(&Server::scripted([]));
    let with_password = "/sql SELECT 'postgres://ann:hunter2@db/shop'\r";
    typed(
        &workspace,
        &[
            with_password,
            "/use ann:hunter2@nowhere\r",
            "half a line\x03",
            "/sql SELECT 6 * 7000\r",
            "\x04",
        ],
    );
    let history = std::fs::read_to_string(workspace.home().join("chat-history")).unwrap();
    assert!(
        history.contains("postgres://ann@db/shop") && !history.contains("hunter2"),
        "{history}"
    );
    assert!(typed(&workspace, &["\x1b[A\r", "/quit\r"]).contains("42000"));
}
