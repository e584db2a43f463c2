//! The short text values of a dataset, so that a question can be traced to the tables that hold them.

use std::collections::BTreeSet;
use std::time::Duration;

use dabble_core::sql::ident;
use dabble_core::{Result, Table};
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::{Catalog, cache, number, words};

const CACHE: &str = "values";
const PATIENCE: Duration = Duration::from_secs(10);
const ROWS: usize = 10_000;
const MAX_PER_COLUMN: usize = 2_000;
const MAX_VALUES: usize = 300_000;
const BATCH: usize = 50;
pub(super) const LONGEST_PHRASE: usize = 5;

/// Sorted lines of a value's words, a tab, its table's position, a tab, and its column's. One string loads quickly.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Cells(String);

impl Cells {
    pub fn of(catalog: &Catalog<'_>) -> Result<Self> {
        if let Some(known) = cache::read(catalog.dataset(), CACHE) {
            return Ok(known);
        }
        let is_read = |table: &Table| {
            let is_repeat = catalog.family_of(&table.name).is_some_and(|family| {
                family
                    .members
                    .iter()
                    .take(20)
                    .all(|member| member.table != table.name)
            });
            table.rows > 0 && !is_repeat && table.columns.iter().any(|column| column.is_text())
        };
        let tables: Vec<_> = catalog
            .dataset()
            .tables()
            .iter()
            .enumerate()
            .filter(|(_, table)| is_read(table))
            .collect();
        let columns: usize = tables
            .iter()
            .map(|(_, table)| {
                table
                    .columns
                    .iter()
                    .filter(|column| column.is_text())
                    .count()
            })
            .sum();
        let per_column = (MAX_VALUES / columns.max(1)).clamp(10, MAX_PER_COLUMN);

        let budget = Budget::new(*catalog, PATIENCE);
        let mut lines = BTreeSet::new();
        for batch in tables.chunks(BATCH) {
            let cells: Vec<_> = batch.iter().map(|(at, table)| cells(*at, table)).collect();
            let sql = format!(
                "SELECT t, c, min_by(v, (hash(v) >> 32)::BIGINT - (n << 32), {per_column})
                 FROM (SELECT t, c, v, count(*) AS n FROM ({}) WHERE strlen(v) BETWEEN 2 AND 50 GROUP BY ALL)
                 WHERE regexp_matches(v, '\\pL\\pL') GROUP BY ALL",
                cells.join(" UNION ALL "),
            );
            for row in budget.rows(&sql).unwrap_or_default().rows {
                let phrases = row[2]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|value| value.as_str())
                    .map(words::plain);
                let phrases = phrases.filter(|words| {
                    words.len() <= LONGEST_PHRASE
                        && !words.iter().all(|word| words::is_filler(word))
                });
                lines.extend(phrases.map(|words| {
                    format!(
                        "{}\t{}\t{}\n",
                        words.join(" "),
                        number(&row[0]),
                        number(&row[1])
                    )
                }));
            }
        }
        budget.finish()?;
        let cells = Self(lines.into_iter().collect());
        cache::write(catalog.dataset(), CACHE, &cells);
        Ok(cells)
    }

    /// The positions of the tables and columns that have a cell of exactly these words.
    pub fn holding(&self, phrase: &str) -> Vec<(usize, usize)> {
        let text = self.0.as_bytes();
        let start = format!("{phrase}\t");
        let line_start = |at: usize| {
            text[..at]
                .iter()
                .rposition(|byte| *byte == b'\n')
                .map_or(0, |end| end + 1)
        };
        let mut low = 0;
        let mut high = text.len();
        while low < high {
            let middle = low.midpoint(high);
            if &text[line_start(middle)..] < start.as_bytes() {
                low = middle + 1
            } else {
                high = middle
            }
        }
        let places = self
            .0
            .get(low..)
            .unwrap_or_default()
            .lines()
            .map_while(|line| line.strip_prefix(&start)?.split_once('\t'));
        places
            .filter_map(|(table, column)| table.parse().ok().zip(column.parse().ok()))
            .collect()
    }
}

fn cells(at: usize, table: &Table) -> String {
    let text = table
        .columns
        .iter()
        .enumerate()
        .filter(|(_, column)| column.is_text());
    let (positions, cells): (Vec<_>, Vec<_>) = text
        .map(|(at, column)| (at.to_string(), format!("{}::VARCHAR", ident(&column.name))))
        .unzip();
    let positions = positions.join(", ");
    let cells = cells.join(", ");
    let table = ident(&table.name);
    format!(
        "SELECT {at} AS t, unnest([{positions}]) AS c, unnest([{cells}]) AS v FROM (FROM {table} LIMIT {ROWS})"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_values_are_found() {
        let cells =
            Cells("brno\t0\t1\nnew\t4\t0\nnew york\t1\t2\nnew york\t3\t0\nžďár\t2\t2\n".to_owned());
        assert_eq!(cells.holding("new york"), [(1, 2), (3, 0)]);
        assert_eq!(
            [
                cells.holding("brno"),
                cells.holding("new"),
                cells.holding("žďár")
            ],
            [[(0, 1)], [(4, 0)], [(2, 2)]]
        );
        assert!(
            ["york", "a", "我"]
                .iter()
                .all(|phrase| cells.holding(phrase).is_empty())
        );
    }
}
