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

fn first_message(workspace: Workspace, data: &str, question: &str) -> String {
    let server = Server::scripted([Response::openai_text("Cannot answer: no.")]);
    workspace
        .with_model(&server)
        .run(&["ask", question, "-d", data])
        .exits(3, &[]);
    server.requests()[0].last_text().to_owned()
}

#[test]
fn on_a_folder_of_many_files_the_needed_tables_come_first_with_their_notes_and_joins() {
    let workspace = Workspace::new();
    for n in 0..60 {
        let name = format!("{}{}", (b'a' + n % 26) as char, (b'a' + n / 26) as char);
        let header = (0..8)
            .map(|at| format!("{name}{at}"))
            .collect::<Vec<_>>()
            .join(",");
        workspace.write(
            &format!("d/Shared Drive/Archive/old reports/{name}.csv"),
            format!("{header}\n$1.50,2,3,4,5,6,7,8\n"),
        );
    }
    let rows = |row: fn(u32) -> String| (1..30).map(row).collect::<String>();
    workspace.write(
        "d/Shared Drive/Webshop/exports/latest/refunds.csv",
        "customer_id,paid,fee\n".to_owned() + &rows(|n| format!("{},${n}.50,$2.25\n", n % 9 + 1)),
    );
    workspace.write(
        "d/Shared Drive/Webshop/relations/latest/customers.csv",
        "customer_id,country\n".to_owned() + &rows(|n| format!("{n},Peru\n")),
    );
    let opening = first_message(workspace, "d", "refunds by country");
    let start = opening.find("\naa (").unwrap_or(opening.len());
    for said in [
        "refunds (29 rows) in Webshop/exports/latest/\n",
        "values 'Peru'",
    ] {
        assert!(opening[..start].contains(said), "{said}: {opening}");
    }
    assert!(
        opening.contains("Join: refunds JOIN customers ON refunds.customer_id"),
        "{opening}"
    );
    let notes: Vec<_> = opening
        .lines()
        .filter(|line| line.starts_with("Note on"))
        .collect();
    assert!(
        matches!(notes[..], [note] if note.contains("refunds: column paid") && note.ends_with("likewise fee")),
        "{opening}"
    );
    assert!(
        !opening.contains("Shared_Drive") && opening.contains("# Today\n"),
        "{opening}"
    );
}

#[test]
fn of_a_wide_table_the_columns_that_the_question_names_are_shown() {
    let wide = || {
        let workspace = Workspace::new();
        let filler: String = (0..600).map(|n| format!("{n} AS q{n}, ")).collect();
        workspace.duckdb(
            "d.duckdb",
            &format!("CREATE TABLE survey AS SELECT {filler} range AS commute_minutes, 'Leeds' AS site FROM range(9)"),
        );
        workspace
    };
    let opening = first_message(wide(), "d.duckdb", "How long is the commute in Leeds?");
    for said in [
        "commute_minutes BIGINT: unique; 0 to 8",
        "site VARCHAR: 1 distinct",
        "Other columns",
    ] {
        assert!(
            opening.contains(said) && !opening.contains("q300"),
            "{said}: {opening}"
        );
    }
    let arguments = json!({"table": "survey", "columns": "commute"}).to_string();
    let shown = wide()
        .run(&["tool", "inspect_data", &arguments, "-d", "d.duckdb"])
        .ok()
        .stdout;
    assert!(
        shown.contains("commute_minutes BIGINT: unique") && shown.contains("| commute_minutes"),
        "{shown}"
    );
}
