//! Takes the text out of HTML, Word and PDF files. A damaged one can make a parser hang or crash, so that is done in
//! a process of its own.

use std::io::{BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dabble_core::files::read_text;

use dabble_core::{CancellationToken, Error, Result};
use dabble_sandbox::{Isolation, errand};
use dabble_store::DatasetHandle;
use quick_xml::events::Event;

use super::passages::{Section, of_markdown};
use super::{Kind, MAX_FILE_BYTES};
use crate::cache::cached;

/// The one argument that a converting process is started with.
pub const CONVERTER_ARGUMENT: &str = "--dabble-document-worker";
const TIME: Duration = Duration::from_secs(30);
/// Wide enough that no paragraph is wrapped.
const HTML_WIDTH: usize = 10_000;

/// The outcome is kept beside the dataset until the file changes, a failure too.
pub(super) fn sections(
    path: &Path,
    kind: Kind,
    dataset: &DatasetHandle,
    isolation: &Isolation,
    cancel: &CancellationToken,
) -> Result<Vec<Section>> {
    let file = path.metadata()?;
    let state = format!(
        "{path:?} {} {}.{}",
        file.len(),
        file.ctime(),
        file.ctime_nsec()
    );
    cached(dataset, "documents", &state, || {
        let input = (path.to_owned(), kind);
        let outcome = errand::run(isolation, CONVERTER_ARGUMENT, convert, input, TIME, cancel)?;
        Ok(outcome.unwrap_or_else(|| Err(damaged(kind))))
    })?
}

/// Converts one document, and ends the process.
pub fn run_converter() -> ! {
    errand::serve(convert)
}

fn convert((path, kind): (PathBuf, Kind)) -> Result<Vec<Section>> {
    let sections = match kind {
        Kind::Pdf => pdf(&std::fs::read(path)?),
        Kind::Word => word(&path).map(|markdown| of_markdown(&markdown)),
        _ => html(&read_text(&path)?).map(|markdown| of_markdown(&markdown)),
    };
    let sections = sections.ok_or_else(|| damaged(kind))?;
    if kind == Kind::Pdf && sections.iter().all(|section| section.text.is_empty()) {
        return Err(Error::new("it has no text; it may be a scan"));
    }
    Ok(sections)
}

fn damaged(kind: Kind) -> Error {
    Error::new(match kind {
        Kind::Html => "it cannot be read as HTML",
        _ => "it is damaged, or protected by a password",
    })
}

fn pdf(file: &[u8]) -> Option<Vec<Section>> {
    let pages = pdf_extract::extract_text_from_mem_by_pages(file).ok()?;
    let page = |(text, number): (&String, u32)| Section::new(&format!("page {number}"), text);
    Some(pages.iter().zip(1..).map(page).collect())
}

fn html(text: &str) -> Option<String> {
    let config = html2text::config::plain()
        .raw_mode(true)
        .link_footnotes(false)
        .allow_width_overflow();
    config.string_from_read(text.as_bytes(), HTML_WIDTH).ok()
}

/// As Markdown: a heading for each paragraph in a heading's style, and a line for each row of a table.
fn word(path: &Path) -> Option<String> {
    let mut package = zip::ZipArchive::new(std::fs::File::open(path).ok()?).ok()?;
    let body = package.by_name("word/document.xml").ok()?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(body.take(MAX_FILE_BYTES)));
    let mut markdown = String::new();
    let mut buffer = Vec::new();
    let mut is_in_text = false;
    let mut open_cells = 0u32;
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).ok()? {
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == "pStyle" => {
                let style = tag
                    .attributes()
                    .flatten()
                    .map(|found| found.value.to_lowercase());
                if open_cells == 0 && is_heading(&style.collect::<String>()) {
                    markdown += "# ";
                }
            }
            Event::Start(tag) => {
                // Deleted text and field codes are in elements of other names.
                is_in_text = tag.local_name().as_ref() == "t";
                open_cells += u32::from(tag.local_name().as_ref() == "tc");
            }
            Event::Empty(tag) if ["br", "tab", "cr"].contains(&tag.local_name().as_ref()) => {
                markdown.push(' ')
            }
            Event::Text(text) if is_in_text => markdown += &text,
            Event::GeneralRef(name) if is_in_text => {
                markdown += &quick_xml::escape::unescape(&format!("&{};", &*name)).ok()?
            }
            Event::End(tag) => {
                is_in_text = false;
                open_cells =
                    open_cells.saturating_sub(u32::from(tag.local_name().as_ref() == "tc"));
                markdown += match tag.local_name().as_ref() {
                    "p" if open_cells > 0 => " ",
                    "p" => "\n\n",
                    "tc" => "| ",
                    "tr" | "tbl" => "\n",
                    "document" => return Some(markdown),
                    _ => "",
                };
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// Word names its styles in the user's language, but numbers the headings in all.
fn is_heading(style: &str) -> bool {
    let is_list = ["list", "toc", "body"]
        .iter()
        .any(|word| style.starts_with(word));
    style == "title" || (style.ends_with(|c: char| c.is_ascii_digit()) && !is_list)
}
