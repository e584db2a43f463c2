//! The SQL that a user runs: a query of their own, or an edit of an answer's.

use std::time::Instant;

use dabble_agent::record::{Past, PastStep};
use dabble_agent::tools::Query;
use dabble_catalog::{Catalog, CatalogCache};
use dabble_core::text::{mentions, thousands};
use dabble_core::{CancellationToken, Error, Result, sql};
use serde::Deserialize;
use serde_json::Value;

use crate::web::conversations::stored::{Content, Figure, Place, Turn};
use crate::web::conversations::{Session, Visit, view};
use crate::web::reply::{Given, Reply};
use crate::web::secret;

pub const OWN_QUERY: &str = "Your query";
/// Every result is kept on disk, so a look at a larger table copies only these.
const TABLE_ROWS: u64 = 100_000;

#[derive(Deserialize)]
pub struct Look {
    table: String,
}

#[derive(Deserialize)]
pub struct Edit {
    place: Place,
    sql: String,
}

impl Session {
    /// Adds a turn that has a query, and no question.
    pub fn add_query(&self, heading: &str, sql: &str, cancel: &CancellationToken) -> Result<Turn> {
        self.follow_projects(cancel)?;
        let ran = self.keep(&run(self, sql, cancel)?)?;
        let turn = Turn {
            id: secret()?,
            question: heading.to_owned(),
            dataset: ran.dataset.clone(),
            figures: vec![Figure::of(ran)],
            ..Turn::default()
        };
        self.stored.put(&turn).map(|()| turn)
    }
}

/// Adds a turn with the rows of a table.
pub async fn look(visit: Visit, Given(look): Given<Look>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let (heading, sql) = rows_of(session, &look.table, cancel)?;
            Ok(view::changed(
                session,
                &session.add_query(&heading, &sql, cancel)?,
            ))
        })
        .await
}

/// A heading, and its query.
fn rows_of(session: &Session, name: &str, cancel: &CancellationToken) -> Result<(String, String)> {
    let table = Catalog::new(&*session.sandbox()?, &CatalogCache::default(), cancel).table(name)?;
    let all = format!("SELECT * FROM {}", sql::name(&table.name));
    Ok(if table.rows > TABLE_ROWS {
        let heading = format!(
            "The first {} of the {} rows of {name}",
            thousands(TABLE_ROWS),
            thousands(table.rows)
        );
        (heading, format!("{all} LIMIT {TABLE_ROWS}"))
    } else {
        (format!("Rows of {name}"), all)
    })
}

pub async fn edit(visit: Visit, Given(edit): Given<Edit>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let content = session.stored.read()?;
            let past = content.turn(&edit.place.turn)?.past(session.visitor.home());
            session.follow_projects(cancel)?;
            let sql = with_own_scratch_tables(
                &edit.sql,
                &content,
                &edit.place,
                past.as_ref(),
                session.dataset()?.id(),
            )?;
            let query = run(session, &sql, cancel)?;
            let figure = content.figure(&edit.place)?;
            let answered = figure.step_in(past.as_ref()).and_then(PastStep::result);
            let is_as_answered = edit.sql == figure.original.sql
                && figure.original.result.is_some()
                && answered.is_some_and(|answered| {
                    answered.digest.rounded == query.result.digest().rounded
                });
            let ran = (!is_as_answered)
                .then(|| session.stored.keep(&query))
                .transpose()?;
            change(session, &edit.place, |turn| {
                let figure = &mut turn.figures[edit.place.figure];
                figure.sort = None;
                let (None, Some(ran)) = (&turn.run, ran.clone()) else {
                    figure.edit = ran;
                    return;
                };
                if ran.sql != figure.original.sql {
                    OWN_QUERY.clone_into(&mut turn.question);
                }
                turn.dataset.clone_from(&ran.dataset);
                figure.original = ran;
            })
            .map_err(Into::into)
        })
        .await
}

pub async fn restore(visit: Visit, Given(place): Given<Place>) -> Reply {
    visit
        .compute(move |session, _| {
            Ok(change(session, &place, |turn| {
                turn.figures[place.figure].edit = None;
                turn.figures[place.figure].sort = None;
            })?)
        })
        .await
}

