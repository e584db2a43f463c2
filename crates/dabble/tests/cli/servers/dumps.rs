//! Dumps against the truth: seeded random values go into a real server, and must come out of each kind of dump.

use std::process::Command;

use dabble_testing::Files;
use serde_json::Value;

use super::support::{Postgres, run};
use crate::support::{Workspace, parse};

/// A column's type, a random value of it, and how Postgres says that value in the JSON that dabble should give.
type Column = (&'static str, &'static str, &'static str);

const COLUMNS: &[Column] = &[
    ("smallint", "random(-32768, 32767)", "@"),
    ("integer", "random(-2147483648, 2147483647)", "@"),
    (
        "bigint",
        "random(-9223372036854775807, 9223372036854775807)",
        "@",
    ),
    (
        "numeric(30, 10)",
        "random(-1e19, 9999999999999999999.9999999999)",
        "@",
    ),
    (
        "numeric",
        "round(random(-1e20, 99999999999999999999.999999), random(0, 6))",
        "@",
    ),
    ("real", "(random() - 0.5) * 10 ^ random(-30, 30)", "@"),
    (
        "double precision",
        "(ARRAY[random_normal() * 10 ^ random(-300, 300), 'NaN', '-Infinity'])[random(1, 3)]",
        "@",
    ),
    ("money", "random(-1e12, 1000000000000.00)", "@::numeric"),
    ("boolean", "random() < 0.5", "@"),
    ("text", "words()", "@"),
    ("varchar(300)", "words()", "@"),
    ("char(40)", "md5(words())", "@::text"),
    (
        "bytea",
        "substr(sha256(convert_to(words(), 'UTF8')), random(1, 33))",
        "encode(@, 'base64')",
    ),
    ("date", "DATE '0001-01-01' + random(0, 3650000)", "@"),
    ("time", "TIME '00:00' + random() * INTERVAL '1 day'", "@"),
    (
        "timestamp",
        "TIMESTAMP '0001-01-02' + random() * INTERVAL '3600000 days'",
        "@",
    ),
    (
        "timestamptz",
        "TIMESTAMPTZ '1850-01-01 UTC' + random() * INTERVAL '90000 days'",
        "to_json(@ AT TIME ZONE 'UTC') #>> '{}' || 'Z'",
    ),
    (
        "interval",
        "make_interval(0, random(-99, 99), 0, random(-99, 99), 0, 0, random(-1e6, 1000000.000))",
        "@",
    ),
    ("uuid", "md5(words())::uuid", "@"),
    (
        "json",
        "json_build_object('a', words(), 'b', json_build_array(1.50, null))",
        "@::text",
    ),
    (
        "jsonb",
        "jsonb_build_object(words(), random(0, 9))",
        "@::text",
    ),
    ("inet", "'10.0.0.0'::inet + random(0, 9999)", "@"),
    ("int4range", "int4range(0, random(0, 9))", "@"),
    ("point", "point(random(0, 9), 0.5)", "@"),
    ("mood", "(ARRAY['ok', 'so, so'])[random(1, 2)]::mood", "@"),
    ("cents", "random(0, 99999)", "@"),
    (
        "integer[]",
        "(ARRAY[random(-9, 9), NULL, 3])[:random(0, 3)]",
        "@",
    ),
    ("text[]", "ARRAY[words(), 'NULL', NULL, '']", "@"),
    ("date[]", "ARRAY[DATE '2000-01-01' + random(0, 999)]", "@"),
    ("numeric(6, 2)[]", "ARRAY[random(-99, 99.99)]", "@"),
];

const SETUP: &str = r#"
    CREATE TYPE mood AS ENUM ('ok', 'so, so'); CREATE DOMAIN cents AS bigint;
    CREATE FUNCTION words() RETURNS text VOLATILE LANGUAGE sql AS $f$
        SELECT coalesce(string_agg((ARRAY['a', 'é', '語', '🙂', ' ', '''', '"', '\', '\N', E'\n', E'\r', E'\t', E'\n\\.\n',
            ';', '--', '/*', '$$', '{', ',', 'NULL'])[random(1, 20)], ''), '') FROM generate_series(1, random(0, 8))
    $f$;
    SELECT setseed(0.7);"#;

/// Numbers by their digits alone, so that `1.50` equals `1.5` and `1e+20` equals `100000000000000000000`.
fn normal(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(normal).collect(),
        Value::Number(number) => {
            let (digits, exponent) = number
                .as_str()
                .split_once(['e', 'E'])
                .unwrap_or((number.as_str(), "0"));
            let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
            let all = format!("{}{fraction}", whole.trim_start_matches('-'));
            let kept = all.trim_end_matches('0');
            let exponent = exponent.parse::<i64>().unwrap() - fraction.len() as i64
                + (all.len() - kept.len()) as i64;
            let sign = if whole.starts_with('-') { "-" } else { "" };
            if kept.is_empty() {
                "number 0".into()
            } else {
                format!("number {sign}{}e{exponent}", kept.trim_start_matches('0')).into()
            }
        }
        other => other.clone(),
    }
}

#[test]
#[ignore = "needs Postgres"]
fn every_cell_of_every_kind_of_dump_is_what_the_server_holds() {
    let each = |write: &dyn Fn(usize, &Column) -> String| {
        COLUMNS
            .iter()
            .enumerate()
            .map(|(index, column)| write(index, column))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let server = Postgres::create(
        "truth",
        &format!(
            "{SETUP} CREATE TABLE t (id integer, {}); INSERT INTO t SELECT id, {} FROM generate_series(1, 400) AS id",
            each(&|index, (kind, ..)| format!("c{index} {kind}")),
            each(&|_, (kind, value, _)| format!(
                "CASE WHEN random() > 0.1 THEN ({value})::{kind} END"
            )),
        ),
    );
    let cells = each(&|index, (.., said)| said.replace('@', &format!("c{index}")));
    let truth =
        parse(&server.sql(&format!(
            "SET intervalstyle = iso_8601; SELECT json_agg(json_build_array({cells}) ORDER BY id) FROM t"
        )));

    let workspace = Workspace::new();
    let kinds: [&[&str]; 12] = [
        &["-Fp"],
        &["-Fp", "-Z", "gzip"],
        &["-Fp", "-Z", "zstd"],
        &["--inserts"],
        &[
            "--column-inserts",
            "--rows-per-insert",
            "7",
            "--quote-all-identifiers",
        ],
        &["--clean", "--create", "--if-exists"],
        &["-Fc"],
        &["-Fc", "-Z", "0", "--inserts"],
        &["-Fc", "-Z", "zstd"],
        &["-Ft"],
        &["-Fd"],
        &["-Fd", "-Z", "lz4"],
    ];
    for (number, flags) in kinds.iter().enumerate() {
        let dump = format!("dump{number}");
        run(Command::new("pg_dump")
            .args(*flags)
            .args(["-d", &server.url, "-f"])
            .arg(workspace.path(&dump))
            .env("PGTZ", "Asia/Kolkata"));
        let ours = workspace.rows(&dump, "SELECT * EXCLUDE (id) FROM t ORDER BY id");
        assert_eq!(ours.as_array().unwrap().len(), 400, "{flags:?}");
        for (row, (column, (kind, ..))) in
            (0..400).flat_map(|row| COLUMNS.iter().enumerate().map(move |column| (row, column)))
        {
            // Two spellings can name one float.
            let read = |cell: &Value| match (*kind, cell.as_f64()) {
                ("real", Some(number)) => (number as f32).to_bits().into(),
                ("double precision", Some(number)) => number.to_bits().into(),
                _ => normal(cell),
            };
            assert_eq!(
                read(&ours[row][column]),
                read(&truth[row][column]),
                "{flags:?}, row {row}, {kind}"
            );
        }
    }
}

#[test]
#[ignore = "needs Postgres"]
fn restore_evaluates_what_the_reader_cannot_and_cleans_up() {
    let workspace = Workspace::new();
    let temporary = tempfile::tempdir().unwrap();
    std::fs::set_permissions(
        temporary.path(),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let workspace = workspace.env("TMPDIR", temporary.path().to_str().unwrap());
    let script = "CREATE TABLE t (a int);\nINSERT INTO t SELECT generate_series(1, 3);\nUPDATE t SET a = a * 10;\n";
    workspace
        .write("s.sql", script)
        .run(&["load", "s.sql"])
        .fails(&["line 2", "--restore"]);
    assert_eq!(
        workspace
            .run(&[
                "sql",
                "-d",
                "s.sql",
                "--restore",
                "--format",
                "csv",
                "SELECT sum(a) AS s FROM t"
            ])
            .ok()
            .stdout,
        "s\n60\n"
    );

    workspace
        .write("bad.sql", format!("{script}UPDATE nothing SET a = 1;\n"))
        .run(&["load", "bad.sql", "--restore"])
        .fails(&["line 4", "nothing"]);
    let command = format!(
        "COPY t FROM PROGRAM 'touch {}/ran';\n",
        temporary.path().display()
    );
    workspace
        .write("runs.sql", format!("{script}{command}"))
        .run(&["load", "runs.sql", "--restore"])
        .fails(&["line 4"]);
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "needs Postgres"]
fn an_archive_that_was_appended_to_an_empty_file_loads() {
    let server = Postgres::create("appended", "CREATE TABLE t AS SELECT 7 AS n");
    let workspace = Workspace::new();
    let file = std::fs::File::options()
        .create(true)
        .append(true)
        .open(workspace.path("t.dump"));
    run(Command::new("pg_dump")
        .args(["-Fc", "-d", &server.url])
        .stdout(file.unwrap()));
    assert_eq!(workspace.rows("t.dump", "FROM t")[0][0], 7);
}
