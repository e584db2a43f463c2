//! DataAgentBench: runs the agent on a checkout's tasks, and scores submission files.

mod root;
mod submission;
mod validator;

use std::path::{Path, PathBuf};

use dabble_agent::{Answer, Question};
use dabble_core::{Error, Result, write_json};
use dabble_store::DatasetHandle;
pub use root::{Selection, query_number};
pub use submission::{Scored, score};
pub use validator::{Validator, python_version};

use crate::runner::{Plan, Runner, Task};
use crate::{Bench, Run, TaskId, Tier, Trial};

struct DabTask<'a> {
    query: &'a root::Query,
    question: Result<Question>,
    validator: &'a Validator<'a>,
}

/// Runs the chosen tasks, and writes the submission file. `load` gets each dataset's folder once.
pub fn run(
    bench: &Bench<'_>,
    validator: &Validator<'_>,
    selection: &Selection,
    with_hints: bool,
    load: &dyn Fn(&Path) -> Result<DatasetHandle>,
) -> Result<Run> {
    let datasets = selection.datasets(&validator.root)?;
    let mut groups = Vec::new();
    for dataset in &datasets {
        let background = if with_hints {
            dataset.hints()?
        } else {
            String::new()
        };
        let question = |text| Question {
            text,
            background: background.clone(),
            stands_alone: true,
        };
        let task = |query| DabTask {
            query,
            question: root::Query::text(query).map(question),
            validator,
        };
        groups.push(dataset.queries.iter().map(task).collect::<Vec<_>>());
    }
    let setup = bench
        .setup()
        .with("use of hints", with_hints)
        .with("validator time limit", validator.limit)
        .with(
            "checkout",
            (
                &validator.root,
                datasets
                    .iter()
                    .map(root::Dataset::stamps)
                    .collect::<Vec<_>>(),
            ),
        );
    let plan = Plan {
        tier: Tier::Dab,
        variant: if with_hints { "hints" } else { "no hints" }.to_owned(),
        tasks: groups
            .iter()
            .flatten()
            .map(|task| task.id().clone())
            .collect(),
        shortfall: root::shortfall(&datasets),
        setup,
    };
    let mut runner = Runner::open(bench, plan)?;
    for (dataset, tasks) in datasets.iter().zip(&groups) {
        runner.run(&dataset.name, tasks, || load(&dataset.config()))?;
    }
    let run = &runner.journal.run;
    write_json(&submission_path(run), &submission::entries(&run.trials()))?;
    runner.journal.close()
}

pub fn submission_path(run: &Run) -> PathBuf {
    run.folder.join("submission.json")
}

impl Task for DabTask<'_> {
    fn id(&self) -> &TaskId {
        &self.query.id
    }

    fn question(&self) -> Result<&Question, &Error> {
        self.question.as_ref()
    }

    fn judge(&self, answer: &Answer, trial: &mut Trial) -> Result<()> {
        // Validators search the text, so anything added to it could pass for the answer.
        trial.answer = answer.report.answer.clone();
        (trial.verdict, trial.reason) = self.validator.check(&self.query.folder, &trial.answer)?;
        Ok(())
    }
}
