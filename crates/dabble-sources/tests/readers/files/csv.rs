use std::io::Write;

use dabble_testing::Files;
use serde_json::json;

use super::{noted, read, tables};
use crate::support::Workspace;

const CLEAN: &str = "city,day,amount\nKöln,2024-04-13,1234.5\n\"Rome, RM\",2024-05-01,10.25\n";

#[test]
fn a_file_gives_the_table_of_its_clean_twin() {
    let twin = json!([
        {"city": "Köln", "day": "2024-04-13", "amount": 1234.5},
        {"city": "Rome, RM", "day": "2024-05-01", "amount": 10.25},
    ]);
    let with = |separator: &str| {
        CLEAN
            .replace(',', separator)
            .replace(&format!("{separator} "), ", ")
    };
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    for (content, note) in [
        (CLEAN.to_owned(), ""),
        (format!("\u{feff}{}", CLEAN.trim_end()), ""),
        (CLEAN.replace('\n', "\r\n"), ""),
        (CLEAN.replace('\n', "\r"), ""),
        (CLEAN.replacen('\n', "\r\n", 1), ""),
        (CLEAN.replace('\n', ",\n"), ""),
        (format!("{header}\n{}", rows.replace('\n', ",\n")), ""),
        (CLEAN.replace('\n', "\n\n  \n,,\n"), ""),
        (with(";"), ""),
        (with("\t"), ""),
        (with("|"), ""),
        (format!("sep=^\n{}", with("^")), ""),
        (with(", ").replace("\n\"", "\n \""), ""),
        (CLEAN.replace("Köln", " Köln "), "trim=false"),
        (CLEAN.replace("\"Rome, RM\"", "Rome\\, RM"), "escape=none"),
        (
            CLEAN.replace('"', "'").replace("Köln", "'Köln'"),
            "quote=double",
        ),
        (format!("Sales,,\n,,\n{CLEAN}"), "skipped 2 lines"),
        (
            format!(",Sales in all our shops,\n{CLEAN}"),
            "skipped 1 line",
        ),
        (format!("Sales, by city\n{CLEAN}"), "skipped 1 line"),
        (
            format!("Exported:,2024-06-01,\nBy:,shop 4,\n\n{CLEAN}"),
            "skipped 3 lines",
        ),
        (
            format!("# one, two, three\n# four\n{CLEAN}"),
            "skipped 2 lines",
        ),
        (format!("```csv\n{CLEAN}```\n"), "footer=0"),
        (
            format!("{CLEAN}Total,,1244.75\n\nSource: the tills, 2024\n"),
            "1 footer row from line 6",
        ),
        (
            CLEAN.replace("5\n\"", &format!("5\n{header}\n\"")),
            "1 repeated header",
        ),
        (CLEAN.replace("5\n\"", "5\n# checked\n\""), "1 comment"),
        (
            "city;day;amount\nKöln;13.04.2024;1.234,50 €\nRome, RM;01.05.2024;10,25 €\n".to_owned(),
            "is in €",
        ),
    ] {
        assert_eq!(noted(read(&content, ""), note), twin, "{content}");
    }
}

#[test]
fn encodings_and_compression() {
    let twin = read(CLEAN, "").json();
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed
        .write_all(&CLEAN.chars().map(|c| c as u8).collect::<Vec<_>>())
        .unwrap();
    assert_eq!(
        noted(
            read(utf16(&format!("\u{feff}{CLEAN}"), u16::to_le_bytes), ""),
            ""
        ),
        twin
    );
    assert_eq!(
        noted(read(utf16(CLEAN, u16::to_be_bytes), ""), "UTF-16BE"),
        twin
    );
    assert_eq!(
        noted(read(packed.finish().unwrap(), ""), "windows-1252"),
        twin
    );
    assert_eq!(
        noted(read(b"a,n\nsuppl\x8ement,1\n", ""), "macintosh")[0]["a"],
        "supplément"
    );
    assert_eq!(
        noted(read(b"a,n\n\xb3\xf3d\x9f,1\n", "?encoding=cp1250"), "")[0]["a"],
        "łódź"
    );

    let damaged = ["a,n\nKöln,1\nZürich,2\nMálaga,3\n".as_bytes(), b"x\xff,4\n"].concat();
    read(&damaged, "").fails(&["line 5", "encoding=utf-8"]);
    assert_eq!(
        noted(read(&damaged, "?encoding=utf-8"), "replaced in 1 line")[3]["a"],
        "x\u{fffd}"
    );
}

