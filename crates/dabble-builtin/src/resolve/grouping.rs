//! What is added up or counted, and for each of what.

use super::Resolver;
use crate::Decline;
use crate::query::{Condition, Field, Measure, Term};
use crate::schema::{ColumnId, TableId};

impl Resolver<'_> {
    /// "orders by month" and "what share of orders" count them.
    pub(super) fn count_by_default(&mut self) {
        let has_figure = !self.query.measures.is_empty()
            || !self.amounts.is_empty()
            || self.reading.rank.is_some();
        let is_of_things = self
            .groups
            .iter()
            .all(|group| matches!(group, Field::Things(_)));
        let counted = match self.fields.last() {
            _ if has_figure => return,
            Some(last) if self.query.comparison.is_some() => *last,
            Some(_)
                if self.reading.lists
                    || self.fields.len() > 1
                    || self.groups.iter().all(|group| self.fields.contains(group)) =>
            {
                return;
            }
            Some(only @ Field::Things(_)) => *only,
            Some(only @ Field::Column(id))
                if !is_of_things
                    && !self.schema.is_date(*id)
                    && !self.reading.topic.nouns.contains(&id.table) =>
            {
                *only
            }
            _ => return,
        };
        self.fields.pop();
        self.query.distinct = false;
        self.query
            .measures
            .push(if let Field::Things(table) = counted {
                Measure::Count(table)
            } else {
                Measure::Distinct(counted)
            });
    }

    /// Decides whether the amounts are totals or single rows' values.
    pub(super) fn add_up(&mut self) {
        let reading = self.reading;
        let is_row_figure = |id: ColumnId| {
            self.schema.is_measure(id)
                || !self
                    .fields
                    .iter()
                    .chain(&self.groups)
                    .any(|field| *field == Field::Column(id))
        };
        let ranked = self.query.ranking.as_ref().map(|ranking| ranking.term);
        let sorted = self.query.order.map(|(term, _)| term);
        let is_ranked_by_row = ranked
            .or(sorted)
            .and_then(Term::column)
            .is_some_and(is_row_figure);
        let has_measure = self
            .query
            .terms()
            .iter()
            .any(|term| term.measure().is_some())
            || self.query.comparison.is_some();
        let is_one_row = |id: ColumnId| {
            let names_it =
                |filter: &Condition| {
                    filter.term.column().is_some_and(|named| {
                        named.table == id.table && self.schema.names_a_row(named)
                    }) && !filter.negated
                };
            self.query.filters.iter().any(names_it)
        };
        let is_total = |id: ColumnId| {
            let has_own_rows = reading.topic.nouns.contains(&id.table) && !self.fields.is_empty();
            // "the price of tea" is one price, or else in need of "average".
            let is_bare = self.fields.is_empty() && !reading.topic.nouns.contains(&id.table);
            let is_listed = has_own_rows
                || (reading.lists && self.fields.is_empty())
                || reading.distinct
                || is_one_row(id);
            !self.shows_rows_of(id.table)
                && (!self.groups.is_empty() || (!is_listed && (self.schema.adds_up(id) || is_bare)))
        };
        let are_totals = !is_ranked_by_row
            && !self.amounts.is_empty()
            && self.amounts.iter().all(|id| is_total(*id));
        for id in std::mem::take(&mut self.amounts) {
            // Beside a count of its concerts, a stadium's capacity is still the stadium's.
            let is_attribute = self.shows_rows_of(id.table) && self.query.comparison.is_none();
            let measure = self.summary(id);
            if !are_totals && (!has_measure || is_attribute) {
                self.fields.push(Field::Column(id));
            } else if !self.query.measures.contains(&measure) {
                self.query.measures.push(measure);
            }
        }
    }

    pub(super) fn group(&mut self) -> Result<(), Decline> {
        let measures: Vec<_> = self
            .query
            .terms()
            .into_iter()
            .filter_map(Term::measure)
            .collect();
        let is_shown = |group: &Field| match group {
            // "the price of each plan" is no use without the plans' names.
            Field::Things(table) => self.fields.iter().any(|field| {
                field.table() == *table
                    && !matches!(field, Field::Column(id) if self.schema.is_measure(*id))
            }),
            group => self.fields.contains(group),
        };
        let unshown: Vec<_> = self
            .groups
            .iter()
            .copied()
            .filter(|group| !is_shown(group))
            .collect();
        self.query.dimensions = [&unshown[..], &self.fields].concat();
        if measures.is_empty() {
            // "which products sold in May" names each once.
            let repeats = |field: &Field| {
                matches!(field, Field::Column(id) if !self.schema.is_measure(*id) && !self.reading.topic.mentioned.contains(&id.table))
                    || matches!(field, Field::Part(..))
            };
            self.query.distinct |= self.query.dimensions.iter().all(repeats)
                && self.query.order.is_none_or(|(term, _)| {
                    term.field()
                        .is_some_and(|field| self.query.dimensions.contains(&field))
                });
            return Ok(());
        }
        let in_groups = |field: &Field| {
            self.groups.contains(field) || self.groups.contains(&Field::Things(field.table()))
        };
        let trails = self
            .reading
            .outputs
            .first()
            .is_some_and(|first| first.measure().is_some())
            && self.query.counts.is_none();
        let is_loose = self.query.ranking.is_none()
            && if self.groups.is_empty() {
                trails && !self.fields.is_empty()
            } else {
                !self.fields.iter().all(in_groups)
            };
        let is_row = |field, table| {
            field == Field::Things(table)
                || (self.groups.is_empty()
                    && Some(field) == self.schema.key(table).map(Field::Column))
        };
        let counts_itself = measures.iter().any(|measure| matches!(measure, Measure::Count(table) if self.query.dimensions.iter().any(|field| is_row(*field, *table))));
        if is_loose || counts_itself {
            return Err(Decline::because("it cannot tell what to aggregate over"));
        }
        let mut keys = self.groups.clone();
        for &field in &self.fields {
            let table = field.table();
            // The name of "the stadium with the most concerts" is one stadium's, even if two share it.
            if (self.reading.topic.mentioned.contains(&table) || self.picks_a_row(field, table))
                && measures.iter().all(|measure| measure.table() != table)
                && self.is_of_a_thing(table)?
            {
                keys.push(Field::Things(table));
            }
            keys.push(field);
        }
        self.query.keys = Some(keys);
        Ok(())
    }

    /// Whether the columns shown of a table describe one of its rows, and do not pool several.
    fn is_of_a_thing(&self, table: TableId) -> Result<bool, Decline> {
        let is_unique = |field: &Field| field.table() == table && self.is_unique(*field);
        if self.shows_rows_of(table) || self.fields.iter().any(is_unique) {
            return Ok(true);
        }
        let has_own_rank =
            self.query.ranking.is_some() && self.reading.topic.nouns.contains(&table);
        if has_own_rank {
            return Err(Decline::because(format!(
                "it could rank each {} alone, or all that have the same value together",
                self.schema.noun(table)
            )));
        }
        Ok(false)
    }
}
