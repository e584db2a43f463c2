//! A DataAgentBench dataset: a `db_config.yaml` that lists databases.

use std::path::{Path, PathBuf};

use dabble_core::files::read_text;
use dabble_core::{At, Error, Result};
use dabble_store::load::{Input, Reader};
use serde::Deserialize;

use crate::{Options, local, mongo, mysql, tree};

pub const CONFIG: &str = "db_config.yaml";
const DESCRIPTION: &str = "db_description.txt";

pub(super) struct Dataset {
    pub name: String,
    pub description: String,
    pub inputs: Vec<Input>,
}

#[derive(Deserialize)]
struct Config {
    db_clients: serde_norway::Mapping,
}

#[derive(Deserialize)]
#[serde(tag = "db_type", rename_all = "lowercase")]
enum Client {
    Sqlite {
        db_path: PathBuf,
    },
    Duckdb {
        db_path: PathBuf,
    },
    Postgres {
        sql_file: PathBuf,
    },
    #[serde(alias = "mariadb")]
    Mysql {
        sql_file: PathBuf,
    },
    Mongo {
        dump_folder: PathBuf,
        db_name: Option<String>,
    },
}

/// The config that `path` is, or holds.
pub(super) fn config_at(path: &Path) -> Option<PathBuf> {
    Some(if path.ends_with(CONFIG) {
        path.to_owned()
    } else {
        path.join(CONFIG)
    })
    .filter(|config| config.is_file())
}

/// The files that the config at `path` leads to, if there is one.
pub(crate) fn listed_at(path: &Path) -> Vec<PathBuf> {
    let inputs = config_at(path)
        .and_then(|config| read(&config, None).ok())
        .map(|dataset| dataset.inputs);
    inputs
        .iter()
        .flatten()
        .flat_map(|input| input.reader.files())
        .collect()
}

/// Every path that a config would have read, before any is opened.
pub(crate) fn paths_in(config: &Path) -> Result<Vec<PathBuf>> {
    let paths = databases(config)?.into_iter().map(|(_, path, _)| path);
    Ok(paths.chain([config.with_file_name(DESCRIPTION)]).collect())
}

/// Each alias, with its file or folder and what the config says of it.
fn databases(config: &Path) -> Result<Vec<(String, PathBuf, Client)>> {
    let folder = config.parent().unwrap_or(Path::new("."));
    let invalid = |error: serde_norway::Error| {
        Error::new(error.to_string())
            .hint("each of `db_clients` needs a db_type, and a db_path, sql_file or dump_folder.")
    };
    let text = read_text(config).reading(config)?;
    let clients = serde_norway::from_str::<Config>(&text)
        .map_err(invalid)
        .reading(config)?
        .db_clients;
    let mut databases = Vec::new();
    for (alias, client) in clients {
        let alias: String = serde_norway::from_value(alias)
            .map_err(invalid)
            .reading(config)?;
        let client = serde_norway::from_value(client)
            .map_err(|error| invalid(error).at(&alias))
            .reading(config)?;
        let path = match &client {
            Client::Sqlite { db_path: file }
            | Client::Duckdb { db_path: file }
            | Client::Postgres { sql_file: file }
            | Client::Mysql { sql_file: file } => folder.join(file),
            Client::Mongo {
                dump_folder,
                db_name,
            } => {
                let dump = folder.join(dump_folder);
                db_name
                    .as_ref()
                    .map(|name| dump.join(name))
                    .filter(|database| database.is_dir())
                    .unwrap_or(dump)
            }
        };
        databases.push((alias, path, client));
    }
    Ok(databases)
}

pub(super) fn read(config: &Path, prefix: Option<&str>) -> Result<Dataset> {
    let mut inputs = Vec::new();
    let mut missing = Vec::new();
    for (alias, path, client) in databases(config)? {
        if !path.exists() {
            missing.push(format!("{} (for {alias})", path.display()));
            continue;
        }
        let alias = prefix.map_or_else(|| alias.clone(), |prefix| format!("{prefix}_{alias}"));
        inputs.push(Input::aliased(
            alias,
            reader(&path, &client).reading(&path)?,
        ));
    }
    if !missing.is_empty() {
        return Err(Error::new(format!(
            "it names files that are missing: {}",
            missing.join(", ")
        ))
        .hint("download them; a DataAgentBench checkout has a download.sh for its large files.")
        .reading(config));
    }
    if inputs.is_empty() {
        return Err(Error::new("its `db_clients` lists no database").reading(config));
    }

    let whole = std::path::absolute(config)?;
    let name = whole
        .parent()
        .and_then(Path::file_name)
        .unwrap_or_default()
        .to_string_lossy();
    let description = read_text(&config.with_file_name(DESCRIPTION)).unwrap_or_default();
    Ok(Dataset {
        name: name.strip_prefix("query_").unwrap_or(&name).to_owned(),
        description: description.trim().to_owned(),
        inputs,
    })
}

fn reader(path: &Path, client: &Client) -> Result<Box<dyn Reader>> {
    if let Client::Mysql { .. } = client {
        return Ok(Box::new(mysql::Dump::new(
            path,
            vec![path.to_owned()],
            &Options::default(),
        )?));
    } else if !path.is_dir() {
        return local::reader_of(path);
    }
    let files = tree::disk::walk(path)?;
    if !mongo::is_dump(&files) {
        return Err(Error::new("it holds no .bson file")
            .hint("download the dump, or correct `dump_folder`."));
    }
    Ok(Box::new(mongo::Dump::folder(path, files)))
}
