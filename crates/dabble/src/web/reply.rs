//! Runs a request's work on a thread of its own, and stops it when the caller hangs up.

use std::convert::Infallible;

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use dabble_core::{CancellationToken, Error};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedSender};

use super::conversations::{Session, Visit};
use super::v1::Event;
use super::visitor::Visitor;
use super::wording::{Kind, Problem};

pub const JSON_LINES: &str = "application/x-ndjson";

pub type Reply<T = Json<Value>> = Result<T, Failure>;

pub struct Failure(StatusCode, Problem);

/// A JSON body from the page. Unlike axum's, its refusal does not quote the body, which may hold a password.
pub struct Given<T>(pub T);

/// Sends the caller one message of a stream.
#[derive(Clone)]
pub struct Messages(UnboundedSender<Reply<String>>);

impl Visitor {
    /// Replies with what `work` returns.
    pub async fn compute<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self, &CancellationToken) -> Result<T, Problem> + Send + 'static,
    ) -> Reply<Json<T>> {
        let cancel = CancellationToken::new();
        let _on_hang_up = cancel.clone().drop_guard();
        self.run(move |visitor| work(visitor, &cancel))
            .await
            .map(Json)
    }

    async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Reply<T> {
        let work = move || work(&self).map_err(|problem| self.failure(problem));
        tokio::task::spawn_blocking(work)
            .await
            .unwrap_or_else(|_| Err(crashed()))
    }

    /// In the words that suit this request's caller.
    pub fn failure(&self, problem: impl Into<Problem>) -> Failure {
        let problem = problem.into();
        let status = status_of(problem.kind);
        if self.is_on_page {
            Failure(status, problem.for_page(self))
        } else {
            Failure(status, problem.for_program(self))
        }
    }
}

impl Visit {
    /// Replies with what `work` returns.
    pub async fn compute<T: Send + 'static>(
        self,
        work: impl FnOnce(&Session, &CancellationToken) -> Result<T, Problem> + Send + 'static,
    ) -> Reply<Json<T>> {
        self.caller
            .clone()
            .compute(move |_, cancel| work(&self, cancel))
            .await
    }

    /// The same, for work that Stop ends too.
    pub async fn compute_until_stopped<T: Send + 'static>(
        self,
        work: impl FnOnce(&Session, &CancellationToken) -> Result<T, Problem> + Send + 'static,
    ) -> Reply<Json<T>> {
        let cancel = self.stoppable();
        let _on_hang_up = cancel.clone().drop_guard();
        self.caller
            .clone()
            .run(move |_| work(&self, &cancel))
            .await
            .map(Json)
    }

    /// Replies with a line of JSON for each message that `work` sends. Stop ends it too. A failure before the first
    /// message has its status, and a later one is the last line.
    pub async fn stream(
        self,
        work: impl FnOnce(&Session, &CancellationToken, &Messages) -> Result<(), Problem>
        + Send
        + 'static,
    ) -> Reply<Response> {
        let (sender, mut sent) = mpsc::unbounded_channel();
        let messages = Messages(sender.clone());
        let cancel = self.stoppable();
        let on_hang_up = cancel.clone().drop_guard();
        tokio::spawn(async move {
            let ended = self
                .caller
                .clone()
                .run(move |_| work(&self, &cancel, &messages))
                .await;
            _ = ended.map_err(|failure| sender.send(Err(failure)));
        });
        let first = sent.recv().await.transpose()?;
        let rest = stream::unfold((sent, on_hang_up), |(mut sent, on_hang_up)| async {
            let next = sent
                .recv()
                .await?
                .unwrap_or_else(|Failure(_, error)| line(&Event::Failed { error }));
            Some((next, (sent, on_hang_up)))
        });
        let body = Body::from_stream(stream::iter(first).chain(rest).map(Ok::<_, Infallible>));
        let headers = [
            (CONTENT_TYPE.as_str(), JSON_LINES),
            ("x-accel-buffering", "no"),
        ];
        Ok((headers, body).into_response())
    }
}

pub fn refuse(status: StatusCode, problem: impl Into<Problem>) -> Failure {
    Failure(status, problem.into())
}

fn status_of(kind: Kind) -> StatusCode {
    match kind {
        Kind::Usage => StatusCode::BAD_REQUEST,
        Kind::Forbidden => StatusCode::FORBIDDEN,
        Kind::NotFound => StatusCode::NOT_FOUND,
        Kind::Conflict | Kind::Stopped => StatusCode::CONFLICT,
        Kind::Query | Kind::Limit | Kind::Failed => StatusCode::UNPROCESSABLE_ENTITY,
        Kind::Provider => StatusCode::BAD_GATEWAY,
    }
}

fn crashed() -> Failure {
    let error = Error::new("dabble ran into a bug")
        .hint("try again. The server's log has the details, for a bug report.");
    refuse(StatusCode::INTERNAL_SERVER_ERROR, error)
}

fn line(message: &impl Serialize) -> String {
    format!("{}\n", json!(message))
}

impl Messages {
    pub fn send(&self, message: &impl Serialize) {
        _ = self.0.send(Ok(line(message)));
    }
}

impl Failure {
    pub fn with_status(self, status: StatusCode) -> Self {
        Self(status, self.1)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(self.1)).into_response()
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Given<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        Json::from_request(request, state)
            .await
            .map(|Json(given)| Self(given))
            .map_err(|refusal| {
                let error = match refusal.status() {
                    StatusCode::PAYLOAD_TOO_LARGE => {
                        Error::new("the text is longer than the limit of 2 MiB")
                            .hint("upload long data as a file.")
                    }
                    _ => Error::new("the request is malformed").hint("reload the page."),
                };
                refuse(refusal.status(), error)
            })
    }
}
