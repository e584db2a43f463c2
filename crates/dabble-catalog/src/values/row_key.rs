//! Which row a match is in.

use std::time::Duration;

use dabble_core::Table;
use dabble_core::sql::{ident, literal};
use dabble_sandbox::as_text;
use serde_json::{Map, Value};

use super::Match;
use crate::budget::Budget;
use crate::{Catalog, ShapeKind};

const PATIENCE: Duration = Duration::from_secs(3);
/// Only the closest matches get theirs, since each takes a query.
const MATCHES: usize = 10;

impl Catalog<'_> {
    pub(super) fn add_row_keys(&self, matches: &mut [Match], tables: &[&Table]) {
        let budget = Budget::new(*self, PATIENCE);
        for found in matches
            .iter_mut()
            .filter(|found| found.count == 1)
            .take(MATCHES)
        {
            let table = tables.iter().find(|table| table.name == found.table);
            found.row = table.and_then(|table| self.row_key(found, table, budget));
        }
    }

    fn row_key(
        &self,
        found: &Match,
        table: &Table,
        budget: Budget<'_>,
    ) -> Option<Map<String, Value>> {
        let key = self
            .key_columns(table, budget)
            .filter(|key| *key != [found.column.as_str()])?;
        let column = ident(&found.column);
        let value = literal(&as_text(&found.value)?);
        let condition = if found.excerpt {
            format!("contains({column}::VARCHAR, {value})")
        } else {
            format!("{column}::VARCHAR = {value}")
        };
        let names: Vec<_> = key.iter().map(|name| ident(name)).collect();
        let sql = format!(
            "SELECT {} FROM {} WHERE {condition} LIMIT 2",
            names.join(", "),
            ident(&table.name)
        );
        // Two long cells may share an excerpt.
        let [row] = budget.rows(&sql)?.rows.try_into().ok()?;
        Some(key.into_iter().zip::<Vec<Value>>(row).collect())
    }

    /// The primary key, or else the first column of whole numbers or short text that no two rows share.
    fn key_columns(&self, table: &Table, budget: Budget<'_>) -> Option<Vec<String>> {
        if !table.primary_key.is_empty() {
            return Some(table.primary_key.clone());
        }
        let profile = self.profile_within(table, budget)?;
        let (column, _) =
            table
                .columns
                .iter()
                .zip(&profile.columns)
                .find(|(column, profile)| {
                    let is_short = column.is_text()
                        && profile.share_of(&[ShapeKind::Prose, ShapeKind::Json]) == 0.0;
                    profile.unique && profile.nulls == 0 && (column.is_integer() || is_short)
                })?;
        Some(vec![column.name.clone()])
    }
}
