//! Keeps loaded datasets under `DABBLE_HOME`. `docs/store.md` describes the layout.

mod copies;
mod export;
mod key;
mod upkeep;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dabble_core::files::{self, is_name};
use dabble_core::{
    At, Error, ErrorKind, NextStep, Result, WorkDir, check_name, read_versioned, write_atomically,
    write_json,
};
pub use export::write_through_duckdb;
use key::Fingerprint;
use serde::{Deserialize, Serialize};
pub use upkeep::{Entry, Pruned, RESULT_PREFIX};

use crate::copied::ServerSnapshot;
use crate::dataset::{DATABASE_FILE, MEMBERS_FILE, Manifest};
use crate::load::{self, Loaded, Plan};
use crate::{DatasetHandle, Link, LoadOptions};

const FORMAT_VERSION: u32 = 1;
const MANIFEST_FILE: &str = "dataset.json";
const WORK_PREFIX: &str = "work-";

#[derive(Debug, Clone)]
pub struct Store {
    home: PathBuf,
    cache_bytes: u64,
}

/// A saved dataset's name points at one stored dataset, and keeps it from being pruned.
#[derive(Serialize, Deserialize)]
struct Pointer {
    version: u32,
    key: String,
}

impl Store {
    /// `cache_bytes` bounds the datasets that have no name. Nothing is written until something is stored.
    pub fn new(home: &Path, cache_bytes: u64) -> Self {
        let home = std::path::absolute(home).unwrap_or_else(|_| home.to_owned());
        Self { home, cache_bytes }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn work_dir(&self) -> Result<WorkDir> {
        WorkDir::create(&self.work_root(), WORK_PREFIX)
    }

    /// The dataset that the plan makes: from the store if its sources are unchanged, else read now. `sources` are how
    /// the user named them.
    pub fn find_or_build(
        &self,
        plan: &Plan,
        sources: Vec<String>,
        options: &LoadOptions,
    ) -> Result<DatasetHandle> {
        let fingerprint = Fingerprint::of(plan, options);
        let servers = plan.inputs.iter().filter(|input| input.reader.expires());
        let copied = ServerSnapshot::now(servers.map(|input| input.alias.clone()).collect());
        let stored = match copied {
            Some(_) => self.unexpired_copy(&fingerprint.key, plan, options)?,
            // A damaged dataset is built again.
            None => self
                .open(&fingerprint.key)
                .or_else(|error| match error.kind {
                    ErrorKind::Newer => Err(error),
                    _ => Ok(None),
                })?,
        };
        tracing::info!(
            key = fingerprint.key,
            found = stored.is_some(),
            "looked in the store"
        );
        if let Some(dataset) = stored {
            return Ok(dataset);
        }
        let dataset = self
            .build(plan, sources, &fingerprint, copied, options)
            .map_err(|mut error| {
                if error.kind != ErrorKind::Cancelled {
                    error.hint = Some(
                        format!("{} Nothing was loaded.", error.hint.unwrap_or_default())
                            .trim()
                            .to_owned(),
                    );
                }
                error
            })?;
        self.discard_copies(&fingerprint.key);
        self.shrink_objects_to(self.cache_bytes / 4);
        self.shrink_to(self.cache_bytes);
        Ok(dataset)
    }

    fn build(
        &self,
        plan: &Plan,
        sources: Vec<String>,
        fingerprint: &Fingerprint,
        copied: Option<ServerSnapshot>,
        options: &LoadOptions,
    ) -> Result<DatasetHandle> {
        let work = self.work_dir()?;
        let staged = work.path().join("dataset");
        let temp_dir = work.path().join("scratch");
        [&staged, &temp_dir, &self.cache_root()]
            .into_iter()
            .try_for_each(|folder| files::create_private(folder))?;
        let database = staged.join(DATABASE_FILE);
        let Loaded {
            mut tables,
            companions,
            notes,
            links,
            in_place,
            places,
            readme_sheets,
        } = load::build(plan, options, &database, &temp_dir, Some(&self.home))?;
        if let Some(input) = fingerprint.changed_input(plan) {
            return Err(load::source_changed_error().reading(input.display_path()));
        }

        let name = plan.name.clone();
        let description = plan.description.clone();
        let id = copied.as_ref().map_or_else(
            || fingerprint.key.clone(),
            |copied| copied.id(&fingerprint.key),
        );
        let remote_tables = tables
            .extract_if(.., |table| {
                matches!(links.get(&table.name), Some(Link::Remote { .. }))
            })
            .collect();
        let version = FORMAT_VERSION;
        let kind = plan.kind();
        let manifest = Manifest {
            version,
            name,
            kind,
            description,
            sources,
            origin: plan.origin.clone(),
            projects: plan.projects(),
            readme_sheets,
            tables,
            companions,
            notes,
            remote_tables,
            links,
            in_place,
            places,
            copied,
            database_bytes: Some(database.metadata()?.len()),
        };
        write_atomically(&staged.join(MANIFEST_FILE), &serde_json::to_vec(&manifest)?)?;
        let members = plan.member_files();
        if !members.is_empty() {
            let path = staged.join(MEMBERS_FILE);
            fs::write(&path, serde_json::to_vec(&members)?).writing(&path)?;
        }

        let in_use = File::open(staged.join(MANIFEST_FILE))?;
        in_use.lock_shared()?;

        let folder = self.cache_root().join(&id);
        if fs::rename(&staged, &folder).is_err() {
            // The folder exists: either another process finished the same load first, or the folder is damaged.
            if let Ok(Some(theirs)) = self.open(&id) {
                return Ok(theirs);
            }
            fs::rename(&folder, work.path().join("damaged"))
                .and_then(|()| fs::rename(&staged, &folder))
                .writing(&folder)?;
        }
        Ok(DatasetHandle::new(folder, manifest, in_use, false))
    }

    /// A stored dataset by its [`DatasetHandle::id`], if the store still has all of it.
    pub fn open(&self, id: &str) -> Result<Option<DatasetHandle>> {
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let folder = self.cache_root().join(id);
        let path = folder.join(MANIFEST_FILE);
        let Ok(in_use) = File::open(&path) else {
            return Ok(None);
        };
        in_use.lock_shared().reading(&path)?;
        if !files::is_at(&in_use, &path) {
            return Ok(None);
        }
        // The time of last use decides what the size cap removes first.
        _ = in_use.set_modified(SystemTime::now());
        Ok(read_versioned(&path, FORMAT_VERSION)?
            .filter(|manifest: &Manifest| manifest.has_database_in(&folder))
            .map(|manifest| DatasetHandle::new(folder, manifest, in_use, true))
            .filter(|dataset| dataset.check_unchanged().is_ok()))
    }

    /// Gives a dataset a name, in place of any that had it.
    pub fn save(&self, name: &str, dataset: &DatasetHandle) -> Result<DatasetHandle> {
        check_name(name, "a dataset")?;
        dataset.check_is_copy()?;
        // A cached dataset can be made again after a power cut, so only a saved one waits for the disk.
        let database = dataset.database();
        File::open(&database)
            .and_then(|file| file.sync_data())
            .writing(&database)?;
        let pointer = Pointer {
            version: FORMAT_VERSION,
            key: dataset.id().to_owned(),
        };
        write_json(&self.pointer_path(name), &pointer)?;
        Ok(dataset.clone().named(name))
    }

    pub fn named(&self, name: &str) -> Result<Option<DatasetHandle>> {
        let Some(key) = self.key_of(name)? else {
            return Ok(None);
        };
        let lost = || {
            Error::new(format!(
                "the files of the saved dataset {name} are missing or cut short in {}",
                self.cache_root().display()
            ))
            .hint("load it again under that name, or forget it.")
            .next_step(NextStep::ForgetDataset {
                name: name.to_owned(),
            })
        };
        Ok(Some(self.open(&key)?.ok_or_else(lost)?.named(name)))
    }

    fn key_of(&self, name: &str) -> Result<Option<String>> {
        if !is_name(name) {
            return Ok(None);
        }
        Ok(
            read_versioned::<Pointer>(&self.pointer_path(name), FORMAT_VERSION)?
                .map(|pointer| pointer.key),
        )
    }

    /// The names of the saved datasets, sorted.
    pub fn names(&self) -> Vec<String> {
        let mut names = dabble_core::files::stems(&self.home.join("datasets/names"), ".json");
        names.retain(|name| is_name(name));
        names
    }

    fn pointer_path(&self, name: &str) -> PathBuf {
        self.home
            .join("datasets/names")
            .join(format!("{name}.json"))
    }

    fn cache_root(&self) -> PathBuf {
        self.home.join("datasets/stored")
    }

    fn work_root(&self) -> PathBuf {
        self.home.join("tmp")
    }
}
