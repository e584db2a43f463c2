use std::path::PathBuf;

use clap::Args;
use dabble_bench::{Tier, Verdict, dab};
use dabble_core::Result;
use serde_json::json;

use super::{CheckoutArgs, iterations, report};
use crate::cli::Status;
use crate::cli::app::App;
use crate::cli::terminal::{self, PLAIN};

/// Score anyone's DataAgentBench submission file with the checkout's validators
#[derive(Args)]
pub struct Score {
    #[command(flatten)]
    checkout: CheckoutArgs,
    #[arg(value_name = "ANSWERS.json")]
    answers: PathBuf,
    /// Runs expected of each query; a missing one fails [default: the file's highest run, plus 1]
    #[arg(long, value_name = "N", value_parser = iterations())]
    iterations: Option<u32>,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
}

impl Score {
    pub fn run(self, app: &App) -> Result<Status> {
        let dab::Scored {
            iterations,
            trials,
            summary,
            notes,
        } = dab::score(
            &self.checkout.validator(app)?,
            &self.answers,
            self.iterations,
        )?;
        notes.iter().for_each(|note| terminal::note(note));
        if self.json {
            let verdicts = trials.iter().map(
                |trial| json!({"task": trial.task, "run": trial.run, "verdict": trial.verdict, "reason": trial.reason}),
            );
            terminal::print_json(&json!({
                "pass_at_1": summary.pass_at_1,
                "interval": summary.interval,
                "passed": summary.passed,
                "runs": summary.runs,
                "verdicts": summary.verdicts,
                "groups": summary.groups,
                "iterations": iterations,
                "notes": notes,
                "trials": verdicts.collect::<Vec<_>>(),
            }))?;
            return Ok(Status::Done);
        }
        for task in trials.chunk_by(|a, b| a.task == b.task) {
            if task.iter().any(|trial| trial.verdict != Verdict::NotRun) {
                terminal::print(PLAIN, &report::task_line(Tier::Dab, task))?;
            }
        }
        report::print_heading(Tier::Dab)?;
        report::print_score(&summary).map(|()| Status::Done)
    }
}
