//! Definitions and corrections that users attach to a dataset, for later questions.

use std::collections::HashSet;
use std::path::PathBuf;

use dabble_core::text::{fingerprint, thousands};
use dabble_core::{Error, ErrorKind, Result, read_versioned, write_json};
use dabble_sources::{Part, Source, hide_secrets};
use dabble_store::DatasetHandle;
use serde::{Deserialize, Serialize};

use crate::Home;

const VERSION: u32 = 1;
/// Of all the notes on one dataset: each question carries them.
const MAX_CHARACTERS: usize = 20_000;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    notes: Vec<String>,
}

struct NotesFile {
    path: PathBuf,
    /// The source that they are on, if the dataset has others.
    about: Option<String>,
}

/// Those kept under the dataset's sources, together or one by one, and then those under its name.
pub fn read(home: &Home, dataset: &DatasetHandle) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for NotesFile { path, about } in files_of(home, dataset) {
        let label = about
            .map(|source| format!("On {source}: "))
            .unwrap_or_default();
        notes.extend(read_file(path)?.iter().map(|note| format!("{label}{note}")));
    }
    Ok(notes)
}

pub fn add(home: &Home, dataset: &DatasetHandle, note: &str) -> Result<()> {
    let note = hide_secrets(note.trim());
    let present = read(home, dataset)?;
    if note.is_empty() {
        return Err(Error::of(ErrorKind::Usage, "the note is empty")
            .hint("write it in quotes after the dataset."));
    } else if present.contains(&note) {
        return Ok(());
    } else if present
        .iter()
        .chain([&note])
        .map(|note| note.chars().count())
        .sum::<usize>()
        > MAX_CHARACTERS
    {
        let most = thousands(MAX_CHARACTERS as u64);
        return Err(
            Error::new(format!("a dataset's notes may hold {most} characters"))
                .hint("shorten the note, or remove an old one with --remove."),
        );
    }
    let path = path_of(home, &own_key(dataset));
    write_file(&path, [read_file(&path)?, vec![note]].concat())
}

/// `number` counts from 1, in the order of [`read`].
pub fn remove(home: &Home, dataset: &DatasetHandle, number: usize) -> Result<()> {
    let mut before = 0;
    for NotesFile { path, .. } in files_of(home, dataset) {
        let mut notes = read_file(&path)?;
        if (before + 1..=before + notes.len()).contains(&number) {
            notes.remove(number - before - 1);
            return write_file(&path, notes);
        }
        before += notes.len();
    }
    let name = dataset.name();
    Err(Error::new(format!("{name} has no note {number}"))
        .hint("the same command without --remove lists them."))
}

/// Notes outlast a reload, and follow their source into any dataset that has it, under any alias and options.
fn files_of(home: &Home, dataset: &DatasetHandle) -> Vec<NotesFile> {
    let projects = dataset.projects().iter().map(|folder| Part {
        source: Source::path(folder),
        is_saved: false,
    });
    let parts: Vec<_> = projects.chain(home.sources.parts_of(dataset)).collect();
    let is_alone = dataset.origin().len() == 1
        && (dataset.sources().len() == 1 || !dataset.projects().is_empty());
    let mut keys = vec![(sources_key(&dataset.sources().join("\n")), None)];
    for Part { source, is_saved } in parts {
        let about = (!is_alone).then(|| source.name());
        let place = source.location().trim_end_matches('/');
        let spellings = [
            source.to_string(),
            source.unaliased().to_string(),
            format!("{place}/"),
            place.to_owned(),
        ];
        keys.extend(spellings.map(|spelling| (sources_key(&spelling), about.clone())));
        keys.extend(is_saved.then(|| (format!("name-{place}"), about)));
    }
    keys.push((own_key(dataset), None));
    let mut seen = HashSet::new();
    keys.retain(|(key, _)| seen.insert(key.clone()));
    keys.into_iter()
        .map(|(key, about)| NotesFile {
            path: path_of(home, &key),
            about,
        })
        .collect()
}

/// Where new notes go: a saved dataset keeps them by its name, and any other by where it comes from.
fn own_key(dataset: &DatasetHandle) -> String {
    match (dataset.saved_as(), &dataset.origin()[..]) {
        (Some(name), _) => format!("name-{name}"),
        (_, [only]) if let Ok(source) = only.parse::<Source>() => {
            sources_key(source.location().trim_end_matches('/'))
        }
        _ => sources_key(&dataset.sources().join("\n")),
    }
}

fn sources_key(sources: &str) -> String {
    format!("sources-{}", fingerprint(sources, 24))
}

fn path_of(home: &Home, key: &str) -> PathBuf {
    home.path().join(format!("notes/{key}.json"))
}

fn read_file(path: impl AsRef<std::path::Path>) -> Result<Vec<String>> {
    Ok(read_versioned::<Stored>(path.as_ref(), VERSION)?
        .map(|stored| stored.notes)
        .unwrap_or_default())
}

fn write_file(path: &std::path::Path, notes: Vec<String>) -> Result<()> {
    write_json(
        path,
        &Stored {
            version: VERSION,
            notes,
        },
    )
}
