//! Lists the datasets that a visitor may pick, opens one, or deletes one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use dabble_core::{Error, Result};
use dabble_project::FILE_NAME;
use dabble_sources::{FilledForm, Source};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::attempt::FileOptions;
use super::describe::modified;
use super::origin::is_name;
use super::upload::Upload;
use super::{Attempt, Batch, Data, sources_of};
use crate::web::Server;
use crate::web::conversations::stored::Stored;
use crate::web::conversations::{Session, Visit, view};
use crate::web::reply::{Given, Reply};
use crate::web::visitor::Visitor;

/// Of the datasets that earlier conversations had, and that no other group has.
const USED_BEFORE: usize = 8;

#[derive(Deserialize)]
pub struct Open {
    what: Wanted,
    /// Adds to the conversation's data. Otherwise the data gets a conversation of its own.
    #[serde(default)]
    keep_current: bool,
    /// What the user chose, after an earlier try had failed.
    #[serde(default)]
    options: FileOptions,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    Choice(Key),
    /// The ID of the batch that the files were sent under.
    Upload(String),
    Connection(FilledForm),
    /// What `-d` takes.
    Data(String),
}

/// The page knows a choice by this, and so never names a path.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Key {
    group: Group,
    id: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Group {
    Upload,
    Server,
    Used,
    Saved,
    Connection,
    Dab,
    Bundled,
}

#[derive(Serialize)]
struct Choice {
    key: Key,
    name: String,
    is_synthetic: bool,
    /// When it last changed, where that is known.
    changed: Option<String>,
    #[serde(skip)]
    sources: Vec<Source>,
}

pub async fn list(visit: Visit) -> Reply {
    visit
        .compute(|session, _| {
            let current = session
                .dataset()
                .and_then(|dataset| sources_of(&dataset))
                .unwrap_or_default();
            let choices = choices(&session.visitor)?;
            let current = choices
                .iter()
                .find(|choice| is_same(&choice.sources, &current))
                .map(|choice| &choice.key);
            Ok(json!({"choices": choices, "current": current}))
        })
        .await
}

pub async fn open(
    State(server): State<Arc<Server>>,
    visit: Visit,
    Given(open): Given<Open>,
) -> Response {
    visit.stream(move |session, cancel, messages| {
        let visitor = &session.visitor;
        let stays = open.keep_current || session.stored.read()?.turns.is_empty();
        let conversation = stays.then(|| session.conversation(cancel)).transpose()?;
        let kept = session.dataset().ok().filter(|_| open.keep_current);
        let mut attempt = Attempt::new(
            visitor,
            kept.as_ref()
                .map(sources_of)
                .transpose()?
                .unwrap_or_default(),
            cancel,
        );
        attempt.tell_progress(messages);
        let batch = add(open.what, session, &mut attempt)?;
        attempt.set_options(&open.options)?;
        let dataset = attempt.load()?;
        session
            .state()
            .batch
            .take_if(|waiting| Some(&*waiting) == batch.as_ref());
        let shown = if let Some(mut conversation) = conversation {
            session.set_dataset(&mut conversation, dataset)?;
            view::conversation(session)?
        } else {
            view::conversation(&*server.sessions.start(visitor, dataset)?)?
        };
        messages.send(&json!({"is": "loaded", "conversation": shown}));
        Ok(())
    })
}

/// Conversations on it keep their answers.
pub async fn delete(
    State(server): State<Arc<Server>>,
    visitor: Visitor,
    Given(key): Given<Key>,
) -> Reply {
    visitor
        .compute(move |visitor, cancel| {
            if key.group == Group::Upload {
                let upload = Upload::find(visitor, &key.id)?;
                let uses_it = |session: &Session| {
                    session
                        .dataset()
                        .is_ok_and(|dataset| dataset.projects().contains(&upload.project()))
                };
                server.sessions.close(cancel, uses_it)?;
                upload.delete(visitor.home())?;
            } else {
                visitor.check_is_local("delete the server's datasets")?;
                server.sessions.close(cancel, |session| {
                    session
                        .dataset()
                        .is_ok_and(|dataset| dataset.saved_as() == Some(&key.id))
                })?;
                visitor.home().store.remove(&key.id)?;
            }
            Ok(json!({}))
        })
        .await
}

