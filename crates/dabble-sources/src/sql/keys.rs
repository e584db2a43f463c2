//! Keys, as scripts declare them and as their INSERTs rely on them.

use dabble_core::Result;
use dabble_store::load::Loader;

use super::tokens::Name;

#[derive(Clone)]
pub(crate) struct ForeignKey {
    pub columns: Vec<String>,
    pub table: Name,
    pub references: Vec<String>,
}

/// Which of the rows that have one key stays.
#[derive(Clone, Copy)]
pub(crate) enum Kept {
    First,
    Last,
}

/// Deletes the other rows from the table that was loaded last, and counts them. The parts of `key` are SQL. A key with
/// a NULL in it repeats no other.
pub(crate) fn delete_repeats(key: &[String], kept: Kept, loader: &mut Loader<'_>) -> Result<u64> {
    let kept = match kept {
        Kept::First => "min",
        Kept::Last => "max",
    };
    let sql = format!(
        "DELETE FROM {0} WHERE {1} IS NOT NULL AND rowid NOT IN (SELECT {kept}(rowid) FROM {0} GROUP BY {2})",
        loader.newest().sql(),
        key.join(" IS NOT NULL AND "),
        key.join(", "),
    );
    let deleted = loader.supervised(None, || loader.db().execute(&sql, []))? as u64;
    loader.newest().rows -= deleted;
    Ok(deleted)
}
