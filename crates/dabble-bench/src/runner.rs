//! Makes the trials that a run still lacks, several at a time.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

use dabble_agent::{Answer, Outcome, Question};
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::DatasetHandle;

use crate::journal::Journal;
use crate::run::VERSION;
use crate::setup::Setup;
use crate::{Bench, Header, Progress, TaskId, Tier, Trial, Verdict, solver};

/// After this many outages in a row, the provider is taken to be down.
const OUTAGES_IN_A_ROW: u32 = 3;

/// A question, and the means to judge an answer to it.
pub(crate) trait Task: Sync {
    fn id(&self) -> &TaskId;
    fn question(&self) -> Result<&Question, &Error>;
    /// The dataset as this task's planner gets it.
    fn dataset(&self, shared: &DatasetHandle) -> DatasetHandle {
        shared.clone()
    }

    /// Fills in the verdict, the reason and the answer. Called only if the planner gave an answer.
    fn judge(&self, answer: &Answer, trial: &mut Trial) -> Result<()>;
}

pub(crate) struct Plan {
    pub tier: Tier,
    pub variant: String,
    pub tasks: Vec<TaskId>,
    pub shortfall: Option<String>,
    pub setup: Setup,
}

pub(crate) struct Runner<'a> {
    bench: &'a Bench<'a>,
    pub journal: Journal,
    outages: u32,
    /// Whether the provider is down or out of quota, so that no further trial starts.
    is_halted: bool,
}

/// A trial, and whether it ended on a used-up quota.
type Attempt = (Trial, bool);

impl<'a> Runner<'a> {
    pub fn open(bench: &'a Bench<'a>, plan: Plan) -> Result<Self> {
        let effort = bench.llm.effort().map(|effort| format!("effort {effort}"));
        // Only a model ever asks for labels.
        let label_model = bench.llm.model().and(bench.llm.label_model()).transpose()?;
        let labels = label_model.map(|model| format!("labels by {}", model.name()));
        let header = Header {
            version: VERSION,
            tier: plan.tier,
            planner: bench.llm.name().to_owned(),
            commit: bench.commit.to_owned(),
            variant: [Some(plan.variant), effort, labels]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(", "),
            started: format!("{:.6}", jiff::Timestamp::now()),
            iterations: bench.iterations,
            setup: plan.setup.with("choice of queries", &plan.tasks),
            tasks: plan.tasks,
            shortfall: plan.shortfall,
            finished: false,
        };
        let journal = Journal::open(bench.home, header, bench.fresh, bench.on_progress)?;
        Ok(Self {
            bench,
            journal,
            outages: 0,
            is_halted: false,
        })
    }

