//! A conversation as the body of a Messages request.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::Anthropic;
use crate::providers::{join_turns, or_placeholder};
use crate::reply::Original;
use crate::transport::ServerError;
use crate::{Effort, Message, Reply, Request};

impl Anthropic {
    pub(super) fn body(&self, request: &Request<'_>, max_tokens: u32) -> Value {
        // One mark after the tools and system text, which runs share, and one at the end, which the next step reads.
        let cache_mark = json!({"type": "ephemeral"});
        let mut turns = join_turns(request.messages.iter().map(turn));
        if let Some(last) = turns.last_mut().and_then(|(_, blocks)| blocks.last_mut()) {
            last["cache_control"] = cache_mark.clone();
        }
        let messages: Value = turns
            .into_iter()
            .map(|(role, blocks)| json!({"role": role, "content": blocks}))
            .collect();
        let mut body = json!({"model": self.model, "max_tokens": max_tokens, "stream": true, "messages": messages});
        if let Some(system) = request.system() {
            body["system"] = json!([{"type": "text", "text": system, "cache_control": cache_mark}]);
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter();
            body["tools"] = tools
                .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}))
                .collect();
        }
        match self.effort {
            None => {}
            Some(Effort::None) => body["thinking"] = json!({"type": "disabled"}),
            Some(effort) => {
                let effort = if effort == Effort::Minimal {
                    Effort::Low
                } else {
                    effort
                };
                body["output_config"] = json!({"effort": effort.name()});
                // Some models think only when told that they may.
                if self.can_think_adaptively.load(Ordering::Relaxed) {
                    body["thinking"] = json!({"type": "adaptive"});
                }
            }
        }
        body
    }
}

/// If `error` refuses a thinking block, leaves out the thinking from that block on. Returns whether there was any.
///
/// Newer models sign their thinking together with all that came before it, so dropping old tool output voids the
/// thinking that followed it.
pub(super) fn give_up_thinking(error: &ServerError, request: &Request<'_>) -> bool {
    let is_about_thinking = error.refuses("thinking") || error.refuses("redacted_thinking");
    if !is_about_thinking
        || !error.says(&[
            "signature",
            "cannot be modified",
            "invalid `data`",
            "is bound to",
        ])
    {
        return false;
    }
    // The message starts with a place such as `messages.3.content.0`, and every second turn is a reply.
    let place = error
        .message
        .split_once("messages.")
        .and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
    let give_up_from = |first_reply: usize| {
        let mut found_any = false;
        for reply in request.replies().skip(first_reply) {
            if let Original::Anthropic { blocks, is_stale } = &reply.original {
                found_any |=
                    blocks.iter().any(is_thinking) && !is_stale.swap(true, Ordering::Relaxed);
            }
        }
        found_any
    };
    give_up_from(place.unwrap_or(0usize) / 2) || give_up_from(0)
}

fn turn(message: &Message) -> (&'static str, Vec<Value>) {
    match message {
        Message::User(text) => ("user", vec![text_block(text)]),
        Message::Assistant(reply) => ("assistant", reply_blocks(reply)),
        Message::ToolResult { call_id, text, .. } => (
            "user",
            vec![json!({"type": "tool_result", "tool_use_id": call_id, "content": text})],
        ),
    }
}

fn reply_blocks(reply: &Reply) -> Vec<Value> {
    let mut blocks = Vec::new();
    if let Original::Anthropic {
        blocks: original,
        is_stale,
    } = &reply.original
    {
        let is_stale = is_stale.load(Ordering::Relaxed);
        // The API sends blank text blocks, but does not take them.
        let is_blank = |block: &Value| {
            block["text"]
                .as_str()
                .is_some_and(|text| text.trim().is_empty())
        };
        blocks.extend(
            original
                .iter()
                .filter(|block| !(is_blank(block) || is_stale && is_thinking(block)))
                .cloned(),
        );
    }
    if blocks.iter().filter(|block| is_call(block)).count() != reply.calls.len()
        || blocks.iter().all(is_thinking)
    {
        // The calls were read out of the text, or the reply is not Anthropic's.
        blocks.retain(is_thinking);
        blocks.extend(
            (!reply.text.trim().is_empty() || reply.calls.is_empty())
                .then(|| text_block(&reply.text)),
        );
        blocks.extend(reply.calls.iter().map(|_| json!({"type": "tool_use"})));
    }
    // A reply that was cut may end in thinking, and a turn must not.
    while blocks.pop_if(|last| is_thinking(last)).is_some() {}
    // This changes nothing in a sound call.
    for (block, call) in blocks
        .iter_mut()
        .filter(|block| is_call(block))
        .zip(&reply.calls)
    {
        block["id"] = call.id.as_str().into();
        block["name"] = call.name.as_str().into();
        block["input"] = call.arguments_to_send();
    }
    blocks
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": or_placeholder(text)})
}

pub(super) fn is_call(block: &Value) -> bool {
    block["type"] == "tool_use"
}

fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}
