//! `dabble bench`: a file for each of its commands, and one for the report that they share.

mod board;
mod dab;
mod pkdd;
pub mod report;
mod score;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, value_parser};
use dabble_bench::dab::Validator;
use dabble_bench::{Progress, Run, Tier};
use dabble_core::Result;

use super::app::{App, LlmArgs};
use super::{COMMIT, Status};

/// Measure a planner on DataAgentBench and PKDD-Curated
#[derive(Args)]
pub struct Bench {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Dab(dab::Dab),
    Score(score::Score),
    Pkdd(pkdd::Pkdd),
    Board(board::Board),
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub llm: LlmArgs,
    /// Runs of each question, each in a fresh context
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = iterations())]
    iterations: u32,
    /// Runs at a time
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=64))]
    jobs: u8,
    /// Start anew, even if the same command was stopped and could resume
    #[arg(long)]
    fresh: bool,
    /// Print the results as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
struct CheckoutArgs {
    /// The top folder of a DataAgentBench checkout
    #[arg(long, value_name = "DIR")]
    dab_root: PathBuf,
    /// The most time for one call of a validator
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u32).range(1..=86_400))]
    validator_seconds: u32,
}

impl Bench {
    pub fn run(self, app: &App) -> Result<Status> {
        match self.action {
            Action::Dab(command) => command.run(app),
            Action::Score(command) => command.run(app),
            Action::Pkdd(command) => command.run(app),
            Action::Board(command) => command.run(app),
        }
    }
}

impl RunArgs {
    pub fn bench<'a>(
        &self,
        app: &'a App,
        on_progress: &'a (dyn Fn(Progress<'_>) + Sync),
    ) -> Result<dabble_bench::Bench<'a>> {
        Ok(dabble_bench::Bench {
            home: &app.home,
            llm: app.llm(&self.llm)?,
            commit: COMMIT,
            iterations: self.iterations,
            jobs: self.jobs.into(),
            fresh: self.fresh,
            cancel: &app.cancel,
            on_progress,
        })
    }

    /// Runs a tier, and reports on it as it goes and at the end.
    fn run(
        &self,
        app: &App,
        tier: Tier,
        run: impl FnOnce(&dabble_bench::Bench<'_>) -> Result<Run>,
    ) -> Result<Status> {
        let on_progress = |progress: Progress<'_>| report::progress(tier, progress, self.json);
        let run = run(&self.bench(app, &on_progress)?)?;
        if self.json {
            report::print_json(&run)
        } else {
            report::print(&run)
        }?;
        report::ending(&run, app.cancel.is_cancelled())
    }
}

impl CheckoutArgs {
    fn validator<'a>(&self, app: &'a App) -> Result<Validator<'a>> {
        let limit = Duration::from_secs(self.validator_seconds.into());
        Validator::new(&self.dab_root, limit, &app.home.store, &app.cancel)
    }
}

fn iterations() -> clap::builder::RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=i64::from(dabble_bench::Bench::MAX_ITERATIONS))
}
