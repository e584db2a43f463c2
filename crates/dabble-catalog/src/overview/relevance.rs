//! Which tables a question needs.

use std::collections::HashSet;

use dabble_core::{Result, Table};

use crate::Catalog;

const RANKED: usize = 200;
/// The first few tables are needed if they match nearly as well as the best.
const RIVALS: usize = 4;
const RIVAL_SHARE: f64 = 0.7;
const MAX_NEEDED: usize = 7;

impl Catalog<'_> {
    /// Puts first the tables that the question needs, and returns their number. The others that bear on it follow.
    pub(super) fn sort_by_relevance(&self, tables: &mut [&Table], question: &str) -> Result<usize> {
        let ranking = self.relevant_tables(question, RANKED)?.tables;
        let best = ranking
            .iter()
            .map(|ranked| ranked.own_score)
            .fold(0.0, f64::max);
        let mut needed = Vec::new();
        let mut others = Vec::new();
        let mut covered = HashSet::new();
        for ranked in &ranking {
            let family = self.family_of(&ranked.name);
            let name = family.map_or(&ranked.name, |family| &family.table.name);
            let is_rival = needed.len() < RIVALS && ranked.own_score >= best * RIVAL_SHARE;
            // A table may match one word only, and be the only one that does.
            let has_new_word = ranked.words.iter().any(|word| !covered.contains(word));
            if needed.len() < MAX_NEEDED && (is_rival || has_new_word) {
                covered.extend(&ranked.words);
                needed.extend(Some(name).filter(|name| !needed.contains(name)));
            } else {
                others.push(name);
            }
        }
        tables.sort_by_cached_key(|table| {
            let mut order = needed.iter().chain(&others);
            order
                .position(|name| **name == table.name)
                .unwrap_or(usize::MAX)
        });
        Ok(needed.len())
    }
}
