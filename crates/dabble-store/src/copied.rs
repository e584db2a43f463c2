//! The age of a dataset that is a copy of servers.

use std::time::{SystemTime, UNIX_EPOCH};

use dabble_core::Note;
use dabble_core::text::count;
use serde::{Deserialize, Serialize};

/// When a dataset's servers were read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ServerSnapshot {
    /// Their aliases.
    pub sources: Vec<String>,
    /// Milliseconds since 1970.
    pub at: u64,
}

impl ServerSnapshot {
    /// `None` if there are no such servers.
    pub fn now(sources: Vec<String>) -> Option<Self> {
        (!sources.is_empty()).then(|| Self {
            sources,
            at: now_millis(),
        })
    }

    pub fn id(&self, key: &str) -> String {
        format!("{key}{:012x}", self.at)
    }

    /// Of remote tables, only their list is kept.
    pub fn note(&self, are_all_remote: bool) -> Note {
        let age = match now_millis().saturating_sub(self.at) / 1000 {
            seconds @ ..120 => count(seconds, "second"),
            seconds @ ..7_200 => count(seconds / 60, "minute"),
            seconds @ ..172_800 => count(seconds / 3_600, "hour"),
            seconds => count(seconds / 86_400, "day"),
        };
        let kept = if are_all_remote {
            "list of its tables"
        } else {
            "copy"
        };
        Note::new(
            self.sources.join(", "),
            format!("this is a {kept} from {age} ago"),
        )
    }
}

pub(crate) fn now_millis() -> u64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as u64)
}
