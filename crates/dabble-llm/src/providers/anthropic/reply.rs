//! Puts a message together from its stream.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::request::is_call;
use crate::providers::{append, count, items, text};
use crate::reply::Original;
use crate::transport::{Events, Fault, Updates};
use crate::{Ending, Reply, ToolCall, Usage};

#[derive(Default)]
struct Message {
    /// By their index. Each is an object.
    blocks: BTreeMap<u64, Value>,
    usage: Map<String, Value>,
    ending: Option<Ending>,
}

pub(super) async fn read(mut events: Events, updates: &Updates) -> Result<Reply, Fault> {
    let mut message = Message::default();
    while let Some(event) = events.next().await? {
        match text(&event["type"]) {
            "message_start" => message.start(&event["message"]),
            "content_block_start" if event["content_block"].is_object() => {
                message
                    .blocks
                    .insert(count(&event["index"]), event["content_block"].clone());
            }
            "content_block_delta" => {
                let block = message.blocks.get_mut(&count(&event["index"]));
                extend(
                    block.ok_or_else(|| Fault::Garbled(event.to_string()))?,
                    &event["delta"],
                );
                updates.text(text(&event["delta"]["text"]));
            }
            "message_delta" => {
                message.add_usage(&event["usage"]);
                message.ending = ending(&event["delta"]).or(message.ending);
                if message.ending.is_some() {
                    events.mark_reply_whole();
                }
            }
            "message_stop" => {
                message.ending.get_or_insert(Ending::Unconfirmed);
                break;
            }
            // A server that does not stream sends the whole message.
            _ if event["content"].is_array() => {
                message.start(&event);
                message.ending = Some(ending(&event).unwrap_or_default());
                break;
            }
            _ => {}
        }
    }
    message.into_reply().ok_or_else(|| events.unfinished())
}

impl Message {
    fn start(&mut self, message: &Value) {
        self.blocks = (0..)
            .zip(
                items(&message["content"])
                    .iter()
                    .filter(|block| block.is_object())
                    .cloned(),
            )
            .collect();
        self.add_usage(&message["usage"]);
    }

    /// A later count replaces an earlier one.
    fn add_usage(&mut self, usage: &Value) {
        let counts = usage
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, tokens)| count(tokens) > 0);
        self.usage
            .extend(counts.map(|(name, tokens)| (name.clone(), tokens.clone())));
    }

    /// None if the message has not ended.
    fn into_reply(self) -> Option<Reply> {
        let blocks: Vec<Value> = self.blocks.into_values().collect();
        let call = |block: &Value| {
            ToolCall::read(
                block["id"].as_str(),
                block["name"].as_str(),
                &block["input"],
            )
        };
        let tokens = |name: &str| self.usage.get(name).map_or(0, count);
        let cached_tokens = tokens("cache_read_input_tokens");
        let uncached = tokens("input_tokens").saturating_add(tokens("cache_creation_input_tokens"));
        Some(Reply {
            text: blocks
                .iter()
                .filter(|block| block["type"] == "text")
                .map(|block| text(&block["text"]))
                .collect(),
            calls: blocks
                .iter()
                .filter(|block| is_call(block))
                .map(call)
                .collect(),
            usage: Usage {
                input_tokens: uncached.saturating_add(cached_tokens),
                output_tokens: tokens("output_tokens"),
                cached_tokens,
            },
            ending: self.ending?,
            original: Original::Anthropic {
                blocks,
                is_stale: Arc::default(),
            },
        })
    }
}

fn extend(block: &mut Value, delta: &Value) {
    match text(&delta["type"]) {
        "text_delta" => append(&mut block["text"], text(&delta["text"])),
        "thinking_delta" => append(&mut block["thinking"], text(&delta["thinking"])),
        "signature_delta" => append(&mut block["signature"], text(&delta["signature"])),
        // The input stays JSON text here, and is read with the call.
        "input_json_delta" if delta["partial_json"] != "" => {
            append(&mut block["input"], text(&delta["partial_json"]))
        }
        _ => {}
    }
}

fn ending(message: &Value) -> Option<Ending> {
    Some(match message["stop_reason"].as_str()? {
        "end_turn" | "stop_sequence" => Ending::Complete,
        "tool_use" => Ending::LostCall,
        reason @ ("max_tokens" | "model_context_window_exceeded") => {
            Ending::TokenLimit(reason.to_owned())
        }
        "refusal" => {
            let details = &message["stop_details"];
            Ending::Refused(
                details["explanation"]
                    .as_str()
                    .or(details["category"].as_str())
                    .unwrap_or("refusal")
                    .into(),
            )
        }
        reason => Ending::Stopped(reason.to_owned()),
    })
}
