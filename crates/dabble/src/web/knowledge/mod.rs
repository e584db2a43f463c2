//! What is known about a conversation's data: its project's definitions, documents, checked questions and reports.

mod checks;
mod entries;
mod files;

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use dabble_agent::notes;
use dabble_core::{Error, Result};
use dabble_project::Project;
pub use files::{read_report, write_new_report};
use serde_json::{Value, json};

use super::Server;
use super::conversations::{Session, Visit, view};
use super::reply::Reply;

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/show", post(show))
        .route("/set", post(entries::set))
        .route("/note", post(entries::note))
        .route("/keep", post(checks::keep))
        .route("/test", post(checks::test))
        .route("/score", post(checks::score))
        .route("/read", post(files::read))
        .route("/write", post(files::write))
}

async fn show(visit: Visit) -> Reply {
    visit
        .compute(|session, cancel| {
            session.follow_projects(cancel)?;
            Ok(describe(session)?)
        })
        .await
}

/// Every change replies with this.
fn describe(session: &Session) -> Result<Value> {
    let dataset = session.dataset()?;
    let project = folder_of(session)
        .ok()
        .map(|folder| Project::open(&folder).map(|project| (folder, project)))
        .transpose()?;
    let described = |(folder, project): &(PathBuf, Project)| -> Result<Value> {
        Ok(json!({
            "can_change": session.visitor.handle_of(folder).is_some(),
            "edition": project.edition(),
            "entries": project.entries()?,
            "reports": files::reports(folder, project),
        }))
    };
    Ok(json!({
        "project": project.as_ref().map(described).transpose()?,
        "own_notes": notes::read(session.visitor.home(), &dataset)?,
        "documents": Vec::from_iter(dataset.knowledge().documents.iter().map(|document| &document.name)),
        "dataset": view::dataset(session),
    }))
}

/// Of the dataset's projects, one that the visitor can change comes first.
fn folder_of(session: &Session) -> Result<PathBuf> {
    let dataset = session.dataset()?;
    let projects = dataset.projects().iter();
    let first = projects.min_by_key(|folder| session.visitor.handle_of(folder).is_none());
    first.cloned().ok_or_else(|| {
        Error::new("this data has no project to keep that in").hint("uploaded files have one.")
    })
}
