//! The planner that wraps a language model.

use std::sync::Arc;

use dabble_core::text::shorten;
use dabble_core::{Error, ErrorKind, Result};
use dabble_llm::{Ending, Message, Model, Reply, Request, ToolCall};

use super::{Call, Conclusion, Decision, Planner, RunState, Step, answer_form, trim};
use crate::{Turn, briefing, prompt, tools};

/// The run fails after this many consecutive replies with no answer and no valid call.
const MAX_FRUITLESS_REPLIES: usize = 3;
const CAUSE_CHARACTERS: usize = 200;
const EMPTY_REPLY: &str = "Your reply was empty. Call a tool, or give the answer.";
const LOST_CALL: &str =
    "Your tool call could not be read, and was not run. Make it again, or give the answer.";
const NOT_RUN: &str =
    "error: this call was not run, because no tool calls are left. Answer now, from what you have.";

pub(super) struct ModelPlanner {
    model: Arc<dyn Model>,
    messages: Vec<Message>,
    tools: tools::Offered,
    /// The calls whose results the model has yet to get.
    pending: Vec<ToolCall>,
    /// How many steps there were before those calls.
    steps_sent: usize,
    unusable_replies: usize,
    briefing: String,
}

impl Planner for ModelPlanner {
    fn next(
        &mut self,
        state: &RunState<'_>,
        turn: &Turn,
        on_draft: &mut dyn FnMut(&str),
    ) -> Result<Decision> {
        if self.messages.is_empty() {
            self.model.look_up_limits(&turn.cancel);
            self.briefing =
                briefing::for_question(state.context, &state.question.text, &turn.cancel)?;
            let message = prompt::first_message(
                state.context,
                state.question,
                &self.briefing,
                state.earlier,
                turn,
            )?;
            self.messages.push(Message::User(message));
        }
        let latest_steps = &state.steps[self.steps_sent..];
        self.append_tool_results(state);
        loop {
            let reply = self.complete(state, turn, &mut |draft| {
                on_draft(&answer_form::without_result_line(draft))
            })?;
            let has_calls = !reply.calls.is_empty();
            match reply.ending {
                // In a truncated reply only the last call is broken: the others are run, and that one is reported.
                Ending::Complete | Ending::Unconfirmed | Ending::TokenLimit(_) if has_calls => {
                    return self.call(reply);
                }
                Ending::LostCall => self.ask_again(LOST_CALL, &reply)?,
                _ => {
                    reply.ending.check(self.model.name())?;
                    if !reply.text.trim().is_empty() {
                        return Ok(Decision::Conclude(Conclusion {
                            briefing: std::mem::take(&mut self.briefing),
                            ..conclusion(&reply, state.steps, latest_steps)
                        }));
                    }
                    self.ask_again(EMPTY_REPLY, &reply)?;
                }
            }
            on_draft("");
        }
    }
}

impl ModelPlanner {
    pub fn new(model: Arc<dyn Model>) -> Self {
        Self {
            model,
            messages: Vec::new(),
            tools: tools::Offered::default(),
            pending: Vec::new(),
            steps_sent: 0,
            unusable_replies: 0,
            briefing: String::new(),
        }
    }

    fn call(&mut self, reply: Reply) -> Result<Decision> {
        if reply.calls.iter().any(|call| call.arguments.is_ok()) {
            self.unusable_replies = 0;
        } else {
            self.count_fruitless(&reply)?;
        }
        let call = |call: &ToolCall| Call {
            tool: call.name.clone(),
            arguments: call.arguments.clone(),
            is_cut: false,
        };
        let mut calls: Vec<_> = reply.calls.iter().map(call).collect();
        if let Some(last) = calls.last_mut() {
            last.is_cut = matches!(reply.ending, Ending::TokenLimit(_));
        }
        let thought = reply.text.clone();
        self.pending = reply.calls.clone();
        self.messages.push(Message::Assistant(reply));
        Ok(Decision::Call { thought, calls })
    }

    fn ask_again(&mut self, words: &str, reply: &Reply) -> Result<()> {
        self.messages.push(Message::User(words.to_owned()));
        self.count_fruitless(reply)
    }

