//! The kinds of database file. Plain files, which may share a table, are in `files/`.

use crate::kind::FileKind;

/// The first that claims a file gets it. BSON has no magic number, so it comes last.
pub(crate) const ALL: &[&FileKind] = &[
    #[cfg(feature = "sqlite")]
    &crate::sqlite::FILE,
    #[cfg(feature = "sqlite")]
    &crate::sqlite::SCRIPT,
    &crate::duckdb::FILE,
    &crate::postgres::CUSTOM_ARCHIVE,
    &crate::postgres::TAR_ARCHIVE,
    &crate::mongo::ARCHIVE,
    &crate::mongo::COLLECTION,
];

/// As in "dabble reads ...".
pub fn readable_files() -> String {
    let mut kinds: Vec<_> = ALL.iter().map(|kind| kind.plural).collect();
    kinds.dedup();
    format!(
        "MySQL dumps, {}, CSV, JSON, Parquet, Arrow, Delta, Excel, HTML tables, zip and tar",
        kinds.join(", ")
    )
}

/// For a hint.
pub(crate) fn supported_formats_hint() -> String {
    format!("dabble reads {}.", readable_files())
}
