//! The name under which DuckDB reads a Parquet file.

use std::path::{Path, PathBuf};

use dabble_core::sql::literal;
use dabble_core::{At, Result};
use dabble_store::load::Job;

/// Smaller files are copied: that takes no time, and a query over thousands of them would have to open each.
const IN_PLACE_BYTES: u64 = 1 << 20;

pub(super) struct Location {
    path: PathBuf,
    bytes: u64,
    /// Whether it is the file's own path, and may be stored.
    lasts: bool,
}

impl Location {
    pub fn of(file: &Path, job: &Job<'_>) -> Result<Self> {
        let path = std::path::absolute(file)?;
        let canonical = path.canonicalize()?;
        let bytes = canonical.metadata()?.len();
        // DuckDB would take such a name for a pattern.
        let is_plain = path
            .to_str()
            .is_some_and(|text| !text.contains(['*', '?', '[', '\\']));
        if is_plain && job.may_read_in_place(&canonical) {
            return Ok(Self {
                path,
                bytes,
                lasts: true,
            });
        }
        let link = job.temp_path();
        std::os::unix::fs::symlink(path, &link).writing(&link)?;
        Ok(Self {
            path: link,
            bytes,
            lasts: false,
        })
    }

    /// What `read_parquet` is given.
    pub fn pattern(&self) -> String {
        let path = self.path.to_string_lossy();
        literal(&if self.lasts {
            path.into_owned()
        } else {
            glob::Pattern::escape(&path)
        })
    }

    /// What follows `key=` in the last folder that is named so.
    pub fn folder_value(&self, key: &str) -> Option<&str> {
        let (_, after) = self.path.to_str()?.rsplit_once(&format!("/{key}="))?;
        after.split('/').next()
    }

    /// What it then says that a row's file is.
    pub fn name(&self) -> String {
        literal(&self.path.to_string_lossy())
    }
}

/// The files of a table, if a view of them will do.
pub(super) fn in_place<'a>(
    files: impl Iterator<Item = &'a Location> + Clone,
) -> Option<Vec<PathBuf>> {
    let paths: Vec<_> = files
        .clone()
        .map(|file| file.lasts.then(|| file.path.clone()))
        .collect::<Option<_>>()?;
    let bytes: u64 = files.map(|file| file.bytes).sum();
    (bytes >= IN_PLACE_BYTES * paths.len() as u64).then_some(paths)
}
