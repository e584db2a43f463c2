//! Scripts whose right reading is known. `servers::dumps` compares real dumps with the server that made them.

use dabble_core::NextStep;
use serde_json::json;

use super::types;
use crate::support::Workspace;
use dabble_testing::Files;
use dabble_testing::gzip;
use dabble_testing::parse;

/// What each case checks, a script, and the rows of its table `t`.
const CASES: &[(&str, &str, &str)] = &[
    (
        "COPY's escapes",
        "CREATE TABLE t (a text, b text);\nCOPY t (b, a) FROM stdin;\n\\N\tx\\ty\\\\\\101\n\\\\N\t\n\\.\n",
        r#"[["x\ty\\A", null], ["", "\\N"]]"#,
    ),
    (
        "COPY's options",
        "CREATE TABLE t (a int, b text);\nCOPY t FROM stdin WITH (FORMAT csv, HEADER, DELIMITER ';', NULL 'NA');\na;b\nNA;\"x;\n\"\"y\"\n1;\"NA\"\n\\.\n",
        r#"[[null, "x;\n\"y"], [1, "NA"]]"#,
    ),
    (
        "CRLF",
        "CREATE TABLE t (a text);\r\nCOPY t FROM stdin;\r\nx\r\n\\.\r\n",
        r#"[["x"]]"#,
    ),
    (
        "kinds of string",
        r"CREATE TABLE t (a text); INSERT INTO t VALUES ('a\n'';'), (E'a\n\''), ($q$ $$; $q$), (U&'\00e9'), ('x' || 'y');",
        r#"[["a\\n';"], ["a\n'"], [" $$; "], ["é"], ["xy"]]"#,
    ),
    (
        "defaults and serials",
        "CREATE TABLE t (id serial, N int DEFAULT 7, c text); INSERT INTO t (c) VALUES ('a'), ('b'); INSERT INTO T VALUES (DEFAULT, NULL); INSERT INTO t DEFAULT VALUES;",
        r#"[[1, 7, "a"], [2, 7, "b"], [3, null, null], [4, 7, null]]"#,
    ),
    (
        "casts and rounding",
        "CREATE TABLE t (a numeric(5,2), b int, c date, d boolean); INSERT INTO t VALUES (1.005, '3'::int, DATE '2020-01-02', 'yes'), (-2, CAST(2.5 AS int), '2020-1-3', false);",
        r#"[[1.01, 3, "2020-01-02", true], [-2.00, 3, "2020-01-03", false]]"#,
    ),
    (
        "exact numerics",
        "CREATE TABLE t (a numeric); INSERT INTO t VALUES (12345678901234567890.123), (0.5);",
        "[[12345678901234567890.123], [0.500]]",
    ),
    (
        "arrays, bytes and JSON",
        r#"CREATE TABLE t (a int[], b text[], c bytea, d jsonb); INSERT INTO t VALUES ('{1,NULL}', ARRAY['x,y', 'NULL'], '\xff', '[1]');"#,
        r#"[[[1, null], ["x,y", "NULL"], "/w==", "[1]"]]"#,
    ),
    (
        "enums and domains",
        "CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN cents AS bigint DEFAULT 5; CREATE TABLE t (a mood, b cents); INSERT INTO t (a) VALUES ('ok');",
        r#"[["ok", 5]]"#,
    ),
    (
        "partitions",
        "CREATE TABLE t (a int, b text) PARTITION BY RANGE (a); CREATE TABLE p (b text, a int); ALTER TABLE ONLY t ATTACH PARTITION p FOR VALUES FROM (0) TO (9); INSERT INTO p VALUES ('x', 1);",
        r#"[[1, "x"]]"#,
    ),
    (
        "inheritance",
        "CREATE TABLE t (a int); CREATE TABLE c (b int) INHERITS (t); INSERT INTO t VALUES (1); INSERT INTO c VALUES (2, 3);",
        "[[1], [2]]",
    ),
    (
        "generated columns",
        "CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a * 2) STORED);\nCOPY t (a) FROM stdin;\n4\n\\.\n",
        "[[4, 8]]",
    ),
    (
        "views",
        "CREATE TABLE u (a int); CREATE VIEW t AS SELECT sum(u.a) AS s FROM public.u; INSERT INTO u VALUES (1), (2);",
        "[[3]]",
    ),
    (
        "function bodies",
        "CREATE TABLE t (a int); CREATE FUNCTION f() RETURNS void AS $$ BEGIN INSERT INTO t VALUES (9); UPDATE t SET a = 0; END $$ LANGUAGE plpgsql; /* INSERT /* ; */ */ INSERT INTO t VALUES (1);",
        "[[1]]",
    ),
    (
        "a table made again",
        "CREATE TABLE t (a int); INSERT INTO t VALUES (1); DROP TABLE IF EXISTS t; CREATE TABLE t (b text); INSERT INTO t VALUES ('x');",
        r#"[["x"]]"#,
    ),
    (
        "time zones",
        "SET TIME ZONE 'UTC'; CREATE TABLE t (a timestamptz, b timestamp); INSERT INTO t VALUES ('2020-01-01 02:00+02', 'infinity');",
        r#"[["2020-01-01T00:00:00Z", "infinity"]]"#,
    ),
];

