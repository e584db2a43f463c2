//! What a run tells as it goes.

use dabble_agent::{Draft, Event as RunEvent};
use dabble_core::text::shorten;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::turns::Turn;
use crate::web::visitor::Visitor;
use crate::web::wording::Problem;

const STEP_CHARACTERS: usize = 4_000;

/// One line of the reply to a question. Later releases may add events.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started {
        turn_id: String,
        /// Without any password that it held.
        question: String,
    },
    /// More of the text that a model is writing. The next event of another kind replaces that text.
    Draft {
        text: String,
    },
    /// The draft so far is no part of any reply.
    Withdrawn,
    /// What the planner said along with its calls, or news of the run, such as a retry.
    Thought {
        text: String,
    },
    Called {
        tool: String,
        arguments: Value,
    },
    Returned {
        tool: String,
        failed: bool,
        /// Of the rows that it gave, if it gives any.
        row_count: Option<u64>,
        /// The first 4,000 characters of what a model reads.
        text: String,
        millis: u64,
    },
    /// The run has ended, with an answer or without.
    Finished {
        turn: Box<Turn>,
    },
    /// The turn could not be kept.
    Failed {
        error: Problem,
    },
}

impl Event {
    /// For any event of a run but its end, which has to wait for the turn to be kept.
    pub(super) fn live(event: &RunEvent, turn_id: &str, visitor: &Visitor) -> Option<Self> {
        match event {
            RunEvent::Started { question, .. } => Some(Self::Started {
                turn_id: turn_id.to_owned(),
                question: question.clone(),
            }),
            RunEvent::Draft(Draft::More(text)) => Some(Self::Draft { text: text.clone() }),
            RunEvent::Draft(Draft::Withdrawn) => Some(Self::Withdrawn),
            other => Self::step(other, visitor),
        }
    }

    /// For an event that makes a line in the list of a run's steps.
    pub fn step(event: &RunEvent, visitor: &Visitor) -> Option<Self> {
        Some(match event {
            RunEvent::Thought { text } => Self::Thought {
                text: shorten(text, STEP_CHARACTERS),
            },
            RunEvent::Called {
                tool, arguments, ..
            } => Self::Called {
                tool: tool.clone(),
                arguments: arguments.clone(),
            },
            RunEvent::Returned {
                tool,
                text,
                data,
                millis,
                artifacts,
                ..
            } => Self::Returned {
                tool: tool.clone(),
                failed: data.is_null(),
                row_count: artifacts.row_count(),
                text: shorten(&visitor.without_paths(text), STEP_CHARACTERS),
                millis: *millis,
            },
            RunEvent::Switched { dataset } => Self::Thought {
                text: format!("The dataset is now {}.", dataset.label()),
            },
            RunEvent::Started { .. } | RunEvent::Draft(_) | RunEvent::Finished(_) => return None,
        })
    }
}
