//! What decides whether two files can be one table.

use std::collections::BTreeSet;

/// Files that are read in different ways are never one table.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Storage {
    /// CSV and sheets.
    Grid,
    /// Records may lack keys, so the first one shows only some of the columns.
    Json,
    Parquet,
    /// A table that is whole, and never a part of another.
    Delta,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Shape {
    pub(super) storage: Storage,
    /// The sheet or member, where a file holds several tables.
    pub(super) name: Option<String>,
    columns: BTreeSet<String>,
}

impl Shape {
    pub fn new<'a>(
        storage: Storage,
        name: Option<String>,
        columns: impl IntoIterator<Item = &'a String>,
    ) -> Self {
        let columns = columns
            .into_iter()
            .map(|name| name.to_lowercase())
            .collect();
        Self {
            storage,
            name,
            columns,
        }
    }

    pub(super) fn same_format(&self, other: &Self) -> bool {
        self.storage != Storage::Delta && self.storage == other.storage && self.name == other.name
    }

    pub(super) fn same_table(&self, other: &Self) -> bool {
        self.same_format(other) && self.same_columns(other)
    }

    /// Whether each can be reached from the first through files that share most of their columns, in any order.
    pub(super) fn are_related(shapes: &[Self]) -> bool {
        let mut unreached: Vec<_> = shapes.iter().collect();
        unreached.dedup_by(|a, b| a == b && a.same_format(b));
        let mut reached = Vec::from_iter(unreached.pop());
        while let Some(shape) = reached.pop() {
            reached.extend(unreached.extract_if(.., |other| shape.shares_most_columns(other)));
        }
        unreached.is_empty()
    }

    /// Over half of those of the narrower one.
    fn shares_most_columns(&self, other: &Self) -> bool {
        let shared = self.columns.intersection(&other.columns).count();
        let fewest = self.columns.len().min(other.columns.len());
        self.same_format(other) && (shared * 2 > fewest || fewest == 0)
    }

    pub fn same_columns(&self, other: &Self) -> bool {
        match self.storage {
            Storage::Json => self.similar_columns(other),
            Storage::Grid | Storage::Parquet | Storage::Delta => self.columns == other.columns,
        }
    }

    /// One has all the columns of the other, or they share over two thirds of them.
    pub(super) fn similar_columns(&self, other: &Self) -> bool {
        let shared = self.columns.intersection(&other.columns).count();
        let all = self.columns.union(&other.columns).count();
        shared == self.columns.len().min(other.columns.len()) || shared * 3 > all * 2
    }
}
