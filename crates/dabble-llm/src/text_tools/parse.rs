//! Finds tool calls in text: tagged, fenced or bare JSON, `markup`, or else `by_name`.
//!
//! An answer may hold JSON too, so the less a call is marked as one, the more it has to look like one.

use serde_json::Value;

use super::{by_name, markup};
use crate::calls::{UNNAMED_TOOL, json_chars, parse_json};
use crate::{ToolCall, ToolSpec};

/// How model families open and close a call. Some mark only its start.
const TAGS: [(&str, Option<&str>); 11] = [
    ("<tool_call>", Some("</tool_call>")),
    ("<tool_calls>", Some("</tool_calls>")),
    ("<tools>", Some("</tools>")),
    ("<function_call>", Some("</function_call>")),
    ("<function_calls>", Some("</function_calls>")),
    ("<tool_use>", Some("</tool_use>")),
    ("<minimax:tool_call>", Some("</minimax:tool_call>")),
    ("<seed:tool_call>", Some("</seed:tool_call>")),
    ("[TOOL_CALLS]", None),
    ("<|python_tag|>", None),
    ("<|tool_call|>", None),
];
/// Special tokens that open a call. No answer holds them, so if we cannot read the call, the model must hear of it.
const UNREAD_TAGS: [&str; 4] = [
    "<|tool_call",
    "<｜tool▁call",
    "<｜DSML｜",
    "<|channel|>commentary to=",
];
const FENCE: &str = "```";
const NAME_KEYS: [&str; 5] = ["name", "tool", "tool_name", "function", "action"];
pub(super) const ARGUMENT_KEYS: [&str; 6] = [
    "arguments",
    "parameters",
    "args",
    "input",
    "tool_input",
    "action_input",
];
const HARMLESS_KEYS: [&str; 4] = ["id", "type", "thought", "reasoning"];

/// What the model was asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expect {
    /// Text is probably an answer, so a call must be tagged or end the reply.
    NativeCalls,
    /// Text is the only way to call, so a call may also stand on lines of its own.
    TextCalls,
}

/// The text before the first call, and the calls. What follows them was written without their results, and is dropped.
///
/// An attempt that fails is a call too, so that the model hears what was wrong and the user never takes it for an
/// answer.
pub(crate) fn split<'a>(
    text: &'a str,
    tools: &[ToolSpec],
    expect: Expect,
) -> (&'a str, Vec<ToolCall>) {
    let (before, calls) = split_known_forms(text, tools, expect);
    let has_no_name = calls.iter().all(|call| call.name == UNNAMED_TOOL);
    has_no_name
        .then(|| by_name::split(text, tools))
        .flatten()
        .unwrap_or((before, calls))
}

fn split_known_forms<'a>(
    text: &'a str,
    tools: &[ToolSpec],
    expect: Expect,
) -> (&'a str, Vec<ToolCall>) {
    let known = |call: &ToolCall| tools.iter().any(|tool| tool.name == call.name);
    let mut blocks = find_blocks(text, tools);
    let mut next_call = text.len();
    blocks.reverse();
    blocks.retain(|block| {
        let ends_reply = text[block.end..next_call]
            .trim_matches(|c: char| c.is_whitespace() || c == ',' || c == ';')
            .is_empty();
        let accepted = if block.calls.iter().all(known) {
            block.tagged
                || ends_reply
                || (expect == Expect::TextCalls && starts_line(text, block.start))
        } else {
            block.tagged || (block.exact && ends_reply && text[..block.start].trim().is_empty())
        };
        if accepted {
            next_call = block.start;
        }
        accepted
    });
    let Some(first) = blocks.last().map(|block| block.start) else {
        return (text, Vec::new());
    };
    (
        text[..first].trim(),
        blocks
            .into_iter()
            .rev()
            .flat_map(|block| block.calls)
            .collect(),
    )
}

/// An unfinished text, up to where a call may start.
pub(crate) fn before_calls(text: &str) -> &str {
    let openings = TAGS
        .iter()
        .map(|(open, _)| *open)
        .chain(UNREAD_TAGS)
        .chain(markup::OPENINGS);
    let tagged = openings.filter_map(|open| text.find(open));
    let untagged = ["{", "[{", "```json", "```\n{"]
        .into_iter()
        .filter_map(|open| {
            text.match_indices(open)
                .map(|(at, _)| at)
                .find(|at| starts_line(text, *at))
        });
    &text[..tagged.chain(untagged).min().unwrap_or(text.len())]
}

