use std::path::PathBuf;

use clap::Args;
use dabble_agent::record::{self, Keeping, Past};
use dabble_core::Result;
use dabble_core::text::count;
use dabble_project::FILE_NAME;

use super::RunArgs;
use crate::cli::app::{App, LoadArgs, project_to_change};
use crate::cli::terminal;

/// Add a run to a project, as a checked question with its SQL and its rows
#[derive(Args)]
pub struct Keep {
    #[command(flatten)]
    run: RunArgs,
    /// The project's folder [default: the run's own project, or this folder]
    #[arg(short = 'd', long = "data", value_name = "PROJECT")]
    project: Option<PathBuf>,
    /// The question to keep it under [default: the run's own]
    #[arg(long, value_name = "QUESTION")]
    ask: Option<String>,
    /// Leave out `expect`, for a question whose rows change with the data
    #[arg(long)]
    no_expect: bool,
}

impl Keep {
    pub fn run(self, app: &App) -> Result<()> {
        let past = self.run.read(app)?;
        let load = app.load_options(&LoadArgs::default());
        let dataset = self
            .project
            .is_none()
            .then(|| past.last_dataset.reopen(&app.home, &load))
            .transpose()?;
        let project = project_to_change(self.project.as_deref(), dataset.as_ref())?;
        let keeping = Keeping {
            project: &project,
            ask: self.ask.as_deref(),
            expects_rows: !self.no_expect,
        };
        keep(app, &past, &keeping)
    }
}

pub fn keep(app: &App, past: &Past, keeping: &Keeping<'_>) -> Result<()> {
    let kept = record::keep(
        &app.home,
        past,
        keeping,
        &app.load_options(&LoadArgs::default()),
    )?;
    let verb = if kept.replaced { "Replaced" } else { "Added" };
    let rows = kept
        .expected
        .map(|rows| format!(", expecting {}", count(rows, "row")))
        .unwrap_or_default();
    terminal::status(&format!(
        "{verb} {:?} in {}{rows}",
        kept.ask,
        keeping.project.join(FILE_NAME).display()
    ));
    kept.warnings
        .iter()
        .for_each(|warning| terminal::note(warning));
    Ok(())
}
