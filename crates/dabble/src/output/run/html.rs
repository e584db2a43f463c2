//! A run as one HTML file.

use dabble_agent::Report;
use dabble_agent::record::{Past, PastStep};
use dabble_core::text::count;
use dabble_sandbox::{Rows, as_text, for_reading};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{MARK, UNFINISHED, about, gist};
use crate::output::html::{element, escape, page, text};
use crate::output::{answer, markdown};

const STYLE: &str = include_str!("report.css");

pub fn report(past: &Past) -> String {
    let mut body = vec![
        text("h1", &past.question),
        text("p class=\"quiet\"", &about(past)),
    ];
    match &past.report {
        Some(report) => body.extend(answer(past, report)),
        None => body.push(text("p class=\"warning\"", UNFINISHED)),
    }
    if !past.steps.is_empty() {
        body.push(text("h2", "Steps"));
        body.extend(past.steps.iter().map(step));
    }
    page(
        &format!("{MARK} export"),
        &past.question,
        STYLE,
        &body.join("\n"),
    )
}

fn answer(past: &Past, report: &Report) -> Vec<String> {
    let mut parts = vec![match markdown::answer(&past.planner, report) {
        Some(blocks) => element(
            "div class=\"answer\"",
            &nodes(blocks.as_array().map_or(&[], Vec::as_slice)),
        ),
        None => text("p class=\"answer\"", &report.answer),
    }];
    parts.extend(
        report
            .reading
            .iter()
            .map(|reading| text("p", &format!("Reading: {reading}"))),
    );
    parts.extend(answer::grounds(report).iter().map(|line| text("p", line)));
    parts.extend(
        report
            .hint
            .iter()
            .map(|hint| text("p class=\"quiet\"", hint)),
    );
    parts.extend(
        report
            .warnings
            .iter()
            .map(|warning| text("p class=\"warning\"", &format!("Warning: {warning}"))),
    );
    parts.extend(report.charts.iter().filter_map(|chart| {
        let step = past.step(chart.step)?;
        let svg = &step.artifacts.as_ref()?.chart.as_ref()?.svg;
        // As an image, an SVG can run and load nothing, whoever wrote the record.
        let source = utf8_percent_encode(svg, NON_ALPHANUMERIC);
        Some(format!(
            "<img alt=\"{}\" src=\"data:image/svg+xml,{source}\">",
            escape(&chart.title)
        ))
    }));
    parts.extend(past.result().and_then(PastStep::rows).map(table));
    let queries = past
        .succeeded()
        .filter(|step| step.made().is_some() || past.is_result(step))
        .filter_map(|step| {
            let saved = step
                .made()
                .map(|name| format!("-- saved as {name}\n"))
                .unwrap_or_default();
            Some(text("pre", &format!("{saved}{}", step.sql()?)))
        });
    let queries: Vec<_> = queries.collect();
    parts.extend(
        (!queries.is_empty())
            .then(|| text("h2", "SQL"))
            .into_iter()
            .chain(queries),
    );
    parts
}

/// Of the tree that Markdown was read into, whose tags are ours and have no attributes.
fn nodes(children: &[Value]) -> String {
    let node = |node: &Value| match node.as_array().map(Vec::as_slice) {
        Some([Value::String(tag)]) if tag == "br" || tag == "hr" => format!("<{tag}>"),
        Some([Value::String(tag), children @ ..]) => element(tag, &nodes(children)),
        _ => escape(node.as_str().unwrap_or_default()),
    };
    children.iter().map(node).collect()
}

fn table(result: &Rows) -> String {
    let class = |index: usize| match result.columns.get(index) {
        Some(column) if column.is_number() => " class=\"number\"",
        _ => "",
    };
    let header = result
        .columns
        .iter()
        .enumerate()
        .map(|(index, column)| text(&format!("th{}", class(index)), &column.name));
    let cell = |(index, (cell, column))| match as_text(&for_reading(cell, column)) {
        Some(cell) => text(&format!("td{}", class(index)), &cell),
        None => element(
            &format!("td{}", class(index)),
            "<i class=\"quiet\">NULL</i>",
        ),
    };
    let rows = result.rows.iter().map(|row| {
        element(
            "tr",
            &row.iter()
                .zip(&result.columns)
                .enumerate()
                .map(cell)
                .collect::<String>(),
        ) + "\n"
    });
    let table = element(
        "table",
        &(element("tr", &header.collect::<String>()) + &rows.collect::<String>()),
    );
    let first = if result.is_cut() {
        format!("The first {} of ", result.rows.len())
    } else {
        String::new()
    };
    element("div class=\"rows\"", &table)
        + &text("p class=\"quiet\"", &(first + &count(result.total, "row")))
}

fn step(step: &PastStep) -> String {
    let call = step
        .sql()
        .map_or_else(|| format!("{:#}", step.arguments), str::to_owned);
    let summary = text("b", &format!("{} {}", step.step, step.tool)) + " " + &escape(&gist(step));
    element(
        "details",
        &(element("summary", &summary) + &text("pre", &call) + &text("pre", &step.text)),
    )
}
