//! The warnings of the load that bear on a query.

use dabble_core::text::{mentions, visible};
use dabble_core::{Affects, Note, Table};
use dabble_store::load::Companion;

use crate::Catalog;

/// A folder may have hundreds of odd files.
const MAX_WARNINGS: usize = 5;

impl Catalog<'_> {
    /// What the load left out or could not decide, where the result of `sql` may depend on it.
    pub(super) fn load_warnings(&self, sql: &str) -> Vec<String> {
        let dataset = self.dataset();
        let mut warnings: Vec<_> = dataset
            .notes()
            .iter()
            .filter(|note| note.is_warning())
            .collect();
        if warnings.is_empty() {
            return Vec::new();
        }
        // A scratch table may have been made from any table, and may have renamed its columns.
        let scratch = self.sandbox.scratch_tables(self.cancel).unwrap_or_default();
        let reads_scratch = scratch.iter().any(|table| mentions(sql, &table.name));
        let read = self.tables_behind(sql);
        let tree = self.sandbox.parse(sql, self.cancel).ok();
        let reads_table = |note: &Note| read.iter().any(|table| table.name == note.about);
        warnings.retain(|note| match &note.affects {
            _ if reads_scratch => true,
            Some(Affects::Column(column)) => {
                reads_table(note)
                    && tree
                        .as_ref()
                        .is_none_or(|tree| tree.may_read_column(column))
            }
            Some(Affects::Source) => {
                let is_of_source = |table: &Table| table.source == note.about;
                // The table that was meant may be the one that is missing, or its whole source may be.
                read.is_empty()
                    || read.iter().copied().any(is_of_source)
                    || !dataset.tables().iter().any(is_of_source)
            }
            Some(Affects::Table) | None => reads_table(note),
        });

        let shown = warnings.iter().take(MAX_WARNINGS);
        let mut lines: Vec<_> = shown.map(|note| visible(&note.to_string(), &[])).collect();
        if warnings.len() > MAX_WARNINGS {
            let more = warnings.len() - MAX_WARNINGS;
            lines.push(format!(
                "the dataset's notes have {more} more such warnings"
            ));
        }
        lines
    }

    /// The dataset's tables whose rows a query may read.
    fn tables_behind(&self, sql: &str) -> Vec<&Table> {
        let is_read = |table: &&Table| {
            let by_file = format!("{}{}", table.name, Companion::ByFile.suffix());
            let family = self.family_of(&table.name);
            mentions(sql, &table.name)
                || mentions(sql, &by_file)
                || family.is_some_and(|family| mentions(sql, &family.table.name))
        };
        self.dataset().tables().iter().filter(is_read).collect()
    }
}
