//! `dabble sql --out`, and the formats that it writes.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use dabble_testing::Files;
use serde_json::json;

use crate::support::{Ran, Workspace, parse};

const EXTENSIONS: [&str; 7] = ["csv", "tsv", "json", "jsonl", "md", "parquet", "xlsx"];

fn workspace() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("t.csv", "id,name\n1,a\n");
    workspace
}

fn export(workspace: &Workspace, sql: &str, out: &str) -> Ran {
    workspace.run(&["sql", sql, "-d", "t.csv", "--out", out])
}

fn text(workspace: &Workspace, name: &str) -> String {
    fs::read_to_string(workspace.path(name)).unwrap()
}

fn sheet(workspace: &Workspace, name: &str, number: usize) -> String {
    let mut workbook = zip::ZipArchive::new(File::open(workspace.path(name)).unwrap()).unwrap();
    std::io::read_to_string(
        workbook
            .by_name(&format!("xl/worksheets/sheet{number}.xml"))
            .unwrap(),
    )
    .unwrap()
}

/// A row's cells, as `n:` and a number, `b:` and a boolean, or `t:` and text.
fn cells(sheet: &str, row: usize) -> Vec<String> {
    let row = sheet
        .split_once(&format!("<row r=\"{row}\""))
        .unwrap()
        .1
        .split_once("</row>")
        .unwrap()
        .0;
    let cell = |xml: &str| {
        let (kind, end) = if xml.contains("inlineStr") {
            ('t', "</t>")
        } else if xml.contains("t=\"b\"") {
            ('b', "</v>")
        } else {
            ('n', "</v>")
        };
        format!(
            "{kind}:{}",
            xml.split_once(end).unwrap().0.rsplit_once('>').unwrap().1
        )
    };
    row.split("<c ").skip(1).map(cell).collect()
}

#[test]
fn the_extension_chooses_the_format() {
    let workspace = workspace();
    let sql = "SELECT 1.50 AS n, 'a,\"b\"' || chr(9) AS s, '' AS e, NULL AS z, [1, 2] AS l";
    let object = r#"{"n":1.50,"s":"a,\"b\"\t","e":"","z":null,"l":[1,2]}"#;
    for (name, expected) in [
        (
            "o.CSV",
            "n,s,e,z,l\n1.50,\"a,\"\"b\"\"\t\",\"\",,\"[1,2]\"\n",
        ),
        (
            "o.tsv",
            "n\ts\te\tz\tl\n1.50\t\"a,\"\"b\"\"\t\"\t\"\"\t\t[1,2]\n",
        ),
        ("o.json", &format!("[\n{object}\n]\n")),
        ("o.jsonl", &format!("{object}\n")),
        (
            "o.md",
            "| n | s | e | z | l |\n|---:|---|---|---|---|\n| 1.50 | a,\"b\"&#9; |  |  | \\[1,2\\] |\n",
        ),
    ] {
        assert_eq!(
            export(&workspace, sql, name)
                .exits(0, &["Wrote 1 row to"])
                .stdout,
            ""
        );
        assert_eq!(text(&workspace, name), expected);
    }
    export(&workspace, sql, "o.xls").exits(2, &["does not tell the format", "--format"]);
    workspace
        .run(&[
            "sql", "FROM t", "-d", "t.csv", "--out", "o.json", "--format", "csv",
        ])
        .ok();
    assert_eq!(text(&workspace, "o.json"), "id,name\n1,a\n");
}

#[test]
fn an_empty_result_keeps_its_header() {
    let workspace = workspace();
    for extension in EXTENSIONS {
        export(&workspace, "FROM t WHERE false", &format!("o.{extension}"))
            .exits(0, &["Wrote 0 rows"]);
    }
    assert_eq!(
        ["o.csv", "o.json", "o.jsonl"].map(|name| text(&workspace, name)),
        ["id,name\n", "[]\n", ""]
    );
    assert_eq!(
        cells(&sheet(&workspace, "o.xlsx", 1), 1),
        ["t:id", "t:name"]
    );
    assert_eq!(
        workspace.rows("o.parquet", "SELECT count(name) FROM o"),
        json!([[0]])
    );
}

#[test]
fn a_query_that_fails_late_leaves_the_old_file() {
    let workspace = workspace();
    for extension in EXTENSIONS {
        let name = format!("out/o.{extension}");
        workspace.write(&name, "old");
        export(
            &workspace,
            "SELECT if(range < 5000, range, error('late')) FROM range(5001)",
            &name,
        )
        .fails(&["late"]);
        assert_eq!(text(&workspace, &name), "old");
    }
    assert_eq!(
        workspace.path("out").read_dir().unwrap().count(),
        EXTENSIONS.len()
    );
}

