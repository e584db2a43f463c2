//! How often each label was given.

use std::collections::HashMap;

use dabble_core::text::{shorten, thousands, visible};
use dabble_sandbox::as_text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const LISTED: usize = 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Counts {
    column: String,
    /// The commonest first. Each item of a list counts by itself.
    labels: Vec<Count>,
    /// How many other labels there are.
    others: usize,
}

#[derive(Serialize, Deserialize)]
struct Count {
    label: Value,
    rows: u64,
}

impl Counts {
    /// `cells` has one for each row that was labelled.
    pub fn of<'a>(column: &str, cells: impl Iterator<Item = &'a Value>) -> Self {
        let mut counts = HashMap::<_, u64>::new();
        for cell in cells {
            for label in cell
                .as_array()
                .map_or(std::slice::from_ref(cell), Vec::as_slice)
            {
                *counts.entry(label).or_default() += 1;
            }
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_cached_key(|(label, rows)| (std::cmp::Reverse(*rows), label.to_string()));
        let listed = counts.iter().take(LISTED);
        Self {
            column: column.to_owned(),
            labels: listed
                .map(|&(label, rows)| Count {
                    label: label.clone(),
                    rows,
                })
                .collect(),
            others: counts.len().saturating_sub(LISTED),
        }
    }

    pub fn line(&self) -> String {
        let labels = self.labels.iter().map(|Count { label, rows }| {
            let label = as_text(label).map_or("NULL".to_owned(), |text| shorten(&text, 40));
            format!("{label} ({})", thousands(*rows))
        });
        let mut line = format!(
            "Counts of {}: {}",
            self.column,
            labels.collect::<Vec<_>>().join(", ")
        );
        if self.others > 0 {
            line += &format!(" and {} more", thousands(self.others as u64));
        }
        visible(&line, &[])
    }
}
