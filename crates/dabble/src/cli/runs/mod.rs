pub mod export;
pub mod keep;
mod replay;

use clap::{Args, Subcommand};
use dabble_agent::record::{self, Past};
use dabble_core::Result;
use dabble_core::text::{one_line, shorten};
use serde_json::json;

use super::app::App;
use super::terminal::{self, BOLD, DIM, PLAIN};
use super::{Status, steps};
use crate::output::run::{self, outcome_name};
use crate::output::table;

/// List past runs, or show, replay, export or keep one
#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Runs {
    #[command(subcommand)]
    action: Option<Action>,
    /// The most runs to list, newest first
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Show a run's steps and its answer
    Show {
        #[command(flatten)]
        run: RunArgs,
        /// Print its events as a JSON array
        #[arg(long)]
        json: bool,
    },
    Replay(replay::Replay),
    Export(export::Export),
    Keep(keep::Keep),
}

#[derive(Args)]
struct RunArgs {
    /// A run's ID, the start of one, or `last`
    id: String,
}

impl Runs {
    pub fn run(self, app: &App) -> Result<Status> {
        match self.action {
            None => self.list(app)?,
            Some(Action::Show { run, json: false }) => show(&run.read(app)?)?,
            Some(Action::Show { run, .. }) => {
                terminal::print_json(&json!(record::read(&app.home, &run.id(app)?)?))?
            }
            Some(Action::Replay(replay)) => return replay.run(app),
            Some(Action::Export(export)) => export.run(app)?,
            Some(Action::Keep(keep)) => keep.run(app)?,
        }
        Ok(Status::Done)
    }

    fn list(&self, app: &App) -> Result<()> {
        let mut runs = record::list(&app.home, self.limit.saturating_add(1))?;
        let has_more = runs.len() > self.limit;
        runs.truncate(self.limit);
        if self.json {
            let listed = runs.iter().map(|run| {
                json!({"run": run.run, "at": run.at, "question": run.question, "planner": run.planner,
                       "dataset": run.dataset.name, "outcome": outcome_name(run.outcome)})
            });
            terminal::print_json(&listed.collect())?;
        } else if runs.is_empty() && !has_more {
            terminal::status("There are no runs yet; `dabble ask` makes one.");
        } else {
            let rows = runs.iter().map(|run| {
                let question = shorten(&one_line(&run.question), 100);
                vec![
                    run.run.clone(),
                    question,
                    run.dataset.label(),
                    run.planner.clone(),
                    outcome_name(run.outcome),
                ]
            });
            // Aligned right, an ID is never wrapped.
            let header = [">run", "question", "dataset", "planner", ">outcome"];
            terminal::print(PLAIN, &table::listing(&header, rows, terminal::width()))?;
        }
        if has_more {
            terminal::note(&format!(
                "only the latest {} shown; --limit lists more",
                self.limit
            ));
        }
        Ok(())
    }
}

impl RunArgs {
    fn id(&self, app: &App) -> Result<String> {
        let last = if self.id == "last" {
            record::list(&app.home, 1)?.pop()
        } else {
            None
        };
        Ok(last.map_or_else(|| self.id.clone(), |last| last.run))
    }

    fn read(&self, app: &App) -> Result<Past> {
        Past::read(&app.home, &self.id(app)?)
    }
}

fn show(past: &Past) -> Result<()> {
    terminal::print(BOLD, &past.question)?;
    terminal::print(DIM, &format!("{}\n", run::about(past)))?;
    for step in &past.steps {
        let call = step
            .sql()
            .map_or_else(|| step.arguments.to_string(), str::to_owned)
            .replace('\n', "\n   ");
        terminal::print(PLAIN, &format!("{:>2} {} {call}", step.step, step.tool))?;
        terminal::print(DIM, &format!("   → {}", run::gist(step)))?;
    }
    let Some(report) = &past.report else {
        return terminal::print(PLAIN, &format!("\n{}", run::UNFINISHED));
    };
    terminal::print(PLAIN, "")?;
    let rows = past.result().and_then(|step| step.rows());
    steps::show_report(
        report,
        rows,
        "`dabble runs export --format sql` has the query for them all",
    )
}
