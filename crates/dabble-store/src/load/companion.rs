//! Tables that accompany another, and are named after it.

use dabble_core::sql::{ident, literal};

/// What an accompanying table holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Companion {
    /// The same rows, each with the name of its file.
    ByFile,
    /// The rows that sum up others.
    Totals,
    /// The rows that could not be read.
    Rejected,
}

impl Companion {
    /// The description by which one is known in a DuckDB file.
    pub(crate) const MARK: &str =
        "Accompanies the table whose name it starts with, and repeats or sums up its rows.";

    pub fn suffix(self) -> &'static str {
        match self {
            Self::ByFile => "_by_file",
            Self::Totals => "_totals",
            Self::Rejected => "_rejected",
        }
    }

    /// The name of the table that `name` accompanies, and how.
    pub(super) fn of_name(name: &str) -> Option<(&str, Self)> {
        [Self::ByFile, Self::Totals]
            .into_iter()
            .find_map(|companion| Some((name.strip_suffix(companion.suffix())?, companion)))
    }

    /// Whether it is among the dataset's tables. One that repeats or sums up rows would mislead a planner there.
    pub(super) fn is_listed(self) -> bool {
        self == Self::Rejected
    }

    /// The note on the table that it accompanies.
    pub(super) fn note(self, name: &str) -> String {
        match self {
            Self::ByFile => format!("{name} has the same rows, with a first column `file`"),
            Self::Totals => format!("{name} has the totals that were set aside"),
            Self::Rejected => format!("{name} has the rows that were set aside"),
        }
    }
}

/// A query for the rows of `table` with their files, which costs no storage: a row's place tells its file.
pub(super) fn by_file_query(table: &str, lacks_rowid: bool, files: &[(String, u64)]) -> String {
    let files: Vec<_> = files.iter().filter(|(_, rows)| *rows > 0).collect();
    let mut bounds = vec![0];
    for (_, rows) in &files {
        bounds.push(bounds[bounds.len() - 1] + rows);
    }
    // Joining on blocks of a file's mean length is a hash join, which streams and keeps the order of the rows.
    let block = (bounds[files.len()] / files.len().max(1) as u64).max(1);
    let names = serde_json::Value::from_iter(files.iter().map(|(name, _)| name.as_str()));
    let ranges = format!(
        "SELECT unnest({}::JSON::VARCHAR[]) AS file, unnest('{:?}'::BIGINT[]) AS first, \
         unnest('{:?}'::BIGINT[]) - 1 AS last",
        literal(&names.to_string()),
        &bounds[..files.len()],
        &bounds[1..],
    );
    let place = if lacks_rowid {
        "row_number() OVER () - 1"
    } else {
        "rowid"
    };
    format!(
        "SELECT f.file, t.* EXCLUDE ({PLACE}) FROM (SELECT *, {place} AS {PLACE} FROM {}) t \
         JOIN (SELECT *, unnest(generate_series(first // {block}, last // {block})) AS block FROM ({ranges})) f \
         ON t.{PLACE} // {block} = f.block AND t.{PLACE} BETWEEN f.first AND f.last",
        ident(table)
    )
}

const PLACE: &str = "\"dabble place\"";
