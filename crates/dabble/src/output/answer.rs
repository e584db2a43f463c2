//! An answer as one JSON object, whose result is written as its rows arrive.

use std::io::{BufWriter, Write};

use dabble_agent::{Answer, Report};
use dabble_core::{CancellationToken, Column, Result};
use dabble_sandbox::Sink;
use serde_json::{Value, json};

use super::json_text;

/// The elements of the array `rows`.
struct RowList<W> {
    out: W,
    separator: &'static str,
}

pub fn write_json(answer: &Answer, out: impl Write, cancel: &CancellationToken) -> Result<()> {
    let report = &answer.report;
    let mut out = BufWriter::new(out);
    let before = json!({"outcome": report.outcome.public_name(), "answer": report.answer});
    write!(out, "{{{},\"result\":", fields(&before))?;
    match answer.result() {
        None => write!(out, "null")?,
        Some(query) => {
            write!(
                out,
                "{{\"columns\":{},\"rows\":[",
                json_text(&json!(query.rows.names()))
            )?;
            let mut list = RowList {
                out: &mut out,
                separator: "",
            };
            if query.rows.is_cut() {
                query
                    .result
                    .sandbox()
                    .stream(&query.result.select(), None, cancel, &mut list)?;
            } else {
                list.rows(query.rows.rows.clone())?;
            }
            write!(out, "]}}")?;
        }
    }
    let after = json!({
        "queries": report.queries,
        "steps": report.steps,
        "run": report.run,
        "reading": report.reading,
        "checked": report.checked,
        "definitions": report.definitions,
        "warnings": report.warnings,
        "charts": report.charts,
        "hint": report.hint,
        "suggestions": report.suggestions,
        "usage": report.usage,
    });
    writeln!(out, ",{}}}", fields(&after))?;
    Ok(out.flush()?)
}

/// What of a project an answer rests on, a line for each.
pub fn grounds(report: &Report) -> Vec<String> {
    let checked = report
        .checked
        .then(|| "Checked: the project has approved SQL for this question.".to_owned());
    let definitions = report
        .definitions
        .iter()
        .map(|used| format!("Definition of {}: {}", used.name, used.text));
    checked.into_iter().chain(definitions).collect()
}

/// An object's text without its braces.
fn fields(object: &Value) -> String {
    let text = json_text(object);
    text[1..text.len() - 1].to_owned()
}

impl<W: Write> Sink for RowList<W> {
    fn columns(&mut self, _: Vec<Column>) -> Result<()> {
        Ok(())
    }

    fn rows(&mut self, rows: Vec<Vec<Value>>) -> Result<()> {
        for row in rows {
            write!(
                self.out,
                "{}{}",
                std::mem::replace(&mut self.separator, ","),
                json_text(&row.into())
            )?;
        }
        Ok(())
    }
}
