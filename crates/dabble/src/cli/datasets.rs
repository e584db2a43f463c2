use clap::{Args, Subcommand};
use dabble_agent::notes;
use dabble_core::Result;
use dabble_core::text::{bytes, count, shorten, thousands};
use dabble_store::{Entry, Store};
use serde_json::json;

use super::Status;
use super::app::{App, LoadArgs};
use super::terminal::{self, PLAIN};
use crate::output::table;

/// List the saved and cached datasets, or tidy them
#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Datasets {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Forget a saved dataset. Its sources are not touched
    Rm { name: String },
    /// Remove the cached datasets that have no name and are not in use
    Prune,
    /// Store a definition or correction that later questions on a dataset get, or list those it has
    Note {
        /// A saved dataset, or any other DATA
        name: String,
        text: Option<String>,
        /// Remove the note of this number
        #[arg(long, value_name = "N", conflicts_with = "text")]
        remove: Option<usize>,
    },
}

impl Datasets {
    pub fn run(self, app: &App) -> Result<Status> {
        let store = &app.home.store;
        match self.action {
            None if self.json => {
                warn_of_damaged(store);
                terminal::print_json(&store.list()?.iter().map(as_json).collect())?
            }
            None => list(store)?,
            Some(Action::Rm { name }) => {
                store.remove(&name)?;
                terminal::status(&format!("Removed {name}"));
            }
            Some(Action::Prune) => {
                let pruned = store.prune();
                terminal::status(&format!(
                    "Removed {}, {}",
                    count(pruned.datasets, "cached dataset"),
                    bytes(pruned.bytes)
                ));
            }
            Some(Action::Note { name, text, remove }) => {
                let dataset = app.load(&[name], &LoadArgs::default())?;
                text.map_or(Ok(()), |text| notes::add(&app.home, &dataset, &text))?;
                remove.map_or(Ok(()), |number| notes::remove(&app.home, &dataset, number))?;
                for (note, number) in notes::read(&app.home, &dataset)?.iter().zip(1..) {
                    terminal::print(PLAIN, &format!("{number}. {note}"))?;
                }
            }
        }
        Ok(Status::Done)
    }
}

/// Returns whether any saved dataset is damaged.
fn warn_of_damaged(store: &Store) -> bool {
    let damaged = store.damaged();
    for name in &damaged {
        terminal::warning(&format!(
            "the saved dataset {name} is damaged; `dabble datasets rm {name}` forgets it, and it can then be loaded again"
        ));
    }
    !damaged.is_empty()
}

fn list(store: &Store) -> Result<()> {
    let entries = store.list()?;
    let has_damaged = warn_of_damaged(store);
    if entries.is_empty() {
        if !has_damaged {
            terminal::status("The store is empty. `dabble load DATA --name NAME` saves a dataset.");
        }
        return Ok(());
    }
    let rows = entries.iter().map(|entry| {
        let synthetic = if entry.is_synthetic() {
            ", synthetic"
        } else {
            ""
        };
        vec![
            entry.name.clone(),
            format!(
                "{}, {}{synthetic}",
                if entry.saved { "saved" } else { "cached" },
                entry.kind
            ),
            thousands(entry.tables as u64),
            thousands(entry.rows),
            bytes(entry.bytes),
            last_used(entry)
                .to_zoned(jiff::tz::TimeZone::system())
                .strftime("%Y-%m-%d %H:%M")
                .to_string(),
            shorten(&entry.sources.join(" "), 200),
        ]
    });
    let header = [
        "name",
        "kind",
        ">tables",
        ">rows",
        ">size",
        "last used",
        "from",
    ];
    terminal::print(PLAIN, &table::listing(&header, rows, terminal::width()))
}

fn as_json(entry: &Entry) -> serde_json::Value {
    json!({
        "name": entry.name,
        "saved": entry.saved,
        "kind": entry.kind,
        "synthetic": entry.is_synthetic(),
        "tables": entry.tables,
        "rows": entry.rows,
        "bytes": entry.bytes,
        "last_used": format!("{:.0}", last_used(entry)),
        "sources": entry.sources,
    })
}

fn last_used(entry: &Entry) -> jiff::Timestamp {
    entry.last_used.try_into().unwrap_or_default()
}
