//! Which files are a dataset's documents. Only their names and first bytes are looked at here.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use dabble_core::knowledge::{Document, DocumentContent};
use dabble_core::text::{some_of, thousands, unknown};
use dabble_core::words::is_among;
use dabble_core::{Affects, Error, Note, Result};
use dabble_sources::Sources;
use dabble_store::DatasetHandle;

use super::{Kind, MAX_TEXT_BYTES};
use crate::annotations::Annotations;
use crate::{Project, report};

const MAX_DOCUMENTS: usize = 1_000;
/// Files and folders that say nothing about the data.
const BOILERPLATE: &str = "license licence copying changelog contributing requirements";
const FOREIGN_FOLDERS: &str = "node_modules venv site-packages target dbt_packages";
const HEAD_BYTES: u64 = 64 << 10;

pub(crate) struct Found {
    pub name: String,
    pub path: PathBuf,
    pub kind: Kind,
    /// The alias of the source that it is beside.
    pub source: Option<String>,
    /// Whether a project's `docs` asks for it.
    pub is_listed: bool,
}

/// Adds the documents to the annotations. Also returns the YAML files, which only a dictionary reads.
pub(crate) fn find(
    sources: &Sources,
    dataset: &DatasetHandle,
    projects: &[Project],
    annotations: &mut Annotations<'_>,
) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for project in projects {
        found.extend(of_project(project, &mut annotations.notes)?);
    }
    for folder in sources.folders_of(dataset) {
        found.retain(|file| file.is_listed || !folder.ignored.contains(&file.path));
        if projects
            .iter()
            .any(|project| project.folder.path == folder.path)
        {
            continue;
        }
        // Nobody named what a link leads to, and a model is about to be sent it.
        let project = dataset
            .projects()
            .iter()
            .find(|project| folder.path.starts_with(project));
        let bounds = project.cloned().or_else(|| folder.path.canonicalize().ok());
        let is_inside = |file: &Path| {
            file.canonicalize()
                .ok()
                .zip(bounds.as_ref())
                .is_some_and(|(real, bounds)| real.starts_with(bounds))
        };
        let files = folder
            .files
            .into_iter()
            .filter_map(|file| Found::beside(file, project.unwrap_or(&folder.path)));
        let files = files.filter(|file| is_inside(&file.path));
        found.extend(files.map(|file| Found {
            source: Some(folder.alias.clone()),
            ..file
        }));
    }
    let mut seen = HashSet::new();
    found.retain(|file| seen.insert(file.path.clone()));

    found
        .iter()
        .filter(|file| file.kind == Kind::Text)
        .for_each(|file| file.set_its_table_aside(annotations));
    let files = found
        .iter()
        .filter(|file| file.kind != Kind::Yaml)
        .map(|file| Document {
            name: file.name.clone(),
            content: DocumentContent::File(file.path.clone()),
        });
    let mut documents: Vec<_> = dataset
        .readme_sheets()
        .iter()
        .cloned()
        .chain(files)
        .collect();
    if documents.len() > MAX_DOCUMENTS {
        documents.truncate(MAX_DOCUMENTS);
        let text = format!(
            "only its first {} documents are kept; a project's `docs` chooses which",
            thousands(MAX_DOCUMENTS as u64)
        );
        annotations.notes.push(Note::new(dataset.name(), text));
    }
    if !documents.is_empty() {
        let names: Vec<_> = documents.iter().map(|document| &document.name).collect();
        let text = format!(
            "kept as documents, for a model to read: {}",
            some_of(&names, 5)
        );
        annotations.notes.push(Note::new(dataset.name(), text));
    }
    annotations.knowledge.documents = documents;
    Ok(found)
}

/// Those that its `docs` lists, or with no such key, all in its folder.
fn of_project(project: &Project, notes: &mut Vec<Note>) -> Result<Vec<Found>> {
    let folder = &project.folder;
    let Some(patterns) = &project.format.docs else {
        let files = project.files().into_iter();
        return Ok(files
            .filter_map(|file| Found::beside(file, &folder.path))
            .collect());
    };
    let mut found = Vec::new();
    for pattern in patterns {
        let written = pattern.get_ref();
        let files = folder.matching(written).and_then(|files| {
            let listed: Vec<_> = files
                .into_iter()
                .filter_map(|file| Found::listed(file, &folder.path))
                .collect();
            if listed.is_empty() && !written.contains('*') && !folder.path.join(written).is_dir() {
                return Err(no_document(written, project));
            }
            Ok(listed)
        });
        let files = project.at(pattern, files)?;
        if files.is_empty() {
            notes.push(Note::warning(
                project.line_of(pattern).to_string(),
                format!("{written} matches no document"),
                Affects::Table,
            ));
        }
        found.extend(files);
    }
    Ok(found)
}

