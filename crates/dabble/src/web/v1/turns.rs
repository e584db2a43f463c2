//! Asks a question or runs a query, either of which adds a turn to its conversation.

use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use dabble_agent::record::Past;
use dabble_agent::tools::Drawing;
use dabble_agent::{Outcome as RunOutcome, Report};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::web::conversations::stored::{self, Ran};
use crate::web::conversations::{QUESTION_CHARACTERS, Visit};
use crate::web::planner::Recipient;
use crate::web::reply::Reply;
use crate::web::results::OWN_QUERY;
use crate::web::secret;
use crate::web::visitor::Visitor;
use crate::web::wording::Problem;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    /// It may follow up on earlier questions.
    #[schemars(length(max = QUESTION_CHARACTERS), pattern(r"\S"), example = &"How many rows are there?")]
    question: String,
    /// The conversation's planner, as it was last seen. If the server has another by now, nothing is sent to it.
    planner: Option<Recipient>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sql {
    /// One SELECT, in DuckDB's dialect.
    #[schemars(example = &"SELECT 1 AS n")]
    sql: String,
}

/// A question with its answer, or a query of the caller's own.
#[derive(Default, Serialize, JsonSchema)]
pub struct Turn {
    id: String,
    /// Null for a query.
    question: Option<String>,
    outcome: Outcome,
    /// Why the run was stopped or failed.
    error: Option<Problem>,
    /// The answer, or why there is none. A model writes it in Markdown.
    answer: String,
    /// The way out, if there is no answer.
    hint: Option<String>,
    /// Questions that could be answered in place of one that was declined.
    suggestions: Vec<String>,
    /// How the planner read the question, where it says so apart from the answer.
    reading: Option<String>,
    /// Whether a project's approved SQL gave the result.
    checked: bool,
    /// What a project defines, and the answer rests on.
    definitions: Vec<Definition>,
    /// What may make the answer wrong.
    warnings: Vec<String>,
    /// The queries that ran, in order.
    queries: Vec<Query>,
    result: Option<KeptResult>,
    charts: Vec<Chart>,
    /// The ID of its record, as `dabble runs` takes it. A query has none.
    run: Option<String>,
    /// What a model read and wrote.
    tokens: u64,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Answered,
    /// The planner cannot answer it.
    Declined,
    /// The run used up its steps, tokens or time.
    Budget,
    Stopped,
    Error,
    /// The run is still going, or its server was killed.
    Unfinished,
    /// The run's record has been deleted.
    #[default]
    Unknown,
}

