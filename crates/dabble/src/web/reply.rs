//! Runs a request's work on a thread of its own, and stops it when the browser hangs up.

use std::convert::Infallible;

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use dabble_core::{CancellationToken, Error};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedSender};

use super::conversations::{Session, Visit};
use super::visitor::Visitor;
use super::wording::Problem;

pub type Reply<T = Json<Value>> = Result<T, Failure>;

pub struct Failure(StatusCode, Problem);

/// A JSON body. Unlike axum's, its refusal does not quote the body, which may hold a password.
pub struct Given<T>(pub T);

/// Sends the page one message of a stream.
#[derive(Clone)]
pub struct Messages(UnboundedSender<String>);

impl Visitor {
    /// Replies with what `work` returns.
    pub async fn compute(
        self,
        work: impl FnOnce(&Self, &CancellationToken) -> Result<Value, Problem> + Send + 'static,
    ) -> Reply {
        let cancel = CancellationToken::new();
        let _on_hang_up = cancel.clone().drop_guard();
        let work = move || work(&self, &cancel).map_err(|problem| problem.for_visitor(&self));
        let done = tokio::task::spawn_blocking(work)
            .await
            .map_err(|_| crashed())?;
        done.map(Json)
            .map_err(|problem| Failure(StatusCode::UNPROCESSABLE_ENTITY, problem))
    }
}

impl Visit {
    /// Replies with what `work` returns.
    pub async fn compute(
        self,
        work: impl FnOnce(&Session, &CancellationToken) -> Result<Value, Problem> + Send + 'static,
    ) -> Reply {
        self.visitor
            .clone()
            .compute(move |_, cancel| work(&self, cancel))
            .await
    }

    /// Replies with a line of JSON for each message that `work` sends, and one for its failure. Stop ends it too.
    pub fn stream(
        self,
        work: impl FnOnce(&Session, &CancellationToken, &Messages) -> Result<(), Problem>
        + Send
        + 'static,
    ) -> Response {
        let (sender, lines) = mpsc::unbounded_channel();
        let messages = Messages(sender);
        let cancel = self.stoppable();
        let on_hang_up = cancel.clone().drop_guard();
        tokio::spawn(async move {
            let lent = messages.clone();
            let work = move || {
                work(&self, &cancel, &lent).map_err(|problem| problem.for_visitor(&self.visitor))
            };
            let ended = tokio::task::spawn_blocking(work).await;
            if let Err(problem) = ended.unwrap_or_else(|_| Err(crashed().into())) {
                messages.send(&json!({"is": "failed", "error": problem}));
            }
        });
        let body =
            futures_util::stream::unfold((lines, on_hang_up), |(mut lines, on_hang_up)| async {
                Some((
                    Ok::<_, Infallible>(lines.recv().await?),
                    (lines, on_hang_up),
                ))
            });
        (
            [
                (CONTENT_TYPE.as_str(), "application/x-ndjson"),
                ("x-accel-buffering", "no"),
            ],
            Body::from_stream(body),
        )
            .into_response()
    }
}

pub fn refuse(status: StatusCode, problem: impl Into<Problem>) -> Failure {
    Failure(status, problem.into())
}

fn crashed() -> Error {
    Error::new("dabble ran into a bug")
        .hint("try again. The server's log has the details, for a bug report.")
}

impl Messages {
    pub fn send(&self, message: &Value) {
        _ = self.0.send(format!("{message}\n"));
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        refuse(StatusCode::UNPROCESSABLE_ENTITY, error)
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
