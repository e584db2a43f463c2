//! What a question points to inside a table: its columns, and the keys of its JSON.

use std::collections::{HashMap, HashSet};

use dabble_core::Table;

use crate::words;

/// A table's first columns mostly say what a row is, so they are shown whatever is asked.
const LEADING_COLUMNS: usize = 3;

#[derive(Default)]
pub(crate) struct Focus {
    stems: HashSet<String>,
    /// By table, the places of the columns that hold a value which the question has.
    pub valued: HashMap<String, HashSet<usize>>,
}

impl Focus {
    pub fn on(question: &str) -> Self {
        let said = words::split(question);
        // `wifi` is the column `WiFi`, and `zip code` is `zipcode`.
        let glued = said.windows(2).map(<[String]>::concat);
        let stems = said
            .iter()
            .filter(|word| !words::is_filler(word))
            .cloned()
            .chain(glued);
        Self {
            stems: stems.map(|word| words::stem(&word)).collect(),
            valued: HashMap::new(),
        }
    }

    /// The stems of a name that the question has too.
    pub fn shared_with(&self, name: &str) -> Vec<String> {
        if self.stems.is_empty() {
            return Vec::new();
        }
        let said = words::split(name);
        let glued = said.windows(2).map(<[String]>::concat);
        let stems = said
            .iter()
            .cloned()
            .chain(glued)
            .map(|word| words::stem(&word));
        let mut shared: Vec<_> = stems.filter(|stem| self.stems.contains(stem)).collect();
        shared.sort_unstable();
        shared.dedup();
        shared
    }

    pub fn names_a_column_of(&self, table: &Table) -> bool {
        self.scores(table).iter().any(|score| *score > 0.0)
    }

    /// The places of at most `most` columns, in the table's order. Of a table that has more: its first few, its keys,
    /// and those that the question names. If it names none, the first.
    pub fn columns(&self, table: &Table, most: usize) -> Vec<usize> {
        let mut places: Vec<_> = (0..table.columns.len()).collect();
        if places.len() <= most {
            return places;
        }
        let mut scores = self.scores(table);
        let names_any = scores.iter().any(|score| *score > 0.0);
        for (at, (score, column)) in scores.iter_mut().zip(&table.columns).enumerate() {
            if at < LEADING_COLUMNS {
                *score = f64::INFINITY;
            } else if table.primary_key.contains(&column.name)
                || table
                    .foreign_keys
                    .iter()
                    .any(|key| key.columns.contains(&column.name))
            {
                *score += 1.0;
            }
        }
        places.retain(|&at| !names_any || scores[at] > 0.0);
        places.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        places.truncate(most);
        places.sort_unstable();
        places
    }

    /// A word counts for less, the more columns have it.
    fn scores(&self, table: &Table) -> Vec<f64> {
        let shared = table.columns.iter().map(|column| {
            let description = column.description.as_deref().unwrap_or_default();
            self.shared_with(&format!(
                "{} {description} {}",
                column.name,
                column.synonyms.join(" ")
            ))
        });
        let shared: Vec<_> = shared.collect();
        let mut holders = HashMap::<&str, f64>::new();
        for stem in shared.iter().flatten() {
            *holders.entry(stem).or_default() += 1.0;
        }
        let valued = self.valued.get(&table.name);
        let score = |(at, stems): (usize, &Vec<String>)| {
            let by_value = valued.filter(|places| places.contains(&at));
            let by_name: f64 = stems.iter().map(|stem| 1.0 / holders[stem.as_str()]).sum();
            by_name + by_value.map_or(0.0, |places| 1.0 / places.len() as f64)
        };
        shared.iter().enumerate().map(score).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_word_outweighs_a_common_one() {
        let names = [
            "id", "a", "b", "c", "total_x", "total_y", "total_z", "WiFi", "commutes",
        ];
        let table = crate::table("t", &names);
        let chosen = |question| Focus::on(question).columns(&table, 5);
        assert_eq!(chosen("total commute with wifi"), [0, 1, 2, 7, 8]);
        assert_eq!(chosen("the commute"), [0, 1, 2, 8]);
        assert_eq!(chosen("the weather"), [0, 1, 2, 3, 4]);
    }
}
