//! From what a user names to a dataset.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use dabble_core::files::is_name;
use dabble_core::text::nearest;
use dabble_core::{Affects, CancellationToken, Error, ErrorKind, NextStep, Note, Result};
use dabble_store::load::{Input, Plan};
use dabble_store::{DatasetHandle, LakeAccess, LoadOptions, Remotes, Store};

use crate::containers::Pipes;
use crate::parts::data_files_at;
use crate::resolve::resolve;
use crate::spec::{BUNDLED, STDIN};
use crate::{Connections, Source, server_kinds};

/// Reads sources into a store. A source may also be one of its saved datasets, or a named connection.
#[derive(Debug, Clone)]
pub struct Sources {
    pub(crate) store: Store,
    pub(crate) connections: Connections,
    pub(crate) pipes: Pipes,
}

impl Sources {
    pub fn new(store: Store, connections: Connections) -> Self {
        Self {
            store,
            connections,
            pipes: Pipes::default(),
        }
    }

    pub fn connections(&self) -> &Connections {
        &self.connections
    }

    /// For another person, whose logins these must neither learn nor lend.
    #[must_use]
    pub fn apart(&self) -> Self {
        Self {
            connections: self.connections.apart(),
            ..self.clone()
        }
    }

    /// Reads those of the sources that are pipes to their ends, for all later loads. Only what a person named may come
    /// here: standard input may be a conversation, and a pipe may never end.
    pub fn read_pipes(&self, sources: &[Source], options: &LoadOptions) -> Result<()> {
        sources
            .iter()
            .try_for_each(|source| self.pipes.read(source, &self.store, options))
    }

    /// The dataset that the sources make: from the store if they are unchanged, else read now.
    pub fn load(&self, sources: &[Source], options: &LoadOptions) -> Result<DatasetHandle> {
        let saved = sources
            .iter()
            .map(|source| self.find_saved(source))
            .collect::<Result<Vec<_>>>()?;
        if options.live.refresh {
            saved.iter().flatten().try_for_each(check_can_refresh)?;
        }
        if let ([source], [Some(dataset)]) = (sources, &saved[..])
            && source.is_bare()
        {
            return Ok(dataset.clone());
        }

        // `expanded` has each connection's name replaced by its URL, and `origins` is what can load the dataset again.
        let mut expanded = Vec::new();
        let mut origins = Vec::new();
        for (source, saved) in sources.iter().zip(&saved) {
            let full = match saved {
                Some(_) => source.clone(),
                None => self.connections.complete(source, self.store.home())?,
            };
            let is_a_name = saved.is_some() || full.connection.is_some();
            origins.push(if is_a_name {
                source.to_string()
            } else {
                source.with_absolute_path().to_string()
            });
            expanded.push(full);
        }
        let mut plan = resolve(&expanded, &saved, self, options)
            .map_err(|error| self.suggest_names(error, &expanded))?;
        if sources.iter().any(|source| source.project.is_some()) {
            let given = |(source, origin): (&Source, &String)| match &source.project {
                Some(project) => project.path.to_string_lossy().into_owned(),
                None => origin.clone(),
            };
            plan.origin = sources.iter().zip(&origins).map(given).collect();
            plan.origin.dedup();
        }
        let dataset = self.store.find_or_build(&plan, origins, options)?;
        for address in expanded.iter().flat_map(|source| &source.address) {
            self.connections.remember(address);
        }
        Ok(dataset)
    }

    fn find_saved(&self, source: &Source) -> Result<Option<DatasetHandle>> {
        // A project can name a connection, but no saved dataset.
        let saved = source
            .saved_name()
            .filter(|_| source.project.is_none())
            .map_or(Ok(None), |name| self.store.named(name))?;
        Ok(saved.map(|dataset| match staleness(&dataset) {
            Some(warning) => dataset.noting(warning),
            None => dataset,
        }))
    }