fn no_document(written: &str, project: &Project) -> Error {
    let root = &project.folder.path;
    if root.join(written).exists() {
        return Error::new(format!("{written} is of no kind that is read as a document"))
            .hint("save it as Markdown, text, HTML, .docx or PDF. A dictionary that is a table goes under [sources].");
    }
    let all: Vec<_> = project
        .folder
        .files()
        .into_iter()
        .filter_map(|file| Found::listed(file, root))
        .collect();
    unknown("document", written, all.iter().map(|file| &*file.name))
}

/// Whether text is sentences, and not fields or a long list with an item on each line.
pub(crate) fn is_prose(text: &str) -> bool {
    const SENTENCE_WORDS: usize = 5;
    const LIST_LINES: usize = 20;
    let text = text.replace('\0', "");
    let lines: Vec<_> = text.trim().lines().map(str::trim).collect();
    let filled = || lines.iter().filter(|line| !line.is_empty());
    let is_delimited = [',', ';', '\t', '|'].iter().any(|mark| {
        let first = lines.first().map_or(0, |line| line.matches(*mark).count());
        let is_header = lines.first().is_some_and(|line| !line.ends_with('.'));
        first > 0 && is_header && filled().all(|line| line.matches(*mark).count() >= first)
    });
    let is_sentence = |line: &&&str| {
        line.split(' ')
            .filter(|word| word.contains(char::is_alphabetic))
            .count()
            >= SENTENCE_WORDS
            && !line.contains("   ")
    };
    let in_sentences: usize = filled().filter(is_sentence).map(|line| line.len()).sum();
    let is_list = lines.len() > LIST_LINES
        && filled().count() == lines.len()
        && !lines
            .iter()
            .any(|line| line.starts_with(char::is_lowercase));
    !is_delimited && !is_list && in_sentences * 2 > text.trim().len()
}

impl Found {
    fn listed(path: PathBuf, root: &Path) -> Option<Self> {
        Some(Self {
            name: path
                .strip_prefix(root)
                .unwrap_or(&path)
                .to_string_lossy()
                .into_owned(),
            kind: Kind::of(&path)?,
            path,
            source: None,
            is_listed: true,
        })
    }

    /// One that nobody asked for, unless it is data, boilerplate, or a report, whose figures are of another day.
    fn beside(path: PathBuf, root: &Path) -> Option<Self> {
        let file = Self {
            is_listed: false,
            ..Self::listed(path, root)?
        };
        let stem = file.path.file_stem()?.to_string_lossy().to_lowercase();
        let is_foreign = file
            .name
            .split('/')
            .any(|folder| is_among(folder, FOREIGN_FOLDERS));
        if is_foreign
            || is_among(stem.split(['-', '_']).next()?, BOILERPLATE)
            || !file.path.is_file()
        {
            return None;
        }
        let is_document = match file.kind {
            Kind::Text => stem == "readme" || is_prose(&file.head()),
            Kind::Markdown | Kind::Html => !report::is_report(&file.head()),
            Kind::Word | Kind::Pdf | Kind::Yaml => true,
            Kind::Table => false,
        };
        is_document.then_some(file)
    }

    /// A folder's load reads any `.txt` file as a table too, with its first line as the header.
    fn set_its_table_aside(&self, annotations: &mut Annotations<'_>) {
        let head = self.head();
        let first_line = head
            .trim_start_matches('\u{feff}')
            .trim()
            .lines()
            .next()
            .unwrap_or_default()
            .trim();
        for table in &mut annotations.tables {
            table.derived |= matches!(&table.columns[..], [only] if only.name == first_line);
        }
    }

    fn head(&self) -> String {
        let mut head = Vec::new();
        _ = std::fs::File::open(&self.path)
            .and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
        String::from_utf8_lossy(&head).into_owned()
    }

    pub fn is_small(&self) -> bool {
        self.path
            .metadata()
            .is_ok_and(|file| file.len() <= MAX_TEXT_BYTES as u64)
    }

    pub fn left_out(&self, error: &Error) -> Note {
        Note::warning(
            &self.name,
            format!("{error}; it is left out"),
            Affects::Table,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_are_told_from_fields_and_lists() {
        assert!(is_prose("Our year starts in April, as tax years do."));
        assert!(is_prose(
            "Terms\r\n\r\nRevenue is what was paid, less refunds.\r\n- churn: no order in the last year"
        ));
        assert!(!is_prose(
            "id,review\n1,\"The best lamp that I have had, by far\""
        ));
        assert!(!is_prose(
            "id   name   town   zip   state\n1    Ann Lee    New York   10001   NY"
        ));
        assert!(!is_prose(
            &"The lamp came late and was broken.\n".repeat(50)
        ));
        assert!(!is_prose("") && !is_prose("1\n2\n3"));
    }
}
