//! Earlier runs, read from their records.

use std::sync::Arc;

use axum::extract::State;
use dabble_agent::DatasetRef;
use dabble_agent::record::{self, Past, PastStep};
use dabble_core::text::shorten;
use dabble_core::{CancellationToken, Error, Result};
use dabble_sandbox::{Rows, Sandbox, StoredResult};
use serde::Deserialize;
use serde_json::json;

use super::conversation::RunMessages;
use super::reply::{Given, Reply, compute};
use super::results::Shown;
use super::session::Session;
use super::sessions::Visit;
use super::{Server, Settings};

const RUNS_LISTED: usize = 200;
/// A guest's runs lie among everyone else's.
const RUNS_SEARCHED: usize = 2_000;

#[derive(Deserialize)]
pub struct Show {
    run: String,
}

/// A guest sees the runs of their own session, and the machine's own user sees all.
pub async fn list(State(server): State<Arc<Server>>, session: Visit) -> Reply {
    compute(move |_| {
        let settings = &server.settings;
        let is_local = settings.access.is_local();
        let mut runs = record::list(&settings.home, if is_local { RUNS_LISTED } else { RUNS_SEARCHED })?;
        let state = session.state();
        runs.retain(|run| is_local || state.runs.contains(&run.run));
        let shown = |run: record::Summary| {
let question = shorten(&run.question, 300);
let dataset = run.dataset.label();
            json!({"run": run.run, "at": run.at, "question": question, "dataset": dataset, "outcome": run.outcome})
        };
        Ok(runs.into_iter().map(shown).collect())
    })
    .await
}

/// A run on the current dataset joins the conversation. Any other is only shown.
pub async fn show(
    State(server): State<Arc<Server>>,
    session: Visit,
    Given(show): Given<Show>,
) -> Reply {
    compute(move |cancel| {
        let home = &server.settings.home;
        check_own(&server.settings, &session, &show.run)?;
        let mut run_messages = RunMessages::default();
        record::read(home, &show.run)?
            .iter()
            .for_each(|event| _ = run_messages.add_event(event));
        let past = Past::read(home, &show.run)?;
        let sandbox = session.state().sandbox.clone();
        let is_current = is_open(&past.last_dataset, &sandbox);
        let Some(report) = &past.report else {
            return Ok(json!({"messages": run_messages.messages(), "is_current": is_current}));
        };
        let table = match is_current
            .then(|| same_result(&past, &sandbox, cancel))
            .flatten()
        {
            Some((result, rows)) => Some(Shown::of(&rows).finish(
                rows.total,
                Some(session.state().results.run_and_store(result)),
            )),
            None => past
                .result()
                .and_then(PastStep::rows)
                .map(|rows| Shown::of(rows).finish(rows.total, None)),
        };
        run_messages.finish(report, table);
        let reply = json!({"messages": run_messages.messages(), "is_current": is_current});
        if is_current {
            let mut state = session.state();
            state.history.add(&past.question, report)?;
            state.transcript.add(run_messages);
        }
        Ok(reply)
    })
    .await
}

/// A record has only a result's first rows. Its query is run again for the rest, which count only if they are the same.
fn same_result(
    past: &Past,
    sandbox: &Arc<Sandbox>,
    cancel: &CancellationToken,
) -> Option<(StoredResult, Rows)> {
    let report = past.report.as_ref()?;
    let query = report
        .queries
        .get(report.result?)
        .filter(|query| query.on.is_none())?;
    let recorded = &past.result()?.result()?.digest;
    sandbox
        .run_and_store(&query.sql, cancel)
        .ok()
        .filter(|(result, _)| result.digest().rounded == recorded.rounded)
}

fn is_open(dataset: &DatasetRef, sandbox: &Sandbox) -> bool {
    dataset.id == sandbox.dataset().id() || dataset.origin == sandbox.dataset().origin()
}

/// The dataset that a run ended on.
pub fn dataset_of(settings: &Settings, session: &Session, run: &str) -> Result<DatasetRef> {
    check_own(settings, session, run)?;
    Ok(Past::read(&settings.home, run)?.last_dataset)
}

fn check_own(settings: &Settings, session: &Session, run: &str) -> Result<()> {
    if !settings.access.is_local() && !session.state().runs.iter().any(|own| own == run) {
        return Err(Error::new("this session made no such run").hint("pick one from the list."));
    }
    Ok(())
}
