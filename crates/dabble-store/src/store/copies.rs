//! Copies of servers, which expire, and the objects and downloads that were fetched.
//!
//! A stored dataset never changes, so each new copy of a server has an id of its own: the key, then the time.

use std::path::PathBuf;
use std::time::Duration;

use dabble_core::Result;

use super::Store;
use crate::copied::now_millis;
use crate::load::{LoginCheck, Plan};
use crate::{DatasetHandle, LoadOptions};

impl Store {
    /// The newest copy, unless it has expired. It is used if the server is down, but not if the server rejects the
    /// login.
    pub(super) fn unexpired_copy(
        &self,
        key: &str,
        plan: &Plan,
        options: &LoadOptions,
    ) -> Result<Option<DatasetHandle>> {
        let is_young = |at: u64| {
            now_millis()
                .checked_sub(at)
                .is_some_and(|age| Duration::from_millis(age) < options.live.max_age)
        };
        let may_reuse = !options.live.refresh && !options.live.needs_login;
        let newest = self
            .copies(key)
            .into_iter()
            .filter(|(at, _)| is_young(*at) && may_reuse)
            .max();
        let Some(Ok(Some(copy))) = newest.map(|(_, id)| self.open(&id)) else {
            return Ok(None);
        };
        let mut unanswered = Vec::new();
        for input in &plan.inputs {
            match input.reader.check_login(&options.cancel) {
                LoginCheck::Passed => {}
                LoginCheck::Refused(error) => return Err(error.reading(input.display_path())),
                LoginCheck::Unanswered => unanswered.push(input.alias.as_str()),
            }
        }
        Ok(Some(copy.noting_unanswered(&unanswered)))
    }

    /// Removes the copies that have no name and are not in use.
    pub(super) fn discard_copies(&self, key: &str) {
        self.copies(key)
            .iter()
            .for_each(|(_, id)| _ = self.discard(id));
    }

    /// The time and the id of each.
    fn copies(&self, key: &str) -> Vec<(u64, String)> {
        let ids = self
            .cache_root()
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|folder| folder.file_name().into_string().ok());
        ids.filter_map(|id| Some((u64::from_str_radix(id.strip_prefix(key)?, 16).ok()?, id)))
            .collect()
    }

    pub fn object_cache(&self) -> PathBuf {
        self.home.join("objects")
    }

    /// Removes fetched objects, the longest unused first, until they take at most `most` bytes. Returns those freed.
    pub(super) fn shrink_objects_to(&self, most: u64) -> u64 {
        let files = self
            .object_cache()
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let mut files: Vec<_> = files
            .filter_map(|file| Some((file.metadata().ok()?, file.path())))
            .collect();
        files.sort_by_key(|(file, _)| std::cmp::Reverse(file.modified().ok()));
        let mut total = 0;
        files.retain(|(file, path)| {
            total += file.len();
            total > most && std::fs::remove_file(path).is_ok()
        });
        files.iter().map(|(file, _)| file.len()).sum()
    }
}
