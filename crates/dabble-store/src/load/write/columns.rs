//! What all the pieces of a table have shown of its columns.

use std::collections::HashMap;

use dabble_core::text::count;

use super::batch::Batch;
use super::rows::Rows;
use crate::load::{ColumnType, Evidence, names};

/// The columns' names in the database, and their types.
pub type Schema = Vec<(String, ColumnType)>;

#[derive(Default)]
pub(in crate::load) struct Columns {
    all: Vec<Column>,
    /// By the name in the source, which several columns may have.
    places: HashMap<String, Vec<usize>>,
}

struct Column {
    name: String,
    declared: Option<ColumnType>,
    seen: Seen,
}

#[derive(Default, Clone)]
pub(super) struct Seen {
    pub evidence: Evidence,
    /// Values whose invalid UTF-8 was replaced.
    pub repaired: u64,
}

/// Where the columns of one piece are in the table.
#[derive(Default)]
pub(super) struct PieceColumns {
    places: Vec<usize>,
    uses: HashMap<String, usize>,
}

impl Columns {
    /// Takes in what the rows show, and returns them with their columns in the table's order.
    pub(super) fn add(&mut self, rows: Rows, piece: &mut PieceColumns) -> Batch {
        for (name, declared) in rows.added {
            let places = self.places.entry(name.clone()).or_default();
            let uses = piece.uses.entry(name.clone()).or_default();
            if places.len() == *uses {
                places.push(self.all.len());
                self.all.push(Column {
                    name,
                    declared,
                    seen: Seen::default(),
                });
            }
            piece.places.push(places[*uses]);
            *uses += 1;
        }
        for (seen, place) in rows.seen.iter().zip(&piece.places) {
            let known = &mut self.all[*place].seen;
            known.evidence.merge(&seen.evidence);
            known.repaired += seen.repaired;
        }
        let mut batch = rows.batch;
        batch.arrange(&piece.places);
        batch
    }

    pub(super) fn fill_if_empty(&mut self, name: String) {
        if self.is_empty() {
            self.places.insert(name.clone(), vec![0]);
            self.all.push(Column {
                name,
                declared: None,
                seen: Seen::default(),
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(super) fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.all.iter().map(|column| &column.seen.evidence)
    }

    pub fn types(&self) -> impl Iterator<Item = ColumnType> {
        self.all
            .iter()
            .map(|column| column.seen.evidence.decide(column.declared.as_ref()))
    }

    pub fn schema(&self) -> Schema {
        self.names().0.into_iter().zip(self.types()).collect()
    }

    /// The columns that could not keep their names: the source's name, then ours.
    pub fn renamed(&self) -> Vec<(String, String)> {
        let originals = self.all.iter().map(|column| column.name.clone());
        let pairs = originals.zip(self.names().0);
        pairs.filter(|(from, to)| from != to).collect()
    }

    pub fn notes(&self) -> Vec<String> {
        let (names, mut notes) = self.names();
        for (column, name) in self.all.iter().zip(names) {
            if let Some(why) = column.seen.evidence.explain(column.declared.as_ref()) {
                notes.push(format!("column {name} {why}"));
            }
            if column.seen.repaired > 0 {
                let values = count(column.seen.repaired, "value");
                notes.push(format!(
                    "column {name} has {values} whose invalid UTF-8 was replaced"
                ));
            }
            if name.contains(char::REPLACEMENT_CHARACTER) {
                notes.push(format!(
                    "the name of column {name} has a character that was not valid UTF-8"
                ));
            }
        }
        notes
    }

    fn names(&self) -> (Vec<String>, Vec<String>) {
        let originals: Vec<_> = self.all.iter().map(|column| column.name.clone()).collect();
        names::columns(&originals)
    }
}
