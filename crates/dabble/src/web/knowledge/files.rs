//! A project's documents and report files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dabble_core::files::{read_exact_text, read_text};
use dabble_core::knowledge::DocumentContent;
use dabble_core::text::{fingerprint, numbered_if_taken};
use dabble_core::{At, CancellationToken, Error, Result};
use dabble_project::Project;
use dabble_project::documents::Library;
use dabble_project::report::{MARK, Template, is_report};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{describe, folder_of};
use crate::web::conversations::stored::out_of_date;
use crate::web::conversations::{Session, Visit};
use crate::web::data::{Attempt, safe_path};
use crate::web::download::file_stem;
use crate::web::reply::{Given, Reply};
use crate::web::wording::Problem;

/// Of a file that the page edits. A request may hold twice as much.
const MAX_EDITED_BYTES: u64 = 1 << 20;
const TEXT_ENDINGS: [&str; 3] = ["md", "markdown", "txt"];

#[derive(Deserialize)]
pub struct Read {
    name: String,
}

#[derive(Deserialize)]
pub struct Write {
    /// Its path in the project.
    name: String,
    /// With none, the file is deleted.
    text: Option<String>,
    /// Of the file as the page showed it. A new file has none.
    edition: Option<String>,
}

/// Each with its parameters, or with what is wrong in it.
pub fn reports(folder: &Path, project: &Project) -> Vec<Value> {
    let shown = |file: &PathBuf| {
        let params = Template::read(file).map(|template| template.all_params());
        json!({"name": file.strip_prefix(folder).unwrap_or(file), "params": params.unwrap_or_else(|_| BTreeMap::new())})
    };
    report_files(project).iter().map(shown).collect()
}

fn report_files(project: &Project) -> Vec<PathBuf> {
    let is_source = |text: String| is_report(&text) && !text.contains(MARK);
    let mut files = project.files();
    files.retain(|file| is_editable(file) && read_text(file).is_ok_and(is_source));
    files
}

pub fn read_report(session: &Session, name: &str) -> Result<Template> {
    Template::read(&report_named(session, name)?)
}

fn report_named(session: &Session, name: &str) -> Result<PathBuf> {
    let folder = folder_of(session)?;
    let found = report_files(&Project::open(&folder)?)
        .into_iter()
        .find(|file| *file == folder.join(name));
    found.ok_or_else(out_of_date)
}

/// Under a name that no file has. Returns that name.
pub fn write_new_report(
    session: &Session,
    title: &str,
    text: &str,
    cancel: &CancellationToken,
) -> Result<String, Problem> {
    let folder = folder_of(session)?;
    let name = |stem: &str| format!("reports/{stem}.md");
    let name = name(&numbered_if_taken(&file_stem(title), |stem| {
        folder.join(name(stem)).exists()
    }));
    Attempt::on(session, cancel, |attempt| {
        attempt.change(&folder)?.write(text, &folder.join(&name))
    })?;
    Ok(name)
}

/// A document or a report: as it is written if the visitor can edit it, and else as a model is given it.
pub async fn read(visit: Visit, Given(wanted): Given<Read>) -> Reply {
    visit.compute(move |session, cancel| {
        let dataset = session.dataset()?;
        let file = own_file(session, &wanted.name).ok().filter(|file| session.visitor.handle_of(file).is_some());
        if let Some(file) = file.as_ref().filter(|file| is_editable(file)) {
            return Ok(json!({"text": read_exact_text(file).reading(file)?, "can_edit": true, "edition": edition_of(file)}));
        }
        let library = Library::read(&dataset, &session.visitor.home().isolation, cancel)?;
        let passages = library.passages.iter().filter(|passage| passage.document == wanted.name);
        let warnings = library.warnings.iter().filter(|note| note.about == wanted.name).map(|note| &*note.text);
        let text = Vec::from_iter(warnings.chain(passages.map(|passage| &*passage.text))).join("\n\n");
        Ok(json!({"text": session.visitor.without_paths(&text), "can_edit": false, "edition": file.as_deref().and_then(edition_of)}))
    })
    .await
}

pub async fn write(visit: Visit, Given(write): Given<Write>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let folder = folder_of(session)?;
            let file = if write.edition.is_none() {
                new_file(&folder, &write.name)?
            } else {
                own_file(session, &write.name)?
            };
            let name = file
                .strip_prefix(&folder)
                .unwrap_or(&file)
                .to_string_lossy();
            Attempt::on(session, cancel, |attempt| {
                let change = attempt.change(&folder)?;
                if write.edition != edition_of(&file) {
                    return Err(Error::new("it has been changed in another tab")
                        .hint("copy your text, and open the file again."));
                }
                let Some(text) = &write.text else {
                    change.project()?.unlist_document(&name)?;
                    return change.remove(&file);
                };
                change.write(text, &file)?;
                if is_report(text) {
                    Template::read(&file)?;
                }
                change.project()?.list_document(&name)
            })?;
            Ok(describe(session)?)
        })
        .await
}

/// One of the project's documents or reports, and so never a file of data.
fn own_file(session: &Session, name: &str) -> Result<PathBuf> {
    let folder = folder_of(session)?;
    let dataset = session.dataset()?;
    let document = dataset
        .knowledge()
        .documents
        .iter()
        .find(|document| document.name == name);
    match document.map(|document| &document.content) {
        Some(DocumentContent::File(file)) if file.starts_with(&folder) => Ok(file.clone()),
        _ => report_named(session, name),
    }
}

fn new_file(folder: &Path, name: &str) -> Result<PathBuf> {
    let file = folder.join(safe_path(name)?);
    if file.extension().is_none_or(|ending| ending != "md") {
        Err(Error::new("a new document or report is Markdown").hint("end its name in .md."))
    } else if file.symlink_metadata().is_ok() {
        Err(Error::new(format!("there is a {name} already")).hint("choose another name."))
    } else {
        Ok(file)
    }
}

fn edition_of(file: &Path) -> Option<String> {
    std::fs::read(file)
        .ok()
        .map(|content| fingerprint(content, 16))
}

fn is_editable(file: &Path) -> bool {
    let is_text = file.extension().is_some_and(|ending| {
        TEXT_ENDINGS
            .iter()
            .any(|known| ending.eq_ignore_ascii_case(known))
    });
    is_text
        && file
            .metadata()
            .is_ok_and(|file| file.len() <= MAX_EDITED_BYTES)
}
