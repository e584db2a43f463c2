//! The files of a folder, a glob or an object store, by one set of rules: which of them are data (here), and which
//! tables they make (`tables.rs`).

pub(crate) mod disk;
pub(crate) mod names;
mod shape;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dabble_core::text::{some_of, thousands};
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::limits;
use glob::Pattern;
pub(crate) use shape::{Shape, Storage};
pub(crate) use tables::{Grouping, Piece};

/// How the user named the files.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    File,
    Folder,
    Glob,
}

/// A file on disk, or an object in a store.
pub(crate) trait Entry {
    /// Its path below the folder, or below the last folder before a glob's first wildcard.
    fn relative(&self) -> &Path;
}

pub(crate) struct Tree<F> {
    /// The files that may be data, in order.
    pub files: Vec<F>,
    /// The folder of each Delta table, with all its files.
    pub delta_tables: BTreeMap<PathBuf, Vec<F>>,
    no_data: Vec<PathBuf>,
    /// The root folders of Iceberg and Hudi tables, and in a glob those of Delta tables.
    lakehouse_tables: BTreeSet<PathBuf>,
    scope: Scope,
}

impl<F: Entry> Tree<F> {
    /// Skips hidden files and job markers, unless a glob asks for them.
    pub fn new(mut files: Vec<F>, scope: Scope, source_path: &Path) -> Self {
        let delta_tables = match scope {
            Scope::Folder => take_delta_tables(&mut files),
            Scope::File | Scope::Glob => BTreeMap::new(),
        };
        let lakehouse_tables: BTreeSet<_> = files
            .iter()
            .filter_map(|file| names::lakehouse_table_root(file.relative()))
            .map(Path::to_owned)
            .collect();
        let all: BTreeSet<_> = files
            .iter()
            .map(|file| file.relative().to_owned())
            .collect();
        let asked_for = hidden_patterns(source_path);
        let is_ignored = |file: &Path| {
            let is_hidden = |name: &str| {
                names::is_ignored(name)
                    && !asked_for
                        .iter()
                        .any(|pattern| scope == Scope::Glob && pattern.matches(name))
            };
            file.iter().any(|name| is_hidden(&name.to_string_lossy()))
                || names::is_journal(file, |database| all.contains(database))
        };
        let is_in_lakehouse_table = |file: &Path| {
            file.ancestors()
                .any(|folder| lakehouse_tables.contains(folder))
        };
        files.retain(|file| match scope {
            Scope::File => true,
            Scope::Glob => !is_ignored(file.relative()),
            Scope::Folder => {
                !is_ignored(file.relative()) && !is_in_lakehouse_table(file.relative())
            }
        });
        Self {
            files,
            delta_tables,
            no_data: Vec::new(),
            lakehouse_tables,
            scope,
        }
    }

    /// Sets aside the files that turn out to be empty, or documents.
    pub fn leave_out(&mut self, is_no_data: impl Fn(&F) -> bool) {
        let left_out = self.files.extract_if(.., |file| is_no_data(file));
        self.no_data
            .extend(left_out.map(|file| file.relative().to_owned()));
    }

    /// `nothing` is the error for a tree that has no file left, unless there is a better explanation.
    pub fn check_has_data(&self, nothing: impl FnOnce() -> Error) -> Result<()> {
        if !self.files.is_empty() || !self.delta_tables.is_empty() {
            return Ok(());
        }
        if self.lakehouse_tables.is_empty() {
            return Err(nothing());
        }
        Err(
            Error::new("it is an Iceberg or Hudi table, whose files may hold deleted rows").hint(
                "query it through Trino. To read its files as they are, name them with a glob.",
            ),
        )
    }

    /// What was left out, and why.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.lakehouse_tables.is_empty() {
            notes.push(match self.scope {
                Scope::Folder => format!(
                    "left out as the files of an Iceberg or Hudi table may hold deleted rows: {}",
                    listed(&self.lakehouse_tables)
                ),
                Scope::File | Scope::Glob => {
                    "read as they are, though the files of a Delta, Iceberg or Hudi table may hold deleted rows".to_owned()
                }
            });
        }
        if !self.no_data.is_empty() {
            notes.push(format!(
                "left out as empty or no data: {}",
                listed(&self.no_data)
            ));
        }
        notes
    }
}

