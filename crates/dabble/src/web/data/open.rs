//! Loads what was picked, uploaded or typed on the page.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use dabble_core::Result;
use dabble_sources::{FilledForm, Source};
use serde::Deserialize;
use serde_json::json;

use super::attempt::FileOptions;
use super::{Attempt, Batch, Choice, sources_of};
use crate::web::Server;
use crate::web::conversations::{Session, Visit, view};
use crate::web::reply::{Given, Reply};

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
    /// The ID of a listed dataset.
    Choice(String),
    /// The ID of the batch that the files were sent under.
    Upload(String),
    Connection(FilledForm),
    /// What `-d` takes.
    Data(String),
}

pub async fn open(
    State(server): State<Arc<Server>>,
    visit: Visit,
    Given(open): Given<Open>,
) -> Reply<Response> {
    visit
        .stream(move |session, cancel, messages| {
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
            messages.send(&json!({"event": "loaded", "conversation": shown}));
            Ok(())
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
        Wanted::Choice(id) => Choice::find(visitor, &id)?.sources,
    };
    sources
        .into_iter()
        .for_each(|source| source.add_to(&mut attempt.sources));
    Ok(None)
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
