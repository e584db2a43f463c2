//! A file's first lines, and the tables that some options would make of it. Nothing is changed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use dabble_agent::Home;
use dabble_core::text::{bytes, shorten, visible};
use dabble_core::{At, CancellationToken, Error, Result, Table, create_private, sql};
use dabble_sources::{OptionChanges, Source, Sources, head_as_text};
use dabble_store::Store;
use serde::Deserialize;
use serde_json::{Value, json};

use super::attempt::expanded;
use super::sources_of;
use crate::web::conversations::{Session, Visit};
use crate::web::reply::{Given, Reply};
use crate::web::results::block;
use crate::web::wording::Problem;

const HEAD_BYTES: u64 = 8 << 10;
const HEAD_LINES: usize = 8;
const LINE_CHARACTERS: usize = 200;
/// A preview follows each click, so it must be quick.
const MAX_BYTES: u64 = 64 << 20;
const TABLES_SHOWN: usize = 3;
const ROWS_SHOWN: usize = 5;

#[derive(Deserialize)]
pub struct Wanted {
    /// The handle of a file or a folder.
    file: String,
    /// On top of those that it has.
    options: OptionChanges,
}

pub async fn show(visit: Visit, Given(wanted): Given<Wanted>) -> Reply {
    visit
        .compute(move |session, cancel| {
            let visitor = &session.visitor;
            let path = visitor.path_of(&wanted.file)?;
            let current = session
                .dataset()
                .and_then(|dataset| sources_of(&dataset))
                .unwrap_or_default();
            let options_in = |source: &Source| Some(source.options_of(&source.member_at(&path)?));
            let present = expanded(&current, visitor)
                .iter()
                .find_map(options_in)
                .unwrap_or_default();
            let mut options = present.clone();
            options.extend(wanted.options);
            // It would leave nothing to show.
            options.remove("ignore");

            let files = files_at(&path, session);
            let tables = tables(visitor.home(), &path, &files, &options, cancel);
            let (tables, problem) = match tables {
                Ok(tables) => (tables, None),
                Err(error) => (Vec::new(), Some(Problem::from(error).for_page(visitor))),
            };
            let lines = files.values().next().and_then(|file| head(file, &options));
            Ok(json!({"options": present, "lines": lines, "tables": tables, "problem": problem}))
        })
        .await
}

/// Where each file of a file, an archive or a folder belongs, and where it is. One of a batch has yet to be moved.
fn files_at(path: &Path, session: &Session) -> BTreeMap<PathBuf, PathBuf> {
    let archive = path.ancestors().find(|outer| outer.is_file());
    let on_disk = Source::path(archive.unwrap_or(path))
        .files()
        .into_iter()
        .map(|file| (file.clone(), file));
    let batch = session.state().batch.clone();
    on_disk
        .chain(batch.iter().flat_map(|batch| batch.files_at(path)))
        .collect()
}

/// Loads copies of the files into a store of its own, which is gone afterwards.
fn tables(
    home: &Home,
    path: &Path,
    files: &BTreeMap<PathBuf, PathBuf>,
    options: &OptionChanges,
    cancel: &CancellationToken,
) -> Result<Vec<Value>> {
    if files
        .values()
        .flat_map(|file| file.metadata())
        .map(|file| file.len())
        .sum::<u64>()
        > MAX_BYTES
    {
        return Err(Error::new(format!(
            "there is no preview of more than {}",
            bytes(MAX_BYTES)
        ))
        .hint("the choices still apply."));
    }
    let work = home.store.work_dir()?;
    let own = files
        .keys()
        .find(|file| path.starts_with(file))
        .map_or(path, |archive| archive);
    let outer = own
        .ancestors()
        .skip(1)
        .find(|outer| files.keys().all(|file| file.starts_with(outer)))
        .unwrap_or(own);
    let copies = work.path().join("files");
    let copy_of = |file: &Path| copies.join(file.strip_prefix(outer).unwrap_or(Path::new("")));
    for (place, file) in files {
        copy_of(place).parent().map_or(Ok(()), create_private)?;
        fs::copy(file, copy_of(place)).reading(place)?;
    }
    let mut source = Source::path(copy_of(own));
    source.change_options(path.strip_prefix(own).unwrap_or(Path::new("")), options);

    let store = Store::new(&work.path().join("store"), u64::MAX);
    let load = home.with_limits(&dabble_store::LoadOptions {
        cancel: cancel.clone(),
        ..Default::default()
    });
    let dataset = Sources::new(store, Default::default())
        .load(&[source], &load)
        .map_err(|mut error| {
            error.message = error.message.replace(&format!("{}/", copies.display()), "");
            error
        })?;
    let sandbox = home.sandbox(dataset.clone(), &work.path().join("tables"))?;
    let table = |table: &Table| {
        let rows = sandbox.query(
            &format!("FROM {} LIMIT {ROWS_SHOWN}", sql::name(&table.name)),
            None,
            cancel,
        )?;
        Ok(json!({"name": table.name, "total": table.rows, "block": block(&rows, &rows)}))
    };
    dataset
        .tables()
        .iter()
        .take(TABLES_SHOWN)
        .map(table)
        .collect()
}

/// `None` for a file that is no text.
fn head(file: &Path, options: &OptionChanges) -> Option<Vec<String>> {
    let mut start = Vec::new();
    File::open(file)
        .ok()?
        .take(HEAD_BYTES)
        .read_to_end(&mut start)
        .ok()?;
    let text = head_as_text(&start, options.get("encoding").and_then(Option::as_deref))?;
    let lines = text.lines().take(HEAD_LINES);
    Some(
        lines
            .map(|line| visible(&shorten(line, LINE_CHARACTERS), &['\t']))
            .collect(),
    )
}
