//! The amounts that people ask for and no column is named after: revenue, and the days between two dates.

use dabble_catalog::{Additivity, ColumnGrain, Role};
use dabble_core::Column;

use super::{ColumnFacts, ColumnId, Schema, TableId};
use crate::periods::Unit;
use crate::words::{is_among, stems};

/// A table with more dates gets no differences, since their number grows with its square.
const MAX_DATES: usize = 5;
/// The last word of a table whose rows are deals, so that their amount is what was earned or spent.
const DEALS: &str = "order invoice sale purchase transaction payment booking line item detail receipt bill rental expense deal";
const OUTGOING: &str = "purchase expense po supplier vendor";
/// Nouns for a sum of money, as much as for the row that records it.
const SUMS: &str =
    "expense donation payment refund fee charge cost grant tip bonus deposit withdrawal";
/// What a name is made of if it says no more than "the money of this row".
const PLAIN_AMOUNT: &str =
    "amount total subtotal value line net gross grand extended price billed charged usd eur gbp";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Formula {
    /// The discount is a fraction.
    Sale {
        price: ColumnId,
        quantity: ColumnId,
        discount: Option<ColumnId>,
    },
    Days {
        from: ColumnId,
        to: ColumnId,
    },
    /// Its place among the schema's metrics. It has a value only for a group of rows.
    Metric(usize),
    /// The fiscal year or quarter of a date.
    Fiscal {
        date: ColumnId,
        unit: Unit,
    },
}

impl Schema {
    pub(super) fn add_formulas(&mut self) {
        for table in 0..self.tables.len() {
            self.add_sale(table);
            let dates: Vec<_> = self
                .columns(table)
                .filter(|id| self.column(*id).is_moment())
                .collect();
            let pairs = dates
                .iter()
                .flat_map(|from| dates.iter().map(move |to| (*from, *to)));
            for (from, to) in pairs.filter(|(from, to)| from != to && dates.len() <= MAX_DATES) {
                let name = format!("days from {} to {}", self.words(from), self.words(to));
                self.add_amount(
                    table,
                    &name,
                    Formula::Days { from, to },
                    Additivity::Averages,
                );
            }
        }
    }

    fn add_sale(&mut self, table: TableId) -> Option<()> {
        let only = |words: &str| match self
            .columns(table)
            .filter(|id| self.metric(*id).is_none())
            .filter(|id| self.is_measure(*id) && self.is_called(*id, words))
            .collect::<Vec<_>>()[..]
        {
            [id] => Some(id),
            _ => None,
        };
        let is_stock = |id: &ColumnId| self.is_called(*id, "stock hand available reorder");
        let price = only("price").filter(|_| self.money(table).is_empty())?;
        let quantity = only("quantity")
            .or_else(|| only("unit").filter(|id| *id != price))
            .filter(|id| !is_stock(id))?;
        let sale = |discount| Formula::Sale {
            price,
            quantity,
            discount,
        };
        let discounts: Vec<_> = self
            .columns(table)
            .filter(|id| self.metric(*id).is_none() && self.is_called(*id, "discount"))
            .collect();
        let is_fraction = |id| self.grain(id).max.as_f64().is_some_and(|max| max <= 1.0);
        match discounts[..] {
            [] => self.add_amount(table, "revenue", sale(None), Additivity::Adds),
            [discount] if is_fraction(discount) => {
                self.add_amount(table, "net revenue", sale(Some(discount)), Additivity::Adds);
                self.add_amount(table, "gross revenue", sale(None), Additivity::Adds);
            }
            // A discount may be a percentage or money, and for a unit or a line.
            _ => {}
        }
        Some(())
    }

    fn add_amount(&mut self, table: TableId, name: &str, formula: Formula, additivity: Additivity) {
        self.add_formula(
            table,
            Column::new(name, "DOUBLE"),
            formula,
            Role::Measure(additivity),
        );
    }

    pub(super) fn add_formula(
        &mut self,
        table: TableId,
        column: Column,
        formula: Formula,
        role: Role,
    ) {
        let index = self.tables[table].columns.len();
        self.tables[table].columns.push(column);
        self.facts[table].columns.push(ColumnFacts {
            grain: ColumnGrain::of(role),
            formula: Some(formula),
            home: ColumnId { table, index },
        });
    }

    /// The columns that may be what a row is worth: a metric or a column called revenue or sales, or else a plain amount
    /// or total.
    pub fn money(&self, table: TableId) -> Vec<ColumnId> {
        let noun = stems(&self.noun(table));
        let defined: Vec<_> = self
            .columns(table)
            .filter(|id| self.is_revenue_metric(*id))
            .collect();
        if !defined.is_empty() {
            return defined;
        }
        let amounts = || {
            self.columns(table)
                .filter(|id| self.adds_up(*id) && self.metric(*id).is_none())
        };
        let is_revenue = |id: &ColumnId| {
            self.is_called(*id, "revenue sale turnover")
                && !self.is_called(*id, "tax count number quantity unit target")
        };
        let is_plain = |id: &ColumnId| {
            stems(&self.words(*id)).iter().all(|word| {
                is_among(word, PLAIN_AMOUNT)
                    || is_among(word, "order invoice")
                    || noun.contains(word)
            })
        };
        let revenues: Vec<_> = amounts().filter(is_revenue).collect();
        if revenues.is_empty() {
            amounts().filter(is_plain).collect()
        } else {
            revenues
        }
    }

    /// What "total expenses" may ask for, where `said` is the question's word for the table. It is no count of rows.
    pub fn namesake_amounts(&self, table: TableId, said: &str) -> Vec<ColumnId> {
        let is_a_sum = |words: Vec<String>| words.last().is_some_and(|noun| is_among(noun, SUMS));
        if !is_a_sum(self.own_words(table)) && !is_a_sum(stems(said)) {
            return Vec::new();
        }
        let may_add_up = |id: &ColumnId| {
            self.additivity(*id)
                .is_some_and(|how| how != Additivity::Averages)
        };
        let amounts = Vec::from_iter(self.stored_columns(table).filter(may_add_up));
        let named_from = |list| {
            let is_named = |id: &ColumnId| {
                stems(&self.words(*id))
                    .iter()
                    .all(|word| is_among(word, list))
            };
            Some(Vec::from_iter(amounts.iter().copied().filter(is_named)))
                .filter(|named| !named.is_empty())
        };
        named_from(PLAIN_AMOUNT)
            .or_else(|| named_from(SUMS))
            .unwrap_or(amounts)
    }

    /// The words for a column of [`Self::money`]. What a firm pays its suppliers is not its revenue.
    pub(super) fn money_words(&self, id: ColumnId) -> &'static str {
        let mut table = self.own_words(id.table);
        table.extend(stems(&self.noun(id.table)));
        let has = |list: &str| table.iter().any(|word| is_among(word, list));
        if self.metric(id).is_some() {
            "revenue sale turnover spend spent spending value worth"
        } else if has(OUTGOING) {
            "spend spent spending value amount worth"
        } else if has(DEALS)
            || self.is_called(id, "revenue sale turnover billed line order invoice")
        {
            "revenue sale turnover spend spent spending value amount worth"
        } else {
            "value"
        }
    }
}