    fn suggest_names(&self, error: Error, sources: &[Source]) -> Error {
        let is_unknown_word = |word: &&str| {
            is_name(word)
                && ![BUNDLED, STDIN].contains(word)
                && !word.contains('.')
                && !Path::new(word).exists()
        };
        let saved = self.store.names();
        let Some(word) = sources
            .iter()
            .map(|source| source.location.as_str())
            .filter(|location| !saved.iter().any(|name| name == location))
            .find(is_unknown_word)
        else {
            return error;
        };
        let names: Vec<_> = self
            .store
            .names()
            .into_iter()
            .chain(self.connections.names().map(str::to_owned))
            .collect();
        let error = Error::new(format!(
            "there is no file, folder or saved dataset called {word}"
        ));
        match nearest(word, names.iter().map(String::as_str).chain([BUNDLED]), 1).first() {
            Some(near) if self.connections.names().any(|name| name == *near) => {
                error.hint(format!("did you mean the connection {near}?"))
            }
            Some(near) => error.hint(format!("did you mean the saved dataset {near}?")),
            None => error
                .hint("check the path, or the names of the saved datasets.")
                .next_step(NextStep::ListDatasets),
        }
    }
}

impl Remotes for Sources {
    #[cfg(not(feature = "s3"))]
    fn lake_access(&self, _: &DatasetHandle, _: &CancellationToken) -> Result<Option<LakeAccess>> {
        Ok(None)
    }

    #[cfg(feature = "s3")]
    fn lake_access(
        &self,
        dataset: &DatasetHandle,
        cancel: &CancellationToken,
    ) -> Result<Option<LakeAccess>> {
        crate::lake::s3::access_for(
            dataset,
            &self.store,
            |address| self.connections.unlock(address),
            cancel,
        )
    }

    fn query_plan(&self, address: &str, sql: &str, name: &str) -> Result<Plan> {
        let address = self.connections.unlock(address)?;
        let kind = server_kinds::of(&address)?;
        let query = kind
            .query
            .ok_or_else(|| Error::new(format!("{} runs no queries for dabble", kind.name)))?;
        let input = Input::aliased(name.to_owned(), query(&address, sql)?);
        Ok(Plan {
            name: name.to_owned(),
            inputs: vec![input],
            ..Plan::default()
        })
    }
}

/// A saved dataset keeps its rows, so asking for newer ones is a mistake.
fn check_can_refresh(saved: &DatasetHandle) -> Result<()> {
    if saved.age_note().is_none() && staleness(saved).is_none() {
        return Ok(());
    }
    let name = saved.name().to_owned();
    let sources = saved.sources().to_vec();
    Err(Error::of(
        ErrorKind::Usage,
        format!("{name} is a saved dataset, and those never change"),
    )
    .hint("save a new copy under its name.")
    .next_step(NextStep::SaveAgain { name, sources }))
}

/// A warning, if one of the files that a saved dataset was made from has changed since.
fn staleness(saved: &DatasetHandle) -> Option<Note> {
    let made = saved.database().metadata().ok()?.modified().ok()?;
    // A copy may keep its time of modification, but not its time of change.
    let changed_at =
        |file: Metadata| UNIX_EPOCH + Duration::new(file.ctime() as u64, file.ctime_nsec() as u32);
    let is_newer = |file: &PathBuf| file.metadata().is_ok_and(|file| changed_at(file) > made);
    let sources = saved
        .sources()
        .iter()
        .filter_map(|text| text.parse::<Source>().ok());
    let files: Vec<_> = sources
        .flat_map(|source| data_files_at(&source.location))
        .collect();
    let folders: HashSet<_> = files.iter().map(|file| file.parent()).collect();
    // It is meant to outlive its sources, so a file is missed only while others are there.
    let is_missed = |file: &PathBuf| !file.exists() && folders.contains(&file.parent());
    let missed = || saved.member_files().into_iter().find(is_missed);
    let changed = files
        .iter()
        .find(|file| is_newer(file))
        .cloned()
        .or_else(missed)?;
    let day = jiff::Timestamp::try_from(made).ok()?.strftime("%Y-%m-%d");
    let file = changed.file_name()?.display();
    let text = format!(
        "it was saved on {day}, and {file} has changed since; save it again for today's figures"
    );
    Some(Note::warning(saved.name(), text, Affects::Source))
}
