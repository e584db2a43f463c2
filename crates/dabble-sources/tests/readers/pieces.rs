//! Sources so large that they are read in pieces, and written as several row groups at once.

use bson::doc;
use dabble_testing::Files;
use serde_json::json;

use crate::databases::types;
use crate::support::Workspace;

/// More than a row group, and several pieces in each format.
const ROWS: usize = 130_000;

fn lines(line: impl Fn(usize) -> String) -> String {
    (0..ROWS).map(|id| line(id) + "\n").collect()
}

/// Each row of `t` has the `id` of its place, and passes `check`.
#[track_caller]
fn assert_whole(workspace: &Workspace, data: &str, check: &str) {
    let count = format!("SELECT count(*), count(*) FILTER (id = rowid AND {check}) FROM t");
    assert_eq!(workspace.rows(data, &count), json!([[ROWS, ROWS]]));
}

#[test]
fn a_report_keeps_its_rows_and_loses_its_title_and_footer() {
    let rows = lines(|id| format!("{id};{id},25;\"line\nand ; \"\"{id}\"\"\""));
    let blank = ";;\n".repeat(600_000);
    let workspace = Workspace::new();
    workspace.write(
        "t.csv",
        format!("Orders\n\nid;total;note\n{rows}\nSource: the tills\n{blank}"),
    );
    let check = "total = id + 0.25 AND note = E'line\\nand ; \"' || id || '\"'";
    assert_whole(&workspace, "t.csv", check);
    assert!(workspace.notes("t.csv").contains("left out 1 footer row"));
}

#[test]
fn a_footer_is_judged_by_all_rows_above_it_and_none_below() {
    let rows = lines(|id| match id {
        40_000 => "walk in,5,a row like the others".to_owned(),
        id => format!("{id},5,a row like the others"),
    });
    let workspace = Workspace::new();
    workspace
        .write("t.csv", format!("id,qty,note\n{rows}walk in,,\n"))
        .write(
            "d/part-0.csv",
            "id,qty,note\n1,5,a\n2,5,b\nExported today,,\n",
        )
        .write("d/part-1.csv", "id,qty,note\nA7,5,c\n");
    let count = "SELECT count(*) FROM t";
    assert_eq!(workspace.rows("t.csv", count), json!([[ROWS + 1]]));
    assert_eq!(workspace.rows("t=d/*.csv", count), json!([[3]]));
}

#[test]
fn of_several_faults_the_first_is_reported_with_its_line() {
    let is_faulty = |id| id >= 70_000 && id % 10_000 == 0;
    let csv = lines(|id| match id {
        id if is_faulty(id) => format!("{id},one,too many"),
        id => format!("{id},\"with a line break\nin this note\""),
    });
    let json = lines(|id| match id {
        id if is_faulty(id) => format!(r#"{{"id": {id} "note": "no comma"}}"#),
        id => format!(r#"{{"id": {id}, "note": "as it should be"}}"#),
    });
    let workspace = Workspace::new();
    workspace
        .write("t.csv", format!("id,note\n{csv}"))
        .write("t.jsonl", json);
    workspace.fails("t.csv", &["line 140,002 has 3 fields"]);
    workspace.fails("t.jsonl", &["line 70,001"]);
}

#[test]
fn json_keeps_its_order_and_takes_a_late_key() {
    let record = |id| match id {
        125_000 => format!("{{\"late\": true, \"id\": {id}}}"),
        id => format!("{{\"id\": {id}, \"in\":\n{{\"text\": \"}}\\n{{\"}}\n}}"),
    };
    let array = format!("[{}]", Vec::from_iter((0..ROWS).map(record)).join(",\n"));
    for content in [lines(record), array] {
        let workspace = Workspace::new();
        workspace.write("t.json", content);
        assert_whole(&workspace, "t.json", "(late IS NULL) = (id <> 125000)");
    }
}

#[test]
fn dumps_and_databases_keep_their_order() {
    let workspace = Workspace::new();
    let copied = lines(|id| format!("{id}\tthe note of row\\t{id}"));
    workspace.write(
        "t.sql",
        format!("CREATE TABLE t (id int, note text);\nCOPY t FROM stdin;\n{copied}\\.\n"),
    );
    let document = |id| doc! {"id": id as i64, "note": format!("the note of row\t{id}")};
    workspace.bson("t.bson", (0..ROWS).map(document));
    // Row numbers may be negative, and far apart.
    workspace.sqlite(
        "t.db",
        &format!(
            "CREATE TABLE t (id INTEGER, note TEXT);
             WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {ROWS})
             INSERT INTO t (rowid, id, note) SELECT i * i * i - 1000, i, 'the note of row' || char(9) || i FROM n"
        ),
    );
    for data in ["t.sql", "t.bson", "t.db"] {
        assert_whole(&workspace, data, "note = E'the note of row\\t' || id");
    }
}

/// A column that was written is converted in place, and must come out as if its type had been known.
#[test]
fn a_late_value_gives_what_an_early_one_does() {
    const PAST_THE_SAMPLES: usize = 18_000;
    for (usual, odd) in [
        (["1", "-20"], "0.5"),
        (["1", "-20"], "x"),
        (["+1", "-0"], "x"),
        (["1.50", "-20.00"], "x"),
        (["1.5", "20"], "x"),
        (["1.50", "0.125"], "x"),
        (["1.5", "0.10"], "x"),
        (["1e3", "0.5"], "x"),
        (["0.1", "-7.25"], "9007199254740993"),
        (["9007199254740993", "1"], "0.25"),
        (["1,000", "2,500"], "1,5"),
        (["2024-01-31", "0001-01-01"], "2024-01-31 10:00:00"),
        (["2024-01-31", "0001-01-01"], "x"),
        (["June-14-20", "July-13-20"], "x"),
        (["01/02/2024", "03/04/2024"], "31/01/2024"),
        (["1", "NA"], "x"),
        (["", ""], "5"),
    ] {
        let row = |id: usize, value: &str| format!("{id},\"{value}\",some padding\n");
        let rows: String = (1..PAST_THE_SAMPLES)
            .map(|id| row(id, usual[id % 2]))
            .collect();
        let odd_row = row(0, odd);
        let last = row(PAST_THE_SAMPLES, usual[0]);
        let workspace = Workspace::new();
        workspace
            .write("early/t.csv", format!("id,v,pad\n{odd_row}{rows}{last}"))
            .write("late/t.csv", format!("id,v,pad\n{rows}{odd_row}{last}"));
        let [early, late] = ["early/t.csv", "late/t.csv"].map(|data| {
            let values = "SELECT v, count(*), sum(id) FROM t GROUP BY v ORDER BY v";
            (types(&workspace, data, "t"), workspace.rows(data, values))
        });
        assert_eq!(early, late, "{usual:?} and {odd}");
    }
}
