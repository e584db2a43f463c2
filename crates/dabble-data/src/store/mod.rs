//! Keeps loaded datasets under `DABBLE_HOME`. `docs/store.md` describes the layout.

mod copies;
pub(crate) mod export;
mod files;
mod key;
mod upkeep;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(crate) use copies::Copied;
pub use files::{WorkDir, create_private, read_versioned, write_atomically, write_json};
use key::Fingerprint;
use serde::{Deserialize, Serialize};
pub use upkeep::{Entry, Pruned};

use crate::dataset::{DATABASE_FILE, Manifest};
use crate::source::{Plan, pkdd, resolve};
use crate::text::nearest;
use crate::{At, Connections, DatasetHandle, Error, ErrorKind, Link, LoadOptions, Result, Source, load};

const FORMAT_VERSION: u32 = 1;
const MANIFEST_FILE: &str = "dataset.json";
const WORK_PREFIX: &str = "work-";

#[derive(Debug, Clone)]
pub struct Store {
    home: PathBuf,
    cache_bytes: u64,
    connections: Connections,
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
        Self { home, cache_bytes, connections: Connections::default() }
    }

    #[must_use]
    pub fn with_connections(self, connections: Connections) -> Self {
        Self { connections, ..self }
    }

    pub fn connections(&self) -> &Connections {
        &self.connections
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn work_dir(&self) -> Result<WorkDir> {
        WorkDir::create(&self.work_root(), WORK_PREFIX)
    }

    /// The dataset that the sources make: from the store if they are unchanged, else read now.
    pub fn load(&self, sources: &[Source], options: &LoadOptions) -> Result<DatasetHandle> {
        let saved = sources.iter().map(|source| self.saved_as(source)).collect::<Result<Vec<_>>>()?;
        if let Some(name) = saved.iter().flatten().find(|dataset| options.live.refresh && dataset.age_note().is_some())
        {
            let (name, sources) = (name.name(), name.sources().join(" "));
            return Err(Error::of(ErrorKind::Usage, format!("{name} is a saved dataset, and those never change"))
                .hint(format!("save a new copy with `dabble load {sources} --refresh --name {name}`.")));
        }
        if let ([source], [Some(dataset)]) = (sources, &saved[..])
            && source.alias.is_none()
            && source.options.is_empty()
        {
            return Ok(dataset.clone());
        }
        let meant = sources.iter().zip(&saved).map(|(source, saved)| match saved {
            Some(_) => Ok(source.clone()),
            None => self.connections.complete(source, &self.home),
        });
        let meant = meant.collect::<Result<Vec<_>>>()?;
        let plan = resolve(&meant, &saved, self, options).map_err(|error| self.suggest_names(error, &meant))?;
        let origins = sources.iter().zip(&meant).zip(&saved).map(|((source, meant), saved)| {
            if saved.is_some() || meant.connection.is_some() {
                source.to_string()
            } else {
                source.anchored().to_string()
            }
        });
        let dataset = self.find_or_build(&plan, origins.collect(), options)?;
        meant.iter().flat_map(|source| &source.address).for_each(|address| self.connections.remember(address));
        Ok(dataset)
    }

    fn find_or_build(&self, plan: &Plan, sources: Vec<String>, options: &LoadOptions) -> Result<DatasetHandle> {
        let (fingerprint, copied) = (Fingerprint::of(plan, options), Copied::now(plan));
        let stored = match copied {
            Some(_) => self.young_copy(&fingerprint.key, plan, options)?,
            // A damaged dataset is built again.
            None => {
                self.open(&fingerprint.key).or_else(|e| if e.kind == ErrorKind::Newer { Err(e) } else { Ok(None) })?
            }
        };
        if let Some(dataset) = stored {
            return Ok(dataset);
        }
        let dataset = self.build(plan, sources, &fingerprint, copied, options).map_err(|mut error| {
            if error.kind != ErrorKind::Cancelled {
                error.hint = Some(format!("{} Nothing was loaded.", error.hint.unwrap_or_default()).trim().to_owned());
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
        print: &Fingerprint,
        copied: Option<Copied>,
        options: &LoadOptions,
    ) -> Result<DatasetHandle> {
        let work = self.work_dir()?;
        let (staged, scratch) = (work.path().join("dataset"), work.path().join("scratch"));
        [&staged, &scratch, &self.cache_root()].into_iter().try_for_each(|folder| files::create_private(folder))?;
        let database = staged.join(DATABASE_FILE);
        let (mut tables, notes, links) = load::build(plan, options, &database, &scratch)?;
        if let Some(input) = print.disturbed(plan) {
            return Err(load::changed_meanwhile().reading(input.shown()));
        }

        let (name, description) = (plan.name.clone(), plan.description.clone());
        let id = copied.as_ref().map_or_else(|| print.key.clone(), |copied| copied.id(&print.key));
        let remote_tables =
            tables.extract_if(.., |table| matches!(links.get(&table.name), Some(Link::Remote { .. }))).collect();
        let (version, kind) = (FORMAT_VERSION, plan.kind());
        let manifest =
            Manifest { version, name, kind, description, sources, tables, notes, remote_tables, links, copied };
        write_atomically(&staged.join(MANIFEST_FILE), &serde_json::to_vec(&manifest)?)?;
        File::open(&database).and_then(|file| file.sync_data()).writing(&database)?;
        let in_use = File::open(staged.join(MANIFEST_FILE))?;
        in_use.lock_shared()?;

        let folder = self.cache_root().join(&id);
        if fs::rename(&staged, &folder).is_err() {
            // Either another process was quicker, or what is in the way is damaged.
            if let Ok(Some(theirs)) = self.open(&id) {
                return Ok(theirs);
            }
            fs::rename(&folder, work.path().join("damaged"))
                .and_then(|()| fs::rename(&staged, &folder))
                .writing(&folder)?;
        }
        Ok(DatasetHandle::new(folder, manifest, in_use, false))
    }

    /// A stored dataset by its [`DatasetHandle::id`], if the store still has it.
    pub fn open(&self, id: &str) -> Result<Option<DatasetHandle>> {
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let folder = self.cache_root().join(id);
        let path = folder.join(MANIFEST_FILE);
        let Ok(in_use) = File::open(&path) else { return Ok(None) };
        in_use.lock_shared().reading(&path)?;
        if !files::is_at(&in_use, &path) || !folder.join(DATABASE_FILE).is_file() {
            return Ok(None);
        }
        // The time of last use decides what the size cap removes first.
        _ = in_use.set_modified(SystemTime::now());
        Ok(read_versioned(&path, FORMAT_VERSION)?.map(|manifest| DatasetHandle::new(folder, manifest, in_use, true)))
    }

    /// Gives a dataset a name, in place of any that had it.
    pub fn save(&self, name: &str, dataset: &DatasetHandle) -> Result<DatasetHandle> {
        check_name(name, "a dataset")?;
        let pointer = Pointer { version: FORMAT_VERSION, key: dataset.id().to_owned() };
        write_json(&self.pointer_path(name), &pointer)?;
        Ok(dataset.clone().named(name))
    }

    pub fn named(&self, name: &str) -> Result<Option<DatasetHandle>> {
        let Some(key) = self.key_of(name)? else { return Ok(None) };
        let lost = || {
            Error::new(format!(
                "the files of the saved dataset {name} are missing from {}",
                self.cache_root().display()
            ))
            .hint(format!("load it again with `--name {name}`, or forget it with `dabble datasets rm {name}`."))
        };
        Ok(Some(self.open(&key)?.ok_or_else(lost)?.named(name)))
    }

    fn saved_as(&self, source: &Source) -> Result<Option<DatasetHandle>> {
        source.saved_name().map_or(Ok(None), |name| self.named(name))
    }

    fn suggest_names(&self, error: Error, sources: &[Source]) -> Error {
        let is_unknown_word =
            |word: &&str| is_name(word) && *word != pkdd::NAME && !word.contains('.') && !Path::new(word).exists();
        let Some(word) = sources.iter().map(|source| source.location.as_str()).find(is_unknown_word) else {
            return error;
        };
        let names: Vec<_> = self.names().into_iter().chain(self.connections.names().map(str::to_owned)).collect();
        let hint = match nearest(word, names.iter().map(String::as_str).chain([pkdd::NAME]), 1).first() {
            Some(near) if self.connections.names().any(|name| name == *near) => {
                format!("did you mean the connection {near}?")
            }
            Some(near) => format!("did you mean the saved dataset {near}?"),
            None => "check the path; `dabble datasets` lists the saved datasets.".to_owned(),
        };
        Error::new(format!("there is no file, folder or saved dataset called {word}")).hint(hint)
    }

    fn key_of(&self, name: &str) -> Result<Option<String>> {
        if !is_name(name) {
            return Ok(None);
        }
        Ok(read_versioned::<Pointer>(&self.pointer_path(name), FORMAT_VERSION)?.map(|pointer| pointer.key))
    }

    /// The names of the saved datasets, sorted.
    pub fn names(&self) -> Vec<String> {
        let files = self.home.join("datasets/names").read_dir().into_iter().flatten().flatten();
        let names = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()));
        let mut names: Vec<_> = names.filter(|name| is_name(name)).collect();
        names.sort();
        names
    }

    fn pointer_path(&self, name: &str) -> PathBuf {
        self.home.join("datasets/names").join(format!("{name}.json"))
    }

    fn cache_root(&self) -> PathBuf {
        self.home.join("datasets/stored")
    }

    fn work_root(&self) -> PathBuf {
        self.home.join("tmp")
    }
}

fn is_name(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

/// Refuses a name that could not safely be a file's.
pub fn check_name(name: &str, what: &str) -> Result<()> {
    if is_name(name) {
        return Ok(());
    }
    Err(Error::of(ErrorKind::Usage, format!("{name:?} cannot be the name of {what}"))
        .hint("use up to 100 letters, digits, `_`, `-` and `.`, and start with a letter or digit."))
}
