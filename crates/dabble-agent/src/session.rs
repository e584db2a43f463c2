//! Where a context keeps its scratch tables and models: a temporary folder, or one that a name finds again.

use std::path::{Path, PathBuf};

use dabble_core::{Result, WorkDir, check_name, create_private, read_versioned, write_json};
use dabble_store::{DatasetHandle, LoadOptions};
use serde::{Deserialize, Serialize};

use crate::{DatasetRef, History, Home};

const VERSION: u32 = 1;
const STATE_FILE: &str = "session.json";
const HISTORY_FILE: &str = "history.json";

pub(crate) enum Session {
    Temporary(WorkDir),
    Named(PathBuf),
}

#[derive(Serialize, Deserialize)]
struct State {
    version: u32,
    /// The origin of the last `-d`.
    given: Vec<String>,
    current: DatasetRef,
}

impl Session {
    pub fn temporary(home: &Home) -> Result<Self> {
        Ok(Self::Temporary(home.store.work_dir()?))
    }

    /// Opens or starts a named session, and returns its current dataset. `given` is what `-d` named, if anything.
    pub fn named(
        home: &Home,
        name: &str,
        given: Option<DatasetHandle>,
        load: &LoadOptions,
    ) -> Result<(Self, DatasetHandle)> {
        check_name(name, "a session")?;
        let session = Self::Named(home.path().join("sessions").join(name));
        let (given, current) = match (session.state()?, given) {
            // Repeating the same -d does not undo a switch that a tool made since.
            (Some(state), Some(given)) if given.origin() == state.given && state.current.origin != state.given => {
                (state.given, state.current.reopen(home, load)?)
            }
            (Some(state), Some(given)) if given.origin() != state.given => {
                // What was said of other tables would mislead the planner.
                History::kept_in(session.history_file())?.clear()?;
                (given.origin(), given)
            }
            (_, Some(given)) => (given.origin(), given),
            (Some(state), None) => (state.given, state.current.reopen(home, load)?),
            (None, None) => home.load(&[], load).map(|bundled| (bundled.origin(), bundled))?,
        };
        session.write(given, &current)?;
        Ok((session, current))
    }

    /// A folder of the session's, which exists.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.path().join(name);
        create_private(&folder).map(|()| folder)
    }

    pub fn history_file(&self) -> PathBuf {
        self.path().join(HISTORY_FILE)
    }

    pub fn remember(&self, current: &DatasetHandle) -> Result<()> {
        self.state()?.map_or(Ok(()), |state| self.write(state.given, current))
    }

    fn path(&self) -> &Path {
        match self {
            Self::Temporary(folder) => folder.path(),
            Self::Named(folder) => folder,
        }
    }

    fn state(&self) -> Result<Option<State>> {
        read_versioned(&self.path().join(STATE_FILE), VERSION)
    }

    fn write(&self, given: Vec<String>, current: &DatasetHandle) -> Result<()> {
        let state = State { version: VERSION, given, current: DatasetRef::of(current) };
        write_json(&self.path().join(STATE_FILE), &state)
    }
}
