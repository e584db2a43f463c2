//! Runs a project's metrics and checked questions, and holds them to what they expect.

use std::time::Instant;

use dabble_catalog::Catalog;
use dabble_core::knowledge::Line;
use dabble_core::{CancellationToken, Result, stop_if_cancelled};
use dabble_sandbox::Sandbox;
use serde::Serialize;
use serde_json::Value;

use crate::expect;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Metric,
    Question,
}

#[derive(Debug)]
pub struct Verdict<'a> {
    pub subject: Subject,
    /// A metric's name, or what a question asks.
    pub name: &'a str,
    pub line: &'a Line,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// Whether it has an `expect`, and so did more than run.
    pub is_compared: bool,
    pub warnings: Vec<String>,
}

/// Fails only when it is cancelled.
pub fn verify<'a>(
    sandbox: &'a Sandbox,
    catalog: Catalog<'_>,
    cancel: &CancellationToken,
) -> Result<Vec<Verdict<'a>>> {
    let knowledge = sandbox.dataset().knowledge();
    let judge = |subject, name, line, sql: Result<String>, expected: &Option<Vec<Vec<Value>>>| {
        let mut warnings = Vec::new();
        let difference = sql.and_then(|sql| {
            let sql = catalog.with_stored_names(&sql)?;
            // Enough to show the rows that are too many.
            let most = expected.as_ref().map_or(0, |rows| 2 * rows.len() as u64) + 100;
            let started = Instant::now();
            let rows = sandbox.query(&sql, Some(most), cancel)?;
            warnings = catalog.check(&sql, &rows, started.elapsed()).warnings;
            if subject == Subject::Question {
                warnings.extend(catalog.metrics_named(name, &[&sql]).1);
            }
            Ok(expected
                .as_ref()
                .and_then(|expected| expect::difference(expected, &rows)))
        });
        stop_if_cancelled(cancel)?;
        let failure = difference.unwrap_or_else(|error| {
            let cause = error.message.lines().next().unwrap_or_default();
            let cause = cause
                .strip_prefix(&format!("{line}: the metric {name}: "))
                .unwrap_or(cause);
            Some(format!(
                "{cause}{}",
                error
                    .hint
                    .map(|hint| format!("\n{hint}"))
                    .unwrap_or_default()
            ))
        });
        Ok(Verdict {
            subject,
            name,
            line,
            failure,
            is_compared: expected.is_some(),
            warnings,
        })
    };
    let metrics = knowledge.metrics.iter().map(|metric| {
        let sql = catalog.metric_sql(metric, false).map(|_| metric.select());
        judge(
            Subject::Metric,
            &*metric.name,
            &metric.line,
            sql,
            &metric.expect,
        )
    });
    let questions = knowledge.questions.iter().map(|checked| {
        judge(
            Subject::Question,
            &*checked.ask,
            &checked.line,
            Ok(checked.sql.clone()),
            &checked.expect,
        )
    });
    metrics.chain(questions).collect()
}
