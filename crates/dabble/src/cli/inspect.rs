use clap::Args;
use dabble_agent::{Context, Conversation, Llm, notes};
use dabble_core::Result;
use dabble_core::text::{count, some_of};
use dabble_store::DatasetHandle;
use serde_json::json;

use super::Status;
use super::app::{App, DataArgs, summary, tables_with_row_counts};
use super::terminal::{self, BOLD, PLAIN};
use crate::output::table;

/// List a dataset's tables, or show one in full
#[derive(Args)]
pub struct Inspect {
    table: Option<String>,
    #[command(flatten)]
    data: DataArgs,
    /// Print what the tool inspect_data gives, as JSON
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self, app: &App) -> Result<Status> {
        if self.json || self.table.is_some() {
            let mut conversation = app.conversation(&self.data, Llm::BUILTIN, None)?;
            if self.table.is_none() {
                // So that its notes say which documents cannot be read.
                conversation.context().library(&app.cancel)?;
            }
            let output =
                conversation.call("inspect_data", json!({"table": self.table}), &app.cancel)?;
            if self.json {
                terminal::print_json(&output.data)
            } else {
                terminal::print(PLAIN, &output.text)
            }?;
            return Ok(Status::Done);
        }
        // The listing has all the notes.
        let dataset = app.load_without_notes(&self.data.data, &self.data.load_args)?;
        show_tables(
            app,
            Conversation::new(&app.home, dataset, Llm::BUILTIN)?.context(),
        )
        .map(|()| Status::Done)
    }
}

pub fn show_tables(app: &App, context: &Context) -> Result<()> {
    let dataset = context.dataset();
    terminal::print(BOLD, &summary(dataset))?;
    dataset
        .description()
        .lines()
        .take(1)
        .try_for_each(|line| terminal::print(PLAIN, line))?;
    let catalog = context.catalog(&app.cancel);
    let rows = tables_with_row_counts(catalog.entries(), dataset).map(|(table, rows)| {
        let columns: Vec<_> = table.columns.iter().map(|column| &column.name).collect();
        vec![table.name.clone(), rows, some_of(&columns, 30)]
    });
    terminal::print(
        PLAIN,
        &table::listing(&["table", ">rows", "columns"], rows, terminal::width()),
    )?;
    for family in catalog.families() {
        let members: Vec<_> = family.members.iter().map(|member| &member.table).collect();
        terminal::print(
            PLAIN,
            &format!(
                "{} is the family of {}",
                family.table.name,
                some_of(&members, 8)
            ),
        )?;
    }
    let users_notes = notes::read(&app.home, dataset)?;
    let unread = &context.library(&app.cancel)?.warnings;
    let notes = dataset
        .notes()
        .iter()
        .chain(unread)
        .map(|note| format!("Note on {note}"));
    knowledge(dataset)
        .into_iter()
        .chain(notes)
        .chain(users_notes.iter().map(|note| format!("Your note: {note}")))
        .try_for_each(|note| terminal::print(PLAIN, &note))
}

/// A line for each thing that a project says.
fn knowledge(dataset: &DatasetHandle) -> Vec<String> {
    let known = dataset.knowledge();
    let metrics = known
        .metrics
        .iter()
        .map(|metric| format!("Metric {}: {}", metric.name, metric.formula()));
    let year = known
        .fiscal_year
        .map(|year| format!("The fiscal year {year}"));
    let tables = dataset.tables().iter();
    let avoided = tables.filter_map(|table| {
        Some(format!(
            "Avoided: {}. {}",
            table.name,
            table.avoid.as_ref()?
        ))
    });
    let questions = (!known.questions.is_empty()).then(|| {
        format!(
            "Checked: {}",
            count(known.questions.len() as u64, "question")
        )
    });
    let notes = known
        .notes
        .iter()
        .map(|note| format!("The project's note: {note}"));
    metrics
        .chain(year)
        .chain(avoided)
        .chain(questions)
        .chain(notes)
        .collect()
}
