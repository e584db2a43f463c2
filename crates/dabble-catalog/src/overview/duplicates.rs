//! Whether a table seems to hold one thing several times, in different spellings.

use dabble_core::sql::ident;
use dabble_core::text::{count, thousands};
use dabble_core::{Column, Table};
use dabble_match::{MAX_COLUMNS, Records, is_name, is_worth_comparing};
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::{Catalog, ColumnGrain, Flaw, Grain, Role, cache, text};

/// The rows that are tried. They are the first by name, since a random sample would have few pairs.
const ROWS: u64 = 1_000;
const CELL_CHARACTERS: usize = 100;
/// Where names repeat more, a row is an event of the named thing, and not the thing.
const MIN_DISTINCT_SHARE: f64 = 0.5;
/// Fewer duplicates may be namesakes.
const MIN_SHARE: f64 = 0.02;
const MIN_DUPLICATES: u64 = 2;

#[derive(Default, Serialize, Deserialize)]
struct Tried {
    rows: u64,
    duplicates: u64,
}

impl Catalog<'_> {
    /// Says so, if it does.
    pub(super) fn near_duplicates(
        &self,
        table: &Table,
        grain: &Grain,
        budget: Budget<'_>,
    ) -> Option<String> {
        let file = self.cache_file("duplicates", table);
        let stored = file
            .as_ref()
            .and_then(|file| cache::read(self.dataset(), file));
        let Tried { rows, duplicates } = stored.or_else(|| {
            let tried = self.try_matching(table, grain, budget)?;
            file.iter()
                .for_each(|file| cache::write(self.dataset(), file, &tried));
            Some(tried)
        })?;
        (duplicates >= MIN_DUPLICATES && duplicates as f64 >= MIN_SHARE * rows as f64).then(|| {
            format!(
                "{} of {} tried seem to be duplicates of others, perhaps spelled otherwise \
                (match_rows finds them)",
                thousands(duplicates),
                count(rows, "row")
            )
        })
    }

    /// `None` if the time ran out.
    fn try_matching(&self, table: &Table, grain: &Grain, budget: Budget<'_>) -> Option<Tried> {
        let described = || table.columns.iter().zip(&grain.columns);
        let is_own_key = |column: &Column| matches!(grain.key[..], [key] if table.columns[key] == *column && !column.is_text());
        let compared = table
            .columns
            .iter()
            .filter(|column| is_worth_comparing(column) && !is_own_key(column));
        let compared = Vec::from_iter(compared.take(MAX_COLUMNS).cloned());
        let is_wording = |(column, facts): &(&Column, &ColumnGrain)| {
            column.is_text() && facts.role == Role::Dimension && compared.contains(column)
        };
        let texts = Vec::from_iter(described().filter(is_wording));
        let names = Vec::from_iter(texts.iter().copied().filter(|(column, _)| is_name(column)));
        let varies = |columns: &[(&Column, &ColumnGrain)]| {
            let combinations: f64 = columns
                .iter()
                .map(|(_, facts)| facts.distinct as f64)
                .product();
            !columns.is_empty() && combinations >= MIN_DISTINCT_SHARE * table.rows as f64
        };
        let most_varied = Vec::from_iter(
            texts
                .iter()
                .copied()
                .max_by_key(|(_, facts)| facts.distinct),
        );
        let names = if varies(&names) { names } else { most_varied };
        let is_whole =
            self.family(&table.name).is_none() && self.dataset().link(&table.name).is_none();
        if !is_whole || table.derived || !varies(&names) {
            return Some(Tried::default());
        }
        let cells = compared
            .iter()
            .map(|column| format!("left({}::VARCHAR, {CELL_CHARACTERS})", ident(&column.name)));
        let name = ident(&names.iter().max_by_key(|(_, facts)| facts.distinct)?.0.name);
        // Rows that are the same in every column have a line of their own.
        let has_copies = grain
            .flaws
            .iter()
            .any(|flaw| matches!(flaw, Flaw::DuplicateRows { .. }));
        let rows = budget.rows(&format!(
            "SELECT {} FROM (SELECT {} * FROM {} WHERE trim({name}) <> '' ORDER BY \
             lower(trim({name})) LIMIT {ROWS}) ORDER BY ALL",
            Vec::from_iter(cells).join(", "),
            if has_copies { "DISTINCT" } else { "" },
            ident(&table.name)
        ))?;
        let cells = Vec::from_iter(
            rows.rows
                .iter()
                .map(|row| Vec::from_iter(row.iter().map(text))),
        );
        let mut records = Records::new(&compared, &cells);
        cells
            .iter()
            .for_each(|row| records.push(row.iter().copied().map(Some)));
        let matches = records.find_matches(self.cancel).ok()?;
        // Rows that share a name and little else are events, or namesakes.
        let duplicates = if matches.unsteady.is_empty() && !records.name_columns().is_empty() {
            matches.duplicates()
        } else {
            0
        };
        Some(Tried {
            rows: rows.total,
            duplicates: duplicates as u64,
        })
    }
}
