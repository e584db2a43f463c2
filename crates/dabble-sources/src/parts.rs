//! What a loaded dataset was made from: its sources, their files, and the documents beside them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dabble_core::{Error, Result};
use dabble_store::{DatasetHandle, DatasetKind};

use crate::tree::{disk, names};
use crate::{Source, Sources, dab, files};

/// One source of a dataset, or of a saved dataset among its sources.
pub struct Part {
    /// As it is stored.
    pub source: Source,
    /// Whether it names a saved dataset, whose own sources are then parts too.
    pub is_saved: bool,
}

/// A source that is a folder.
pub struct Folder {
    pub alias: String,
    pub path: PathBuf,
    pub files: Vec<PathBuf>,
    /// Those that an option leaves out. They are not among `files`.
    pub ignored: Vec<PathBuf>,
}

impl Sources {
    /// The path that a source names on this machine, also through a connection.
    pub fn path_of(&self, source: &Source) -> Option<PathBuf> {
        let is_saved = source
            .saved_name()
            .is_some_and(|name| self.store.names().iter().any(|saved| saved == name));
        let source = self.connections.complete(source, self.store.home()).ok()?;
        (!is_saved && source.address.is_none() && !source.is_name)
            .then(|| PathBuf::from(source.location))
    }

    pub fn parts_of(&self, dataset: &DatasetHandle) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut pending: Vec<_> = dataset.sources().iter().rev().cloned().collect();
        let mut seen = HashSet::new();
        while let Some(source) = pending.pop() {
            let Ok(mut source) = source.parse::<Source>() else {
                continue;
            };
            // Paths are stored whole, so this is a name, whatever the current folder holds.
            source.is_name = source.address.is_none() && Path::new(&source.location).is_relative();
            let saved = self.store.named(&source.location).ok().flatten();
            let saved = saved.filter(|_| seen.insert(source.location.clone()));
            pending.extend(
                saved
                    .iter()
                    .flat_map(|saved| saved.sources().iter().rev().cloned()),
            );
            parts.push(Part {
                source,
                is_saved: saved.is_some(),
            });
        }
        parts
    }

    /// A DataAgentBench folder is none: it has its answers beside its data.
    pub fn folders_of(&self, dataset: &DatasetHandle) -> Vec<Folder> {
        let folder = |source: Source| {
            let path = PathBuf::from(&source.location);
            if !path.is_absolute() || !path.is_dir() || dab::config_at(&path).is_some() {
                return None;
            }
            let (ignored, files) = disk::files_at(&path).into_iter().partition(|file| {
                files::is_ignored(&source.options.only_for(&disk::relative(file, &path)))
                    .unwrap_or(true)
            });
            Some(Folder {
                alias: source.name(),
                path,
                files,
                ignored,
            })
        };
        self.completed_parts(dataset).filter_map(folder).collect()
    }

    /// How fresh the rows are: when a server or a saved dataset was copied, or else when a file last changed.
    pub fn date_of(&self, dataset: &DatasetHandle) -> Option<SystemTime> {
        let modified = |file: PathBuf| file.metadata().ok()?.modified().ok();
        if dataset.saved_as().is_some() || dataset.kind() == DatasetKind::Connector {
            return modified(dataset.database());
        }
        let files = self
            .completed_parts(dataset)
            .flat_map(|source| data_files_at(&source.location));
        files.filter_map(modified).max()
    }

    /// Refuses to replace a file that the dataset was made from.
    pub fn check_not_a_source(&self, dataset: &DatasetHandle, out: &Path) -> Result<()> {
        let Some(file) = out.canonicalize().ok().filter(|file| file.is_file()) else {
            return Ok(());
        };
        let database = dataset.database().to_string_lossy().into_owned();
        let mut locations = self
            .completed_parts(dataset)
            .map(|source| source.location)
            .chain([database]);
        // A member may be a link to a file elsewhere.
        let is_out = |member: &PathBuf| member.canonicalize().is_ok_and(|member| member == file);
        match locations.find(|location| data_files_at(location).iter().any(is_out)) {
            Some(location) => Err(Error::new(format!("it is one of the sources ({location})"))
                .hint("name another file; dabble never changes its sources.")
                .writing(out)),
            None => Ok(()),
        }
    }

    /// With each connection's name replaced by what it stands for.
    fn completed_parts(&self, dataset: &DatasetHandle) -> impl Iterator<Item = Source> {
        let unsaved = self
            .parts_of(dataset)
            .into_iter()
            .filter(|part| !part.is_saved);
        unsaved.map(|Part { source, .. }| {
            self.connections
                .complete(&source, self.store.home())
                .unwrap_or(source)
        })
    }
}

/// The files of a stored source's file, folder or glob, without a folder's documents.
pub(crate) fn data_files_at(location: &str) -> Vec<PathBuf> {
    let path = Path::new(location);
    // Paths are stored whole, so this is a name or a URL.
    if path.is_relative() {
        return Vec::new();
    }
    let mut files = disk::files_at(path);
    files.retain(|file| !path.is_dir() || !names::is_writing(file));
    files.extend(dab::config_at(path));
    files.extend(dab::listed_at(path));
    files
}
