//! What each column of a table holds.

mod inner;
mod inner_wording;
mod lists;
mod measure;
mod shape;
mod wording;

use std::sync::{Arc, PoisonError};

use dabble_core::{Result, Table};
pub use inner::Inner;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use shape::{Shape, ShapeKind};
pub(crate) use wording::describe_column;

use crate::budget::Budget;
use crate::{Catalog, STACKED_COLUMNS, cache};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TableProfile {
    pub rows_read: u64,
    /// Whether those are only its first rows, since drawing a sample took too long.
    #[serde(default)]
    pub is_from_start: bool,
    /// In the order of the table's columns.
    pub columns: Vec<ColumnProfile>,
    /// For each column, some of its short distinct values: all of them, where there are few.
    pub(crate) values: Vec<Vec<String>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ColumnProfile {
    /// Whether the counts are estimates from a sample.
    pub sampled: bool,
    pub nulls: u64,
    /// Text that is empty, or only spaces.
    pub blanks: u64,
    pub distinct: u64,
    /// Whether no value was seen twice.
    pub unique: bool,
    /// For numbers and dates; null for other types.
    pub min: Value,
    pub max: Value,
    /// Whether `min` and `max` come from only a part of the rows.
    pub range_sampled: bool,
    /// The commonest values, as text. It holds every value if it is as long as `distinct`.
    pub frequent: Vec<Frequent>,
    /// For text, the commonest first.
    pub shapes: Vec<Shape>,
    /// The keys of JSON objects or Python dicts, the commonest first.
    pub keys: Vec<String>,
    /// Whether strings inside its JSON are Python literals.
    pub holds_python: bool,
    /// For dates like 03/04/2021, which part is the day, if the values show it.
    pub day_first: Option<bool>,
    /// For text that lists several items, what is between them.
    pub separator: Option<String>,
    /// What is under the keys of its objects and in its lists, the commonest place first.
    pub inner: Vec<Inner>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Frequent {
    pub value: String,
    pub count: u64,
}

impl Catalog<'_> {
    pub fn profile(&self, table: &Table) -> Result<Arc<TableProfile>> {
        if let Some(known) = self.known_profile(table) {
            return Ok(known);
        }
        Ok(self.keep(table, measure::table(self, table, None)?))
    }

    /// `None` if it failed, or if `time` ran out first.
    pub(crate) fn profile_within(
        &self,
        table: &Table,
        time: Budget<'_>,
    ) -> Option<Arc<TableProfile>> {
        self.known_profile(table).or_else(|| {
            let profile = measure::table(self, table, Some(time)).ok()?;
            Some(self.keep(table, profile))
        })
    }

    /// The table with only the columns at these places, and its profile. Of a very wide table, no others are read.
    pub(crate) fn profile_columns(
        &self,
        table: &Table,
        places: &[usize],
    ) -> Result<(Table, TableProfile)> {
        fn pick<T: Clone>(all: &[T], places: &[usize]) -> Vec<T> {
            places.iter().map(|&at| all[at].clone()).collect()
        }
        let narrow = Table {
            columns: pick(&table.columns, places),
            ..table.clone()
        };
        if table.columns.len() > STACKED_COLUMNS && self.known_profile(table).is_none() {
            let profile = measure::table(self, &narrow, None)?;
            return Ok((narrow, profile));
        }
        let whole = self.profile(table)?;
        let profile = TableProfile {
            rows_read: whole.rows_read,
            is_from_start: whole.is_from_start,
            columns: pick(&whole.columns, places),
            values: pick(&whole.values, places),
        };
        Ok((narrow, profile))
    }

    /// Whether any table that has been looked at has a column of prose.
    pub fn has_seen_prose(&self) -> bool {
        let profiles = self
            .memo
            .profiles
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let mut columns = profiles.values().flat_map(|profile| &profile.columns);
        columns.any(|column| column.share_of(&[ShapeKind::Prose]) >= 0.3)
    }

    fn keep(&self, table: &Table, profile: TableProfile) -> Arc<TableProfile> {
        let profile = Arc::new(profile);
        if let Some(file) = self.cache_file("profile", table) {
            cache::write(self.dataset(), &file, &*profile);
            self.remember(table, &profile);
        }
        profile
    }

    /// The profile, if having it takes no query.
    pub(crate) fn known_profile(&self, table: &Table) -> Option<Arc<TableProfile>> {
        if table.rows == 0 {
            let width = table.columns.len();
            let columns = vec![ColumnProfile::default(); width];
            let values = vec![Vec::new(); width];
            return Some(Arc::new(TableProfile {
                columns,
                values,
                ..TableProfile::default()
            }));
        }
        if let Some(known) = self
            .memo
            .profiles
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&table.name)
        {
            return Some(Arc::clone(known));
        }
        let stored: TableProfile =
            cache::read(self.dataset(), &self.cache_file("profile", table)?)?;
        let fits = stored.columns.len() == table.columns.len()
            && stored.values.len() == table.columns.len();
        fits.then(|| Arc::new(stored))
            .inspect(|profile| self.remember(table, profile))
    }

    fn remember(&self, table: &Table, profile: &Arc<TableProfile>) {
        self.memo
            .profiles
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(table.name.clone(), Arc::clone(profile));
    }
}

impl ColumnProfile {
    /// The share of the values that have a shape of these kinds.
    pub(crate) fn share_of(&self, kinds: &[ShapeKind]) -> f64 {
        self.shapes
            .iter()
            .filter(|shape| kinds.contains(&shape.kind))
            .map(|shape| shape.share)
            .sum()
    }
}
