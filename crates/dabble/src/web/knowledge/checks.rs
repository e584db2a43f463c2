//! Keeps an answer as a checked question, and runs a project's tests.

use dabble_agent::record::{self, Candidate, Keeping};
use dabble_bench::{Bench, Trial};
use dabble_catalog::{Catalog, CatalogCache};
use dabble_core::{CancellationToken, Error, Result};
use dabble_project::verify::{Verdict, verify};
use dabble_sandbox::Rows;
use serde::Deserialize;
use serde_json::json;

use super::{describe, folder_of};
use crate::web::conversations::stored::Place;
use crate::web::conversations::{Session, Visit};
use crate::web::data::Attempt;
use crate::web::reply::{Given, Reply};
use crate::web::results::standalone;
use crate::web::wording::Problem;

#[derive(Deserialize)]
pub struct Keep {
    ask: String,
    query: Wanted,
    expects_rows: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    /// As the page shows it, with any edit.
    Figure(Place),
    Sql(String),
}

pub async fn keep(visit: Visit, Given(keep): Given<Keep>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let (sql, seen, is_in_conversation) = match &keep.query {
                Wanted::Figure(place) => shown_at(place, session, cancel)?,
                Wanted::Sql(sql) => (sql.clone(), None, false),
            };
            let candidate = Candidate {
                ask: &keep.ask,
                sql: &sql,
                seen: seen.as_ref(),
                is_in_conversation,
            };
            let project = folder_of(session)?;
            let mut warnings = Vec::new();
            Attempt::on(session, cancel, |attempt| {
                attempt.change(&project)?;
                let keeping = Keeping {
                    project: &project,
                    ask: None,
                    expects_rows: keep.expects_rows,
                };
                warnings = record::keep_query(
                    session.visitor.home(),
                    &candidate,
                    &keeping,
                    &attempt.options,
                )?
                .warnings;
                Ok(())
            })?;
            let mut reply = describe(session)?;
            reply["warnings"] = warnings
                .iter()
                .map(|warning| Problem::warning_alone(warning, &session.visitor))
                .collect();
            Ok(reply)
        })
        .await
}

/// A figure's query, its first rows, and whether questions came before it.
fn shown_at(
    place: &Place,
    session: &Session,
    cancel: &CancellationToken,
) -> Result<(String, Option<Rows>, bool)> {
    let content = session.stored.read()?;
    let figure = content.figure(place)?;
    let past = content.turn(&place.turn)?.past(session.visitor.home());
    let sql = standalone(&figure.shown().sql, figure, past.as_ref(), &content)
        .ok_or_else(|| Error::new("its rows come from a scratch table that no query of its own makes, and a checked question is one query"))?;
    let seen = figure
        .shown()
        .result
        .as_ref()
        .map(|result| session.result(result, cancel))
        .transpose()?;
    Ok((
        sql,
        seen.map(|query| query.rows),
        past.is_some_and(|past| past.follows.is_some()),
    ))
}

/// Runs every metric and checked question.
pub async fn test(visit: Visit) -> Reply {
    visit.compute(|session, cancel| {
        session.follow_projects(cancel)?;
        let sandbox = session.sandbox()?;
        let verdicts = verify(&sandbox, Catalog::new(&sandbox, &CatalogCache::default(), cancel), cancel)?;
        let warning = |text: &String| Problem::of_warning(text, Some(sandbox.dataset()), &session.visitor);
        let shown = |verdict: &Verdict<'_>| {
            json!({
                "kind": verdict.subject,
                "name": verdict.name,
                "failure": verdict.failure.as_ref().map(|failure| session.visitor.without_paths(failure)),
                "is_compared": verdict.is_compared,
                "warnings": Vec::from_iter(verdict.warnings.iter().map(warning)),
            })
        };
        Ok(verdicts.iter().map(shown).collect())
    })
    .await
}

/// Asks the planner each checked question without its SQL. The score goes on the server's own board.
pub async fn score(visit: Visit) -> Reply {
    visit.compute(|session, cancel| {
        session.visitor.check_is_local("score the planner")?;
        session.follow_projects(cancel)?;
        let home = session.visitor.home();
        let llm = session.visitor.settings.planner.connect(home, None)?;
        let bench = Bench { home, llm, commit: crate::cli::COMMIT, iterations: 1, jobs: 1, fresh: true, cancel, on_progress: &|_| () };
        let dataset = session.dataset()?;
        let shown = |trial: &Trial| {
            json!({
                "kind": "question",
                "name": dataset.knowledge().questions.get(trial.task.query as usize - 1).map(|question| &question.ask),
                "failure": (trial.verdict != dabble_bench::Verdict::Passed).then(|| trial.explanation()),
                "is_compared": true,
                "warnings": [],
            })
        };
        Ok(dabble_bench::project::run(&bench, &dataset)?.trials().iter().map(shown).collect())
    })
    .await
}
