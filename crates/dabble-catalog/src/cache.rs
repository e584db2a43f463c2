//! What the catalog keeps beside a dataset. All of it can be worked out again, so no failure here is an error.

use std::path::PathBuf;

use dabble_core::{read_versioned, write_atomically};
use dabble_store::DatasetHandle;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Raise it whenever a stored type or the way that it is computed changes.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    content: T,
}

pub(crate) fn read<T: DeserializeOwned>(dataset: &DatasetHandle, name: &str) -> Option<T> {
    let stored: Stored<T> = read_versioned(&path(dataset, name)?, VERSION).ok()??;
    (stored.version == VERSION).then_some(stored.content)
}

pub(crate) fn write<T: Serialize>(dataset: &DatasetHandle, name: &str, content: &T) {
    if let Some(path) = path(dataset, name)
        && let Ok(json) = serde_json::to_vec(&Stored {
            version: VERSION,
            content,
        })
    {
        _ = write_atomically(&path, &json);
    }
}

fn path(dataset: &DatasetHandle, name: &str) -> Option<PathBuf> {
    // Keys and descriptions change the grain, the joins and the families, and all of those are kept here.
    let file = format!("catalog{}/{name}.json", dataset.variant());
    (!dataset.has_samples()).then(|| dataset.folder().join(file))
}
