use std::io::Write;
use std::process::Stdio;

use dabble_testing::{Files, gzip};
use serde_json::json;

use crate::support::{Ran, Workspace};

fn piped(workspace: &Workspace, input: &[u8], arguments: &[&str]) -> Ran {
    let mut child = workspace
        .command(arguments)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap().into()
}

#[test]
fn what_is_piped_in_reads_as_a_file_and_is_known_by_its_content() {
    let workspace = Workspace::new();
    let sum = |input: &[u8], data, table: &str| {
        let sql = format!("SELECT sum(n)::INT AS n FROM {table}");
        piped(
            &workspace,
            input,
            &["sql", &sql, "-d", data, "--format", "json"],
        )
        .json()[0]["n"]
            .clone()
    };
    assert_eq!(sum(b"n\n1\n2\n", "-", "stdin"), json!(3));
    assert_eq!(sum(b"n\n1\n5\n", "-", "stdin"), json!(6));
    assert_eq!(sum(&gzip("x\nn\n4\n"), "t=-?skip=1", "t"), json!(4));
    assert_eq!(
        sum(
            b"CREATE TABLE `t` (n int); INSERT INTO t VALUES (9);",
            "/dev/stdin",
            "t"
        ),
        json!(9)
    );
    assert_eq!(
        piped(&workspace, b"n\n1\n2\n", &["load", "-", "--json"]).json()["cached"],
        true
    );
}

#[test]
fn a_pipe_that_cannot_be_read_says_why() {
    let workspace = Workspace::new();
    piped(&workspace, b"", &["load", "-"]).fails(&["standard input", "empty"]);
    piped(&workspace, b"n\n1\n", &["mcp", "-d", "-"]).exits(2, &["needs standard input"]);
    piped(
        &workspace,
        b"n\n1\n",
        &["tool", "connect_datalake", r#"{"source": "-"}"#],
    )
    .fails(&["it is a pipe"]);
    workspace.config("[limits]\ncopy_mb = 1");
    piped(&workspace, &vec![b'a'; 2 << 20], &["load", "-"]).fails(&["copy_mb"]);
}

#[test]
fn piped_data_stays_when_a_source_is_added() {
    let workspace = Workspace::new();
    workspace.write("more.csv", "m\n2\n");
    let arguments = r#"{"source": "./more.csv", "keep_current": true}"#;
    let added = piped(
        &workspace,
        b"n\n1\n",
        &["tool", "connect_datalake", arguments, "-d", "-"],
    )
    .ok();
    assert!(
        added.stdout.contains("stdin") && added.stdout.contains("more"),
        "{added:?}"
    );
}
