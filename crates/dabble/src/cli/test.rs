use clap::Args;
use dabble_agent::{Conversation, Llm};
use dabble_bench::{Progress, Run, Tier, Trial, Verdict as Judgement};
use dabble_core::text::{count, one_line, thousands};
use dabble_core::{Error, Result};
use dabble_project::verify::{Subject, Verdict, verify};
use dabble_store::DatasetHandle;
use serde_json::{Value, json};

use super::Status;
use super::app::{App, DataArgs, current_project, document_warnings};
use super::bench::{RunArgs, report};
use super::terminal::{self, BOLD, DIM, PLAIN};

/// Check that a project's metrics and questions still run, and give what they expect
#[derive(Args)]
#[command(
    mut_arg("data", |data| data.value_name("PROJECT").help("The project's folder [default: this folder]")),
    mut_arg("llm", |llm| llm.help("Also ask this planner each question, without its SQL, and compare the rows"))
)]
pub struct Test {
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    asking: RunArgs,
}

impl Test {
    pub fn run(self, app: &App) -> Result<Status> {
        let is_json = self.asking.json;
        self.test(app).inspect_err(|error| {
            if is_json {
                _ = terminal::print_json(
                    &json!({"ok": false, "error": error.message, "hint": error.hint}),
                );
            }
        })
    }

    fn test(&self, app: &App) -> Result<Status> {
        let no_project = || {
            Error::new("there is no project to test")
                .hint("name one with -d, or go to its folder. `dabble init` starts one.")
        };
        if self.data.data.is_empty() && current_project().is_none() {
            return Err(no_project());
        }
        let dataset = app.load_without_notes(&self.data.data, &self.data.load_args)?;
        if dataset.projects().is_empty() {
            return Err(no_project());
        }
        let mut warnings = dataset.notes().to_vec();
        warnings.retain(|note| note.is_warning());
        warnings.extend(document_warnings(app, &dataset)?);
        let warnings: Vec<_> = warnings.iter().map(ToString::to_string).collect();
        warnings
            .iter()
            .for_each(|warning| terminal::warning(warning));

        let conversation = Conversation::new(&app.home, dataset.clone(), Llm::BUILTIN)?;
        let context = conversation.context();
        let mut verdicts = verify(context.sandbox(), context.catalog(&app.cancel), &app.cancel)?;
        for verdict in &mut verdicts {
            verdict
                .warnings
                .retain(|warning| !warnings.contains(warning));
        }
        let failed = verdicts
            .iter()
            .filter(|verdict| verdict.failure.is_some())
            .count();
        if !self.asking.json {
            show(&verdicts, failed)?;
        }
        let has_questions = !dataset.knowledge().questions.is_empty();
        let run = (self.asking.llm.llm.is_some() && has_questions)
            .then(|| self.ask(app, &dataset))
            .transpose()?;
        let is_ok = failed == 0
            && run
                .iter()
                .flat_map(Run::trials)
                .all(|trial| trial.verdict == Judgement::Passed);
        if self.asking.json {
            terminal::print_json(&json!({
                "ok": is_ok,
                "passed": verdicts.len() - failed,
                "failed": failed,
                "tests": Value::from_iter(verdicts.iter().map(as_json)),
                "warnings": warnings,
                "score": run.as_ref().map(|run| score_as_json(run, &dataset)),
            }))?;
        }
        // One JSON object has been printed, so an unfinished run is only reported.
        if let Some(Err(error)) = run.map(|run| report::ending(&run, app.cancel.is_cancelled())) {
            terminal::error(&error);
        }
        Ok(if app.cancel.is_cancelled() {
            Status::Stopped
        } else if is_ok {
            Status::Done
        } else {
            Status::Failed
        })
    }

