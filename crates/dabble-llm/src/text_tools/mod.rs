//! Tool calls written as text, for models and servers without native ones.

mod by_name;
mod markup;
mod parse;

pub(crate) use parse::{Expect, before_calls, split};
use serde_json::{Value, json};

use crate::{Message, Reply, Request, ToolCall};

const INSTRUCTIONS: &str = include_str!("../../prompts/text_tools.txt");
const TOOL_ENTRY: &str = include_str!("../../prompts/text_tool_entry.txt");

pub(crate) fn system_with_tools(request: &Request<'_>) -> String {
    if request.tools.is_empty() {
        return request.system.to_owned();
    }
    let entries = request.tools.iter().map(|tool| {
        // The description goes in last, since it may well hold braces of its own.
        let entry = TOOL_ENTRY
            .replace("{name}", &tool.name)
            .replace("{schema}", &tool.schema.to_string());
        entry.replacen("{description}", &tool.description, 1)
    });
    let tools = entries.collect::<Vec<_>>().join("\n");
    format!("{}\n\n{INSTRUCTIONS}\n{tools}", request.system)
        .trim()
        .to_owned()
}

/// The conversation with its calls as text, and its results as user messages.
pub(crate) fn plain_turns(messages: &[Message]) -> Vec<Message> {
    let mut turns = Vec::new();
    for message in messages {
        let said = match message {
            Message::Assistant(reply) => {
                let parts: Vec<_> = std::iter::once(reply.text.clone())
                    .chain(reply.calls.iter().map(write_call))
                    .collect();
                turns.push(Message::Assistant(Reply {
                    text: parts.join("\n").trim().to_owned(),
                    ..Reply::default()
                }));
                continue;
            }
            Message::User(text) => text.clone(),
            Message::ToolResult { tool, text, .. } => {
                // Data must not be able to close the tag and go on in the user's voice.
                let text = text.replace("</tool_result", "<\\/tool_result");
                format!(
                    "<tool_result name={}>\n{text}\n</tool_result>",
                    Value::from(tool.as_str())
                )
            }
        };
        // Many chat templates insist that the roles alternate.
        match turns.last_mut() {
            Some(Message::User(earlier)) => *earlier += &format!("\n\n{said}"),
            _ => turns.push(Message::User(said)),
        }
    }
    turns
}

/// A malformed call is shown as it was written, so that the model can see its mistake.
fn write_call(call: &ToolCall) -> String {
    let body = match &call.arguments {
        Ok(arguments) => json!({"name": call.name, "arguments": arguments}).to_string(),
        Err(raw) if raw.contains(&format!("\"{}\"", call.name)) => raw.clone(),
        Err(raw) => format!(
            "{{\"name\":{},\"arguments\":{raw}}}",
            Value::from(call.name.as_str())
        ),
    };
    format!("<tool_call>\n{body}\n</tool_call>")
}
