//! Definitions and corrections that users attach to a dataset, for later questions.

use std::path::PathBuf;

use dabble_core::text::{fingerprint, thousands};
use dabble_core::{Error, ErrorKind, Result, read_versioned, write_json};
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

/// Those kept under the dataset's sources, then those under its name.
pub fn read(home: &Home, dataset: &DatasetHandle) -> Result<Vec<String>> {
    Ok(paths(home, dataset)
        .iter()
        .map(read_file)
        .collect::<Result<Vec<_>>>()?
        .concat())
}

pub fn add(home: &Home, dataset: &DatasetHandle, note: &str) -> Result<()> {
    let note = note.trim().to_owned();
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
    let path = paths(home, dataset).pop().unwrap_or_default();
    write_file(&path, [read_file(&path)?, vec![note]].concat())
}

/// `number` counts from 1, in the order of [`read`].
pub fn remove(home: &Home, dataset: &DatasetHandle, number: usize) -> Result<()> {
    let mut before = 0;
    for path in paths(home, dataset) {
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

/// Notes outlast a reload: a saved dataset keeps them by its name, any other by where it comes from.
fn paths(home: &Home, dataset: &DatasetHandle) -> Vec<PathBuf> {
    let by_sources = format!("sources-{}", fingerprint(dataset.sources().join("\n"), 24));
    let keys =
        std::iter::once(by_sources).chain(dataset.saved_as().map(|name| format!("name-{name}")));
    keys.map(|key| home.path().join("notes").join(key + ".json"))
        .collect()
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
