//! A saved dataset as one of several sources, or under an alias.

use std::path::{Path, PathBuf};

use dabble_core::{Affects, Result};
use dabble_store::load::{Identity, Loader, Reader, StagedTable};
use dabble_store::{DatasetHandle, DatasetKind};

use crate::duckdb::DuckDbFile;

pub(super) struct SavedDataset {
    dataset: DatasetHandle,
    file: DuckDbFile,
}

impl SavedDataset {
    pub fn new(dataset: &DatasetHandle) -> Self {
        Self {
            dataset: dataset.clone(),
            file: DuckDbFile::new(&dataset.database()),
        }
    }

    /// The step comes after the one that reads the file's views.
    fn add_what_the_file_lacks(&self, loader: &mut Loader<'_>) {
        let dataset = self.dataset.clone();
        loader.after_file_access_disabled(move |loader| {
            add_linked_tables(&dataset, loader);
            for staged in loader.tables() {
                describe(&dataset, staged);
            }
            for sheet in dataset.readme_sheets() {
                loader.add_readme_sheet(sheet.clone());
            }
            for note in dataset.notes() {
                if note.affects == Some(Affects::Source) {
                    loader.warn(&note.text);
                }
            }
            Ok(())
        });
    }
}

impl Reader for SavedDataset {
    /// A saved dataset never changes, and its path holds its key. It gains a warning when its sources change.
    fn identity(&self) -> Identity {
        let warnings = self.dataset.notes().iter().filter(|note| note.is_warning());
        Identity::of("saved dataset").with_each("warning", warnings.map(|note| &note.text))
    }

    fn path(&self) -> &Path {
        self.file.path()
    }

    fn files(&self) -> Vec<PathBuf> {
        self.file.files()
    }

    fn kind(&self) -> DatasetKind {
        self.dataset.kind()
    }

    /// A saved copy of a server stays as it was saved.
    fn expires(&self) -> bool {
        false
    }

    fn has_native_duckdb_types(&self) -> bool {
        true
    }

    fn copy_as_database(
        &self,
        database: &Path,
        keeps_names: bool,
        loader: &mut Loader<'_>,
    ) -> Result<bool> {
        let copied_whole = self.dataset.links().is_empty()
            && self.file.copy_as_database(database, keeps_names, loader)?;
        if copied_whole {
            self.add_what_the_file_lacks(loader);
        }
        Ok(copied_whole)
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        self.file.read(loader)?;
        self.add_what_the_file_lacks(loader);
        Ok(())
    }
}

fn add_linked_tables(dataset: &DatasetHandle, loader: &mut Loader<'_>) {
    for table in dataset.tables().iter().chain(dataset.remote_tables()) {
        if let Some(link) = dataset.link(&table.name) {
            loader.add_table(StagedTable::linked(
                vec![table.name.clone()],
                link.clone(),
                table.columns.clone(),
                table.rows,
            ));
        }
    }
}

/// Gives a table the keys, descriptions and warnings that it was saved with.
fn describe(dataset: &DatasetHandle, staged: &mut StagedTable) {
    let name = staged.path.concat();
    if let Some(table) = dataset.table(&name).or(dataset.remote_table(&name)) {
        staged.declare(table.into());
    }
    for note in dataset.notes().iter().filter(|note| note.about == name) {
        let affects = note.affects.clone().filter(|part| *part != Affects::Source);
        staged
            .warnings
            .extend(affects.map(|affects| (affects, note.text.clone())));
    }
}
