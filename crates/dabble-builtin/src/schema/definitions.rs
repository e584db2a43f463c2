//! A project's metrics and its fiscal year, as columns that the grammar can name like any other.

use dabble_catalog::{Additivity, Role};
use dabble_core::Column;
use dabble_core::knowledge::Metric;

use super::{ColumnId, Formula, Schema, TableId};
use crate::periods::Unit;
use crate::words::{is_among, stems};

/// A metric whose name has only these words is what "revenue" and its kin mean.
const REVENUE: &str = "revenue sale turnover";
const QUALIFIERS: &str = "net gross total";

impl Schema {
    /// A metric is its own total, so to the grammar each is an amount that adds up.
    pub(super) fn add_metrics(&mut self, metrics: &[Metric]) {
        for metric in metrics {
            let Some(table) = self
                .stored_tables()
                .find(|table| self.tables[*table].name == metric.table)
            else {
                continue;
            };
            let column = Column {
                synonyms: metric.synonyms.clone(),
                ..Column::new(&metric.name, "DOUBLE")
            };
            self.add_formula(
                table,
                column,
                Formula::Metric(self.metrics.len()),
                Role::Measure(Additivity::Adds),
            );
            self.metrics.push(metric.clone());
        }
    }

    /// For each table with one date of its own, unless it stores its fiscal periods.
    pub(super) fn add_fiscal_periods(&mut self) {
        for table in (0..self.tables.len())
            .filter(|_| self.fiscal_year.is_some())
            .collect::<Vec<_>>()
        {
            let is_stored = self
                .columns(table)
                .any(|id| self.is_called(id, "fiscal fy"));
            if let [date] = self.main_times(table)[..]
                && self.is_date(date)
                && !is_stored
            {
                for unit in [Unit::Year, Unit::Quarter] {
                    let synonyms = [format!("financial {}", unit.name())].into_iter();
                    let column = Column {
                        synonyms: synonyms
                            .chain((unit == Unit::Year).then(|| "fy".to_owned()))
                            .collect(),
                        ..Column::new(format!("fiscal {}", unit.name()), "VARCHAR")
                    };
                    self.add_formula(
                        table,
                        column,
                        Formula::Fiscal { date, unit },
                        Role::Dimension,
                    );
                }
            }
        }
    }

    pub fn fiscal_column(&self, date: ColumnId, unit: Unit) -> Option<ColumnId> {
        self.columns(date.table)
            .find(|id| self.formula(*id) == Some(Formula::Fiscal { date, unit }))
    }

    pub fn metric(&self, id: ColumnId) -> Option<&Metric> {
        match self.formula(id)? {
            Formula::Metric(at) => Some(&self.metrics[at]),
            _ => None,
        }
    }

    /// The metric that has a table's own name and counts its rows, such as `orders` without the test orders.
    pub fn count_metric(&self, table: TableId) -> Option<ColumnId> {
        let noun = stems(&self.noun(table));
        let is_namesake = |id: &ColumnId| {
            self.metric(*id)
                .is_some_and(|metric| metric.names().any(|name| stems(name) == noun))
        };
        let mut columns = self.columns(self.host(table).unwrap_or(table));
        columns.find(|id| self.counts_rows(*id) && is_namesake(id))
    }

    pub fn counts_rows(&self, id: ColumnId) -> bool {
        self.metric(id)
            .is_some_and(|metric| metric.sql.to_lowercase().starts_with("count"))
    }

    /// Whether "how many" can ask for it. "How many sales" are not what they were worth.
    pub fn is_a_number_of_things(&self, id: ColumnId) -> bool {
        let sums_units = |metric: &Metric| {
            let words = stems(&metric.sql);
            words
                .iter()
                .any(|word| is_among(word, "quantity qty unit count"))
                && !metric.sql.contains('*')
        };
        self.counts_rows(id) || self.metric(id).is_none_or(sums_units)
    }

    pub(super) fn is_revenue_metric(&self, id: ColumnId) -> bool {
        let is_revenue = |name: &str| {
            let mut words = stems(name);
            words.retain(|word| !is_among(word, QUALIFIERS));
            matches!(&words[..], [word] if is_among(word, REVENUE))
        };
        self.metric(id)
            .is_some_and(|metric| metric.names().any(is_revenue))
    }
}
