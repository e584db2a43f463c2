//! The HTTP API. Programs rely on it, so it only ever grows. The doc comments of its types are in the OpenAPI document.

mod conversations;
mod datasets;
mod events;
mod openapi;
mod results;
mod tools;
mod turns;

use std::sync::Arc;

use axum::extract::Request;
use axum::http::header::{ALLOW, CONTENT_TYPE};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use dabble_core::text::shorten;
use dabble_core::{Error, ErrorKind};
pub use events::Event;
use openapi::{JSON, Operation};
use serde_json::Value;

use super::Server;
use super::data::Choice;
use super::reply::{JSON_LINES, refuse};

const REFUSAL_CHARACTERS: usize = 500;

/// The routes and the OpenAPI document are both made from this list.
#[rustfmt::skip]
fn operations() -> Vec<Operation> {
    let conversation = |rest: &str| format!("/conversations/{{conversation_id}}{rest}");
    vec![
        Operation::new("list_datasets", Method::GET, "/datasets", datasets::list)
            .about("Lists the data that a conversation can be started on.")
            .gives::<datasets::List>(),
        Operation::new("upload_dataset", Method::POST, "/datasets", datasets::upload)
            .about("Keeps a file as a dataset. It is first read when a conversation is started on it. Send a folder as a zip archive.")
            .query::<datasets::File>().takes_bytes().creates::<Choice>(),
        Operation::new("delete_dataset", Method::DELETE, "/datasets/{dataset_id}", datasets::delete)
            .about("Deletes an upload or a saved dataset. Conversations on it keep their answers."),
        Operation::new("list_conversations", Method::GET, "/conversations", conversations::list)
            .about("Lists the caller's conversations that have a turn, the latest first.")
            .query::<conversations::Search>().gives::<conversations::List>(),
        Operation::new("start_conversation", Method::POST, "/conversations", conversations::start)
            .about("Loads data, and starts a conversation on it.")
            .takes::<conversations::Start>().creates::<conversations::Conversation>(),
        Operation::new("get_conversation", Method::GET, conversation(""), conversations::show)
            .about("Gives a conversation, with its tables and its turns.")
            .gives::<conversations::Conversation>(),
        Operation::new("rename_conversation", Method::PATCH, conversation(""), conversations::rename)
            .about("Gives a conversation a title.")
            .takes::<conversations::Rename>(),
        Operation::new("delete_conversation", Method::DELETE, conversation(""), conversations::delete)
            .about("Deletes a conversation, with its results, scratch tables and run records. Its data stays."),
        Operation::new("ask", Method::POST, conversation("/ask"), turns::ask)
            .about("Asks a question. Each line of the reply is one event, and the last is `finished` or `failed`. Hanging up stops the run.")
            .takes::<turns::Question>().gives_as::<Event>(JSON_LINES),
        Operation::new("run_sql", Method::POST, conversation("/sql"), turns::sql)
            .about("Runs one SELECT in the sandbox, checks it, and keeps its result.")
            .takes::<turns::Sql>().gives::<turns::Turn>(),
        Operation::new("call_tool", Method::POST, conversation("/tools/{tool}"), tools::call)
            .about("Calls a tool, as a planner would.")
            .takes::<tools::Call>().gives::<tools::Output>(),
        Operation::new("stop", Method::POST, conversation("/stop"), turns::stop)
            .about("Stops the conversation's questions, queries and tool calls, if any are running."),
        Operation::new("get_rows", Method::GET, conversation("/results/{result_id}"), results::rows)
            .about("Gives some of a result's rows as JSON.")
            .query::<results::Range>().gives::<results::Rows>(),
        Operation::new("get_arrow", Method::GET, conversation("/results/{result_id}/arrow"), results::arrow)
            .about("Gives all of a result's rows as an Arrow IPC stream.")
            .gives_bytes(results::ARROW),
        Operation::new("delete_result", Method::DELETE, conversation("/results/{result_id}"), results::delete)
            .about("Frees the disk that a result takes. The turn of a query goes with it, and that of a question stays."),
        Operation::new("list_tools", Method::GET, "/tools", tools::list)
            .about("Lists the tools, with their arguments.")
            .gives::<tools::List>(),
    ]
}

pub fn routes() -> Router<Arc<Server>> {
    operations()
        .into_iter()
        .fold(Router::new(), Operation::add_to)
}

pub async fn document() -> Json<Value> {
    Json(openapi::document(&operations()))
}

/// Gives axum's own refusals of a route, a method or a body the form of every other error.
pub async fn explain_refusals(request: Request, next: Next) -> Response {
    let is_ours = request.uri().path().starts_with("/v1");
    let response = next.run(request).await;
    let is_json = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind == JSON);
    if !is_ours || is_json || !response.status().is_client_error() {
        return response;
    }
    let (head, body) = response.into_parts();
    let said = axum::body::to_bytes(body, usize::MAX)
        .await
        .unwrap_or_default();
    // It may quote the body.
    let said = shorten(
        &dabble_sources::hide_secrets(&String::from_utf8_lossy(&said)),
        REFUSAL_CHARACTERS,
    );
    let usage = |message: &str| Error::of(ErrorKind::Usage, message);
    let (status, error) = match head.status {
        StatusCode::NOT_FOUND => (
            head.status,
            Error::of(ErrorKind::NotFound, "there is no such route"),
        ),
        StatusCode::METHOD_NOT_ALLOWED => {
            (head.status, usage("the route does not take that method"))
        }
        StatusCode::PAYLOAD_TOO_LARGE => (
            head.status,
            Error::of(ErrorKind::Limit, "a JSON body may hold 2 MiB"),
        ),
        StatusCode::UNSUPPORTED_MEDIA_TYPE => (
            head.status,
            usage("the body needs the header Content-Type: application/json"),
        ),
        _ => (StatusCode::BAD_REQUEST, usage(&said)),
    };
    let allowed = head
        .headers
        .get(ALLOW)
        .map(|methods| [(ALLOW, methods.clone())]);
    (
        allowed,
        refuse(status, error.hint("/v1/openapi.json describes each route.")),
    )
        .into_response()
}
