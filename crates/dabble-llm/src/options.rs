//! The settings of a model, whatever its provider.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use dabble_core::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The fields that carry the conversation, in any protocol. `extra_body` must not replace them.
const OWN_FIELDS: [&str; 8] = [
    "model",
    "messages",
    "input",
    "contents",
    "system",
    "instructions",
    "systemInstruction",
    "tools",
];

/// Hears a line such as "openai is busy (429); trying again in 2 s", on the thread that made the request.
pub type OnNotice = Arc<dyn Fn(&str) + Send + Sync>;

/// It has no `Debug`, since `extra_body` may hold a key.
#[derive(Clone)]
pub struct Options {
    /// The longest silence: before a reply starts, or between two of its pieces.
    pub timeout: Duration,
    /// Attempts after the first. If it is not set, a server that is only busy gets more than one that fails.
    pub max_retries: Option<u32>,
    /// The model's window, in place of what its provider tells or we assume.
    pub context_tokens: Option<usize>,
    /// The longest reply, reasoning included.
    pub max_output_tokens: Option<u32>,
    pub effort: Option<Effort>,
    /// Which of OpenAI's protocols to speak, whatever the address suggests.
    pub api: Option<Api>,
    /// Merged into the body of each request for a reply.
    pub extra_body: Map<String, Value>,
    /// Describe tools in the prompt, even if the server would take native ones.
    pub text_tools: bool,
    pub login: Option<Login>,
    pub on_notice: Option<OnNotice>,
}

/// What a person typed for one provider, in place of what the environment says.
#[derive(Clone)]
pub struct Login {
    pub provider: String,
    /// With one, no key of the environment is sent.
    pub address: Option<String>,
    pub key: Option<String>,
}

/// How much a model reasons before it replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Responses,
    Chat,
}

impl Options {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.timeout.is_zero() {
            return Err(Error::of(ErrorKind::Config, "the model's timeout is zero")
                .hint("set `timeout_seconds` under [model] to 1 or more"));
        }
        if self.context_tokens == Some(0) {
            let hint = "set `context_tokens` under [model] to the size of the model's window, or leave it out";
            return Err(
                Error::of(ErrorKind::Config, "the model's context window is zero").hint(hint),
            );
        }
        if let Some(field) = OWN_FIELDS
            .into_iter()
            .find(|field| self.extra_body.contains_key(*field))
        {
            let message = format!("`extra_body` sets `{field}`, which dabble fills in itself");
            return Err(Error::of(ErrorKind::Config, message)
                .hint("take it out of `extra_body` under [model]"));
        }
        Ok(())
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(600),
            max_retries: None,
            context_tokens: None,
            max_output_tokens: None,
            effort: None,
            api: None,
            extra_body: Map::new(),
            text_tools: false,
            login: None,
            on_notice: None,
        }
    }
}

impl Effort {
    /// From least to most.
    pub const ALL: [Self; 7] = [
        Self::None,
        Self::Minimal,
        Self::Low,
        Self::Medium,
        Self::High,
        Self::Xhigh,
        Self::Max,
    ];

    /// As users write it, and as OpenAI takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Login").field(&self.provider).finish()
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
