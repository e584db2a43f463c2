//! What a planner outside dabble, such as an MCP client, is told: instructions, and results that it has room for.

mod fit;

use dabble_core::text::count;
use dabble_core::{CancellationToken, Result};
pub use fit::fit;

use crate::{Context, notes, prompt, view};

/// Clients cut longer instructions without a word.
const INSTRUCTIONS_BYTES: usize = 2_048;
const STILL_LOADING: &str =
    "The dataset is still loading. Start with inspect_data, which waits for it.";
const THE_REST: &str =
    "Start with inspect_data: it gives the dataset's description, the user's notes and the tables.";

/// How to use the tools, and as much about the dataset as fits.
pub fn instructions(context: &Context, cancel: &CancellationToken) -> Result<String> {
    let dataset = context.dataset();
    let tables = count(
        (dataset.tables().len() + dataset.remote_tables().len()) as u64,
        "table",
    );
    let knowledge = dataset.knowledge();
    let has_notes = !notes::read(context.home(), dataset)?.is_empty();
    let heed = if !dataset.projects().is_empty() || !knowledge.documents.is_empty() {
        ", and definitions or documents that answers must follow"
    } else if has_notes {
        ", and notes by the user that bear on answers"
    } else {
        ""
    };
    let mut text = format!("{}\n{THE_REST}\nIt has {tables}{heed}.", guide());

    let catalog = context.catalog(cancel);
    let shown = catalog.stored_tables();
    let briefs: Vec<_> = shown.iter().map(|table| catalog.brief(table)).collect();
    let names = shown
        .into_iter()
        .chain(dataset.remote_tables())
        .map(|table| table.name.clone())
        .collect();
    let room = INSTRUCTIONS_BYTES.saturating_sub(text.len());
    // A part of the list could pass for all of it.
    if let Some(lines) = [briefs, names]
        .into_iter()
        .find(|lines| !lines.is_empty() && view::fitting(lines, room) == lines.len())
    {
        text.extend(lines.iter().map(|line| format!("\n{line}")));
    }
    Ok(text)
}

/// The instructions, when the client cannot wait for the dataset.
pub fn instructions_while_loading() -> String {
    format!("{}\n{STILL_LOADING}", guide())
}

fn guide() -> String {
    prompt::with_sql_guide(include_str!("../prompts/outside.txt"))
}
