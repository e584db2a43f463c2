//! What is slow to work out and is kept beside a dataset. All of it can be made again, so no failure here is an error.

use dabble_core::text::fingerprint;
use dabble_core::{Result, write_json};
use dabble_store::DatasetHandle;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What `folder` has under `key`, or else what `make` gives. Its errors are not kept.
pub(crate) fn cached<T: Serialize + DeserializeOwned>(
    dataset: &DatasetHandle,
    folder: &str,
    key: &str,
    make: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let file = dataset
        .folder()
        .join(format!("{folder}/{}.json", fingerprint(key, 24)));
    let kept = std::fs::read(&file).ok();
    if let Some(value) = kept.and_then(|json| serde_json::from_slice(&json).ok()) {
        return Ok(value);
    }
    let value = make()?;
    _ = write_json(&file, &value);
    Ok(value)
}
