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
    Named {
        folder: PathBuf,
        /// As in [`State`].
        given: Vec<String>,
    },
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

    /// One in a folder that the caller chooses, with one history whatever its data.
    pub fn in_folder(folder: &Path) -> Self {
        Self::Named {
            folder: folder.to_owned(),
            given: Vec::new(),
        }
    }

    /// Opens or starts a named session, and returns its current dataset. `given` is what `-d` named, if anything.
    pub fn named(
        home: &Home,
        name: &str,
        given: Option<DatasetHandle>,
        load: &LoadOptions,
    ) -> Result<(Self, DatasetHandle)> {
        check_name(name, "a session")?;
        let folder = home.path().join("sessions").join(name);
        let state: Option<State> = read_versioned(&folder.join(STATE_FILE), VERSION)?;
        let (given, current) = match (state, given) {
            // Repeating the same -d does not undo a switch that a tool made since.
            (Some(state), Some(given))
                if given.origin() == state.given && state.current.origin != state.given =>
            {
                (state.given, state.current.reopen(home, load)?)
            }
            (_, Some(given)) => (given.origin(), given),
            (Some(state), None) => (state.given, state.current.reopen(home, load)?),
            (None, None) => home
                .load(&[], load)
                .map(|bundled| (bundled.origin(), bundled))?,
        };
        let session = Self::Named { folder, given };
        session.remember(&current)?;
        Ok((session, current))
    }

    /// A folder of the session's, which exists.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.path().join(name);
        create_private(&folder).map(|()| folder)
    }

    pub fn history(&self) -> History {
        match self {
            Self::Temporary(_) => History::default(),
            Self::Named { folder, given } => {
                History::kept_in(folder.join(HISTORY_FILE), given.clone())
            }
        }
    }

    pub fn remember(&self, current: &DatasetHandle) -> Result<()> {
        let Self::Named { folder, given } = self else {
            return Ok(());
        };
        let state = State {
            version: VERSION,
            given: given.clone(),
            current: DatasetRef::of(current),
        };
        write_json(&folder.join(STATE_FILE), &state)
    }

    fn path(&self) -> &Path {
        match self {
            Self::Temporary(folder) => folder.path(),
            Self::Named { folder, .. } => folder,
        }
    }
}
