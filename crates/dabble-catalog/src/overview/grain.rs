//! What a table's grain says that its profile does not.

use std::time::Duration;

use dabble_core::text::{count, some_of};
use dabble_core::{Table, sql};

use crate::budget::Budget;
use crate::{Additivity, Catalog, Flaw, Grain, Role, displayed, quoted};

const PATIENCE: Duration = Duration::from_secs(1);
const MAX_COLUMNS: usize = 6;

impl Catalog<'_> {
    /// A line on what would mislead a count or a sum. Empty for a table with a plain key and no flaws.
    pub fn describe_grain(&self, table: &Table) -> String {
        let Ok(grain) = self.grain_within(table, Budget::new(*self, PATIENCE)) else {
            return String::new();
        };
        let mut facts = facts(table, &grain);
        facts.extend(self.near_duplicates(table, &grain, Budget::new(*self, PATIENCE)));
        if facts.is_empty() {
            return String::new();
        }
        format!("  Rows: {}\n", displayed(&facts.join("; "), 600))
    }
}

fn facts(table: &Table, grain: &Grain) -> Vec<String> {
    let name = |at: &usize| sql::name(&table.columns[*at].name);
    let mut facts = Vec::new();
    if grain.key.len() > 1 && table.primary_key.is_empty() {
        facts.push(format!(
            "one for each {}",
            Vec::from_iter(grain.key.iter().map(name)).join(" and ")
        ));
    }
    for parent in &grain.parents {
        let measures = parent
            .columns
            .iter()
            .filter(|at| matches!(grain.columns[**at].role, Role::Measure(_)));
        let measures: Vec<_> = measures.map(name).collect();
        if !measures.is_empty() {
            facts.push(format!(
                "every row of one {} repeats its {}",
                name(&parent.key),
                some_of(&measures, MAX_COLUMNS)
            ));
        }
    }
    let stocks = (0..grain.columns.len())
        .filter(|at| grain.columns[*at].role == Role::Measure(Additivity::AtOneTime));
    let stocks: Vec<_> = stocks.map(|at| name(&at)).collect();
    if let Some(time) = grain.time().filter(|_| !stocks.is_empty()) {
        facts.push(format!(
            "add up {} only within one {}",
            some_of(&stocks, MAX_COLUMNS),
            name(&time)
        ));
    }
    facts.extend(grain.flaws.iter().map(|flaw| match flaw {
        Flaw::DuplicateRows { rows } => format!("{} in every column", count(*rows, "duplicate")),
        Flaw::MissingCode { column, code, .. } => {
            format!("{code} in {} probably means missing", name(column))
        }
        Flaw::SoftDeleted { is_live, rows, .. } => {
            format!("{} marked deleted (keep {is_live})", count(*rows, "row"))
        }
        Flaw::Placeholder { column, value, .. } => {
            format!("{} in {} may mean missing", quoted(value, 40), name(column))
        }
    }));
    facts
}
