//! An export of order lines has no table of orders, but its grain shows them. Each such parent becomes a table that the
//! lines join, so that orders are counted, and their fees added, by the same rules as in a database.

use dabble_catalog::{Grain, Parent, identified_noun};
use dabble_core::Table;

use super::{ColumnId, Schema, TableId};
use crate::words::{plural, stems};

impl Schema {
    pub(super) fn add_parents(&mut self, host: TableId, grain: &Grain) {
        let mut parents: Vec<_> = grain.parents.iter().collect();
        // A customer's town is the same within each order too. The smaller parent comes last, and takes the column.
        parents.sort_by_key(|parent| std::cmp::Reverse(parent.count));
        let added: Vec<_> = parents
            .into_iter()
            .filter_map(|parent| self.add_parent(host, parent))
            .collect();
        for &table in &added {
            for id in self.all_columns(table) {
                let stored = self
                    .all_columns(host)
                    .find(|stored| self.column(*stored).name == self.column(id).name);
                self.facts[table].columns[id.index].home =
                    stored.map_or(id, |stored| self.home_of(stored));
            }
        }
        let mut joins = std::mem::take(&mut self.joins);
        joins.add_embedded(self, host, &added);
        self.joins = joins;
    }

    fn add_parent(&mut self, host: TableId, parent: &Parent) -> Option<TableId> {
        let stored = |index| ColumnId { table: host, index };
        let key = &self.column(stored(parent.key)).name;
        let noun = stems(&identified_noun(key).map_or_else(|| key.clone(), |noun| noun.join(" ")));
        let noun = if noun.is_empty() {
            stems(&self.noun(host))
        } else {
            noun
        };
        if !self.is_a_thing(host, parent, &noun) {
            return None;
        }
        let indexes: Vec<_> = [parent.key]
            .into_iter()
            .chain(parent.columns.iter().copied())
            .collect();
        let wanted = plural(&noun.join("_"));
        let is_taken = self
            .tables
            .iter()
            .any(|table| table.name.eq_ignore_ascii_case(&wanted));
        let table = Table {
            name: if is_taken {
                format!("distinct_{wanted}")
            } else {
                wanted
            },
            rows: parent.count,
            columns: indexes
                .iter()
                .map(|index| self.column(stored(*index)).clone())
                .collect(),
            description: Some(noun.join(" ")),
            ..Table::default()
        };
        let grains = indexes
            .iter()
            .map(|index| self.grain(stored(*index)).clone())
            .collect();
        let table = self.add_table(table, grains, Some(0), Some(host));
        for (index, stored) in indexes.into_iter().enumerate() {
            self.facts[host].columns[stored].home = ColumnId { table, index };
        }
        Some(table)
    }

    /// Whether people would count the values of a parent's key, when they name its noun.
    fn is_a_thing(&self, host: TableId, parent: &Parent, noun: &[String]) -> bool {
        let stored = |index| ColumnId { table: host, index };
        let key = stored(parent.key);
        // Its amounts would otherwise be added up once for each row.
        if parent
            .columns
            .iter()
            .any(|index| self.is_measure(stored(*index)))
        {
            return true;
        }
        // A postcode identifies nothing that people count, and a real table is the better source.
        if self.is_called(key, "code")
            || self.joins.leads_from(host, &self.column(key).name)
            || self.has_table_for(noun, host)
        {
            return false;
        }
        // In a table of flights or rooms, one number serves many. In one of orders, an order's lines share its date.
        let own_noun = self
            .key(host)
            .and_then(|key| identified_noun(&self.column(key).name));
        let is_namesake = self.own_words(host).ends_with(noun);
        let is_event = parent
            .columns
            .iter()
            .any(|index| self.is_date(stored(*index)));
        own_noun.is_none_or(|own| stems(&own.join(" ")) != noun)
            && (!is_namesake || is_event || self.is_called(key, "id"))
    }

    /// Whether a table has the name of a parent that its rows repeat, as an `orders.csv` with a row for each line has.
    pub(super) fn is_named_for_parent(&self, table: TableId) -> bool {
        let own = self.own_words(table);
        (0..self.tables.len()).any(|parent| {
            self.host(parent) == Some(table) && own.ends_with(&stems(&self.noun(parent)))
        })
    }
}
