//! The short text values of a dataset, so that a question can be traced to the tables that hold them.

use std::collections::BTreeSet;
use std::time::Duration;

use dabble_core::sql::ident;
use dabble_core::{Column, DataType, Result, Table};
use serde::{Deserialize, Serialize};

use super::score::MAX_WORDS;
use crate::budget::Budget;
use crate::{Catalog, STACKED_COLUMNS, cache, number, words};

const CACHE: &str = "values";
const PATIENCE: Duration = Duration::from_secs(10);
const ROWS: usize = 10_000;
const MAX_PER_COLUMN: usize = 2_000;
const MAX_VALUES: usize = 300_000;
const BATCH: usize = 50;
const LONGEST_PHRASE: usize = 5;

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
            table.rows > 0 && !is_repeat && table.columns.iter().any(has_words)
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
                    .filter(|column| has_words(column))
                    .count()
            })
            .sum();
        let per_column = (MAX_VALUES / columns.max(1)).clamp(10, MAX_PER_COLUMN);

        let budget = Budget::new(*catalog, PATIENCE);
        let mut lines = BTreeSet::new();
        let scans: Vec<_> = tables
            .iter()
            .flat_map(|(at, table)| scans(*at, table))
            .collect();
        let mut scans = scans.into_iter().peekable();
        while scans.peek().is_some() {
            let mut width = 0;
            let batch = std::iter::from_fn(|| {
                let (columns, scan) = scans.next_if(|_| width < STACKED_COLUMNS)?;
                width += columns;
                Some(scan)
            });
            let cells: Vec<_> = batch.take(BATCH).collect();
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

    /// The words and phrases of a question that are whole cells, each with the tables and columns that hold it.
    pub fn phrases_of(&self, question: &str) -> Vec<(String, Vec<(usize, usize)>)> {
        let plain: Vec<_> = words::plain(question).into_iter().take(MAX_WORDS).collect();
        let phrases = (1..=LONGEST_PHRASE).flat_map(|length| plain.windows(length));
        let held = phrases.map(|words| words.join(" ")).map(|phrase| {
            let singular = phrase
                .strip_suffix('s')
                .map(|singular| self.holding(singular));
            let places = [self.holding(&phrase), singular.unwrap_or_default()].concat();
            (phrase, places)
        });
        held.filter(|(_, places)| !places.is_empty()).collect()
    }

    /// The positions of the tables and columns that have a cell of exactly these words.
    fn holding(&self, phrase: &str) -> Vec<(usize, usize)> {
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

fn has_words(column: &Column) -> bool {
    column.is_text() || is_structured(column)
}

fn is_structured(column: &Column) -> bool {
    matches!(column.data_type, DataType::Json | DataType::Nested(_))
}

/// Queries for a table's position `t`, a column's `c` and a value `v`, each with the number of columns that it reads.
/// The values of a list or an object are the strings inside it, keys too.
fn scans(at: usize, table: &Table) -> Vec<(usize, String)> {
    let name = ident(&table.name);
    let columns = table.columns.iter().enumerate();
    let (structured, plain): (Vec<_>, Vec<_>) = columns
        .filter(|(_, column)| has_words(column))
        .partition(|(_, column)| is_structured(column));
    let stacked = |columns: &[(usize, &Column)], cell: &dyn Fn(String) -> String, rows: usize| {
        let positions: Vec<_> = columns.iter().map(|(at, _)| at.to_string()).collect();
        let names: Vec<_> = columns
            .iter()
            .map(|(_, column)| ident(&column.name))
            .collect();
        let cells: Vec<_> = names.iter().cloned().map(cell).collect();
        format!(
            "SELECT {at} AS t, unnest([{}]) AS c, unnest([{}]) AS v FROM (SELECT {} FROM {name} LIMIT {rows})",
            positions.join(", "),
            cells.join(", "),
            names.join(", "),
        )
    };
    let plain = plain.chunks(STACKED_COLUMNS).map(|columns| {
        (
            columns.len(),
            stacked(columns, &|name| format!("{name}::VARCHAR"), ROWS),
        )
    });
    let structured = structured.chunks(STACKED_COLUMNS).map(|columns| {
        let cells = stacked(
            columns,
            &|name| format!("left(to_json({name})::VARCHAR, 2000)"),
            ROWS / 10,
        );
        let strings = r#"unnest(regexp_extract_all(v, '"((?:[^"\\]|\\.)*)"', 1))"#;
        (
            columns.len(),
            format!("SELECT t, c, {strings} AS v FROM ({cells})"),
        )
    });
    plain.chain(structured).collect()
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
