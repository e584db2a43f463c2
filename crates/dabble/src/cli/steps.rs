//! A run in the terminal: its steps as they happen, then the answer, the result and the SQL.

use dabble_agent::{Answer, Chart, Draft, Event, Outcome, Report};
use dabble_core::Result;
use dabble_core::text::{count, one_line, shorten};
use dabble_sandbox::{Rows, as_text};
use serde_json::Value;

use super::Status;
use super::draft::DraftView;
use super::terminal::{self, BOLD, DIM, PLAIN};
use crate::output::{self, table};

const LINE_CHARACTERS: usize = 110;
const RESULT_ROWS: usize = 40;

/// Shows the events of one run.
pub fn listener() -> impl FnMut(&Event) {
    let mut draft = DraftView::new();
    move |event| match event {
        Event::Draft(Draft::More(text)) => draft.extend(text),
        Event::Draft(Draft::Withdrawn) => draft.withdraw(),
        _ => match (draft.end(), event) {
            (Some(logged), Event::Thought { text }) if logged == text.trim() => {}
            _ => show_event(event),
        },
    }
}

pub fn show_event(event: &Event) {
    let line = match event {
        Event::Started {
            planner, dataset, ..
        } => format!("Asking {planner} about {}", dataset.label()),
        Event::Draft(_) => return,
        Event::Thought { text } => format!("   {text}"),
        Event::Called {
            step,
            tool,
            arguments,
        } => format!("{step:>2} {tool} {}", brief(arguments)),
        Event::Returned {
            text, artifacts, ..
        } => match artifacts.row_count() {
            Some(rows) => format!("   → {}", count(rows, "row")),
            None => format!("   → {}", text.lines().next().unwrap_or_default()),
        },
        Event::Switched { dataset } => format!("   The dataset is now {}", dataset.label()),
        Event::Finished(_) => String::new(),
    };
    let indent = &line[..line.len() - line.trim_start().len()];
    terminal::status(&shorten(
        &format!("{indent}{}", one_line(&line)),
        LINE_CHARACTERS,
    ));
}

fn brief(arguments: &Value) -> String {
    match arguments {
        Value::Object(fields) => fields
            .values()
            .filter_map(as_text)
            .collect::<Vec<_>>()
            .join(", "),
        other => as_text(other).unwrap_or_default(),
    }
}

/// `truncation_hint` says how to get the rows that are not shown.
pub fn show_answer(answer: &Answer, truncation_hint: &str) -> Result<()> {
    if answer.report.outcome != Outcome::Answered {
        return show_no_answer(answer);
    }
    show_report(
        &answer.report,
        answer.result().map(|query| &query.rows),
        truncation_hint,
    )
}

pub fn show_report(report: &Report, result: Option<&Rows>, truncation_hint: &str) -> Result<()> {
    terminal::print(BOLD, &report.answer)?;
    if let Some(reading) = &report.reading {
        terminal::print(PLAIN, &format!("Reading: {reading}"))?;
    }
    for line in output::answer::grounds(report) {
        terminal::print(PLAIN, &line)?;
    }
    if let Some(rows) = result {
        let table = table::render(rows, RESULT_ROWS, terminal::width(), truncation_hint);
        terminal::print(PLAIN, &format!("\n{table}\n"))?;
    }
    show_charts(&report.charts)?;
    // The result's own query, after those that made the scratch tables which it may build on.
    for (index, query) in report
        .queries
        .iter()
        .enumerate()
        .take(report.result.map_or(0, |last| last + 1))
    {
        match &query.save_as {
            Some(name) => terminal::print(DIM, &format!("-- saved as {name}\n{}", query.sql))?,
            None if Some(index) == report.result => terminal::print(DIM, &query.sql)?,
            None => {}
        }
    }
    report
        .warnings
        .iter()
        .for_each(|warning| terminal::warning(warning));
    Ok(())
}

fn show_charts(charts: &[Chart]) -> Result<()> {
    charts.iter().try_for_each(|chart| {
        terminal::print(PLAIN, &format!("{}Chart: {}\n", chart.text, chart.path))
    })
}

fn show_no_answer(answer: &Answer) -> Result<()> {
    let report = &answer.report;
    if report.outcome == Outcome::Declined {
        terminal::print(PLAIN, &report.answer)?;
        report.hint.as_deref().map(terminal::hint);
    } else {
        terminal::error(&report.error());
    }
    Ok(())
}

pub fn status_of(outcome: Outcome) -> Status {
    match outcome {
        Outcome::Answered => Status::Done,
        Outcome::Declined | Outcome::Budget => Status::NoAnswer,
        Outcome::Stopped => Status::Stopped,
        Outcome::Outage | Outcome::Error => Status::Failed,
    }
}
