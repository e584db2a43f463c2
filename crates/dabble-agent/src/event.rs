//! The events of a run. The terminal, the web page, the run record and the benchmark all read this.

use dabble_core::{Error, ErrorKind, Result};
use dabble_llm::Usage;
use dabble_store::{DatasetHandle, DatasetKind, LoadOptions};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Home;
use crate::artifacts::Artifacts;

pub(crate) const VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started {
        version: u32,
        run: String,
        /// ISO 8601, in UTC.
        at: String,
        question: String,
        planner: String,
        dataset: DatasetRef,
        /// The earlier runs of the conversation that made scratch tables or models.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        builds_on: Vec<String>,
        /// The run that answered the conversation's question before this one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        follows: Option<String>,
    },
    /// A model is writing. The next event of another kind replaces the draft, so drafts are never recorded.
    #[serde(skip)]
    Draft(Draft),
    /// What the planner said along with its calls.
    Thought {
        text: String,
    },
    Called {
        step: u32,
        tool: String,
        arguments: Value,
    },
    Returned {
        step: u32,
        tool: String,
        /// What a model reads.
        text: String,
        /// The tool's structured data; null if it failed.
        data: Value,
        millis: u64,
        /// Not recorded, since it is read from the data.
        #[serde(skip)]
        artifacts: Box<Artifacts>,
    },
    Switched {
        dataset: DatasetRef,
    },
    Finished(Report),
}

#[derive(Debug, Clone)]
pub enum Draft {
    More(String),
    /// The text so far is no part of any reply.
    Withdrawn,
}

/// Enough to show a dataset, and to open it again. It holds no secret.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DatasetRef {
    pub name: String,
    pub kind: DatasetKind,
    pub id: String,
    pub origin: Vec<String>,
    #[serde(default)]
    pub synthetic: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Answered,
    Declined,
    Budget,
    /// The user stopped it.
    Stopped,
    /// The model's provider could not be used.
    Outage,
    Error,
}

/// How a run ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub run: String,
    pub outcome: Outcome,
    /// The answer, or why there is none.
    pub answer: String,
    pub hint: Option<String>,
    /// Questions that could be answered in place of one that was declined.
    #[serde(default)]
    pub suggestions: Vec<String>,
    /// How the planner read the question, where it says so apart from the answer.
    pub reading: Option<String>,
    /// Whether a checked question's SQL gave the result, and no planner was asked.
    #[serde(default)]
    pub checked: bool,
    /// What the project defines, and the answer rests on.
    #[serde(default)]
    pub definitions: Vec<Definition>,
    /// The queries that ran, in order.
    pub queries: Vec<QuerySummary>,
    /// The index of the query whose rows are the result.
    pub result: Option<usize>,
    /// The warnings that bear on the answer.
    pub warnings: Vec<String>,
    #[serde(default)]
    pub charts: Vec<Chart>,
    pub steps: u32,
    pub usage: Usage,
    pub millis: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct QuerySummary {
    pub step: u32,
    pub sql: String,
    /// The remote source that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub save_as: Option<String>,
    pub row_count: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub text: String,
}

/// A chart that `plot` drew. Its SVG is in the file, and in the data that its step returned.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Chart {
    pub step: u32,
    pub title: String,
    pub path: String,
    /// The chart in characters.
    pub text: String,
}

impl DatasetRef {
    pub fn of(dataset: &DatasetHandle) -> Self {
        Self {
            name: dataset.name().to_owned(),
            kind: dataset.kind(),
            id: dataset.id().to_owned(),
            origin: dataset.origin(),
            synthetic: dataset.is_synthetic(),
        }
    }

    /// The name to show people, which says so if the rows are synthetic.
    pub fn label(&self) -> String {
        format!(
            "{}{}",
            self.name,
            if self.synthetic { " (synthetic)" } else { "" }
        )
    }

    /// The dataset as its sources are now, or as it was if they can no longer be read.
    pub fn reopen(&self, home: &Home, options: &LoadOptions) -> Result<DatasetHandle> {
        self.load(home, options)
            .or_else(|error| home.store.open(&self.id)?.ok_or(error))
    }

    /// The dataset as its sources are now.
    pub fn load(&self, home: &Home, options: &LoadOptions) -> Result<DatasetHandle> {
        // A file called `pkdd` must not be loaded in place of the bundled dataset.
        let bundled = dabble_sources::Source::bundled();
        if self.origin == [bundled.to_string()] {
            return home.load_sources(&[bundled], options);
        }
        home.load(&self.origin, options)
    }
}

impl Report {
    /// Why there is no answer.
    pub fn error(&self) -> Error {
        let kind = match self.outcome {
            Outcome::Stopped => ErrorKind::Cancelled,
            Outcome::Budget => ErrorKind::Budget,
            Outcome::Outage => ErrorKind::Outage,
            Outcome::Answered | Outcome::Declined | Outcome::Error => ErrorKind::Failed,
        };
        let mut error = Error::of(kind, &self.answer);
        error.hint = self.hint.clone();
        error
    }
}

impl Outcome {
    /// One of the four outcomes that `ask --json` prints.
    pub fn public_name(self) -> &'static str {
        match self {
            Self::Answered => "answered",
            Self::Declined => "declined",
            Self::Budget => "budget",
            Self::Stopped | Self::Outage | Self::Error => "error",
        }
    }
}