#[derive(Serialize, JsonSchema)]
struct Definition {
    name: String,
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct Query {
    sql: String,
    /// The remote source that ran it.
    on: Option<String>,
    /// The scratch table that its rows were saved as.
    save_as: Option<String>,
}

/// The table that answers the question.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Result")]
struct KeptResult {
    /// Null once its rows have been deleted.
    id: Option<String>,
    sql: String,
    row_count: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Chart {
    title: String,
    svg: String,
}

pub async fn ask(
    visit: Visit,
    Json(Question { question, planner }): Json<Question>,
) -> Reply<Response> {
    visit
        .stream(move |session, cancel, messages| {
            let id = secret()?;
            let listener = {
                let (id, visitor, messages) =
                    (id.clone(), session.visitor.clone(), messages.clone());
                move |event: &_| {
                    Event::live(event, &id, &visitor)
                        .iter()
                        .for_each(|event| messages.send(event))
                }
            };
            let turn = session.ask(&id, &question, planner, cancel, Arc::new(listener))?;
            messages.send(&Event::Finished {
                turn: Box::new(Turn::of(&turn, &session.visitor)),
            });
            Ok(())
        })
        .await
}

pub async fn sql(visit: Visit, Json(Sql { sql }): Json<Sql>) -> Reply<Json<Turn>> {
    visit
        .compute_until_stopped(move |session, cancel| {
            Ok(Turn::of(
                &session.add_query(OWN_QUERY, &sql, cancel)?,
                &session.visitor,
            ))
        })
        .await
}

pub async fn stop(visit: Visit) -> StatusCode {
    visit.stop();
    StatusCode::NO_CONTENT
}

impl Turn {
    /// As it was answered, whatever has been edited on the page since.
    pub fn of(turn: &stored::Turn, visitor: &Visitor) -> Self {
        let past = turn.past(visitor.home());
        let mut shown = match (&past, &turn.figures[..]) {
            (
                Some(
                    past @ Past {
                        report: Some(report),
                        ..
                    },
                ),
                _,
            ) => Self::of_run(turn, past, report),
            (Some(_), _) => Self {
                outcome: Outcome::Unfinished,
                ..Self::default()
            },
            (None, [figure]) if turn.run.is_none() => Self::of_query(&figure.original),
            _ => Self::default(),
        };
        shown.warnings.extend(
            turn.figures
                .iter()
                .flat_map(|figure| figure.original.warnings.clone()),
        );
        shown.warnings.dedup();
        Self {
            id: turn.id.clone(),
            question: turn.run.is_some().then(|| turn.question.clone()),
            error: shown.error.map(|error| error.for_program(visitor)),
            hint: shown.hint.map(|hint| visitor.without_paths(&hint)),
            answer: visitor.without_paths(&turn.answer),
            warnings: shown
                .warnings
                .iter()
                .map(|warning| visitor.without_paths(warning))
                .collect(),
            run: turn.run.clone(),
            ..shown
        }
    }

    fn of_query(ran: &Ran) -> Self {
        Self {
            outcome: Outcome::Answered,
            queries: vec![Query {
                sql: ran.sql.clone(),
                on: None,
                save_as: None,
            }],
            result: Some(KeptResult::of(ran)),
            ..Self::default()
        }
    }

    fn of_run(turn: &stored::Turn, past: &Past, report: &Report) -> Self {
        let result = report.result.and_then(|at| {
            let step = report.queries.get(at)?.step;
            turn.figures.iter().find(|figure| figure.step == Some(step))
        });
        let drawings = report
            .charts
            .iter()
            .filter_map(|chart| past.step(chart.step)?.artifacts.as_ref()?.chart.as_ref());
        let definitions = report.definitions.iter().cloned();
        let queries = report.queries.iter().cloned();
        Self {
            outcome: report.outcome.into(),
            error: matches!(
                report.outcome,
                RunOutcome::Stopped | RunOutcome::Outage | RunOutcome::Error
            )
            .then(|| report.error().into()),
            hint: report.hint.clone(),
            suggestions: report.suggestions.clone(),
            reading: report.reading.clone(),
            checked: report.checked,
            definitions: definitions
                .map(|used| Definition {
                    name: used.name,
                    text: used.text,
                })
                .collect(),
            warnings: report.warnings.clone(),
            queries: queries
                .map(|query| Query {
                    sql: query.sql,
                    on: query.on,
                    save_as: query.save_as,
                })
                .collect(),
            result: result.map(|figure| KeptResult::of(&figure.original)),
            charts: drawings.map(Chart::of).collect(),
            tokens: report.usage.total(),
            ..Self::default()
        }
    }
}

impl KeptResult {
    fn of(ran: &Ran) -> Self {
        Self {
            id: ran.result.clone(),
            sql: ran.sql.clone(),
            row_count: ran.rows,
        }
    }
}

impl Chart {
    pub fn of(drawing: &Drawing) -> Self {
        Self {
            title: drawing.title.clone(),
            svg: drawing.svg.clone(),
        }
    }
}

impl From<RunOutcome> for Outcome {
    fn from(outcome: RunOutcome) -> Self {
        match outcome {
            RunOutcome::Answered => Self::Answered,
            RunOutcome::Declined => Self::Declined,
            RunOutcome::Budget => Self::Budget,
            RunOutcome::Stopped => Self::Stopped,
            RunOutcome::Outage | RunOutcome::Error => Self::Error,
        }
    }
}
