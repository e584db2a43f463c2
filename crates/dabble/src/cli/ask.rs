use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use clap::Args;
use dabble_agent::{Answer, Outcome, Question};
use dabble_core::{Error, ErrorKind, Result};
use serde_json::json;

use super::app::{App, DataArgs, LlmArgs, SessionArgs};
use super::{Status, sql, steps, terminal};
use crate::output::advice::with_command;
use crate::output::{self, Format};

/// Answer a question, and show the SQL behind the answer
#[derive(Args)]
pub struct Ask {
    question: String,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    llm: LlmArgs,
    #[command(flatten)]
    session: SessionArgs,
    /// Also write all the rows of the result to this file, in the format of its extension
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print one JSON object, with the whole result
    #[arg(long)]
    json: bool,
    /// The most tool calls [default: 40]
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZeroU32>,
    /// The most tokens, in and out [default: 2000000]
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZeroU64>,
    /// The most time for the run, loading aside [default: 900]
    #[arg(long, value_name = "N")]
    max_seconds: Option<NonZeroU32>,
}

impl Ask {
    pub fn run(self) -> Result<Status> {
        let (app, answer) = self.ask().or_else(|error| self.report_failure(error))?;
        let report = &answer.report;
        if self.json {
            output::answer::write_json(&answer, std::io::stdout().lock(), &app.cancel)?;
            if !matches!(report.outcome, Outcome::Answered | Outcome::Declined) {
                terminal::error(&report.error());
            }
        } else {
            steps::show_answer(&answer, "--out FILE writes them all")?;
        }
        if let Some(out) = self
            .out
            .as_ref()
            .filter(|_| report.outcome == Outcome::Answered)
        {
            let no_table = || {
                Error::new("the answer has no result table")
                    .hint("ask for rows.")
                    .writing(out)
            };
            sql::write_result(&app, &answer.result().ok_or_else(no_table)?.result, out)?;
        }
        Ok(steps::status_of(report.outcome))
    }

    fn ask(&self) -> Result<(App, Answer)> {
        // Checks the extension of --out before any tokens are spent.
        self.out.as_deref().map(Format::of_file).transpose()?;
        let mut app = App::open()?;
        let limits = &mut app.home.config.limits;
        limits.steps = self.max_steps.or(limits.steps);
        limits.tokens = self.max_tokens.or(limits.tokens);
        limits.run_seconds = self.max_seconds.or(limits.run_seconds);

        let mut conversation = app.conversation(
            &self.data,
            app.llm(&self.llm)?,
            self.session.session.as_deref(),
        )?;
        if let Some(out) = &self.out {
            output::export::check_destination(&app.home, conversation.context().dataset(), out)?;
        }
        let answer = conversation.ask(
            &Question::new(&self.question),
            &app.cancel,
            &mut steps::listener(),
        )?;
        Ok((app, answer))
    }

    /// A program gets its JSON even if no run could be started.
    fn report_failure<T>(&self, error: Error) -> Result<T> {
        if self.json && error.kind != ErrorKind::Usage {
            terminal::print_json(&json!({
                "outcome": "error", "answer": error.message, "result": null, "queries": [], "steps": 0, "run": null,
                "reading": null, "checked": false, "definitions": [], "warnings": [], "charts": [], "suggestions": [], "hint": with_command(error.clone()).hint, "usage": dabble_llm::Usage::default(),
            }))?;
        }
        Err(error)
    }
}
