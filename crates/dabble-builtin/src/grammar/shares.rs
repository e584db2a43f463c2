//! In "what share of orders in 2024 were refunded", which conditions pick the part, and which the whole.

use super::Parser;
use super::conditions::Place;
use crate::Decline;
use crate::query::{Condition, Measure, Term, Test};
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, is_verb};

impl Parser<'_> {
    /// `places` has one for each condition.
    pub(super) fn mark_part(&mut self, places: &[Place]) -> Result<(), Decline> {
        let find = |keyword| self.tags.iter().position(|tag| tag.is(keyword));
        let is_growth = self
            .tags
            .iter()
            .any(|tag| matches!(tag.word(), Some(Keyword::Growth(_) | Keyword::Previous(_))));
        let is_unit = |at: &usize| {
            *at > 0
                && matches!(self.tags[at - 1].kind, Kind::Number(_))
                && self.tags[at - 1].period().is_none()
        };
        let part = match (
            find(Keyword::Rate),
            find(Keyword::Share).filter(|at| !is_growth && !is_unit(at)),
        ) {
            (Some(rate), _) => Vec::from_iter(places.iter().position(|place| place.at + 1 == rate)),
            (None, Some(share)) => self.part_of_share(share, places)?,
            (None, None) => return Ok(()),
        };
        for at in part {
            self.reading.conditions[at].is_part = true;
        }
        Ok(())
    }

    fn part_of_share(&mut self, share: usize, places: &[Place]) -> Result<Vec<usize>, Decline> {
        let starts_predicate = |tag: &Tag| {
            let has_verb = tag.glue.iter().any(|word| is_verb(word))
                || matches!(tag.word(), Some(Keyword::Not | Keyword::Includes))
                || tag.kind == Kind::Event && tag.glue.is_empty() && !tag.is_plural();
            has_verb && !tag.follows("that who which whose")
        };
        let predicate = (share + 1..self.tags.len()).find(|at| starts_predicate(&self.tags[*at]));
        let is_grouped = !self.reading.groups.is_empty()
            || self.tags.iter().any(|tag| {
                matches!(
                    tag.word(),
                    Some(Keyword::By | Keyword::Each | Keyword::Periodic(_))
                )
            });
        let conditions = &self.reading.conditions;
        let may_be_part = |at: &usize| match predicate {
            Some(predicate) => places[*at].at >= predicate,
            None => true,
        };
        let (periods, mut part): (Vec<_>, Vec<_>) = (0..places.len())
            .filter(may_be_part)
            .partition(|at| conditions[*at].is_on_time());
        let object =
            predicate.and_then(|predicate| self.tags[predicate..].iter().find_map(Tag::table));
        let subject = self.tags[share..].iter().find_map(Tag::table);
        // "what share of customers placed an order" has no condition but that there is one.
        if let Some(table) = object.filter(|table| {
            part.is_empty()
                && subject.is_some_and(|subject| self.schema.joins.descends(*table, subject))
        }) {
            self.reading.conditions.push(Condition::new(
                Term::Measure(Measure::Count(table)),
                Test::some(),
            ));
            return Ok(vec![places.len()]);
        }
        if part.is_empty() && !is_grouped {
            part = periods;
        }
        let is_one = part.iter().skip(1).all(|at| {
            places[*at].is_joined
                || (predicate.is_some() && places[at - 1].is_adjective)
                || matches!(conditions[at - 1].term, Term::Measure(Measure::Count(_)))
        });
        let is_clear =
            predicate.is_some() || !is_grouped || part.iter().all(|at| places[*at].is_adjective);
        if is_one && is_clear {
            Ok(part)
        } else {
            Err(Decline::because(
                "it cannot tell which conditions pick the part, and which the whole; ask as in \"what share of orders in France were refunded\"",
            ))
        }
    }
}
