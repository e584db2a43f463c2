//! `dabble report`, and the example project.

use dabble_testing::Files;
use serde_json::json;

use super::{read, shop};
use crate::support::{Ran, Workspace};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/shop");
const REPORT: &str = r#"---
params:
  year: 2024
---
# Year {{ $year }}

We took €{{ total.revenue }}. <!-- unseen -->

## Buyers

```sql buyers
SELECT name, sum(amount) / 100 AS net_revenue FROM shop_orders JOIN shop_customers c ON c.id = buyer
WHERE year(placed) = $year AND status = 'paid' AND '$year' <> '' GROUP BY ALL ORDER BY 2 DESC
```

## Picture

```chart
{"sql": "FROM buyers", "kind": "bar", "x": "name", "y": "net_revenue", "title": "Buyers of {{ $year }}"}
```

```sql total hide
SELECT sum(net_revenue) AS revenue, 'unseen' AS marker FROM buyers, (FROM shop_orders_old LIMIT 1)
```
"#;

fn report(workspace: &Workspace, out: &str, more: &[&str]) -> Ran {
    workspace.run(&[&["report", "p/r.md", "--out", out], more].concat())
}

#[test]
fn a_page_has_each_part_in_its_place() {
    let workspace = shop(Workspace::new());
    workspace.write("p/r.md", REPORT);
    report(&workspace, "p/r.html", &[]).exits(0, &["Replaced by shop_orders.", "$year is text"]);
    let page = read(&workspace, "p/r.html");
    let mut rest = page.as_str();
    for part in [
        "<title>Year 2024</title>",
        "Data: p, as of ",
        "Replaced by shop_orders.",
        "We took €1,520.50.",
        "<h2>Buyers</h2>",
        ">Net revenue</th>",
        "<td>Amber</td><td class=\"number\">1,000.50</td>",
        ">520.00</td>",
        "<details><summary>SQL</summary>",
        "<h2>Picture</h2>",
        "<svg",
        "Buyers of 2024",
    ] {
        rest = &rest[rest
            .find(part)
            .unwrap_or_else(|| panic!("{part} is missing or out of order in {page}"))..];
    }
    assert!(!page.contains("unseen") && !page.contains("{{"));

    report(&workspace, "p/r.html", &["--param", "year=2030"])
        .exits(0, &["total.revenue has no value"]);
    assert!(read(&workspace, "p/r.html").contains("No rows to draw."));
    assert!(!workspace.notes("p").contains("kept as documents"));
}

#[test]
fn a_workbook_has_a_sheet_for_each_query() {
    let workspace = shop(Workspace::new());
    workspace.write("p/r.md", REPORT);
    report(&workspace, "r.xlsx", &["--param", "year=2025"]).ok();
    assert_eq!(
        workspace.rows("r.xlsx?sheet=buyers", "FROM r"),
        json!([["Cedar", 300], ["Amber", 100]])
    );
    assert_eq!(
        workspace.rows("r.xlsx?sheet=total", "SELECT revenue FROM r"),
        json!([[400]])
    );
    assert!(
        workspace
            .rows("r.xlsx?sheet=Data warnings&header=1", "FROM r")
            .to_string()
            .contains("Replaced by")
    );
}

#[test]
fn a_failure_names_its_line_and_leaves_the_old_output() {
    let workspace = shop(Workspace::new());
    workspace.write("r.html", "old");
    for (from, to, words) in [
        (
            "sum(amount)",
            "sum(amont)",
            ["line 11", "shop_orders.amount"],
        ),
        (
            "total.revenue",
            "total.revenu",
            ["line 7", "did you mean revenue"],
        ),
        ("\"x\": \"name\"", "\"x\": \"nmae\"", ["line 18", "name"]),
        ("= $year", "= $month", ["line 11", "--param month="]),
        (
            "sql total",
            "sql shop_orders",
            ["line 22", "has a table of that name"],
        ),
    ] {
        workspace.write("p/r.md", REPORT.replace(from, to));
        report(&workspace, "r.html", &[]).fails(&words);
        assert_eq!(read(&workspace, "r.html"), "old");
    }
    workspace.write("p/r.md", REPORT);
    report(&workspace, "r.html", &["--param", "yaer=1"]).exits(2, &["did you mean year"]);
    report(&workspace, "p/r.md", &[]).exits(2, &["own file"]);
    workspace.write("other.md", REPORT);
    report(&workspace, "other.md", &[]).fails(&["another report"]);
}

