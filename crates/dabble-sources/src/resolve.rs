//! Decides which reader each source gets. Only the first bytes of files are read here.

use std::path::{Path, PathBuf};

use dabble_core::{At, Error, Note, Result};
use dabble_store::load::{Input, Plan, Reader, names};
use dabble_store::{DatasetHandle, LoadOptions, Store};

use crate::detect::{Format, detect};
use crate::kind::Connected;
use crate::live::Address;
use crate::spec::BUNDLED;
use crate::{
    Options, Source, dab, duckdb, file_kinds, files, members, mongo, one_file, pkdd, postgres,
    server_kinds,
};

/// `saved[i]` is the stored dataset that `sources[i]` names, if it names one.
pub(crate) fn resolve(
    sources: &[Source],
    saved: &[Option<DatasetHandle>],
    store: &Store,
    options: &LoadOptions,
) -> Result<Plan> {
    let (mut names, mut descriptions, mut inputs, mut notes) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (source, saved) in sources.iter().zip(saved) {
        let path = Path::new(&source.location);
        let server = source
            .address
            .as_ref()
            .map(|address| connect(address, store, options).reading(path));
        let (own_name, server) = server.transpose()?.unzip();
        let alias = source
            .alias
            .clone()
            .or(source.connection.clone())
            .or(own_name)
            .unwrap_or_else(|| default_alias(path));
        let (alias_given, keeps_names) = (source.alias.is_some(), source.keeps_names);
        let input = |reader| Input {
            alias: alias.clone(),
            alias_given,
            keeps_names,
            reader,
        };
        if let Some(server) = server {
            inputs.push(input(server));
        } else if let Some(dataset) = saved {
            source.options.allow(&[], "a saved dataset")?;
            descriptions.push(dataset.description().to_owned());
            inputs.push(input(Box::new(duckdb::DuckDbFile::saved(dataset))));
        } else if source.saved_name() == Some(BUNDLED) {
            source.options.allow(&[], "the bundled dataset")?;
            descriptions.push(pkdd::StandIn::description());
            inputs.push(input(Box::new(pkdd::StandIn)));
        } else if let Some(original) = pkdd::Original::at(path).reading(path)? {
            source.options.allow(&[], "a folder of PKDD'99 files")?;
            descriptions.push(pkdd::Original::DESCRIPTION.to_owned());
            inputs.push(input(Box::new(original)));
        } else if let Some(config) = dab::config_at(path) {
            source.options.allow(&[], "a DAB dataset")?;
            let dataset = dab::read(&config, source.alias.as_deref())?;
            names.push(source.alias.clone().unwrap_or(dataset.name));
            descriptions.push(dataset.description);
            inputs.extend(dataset.inputs);
            continue;
        } else {
            let mut left_out = Vec::new();
            let mut readers = readers_at(path, &source.options, &mut left_out).reading(path)?;
            notes.extend(left_out.into_iter().map(|text| Note {
                about: alias.clone(),
                text,
            }));
            match readers.len() {
                1 => inputs.extend(readers.drain(..).map(input)),
                _ => inputs.extend(
                    readers
                        .into_iter()
                        .map(|reader| match reader.path() == path {
                            true => input(reader),
                            false => member(source, reader),
                        }),
                ),
            }
        }
        names.push(alias);
    }
    descriptions.retain(|description| !description.is_empty());
    Ok(Plan {
        name: names.join("+"),
        description: descriptions.join("\n\n"),
        inputs,
        notes,
    })
}

/// The reader, and the alias that it goes by unless the user gives one.
fn connect(
    address: &Address,
    store: &Store,
    options: &LoadOptions,
) -> Result<(String, Box<dyn Reader>)> {
    let Connected { name, reader } = (server_kinds::of(address)?.open)(address, store, options)?;
    Ok((names::plain(&name).to_lowercase(), reader))
}

/// One of several databases in a folder goes by its own stem, after the folder's alias if one was given.
fn member(folder: &Source, reader: Box<dyn Reader>) -> Input {
    let stem = default_alias(reader.path());
    let alias = folder
        .alias
        .as_ref()
        .map_or_else(|| stem.clone(), |alias| format!("{alias}_{stem}"));
    Input {
        alias,
        alias_given: true,
        keeps_names: false,
        reader,
    }
}

