//! One module per provider, each able to make a single attempt.
//!
//! They work on plain JSON, with no client crate: a reply must go back with fields that no crate knows yet, and many
//! servers imitate a protocol more loosely than a crate's types allow.

mod anthropic;
mod gemini;
mod lexsi;
mod ollama;
mod openai;

pub(crate) use anthropic::Anthropic;
use dabble_core::Error;
pub(crate) use gemini::Gemini;
pub(crate) use lexsi::Lexsi;
pub(crate) use ollama::Ollama;
pub(crate) use openai::OpenAi;
use serde_json::Value;

use crate::transport::{Endpoint, Fault, Service, Updates};
use crate::{Options, Reply, Request};

/// Its futures have no time limit of their own, and may be dropped at any await.
pub(crate) trait Provider: Sized + Send + Sync + 'static {
    const SERVICE: &'static Service;
    const HAS_TOOLS: bool = true;
    /// Whether its name alone names a model.
    const HAS_DEFAULT_MODEL: bool = false;

    fn new(model: &str, env: Env<'_>, options: &Options) -> Result<Self, Error>;

    fn endpoint(&self) -> &Endpoint;

    /// The window, where the provider does not tell it.
    fn assumed_window(&self) -> usize;

    /// The model's window, if the provider tells it. This is called before the first attempt.
    fn look_up_window(&self) -> impl Future<Output = Result<Option<usize>, Fault>> + Send;

    fn list_models(&self) -> impl Future<Output = Result<Vec<String>, Fault>> + Send;

    /// One try, which reports its text to `updates` as it arrives.
    fn attempt(
        &self,
        request: &Request<'_>,
        updates: &Updates,
    ) -> impl Future<Output = Result<Reply, Fault>> + Send;
}

/// The environment, where a blank variable counts as unset.
#[derive(Clone, Copy)]
pub(crate) struct Env<'a>(pub &'a dyn Fn(&str) -> Option<String>);

impl Env<'_> {
    fn get(self, name: &str) -> Option<String> {
        (self.0)(name)
            .map(|value| value.trim().to_owned())
            .filter(|value| !value.is_empty())
    }
}

/// The items of what should be a list.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// What should be a string.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A token count, which some servers write as `12.0`.
fn count(value: &Value) -> u64 {
    value
        .as_u64()
        .or_else(|| value.as_f64().map(|count| count as u64))
        .unwrap_or(0)
}

/// A limit in tokens. Servers write 0 or null for one that they do not know.
fn limit(value: &Value) -> Option<u32> {
    u32::try_from(count(value))
        .ok()
        .filter(|tokens| *tokens > 0)
}

/// The models of a listing, which has them under `key`.
fn listed<'a>(listing: &'a Value, key: &str) -> Result<&'a [Value], Fault> {
    let models = listing
        .get(key)
        .filter(|models| models.is_array() || models.is_null());
    models
        .map(items)
        .ok_or_else(|| Fault::Garbled(listing.to_string()))
}

/// Adds a piece to a string that is being streamed.
fn append(whole: &mut Value, piece: &str) {
    match whole {
        Value::String(whole) => whole.push_str(piece),
        _ => *whole = piece.into(),
    }
}

/// Anthropic and Gemini refuse an empty text.
fn or_placeholder(text: &str) -> &str {
    if text.trim().is_empty() {
        "(empty)"
    } else {
        text
    }
}

/// Joins neighbouring turns of one role, as the results of parallel calls must be.
fn join_turns(
    turns: impl Iterator<Item = (&'static str, Vec<Value>)>,
) -> Vec<(&'static str, Vec<Value>)> {
    let mut joined: Vec<(&str, Vec<Value>)> = Vec::new();
    for (role, parts) in turns {
        match joined.last_mut() {
            Some((last_role, last_parts)) if *last_role == role => last_parts.extend(parts),
            _ => joined.push((role, parts)),
        }
    }
    joined
}
