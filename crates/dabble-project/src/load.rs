//! Loads sources, any of which may be a project, and gives the dataset what is known about it.

use std::cell::OnceCell;
use std::path::Path;

use dabble_core::{Affects, CancellationToken, Error, ErrorKind, Note, Result};
use dabble_sandbox::{Rows, Sandbox};
use dabble_sources::{Source, Sources};
use dabble_store::{DatasetHandle, LoadOptions};

use crate::annotations::Annotations;
use crate::cache::cached;
use crate::{Project, dictionary, documents};

pub type OpenSandbox<'a> = &'a dyn Fn(&DatasetHandle) -> Result<Sandbox>;

/// Answers the few queries that knowledge needs. They are kept beside the dataset, so that a later load starts no worker.
pub(crate) struct Lookup<'a> {
    dataset: &'a DatasetHandle,
    open: OpenSandbox<'a>,
    sandbox: OnceCell<Result<Sandbox>>,
    cancel: &'a CancellationToken,
}

pub fn load(
    sources: &Sources,
    given: &[Source],
    options: &LoadOptions,
    open: OpenSandbox<'_>,
) -> Result<DatasetHandle> {
    let mut projects = Vec::<Project>::new();
    let mut expanded = Vec::new();
    for source in given {
        match sources
            .path_of(source)
            .and_then(|path| Project::folder_at(&path))
        {
            None => expanded.push(source.clone()),
            Some(folder) if projects.iter().any(|known| known.folder.path == folder) => {}
            Some(folder) => {
                check_is_bare(source, &folder)?;
                let project = Project::open(&folder)?;
                expanded.extend(project.sources(sources.connections())?);
                projects.push(project);
            }
        }
    }
    let dataset = sources.load(&expanded, options)?;
    let lookup = Lookup {
        dataset: &dataset,
        open,
        sandbox: OnceCell::new(),
        cancel: &options.cancel,
    };
    let mut annotations = Annotations::new(&dataset, &lookup);

    // A saved dataset must open whatever has become of the project that it was made from.
    let named = projects.len();
    for folder in dataset.projects() {
        if !projects.iter().any(|known| known.folder.path == *folder) {
            let opened = Project::open(folder)
                .and_then(|project| annotations.clone().add_project(&project).map(|()| project));
            match opened {
                Ok(project) => projects.insert(projects.len() - named, project),
                Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
                Err(error) => annotations.notes.push(Note::warning(
                    dataset.name(),
                    format!("its project's definitions are not used: {error}"),
                    Affects::Source,
                )),
            }
        }
    }

    // What a project says comes last, and so overrules a dictionary.
    let files = documents::find(sources, &dataset, &projects, &mut annotations)?;
    dictionary::read_all(&files, &mut annotations)?;
    for project in &projects {
        annotations.add_project(project)?;
    }
    Ok(annotations.finish())
}

fn check_is_bare(source: &Source, folder: &Path) -> Result<()> {
    if source.is_bare() {
        return Ok(());
    }
    let message = format!(
        "{} is a project, so it takes no alias and no options",
        folder.display()
    );
    Err(Error::of(ErrorKind::Usage, message)
        .hint("its tables keep their names. Give an option after its source's path, under [sources] in dabble.toml."))
}

impl Lookup<'_> {
    pub fn rows(&self, sql: &str) -> Result<Rows> {
        cached(self.dataset, "lookups", sql, || {
            let sandbox = self.sandbox.get_or_init(|| (self.open)(self.dataset));
            sandbox
                .as_ref()
                .map_err(Clone::clone)?
                .query(sql, None, self.cancel)
        })
    }
}
