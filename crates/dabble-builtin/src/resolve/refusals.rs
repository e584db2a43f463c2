//! Queries that would run, but may not mean what was asked.

use super::Resolver;
use crate::Decline;
use crate::query::{Comparison, Condition, Function, Measure, Term, Test, Way};
use crate::schema::TableId;

impl Resolver<'_> {
    pub(super) fn check(&self) -> Result<(), Decline> {
        let Self {
            schema,
            reading,
            query,
            ..
        } = self;
        let sums = || {
            query
                .terms()
                .into_iter()
                .filter_map(Term::measure)
                .filter(|measure| measure.minds_repeats())
        };
        if let Some(comparison) = query.comparison {
            let is_whole = matches!(
                query.measures[..],
                [Measure::Count(_) | Measure::Distinct(_) | Measure::Of(Function::Sum, _)]
            );
            let fits = match comparison {
                Comparison::Share => is_whole,
                // Distinct values may be in several groups, so their shares would not add up.
                Comparison::ShareOfTotal => {
                    is_whole
                        && !query.dimensions.is_empty()
                        && !matches!(query.measures[0], Measure::Distinct(_))
                }
                Comparison::Change { .. } => query.measures.len() == 1,
                Comparison::Growth { .. } => query.measures.len() == 1 && query.ranking.is_none(),
            };
            if !fits
                || query
                    .filters
                    .iter()
                    .any(|filter| filter.term.measure().is_some())
            {
                return Err(Decline::because(
                    "it takes a share or a growth of one count or total, as in \"what share of orders were refunded\"",
                ));
            }
        }
        // No row is in two months, or has two statuses.
        let picks = |filter: &&Condition| {
            !filter.negated
                && !filter.is_part
                && matches!(filter.test, Test::During(_) | Test::Among(_))
        };
        let picked: Vec<_> = query
            .filters
            .iter()
            .filter(picks)
            .map(|filter| filter.term)
            .collect();
        if !query.any_filter && (1..picked.len()).any(|at| picked[..at].contains(&picked[at])) {
            return Err(Decline::because(
                "two of its conditions are on one column, and it cannot tell how they combine",
            ));
        }
        // Shipping that is stored apart from the lines is in no line's amount. Beside it, it may be.
        for excluded in &reading.excluded {
            let is_apart = |measure: Measure| matches!(measure, Measure::Of(_, id) | Measure::SumPer(id, _) if schema.joins.descends(id.table, excluded.table));
            if sums().next().is_none() || !sums().all(is_apart) {
                return Err(Decline::because(format!(
                    "it cannot tell how to leave out {}",
                    schema.full_name(*excluded)
                )));
            }
        }
        // "the revenue of orders that include tea" is of all their lines, and a filter would keep only the tea.
        let is_on_parts = |whole: &TableId| {
            let is_part = |table: TableId| table != *whole && !schema.joins.descends(*whole, table);
            sums().any(|measure| schema.joins.descends(measure.table(), *whole))
                && query
                    .filters
                    .iter()
                    .any(|filter| filter.term.field().is_some() && is_part(filter.term.table()))
        };
        if let Some(whole) = reading
            .topic
            .nouns
            .iter()
            .find(|noun| reading.includes && is_on_parts(noun))
        {
            return Err(Decline::because(format!(
                "it could add up whole {}, or only the rows that meet the condition",
                schema.nouns(*whole)
            )));
        }
        // "revenue from toys" is a part of each order, and only whole orders have an amount.
        for (measure, filter) in
            sums().flat_map(|measure| query.filters.iter().map(move |filter| (measure, filter)))
        {
            let (whole, part) = (measure.table(), filter.term.table());
            let is_below = part != whole && !schema.joins.descends(whole, part);
            if filter.term.field().is_some()
                && is_below
                && !reading
                    .topic
                    .nouns
                    .iter()
                    .any(|noun| *noun == whole || schema.joins.descends(whole, *noun))
            {
                return Err(Decline::because(format!(
                    "it has the amount only of whole {}, and the condition is on their {}",
                    schema.nouns(whole),
                    schema.nouns(part)
                )));
            }
        }
        let is_fewest_in_groups = query.ranking.as_ref().is_some_and(|ranking| {
            ranking.way == Way::Up
                && !ranking.within.is_empty()
                && matches!(ranking.term, Term::Measure(Measure::Count(_)))
        });
        if is_fewest_in_groups {
            return Err(Decline::because(
                "\"fewest\" could count those that have none, or leave them out",
            ));
        }
        Ok(())
    }
}