#[test]
fn headers_of_every_kind() {
    for (content, options, table) in [
        (
            "a,A,,a\n1,2,3,4\n",
            "",
            "t(a BIGINT, A_2 BIGINT, column3 BIGINT, a_3 BIGINT)",
        ),
        (
            ",value\n0,1.5\n1,2.5\n",
            "",
            "t(column1 BIGINT, value DOUBLE)",
        ),
        (
            "country,2019,2020\nPeru,1,2\n",
            "",
            "t(country VARCHAR, 2019 BIGINT, 2020 BIGINT)",
        ),
        (
            "id,2024-01-01,2024-01-02\nx,1,2\n",
            "",
            "t(id VARCHAR, 2024-01-01 BIGINT, 2024-01-02 BIGINT)",
        ),
        (
            "1,2,3\n4,5,6\n",
            "",
            "t(column1 BIGINT, column2 BIGINT, column3 BIGINT)",
        ),
        ("1,2\n4,5\n", "?header=1", "t(1 BIGINT, 2 BIGINT)"),
        (
            "a,b\nc,d\n",
            "?header=0",
            "t(column1 VARCHAR, column2 VARCHAR)",
        ),
        ("a,b\nc,d\ne,1\n", "?skip=1", "t(c VARCHAR, d BIGINT)"),
        ("a,b\n", "", "t(a VARCHAR, b VARCHAR)"),
        ("x y\n1 2.5\n3  4\n", "", "t(x BIGINT, y DOUBLE)"),
        ("name\nSmith, A\nJones, B\n", "", "t(name VARCHAR)"),
        (
            "id,mass\n,(kg)\nx,2\n",
            "",
            "t(id VARCHAR, mass (kg) BIGINT)",
        ),
        (
            ",Men,,Women,\ntown,old,young,old,young\nA,1,2,3,4\n",
            "",
            "t(town VARCHAR, Men old BIGINT, Men young BIGINT, Women old BIGINT, Women young BIGINT)",
        ),
        (
            "town,Sales,,Cost,\n,2019,2020,2019,2020\nA,1,2,3,4\nB,1,2,3,4\n",
            "",
            "t(town VARCHAR, Sales 2019 BIGINT, Sales 2020 BIGINT, Cost 2019 BIGINT, Cost 2020 BIGINT)",
        ),
    ] {
        assert_eq!(
            tables(
                Workspace::new().write("t.csv", content),
                &format!("t.csv{options}")
            ),
            [table],
            "{content}"
        );
    }
}

#[test]
fn rows_that_only_look_odd_are_kept() {
    for (content, rows) in [
        ("tag,n\nred,1\n#1 fan,2\n#ff0000,3\n", 3),
        ("colour,n\n#ff0000,1\n#00ff00,2\n", 2),
        ("firm,staff\nEsso,10\nShell,20\nTotal,70\n", 3),
        ("name,age,town\nAda,3,York\nBo,,\n", 2),
        (
            "name,age,town\nBo,,\nCy,unknown,Hull\nAda,3,York\nDi,4,York\nEd,5,York\n",
            5,
        ),
        ("a,b,c\n1,2,3\n4\n", 2),
        ("name,age\nAda,3\nBo\n", 2),
        ("id,name\n1,a\n2,b\nx9,\n", 3),
        ("id,x,y\nA,low,high\nC,1,2\nD,2,3\n", 3),
        ("name,,score\nAl,x,absent\nBo,y,3\nCy,z,4\n", 3),
        ("| a | b |\n|---|---|\n| 1 | 2 |\n", 1),
        ("size\tn\n\"5 inch\t1\n6\" nail\t2\n", 2),
    ] {
        assert_eq!(
            read(content, "").json().as_array().unwrap().len(),
            rows,
            "{content}"
        );
    }
    assert_eq!(
        noted(read("a,b\n1,2\nTotal,2\n", "?footer=0"), "")[1]["a"],
        "Total"
    );
    assert_eq!(
        noted(read("a,b\n\"x \\\"y\\\", z\",1\n", ""), "backslash")[0]["a"],
        "x \"y\", z"
    );
    assert_eq!(read("a,b\n1,x\0\n", "").json()[0]["b"], "x\0");
    assert_eq!(
        read("a,b\n1,2\n3,4\n", "?footer=1").json(),
        json!([{"a": 1, "b": 2}])
    );
    assert_eq!(
        noted(read("a,b\n1\n2,3\n", ""), "line 2, 1 short row")[0],
        json!({"a": 1, "b": null})
    );
    assert_eq!(
        read("a,b\n\" x\r\n\"\"y\"\" \",1\n", "").json()[0]["a"],
        " x\r\n\"y\" "
    );
}

