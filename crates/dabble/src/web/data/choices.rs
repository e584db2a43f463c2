//! The datasets that a visitor may pick. They are known by IDs, so that no guest names a path.

use std::path::{Path, PathBuf};

use dabble_core::text::fingerprint;
use dabble_core::{Error, ErrorKind, Result};
use dabble_project::FILE_NAME;
use dabble_sources::Source;
use schemars::JsonSchema;
use serde::Serialize;

use super::describe::modified;
use super::origin::is_name;
use super::{Data, Upload, sources_of};
use crate::web::conversations::stored::Stored;
use crate::web::visitor::Visitor;

/// Of the datasets that earlier conversations had, and that no other group has.
const USED_BEFORE: usize = 8;

/// Data that a conversation can be started on.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Dataset")]
pub struct Choice {
    pub id: String,
    pub name: String,
    pub group: Group,
    /// Whether its rows are made up.
    is_synthetic: bool,
    /// When an upload last changed, in ISO 8601.
    changed: Option<String>,
    #[serde(skip)]
    pub sources: Vec<Source>,
}

/// Where a dataset is from. Later releases may add groups.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    /// The caller sent its files.
    Upload,
    /// The server was started on it.
    Server,
    /// One of the caller's conversations had it.
    Used,
    /// It was saved under its name.
    Saved,
    /// It is a named connection in `config.toml`.
    Connection,
    /// It is in the server's DataAgentBench checkout.
    Dab,
    /// It comes with dabble.
    Bundled,
}

impl Choice {
    pub fn all(visitor: &Visitor) -> Result<Vec<Self>> {
        let settings = &visitor.settings;
        let choice = |group, name: &str, sources| Self::new(group, name, sources, visitor);
        let mut choices = Vec::from_iter(
            Upload::all(visitor)
                .iter()
                .map(|upload| Self::of_upload(upload, visitor)),
        );
        choices.sort_by(|a, b| b.changed.cmp(&a.changed));
        for entry in settings
            .home
            .store
            .list()?
            .iter()
            .filter(|entry| entry.saved)
        {
            choices.push(Self {
                is_synthetic: entry.is_synthetic(),
                ..choice(Group::Saved, &entry.name, vec![Source::named(&entry.name)])
            });
        }
        for name in settings.home.sources.connections().names() {
            choices.push(choice(Group::Connection, name, vec![Source::named(name)]));
        }
        for folder in settings.dab_root.iter().flat_map(|root| dab_folders(root)) {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            choices.push(choice(
                Group::Dab,
                name.strip_prefix("query_").unwrap_or(&name),
                vec![Source::path(&folder)],
            ));
        }

        let mut others = vec![Self {
            is_synthetic: true,
            ..choice(
                Group::Bundled,
                &Source::bundled().name(),
                vec![Source::bundled()],
            )
        }];
        if let Some(first) = &settings.first {
            others.push(choice(Group::Server, first.name(), sources_of(first)?));
        }
        let most = choices.len() + others.len() + USED_BEFORE;
        let used = Stored::all(visitor)
            .into_iter()
            .filter_map(|(_, content)| Self::used_before(&content.data, visitor));
        for other in others.into_iter().chain(used) {
            if choices.len() < most && choices.iter().all(|known| known.id != other.id) {
                choices.push(other);
            }
        }
        Ok(choices)
    }

    pub fn find(visitor: &Visitor, id: &str) -> Result<Self> {
        let found = Self::all(visitor)?
            .into_iter()
            .find(|choice| choice.id == id);
        found.ok_or_else(|| {
            Error::of(ErrorKind::NotFound, "that dataset is no longer there")
                .hint("pick one from the list.")
        })
    }

    pub fn of_upload(upload: &Upload, visitor: &Visitor) -> Self {
        let name = upload.name().unwrap_or_else(|_| "(damaged)".to_owned());
        Self {
            changed: modified(&upload.project().join(FILE_NAME)),
            ..Self::new(Group::Upload, &name, vec![upload.source()], visitor)
        }
    }

    /// The same sources always have the same ID. An upload's is its own, so that `DABBLE_HOME` can move.
    pub fn id_of(sources: &[Source], visitor: &Visitor) -> String {
        match sources {
            [only] if let Some(upload) = Upload::of(only, visitor) => upload.id,
            _ => fingerprint(
                Vec::from_iter(sources.iter().map(Source::to_string)).join("\n"),
                32,
            ),
        }
    }

    fn new(group: Group, name: &str, sources: Vec<Source>, visitor: &Visitor) -> Self {
        Self {
            id: Self::id_of(&sources, visitor),
            name: name.to_owned(),
            group,
            is_synthetic: false,
            changed: None,
            sources,
        }
    }

    fn used_before(data: &Data, visitor: &Visitor) -> Option<Self> {
        let sources = data.sources(visitor).ok()?;
        // A lone name is in its own group for as long as it names anything.
        let is_listed = matches!(&sources[..], [only] if is_name(only));
        (!is_listed).then(|| Self::new(Group::Used, &data.name(visitor), sources, visitor))
    }
}

fn dab_folders(root: &Path) -> Vec<PathBuf> {
    let folders = std::path::absolute(root)
        .and_then(|root| root.read_dir())
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut folders: Vec<_> = folders
        .filter(|folder| folder.join(dabble_sources::DAB_CONFIG).is_file())
        .collect();
    folders.sort_by_key(|folder| folder.to_string_lossy().to_lowercase());
    folders
}
