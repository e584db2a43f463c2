//! A report as plain Markdown, with its charts in characters, so that it is one file that reads anywhere.

use dabble_project::report::MARK;

use super::cells::Grid;
use super::{Content, Filled};
use crate::output::markdown::{escape, fenced};

pub fn write(report: &Filled<'_>) -> String {
    let text = report.text(block);
    let text = text.trim_matches('\n');
    let (title, rest) = text
        .split_once('\n')
        .filter(|_| text.starts_with("# "))
        .unwrap_or(("", text));
    let mut parts = vec![
        format!("<!-- {MARK} -->"),
        title.to_owned(),
        format!("*{}*", escape(&report.about)),
    ];
    parts.extend(warnings(&report.warnings));
    parts.push(rest.trim_start_matches('\n').to_owned());
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn block(content: &Content) -> String {
    let (shown, sql, warned) = match content {
        Content::Table { query, .. } => {
            (table(&Grid::of(&query.rows)), &query.sql, &query.warnings)
        }
        Content::Chart {
            drawing: Some(drawing),
            sql,
            warnings,
        } => (fenced("text", &drawing.text), sql, warnings),
        Content::Chart { sql, warnings, .. } => ("No rows to draw.".to_owned(), sql, warnings),
        Content::Nothing | Content::Text(_) => return String::new(),
    };
    let folded = format!(
        "<details><summary>SQL</summary>\n\n{}\n\n</details>",
        fenced("sql", sql)
    );
    let parts: Vec<_> = [shown]
        .into_iter()
        .chain(warnings(warned))
        .chain([folded])
        .collect();
    // A fence needs no empty line around it, and a table does.
    format!("\n{}\n", parts.join("\n\n"))
}

fn table(grid: &Grid) -> String {
    let line = |cells: &[String]| {
        format!(
            "| {} |",
            Vec::from_iter(cells.iter().map(|cell| escape(cell))).join(" | ")
        )
    };
    let rule: String = grid
        .is_number
        .iter()
        .map(|is_number| if *is_number { "--:|" } else { "---|" })
        .collect();
    let mut lines = vec![line(&grid.headings), format!("|{rule}")];
    lines.extend(grid.rows.iter().map(|cells| line(cells)));
    lines.extend(grid.remark.iter().map(|remark| format!("\n{remark}")));
    lines.join("\n")
}

fn warnings(warnings: &[String]) -> impl Iterator<Item = String> {
    warnings
        .iter()
        .map(|warning| format!("> **Warning:** {}", escape(warning)))
}
