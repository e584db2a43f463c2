//! Who is calling, and where their uploads and conversations are kept.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use dabble_agent::Home;
use dabble_core::text::fingerprint;
use dabble_core::{CancellationToken, Error, ErrorKind, Result};
use dabble_store::{DatasetHandle, LoadOptions};
use serde_json::json;

use super::data::{Data, PROJECT_FOLDER, sources_of};
use super::reply::{Failure, Reply, refuse};
use super::{Server, Settings, is_id, lock};

/// A secret that the caller made up. It is a header and no cookie, so no other site can have it sent.
pub const KEY_HEADER: &str = "dabble-visitor";
/// The page sends this with each request.
const PAGE_HEADER: &str = "dabble-page";
/// The name of the machine's own user.
pub const LOCAL: &str = "local";

/// The machine's own user, or with a token, one browser or program.
#[derive(Clone)]
pub struct Visitor {
    pub settings: Arc<Settings>,
    /// It has no link in it, as the folders of projects have none.
    pub folder: PathBuf,
    /// Whether this request is from the page.
    pub is_on_page: bool,
    home: Arc<Home>,
}

/// What the page needs to know before it shows anything.
pub async fn enter(visitor: Visitor) -> Reply {
    visitor
        .compute(|visitor, _| {
            let settings = &visitor.settings;
            Ok(json!({
                "planner": settings.planner.describe(),
                "local": visitor.is_local(),
                "files": dabble_sources::readable_files(),
                "file_options": dabble_sources::FILE_OPTIONS,
                "forms": dabble_sources::Form::all(),
                "upload_bytes": settings.upload_bytes,
                "has_scores": !dabble_bench::board(&settings.home).rows.is_empty(),
            }))
        })
        .await
}

impl Visitor {
    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn is_local(&self) -> bool {
        self.settings.access.is_local()
    }

    /// `None` for the machine's own user.
    pub fn guest_name(&self) -> Option<String> {
        let name = self.folder.file_name().filter(|_| !self.is_local())?;
        Some(name.to_string_lossy().into_owned())
    }

    /// `what` completes "a visitor with a token cannot".
    pub fn check_is_local(&self, what: &str) -> Result<()> {
        if self.is_local() {
            return Ok(());
        }
        Err(Error::of(
            ErrorKind::Forbidden,
            format!("a visitor with a token cannot {what}"),
        )
        .hint("ask whoever runs this server, or upload files of your own."))
    }

    pub fn load_options(&self, cancel: &CancellationToken) -> LoadOptions {
        let mut options = LoadOptions {
            cancel: cancel.clone(),
            ..self.settings.load.clone()
        };
        // A server that started on a dataset has done that once.
        options.live.refresh &= self.settings.first.is_none();
        options
    }

    /// What a new conversation starts on.
    pub fn first_dataset(&self, cancel: &CancellationToken) -> Result<DatasetHandle> {
        match &self.settings.first {
            Some(first) => Data::of(first, self).reopen(self),
            None => self.home.load(&[], &self.load_options(cancel)),
        }
    }

    pub fn uploads(&self) -> PathBuf {
        self.folder.join("uploads")
    }

    /// What the page knows a file or a folder by. `None` if it is not this visitor's to change.
    pub fn handle_of(&self, path: &Path) -> Option<String> {
        let own = path
            .strip_prefix(self.uploads())
            .ok()
            .or(self.is_local().then_some(path))?;
        Some(own.to_string_lossy().into_owned())
    }

    /// The reverse.
    pub fn path_of(&self, handle: &str) -> Result<PathBuf> {
        if !Path::new(handle)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            self.check_is_local("name the server's files")?;
        }
        Ok(self.uploads().join(handle).components().collect())
    }

    /// Names uploaded files as their owner knows them, and tells a guest nothing of the server's folders.
    pub fn without_paths(&self, text: &str) -> String {
        let uploads = format!("{}/", self.uploads().display());
        // A project's lines are named from the server's current folder.
        let here = std::env::current_dir()
            .map(|here| here.join("").display().to_string())
            .unwrap_or_default();
        let relative = uploads.strip_prefix(&here).unwrap_or(&uploads);
        let text = text.replace(&uploads, relative);
        let mut parts = text.split(relative);
        let mut plain = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let below = part
                .split_once(&format!("/{PROJECT_FOLDER}"))
                .map_or(part, |(_, below)| below);
            plain += &below
                .strip_prefix('/')
                .map_or_else(|| format!("the upload{below}"), str::to_owned);
        }
        if self.is_local() {
            return plain;
        }
        let offered = self.settings.first.iter().flat_map(sources_of).flatten();
        let mut folders = Vec::from_iter(
            offered.filter_map(|source| Some(source.whole_path()?.parent()?.to_owned())),
        );
        folders.extend(self.settings.dab_root.iter().flat_map(std::path::absolute));
        folders.push(self.home().path().to_owned());
        // A folder goes before any that it is in, and the root would match every slash.
        folders.sort();
        let below_root = folders
            .iter()
            .rev()
            .filter(|folder| folder.parent().is_some());
        below_root.fold(plain, |text, folder| {
            text.replace(&format!("{}/", folder.display()), "")
        })
    }
}

impl Server {
    pub(super) fn visitor(&self, name: &str) -> Visitor {
        let settings = self.settings.clone();
        let own = || {
            Arc::new(Home {
                sources: settings.home.sources.apart(),
                ..settings.home.clone()
            })
        };
        Visitor {
            folder: settings.visitors.join(name),
            is_on_page: false,
            home: lock(&self.homes)
                .entry(name.to_owned())
                .or_insert_with(own)
                .clone(),
            settings,
        }
    }
}

impl FromRequestParts<Arc<Server>> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, server: &Arc<Server>) -> Reply<Self> {
        let key = request
            .headers
            .get(KEY_HEADER)
            .and_then(|key| key.to_str().ok());
        let name = match key.filter(|key| is_id(key)) {
            _ if server.settings.access.is_local() => LOCAL.to_owned(),
            Some(key) => fingerprint(key, 32),
            None => {
                let error = Error::of(ErrorKind::Forbidden, "the request does not say whose it is").hint(format!(
                    "make up a secret of 32 hexadecimal digits, and send it as the header {KEY_HEADER} each time."
                ));
                return Err(refuse(StatusCode::UNAUTHORIZED, error));
            }
        };
        Ok(Self {
            is_on_page: request.headers.contains_key(PAGE_HEADER),
            ..server.visitor(&name)
        })
    }
}
