//! One attempt at one task, and how it was judged.

use std::fmt;

use dabble_llm::Usage;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TaskId {
    /// A DAB dataset, or a level of difficulty.
    pub group: String,
    pub query: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trial {
    pub task: TaskId,
    /// From 0.
    pub run: u32,
    pub verdict: Verdict,
    pub reason: String,
    pub answer: String,
    pub steps: u32,
    pub usage: Usage,
    pub millis: u64,
}

/// All but the first count as failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Wrong,
    Declined,
    Budget,
    Error,
    Outage,
    ValidatorCrashed,
    ValidatorHung,
    /// This data gives a curated question no single answer.
    NoReference,
    NotLoaded,
    NotRun,
}

impl Trial {
    /// One that cost nothing.
    pub(crate) fn new(
        task: &TaskId,
        run: u32,
        verdict: Verdict,
        reason: impl Into<String>,
    ) -> Self {
        let task = task.clone();
        let reason = reason.into();
        Self {
            task,
            run,
            verdict,
            reason,
            answer: String::new(),
            steps: 0,
            usage: Usage::default(),
            millis: 0,
        }
    }

    /// The reason, led by the kind of failure unless that is a wrong answer.
    pub fn explanation(&self) -> String {
        match self.verdict {
            Verdict::Passed | Verdict::Wrong => self.reason.clone(),
            verdict if self.reason.is_empty() => verdict.to_string(),
            verdict => format!("{verdict}: {}", self.reason),
        }
    }
}

impl Verdict {
    /// Whether the planner had its turn. A resumed run makes the other trials again.
    pub fn was_attempted(self) -> bool {
        !matches!(self, Self::Outage | Self::NotLoaded | Self::NotRun)
    }

    /// Whether it tells how good the planner is.
    pub fn is_measurement(self) -> bool {
        self.was_attempted()
            && !matches!(
                self,
                Self::ValidatorCrashed | Self::ValidatorHung | Self::NoReference
            )
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Wrong => "wrong",
            Self::Declined => "declined",
            Self::Budget => "out of budget",
            Self::Error => "agent error",
            Self::Outage => "provider outage",
            Self::ValidatorCrashed => "validator crashed",
            Self::ValidatorHung => "validator timed out",
            Self::NoReference => "no reference answer",
            Self::NotLoaded => "not loaded",
            Self::NotRun => "missing run",
        })
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/query{}", self.group, self.query)
    }
}
