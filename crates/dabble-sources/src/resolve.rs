//! Decides what each source is, and makes the plan for reading them all.

use std::path::Path;

use dabble_core::{At, Note, Result};
use dabble_store::load::{Input, Members, Plan, Reader};
use dabble_store::{DatasetHandle, LoadOptions, load};

use crate::kind::NamedReader;
use crate::saved::SavedDataset;
use crate::spec::BUNDLED;
use crate::tree::{Scope, disk, names};
use crate::{Options, Source, Sources, dab, local, pkdd, server_kinds};

/// `saved[i]` is the stored dataset that `sources[i]` names, if it names one.
pub(crate) fn resolve(
    sources: &[Source],
    saved: &[Option<DatasetHandle>],
    known: &Sources,
    options: &LoadOptions,
) -> Result<Plan> {
    let mut plans = Vec::new();
    for (source, saved) in sources.iter().zip(saved) {
        let mut plan = plan_for(source, saved.as_ref(), known, options)?;
        if let Some(project) = &source.project {
            // A database reads files beside its own, such as its write-ahead log.
            let mut files = plan
                .inputs
                .iter()
                .flat_map(|input| input.reader.files())
                .filter(|_| source.connection.is_none());
            files.try_for_each(|file| project.check_inside(&file))?;
            plan.name.clone_from(&project.name);
            plan.inputs
                .iter_mut()
                .for_each(|input| input.projects = vec![project.path.clone()]);
        }
        plans.push(plan);
    }
    let mut named: Vec<_> = plans.iter().zip(sources).collect();
    named.dedup_by(|(_, a), (_, b)| a.project.is_some() && a.project == b.project);
    let names: Vec<_> = named.iter().map(|(plan, _)| plan.name.as_str()).collect();
    let descriptions: Vec<_> = plans
        .iter()
        .map(|plan| plan.description.as_str())
        .filter(|text| !text.is_empty())
        .collect();
    Ok(Plan {
        name: names.join("+"),
        description: descriptions.join("\n\n"),
        notes: plans.iter().flat_map(|plan| plan.notes.clone()).collect(),
        inputs: plans.into_iter().flat_map(|plan| plan.inputs).collect(),
        origin: Vec::new(),
    })
}

fn plan_for(
    source: &Source,
    saved: Option<&DatasetHandle>,
    known: &Sources,
    options: &LoadOptions,
) -> Result<Plan> {
    let path = Path::new(&source.location);
    if let Some(address) = &source.address {
        let open = server_kinds::of(address).reading(path)?.open;
        let NamedReader { name, reader } = open(address, &known.store, options).reading(path)?;
        return Ok(plan_of_one(source, &name, "", reader));
    }
    if let Some(NamedReader { name, reader }) = known.pipes.reader(source).reading(path)? {
        return Ok(plan_of_one(source, &name, "", reader));
    }
    // A clone of a project may have any folder name, and its tables must not change with that.
    let project = source
        .project
        .as_ref()
        .filter(|project| project.path == path);
    let name = project.map_or_else(|| default_name(path), |project| project.name.clone());
    if let Some(dataset) = saved {
        source.options.accept_only(&[], "a saved dataset")?;
        return Ok(plan_of_saved(source, &name, dataset));
    }
    if source.saved_name() == Some(BUNDLED) {
        source.options.accept_only(&[], "the bundled dataset")?;
        return Ok(plan_of_one(
            source,
            &name,
            &pkdd::StandIn::description(),
            Box::new(pkdd::StandIn),
        ));
    }
    if let Some(original) = pkdd::Original::at(path).reading(path)? {
        source
            .options
            .accept_only(&[], "a folder of PKDD'99 files")?;
        return Ok(plan_of_one(
            source,
            &name,
            pkdd::Original::DESCRIPTION,
            Box::new(original),
        ));
    }
    if let Some(config) = dab::config_at(path) {
        source.options.accept_only(&[], "a DAB dataset")?;
        let dataset = dab::read(&config, source.alias.as_deref())?;
        return Ok(Plan {
            name: source.alias.clone().unwrap_or(dataset.name),
            description: dataset.description,
            inputs: dataset.inputs,
            ..Plan::default()
        });
    }
    plan_of_files(source, &name)
}