fn take_delta_tables<F: Entry>(files: &mut Vec<F>) -> BTreeMap<PathBuf, Vec<F>> {
    let is_hidden = |root: &Path| {
        root.iter()
            .any(|name| names::is_ignored(&name.to_string_lossy()))
    };
    let roots = files.iter().filter_map(|file| {
        let log = file
            .relative()
            .ancestors()
            .find(|path| path.ends_with(names::DELTA_LOG))?;
        log.parent().filter(|root| !is_hidden(root))
    });
    let mut tables: BTreeMap<_, _> = roots.map(|root| (root.to_owned(), Vec::new())).collect();
    for file in std::mem::take(files) {
        let root = file
            .relative()
            .ancestors()
            .find(|folder| tables.contains_key(*folder));
        match root.and_then(|root| tables.get_mut(root)) {
            Some(own) => own.push(file),
            None => files.push(file),
        }
    }
    tables
}

/// The parts of a glob that ask for hidden names, such as `.old*`, from its first wildcard on.
fn hidden_patterns(glob: &Path) -> Vec<Pattern> {
    let parts = glob.iter().filter_map(|part| part.to_str());
    parts
        .skip_while(|part| !part.contains(names::WILDCARDS))
        .filter(|part| part.starts_with(['.', '_']))
        .filter_map(|part| Pattern::new(part).ok())
        .collect()
}

pub(crate) fn partition_of_delta_table() -> Error {
    Error::new("it is a partition of a Delta table, and its files may hold deleted rows").hint(
        "name the table's own folder. To read these files as they are, name them with a glob.",
    )
}

/// Called while listing, so that a huge tree is refused early.
pub(crate) fn check_count(files: usize) -> Result<()> {
    if files <= limits::FILES {
        return Ok(());
    }
    let message = format!("it holds over {} files", thousands(limits::FILES as u64));
    Err(Error::of(ErrorKind::Limit, message).hint("name a subfolder, or a narrower glob."))
}

/// The first few, for a note.
pub(crate) fn listed<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    const SHOWN: usize = 5;
    let names: Vec<_> = paths
        .into_iter()
        .map(|path| path.display().to_string())
        .collect();
    some_of(&names, SHOWN)
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Entry for &str {
        fn relative(&self) -> &Path {
            Path::new(self)
        }
    }

    fn tree(listing: &'static str, scope: Scope, source_path: &str) -> Tree<&'static str> {
        Tree::new(listing.split(' ').collect(), scope, Path::new(source_path))
    }

    #[test]
    fn hidden_files_are_passed_over_at_any_depth_unless_they_are_named() {
        let listing =
            "a.csv .git/b.csv t/_SUCCESS t/_temporary/0/part-0.csv shop.db-wal x/.old/c.csv";
        assert_eq!(tree(listing, Scope::Folder, "d").files, ["a.csv"]);
        assert_eq!(tree(listing, Scope::Folder, ".git/d").files, ["a.csv"]);
        assert_eq!(
            tree(".old/c.csv", Scope::Glob, "d/.o*/*").files,
            [".old/c.csv"]
        );
        assert_eq!(tree(listing, Scope::Glob, "d/**/*").files, ["a.csv"]);
        assert_eq!(
            tree("x/.old/c.csv", Scope::Glob, "d/*/.old/*").files,
            ["x/.old/c.csv"]
        );
    }

    #[test]
    fn a_name_that_only_looks_like_a_journal_or_a_log_is_data() {
        let listing = "metadata/orders.metadata.json sales-journal shop shop-journal";
        assert_eq!(
            tree(listing, Scope::Folder, "d").files,
            ["metadata/orders.metadata.json", "sales-journal", "shop"]
        );
    }

    #[test]
    fn a_folder_never_reads_the_files_of_a_logged_table_and_a_glob_warns_of_them() {
        let listing = "a.csv d/p.parquet d/_delta_log/0.json d2/q.csv i/data/p.parquet i/metadata/1.metadata.json";
        let folder = tree(listing, Scope::Folder, "lake");
        assert_eq!(folder.files, ["a.csv", "d2/q.csv"]);
        assert!(folder.notes()[0].ends_with("deleted rows: i"));
        assert_eq!(
            folder.delta_tables[Path::new("d")],
            ["d/p.parquet", "d/_delta_log/0.json"]
        );

        let glob = tree(
            "p.parquet _delta_log/9.checkpoint.parquet",
            Scope::Glob,
            "d/**/*.parquet",
        );
        assert_eq!(glob.files, ["p.parquet"]);
        assert!(glob.notes()[0].contains("may hold deleted rows"));
    }
}
