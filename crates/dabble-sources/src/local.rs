//! Gives readers to a file, a folder or a glob on this machine. Only the first bytes of files are read here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use dabble_core::{At, Error, Result};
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
        return only(file_reader(path, detect(path)?, options)?);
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

    let mut formats = Vec::new();
    let mut no_data = HashSet::new();
    for file in &tree.files {
        match member_format(&file.path).reading(&file.path)? {
            Some(format) => formats.push((file.path.clone(), format)),
            None => _ = no_data.insert(file.relative().to_owned()),
        }
    }
    tree.leave_out(|file| no_data.contains(file.relative()));
    tree.check_has_data(|| {
        Error::new("it holds no data that dabble reads").hint(file_kinds::supported_formats_hint())
    })?;
    Ok(LocalReaders {
        readers: member_readers(path, formats, options)?,
        notes: tree.notes(),
    })
}

/// `None` for a file that is empty, or a document.
fn member_format(file: &Path) -> Result<Option<Format>> {
    match detect(file) {
        Ok(Format::Delimited) if is_script_with_rows(file) => Ok(Some(Format::PostgresScript)),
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

/// One reader for all SQL scripts, one for all table files, and one for each database file.
fn member_readers(
    source_path: &Path,
    members: Vec<(PathBuf, Format)>,
    options: &Options,
) -> Result<Vec<Box<dyn Reader>>> {
    let no_options = Options::default();
    let mut readers = Vec::new();
    let mut scripts = Vec::new();
    let mut plain = Vec::new();
    for (path, format) in members {
        match format {
            Format::PostgresScript => scripts.push((path, postgres::Form::Script)),
            _ if format.is_table_file() => plain.push((path, format)),
            _ => readers.push(file_reader(&path, format, &no_options)?),
        }
    }
    if !scripts.is_empty() {
        let options = if plain.is_empty() {
            options
        } else {
            &no_options
        };
        readers.push(Box::new(postgres::Dump::new(
            source_path,
            scripts,
            options,
        )?));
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
        Format::Empty => Err(Error::new("it is empty")
            .hint("the export or the copy probably failed; make it again.")),
        Format::Json | Format::Parquet | Format::Workbook | Format::Delimited => Ok(Box::new(
            files::Files::on_disk(path, vec![(path.to_owned(), format)], options)?,
        )),
    }
}
