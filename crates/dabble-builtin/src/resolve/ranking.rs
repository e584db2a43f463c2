//! What a ranking or an order goes by: single rows' values, or a figure for each group.

use super::Resolver;
use crate::Decline;
use crate::decline::Cause;
use crate::query::{Field, Measure, Ranking, Term};
use crate::reading::Rank;
use crate::schema::{ColumnId, TableId};

impl Resolver<'_> {
    pub(super) fn rank(&mut self) -> Result<(), Decline> {
        let Some(rank) = self.reading.rank else {
            return Ok(());
        };
        // "top 3 revenue by region" ranks the regions.
        if self.fields.is_empty() && (rank.term.is_none() || rank.is_stated) {
            self.fields = std::mem::take(&mut self.groups);
        }
        let term = self.figure(
            rank.term.map_or_else(|| self.implied_figure(), Ok)?,
            rank.is_of_rows,
        );
        let is_by_name = term.column().is_some_and(|id| {
            !self.schema.is_measure(id) && !self.schema.is_date(id) && !self.schema.is_year(id)
        });
        let has_subject = !self.fields.is_empty()
            || (!self.amounts.is_empty() && term.field().is_some() && rank.is_of_rows);
        let mixes = term.field().is_some()
            && (!self.query.measures.is_empty()
                || (is_by_name && !rank.is_of_rows && !self.shows_rows_of(term.table())));
        if !has_subject || mixes || self.reading.order.is_some() || self.query.counts.is_some() {
            return Err(Decline::because(
                "it cannot rank and then aggregate, group or sort",
            ));
        }
        if self.shows_figure(rank, term) {
            match term {
                Term::Measure(measure) if !self.query.measures.contains(&measure) => {
                    self.query.measures.push(measure)
                }
                Term::Field(Field::Column(id))
                    if !self.amounts.contains(&id)
                        && !self.fields.iter().any(|field| {
                            [Field::Column(id), Field::Everything(id.table)].contains(field)
                        }) =>
                {
                    self.amounts.push(id)
                }
                _ => {}
            }
        }
        self.query.ranking = Some(Ranking {
            term,
            way: rank.way,
            places: self.reading.limit.unwrap_or(1),
            within: self.groups.clone(),
        });
        Ok(())
    }

    pub(super) fn order(&mut self) -> Result<(), Decline> {
        let (Some(way), None) = (self.reading.direction, self.reading.rank) else {
            return Ok(());
        };
        let term = match (
            self.reading.order,
            &self.reading.outputs[..],
            &self.query.measures[..],
        ) {
            (Some(term), ..) => term,
            (_, _, [measure]) => Term::Measure(*measure),
            (_, [only], _) => *only,
            _ => return Err(Decline::because("it needs to know what to sort by")),
        };
        let is_of_rows = self.groups.is_empty()
            && self.query.measures.is_empty()
            && self.reading.topic.nouns.contains(&term.table());
        self.query.order = Some((self.figure(term, is_of_rows), way));
        Ok(())
    }

    /// A column to rank or sort by stands for its total, unless single rows are meant.
    fn figure(&self, term: Term, is_of_rows: bool) -> Term {
        let is_per_row = |id: ColumnId| {
            is_of_rows
                || self.fields.is_empty() && self.groups.is_empty()
                || (self.shows_rows_of(id.table) && self.query.measures.is_empty())
        };
        let shown = |id: ColumnId| {
            self.query
                .measures
                .iter()
                .copied()
                .find(|measure| matches!(measure, Measure::Of(_, same) if *same == id))
        };
        match term.column() {
            Some(id)
                if self.schema.is_measure(id)
                    && !self.groups.contains(&Field::Column(id))
                    && (!is_per_row(id)
                        || self.query.comparison.is_some()
                        || self.schema.metric(id).is_some()) =>
            {
                Term::Measure(shown(id).unwrap_or_else(|| self.summary(id)))
            }
            _ => term,
        }
    }

    /// What "the most common" or a bare "top 3" goes by.
    fn implied_figure(&self) -> Result<Term, Decline> {
        let schema = self.schema;
        let part = self
            .query
            .filters
            .iter()
            .find(|filter| filter.is_part)
            .map(|filter| filter.term.table());
        let counted = match (
            &self.query.measures[..],
            &self.amounts[..],
            &self.fields[..],
        ) {
            ([measure], [], _) => return Ok(Term::Measure(*measure)),
            ([], [amount], _) => return Ok(Term::of(*amount)),
            ([], [], [field]) => {
                let is_below = |table: &TableId| schema.joins.descends(*table, field.table());
                let named = self
                    .reading
                    .topic
                    .nouns
                    .iter()
                    .copied()
                    .rfind(|noun| is_below(noun) || part.is_some_and(|part| *noun == part));
                let children: Vec<_> = (0..schema.tables.len())
                    .filter(|table| {
                        schema
                            .joins
                            .parents(*table)
                            .any(|parent| parent == field.table())
                    })
                    .collect();
                let own = if self.picks_a_row(*field, field.table()) {
                    children.first().copied().filter(|_| children.len() == 1)
                } else {
                    Some(field.table())
                };
                named.or(part).or(own)
            }
            _ => None,
        };
        counted
            .map(|table| Term::Measure(Measure::Count(table)))
            .ok_or_else(|| Decline::of(Cause::Joins, "it needs to know by what to rank"))
    }

    /// A ranking shows its figure, unless the question lists the columns that it wants of the winner.
    fn shows_figure(&self, rank: Rank, term: Term) -> bool {
        let is_attribute = |field: &Field| {
            let is_of_a_thing =
                self.reading.topic.mentioned.contains(&field.table()) || self.is_unique(*field);
            matches!(field, Field::Column(_) | Field::Everything(_))
                && (term.field().is_some() || (field.table() != term.table() && is_of_a_thing))
        };
        let lists_columns = self.fields.iter().any(is_attribute)
            || (term.field().is_some() && !self.amounts.is_empty());
        rank.is_stated || self.query.comparison.is_some() || !lists_columns
    }
}
