use dabble_catalog::is_named_in;
use dabble_core::{Error, ErrorKind, Result};
use dabble_project::documents::Passage;
use dabble_project::{FILE_NAME, checked};
use dabble_sources::hide_secrets;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Output, Tool};
use crate::{Context, Turn, briefing, view};

const PASSAGES: usize = 6;

/// Searches what people wrote about the data: documents, definitions and checked questions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SearchDocs {
    /// A few words that a passage would have.
    text: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PassagesData {
    passages: Vec<Passage>,
    warnings: Vec<String>,
}

impl Tool for SearchDocs {
    type Data = PassagesData;

    const NAME: &'static str = "search_docs";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<PassagesData>> {
        if self.text.trim().is_empty() {
            return Err(Error::of(ErrorKind::Usage, "the text is empty")
                .hint("give a few words to look for."));
        }
        let knowledge = context.dataset().knowledge();
        let of_project = |heading: &str, text: String| Passage {
            document: FILE_NAME.to_owned(),
            heading: hide_secrets(heading),
            text: hide_secrets(&text),
        };
        let metrics = knowledge
            .metrics
            .iter()
            .filter(|metric| is_named_in(metric, &self.text));
        let questions = checked::similar(knowledge, &self.text).into_iter();
        let library = context.library(&turn.cancel)?;
        let found = library.search(&self.text, PASSAGES).into_iter();
        let mut passages: Vec<_> = found.map(|at| library.passages[at].clone()).collect();
        passages
            .extend(metrics.map(|metric| of_project(&metric.name, briefing::definition(metric))));
        passages.extend(questions.map(|checked| of_project(&checked.ask, checked.sql.clone())));

        let warnings: Vec<_> = context
            .unread_documents()
            .iter()
            .map(ToString::to_string)
            .collect();
        let mut lines: Vec<_> = passages.iter().map(briefing::quoted).collect();
        if lines.is_empty() {
            let none = if knowledge.documents.is_empty() {
                "The dataset has no documents."
            } else {
                "No passage has these words."
            };
            lines.push(none.to_owned());
        }
        lines.extend(view::labelled("Warning", &warnings));
        let text = view::lines(
            lines,
            context.max_tool_output_bytes(),
            "search for fewer words",
        );
        Ok(Output::new(text, PassagesData { passages, warnings }))
    }
}
