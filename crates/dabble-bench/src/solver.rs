//! Puts a question to the agent. Nothing here knows the expected answer.

use std::path::Path;

use dabble_agent::{Answer, Context, Home, Question, record};
use dabble_core::{At, Result, write_atomically};
use dabble_store::DatasetHandle;

use crate::Bench;

/// Asks in a fresh context, copies the run record to `trace`, and lends the answer to `judge` while its scratch
/// tables last.
pub(crate) fn solve<T>(
    bench: &Bench<'_>,
    dataset: &DatasetHandle,
    question: &Question,
    trace: &Path,
    judge: impl FnOnce(&Answer) -> Result<T>,
) -> Result<T> {
    // An empty home has no notes, connections or saved datasets, and no records or labels of earlier runs.
    let folder = bench.home.store.work_dir()?;
    let mut home = Home::open(folder.path(), bench.home.isolation.clone())?;
    home.config.limits = bench.home.config.limits.clone();
    home.config.model = bench.home.config.model.clone();
    let mut context = Context::new(&home, dataset.clone(), bench.llm.clone())?;
    context.uses_notes = false;
    context.may_connect = false;

    let answer = dabble_agent::ask(&mut context, question, bench.cancel, &mut |_| {})?;
    let record = record::path_of(&home, &answer.report.run);
    write_atomically(trace, &std::fs::read(&record).reading(&record)?)?;
    judge(&answer)
}
