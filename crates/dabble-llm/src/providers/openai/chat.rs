//! A conversation as the body of a Chat Completions request.

use serde_json::{Value, json};

use super::{Dialect, OpenAi};
use crate::providers::items;
use crate::reply::Original;
use crate::{Message, Reply, Request, ToolSpec};

impl OpenAi {
    pub(super) fn chat_body(&self, request: &Request<'_>, dialect: Dialect) -> Value {
        let system = request
            .system()
            .map(|system| json!({"role": "system", "content": system}));
        let messages: Value = system
            .into_iter()
            .chain(request.messages.iter().map(message))
            .collect();
        let mut body =
            json!({"model": self.model, "messages": messages, "stream": dialect.streams});
        if dialect.streams && dialect.counts_streamed_tokens {
            body["stream_options"] = json!({"include_usage": true});
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(ToolSpec::as_function).collect();
        }
        if let Some(effort) = self.effort {
            body["reasoning_effort"] = effort.name().into();
        }
        if let Some(most) = self.max_output_tokens {
            body[dialect.limit_field] = most.into();
        }
        body
    }
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(text) => json!({"role": "user", "content": text}),
        Message::Assistant(reply) => reply_message(reply),
        Message::ToolResult { call_id, text, .. } => {
            json!({"role": "tool", "tool_call_id": call_id, "content": text})
        }
    }
}

fn reply_message(reply: &Reply) -> Value {
    let mut message = match &reply.original {
        Original::Chat(message) => message.clone(),
        _ => json!({"content": reply.text}),
    };
    message["role"] = "assistant".into();
    let mut calls = items(&message["tool_calls"]).to_vec();
    if calls.len() != reply.calls.len() {
        // The calls were read out of the text, or came in the form from before parallel calls.
        message["content"] = reply.text.as_str().into();
        calls = vec![Value::Null; reply.calls.len()];
    }
    if calls.is_empty() && message["content"].is_null() {
        message["content"] = "".into();
    }
    // This changes nothing in a sound call.
    for (sent, call) in calls.iter_mut().zip(&reply.calls) {
        if !sent["function"].is_object() {
            *sent = json!({"function": {}});
        }
        sent["id"] = call.id.as_str().into();
        sent["type"] = "function".into();
        sent["function"]["name"] = call.name.as_str().into();
        sent["function"]["arguments"] = call.arguments_text(&sent["function"]["arguments"]).into();
    }
    // Servers send an empty list of calls, and refuse one.
    if let Some(fields) = message.as_object_mut() {
        fields.retain(|name, _| name != "tool_calls" && name != "function_call");
        fields.extend((!calls.is_empty()).then(|| ("tool_calls".to_owned(), calls.into())));
    }
    message
}
