//! All that a score depends on. A stopped run is taken up only by a run with an equal setup.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;
use std::time::UNIX_EPOCH;

use dabble_core::text::fingerprint;
use serde::{Deserialize, Serialize};

/// A digest for each part, so that a difference can be named and no address or path is stored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setup(BTreeMap<String, String>);

impl Setup {
    pub fn with(mut self, part: &str, value: impl Debug) -> Self {
        self.0
            .insert(part.to_owned(), fingerprint(format!("{value:?}"), 24));
        self
    }

    pub fn differences(&self, other: &Self) -> Vec<&str> {
        self.0
            .iter()
            .filter(|(part, digest)| other.0.get(*part) != Some(digest))
            .map(|(part, _)| &**part)
            .collect()
    }
}

/// A file's size and the time of its last change.
pub(crate) fn stamp(path: &Path) -> Option<(u64, u128)> {
    let found = path.metadata().ok()?;
    Some((
        found.len(),
        found
            .modified()
            .ok()?
            .duration_since(UNIX_EPOCH)
            .ok()?
            .as_nanos(),
    ))
}