#[test]
fn a_replaced_file_keeps_its_links_and_permissions() {
    let workspace = workspace();
    workspace.write("private.csv", "old");
    fs::set_permissions(workspace.path("private.csv"), Permissions::from_mode(0o600)).unwrap();
    symlink("private.csv", workspace.path("link.csv")).unwrap();
    export(&workspace, "SELECT 1 AS n", "link.csv").ok();
    assert_eq!(text(&workspace, "private.csv"), "n\n1\n");
    assert_eq!(
        workspace
            .path("private.csv")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );

    fs::set_permissions(workspace.path("private.csv"), Permissions::from_mode(0o400)).unwrap();
    export(&workspace, "FROM t", "private.csv")
        .fails(&["cannot write private.csv: it is read-only"]);
    export(&workspace, "FROM t", "absent/o.csv").fails(&["its folder does not exist"]);
    workspace.write("folder.csv/x", "");
    export(&workspace, "FROM t", "folder.csv").fails(&["it is a folder"]);
    for stream in ["-", "/dev/stdout"] {
        let ran = workspace.run(&[
            "sql",
            "SELECT 1 AS n",
            "-d",
            "t.csv",
            "--format",
            "csv",
            "--out",
            stream,
        ]);
        assert_eq!(ran.ok().stdout, "n\n1\n");
    }
}

#[test]
fn a_source_is_never_replaced() {
    let workspace = workspace();
    workspace.write("data/a.csv", "id\n1\n");
    symlink("data/a.csv", workspace.path("link.csv")).unwrap();
    workspace
        .run(&["load", "data/a.csv", "--name", "kept"])
        .ok();
    for data in [
        "data/a.csv",
        "link.csv",
        "data",
        "data/*.csv",
        "kept",
        "other=kept",
    ] {
        for out in ["data/a.csv", "link.csv"] {
            workspace
                .run(&["sql", "SELECT 2", "-d", data, "--out", out])
                .fails(&["it is one of the sources"]);
        }
    }
    assert_eq!(text(&workspace, "data/a.csv"), "id\n1\n");
    workspace
        .run(&["sql", "SELECT 2", "-d", "data", "--out", "data/new.csv"])
        .ok();
}

#[test]
fn formulas_are_escaped_on_request_and_numbers_never() {
    let workspace = workspace();
    let sql = "SELECT '=1+1' AS \"@a\", -5 AS b, ' +x' AS c, 'a;=B1' AS d, 'a-b' AS e";
    let csv = |more: &[&str]| {
        workspace
            .run(&[&["sql", sql, "-d", "t.csv", "--format", "csv"], more].concat())
            .ok()
            .stdout
    };
    assert_eq!(csv(&[]), "@a,b,c,d,e\n=1+1,-5, +x,a;=B1,a-b\n");
    assert_eq!(
        csv(&["--escape-formulas"]),
        "'@a,b,c,d,e\n'=1+1,-5,' +x,\"a;=B1\",a-b\n"
    );
    workspace
        .run(&["sql", sql, "--escape-formulas"])
        .exits(2, &["is for CSV"]);
}

#[test]
fn control_characters_reach_a_pipe_exactly_and_a_terminal_never() {
    let workspace = workspace();
    let sql = "SELECT chr(27) || '[2J' || chr(155) || chr(13) AS s";
    let raw = "\x1b[2J\u{9b}\r";
    let piped = |format| {
        workspace
            .run(&["sql", sql, "-d", "t.csv", "--format", format])
            .ok()
            .stdout
    };
    assert_eq!(piped("csv"), format!("s\n\"{raw}\"\n"));
    assert_eq!(parse(&piped("jsonl")), json!({"s": raw}));
    assert!(piped("markdown").ends_with("| &#27;\\[2J&#155;&#13; |\n"));

    for format in ["table", "csv", "tsv", "json", "jsonl", "markdown"] {
        let shown = on_terminal(&workspace, &["sql", sql, "-d", "t.csv", "--format", format])
            .ok()
            .stdout;
        assert!(
            shown.contains("2J") && !shown.replace("\r\n", "").contains(['\x1b', '\u{9b}', '\r']),
            "{shown:?}"
        );
    }
    let named = on_terminal(
        &workspace,
        &[
            "sql",
            sql,
            "-d",
            "t.csv",
            "--format",
            "csv",
            "--out",
            "/dev/stdout",
        ],
    );
    assert!(named.ok().stdout.contains("\\u001b[2J"));
    on_terminal(
        &workspace,
        &["sql", sql, "-d", "t.csv", "--format", "parquet"],
    )
    .exits(2, &["not for a terminal"]);
}

