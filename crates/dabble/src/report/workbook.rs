//! A report as a workbook: a sheet for each query, with all its rows and digits.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use dabble_core::{CancellationToken, Column, Error, Result};
use dabble_sandbox::Sink;
use serde_json::Value;

use super::{Content, Filled};
use crate::output::cells::Style;
use crate::output::xlsx::Xlsx;

/// No query can have these names.
const FINDINGS_SHEET: &str = "What was found";
const WARNINGS_SHEET: &str = "Data warnings";

/// Rows wait in `folder`. Returns what a workbook could not hold as it was.
pub fn write(
    report: &Filled,
    file: &Path,
    folder: &Path,
    cancel: &CancellationToken,
) -> Result<Vec<String>> {
    if !report
        .contents()
        .any(|content| matches!(content, Content::Table { .. }))
    {
        return Err(
            Error::new("the report has no query, so a workbook would have no sheet")
                .hint("start a block with `sql NAME`."),
        );
    }
    let mut workbook = Xlsx::new(folder)?;
    for content in report.contents() {
        if let Content::Table { name, query, .. } = content {
            let patterns =
                (0..query.rows.columns.len()).map(|at| Style::of_column(&query.rows, at).pattern());
            workbook.start_result(name, patterns.collect())?;
            let streamed =
                query
                    .result
                    .sandbox()
                    .stream(&query.result.select(), None, cancel, &mut workbook);
            streamed.map_err(|error| error.at(format_args!("the query {name}")))?;
        }
    }
    let findings = report.contents().filter_map(|content| match content {
        Content::Table {
            name,
            finding: Some(finding),
            ..
        } => Some(format!(
            "{name}: {} {}",
            finding.sentence,
            finding.assumed()
        )),
        _ => None,
    });
    for (sheet, heading, lines) in [
        (FINDINGS_SHEET, "Findings", findings.collect()),
        (WARNINGS_SHEET, "Warnings", warnings(report)),
    ] {
        if !lines.is_empty() {
            workbook.start_result(sheet, Vec::new())?;
            workbook.columns(vec![Column::new(heading, "VARCHAR")])?;
            workbook.rows(
                lines
                    .into_iter()
                    .map(|line| vec![Value::from(line)])
                    .collect(),
            )?;
        }
    }
    let mut out = BufWriter::new(File::create(file)?);
    let notes = workbook.finish(&mut out)?;
    out.flush()?;
    Ok(notes)
}

/// Those of a table start with the name of its sheet, since they do not stand beside it.
fn warnings(report: &Filled) -> Vec<String> {
    let of_tables = Vec::from_iter(report.contents().flat_map(|content| match content {
        Content::Table { name, query, .. } => {
            Vec::from_iter(query.warnings.iter().map(|warning| (name, warning)))
        }
        _ => Vec::new(),
    }));
    let mut others = report.all_warnings();
    others.retain(|other| of_tables.iter().all(|(_, warning)| warning != other));
    let named = of_tables
        .iter()
        .map(|(name, warning)| format!("{name}: {warning}"));
    others.into_iter().cloned().chain(named).collect()
}