#[test]
fn text_stays_text() {
    let workspace = shop(Workspace::new());
    let file = "<script>a()</script>\n\n[b](javascript:c()) ![d](https://example.com/e.png) {{ q.v }}\n\n```sql q\nSELECT $v AS v, $n * 2 AS n\n```";
    workspace.write("p/r.md", file);
    let value = "v='; <img src=x> *y* | {{ q.n }}\n```dabble-block-0";
    report(
        &workspace,
        "r.html",
        &["--param", value, "--param", "n=1.25"],
    )
    .ok();
    let page = read(&workspace, "r.html");
    for absent in ["<script", "<img", "href=", "<em>"] {
        assert!(!page.contains(absent), "{absent} is in {page}");
    }
    assert!(
        page.contains("b d '; &lt;img src=x&gt; *y* | {{ q.n }}") && page.contains(">2.50<"),
        "{page}"
    );
    report(&workspace, "r.md", &["--param", value, "--param", "n=1"]).ok();
    assert!(read(&workspace, "r.md").contains(r"| '; \<img src=x\> \*y\* \| "));
}

#[test]
fn an_exported_run_shows_later_data() {
    let workspace = shop(Workspace::new());
    super::ask(&workspace, "plot revenue by country", &[]);
    workspace
        .run(&["runs", "export", "last", "--out", "p/r.md"])
        .ok();
    workspace.sqlite("p/data/shop.db", "UPDATE orders SET amount = 2 * amount");
    report(&workspace, "r.html", &[]).ok();
    let page = read(&workspace, "r.html");
    assert!(
        page.contains(">2,201<") && page.contains("<svg") && !page.contains("1,100"),
        "{page}"
    );
}

#[test]
fn the_example_passes_its_tests_and_its_reports_render() {
    let workspace = Workspace::new();
    assert_eq!(
        workspace.run(&["test", "-d", EXAMPLE, "--json"]).json()["passed"],
        5
    );
    let monthly = format!("{EXAMPLE}/reports/monthly.md");
    let ran = workspace
        .run(&[
            "report",
            &monthly,
            "--param",
            "month=2026-03",
            "--out",
            "r.html",
        ])
        .ok();
    // The shop's months are too uneven for any method to gain much.
    assert!(
        ran.stderr
            .lines()
            .all(|line| !line.contains("warning") || line.contains("no better than")),
        "{ran:?}"
    );
    let page = read(&workspace, "r.html");
    for part in [
        "<h1>Sales in March 2026</h1>",
        "by the paired t-test",
        "for Apr 2026 (95% band",
    ] {
        assert!(page.contains(part), "{part}");
    }

    let manual = include_str!("../../../../../docs/reports.md");
    workspace.write(
        "manual.md",
        manual
            .split("````")
            .nth(1)
            .unwrap()
            .strip_prefix("markdown\n")
            .unwrap(),
    );
    workspace
        .run(&["report", "manual.md", "-d", EXAMPLE, "--out", "r.md"])
        .ok();
    assert!(read(&workspace, "r.md").contains("Revenue was €28,930."));
}

#[test]
fn text_between_two_rules_is_no_front_matter() {
    let workspace = shop(Workspace::new());
    workspace.write("p/r.md", "Above\n\n---\nNote: without VAT\n\n---\n");
    report(&workspace, "r.html", &[]).ok();
    assert!(read(&workspace, "r.html").contains("Note: without VAT"));
    workspace.write("p/r.md", b"Fine\nCaf\xe9");
    report(&workspace, "r.html", &[]).fails(&["line 2 is not UTF-8"]);
}

#[test]
fn a_workbook_gives_a_warning_of_the_load_once_and_the_others_with_their_sheets() {
    let workspace = Workspace::new();
    workspace.write(
        "t.csv",
        "shop,amount\nQuay,1\nquay,2\nPier,3,4\nPier,5\nPier,6\n",
    );
    workspace.write(
        "r.md",
        "```sql total\nSELECT sum(amount) FROM t\n```\n\n```sql shops hide\nSELECT DISTINCT shop FROM t\n```\n",
    );
    workspace
        .run(&[
            "report",
            "r.md",
            "-d",
            "t.csv?bad_rows=aside",
            "--out",
            "r.xlsx",
        ])
        .ok();
    let rows = workspace.rows("r.xlsx?sheet=Data warnings&header=1", "FROM r");
    assert!(
        rows.as_array().unwrap().len() == 2
            && rows[0].to_string().contains("set aside")
            && rows[1].to_string().contains("shops: shop has 'Quay'"),
        "{rows}"
    );
}
