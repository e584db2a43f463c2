//! Asks a question, tells the page of each event of the run, and keeps the turn.

use axum::Json;
use axum::response::Response;
use dabble_agent::record::Past;
use dabble_agent::tools::Query;
use dabble_agent::{Draft, Event, QuerySummary, Question, Report};
use dabble_core::text::thousands;
use dabble_core::{Error, ErrorKind, Result, sql};
use serde::Deserialize;
use serde_json::{Value, json};

use super::stored::{Chart, Figure, Ran, Stored, Turn};
use super::{Visit, view};
use crate::web::reply::Given;
use crate::web::{lock, secret};

const QUESTION_CHARACTERS: usize = 20_000;

#[derive(Deserialize)]
pub struct Ask {
    question: String,
    /// As the page shows it. Nothing may be sent to a place that the asker has not been told of.
    planner: Option<Value>,
}

pub async fn ask(visit: Visit, Given(ask): Given<Ask>) -> Response {
    visit.stream(move |session, cancel, messages| {
        if ask.question.chars().count() > QUESTION_CHARACTERS {
            let message = format!("a question may hold {} characters", thousands(QUESTION_CHARACTERS as u64));
            return Err(Error::of(ErrorKind::Limit, message).hint("upload long data as a file.").into());
        }
        session.follow_projects(cancel)?;
        let mut conversation = session.conversation(cancel)?;
        session.follow_planner(&mut conversation)?;
        let planner = session.visitor.settings.planner.describe();
        if ask.planner.is_some_and(|shown| shown != planner) {
            messages.send(&json!({"is": "planner", "planner": planner}));
            return Err(Error::new("the planner has been changed meanwhile, so nothing was sent").hint("see the line below, and ask again.").into());
        }
        let before = conversation.context().dataset().id().to_owned();
        let mut turn = Turn { id: secret()?, dataset: before.clone(), ..Turn::default() };

        *lock(&session.listener) = Some(messages.clone());
        let answer = conversation.ask(&Question::new(ask.question), cancel, &mut |event| match event {
            Event::Started { run, question, .. } => {
                turn.run = Some(run.clone());
                turn.question.clone_from(question);
                // Kept at once, so that even a crash leaves the question. A failure shows when it is kept again.
                _ = session.stored.put(&turn);
                messages.send(&json!({"is": "started", "turn": turn.id, "question": question}));
            }
            Event::Draft(Draft::More(text)) => messages.send(&json!({"is": "draft", "text": text})),
            Event::Draft(Draft::Withdrawn) => messages.send(&json!({"is": "withdrawn"})),
            event => view::step(event, &session.visitor).iter().for_each(|step| messages.send(step)),
        });
        *lock(&session.listener) = None;
        let answer = answer?;

        if conversation.context().dataset().id() != before {
            session.follow(&conversation)?;
        }
        let past = Past::read(session.visitor.home(), &answer.report.run)?;
        let mut turn = turn.finish(&past, &answer.report, &session.stored, |step| answer.query_of(step).cloned())?;
        let mut content = session.stored.read()?;
        content.turn_mut(&turn.id).map(|known| known.clone_from(&turn))?;
        for Figure { original, .. } in &mut turn.figures {
            original.warnings = content.stale_scratch_tables(&original.sql, &turn.dataset);
        }
        session.stored.put(&turn)?;
        messages.send(&json!({"is": "finished", "turn": view::turn(session, &turn), "dataset": view::dataset(session)}));
        Ok(())
    })
}

pub async fn stop(visit: Visit) -> Json<Value> {
    visit.stop();
    Json(json!({}))
}

impl Turn {
    /// With the answer, and a figure for each query that is shown. `query_of` gives a step's rows, if they can be had.
    pub(super) fn finish(
        mut self,
        past: &Past,
        report: &Report,
        stored: &Stored,
        query_of: impl Fn(u32) -> Option<Query>,
    ) -> Result<Self> {
        let result = report
            .result
            .and_then(|at| report.queries.get(at))
            .map(|query| query.step);
        let charts = Vec::from_iter(report.charts.iter().map(|chart| chart.step));
        for step in result
            .iter()
            .chain(&charts)
            .filter_map(|number| past.step(*number))
        {
            let Some(summary) = report.queries.iter().find(|query| query.step == step.step) else {
                continue;
            };
            let sql = local_sql(summary);
            let digest = |number: Option<u32>| Some(&past.step(number?)?.result()?.digest.rounded);
            let is_same = |figure: &Figure| {
                sql::without_semicolon(&figure.original.sql) == sql::without_semicolon(&sql)
                    && digest(figure.step) == digest(Some(step.step))
            };
            let at = match self.figures.iter().position(is_same) {
                Some(at) => at,
                None => {
                    let kept = query_of(step.step)
                        .map(|query| stored.keep(&query))
                        .transpose()?;
                    let result = kept.and_then(|kept| kept.result);
                    let ran = Ran {
                        sql,
                        result,
                        rows: summary.row_count,
                        warnings: Vec::new(),
                        dataset: step.dataset.id.clone(),
                    };
                    self.figures.push(Figure {
                        step: Some(step.step),
                        ..Figure::of(ran)
                    });
                    self.figures.len() - 1
                }
            };
            let drawn = &mut self.figures[at].charts;
            if charts.contains(&step.step) && drawn.iter().all(|chart| chart.step != step.step) {
                drawn.push(Chart {
                    step: step.step,
                    arguments: step.arguments.clone(),
                });
            }
        }
        // Charts say more at a glance, so they come first.
        self.figures
            .sort_by_key(|figure| figure.charts.first().map_or(u32::MAX, |chart| chart.step));
        self.answer.clone_from(&report.answer);
        self.dataset.clone_from(&past.last_dataset.id);
        self.made = past
            .steps
            .iter()
            .filter_map(|step| step.artifacts.as_ref()?.scratch_table.clone())
            .collect();
        Ok(self)
    }
}

/// What a remote server ran cannot be run here, but its saved rows can be read.
fn local_sql(query: &QuerySummary) -> String {
    match query {
        QuerySummary {
            on: Some(_),
            save_as: Some(name),
            ..
        } => format!("FROM {}", sql::name(name)),
        _ => query.sql.clone(),
    }
}
