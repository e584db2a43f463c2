//! Reads a Chat Completions reply, allowing for the deviations of compatible servers.

use serde_json::{Map, Value, json};

use crate::providers::{count, items, text};
use crate::reply::Original;
use crate::transport::{Events, Fault, ServerError, Updates};
use crate::{Ending, Reply, ToolCall, Usage};

/// Fields that a stream repeats whole, where it sends other text in pieces.
const LABELS: [&str; 4] = ["role", "type", "id", "format"];
/// Fields of a piece that are no part of the message.
const STREAM_MARKS: [&str; 3] = ["index", "channel", "token_id"];

pub(in crate::providers) async fn read(
    mut events: Events,
    updates: &Updates,
) -> Result<Reply, Fault> {
    let mut streamed = Streamed::default();
    let mut usage = Usage::default();
    let mut ending = None;
    while let Some(event) = events.next().await? {
        let choice = &event["choices"][0];
        if let Some(error) = ServerError::in_event(choice, true) {
            return Err(Fault::Server(error));
        }
        if event["usage"].is_object() {
            usage = read_usage(&event["usage"]);
        }
        if let Some(told) = choice_ending(choice)? {
            // Some servers close every stream with "stop", also one that they have just said was cut.
            ending = ending
                .filter(|earlier| *earlier != Ending::Complete)
                .or(Some(told));
            events.mark_reply_whole();
        }
        let delta = choice["delta"]
            .as_object()
            .filter(|delta| !delta.is_empty() || events.is_stream());
        if let Some(delta) = delta {
            updates.text(&content_text(&choice["delta"]["content"]));
            streamed.add(delta);
        } else if choice["message"].is_object() {
            // A server that does not stream sends the whole message.
            return Ok(reply(
                choice["message"].clone(),
                usage,
                ending.unwrap_or_default(),
            ));
        }
    }
    let ending = ending
        .or(events.saw_done().then_some(Ending::Unconfirmed))
        .ok_or_else(|| events.unfinished())?;
    Ok(reply(streamed.into_message(), usage, ending))
}

/// Ollama's own messages have their calls in this form too.
pub(in crate::providers) fn calls(message: &Value) -> Vec<ToolCall> {
    let read = |id: &Value, function: &Value| {
        ToolCall::read(
            id.as_str(),
            function["name"].as_str(),
            &function["arguments"],
        )
    };
    match (items(&message["tool_calls"]), &message["function_call"]) {
        // The form from before parallel calls.
        ([], function) if function["name"].is_string() => vec![read(&Value::Null, function)],
        (calls, _) => calls
            .iter()
            .map(|call| read(&call["id"], call.get("function").unwrap_or(call)))
            .collect(),
    }
}

fn reply(message: Value, usage: Usage, ending: Ending) -> Reply {
    let ending = match text(&message["refusal"]) {
        "" => ending,
        refusal => Ending::Refused(refusal.to_owned()),
    };
    let text = content_text(&message["content"]);
    let calls = calls(&message);
    Reply {
        text,
        calls,
        usage,
        ending,
        original: Original::Chat(message),
    }
}

fn content_text(content: &Value) -> String {
    let parts = items(content)
        .iter()
        .filter(|part| part["type"] == "text")
        .map(|part| text(&part["text"]));
    parts.chain([text(content)]).collect()
}

fn read_usage(usage: &Value) -> Usage {
    let cached = count(&usage["prompt_tokens_details"]["cached_tokens"])
        .max(count(&usage["prompt_cache_hit_tokens"]));
    Usage {
        input_tokens: count(&usage["prompt_tokens"]),
        output_tokens: count(&usage["completion_tokens"]),
        cached_tokens: cached,
    }
}

fn choice_ending(choice: &Value) -> Result<Option<Ending>, Fault> {
    // OpenRouter gives its provider's own reason too, which its summary may hide.
    if let Ok(cut @ Ending::TokenLimit(_)) = read_ending(text(&choice["native_finish_reason"])) {
        return Ok(Some(cut));
    }
    choice["finish_reason"]
        .as_str()
        .filter(|reason| !reason.is_empty())
        .map(read_ending)
        .transpose()
}

