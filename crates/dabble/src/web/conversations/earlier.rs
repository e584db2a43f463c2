//! Runs that are part of no conversation here, such as those of `dabble ask`. Only the machine's own user sees them.

use std::collections::HashSet;
use std::sync::Arc;

use axum::extract::State;
use dabble_agent::record::{self, Past};
use dabble_agent::tools::Query;
use dabble_core::text::shorten;
use dabble_core::{CancellationToken, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::stored::{Content, Stored, TITLE_CHARACTERS, Turn, has_words};
use super::{Session, view};
use crate::web::data::Data;
use crate::web::reply::{Given, Reply};
use crate::web::visitor::Visitor;
use crate::web::{Server, secret};

const RUNS_SEARCHED: usize = 1_000;
const RUNS_LISTED: usize = 50;

#[derive(Deserialize)]
pub struct Resume {
    run: String,
}

#[derive(Deserialize)]
pub struct Search {
    text: String,
}

pub async fn list(visitor: Visitor, Given(search): Given<Search>) -> Reply {
    visitor
        .compute(move |visitor, _| Ok(found(visitor, &search.text)?.into()))
        .await
}

fn found(visitor: &Visitor, search: &str) -> Result<Vec<Value>> {
    if !visitor.is_local() {
        return Ok(Vec::new());
    }
    let turns = Stored::all(visitor)
        .into_iter()
        .flat_map(|(_, content)| content.turns);
    let known = HashSet::<String>::from_iter(turns.flat_map(|turn| turn.run));
    let mut runs = record::list(visitor.home(), RUNS_SEARCHED)?;
    runs.retain(|run| !known.contains(&run.run) && has_words(&run.question, search));
    let listed = runs.iter().take(RUNS_LISTED).map(|run| {
        let question = shorten(&run.question, TITLE_CHARACTERS);
        json!({"run": run.run, "at": run.at, "question": question, "dataset": run.dataset.label()})
    });
    Ok(listed.collect())
}

/// Makes a conversation of a run and of those before it, once.
pub async fn resume(
    State(server): State<Arc<Server>>,
    visitor: Visitor,
    Given(resume): Given<Resume>,
) -> Reply {
    visitor
        .compute(move |visitor, cancel| {
            visitor.check_is_local("open the server's runs")?;
            let last = Past::read(visitor.home(), &resume.run)?;
            let has_it = |(_, content): &(Stored, Content)| {
                content
                    .turns
                    .iter()
                    .any(|turn| turn.run.as_ref() == Some(&last.run))
            };
            if let Some((stored, _)) = Stored::all(visitor).into_iter().find(has_it) {
                return Ok(view::conversation(
                    &*server.sessions.open(visitor, &stored.id)?,
                )?);
            }
            let stored = Stored::create(visitor, Data::of_reference(&last.last_dataset, visitor))?;
            let session = server.sessions.open(visitor, &stored.id)?;
            for past in last.with_earlier(visitor.home()) {
                add(&session, &past, cancel)?;
            }
            Ok(view::conversation(&session)?)
        })
        .await
}

fn add(session: &Session, past: &Past, cancel: &CancellationToken) -> Result<()> {
    let mut turn = Turn {
        id: secret()?,
        question: past.question.clone(),
        run: Some(past.run.clone()),
        is_borrowed: true,
        ..Turn::default()
    };
    if let Some(report) = &past.report {
        turn = turn.finish(past, report, &session.stored, |step| {
            same_rows(session, past, step, cancel)
        })?;
        session
            .conversation(cancel)?
            .history()
            .add(&past.question, report)?;
    }
    session.stored.put(&turn)
}

/// A record has only a result's first rows. Its query is run again for the rest, which count only if they are the same.
fn same_rows(
    session: &Session,
    past: &Past,
    step: u32,
    cancel: &CancellationToken,
) -> Option<Query> {
    let step = past.step(step)?;
    let sql = past.standalone_sql(step)?;
    let query = Query::of_result(
        &sql,
        session.sandbox().ok()?.run_and_store(&sql, cancel).ok()?,
    );
    (query.result.digest().rounded == step.result()?.digest.rounded).then_some(query)
}
