//! Ranks tables for a question, by their names, descriptions, values and joins.

mod cells;
mod groups;
mod index;
mod score;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use dabble_core::{Result, Table};
pub(crate) use index::Index;
use serde::{Deserialize, Serialize};

use crate::family::Families;
use crate::{Catalog, is_named_in};

#[derive(Debug, Clone)]
pub struct Ranking {
    /// The best first. Tables that nothing ties to the question are left out.
    pub tables: Vec<Ranked>,
    /// What the search took, once the index was there.
    pub time: Duration,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ranked {
    pub name: String,
    pub why: String,
    /// What it scores by itself, without its group and its joins.
    #[serde(skip)]
    pub(crate) own_score: f64,
    /// The words of the question that are in its name, its columns or its values.
    #[serde(skip)]
    pub(crate) words: Vec<String>,
}

impl Catalog<'_> {
    /// The remote tables that bear on a question, by their names and descriptions alone.
    pub fn relevant_remote_tables(&self, question: &str, limit: usize) -> Vec<Ranked> {
        let index = Index::new(
            self.dataset().remote_tables(),
            &Families::among(&[]),
            "",
            &[],
            &|_| None,
            cells::Cells::default(),
        );
        score::rank(&index, question, limit)
    }

    pub fn relevant_tables(&self, question: &str, limit: usize) -> Result<Ranking> {
        let index = self.index()?;
        let started = Instant::now();
        // A metric's name leads to its table and its columns.
        let metrics = self
            .dataset()
            .knowledge()
            .metrics
            .iter()
            .filter(|metric| is_named_in(metric, question));
        let formulas: String = metrics
            .map(|metric| format!(" {} {}", metric.table, metric.sql))
            .collect();
        let avoided = self
            .dataset()
            .tables()
            .iter()
            .filter(|table| table.avoid.is_some())
            .count();
        let mut tables = score::rank(
            index,
            &format!("{question}{formulas}"),
            limit.saturating_add(avoided),
        );
        tables.retain(|ranked| !self.is_avoided(&ranked.name));
        tables.truncate(limit);
        Ok(Ranking {
            tables,
            time: started.elapsed(),
        })
    }

    /// By table, the places of the columns that have a cell which the question spells out.
    pub(crate) fn columns_with_values_of(
        &self,
        question: &str,
    ) -> Result<HashMap<String, HashSet<usize>>> {
        let index = self.index()?;
        let mut columns = HashMap::<_, HashSet<_>>::new();
        for (entry, column) in index
            .cells
            .phrases_of(question)
            .into_iter()
            .flat_map(|(_, places)| places)
        {
            if let Some(entry) = index.entries.get(entry) {
                columns
                    .entry(entry.name.clone())
                    .or_default()
                    .insert(column);
            }
        }
        Ok(columns)
    }

    fn index(&self) -> Result<&Index> {
        if let Some(index) = self.memo.index.get() {
            return Ok(index);
        }
        let cells = cells::Cells::of(self)?;
        let joins = self.known_joins().unwrap_or_default().joins;
        let dataset = self.dataset();
        let file_name = |table: &Table| dataset.place(&table.name).map(|place| place.name.as_str());
        Ok(self.memo.index.get_or_init(|| {
            Index::new(
                dataset.tables(),
                self.grouped(),
                dataset.description(),
                &joins,
                &file_name,
                cells,
            )
        }))
    }
}
