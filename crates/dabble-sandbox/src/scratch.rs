//! Scratch tables: one immutable DuckDB file each, which any process of the session may replace by rename.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dabble_core::files::stems;
use dabble_core::sql::{ident, literal, path_literal};
use dabble_core::{At, Result, Table};
use dabble_store::db::{self, describe};
use duckdb::Connection;

use crate::protocol::DATASET;

pub(super) fn path_of(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{}.duckdb", name.to_lowercase()))
}

/// Moves a finished file into place, as the table `name`.
pub(super) fn publish(file: &Path, folder: &Path, name: &str) -> Result<()> {
    let published = path_of(folder, name);
    File::open(file)
        .and_then(|file| file.sync_data())
        .and_then(|()| std::fs::rename(file, &published))
        .writing(&published)
}

/// Changes whenever the table is replaced. `None` if there is no such table.
fn edition(folder: &Path, name: &str) -> Option<Edition> {
    let file = path_of(folder, name).metadata().ok()?;
    Some(Edition(file.ino(), file.mtime(), file.mtime_nsec()))
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Edition(u64, i64, i64);

/// In lower case, sorted.
pub(super) fn names(folder: &Path) -> Vec<String> {
    stems(folder, ".duckdb")
}

/// The scratch tables that a connection has attached, each with the identity of its file.
#[derive(Default)]
pub(super) struct Attached(BTreeMap<String, Edition>);

impl Attached {
    /// Attaches and detaches files, to match the tables that are in the folder now.
    pub fn sync(&mut self, db: &Connection, folder: &Path) -> Result<()> {
        let identity = |name: String| edition(folder, &name).map(|edition| (name, edition));
        let mut present: BTreeMap<_, _> = names(folder).into_iter().filter_map(identity).collect();
        if present == self.0 {
            return Ok(());
        }
        set_search_path(db, [])?;
        for (name, identity) in self.0.clone() {
            if present.get(&name) != Some(&identity) {
                db.execute_batch(&format!("DETACH {}", catalog(&name)))
                    .map_err(db::error)?;
                self.0.remove(&name);
            }
        }
        present.retain(|name, _| !self.0.contains_key(name));
        for (name, identity) in present {
            let file = path_literal(&path_of(folder, &name));
            db.execute_batch(&format!("ATTACH {file} AS {} (READ_ONLY)", catalog(&name)))
                .map_err(db::error)?;
            self.0.insert(name, identity);
        }
        set_search_path(db, self.names())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn tables(&self, db: &Connection) -> Result<Vec<Table>> {
        let table = |name: &str| {
            let from = format!("FROM {}.main.{}", catalog(name), ident(name));
            let rows = db
                .query_row(&format!("SELECT count(*) {from}"), [], |row| row.get(0))
                .map_err(db::error)?;
            let columns = describe(db, &from)?;
            Ok(Table {
                name: name.to_owned(),
                source: "scratch".to_owned(),
                rows,
                columns,
                ..Table::default()
            })
        };
        self.names().map(table).collect()
    }
}

fn catalog(name: &str) -> String {
    ident(&format!("scratch_{name}"))
}

/// The dataset comes first, so that nothing can hide one of its tables.
pub(super) fn set_search_path<'a>(
    db: &Connection,
    scratch: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let catalogs = [DATASET.to_owned(), "memory".to_owned()]
        .into_iter()
        .chain(scratch.into_iter().map(catalog));
    let path = catalogs
        .map(|catalog| catalog + ".main")
        .collect::<Vec<_>>()
        .join(",");
    db.execute_batch(&format!("SET search_path = {}", literal(&path)))
        .map_err(db::error)
}
