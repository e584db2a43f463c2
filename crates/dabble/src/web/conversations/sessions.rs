//! Finds each request's session, and frees those that are idle.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use dabble_core::{Error, Result};
use serde_json::json;

use super::reply::{Failure, Reply, compute};
use super::session::Session;
use super::{Server, lock, secret};

/// A header, and no cookie: it keeps tabs apart, and no other site can make a browser send it.
const HEADER: &str = "dabble-session";
const MAX_SESSIONS: usize = 100;
/// A session that is idle for this long loses its worker processes, and nothing that its user would miss.
const REST_AFTER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Sessions(Mutex<HashMap<String, Arc<Session>>>);

/// A request's session, which is not idle while this lives.
pub struct Visit(Arc<Session>);

/// Resumes the session that the page names, or starts one.
pub async fn enter(State(server): State<Arc<Server>>, headers: HeaderMap) -> Reply {
    compute(move |_| {
        let (id, session) = server
            .sessions
            .find(&headers)
            .map_or_else(|| start(&server), Ok)?;
        let settings = &server.settings;
        let state = session.state();
        Ok(json!({
            "session": id,
            "planner": settings.planner,
            "local": settings.access.is_local(),
            "files": dabble_sources::readable_files(),
            "forms": dabble_sources::Form::all(),
            "upload_bytes": settings.upload_bytes,
            "dataset": state.current.describe(),
            "conversation": state.transcript.runs(),
        }))
    })
    .await
}

fn start(server: &Server) -> Result<(String, Visit)> {
    let id = secret()?;
    let session = Arc::new(Session::new(&server.settings)?);
    let mut sessions = lock(&server.sessions.0);
    let mut evicted = None;
    if sessions.len() >= MAX_SESSIONS {
        let (idlest, _) = (sessions
            .iter()
            .map(|(id, session)| (id.clone(), idle_for(session))))
        .filter(|(_, idle)| *idle > REST_AFTER)
        .max_by_key(|(_, idle)| *idle)
        .ok_or_else(|| {
            Error::new(format!(
                "the server has {MAX_SESSIONS} active sessions, which is its limit"
            ))
            .hint("try again in a minute.")
        })?;
        evicted = sessions.remove(&idlest);
    }
    sessions.insert(id.clone(), session.clone());
    // Removing its files may be slow, so that waits until the others can go on.
    drop((sessions, evicted));
    Ok((id, Visit(session)))
}

pub async fn free_idle(server: Arc<Server>) {
    let limit = server.settings.idle;
    loop {
        tokio::time::sleep(limit.min(REST_AFTER) / 4).await;
        let mut sessions = lock(&server.sessions.0);
        let freed: Vec<_> = sessions
            .extract_if(|_, session| idle_for(session) > limit)
            .collect();
        let resting: Vec<_> = sessions
            .values()
            .filter(|session| idle_for(session) > REST_AFTER)
            .cloned()
            .collect();
        tokio::task::spawn_blocking(move || {
            drop(freed);
            resting
                .iter()
                .for_each(|session| session.stop_idle_worker());
        });
    }
}

fn idle_for(session: &Arc<Session>) -> Duration {
    if Arc::strong_count(session) > 1 {
        Duration::ZERO
    } else {
        lock(&session.last_used).elapsed()
    }
}

impl Sessions {
    fn find(&self, headers: &HeaderMap) -> Option<(String, Visit)> {
        let id = headers.get(HEADER)?.to_str().ok()?;
        Some((id.to_owned(), Visit(lock(&self.0).get(id)?.clone())))
    }

    pub fn find_map<T>(&self, pick: impl Fn(&Session) -> Option<T>) -> Option<T> {
        let sessions: Vec<_> = lock(&self.0).values().cloned().collect();
        sessions.iter().find_map(|session| pick(session))
    }
}

impl FromRequestParts<Arc<Server>> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, server: &Arc<Server>) -> Reply<Self> {
        server
            .sessions
            .find(&request.headers)
            .map(|(_, visit)| visit)
            .ok_or_else(|| {
                let error = Error::new("this session has ended")
                    .hint("it was idle for long, or the server was restarted.");
                Failure(StatusCode::GONE, error)
            })
    }
}

impl Deref for Visit {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        *lock(&self.0.last_used) = Instant::now();
    }
}
