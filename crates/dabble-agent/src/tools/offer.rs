//! Which tools dabble's own model is offered. Each costs tokens at every step, so one that the question is unlikely to
//! need is only named, and the model can ask for it.

use dabble_catalog::BRIEF_COLUMNS;
use dabble_core::CancellationToken;
use dabble_llm::ToolSpec;
use serde_json::Value;

use super::more_tools::MoreTools;
use super::{Entry, TOOLS, Tool, model_for};
use crate::Context;
use crate::planner::RunState;

/// The starts of English words that ask for a tool. In any other language, the model asks for it.
const CHART_WORDS: &str = "chart plot graph draw visuali histogram scatter diagram";
const MODEL_WORDS: &str = "predict train model classifier regress driv feature shap";
const TEST_WORDS: &str = "significan chance correlat anova statistical experiment";
const FORECAST_WORDS: &str = "forecast predict projection extrapolat outlook";
const CHANGE_WORDS: &str = "why drove";
const DUPLICATE_WORDS: &str = "duplicat dedup dupes";
const SOURCE_WORDS: &str = "connect switch load attach dataset database bucket";
const LABEL_WORDS: &str = "label classif categoris categoriz sentiment extract";
/// Of this many tables, the first message shows each.
const FEW_TABLES: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Offer {
    Now,
    OnRequest,
    Never,
}

/// What decides an offer.
pub(super) struct Occasion<'a> {
    context: &'a Context,
    cancel: &'a CancellationToken,
    /// The question and the one before it, in lower case.
    asked: String,
}

/// The tools of one run. One that has been offered stays, since the history may hold calls to it.
#[derive(Default)]
pub(crate) struct Offered(Vec<&'static str>);

impl Offered {
    /// The tools for the next request.
    pub fn specs(&mut self, state: &RunState<'_>, cancel: &CancellationToken) -> Vec<ToolSpec> {
        let last = state
            .earlier
            .last()
            .map_or("", |exchange| &exchange.question);
        let occasion = Occasion {
            context: state.context,
            cancel,
            asked: format!("{last} {}", state.question.text).to_lowercase(),
        };
        let is_wanted = |tool: &Entry| {
            state.steps.iter().any(|step| {
                let names = step
                    .output
                    .as_ref()
                    .ok()
                    .filter(|_| step.call.tool == MoreTools::NAME);
                step.call.tool == tool.name
                    || names.is_some_and(|output| MoreTools::added(&output.data, tool.name))
            })
        };
        let mut waiting = Vec::new();
        for tool in TOOLS.iter().filter(|tool| is_usable(tool, state.context)) {
            match (tool.offer)(&occasion) {
                _ if self.0.contains(&tool.name) => {}
                Offer::Never => {}
                Offer::OnRequest if !is_wanted(tool) => waiting.push(tool.name),
                Offer::Now | Offer::OnRequest => self.0.push(tool.name),
            }
        }
        let offered = TOOLS.iter().filter(|tool| self.0.contains(&tool.name));
        let mut specs: Vec<_> = offered
            .map(|tool| occasion.without_idle_arguments(tool.spec()))
            .collect();
        if !waiting.is_empty() {
            let mut spec = super::MORE_TOOLS.spec();
            spec.schema["properties"]["names"]["items"]["enum"] = Value::from(waiting);
            specs.push(spec);
        }
        specs
    }
}

pub(super) fn is_usable(tool: &Entry, context: &Context) -> bool {
    (!tool.needs_model || model_for(tool.name, context.llm()).is_some())
        && (context.policy.may_connect || tool.name != super::CONNECT)
}

impl Occasion<'_> {
    fn says(&self, starts: &str) -> bool {
        let mut words = self.asked.split(|c: char| !c.is_alphanumeric());
        words.any(|word| starts.split(' ').any(|start| word.starts_with(start)))
    }

    /// Whether a word of the question looks like a URL or a file's name.
    fn names_a_source(&self) -> bool {
        self.asked.split_whitespace().any(|word| {
            let word = word.trim_end_matches(|c: char| !c.is_alphanumeric());
            let is_extension = |end: &str| end.len() > 1 && end.chars().all(char::is_alphabetic);
            word.contains("://")
                || word
                    .rsplit_once('.')
                    .is_some_and(|(_, end)| is_extension(end))
        })
    }

    fn tables(&self) -> usize {
        self.context.catalog(self.cancel).entries().len()
            + self.context.dataset().remote_tables().len()
    }

    /// Drops the arguments that are for a kind of table which the dataset lacks.
    fn without_idle_arguments(&self, mut spec: ToolSpec) -> ToolSpec {
        let dataset = self.context.dataset();
        let idle = match spec.name.as_str() {
            super::RunSql::NAME if dataset.remote_tables().is_empty() => "on",
            super::InspectData::NAME
                if dataset
                    .tables()
                    .iter()
                    .all(|table| table.columns.len() <= BRIEF_COLUMNS) =>
            {
                "columns"
            }
            _ => return spec,
        };
        if let Some(arguments) = spec.schema["properties"].as_object_mut() {
            arguments.shift_remove(idle);
        }
        spec
    }
}

fn now_if(is_likely: bool) -> Offer {
    if is_likely {
        Offer::Now
    } else {
        Offer::OnRequest
    }
}

pub(super) fn always(_: &Occasion<'_>) -> Offer {
    Offer::Now
}

/// For a tool that only outside planners gain from.
pub(super) fn never(_: &Occasion<'_>) -> Offer {
    Offer::Never
}

pub(super) fn with_several_tables(occasion: &Occasion<'_>) -> Offer {
    now_if(occasion.tables() > 1)
}

pub(super) fn with_many_tables(occasion: &Occasion<'_>) -> Offer {
    now_if(occasion.tables() > FEW_TABLES)
}

pub(super) fn with_prose(occasion: &Occasion<'_>) -> Offer {
    now_if(occasion.says(LABEL_WORDS) || occasion.context.catalog(occasion.cancel).has_seen_prose())
}

pub(super) fn with_writing(occasion: &Occasion<'_>) -> Offer {
    let knowledge = occasion.context.dataset().knowledge();
    if !knowledge.documents.is_empty() {
        Offer::Now
    } else if knowledge.metrics.is_empty() && knowledge.questions.is_empty() {
        Offer::Never
    } else {
        Offer::OnRequest
    }
}

pub(super) fn for_other_data(occasion: &Occasion<'_>) -> Offer {
    let has_connections = occasion
        .context
        .home()
        .sources
        .connections()
        .names()
        .next()
        .is_some();
    now_if(has_connections || occasion.says(SOURCE_WORDS) || occasion.names_a_source())
}

pub(super) fn for_models(occasion: &Occasion<'_>) -> Offer {
    now_if(occasion.says(MODEL_WORDS))
}

pub(super) fn for_charts(occasion: &Occasion<'_>) -> Offer {
    now_if(occasion.says(CHART_WORDS))
}

pub(super) fn for_tests(occasion: &Occasion<'_>) -> Offer {
    now_if(occasion.says(TEST_WORDS))
}

pub(super) fn for_forecasts(occasion: &Occasion<'_>) -> Offer {
    now_if(occasion.says(FORECAST_WORDS))
}

pub(super) fn for_changes(occasion: &Occasion<'_>) -> Offer {
    now_if(occasion.says(CHANGE_WORDS))
}

pub(super) fn for_duplicates(occasion: &Occasion<'_>) -> Offer {
    now_if(occasion.says(DUPLICATE_WORDS))
}
