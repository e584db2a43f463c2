//! Streams the files that a user drops on the page to disk.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use dabble_core::text::{bytes, shorten, thousands};
use dabble_core::{At, Error, ErrorKind, Result, WorkDir, create_private};
use dabble_sources::Source;
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::json;
use tokio::task::block_in_place;

use super::Server;
use super::reply::{Failure, Reply};
use super::session::Session;
use super::sessions::Visit;

const MAX_FILES: u64 = 10_000;
const MAX_FOLDERS: usize = 16;
const NAME_BYTES: usize = 240;

/// The files of one drop, which load together.
pub struct Batch {
    pub name: String,
    pub folder: Arc<WorkDir>,
    files: u64,
    bytes: u64,
}

#[derive(Deserialize)]
pub struct Upload {
    /// The page's name for the drop. A new one discards the files of the last.
    batch: String,
    /// With the folders that were dropped around it.
    name: String,
}

pub async fn receive(
    State(server): State<Arc<Server>>,
    session: Visit,
    Query(upload): Query<Upload>,
    body: Body,
) -> Reply {
    let received = write(&server, &session, &upload, body).await;
    if received.is_err() {
        // Half of a drop must never load as if it were whole.
        let _discarded = session
            .state()
            .batch
            .take_if(|batch| batch.name == upload.batch);
    }
    received.map(|()| Json(json!({})))
}

async fn write(server: &Server, session: &Session, upload: &Upload, body: Body) -> Reply<()> {
    let path = safe_path(&upload.name)?;
    let limit = server.settings.upload_bytes;
    let (path, mut file) = block_in_place(|| create(server, session, upload, path))?;
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|_| Error::new("the upload was cut short").hint("upload it again."))?;
        let total = session
            .state()
            .batch
            .as_mut()
            .filter(|batch| batch.name == upload.batch)
            .map(|batch| {
                batch.bytes += chunk.len() as u64;
                batch.bytes
            });
        if total.ok_or_else(Error::cancelled)? > limit {
            let error = Error::of(ErrorKind::Limit, format!("the upload is larger than the limit of {}", bytes(limit)))
                .hint("compress it, load it with `dabble load DATA --name NAME`, or raise --max-upload-mb.");
            return Err(Failure(StatusCode::PAYLOAD_TOO_LARGE, error));
        }
        block_in_place(|| file.write_all(&chunk)).writing(&path)?;
    }
    Ok(())
}

fn create(
    server: &Server,
    session: &Session,
    upload: &Upload,
    name: PathBuf,
) -> Result<(PathBuf, File)> {
    let mut state = session.state();
    let batch = match state
        .batch
        .take()
        .filter(|batch| batch.name == upload.batch)
    {
        Some(batch) => batch,
        None => Batch {
            name: upload.batch.clone(),
            folder: server.settings.home.store.work_dir()?.into(),
            files: 0,
            bytes: 0,
        },
    };
    let batch = state.batch.insert(batch);
    batch.files += 1;
    if batch.files > MAX_FILES {
        return Err(Error::of(
            ErrorKind::Limit,
            format!("an upload may hold {} files", thousands(MAX_FILES)),
        )
        .hint("load the folder with `dabble load DATA --name NAME`."));
    }
    let path = batch.root().join(&name);
    path.parent()
        .map_or(Ok(()), create_private)
        .map_err(|error| batch.in_own_names(error))?;
    if path.exists() {
        return Err(Error::new(format!(
            "two of the files would be called {}",
            name.display()
        ))
        .hint("rename one."));
    }
    File::create_new(&path)
        .writing(&name)
        .map(|file| (name, file))
}

/// A relative path that stays below its folder, and holds nothing that a reader could take for a pattern.
fn safe_path(name: &str) -> Result<PathBuf> {
    let parts: Vec<_> = name.split(['/', '\\']).collect();
    let is_odd = |part: &&str| part.is_empty() || part.starts_with('.') || part.len() > NAME_BYTES;
    if parts.len() > MAX_FOLDERS || parts.iter().any(is_odd) {
        return Err(Error::of(
            ErrorKind::Usage,
            format!("{:?} cannot be the name of an upload", shorten(name, 80)),
        )
        .hint(format!(
            "use a name of up to {NAME_BYTES} bytes that does not start with a dot."
        )));
    }
    let plain = |c: char| {
        if c.is_alphanumeric() || " ._-+=,()".contains(c) {
            c
        } else {
            '_'
        }
    };
    let path: PathBuf = parts
        .iter()
        .map(|part| part.chars().map(plain).collect::<String>())
        .collect();
    // It names files by their paths, which could be any on the server.
    if path
        .iter()
        .any(|part| part.to_string_lossy().to_uppercase() == "DB_CONFIG.YAML")
    {
        return Err(
            Error::of(ErrorKind::Refused, "a db_config.yaml cannot be uploaded")
                .hint("upload the databases that it lists, or start the server with --dab-root."),
        );
    }
    // It could name the server's connections.
    if path
        .iter()
        .any(|part| part.eq_ignore_ascii_case(dabble_project::FILE_NAME))
    {
        return Err(
            Error::of(ErrorKind::Refused, "a dabble.toml cannot be uploaded").hint(
                "upload its data alone, or start the server with -d and the project's folder.",
            ),
        );
    }
    Ok(path)
}

impl Batch {
    /// One file or folder is itself; several are a folder, so that a schema and its data make one database.
    pub fn source(&self) -> Result<Source> {
        let entries: Vec<_> = self.root().read_dir()?.take(2).collect::<Result<_, _>>()?;
        Ok(Source::path(if let [only] = &entries[..] {
            only.path()
        } else {
            self.root()
        }))
    }

    /// Names the files as their owner knows them.
    pub fn in_own_names(&self, mut error: Error) -> Error {
        let root = self.root().display().to_string();
        error.message = error
            .message
            .replace(&format!("{root}/"), "")
            .replace(&root, "the upload");
        error
    }

    fn root(&self) -> PathBuf {
        self.folder.path().join("files")
    }
}
