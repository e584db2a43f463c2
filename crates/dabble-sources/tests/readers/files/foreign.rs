//! Nothing is a CSV by default.

use dabble_testing::Files;
use serde_json::json;

use super::{noted, read};
use crate::support::Workspace;

#[test]
fn what_is_no_table_is_refused_by_its_name() {
    for (content, name) in [
        ("<orders>\n  <order id=\"1\"/>\n</orders>", "XML"),
        ("<p>Not found</p>", "XML"),
        (
            "window.YTD.likes.part0 = [\n  {\"a\": 1},\n  {\"a\": 2}\n]",
            "JavaScript",
        ),
        ("// made today\nconst rows = [1, 2];\n", "JavaScript"),
        ("#!/bin/sh\necho a,b\n", "program's source"),
        (
            "version: 2\n\nmodels:\n  - name: orders\n    tests: [unique, not_null]\n",
            "YAML",
        ),
        (
            "# people\n---\n- name: Ann\n  age: 3\n- name: Bob\n  age: 4\n",
            "YAML",
        ),
        ("[server]\nport = 80\nhosts = [\"a\", \"b\"]\n", "TOML"),
        (
            "# Sales\n\nThe files, in short:\n\n- one\n- two, three\n\n## More\n",
            "Markdown",
        ),
        ("# Notes\n\nThese are the sales of last year.\n", "Markdown"),
        (
            "USE [shop]\nGO\nCREATE TABLE t (a int,\n b int)\nGO\n",
            "SQL Server",
        ),
        (
            "WITH a AS (\n  SELECT 1, 2\n)\nSELECT * FROM a\n",
            "SQL script",
        ),
        ("select a, b\nfrom t;\n", "SQL script"),
        ("-- sales\nSELECT a, b\nFROM t\n", "SQL script"),
        (
            "total 8\n-rw-r--r-- 1 ann ann 12 Jan  1 10:00 a.csv\n",
            "shell's output",
        ),
        (
            "NAME    READY   STATUS\nweb-1   1/1     Running\ndb-0    0/1     Pending\n",
            "shell's output",
        ),
        ("┌───┐\n│ a │\n└───┘\n", "drawn for a terminal"),
        ("<stata_dta><header>", "Stata"),
        ("r\x02\x01\0\x02\0\x03\0\0\0\0\0", "Stata"),
        ("$FL2@(#) IBM SPSS", "SPSS"),
        (
            "0000000000000000000000000000000000000000ASCII SPSS PORT FILE",
            "SPSS",
        ),
    ] {
        read(content, "").fails(&[name]);
    }
    assert_eq!(
        read("a: 1\nb: 2\n", "?sep=:&header=0").json()[1]["column2"],
        2
    );
}

#[test]
fn a_table_or_a_list_that_only_looks_like_something_else_loads() {
    for (content, rows) in [
        ("<TICKER>,<CLOSE>\nA,1\nB,2\n", 2),
        ("html\n<p>a</p>\n<p>b</p>\n", 2),
        ("query\nSELECT a FROM t\nSELECT b FROM u\n", 2),
        (
            "Account: 12\nPeriod: May\nCurrency: EUR\n\nday,n\n2024-05-01,1\n",
            1,
        ),
        ("title\nAlien: Covenant\nRogue One: A Story\n", 2),
        ("# Sales\n## May\nk,n\na,1\nb,2\n", 2),
        ("# Sales\n\n| k | n |\n|---|---|\n| **a** | 1 |\n", 1),
        (
            "Dear Ann, hello\nthe file, it seems, is fine\nI will check it\nBest, Bob\nPS none\n",
            4,
        ),
        ("import,export\n1,2\n", 1),
        ("name\nAnn  Lee\nBob\nCy\n", 3),
    ] {
        assert_eq!(
            read(content, "").json().as_array().unwrap().len(),
            rows,
            "{content}"
        );
    }
}

#[test]
fn a_list_keeps_its_first_value_or_says_that_it_may_not() {
    assert_eq!(
        noted(read("ann@a.org\nbob2@b.org\n", ""), "no header")[0],
        json!({"column1": "ann@a.org"})
    );
    assert_eq!(
        noted(read("A-17\nB-4\nC-90\n", ""), "no header")[0],
        json!({"column1": "A-17"})
    );
    assert_eq!(
        noted(
            read("Oslo\nRome\nBern\n", ""),
            "\"Oslo\", is taken as the header"
        )[0],
        json!({"Oslo": "Rome"})
    );
    for content in [
        "City\nOslo\nRome\n",
        "capital\nOslo\nRome\n",
        "contact\nann@a.org\n",
    ] {
        noted(read(content, ""), "");
    }
}

#[test]
fn the_body_chooses_the_separator() {
    let body = "id;total\n1;788,34\n2;694,25\n3;10,50\n";
    for title in [
        "Orders, all branches\n",
        "Orders, all branches\n\n",
        "From, A\nTo, B\nBy, C\nOn, D\nAt, E\n\n",
    ] {
        assert_eq!(
            read(format!("{title}{body}"), "").json()[2],
            json!({"id": 3, "total": 10.5}),
            "{title}"
        );
    }
}

#[test]
fn a_comma_in_a_title_or_a_number_makes_no_column() {
    for title in ["Sales report, March 2024\n", "Sales report,March 2024\n\n"] {
        assert_eq!(
            read(format!("{title}k,n\na,15\nb,35\n"), "").json()[0],
            json!({"k": "a", "n": 15})
        );
    }
    assert_eq!(
        read("amount\n1,50\n13,20\n", "").json(),
        json!([{"amount": 1.5}, {"amount": 13.2}])
    );
}

#[test]
fn prose_is_markdown_if_its_name_says_so() {
    let prose = "Copyright 2024\n\nYou may use this, as you like.\nThere is no warranty.\n";
    Workspace::new()
        .write("NOTICE.md", prose)
        .fails("NOTICE.md", &["Markdown"]);
}
