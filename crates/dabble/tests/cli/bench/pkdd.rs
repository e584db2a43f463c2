use dabble_llm::testing::{Response, Server};
use dabble_testing::Files;
use serde_json::Value;

use super::checkout::{self, command, expert};
use super::{assert_lines, query_then_answer, question_of, verdicts};
use crate::support::Workspace;

/// A bank of a few rows, saved as `pkdd`: enough for questions 1 and 11.
fn tiny_bank(workspace: Workspace, third_salary: u32) -> Workspace {
    let script = format!(
        "CREATE TABLE client (client_id); INSERT INTO client VALUES (1), (2); CREATE TABLE district (A2, A11);
         INSERT INTO district VALUES ('a', 9), ('b', 8), ('c', {third_salary}), ('d', 5)"
    );
    workspace
        .sqlite("bank.db", &script)
        .run(&["load", "bank.db", "--name", "pkdd"])
        .ok();
    workspace
}

#[test]
fn the_references_pass_on_the_bundled_data_and_near_misses_fail() {
    let listed = Workspace::new()
        .run(&["bench", "pkdd", "--list", "--json"])
        .json();
    let questions = listed.as_array().unwrap().clone();
    assert!(
        questions
            .iter()
            .map(|question| question["query"].as_u64().unwrap())
            .eq(1..=40)
    );
    let server = Server::answering(move |request| {
        let asked = questions
            .iter()
            .find(|question| question["question"] == question_of(request))
            .unwrap();
        let sql = asked["sql"].as_str().unwrap();
        let slip = match asked["query"].as_u64().unwrap() {
            _ if request.body["model"] == "scripted" => ("", ""),
            4 => ("avg(amount)", "avg(amount) + 0.02"),
            11 => ("<= 3 ORDER BY A11 DESC", "<= 3 ORDER BY A11"),
            16 => ("WHERE disp.type = 'OWNER'", ""),
            20 => (", 'VYBER'", ""),
            _ => return Response::openai_text("It is 5369."),
        };
        query_then_answer(request, &sql.replacen(slip.0, slip.1, 1))
    });
    let workspace = Workspace::new().with_model(&server);
    let printed = workspace.run(&["bench", "pkdd", "--jobs", "2"]).ok().stdout;
    assert_lines(
        &printed,
        &[
            "=== PKDD results ===",
            "  total: 40/40 passed",
            "  hard    1.000  (14 of 14)",
        ],
    );
    assert!(!printed.contains("partial"), "{printed}");
    let openings = server
        .requests()
        .into_iter()
        .filter(|request| request.messages().len() == 2);
    assert!(
        openings
            .map(|request| request.body.to_string())
            .all(|sent| !sent.contains("regr_slope"))
    );

    let careless = [
        "--query=1",
        "--query=4",
        "--query=11",
        "--query=16",
        "--query=20",
        "--llm=openai:careless",
    ];
    let report = workspace
        .run(&[&["bench", "pkdd", "--json"], &careless[..]].concat())
        .json();
    assert_eq!(verdicts(&report), "wrong wrong wrong wrong wrong");
    for (index, why) in [
        "no result table",
        "no column",
        "wrong order",
        "no column",
        "no column",
    ]
    .iter()
    .enumerate()
    {
        assert!(
            report["trials"][index]["reason"]
                .as_str()
                .unwrap()
                .contains(why),
            "{}",
            report["trials"][index]
        );
    }

    // A later, smaller run does not take the place of the whole one.
    workspace.run(&["bench", "pkdd", "--query=1"]).ok();
    let board = workspace.run(&["bench", "board", "--json"]).json();
    let score = |row: usize| {
        ["queries", "partial", "variant"].map(|key| board["rows"][row]["pkdd"][0][key].to_string())
    };
    assert_eq!(
        [score(0), score(1)],
        [
            ["40", "false", "\"synthetic\""],
            ["5", "true", "\"synthetic\""]
        ]
    );
}

#[test]
fn data_that_gives_a_question_no_single_answer_is_told_apart() {
    let run = |workspace: &Workspace| {
        workspace
            .run(&["bench", "pkdd", "--llm=stub", "--query=11", "--json"])
            .json()
    };
    assert_eq!(verdicts(&run(&tiny_bank(Workspace::new(), 7))), "wrong");
    let tied = tiny_bank(Workspace::new(), 5);
    assert_eq!(verdicts(&run(&tied)), "no_reference");
    tied.run(&["bench", "pkdd", "--llm=stub"])
        .fails(&["question 2", "tables and columns"]);
    tied.run(&["bench", "pkdd", "--query=41"])
        .fails(&["from 1 to 40"]);
}

#[test]
fn the_board_shows_both_tiers_side_by_side() {
    let server = Server::answering(expert);
    let workspace = tiny_bank(checkout::small(Workspace::new().with_model(&server)), 7);
    workspace.run(&command(&["--query=1"])).ok();
    workspace.run(&["bench", "pkdd", "--query=1"]).ok();
    workspace.run(&command(&["--query=1", "--no-hints"])).ok();
    // Of two runs that are alike, the later is shown though it scored less.
    workspace
        .write("dab/query_yelp/query1/ground_truth.csv", "4")
        .run(&command(&["--query=1", "--no-hints"]))
        .ok();
    workspace.write(".home/bench/later/run.json", r#"{"version": 2}"#);

    let commit = workspace.run(&["doctor", "--llm=stub", "--json"]).json()["commit"]
        .as_str()
        .unwrap()
        .to_owned();
    let who = format!("| openai:scripted | {commit} |");
    let why = "1 of the 12 scored datasets";
    let pkdd = "0.000 (0.00–0.79) partial | 1 question × 1 run, files, 0 transactions; 1 of the 40 questions |";
    assert_lines(
        &workspace
            .run(&["bench", "board", "--format", "markdown"])
            .exits(0, &["a newer dabble wrote it"])
            .stdout,
        &[
            &format!(
                "{who} 0.000 (0.00–0.79) partial | 1 question × 1 run, no hints; {why} | {pkdd}"
            ),
            &format!(
                "{who} 1.000 (0.21–1.00) partial | 1 question × 1 run, hints; {why} | not run |  |"
            ),
        ],
    );
    assert!(
        workspace
            .run(&["bench", "board"])
            .ok()
            .stdout
            .contains("│ 1.000 (0.21–1.00) partial │")
    );
    let board: Value = workspace
        .run(&["bench", "board", "--format", "json"])
        .json();
    assert_eq!(board["rows"][0]["dab"][1]["partial_because"][0], why);
}
