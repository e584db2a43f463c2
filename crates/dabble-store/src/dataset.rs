use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dabble_core::knowledge::{Document, Knowledge};
use dabble_core::text::fingerprint;
use dabble_core::{Error, NextStep, Note, Result, Table};
use serde::{Deserialize, Serialize};

use crate::copied::ServerSnapshot;
use crate::in_place::{self, FileInPlace};
use crate::load::Place;

pub(crate) const DATABASE_FILE: &str = "data.duckdb";
/// Lists the files that were read from folders and globs. No query needs it, so it is not in the manifest.
pub(crate) const MEMBERS_FILE: &str = "members.json";
/// A description that holds these words marks the generated rows of the bundled dataset.
pub const SYNTHETIC: &str = "A synthetic Czech bank";

/// One loaded dataset. It never changes, and the store does not remove its files while a handle lives.
#[derive(Debug, Clone)]
pub struct DatasetHandle {
    saved_as: Option<String>,
    reused: bool,
    manifest: Arc<Manifest>,
    knowledge: Arc<Knowledge>,
    variant: String,
    /// `None` unless it is a stand-in with samples.
    partial_samples: Option<Vec<String>>,
    stored: Arc<Stored>,
}

#[derive(Debug)]
struct Stored {
    folder: PathBuf,
    _in_use: File,
}

/// What `dataset.json` holds, beside the DuckDB file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub version: u32,
    pub name: String,
    pub kind: DatasetKind,
    pub description: String,
    /// The `DATA` arguments that it was made from, with whole paths and no secrets.
    pub sources: Vec<String>,
    /// The same, with each project in place of its sources. Empty if there is no project.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub origin: Vec<String>,
    /// The folders of the projects that its tables come from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readme_sheets: Vec<Document>,
    pub tables: Vec<Table>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub companions: Vec<Table>,
    pub notes: Vec<Note>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remote_tables: Vec<Table>,
    /// By table name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<String, Link>,
    /// By table name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub in_place: BTreeMap<String, Vec<FileInPlace>>,
    /// By table name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub places: BTreeMap<String, Place>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied: Option<ServerSnapshot>,
    /// The size of the DuckDB file, which shows if that was cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database_bytes: Option<u64>,
}

impl Manifest {
    pub fn has_database_in(&self, folder: &Path) -> bool {
        let file = folder.join(DATABASE_FILE).metadata();
        file.is_ok_and(|file| {
            file.is_file() && self.database_bytes.is_none_or(|bytes| bytes == file.len())
        })
    }
}

