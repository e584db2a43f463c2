//! Conversations, which last. `stored` has them on disk, and `session` has one that is in use.

mod ask;
mod earlier;
mod session;
mod sessions;
pub mod stored;
pub mod view;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::post;
use dabble_core::text::{one_line, shorten};
use serde::Deserialize;
use serde_json::json;
pub use session::Session;
pub use sessions::{Sessions, Visit, free_idle};
use stored::Stored;

use super::Server;
use super::data::Data;
use super::reply::{Given, Reply};
use super::visitor::Visitor;

const LISTED: usize = 200;
const TITLE_CHARACTERS: usize = 200;

#[derive(Deserialize)]
struct Start {
    /// The conversation whose data it starts on.
    beside: Option<String>,
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    text: String,
}

#[derive(Deserialize)]
struct Rename {
    id: String,
    title: String,
}

#[derive(Deserialize)]
struct Delete {
    id: String,
}

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/start", post(start))
        .route("/show", post(show))
        .route("/list", post(list))
        .route("/rename", post(rename))
        .route("/delete", post(delete))
        .route("/resume", post(earlier::resume))
        .route("/ask", post(ask::ask))
        .route("/stop", post(ask::stop))
}

async fn start(
    State(server): State<Arc<Server>>,
    visitor: Visitor,
    Given(start): Given<Start>,
) -> Reply {
    visitor
        .compute(move |visitor, _| {
            let beside = start
                .beside
                .and_then(|id| Stored::find(visitor, &id).ok()?.read().ok());
            let first = Data::of(&visitor.settings.first, visitor);
            // It is loaded anew, since its files may have changed.
            let dataset = beside.and_then(|content| content.data.reopen(visitor).ok());
            let session = server
                .sessions
                .start(visitor, dataset.map_or_else(|| first.reopen(visitor), Ok)?)?;
            Ok(view::conversation(&session)?)
        })
        .await
}

async fn show(visit: Visit) -> Reply {
    visit
        .compute(|session, cancel| {
            // What was said can be shown even so, and the next question tells what is wrong.
            _ = session.follow_projects(cancel);
            Ok(view::conversation(session)?)
        })
        .await
}

/// The latest first. A search looks through titles, questions, answers and SQL.
async fn list(visitor: Visitor, Given(search): Given<Search>) -> Reply {
    visitor
        .compute(move |visitor, _| {
            let all = Stored::all(visitor);
            let wanted = search.text.to_lowercase();
            let is_found = |text: &str| {
                wanted
                    .split_whitespace()
                    .all(|word| text.to_lowercase().contains(word))
            };
            let found = all
                .iter()
                .filter(|(_, content)| !content.turns.is_empty() && is_found(&content.words()));
            let listed = found.clone().take(LISTED).map(|(stored, content)| {
                json!({
                    "id": stored.id,
                    "title": shorten(content.title(), TITLE_CHARACTERS),
                    "changed": content.changed,
                    "dataset": content.data.name(visitor),
                    "turns": content.turns.len(),
                })
            });
            Ok(json!({
                "conversations": Vec::from_iter(listed),
                "more": found.count().saturating_sub(LISTED),
                "unreadable": Stored::count(visitor).saturating_sub(all.len()),
                "runs": earlier::list(visitor, &all, is_found)?,
            }))
        })
        .await
}

async fn rename(visitor: Visitor, Given(rename): Given<Rename>) -> Reply {
    visitor
        .compute(move |visitor, _| {
            let title = Some(shorten(&one_line(&rename.title), TITLE_CHARACTERS))
                .filter(|title| !title.is_empty());
            Stored::find(visitor, &rename.id)?.change(|content| {
                content.title = title;
                Ok(())
            })?;
            Ok(json!({}))
        })
        .await
}

async fn delete(
    State(server): State<Arc<Server>>,
    visitor: Visitor,
    Given(delete): Given<Delete>,
) -> Reply {
    visitor
        .compute(move |visitor, cancel| {
            let stored = Stored::find(visitor, &delete.id)?;
            server
                .sessions
                .close(cancel, |session| session.stored.folder == stored.folder)?;
            stored.delete(visitor.home())?;
            Ok(json!({}))
        })
        .await
}
