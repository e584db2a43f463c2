//! Runs a request's work on a thread of its own, and stops it when the browser hangs up.

use std::convert::Infallible;

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use dabble_core::{CancellationToken, Error, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedSender};

use crate::output::advice::with_command;

pub type Reply<T = Json<Value>> = Result<T, Failure>;

pub struct Failure(pub StatusCode, pub Error);

/// A JSON body. Unlike axum's, its refusal does not quote the body, which may hold a password.
pub struct Given<T>(pub T);

/// Sends the page one message of a stream.
#[derive(Clone)]
pub struct Messages(UnboundedSender<String>);

/// Replies with what `work` returns.
pub async fn compute(
    work: impl FnOnce(&CancellationToken) -> Result<Value> + Send + 'static,
) -> Reply {
    compute_until(CancellationToken::new(), work).await
}

pub async fn compute_until(
    cancel: CancellationToken,
    work: impl FnOnce(&CancellationToken) -> Result<Value> + Send + 'static,
) -> Reply {
    let _on_hang_up = cancel.clone().drop_guard();
    Ok(Json(
        tokio::task::spawn_blocking(move || work(&cancel))
            .await
            .map_err(|_| crashed())??,
    ))
}

/// Replies with a line of JSON for each message that `work` sends, and one for its failure.
pub fn stream(
    cancel: CancellationToken,
    work: impl FnOnce(&CancellationToken, &Messages) -> Result<()> + Send + 'static,
) -> Response {
    let (sender, lines) = mpsc::unbounded_channel();
    let messages = Messages(sender);
    let on_hang_up = cancel.clone().drop_guard();
    tokio::spawn(async move {
        let lent = messages.clone();
        let ended = tokio::task::spawn_blocking(move || work(&cancel, &lent)).await;
        if let Err(error) = ended.unwrap_or_else(|_| Err(crashed())) {
            messages.send(&json!({"is": "failed", "error": with_command(error)}));
        }
    });
    let body = futures_util::stream::unfold((lines, on_hang_up), |(mut lines, on_hang_up)| async {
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

/// Turns every number into its digits, which JavaScript would round to a double.
pub fn spelled(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.to_string().into(),
        Value::Array(items) => items.iter().map(spelled).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| (name.clone(), spelled(value)))
            .collect(),
        other => other.clone(),
    }
}

fn crashed() -> Error {
    Error::new("dabble ran into a bug")
        .hint("the terminal that runs `dabble serve` has the details; please report them.")
}

impl Messages {
    pub fn send(&self, message: &Value) {
        _ = self.0.send(format!("{message}\n"));
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(with_command(self.1))).into_response()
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
                Failure(refusal.status(), error)
            })
    }
}
