//! A project's checked questions as a benchmark: each is asked without its SQL, and judged by that SQL's rows.

use dabble_agent::{Answer, Conversation, Llm, Question};
use dabble_core::knowledge::DocumentContent;
use dabble_core::text::{count, shorten, some_of, thousands};
use dabble_core::{Error, Result, stop_if_cancelled};
use dabble_sandbox::Rows;
use dabble_store::DatasetHandle;
use serde_json::Value;

use crate::runner::{Plan, Runner, Task};
use crate::setup::stamp;
use crate::{Bench, Run, TaskId, Tier, Trial, Verdict, compare};

/// The most that a run keeps at hand of its result.
const MAX_ROWS: u64 = 1_000;
const ROWS_SHOWN: usize = 3;

struct ProjectTask {
    id: TaskId,
    question: Question,
    /// The checked SQL's rows, or why there are none to compare.
    expected: Result<Rows, String>,
}

/// A task's number is its question's place, from 1.
pub fn run(bench: &Bench<'_>, dataset: &DatasetHandle) -> Result<Run> {
    let knowledge = dataset.knowledge();
    let mut reference = Conversation::new(bench.home, dataset.clone(), Llm::STUB)?;
    let mut tasks = Vec::new();
    for (checked, query) in knowledge.questions.iter().zip(1..) {
        let expected = match reference.query(&checked.sql, bench.cancel) {
            Ok(rows) if rows.total > MAX_ROWS => Err(format!(
                "its SQL gives over {} rows, too many to compare",
                thousands(MAX_ROWS)
            )),
            rows => rows.map_err(|error| format!("its own SQL fails: {error}")),
        };
        stop_if_cancelled(bench.cancel)?;
        let id = TaskId {
            group: "questions".to_owned(),
            query,
        };
        tasks.push(ProjectTask {
            id,
            question: Question::new(&checked.ask),
            expected,
        });
    }
    drop(reference);

    let documents = knowledge
        .documents
        .iter()
        .filter_map(|document| match &document.content {
            DocumentContent::File(path) => stamp(path),
            DocumentContent::Text(_) => None,
        });
    let plan = Plan {
        tier: Tier::Project,
        variant: dataset.name().to_owned(),
        tasks: tasks.iter().map(|task| task.id.clone()).collect(),
        shortfall: None,
        setup: bench.setup().with("data", dataset.id()).with(
            "project",
            (knowledge, dataset.variant(), Vec::from_iter(documents)),
        ),
    };
    let mut runner = Runner::open(bench, plan)?;
    runner.run(dataset.name(), &tasks, || Ok(dataset.clone()))?;
    runner.journal.close()
}

impl Task for ProjectTask {
    fn id(&self) -> &TaskId {
        &self.id
    }

    fn question(&self) -> Result<&Question, &Error> {
        Ok(&self.question)
    }

    fn dataset(&self, shared: &DatasetHandle) -> DatasetHandle {
        let mut knowledge = shared.knowledge().clone();
        knowledge.questions.remove(self.id.query as usize - 1);
        shared.clone().with_knowledge(knowledge)
    }

    fn judge(&self, answer: &Answer, trial: &mut Trial) -> Result<()> {
        trial.answer.clone_from(&answer.report.answer);
        (trial.verdict, trial.reason) = match (&self.expected, answer.result()) {
            (Err(why), _) => (Verdict::NoReference, why.clone()),
            (_, None) => (Verdict::Wrong, "the answer has no result table".to_owned()),
            (Ok(expected), Some(query)) => match compare::tables(expected, &query.rows, false) {
                Ok(()) => (
                    Verdict::Passed,
                    format!("matches the checked {}", count(expected.total, "row")),
                ),
                Err(difference) => {
                    let (wanted, given) = (first_rows(expected), first_rows(&query.rows));
                    (
                        Verdict::Wrong,
                        format!(
                            "{difference}\nexpected: {wanted}\ngot: {given}\n{}",
                            query.sql
                        ),
                    )
                }
            },
        };
        Ok(())
    }
}

fn first_rows(result: &Rows) -> String {
    let rows = result
        .rows
        .iter()
        .map(|row| shorten(&Value::from(row.clone()).to_string(), 200));
    Some(some_of(&rows.collect::<Vec<_>>(), ROWS_SHOWN))
        .filter(|shown| !shown.is_empty())
        .unwrap_or_else(|| "no rows".to_owned())
}
