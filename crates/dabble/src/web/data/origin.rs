//! What a conversation's dataset is made from, so that it can be loaded again.

use dabble_agent::DatasetRef;
use dabble_core::{Affects, Error, Note, Result};
use dabble_sources::Source;
use dabble_store::{DatasetHandle, LoadOptions};
use serde::{Deserialize, Serialize};

use super::change;
use super::upload::Upload;
use crate::web::visitor::Visitor;

/// It holds no secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Data {
    parts: Vec<Part>,
    /// As it was last called.
    name: String,
    /// Of the dataset as it was last loaded.
    id: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    /// By its ID, so that `DABBLE_HOME` can move.
    Upload(String),
    /// As `-d` takes it.
    Source(String),
}

impl Data {
    pub fn of(dataset: &DatasetHandle, visitor: &Visitor) -> Self {
        Self::of_reference(&DatasetRef::of(dataset), visitor)
    }

    pub fn of_reference(dataset: &DatasetRef, visitor: &Visitor) -> Self {
        let part = |text: &String| match parse(text)
            .ok()
            .and_then(|source| Upload::of(&source, visitor))
        {
            Some(upload) => Part::Upload(upload.id),
            None => Part::Source(text.clone()),
        };
        Self {
            parts: dataset.origin.iter().map(part).collect(),
            name: dataset.name.clone(),
            id: dataset.id.clone(),
        }
    }

    pub fn name(&self, visitor: &Visitor) -> String {
        match &self.parts[..] {
            [Part::Upload(id)]
                if let Ok(name) = Upload::find(visitor, id).and_then(|upload| upload.name()) =>
            {
                name
            }
            _ => self.name.clone(),
        }
    }

    /// Fails on any that this visitor could not choose today.
    pub fn sources(&self, visitor: &Visitor) -> Result<Vec<Source>> {
        let source = |part: &Part| match part {
            Part::Upload(id) => Ok(Upload::find(visitor, id)?.source()),
            Part::Source(text) => {
                parse(text).and_then(|source| check_is_offered(&source, visitor).map(|()| source))
            }
        };
        self.parts.iter().map(source).collect()
    }

    /// As its sources are now, or with a warning as it was.
    pub fn reopen(&self, visitor: &Visitor) -> Result<DatasetHandle> {
        load(visitor, &self.sources(visitor)?, &visitor.load_options(&Default::default())).or_else(|error| {
            let Some(copy) = visitor.home().store.open(&self.id)? else { return Err(error) };
            let name = self.name(visitor);
            let text = format!("these are the rows as they were last loaded, since its sources cannot be read now: {error}");
            Ok(copy.renamed(&name).noting(Note::warning(name, text, Affects::Source)))
        })
    }
}

/// Gives the dataset the names of its uploads.
pub fn load(visitor: &Visitor, sources: &[Source], options: &LoadOptions) -> Result<DatasetHandle> {
    let mut options = options.clone();
    if sources
        .iter()
        .any(|source| source.is_url() && !is_of_first(source, visitor))
    {
        options.live.owner = visitor.guest_name();
    }
    sources
        .iter()
        .filter_map(|source| Upload::of(source, visitor))
        .for_each(|upload| change::undo_abandoned(&upload.project()));
    let dataset = visitor.home().load_sources(sources, &options)?;
    if sources
        .iter()
        .all(|source| Upload::of(source, visitor).is_none())
    {
        return Ok(dataset);
    }
    let name = |source: &Source| {
        Upload::of(source, visitor).map_or_else(|| Ok(source.name()), |upload| upload.name())
    };
    Ok(dataset.renamed(
        &sources
            .iter()
            .map(name)
            .collect::<Result<Vec<_>>>()?
            .join(" + "),
    ))
}

pub fn sources_of(dataset: &DatasetHandle) -> Result<Vec<Source>> {
    dataset.origin().iter().map(|text| parse(text)).collect()
}

/// Paths are stored whole, so a bare word is a name, whatever the server's folder holds.
fn parse(text: &str) -> Result<Source> {
    let source: Source = text.parse()?;
    let is_bare_word = is_name(&source) && !source.is_stdin() && source.location() == text;
    Ok(if is_bare_word {
        Source::named(text)
    } else {
        source
    })
}

/// Whether a stored source is a saved dataset, a named connection or the bundled one.
pub fn is_name(source: &Source) -> bool {
    !source.is_url() && source.whole_path().is_none()
}

/// Whether the server was started on it.
fn is_of_first(source: &Source, visitor: &Visitor) -> bool {
    visitor
        .settings
        .first
        .iter()
        .flat_map(sources_of)
        .flatten()
        .any(|first| first.location() == source.location())
}

/// After a restart, the server may serve other files, and has forgotten a guest's password. It must not lend its own.
fn check_is_offered(source: &Source, visitor: &Visitor) -> Result<()> {
    let settings = &visitor.settings;
    if visitor.is_local() || is_of_first(source, visitor) {
        return Ok(());
    }
    let is_benchmark = |path: &std::path::Path| {
        settings
            .dab_root
            .iter()
            .flat_map(std::path::absolute)
            .any(|root| path.starts_with(root))
    };
    if source.is_url() && !visitor.home().sources.connections().has_reached(source) {
        Err(Error::new(format!(
            "the server keeps no password, so {} has to be connected again",
            source.name()
        )))
    } else if source.whole_path().is_some_and(|path| !is_benchmark(path)) {
        Err(Error::new(format!(
            "the server no longer offers {}",
            source.name()
        )))
    } else {
        Ok(())
    }
}
