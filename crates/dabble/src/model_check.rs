//! One tool call, with none of the user's data in it, to see that a model can plan.

use std::time::{Duration, Instant};

use dabble_core::text::{one_line, shorten};
use dabble_core::{CancellationToken, Error, Result};
use dabble_llm::{Ending, Message, Options, Request, ToolSpec};
use serde_json::json;

/// Long enough for a local server to read its model from disk, and for that model to think.
const MAX_TIME: Duration = Duration::from_secs(300);
const TOOL: &str = "run_sql";
const QUOTE_CHARACTERS: usize = 200;

/// Someone is waiting to see whether it works.
pub const RETRIES: u32 = 1;

/// How far a trial has come.
pub enum Stage {
    Trying,
    /// It made no call, so the tool goes into the prompt.
    TryingAgain,
    Called(Duration),
}

enum Tried {
    Called,
    /// What the model said in place of a call.
    Said(String),
}

/// Whether the model calls tools only when they are described in the prompt. Fails if it calls none either way.
pub fn needs_text_tools(
    llm: &str,
    options: &Options,
    cancel: &CancellationToken,
    on_stage: &dyn Fn(Stage),
) -> Result<bool> {
    match try_call(llm, options, cancel, on_stage)? {
        Tried::Called => Ok(options.text_tools),
        Tried::Said(said) if options.text_tools => Err(Error::new(format!(
            "{llm} makes no tool call, so nothing is saved; it said {said:?}"
        ))
        .hint("choose a model that can call tools; small ones often cannot.")),
        Tried::Said(_) => {
            on_stage(Stage::TryingAgain);
            needs_text_tools(
                llm,
                &Options {
                    text_tools: true,
                    ..options.clone()
                },
                cancel,
                on_stage,
            )
        }
    }
}

fn try_call(
    llm: &str,
    options: &Options,
    cancel: &CancellationToken,
    on_stage: &dyn Fn(Stage),
) -> Result<Tried> {
    let model = dabble_llm::connect(llm, options)?;
    on_stage(Stage::Trying);
    let schema =
        json!({"type": "object", "properties": {"sql": {"type": "string"}}, "required": ["sql"]});
    let started = Instant::now();
    let request = Request {
        system: "You answer questions about data through tools.",
        messages: &[Message::User(format!(
            "Call {TOOL} with the query SELECT 1."
        ))],
        tools: &[ToolSpec {
            name: TOOL.to_owned(),
            description: "Runs one SELECT.".to_owned(),
            schema,
        }],
        deadline: Some(started + MAX_TIME),
    };
    let failed = |error: Error| {
        Error::new(format!("{error}; nothing is saved"))
            .hint(error.hint.unwrap_or_else(|| "choose another model.".into()))
    };
    let reply = model.complete(&request, cancel).map_err(failed)?;
    if reply.ending != Ending::LostCall {
        reply.ending.check(llm).map_err(failed)?;
    }
    if !reply
        .calls
        .iter()
        .any(|call| call.name == TOOL && call.arguments.is_ok())
    {
        return Ok(Tried::Said(shorten(
            &one_line(&reply.text),
            QUOTE_CHARACTERS,
        )));
    }
    on_stage(Stage::Called(started.elapsed()));
    Ok(Tried::Called)
}
