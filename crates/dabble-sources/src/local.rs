//! Gives readers to a file, a folder or a glob on this machine. Only the first bytes of files are read here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use dabble_core::{Error, Result};
use dabble_store::load::Reader;

use crate::containers::Archives;
use crate::detect::{Format, detect};
use crate::tree::{self, Entry, Scope, disk, names};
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

    let delta_tables = tree.delta_tables.keys().map(PathBuf::as_path);
    let all: Vec<_> = tree
        .files
        .iter()
        .map(Entry::relative)
        .chain(delta_tables)
        .collect();
    let names_members = options.check_members(&all);
    let mut ignored = HashSet::new();
    for member in all {
        if files::is_ignored(&options.only_for(member))? {
            ignored.insert(member.to_owned());
        }
    }
    tree.files.retain(|file| !ignored.contains(file.relative()));
    tree.delta_tables
        .retain(|table, _| !ignored.contains(table));

    let format_of = |file: &disk::File| {
        member_format(&file.path, &options.for_file(file.relative())).transpose()
    };
    let mut members: Vec<_> = tree
        .files
        .iter()
        .filter_map(|file| Some((file.path.clone(), format_of(file)?)))
        .collect();
    let below = |table: &PathBuf| path.join(table).components().collect();
    members.extend(
        tree.delta_tables
            .keys()
            .map(|table| (below(table), Ok(Format::Delta))),
    );
    members.sort_by(|(a, _), (b, _)| a.cmp(b));
    // Beside other data, an archive is mostly a backup of it, and a web page a document.
    let archives: Vec<_> = members
        .extract_if(.., |(_, format)| matches!(format, Ok(Format::Archive)))
        .map(|(file, _)| file)
        .collect();
    let has_other_data = !members.iter().all(is_web_page);
    if has_other_data {
        members.retain(|member| !is_web_page(member));
    } else if !archives.is_empty() {
        return only(Box::new(Archives::new(path, archives, options)));
    }
    names_members?;

    let is_read: HashSet<_> = members.iter().map(|(file, _)| file).collect();
    tree.files.retain(|file| !archives.contains(&file.path));
    if scope == Scope::Folder {
        tree.files
            .retain(|file| is_read.contains(&file.path) || !names::is_writing(&file.path));
    }
    tree.leave_out(|file| !is_read.contains(&file.path));
    tree.check_has_data(|| {
        Error::new("it holds no data that dabble reads").hint(file_kinds::supported_formats_hint())
    })?;
    let mut notes = tree.notes();
    if !archives.is_empty() {
        let names: Vec<_> = archives
            .iter()
            .map(|file| disk::relative(file, disk::root_of(path)))
            .collect();
        notes.push(format!(
            "left out, as an archive beside other data is read only when it is named: {}",
            tree::listed(&names)
        ));
    }
    Ok(LocalReaders {
        readers: member_readers(path, members, options)?,
        notes,
    })
}

/// What is saved as `.xls` is meant as a table.
fn is_web_page((file, format): &files::Member) -> bool {
    matches!(format, Ok(Format::Html)) && names::is_document(file)
}

/// The reader of one file, with no options.
pub fn reader_of(path: &Path) -> Result<Box<dyn Reader>> {
    let options = Options::default();
    file_reader(path, detect(path, &options)?, &options)
}

/// Whether a folder's load would read this file, or warn that it cannot.
pub fn holds_data(file: &Path) -> bool {
    let format = member_format(file, &Options::default()).transpose();
    format.is_some_and(|format| {
        !matches!(format, Ok(Format::Archive)) && !is_web_page(&(file.to_owned(), format))
    })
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
        Format::Archive => Ok(Box::new(Archives::new(
            path,
            vec![path.to_owned()],
            options,
        ))),
        _ => Ok(Box::new(files::Files::on_disk(
            path,
            vec![(path.to_owned(), Ok(format))],
            options,
        )?)),
    }
}

fn empty() -> Error {
    Error::new("it is empty").hint("the export or the copy probably failed; make it again.")
}
