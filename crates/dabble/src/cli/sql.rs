use std::path::{Path, PathBuf};

use clap::Args;
use dabble_agent::{Context, Llm};
use dabble_core::text::count;
use dabble_core::{Error, ErrorKind, Result};

use super::app::{App, DataArgs};
use super::{Status, terminal};
use crate::output::export::Export;
use crate::output::{Format, table};

const TABLE_ROWS: usize = 1_000;

/// Run one SELECT, in the sandbox that planners use
#[derive(Args)]
pub struct Sql {
    /// The query, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    select: String,
    #[command(flatten)]
    data: DataArgs,
    /// How to write the rows [default: what the extension of --out says, or table]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the rows to this file. If the query fails, the file stays as it was
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// In CSV and TSV, put ' before text that a spreadsheet would run as a formula
    #[arg(long)]
    escape_formulas: bool,
}

impl Sql {
    pub fn run(self, app: &App) -> Result<Status> {
        let out = self.out.as_deref().filter(|out| *out != Path::new("-"));
        let format = self.format.map_or_else(|| out.map_or(Ok(Format::Table), Format::of_file), Ok)?;
        if self.escape_formulas && !matches!(format, Format::Csv | Format::Tsv | Format::Xlsx) {
            return Err(Error::of(ErrorKind::Usage, "--escape-formulas is for CSV and TSV").hint("add --format csv."));
        }
        let select = if self.select == "-" { std::io::read_to_string(std::io::stdin())? } else { self.select };
        let context = app.context(&self.data, Llm::BUILTIN)?;
        let sandbox = context.sandbox();
        if format == Format::Table && out.is_none() {
            return show_table(app, &context, &select, "--format csv gives them all").map(|()| Status::Done);
        }

        let escape_formulas = self.escape_formulas;
        let export = Export { home: &app.home, sandbox, select: &select, format, escape_formulas, cancel: &app.cancel };
        let written = match out {
            Some(out) => export.write_file(out)?,
            None => export.write_stream(std::io::stdout().lock(), terminal::width().is_some())?,
        };
        written.notes.iter().for_each(|note| terminal::note(note));
        if let Some(out) = out {
            terminal::status(&format!("Wrote {} to {}", count(written.rows, "row"), out.display()));
        }
        Ok(Status::Done)
    }
}

/// `way_out` says how to get the rows that are not shown.
pub fn show_table(app: &App, context: &Context, select: &str, way_out: &str) -> Result<()> {
    let rows = context.sandbox().query(select, Some(TABLE_ROWS as u64), &app.cancel)?;
    terminal::print(terminal::PLAIN, &table::render(&rows, TABLE_ROWS, terminal::width(), way_out))
}
