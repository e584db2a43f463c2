use std::path::Path;

use clap::Args;
use dabble_bench::Tier;
use dabble_bench::dab::{self, Selection};
use dabble_core::Result;

use super::{CheckoutArgs, RunArgs};
use crate::cli::Status;
use crate::cli::app::{App, LoadArgs};

/// Run DataAgentBench, and write its submission file. The same command resumes a stopped run
#[derive(Args)]
pub struct Dab {
    #[command(flatten)]
    checkout: CheckoutArgs,
    /// A dataset to run; may be repeated [default: the scored ones that the checkout has]
    #[arg(long = "dataset", value_name = "NAME")]
    datasets: Vec<String>,
    /// Run every dataset, scored or not
    #[arg(long, conflicts_with = "datasets")]
    all: bool,
    /// A query to run, by its number; may be repeated [default: all]
    #[arg(long = "query", value_name = "N", value_parser = |text: &str| dab::query_number(text).ok_or("not a number"))]
    queries: Vec<u32>,
    /// Keep each dataset's hints from the planner
    #[arg(long)]
    no_hints: bool,
    #[command(flatten)]
    load_args: RunArgs,
}

impl Dab {
    pub fn run(self, app: &App) -> Result<Status> {
        let selection = Selection {
            datasets: self.datasets,
            all: self.all,
            queries: self.queries,
        };
        let load = |config: &Path| {
            app.load(
                &[config.to_string_lossy().into_owned()],
                &LoadArgs::default(),
            )
        };
        self.load_args.run(app, Tier::Dab, |bench| {
            dab::run(
                bench,
                &self.checkout.validator(app)?,
                &selection,
                !self.no_hints,
                &load,
            )
        })
    }
}