    /// Runs tasks that share a dataset, which is loaded only if one of them has a trial left.
    pub fn run<T: Task>(
        &mut self,
        name: &str,
        tasks: &[T],
        load: impl FnOnce() -> Result<DatasetHandle>,
    ) -> Result<()> {
        let bench = self.bench;
        let left = |task| {
            let trials = self.journal.run.trials_of(T::id(task)).into_iter();
            trials
                .filter(|trial| !trial.verdict.was_attempted())
                .map(move |trial| (task, trial.run))
        };
        let pending: Vec<(&T, u32)> = tasks.iter().flat_map(left).collect();
        if pending.is_empty() || bench.cancel.is_cancelled() || self.is_halted {
            return Ok(());
        }
        let dataset = match load() {
            Ok(dataset) => dataset,
            Err(_) if bench.cancel.is_cancelled() => return Ok(()),
            Err(error) => {
                (bench.on_progress)(Progress::NotLoaded {
                    name,
                    error: &error,
                });
                let failed = |(task, run): &(&T, u32)| {
                    Trial::new(task.id(), *run, Verdict::NotLoaded, &error.message)
                };
                return pending
                    .iter()
                    .try_for_each(|planned| self.journal.record(failed(planned)));
            }
        };
        (bench.on_progress)(Progress::Bound {
            name,
            dataset: &dataset,
        });

        let traces = self.journal.run.traces();
        let mut awaited: Vec<&TaskId> = pending.iter().map(|(task, _)| task.id()).collect();
        let attempt = |&(task, run): &(&T, u32)| attempt(bench, &dataset, task, run, &traces);
        let made = in_parallel(&pending, bench.jobs, attempt, |(trial, is_out_of_quota)| {
            let task = trial.task.clone();
            self.outages = if trial.verdict == Verdict::Outage {
                self.outages + 1
            } else {
                0
            };
            self.is_halted |= is_out_of_quota || self.outages >= OUTAGES_IN_A_ROW;
            self.journal.record(trial)?;
            awaited
                .iter()
                .position(|id| **id == task)
                .map(|index| awaited.swap_remove(index));
            if !awaited.contains(&&task) {
                (bench.on_progress)(Progress::Judged(&self.journal.run.trials_of(&task)));
            }
            Ok(!self.is_halted)
        });
        made.or_else(|error| {
            if error.kind == ErrorKind::Cancelled {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}

fn attempt(
    bench: &Bench<'_>,
    dataset: &DatasetHandle,
    task: &impl Task,
    run: u32,
    traces: &Path,
) -> Result<Attempt> {
    let question = match task.question() {
        Ok(question) => question,
        Err(error) => {
            return Ok((
                Trial::new(task.id(), run, Verdict::NotLoaded, &error.message),
                false,
            ));
        }
    };
    let trace = traces.join(format!("{}/run{run}.jsonl", task.id()));
    let trial = solver::solve(bench, &task.dataset(dataset), question, &trace, |answer| {
        let report = &answer.report;
        let verdict = match report.outcome {
            Outcome::Answered => Verdict::Wrong,
            Outcome::Declined => Verdict::Declined,
            Outcome::Budget => Verdict::Budget,
            Outcome::Outage => Verdict::Outage,
            Outcome::Error | Outcome::Stopped => Verdict::Error,
        };
        let steps = report.steps;
        let usage = report.usage;
        let millis = report.millis;
        let mut trial = Trial {
            steps,
            usage,
            millis,
            ..Trial::new(task.id(), run, verdict, &report.answer)
        };
        if report.outcome == Outcome::Answered {
            task.judge(answer, &mut trial)?;
        }
        Ok((trial, answer.is_out_of_quota))
    });
    // Ctrl-C also reaches the query worker, so a failure at that moment says nothing about the planner.
    if bench.cancel.is_cancelled() {
        Err(Error::cancelled())
    } else {
        trial
    }
}

/// Hands each result to `take` as it comes. After an error, or once `take` returns false, no further item is started.
pub(crate) fn in_parallel<I: Sync, O: Send>(
    items: &[I],
    jobs: usize,
    work: impl Fn(&I) -> Result<O> + Sync,
    mut take: impl FnMut(O) -> Result<bool>,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let halted = AtomicBool::new(false);
    let (sender, results) = mpsc::channel();
    std::thread::scope(|scope| {
        for sender in vec![sender; jobs.clamp(1, items.len().max(1))] {
            let next = &next;
            let halted = &halted;
            let work = &work;
            scope.spawn(move || {
                while !halted.load(Ordering::SeqCst)
                    && let Some(item) = items.get(next.fetch_add(1, Ordering::SeqCst))
                {
                    // Waits until the result is taken, which may halt the work.
                    let (receipt, taken) = mpsc::channel::<()>();
                    _ = sender.send((work(item), receipt));
                    _ = taken.recv();
                }
            });
        }
        let mut ending = Ok(());
        for (result, _receipt) in results {
            let goes_on = result.and_then(&mut take);
            halted.fetch_or(!matches!(goes_on, Ok(true)), Ordering::SeqCst);
            ending = ending.and(goes_on.map(drop));
        }
        ending
    })
}
