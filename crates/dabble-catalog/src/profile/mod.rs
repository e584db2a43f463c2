//! What each column of a table holds.

mod measure;
mod shape;
mod wording;

use std::sync::{Arc, PoisonError};

use dabble_core::{Result, Table};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use shape::{Shape, ShapeKind};
pub(crate) use wording::describe_column;

use crate::{Catalog, cache};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TableProfile {
    pub rows_read: u64,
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
        let profile = Arc::new(measure::table(self, table)?);
        if let Some(file) = self.cache_file("profile", table) {
            cache::write(self.dataset(), &file, &*profile);
            self.remember(table, &profile);
        }
        Ok(profile)
    }

    /// The profile, if having it takes no query.
    pub(crate) fn known_profile(&self, table: &Table) -> Option<Arc<TableProfile>> {
        if table.rows == 0 {
            let width = table.columns.len();
            let columns = vec![ColumnProfile::default(); width];
            let values = vec![Vec::new(); width];
            return Some(Arc::new(TableProfile {
                rows_read: 0,
                columns,
                values,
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
