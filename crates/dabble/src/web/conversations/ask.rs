//! Asks a question, and tells the page of each event of the run.

use std::collections::{HashMap, VecDeque};

use axum::Json;
use axum::response::Response;
use dabble_agent::{Chart, Draft, Event, QuerySummary, Question, Report};
use dabble_core::text::{count, shorten, thousands};
use dabble_core::{Error, ErrorKind, sql};
use dabble_sandbox::as_text;
use serde::Deserialize;
use serde_json::{Value, json};

use super::lock;
use super::reply::{Given, Reply, stream};
use super::results::Shown;
use super::sessions::Visit;
use crate::output::markdown;

const QUESTION_CHARACTERS: usize = 20_000;
const STEP_CHARACTERS: usize = 4_000;
/// What a reload of the page shows again. Older runs are in the list of earlier runs.
const TRANSCRIPT_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
pub struct Ask {
    question: String,
}

/// The messages of each run of the conversation, with their size.
#[derive(Default)]
pub struct Transcript(VecDeque<(Vec<Value>, usize)>);

/// Turns a run's events, live or recorded, into the page's messages.
#[derive(Default)]
pub struct RunMessages {
    messages: Vec<Value>,
    /// By step.
    drawings: HashMap<u32, String>,
}

pub async fn ask(session: Visit, Given(ask): Given<Ask>) -> Response {
    stream(session.stoppable(), move |cancel, messages| {
        if ask.question.chars().count() > QUESTION_CHARACTERS {
            let most = thousands(QUESTION_CHARACTERS as u64);
            return Err(Error::of(
                ErrorKind::Limit,
                format!("a question may hold {most} characters"),
            )
            .hint("upload long data as a file."));
        }
        let mut conversation = session.conversation(cancel)?;
        let mut run_messages = RunMessages::default();
        *lock(&session.listener) = Some(messages.clone());
        let answer = conversation.ask(&Question::new(ask.question), cancel, &mut |event| {
            if let Event::Started { run, .. } = event {
                session.state().runs.push(run.clone());
            }
            match event {
                Event::Draft(Draft::More(text)) => {
                    messages.send(&json!({"is": "draft", "text": text}))
                }
                Event::Draft(Draft::Withdrawn) => messages.send(&json!({"is": "withdrawn"})),
                _ => {}
            }
            run_messages
                .add_event(event)
                .into_iter()
                .for_each(|message| messages.send(message));
        });
        *lock(&session.listener) = None;
        let answer = answer?;
        let mut state = session.state();

        let context = conversation.context();
        if context.dataset().id() != state.current.dataset.id() {
            let uploads = state.current.uploads.clone();
            state.follow(context, uploads);
            messages.send(
                &json!({"is": "switched", "dataset": state.current.describe(), "displaced": []}),
            );
        }
        let table = answer.result().map(|query| {
            let id = state.results.run_and_store(query.result.clone());
            Shown::of(&query.rows).finish(query.rows.total, Some(id))
        });
        messages.send(run_messages.finish(&answer.report, table));
        state.transcript.add(run_messages);
        Ok(())
    })
}

pub async fn stop(session: Visit) -> Json<Value> {
    session.state().stop();
    Json(json!({}))
}

pub async fn clear(session: Visit) -> Reply {
    tokio::task::block_in_place(|| session.state().start_afresh())?;
    Ok(Json(json!({})))
}

impl Transcript {
    pub fn add(&mut self, run_messages: RunMessages) {
        let runs = &mut self.0;
        let size = run_messages
            .messages
            .iter()
            .map(|message| message.to_string().len())
            .sum();
        runs.push_back((run_messages.messages, size));
        while runs.iter().map(|(_, size)| size).sum::<usize>() > TRANSCRIPT_BYTES {
            runs.pop_front();
        }
    }

    pub fn runs(&self) -> Vec<&Vec<Value>> {
        self.0.iter().map(|(messages, _)| messages).collect()
    }
}

impl RunMessages {
    /// The end of a run is told by [`Self::finish`], along with its result. Drafts are not kept.
    pub fn add_event(&mut self, event: &Event) -> Option<&Value> {
        let message = match event {
            Event::Started {
                run,
                at,
                question,
                planner,
                dataset,
                ..
            } => json!({
                "is": "started", "run": run, "at": at, "question": question, "planner": planner, "dataset": dataset.label(),
            }),
            Event::Thought { text } => {
                json!({"is": "thought", "text": shorten(text, STEP_CHARACTERS)})
            }
            Event::Called {
                tool, arguments, ..
            } => {
                json!({"is": "called", "tool": tool, "arguments": listed(arguments)})
            }
            Event::Returned {
                step,
                text,
                data,
                millis,
                artifacts,
                ..
            } => {
                self.drawings.extend(
                    artifacts
                        .chart
                        .as_ref()
                        .map(|chart| (*step, chart.svg.clone())),
                );
                json!({
                    "is": "returned",
                    "failed": data.is_null(),
                    "summary": artifacts.row_count().map(|rows| count(rows, "row")),
                    "text": shorten(text, STEP_CHARACTERS),
                    "millis": millis,
                })
            }
            Event::Switched { dataset } => json!({"is": "moved", "dataset": dataset.label()}),
            Event::Draft(_) | Event::Finished(_) => return None,
        };
        Some(self.messages.push_mut(message))
    }

    pub fn finish(&mut self, report: &Report, table: Option<Value>) -> &Value {
        let queries = report
            .result
            .and_then(|last| report.queries.get(..=last))
            .unwrap_or_default();
        // What a remote server ran cannot be run here, but its saved rows can be read.
        let (sql, before) = match queries {
            [
                ..,
                QuerySummary {
                    on: Some(_),
                    save_as: Some(name),
                    ..
                },
            ] => (Some(format!("FROM {}", sql::name(name))), queries),
            [before @ .., last] => (Some(last.sql.clone()), before),
            [] => (None, queries),
        };
        let chart = |chart: &Chart| {
            Some(json!({"title": chart.title, "svg": self.drawings.get(&chart.step)?}))
        };
        let markdown = markdown::answer(
            self.messages[0]["planner"].as_str().unwrap_or_default(),
            report,
        );
        self.messages.push_mut(json!({
            "is": "finished",
            "outcome": report.outcome,
            "text": report.answer,
            "markdown": markdown,
            "hint": report.hint,
            "suggestions": report.suggestions,
            "reading": report.reading,
            "grounds": crate::output::answer::grounds(report),
            "warnings": report.warnings,
            "sql": sql,
            "saved": before.iter().filter(|query| query.save_as.is_some()).collect::<Vec<_>>(),
            "table": table,
            "charts": report.charts.iter().filter_map(chart).collect::<Vec<_>>(),
            "millis": report.millis,
            "tokens": report.usage.total(),
        }))
    }

    pub fn messages(&self) -> &[Value] {
        &self.messages
    }
}

/// Each argument's name and text.
fn listed(arguments: &Value) -> Vec<(&str, String)> {
    let text = |value| as_text(value).map(|text| shorten(&text, STEP_CHARACTERS));
    match arguments {
        Value::Object(fields) => fields
            .iter()
            .filter_map(|(name, value)| Some((name.as_str(), text(value)?)))
            .collect(),
        other => text(other)
            .map(|text| ("arguments", text))
            .into_iter()
            .collect(),
    }
}
