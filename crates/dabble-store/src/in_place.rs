//! Files that a dataset's views read where they are, and that must therefore stay as they were.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dabble_core::sql::path_literal;
use dabble_core::text::some_of;
use dabble_core::{Error, NextStep, Result};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileInPlace {
    path: PathBuf,
    state: Option<String>,
}

impl FileInPlace {
    pub(crate) fn now(path: PathBuf) -> Self {
        Self {
            state: state_of(&path),
            path,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn check_unchanged(&self) -> Result<()> {
        let cause = match state_of(&self.path) {
            state if state == self.state => return Ok(()),
            Some(_) => "it has changed since it was loaded",
            None => "it is gone or empty since it was loaded",
        };
        Err(Error::new(cause)
            .hint("load it again. A large Parquet file is read where it is; a saved dataset has a copy of its own.")
            .reading(&self.path))
    }
}

/// A load reads only the footers of these files, so a query is the first to meet a damaged page. DuckDB then tells what
/// its decoder met, and not always where.
pub(crate) fn explain_damage<'a>(
    files: impl Iterator<Item = &'a FileInPlace>,
    error: Error,
) -> Error {
    let said = error.message.lines().next().unwrap_or_default();
    let files: Vec<_> = files.map(|file| file.path.display().to_string()).collect();
    let named = files.iter().find(|file| said.contains(*file));
    let is_from_decoder = said.starts_with("Invalid Error")
        || (said.starts_with("Invalid Input Error") && named.is_some());
    let which = match (named, &files[..]) {
        _ if !is_from_decoder || files.is_empty() => return error,
        (Some(file), _) | (_, [file]) => file.clone(),
        _ => format!("one of {}", some_of(&files, 3)),
    };
    Error::new(format!("{which} is damaged ({said})")).hint("copy or export it again. A load that copies checks every page, and leaves such a file out of a folder.")
.next_step(NextStep::Copy)
}

/// SQL that lets a DuckDB without file access still read these.
pub fn allow_paths<'a>(files: impl IntoIterator<Item = &'a Path>) -> String {
    let paths: Vec<_> = files.into_iter().map(path_literal).collect();
    format!("SET allowed_paths = [{}]", paths.join(", "))
}

/// What differs after any edit. `None` for a file that is missing or empty.
pub(crate) fn state_of(path: &Path) -> Option<String> {
    let file = path.metadata().ok().filter(|file| file.len() > 0)?;
    // The change time shows an edit that kept the size and put the modification time back.
    Some(format!(
        "{} {}.{} {}.{}",
        file.len(),
        file.mtime(),
        file.mtime_nsec(),
        file.ctime(),
        file.ctime_nsec()
    ))
}
