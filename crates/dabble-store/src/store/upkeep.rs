//! Lists the store's datasets, and evicts the unused ones.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dabble_core::text::nearest;
use dabble_core::{At, Error, NextStep, Result, files, read_versioned};

use super::{FORMAT_VERSION, MANIFEST_FILE, Store, WORK_PREFIX};
use crate::DatasetKind;
use crate::dataset::{Manifest, SYNTHETIC};

/// What the name of a kept result's file starts with, in a work folder. No scratch table can be named so.
pub const RESULT_PREFIX: &str = "result-";

/// A stored dataset. One that was saved under two names is listed twice.
#[derive(Debug, Clone)]
pub struct Entry {
    pub name: String,
    /// Saved by name, as opposed to cached.
    pub saved: bool,
    pub kind: DatasetKind,
    pub description: String,
    pub sources: Vec<String>,
    pub tables: usize,
    pub rows: u64,
    pub bytes: u64,
    pub last_used: SystemTime,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Pruned {
    pub datasets: u64,
    pub bytes: u64,
}

struct Stored {
    key: String,
    bytes: u64,
    last_used: SystemTime,
}

impl Entry {
    /// As [`crate::DatasetHandle::is_synthetic`].
    pub fn is_synthetic(&self) -> bool {
        self.description.contains(SYNTHETIC)
    }
}

impl Store {
    /// The saved datasets by name, then the cached ones, the last used first.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let pointers = self.pointers()?;
        let mut entries = Vec::new();
        for Stored {
            key,
            bytes,
            last_used,
        } in self.stored()
        {
            let path = self.cache_root().join(&key).join(MANIFEST_FILE);
            let Ok(Some(manifest)) = read_versioned::<Manifest>(&path, FORMAT_VERSION) else {
                continue;
            };
            let Manifest {
                name,
                kind,
                description,
                sources,
                tables,
                ..
            } = manifest;
            let rows = tables.iter().map(|table| table.rows).sum();
            let tables = tables.len();
            let cached = Entry {
                name,
                saved: false,
                kind,
                description,
                sources,
                tables,
                rows,
                bytes,
                last_used,
            };
            let names = pointers.iter().filter(|(_, target)| *target == key);
            let saved: Vec<_> = names
                .map(|(name, _)| Entry {
                    name: name.clone(),
                    saved: true,
                    ..cached.clone()
                })
                .collect();
            entries.extend(if saved.is_empty() {
                vec![cached]
            } else {
                saved
            });
        }
        entries.sort_by_key(|entry| (!entry.saved, entry.saved.then(|| entry.name.clone())));
        Ok(entries)
    }

    /// The names of the saved datasets whose files are missing, cut short or unreadable.
    pub fn damaged(&self) -> Vec<String> {
        let is_damaged = |name: &String| self.peek(name).is_none();
        self.names().into_iter().filter(is_damaged).collect()
    }

    /// Unlike opening it, this does not count as a use.
    fn peek(&self, name: &str) -> Option<Manifest> {
        let folder = self.cache_root().join(self.key_of(name).ok().flatten()?);
        let manifest = read_versioned(&folder.join(MANIFEST_FILE), FORMAT_VERSION)
            .ok()
            .flatten();
        manifest.filter(|manifest: &Manifest| manifest.has_database_in(&folder))
    }

    /// Forgets a name, and removes its dataset unless something else needs it.
    pub fn remove(&self, name: &str) -> Result<()> {
        let names = self.names();
        let path = self.pointer_path(name);
        if !names.iter().any(|known| known == name) {
            let error = Error::new(format!("there is no saved dataset called {name}"));
            return Err(match nearest(name, names.iter().map(String::as_str), 1).first() {
                Some(near) => error.hint(format!("did you mean {near}?")),
                None => error.hint("check the names of the saved datasets. Those that are only cached have none.").next_step(NextStep::ListDatasets),
            });
        }
        let key = self.key_of(name).ok().flatten();
        fs::remove_file(&path).writing(&path)?;
        key.map(|key| self.discard(&key));
        Ok(())
    }

