use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::store::Copied;

pub(crate) const DATABASE_FILE: &str = "data.duckdb";

/// One loaded dataset. It never changes, and the store does not remove its files while a handle lives.
#[derive(Debug, Clone)]
pub struct DatasetHandle {
    saved_as: Option<String>,
    reused: bool,
    stored: Arc<Stored>,
}

#[derive(Debug)]
struct Stored {
    folder: PathBuf,
    manifest: Manifest,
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
    pub tables: Vec<Table>,
    pub notes: Vec<Note>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remote_tables: Vec<Table>,
    /// By table name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<String, Link>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied: Option<Copied>,
}

/// Where the rows are of a table that is not in the dataset's file. An address has no secrets.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    /// In S3, below the prefix `scope`. Queries read it as they do any other table.
    Lake { address: String, region: String, scope: String, select: String },
    /// On a server that runs the queries itself, and knows the table as `name`.
    Remote { address: String, engine: String, name: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DatasetKind {
    Bundled,
    Upload,
    Attached,
    Connector,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    /// The alias of the source that it came from.
    pub source: String,
    pub rows: u64,
    pub columns: Vec<Column>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub primary_key: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub foreign_keys: Vec<ForeignKey>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// DuckDB's name for the type.
    #[serde(rename = "type")]
    pub data_type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub table: String,
    pub references: Vec<String>,
}

/// Something that a load converted, guessed or left out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// The table, or else the source's alias.
    pub about: String,
    pub text: String,
}

impl DatasetHandle {
    pub(crate) fn new(folder: PathBuf, mut manifest: Manifest, in_use: File, reused: bool) -> Self {
        manifest.notes.splice(..0, manifest.copied.iter().filter(|_| reused).map(Copied::note));
        Self { saved_as: None, reused, stored: Arc::new(Stored { folder, manifest, _in_use: in_use }) }
    }

    pub(crate) fn named(self, name: &str) -> Self {
        Self { saved_as: Some(name.to_owned()), ..self }
    }

    pub fn name(&self) -> &str {
        self.saved_as().unwrap_or(&self.stored.manifest.name)
    }

    pub fn saved_as(&self) -> Option<&str> {
        self.saved_as.as_deref()
    }

    /// The `DATA` arguments that give this dataset again, from any folder.
    pub fn origin(&self) -> Vec<String> {
        self.saved_as.clone().map_or_else(|| self.sources().to_vec(), |name| vec![name])
    }

    /// Equal for two handles exactly when they hold the same load of the same sources.
    pub fn id(&self) -> &str {
        self.stored.folder.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn kind(&self) -> DatasetKind {
        self.stored.manifest.kind
    }

    pub fn description(&self) -> &str {
        &self.stored.manifest.description
    }

    /// Whether it holds the generated rows of the bundled dataset.
    pub fn is_synthetic(&self) -> bool {
        self.description().contains(crate::source::pkdd::SYNTHETIC)
    }

    pub fn sources(&self) -> &[String] {
        &self.stored.manifest.sources
    }

    pub fn tables(&self) -> &[Table] {
        &self.stored.manifest.tables
    }

    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables().iter().find(|table| table.name.eq_ignore_ascii_case(name))
    }

    pub fn notes(&self) -> &[Note] {
        &self.stored.manifest.notes
    }

    /// The tables that only their own server can query. They are not among [`Self::tables`]. Their types are the
    /// server's, and `rows` is its estimate, or 0.
    pub fn remote_tables(&self) -> &[Table] {
        &self.stored.manifest.remote_tables
    }

    pub fn remote_table(&self, name: &str) -> Option<&Table> {
        self.remote_tables().iter().find(|table| table.name.eq_ignore_ascii_case(name))
    }

    /// `None` for a table whose rows are in the dataset's file.
    pub fn link(&self, table: &str) -> Option<&Link> {
        self.links().get(table)
    }

    pub(crate) fn links(&self) -> &BTreeMap<String, Link> {
        &self.stored.manifest.links
    }

    /// The note that says how old a cached copy of a server is.
    pub fn age_note(&self) -> Option<&Note> {
        self.notes().first().filter(|_| self.reused && self.stored.manifest.copied.is_some())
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

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name))
    }
}

impl Column {
    pub fn new(name: impl Into<String>, data_type: impl Into<String>) -> Self {
        Self { name: name.into(), data_type: data_type.into(), description: None }
    }

    pub fn is_integer(&self) -> bool {
        let signed = self.data_type.strip_prefix('U').unwrap_or(&self.data_type);
        matches!(signed, "TINYINT" | "SMALLINT" | "INTEGER" | "BIGINT" | "HUGEINT" | "BIGNUM")
    }

    pub fn is_number(&self) -> bool {
        let decimal = self.data_type.starts_with("DECIMAL") && self.data_type.ends_with(')');
        self.is_integer() || decimal || matches!(self.data_type.as_str(), "FLOAT" | "DOUBLE")
    }

    /// A date, with or without a time of day.
    pub fn is_moment(&self) -> bool {
        self.data_type == "DATE" || (self.data_type.starts_with("TIMESTAMP") && !self.data_type.ends_with(']'))
    }

    /// A time of day or an interval.
    pub fn is_duration(&self) -> bool {
        matches!(self.data_type.as_str(), "TIME" | "INTERVAL")
    }

    pub fn is_text(&self) -> bool {
        self.data_type == "VARCHAR" || (self.data_type.starts_with("ENUM(") && self.data_type.ends_with(')'))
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

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.about, self.text)
    }
}
