//! `dabble serve`: the page in `page/`, and the routes that it calls. They are no API: only that page may rely on them.

mod access;
mod assets;
mod board;
mod conversation;
mod download;
mod history;
mod panel;
mod picker;
mod reply;
mod results;
mod session;
mod sessions;
mod upload;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use access::Access;
use axum::routing::{get, post};
use axum::{Router, middleware};
use dabble_agent::Home;
use dabble_core::{CancellationToken, Result};
use dabble_net::Runtime;
use dabble_store::{DatasetHandle, LoadOptions};
use sessions::Sessions;

/// They only move bytes: loads and tools run on threads of their own.
const WORKERS: usize = 2;

pub struct Settings {
    pub home: Home,
    pub load: LoadOptions,
    pub access: Access,
    /// As `--llm` takes it.
    pub planner: String,
    pub effort: Option<dabble_llm::Effort>,
    /// The dataset that a new session starts on.
    pub first: DatasetHandle,
    pub dab_root: Option<PathBuf>,
    pub upload_bytes: u64,
    pub idle: Duration,
}

struct Server {
    settings: Settings,
    sessions: Sessions,
}

/// Serves until `stop` fires.
pub fn serve(listener: TcpListener, settings: Settings, stop: &CancellationToken) -> Result<()> {
    let server = Arc::new(Server {
        settings,
        sessions: Sessions::default(),
    });
    let runtime = Runtime::with_workers(WORKERS)?;
    listener.set_nonblocking(true)?;
    let served = runtime.block_on(async {
        let serving = axum::serve(
            tokio::net::TcpListener::from_std(listener)?,
            routes(server.clone()),
        );
        tokio::select! {
            served = serving => served,
            () = sessions::free_idle(server) => Ok(()),
            () = stop.cancelled() => Ok(()),
        }
    });
    // Dropping the connections stops their work, which then ends its workers and removes its files.
    runtime.shut_down(Duration::from_secs(10));
    Ok(served?)
}

fn routes(server: Arc<Server>) -> Router {
    let api = Router::new()
        .route("/session", post(sessions::enter))
        .route("/datasets", post(picker::list))
        .route("/upload", post(upload::receive))
        .route("/open", post(picker::open))
        .route("/inspect", post(panel::inspect))
        .route("/ask", post(conversation::ask))
        .route("/stop", post(conversation::stop))
        .route("/clear", post(conversation::clear))
        .route("/sql", post(results::run))
        .route("/rows", post(results::rows))
        .route("/export", post(download::prepare))
        .route("/runs", post(history::list))
        .route("/run", post(history::show))
        .route("/board", post(board::show))
        .layer(middleware::from_fn_with_state(
            server.clone(),
            access::require_token,
        ));
    Router::new()
        .nest("/api", api)
        .route("/download/{ticket}", get(download::send))
        .route("/", get(assets::page))
        .route("/page/{name}", get(assets::file))
        .layer(middleware::from_fn_with_state(
            server.clone(),
            access::guard,
        ))
        .with_state(server)
}

/// A name that nobody can guess.
fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| dabble_core::Error::new(format!("no random numbers: {error}")))?;
    Ok(hex::encode(bytes))
}

/// One request's panic must not lock a session out.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
