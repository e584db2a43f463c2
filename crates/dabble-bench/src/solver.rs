//! Puts a question to the agent. Nothing here knows the expected answer.

use std::path::Path;

use dabble_agent::{Answer, Conversation, Home, Question, record};
use dabble_core::{At, Result, write_atomically};
use dabble_store::DatasetHandle;

use crate::Bench;

/// Asks in a fresh conversation, copies the run record to `trace`, and lends the answer to `judge` while its scratch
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
    let mut conversation = Conversation::new(&home, dataset.clone(), bench.llm.clone())?;
    conversation.policy().uses_notes = false;
    conversation.policy().may_connect = false;

    let answer = conversation.ask(question, bench.cancel, &mut |_| {})?;
    let record = record::path_of(&home, &answer.report.run);
    write_atomically(trace, &std::fs::read(&record).reading(&record)?)?;
    judge(&answer)
}
