//! What was asked and answered in a conversation, as follow-up questions need it.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use dabble_core::{At, Result, read_versioned, write_json};
use dabble_sources::hide_secrets;
use serde::{Deserialize, Serialize};

use crate::{Outcome, Report, figures};

const VERSION: u32 = 1;
const EXCHANGES_KEPT: usize = 50;

/// Clones share their state, so it can be cleared or added to while a question runs.
#[derive(Clone)]
pub struct History {
    place: Place,
    /// The data that the user named. What was said of other data would mislead the planner, and is not shown to it.
    about: Vec<String>,
}

#[derive(Clone)]
enum Place {
    Memory(Arc<Mutex<Content>>),
    /// Other processes may add to it at any time, so it is read for each use.
    File(PathBuf),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Content {
    version: u32,
    exchanges: Vec<Exchange>,
    /// The runs that made the conversation's scratch tables and models, oldest first.
    builders: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exchange {
    pub question: String,
    pub answer: String,
    pub sql: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The warning of figures in the answer that no tool returned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) doubt: Option<String>,
    about: Vec<String>,
}

impl Default for History {
    fn default() -> Self {
        Self {
            place: Place::Memory(Arc::default()),
            about: Vec::new(),
        }
    }
}

impl History {
    pub(crate) fn kept_in(file: PathBuf, about: Vec<String>) -> Self {
        Self {
            place: Place::File(file),
            about,
        }
    }

    /// Oldest first.
    pub fn exchanges(&self) -> Result<Vec<Exchange>> {
        Ok(self
            .read()?
            .exchanges
            .into_iter()
            .filter(|exchange| exchange.about == self.about)
            .collect())
    }

    /// A run that ended without an answer or a decline says nothing that a later question could refer to.
    pub fn add(&self, question: &str, report: &Report) -> Result<()> {
        if !matches!(report.outcome, Outcome::Answered | Outcome::Declined) {
            return Ok(());
        }
        let sql = report
            .result
            .and_then(|index| report.queries.get(index))
            .map(|query| query.sql.clone());
        self.change(|Content { exchanges, .. }| {
            exchanges.push(Exchange {
                question: hide_secrets(question),
                answer: report.answer.clone(),
                sql,
                run: Some(report.run.clone()),
                doubt: figures::doubt(&report.warnings).cloned(),
                about: self.about.clone(),
            });
            exchanges.drain(..exchanges.len().saturating_sub(EXCHANGES_KEPT));
        })
    }

    /// Forgets what was said. Scratch tables stay.
    pub fn clear(&self) -> Result<()> {
        self.change(|content| {
            content
                .exchanges
                .retain(|exchange| exchange.about != self.about)
        })
    }

    pub(crate) fn builders(&self) -> Result<Vec<String>> {
        Ok(self.read()?.builders)
    }

    pub(crate) fn add_builder(&self, run: &str) -> Result<()> {
        self.change(|Content { builders, .. }| {
            if builders.last().is_none_or(|last| last != run) {
                builders.push(run.to_owned());
            }
        })
    }

    fn read(&self) -> Result<Content> {
        match &self.place {
            Place::Memory(content) => Ok(content
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .clone()),
            Place::File(file) => Ok(read_versioned(file, VERSION)?.unwrap_or_default()),
        }
    }

    fn change(&self, change: impl FnOnce(&mut Content)) -> Result<()> {
        match &self.place {
            Place::Memory(content) => {
                change(&mut content.lock().unwrap_or_else(PoisonError::into_inner));
                Ok(())
            }
            Place::File(file) => {
                // The file is replaced by each write, so the lock is on its folder.
                let folder = File::open(file.parent().unwrap_or(file)).writing(file)?;
                folder.lock().writing(file)?;
                let mut content = Content {
                    version: VERSION,
                    ..self.read()?
                };
                change(&mut content);
                write_json(file, &content)
            }
        }
    }
}