fn default_alias(path: &Path) -> String {
    let name = if path.is_dir() {
        let whole = if path.file_name().is_some() {
            Ok(path.to_owned())
        } else {
            path.canonicalize()
        };
        whole
            .ok()
            .and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()))
            .unwrap_or_default()
    } else if is_glob(path) {
        members::fixed_start(path).unwrap_or_else(|| default_alias(&glob_root(path)))
    } else {
        members::stem(path)
    };
    names::plain(&name).to_lowercase()
}

fn is_glob(path: &Path) -> bool {
    !path.exists() && path.to_string_lossy().contains(members::WILDCARDS)
}

/// The folder above the first wildcard.
fn glob_root(pattern: &Path) -> PathBuf {
    pattern
        .ancestors()
        .find(|folder| folder.is_dir())
        .unwrap_or(Path::new("."))
        .to_owned()
}

/// `notes` gets what is left out.
fn readers_at(
    path: &Path,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Vec<Box<dyn Reader>>> {
    if is_glob(path) {
        return several(
            path,
            files::Grouping::Glob(glob_root(path)),
            members::matching(path)?,
            options,
            notes,
        );
    }
    if !path.is_dir() {
        return Ok(vec![one_file::reader(path, detect(path)?, options)?]);
    }
    if path.join("toc.dat").is_file() {
        return Ok(vec![postgres::Dump::file(
            path,
            postgres::Form::Directory,
            options,
        )?]);
    }
    let mut files = members::walk(path)?;
    if mongo::is_dump(&files) {
        options.allow(&[], "a MongoDB dump")?;
        return Ok(vec![Box::new(mongo::Dump::folder(path, files))]);
    }
    let versioned = members::versioned_folders(path, &files);
    if !versioned.is_empty() {
        files.retain(|file| !versioned.iter().any(|table| file.starts_with(table)));
        if files.iter().all(|file| members::is_document(file)) {
            return Err(members::only_versioned());
        }
        notes.push(format!(
            "left out {}: {}",
            members::AS_VERSIONED,
            members::names_below(path, &versioned)
        ));
    }
    several(path, files::Grouping::Folder, files, options, notes)
}

/// Scripts make one database, plain files another, and each database file its own.
fn several(
    root: &Path,
    grouping: files::Grouping,
    paths: Vec<PathBuf>,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Vec<Box<dyn Reader>>> {
    let (mut scripts, mut plain, mut skipped, mut readers) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for path in paths {
        match detect(&path) {
            Ok(Format::PostgresScript) => scripts.push((path, postgres::Form::Script)),
            Ok(Format::Delimited) if is_script_with_rows(&path) => {
                scripts.push((path, postgres::Form::Script))
            }
            Ok(Format::Empty) => skipped.push(path),
            Ok(Format::Delimited | Format::Workbook) | Err(_) if members::is_document(&path) => {
                skipped.push(path)
            }
            Ok(
                format @ (Format::Json | Format::Parquet | Format::Workbook | Format::Delimited),
            ) => plain.push((path, format)),
            format => readers.push(one_file::reader(
                &path,
                format.reading(&path)?,
                &Options::default(),
            )?),
        }
    }
    if !skipped.is_empty() {
        let folder = if let files::Grouping::Glob(folder) = &grouping {
            folder
        } else {
            root
        };
        notes.push(members::skipped_note(folder, &skipped));
    }
    if !scripts.is_empty() {
        let options = if plain.is_empty() {
            options
        } else {
            &Options::default()
        };
        readers.push(Box::new(postgres::Dump::new(root, scripts, options)?));
    }
    if !plain.is_empty() {
        readers.push(Box::new(files::Files::several(
            root, grouping, plain, options,
        )?));
    }
    if readers.is_empty() {
        return Err(
            Error::new("it holds no data that dabble reads").hint(file_kinds::what_is_read())
        );
    }
    Ok(readers)
}

/// A `.sql` file that opens unlike any dump may still add rows.
fn is_script_with_rows(path: &Path) -> bool {
    if members::extension(path) != "sql" {
        return false;
    }
    let head = postgres::lowercase_head(path);
    head.contains("insert into") || head.contains("from stdin")
}
