//! Which files of a folder, a glob or an S3 prefix are data, as far as their names tell.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use dabble_core::text::some_of;
use dabble_core::{At, Error, Result};

pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];
/// Follows "left out" in a note.
pub(super) const AS_VERSIONED: &str =
    "as the files of a Delta, Iceberg or Hudi table may hold deleted rows";
const MOST_FILES: usize = 100_000;
const HUDI_LOG: &str = ".hoodie/";

/// The files below a folder, sorted.
pub(crate) fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders, mut visited) =
        (Vec::new(), vec![folder.to_owned()], HashSet::new());
    while let Some(folder) = folders.pop() {
        if !visited.insert(folder.canonicalize().reading(&folder)?) {
            continue;
        }
        for entry in folder.read_dir().reading(&folder)? {
            match entry.reading(&folder)?.path() {
                path if is_litter(&path) => {}
                path if path.is_dir() => folders.push(path),
                path if is_journal(&path) => {}
                path => files.push(path),
            }
        }
        check_count(&files)?;
    }
    files.sort();
    Ok(files)
}

/// The files that a glob names.
pub(super) fn matching(pattern: &Path) -> Result<Vec<PathBuf>> {
    let matches = glob::glob(&pattern.to_string_lossy())
        .map_err(|error| Error::new(format!("bad glob: {}", error.msg)))?;
    let mut files = Vec::new();
    for found in matches {
        let path = found.map_err(|error| (error.path().to_owned(), std::io::Error::from(error)));
        let path = path.map_err(|(folder, error)| Error::from(error).reading(&folder))?;
        files.extend((path.is_file() && !is_litter(&path) && !is_journal(&path)).then_some(path));
        check_count(&files)?;
    }
    if files.is_empty() {
        return Err(
            Error::new("no file matches").hint("check the pattern; `**/` reaches into subfolders.")
        );
    }
    Ok(files)
}

fn check_count(files: &[PathBuf]) -> Result<()> {
    if files.len() > MOST_FILES {
        return Err(
            Error::new("it holds over 100,000 files").hint("name a subfolder, or a narrower glob.")
        );
    }
    Ok(())
}

/// The file's name without its extension, nor that of its compression.
pub(super) fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let unpacked = [".gz", ".zst", ".zstd", ".lz4"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix));
    Path::new(unpacked.unwrap_or(&name))
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub(super) fn extension(path: impl AsRef<Path>) -> String {
    path.as_ref()
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// What the names that a glob matches start with, if anything.
pub(super) fn fixed_start(pattern: &Path) -> Option<String> {
    let stem = stem(pattern);
    let fixed = stem
        .split(WILDCARDS)
        .next()?
        .trim_end_matches(['-', '_', '.', ' ']);
    (!fixed.is_empty()).then(|| fixed.to_owned())
}

/// What lies beside data without being any. Only its name tells prose or code from a one-column CSV.
pub(super) fn is_document(path: &Path) -> bool {
    const EXTENSIONS: &str = "md rst html htm xml pdf doc docx pptx odt zip png jpg jpeg gif svg py r sh js rs sql yaml yml toml ini log lock";
    const NAMES: [&str; 6] = [
        "readme",
        "license",
        "licence",
        "copying",
        "changelog",
        "makefile",
    ];
    let (stem, extension) = (stem(path).to_lowercase(), extension(path));
    let first_word = stem
        .split(|c: char| !c.is_alphabetic())
        .next()
        .unwrap_or_default();
    let is_table = [
        "csv", "tsv", "xlsx", "xls", "ods", "json", "jsonl", "parquet", "gz", "zst",
    ]
    .contains(&&*extension);
    EXTENSIONS.split(' ').any(|known| known == extension)
        || (NAMES.contains(&first_word) && !is_table)
}

/// Hidden files and folders, editors' locks, and job markers.
pub(super) fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.')
        || name.starts_with("~$")
        || [
            "_SUCCESS",
            "_metadata",
            "_common_metadata",
            "__MACOSX",
            "Thumbs.db",
        ]
        .contains(&&*name)
}

/// A file that belongs to the database file beside it.
pub(super) fn is_journal(file: &Path) -> bool {
    ["-wal", "-shm", "-journal", ".wal"]
        .iter()
        .any(|suffix| file.to_string_lossy().ends_with(suffix))
}

/// Spark and its kin write one table as `part-00000-...`.
pub(super) fn is_part(name: &str) -> bool {
    let rest = name
        .strip_prefix("part")
        .and_then(|rest| rest.strip_prefix(['-', '.', '_']));
    rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains('/'))
}

/// The prefixes of the tables that keep a log of which of their files count.
pub(super) fn versioned_tables(keys: impl Iterator<Item = impl AsRef<str>>) -> Vec<String> {
    let prefix_of = |key: &str| {
        let mut logs = ["_delta_log/", HUDI_LOG]
            .into_iter()
            .chain(key.ends_with(".metadata.json").then_some("metadata/"));
        Some(key[..logs.find_map(|log| key.rfind(log))?].to_owned())
    };
    Vec::from_iter(
        keys.filter_map(|key| prefix_of(key.as_ref()))
            .collect::<BTreeSet<_>>(),
    )
}

/// The same for the files that [`walk`] found below `root`, which passes over Hudi's hidden log.
pub(super) fn versioned_folders(root: &Path, files: &[PathBuf]) -> Vec<String> {
    let folders: BTreeSet<_> = files
        .iter()
        .flat_map(|file| {
            file.ancestors()
                .skip(1)
                .take_while(|folder| folder.starts_with(root))
        })
        .collect();
    let logs: Vec<_> = folders
        .iter()
        .map(|folder| folder.join(HUDI_LOG))
        .filter(|log| log.is_dir())
        .collect();
    versioned_tables(files.iter().chain(&logs).map(|path| path.to_string_lossy()))
}

pub(super) fn only_versioned() -> Error {
    Error::new("it is a Delta, Iceberg or Hudi table, whose files may hold deleted rows")
        .hint("query it through Trino. To read its files as they are, name them with a glob.")
}

pub(super) fn skipped_note(folder: &Path, skipped: &[impl AsRef<Path>]) -> String {
    format!(
        "left out as empty or no data: {}",
        names_below(folder, skipped)
    )
}

/// For a note.
pub(super) fn names_below(folder: &Path, paths: &[impl AsRef<Path>]) -> String {
    let below = |path: &Path| {
        path.strip_prefix(folder)
            .unwrap_or(path)
            .display()
            .to_string()
    };
    some_of(
        &Vec::from_iter(paths.iter().map(|path| below(path.as_ref()))),
        5,
    )
}
