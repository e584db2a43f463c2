//! MongoDB dumps: folders, single `.bson` files and archives.

mod archive;
mod documents;
#[cfg(feature = "mongodb")]
mod live;
mod values;

use std::path::{Path, PathBuf};

use dabble_core::text::{percent_decoded, some_of};
use dabble_core::{At, Result};
use dabble_store::DatasetKind;
use dabble_store::load::{Identity, Loader, PIECE_BYTES, Reader};
#[cfg(feature = "mongodb")]
pub(super) use live::SERVER;
pub(super) use values::cell_of;

use self::documents::Documents;
use crate::fields::{self, Records};
use crate::kind::FileKind;
use crate::{tree, unpack};

pub(super) const ARCHIVE: FileKind = FileKind {
    plural: "MongoDB dumps",
    matches_header: |head| head.starts_with(&archive::MAGIC),
    open: |path, options| {
        options.accept_only(&[], "a MongoDB archive")?;
        Ok(Box::new(Dump::archive(path)))
    },
};

pub(super) const COLLECTION: FileKind = FileKind {
    plural: "MongoDB dumps",
    matches_header: documents::looks_like_bson,
    open: |path, options| {
        options.accept_only(&[], "a BSON file")?;
        Ok(Box::new(Dump::collection(path)))
    },
};

pub(super) struct Dump {
    path: PathBuf,
    form: Form,
}

#[derive(Debug)]
enum Form {
    Folder(Vec<PathBuf>),
    Collection,
    Archive,
}

struct Collection {
    database: String,
    name: String,
    /// Its documents, or `None` for a view.
    file: Option<PathBuf>,
}

/// Whether the files are mongodump's. An empty collection has no content to tell by, so names decide.
pub(super) fn is_dump(files: &[PathBuf]) -> bool {
    files
        .iter()
        .any(|file| collection_name(file, ".bson").is_some())
}

fn collection_name(file: &Path, suffix: &str) -> Option<String> {
    let name = file.file_name()?.to_string_lossy();
    let unpacked = name
        .strip_suffix(".gz")
        .or(name.strip_suffix(".zst"))
        .unwrap_or(&name);
    unpacked.strip_suffix(suffix).map(percent_decoded)
}

impl Dump {
    pub fn folder(path: &Path, files: Vec<PathBuf>) -> Self {
        Self {
            path: path.to_owned(),
            form: Form::Folder(files),
        }
    }

    pub fn collection(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            form: Form::Collection,
        }
    }

    pub fn archive(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            form: Form::Archive,
        }
    }

    fn list_folder(&self, files: &[PathBuf], loader: &mut Loader<'_>) -> Result<Vec<Collection>> {
        let mut collections = Vec::new();
        let mut others = Vec::new();
        let database = |file: &Path| {
            let folder = file
                .parent()
                .and_then(|folder| folder.strip_prefix(&self.path).ok());
            folder
                .and_then(Path::file_name)
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        for file in files {
            if let Some(name) = collection_name(file, ".bson") {
                collections.push(Collection {
                    database: database(file),
                    name,
                    file: Some(file.clone()),
                });
            } else if let Some(name) = collection_name(file, ".metadata.json") {
                let metadata = serde_json::from_slice(&unpack::head(file, 1 << 20).reading(file)?);
                if metadata.is_ok_and(|metadata: serde_json::Value| {
                    metadata["options"]["viewOn"].is_string()
                }) {
                    collections.push(Collection {
                        database: database(file),
                        name,
                        file: None,
                    });
                }
            } else if tree::names::stem(file) != "prelude" {
                others.push(
                    file.strip_prefix(&self.path)
                        .unwrap_or(file)
                        .display()
                        .to_string(),
                );
            }
        }
        if !others.is_empty() {
            loader.note(format!(
                "left out, as no part of the MongoDB dump: {}",
                some_of(&others, 5)
            ));
        }
        Ok(collections)
    }
}

