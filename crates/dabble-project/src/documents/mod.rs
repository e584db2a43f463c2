//! The documents beside a dataset, as passages that a planner can be shown or can search.

mod convert;
mod find;
mod passages;

use std::path::Path;

pub use convert::{CONVERTER_ARGUMENT, run_converter};
use dabble_core::files::read_text;
use dabble_core::knowledge::{Document, DocumentContent};
use dabble_core::text::{bytes, visible};
use dabble_core::{Affects, CancellationToken, Error, ErrorKind, Note, Result, stop_if_cancelled};
use dabble_sandbox::Isolation;
use dabble_sources::hide_secrets;
use dabble_store::DatasetHandle;
pub(crate) use find::{Found, find, is_prose};
use passages::Section;
use serde::{Deserialize, Serialize};

use crate::ranking::Ranking;

const MAX_FILE_BYTES: u64 = 128 << 20;
/// Of one document: about 2,000 pages.
const MAX_TEXT_BYTES: usize = 8 << 20;
/// A passage is a find only if it scores this share of the best one.
const LEAST_SHARE: f64 = 0.3;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Markdown,
    Text,
    Html,
    Word,
    Pdf,
    Yaml,
    /// Read as plain text, and only if a project lists it.
    Table,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Passage {
    pub document: String,
    /// The heading that it is under, or in a PDF its page. It may be empty.
    pub heading: String,
    pub text: String,
}

/// A dataset's documents, once they have been read.
pub struct Library {
    /// In the order of their documents.
    pub passages: Vec<Passage>,
    /// One for each document that could not be read, or not in full.
    pub warnings: Vec<Note>,
    ranking: Ranking,
}

impl Kind {
    fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_lowercase();
        match name.rsplit('.').next()? {
            "md" | "markdown" => Some(Self::Markdown),
            "txt" | "rst" | "readme" => Some(Self::Text),
            "csv" | "tsv" => Some(Self::Table),
            "html" | "htm" => Some(Self::Html),
            "docx" => Some(Self::Word),
            "pdf" => Some(Self::Pdf),
            "yml" | "yaml" => Some(Self::Yaml),
            _ => None,
        }
    }
}

/// Whether a file is for people or a model to read, and holds no table. A web page may hold either.
pub fn is_document(file: &Path) -> bool {
    let has_prose = !matches!(Kind::of(file), None | Some(Kind::Table | Kind::Html));
    has_prose && !crate::init::is_data(file)
}

/// The same, for a file that its owner says is one.
pub fn can_be_document(file: &Path) -> bool {
    is_document(file) || Kind::of(file) == Some(Kind::Html)
}

impl Library {
    /// Fails only when it is cancelled.
    pub fn read(
        dataset: &DatasetHandle,
        isolation: &Isolation,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let mut passages = Vec::new();
        let mut warnings = Vec::new();
        for document in &dataset.knowledge().documents {
            let sections = sections(document, dataset, isolation, cancel);
            stop_if_cancelled(cancel)?;
            match sections {
                Ok(sections) => {
                    if sections
                        .iter()
                        .any(|section| section.text.contains(char::REPLACEMENT_CHARACTER))
                    {
                        let text = "some of its characters cannot be read; if it is text, save it as UTF-8";
                        warnings.push(Note::warning(&document.name, text, Affects::Table));
                    }
                    for Section { heading, text } in sections {
                        let heading = visible(&hide_secrets(&heading), &[]);
                        let text = visible(&hide_secrets(&text), &['\n', '\t']);
                        passages.extend(passages::split(&text).into_iter().map(|text| Passage {
                            document: document.name.clone(),
                            heading: heading.clone(),
                            text: text.to_owned(),
                        }));
                    }
                }
                Err(error) => {
                    let text = format!("this document is left out, since {error}");
                    warnings.push(Note::warning(&document.name, text, Affects::Table));
                }
            }
        }
        // A heading says what its passage is about, so it counts twice.
        let texts = passages.iter().map(
            |Passage {
                 document,
                 heading,
                 text,
             }| format!("{document} {heading} {heading} {text}"),
        );
        Ok(Self {
            ranking: Ranking::of(texts),
            passages,
            warnings,
        })
    }

    /// The places of some passages, the best first.
    pub fn search(&self, text: &str, most: usize) -> Vec<usize> {
        self.ranking.best(text, most, LEAST_SHARE)
    }
}

fn sections(
    document: &Document,
    dataset: &DatasetHandle,
    isolation: &Isolation,
    cancel: &CancellationToken,
) -> Result<Vec<Section>> {
    let path = match &document.content {
        DocumentContent::Text(text) => return Ok(vec![Section::new("", text)]),
        DocumentContent::File(path) => path,
    };
    let too_large = |limit: u64| {
        Error::of(
            ErrorKind::Limit,
            format!("it is over the limit of {}", bytes(limit)),
        )
    };
    if path.metadata()?.len() > MAX_FILE_BYTES {
        return Err(too_large(MAX_FILE_BYTES));
    }
    let sections = match Kind::of(path) {
        Some(Kind::Markdown) => passages::of_markdown(&plain_text(path)?),
        Some(kind @ (Kind::Html | Kind::Word | Kind::Pdf)) => {
            convert::sections(path, kind, dataset, isolation, cancel)?
        }
        _ => vec![Section::new("", &plain_text(path)?)],
    };
    if sections
        .iter()
        .map(|section| section.text.len())
        .sum::<usize>()
        > MAX_TEXT_BYTES
    {
        return Err(too_large(MAX_TEXT_BYTES as u64));
    }
    Ok(sections)
}

fn plain_text(path: &Path) -> Result<String> {
    Some(read_text(path)?)
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| Error::new("it is not text"))
}
