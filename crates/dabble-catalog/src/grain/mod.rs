//! What one row of a table is, what each column is for, and what is amiss.

mod flaws;
mod keys;
mod roles;

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use dabble_core::value::calendar::take_date;
use dabble_core::{Column, Result, Table};
pub use flaws::Flaw;
pub(crate) use flaws::{is_placeholder, marks_deletion};
pub use roles::{Additivity, Role, identified_noun};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::budget::Budget;
use crate::{Catalog, ColumnProfile, cache};

const PATIENCE: Duration = Duration::from_secs(20);
const MIN_MONTHS: usize = 4;

/// Columns are given by their positions.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Grain {
    /// The columns that tell rows apart, repeated rows aside. Empty if none do.
    pub key: Vec<usize>,
    /// One for each column.
    pub columns: Vec<ColumnGrain>,
    pub parents: Vec<Parent>,
    pub flaws: Vec<Flaw>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ColumnGrain {
    pub role: Role,
    /// How many values it has, roughly.
    pub distinct: u64,
    pub has_nulls: bool,
    /// For numbers and dates, as a profile has them.
    pub min: Value,
    pub max: Value,
    /// All of its values, if it is text and they are few.
    pub values: Vec<String>,
    /// Whether it is a time that names only months: as their first days, or as text such as `2024-03`.
    pub is_monthly: bool,
    /// Whether all this is known only of a remote table's first rows.
    #[serde(skip)]
    pub is_partial: bool,
}

/// A thing that several rows belong to and repeat, as the lines of an order repeat its date.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Parent {
    pub key: usize,
    /// Those that are the same in all rows of one parent. A measure is among them only if it counts once for each.
    pub columns: Vec<usize>,
    pub count: u64,
}

impl ColumnGrain {
    /// `values` are some of the column's distinct values.
    fn measured(
        table: &Table,
        column: &Column,
        profile: &ColumnProfile,
        values: &[String],
    ) -> Self {
        let mut grain = Self {
            distinct: profile.distinct,
            has_nulls: profile.nulls > 0,
            min: profile.min.clone(),
            max: profile.max.clone(),
            ..Self::of(roles::of(table, column, Some(profile)))
        };
        let first_day = |value: &String| {
            let date = if column.is_text() {
                format!("{value}-01")
            } else {
                value.replace(" 00:00:00", "")
            };
            take_date(&date)
                .is_some_and(|(_, rest)| rest.is_empty() && date.ends_with("-01"))
                .then_some(date)
        };
        let months: Option<Vec<_>> = values.iter().map(first_day).collect();
        // Fewer may be first days by chance, or years such as 2011-12.
        match months.filter(|months| {
            months.len() >= MIN_MONTHS
                && (column.is_moment() || months.len() as u64 == profile.distinct)
        }) {
            Some(months) => {
                (grain.role, grain.is_monthly) = (Role::Time, true);
                (grain.min, grain.max) = (
                    months.iter().min().cloned().into(),
                    months.iter().max().cloned().into(),
                );
            }
            None if column.is_text() && profile.distinct <= roles::FEW_VALUES => {
                grain.values = values.to_vec()
            }
            None => {}
        }
        grain
    }
    /// Of a column whose values have not been looked at.
    pub fn of(role: Role) -> Self {
        Self {
            role,
            distinct: 0,
            has_nulls: true,
            min: Value::Null,
            max: Value::Null,
            values: Vec::new(),
            is_monthly: false,
            is_partial: false,
        }
    }

    pub fn may_have_nulls(&self) -> bool {
        self.has_nulls || self.is_partial
    }
}

impl Grain {
    /// What names, types and declared keys show, with no look at the rows.
    pub fn declared(table: &Table) -> Self {
        let position = |name: &String| table.columns.iter().position(|column| column.name == *name);
        let columns = table
            .columns
            .iter()
            .map(|column| ColumnGrain::of(roles::of(table, column, None)));
        Self {
            key: table.primary_key.iter().filter_map(position).collect(),
            columns: columns.collect(),
            ..Self::default()
        }
    }

    /// The first column of times.
    pub fn time(&self) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.role == Role::Time)
    }

    /// Where each row is one subscription, their MRR adds up. Where rows are snapshots, it does not.
    fn mark_stocks(&mut self, table: &Table) {
        let names_things = |key: &usize| {
            self.columns[*key].role != Role::Time
                && !table.columns[*key].name.eq_ignore_ascii_case("id")
        };
        let Some(time) = self
            .time()
            .filter(|_| !matches!(&self.key[..], [key] if names_things(key)))
        else {
            return;
        };
        // A bare `id` may number things or snapshots. Snapshots share their dates.
        if self.key.len() == 1 && self.key != [time] && self.columns[time].distinct * 2 > table.rows
        {
            return;
        }
        for (facts, column) in self.columns.iter_mut().zip(&table.columns) {
            if matches!(
                facts.role,
                Role::Measure(Additivity::Adds | Additivity::Unknown)
            ) && roles::is_stock(column)
            {
                facts.role = Role::Measure(Additivity::AtOneTime);
            }
        }
    }

    /// The parent that a column describes: of several, the one with the fewest instances.
    pub fn parent_of(&self, column: usize) -> Option<&Parent> {
        let owners = self
            .parents
            .iter()
            .filter(|parent| parent.columns.contains(&column));
        owners.min_by_key(|parent| parent.count)
    }
}

impl Catalog<'_> {
    pub fn grain(&self, table: &Table) -> Result<Arc<Grain>> {
        self.grain_within(table, Budget::new(*self, PATIENCE))
    }

    /// What the time does not reach is left out, and such a grain is not kept.
    pub(crate) fn grain_within(&self, table: &Table, budget: Budget<'_>) -> Result<Arc<Grain>> {
        let known = || {
            self.memo
                .grains
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if let Some(grain) = known().get(&table.name) {
            return Ok(Arc::clone(grain));
        }
        let file = self.cache_file("grain", table);
        let stored = file
            .as_ref()
            .and_then(|file| cache::read::<Grain>(self.dataset(), file));
        let stored = stored.filter(|grain| grain.columns.len() == table.columns.len());
        let is_new = stored.is_none();
        let grain = Arc::new(stored.map_or_else(|| self.measure_grain(table, budget), Ok)?);
        budget.finish()?;
        if let Some(file) = file.filter(|_| !is_new || !budget.is_spent()) {
            if is_new {
                cache::write(self.dataset(), &file, &*grain);
            }
            known().insert(table.name.clone(), Arc::clone(&grain));
        }
        Ok(grain)
    }

    fn measure_grain(&self, table: &Table, budget: Budget<'_>) -> Result<Grain> {
        let profile = self.profile(table)?;
        let measured = table
            .columns
            .iter()
            .zip(&profile.columns)
            .zip(&profile.values);
        let columns = measured.map(|((column, profile), values)| {
            ColumnGrain::measured(table, column, profile, values)
        });
        let mut grain = Grain {
            columns: columns.collect(),
            ..Grain::declared(table)
        };
        // A key or a flaw is a claim about every row, so a table that is only sampled gets none.
        let is_whole =
            self.family(&table.name).is_none() && self.dataset().link(&table.name).is_none();
        if table.rows > 0 && is_whole {
            keys::find(table, &mut grain, budget);
            let flaws = flaws::of_columns(table, &profile, &grain, budget);
            grain.flaws.extend(flaws);
        }
        grain.mark_stocks(table);
        Ok(grain)
    }
}
