//! A dataset and its sources, as the page shows them.

use std::path::Path;

use dabble_core::Note;
use dabble_project::FILE_NAME;
use dabble_project::documents::is_document;
use dabble_sources::{Source, holds_data};
use dabble_store::{DatasetHandle, DatasetKind};
use serde_json::{Value, json};

use super::attempt::{expanded, project_of};
use super::origin::is_name;
use super::upload::Upload;
use super::{Choice, series, sources_of};
use crate::web::conversations::Visit;
use crate::web::reply::Reply;
use crate::web::visitor::Visitor;
use crate::web::wording::Problem;
use crate::web::written_time;

const NOTES_SENT: usize = 200;
const FILES_SENT: usize = 500;

pub fn describe(dataset: &DatasetHandle, visitor: &Visitor) -> Value {
    let sources = sources_of(dataset).unwrap_or_default();
    let mut notes = Vec::from_iter(dataset.notes());
    // What is not about a table says, as a rule, that a file was left out.
    notes.sort_by_key(|note| (!note.is_warning(), dataset.table(&note.about).is_some()));
    let note = |note: &&Note| {
        // What is not about a table is about a source, whose alias means nothing to its owner.
        let table = dataset
            .table(&note.about)
            .or(dataset.remote_table(&note.about));
        json!({"table": table.map(|table| &table.name), "is_warning": note.is_warning(), "said": Problem::of_note(note, dataset, visitor)})
    };
    json!({
        "id": dataset.id(),
        "name": dataset.name(),
        "choice": Choice::id_of(&sources, visitor),
        "is_bundled": dataset.kind() == DatasetKind::Bundled,
        "is_synthetic": dataset.is_synthetic(),
        "description": dataset.description(),
        "tables": dataset.tables(),
        "remote_tables": dataset.remote_tables(),
        "notes": Vec::from_iter(notes.iter().take(NOTES_SENT).map(note)),
        "note_count": notes.len(),
        "series": series(dataset, &sources, visitor),
        "upload": sources.iter().find_map(|source| Upload::of(source, visitor)).map(|upload| upload.id),
        "is_project": dataset.projects().iter().any(|folder| visitor.handle_of(folder).is_some()),
    })
}

/// The files that look like parts of one table, and are not read so. Each series has its first file's handle.
fn series(dataset: &DatasetHandle, sources: &[Source], visitor: &Visitor) -> Vec<Value> {
    let uploads = sources
        .iter()
        .filter_map(|source| Upload::of(source, visitor));
    let all = uploads.flat_map(|upload| series::apart(&upload, visitor));
    all.filter(|files| series::are_alike(files, dataset))
        .map(|files| json!({"file": visitor.handle_of(&files[0]), "count": files.len()}))
        .collect()
}

pub fn describe_lost(name: &str, why: &Problem) -> Value {
    json!({"id": "", "name": name, "lost": why, "description": "", "tables": [], "remote_tables": [], "notes": [], "note_count": 0, "series": []})
}

pub async fn sources(visit: Visit) -> Reply {
    visit
        .compute(|session, _| {
            let dataset = session.dataset()?;
            Ok(sources_of(&dataset)?
                .iter()
                .map(|source| describe_source(source, &dataset, &session.visitor))
                .collect())
        })
        .await
}

fn describe_source(source: &Source, dataset: &DatasetHandle, visitor: &Visitor) -> Value {
    let upload = Upload::of(source, visitor);
    let own = expanded(std::slice::from_ref(source), visitor);
    let root = project_of(source)
        .or_else(|| Some(source.whole_path()?.parent()?.to_owned()))
        .unwrap_or_default();
    let mut files = if upload.is_some() {
        source.files()
    } else {
        own.iter().flat_map(Source::files).collect()
    };
    files.retain(|file| *file != root.join(FILE_NAME));
    let saved = visitor
        .home()
        .store
        .named(source.location())
        .ok()
        .flatten()
        .filter(|_| is_name(source));
    let (kind, date) = match (&upload, &saved) {
        (Some(_), _) => ("upload", modified(&root.join(FILE_NAME))),
        (_, Some(saved)) => ("saved", modified(&saved.database())),
        _ if source.whole_path().is_some() => {
            ("path", files.iter().filter_map(|file| modified(file)).max())
        }
        _ if source.location() == Source::bundled().location() => ("bundled", None),
        _ => ("connection", modified(&dataset.database())),
    };
    let has_tables = files.iter().any(|file| holds_data(file));
    let file = |path: &std::path::PathBuf| {
        let member = own
            .iter()
            .find_map(|source| Some((source, source.member_at(path)?)));
        json!({
            "name": path.strip_prefix(&root).unwrap_or(path),
            "handle": visitor.handle_of(path),
            "bytes": path.metadata().map_or(0, |file| file.len()),
            "date": modified(path),
            "role": role(path, &own, has_tables),
            "has_options": member.is_some_and(|(source, member)| !source.options_of(&member).is_empty()),
        })
    };
    json!({
        "kind": kind,
        "upload": upload.as_ref().map(|upload| &upload.id),
        "name": upload.as_ref().and_then(|upload| upload.name().ok()).unwrap_or_else(|| source.name()),
        "location": (source.is_url() || (kind == "path" && visitor.is_local())).then(|| source.location()),
        "date": date,
        "files": Vec::from_iter(files.iter().take(FILES_SENT).map(file)),
        "file_count": files.len(),
    })
}

/// An archive beside files of tables is left out, and so is whatever a folder's load does not know.
fn role(file: &Path, sources: &[Source], is_beside_tables: bool) -> &'static str {
    let is_named = sources
        .iter()
        .any(|source| source.whole_path() == Some(file));
    let is_member = sources
        .iter()
        .any(|source| source.member_at(file).is_some());
    if is_named {
        "data"
    } else if is_document(file) {
        "document"
    } else if is_member && (holds_data(file) || !is_beside_tables) {
        "data"
    } else {
        "unread"
    }
}

pub(super) fn modified(file: &Path) -> Option<String> {
    file.metadata().ok()?.modified().ok().map(written_time)
}
