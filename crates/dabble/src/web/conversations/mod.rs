//! Conversations, which last. `stored` has them on disk, and `session` has one that is in use.

mod ask;
mod earlier;
mod session;
mod sessions;
pub mod stored;
pub mod view;

use std::sync::Arc;

pub use ask::QUESTION_CHARACTERS;
use axum::Router;
use axum::extract::State;
use axum::routing::post;
use serde::Deserialize;
pub use session::Session;
pub use sessions::{Sessions, Visit, free_idle};
use stored::Stored;

use super::Server;
use super::reply::{Given, Reply};
use super::visitor::Visitor;

#[derive(Deserialize)]
struct Start {
    /// The conversation whose data it starts on.
    beside: Option<String>,
}

#[derive(Deserialize)]
struct Which {
    turn: String,
}

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/start", post(start))
        .route("/show", post(show))
        .route("/turn", post(turn))
        .route("/earlier", post(earlier::list))
        .route("/resume", post(earlier::resume))
}

async fn start(
    State(server): State<Arc<Server>>,
    visitor: Visitor,
    Given(start): Given<Start>,
) -> Reply {
    visitor
        .compute(move |visitor, cancel| {
            let beside = start
                .beside
                .and_then(|id| Stored::find(visitor, &id).ok()?.read().ok());
            // It is loaded anew, since its files may have changed.
            let dataset = beside.and_then(|content| content.data.reopen(visitor).ok());
            let session = server.sessions.start(
                visitor,
                dataset.map_or_else(|| visitor.first_dataset(cancel), Ok)?,
            )?;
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

async fn turn(visit: Visit, Given(which): Given<Which>) -> Reply {
    visit
        .compute(move |session, _| {
            Ok(view::changed(
                session,
                session.stored.read()?.turn(&which.turn)?,
            ))
        })
        .await
}
