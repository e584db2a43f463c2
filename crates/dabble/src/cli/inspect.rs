use clap::Args;
use dabble_agent::{Context, Conversation, Llm, notes};
use dabble_core::Result;
use dabble_core::text::some_of;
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
    let notes = dataset.notes().iter().map(|note| format!("Note on {note}"));
    notes
        .chain(users_notes.iter().map(|note| format!("Your note: {note}")))
        .try_for_each(|note| terminal::print(PLAIN, &note))
}
