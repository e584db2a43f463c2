//! Finds the datasets and queries of a checkout.

use std::path::{Path, PathBuf};

use dabble_core::files::read_text;
use dabble_core::text::{some_of, unknown};
use dabble_core::{At, Error, Result};

use crate::TaskId;
use crate::setup::stamp;
use crate::tier::{SCORED, SCORED_QUERIES, is_scored};

/// How deep a dataset's files are looked for. It also ends a loop of links.
const DEPTH: u32 = 5;

/// With nothing named, the scored datasets that the checkout has, or all if it has none of them.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub datasets: Vec<String>,
    pub all: bool,
    pub queries: Vec<u32>,
}

pub(super) struct Dataset {
    pub name: String,
    folder: PathBuf,
    pub queries: Vec<Query>,
}

pub(super) struct Query {
    pub id: TaskId,
    pub folder: PathBuf,
}

/// How the datasets fall short of what the leaderboard scores, if they do.
pub(super) fn shortfall(datasets: &[Dataset]) -> Option<String> {
    let scored = || datasets.iter().filter(|dataset| is_scored(&dataset.name));
    let present = scored().count();
    let queries = scored().map(|dataset| dataset.queries.len()).sum::<usize>();
    if present < SCORED.len() {
        return Some(format!("{present} of the {} scored datasets", SCORED.len()));
    }
    (queries < SCORED_QUERIES).then(|| format!("{queries} of the {SCORED_QUERIES} scored queries"))
}

impl Selection {
    pub(super) fn datasets(&self, root: &Path) -> Result<Vec<Dataset>> {
        let mut datasets = read(root)?;
        let mut named = Vec::new();
        for name in &self.datasets {
            let found = find(&datasets, name).map(|dataset| dataset.name.clone());
            if found.is_none() && root.join(format!("query_{name}")).is_dir() {
                return Err(Error::new(format!("query_{name} has no queryN folder"))
                    .hint("check that the checkout is whole."));
            }
            named.push(found.ok_or_else(|| {
                unknown(
                    "DAB dataset",
                    name,
                    datasets.iter().map(|d| d.name.as_str()),
                )
            })?);
        }
        if !named.is_empty() {
            datasets.retain(|dataset| named.contains(&dataset.name));
        } else if !self.all && datasets.iter().any(|dataset| is_scored(&dataset.name)) {
            datasets.retain(|dataset| is_scored(&dataset.name));
        }

        let ids = || {
            datasets
                .iter()
                .flat_map(|dataset| &dataset.queries)
                .map(|query| &query.id)
        };
        if let Some(absent) = self
            .queries
            .iter()
            .find(|number| !ids().any(|id| id.query == **number))
        {
            let known: Vec<_> = ids().map(TaskId::to_string).collect();
            return Err(
                Error::new(format!("there is no query{absent} in the chosen datasets"))
                    .hint(format!("they have {}.", some_of(&known, 20))),
            );
        }
        for dataset in &mut datasets {
            dataset
                .queries
                .retain(|query| self.queries.is_empty() || self.queries.contains(&query.id.query));
        }
        datasets.retain(|dataset| !dataset.queries.is_empty());
        Ok(datasets)
    }
}

/// Every dataset that has a query, by name.
pub(super) fn read(root: &Path) -> Result<Vec<Dataset>> {
    let mut datasets = Vec::new();
    for (name, folder) in subfolders(root, "query_")? {
        let numbered = subfolders(&folder, "query")?
            .into_iter()
            .filter_map(|(number, folder)| {
                Some(Query {
                    id: TaskId {
                        group: name.clone(),
                        query: query_number(&number)?,
                    },
                    folder,
                })
            });
        let mut queries: Vec<_> = numbered.collect();
        queries.sort_by_key(|query| query.id.query);
        datasets.extend((!queries.is_empty()).then_some(Dataset {
            name,
            folder,
            queries,
        }));
    }
    if datasets.is_empty() {
        return Err(Error::new("it holds no query_DATASET/queryN folder")
            .hint("give --dab-root the top folder of a DataAgentBench checkout.")
            .reading(root));
    }
    datasets.sort_by_key(|dataset| (dataset.name.to_lowercase(), dataset.name.clone()));
    Ok(datasets)
}

/// By its name or its folder's, in any letter case.
pub(super) fn find<'a>(datasets: &'a [Dataset], name: &str) -> Option<&'a Dataset> {
    let name = name.trim().trim_end_matches('/');
    let name = name.strip_prefix("query_").unwrap_or(name);
    let exact = datasets.iter().find(|dataset| dataset.name == name);
    exact.or_else(|| {
        datasets
            .iter()
            .find(|dataset| dataset.name.eq_ignore_ascii_case(name))
    })
}

/// Of `7` or `query7`.
pub fn query_number(text: &str) -> Option<u32> {
    let digits = text.strip_prefix("query").unwrap_or(text);
    digits
        .parse()
        .ok()
        .filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Each with what follows `prefix` in its name.
fn subfolders(parent: &Path, prefix: &str) -> Result<Vec<(String, PathBuf)>> {
    let mut found = Vec::new();
    for entry in parent.read_dir().reading(parent)? {
        let path = entry.reading(parent)?.path();
        let rest = path
            .file_name()
            .and_then(|name| name.to_str()?.strip_prefix(prefix))
            .map(str::to_owned);
        found.extend(
            rest.filter(|rest| path.is_dir() && !rest.trim_matches('.').is_empty())
                .map(|rest| (rest, path)),
        );
    }
    Ok(found)
}

impl Dataset {
    /// Loading the folder itself would read the ground truth as tables wherever this file is missing.
    pub fn config(&self) -> PathBuf {
        self.folder.join("db_config.yaml")
    }

    pub fn hints(&self) -> Result<String> {
        let path = self.folder.join("db_description_withhint.txt");
        match read_text(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
            hints => Ok(hints.reading(&path)?.trim().to_owned()),
        }
    }

    /// What changes when a database, a description, a question or a validator does.
    pub fn stamps(&self) -> Vec<(PathBuf, (u64, u128))> {
        let mut files = Vec::new();
        list_files(&self.folder, 0, &mut files);
        list_files(&self.folder.join("query_dataset"), DEPTH, &mut files);
        self.queries
            .iter()
            .for_each(|query| list_files(&query.folder, 0, &mut files));
        files.sort();
        // Merely reading a SQLite file can touch its index of the log, and leave an empty log.
        let stamped = files
            .into_iter()
            .filter_map(|path| stamp(&path).map(|stamp| (path, stamp)));
        stamped
            .filter(|(path, (size, _))| *size > 0 && !path.to_string_lossy().ends_with("-shm"))
            .collect()
    }
}

fn list_files(folder: &Path, depth: u32, files: &mut Vec<PathBuf>) {
    for path in folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
    {
        if !path.is_dir() {
            files.push(path);
        } else if depth > 0 {
            list_files(&path, depth - 1, files);
        }
    }
}

impl Query {
    pub fn text(&self) -> Result<String> {
        let path = self.folder.join("query.json");
        let json = read_text(&path).reading(&path)?;
        let json: serde_json::Value = serde_json::from_str(&json).unwrap_or_default();
        let text = json
            .get("query")
            .unwrap_or(&json)
            .as_str()
            .map(str::to_owned);
        text.filter(|text| !text.trim().is_empty()).ok_or_else(|| {
            Error::new("it does not hold a question")
                .hint(r#"write the question as one JSON string, or as {"query": "..."}."#)
                .reading(&path)
        })
    }
}
