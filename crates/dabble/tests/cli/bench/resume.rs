use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;

use super::checkout::{self, command, expert, small_with};
use super::{assert_lines, question_of, verdicts};
use crate::support::{Ran, Workspace, wait_until};

/// A model that meets the question of query 2 with `fault`, until the flag is lowered.
fn faulty(fault: Response) -> (Workspace, Server, Arc<AtomicBool>) {
    let flag = Arc::new(AtomicBool::new(true));
    let is_raised = flag.clone();
    let (workspace, server) = small_with(move |request| match question_of(request) {
        "Which shop is busiest?" if is_raised.load(Ordering::SeqCst) => fault.clone(),
        _ => expert(request),
    });
    workspace.config("[model]\nretries = 0");
    (workspace, server, flag)
}

/// A run that has done query 1 and waits in query 2. Later runs are answered.
fn stuck() -> (Workspace, Server, Child) {
    let (workspace, server, flag) = faulty(Response::hang());
    let child = workspace.command(&command(&[])).spawn().unwrap();
    wait_until(|| server.requests().len() == 3);
    // The request is recorded a moment before it is met, and another command takes longer than that.
    assert_eq!(
        workspace.run(&["bench", "board", "--json"]).json()["rows"][0]["dab"][0]["passed"],
        1
    );
    flag.store(false, Ordering::SeqCst);
    (workspace, server, child)
}

/// Runs the command, and returns how many questions it put to the model.
fn asks(workspace: &Workspace, server: &Server, flags: &[&str], words: &[&str]) -> usize {
    let before = server.requests().len();
    workspace.run(&command(flags)).exits(0, words);
    server.requests()[before..]
        .iter()
        .filter(|request| request.messages().len() == 2)
        .count()
}

#[test]
fn a_stopped_run_resumes_and_a_finished_one_does_not() {
    let (workspace, server, child) = stuck();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    let stopped =
        Ran::from(child.wait_with_output().unwrap()).exits(130, &["the same command resumes"]);
    assert_lines(
        &stopped.stdout,
        &["  total: 1/3 passed", "  verdicts: 1 passed, 2 missing run"],
    );
    assert!(
        workspace
            .run(&["bench", "board"])
            .ok()
            .stdout
            .contains("missing run: 2 of 3 runs")
    );

    assert_eq!(
        asks(
            &workspace,
            &server,
            &["--jobs=2"],
            &["resuming", "1 of 3 runs done"]
        ),
        2
    );
    assert_eq!(
        workspace.run(&["bench", "board", "--json"]).json()["rows"][0]["dab"][0]["passed"],
        3
    );
    assert_eq!(asks(&workspace, &server, &[], &[]), 3);
}

#[test]
fn a_killed_run_resumes_past_a_torn_line() {
    let (workspace, server, mut child) = stuck();
    child.kill().unwrap();
    child.wait().unwrap();
    let trials = workspace
        .home()
        .join("bench")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("trials.jsonl");
    std::fs::write(
        &trials,
        std::fs::read_to_string(&trials).unwrap() + "{\"task\":{\"gro",
    )
    .unwrap();
    assert_eq!(asks(&workspace, &server, &[], &["resuming"]), 2);
    assert_eq!(
        workspace.run(&["bench", "board", "--json"]).json()["rows"][0]["dab"][0]["passed"],
        3
    );
}

#[test]
fn a_run_that_is_still_going_on_is_left_alone() {
    let (workspace, server, mut child) = stuck();
    let asked = asks(&workspace, &server, &[], &["still going on"]);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(asked, 3);
    // The later run has finished, so the killed one is not taken up either.
    assert_eq!(asks(&workspace, &server, &[], &[]), 3);
}

#[test]
fn a_different_run_starts_anew() {
    let (workspace, server, _) = faulty(Response::error(503, "down"));
    let differs = |workspace: &Workspace, flags: &[&str], part: &str| {
        let ran = workspace
            .run(&command(&[&["--query=2"], flags].concat()))
            .fails(&[part]);
        assert!(!ran.stderr.contains("resuming"), "{ran:#?}");
    };
    differs(&workspace, &[], "outage");
    workspace.run(&command(&["--query=2"])).fails(&["resuming"]);
    differs(&workspace, &["--fresh"], "outage");
    differs(&workspace, &["--no-hints"], "use of hints");
    differs(&workspace, &["--iterations=2"], "iterations");
    differs(&workspace, &["--effort=high"], "effort");
    differs(&workspace, &["--query=1"], "choice of queries");
    differs(&workspace, &["--llm=openai:other"], "outage");
    differs(
        workspace.write("dab/query_yelp/query2/ground_truth.csv", "Elm"),
        &[],
        "checkout",
    );
    differs(
        workspace.duckdb("dab/query_yelp/query_dataset/log.db", "DELETE FROM visit"),
        &[],
        "differs in its checkout",
    );
    differs(
        workspace.config("[model]\nretries = 0\n[limits]\nsteps = 9"),
        &[],
        "differs in its settings",
    );
    differs(
        &workspace.env("OPENAI_BASE_URL", &format!("{}/v2", server.url())),
        &[],
        "differs in its model server",
    );
}

#[test]
fn an_outage_is_no_wrong_answer_and_is_tried_again() {
    let (workspace, server, flag) = faulty(Response::error(503, "down for repairs"));
    let printed = workspace
        .run(&command(&[]))
        .fails(&["provider outage", "down for repairs"])
        .stdout;
    assert!(
        printed.contains("  [FAIL] yelp/query2  steps=0  provider outage: "),
        "{printed}"
    );
    assert_lines(&printed, &["  verdicts: 2 passed, 1 provider outage"]);
    flag.store(false, Ordering::SeqCst);
    assert_eq!(asks(&workspace, &server, &[], &["2 of 3 runs done"]), 1);
}

#[test]
fn a_provider_that_stays_down_ends_the_run_and_scores_nothing() {
    for (status, said) in [(401, "wrong key"), (404, "no such model")] {
        let server = Server::answering(move |_| Response::error(status, said));
        let workspace = checkout::small(Workspace::new().with_model(&server));
        let ran = workspace
            .run(&command(&["--iterations=2", "--json"]))
            .fails(&["provider outage"]);
        assert_eq!(
            verdicts(&crate::support::parse(&ran.stdout)),
            "outage outage outage not_run not_run not_run"
        );
        workspace
            .run(&["bench", "board"])
            .exits(0, &["Nothing is measured yet"]);
    }
}

#[test]
fn a_used_up_quota_stops_the_run_at_once_and_it_resumes() {
    let (workspace, server, flag) = faulty(Response::error(
        400,
        "You have reached your specified API usage limits",
    ));
    let ran = workspace
        .run(&command(&["--json"]))
        .fails(&["quota is used up", "the same command"]);
    let report = crate::support::parse(&ran.stdout);
    assert_eq!(
        (verdicts(&report).as_str(), report["finished"].as_bool()),
        ("passed outage not_run", Some(false))
    );
    flag.store(false, Ordering::SeqCst);
    assert_eq!(asks(&workspace, &server, &[], &["1 of 3 runs done"]), 2);
}
