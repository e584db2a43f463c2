//! Starts, lists, shows, renames and deletes conversations.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use dabble_core::text::{one_line, shorten, unknown};
use dabble_core::{Error, ErrorKind, Result};
use dabble_sources::Source;
use dabble_store::DatasetHandle;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::Column;
use super::turns::Turn;
use crate::web::conversations::stored::{Content, Stored, TITLE_CHARACTERS};
use crate::web::conversations::{Session, Visit};
use crate::web::data::{self, Choice, Group, Upload};
use crate::web::planner::Recipient;
use crate::web::reply::Reply;
use crate::web::visitor::Visitor;
use crate::web::{Server, is_id};

const LISTED: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// IDs of listed datasets. Without a token, also anything that `-d` takes; with one, also names of listed datasets.
    /// If there is none, the conversation is on the data that the server was started on.
    #[serde(default)]
    data: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Words that its title, questions, answers or SQL must have.
    #[serde(default)]
    search: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    /// It is cut to one line of 200 characters. If it is empty, the first question is the title.
    title: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Conversations")]
pub struct List {
    /// At most 200.
    conversations: Vec<Listed>,
    /// How many more were found.
    more: usize,
    /// How many are damaged, or were written by a newer dabble.
    unreadable: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ListedConversation")]
struct Listed {
    id: String,
    title: String,
    /// When it last got a turn, in ISO 8601.
    changed: String,
    /// The name of its data.
    dataset: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Conversation {
    #[serde(flatten)]
    listed: Listed,
    planner: Recipient,
    /// There are none if its data can no longer be had.
    tables: Vec<Table>,
    /// What the load converted or guessed.
    notes: Vec<String>,
    /// What may make an answer wrong, such as a file that was left out.
    warnings: Vec<String>,
    turns: Vec<Turn>,
}

#[derive(Serialize, JsonSchema)]
struct Table {
    name: String,
    /// Null for a table that stays on a server.
    row_count: Option<u64>,
    columns: Vec<Column>,
}

pub async fn start(
    State(server): State<Arc<Server>>,
    visitor: Visitor,
    Json(start): Json<Start>,
) -> Reply<(StatusCode, Json<Conversation>)> {
    let started = visitor.compute(move |visitor, cancel| {
        let dataset = if start.data.is_empty() {
            visitor.first_dataset(cancel)?
        } else {
            data::load(
                visitor,
                &sources(&start.data, visitor)?,
                &visitor.load_options(cancel),
            )?
        };
        Ok(Conversation::of(
            &*server.sessions.start(visitor, dataset)?,
        )?)
    });
    Ok((StatusCode::CREATED, started.await?))
}

pub async fn show(visit: Visit) -> Reply<Json<Conversation>> {
    visit
        .compute(|session, _| Ok(Conversation::of(session)?))
        .await
}

pub async fn list(visitor: Visitor, Query(Search { search }): Query<Search>) -> Reply<Json<List>> {
    visitor
        .compute(move |visitor, _| {
            let mut all = Stored::all(visitor);
            let unreadable = Stored::count(visitor).saturating_sub(all.len());
            all.retain(|(_, content)| !content.turns.is_empty() && content.is_found_by(&search));
            let listed = all
                .iter()
                .take(LISTED)
                .map(|(stored, content)| Listed::of(stored, content, visitor));
            Ok(List {
                conversations: listed.collect(),
                more: all.len().saturating_sub(LISTED),
                unreadable,
            })
        })
        .await
}

pub async fn rename(
    visitor: Visitor,
    Path(id): Path<String>,
    Json(rename): Json<Rename>,
) -> Reply<StatusCode> {
    let title =
        Some(shorten(&one_line(&rename.title), TITLE_CHARACTERS)).filter(|title| !title.is_empty());
    let renamed = visitor.compute(move |visitor, _| {
        Ok(Stored::find(visitor, &id)?.change(|content| {
            content.title = title;
            Ok(())
        })?)
    });
    renamed.await.map(|_| StatusCode::NO_CONTENT)
}

pub async fn delete(
    State(server): State<Arc<Server>>,
    visitor: Visitor,
    Path(id): Path<String>,
) -> Reply<StatusCode> {
    let deleted = visitor.compute(move |visitor, cancel| {
        let stored = Stored::find(visitor, &id)?;
        server
            .sessions
            .close(cancel, |session| session.stored.folder == stored.folder)?;
        Ok(stored.delete(visitor.home())?)
    });
    deleted.await.map(|_| StatusCode::NO_CONTENT)
}

/// Uploads come last, as on the page, and so give no other table a prefix.
fn sources(data: &[String], visitor: &Visitor) -> Result<Vec<Source>> {
    let all = data
        .iter()
        .map(|entry| sources_named(entry, visitor))
        .collect::<Result<Vec<_>>>()?;
    let (uploads, mut sources): (Vec<_>, Vec<_>) = all
        .into_iter()
        .flatten()
        .partition(|source| Upload::of(source, visitor).is_some());
    uploads
        .into_iter()
        .for_each(|upload| upload.add_to(&mut sources));
    Ok(sources)
}

fn sources_named(entry: &str, visitor: &Visitor) -> Result<Vec<Source>> {
    if is_id(entry) {
        return Ok(Choice::find(visitor, entry)?.sources);
    }
    if visitor.is_local() {
        let source: Source = entry.parse()?;
        if source.is_stdin() {
            return Err(Error::of(
                ErrorKind::Usage,
                "a server does not read data from its standard input",
            )
            .hint("name a file."));
        }
        return Ok(vec![source.with_absolute_path_if_any()]);
    }
    let mut choices = Choice::all(visitor)?;
    choices.retain(|choice| choice.group != Group::Used);
    match Vec::from_iter(choices.iter().filter(|choice| choice.name == entry))[..] {
        [only] => Ok(only.sources.clone()),
        [_, ..] => Err(Error::of(
            ErrorKind::Conflict,
            format!("several datasets are called {entry}"),
        )
        .hint("give the ID of one.")),
        [] if entry.contains(['/', ':']) => visitor
            .check_is_local("name a path or a URL")
            .map(|()| Vec::new()),
        [] => Err(
            unknown("dataset", entry, choices.iter().map(|choice| &*choice.name))
                .recast(ErrorKind::Failed, ErrorKind::NotFound),
        ),
    }
}

impl Listed {
    fn of(stored: &Stored, content: &Content, visitor: &Visitor) -> Self {
        Self {
            id: stored.id.clone(),
            title: shorten(content.title(), TITLE_CHARACTERS),
            changed: content.changed.clone(),
            dataset: content.data.name(visitor),
        }
    }
}

impl Conversation {
    fn of(session: &Session) -> Result<Self> {
        let visitor = &session.visitor;
        let content = session.stored.read()?;
        let dataset = session.dataset();
        let notes = dataset.iter().flat_map(DatasetHandle::notes);
        let worded = |note: &dabble_core::Note| visitor.without_paths(&note.to_string());
        let lost = dataset
            .as_ref()
            .err()
            .map(|error| visitor.without_paths(&error.message));
        Ok(Self {
            listed: Listed::of(&session.stored, &content, visitor),
            planner: visitor.settings.planner.recipient(),
            tables: dataset.iter().flat_map(Table::all).collect(),
            notes: notes
                .clone()
                .filter(|note| !note.is_warning())
                .map(worded)
                .collect(),
            warnings: notes
                .filter(|note| note.is_warning())
                .map(worded)
                .chain(lost)
                .collect(),
            turns: content
                .turns
                .iter()
                .map(|turn| Turn::of(turn, visitor))
                .collect(),
        })
    }
}

impl Table {
    fn all(dataset: &DatasetHandle) -> impl Iterator<Item = Self> {
        let local = dataset
            .tables()
            .iter()
            .map(|table| (table, Some(table.rows)));
        let remote = dataset.remote_tables().iter().map(|table| (table, None));
        local.chain(remote).map(|(table, row_count)| Self {
            name: table.name.clone(),
            row_count,
            columns: table.columns.iter().map(Column::of).collect(),
        })
    }
}
