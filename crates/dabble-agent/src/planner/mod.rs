//! Planners: given the run so far, each calls tools, answers or declines.

mod answer_form;
mod builtin;
mod checked;
mod model;
mod stub;
mod trim;

use dabble_core::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::llm::Kind;
use crate::tools::{self, Artifacts, Output, Query, Tool};
use crate::{Context, Exchange, Question, Turn, view};

/// A planner lives for one run.
pub(crate) trait Planner {
    /// `on_draft` gets all the text so far, while a model writes.
    fn next(
        &mut self,
        state: &RunState<'_>,
        turn: &Turn,
        on_draft: &mut dyn FnMut(&str),
    ) -> Result<Decision>;
}

pub(crate) struct RunState<'a> {
    /// For looking around: a model's first message, the built-in planner's grain. An answer's rows come from tools.
    pub context: &'a Context,
    pub question: &'a Question,
    pub earlier: &'a [Exchange],
    pub steps: &'a [Step],
    pub steps_left: u32,
}

pub(crate) enum Decision {
    Call { thought: String, calls: Vec<Call> },
    Conclude(Conclusion),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Call {
    pub tool: String,
    /// A JSON object, or what a model wrote in its place.
    pub arguments: Result<Value, String>,
    /// Whether the reply ran into its output limit inside this call.
    pub is_cut: bool,
}

pub(crate) struct Step {
    pub call: Call,
    pub output: Result<Output>,
}

#[derive(Debug, Default)]
pub(crate) struct Conclusion {
    pub declined: bool,
    pub text: String,
    pub hint: Option<String>,
    /// Questions that could be answered in place of one that was declined.
    pub suggestions: Vec<String>,
    pub reading: Option<String>,
    /// The step, from 1, whose query's rows are the result.
    pub result: Option<u32>,
    pub warnings: Vec<String>,
    /// Whether a checked question's SQL gave the result.
    pub checked: bool,
    /// The project's metrics that it used, where the planner knows them. Otherwise its SQL tells.
    pub metrics: Option<Vec<String>>,
    /// What a model was told that people wrote. Its answer may quote figures from there.
    pub briefing: String,
}

pub(crate) fn start(context: &Context, question: &Question) -> Box<dyn Planner> {
    if let Some(checked) =
        dabble_project::checked::matching(context.dataset().knowledge(), &question.text)
    {
        return Box::new(checked::Checked(checked.clone()));
    }
    match &context.llm().kind {
        Kind::Builtin => Box::<builtin::Builtin>::default(),
        Kind::Stub => Box::new(stub::Stub),
        Kind::Model(model) => Box::new(model::ModelPlanner::new(model.clone())),
    }
}

impl From<Call> for Decision {
    fn from(call: Call) -> Self {
        Self::Call {
            thought: String::new(),
            calls: vec![call],
        }
    }
}

impl Call {
    fn to<T: Tool>(arguments: Value) -> Self {
        Self {
            tool: T::NAME.to_owned(),
            arguments: Ok(arguments),
            is_cut: false,
        }
    }

    /// The arguments, or why the call cannot be run.
    pub fn checked_arguments(&self) -> Result<Value> {
        if self.is_cut {
            return Err(Error::new(
                "this call was not run, because the reply was cut at its output limit inside it",
            )
            .hint("make a shorter call, or fewer at once."));
        }
        self.arguments
            .clone()
            .map_err(|text| tools::malformed(&text))
    }
}

impl Step {
    /// What a model reads.
    pub fn text(&self) -> String {
        self.output
            .as_ref()
            .map_or_else(view::error, |output| output.text.clone())
    }

    pub fn artifacts(&self) -> Option<&Artifacts> {
        Some(&self.output.as_ref().ok()?.artifacts)
    }

    pub fn query(&self) -> Option<&Query> {
        self.output.as_ref().ok()?.query.as_ref()
    }

    /// The data of a call to `T`, for a planner that cannot go on after a failure.
    fn data<T: Tool>(&self) -> Result<T::Data> {
        let output = self.output.as_ref().map_err(Clone::clone)?;
        Ok(T::Data::deserialize(&output.data)?)
    }
}
