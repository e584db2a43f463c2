//! What a model is told about the dataset before it has called a tool.

use dabble_core::Result;
use dabble_llm::estimate_tokens;

use crate::{Context, Turn, remote, view};

/// The tables that bear on `question`, in about `bytes` of text.
pub(crate) fn schema(
    context: &Context,
    question: &str,
    bytes: usize,
    turn: &Turn,
) -> Result<String> {
    let catalog = context.catalog(&turn.cancel);
    let scratch = context.sandbox().scratch_tables(&turn.cancel)?;
    let scratch = scratch.iter().map(|table| {
        format!(
            "Scratch table {}",
            catalog.brief_for_question(table, question)
        )
    });
    let scratch = view::lines(
        scratch.collect(),
        bytes / 4,
        "inspect_data shows one table in full",
    );
    let share = if context.dataset().tables().is_empty() {
        bytes * 3 / 4
    } else {
        bytes / 3
    };
    let remote = remote::overview(&catalog, context.dataset(), question, share);
    let rest = format!("{remote}\n{scratch}").trim().to_owned();
    let tokens = (bytes / 3).saturating_sub(estimate_tokens(&rest));
    let local = catalog.overview(question, tokens, &estimate_tokens)?;
    Ok((local + &rest).trim_end().to_owned())
}