/// Runs a command, whose output must be short, with a pseudo-terminal as its standard output.
fn on_terminal(workspace: &Workspace, arguments: &[&str]) -> Ran {
    let (screen, mut terminal) = crate::support::pseudo_terminal();
    let ran: Ran = workspace
        .command(arguments)
        .stdout(terminal.try_clone().unwrap())
        .output()
        .unwrap()
        .into();
    // A terminal has no end of file, so a NUL marks the end.
    std::io::Write::write_all(&mut terminal, b"\0").unwrap();
    let shown = std::io::BufRead::split(std::io::BufReader::new(screen), 0)
        .next()
        .unwrap()
        .unwrap();
    Ran {
        stdout: String::from_utf8(shown).unwrap(),
        ..ran
    }
}

#[test]
fn parquet_rounds_nothing() {
    let workspace = workspace();
    let sql = "SELECT sum(n) AS total, [sum(n)] AS nested, INTERVAL '-1.000001 seconds' AS span, 0.10 AS money \
               FROM (VALUES (9223372036854775807), (2)) AS v(n)";
    export(&workspace, sql, "o.parquet").exits(0, &["column span is written as text"]);
    let expected = r#"[[9223372036854775809, [9223372036854775809], "-00:00:01.000001", 0.10]]"#;
    assert_eq!(workspace.rows("o.parquet", "FROM o"), parse(expected));
    export(
        &workspace,
        "SELECT (1::HUGEINT << 126) + (1::HUGEINT << 125)",
        "o.parquet",
    )
    .fails(&["up to 38 digits"]);
    let piped = workspace
        .command(&["sql", "FROM t", "-d", "t.csv", "--format", "parquet"])
        .output()
        .unwrap()
        .stdout;
    assert!(piped.starts_with(b"PAR1") && piped.ends_with(b"PAR1"));
}

#[test]
fn xlsx_keeps_what_excel_can_and_notes_the_rest() {
    let workspace = workspace();
    for (value, cell, note) in [
        ("'=1+1'", "t:=1+1", ""),
        ("'007'", "t:007", ""),
        ("true", "b:1", ""),
        ("-999999999999999", "n:-999999999999999", ""),
        ("12.5::DECIMAL(38, 20)", "n:12.5", ""),
        ("0.1::DOUBLE + 0.2::DOUBLE", "n:0.30000000000000004", ""),
        (
            "1234567890123456",
            "t:1234567890123456",
            "1 number of over 15 digits",
        ),
        (
            "0.1234567890123456",
            "t:0.1234567890123456",
            "1 number of over 15 digits",
        ),
        ("'nan'::DOUBLE", "t:NaN", "1 number that Excel lacks"),
        ("DATE '1900-01-01'", "n:1", ""),
        ("DATE '1900-03-01'", "n:61", ""),
        ("TIMESTAMP '2024-02-29 18:00'", "n:45351.75", ""),
        ("TIMESTAMPTZ '2024-02-29 20:00+02'", "n:45351.75", "in UTC"),
        ("TIME '06:00'", "n:0.25", ""),
        (
            "DATE '1899-12-31'",
            "t:1899-12-31",
            "1 date outside Excel's years",
        ),
        (
            "DATE '10000-01-01'",
            "t:+010000-01-01",
            "1 date outside Excel's years",
        ),
    ] {
        let ran = export(&workspace, &format!("SELECT {value} AS v"), "o.xlsx").exits(0, &[note]);
        assert_eq!(
            ran.stderr.contains("note: column v"),
            !note.is_empty(),
            "{value}: {ran:?}"
        );
        assert_eq!(cells(&sheet(&workspace, "o.xlsx", 1), 2), [cell], "{value}");
    }
}

#[test]
fn xlsx_refuses_what_a_sheet_cannot_hold() {
    let workspace = workspace();
    export(&workspace, "SELECT repeat('x', 32767) AS body", "o.xlsx").ok();
    // Excel counts a character outside the basic plane as two.
    export(&workspace, "SELECT repeat('😀', 16384) AS body", "o.xlsx")
        .fails(&["column body of row 1", "32,767"]);
    let wide = (0..16_385)
        .map(|n| n.to_string())
        .collect::<Vec<_>>()
        .join(",");
    export(&workspace, &format!("SELECT {wide}"), "o.xlsx").fails(&["16,385 columns"]);
}

#[test]
fn xlsx_goes_on_in_a_second_sheet() {
    let workspace = workspace();
    let sql = "SELECT if(range >= 1048574, range, NULL) AS n FROM range(1048576)";
    export(&workspace, sql, "o.xlsx").exits(0, &["they fill 2 sheets"]);
    assert_eq!(
        cells(&sheet(&workspace, "o.xlsx", 1), 1_048_576),
        ["n:1048574"]
    );
    let second = sheet(&workspace, "o.xlsx", 2);
    assert_eq!(
        [cells(&second, 1), cells(&second, 2)],
        [["t:n"], ["n:1048575"]]
    );
}
