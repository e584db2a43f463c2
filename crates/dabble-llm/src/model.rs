//! The [`Model`] trait, and what goes into it.

use std::fmt;
use std::time::Instant;

use dabble_core::{CancellationToken, Error};
use serde_json::{Value, json};

use crate::Reply;

/// A language model that can call tools. Several threads may use it at once.
pub trait Model: Send + Sync {
    /// The name it was connected by, such as `openai:gpt-x` or `lexsi`.
    fn name(&self) -> &str;

    /// Asks the provider for the model's limits, unless that was done before. The first request does so too.
    fn look_up_limits(&self, cancel: &CancellationToken);

    /// The window that a request and its reply share, as far as it is known by now.
    fn context_tokens(&self) -> usize;

    /// The names of the models that its provider offers for chat.
    fn list_models(&self, cancel: &CancellationToken) -> Result<Vec<String>, Error>;

    /// Blocks until the model replies, the deadline passes or `cancel` fires.
    ///
    /// `on_draft` is called on this thread with all the text so far, whenever that changes. The text shrinks if a part
    /// turns out to be reasoning, and is empty again before a retry.
    fn stream(
        &self,
        request: &Request<'_>,
        cancel: &CancellationToken,
        on_draft: &mut dyn FnMut(&str),
    ) -> Result<Reply, Error>;

    /// [`Self::stream`], for a caller that shows no draft.
    fn complete(&self, request: &Request<'_>, cancel: &CancellationToken) -> Result<Reply, Error> {
        self.stream(request, cancel, &mut |_| {})
    }
}

impl fmt::Debug for dyn Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Model").field(&self.name()).finish()
    }
}

/// A conversation so far, and the tools on offer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    /// No attempt, and no wait between attempts, goes past this.
    pub deadline: Option<Instant>,
}

/// One turn. Providers insist that each call of an `Assistant` turn is followed by its `ToolResult`.
#[derive(Clone, Debug)]
pub enum Message {
    User(String),
    Assistant(Reply),
    ToolResult {
        call_id: String,
        tool: String,
        text: String,
    },
}

/// A tool as the model sees it.
#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    pub schema: Value,
}

impl Request<'_> {
    /// The system text, unless it is blank.
    pub(crate) fn system(&self) -> Option<&str> {
        Some(self.system).filter(|text| !text.trim().is_empty())
    }

    /// The model's earlier replies, oldest first.
    pub(crate) fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.messages.iter().filter_map(|message| match message {
            Message::Assistant(reply) => Some(reply),
            _ => None,
        })
    }
}

impl ToolSpec {
    /// As Chat Completions and Ollama take it.
    pub(crate) fn as_function(&self) -> Value {
        let function =
            json!({"name": self.name, "description": self.description, "parameters": self.schema});
        json!({"type": "function", "function": function})
    }
}