impl Reader for Dump {
    fn identity(&self) -> Identity {
        Identity::of("mongodb dump")
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Attached
    }

    fn path(&self) -> &Path {
        &self.path
    }

    fn files(&self) -> Vec<PathBuf> {
        match &self.form {
            Form::Folder(files) => files.clone(),
            Form::Collection | Form::Archive => vec![self.path.clone()],
        }
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let mut collections = match &self.form {
            Form::Collection => return load_collection(loader, Vec::new(), &self.path),
            Form::Folder(files) => self.list_folder(files, loader)?,
            Form::Archive => archive::split(&self.path, loader.job())?,
        };
        let has_databases = collections
            .iter()
            .any(|collection| !collection.database.is_empty());
        let mut skipped = Vec::new();
        collections.retain(|collection| {
            let why = collection.why_skipped(has_databases);
            let dot = if collection.database.is_empty() {
                ""
            } else {
                "."
            };
            skipped.extend(
                why.map(|why| format!("{}{dot}{} ({why})", collection.database, collection.name)),
            );
            why.is_none()
        });
        if !skipped.is_empty() {
            loader.note(format!("skipped {}", some_of(&skipped, 20)));
        }
        let several = collections
            .iter()
            .any(|collection| collection.database != collections[0].database);
        for Collection {
            database,
            name,
            file,
        } in collections
        {
            let path = if several && !database.is_empty() {
                vec![database, name]
            } else {
                vec![name]
            };
            let Some(file) = file else { continue };
            load_collection(loader, path.clone(), &file).map_err(|error| match self.form {
                Form::Archive => error.at(format_args!("collection {}", path.join("."))),
                _ => error.reading(&file),
            })?;
        }
        Ok(())
    }
}

impl Collection {
    fn why_skipped(&self, has_databases: bool) -> Option<&'static str> {
        match (self.database.as_str(), self.name.as_str()) {
            _ if self.file.is_none() => Some("a view: the dump holds no documents for it"),
            ("", "oplog") if has_databases => {
                Some("writes made during the dump, which are not replayed")
            }
            // Its documents are data, if packed into buckets.
            (_, name) if name.starts_with("system.buckets.") => None,
            ("config" | "local", _) => Some("a system collection"),
            (_, name) if name.starts_with("system.") || name.starts_with("$admin.") => {
                Some("a system collection")
            }
            _ => None,
        }
    }
}

fn load_collection(loader: &mut Loader<'_>, path: Vec<String>, file: &Path) -> Result<()> {
    // Any other fault shows better in the documents themselves.
    unpack::reject_git_lfs_pointer(
        &unpack::head(file, unpack::LFS_POINTER.len() as u64).unwrap_or_default(),
    )?;
    let is_series = path
        .last()
        .is_some_and(|name| name.starts_with("system.buckets."));
    let records = BsonFile(unpack::decompressed(file, loader.job())?);
    let staged = fields::load(loader, path, &records, "_id")?;
    if is_series {
        staged.notes.push(
            "a time series, in MongoDB's buckets; mongoexport gives one row per measurement"
                .to_owned(),
        );
    }
    Ok(())
}

struct BsonFile(PathBuf);

impl Records for BsonFile {
    type Piece = Documents<std::io::Empty>;

    fn split(&self, take: &mut dyn FnMut(Self::Piece) -> Result<()>) -> Result<()> {
        let mut documents = Documents::new(std::fs::File::open(&self.0)?);
        while let Some(piece) = documents.split_off(PIECE_BYTES)? {
            take(piece)?;
        }
        Ok(())
    }

    fn read(&self, mut documents: Self::Piece, out: &mut impl fields::Fields) -> Result<()> {
        let mut scratch = Vec::new();
        loop {
            let start = documents.offset();
            let Some(document) = documents.next()? else {
                return Ok(());
            };
            values::read_fields(document, &mut scratch, out)
                .map_err(|error| documents::in_document(error, start))?;
            out.end_record()?;
        }
    }
}
