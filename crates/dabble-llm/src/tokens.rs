//! Token counts without a tokenizer.

use crate::{Message, Reply, Request};

/// What a chat template adds around each message, call and tool.
const FRAME_TOKENS: usize = 4;

/// A rough count that leans high. Tables of numbers take far more tokens than prose of the same length, so digits and
/// punctuation weigh more than letters.
pub fn estimate_tokens(text: &str) -> usize {
    let quarters = |c: char| match c {
        'a'..='z' | 'A'..='Z' | ' ' => 1,
        _ if c.is_ascii() => 2,
        _ => 4,
    };
    text.chars().map(quarters).sum::<usize>().div_ceil(4)
}

impl Request<'_> {
    /// An estimate of the whole prompt: system text, tools and messages.
    pub fn estimated_tokens(&self) -> usize {
        let tools = self.tools.iter().map(|tool| {
            let text = estimate_tokens(&tool.name) + estimate_tokens(&tool.description);
            FRAME_TOKENS + text + estimate_tokens(&tool.schema.to_string())
        });
        let messages = self.messages.iter().map(|message| match message {
            Message::User(text) | Message::ToolResult { text, .. } => {
                FRAME_TOKENS + estimate_tokens(text)
            }
            Message::Assistant(reply) => FRAME_TOKENS + reply.estimated_tokens(),
        });
        estimate_tokens(self.system) + tools.chain(messages).sum::<usize>()
    }
}

impl Reply {
    pub(crate) fn estimated_tokens(&self) -> usize {
        let calls = self.calls.iter().map(|call| {
            let arguments = match &call.arguments {
                Ok(value) => estimate_tokens(&value.to_string()),
                Err(raw) => estimate_tokens(raw),
            };
            FRAME_TOKENS + estimate_tokens(&call.name) + arguments
        });
        // Only the server's count covers the reasoning, which goes back with the reply.
        let counted = u32::try_from(self.usage.output_tokens).unwrap_or(u32::MAX) as usize;
        counted.max(estimate_tokens(&self.text) + calls.sum::<usize>())
    }
}