/// A stretch of text that has the shape of one call or more.
struct Block {
    start: usize,
    end: usize,
    calls: Vec<ToolCall>,
    tagged: bool,
    /// It is valid JSON that uses the very keys the prompt asks for.
    exact: bool,
}

fn find_blocks(text: &str, tools: &[ToolSpec]) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut at = 0;
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        if !blocks.is_empty() && rest.starts_with("<tool_result") {
            // The model has begun to invent results, and any later call rests on them.
            break;
        }
        let block = match TAGS.iter().find(|(open, _)| rest.starts_with(open)) {
            Some((open, close)) => tagged_block(text, at, (open, *close), tools),
            None if markup::opens_call(rest) => tagged_block(text, at, ("", None), tools),
            None if UNREAD_TAGS.iter().any(|open| rest.starts_with(open)) => {
                let calls = vec![malformed_call(rest)];
                Some(Block {
                    start: at,
                    end: text.len(),
                    calls,
                    tagged: true,
                    exact: false,
                })
            }
            None if matches!(c, '{' | '[' | '`') => untagged_block(text, at),
            None => None,
        };
        // JSON that is no call is skipped whole: a call nested in it is data.
        at = block.as_ref().map_or(at + c.len_utf8(), |block| block.end);
        blocks.extend(block.filter(|block| !block.calls.is_empty()));
    }
    blocks
}

fn tagged_block(
    text: &str,
    start: usize,
    (open, close): (&str, Option<&str>),
    tools: &[ToolSpec],
) -> Option<Block> {
    let inside = skip_space(text, start + open.len());
    let closing_tag =
        |from: usize| close.and_then(|close| Some((from + text[from..].find(close)?, close.len())));
    let mut calls = Vec::new();
    let mut at = inside;
    while let Some((found, end)) =
        json_calls_at(text, at).or_else(|| markup_call_at(text, at, tools))
    {
        calls.extend(found);
        at = skip_space(text, end);
    }
    if !calls.is_empty() {
        let end = close
            .filter(|close| text[at..].starts_with(close))
            .map_or(at, |close| at + close.len());
        return Some(Block {
            start,
            end,
            calls,
            tagged: true,
            exact: true,
        });
    }
    let closed = closing_tag(inside);
    // Prose may mention the tag without meaning a call.
    let body = markup::OPENINGS
        .iter()
        .find_map(|open| text[inside..].strip_prefix(open))
        .unwrap_or(&text[inside..]);
    let names_tool = tools
        .iter()
        .any(|tool| body.trim_start_matches('"').starts_with(&tool.name));
    if json_at(text, inside).is_none() && !names_tool && !starts_line(text, start) {
        return None;
    }
    let (raw_end, close_length) = closed.unwrap_or((text.len(), 0));
    let calls = vec![malformed_call(text[inside..raw_end].trim())];
    Some(Block {
        start,
        end: raw_end + close_length,
        calls,
        tagged: true,
        exact: false,
    })
}

fn json_calls_at(text: &str, start: usize) -> Option<(Vec<ToolCall>, usize)> {
    let (json, end) = json_at(text, start)?;
    Some((read_calls(&parse_json(json)?, true)?, end))
}

fn markup_call_at(text: &str, start: usize, tools: &[ToolSpec]) -> Option<(Vec<ToolCall>, usize)> {
    let (call, rest) = markup::read_call(&text[start..], tools)?;
    Some((vec![call], text.len() - rest.len()))
}

fn untagged_block(text: &str, start: usize) -> Option<Block> {
    let (json, end) = json_at(text, start)?;
    let (calls, exact) = match parse_json(json) {
        Some(value) => (
            read_calls(&value, false).unwrap_or_default(),
            value["name"].is_string() && value["arguments"].is_object(),
        ),
        None if ARGUMENT_KEYS
            .iter()
            .any(|key| after_key(json, key).is_some()) =>
        {
            (vec![malformed_call(json.trim())], false)
        }
        None => (Vec::new(), false),
    };
    Some(Block {
        start,
        end,
        calls,
        tagged: false,
        exact,
    })
}

