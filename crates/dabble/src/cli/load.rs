use std::path::PathBuf;

use clap::Args;
use dabble_core::text::count;
use dabble_core::{Error, ErrorKind, Result, check_name};
use serde_json::json;

use super::app::{
    App, LoadArgs, document_warnings, kinds_of_data, show_notes, summary, tables_with_row_counts,
};
use super::{Status, terminal};
use crate::output::{Format, table};

const TABLES_SHOWN: usize = 50;

/// Load sources into the store, to name the dataset or to write it as one DuckDB file
#[derive(Args)]
#[command(after_help = kinds_of_data())]
pub struct Load {
    /// [ALIAS=] and a file, folder, glob, URL, saved dataset, or - for standard input
    #[arg(required = true, value_name = "DATA")]
    data: Vec<String>,
    /// Save the dataset under this name, for -d
    #[arg(long)]
    name: Option<String>,
    /// Write one self-contained file that DuckDB 1.5 and later open, in place of an earlier one
    #[arg(long, value_name = "FILE.duckdb")]
    out: Option<PathBuf>,
    /// Print the tables and the notes as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    load_args: LoadArgs,
}

impl Load {
    pub fn run(mut self, app: &App) -> Result<Status> {
        self.name
            .as_deref()
            .map_or(Ok(()), |name| check_name(name, "a dataset"))?;
        if let Some(out) = self
            .out
            .as_deref()
            .filter(|out| Format::of_file(out).is_ok())
        {
            return Err(Error::of(
                ErrorKind::Usage,
                format!(
                    "--out writes a DuckDB file, and {} is not named as one",
                    out.display()
                ),
            )
            .hint("end the name in .duckdb; `dabble sql --out` writes the other formats."));
        }
        self.load_args.copy |= self.out.is_some();
        self.load_args.is_saved = self.name.is_some();
        let mut dataset = app.load(&self.data, &self.load_args)?;
        if dataset.was_cached() && dataset.age_note().is_none() {
            terminal::status(&format!(
                "Cached {}; its sources have not changed",
                summary(&dataset)
            ));
            show_notes(&dataset);
        }
        let unread = document_warnings(app, &dataset)?;
        unread
            .iter()
            .for_each(|warning| terminal::warning(&warning.to_string()));
        if let Some(out) = &self.out {
            let verb = if out.exists() { "Replaced" } else { "Wrote" };
            app.home.sources.check_not_a_source(&dataset, out)?;
            app.home.store.check_replaceable(&dataset, out)?;
            app.home.store.export(&dataset, out, &app.cancel)?;
            terminal::status(&format!("{verb} {}", out.display()));
        }
        if let Some(name) = &self.name {
            dataset = app.home.store.save(name, &dataset)?;
            terminal::status(&format!("Saved as {name}; use it with -d {name}"));
        }
        if self.json {
            terminal::print_json(&json!({
                "name": dataset.name(),
                "kind": dataset.kind(),
                "cached": dataset.was_cached(),
                "path": dataset.database().to_string_lossy(),
                "tables": dataset.tables(),
                "remote_tables": dataset.remote_tables().iter().map(|table| &table.name).collect::<Vec<_>>(),
                "notes": ([dataset.notes(), &unread].concat()),
            }))?;
            return Ok(Status::Done);
        }
        let tables = tables_with_row_counts(dataset.tables(), &dataset).take(TABLES_SHOWN);
        let rows = tables
            .map(|(table, rows)| vec![table.name.clone(), rows, table.columns.len().to_string()]);
        terminal::print(
            terminal::PLAIN,
            &table::listing(&["table", ">rows", ">columns"], rows, terminal::width()),
        )?;
        if let Some(rest @ 1..) = tables_with_row_counts(dataset.tables(), &dataset)
            .count()
            .checked_sub(TABLES_SHOWN)
        {
            terminal::status(&format!(
                "{} more; `dabble inspect` lists them all",
                count(rest as u64, "table")
            ));
        }
        Ok(Status::Done)
    }
}
