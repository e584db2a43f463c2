//! The arguments and ids of tool calls, whatever shape a server gives them in.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::{Request, ToolCall};

const OWN_ID_PREFIX: &str = "dab";

/// Stands in for a name that cannot be read, since providers refuse a history with an empty one.
pub(crate) const UNNAMED_TOOL: &str = "unnamed_tool";

impl ToolCall {
    /// `arguments` may be an object, JSON text or nothing. A missing `id` is left for [`make_ids_unique`].
    pub(crate) fn read(id: Option<&str>, name: Option<&str>, arguments: &Value) -> Self {
        let name = name.filter(|name| !name.is_empty()).unwrap_or(UNNAMED_TOOL);
        Self {
            id: id.unwrap_or_default().to_owned(),
            name: name.to_owned(),
            arguments: read_arguments(arguments),
        }
    }

    /// Servers parse the arguments in a history, so malformed ones would fail every later turn.
    pub(crate) fn arguments_to_send(&self) -> Value {
        self.arguments.clone().unwrap_or_else(|_| json!({}))
    }

    /// The arguments as JSON text: exactly as they were `written`, unless a server would fail to parse that.
    pub(crate) fn arguments_text(&self, written: &Value) -> String {
        let arguments = self.arguments_to_send();
        let is_sound = |text: &&str| {
            serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == arguments)
        };
        written
            .as_str()
            .filter(is_sound)
            .map_or_else(|| arguments.to_string(), str::to_owned)
    }
}

fn read_arguments(arguments: &Value) -> Result<Value, String> {
    match arguments {
        Value::Null => Ok(json!({})),
        Value::Object(_) => Ok(arguments.clone()),
        Value::String(text) if text.trim().is_empty() => Ok(json!({})),
        // Some servers encode the arguments twice, which the recursion undoes.
        Value::String(text) => parse_json(text)
            .and_then(|inner| read_arguments(&inner).ok())
            .ok_or_else(|| text.clone()),
        other => Err(other.to_string()),
    }
}

/// Parses JSON, forgiving raw line breaks and tabs in strings, which is how models write long SQL.
pub(crate) fn parse_json(text: &str) -> Option<Value> {
    let mut escaped = String::with_capacity(text.len());
    for (_, c, in_string) in json_chars(text) {
        match c {
            '\n' if in_string => escaped.push_str("\\n"),
            '\r' if in_string => escaped.push_str("\\r"),
            '\t' if in_string => escaped.push_str("\\t"),
            _ => escaped.push(c),
        }
    }
    serde_json::from_str(&escaped).ok()
}

/// Each character with its offset, and whether it is inside a JSON string.
pub(crate) fn json_chars(text: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let mut in_string = false;
    let mut after_backslash = false;
    text.char_indices().map(move |(at, c)| {
        if c == '"' && !after_backslash {
            in_string = !in_string;
        }
        after_backslash = in_string && c == '\\' && !after_backslash;
        (at, c, in_string)
    })
}

/// Gives a new id to each call whose id is missing or taken.
pub(crate) fn make_ids_unique(calls: &mut [ToolCall], request: &Request<'_>) {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    let mut taken: HashSet<String> = request
        .replies()
        .flat_map(|reply| &reply.calls)
        .map(|call| call.id.clone())
        .collect();
    for call in calls {
        while call.id.is_empty() || !taken.insert(call.id.clone()) {
            // Nine letters and digits, the only form that Mistral's chat template accepts.
            call.id = format!(
                "{OWN_ID_PREFIX}{:06x}",
                NEXT.fetch_add(1, Ordering::Relaxed) & 0xff_ffff
            );
        }
    }
}

/// Whether [`make_ids_unique`] made this id, rather than a server.
pub(crate) fn is_own_id(id: &str) -> bool {
    id.len() == 9 && id.starts_with(OWN_ID_PREFIX)
}
