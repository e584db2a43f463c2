//! The values under the keys of JSON, and in lists.

use std::cmp::Reverse;
use std::collections::HashMap;

use dabble_core::sql::{ident, is_identifier};
use dabble_core::text::shorten;
use dabble_core::{Column, DataType};
use dabble_sandbox::as_text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ColumnProfile, ShapeKind};
use crate::budget::Budget;
use crate::{number, text};

/// The distinct cells that are opened of a column, and the longest of them.
const CELLS: usize = 1_000;
const CELL_BYTES: usize = 8_000;
/// Turning Python into JSON is slow.
const PYTHON_CELLS: usize = 200;
/// The keys and lists that a path may go through.
const DEPTH: usize = 4;
/// An object may be a map, with new keys in every row.
const TALLIED_PATHS: usize = 600;
const MAX_PATHS: usize = 60;
const FREQUENT: usize = 12;
/// The path of the items of a list.
pub(super) const ITEMS: &str = "$[*]";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inner {
    /// As `->>` takes it: `$.device.os`, `$.items[*].sku`.
    pub path: String,
    /// Of the values that were seen.
    pub distinct: u64,
    /// The commonest, as text.
    pub values: Vec<String>,
    /// Where all values are numbers; else null.
    pub min: Value,
    pub max: Value,
    /// Whether only some of the column's cells were opened.
    pub sampled: bool,
}

/// The values that were seen under each path.
#[derive(Default)]
pub(super) struct Tally {
    paths: Vec<Seen>,
    places: HashMap<String, usize>,
}

struct Seen {
    path: String,
    rows: u64,
    counts: HashMap<String, u64>,
    are_numbers: bool,
}

/// Fills in `inner`, for a column of JSON, lists, structs or Python literals.
pub(super) fn measure(
    column: &Column,
    profile: &mut ColumnProfile,
    source: &str,
    budget: Budget<'_>,
) {
    let name = ident(&column.name);
    let (cell, opened, most) = if matches!(column.data_type, DataType::Nested(_)) {
        (format!("to_json({name})"), "v", CELLS)
    } else if profile.share_of(&[ShapeKind::PythonLiteral]) >= 0.05 {
        (name, "python_json(v)::VARCHAR", PYTHON_CELLS)
    } else if profile.share_of(&[ShapeKind::Json]) >= 0.3 {
        (name, "v", CELLS)
    } else {
        return;
    };
    let Some(cells) = budget.rows(&format!(
        "SELECT {opened}, n FROM (SELECT v, count(*) AS n FROM (SELECT {cell}::VARCHAR AS v FROM {source})
           WHERE strlen(v) <= {CELL_BYTES} GROUP BY v ORDER BY hash(v) LIMIT {most}) ORDER BY hash(v)"
    )) else {
        return;
    };
    let mut tally = Tally::default();
    for row in &cells.rows {
        if let Ok(value @ (Value::Object(_) | Value::Array(_))) =
            serde_json::from_str(text(&row[0]))
        {
            tally.add("$", &value, number(&row[1]), DEPTH);
        }
    }
    profile.inner = tally.finish(profile.sampled || cells.total < profile.distinct);
}

impl Tally {
    /// Counts a value that `weight` rows have, and all that is inside it down to `depth`.
    pub fn add(&mut self, path: &str, value: &Value, weight: u64, depth: usize) {
        match value {
            Value::Object(fields) if depth > 0 => {
                for (key, field) in fields {
                    let key = if is_identifier(key) {
                        key.clone()
                    } else {
                        Value::from(key.as_str()).to_string()
                    };
                    self.add(&format!("{path}.{key}"), field, weight, depth - 1);
                }
            }
            Value::Array(items) if depth > 0 => {
                let path = format!("{path}[*]");
                items
                    .iter()
                    .for_each(|item| self.add(&path, item, weight, depth - 1));
            }
            _ if self.paths.len() >= TALLIED_PATHS && !self.places.contains_key(path) => {}
            _ => {
                let place = *self
                    .places
                    .entry(path.to_owned())
                    .or_insert(self.paths.len());
                if place == self.paths.len() {
                    self.paths.push(Seen {
                        path: path.to_owned(),
                        rows: 0,
                        counts: HashMap::new(),
                        are_numbers: true,
                    });
                }
                let seen = &mut self.paths[place];
                if let Some(text) = as_text(value) {
                    seen.rows += weight;
                    seen.are_numbers &= value.is_number();
                    *seen.counts.entry(shorten(&text, 200)).or_default() += weight;
                }
            }
        }
    }

    pub fn finish(mut self, sampled: bool) -> Vec<Inner> {
        self.paths.sort_by_key(|seen| Reverse(seen.rows));
        self.paths
            .into_iter()
            .take(MAX_PATHS)
            .map(|seen| seen.summary(sampled))
            .collect()
    }
}

impl Seen {
    fn summary(self, sampled: bool) -> Inner {
        let mut counts: Vec<_> = self.counts.into_iter().collect();
        counts.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
        let numbers = || {
            let spelled = counts.iter().filter(|_| self.are_numbers);
            spelled.filter_map(|(value, _)| value.parse::<serde_json::Number>().ok())
        };
        let by_size = |a: &serde_json::Number, b: &serde_json::Number| {
            a.as_f64()
                .partial_cmp(&b.as_f64())
                .unwrap_or(std::cmp::Ordering::Equal)
        };
        Inner {
            path: self.path,
            distinct: counts.len() as u64,
            min: numbers().min_by(by_size).into(),
            max: numbers().max_by(by_size).into(),
            values: counts
                .into_iter()
                .take(FREQUENT)
                .map(|(value, _)| value)
                .collect(),
            sampled,
        }
    }
}