fn add(wanted: Wanted, session: &Session, attempt: &mut Attempt<'_>) -> Result<Option<Batch>> {
    let visitor = &session.visitor;
    let sources = match wanted {
        Wanted::Upload(id) => {
            let batch = Batch::find(session, &id)?;
            return batch.apply(attempt).map(|()| Some(batch));
        }
        Wanted::Connection(form) => {
            attempt.options.live.needs_login = !visitor.is_local();
            vec![form.url(visitor.is_local())?.parse()?]
        }
        Wanted::Data(data) => {
            visitor.check_is_local("name a path or a URL")?;
            vec![
                as_a_shell_would(&data)
                    .parse::<Source>()?
                    .with_absolute_path_if_any(),
            ]
        }
        Wanted::Choice(key) => {
            let choice = choices(visitor)?
                .into_iter()
                .find(|choice| choice.key == key);
            choice
                .ok_or_else(|| {
                    Error::new("that dataset is no longer there").hint("pick one from the list.")
                })?
                .sources
        }
    };
    sources
        .into_iter()
        .for_each(|source| source.add_to(&mut attempt.sources));
    Ok(None)
}

fn choices(visitor: &Visitor) -> Result<Vec<Choice>> {
    let settings = &visitor.settings;
    let mut choices = Vec::new();
    for upload in Upload::all(visitor) {
        let changed = modified(&upload.project().join(FILE_NAME));
        let name = upload.name().unwrap_or_else(|_| "(damaged)".to_owned());
        choices.push(Choice {
            changed,
            ..Choice::new(Group::Upload, &upload.id, &name, vec![upload.source()])
        });
    }
    choices.sort_by(|a, b| b.changed.cmp(&a.changed));
    for entry in settings
        .home
        .store
        .list()?
        .into_iter()
        .filter(|entry| entry.saved)
    {
        let choice = Choice::new(
            Group::Saved,
            &entry.name,
            &entry.name,
            vec![Source::named(&entry.name)],
        );
        choices.push(Choice {
            is_synthetic: entry.is_synthetic(),
            ..choice
        });
    }
    for name in settings.home.sources.connections().names() {
        choices.push(Choice::new(
            Group::Connection,
            name,
            name,
            vec![Source::named(name)],
        ));
    }
    for folder in settings.dab_root.iter().flat_map(|root| dab_folders(root)) {
        let id = folder.file_name().unwrap_or_default().to_string_lossy();
        choices.push(Choice::new(
            Group::Dab,
            &id,
            id.strip_prefix("query_").unwrap_or(&id),
            vec![Source::path(&folder)],
        ));
    }

    let bundled = Choice {
        is_synthetic: true,
        ..Choice::new(
            Group::Bundled,
            "",
            &Source::bundled().name(),
            vec![Source::bundled()],
        )
    };
    let first = Choice::new(
        Group::Server,
        "",
        settings.first.name(),
        sources_of(&settings.first)?,
    );
    let used = Stored::all(visitor)
        .into_iter()
        .filter_map(|(stored, content)| used_before(&stored.id, &content.data, visitor));
    let most = choices.len() + 2 + USED_BEFORE;
    for choice in [bundled, first].into_iter().chain(used) {
        if choices.len() < most
            && choices
                .iter()
                .all(|known| !is_same(&known.sources, &choice.sources))
        {
            choices.push(choice);
        }
    }
    Ok(choices)
}

fn used_before(conversation: &str, data: &Data, visitor: &Visitor) -> Option<Choice> {
    let sources = data.sources(visitor).ok()?;
    // A lone name is in its own group for as long as it names anything.
    let is_listed = matches!(&sources[..], [only] if is_name(only));
    (!is_listed).then(|| Choice::new(Group::Used, conversation, &data.name(visitor), sources))
}

impl Choice {
    fn new(group: Group, id: &str, name: &str, sources: Vec<Source>) -> Self {
        Self {
            key: Key {
                group,
                id: id.to_owned(),
            },
            name: name.to_owned(),
            is_synthetic: false,
            changed: None,
            sources,
        }
    }
}

fn is_same(these: &[Source], those: &[Source]) -> bool {
    these
        .iter()
        .map(ToString::to_string)
        .eq(those.iter().map(ToString::to_string))
}

fn dab_folders(root: &Path) -> Vec<PathBuf> {
    let folders = std::path::absolute(root)
        .and_then(|root| root.read_dir())
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut folders: Vec<_> = folders
        .filter(|folder| folder.join(dabble_sources::DAB_CONFIG).is_file())
        .collect();
    folders.sort_by_key(|folder| folder.to_string_lossy().to_lowercase());
    folders
}

/// Without the quotes that "Copy as path" adds, and with `~/` expanded.
fn as_a_shell_would(data: &str) -> String {
    let data = data.trim();
    let unquoted = ['"', '\'']
        .iter()
        .find_map(|quote| data.strip_prefix(*quote)?.strip_suffix(*quote))
        .unwrap_or(data);
    let expanded = unquoted.strip_prefix("~/").zip(std::env::home_dir());
    expanded.map_or_else(
        || unquoted.to_owned(),
        |(below, home)| home.join(below).to_string_lossy().into_owned(),
    )
}