/// What looks like JSON at `start`, fenced or not, and where it ends along with its fence.
fn json_at(text: &str, start: usize) -> Option<(&str, usize)> {
    let fenced = text[start..].strip_prefix(FENCE);
    let rest = match fenced {
        Some(rest) => rest
            .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
            .trim_start(),
        None => &text[start..],
    };
    if !rest
        .strip_prefix('[')
        .map_or(rest, str::trim_start)
        .starts_with('{')
    {
        return None;
    }
    let (json, after) = rest.split_at(json_length(rest));
    // A fence that ends its line closes one, though it may have been opened before an earlier call.
    let closes = |after_fence: &&str| {
        fenced.is_some()
            || after_fence
                .lines()
                .next()
                .unwrap_or_default()
                .trim()
                .is_empty()
    };
    let after = after
        .trim_start()
        .strip_prefix(FENCE)
        .filter(closes)
        .unwrap_or(after);
    Some((json, text.len() - after.len()))
}

/// Up to the bracket that closes the first one. Broken JSON runs to the next fence or tag, or to the end.
pub(super) fn json_length(text: &str) -> usize {
    let mut depth = 0usize;
    for (at, c, _) in json_chars(text).filter(|(_, _, in_string)| !in_string) {
        match c {
            '{' | '[' => depth += 1,
            '}' | ']' if depth <= 1 => return at + 1,
            '}' | ']' => depth -= 1,
            '`' | '<' => return at,
            _ => {}
        }
    }
    text.len()
}

/// One call, a list of them, or OpenAI's `tool_calls` around a list.
fn read_calls(value: &Value, tagged: bool) -> Option<Vec<ToolCall>> {
    match value.get("tool_calls").unwrap_or(value) {
        Value::Array(items) => items.iter().map(|item| read_call(item, tagged)).collect(),
        item => read_call(item, tagged).map(|call| vec![call]),
    }
}

fn read_call(value: &Value, tagged: bool) -> Option<ToolCall> {
    let object = value["function"].as_object().or(value.as_object())?;
    let (name_key, name) = NAME_KEYS
        .iter()
        .find_map(|key| Some((*key, object.get(*key)?.as_str()?)))?;
    let arguments_key = ARGUMENT_KEYS
        .into_iter()
        .find(|key| object.contains_key(*key));
    let mut others = object.iter().filter(|(key, _)| {
        *key != name_key
            && Some(key.as_str()) != arguments_key
            && !HARMLESS_KEYS.contains(&key.as_str())
    });
    let arguments = match arguments_key.and_then(|key| object.get(key)) {
        // With more fields than a call has, this is a record that happens to have a name.
        Some(_) if !tagged && others.next().is_some() => return None,
        Some(arguments) => arguments.clone(),
        // The arguments stand beside the name, if there are any.
        None if tagged || (name_key == "tool" && object.len() == 1) => Value::Object(
            others
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        ),
        None => return None,
    };
    Some(ToolCall::read(None, Some(name), &arguments))
}

fn malformed_call(raw: &str) -> ToolCall {
    let name = NAME_KEYS.iter().find_map(|key| {
        let value = after_key(raw, key)?.strip_prefix(['"', '\''])?;
        value
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')
            .next()
            .filter(|name| !name.is_empty())
    });
    ToolCall {
        id: String::new(),
        name: name.unwrap_or(UNNAMED_TOOL).to_owned(),
        arguments: Err(raw.to_owned()),
    }
}

/// What follows `"key":` in text that is not valid JSON, whichever quotes it uses.
fn after_key<'a>(raw: &'a str, key: &str) -> Option<&'a str> {
    raw.match_indices(key)
        .filter(|(at, _)| raw[..*at].ends_with(['"', '\'', '{', ' ']))
        .find_map(|(at, _)| {
            let after = raw[at + key.len()..]
                .trim_start_matches(['"', '\''])
                .trim_start();
            Some(after.strip_prefix(':')?.trim_start())
        })
}

fn skip_space(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start().len()
}

fn starts_line(text: &str, at: usize) -> bool {
    let before = text[..at].trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

#[cfg(test)]
#[path = "parse_tests.rs"]
mod tests;
