//! A benchmark run on disk: `bench/ID/` holds `run.json`, `trials.jsonl` and `traces/`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use dabble_agent::Home;
use dabble_core::{At, Error, Result, create_private, read_versioned, write_json};
use serde::{Deserialize, Serialize};

use crate::setup::Setup;
use crate::{Progress, Summary, TaskId, Trial, Verdict};

pub(crate) const VERSION: u32 = 1;
const HEADER_FILE: &str = "run.json";
const TRIALS_FILE: &str = "trials.jsonl";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Dab,
    Pkdd,
}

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
    recorded: HashMap<(TaskId, u32), Trial>,
}

/// A run that this process alone may add to.
pub(crate) struct Journal {
    pub run: Run,
    locked_trials: File,
}

impl Journal {
    /// Takes up the latest run with this very setup if that one is unfinished, and otherwise starts a new one.
    pub fn open(home: &Home, header: Header, fresh: bool, tell: &dyn Fn(Progress<'_>)) -> Result<Self> {
        let mut earlier: Vec<_> = folders(home)
            .filter(|_| !fresh)
            .filter_map(|folder| Some((read_header(&folder).ok()??, folder)))
            .filter(|(other, _)| (other.tier, &other.planner) == (header.tier, &header.planner))
            .collect();
        earlier.sort_by(|(a, _), (b, _)| b.started.cmp(&a.started));
        let same = earlier.iter().find(|(other, _)| other.setup == header.setup);
        if let Some((_, folder)) = same
            && let Some(journal) = Self::take(folder)?.filter(|journal| !journal.run.header.finished)
        {
            tell(Progress::Resumed(&journal.run));
            return Ok(journal);
        }
        if let Some((other, folder)) = earlier.first().filter(|(other, _)| !other.finished) {
            tell(Progress::NotResumed { folder, differences: &header.setup.differences(&other.setup) });
        }
        Self::create(home, &header)
    }

    fn create(home: &Home, header: &Header) -> Result<Self> {
        let digits: String = header.started.chars().filter(char::is_ascii_digit).collect();
        let name = format!("{}-{}-{}", &digits[..8], &digits[8..14], std::process::id());
        let folder = home.path().join("bench").join(name);
        create_private(&folder)?;
        // Locked before it has a header, so that no other process takes it for a stopped run.
        let path = folder.join(TRIALS_FILE);
        let locked_trials = File::options().append(true).create_new(true).open(&path).writing(&path)?;
        locked_trials.lock().writing(&path)?;
        write_json(&folder.join(HEADER_FILE), header)?;
        Ok(Self { run: Run { folder, header: header.clone(), recorded: HashMap::new() }, locked_trials })
    }

    /// `None` if another process is at work on it.
    fn take(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(TRIALS_FILE);
        let locked_trials = File::options().append(true).create(true).open(&path).writing(&path)?;
        if locked_trials.try_lock().is_err() {
            return Ok(None);
        }
        locked_trials.set_len(whole_lines(&path)?.len() as u64).writing(&path)?;
        Ok(Run::read(folder)?.map(|run| Self { run, locked_trials }))
    }

    pub fn record(&mut self, trial: Trial) -> Result<()> {
        let line = serde_json::to_string(&trial)? + "\n";
        self.locked_trials.write_all(line.as_bytes()).writing(&self.run.folder.join(TRIALS_FILE))?;
        self.run.recorded.insert((trial.task.clone(), trial.run), trial);
        Ok(())
    }

    /// The run is finished unless a trial is still to be made, or met an outage.
    pub fn close(mut self) -> Result<Run> {
        let is_open = |trial: &Trial| matches!(trial.verdict, Verdict::NotRun | Verdict::Outage);
        self.run.header.finished = !self.run.trials().iter().any(is_open);
        write_json(&self.run.folder.join(HEADER_FILE), &self.run.header).map(|()| self.run)
    }
}

impl Run {
    pub(crate) fn read(folder: &Path) -> Result<Option<Self>> {
        let Some(header) = read_header(folder)? else { return Ok(None) };
        let (path, mut recorded) = (folder.join(TRIALS_FILE), HashMap::new());
        for (line, number) in whole_lines(&path)?.split_inclusive(|byte| *byte == b'\n').zip(1..) {
            let trial: Trial = serde_json::from_slice(line).map_err(|_| {
                Error::new(format!("line {number} is damaged")).hint("remove the line, or the folder.").reading(&path)
            })?;
            recorded.insert((trial.task.clone(), trial.run), trial);
        }
        Ok(Some(Self { folder: folder.to_owned(), header, recorded }))
    }

    pub fn id(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Every trial that was planned, in order.
    pub fn trials(&self) -> Vec<Trial> {
        self.header.tasks.iter().flat_map(|task| self.trials_of(task)).collect()
    }

    pub(crate) fn trials_of(&self, task: &TaskId) -> Vec<Trial> {
        let recorded = |run| self.recorded.get(&(task.clone(), run)).cloned();
        let trial = |run| recorded(run).unwrap_or_else(|| Trial::new(task, run, Verdict::NotRun, ""));
        (0..self.header.iterations).map(trial).collect()
    }

    pub fn summary(&self) -> Summary {
        Summary::of(self.header.tier, &self.trials())
    }

    /// Why the score does not stand for the whole tier. Empty if it does.
    pub fn partial(&self) -> Vec<String> {
        let summary = self.summary();
        let unmeasured = summary.verdicts.iter().filter(|(verdict, _)| !verdict.is_measurement());
        let unmeasured = unmeasured.map(|(verdict, count)| format!("{verdict}: {count} of {} runs", summary.runs));
        self.header.shortfall.iter().cloned().chain(unmeasured).collect()
    }

    pub fn traces(&self) -> PathBuf {
        self.folder.join("traces")
    }
}

pub(crate) fn folders(home: &Home) -> impl Iterator<Item = PathBuf> {
    let entries = home.path().join("bench").read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir())
}

fn read_header(folder: &Path) -> Result<Option<Header>> {
    read_versioned(&folder.join(HEADER_FILE), VERSION)
}

/// A line that a killed process left unfinished is a trial to make again.
fn whole_lines(path: &Path) -> Result<Vec<u8>> {
    let mut content = fs::read(path).reading(path)?;
    content.truncate(content.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
    Ok(content)
}
