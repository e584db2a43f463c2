//! Lists the datasets that a session may pick, and switches it to one.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::response::Response;
use dabble_agent::{DatasetRef, Home};
use dabble_core::{Error, ErrorKind, Result};
use dabble_sources::{FilledForm, Source};
use dabble_store::{DatasetHandle, DatasetKind, LoadOptions, OnProgress};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Given, Messages, Reply, compute, stream};
use super::session::{Opened, Session};
use super::sessions::Visit;
use super::{Server, Settings, history, lock};

const PROGRESS_PAUSE: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
pub struct Open {
    what: Wanted,
    /// Adds to the current dataset, in place of leaving it.
    #[serde(default)]
    keep_current: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    /// The key of one of the [`choices`].
    Choice(String),
    /// The batch that the files were sent under.
    Upload(String),
    Connection(FilledForm),
    /// What `-d` takes.
    Data(String),
    /// The dataset of an earlier run.
    Run(String),
}

/// The page knows a choice by its key, and so never names a path.
struct Choice {
    group: &'static str,
    key: String,
    shown: Value,
    target: Target,
}

enum Target {
    Open(Opened),
    Source(Source),
    Recorded(DatasetRef),
}

pub async fn list(State(server): State<Arc<Server>>, session: Visit) -> Reply {
    compute(move |_| {
        let choices = choices(&server.settings, &session)?.into_iter();
        Ok(choices
            .map(
                |Choice {
                     group, key, shown, ..
                 }| json!({"group": group, "key": key, "dataset": shown}),
            )
            .collect())
    })
    .await
}

pub async fn open(
    State(server): State<Arc<Server>>,
    session: Visit,
    Given(open): Given<Open>,
) -> Response {
    stream(session.stoppable(), move |cancel, messages| {
        let settings = &server.settings;
        let mut conversation = session.conversation(cancel)?;
        let mut options = LoadOptions {
            cancel: cancel.clone(),
            on_progress: Some(progress_to(messages)),
            ..settings.load.clone()
        };
        options.live.needs_login =
            matches!(open.what, Wanted::Connection(_)) && !settings.access.is_local();
        let kept = open.keep_current.then(|| session.state().current.clone());
        let Opened { dataset, uploads } = match open.what {
            Wanted::Upload(batch) => {
                let batch = session
                    .state()
                    .batch
                    .take_if(|known| known.name == batch)
                    .ok_or_else(|| {
                        Error::new("the uploaded files are no longer there")
                            .hint("upload them again.")
                    })?;
                let source = Target::Source(batch.source()?);
                let mut opened = load(&settings.home, source, kept, &options)
                    .map_err(|error| batch.in_own_names(error))?;
                opened.uploads.push(batch.folder);
                opened
            }
            wanted => load(
                &settings.home,
                find(settings, &session, wanted)?,
                kept,
                &options,
            )?,
        };
        let displaced = conversation.switch(dataset)?;
        let mut state = session.state();
        state.follow(conversation.context(), uploads);
        state.start_afresh()?;
        messages.send(
            &json!({"is": "switched", "dataset": state.current.describe(), "displaced": displaced}),
        );
        Ok(())
    })
}

fn find(settings: &Settings, session: &Session, wanted: Wanted) -> Result<Target> {
    let is_local = settings.access.is_local();
    match wanted {
        Wanted::Connection(connection) => connection.url(is_local)?.parse().map(Target::Source),
        Wanted::Data(data) if is_local => at_home(data.trim()).parse().map(Target::Source),
        Wanted::Run(run) => history::dataset_of(settings, session, &run).map(Target::Recorded),
        Wanted::Choice(key) => {
            let choice = choices(settings, session)?
                .into_iter()
                .find(|choice| choice.key == key);
            let gone =
                || Error::new("that dataset is no longer there").hint("pick one from the list.");
            choice.map(|choice| choice.target).ok_or_else(gone)
        }
        _ => Err(Error::of(
            ErrorKind::Refused,
            "a server with a token takes no path from its page",
        )
        .hint("upload the file, or save it on the server with `dabble load DATA --name NAME`.")),
    }
}

