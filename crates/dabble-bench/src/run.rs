//! A benchmark run on disk: `bench/ID/` holds `run.json`, `trials.jsonl` and `traces/`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use dabble_agent::Home;
use dabble_core::{At, Error, Result, read_versioned};
use serde::{Deserialize, Serialize};

use crate::setup::Setup;
use crate::{Summary, TaskId, Tier, Trial, Verdict};

pub(crate) const VERSION: u32 = 1;
pub(crate) const HEADER_FILE: &str = "run.json";
pub(crate) const TRIALS_FILE: &str = "trials.jsonl";

/// What a run set out to do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Header {
    pub(crate) version: u32,
    pub tier: Tier,
    pub planner: String,
    pub commit: String,
    /// Scores compare only within one variant: with hints or without, on which data, at which effort.
    pub variant: String,
    /// ISO 8601, in UTC, of a fixed length so that it sorts.
    pub started: String,
    pub iterations: u32,
    pub tasks: Vec<TaskId>,
    /// How the tasks fall short of the whole tier, if they do.
    pub shortfall: Option<String>,
    pub(crate) setup: Setup,
    pub finished: bool,
}

/// A run as far as it has come.
#[derive(Debug, Clone)]
pub struct Run {
    pub folder: PathBuf,
    pub header: Header,
    pub(crate) recorded: HashMap<(TaskId, u32), Trial>,
}

impl Run {
    pub(crate) fn read(folder: &Path) -> Result<Option<Self>> {
        let Some(header) = read_header(folder)? else {
            return Ok(None);
        };
        let path = folder.join(TRIALS_FILE);
        let mut recorded = HashMap::new();
        for (line, number) in whole_lines(&path)?
            .split_inclusive(|byte| *byte == b'\n')
            .zip(1..)
        {
            let trial: Trial = serde_json::from_slice(line).map_err(|_| {
                Error::new(format!("line {number} is damaged"))
                    .hint("remove the line, or the folder.")
                    .reading(&path)
            })?;
            recorded.insert((trial.task.clone(), trial.run), trial);
        }
        Ok(Some(Self {
            folder: folder.to_owned(),
            header,
            recorded,
        }))
    }

    pub fn id(&self) -> String {
        self.folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// Every trial that was planned, in order.
    pub fn trials(&self) -> Vec<Trial> {
        self.header
            .tasks
            .iter()
            .flat_map(|task| self.trials_of(task))
            .collect()
    }

    pub(crate) fn trials_of(&self, task: &TaskId) -> Vec<Trial> {
        let recorded = |run| self.recorded.get(&(task.clone(), run)).cloned();
        let trial =
            |run| recorded(run).unwrap_or_else(|| Trial::new(task, run, Verdict::NotRun, ""));
        (0..self.header.iterations).map(trial).collect()
    }

    pub fn summary(&self) -> Summary {
        Summary::of(self.header.tier, &self.trials())
    }

    /// Why the score does not stand for the whole tier. Empty if it does.
    pub fn partial(&self) -> Vec<String> {
        let summary = self.summary();
        let unmeasured = summary
            .verdicts
            .iter()
            .filter(|(verdict, _)| !verdict.is_measurement());
        let unmeasured = unmeasured
            .map(|(verdict, count)| format!("{verdict}: {count} of {} runs", summary.runs));
        self.header
            .shortfall
            .iter()
            .cloned()
            .chain(unmeasured)
            .collect()
    }

    pub fn traces(&self) -> PathBuf {
        self.folder.join("traces")
    }
}

pub(crate) fn folders(home: &Home) -> impl Iterator<Item = PathBuf> {
    let entries = home
        .path()
        .join("bench")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
}

pub(crate) fn read_header(folder: &Path) -> Result<Option<Header>> {
    read_versioned(&folder.join(HEADER_FILE), VERSION)
}

/// A line that a killed process left unfinished is a trial to make again.
pub(crate) fn whole_lines(path: &Path) -> Result<Vec<u8>> {
    let mut content = fs::read(path).reading(path)?;
    content.truncate(
        content
            .iter()
            .rposition(|byte| *byte == b'\n')
            .map_or(0, |last| last + 1),
    );
    Ok(content)
}
