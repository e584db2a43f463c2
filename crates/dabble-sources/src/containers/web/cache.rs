//! Downloads that are kept for as long as their server says that they are unchanged.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dabble_core::text::fingerprint;
use dabble_core::{Result, create_private, write_json};
use dabble_store::Store;
use reqwest::header::{ETAG, LAST_MODIFIED};
use reqwest::{Response, Url};
use serde::{Deserialize, Serialize};

use crate::containers::spool::Spool;

/// The place of one URL among the fetched objects.
pub(super) struct Cache {
    folder: PathBuf,
    record: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Known {
    pub validators: Validators,
    /// Of the content, whose file has this name.
    pub digest: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Validators {
    /// A hash of the URL that they are from, without its query. A redirect may lead to another file by now.
    pub place: String,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

pub(super) fn place_of(url: &Url) -> String {
    fingerprint(format!("{}{}", url.authority(), url.path()), 32)
}

impl Cache {
    pub fn of(url: &Url, user: Option<&str>, store: &Store) -> Self {
        let folder = store.object_cache();
        let key = fingerprint(format!("{url} {user:?}"), 32);
        Self {
            record: folder.join(format!("{key}.json")),
            folder,
        }
    }

    /// Links the last download to `path`, where no pruning can take it away.
    pub fn link_to(&self, path: &Path) -> Option<Known> {
        let known: Known = serde_json::from_slice(&fs::read(&self.record).ok()?).ok()?;
        fs::hard_link(self.folder.join(&known.digest), path).ok()?;
        // The time of last use decides what the cache drops first.
        for used in [path, &self.record] {
            _ = fs::File::open(used).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(known)
    }

    /// Does nothing if there would be no way to ask whether the file has changed.
    pub fn keep(&self, spool: &Spool, response: &Response) -> Result<()> {
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let validators = Validators {
            place: place_of(response.url()),
            etag: header(ETAG),
            last_modified: header(LAST_MODIFIED),
        };
        if validators.etag.is_none() && validators.last_modified.is_none() {
            return Ok(());
        }
        create_private(&self.folder)?;
        _ = fs::hard_link(&spool.file, self.folder.join(&spool.digest));
        let known = Known {
            validators,
            digest: spool.digest.clone(),
        };
        write_json(&self.record, &known)
    }
}