/// The tables of a saved project keep their names, as the project's do, unless an alias asks for others.
fn plan_of_saved(source: &Source, name: &str, dataset: &DatasetHandle) -> Plan {
    let mut plan = plan_of_one(
        source,
        name,
        dataset.description(),
        Box::new(SavedDataset::new(dataset)),
    );
    match (dataset.projects(), &source.alias) {
        ([], _) => {}
        (_, Some(alias)) => plan.notes.push(Note::new(
            alias,
            "under an alias, its project's definitions are not used",
        )),
        (projects, None) => {
            plan.inputs[0].no_table_prefix = true;
            plan.inputs[0].projects = projects.to_vec();
        }
    }
    plan
}

fn plan_of_one(
    source: &Source,
    default_name: &str,
    description: &str,
    reader: Box<dyn Reader>,
) -> Plan {
    let alias = alias_of(source, default_name);
    Plan {
        inputs: vec![Naming::of(source, &alias).input(reader)],
        name: alias,
        description: description.to_owned(),
        ..Plan::default()
    }
}

fn plan_of_files(source: &Source, default_name: &str) -> Result<Plan> {
    let path = Path::new(&source.location);
    let alias = alias_of(source, default_name);
    let Members { inputs, notes } = Naming::of(source, &alias)
        .members(path, &source.options)
        .reading(path)?;
    Ok(Plan {
        inputs,
        notes,
        name: alias,
        ..Plan::default()
    })
}

/// What a source's tables are called after.
#[derive(Clone, Copy)]
pub(crate) struct Naming<'a> {
    alias: &'a str,
    alias_given: bool,
    no_table_prefix: bool,
}

impl<'a> From<&'a Input> for Naming<'a> {
    fn from(input: &'a Input) -> Self {
        Self {
            alias: &input.alias,
            alias_given: input.alias_given,
            no_table_prefix: input.no_table_prefix,
        }
    }
}

impl<'a> Naming<'a> {
    fn of(source: &Source, alias: &'a str) -> Self {
        Self {
            alias,
            alias_given: source.alias.is_some(),
            no_table_prefix: source.no_table_prefix,
        }
    }

    /// The inputs of a file, a folder or a glob.
    pub fn members(self, path: &Path, options: &Options) -> Result<Members> {
        let local::LocalReaders { readers, notes } = local::readers(path, options)?;
        let is_alone = readers.len() == 1;
        let inputs = readers.into_iter().map(|reader| Input {
            is_member: !is_alone,
            ..if is_alone || reader.path() == path {
                self.input(reader)
            } else {
                self.database_input(reader)
            }
        });
        let notes = notes.into_iter().map(|text| Note::new(self.alias, text));
        Ok(Members {
            inputs: inputs.collect(),
            notes: notes.collect(),
        })
    }

    fn input(self, reader: Box<dyn Reader>) -> Input {
        Input {
            alias_given: self.alias_given,
            no_table_prefix: self.no_table_prefix,
            ..Input::aliased(self.alias.to_owned(), reader)
        }
    }

    /// One of several databases in a folder goes by its own stem, after the folder's alias if one was given.
    fn database_input(self, reader: Box<dyn Reader>) -> Input {
        let stem = default_alias(reader.path());
        let alias = if self.alias_given {
            format!("{}_{stem}", self.alias)
        } else {
            stem
        };
        Input::aliased(alias, reader)
    }
}

fn alias_of(source: &Source, default_name: &str) -> String {
    let given = source.alias.as_ref().or(source.connection.as_ref());
    given.cloned().unwrap_or_else(|| as_alias(default_name))
}

/// What files are called if the user gives them no alias.
pub(crate) fn default_alias(path: &Path) -> String {
    as_alias(&default_name(path))
}

fn as_alias(name: &str) -> String {
    load::names::sanitize(name).to_lowercase()
}

fn default_name(path: &Path) -> String {
    match disk::scope_of(path) {
        Scope::File => names::stem(path),
        Scope::Glob => {
            names::fixed_start(path).unwrap_or_else(|| default_name(disk::root_of(path)))
        }
        Scope::Folder => {
            // `.` and `..` have no name of their own.
            let whole = path.canonicalize().unwrap_or_default();
            let name = path.file_name().or(whole.file_name()).unwrap_or_default();
            name.to_string_lossy().into_owned()
        }
    }
}
