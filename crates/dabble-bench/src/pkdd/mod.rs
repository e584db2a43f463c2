//! PKDD-Curated: model-written questions on the PKDD'99 layout, each judged by its reference query's rows.

use dabble_agent::{Answer, Context, Conversation, Llm, Question};
use dabble_core::text::count;
use dabble_core::{Error, ErrorKind, Result};
use dabble_sandbox::Rows;
use dabble_store::{DatasetHandle, DatasetKind};
use serde::Deserialize;

use crate::runner::{Plan, Runner, Task};
use crate::{Bench, Run, TaskId, Tier, Trial, Verdict, compare};

const LEVELS: [(&str, &str); 3] = [
    ("easy", include_str!("questions/easy.toml")),
    ("medium", include_str!("questions/medium.toml")),
    ("hard", include_str!("questions/hard.toml")),
];
/// Told with each question, so that a right answer has one form.
const CONVENTIONS: &str = include_str!("questions/conventions.txt");

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Curated {
    pub number: u32,
    #[serde(skip)]
    pub level: &'static str,
    pub topic: String,
    pub text: String,
    pub sql: String,
    /// Whether the question asks for an order of rows.
    #[serde(default)]
    pub ordered: bool,
    /// How many rows a ranking asks for. Its query keeps ties, so that any more show the question to be ambiguous.
    top: Option<u64>,
}

struct PkddTask {
    id: TaskId,
    question: Question,
    ordered: bool,
    /// The reference rows, or why this data gives the question no single answer.
    expected: Result<Rows, String>,
}

/// Runs the questions with these numbers, or all of them.
pub fn run(bench: &Bench<'_>, dataset: &DatasetHandle, numbers: &[u32]) -> Result<Run> {
    let mut chosen = questions()?;
    let all = chosen.len();
    if let Some(absent) = numbers
        .iter()
        .find(|number| !chosen.iter().any(|curated| curated.number == **number))
    {
        return Err(Error::new(format!("there is no question {absent}"))
            .hint(format!("they run from 1 to {all}.")));
    }
    chosen.retain(|curated| numbers.is_empty() || numbers.contains(&curated.number));
    // The references run in a conversation of their own, which no planner ever gets.
    let reference = Conversation::new(bench.home, dataset.clone(), Llm::STUB)?;
    let tasks = chosen
        .iter()
        .map(|curated| curated.task(reference.context(), bench))
        .collect::<Result<Vec<_>>>()?;
    let transactions = dataset.table("trans").map_or(0, |table| table.rows);
    drop(reference);

    let is_stand_in = dataset.kind() == DatasetKind::Bundled;
    let plan = Plan {
        tier: Tier::Pkdd,
        variant: if is_stand_in {
            "synthetic".to_owned()
        } else {
            format!("files, {}", count(transactions, "transaction"))
        },
        tasks: tasks.iter().map(|task| task.id.clone()).collect(),
        shortfall: (tasks.len() < all).then(|| format!("{} of the {all} questions", tasks.len())),
        setup: bench.setup().with("data", dataset.id()),
    };
    let mut runner = Runner::open(bench, plan)?;
    runner.run(dataset.name(), &tasks, || Ok(dataset.clone()))?;
    runner.journal.close()
}

pub fn questions() -> Result<Vec<Curated>> {
    #[derive(Deserialize)]
    struct File {
        question: Vec<Curated>,
    }
    let mut all = Vec::new();
    for (level, text) in LEVELS {
        let file: File =
            toml::from_str(text).map_err(|error| Error::new(format!("{level}.toml: {error}")))?;
        all.extend(
            file.question
                .into_iter()
                .map(|curated| Curated { level, ..curated }),
        );
    }
    Ok(all)
}

impl Curated {
    fn task(&self, reference: &Context, bench: &Bench<'_>) -> Result<PkddTask> {
        let rows = reference
            .sandbox()
            .query(&self.sql, None, bench.cancel)
            .map_err(|error| match error.kind {
                ErrorKind::Sql | ErrorKind::Refused => {
                    let name = reference.dataset().name();
                    Error::new(format!(
                        "the reference query of question {} fails on {name}: {error}",
                        self.number
                    ))
                    .hint("the data must have the tables and columns of the bundled pkdd.")
                }
                _ => error,
            })?;
        let expected = if rows.rows.iter().flatten().all(serde_json::Value::is_null) {
            Err("the reference query finds nothing in this data".to_owned())
        } else if self.top.is_some_and(|top| rows.total > top) {
            Err("a tie in this data gives the question more than one answer".to_owned())
        } else {
            Ok(rows)
        };
        Ok(PkddTask {
            id: TaskId {
                group: self.level.to_owned(),
                query: self.number,
            },
            question: Question {
                text: self.text.clone(),
                background: CONVENTIONS.to_owned(),
                ..Question::default()
            },
            ordered: self.ordered,
            expected,
        })
    }
}

impl Task for PkddTask {
    fn id(&self) -> &TaskId {
        &self.id
    }

    fn question(&self) -> Result<&Question, &Error> {
        Ok(&self.question)
    }

    fn judge(&self, answer: &Answer, trial: &mut Trial) -> Result<()> {
        trial.answer.clone_from(&answer.report.answer);
        (trial.verdict, trial.reason) = match (&self.expected, answer.result()) {
            (Err(why), _) => (Verdict::NoReference, why.clone()),
            (_, None) => (Verdict::Wrong, "the answer has no result table".to_owned()),
            (Ok(expected), Some(query)) => {
                match compare::tables(expected, &query.rows, self.ordered) {
                    Ok(()) => (
                        Verdict::Passed,
                        format!("matches the reference's {}", count(expected.total, "row")),
                    ),
                    Err(difference) => (Verdict::Wrong, difference),
                }
            }
        };
        Ok(())
    }
}
