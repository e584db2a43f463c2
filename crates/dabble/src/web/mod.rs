//! `dabble serve`: the HTTP API in `v1/`, and the page in `page/`. The other routes, under `/api`, are no API: only that
//! page may rely on them.

mod access;
mod assets;
mod board;
mod conversations;
mod data;
mod download;
mod knowledge;
mod planner;
mod reply;
mod report;
mod results;
mod v1;
mod visitor;
mod wording;

use std::collections::HashMap;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

pub use access::Access;
use axum::routing::{get, post};
use axum::{Router, middleware};
use conversations::Sessions;
use dabble_agent::Home;
use dabble_core::{CancellationToken, Result};
use dabble_net::Runtime;
use dabble_store::{DatasetHandle, LoadOptions};
pub use planner::Planner;

/// They only move bytes: loads and tools run on threads of their own.
const WORKERS: usize = 2;
const SECRET_BYTES: usize = 16;

pub struct Settings {
    pub home: Home,
    pub load: LoadOptions,
    pub access: Access,
    pub planner: Planner,
    /// The dataset that a new visit starts on. Without one, the home's default is loaded when it is wanted.
    pub first: Option<DatasetHandle>,
    /// Has a folder for each visitor. Its path has no link in it.
    pub visitors: PathBuf,
    pub dab_root: Option<PathBuf>,
    pub upload_bytes: u64,
    pub idle: Duration,
}

struct Server {
    settings: Arc<Settings>,
    sessions: Sessions,
    /// By the visitor's name. Each has the logins that its visitor typed.
    homes: Mutex<HashMap<String, Arc<Home>>>,
}

/// Serves until `stop` fires.
pub fn serve(listener: TcpListener, settings: Settings, stop: &CancellationToken) -> Result<()> {
    let server = Arc::new(Server {
        settings: Arc::new(settings),
        sessions: Sessions::default(),
        homes: Mutex::default(),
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
            () = conversations::free_idle(server.clone()) => Ok(()),
            () = stop.cancelled() => Ok(()),
        }
    });
    // Dropping the connections stops their work, which then ends its workers and removes its files.
    runtime.shut_down(Duration::from_secs(10));
    let owner = server.visitor(visitor::LOCAL);
    // A dataset that a conversation has open would stay.
    drop(server);
    if matches!(owner.settings.access, Access::Private(_)) {
        data::Upload::all(&owner)
            .iter()
            .try_for_each(|upload| upload.delete(owner.home()))?;
    }
    Ok(served?)
}

fn routes(server: Arc<Server>) -> Router {
    let for_page = Router::new()
        .route("/enter", post(visitor::enter))
        .route("/board", post(board::show))
        .nest("/conversation", conversations::routes())
        .nest("/data", data::routes())
        .nest("/knowledge", knowledge::routes())
        .nest("/planner", planner::routes())
        .nest("/report", report::routes())
        .nest("/result", results::routes());
    Router::new()
        .nest("/api", for_page)
        .nest("/v1", v1::routes())
        .route_layer(middleware::from_fn_with_state(
            server.clone(),
            access::require_token,
        ))
        .route("/v1/openapi.json", get(v1::document))
        .route("/download/{ticket}", get(download::send))
        .route("/", get(assets::page))
        .route("/page/{*name}", get(assets::file))
        .layer(middleware::from_fn(v1::explain_refusals))
        .layer(middleware::from_fn_with_state(
            server.clone(),
            access::guard,
        ))
        .with_state(server)
}

/// A name that nobody can guess.
fn secret() -> Result<String> {
    let mut bytes = [0; SECRET_BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| dabble_core::Error::new(format!("no random numbers: {error}")))?;
    Ok(hex::encode(bytes))
}

/// Whether a name from a caller could be one of [`secret`]'s, and so is safe in a path.
fn is_id(name: &str) -> bool {
    name.len() == 2 * SECRET_BYTES && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// ISO 8601, in UTC, so that such times sort as text.
fn written_time(time: SystemTime) -> String {
    format!("{:.3}", jiff::Timestamp::try_from(time).unwrap_or_default())
}

/// One request's panic must not lock a conversation out.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