    /// Counts an unusable reply, and fails with its cause once there are too many in a row.
    fn count_fruitless(&mut self, reply: &Reply) -> Result<()> {
        self.unusable_replies += 1;
        if self.unusable_replies < MAX_FRUITLESS_REPLIES {
            return Ok(());
        }
        reply.ending.check(self.model.name())?;
        let what = if reply.calls.is_empty() {
            "nothing"
        } else {
            "a tool call that cannot be read"
        };
        Err(Error::new(format!(
            "{} replied with {what}, {MAX_FRUITLESS_REPLIES} times",
            self.model.name()
        ))
        .hint("try another model, or `text_tools = true` under [model] in config.toml."))
    }

    fn append_tool_results(&mut self, state: &RunState<'_>) {
        let steps = state.steps;
        let first = std::mem::replace(&mut self.steps_sent, steps.len());
        for (index, call) in (first..).zip(self.pending.drain(..)) {
            if index >= steps.len() {
                self.messages.push(Message::ToolResult {
                    call_id: call.id,
                    tool: call.name,
                    text: NOT_RUN.to_owned(),
                });
                continue;
            }
            let mut text = steps[index].text();
            if steps[index].query().is_some() {
                text = format!(
                    "q{}: {text}",
                    steps[..=index].iter().filter_map(Step::query).count()
                );
            }
            if steps[..index].iter().any(|earlier| {
                earlier.call == steps[index].call && earlier.text() == steps[index].text()
            }) {
                text += "\n[You made this same call before. Try something else, or answer.]";
            }
            match state.steps_left {
                _ if index + 1 < steps.len() => {}
                0 => text += "\n[No tool calls are left. Answer now, from what you have.]",
                left @ 1..=3 => text += &format!("\n[Tool calls left: {left}.]"),
                _ => {}
            }
            self.messages.push(Message::ToolResult {
                call_id: call.id,
                tool: call.name,
                text,
            });
        }
    }

    /// Drops old tool output in large steps, because each drop invalidates the provider's prompt cache.
    fn complete(
        &mut self,
        state: &RunState<'_>,
        turn: &Turn,
        on_draft: &mut dyn FnMut(&str),
    ) -> Result<Reply> {
        let system = prompt::system();
        let tools = self.tools.specs(state, &turn.cancel);
        let window = self.model.context_tokens();
        let base = Request {
            system: &system,
            tools: &tools,
            ..Request::default()
        };
        let size = |messages: &[Message]| Request { messages, ..base }.estimated_tokens();
        let mut tokens = size(&self.messages);
        while tokens > window * 4 / 5
            && trim::drop_old_tool_results(&mut self.messages, tokens - window / 2)
        {
            tokens = size(&self.messages);
        }
        loop {
            match turn.stream(
                &*self.model,
                Request {
                    messages: &self.messages,
                    ..base
                },
                on_draft,
            ) {
                // The window is smaller than we took it to be.
                Err(error) if error.kind == ErrorKind::Limit => {
                    let half = size(&self.messages) / 2;
                    if !trim::drop_old_tool_results(&mut self.messages, half) {
                        return Err(error);
                    }
                }
                reply => return reply,
            }
        }
    }
}

/// `latest_steps` are those whose results the model has only just seen.
fn conclusion(reply: &Reply, steps: &[Step], latest_steps: &[Step]) -> Conclusion {
    let queries: Vec<u32> = steps
        .iter()
        .zip(1..)
        .filter(|(step, _)| step.query().is_some())
        .map(|(_, n)| n)
        .collect();
    let mut conclusion = answer_form::read(&reply.text, &queries);
    conclusion.warnings.extend(reply.ending.warning());
    let failure = latest_steps
        .iter()
        .find_map(|step| Some((&step.call.tool, step.output.as_ref().err()?)));
    if let Some((tool, error)) = failure.filter(|_| !conclusion.declined) {
        let cause = shorten(
            error.message.lines().next().unwrap_or_default(),
            CAUSE_CHARACTERS,
        );
        conclusion.warnings.push(format!(
            "the model answered right after its call to {tool} had failed: {cause}"
        ));
    }
    conclusion
}
