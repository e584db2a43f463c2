//! Gives readers to a file, a folder or a glob on this machine. Only the first bytes of files are read here.

use std::collections::HashSet;
use std::path::Path;

use dabble_core::{Error, Result};
use dabble_store::load::Reader;

use crate::detect::{Format, detect};
use crate::tree::{Entry, Scope, disk, names};
use crate::{Options, file_kinds, files, mongo, postgres};

pub(super) struct LocalReaders {
    pub readers: Vec<Box<dyn Reader>>,
    /// About skipped files.
    pub notes: Vec<String>,
}

pub(super) fn readers(path: &Path, options: &Options) -> Result<LocalReaders> {
    let scope = disk::scope_of(path);
    let only = |reader| {
        Ok(LocalReaders {
            readers: vec![reader],
            notes: Vec::new(),
        })
    };
    if scope == Scope::File {
        return only(file_reader(path, detect(path, options)?, options)?);
    }
    if path.join("toc.dat").is_file() {
        return only(postgres::Dump::file(
            path,
            postgres::Form::Directory,
            options,
        )?);
    }
    let mut tree = disk::tree(path)?;
    let paths: Vec<_> = tree.files.iter().map(|file| file.path.clone()).collect();
    if scope == Scope::Folder && mongo::is_dump(&paths) {
        options.accept_only(&[], "a MongoDB dump")?;
        return only(Box::new(mongo::Dump::folder(path, paths)));
    }

    options.check_members(&tree.files.iter().map(Entry::relative).collect::<Vec<_>>())?;
    let mut ignored = HashSet::new();
    for file in &tree.files {
        if files::is_ignored(&options.only_for(file.relative()))? {
            ignored.insert(file.relative().to_owned());
        }
    }
    tree.files.retain(|file| !ignored.contains(file.relative()));

    let mut members = Vec::new();
    let mut no_data = HashSet::new();
    for file in &tree.files {
        match member_format(&file.path, &options.for_file(file.relative())).transpose() {
            Some(format) => members.push((file.path.clone(), format)),
            None => _ = no_data.insert(file.relative().to_owned()),
        }
    }
    if scope == Scope::Folder {
        tree.files
            .retain(|file| !no_data.contains(file.relative()) || !names::is_writing(&file.path));
    }
    tree.leave_out(|file| no_data.contains(file.relative()));
    tree.check_has_data(|| {
        Error::new("it holds no data that dabble reads").hint(file_kinds::supported_formats_hint())
    })?;
    Ok(LocalReaders {
        readers: member_readers(path, members, options)?,
        notes: tree.notes(),
    })
}

/// The reader of one file, with no options.
pub fn reader_of(path: &Path) -> Result<Box<dyn Reader>> {
    let options = Options::default();
    file_reader(path, detect(path, &options)?, &options)
}

/// Whether a folder's load would read this file, or warn that it cannot.
pub fn holds_data(file: &Path) -> bool {
    !matches!(member_format(file, &Options::default()), Ok(None))
}

/// `None` for a file that is empty, or a document.
fn member_format(file: &Path, options: &Options) -> Result<Option<Format>> {
    match detect(file, options) {
        Ok(Format::Delimited) | Err(_) if is_script_with_rows(file) => {
            Ok(Some(Format::PostgresScript))
        }
        // Jobs write empty parts of text, but even an empty table takes some bytes in these formats.
        Ok(Format::Empty) if ["parquet", "xlsx"].contains(&&*names::extension(file)) => {
            Err(empty())
        }
        Ok(Format::Empty) => Ok(None),
        Ok(Format::Delimited | Format::Workbook) | Err(_) if names::is_document(file) => Ok(None),
        format => format.map(Some),
    }
}

/// Whether a `.sql` file with no dump header has INSERT or COPY statements.
fn is_script_with_rows(path: &Path) -> bool {
    if names::extension(path) != "sql" {
        return false;
    }
    let head = postgres::lowercase_head(path);
    head.contains("insert into") || head.contains("from stdin")
}

/// One reader for all SQL scripts, one for each database file, and one for all other files, readable or not.
fn member_readers(
    source_path: &Path,
    members: Vec<files::Member>,
    options: &Options,
) -> Result<Vec<Box<dyn Reader>>> {
    let root = disk::root_of(source_path);
    let own_options = |path: &Path| options.naming_database(&disk::relative(path, root));
    let mut readers = Vec::new();
    let mut scripts = Vec::new();
    let mut plain = Vec::new();
    for (path, format) in members {
        match format {
            Ok(Format::PostgresScript) => scripts.push((path, postgres::Form::Script)),
            Ok(format) if !format.is_table_file() => {
                readers.push(file_reader(&path, format, &own_options(&path))?)
            }
            format => plain.push((path, format)),
        }
    }
    if let Some((first, _)) = scripts.first() {
        let mut dump_options = if plain.is_empty() {
            options.general()
        } else {
            Options::default()
        };
        dump_options.merge(own_options(first));
        let dump = postgres::Dump::new(source_path, scripts, &dump_options)?;
        readers.push(Box::new(dump));
    }
    if !plain.is_empty() {
        readers.push(Box::new(files::Files::on_disk(
            source_path,
            plain,
            options,
        )?));
    }
    Ok(readers)
}

pub(super) fn file_reader(
    path: &Path,
    format: Format,
    options: &Options,
) -> Result<Box<dyn Reader>> {
    match format {
        Format::Database(kind) => (kind.open)(path, options),
        Format::PostgresScript => postgres::Dump::file(path, postgres::Form::Script, options),
        Format::Empty if mongo::is_dump(&[path.to_owned()]) => {
            (mongo::COLLECTION.open)(path, options)
        }
        Format::Empty => Err(empty()),
        Format::Json | Format::Parquet | Format::Workbook | Format::Delimited => Ok(Box::new(
            files::Files::on_disk(path, vec![(path.to_owned(), Ok(format))], options)?,
        )),
    }
}

fn empty() -> Error {
    Error::new("it is empty").hint("the export or the copy probably failed; make it again.")
}
