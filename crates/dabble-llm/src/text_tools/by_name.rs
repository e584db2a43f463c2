//! Calls in forms that we do not know. Every model family has its own, but each writes a tool's name and then its
//! arguments, and ends the reply there.

use super::parse::{ARGUMENT_KEYS, json_length};
use crate::calls::parse_json;
use crate::{ToolCall, ToolSpec};

/// Besides tags and the keys for arguments, what may stand between a name and its arguments.
const LINKING_WORDS: [&str; 2] = ["json", "action"];
const LONGEST_LINK_BYTES: usize = 80;

/// The text before the line of the first call, and the calls, unless prose follows them.
pub(super) fn split<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(&'a str, Vec<ToolCall>)> {
    let mut first = None;
    let mut calls = Vec::new();
    let mut end = 0;
    for (at, _) in text.char_indices() {
        if at < end || text[..at].ends_with(is_in_name) {
            continue;
        }
        let found = tools
            .iter()
            .find_map(|tool| call_after_name(text[at..].strip_prefix(&tool.name)?, tool));
        if let Some((call, rest)) = found {
            first.get_or_insert(at);
            calls.push(call);
            end = text.len() - rest.len();
        }
    }
    let line = text[..first?].rfind('\n').unwrap_or(0);
    let before = text[..line].split("```").next().unwrap_or_default();
    let after = &text[end..];
    // Inside plain JSON that is no call itself, a call is data.
    let is_data = after.contains('}') && !after.contains('<');
    (words_outside_tags(after).is_empty() && !is_data).then(|| (before.trim(), calls))
}

/// The call, and the text after it.
fn call_after_name<'a>(text: &'a str, tool: &ToolSpec) -> Option<(ToolCall, &'a str)> {
    let is_parameter = |name: &str| tool.schema["properties"].get(name).is_some();
    if let Some(inside) = text.strip_prefix('(') {
        // We do not read Python, so the model is told to write JSON.
        let (inside, rest) = inside.rsplit_once(')')?;
        let has_keyword = inside
            .split_once('=')
            .is_some_and(|(name, _)| is_parameter(name.trim()));
        let call = ToolCall {
            id: String::new(),
            name: tool.name.clone(),
            arguments: Err(format!("({inside})")),
        };
        return (has_keyword || inside.is_empty() || inside.starts_with(['"', '\'', '{']))
            .then_some((call, rest));
    }
    let (link, from_brace) =
        text.split_at(text[..text.floor_char_boundary(LONGEST_LINK_BYTES)].find('{')?);
    let is_linking = |word: &String| {
        word.parse::<u32>().is_ok()
            || LINKING_WORDS.contains(&word.as_str())
            || ARGUMENT_KEYS.contains(&word.as_str())
    };
    if link.starts_with(is_in_name) || !words_outside_tags(link).iter().all(is_linking) {
        return None;
    }
    let (json, rest) = from_brace.split_at(json_length(from_brace));
    let arguments = parse_json(json)?;
    let are_its_own = arguments.as_object()?.keys().all(|name| is_parameter(name));
    are_its_own.then(|| (ToolCall::read(None, Some(&tool.name), &arguments), rest))
}

fn words_outside_tags(text: &str) -> Vec<String> {
    let outside = text
        .split('<')
        .map(|part| part.split_once('>').map_or(part, |(_, after)| after));
    let words = outside
        .flat_map(|part| part.split(|c| !is_in_name(c)))
        .filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
