//! Changes to sources and projects that count only if the data then loads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use dabble_core::{CancellationToken, Error, Result, create_private};
use dabble_project::{FILE_NAME, Project};
use dabble_sources::{OptionChanges, Source};
use dabble_store::{DatasetHandle, LoadOptions, OnProgress};
use serde_json::json;

use super::change::{Change, undo_abandoned};
use super::origin::{load, sources_of};
use super::upload::Upload;
use crate::web::conversations::Session;
use crate::web::lock;
use crate::web::reply::Messages;
use crate::web::visitor::Visitor;
use crate::web::wording::Problem;

const PROGRESS_PAUSE: Duration = Duration::from_millis(100);

/// By the handles of the files that they are for.
pub type FileOptions = BTreeMap<String, OptionChanges>;

pub struct Attempt<'a> {
    pub visitor: &'a Visitor,
    /// As `-d` would name them.
    pub sources: Vec<Source>,
    pub options: LoadOptions,
    changes: Vec<Change>,
    new_upload: Option<Upload>,
}

impl<'a> Attempt<'a> {
    pub fn new(visitor: &'a Visitor, sources: Vec<Source>, cancel: &CancellationToken) -> Self {
        Self {
            visitor,
            sources,
            options: visitor.load_options(cancel),
            changes: Vec::new(),
            new_upload: None,
        }
    }

    /// Has `change` change the conversation's data, which the conversation then goes on with.
    pub fn on(
        session: &'a Session,
        cancel: &CancellationToken,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<(), Problem> {
        let mut conversation = session.conversation(cancel)?;
        let mut attempt = Self::new(&session.visitor, sources_of(&session.dataset()?)?, cancel);
        change(&mut attempt)?;
        Ok(session.set_dataset(&mut conversation, attempt.load()?)?)
    }

    pub fn tell_progress(&mut self, messages: &Messages) {
        self.options.on_progress = Some(progress_to(messages.clone()));
    }

    pub fn start_upload(&mut self, upload: &Upload, name: &str) -> Result<()> {
        self.new_upload = Some(upload.clone());
        create_private(&upload.project())?;
        upload.set_name(name, self.visitor)
    }

    /// The change to the project in `folder`.
    pub fn change(&mut self, folder: &Path) -> Result<&mut Change> {
        match Upload::around(folder, self.visitor) {
            Some(_) => undo_abandoned(folder),
            None => self.visitor.check_is_local("change the server's project")?,
        }
        Ok(
            match self
                .changes
                .iter()
                .position(|change| change.folder == folder)
            {
                Some(at) => &mut self.changes[at],
                None => self.changes.push_mut(Change::begin(folder)?),
            },
        )
    }

    /// A project keeps them in its `dabble.toml`. For any other source, they are the conversation's.
    pub fn set_options(&mut self, options: &FileOptions) -> Result<()> {
        for (handle, changes) in options {
            let path = self.visitor.path_of(handle)?;
            let mut is_found = false;
            let mut apply = |source: &mut Source| {
                if let Some(member) = source.member_at(&path) {
                    source.change_options(&member, changes);
                    is_found = true;
                }
                true
            };
            let connections = self.visitor.home().sources.connections();
            match self.project_around(&path) {
                Some(folder) => self
                    .change(&folder)?
                    .project()?
                    .change_sources(connections, apply)?,
                None => self.sources.iter_mut().for_each(|source| _ = apply(source)),
            }
            if !is_found {
                return Err(Error::new("it is no longer one of the sources")
                    .hint("reload the page.")
                    .reading(&path));
            }
        }
        Ok(())
    }

    pub fn project_around(&self, path: &Path) -> Option<PathBuf> {
        self.sources
            .iter()
            .filter_map(project_of)
            .find(|folder| path.starts_with(folder))
    }

    /// Keeps the changes if the data loads, and undoes them if not.
    pub fn load(mut self) -> Result<DatasetHandle, Problem> {
        let loaded = load(self.visitor, &self.sources, &self.options);
        let dataset = loaded.map_err(|error| {
            let is_in_definition = error.message.contains(&format!("{FILE_NAME}, line "))
                && self.changes.iter().any(Change::moves_files);
            let error = if is_in_definition {
                error.hint(
                    "if Knowledge names a table or a column that is now gone, change that first.",
                )
            } else {
                error
            };
            Problem::of_load(error, &expanded(&self.sources, self.visitor), self.visitor)
        })?;
        self.new_upload = None;
        std::mem::take(&mut self.changes)
            .into_iter()
            .try_for_each(Change::keep)?;
        Ok(dataset)
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        // This moves a batch's files back, before their folder goes.
        self.changes.clear();
        self.new_upload
            .iter()
            .for_each(|upload| _ = upload.delete(self.visitor.home()));
    }
}

pub fn project_of(source: &Source) -> Option<PathBuf> {
    Project::folder_at(source.whole_path()?)
}

/// With each project's own sources in its place.
pub fn expanded(sources: &[Source], visitor: &Visitor) -> Vec<Source> {
    let connections = visitor.home().sources.connections();
    let own = |source: &Source| match project_of(source) {
        Some(folder) => Project::open(&folder)
            .and_then(|project| project.sources(connections))
            .unwrap_or_default(),
        None => vec![source.clone()],
    };
    sources.iter().flat_map(own).collect()
}

fn progress_to(messages: Messages) -> OnProgress {
    let last = Mutex::new(None::<Instant>);
    Arc::new(move |progress| {
        let mut last = lock(&last);
        if last.is_none_or(|last| last.elapsed() > PROGRESS_PAUSE) {
            *last = Some(Instant::now());
            messages.send(&json!({"event": "progress", "item": progress.item, "rows": progress.rows, "bytes": progress.bytes}));
        }
    })
}
