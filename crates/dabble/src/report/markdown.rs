//! A report as plain Markdown, with its charts in characters, so that it is one file that reads anywhere.

use dabble_project::report::MARK;

use super::{Body, Figure, Filled};
use crate::output::cells::Grid;
use crate::output::markdown::{escape, fenced};

pub fn write(report: &Filled) -> String {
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

fn block(figure: Figure<'_>) -> String {
    let shown = match figure.body {
        Body::Table(rows) => table(&Grid::of(rows)),
        Body::Chart(drawing) => fenced("text", &drawing.text),
        Body::Remark(remark) => remark.to_owned(),
    };
    let folded = figure.sql.map(|sql| {
        format!(
            "<details><summary>SQL</summary>\n\n{}\n\n</details>",
            fenced("sql", sql)
        )
    });
    let said = figure.finding.map(|finding| escape(&finding.sentence));
    let parts: Vec<_> = said
        .into_iter()
        .chain([shown])
        .chain(warnings(figure.warnings))
        .chain(
            figure
                .finding
                .map(|finding| format!("*{}*", escape(&finding.assumed()))),
        )
        .chain(folded)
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