fn load(
    home: &Home,
    target: Target,
    kept: Option<Opened>,
    options: &LoadOptions,
) -> Result<Opened> {
    let (added, mut uploads) = match target {
        Target::Recorded(dataset) => return dataset.reopen(home, options).map(Opened::of),
        Target::Open(opened) if kept.is_none() => return Ok(opened),
        Target::Open(opened) => (sources_of(&opened.dataset)?, opened.uploads),
        Target::Source(source) => (vec![source], Vec::new()),
    };
    let mut sources = Vec::new();
    if let Some(kept) = kept {
        sources = sources_of(&kept.dataset)?;
        uploads.extend(kept.uploads);
    }
    for source in added {
        source.add_to(&mut sources);
    }
    Ok(Opened {
        dataset: home.load_sources(&sources, options)?,
        uploads,
    })
}

fn sources_of(dataset: &DatasetHandle) -> Result<Vec<Source>> {
    dataset.origin().iter().map(|data| data.parse()).collect()
}

fn choices(settings: &Settings, session: &Session) -> Result<Vec<Choice>> {
    let choice = |group, name: &str, shown, target| Choice {
        group,
        key: format!("{group}:{name}"),
        shown,
        target,
    };
    let first = Opened::of(settings.first.clone());
    let state = session.state();
    let mut choices = Vec::<Choice>::new();
    let mut has_bundled = false;
    for opened in [&state.current]
        .into_iter()
        .chain(&state.recent)
        .chain([&first])
    {
        let dataset = &opened.dataset;
        let tables = opened.dataset.tables();
        has_bundled |= dataset.kind() == DatasetKind::Bundled;
        let shown = json!({
            "id": dataset.id(),
            "name": dataset.name(),
            "synthetic": dataset.is_synthetic(),
            "tables": tables.len() + dataset.remote_tables().len(),
            "rows": tables.iter().map(|table| table.rows).sum::<u64>(),
        });
        if choices
            .iter()
            .all(|known| known.shown["id"] != dataset.id())
        {
            choices.push(choice(
                "recent",
                dataset.id(),
                shown,
                Target::Open(opened.clone()),
            ));
        }
    }
    drop(state);

    let saved: Vec<_> = settings
        .home
        .store
        .list()?
        .into_iter()
        .filter(|entry| entry.saved)
        .collect();
    // A saved dataset of that name takes its place.
    if !has_bundled && saved.iter().all(|entry| entry.name != "pkdd") {
        let bundled = json!({"name": "pkdd", "synthetic": true});
        choices.push(choice(
            "bundled",
            "pkdd",
            bundled,
            Target::Source(Source::bundled()),
        ));
    }
    for entry in saved {
        let shown = json!({"name": entry.name, "synthetic": entry.is_synthetic(), "tables": entry.tables, "rows": entry.rows});
        choices.push(choice(
            "saved",
            &entry.name,
            shown,
            Target::Source(Source::named(&entry.name)),
        ));
    }
    for name in settings.home.sources.connections().names() {
        choices.push(choice(
            "connection",
            name,
            json!({"name": name}),
            Target::Source(Source::named(name)),
        ));
    }
    for folder in settings.dab_root.iter().flat_map(|root| dab_folders(root)) {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let shown = json!({"name": name.strip_prefix("query_").unwrap_or(&name)});
        choices.push(choice(
            "dab",
            &name,
            shown,
            Target::Source(Source::path(&folder)),
        ));
    }
    Ok(choices)
}

fn dab_folders(root: &Path) -> Vec<PathBuf> {
    let folders = root
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut folders: Vec<_> = folders
        .filter(|folder| folder.join("db_config.yaml").is_file())
        .collect();
    folders.sort_by_key(|folder| folder.to_string_lossy().to_lowercase());
    folders
}

/// No shell has been there to expand `~/`.
fn at_home(data: &str) -> String {
    let expanded = data.strip_prefix("~/").zip(std::env::home_dir());
    expanded.map_or_else(
        || data.to_owned(),
        |(below, home)| home.join(below).to_string_lossy().into_owned(),
    )
}

fn progress_to(messages: &Messages) -> OnProgress {
    let messages = messages.clone();
    let last = Mutex::new(None::<Instant>);
    Arc::new(move |progress| {
        let mut last = lock(&last);
        if last.is_none_or(|last| last.elapsed() > PROGRESS_PAUSE) {
            *last = Some(Instant::now());
            messages.send(
                &json!({"is": "progress", "item": progress.item, "rows": progress.rows, "bytes": progress.bytes}),
            );
        }
    })
}
