use std::num::{NonZeroU32, NonZeroU64};

use clap::Args;
use dabble_agent::{Outcome, Question};
use dabble_core::{ErrorKind, Result};
use serde_json::json;

use super::app::{App, DataArgs, LlmArgs};
use super::{Status, steps, terminal};

/// Answer a question, and show the SQL behind the answer
#[derive(Args)]
pub struct Ask {
    question: String,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    llm: LlmArgs,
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
        let answered = self.answer();
        if let Err(error) = &answered
            && self.json
            && error.kind != ErrorKind::Usage
        {
            let (answer, hint) = (&error.message, &error.hint);
            terminal::print_json(&json!({
                "outcome": "error", "answer": answer, "result": null, "queries": [], "steps": 0, "run": null,
                "reading": null, "warnings": [], "charts": [], "hint": hint, "usage": dabble_llm::Usage::default(),
            }))?;
        }
        answered
    }

    fn answer(&self) -> Result<Status> {
        let mut app = App::open()?;
        let limits = &mut app.home.config.limits;
        limits.steps = self.max_steps.or(limits.steps);
        limits.tokens = self.max_tokens.or(limits.tokens);
        limits.run_seconds = self.max_seconds.or(limits.run_seconds);

        let mut context = app.context(&self.data, app.llm(&self.llm)?)?;
        let question = Question { text: self.question.clone(), ..Question::default() };
        let answer = dabble_agent::ask(&mut context, &question, &app.cancel, &mut steps::listener())?;
        let report = &answer.report;
        if !self.json {
            return steps::show_answer(&answer, "--json gives them all").map(|()| steps::status_of(report.outcome));
        }
        let mut object = json!({
            "outcome": report.outcome.public_name(),
            "answer": report.answer,
            "result": null,
            "queries": report.queries,
            "steps": report.steps,
            "run": report.run,
            "reading": report.reading,
            "warnings": report.warnings,
            "charts": report.charts,
            "hint": report.hint,
            "usage": report.usage,
        });
        // Moved in, since `json!` would copy every row.
        if let Some(rows) = answer.all_rows(&app.cancel)? {
            object["result"] = json!({"columns": rows.names()});
            object["result"]["rows"] = rows.rows.into();
        }
        terminal::print_json(&object)?;
        if !matches!(report.outcome, Outcome::Answered | Outcome::Declined) {
            terminal::error(&report.error());
        }
        Ok(steps::status_of(report.outcome))
    }
}
