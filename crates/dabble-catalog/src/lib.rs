//! What is in a dataset: profiles, table and value search, joins, and checks on results.
//! Internal to dabble: the `dabble` crate is the only stable API.

mod budget;
mod cache;
mod checks;
mod family;
mod focus;
mod grain;
mod helpers;
mod joins;
mod metrics;
mod overview;
mod profile;
mod search;
mod short_names;
mod values;
mod words;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

pub use checks::{Checked, Tie};
use dabble_core::text::{shorten, unknown, visible};
use dabble_core::{CancellationToken, Result, Table};
use dabble_sandbox::Sandbox;
use dabble_store::DatasetHandle;
pub use family::{Family, Member};
pub use grain::{Additivity, ColumnGrain, Flaw, Grain, Parent, Role, identified_noun};
pub use helpers::{HELPERS_GUIDE, definitions, extras};
pub use joins::{Cardinality, Join, Joins};
pub use metrics::{MetricSql, is_named_in};
pub use overview::BRIEF_COLUMNS;
pub use profile::{ColumnProfile, Frequent, Inner, Shape, ShapeKind, TableProfile};
pub use search::{Ranked, Ranking};
pub use short_names::ShortNames;
pub use values::{Likeness, Match, Matches};
pub use words::SearchTerms;

const LAKE_ROWS: u64 = 10_000;
/// The most columns that one query of ours reads. DuckDB's planning takes time by the square of their number.
const STACKED_COLUMNS: usize = 250;

/// A view of one sandbox's data. Making one costs nothing: each part is worked out when it is first asked for.
#[derive(Clone, Copy)]
pub struct Catalog<'a> {
    sandbox: &'a Sandbox,
    memo: &'a CatalogCache,
    cancel: &'a CancellationToken,
}

/// What a [`Catalog`] remembers between calls. It belongs to one dataset.
#[derive(Default)]
pub struct CatalogCache {
    families: OnceLock<family::Families>,
    profiles: Mutex<HashMap<String, Arc<TableProfile>>>,
    grains: Mutex<HashMap<String, Arc<Grain>>>,
    index: OnceLock<search::Index>,
    short_names: OnceLock<ShortNames>,
}

impl<'a> Catalog<'a> {
    pub fn new(
        sandbox: &'a Sandbox,
        memo: &'a CatalogCache,
        cancel: &'a CancellationToken,
    ) -> Self {
        Self {
            sandbox,
            memo,
            cancel,
        }
    }

    pub fn families(&self) -> &'a [Family] {
        &self.grouped().all
    }

    /// The family that has this name, as opposed to [`Self::family_of`].
    pub fn family(&self, name: &str) -> Option<&'a Family> {
        self.families()
            .iter()
            .find(|family| family.table.name.eq_ignore_ascii_case(name))
    }

    pub fn family_of(&self, member: &str) -> Option<&'a Family> {
        self.grouped().of(member)
    }

    /// The dataset's tables, with each family in place of its members, and without those that are avoided.
    pub fn entries(&self) -> Vec<&'a Table> {
        let alone = self
            .stored_tables()
            .into_iter()
            .filter(|table| self.family_of(&table.name).is_none());
        alone
            .chain(self.families().iter().map(|family| &family.table))
            .collect()
    }

    /// The dataset's own tables, without those that are avoided.
    pub fn stored_tables(&self) -> Vec<&'a Table> {
        self.dataset()
            .tables()
            .iter()
            .filter(|table| table.avoid.is_none())
            .collect()
    }

    fn is_avoided(&self, name: &str) -> bool {
        self.dataset()
            .table(name)
            .is_some_and(|table| table.avoid.is_some())
    }

    /// A table of the dataset, a family or a scratch table, by its name or its short name.
    pub fn table(&self, name: &str) -> Result<Table> {
        let name = name.trim().trim_matches('"');
        if let Some(table) = self.lasting(name) {
            return Ok(table.clone());
        }
        let scratch = self.sandbox.scratch_tables(self.cancel)?;
        if let Some(table) = scratch
            .iter()
            .find(|table| table.name.eq_ignore_ascii_case(name))
        {
            return Ok(table.clone());
        }
        if let Some(table) = self.hidden_by(name).and_then(|stored| self.lasting(stored)) {
            return Ok(table.clone());
        }
        let families = self.families().iter().map(|family| &family.table);
        let known = families.chain(self.stored_tables()).chain(&scratch);
        let names = self.short_names()?;
        Err(unknown(
            "table",
            name,
            known.map(|table| names.of(&table.name)),
        ))
    }

    /// A table or family of the dataset: one that never changes, so that what is learnt of it can be kept.
    fn lasting(&self, name: &str) -> Option<&'a Table> {
        self.dataset()
            .table(name)
            .or_else(|| self.family(name).map(|family| &family.table))
    }

    /// Names by position, since a table's name may be too long for a file's. A scratch table has no file.
    fn cache_file(&self, kind: &str, table: &Table) -> Option<String> {
        let families = self.families().iter().map(|family| &family.table);
        let mut lasting = self.dataset().tables().iter().chain(families);
        let at = lasting.position(|other| other.name == table.name)?;
        Some(format!("{kind}-{at}"))
    }

    fn dataset(&self) -> &'a DatasetHandle {
        self.sandbox.dataset()
    }

    fn grouped(&self) -> &'a family::Families {
        self.memo
            .families
            .get_or_init(|| family::Families::among(self.dataset().tables()))
    }

    /// What to read to learn about a table, and its rows. Of a family, that is at most `members` of them; of a table in
    /// a lake, where reading costs, its first rows.
    fn specimen(&self, table: &Table, members: usize) -> (String, u64) {
        let name = dabble_core::sql::ident(&table.name);
        match self.family(&table.name) {
            Some(family) => family.specimen(members),
            None if self.dataset().link(&table.name).is_some() => (
                format!("(FROM {name} LIMIT {LAKE_ROWS})"),
                table.rows.min(LAKE_ROWS),
            ),
            None => (name, table.rows),
        }
    }
}

fn text(cell: &serde_json::Value) -> &str {
    cell.as_str().unwrap_or_default()
}

/// A count in a result of our own; NULL is none.
fn number(cell: &serde_json::Value) -> u64 {
    cell.as_u64().unwrap_or_default()
}

/// Never rounded to 0% or 100% unless it is that.
fn percent(share: f64) -> String {
    match share {
        _ if share > 0.0 && share < 0.01 => "<1%".to_owned(),
        _ if share > 0.99 && share < 1.0 => ">99%".to_owned(),
        _ => format!("{:.0}%", share * 100.0),
    }
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// On one short line.
fn displayed(text: &str, most: usize) -> String {
    visible(&shorten(text, most), &[])
}

/// A value as an SQL literal on one short line, for people and models to read.
fn quoted(value: &str, most: usize) -> String {
    dabble_core::sql::literal(&displayed(value, most))
}

#[cfg(test)]
fn table(name: &str, columns: &[&str]) -> Table {
    let column = |spec: &&str| {
        let (name, data_type) = spec.split_once(':').unwrap_or((spec, "VARCHAR"));
        dabble_core::Column::new(name, data_type)
    };
    Table {
        name: name.to_owned(),
        source: "db".to_owned(),
        columns: columns.iter().map(column).collect(),
        ..Table::default()
    }
}
