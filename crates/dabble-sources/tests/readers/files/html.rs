use dabble_testing::Files;
use serde_json::json;

use crate::databases::{names, types};
use crate::support::Workspace;

#[test]
fn a_table_is_read_as_a_browser_shows_it() {
    let workspace = Workspace::new();
    workspace.write(
        "a.html",
        r#"<!DOCTYPE html><title>a <table></title><script>document.write("<table><td>no")</script>
        <table><thead><tr><th rowspan=2>Land<th rowspan=2>Museum<th colspan=2>Visitors<tr><th>2022<th>2023
        <tbody><tr><td rowspan=2>Bremen<td><a href=x>Arts &amp;<br>Crafts</a><sup class="reference">[1]</sup>
            <td><span style="display: none"><span>9</span>9</span>1,234,567<td><b>5</b>0
        <tr><td> Hall
            10<sup>2</sup><td>980<td>&nbsp;</table>"#,
    );
    assert_eq!(
        types(&workspace, "a.html", "a"),
        "Land VARCHAR, Museum VARCHAR, Visitors 2022 BIGINT, Visitors 2023 BIGINT"
    );
    assert_eq!(
        workspace.rows("a.html", "FROM a"),
        json!([
            ["Bremen", "Arts & Crafts", 1234567, 50],
            ["Bremen", "Hall 10^2", 980, null]
        ])
    );
}

#[test]
fn two_numbers_in_a_cell_never_become_one() {
    let workspace = Workspace::new();
    for (cell, value) in [
        ("<s>100</s>80", json!(80)),
        (
            "<span style='text-decoration: line-through'>50</span><b>40</b>",
            json!(40),
        ),
        ("<span class='a sr-only'>3</span>40", json!(40)),
        ("100<br>\n200", json!("100; 200")),
        (
            "<select><option>1<option selected>2<option>3</select>",
            json!(2),
        ),
        ("<input type=hidden value=9><input value=5>", json!(5)),
        ("<img alt=Yes>", json!("Yes")),
    ] {
        workspace.write(
            "a.html",
            format!("<table><tr><th>k<th>v<tr><td>a<td>{cell}<tr><td>b<td>7</table>"),
        );
        assert_eq!(
            workspace.rows("a.html", "SELECT v FROM a")[0][0],
            value,
            "{cell}"
        );
    }
    workspace.write("b.html", "<table><tr><th>k<th>v<tr hidden><td>a<td>1<tr><th>...<td>...<tr><td>z<td><del>2</del>3</table>");
    for words in ["hides", "struck out", "as a notebook shows"] {
        assert!(workspace.notes("b.html").contains(words), "{words}");
    }
}

#[test]
fn a_page_gives_each_table_but_those_of_its_layout() {
    let table = |start: &str| format!("<table{start}<tr><th>n<tr><td>1</table>");
    let page = format!(
        "<html><table><tr><td>Menu<td>{}{}{}</table>",
        table("><caption>Sales</caption>"),
        table(" id=costs>"),
        table(">")
    );
    let workspace = Workspace::new();
    workspace.write("p.htm", page);
    assert_eq!(
        names(&workspace.load("s=p.htm")),
        ["s_sales", "s_costs", "s_table_4"]
    );
    assert!(
        workspace
            .notes("p.htm")
            .contains("left out as the layout of p.htm: 1 table")
    );
    assert_eq!(names(&workspace.load("p.htm?sheet=costs")), ["p"]);
    workspace.is_misused("p.htm?sheet=other", &["its tables are table 1, Sales"]);
}

#[test]
fn one_that_is_saved_as_xls_is_data_and_a_page_beside_it_is_not() {
    let workspace = Workspace::new();
    let rows: &[u8] = b"<table><tr><td>Report<tr><td>city<td>n<tr><td>\xa3\xf3d\xbc<td>1<tr><td>Nysa<td>2<tr><td>Opole<td>4<tr><td>Total<td>7</table>";
    workspace.write(
        "d/a.xls",
        [
            b"<meta http-equiv=Content-Type content='text/html; charset=iso-8859-2'>",
            rows,
        ]
        .concat(),
    );
    workspace.write(
        "d/about.html",
        "<html><table><tr><td>Name<tr><td>Meaning</table>",
    );
    assert_eq!(names(&workspace.load("d")), ["a"]);
    assert_eq!(
        workspace.rows("d", "FROM a"),
        json!([["Łódź", 1], ["Nysa", 2], ["Opole", 4]])
    );
}

#[test]
fn a_page_that_is_cut_or_has_no_table_is_refused() {
    let workspace = Workspace::new();
    workspace
        .write("cut.html", "<html><table><tr><td>n<tr><td>12")
        .fails("cut.html", &["ends inside a table"]);
    workspace
        .write("none.html", "<html><p>Hello</p></html>")
        .fails("none.html", &["no table"]);
    workspace
        .write("deep.html", "<table><td>".repeat(5000))
        .fails("deep.html", &["nested deeper"]);
}
