//! Drops old tool output from a model's messages, to keep them inside its context window.

use dabble_core::text::shorten;
use dabble_llm::{Message, estimate_tokens};

const DROPPED: &str = "[The rest was dropped to save room. Call the tool again if you need it.]";

/// Drops the oldest tool results until about `excess` tokens are gone. Returns whether there was any to drop.
/// The results that the model has yet to see go last.
pub(super) fn drop_old_tool_results(messages: &mut [Message], excess: usize) -> bool {
    let unseen = messages
        .iter()
        .rposition(|message| matches!(message, Message::Assistant(_)))
        .unwrap_or(0);
    let (seen, unseen) = messages.split_at_mut(unseen);
    drop_results(seen, excess) || drop_results(unseen, excess)
}

fn drop_results(messages: &mut [Message], excess: usize) -> bool {
    let mut freed = 0;
    for message in messages {
        if let Message::ToolResult { text, .. } = message
            && freed < excess
        {
            let rest = format!(
                "{}\n{DROPPED}",
                shorten(text.lines().next().unwrap_or_default(), 120)
            );
            if rest.len() < text.len() {
                freed += estimate_tokens(text)
                    .saturating_sub(estimate_tokens(&rest))
                    .max(1);
                *text = rest;
            }
        }
    }
    freed > 0
}
