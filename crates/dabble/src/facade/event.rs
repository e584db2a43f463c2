use dabble_agent::Draft;

/// What a run tells as it goes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// More of the text that a model is writing. The next event of another kind, or the answer, replaces that text.
    Draft(String),
    /// The draft so far is no part of any reply.
    Withdrawn,
    /// What the planner said along with its calls.
    Thought(String),
    #[non_exhaustive]
    Called {
        tool: String,
        arguments: serde_json::Value,
    },
    /// `text` is what a model reads, and `data` is null if the call failed.
    #[non_exhaustive]
    Returned {
        tool: String,
        text: String,
        data: serde_json::Value,
    },
}

impl Event {
    pub(crate) fn of(event: &dabble_agent::Event) -> Option<Self> {
        use dabble_agent::Event as Inner;
        Some(match event.clone() {
            Inner::Draft(Draft::More(text)) => Self::Draft(text),
            Inner::Draft(Draft::Withdrawn) => Self::Withdrawn,
            Inner::Thought { text } => Self::Thought(text),
            Inner::Called {
                tool, arguments, ..
            } => Self::Called { tool, arguments },
            Inner::Returned {
                tool, text, data, ..
            } => Self::Returned { tool, text, data },
            Inner::Started { .. } | Inner::Switched { .. } | Inner::Finished(_) => return None,
        })
    }
}
