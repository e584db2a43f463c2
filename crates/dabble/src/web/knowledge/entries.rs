//! Changes a project's `dabble.toml`, and the notes on data that has no project.

use dabble_agent::notes;
use dabble_catalog::{Catalog, CatalogCache};
use dabble_core::{CancellationToken, Error, ErrorKind, Result};
use dabble_project::{FILE_NAME, Key};
use serde::Deserialize;
use serde_json::Value;

use super::{describe, folder_of};
use crate::web::conversations::stored::out_of_date;
use crate::web::conversations::{Session, Visit};
use crate::web::data::{self, Attempt};
use crate::web::reply::{Given, Reply};

/// The keys that a form may set. Sources and documents change with their files.
const KEYS: [&str; 7] = [
    "metrics",
    "tables",
    "joins",
    "questions",
    "notes",
    "fiscal_year_starts",
    "fiscal_year_named_by",
];

#[derive(Deserialize)]
pub struct Set {
    /// Of the file as the page showed it.
    edition: String,
    changes: Vec<(Vec<Key>, Value)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    Add(String),
    /// One of those that are in no project.
    Remove(String),
}

pub async fn set(visit: Visit, Given(set): Given<Set>) -> Reply {
    visit.compute(move |session, cancel| {
        let is_allowed = |(at, _): &(Vec<Key>, Value)| matches!(at.first(), Some(Key::Name(key)) if KEYS.contains(&&**key));
        if !set.changes.iter().all(is_allowed) {
            return Err(Error::of(ErrorKind::Refused, "that is no definition").into());
        }
        Attempt::on(session, cancel, |attempt| {
            let project = attempt.change(&folder_of(session)?)?.project()?;
            if project.edition() != set.edition {
                return Err(out_of_date());
            }
            project.set(&set.changes)?;
            check(session, attempt, &set.changes, cancel).map_err(without_line)
        })?;
        Ok(describe(session)?)
    })
    .await
}

/// Also runs each metric that has changed, which a load does not, so that a mistake shows while the form is open.
fn check(
    session: &Session,
    attempt: &Attempt<'_>,
    changes: &[(Vec<Key>, Value)],
    cancel: &CancellationToken,
) -> Result<()> {
    let is_changed = |name: &str| {
        changes.iter().any(|(at, _)| matches!(&at[..], [Key::Name(key), Key::Name(own)] if key == "metrics" && own == name))
    };
    let dataset = data::load(&session.visitor, &attempt.sources, &attempt.options)?;
    let sandbox = session.sandbox()?;
    for metric in dataset
        .knowledge()
        .metrics
        .iter()
        .filter(|metric| is_changed(&metric.name))
    {
        Catalog::new(&sandbox, &CatalogCache::default(), cancel).metric_sql(metric, false)?;
        sandbox.query(&metric.select(), Some(1), cancel)?;
    }
    Ok(())
}

/// Whoever fills in a form has never seen the file.
fn without_line(mut error: Error) -> Error {
    let line = error.message.split_once(&format!("{FILE_NAME}, line "));
    if let Some((_, cause)) = line.and_then(|(_, rest)| rest.split_once(": ")) {
        error.message = cause.to_owned();
    }
    error
}

/// A new one goes into the project, if there is one.
pub async fn note(visit: Visit, Given(note): Given<Note>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let home = session.visitor.home();
            match (note, folder_of(session)) {
                (Note::Add(text), Ok(folder)) => Attempt::on(session, cancel, |attempt| {
                    attempt.change(&folder)?.project()?.add_note(&text)
                })?,
                (note, _) => {
                    session
                        .visitor
                        .check_is_local("change the notes on the server's data")?;
                    match note {
                        Note::Add(text) => notes::add(home, &session.dataset()?, &text)?,
                        Note::Remove(text) => {
                            let dataset = session.dataset()?;
                            let at = notes::read(home, &dataset)?
                                .iter()
                                .position(|note| *note == text);
                            notes::remove(home, &dataset, at.ok_or_else(out_of_date)? + 1)?;
                        }
                    }
                }
            }
            Ok(describe(session)?)
        })
        .await
}
