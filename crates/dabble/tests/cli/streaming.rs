//! A model's text shows while it is written, and only a whole reply stays.

use std::io::Read;
use std::sync::{Arc, Barrier};

use dabble_llm::testing::{Response, Server};

use crate::agent::{record, workspace};
use crate::support::{Ran, pseudo_terminal};

const ASK: [&str; 4] = ["ask", "How much?", "-d", "shop.db"];

fn read_until(from: &mut impl Read, end: &str) -> String {
    let mut read = Vec::new();
    while !read.ends_with(end.as_bytes()) {
        let mut byte = [0];
        from.read_exact(&mut byte).unwrap();
        read.extend(byte);
    }
    String::from_utf8(read).unwrap()
}

/// A reply that breaks off, and then one whose end waits at the barrier.
fn broken_then_held(seen: &Arc<Barrier>) -> Server {
    Server::scripted([
        Response::openai_stream(&["Half of\u{1b}[2J an"], "stop").first(1),
        Response::openai_stream(&["All of", " it.\nRes", "ult: none"], "stop").held_after(1, seen),
    ])
}

#[test]
fn a_log_gets_the_draft_and_standard_output_only_the_answer() {
    let seen = Arc::new(Barrier::new(2));
    let server = broken_then_held(&seen);
    let workspace = workspace(&server);
    let mut child = workspace.command(&ASK).spawn().unwrap();
    let early = read_until(child.stderr.as_mut().unwrap(), "All of");
    seen.wait();
    let ran = Ran::from(child.wait_with_output().unwrap()).ok();

    assert!(
        early.contains("Half of\\u001b[2J an\n   (that text is withdrawn)\nnote: openai broke off"),
        "{early}"
    );
    assert_eq!(
        (ran.stdout.as_str(), ran.stderr.trim()),
        ("All of it.\n", "it.")
    );
    let record = record(&workspace);
    assert!(
        record.lines().count() == 2 && !record.contains("Half"),
        "{record}"
    );
}

#[test]
fn a_terminal_shows_the_draft_and_then_erases_it() {
    const ERASE_A_LINE: &str = "\r\u{1b}[1A\u{1b}[J";
    let seen = Arc::new(Barrier::new(2));
    let server = broken_then_held(&seen);
    let workspace = workspace(&server).env("NO_COLOR", "1");
    let (mut screen, terminal) = pseudo_terminal();
    let mut child = workspace
        .command(&ASK)
        .stdout(terminal.try_clone().unwrap())
        .stderr(terminal)
        .spawn()
        .unwrap();

    let early = read_until(&mut screen, "All of\r\n");
    assert!(
        early.contains(&format!(" an\r\n{ERASE_A_LINE}note:")),
        "{early:?}"
    );
    seen.wait();
    read_until(
        &mut screen,
        &format!("{ERASE_A_LINE}   All of it.\r\n{ERASE_A_LINE}\r\nAll of it."),
    );
    assert!(child.wait().unwrap().success());
}
