//! Earlier runs, read from their records.

use std::sync::Arc;

use axum::extract::State;
use dabble_agent::record::{self, Past, PastStep};
use dabble_agent::{DatasetRef, Exchange};
use dabble_core::text::{mentions, shorten};
use dabble_core::{Error, Result};
use dabble_sandbox::RowSource;
use serde::Deserialize;
use serde_json::json;

use super::conversation::Telling;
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
            let (question, dataset) = (shorten(&run.question, 300), run.dataset.label());
            json!({"run": run.run, "at": run.at, "question": question, "dataset": dataset, "outcome": run.outcome})
        };
        Ok(runs.into_iter().map(shown).collect())
    })
    .await
}

/// A run on the current dataset joins the conversation, and its result is live again. Any other is only shown.
pub async fn show(State(server): State<Arc<Server>>, session: Visit, Given(show): Given<Show>) -> Reply {
    compute(move |_| {
        check_own(&server.settings, &session, &show.run)?;
        let (events, mut telling) = (record::read(&server.settings.home, &show.run)?, Telling::default());
        events.iter().for_each(|event| _ = telling.hear(event));
        let (past, mut state) = (Past::read(&server.settings.home, &show.run)?, session.state());
        let current = state.current.dataset.clone();
        let is_open = |dataset: &DatasetRef| dataset.id == current.id() || dataset.origin == current.origin();
        let is_current = is_open(&past.last_dataset);
        let Some(report) = &past.report else {
            return Ok(json!({"messages": telling.messages(), "is_current": is_current}));
        };
        let query = report.result.and_then(|index| report.queries.get(index));
        let table = past.result().zip(query).and_then(|(step, query)| {
            // A scratch table of that name may be another one by now.
            let reads_scratch = past.succeeded().filter_map(PastStep::made).any(|name| mentions(&query.sql, name));
            let is_live = is_current && is_open(&step.dataset) && query.on.is_none() && !reads_scratch;
            let (rows, origin) = (step.rows()?, RowSource::new(state.sandbox.clone(), query.sql.clone()));
            Some(Shown::of(&rows).finish(rows.total, is_live.then(|| state.results.keep(origin))))
        });
        telling.finish(report, table);
        let reply = json!({"messages": telling.messages(), "is_current": is_current});
        if is_current {
            let (question, answer) = (past.question.clone(), report.answer.clone());
            state.add_run(report, Exchange { question, answer, sql: query.map(|query| query.sql.clone()) }, telling);
        }
        Ok(reply)
    })
    .await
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