/// Gateways pass on the reasons of the provider behind them, so any other reason is taken as an early end.
fn read_ending(reason: &str) -> Result<Ending, Fault> {
    Ok(match reason.to_lowercase().as_str() {
        "stop" | "eos" | "eos_token" | "end" | "end_turn" | "stop_sequence" | "complete"
        | "completed" | "normal" => Ending::Complete,
        "tool_calls" | "tool_call" | "tool_use" | "function_call" => Ending::LostCall,
        lower if lower.contains("malformed_function_call") => Ending::LostCall,
        "length" | "model_length" | "max_tokens" => Ending::TokenLimit(reason.to_owned()),
        "refusal" => Ending::Refused(reason.to_owned()),
        "error" | "abort" | "network_error" | "insufficient_system_resource" => {
            return Err(Fault::BrokeOff(reason.to_owned()));
        }
        _ => Ending::Stopped(reason.to_owned()),
    })
}

/// A message that is being put together from its pieces.
#[derive(Default)]
struct Streamed {
    fields: Map<String, Value>,
    /// Each with the index that its pieces carry.
    calls: Vec<(Value, Value)>,
}

impl Streamed {
    fn add(&mut self, delta: &Map<String, Value>) {
        for (name, piece) in delta
            .iter()
            .filter(|(name, _)| !STREAM_MARKS.contains(&name.as_str()))
        {
            match name.as_str() {
                "tool_calls" => items(piece)
                    .iter()
                    .for_each(|piece| self.add_to_call(piece)),
                _ => merge_field(&mut self.fields, name, piece),
            }
        }
    }

    fn add_to_call(&mut self, piece: &Value) {
        let Some(mut fields) = piece.as_object().cloned() else {
            return;
        };
        let index = fields.shift_remove("index").unwrap_or_default();
        let earlier = self
            .calls
            .iter_mut()
            .rfind(|(known, _)| *known == index || index.is_null());
        match earlier.filter(|(_, call)| !starts_another_call(call, piece)) {
            Some((_, call)) => merge(call, &fields.into()),
            None => self.calls.push((index, fields.into())),
        }
    }

    fn into_message(mut self) -> Value {
        if !self.calls.is_empty() {
            self.fields.insert(
                "tool_calls".to_owned(),
                self.calls.into_iter().map(|(_, call)| call).collect(),
            );
        }
        self.fields.into()
    }
}

/// Some servers give all calls the same index, or none.
fn starts_another_call(call: &Value, piece: &Value) -> bool {
    let next_id = text(&piece["id"]);
    let id = text(&call["id"]);
    let has_own_id = !id.is_empty() && !next_id.is_empty() && id != next_id;
    let follows_whole_arguments = || {
        text(&piece["function"]["arguments"]).starts_with('{')
            && serde_json::from_str::<Value>(text(&call["function"]["arguments"])).is_ok()
    };
    !text(&piece["function"]["name"]).is_empty() && (has_own_id || follows_whole_arguments())
}

fn merge_field(fields: &mut Map<String, Value>, name: &str, piece: &Value) {
    let whole = fields.entry(name).or_insert(Value::Null);
    let is_repeated =
        (LABELS.contains(&name) && !text(whole).is_empty()) || (name == "name" && whole == piece);
    if !is_repeated {
        merge(whole, piece);
    }
}

fn merge(whole: &mut Value, piece: &Value) {
    let as_parts = |text: &str| {
        Vec::from_iter((!text.is_empty()).then(|| json!({"type": "text", "text": text})))
    };
    match (whole, piece) {
        (_, Value::Null) => {}
        (Value::String(whole), Value::String(piece)) => whole.push_str(piece),
        (Value::Object(whole), Value::Object(piece)) => {
            piece
                .iter()
                .for_each(|(name, piece)| merge_field(whole, name, piece));
        }
        (Value::Array(whole), Value::Array(pieces)) => merge_items(whole, pieces),
        // Mistral sends reasoning as parts of the content, and the rest of the content as strings.
        (Value::Array(whole), Value::String(piece)) => merge_items(whole, &as_parts(piece)),
        (whole @ Value::String(_), Value::Array(pieces)) => {
            *whole = [&as_parts(text(whole)), &pieces[..]].concat().into()
        }
        (whole, piece) => *whole = piece.clone(),
    }
}

/// An item goes on the last one if it is of the same type and index. Encrypted `data` comes whole.
fn merge_items(whole: &mut Vec<Value>, pieces: &[Value]) {
    for piece in pieces {
        let continues = |last: &&mut Value| {
            piece["type"].is_string()
                && piece["data"].is_null()
                && ["type", "index"].iter().all(|key| last[key] == piece[key])
        };
        match whole.last_mut().filter(continues) {
            Some(last) => merge(last, piece),
            None => whole.push(piece.clone()),
        }
    }
}