#[test]
fn a_row_with_too_many_fields_is_refused_or_set_aside() {
    let content = "a,b\n\"x\ny\",1\nz,2\nSmith, J,\nw,3\n";
    read(content, "").fails(&["line 5 has 3 fields", "bad_rows=aside"]);
    read("n\n1,5\n2,x\n", "").fails(&["line 2", "sep"]);
    let workspace = Workspace::new();
    workspace.write("t.csv", content);
    assert_eq!(
        workspace.rows("t.csv?bad_rows=aside", "SELECT sum(b) FROM t"),
        json!([[6]])
    );
    assert_eq!(
        workspace.rows("t.csv?bad_rows=aside", "FROM t_rejected"),
        json!([["t.csv", 5, "Smith, J,"]])
    );
}

#[test]
fn bad_input_names_its_cause() {
    read("a,b\n1,2\n3,\"cut", "").fails(&["line 3", "never closed"]);
    read("<!DOCTYPE html>\n<p>Sign in, please\n", "").fails(&["HTML"]);
    read(",,\n,,\n", "").fails(&["no rows"]);
    read("c,".repeat(20_000), "").fails(&["16,384"]);
    read(CLEAN, "?dates=iso").is_misused(&["`dates`", "dmy"]);
    read(CLEAN, "?seperator=;").is_misused(&["seperator"]);
    read(CLEAN, "?text=town").is_misused(&["town", "city"]);
}

#[test]
fn a_name_is_no_pattern_and_says_nothing_of_the_content() {
    let workspace = Workspace::new();
    workspace
        .write("k=1/a[1]*.gz", "n,m\n1,2\n")
        .write("k=1/a1x.gz", "n,m\n3,4\n");
    assert_eq!(
        workspace.rows("t=./k=1/a[1]*.gz", "FROM t"),
        json!([[1, 2]])
    );
}

#[test]
fn padded_quotes_rows_of_dashes_and_trailing_signs_are_not_misread_in_silence() {
    assert_eq!(
        noted(read("n,s\n1,  \"x\"\n", ""), ""),
        json!([{"n": 1, "s": "x"}])
    );
    assert_eq!(
        noted(
            read("a,b,c\n1,2,3\n--,--,--\n4,5,6\n", ""),
            "1 row of nothing but dashes"
        )[1]["a"],
        4
    );
    assert_eq!(
        noted(read("k,n\na,12.50-\nb,3.25\n", ""), "read as -12.5")[0]["n"],
        -12.5
    );
}

#[test]
fn two_stray_quotes_that_swallow_rows_are_noted() {
    let file = "id,name\n1,\"Bud\n2,b\n3,c\n4,d\n5,pipe 12\"\n6,f\n";
    assert!(
        read(file, "")
            .notes()
            .contains("from line 2, 1 row with a quoted value that seems to hold other rows")
    );
    assert_eq!(
        read(file, "?quote=none").json().as_array().unwrap().len(),
        6
    );
    assert_eq!(read("id,name\n1,\"a\nb, c\nd\ne\nf\"\n", "").notes(), "");
}
