//! The kinds of database file. Plain files, which may share a table, are in `files/`.

use crate::kind::FileKind;
use crate::{duckdb, mongo, postgres, sqlite};

/// The first that claims a file gets it. BSON has no magic number, so it comes last.
pub(crate) const ALL: &[&FileKind] = &[
    &sqlite::FILE,
    &duckdb::FILE,
    &postgres::CUSTOM_ARCHIVE,
    &postgres::TAR_ARCHIVE,
    &mongo::ARCHIVE,
    &mongo::COLLECTION,
];

/// For a hint.
pub(crate) fn what_is_read() -> String {
    let mut kinds: Vec<_> = ALL.iter().map(|kind| kind.plural).collect();
    kinds.dedup();
    format!(
        "dabble reads {}, CSV, JSON, Parquet and Excel.",
        kinds.join(", ")
    )
}