#[test]
fn scripts_read_as_postgres_reads_them() {
    let workspace = Workspace::new();
    for (what, script, rows) in CASES {
        assert_eq!(
            workspace.write("s.sql", script).rows("s.sql", "FROM t"),
            parse(rows),
            "{what}"
        );
    }
}

#[test]
fn what_changes_data_and_cannot_be_evaluated_stops_the_load() {
    let workspace = Workspace::new();
    for statement in [
        "UPDATE t SET a = 2;",
        "DELETE FROM t WHERE a = 1;",
        "DO $$ BEGIN INSERT INTO t VALUES (2); END $$;",
        "INSERT INTO t SELECT a + 1 FROM t;",
        "INSERT INTO t VALUES (floor(random() * 9));",
        "BEGIN; ALTER TABLE t DROP COLUMN a; ROLLBACK;",
        "CREATE TABLE pg_fees (a int); INSERT INTO pg_fees VALUES (1); UPDATE pg_fees SET a = 2;",
        "CREATE UNIQUE INDEX ON t (a) WHERE a > 5; INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING;",
        "CREATE UNIQUE INDEX ON t (abs(a)); INSERT INTO t VALUES (-1) ON CONFLICT DO NOTHING;",
        "CREATE TYPE s AS ENUM ('a'); ALTER TYPE s RENAME VALUE 'a' TO 'b';",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT 1;",
        "CREATE FUNCTION fill() RETURNS void AS 'INSERT INTO t VALUES (2)' LANGUAGE sql; SELECT fill();",
    ] {
        workspace.write(
            "s.sql",
            format!("CREATE TABLE t (a int);\nINSERT INTO t VALUES (1);\n{statement}\n"),
        );
        let error = workspace.fails("s.sql", &["line 3"]);
        assert_eq!(
            error.next_step,
            Some(Box::new(NextStep::Restore)),
            "{statement}"
        );
    }
}

#[test]
fn psql_commands_are_never_executed() {
    let workspace = Workspace::new();
    let touch = format!("touch {}", workspace.path("ran").display());
    workspace.write("s.sql", format!("\\restrict key\n\\connect shop\nCREATE TABLE t (a int);\n\\! {touch}\nINSERT INTO t VALUES (1);\n"));
    _ = workspace.try_load("s.sql");
    workspace
        .write(
            "s.sql",
            format!("CREATE TABLE t (a int);\nCOPY t FROM PROGRAM '{touch}';\n"),
        )
        .fails("s.sql", &["line 2"]);
    assert!(!workspace.path("ran").exists());
}

#[test]
fn damage_is_refused_with_its_line() {
    let workspace = Workspace::new();
    for (rest, said) in [
        ("COPY t FROM stdin;\n1\tx\n2\ty", "inside the rows of"),
        ("COPY t FROM stdin;\n1\tx\n2\n\\.\n", "line 4"),
        ("COPY t FROM stdin;\n1\tx\nten\ty\n\\.\n", "line 4"),
        (
            "INSERT INTO t VALUES (1, 'x');\nINSERT INTO t VALUES (2, 'y",
            "line 3",
        ),
        ("INSERT INTO u VALUES (1);", "line 2"),
    ] {
        workspace
            .write("s.sql", format!("CREATE TABLE t (a int, b text);\n{rest}"))
            .fails("s.sql", &["s.sql", said]);
    }
    let packed = gzip(format!(
        "CREATE TABLE t (a int);\n{}",
        "INSERT INTO t VALUES (1);\n".repeat(9_000)
    ));
    workspace
        .write("s.sql.gz", &packed[..packed.len() - 9])
        .fails("s.sql.gz", &["cut short"]);
}

#[test]
fn encodings_compression_and_folders() {
    let workspace = Workspace::new();
    let latin = b"SET client_encoding = 'LATIN1';\nCREATE TABLE t (a text); INSERT INTO t VALUES ('caf\xe9');";
    assert_eq!(
        workspace
            .write("packed", gzip(latin))
            .rows("packed", "FROM t"),
        json!([["café"]])
    );
    workspace
        .write("db/data.sql", "INSERT INTO hr.t VALUES (1);")
        .write(
            "db/schema.sql",
            "CREATE SCHEMA hr; CREATE TABLE hr.t (a smallint);",
        );
    assert_eq!(
        (
            workspace.rows("s=db", "FROM s_hr_t"),
            types(&workspace, "s=db", "s_hr_t")
        ),
        (json!([[1]]), "a SMALLINT".to_owned())
    );
}