/// Returns the turn as the page shows it.
fn change(session: &Session, place: &Place, change: impl FnOnce(&mut Turn)) -> Result<Value> {
    let turn = session.stored.change(|content| {
        content.figure(place)?;
        let turn = content.turn_mut(&place.turn)?;
        change(turn);
        Ok(turn.clone())
    })?;
    Ok(view::changed(session, &turn))
}

/// With the checks that a planner's query gets.
fn run(session: &Session, sql: &str, cancel: &CancellationToken) -> Result<Query> {
    let sandbox = session.sandbox()?;
    let started = Instant::now();
    let mut query = Query::of_result(sql, sandbox.run_and_store(sql, cancel)?);
    query.warnings = Catalog::new(&sandbox, &CatalogCache::default(), cancel)
        .check(sql, &query.rows, started.elapsed())
        .warnings;
    query.warnings.extend(
        session
            .stored
            .read()?
            .stale_scratch_tables(sql, sandbox.dataset().id()),
    );
    Ok(query)
}

/// A scratch table that has been replaced since would give another question's rows, and one from before the data changed
/// would give old ones. Its own query then takes its place.
fn with_own_scratch_tables(
    sql: &str,
    content: &Content,
    place: &Place,
    past: Option<&Past>,
    dataset: &str,
) -> Result<String> {
    let figure = content.figure(place)?;
    let Some(past) = past else {
        return Ok(sql.to_owned());
    };
    let later_steps = past
        .steps
        .iter()
        .filter(|step| Some(step.step) > figure.step)
        .filter_map(|step| step.made());
    let later_turns = content
        .turns
        .iter()
        .skip_while(|turn| turn.id != place.turn)
        .skip(1);
    let remade = Vec::from_iter(
        later_steps.chain(later_turns.flat_map(|turn| &turn.made).map(String::as_str)),
    );
    let turn = content.turn(&place.turn)?;
    let own = past
        .succeeded()
        .filter(|step| step.run != past.run || Some(step.step) <= figure.step);
    let read = Vec::from_iter(
        own.filter_map(|step| step.made())
            .filter(|name| mentions(sql, name)),
    );
    let replaced = read
        .iter()
        .find(|name| turn.is_borrowed || remade.contains(name));
    let is_stale = !read.is_empty() && turn.dataset != dataset;
    let whole = (replaced.is_some() || is_stale)
        .then(|| standalone(sql, figure, Some(past), content))
        .flatten();
    match (whole, replaced) {
        (Some(whole), _) => Ok(whole),
        (None, None) => Ok(sql.to_owned()),
        (None, Some(name)) => Err(Error::new(format!(
            "the scratch table {name} no longer has the rows that this answer read"
        ))
        .hint("ask the question again.")),
    }
}

/// A figure's query as one that reads no scratch table. `None` if a tool or a server made any of their rows, or if
/// the answer itself did not read them.
pub fn standalone(
    sql: &str,
    figure: &Figure,
    past: Option<&Past>,
    content: &Content,
) -> Option<String> {
    let is_own = |name: &str| {
        past.iter()
            .flat_map(|past| past.succeeded())
            .any(|step| step.made() == Some(name))
    };
    let mut scratch_tables = content.turns.iter().flat_map(|turn| &turn.made);
    if scratch_tables.any(|name| !is_own(name) && mentions(sql, name)) {
        return None;
    }
    let Some((past, step)) = past.zip(figure.step_in(past)) else {
        return Some(sql.to_owned());
    };
    let shows_computed_table = step.on().is_some() || step.sql().is_none();
    if shows_computed_table && step.made().is_none_or(|name| mentions(sql, name)) {
        return None;
    }
    // An earlier edit may have put them there already.
    let has_them = past
        .standalone_sql(step)
        .zip(step.sql())
        .is_some_and(|(whole, own)| {
            whole
                .strip_suffix(sql::without_semicolon(own))
                .is_some_and(|ctes| !ctes.is_empty() && sql.starts_with(ctes.trim_end()))
        });
    if has_them {
        Some(sql.to_owned())
    } else {
        past.standalone(sql, step)
    }
}
