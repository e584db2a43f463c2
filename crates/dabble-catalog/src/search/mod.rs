//! Ranks tables for a question, by their names, descriptions, values and joins.

mod cells;
mod groups;
mod index;
mod score;

use std::time::{Duration, Instant};

use dabble_core::Result;
pub(crate) use index::Index;
use serde::{Deserialize, Serialize};

use crate::Catalog;
use crate::family::Families;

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
}

impl Catalog<'_> {
    /// The remote tables that bear on a question, by their names and descriptions alone.
    pub fn relevant_remote_tables(&self, question: &str, limit: usize) -> Vec<Ranked> {
        let index = Index::new(
            self.dataset().remote_tables(),
            &Families::among(&[]),
            "",
            &[],
            cells::Cells::default(),
        );
        score::rank(&index, question, limit)
    }

    pub fn relevant_tables(&self, question: &str, limit: usize) -> Result<Ranking> {
        let index = match self.memo.index.get() {
            Some(index) => index,
            None => {
                let cells = cells::Cells::of(self)?;
                let joins = self.known_joins().unwrap_or_default().joins;
                let tables = self.dataset().tables();
                let description = self.dataset().description();
                self.memo
                    .index
                    .get_or_init(|| Index::new(tables, self.grouped(), description, &joins, cells))
            }
        };
        let started = Instant::now();
        let tables = score::rank(index, question, limit);
        Ok(Ranking {
            tables,
            time: started.elapsed(),
        })
    }
}
