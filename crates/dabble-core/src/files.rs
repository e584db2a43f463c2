//! Files and folders that are either whole or absent, whatever happens to the process.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{At, Error, ErrorKind, Result};

/// A private temporary folder. One whose process was killed is removed by the next that is made beside it.
#[derive(Debug)]
pub struct WorkDir {
    path: PathBuf,
    _held: File,
}

impl WorkDir {
    pub fn create(parent: &Path, prefix: &str) -> Result<Self> {
        create_private(parent)?;
        sweep(parent, prefix);
        loop {
            let path = parent.join(format!(
                "{prefix}{}",
                &uuid::Uuid::new_v4().simple().to_string()[..12]
            ));
            fs::DirBuilder::new()
                .mode(0o700)
                .create(&path)
                .writing(&path)?;
            // Another process may sweep it away before it is locked.
            let Ok(held) = File::open(&path) else {
                continue;
            };
            held.lock().writing(&path)?;
            if is_at(&held, &path) {
                return Ok(Self { path, _held: held });
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for WorkDir {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.path);
    }
}

/// Removes the work folders that no process holds, and returns the bytes freed.
pub fn sweep(parent: &Path, prefix: &str) -> u64 {
    let abandoned = |path: &Path| {
        File::open(path)
            .ok()
            .filter(|folder| folder.try_lock().is_ok())
    };
    let mut freed = 0;
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(prefix)
            && entry.file_type().is_ok_and(|t| t.is_dir());
        if is_ours && let Some(_held) = abandoned(&entry.path()) {
            let size = size_of(&entry.path());
            freed += fs::remove_dir_all(entry.path()).map_or(0, |()| size);
        }
    }
    freed
}

/// A small text file that a person may have saved: UTF-8, or what its byte order mark says.
pub fn read_text(path: &Path) -> std::io::Result<String> {
    Ok(encoding_rs::UTF_8
        .decode(&std::fs::read(path)?)
        .0
        .into_owned())
}

/// The same, for a file in which no character may be lost.
pub fn read_exact_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path)?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    match text
        .lines()
        .position(|line| has_errors && line.contains(char::REPLACEMENT_CHARACTER))
    {
        Some(at) => {
            Err(Error::new(format!("line {} is not UTF-8", at + 1)).hint("save the file as UTF-8."))
        }
        None => Ok(text.into_owned()),
    }
}

/// The store holds copies of private data, so its folders are for their owner alone.
pub fn create_private(folder: &Path) -> Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .writing(folder)
}

/// In lower case, and empty if there is none.
pub fn extension(path: impl AsRef<Path>) -> String {
    path.as_ref()
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// The names in a folder that end in `suffix`, without it and sorted. There are none if it cannot be read.
pub fn stems(folder: &Path, suffix: &str) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut stems =
        Vec::from_iter(entries.filter_map(|entry| {
            Some(entry.file_name().to_str()?.strip_suffix(suffix)?.to_owned())
        }));
    stems.sort();
    stems
}

/// Whether the open file is still the one at `path`.
pub fn is_at(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), path.metadata()), (Ok(a), Ok(b)) if (a.dev(), a.ino()) == (b.dev(), b.ino()))
}

pub fn size_of(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => path
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|e| size_of(&e.path()))
            .sum(),
        Ok(found) => found.len(),
        Err(_) => 0,
    }
}

/// Replaces a file in one step, making its folder if need be.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private(folder)?;
    let mut file = tempfile::Builder::new()
        .prefix(".")
        .tempfile_in(folder)
        .writing(path)?;
    file.write_all(content)
        .and_then(|()| file.as_file().sync_data())
        .writing(path)?;
    file.persist(path)
        .map(drop)
        .map_err(|failed| failed.error)
        .writing(path)
}

/// Replaces a file of the user's, behind any link and with the permissions that it had.
pub fn replace_text(path: &Path, text: &str) -> Result<()> {
    let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let permissions = path.metadata().map(|found| found.permissions());
    write_atomically(path, text.as_bytes())?;
    permissions
        .map_or(Ok(()), |permissions| fs::set_permissions(path, permissions))
        .writing(path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, &serde_json::to_vec_pretty(value)?)
}

/// Reads a JSON file of ours whose `version` is at most `newest`. `None` if there is no such file.
pub fn read_versioned<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let content = match fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        content => content.reading(path)?,
    };
    let damaged = |error| {
        Error::new(format!("it is damaged ({error})"))
            .hint("remove it, and make it again.")
            .reading(path)
    };
    if serde_json::from_slice::<Versioned>(&content)
        .map_err(damaged)?
        .version
        > newest
    {
        return Err(Error::of(ErrorKind::Newer, "a newer dabble wrote it")
            .hint("upgrade dabble.")
            .reading(path));
    }
    serde_json::from_slice(&content).map(Some).map_err(damaged)
}

/// Whether this could safely be the name of a file.
pub fn is_name(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

/// Refuses a name that could not safely be a file's.
pub fn check_name(name: &str, what: &str) -> Result<()> {
    if is_name(name) {
        return Ok(());
    }
    Err(Error::of(
        ErrorKind::Usage,
        format!("{name:?} cannot be the name of {what}"),
    )
    .hint("use up to 100 letters, digits, `_`, `-` and `.`, and start with a letter or digit."))
}