/// The location of a table whose rows are outside the dataset's file. An address has no secrets.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    /// In S3, below the prefix `scope`. Queries read it as they do any other table.
    Lake {
        address: String,
        region: String,
        scope: String,
        select: String,
    },
    /// On a server that runs the queries itself, and knows the table as `name`.
    Remote {
        /// Whether its first rows must not be fetched to learn from, as where each query is billed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_unsampled: bool,
        address: String,
        engine: String,
        name: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DatasetKind {
    Bundled,
    Upload,
    Attached,
    Connector,
}

impl DatasetHandle {
    pub(crate) fn new(folder: PathBuf, mut manifest: Manifest, in_use: File, reused: bool) -> Self {
        let are_all_remote = manifest.tables.is_empty() && !manifest.remote_tables.is_empty();
        manifest.notes.splice(
            ..0,
            manifest
                .copied
                .iter()
                .filter(|_| reused)
                .map(|copied| copied.note(are_all_remote)),
        );
        Self {
            saved_as: None,
            reused,
            manifest: Arc::new(manifest),
            knowledge: Arc::default(),
            variant: String::new(),
            partial_samples: None,
            stored: Arc::new(Stored {
                folder,
                _in_use: in_use,
            }),
        }
    }

    pub(crate) fn named(self, name: &str) -> Self {
        Self {
            saved_as: Some(name.to_owned()),
            ..self
        }
    }

    /// Under the name that people know it by.
    #[must_use]
    pub fn renamed(mut self, name: &str) -> Self {
        name.clone_into(&mut Arc::make_mut(&mut self.manifest).name);
        self
    }

    /// With one more note, after any on its age.
    #[must_use]
    pub fn noting(mut self, note: Note) -> Self {
        let at = usize::from(self.age_note().is_some());
        Arc::make_mut(&mut self.manifest).notes.insert(at, note);
        self
    }

    /// Adds to the note on its age that the servers of these sources could not be reached.
    pub(crate) fn noting_unanswered(mut self, sources: &[&str]) -> Self {
        if !sources.is_empty() && self.age_note().is_some() {
            let text = &mut Arc::make_mut(&mut self.manifest).notes[0].text;
            *text += &format!(
                ", and the server of {} cannot be reached now",
                sources.join(", ")
            );
        }
        self
    }

    /// A stand-in, in which some remote tables are its own. The sandbox has to find their rows among its scratch tables.
    /// A sample of `most` rows is taken to lack some.
    #[must_use]
    pub fn with_samples(mut self, samples: Vec<Table>, most: u64) -> Self {
        let partial = samples.iter().filter(|sample| sample.rows == most);
        self.partial_samples = Some(partial.map(|sample| sample.name.clone()).collect());
        let manifest = Arc::make_mut(&mut self.manifest);
        for sample in samples {
            manifest
                .remote_tables
                .retain(|table| table.name != sample.name);
            manifest.links.remove(&sample.name);
            manifest.tables.push(sample);
        }
        self
    }

    /// What is learnt from samples must not be kept.
    pub fn has_samples(&self) -> bool {
        self.partial_samples.is_some()
    }

    /// Whether the table is a sample that lacks rows.
    pub fn is_partial(&self, table: &str) -> bool {
        self.partial_samples
            .iter()
            .flatten()
            .any(|name| name.eq_ignore_ascii_case(table))
    }

    /// With what people have written about it. `tables` are its own, and then its remote ones, as they describe them.
    #[must_use]
    pub fn annotated(
        mut self,
        mut tables: Vec<Table>,
        knowledge: Knowledge,
        notes: Vec<Note>,
    ) -> Self {
        let manifest = Arc::make_mut(&mut self.manifest);
        manifest.remote_tables = tables.split_off(manifest.tables.len());
        if tables != manifest.tables {
            self.variant = fingerprint(format!("{tables:?}"), 12);
        }
        manifest.tables = tables;
        manifest.notes.extend(notes);
        self.with_knowledge(knowledge)
    }

    #[must_use]
    pub fn with_knowledge(self, knowledge: Knowledge) -> Self {
        Self {
            knowledge: Arc::new(knowledge),
            ..self
        }
    }

    pub fn knowledge(&self) -> &Knowledge {
        &self.knowledge
    }

    /// Tells apart the ways in which one dataset's tables have been described, for caches. Empty for the stored way.
    pub fn variant(&self) -> &str {
        &self.variant
    }

    pub fn projects(&self) -> &[PathBuf] {
        &self.manifest.projects
    }

    pub fn readme_sheets(&self) -> &[Document] {
        &self.manifest.readme_sheets
    }

    pub fn name(&self) -> &str {
        self.saved_as().unwrap_or(&self.manifest.name)
    }

    pub fn saved_as(&self) -> Option<&str> {
        self.saved_as.as_deref()
    }

    /// The `DATA` arguments that give this dataset again, from any folder.
    pub fn origin(&self) -> Vec<String> {
        match &self.saved_as {
            Some(name) => vec![name.clone()],
            None if self.manifest.origin.is_empty() => self.sources().to_vec(),
            None => self.manifest.origin.clone(),
        }
    }

    /// Equal for two handles exactly when they hold the same load of the same sources.
    pub fn id(&self) -> &str {
        self.stored
            .folder
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }

    pub fn kind(&self) -> DatasetKind {
        self.manifest.kind
    }

    pub fn description(&self) -> &str {
        &self.manifest.description
    }

    /// Whether it holds the generated rows of the bundled dataset.
    pub fn is_synthetic(&self) -> bool {
        self.description().contains(SYNTHETIC)
    }

    pub fn sources(&self) -> &[String] {
        &self.manifest.sources
    }

    /// The files that its folders and globs had when it was made, if that is known.
    pub fn member_files(&self) -> Vec<PathBuf> {
        let listed = std::fs::read(self.stored.folder.join(MEMBERS_FILE)).unwrap_or_default();
        serde_json::from_slice(&listed).unwrap_or_default()
    }

    pub fn tables(&self) -> &[Table] {
        &self.manifest.tables
    }

    /// Tables such as `sales_by_file`, which repeat or sum up the rows of others. They are not among [`Self::tables`].
    pub fn companions(&self) -> &[Table] {
        &self.manifest.companions
    }

    /// All that a query can read.
    pub fn tables_and_companions(&self) -> impl Iterator<Item = &Table> {
        self.tables().iter().chain(self.companions())
    }

    /// A table or a companion.
    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables_and_companions()
            .find(|table| table.name.eq_ignore_ascii_case(name))
    }

    pub fn notes(&self) -> &[Note] {
        &self.manifest.notes
    }

    /// The tables that only their own server can query. They are not among [`Self::tables`]. Their types are the
    /// server's, and `rows` is its estimate, or 0.
    pub fn remote_tables(&self) -> &[Table] {
        &self.manifest.remote_tables
    }

    pub fn remote_table(&self, name: &str) -> Option<&Table> {
        self.remote_tables()
            .iter()
            .find(|table| table.name.eq_ignore_ascii_case(name))
    }

    /// `None` for a table whose rows are in the dataset's file.
    pub fn link(&self, table: &str) -> Option<&Link> {
        self.links().get(table)
    }

    pub fn links(&self) -> &BTreeMap<String, Link> {
        &self.manifest.links
    }

    /// Whether the table has no rows of its own, but reads them from files or from S3.
    pub fn is_view(&self, table: &str) -> bool {
        self.link(table).is_some() || self.manifest.in_place.contains_key(table)
    }

    pub fn files_in_place(&self) -> impl Iterator<Item = &FileInPlace> {
        self.manifest.in_place.values().flatten()
    }

    /// Fails if its tables no longer have the rows that were loaded.
    pub fn check_unchanged(&self) -> Result<()> {
        self.files_in_place()
            .try_for_each(FileInPlace::check_unchanged)
    }

    /// The error of `sql`, in plain words if it comes from a damaged file that is read in place.
    pub fn explain_damage(&self, sql: &str, error: Error) -> Error {
        let sql = sql.to_lowercase();
        let tables = self.manifest.in_place.iter();
        let mentioned = tables.filter(|(table, _)| sql.contains(&table.to_lowercase()));
        in_place::explain_damage(mentioned.flat_map(|(_, files)| files), error)
    }

    /// For those who keep it.
    pub(crate) fn check_is_copy(&self) -> Result<()> {
        self.files_in_place().next().map_or(Ok(()), |file| {
            let error = Error::new("it was read in place, so the dataset cannot stand alone");
            Err(error
                .hint("load a copy.")
                .next_step(NextStep::Copy)
                .reading(file.path()))
        })
    }

    /// `None` for a table that is not from a subfolder, or that an older dabble loaded.
    pub fn place(&self, table: &str) -> Option<&Place> {
        self.manifest.places.get(table)
    }

    /// The note that says how old a cached copy of a server is.
    pub fn age_note(&self) -> Option<&Note> {
        self.notes()
            .first()
            .filter(|_| self.reused && self.manifest.copied.is_some())
    }

    /// Whether the store had it already, so that no source was read.
    pub fn was_cached(&self) -> bool {
        self.reused
    }

    /// Where caches that derive from this dataset belong; they are removed with it.
    pub fn folder(&self) -> &Path {
        &self.stored.folder
    }

    pub fn database(&self) -> PathBuf {
        self.stored.folder.join(DATABASE_FILE)
    }
}

impl Link {
    pub fn address(&self) -> &str {
        let (Self::Lake { address, .. } | Self::Remote { address, .. }) = self;
        address
    }
}

impl fmt::Display for DatasetKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bundled => "bundled",
            Self::Upload => "upload",
            Self::Attached => "attached",
            Self::Connector => "connector",
        })
    }
}
