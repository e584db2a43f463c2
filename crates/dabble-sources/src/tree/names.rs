//! What the name of a file or a folder tells.

use std::path::{Path, PathBuf};

use dabble_core::text::percent_decoded;

pub(crate) use dabble_core::files::extension;

pub(crate) const WILDCARDS: [char; 3] = ['*', '?', '['];
pub(crate) const DELTA_LOG: &str = "_delta_log";
/// How Hive and DuckDB write NULL in a `key=value` folder.
pub(crate) const NULL_PARTITIONS: [&str; 2] = ["__HIVE_DEFAULT_PARTITION__", "NULL"];

/// The file's name without the extension of its compression.
pub(crate) fn unpacked(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let suffixes = [".gz", ".zst", ".zstd", ".lz4", ".zip"];
    suffixes
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(&name)
        .to_owned()
}

/// The file's name without its extension, nor that of its compression.
pub(crate) fn stem(path: &Path) -> String {
    let name = unpacked(path);
    Path::new(&name)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// What the names that a glob matches start with, if anything.
pub(crate) fn fixed_start(pattern: &Path) -> Option<String> {
    let stem = stem(pattern);
    let fixed = stem
        .split(WILDCARDS)
        .next()?
        .trim_end_matches(['-', '_', '.', ' ']);
    (!fixed.is_empty()).then(|| fixed.to_owned())
}

/// Whether the name is that of a document, an image or source code. By content, text would pass for a one-column CSV.
pub(crate) fn is_document(path: &Path) -> bool {
    const EXTENSIONS: &str = "md markdown rst html htm xml pdf doc docx pptx odt png jpg jpeg gif svg py r sh js rs sql yaml yml toml ini log lock";
    const NAMES: [&str; 6] = [
        "readme",
        "license",
        "licence",
        "copying",
        "changelog",
        "makefile",
    ];
    let stem = stem(path).to_lowercase();
    let extension = extension(path);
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

/// For an object, whose content it would take a download to look at.
pub(crate) fn is_archive(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    ["zip", "tgz"].contains(&&*extension(path)) || extension(unpacked(path)) == "tar"
}

/// Whether it is the kind of document that people explain their data in. Those are read as text, and not as tables.
pub(crate) fn is_writing(path: &Path) -> bool {
    const EXTENSIONS: &str = "md markdown rst html htm pdf docx yaml yml toml";
    let extension = extension(path);
    EXTENSIONS.split(' ').any(|known| known == extension)
        || (stem(path).eq_ignore_ascii_case("readme") && ["", "txt"].contains(&&*extension))
}

/// Whether a folder's name could be that of any data.
pub fn is_generic(folder: &str) -> bool {
    const NAMES: &str = "seeds data raw input inputs files exports datasets sources tables";
    NAMES
        .split(' ')
        .any(|name| name.eq_ignore_ascii_case(folder))
}

/// Hidden files and folders, editors' locks, and what jobs leave beside their output.
pub(crate) fn is_ignored(name: &str) -> bool {
    const STARTS: [&str; 4] = [".", "~$", "_committed_", "_started_"];
    const NAMES: [&str; 8] = [
        "_SUCCESS",
        "_metadata",
        "_common_metadata",
        "_temporary",
        "_spark_metadata",
        DELTA_LOG,
        "__MACOSX",
        "Thumbs.db",
    ];
    STARTS.iter().any(|start| name.starts_with(start)) || NAMES.contains(&name)
}

/// Whether it is the journal of a database file. A name such as `sales-journal` is one only if `sales` `exists`.
pub(super) fn is_journal(file: &Path, exists: impl Fn(&Path) -> bool) -> bool {
    let name = file.to_string_lossy();
    let database = ["-wal", "-shm", "-journal", ".wal"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix));
    database
        .map(Path::new)
        .is_some_and(|database| database.extension().is_some() || exists(database))
}

/// The number of a file such as `part-00003-...`, as Spark and others name the pieces of one table.
pub(crate) fn part_number(file: &Path) -> Option<u64> {
    let name = file.file_name()?.to_str()?;
    let rest = name.strip_prefix("part")?.strip_prefix(['-', '.', '_'])?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// The names of the folders that a file is in, from the top.
pub(crate) fn folders(file: &Path) -> impl Iterator<Item = String> {
    let names = file.parent().into_iter().flatten();
    names.map(|name| name.to_string_lossy().into_owned())
}

/// The key and the value of a `key=value` folder. The value is empty for NULL.
pub(crate) fn partition(folder: &str) -> Option<(String, String)> {
    let (key, value) = folder.split_once('=').filter(|(key, _)| !key.is_empty())?;
    let value = if NULL_PARTITIONS.contains(&value) {
        ""
    } else {
        value
    };
    Some((percent_decoded(key), percent_decoded(value)))
}

/// That of a file below a Delta table's log. `None` for what belongs to no one version, such as a checkpoint's sidecars.
#[cfg(any(feature = "delta", feature = "s3"))]
pub(crate) fn delta_version(file: &Path) -> Option<u64> {
    const DIGITS: usize = 20;
    file.to_str()?.get(..DIGITS)?.parse().ok()
}

/// Where a Delta table would have its log, if this folder were one of its partitions.
pub(crate) fn delta_log_above(folder: &Path) -> Option<PathBuf> {
    let is_partition = |folder: &Path| {
        folder
            .file_name()
            .and_then(|name| partition(name.to_str()?))
            .is_some()
    };
    let table = folder.ancestors().find(|folder| !is_partition(folder))?;
    is_partition(folder).then(|| table.join(DELTA_LOG))
}

/// The folder of the Delta, Iceberg or Hudi table whose log this file belongs to.
pub(super) fn lakehouse_table_root(file: &Path) -> Option<&Path> {
    // Iceberg numbers these files: `v3.metadata.json`, or `00003-UUID.metadata.json`.
    let name = file.file_name()?.to_string_lossy();
    let is_numbered = name
        .trim_start_matches('v')
        .starts_with(|c: char| c.is_ascii_digit());
    let is_iceberg = is_numbered && name.ends_with(".metadata.json");
    let is_log = |path: &&Path| {
        path.ends_with(DELTA_LOG)
            || path.ends_with(".hoodie")
            || (is_iceberg && path.ends_with("metadata"))
    };
    file.ancestors().find(is_log)?.parent()
}
