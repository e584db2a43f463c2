//! Whether a condition tests rows, the totals of groups, or how many children a row has.

use super::Resolver;
use crate::Decline;
use crate::query::{Condition, Field, Function, Measure, Operand, Related, Term, Test};
use crate::schema::{ColumnId, TableId};

impl Resolver<'_> {
    pub(super) fn place_conditions(&mut self) -> Result<(), Decline> {
        let subject = self.subject();
        for condition in &self.reading.conditions {
            let term = match condition.term {
                Term::Measure(Measure::Count(table))
                    if self.counts_for_each_row(table, subject) =>
                {
                    if condition.negated
                        || self
                            .query
                            .related
                            .iter()
                            .any(|related| related.table == table)
                    {
                        return Err(Decline::because(
                            "it takes one condition on how many there are",
                        ));
                    }
                    self.query.related.push(Related {
                        table,
                        test: condition.test.clone(),
                        is_part: condition.is_part,
                    });
                    continue;
                }
                Term::Measure(Measure::Count(table)) if condition.test == Test::none() => {
                    let table = &self.schema.tables[table].name;
                    return Err(Decline::because(format!(
                        "it tests the rows of {table} one by one, and this is about several at once"
                    )));
                }
                Term::Field(Field::Column(id)) if self.tests_a_total(id, condition, subject) => {
                    Term::Measure(Measure::Of(Function::Sum, id))
                }
                term => term,
            };
            self.query.filters.push(Condition {
                term,
                ..condition.clone()
            });
        }
        // "how many customers spent over 100" counts groups.
        if self.fields.is_empty()
            && self.groups.is_empty()
            && self
                .query
                .filters
                .iter()
                .any(|filter| filter.term.measure().is_some())
        {
            let counted =
                subject.filter(|_| self.reading.contrast.is_none() && self.amounts.is_empty());
            let counted = counted.ok_or_else(|| {
                Decline::because("it cannot tell whose total the condition is about")
            })?;
            self.query.counts = Some(counted);
            self.query.measures.clear();
            self.fields.push(counted);
        }
        Ok(())
    }

    /// What the question lists or counts.
    fn subject(&self) -> Option<Field> {
        match (&self.fields[..], &self.query.measures[..]) {
            ([first, ..], _) => Some(*first),
            ([], [Measure::Count(table)]) => Some(Field::Things(*table)),
            ([], [Measure::Distinct(field)]) => Some(*field),
            _ => None,
        }
    }

    /// "customers with 2 orders" counts each customer's own. "cities with 2 orders" counts within groups.
    fn counts_for_each_row(&self, counted: TableId, subject: Option<Field>) -> bool {
        let topic = &self.reading.topic;
        match subject {
            Some(field) if field.table() == counted => false,
            Some(field @ Field::Column(id)) => {
                topic.nouns.contains(&id.table) || self.picks_a_row(field, id.table)
            }
            Some(field) => !matches!(field, Field::Part(..)),
            None => topic.nouns.iter().any(|noun| *noun != counted),
        }
    }

    /// "customers with revenue over 100" are those whose rows add up to that.
    fn tests_a_total(
        &self,
        amount: ColumnId,
        condition: &Condition,
        subject: Option<Field>,
    ) -> bool {
        let is_of_size = matches!(
            condition.test,
            Test::Compare(_, Operand::Number(_)) | Test::Between(..)
        ) || matches!(condition.test, Test::Compare(_, Operand::Column(other)) if other.table == amount.table && self.schema.adds_up(other));
        let has_rows_of_its_own =
            self.reading.topic.nouns.contains(&amount.table) || self.shows_rows_of(amount.table);
        let is_above = |field: Field| {
            !self.picks_a_row(field, amount.table)
                && (field.table() == amount.table
                    || self.schema.joins.descends(amount.table, field.table()))
        };
        self.schema.adds_up(amount)
            && is_of_size
            && !has_rows_of_its_own
            && self.fields.len() <= 1
            && self.groups.is_empty()
            && subject.is_some_and(is_above)
    }
}