    /// Removes the cached datasets that were made from a project, unless they are in use.
    pub fn discard_copies_of(&self, project: &Path) {
        for Stored { key, .. } in self.stored() {
            let path = self.cache_root().join(&key).join(MANIFEST_FILE);
            let manifest = read_versioned::<Manifest>(&path, FORMAT_VERSION)
                .ok()
                .flatten();
            if manifest
                .is_some_and(|manifest| manifest.projects.iter().any(|known| known == project))
            {
                self.discard(&key);
            }
        }
    }

    /// Removes every dataset that has no name and is not in use, and whatever killed processes left.
    pub fn prune(&self) -> Pruned {
        let litter = files::sweep(&self.work_root(), WORK_PREFIX) + self.shrink_objects_to(0);
        let pruned = self.shrink_to(0);
        Pruned {
            bytes: pruned.bytes + litter,
            ..pruned
        }
    }

    /// Removes the oldest kept results of any process, until all take no more than the cache may. `newest` stays.
    pub fn make_room_for_result(&self, newest: &Path) {
        let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
        let files = entries(self.work_root()).flat_map(|work| entries(work.path()));
        let results = files.filter(|file| {
            file.file_name()
                .to_string_lossy()
                .starts_with(RESULT_PREFIX)
        });
        let mut results: Vec<_> = results
            .filter_map(|file| Some((file.metadata().ok()?, file.path())))
            .collect();
        results.sort_by_key(|(file, path)| Reverse((path == newest, file.modified().ok())));
        let mut total = 0;
        for (file, path) in results {
            total += file.len();
            if total > self.cache_bytes && path != newest {
                _ = fs::remove_file(path);
            }
        }
    }

    /// Removes cached datasets, the longest unused first, until they take at most `most` bytes.
    pub(super) fn shrink_to(&self, most: u64) -> Pruned {
        let mut pruned = Pruned::default();
        let Ok(pointers) = self.pointers() else {
            return pruned;
        };
        let mut cached = self.stored();
        cached.retain(|stored| pointers.iter().all(|(_, key)| *key != stored.key));
        let total: u64 = cached.iter().map(|stored| stored.bytes).sum();
        for stored in cached.iter().rev() {
            if total - pruned.bytes > most && self.discard(&stored.key).is_some() {
                pruned = Pruned {
                    datasets: pruned.datasets + 1,
                    bytes: pruned.bytes + stored.bytes,
                };
            }
        }
        pruned
    }

    /// `None` if the dataset is in use or has a name.
    pub(super) fn discard(&self, key: &str) -> Option<()> {
        let folder = self.cache_root().join(key);
        let held = File::open(folder.join(MANIFEST_FILE)).ok();
        held.as_ref().map_or(Ok(()), File::try_lock).ok()?;
        // Checked under the lock, since another process may be saving it under a name.
        self.pointers()
            .ok()?
            .iter()
            .all(|(_, named)| named != key)
            .then_some(())?;
        // Renamed first, so that no reader finds half of it. That needs no free space.
        let trash = self.work_root().join(format!("{WORK_PREFIX}removed-{key}"));
        files::create_private(&self.work_root()).ok()?;
        fs::rename(&folder, &trash).ok()?;
        _ = fs::remove_dir_all(&trash);
        Some(())
    }

    /// Each name with the key that it points at.
    fn pointers(&self) -> Result<Vec<(String, String)>> {
        let pointers = self
            .names()
            .into_iter()
            .map(|name| Ok(self.key_of(&name)?.map(|key| (name, key))));
        pointers.filter_map(Result::transpose).collect()
    }

    /// The last used first.
    fn stored(&self) -> Vec<Stored> {
        let folders = self.cache_root().read_dir().into_iter().flatten().flatten();
        let mut stored: Vec<_> = folders
            .map(|folder| Stored {
                key: folder.file_name().to_string_lossy().into_owned(),
                bytes: files::size_of(&folder.path()),
                last_used: (folder
                    .path()
                    .join(MANIFEST_FILE)
                    .metadata()
                    .and_then(|file| file.modified()))
                .unwrap_or(SystemTime::UNIX_EPOCH),
            })
            .collect();
        stored.sort_by_key(|stored| Reverse(stored.last_used));
        stored
    }
}
