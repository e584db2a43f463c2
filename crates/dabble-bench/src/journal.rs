//! Writes a run as it goes, and takes up one that was stopped.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use dabble_agent::Home;
use dabble_core::{At, Result, create_private, write_json};

use crate::run::{HEADER_FILE, TRIALS_FILE, folders, read_header, whole_lines};
use crate::{Header, Progress, Run, Trial, Verdict};

/// A run that this process alone may add to.
pub(crate) struct Journal {
    pub run: Run,
    locked_trials: File,
}

impl Journal {
    /// Takes up the latest run with this very setup if that one is unfinished, and otherwise starts a new one.
    pub fn open(
        home: &Home,
        header: Header,
        fresh: bool,
        tell: &dyn Fn(Progress<'_>),
    ) -> Result<Self> {
        let mut earlier: Vec<_> = folders(home)
            .filter(|_| !fresh)
            .filter_map(|folder| Some((read_header(&folder).ok()??, folder)))
            .filter(|(other, _)| (other.tier, &other.planner) == (header.tier, &header.planner))
            .collect();
        earlier.sort_by(|(a, _), (b, _)| b.started.cmp(&a.started));
        let same = earlier
            .iter()
            .find(|(other, _)| other.setup == header.setup);
        if let Some((_, folder)) = same
            && let Some(journal) =
                Self::take(folder)?.filter(|journal| !journal.run.header.finished)
        {
            tell(Progress::Resumed(&journal.run));
            return Ok(journal);
        }
        if let Some((other, folder)) = earlier.first().filter(|(other, _)| !other.finished) {
            tell(Progress::NotResumed {
                folder,
                differences: &header.setup.differences(&other.setup),
            });
        }
        Self::create(home, &header)
    }

    fn create(home: &Home, header: &Header) -> Result<Self> {
        let digits: String = header
            .started
            .chars()
            .filter(char::is_ascii_digit)
            .collect();
        let name = format!("{}-{}-{}", &digits[..8], &digits[8..14], std::process::id());
        let folder = home.path().join("bench").join(name);
        create_private(&folder)?;
        // Locked before it has a header, so that no other process takes it for a stopped run.
        let path = folder.join(TRIALS_FILE);
        let locked_trials = File::options()
            .append(true)
            .create_new(true)
            .open(&path)
            .writing(&path)?;
        locked_trials.lock().writing(&path)?;
        write_json(&folder.join(HEADER_FILE), header)?;
        Ok(Self {
            run: Run {
                folder,
                header: header.clone(),
                recorded: HashMap::new(),
            },
            locked_trials,
        })
    }

    /// `None` if another process is at work on it.
    fn take(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(TRIALS_FILE);
        let locked_trials = File::options()
            .append(true)
            .create(true)
            .open(&path)
            .writing(&path)?;
        if locked_trials.try_lock().is_err() {
            return Ok(None);
        }
        locked_trials
            .set_len(whole_lines(&path)?.len() as u64)
            .writing(&path)?;
        Ok(Run::read(folder)?.map(|run| Self { run, locked_trials }))
    }

    pub fn record(&mut self, trial: Trial) -> Result<()> {
        let line = serde_json::to_string(&trial)? + "\n";
        self.locked_trials
            .write_all(line.as_bytes())
            .writing(&self.run.folder.join(TRIALS_FILE))?;
        self.run
            .recorded
            .insert((trial.task.clone(), trial.run), trial);
        Ok(())
    }

    /// The run is finished unless a trial is still to be made, or met an outage.
    pub fn close(mut self) -> Result<Run> {
        let is_open = |trial: &Trial| matches!(trial.verdict, Verdict::NotRun | Verdict::Outage);
        self.run.header.finished = !self.run.trials().iter().any(is_open);
        write_json(&self.run.folder.join(HEADER_FILE), &self.run.header).map(|()| self.run)
    }
}
