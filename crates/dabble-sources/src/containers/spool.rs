//! A stream that was saved to a file, and is known by its content.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dabble_core::{At, Error, Result, WorkDir};
use dabble_store::load::{Identity, Input, Job, Loader, Members, Reader};
use dabble_store::{DatasetKind, LoadOptions};
use sha2::{Digest, Sha256};

use super::instead_of;
use crate::Options;

/// The file lasts for as long as this or a clone of it does.
#[derive(Debug, Clone)]
pub(super) struct Spool {
    _folder: Arc<WorkDir>,
    pub file: PathBuf,
    pub digest: String,
}

/// Writes a spool.
pub(super) struct Spooler<'a> {
    folder: WorkDir,
    path: PathBuf,
    file: File,
    hash: Sha256,
    bytes: u64,
    options: &'a LoadOptions,
}

/// A spool as a source.
pub(super) struct Spooled {
    pub spool: Spool,
    /// What messages call it.
    pub shown: PathBuf,
    pub kind: DatasetKind,
    pub options: Options,
    /// What starts the options in its name.
    pub options_mark: char,
    pub notes: Vec<String>,
}

impl Spool {
    pub fn new(folder: WorkDir, file: PathBuf, digest: String) -> Self {
        Self {
            _folder: Arc::new(folder),
            file,
            digest,
        }
    }
}

impl<'a> Spooler<'a> {
    pub const WAY_OUT: &'static str = "save it to a file, and load that.";

    /// `name` is that of the file, whose extension may help to tell its format.
    pub fn new(folder: WorkDir, name: &str, options: &'a LoadOptions) -> Result<Self> {
        let path = folder.path().join(name);
        Ok(Self {
            file: File::create(&path).writing(&path)?,
            folder,
            path,
            hash: Sha256::new(),
            bytes: 0,
            options,
        })
    }

    pub fn write(&mut self, chunk: &[u8]) -> Result<()> {
        self.bytes += chunk.len() as u64;
        self.options.live.check_size(self.bytes, Self::WAY_OUT)?;
        self.hash.update(chunk);
        self.file.write_all(chunk).writing(&self.path)?;
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        Job::new(self.options, self.folder.path()).report(&name, 0, self.bytes)
    }

    pub fn finish(self) -> Spool {
        Spool::new(self.folder, self.path, hex::encode(self.hash.finalize()))
    }
}

impl Reader for Spooled {
    fn identity(&self) -> Identity {
        Identity::of("stream")
            .with("content", &self.spool.digest)
            .with("options", self.options.identity())
    }

    fn path(&self) -> &Path {
        &self.shown
    }

    fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn kind(&self) -> DatasetKind {
        self.kind
    }

    fn expires(&self) -> bool {
        false
    }

    fn unpack(&self, input: &Input, _: &Job<'_>) -> Result<Option<Members>> {
        let rewordings = [
            instead_of(&self.spool.file, &self.shown),
            ("`?".to_owned(), format!("`{}", self.options_mark)),
        ];
        let mut members = super::members(input, &self.spool.file, &self.options, &rewordings)?;
        let notes = self
            .notes
            .iter()
            .map(|text| dabble_core::Note::new(&input.alias, text));
        members.notes.extend(notes);
        Ok(Some(members))
    }

    fn read(&self, _: &mut Loader<'_>) -> Result<()> {
        Err(Error::new("it is a stream").hint(Spooler::WAY_OUT))
    }
}