#[test]
fn keys_and_comments_are_kept_as_metadata() {
    let workspace = Workspace::new();
    workspace.write(
        "s.sql",
        "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (a_id int); INSERT INTO b VALUES (404);
         ALTER TABLE ONLY public.b ADD CONSTRAINT k FOREIGN KEY (a_id) REFERENCES public.a(id); COMMENT ON COLUMN b.a_id IS 'Owner';",
    );
    let b = &workspace.load("s=s.sql")["tables"][1];
    assert_eq!(
        b["foreign_keys"],
        json!([{"columns": ["a_id"], "table": "s_a", "references": ["id"]}])
    );
    assert_eq!(
        (&b["columns"][0]["description"], &b["rows"]),
        (&json!("Owner"), &json!(1))
    );
}

#[test]
fn a_folder_runs_every_script_that_adds_rows_as_far_as_psql_would() {
    let workspace = Workspace::new();
    workspace.write(
        "db/01.sql",
        "CREATE TABLE t (a int); INSERT INTO t VALUES (1);\n\\q\nINSERT INTO t VALUES (9);\n",
    );
    workspace
        .write("db/02.sql", "LOCK TABLE t; INSERT INTO t VALUES (2);\n")
        .write("db/notes.md", "Read me\n");
    assert_eq!(workspace.rows("db", "FROM t"), json!([[1], [2]]));
    assert!(!workspace.notes("db").contains("notes.md"));
}

#[test]
fn rows_without_their_table_get_types_from_their_values() {
    let workspace = Workspace::new();
    workspace.write("s.sql", "COPY public.t (n, x, zip, code, ok, sex, at) FROM stdin;\n\
        1\t1.50\t01234\t1E5\tt\tf\t2024-01-31 10:00:00+01\n\\N\t2\t99999\t2E5\tf\tm\t\\N\n\\.\n\
        COPY public.u (a) FROM stdin;\n\\.\nINSERT INTO auth.users (id, on_call) VALUES (7, true);\n");
    assert_eq!(
        types(&workspace, "s.sql", "t"),
        "n BIGINT, x DOUBLE, zip VARCHAR, code VARCHAR, ok BOOLEAN, sex VARCHAR, at TIMESTAMP WITH TIME ZONE"
    );
    assert_eq!(
        workspace.rows("s.sql", "FROM t LIMIT 1"),
        parse(r#"[[1, 1.5, "01234", "1E5", true, "f", "2024-01-31T09:00:00Z"]]"#)
    );
    assert_eq!(
        workspace.rows(
            "s.sql",
            "SELECT *, (SELECT count(*) FROM u) FROM auth_users"
        ),
        parse("[[7, true, 0]]")
    );
    assert!(
        workspace
            .notes("s.sql")
            .contains("t: the dump has its rows but does not create it")
    );

    workspace
        .write(
            "s.sql",
            "INSERT INTO t (a, b) VALUES (1, 2);\nINSERT INTO t (a) VALUES (3);\n",
        )
        .fails("s.sql", &["line 2", "different columns"]);
}

#[test]
fn postgis_and_timescale_leave_only_the_users_tables() {
    let dump = "CREATE TABLE public.power (watts int);\nSELECT AddGeometryColumn('','power','geom','4326','POINT',2);\n\
        CREATE TABLE _timescaledb_internal._hyper_1_1_chunk () INHERITS (public.power);\n\
        COPY public.spatial_ref_sys (srid) FROM stdin;\n\\.\nCOPY _timescaledb_catalog.chunk (id) FROM stdin;\n1\n\\.\n\
        COPY _timescaledb_internal._hyper_1_1_chunk (watts, geom) FROM stdin;\n5\t0101\n\\.\n";
    let workspace = Workspace::new();
    workspace.write("s.sql", dump);
    assert_eq!(
        workspace.rows("s.sql", "SHOW TABLES"),
        parse(r#"[["power"]]"#)
    );
    assert_eq!(
        workspace.rows("s.sql", "FROM power"),
        parse(r#"[[5, "0101"]]"#)
    );

    let compressed = "CREATE TABLE _timescaledb_internal.compress_hyper_2_3_chunk (_ts_meta_count int, watts text);\n\
        INSERT INTO _timescaledb_internal.compress_hyper_2_3_chunk VALUES (1000, 'BAAA');\n";
    workspace
        .write("s.sql", format!("{dump}{compressed}"))
        .fails("s.sql", &["compressed", "decompress_chunk"]);
}

#[test]
fn what_a_terminal_printed_is_no_part_of_the_dump() {
    let workspace = Workspace::new();
    workspace.write("s.sql", "pg_dump: executing SELECT 1;\nDefaulted container \"db\" out of: db, init\n--\n-- PostgreSQL database dump\n--\n\
        CREATE TABLE t (n int);\npg_dump: dumping contents of table \"public.t\"\nCOPY t (n) FROM stdin;\n5\n\\.\n");
    assert_eq!(workspace.rows("s.sql", "FROM t"), parse("[[5]]"));
    assert!(workspace.notes("s.sql").contains("skipped 2 lines above"));
}
