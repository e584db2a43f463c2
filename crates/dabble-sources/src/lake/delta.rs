//! Fetches what one version of a Delta table needs: the end of its log, and then the files that the log names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use dabble_core::Result;
use serde::Deserialize;

use super::bucket::Object;
use super::selection::{Branch, Member};
use crate::tree::Entry;
use crate::tree::names::{DELTA_LOG, delta_version, extension};

const LAST_CHECKPOINT: &str = "_last_checkpoint";

#[derive(Deserialize)]
struct Checkpoint {
    version: u64,
}

/// `fetch` puts objects below `copy`.
pub(super) fn fetch<'a>(
    table: &'a Branch,
    copy: &Path,
    version: Option<u64>,
    mut fetch: impl FnMut(&[&'a Object]) -> Result<()>,
) -> Result<()> {
    let root = table.delta_table.clone().unwrap_or_default();
    let mut fetch_where = |is_wanted: &dyn Fn(&Path) -> bool| {
        let is_wanted =
            |member: &&Member| member.relative().strip_prefix(&root).is_ok_and(is_wanted);
        // An empty object stands for a folder.
        let objects = table
            .members
            .iter()
            .filter(is_wanted)
            .map(|member| &member.object);
        fetch(&Vec::from_iter(objects.filter(|object| {
            object.size > 0 || extension(&object.key) == "json"
        })))
    };

    let pointer = Path::new(DELTA_LOG).join(LAST_CHECKPOINT);
    fetch_where(&|file| file == pointer)?;
    let first = last_checkpoint(&copy.join(&pointer))
        .filter(|checkpoint| version.is_none_or(|version| version >= *checkpoint))
        .unwrap_or(0);
    fetch_where(&|file| {
        file.starts_with(DELTA_LOG)
            && file != pointer
            && file
                .strip_prefix(DELTA_LOG)
                .ok()
                .and_then(delta_version)
                .is_none_or(|own| own >= first)
    })?;

    let data: HashSet<_> = data_files(copy, version)?.into_iter().collect();
    let is_deletion_vector = |file: &Path| extension(file) == "bin" && !file.starts_with(DELTA_LOG);
    fetch_where(&|file| data.contains(file) || is_deletion_vector(file))
}

#[cfg(feature = "delta")]
fn data_files(copy: &Path, version: Option<u64>) -> Result<Vec<PathBuf>> {
    crate::files::delta::data_files(copy, version)
}

/// The table is refused when it is opened.
#[cfg(not(feature = "delta"))]
fn data_files(_: &Path, _: Option<u64>) -> Result<Vec<PathBuf>> {
    Ok(Vec::new())
}

fn last_checkpoint(pointer: &Path) -> Option<u64> {
    let checkpoint: Checkpoint = serde_json::from_slice(&std::fs::read(pointer).ok()?).ok()?;
    Some(checkpoint.version)
}