    fn ask(&self, app: &App, dataset: &DatasetHandle) -> Result<Run> {
        let on_progress = |progress: Progress<'_>| match progress {
            Progress::Judged(trials) if !self.asking.json => {
                _ = trials
                    .iter()
                    .try_for_each(|trial| show_trial(trial, dataset))
            }
            Progress::Judged(_) | Progress::Bound { .. } => {}
            other => report::progress(Tier::Project, other, true),
        };
        let bench = self.asking.bench(app, &on_progress)?;
        if self.asking.json {
            return dabble_bench::project::run(&bench, dataset);
        }
        terminal::print(
            BOLD,
            &format!(
                "\nAsking {} each question, without its SQL",
                bench.llm.name()
            ),
        )?;
        let run = dabble_bench::project::run(&bench, dataset)?;
        let summary = run.summary();
        terminal::print(
            BOLD,
            &format!(
                "{} got {} of {} right",
                run.header.planner, summary.passed, summary.runs
            ),
        )?;
        let cost = cost(summary.steps, summary.usage);
        terminal::print(
            DIM,
            &format!(
                "{cost} in all. Each run's steps are in {}",
                run.traces().display()
            ),
        )?;
        Ok(run)
    }
}

fn show(verdicts: &[Verdict<'_>], failed: usize) -> Result<()> {
    if verdicts.is_empty() {
        return terminal::print(
            PLAIN,
            "The project loads, and has no metric or question yet. `dabble runs keep last` adds the last answer.",
        );
    }
    for verdict in verdicts {
        let name = match verdict.subject {
            Subject::Metric => format!("metric {}", verdict.name),
            Subject::Question => one_line(verdict.name),
        };
        match &verdict.failure {
            Some(failure) => terminal::print(
                PLAIN,
                &format!(
                    "FAIL  {name}\n{}",
                    indented(&format!("{}: {failure}", verdict.line))
                ),
            )?,
            None if verdict.is_compared => terminal::print(PLAIN, &format!("ok    {name}"))?,
            None => terminal::print(PLAIN, &format!("ok    {name}  (it runs; no `expect`)"))?,
        }
        verdict
            .warnings
            .iter()
            .for_each(|warning| terminal::warning(warning));
    }
    terminal::print(
        BOLD,
        &format!("{} passed, {failed} failed", verdicts.len() - failed),
    )
}

fn show_trial(trial: &Trial, dataset: &DatasetHandle) -> Result<()> {
    let line = format!(
        "{}  ({})",
        one_line(asked(trial, dataset)),
        cost(trial.steps.into(), trial.usage)
    );
    if trial.verdict == Judgement::Passed {
        terminal::print(PLAIN, &format!("ok    {line}"))
    } else {
        terminal::print(
            PLAIN,
            &format!("FAIL  {line}\n{}", indented(&trial.explanation())),
        )
    }
}

fn cost(steps: u64, usage: dabble_llm::Usage) -> String {
    format!(
        "{}, {} tokens in, {} out",
        count(steps, "step"),
        thousands(usage.input_tokens),
        thousands(usage.output_tokens)
    )
}

fn indented(text: &str) -> String {
    Vec::from_iter(text.lines().map(|line| format!("      {line}"))).join("\n")
}

fn asked<'a>(trial: &Trial, dataset: &'a DatasetHandle) -> &'a str {
    &dataset.knowledge().questions[trial.task.query as usize - 1].ask
}

fn as_json(verdict: &Verdict<'_>) -> Value {
    json!({
        "kind": verdict.subject,
        "name": verdict.name,
        "file": verdict.line.file.to_string_lossy(),
        "line": verdict.line.number,
        "passed": verdict.failure.is_none(),
        "compared": verdict.is_compared,
        "reason": verdict.failure,
        "warnings": verdict.warnings,
    })
}

fn score_as_json(run: &Run, dataset: &DatasetHandle) -> Value {
    let summary = run.summary();
    let trial = |trial: &Trial| {
        json!({
            "ask": asked(trial, dataset),
            "verdict": trial.verdict,
            "reason": trial.reason,
            "answer": trial.answer,
            "steps": trial.steps,
            "usage": trial.usage,
        })
    };
    json!({
        "planner": run.header.planner,
        "passed": summary.passed,
        "runs": summary.runs,
        "steps": summary.steps,
        "usage": summary.usage,
        "questions": Value::from_iter(run.trials().iter().map(trial)),
        "traces": run.traces().to_string_lossy(),
    })
}
