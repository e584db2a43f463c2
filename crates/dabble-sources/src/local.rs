//! Gives readers to a file, a folder or a glob on this machine. Only the first bytes of files are read here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use dabble_core::{Error, Result};
use dabble_store::load::Reader;

use crate::containers::Archives;
use crate::detect::{Format, detect};
use crate::sql::{self, Dialect};
use crate::tree::{self, Entry, Scope, disk, names};
use crate::{Options, file_kinds, files, mongo, mysql, postgres};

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
    if scope == Scope::Folder
        && names::delta_log_above(&std::path::absolute(path)?).is_some_and(|log| log.is_dir())
    {
        return Err(tree::partition_of_delta_table());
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

/// Whether it is a file of tables, such as a CSV file or a workbook, and no database or dump.
pub fn holds_tables(file: &Path) -> bool {
    member_format(file, &Options::default())
        .is_ok_and(|format| format.is_some_and(|format| format.is_table_file()))
}

/// `None` for a file that is empty, or a document.
fn member_format(file: &Path, options: &Options) -> Result<Option<Format>> {
    match detect(file, options) {
        Ok(Format::Delimited) | Err(_) if let Some(dialect) = script_with_rows(file) => {
            dialect.map(|dialect| Some(Format::Script(dialect)))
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

/// The dialect of a `.sql` file that does not start as a script, but has INSERT or COPY statements.
fn script_with_rows(path: &Path) -> Option<Result<Dialect>> {
    if names::extension(path) != "sql" {
        return None;
    }
    let head = sql::lowercase_head(path);
    let has_rows = head.contains("insert into") || head.contains("from stdin");
    has_rows.then(|| Ok(Dialect::of(&head)?.unwrap_or(Dialect::Plain)))
}

/// The scripts of one dialect make one database.
fn script_readers(
    source_path: &Path,
    scripts: Vec<(PathBuf, Dialect)>,
    options: &Options,
) -> Result<Vec<Box<dyn Reader>>> {
    let named = Dialect::named(options)?;
    let has = |wanted| scripts.iter().any(|(_, dialect)| *dialect == wanted);
    let plain = if has(Dialect::MySql) && !has(Dialect::Postgres) {
        Dialect::MySql
    } else {
        Dialect::Postgres
    };
    let mut of_postgres = Vec::new();
    let mut of_mysql = Vec::new();
    for (file, own) in scripts {
        match named.unwrap_or(if own == Dialect::Plain { plain } else { own }) {
            Dialect::MySql => of_mysql.push(file),
            Dialect::Postgres | Dialect::Plain => of_postgres.push((file, postgres::Form::Script)),
        }
    }
    let mut readers: Vec<Box<dyn Reader>> = Vec::new();
    if !of_postgres.is_empty() {
        readers.push(Box::new(postgres::Dump::new(
            source_path,
            of_postgres,
            options,
        )?));
    }
    if !of_mysql.is_empty() {
        readers.push(Box::new(mysql::Dump::new(source_path, of_mysql, options)?));
    }
    Ok(readers)
}

/// One reader for the SQL scripts, one for each database file, and one for all other files, readable or not.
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
            Ok(Format::Script(dialect)) => scripts.push((path, dialect)),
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
        readers.extend(script_readers(source_path, scripts, &dump_options)?);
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
        Format::Script(dialect) => {
            Ok(script_readers(path, vec![(path.to_owned(), dialect)], options)?.remove(0))
        }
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
