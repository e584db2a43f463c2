//! A view of a dump gives what Postgres gives, or is left out. The expected values are those of Postgres 15.

use dabble_testing::Files;
use serde_json::{Value, json};

use crate::support::Workspace;

fn with_views(views: &str) -> Workspace {
    let workspace = Workspace::new();
    let script = "
        CREATE TYPE public.prio AS ENUM ('low', 'high');
        ALTER TYPE prio ADD VALUE 'medium' BEFORE 'high';
        CREATE FUNCTION public.greatest_of(int) RETURNS int AS 'SELECT 1' LANGUAGE sql;
        CREATE TABLE t (id int, p prio, s text, mail public.citext, ts timestamp, a int[]);
        INSERT INTO t VALUES
            (1, 'low', 'tmp_a', 'A@x', '2024-03-10 10:20:30.75', '{}'),
            (2, 'high', 'tmpb', 'a@x', NULL, '{1,2}');";
    workspace.write("d.sql", format!("{script}\n{views}"));
    workspace
}

#[test]
fn words_that_differ_in_duckdb_keep_their_meaning() {
    let cases = [
        ("p >= 'medium'::public.prio", json!([false, true])),
        ("p BETWEEN 'low' AND 'medium'", json!([true, false])),
        ("'medium' < p", json!([false, true])),
        (r"s LIKE substr(s, 1, 3) || '\_%'", json!([true, false])),
        ("id * 3 / 2", json!([1, 3])),
        ("max(p) OVER ()", json!(["high", "high"])),
        (r"s ~~ 'tmp\_%'::text", json!([true, false])),
        (r"s NOT ILIKE 'TMP\_%'", json!([false, true])),
        ("upper(t.s)::character varying(2)", json!(["TM", "TM"])),
        ("CAST(s || 'x' AS varchar(5))", json!(["tmp_a", "tmpbx"])),
        ("EXTRACT(second FROM ts)", json!([30.75, null])),
        ("substr(s, -1, 3)", json!(["t", "t"])),
        ("SUBSTRING(s FROM 4)", json!(["_a", "b"])),
        ("array_length(a, 1)", json!([null, 2])),
        ("mail", json!(["A@x", "a@x"])),
    ];
    let view = |(n, (expression, _)): (usize, &(&str, Value))| {
        format!("CREATE VIEW v{n} AS SELECT id, {expression} AS x FROM public.t;\n")
    };
    let workspace = with_views(&cases.iter().enumerate().map(view).collect::<String>());
    for (n, (expression, expected)) in cases.iter().enumerate() {
        let rows = workspace.rows("d.sql", &format!("SELECT list(x ORDER BY id) FROM v{n}"));
        assert_eq!(rows[0][0], *expected, "{expression}");
    }
}

#[test]
fn a_view_of_a_view_still_knows_the_types() {
    let workspace = with_views(
        "CREATE VIEW first AS SELECT p AS level, mail AS address FROM t;
         CREATE VIEW top AS SELECT max(level) AS x FROM first;
         CREATE VIEW people AS SELECT count(DISTINCT address) FROM first;",
    );
    assert_eq!(
        workspace.rows("d.sql", "SELECT x, typeof(x) FROM top"),
        json!([["high", "VARCHAR"]])
    );
    assert!(
        workspace
            .notes("d.sql")
            .contains("view people is left out: it computes with address")
    );
}

#[test]
fn a_view_that_cannot_agree_is_left_out() {
    for (select, cause) in [
        ("SELECT DISTINCT mail FROM t", "citext"),
        ("SELECT id FROM t WHERE mail = 'a@x'", "citext"),
        ("SELECT format('%s', s) FROM t", "format"),
        (r"SELECT s LIKE ANY (ARRAY['\_']) FROM t", "backslash"),
        ("SELECT s SIMILAR TO 't%' FROM t", "similar"),
        ("SELECT sum(id::bigint) / count(*) FROM t", "divides a sum"),
        (
            "SELECT public.greatest_of(id) FROM t",
            "greatest_of, a function of the database's own",
        ),
    ] {
        let notes = with_views(&format!("CREATE VIEW v AS {select};")).notes("d.sql");
        assert!(
            notes.contains("view v is left out") && notes.contains(cause),
            "{notes}"
        );
    }
}

#[test]
fn an_enum_keeps_its_order_in_the_catalog() {
    let loaded = with_views("COMMENT ON COLUMN t.p IS 'How urgent.';").load("d.sql");
    assert_eq!(
        loaded["tables"][0]["columns"][1]["description"],
        "How urgent. An enum, in this order: low, medium, high"
    );
}
