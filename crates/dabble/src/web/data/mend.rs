//! Changes the data that a conversation has, which then goes on with it.

use std::path::Path;

use axum::response::Response;
use dabble_core::{Error, Result};
use dabble_project::FILE_NAME;
use dabble_sources::Source;
use dabble_store::LoadOptions;
use serde::Deserialize;
use serde_json::json;

use super::attempt::FileOptions;
use super::origin::is_name;
use super::upload::Upload;
use super::{Attempt, series};
use crate::web::conversations::stored::out_of_date;
use crate::web::conversations::{Visit, view};
use crate::web::reply::{Given, Reply};

#[derive(Deserialize)]
pub struct Mend {
    what: Option<Wanted>,
    #[serde(default)]
    options: FileOptions,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    /// Reads every source as it is now.
    Refresh,
    Rename {
        upload: String,
        name: String,
    },
    /// Deletes the uploaded file or folder with this handle.
    Remove(String),
    /// Reads as one table the series of files that the one with this handle is of.
    Combine(String),
    /// Makes a source of an uploaded file that its folder leaves out, such as an archive.
    Take(String),
    /// Goes on without the source at this place.
    Leave(usize),
    /// Keeps today's rows under this name, and goes on with those.
    Save(String),
}

pub async fn mend(visit: Visit, Given(mend): Given<Mend>) -> Reply<Response> {
    visit
        .stream(move |session, cancel, messages| {
            Attempt::on(session, cancel, |attempt| {
                attempt.tell_progress(messages);
                attempt.set_options(&mend.options)?;
                mend.what.map_or(Ok(()), |wanted| wanted.apply(attempt))
            })?;
            messages
                .send(&json!({"event": "loaded", "conversation": view::conversation(session)?}));
            Ok(())
        })
        .await
}

impl Wanted {
    fn apply(self, attempt: &mut Attempt<'_>) -> Result<()> {
        let visitor = attempt.visitor;
        match self {
            Self::Refresh => refresh(attempt),
            Self::Rename { upload, name } => {
                let upload = Upload::find(visitor, &upload)?;
                attempt.change(&upload.project())?;
                upload.set_name(&name, visitor)
            }
            Self::Remove(handle) => remove(attempt, &visitor.path_of(&handle)?),
            Self::Combine(handle) => series::combine(attempt, &visitor.path_of(&handle)?),
            Self::Take(handle) => {
                let path = visitor.path_of(&handle)?;
                let (upload, below) = Upload::holding(&path, visitor).ok_or_else(out_of_date)?;
                attempt.change(&upload.project())?.project()?.add_source(
                    &below.to_string_lossy(),
                    visitor.home().sources.connections(),
                )
            }
            Self::Leave(place) if place < attempt.sources.len() && attempt.sources.len() > 1 => {
                attempt.sources.remove(place);
                Ok(())
            }
            Self::Leave(_) => Err(out_of_date()),
            Self::Save(name) => {
                let name = name.split_whitespace().collect::<Vec<_>>().join("_");
                if visitor.home().store.names().contains(&name) {
                    return Err(
                        Error::new(format!("a saved dataset is called {name} already"))
                            .hint("choose another name."),
                    );
                }
                save(attempt, &attempt.sources, &name)?;
                attempt.sources = vec![Source::named(&name)];
                Ok(())
            }
        }
    }
}

/// A saved dataset never changes, so it is saved again from its own sources.
fn refresh(attempt: &mut Attempt<'_>) -> Result<()> {
    attempt.options.live.refresh = true;
    if let [only] = &attempt.sources[..]
        && is_name(only)
        && let Some(saved) = attempt.visitor.home().store.named(only.location())?
    {
        save(
            attempt,
            &saved
                .sources()
                .iter()
                .map(|text| text.parse())
                .collect::<Result<Vec<_>>>()?,
            saved.name(),
        )?;
        attempt.options.live.refresh = false;
    }
    Ok(())
}

fn save(attempt: &Attempt<'_>, sources: &[Source], name: &str) -> Result<()> {
    attempt
        .visitor
        .check_is_local("change the server's saved datasets")?;
    let home = attempt.visitor.home();
    let dataset = home.load_sources(
        sources,
        &LoadOptions {
            copy_files: true,
            ..attempt.options.clone()
        },
    )?;
    home.store.save(name, &dataset).map(drop)
}

/// Only uploads lose files. What is read in place is never changed.
fn remove(attempt: &mut Attempt<'_>, path: &Path) -> Result<()> {
    let connections = attempt.visitor.home().sources.connections();
    let (upload, below) = Upload::holding(path, attempt.visitor)
        .filter(|(_, below)| path.exists() && *below != Path::new(FILE_NAME))
        .ok_or_else(out_of_date)?;
    let change = attempt.change(&upload.project())?;
    let is_kept = |source: &Source| {
        source.whole_path().is_none() || source.files().iter().any(|file| !file.starts_with(path))
    };
    let (kept, emptied): (Vec<_>, Vec<_>) = change
        .project()?
        .sources(connections)?
        .into_iter()
        .partition(is_kept);
    if kept.is_empty() {
        return Err(Error::new("that is all the data that this dataset has")
            .hint("replace it, or delete the whole dataset."));
    }
    change.project()?.change_sources(connections, |source| {
        for gone in emptied.iter().filter_map(Source::whole_path).chain([path]) {
            source
                .member_at(gone)
                .inspect(|member| source.forget_member(member));
        }
        is_kept(source)
    })?;
    change
        .project()?
        .unlist_document(&below.to_string_lossy())?;
    change.remove(path)
}
