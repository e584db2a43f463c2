//! Labels that were paid for once: a file of JSON Lines for each model and task.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use dabble_core::text::fingerprint;
use dabble_core::{At, Result, create_private};
use serde_json::json;

use super::Labels;
use crate::Home;

pub(super) struct Cache(PathBuf);

impl Cache {
    pub fn open(home: &Home, task: &str) -> Result<Self> {
        let folder = home.path().join("labels/v1");
        create_private(&folder)?;
        Ok(Self(folder.join(fingerprint(task, 32) + ".jsonl")))
    }

    /// A line that a killed process left unfinished is only a label to ask for again.
    pub fn read(&self) -> Labels {
        let text = std::fs::read_to_string(&self.0).unwrap_or_default();
        text.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    pub fn append(&self, labels: &Labels) -> Result<()> {
        let lines: String = labels
            .iter()
            .map(|pair| format!("{}\n", json!(pair)))
            .collect();
        File::options()
            .create(true)
            .append(true)
            .open(&self.0)
            .and_then(|mut file| file.write_all(lines.as_bytes()))
            .writing(&self.0)
    }
}
