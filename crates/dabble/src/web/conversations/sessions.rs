//! Opens each request's conversation, and closes those that are idle.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::StatusCode;
use axum::http::request::Parts;
use dabble_core::{CancellationToken, Result};
use dabble_store::DatasetHandle;
use tokio::task::block_in_place;

use super::Session;
use super::stored::{Stored, gone};
use crate::web::data::Data;
use crate::web::reply::{Failure, Reply};
use crate::web::visitor::Visitor;

use crate::web::{Server, lock};

/// The API names a conversation in the path, and the page's own routes in a header.
const PATH_PARAMETER: &str = "conversation_id";
const HEADER: &str = "dabble-conversation";
/// Past these, the longest idle is closed.
const MAX_OPEN: usize = 100;
/// A conversation that is idle for this long loses its worker process.
const REST_AFTER: Duration = Duration::from_secs(60);

/// Filled by the first request, for which any others wait: the data may have to be loaded again.
type Slot = Arc<OnceLock<Result<Arc<Session>>>>;

/// By their folders.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<PathBuf, Slot>>);

/// A request's conversation, which is not idle while this lives.
pub struct Visit {
    session: Arc<Session>,
    /// The session's visitor, as this request shows them.
    pub caller: Visitor,
}

impl Sessions {
    pub fn start(&self, visitor: &Visitor, dataset: DatasetHandle) -> Result<Visit> {
        let stored = Stored::create(visitor, Data::of(&dataset, visitor))?;
        self.open_with(visitor, stored, |stored| {
            Session::new(visitor, stored, Ok(dataset))
        })
    }

    pub fn open(&self, visitor: &Visitor, id: &str) -> Result<Visit> {
        self.open_with(visitor, Stored::find(visitor, id)?, |stored| {
            let dataset = stored.read()?.data.reopen(visitor);
            Session::new(visitor, stored, dataset)
        })
    }

    fn open_with(
        &self,
        visitor: &Visitor,
        stored: Stored,
        open: impl FnOnce(Stored) -> Result<Session>,
    ) -> Result<Visit> {
        let folder = stored.folder.clone();
        let slot = lock(&self.0).entry(folder.clone()).or_default().clone();
        let opened = slot.get_or_init(|| open(stored).map(Arc::new)).clone();
        let session = opened.inspect_err(|_| _ = lock(&self.0).remove(&folder))?;
        self.make_room();
        Ok(Visit {
            session,
            caller: visitor.clone(),
        })
    }

    fn make_room(&self) {
        let mut slots = lock(&self.0);
        if slots.len() > MAX_OPEN {
            let idle = slots
                .iter()
                .filter_map(|(folder, slot)| Some((idle_for(slot)?, folder.clone())));
            let closed = idle.max().map(|(_, folder)| slots.remove(&folder));
            // Removing its files may be slow, so that waits until the others can go on.
            drop((slots, closed));
        }
    }

    /// Stops what they are doing, and waits for that to end.
    pub fn close(
        &self,
        cancel: &CancellationToken,
        is_chosen: impl Fn(&Session) -> bool,
    ) -> Result<()> {
        for session in self.all().into_iter().filter(|session| is_chosen(session)) {
            session.stop();
            let _ended = session.conversation(cancel)?;
            let _closed = lock(&self.0).remove(&session.stored.folder);
        }
        Ok(())
    }

    pub fn find_map<T>(&self, pick: impl Fn(&Session) -> Option<T>) -> Option<T> {
        self.all().iter().find_map(|session| pick(session))
    }

    fn all(&self) -> Vec<Arc<Session>> {
        lock(&self.0)
            .values()
            .filter_map(session_in)
            .cloned()
            .collect()
    }
}

pub async fn free_idle(server: Arc<Server>) {
    let limit = server.settings.idle;
    loop {
        tokio::time::sleep(limit.min(REST_AFTER) / 4).await;
        let mut slots = lock(&server.sessions.0);
        let closed: Vec<_> = slots
            .extract_if(|_, slot| idle_for(slot) > Some(limit))
            .collect();
        let resting = slots
            .values()
            .filter(|slot| idle_for(slot) > Some(REST_AFTER));
        let resting: Vec<_> = resting.filter_map(session_in).cloned().collect();
        tokio::task::spawn_blocking(move || {
            drop(closed);
            resting
                .iter()
                .for_each(|session| session.stop_idle_worker());
        });
    }
}

fn session_in(slot: &Slot) -> Option<&Arc<Session>> {
    slot.get()?.as_ref().ok()
}

/// `None` while a request is using it.
fn idle_for(slot: &Slot) -> Option<Duration> {
    let session = session_in(slot)
        .filter(|session| Arc::strong_count(session) + Arc::strong_count(slot) == 2)?;
    Some(lock(&session.last_used).elapsed())
}

impl FromRequestParts<Arc<Server>> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, server: &Arc<Server>) -> Reply<Self> {
        let visitor = Visitor::from_request_parts(request, server).await?;
        let path = RawPathParams::from_request_parts(request, server)
            .await
            .map_err(|_| visitor.failure(gone()))?;
        let open = |id: &str| {
            block_in_place(|| server.sessions.open(&visitor, id))
                .map_err(|error| visitor.failure(error))
        };
        if let Some((_, id)) = path.iter().find(|(name, _)| *name == PATH_PARAMETER) {
            return open(id);
        }
        let id = request.headers.get(HEADER).and_then(|id| id.to_str().ok());
        open(id.unwrap_or_default()).map_err(|failure| failure.with_status(StatusCode::GONE))
    }
}

impl Deref for Visit {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        *lock(&self.last_used) = Instant::now();
    }
}
