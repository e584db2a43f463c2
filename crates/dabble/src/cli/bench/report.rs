//! What a benchmark prints. Scripts read the lines on standard output, so their form is fixed.

use dabble_bench::{Progress, Run, Score, Summary, Tier, Trial, Verdict, dab};
use dabble_core::text::{count, one_line, shorten, thousands};
use dabble_core::{Error, Result};
use serde_json::json;

use crate::cli::Status;
use crate::cli::terminal::{self, BOLD, PLAIN};

const TABLES_NAMED: usize = 50;
const REASON_CHARACTERS: usize = 500;

/// With `--json`, standard output is kept for the results.
pub fn progress(tier: Tier, progress: Progress<'_>, is_json: bool) {
    let line = match progress {
        Progress::Resumed(run) => {
            let id = run.id();
            let summary = run.summary();
            let done = format!(
                "{} of {} done",
                summary.attempted(),
                count(summary.runs, "run")
            );
            return terminal::note(&format!("resuming {id}, with {done}; --fresh starts anew"));
        }
        Progress::NotResumed {
            folder,
            differences,
        } => {
            let why = match differences {
                [] => "is still going on".to_owned(),
                parts => format!("differs in its {}", parts.join(", ")),
            };
            return terminal::note(&format!(
                "starting anew: the unfinished run in {} {why}",
                folder.display()
            ));
        }
        Progress::Bound { name, dataset } => {
            let tables = dataset.tables();
            let names = tables
                .iter()
                .take(TABLES_NAMED)
                .map(|table| format!("'{}'", table.name));
            let names: Vec<_> = names
                .chain((tables.len() > TABLES_NAMED).then(|| "...".to_owned()))
                .collect();
            format!(
                "{} {name}: bound {} table(s): [{}]",
                label(tier),
                tables.len(),
                names.join(", ")
            )
        }
        Progress::NotLoaded { name, error } => {
            terminal::error(error);
            format!(
                "{} {name}: not loaded, so its queries fail: {}",
                label(tier),
                brief(&error.message)
            )
        }
        Progress::Judged(trials) => task_line(tier, trials),
    };
    if is_json {
        terminal::status(&line);
    } else {
        _ = terminal::print(PLAIN, &line);
    }
}

/// Gives the reason of the first run that failed, if any did.
pub fn task_line(tier: Tier, trials: &[Trial]) -> String {
    let failed: Vec<_> = trials
        .iter()
        .filter(|trial| trial.verdict != Verdict::Passed)
        .collect();
    let telling = failed.first().copied().unwrap_or(&trials[0]);
    let runs = trials.len();
    let reason = brief(&telling.explanation());
    format!(
        "{} {}: pass@1={}/{runs}  ({reason})",
        label(tier),
        telling.task,
        runs - failed.len()
    )
}

pub fn print(run: &Run) -> Result<()> {
    let header = &run.header;
    let summary = run.summary();
    print_heading(header.tier)?;
    for trial in run
        .trials()
        .iter()
        .filter(|trial| trial.verdict != Verdict::NotRun)
    {
        let mark = if trial.verdict == Verdict::Passed {
            "PASS"
        } else {
            "FAIL"
        };
        let which = if header.iterations > 1 {
            format!("  (run {})", trial.run)
        } else {
            String::new()
        };
        let reason = brief(&trial.explanation());
        terminal::print(
            PLAIN,
            &format!(
                "  [{mark}] {}  steps={}  {reason}{which}",
                trial.task, trial.steps
            ),
        )?;
    }
    print_score(&summary)?;

    let each = |total: u64| total as f64 / summary.attempted().max(1) as f64;
    let [input, output] = [summary.usage.input_tokens, summary.usage.output_tokens]
        .map(|n| thousands(each(n) as u64));
    let steps = each(summary.steps);
    let seconds = each(summary.millis) / 1000.0;
    let mut lines = vec![
        format!("mean of a run: {steps:.1} steps, {input} tokens in, {output} out, {seconds:.2} s"),
        format!(
            "planner: {}, commit {}, {}",
            header.planner, header.commit, header.variant
        ),
    ];
    lines.extend(
        Some(run.partial())
            .filter(|why| !why.is_empty())
            .map(|why| format!("partial: {}", why.join("; "))),
    );
    lines.extend(
        (header.tier == Tier::Dab)
            .then(|| format!("submission: {}", dab::submission_path(run).display())),
    );
    lines.extend(
        run.traces()
            .is_dir()
            .then(|| format!("traces: {}", run.traces().display())),
    );
    lines
        .iter()
        .try_for_each(|line| terminal::print(PLAIN, &format!("  {line}")))
}

pub fn print_heading(tier: Tier) -> Result<()> {
    terminal::print(BOLD, &format!("\n=== {} results ===", label(tier)))
}

pub fn print_score(summary: &Summary) -> Result<()> {
    terminal::print(
        PLAIN,
        &format!("  total: {}/{} passed\n", summary.passed, summary.runs),
    )?;
    let width = summary
        .groups
        .iter()
        .map(|group| group.name.chars().count())
        .max()
        .unwrap_or(0);
    for dabble_bench::Group {
        name,
        pass_at_1,
        passed,
        runs,
        scored,
        ..
    } in &summary.groups
    {
        let aside = if *scored { "" } else { ", not scored" };
        terminal::print(
            PLAIN,
            &format!("  {name:width$}  {pass_at_1:.3}  ({passed} of {runs}{aside})"),
        )?;
    }
    let score = summary.pass_at_1;
    let [low, high] = summary.interval;
    terminal::print(
        BOLD,
        &format!("  Pass@1: {score:.3}  (95% interval {low:.3} to {high:.3})"),
    )?;
    let verdicts: Vec<_> = summary
        .verdicts
        .iter()
        .map(|(verdict, runs)| format!("{runs} {verdict}"))
        .collect();
    terminal::print(PLAIN, &format!("  verdicts: {}", verdicts.join(", ")))
}

pub fn print_json(run: &Run) -> Result<()> {
    let header = &run.header;
    let mut object = json!(Score::of(run));
    object["planner"] = json!(header.planner);
    object["commit"] = json!(header.commit);
    object["finished"] = json!(header.finished);
    object["submission"] =
        json!((header.tier == Tier::Dab).then(|| dab::submission_path(run).display().to_string()));
    object["traces"] = json!(run.traces().display().to_string());
    object["trials"] = json!(run.trials());
    terminal::print_json(&object)
}

/// Wrong answers are a result; only a run that could not be made is a failure.
pub fn ending(run: &Run, was_stopped: bool) -> Result<Status> {
    let outage = run
        .trials()
        .into_iter()
        .rfind(|trial| trial.verdict == Verdict::Outage);
    if was_stopped && !run.header.finished {
        Err(Error::cancelled().hint("the same command resumes the run."))
    } else if let Some(outage) = outage {
        Err(Error::new(format!("the run is unfinished, because of a provider outage: {}", outage.reason))
            .hint("`dabble doctor` tries the model. Once it answers, the same command makes the runs that are left."))
    } else if run.summary().attempted() == 0 {
        Err(Error::new(
            "no dataset could be loaded, so nothing was measured",
        ))
    } else {
        Ok(Status::Done)
    }
}

fn label(tier: Tier) -> &'static str {
    match tier {
        Tier::Dab => "DAB",
        Tier::Pkdd => "PKDD",
        Tier::Project => "Project",
    }
}

fn brief(text: &str) -> String {
    shorten(&one_line(text), REASON_CHARACTERS)
}
