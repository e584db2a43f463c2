//! The Responses API, used without state: nothing is stored, so each request hands back the encrypted reasoning.

use serde_json::{Value, json};

use super::{Dialect, OpenAi};
use crate::providers::{count, items, text};
use crate::reply::Original;
use crate::transport::{Events, Fault, ServerError, Updates};
use crate::{Ending, Message, Reply, Request, ToolCall, ToolSpec, Usage};

const BETWEEN_MESSAGES: &str = "\n\n";

impl OpenAi {
    pub(super) fn responses_body(&self, request: &Request<'_>, dialect: Dialect) -> Value {
        let input: Value = request.messages.iter().flat_map(input_items).collect();
        let mut body =
            json!({"model": self.model, "input": input, "store": false, "stream": dialect.streams});
        if let Some(system) = request.system() {
            body["instructions"] = system.into();
        }
        if dialect.encrypts_reasoning {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(tool).collect();
        }
        if let Some(effort) = self.effort {
            body["reasoning"] = json!({"effort": effort.name()});
        }
        if let Some(most) = self.max_output_tokens {
            body["max_output_tokens"] = most.into();
        }
        body
    }
}

/// Strict is the default here, and would make every optional argument a required one.
fn tool(tool: &ToolSpec) -> Value {
    json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false})
}

fn input_items(message: &Message) -> Vec<Value> {
    match message {
        Message::User(text) => vec![json!({"type": "message", "role": "user", "content": text})],
        Message::Assistant(reply) => reply_items(reply),
        Message::ToolResult { call_id, text, .. } => {
            vec![json!({"type": "function_call_output", "call_id": call_id, "output": text})]
        }
    }
}

fn reply_items(reply: &Reply) -> Vec<Value> {
    let mut items = if let Original::Responses(items) = &reply.original {
        items.clone()
    } else {
        Vec::new()
    };
    if items.iter().filter(|item| is_call(item)).count() != reply.calls.len() || items.is_empty() {
        // The calls were read out of the text, or the reply is not from this API. Reasoning cannot stay, since it is
        // taken only along with the item that followed it.
        let message = json!({"type": "message", "role": "assistant", "content": reply.text});
        items =
            Vec::from_iter((!reply.text.is_empty() || reply.calls.is_empty()).then_some(message));
        items.extend(reply.calls.iter().map(|_| json!({"type": "function_call"})));
    }
    while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
    // This changes nothing in a sound call.
    for (item, call) in items
        .iter_mut()
        .filter(|item| is_call(item))
        .zip(&reply.calls)
    {
        item["call_id"] = call.id.as_str().into();
        item["name"] = call.name.as_str().into();
        item["arguments"] = call.arguments_text(&item["arguments"]).into();
    }
    items
}

pub(super) async fn read(mut events: Events, updates: &Updates) -> Result<Reply, Fault> {
    let mut finished_items = Vec::new();
    while let Some(mut event) = events.next().await? {
        match text(&event["type"]) {
            "response.output_text.delta" => updates.text(text(&event["delta"])),
            "response.output_item.done" => {
                if event["item"]["type"] == "message" {
                    updates.text(BETWEEN_MESSAGES);
                }
                finished_items.push(event["item"].take());
            }
            "response.completed" => return reply(&event["response"], finished_items, "completed"),
            "response.incomplete" => {
                return reply(&event["response"], finished_items, "incomplete");
            }
            "response.failed" => return reply(&event["response"], finished_items, "failed"),
            // A server that does not stream sends the whole response.
            _ if event["output"].is_array() => return reply(&event, finished_items, "completed"),
            _ => {}
        }
    }
    Err(events.unfinished())
}

/// `status` counts if the response has none of its own.
fn reply(response: &Value, finished_items: Vec<Value>, status: &str) -> Result<Reply, Fault> {
    if let Some(error) = ServerError::in_event(response, true) {
        return Err(Fault::Server(error));
    }
    // Some servers leave the output out of the last event, and an item that was cut is nowhere else.
    let listed = items(&response["output"]);
    let output = if listed.len() > finished_items.len() {
        listed.to_vec()
    } else {
        finished_items
    };
    let refusal: String = output
        .iter()
        .flat_map(|item| items(&item["content"]))
        .map(|part| text(&part["refusal"]))
        .collect();
    let reason = response["incomplete_details"]["reason"].as_str();
    let ending = match (response["status"].as_str().unwrap_or(status), reason) {
        _ if !refusal.is_empty() => Ending::Refused(refusal),
        (_, Some(reason @ "max_output_tokens")) => Ending::TokenLimit(reason.to_owned()),
        (_, Some(reason)) => Ending::Stopped(reason.to_owned()),
        ("completed", None) if !output.iter().any(|item| item["status"] == "incomplete") => {
            Ending::Complete
        }
        ("completed" | "incomplete", None) => Ending::Stopped("incomplete".to_owned()),
        (status, None) => return Err(Fault::BrokeOff(format!("its status is {status}"))),
    };
    let call = |item: &Value| {
        ToolCall::read(
            item["call_id"].as_str(),
            item["name"].as_str(),
            &item["arguments"],
        )
    };
    let usage = &response["usage"];
    Ok(Reply {
        text: output_text(&output),
        calls: output
            .iter()
            .filter(|item| is_call(item))
            .map(call)
            .collect(),
        usage: Usage {
            input_tokens: count(&usage["input_tokens"]),
            output_tokens: count(&usage["output_tokens"]),
            cached_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
        },
        ending,
        original: Original::Responses(output),
    })
}

/// Commentary says what the model is about to do. It goes with calls, and is no part of an answer.
fn output_text(output: &[Value]) -> String {
    let has_calls = output.iter().any(is_call);
    let messages = output
        .iter()
        .filter(|item| item["type"] == "message" && (has_calls || item["phase"] != "commentary"));
    let message_text = |message: &Value| {
        items(&message["content"])
            .iter()
            .map(|part| text(&part["text"]))
            .collect()
    };
    messages
        .map(message_text)
        .collect::<Vec<String>>()
        .join(BETWEEN_MESSAGES)
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}
