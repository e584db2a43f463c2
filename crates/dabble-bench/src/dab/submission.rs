//! The leaderboard's submission file: ours written, anyone's scored.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use dabble_core::files::read_text;
use dabble_core::text::{count, some_of};
use dabble_core::{At, Error, Result};
use dabble_sandbox::as_text;
use serde_json::{Value, json};

use super::root::{self, Dataset, query_number};
use super::{Selection, Validator};
use crate::runner::in_parallel;
use crate::{Bench, Summary, TaskId, Tier, Trial, Verdict};

const LEADERBOARD_RUNS: u32 = 5;
const SHAPE: &str =
    r#"a submission is a JSON array of {"dataset", "query", "run", "answer"}, with runs from 0."#;

pub struct Scored {
    pub iterations: u32,
    pub trials: Vec<Trial>,
    pub summary: Summary,
    /// What was left out, and how the score differs from the leaderboard's.
    pub notes: Vec<String>,
}

struct Entry {
    dataset: String,
    query: u32,
    run: u32,
    answer: String,
}

type Answers = HashMap<(TaskId, u32), String>;

/// Scores a file over the checkout's scored datasets. Without `iterations`, its highest run tells how many there are.
pub fn score(validator: &Validator<'_>, file: &Path, iterations: Option<u32>) -> Result<Scored> {
    let datasets = Selection::default().datasets(&validator.root)?;
    let entries = read(file).reading(file)?;
    let mut notes = Vec::new();
    let answers = answers_by_task(entries, &datasets, iterations, &mut notes).reading(file)?;
    let runs = || answers.keys().map(|(_, run)| *run);
    let iterations = iterations.unwrap_or(runs().max().unwrap_or(0) + 1);
    if runs().min().is_some_and(|first| first > 0) {
        notes.push(
            "runs count from 0, and no answer has run 0, so that run fails for every query"
                .to_owned(),
        );
    }
    if iterations < LEADERBOARD_RUNS {
        let runs = count(iterations.into(), "run");
        notes.push(format!(
            "scored over {runs} of each query; the leaderboard asks for {LEADERBOARD_RUNS}"
        ));
    }
    notes.extend(
        root::shortfall(&datasets).map(|shortfall| format!("the checkout has {shortfall}")),
    );

    let queries = datasets.iter().flat_map(|dataset| &dataset.queries);
    let planned: Vec<_> = queries
        .flat_map(|query| (0..iterations).map(move |run| (query, run)))
        .enumerate()
        .collect();
    let judge = |&(place, (query, run)): &(usize, (&root::Query, u32))| {
        let (verdict, reason) = match answers.get(&(query.id.clone(), run)) {
            Some(answer) => validator.check(&query.folder, answer)?,
            None => (Verdict::NotRun, String::new()),
        };
        Ok((place, Trial::new(&query.id, run, verdict, reason)))
    };
    let mut judged = Vec::new();
    in_parallel(&planned, dabble_core::threads::cores(), judge, |trial| {
        judged.push(trial);
        Ok(true)
    })?;
    judged.sort_by_key(|(place, _)| *place);
    let trials: Vec<_> = judged.into_iter().map(|(_, trial)| trial).collect();
    Ok(Scored {
        iterations,
        summary: Summary::of(Tier::Dab, &trials),
        trials,
        notes,
    })
}

/// A run without an answer has an empty one.
pub(super) fn entries(trials: &[Trial]) -> Value {
    let entry = |Trial {
                     task, run, answer, ..
                 }: &Trial| {
        let query = task.query.to_string();
        let run = run.to_string();
        json!({"dataset": task.group, "query": query, "run": run, "answer": answer})
    };
    trials
        .iter()
        .filter(|trial| trial.verdict.was_attempted())
        .map(entry)
        .collect()
}

fn read(file: &Path) -> Result<Vec<Entry>> {
    let text = read_text(file)?;
    let entries: Vec<Value> = serde_json::from_str(&text)
        .map_err(|error| Error::new(format!("it is not a JSON array: {error}")).hint(SHAPE))?;
    let entry = |(entry, number): (&Value, usize)| {
        let lacks = |what: &str| Error::new(format!("entry {number} has no {what}")).hint(SHAPE);
        let text = |field: &str| as_text(&entry[field]).unwrap_or_default();
        let most = Bench::MAX_ITERATIONS;
        Ok(Entry {
            dataset: entry["dataset"]
                .as_str()
                .ok_or_else(|| lacks("dataset"))?
                .to_owned(),
            query: query_number(text("query").trim()).ok_or_else(|| lacks("query number"))?,
            run: (text("run").trim().parse().ok().filter(|run| *run < most))
                .ok_or_else(|| lacks(&format!("run number from 0 to {}", most - 1)))?,
            answer: entry
                .get("answer")
                .map(|_| text("answer"))
                .ok_or_else(|| lacks("answer"))?,
        })
    };
    entries.iter().zip(1..).map(entry).collect()
}

/// Gives each answer to its task, and notes those that have none.
fn answers_by_task(
    entries: Vec<Entry>,
    datasets: &[Dataset],
    runs: Option<u32>,
    notes: &mut Vec<String>,
) -> Result<Answers> {
    let mut answers = Answers::new();
    let mut strays = BTreeSet::new();
    let mut ignored = 0;
    for (
        Entry {
            dataset,
            query,
            run,
            answer,
        },
        number,
    ) in entries.into_iter().zip(1..)
    {
        let queries = root::find(datasets, &dataset).map(|dataset| &dataset.queries);
        let stray =
            match queries.map(|queries| queries.iter().find(|known| known.id.query == query)) {
                None => dataset,
                Some(None) => format!("{dataset}/query{query}"),
                Some(Some(_)) if runs.is_some_and(|runs| run >= runs) => format!("run {run}"),
                Some(Some(known)) => {
                    if answers.insert((known.id.clone(), run), answer).is_some() {
                        return Err(Error::new(format!(
                            "entry {number} answers run {run} of {} a second time",
                            known.id
                        ))
                        .hint("keep one answer for each run."));
                    }
                    continue;
                }
            };
        strays.insert(stray);
        ignored += 1;
    }
    if ignored > 0 {
        let answers = count(ignored, "answer");
        let strays = some_of(&Vec::from_iter(strays), 10);
        notes.push(format!(
            "left out {answers} to what this checkout does not score: {strays}"
        ));
    }
    Ok(answers)
}
