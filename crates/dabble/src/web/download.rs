//! Writes a whole result to a file, which a link then fetches. So a failure shows in the page, and not in a cut file.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use dabble_core::{Error, WorkDir};
use serde::Deserialize;
use serde_json::json;

use super::reply::{Failure, Given, Reply, compute_until};
use super::results::{Sort, kept, select};
use super::sessions::Visit;
use super::{Server, secret};
use crate::output::Format;
use crate::output::export::Export;

const DOWNLOADS_WAITING: usize = 4;
const CHUNK_BYTES: u64 = 256 << 10;

#[derive(Deserialize)]
pub struct Prepare {
    result: u64,
    sort: Option<Sort>,
    extension: String,
}

pub struct Download {
    /// A link carries no header, so this stands for the session and the token. It works once.
    ticket: String,
    name: String,
    folder: WorkDir,
}

pub async fn prepare(
    State(server): State<Arc<Server>>,
    session: Visit,
    Given(wanted): Given<Prepare>,
) -> Reply {
    compute_until(session.stoppable(), move |cancel| {
        let home = &server.settings.home;
        let result = kept(&session, wanted.result)?;
        let name = format!("result.{}", wanted.extension.replace(|c: char| !c.is_ascii_alphanumeric(), ""));
        let format = Format::of_file(name.as_ref())?;
        let select = &select(&result, wanted.sort);
        let download = Download { ticket: secret()?, name, folder: home.store.work_dir()? };
        let export = Export { home, sandbox: result.sandbox(), select, format, escape_formulas: true, cancel };
        let written = export.write_file(&download.folder.path().join(&download.name))?;

        let reply =
            json!({"link": format!("download/{}", download.ticket), "rows": written.rows, "notes": written.notes});
        let downloads = &mut session.state().downloads;
        downloads.insert(0, download);
        downloads.truncate(DOWNLOADS_WAITING);
        Ok(reply)
    })
    .await
}

pub async fn send(
    State(server): State<Arc<Server>>,
    Path(ticket): Path<String>,
) -> Reply<Response> {
    let download = server
        .sessions
        .find_map(|session| {
            session
                .state()
                .downloads
                .extract_if(.., |download| download.ticket == ticket)
                .next()
        })
        .ok_or_else(|| {
            Failure(
                StatusCode::NOT_FOUND,
                Error::new("that link has been used").hint("download it again."),
            )
        })?;
    // The open file outlasts its folder.
    let file = File::open(download.folder.path().join(&download.name))?;
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".to_owned()),
        (CONTENT_LENGTH, file.metadata()?.len().to_string()),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename=\"{}\"", download.name),
        ),
    ];
    let chunks = std::iter::from_fn(move || {
        let mut chunk = Vec::new();
        let read =
            tokio::task::block_in_place(|| (&file).take(CHUNK_BYTES).read_to_end(&mut chunk));
        read.map(|size| (size > 0).then_some(chunk)).transpose()
    });
    Ok((
        headers,
        Body::from_stream(futures_util::stream::iter(chunks)),
    )
        .into_response())
}
