//! A conversation as the page shows it.

use dabble_agent::record::{self, Past};
use dabble_agent::{Outcome, QuerySummary, Report};
use dabble_core::Result;

use serde_json::{Value, json};

use super::Session;
use super::stored::{Figure, Turn};
use crate::output::{answer, markdown};

use crate::web::wording::Problem;
use crate::web::{data, results, v1};

pub fn conversation(session: &Session) -> Result<Value> {
    let content = session.stored.read()?;
    Ok(json!({
        "id": session.stored.id,
        "title": content.title,
        "dataset": dataset(session),
        "turns": Vec::from_iter(content.turns.iter().map(|stored| turn(session, stored))),
    }))
}

/// If its data cannot be had, that has no tables, and says why. Scratch tables that gave way are told of once.
pub fn dataset(session: &Session) -> Value {
    let visitor = &session.visitor;
    let mut view = session.dataset().map_or_else(
        |error| {
            let name = session
                .stored
                .read()
                .map(|content| content.data.name(visitor));
            data::describe_lost(
                &name.unwrap_or_default(),
                &Problem::from(error).for_page(visitor),
            )
        },
        |dataset| data::describe(&dataset, visitor),
    );
    view["displaced"] = session.take_displaced().into();
    view
}

/// A turn that is new or has changed, and the dataset, which may have changed with it.
pub fn changed(session: &Session, stored: &Turn) -> Value {
    json!({"turn": turn(session, stored), "dataset": dataset(session)})
}

fn turn(session: &Session, turn: &Turn) -> Value {
    let home = session.visitor.home();
    let events = turn
        .run
        .as_ref()
        .and_then(|run| record::read(home, run).ok());
    let steps = Vec::from_iter(
        events
            .iter()
            .flatten()
            .filter_map(|event| v1::Event::step(event, &session.visitor)),
    );
    let past = events.map(|events| Past::of(home, events));
    let ending = past
        .as_ref()
        .and_then(|past| Some(ending(session, past, past.report.as_ref()?)));
    json!({
        "id": turn.id,
        "question": turn.question,
        "is_own_query": turn.run.is_none(),
        "dataset": turn.dataset,
        "steps": steps,
        "ending": ending,
        "answer": turn.answer,
        "figures": Vec::from_iter(turn.figures.iter().map(|stored| figure(session, stored, past.as_ref()))),
    })
}

fn ending(session: &Session, past: &Past, report: &Report) -> Value {
    let is_prose = matches!(report.outcome, Outcome::Answered | Outcome::Declined);
    json!({
        "outcome": report.outcome,
        "planner": past.planner,
        "markdown": markdown::answer(&past.planner, report),
        "problem": (!is_prose).then(|| Problem::from(report.error()).for_page(&session.visitor)),
        "suggestions": report.suggestions,
        "reading": report.reading,
        "is_checked": report.checked,
        "grounds": answer::grounds(report),
        "warnings": warnings(session, &report.warnings),
        "millis": report.millis,
        "tokens": report.usage.total(),
    })
}

pub fn figure(session: &Session, figure: &Figure, past: Option<&Past>) -> Value {
    let shown = figure.shown();
    let step = figure.step_in(past);
    let queries = past
        .and_then(|past| past.report.as_ref())
        .map_or(&[][..], |report| &report.queries);
    // A remote server's own query is not the figure's SQL, which only reads the rows that it saved.
    let is_groundwork = |query: &&QuerySummary| {
        let is_earlier = Some(query.step) < figure.step
            || (Some(query.step) == figure.step && query.on.is_some());
        is_earlier && query.save_as.is_some()
    };
    json!({
        "sql": shown.sql,
        "is_edited": figure.edit.is_some(),
        "result": shown.result,
        "total": shown.rows,
        "sort": figure.sort,
        "warnings": warnings(session, &shown.warnings),
        "charts": figure.charts.len(),
        "recorded": step.and_then(|step| step.rows()).filter(|_| shown.result.is_none()).map(|rows| results::block(rows, rows)),
        "saved": Vec::from_iter(queries.iter().filter(is_groundwork)),
    })
}

fn warnings(session: &Session, warnings: &[String]) -> Vec<Problem> {
    let dataset = session.dataset().ok();
    warnings
        .iter()
        .map(|warning| Problem::of_warning(warning, dataset.as_ref(), &session.visitor))
        .collect()
}
