//! Writes a whole file, which a link then fetches. So a failure shows in the page, and not in a cut file.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{self, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use dabble_core::{Error, Result, WorkDir};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::conversations::Session;
use super::reply::{Reply, refuse};
use super::{Server, secret};

const DOWNLOADS_WAITING: usize = 4;
const CHUNK_BYTES: u64 = 256 << 10;
const NAME_CHARACTERS: usize = 60;

pub struct Download {
    /// A link carries no header, so this stands for the browser and the token. It works once.
    ticket: String,
    name: String,
    folder: WorkDir,
}

/// Has `write` make the file, which is named after `title`, and returns its link. `write` also gets a folder to work in,
/// and returns what the user should know about the file.
pub fn offer(
    session: &Session,
    title: &str,
    extension: &str,
    write: impl FnOnce(&Path, &Path) -> Result<Vec<String>>,
) -> Result<Value> {
    let name = format!(
        "{}.{}",
        file_stem(title),
        extension.replace(|c: char| !c.is_ascii_alphanumeric(), "")
    );
    let download = Download {
        ticket: secret()?,
        name,
        folder: session.visitor.home().store.work_dir()?,
    };
    let folder = download.folder.path();
    let notes = write(&folder.join(&download.name), folder)?;
    let reply = json!({"link": format!("download/{}", download.ticket), "notes": notes});
    let downloads = &mut session.state().downloads;
    downloads.insert(0, download);
    downloads.truncate(DOWNLOADS_WAITING);
    Ok(reply)
}

/// As in `total-amount-by-region`.
pub fn file_stem(title: &str) -> String {
    let words = title
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    let stem: String = Vec::from_iter(words)
        .join("-")
        .to_lowercase()
        .chars()
        .take(NAME_CHARACTERS)
        .collect();
    if stem.is_empty() {
        "result".to_owned()
    } else {
        stem.trim_end_matches('-').to_owned()
    }
}

pub async fn send(
    State(server): State<Arc<Server>>,
    extract::Path(ticket): extract::Path<String>,
) -> Reply<Response> {
    let take = |session: &Session| {
        session
            .state()
            .downloads
            .extract_if(.., |download| download.ticket == ticket)
            .next()
    };
    let download = server.sessions.find_map(take).ok_or_else(|| {
        refuse(
            StatusCode::NOT_FOUND,
            Error::new("that link has been used").hint("download it again."),
        )
    })?;
    let name = utf8_percent_encode(&download.name, NON_ALPHANUMERIC);
    let attachment = [(
        CONTENT_DISPOSITION,
        format!("attachment; filename*=UTF-8''{name}"),
    )];
    let file = send_file(
        &download.folder.path().join(&download.name),
        "application/octet-stream",
    )
    .map_err(|error| refuse(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok((attachment, file).into_response())
}

/// The file is opened now, so it may be removed while it is being sent.
pub fn send_file(path: &Path, content_type: &str) -> Result<Response> {
    let file = File::open(path)?;
    let headers = [
        (CONTENT_TYPE, content_type.to_owned()),
        (CONTENT_LENGTH, file.metadata()?.len().to_string()),
    ];
    let chunks = std::iter::from_fn(move || {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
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
