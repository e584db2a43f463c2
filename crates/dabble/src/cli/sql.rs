use std::path::{Path, PathBuf};

use clap::Args;
use dabble_agent::Llm;
use dabble_core::text::count;
use dabble_core::{Error, ErrorKind, Result};
use dabble_sandbox::{Rows, StoredResult};

use super::app::{App, DataArgs, SessionArgs};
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
    #[command(flatten)]
    session: SessionArgs,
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
        let format = self
            .format
            .map_or_else(|| out.map_or(Ok(Format::Table), Format::of_file), Ok)
            .map_err(|error| {
                let hint = error.hint.clone().unwrap_or_default();
                error.hint(format!("{hint} Or give --format."))
            })?;
        if self.escape_formulas && !matches!(format, Format::Csv | Format::Tsv | Format::Xlsx) {
            return Err(
                Error::of(ErrorKind::Usage, "--escape-formulas is for CSV and TSV")
                    .hint("add --format csv."),
            );
        }
        let select = if self.select == "-" {
            std::io::read_to_string(std::io::stdin())?
        } else {
            self.select
        };
        let conversation =
            app.conversation(&self.data, Llm::BUILTIN, self.session.session.as_deref())?;
        let sandbox = conversation.context().sandbox();
        let catalog = conversation.context().catalog(&app.cancel);
        // A fresh load has just shown its own warnings.
        let warnings = if sandbox.dataset().was_cached() {
            catalog.standing_warnings(&select)
        } else {
            catalog.broken_rules(&select)
        };
        warnings
            .iter()
            .for_each(|warning| terminal::warning(warning));
        if format == Format::Table && out.is_none() {
            let rows = sandbox.query(&select, Some(TABLE_ROWS as u64), &app.cancel)?;
            return show_table(&rows, "--format csv gives them all").map(|()| Status::Done);
        }

        let export = Export {
            escape_formulas: self.escape_formulas,
            ..Export::new(&app.home, sandbox, &select, format, &app.cancel)
        };
        match out {
            Some(out) => write_file(&export, out)?,
            None => {
                let written =
                    export.write_stream(std::io::stdout().lock(), terminal::width().is_some())?;
                written.notes.iter().for_each(|note| terminal::note(note));
            }
        }
        Ok(Status::Done)
    }
}

/// `way_out` says how to get the rows that are not shown.
pub fn show_table(rows: &Rows, way_out: &str) -> Result<()> {
    terminal::print(
        terminal::PLAIN,
        &table::render(rows, TABLE_ROWS, terminal::width(), way_out),
    )
}

pub fn write_file(export: &Export<'_>, out: &Path) -> Result<()> {
    let written = export.write_file(out)?;
    written.notes.iter().for_each(|note| terminal::note(note));
    terminal::status(&format!(
        "Wrote {} to {}",
        count(written.rows, "row"),
        out.display()
    ));
    Ok(())
}

/// In the format that the file's name tells.
pub fn write_result(app: &App, result: &StoredResult, out: &Path) -> Result<()> {
    write_file(
        &Export::new(
            &app.home,
            result.sandbox(),
            &result.select(),
            Format::of_file(out)?,
            &app.cancel,
        ),
        out,
    )
}
