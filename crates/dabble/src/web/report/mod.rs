//! Reports: a conversation as it is shown, the same as a file that runs again, and a project's own.

mod rerunnable;
mod snapshot;

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use dabble_agent::{Conversation, Llm};
use dabble_core::{CancellationToken, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::conversations::stored::{Content, Turn, out_of_date};
use super::conversations::{Session, Visit};
use super::reply::{Given, Reply};
use super::wording::Problem;
use super::{Server, download, knowledge};
use crate::report::{self, Filled, Format, Params};

/// What the user chose to have in a report.
#[derive(Deserialize)]
struct Outline {
    title: String,
    /// Markdown.
    introduction: String,
    sections: Vec<Section>,
    shows_sql: bool,
}

#[derive(Deserialize)]
struct Section {
    turn: String,
    heading: String,
    /// Markdown, in place of the answer's own words.
    text: Option<String>,
    /// Those that the page shows for the turn's figures.
    results: Vec<Option<String>>,
}

#[derive(Deserialize)]
struct Snapshot {
    outline: Outline,
    extension: String,
}

#[derive(Deserialize)]
struct Run {
    /// Its path in the project.
    name: String,
    params: Params,
    extension: String,
}

impl Section {
    /// Fails if another tab has edited it.
    fn turn_in<'a>(&self, content: &'a Content) -> Result<&'a Turn> {
        let turn = content.turn(&self.turn)?;
        turn.figures
            .iter()
            .map(|figure| &figure.shown().result)
            .eq(&self.results)
            .then_some(turn)
            .ok_or_else(out_of_date)
    }
}

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/outline", post(outline))
        .route("/download", post(download))
        .route("/keep", post(keep))
        .route("/run", post(run))
}

/// The turns that could be sections, each with the words that it would have.
async fn outline(visit: Visit) -> Reply {
    visit
        .compute(|session, _| Ok(snapshot::candidates(session)?))
        .await
}

async fn download(visit: Visit, Given(wanted): Given<Snapshot>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let filled = snapshot::compose(session, &wanted.outline, cancel)?;
            Ok(offer(
                session,
                filled,
                &wanted.outline.title,
                &wanted.extension,
                cancel,
            )?)
        })
        .await
}

async fn keep(visit: Visit, Given(outline): Given<Outline>) -> Reply {
    visit.compute(move |session, cancel| {
        let (text, left_out) = rerunnable::write(session, &outline)?;
        Ok(json!({"name": knowledge::write_new_report(session, &outline.title, &text, cancel)?, "left_out": left_out}))
    })
    .await
}

async fn run(visit: Visit, Given(run): Given<Run>) -> Reply {
    visit
        .compute(move |session, cancel| {
            session.follow_projects(cancel)?;
            let template = knowledge::read_report(session, &run.name)?;
            // Its queries are saved as scratch tables, which must not replace the conversation's.
            let mut apart =
                Conversation::new(session.visitor.home(), session.dataset()?, Llm::BUILTIN)?;
            let filled = report::fill(&template, &run.params, &mut apart, cancel)?;
            let stem = std::path::Path::new(&run.name)
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy();
            let values =
                Vec::from_iter(run.params.values().flatten().map(String::as_str)).join(" ");
            Ok(offer(
                session,
                filled,
                format!("{stem} {values}").trim(),
                &run.extension,
                cancel,
            )?)
        })
        .await
}

/// The report's warnings come back too, since whoever sends it should know of them.
fn offer(
    session: &Session,
    mut filled: Filled,
    title: &str,
    extension: &str,
    cancel: &CancellationToken,
) -> Result<Value> {
    filled.reword_warnings(|warning| Problem::warning_alone(warning, &session.visitor));
    download::offer(session, title, extension, |file, folder| {
        let notes = filled.write(Format::of(file)?, title, file, folder, cancel)?;
        Ok(filled
            .all_warnings()
            .into_iter()
            .cloned()
            .chain(notes)
            .collect())
    })
}
