use clap::Args;
use dabble_agent::DatasetRef;
use dabble_agent::record::{self, Past, Replayed, Verdict};
use dabble_core::Result;
use dabble_core::text::{count, shorten};
use dabble_store::{DatasetHandle, LoadOptions};
use serde_json::{Value, json};

use super::RunArgs;
use crate::cli::Status;
use crate::cli::app::show_age;
use crate::cli::app::{App, LoadArgs};
use crate::cli::progress::ProgressLine;
use crate::cli::terminal::{self, BOLD, DIM, PLAIN};
use crate::output::run;

/// Of the rows that a replay finds gone or new.
const ROWS_SHOWN: usize = 5;

/// Run a run's SQL again, with no language model, and say which results changed
#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    run: RunArgs,
    /// Other data in place of the dataset that the run started on
    #[arg(short = 'd', long = "data", value_name = "DATA")]
    data: Vec<String>,
    #[command(flatten)]
    load_args: LoadArgs,
    /// Exit with 1 if a result changed
    #[arg(long)]
    check: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Replay {
    pub fn run(self, app: &App) -> Result<Status> {
        let past = self.run.read(app)?;
        let mut all = Vec::new();
        let mut open = |dataset: &DatasetRef| {
            if dataset.id == past.dataset.id && !self.data.is_empty() {
                app.load(&self.data, &self.load_args)
            } else {
                self.reopen(app, dataset)
            }
        };
        record::replay(&app.home, &past, &app.turn(), &mut open, &mut |step| {
            let shown = if self.json {
                Ok(())
            } else {
                show_replayed(&past, &step)
            };
            all.push(step);
            shown
        })?;
        let among = |verdicts: &[Verdict]| {
            all.iter()
                .filter(|step| verdicts.contains(&step.verdict))
                .count()
        };
        let changed = among(&[Verdict::Changed, Verdict::Reordered]);
        let [same, failed, skipped] =
            [Verdict::Same, Verdict::Failed, Verdict::Skipped].map(|verdict| among(&[verdict]));
        if self.json {
            terminal::print_json(&json!({
                "run": past.run, "same": same, "changed": changed, "failed": failed, "skipped": skipped, "steps": all,
            }))?;
        } else if all.is_empty() {
            terminal::print(PLAIN, "The run has no query to replay.")?;
        } else {
            let counts = [
                (same, "same"),
                (changed, "changed"),
                (failed, "failed"),
                (skipped, "skipped"),
            ];
            let counts = counts
                .iter()
                .filter(|(steps, _)| *steps > 0)
                .map(|(steps, what)| format!("{steps} {what}"));
            let counts = counts.collect::<Vec<_>>().join(", ");
            terminal::print(
                BOLD,
                &format!("Of {}: {counts}.", count(all.len() as u64, "result")),
            )?;
        }
        Ok(if failed > 0 || (self.check && changed > 0) {
            Status::Failed
        } else {
            Status::Done
        })
    }

    /// Whatever is not the sources as they are now is said, since it would hide a change.
    fn reopen(&self, app: &App, recorded: &DatasetRef) -> Result<DatasetHandle> {
        let progress = ProgressLine::start();
        let options = LoadOptions {
            on_progress: Some(progress.listener()),
            ..app.load_options(&self.load_args)
        };
        let loaded = recorded.load(&app.home, &options);
        drop(progress);
        let dataset = loaded.or_else(|error| {
            let Some(copy) = app
                .home
                .store
                .open(&recorded.id)?
                .filter(|_| !app.cancel.is_cancelled())
            else {
                return Err(error.hint("if the data has moved, name it with -d."));
            };
            terminal::warning(&format!(
                "{error}; replaying on the copy that the run used, which can show no change"
            ));
            Ok(copy)
        })?;
        terminal::status(&format!(
            "Replaying on {}",
            DatasetRef::of(&dataset).label()
        ));
        if let Some(name) = dataset.saved_as() {
            terminal::note(&format!(
                "{name} is a saved dataset, which changes only when it is loaded again"
            ));
        } else if let Some(age) = dataset.age_note().filter(|_| dataset.was_cached()) {
            show_age(age);
        }
        Ok(dataset)
    }
}

fn show_replayed(past: &Past, step: &Replayed) -> Result<()> {
    let role = run::role(past, &step.run, step.is_result);
    let verdict = json!(step.verdict);
    let verdict = verdict.as_str().unwrap_or_default();
    let detail = step.detail.lines().next().unwrap_or_default();
    terminal::print(
        PLAIN,
        &format!("{:>2} {}{role}: {verdict}, {detail}", step.step, step.tool),
    )?;
    for (sign, rows) in [('-', &step.gone), ('+', &step.new)] {
        for row in rows.iter().take(ROWS_SHOWN) {
            terminal::print(
                DIM,
                &format!(
                    "   {sign} {}",
                    shorten(&Value::from(row.clone()).to_string(), 200)
                ),
            )?;
        }
        if let Some(rest @ 1..) = rows.len().checked_sub(ROWS_SHOWN) {
            terminal::print(
                DIM,
                &format!("   {sign} and {rest} more; --json gives them all"),
            )?;
        }
    }
    Ok(())
}
