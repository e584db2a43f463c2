//! Calls in the forms that some model families are trained on, where the name stands outside any JSON.
//!
//! | family | form |
//! |---|---|
//! | Qwen3-Coder | `<function=NAME><parameter=KEY>VALUE</parameter></function>` |
//! | Llama | `<function=NAME>{JSON}</function>` |
//! | Claude, MiniMax | `<invoke name="NAME"><parameter name="KEY">VALUE</parameter></invoke>` |
//! | GLM, in a tag | `NAME<arg_key>KEY</arg_key><arg_value>VALUE</arg_value>` |
//! | Mistral, after a tag | `NAME[ARGS]{JSON}` |

use serde_json::{Map, Value};

use super::parse::json_length;
use crate::calls::parse_json;
use crate::{ToolCall, ToolSpec};

/// What opens a call that needs no tag around it.
pub(super) const OPENINGS: [&str; 2] = ["<function=", "<invoke name="];
const CLOSINGS: [&str; 3] = ["</function>", "</invoke>", "</tool_call>"];
const PARAMETER: &str = "<parameter";

pub(super) fn opens_call(text: &str) -> bool {
    OPENINGS.iter().any(|open| text.starts_with(open))
}

/// The call that `text` starts with, and the text after it.
pub(super) fn read_call<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(ToolCall, &'a str)> {
    let (name, body) = name_and_body(text)?;
    let schema = tools
        .iter()
        .find(|tool| tool.name == name)
        .map_or(&Value::Null, |tool| &tool.schema);
    let call = match arguments(body, schema) {
        Some((arguments, rest)) => (ToolCall::read(None, Some(name), &arguments), rest),
        None => (
            ToolCall {
                id: String::new(),
                name: name.to_owned(),
                arguments: Err(body.to_owned()),
            },
            "",
        ),
    };
    Some(call)
}

fn name_and_body(text: &str) -> Option<(&str, &str)> {
    if let Some(rest) = OPENINGS.iter().find_map(|open| text.strip_prefix(open)) {
        return name_in_tag(rest);
    }
    let (name, rest) = split_name(text)?;
    let rest = rest.trim_start();
    let has_body = ["<arg_key>", "</tool_call>", "{"]
        .iter()
        .any(|start| rest.starts_with(start));
    Some((
        name,
        rest.strip_prefix("[ARGS]").or(has_body.then_some(rest))?,
    ))
}

/// Of `NAME>` or `"NAME">`, the name and what follows the tag.
fn name_in_tag(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = split_name(text.trim_start_matches(['"', '\'']))?;
    Some((
        name,
        rest.trim_start_matches(['"', '\'']).strip_prefix('>')?,
    ))
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let length = text
        .find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')
        .unwrap_or(text.len());
    (length > 0).then(|| text.split_at(length))
}

/// The arguments, and the text after the call. None if they are unfinished or broken.
fn arguments<'a>(body: &'a str, schema: &Value) -> Option<(Value, &'a str)> {
    let mut rest = body.trim_start();
    if rest.starts_with('{') {
        let (json, after) = rest.split_at(json_length(rest));
        return Some((parse_json(json)?, after_closing(after).unwrap_or(after)));
    }
    let mut arguments = Map::new();
    while let Some((key, value, after)) = parameter(rest) {
        arguments.insert(key.to_owned(), typed(value, &schema["properties"][key]));
        rest = after.trim_start();
    }
    Some((arguments.into(), after_closing(rest)?))
}

fn after_closing(text: &str) -> Option<&str> {
    CLOSINGS
        .iter()
        .find_map(|close| text.trim_start().strip_prefix(close))
}

/// The key and value that `text` starts with, and the text after them.
fn parameter(text: &str) -> Option<(&str, &str, &str)> {
    if let Some(rest) = text.strip_prefix("<arg_key>") {
        let (key, rest) = rest.split_once("</arg_key>")?;
        let (value, rest) = rest
            .trim_start()
            .strip_prefix("<arg_value>")?
            .split_once("</arg_value>")?;
        return Some((key.trim(), value, rest));
    }
    let rest = text.strip_prefix(PARAMETER)?;
    let (key, rest) = name_in_tag(
        rest.strip_prefix('=')
            .or_else(|| rest.strip_prefix(" name="))?,
    )?;
    // Models often leave out the closing tag of a value.
    let is_end = |at: &usize| {
        ["</parameter>", PARAMETER]
            .iter()
            .chain(&CLOSINGS)
            .any(|tag| rest[*at..].starts_with(tag))
    };
    let (value, rest) = rest.split_at(rest.match_indices('<').map(|(at, _)| at).find(is_end)?);
    Some((
        key,
        value,
        rest.strip_prefix("</parameter>").unwrap_or(rest),
    ))
}

/// Markup has only text, so the schema has to say which values are not.
fn typed(value: &str, schema: &Value) -> Value {
    let value = value.trim_matches(['\r', '\n']);
    let parsed = match schema["type"].as_str() {
        None | Some("string") => None,
        Some("boolean") => parse_json(&value.to_lowercase()),
        Some(_) => parse_json(value),
    };
    parsed.unwrap_or_else(|| value.into())
}
