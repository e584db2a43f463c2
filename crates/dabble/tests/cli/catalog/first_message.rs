//! What a model is first told about a dataset.

use super::*;

#[test]
fn the_first_message_gives_formats_and_undeclared_joins() {
    let server = Server::scripted([Response::openai_text("Cannot answer: no.")]);
    let workspace = Workspace::new().with_model(&server);
    workspace.duckdb(
        "d.duckdb",
        "CREATE TABLE books AS SELECT 'book_' || i AS book_id FROM range(9) t(i);
         CREATE TABLE loans AS SELECT i % 9 AS book_id, '$' || i AS fine FROM range(30) t(i)",
    );
    workspace
        .run(&["ask", "how much in fines?", "-d", "d.duckdb"])
        .exits(3, &[]);
    let requests = server.requests();
    let opening = requests[0].last_text();
    assert!(
        opening.contains("use parse_number") && opening.contains("Join: loans JOIN books ON"),
        "{opening}"
    );
}

#[test]
fn the_first_message_keeps_to_its_budget_and_shows_what_the_question_needs() {
    let server = Server::scripted([Response::openai_text("Cannot answer: no.")]);
    let workspace = Workspace::new().with_model(&server);
    let filler = |n| {
        format!(
            "CREATE TABLE t{n} (first_{n} INT, second_{n} TEXT, third_{n} DATE, fourth_{n} DOUBLE);"
        )
    };
    workspace.duckdb(
        "d.duckdb",
        &format!(
            "BEGIN; {} CREATE TABLE zebras AS SELECT 'plains' AS species; COMMIT",
            (0..400).map(filler).collect::<String>()
        ),
    );
    workspace
        .run(&["ask", "which species of zebra are there?", "-d", "d.duckdb"])
        .exits(3, &[]);
    let request = &server.requests()[0];
    let opening = request.last_text();
    assert!(
        opening.len() < 14_000
            && opening.contains("values 'plains'")
            && opening.contains("Not shown"),
        "{opening}"
    );
    assert!(
        request.messages()[0]
            .to_string()
            .contains("parse_timestamp(")
    );
}
