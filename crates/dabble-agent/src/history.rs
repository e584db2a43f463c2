//! What was asked and answered in a conversation, as follow-up questions need it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dabble_core::{Result, read_versioned, write_json};
use dabble_sources::hide_secrets;
use serde::{Deserialize, Serialize};

use crate::{Outcome, Report};

const VERSION: u32 = 1;
const EXCHANGES_KEPT: usize = 50;

/// Its clones are one history, so it can be cleared or added to while a question runs.
#[derive(Clone, Default)]
pub struct History {
    content: Arc<Mutex<Content>>,
    /// Where a named conversation keeps it.
    file: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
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
}

impl History {
    pub(crate) fn kept_in(file: PathBuf) -> Result<Self> {
        let content = read_versioned(&file, VERSION)?.unwrap_or_default();
        Ok(Self { content: Arc::new(Mutex::new(content)), file: Some(file) })
    }

    /// Oldest first.
    pub fn exchanges(&self) -> Vec<Exchange> {
        self.lock().exchanges.clone()
    }

    /// A run that ended without an answer or a decline says nothing that a later question could refer to.
    pub fn add(&self, question: &str, report: &Report) -> Result<()> {
        if !matches!(report.outcome, Outcome::Answered | Outcome::Declined) {
            return Ok(());
        }
        let sql = report.result.and_then(|index| report.queries.get(index)).map(|query| query.sql.clone());
        self.change(|Content { exchanges, .. }| {
            exchanges.push(Exchange { question: hide_secrets(question), answer: report.answer.clone(), sql });
            exchanges.drain(..exchanges.len().saturating_sub(EXCHANGES_KEPT));
        })
    }

    /// Forgets what was said. Scratch tables stay.
    pub fn clear(&self) -> Result<()> {
        self.change(|content| content.exchanges.clear())
    }

    pub(crate) fn builders(&self) -> Vec<String> {
        self.lock().builders.clone()
    }

    pub(crate) fn add_builder(&self, run: &str) -> Result<()> {
        self.change(|Content { builders, .. }| {
            if builders.last().is_none_or(|last| last != run) {
                builders.push(run.to_owned());
            }
        })
    }

    fn change(&self, change: impl FnOnce(&mut Content)) -> Result<()> {
        let mut content = self.lock();
        content.version = VERSION;
        change(&mut content);
        self.file.as_ref().map_or(Ok(()), |file| write_json(file, &*content))
    }

    fn lock(&self) -> MutexGuard<'_, Content> {
        self.content.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
