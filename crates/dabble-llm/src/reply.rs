//! What comes out of a model.

use std::ops::AddAssign;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dabble_core::Error;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What the model said. It may hold text, calls, both or neither.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub usage: Usage,
    pub ending: Ending,
    pub(crate) original: Original,
}

/// A request to run a tool, which need not be one of those on offer.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    /// Unique within the conversation.
    pub id: String,
    pub name: String,
    /// A JSON object, or else the text that the model wrote in its place.
    pub arguments: Result<Value, String>,
}

/// Why a reply stops where it does. A string is the provider's own reason.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// The model had finished.
    #[default]
    Complete,
    /// The server closed the stream in good order, but never said that the model had finished.
    Unconfirmed,
    /// The server says that the model called a tool, but passed on no call. Providers report each reply that stops for
    /// calls like this, and the client makes it `Complete` once it finds one.
    LostCall,
    /// It ran into the limit on output, or into the end of the window.
    TokenLimit(String),
    /// A content filter stopped it, or something else that we do not know to be harmless.
    Stopped(String),
    /// The model would not answer.
    Refused(String),
}

/// The reply in its provider's own format. It goes back like this on later turns, with its reasoning and signatures.
#[derive(Clone, Debug, Default)]
pub(crate) enum Original {
    #[default]
    None,
    /// The assistant's message.
    Chat(Value),
    /// The output items.
    Responses(Vec<Value>),
    /// The content blocks, and whether the server has since refused the thinking among them.
    Anthropic {
        blocks: Vec<Value>,
        is_stale: Arc<AtomicBool>,
    },
    /// The content's parts.
    Gemini(Vec<Value>),
    /// The assistant's message.
    Ollama(Value),
}

/// Tokens used, as the server counted them or else as estimated from length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The whole prompt, cached tokens included.
    pub input_tokens: u64,
    /// The whole reply, reasoning included.
    pub output_tokens: u64,
    /// The part of the prompt that was read from the provider's cache.
    pub cached_tokens: u64,
}

impl Ending {
    /// Fails unless the text of a reply from `model` that ends like this may be taken as whole.
    pub fn check(&self, model: &str) -> Result<(), Error> {
        const REWORD: &str = "reword the question, or use another model";
        let (message, hint) = match self {
            Self::Complete | Self::Unconfirmed => return Ok(()),
            Self::LostCall => (
                format!("{model} made a tool call that its server did not pass on"),
                "set `text_tools = true` under [model], or use another model",
            ),
            Self::TokenLimit(reason) => (
                format!("the reply of {model} was cut at its output limit ({reason})"),
                "raise `max_output_tokens` under [model], lower the effort, or ask for less; with a local model, \
                 a larger window may help",
            ),
            Self::Stopped(reason) => (
                format!("the reply of {model} was filtered or cut off by its provider ({reason})"),
                REWORD,
            ),
            Self::Refused(reason) => (format!("{model} refused to answer ({reason})"), REWORD),
        };
        Err(Error::new(message).hint(hint))
    }

    /// What to tell whoever relies on a reply that passed the check.
    pub fn warning(&self) -> Option<String> {
        let text = "the server never said that the model had finished, so its reply may be cut";
        (*self == Self::Unconfirmed).then(|| text.to_owned())
    }
}

impl Usage {
    /// Input and output together.
    pub fn total(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
    }
}
