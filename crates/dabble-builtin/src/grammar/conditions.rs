//! The first pass, which takes out the phrases that keep some rows and drop others.

use dabble_catalog::Role;

use super::{Parsed, Parser};
use crate::Decline;
use crate::query::{Condition, Measure, Term, Test, Way};
use crate::schema::{ColumnId, Fit};
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, Quality};

/// Where a condition stood.
pub(super) struct Place {
    /// The position of its first tag.
    pub at: usize,
    /// Whether it stood right before its noun, as in "refunded orders".
    pub is_adjective: bool,
    /// Whether "and" or "or" ties it to the condition before.
    pub is_joined: bool,
}

impl Parser<'_> {
    /// Returns the tags that are left.
    pub(super) fn take_conditions(&mut self) -> Result<Vec<Tag>, Decline> {
        let mut rest = Vec::<Tag>::new();
        let mut places = Vec::new();
        // The glue of an adjective belongs to its noun.
        let mut glue = Vec::new();
        self.wants_output = false;
        while let Some(tag) = self.peek() {
            let at = self.at;
            let follows_condition = rest.last().is_some_and(|last| last.kind == Kind::Condition);
            if self
                .attempt(|parser| parser.linked_condition(follows_condition))?
                .is_none()
            {
                self.at += 1;
                rest.push(Tag {
                    glue: [std::mem::take(&mut glue), tag.glue.clone()].concat(),
                    ..tag.clone()
                });
                continue;
            }
            let is_adjective = self.peek().is_some_and(|next| {
                next.glue.is_empty()
                    && (next.is_noun()
                        || matches!(next.kind, Kind::Value | Kind::Event)
                        || next.is(Keyword::Rate))
            });
            self.reading.includes |= tag.follows("with had have has")
                && rest
                    .last()
                    .is_some_and(|noun| noun.table().is_some() && noun.is_plural());
            let is_joined = matches!(tag.word(), Some(Keyword::And | Keyword::Or));
            places.resize_with(self.reading.conditions.len(), || Place {
                at,
                is_adjective,
                is_joined,
            });
            if is_adjective {
                glue.extend(tag.glue.iter().cloned());
            } else {
                let glue = [std::mem::take(&mut glue), tag.glue.clone()].concat();
                rest.push(Tag {
                    kind: Kind::Condition,
                    glue,
                    ..tag.clone()
                });
            }
        }
        self.mark_part(&places)?;
        Ok(rest)
    }

    /// `[and | or] [not] condition`.
    fn linked_condition(&mut self, follows_condition: bool) -> Parsed<()> {
        let is_alternative = follows_condition && self.skip(Keyword::Or);
        let is_continued = is_alternative || (self.skip(Keyword::And) && follows_condition);
        let negation = self.take(|tag| {
            tag.word()
                .filter(|word| matches!(word, Keyword::Not | Keyword::No | Keyword::Except))
        });
        if negation.is_some() {
            // "that do not include tea" is about a thing's parts, like "with no tea".
            self.reading.includes |=
                self.skip(Keyword::Includes) || self.skip(Keyword::Holds("contains"));
        }
        let says_none = negation == Some(Keyword::No)
            || (negation == Some(Keyword::Not)
                && self.follows("have has had get got any place placed make made"));
        let found = if let Some(absence) = self.absence(negation, says_none)? {
            absence
        } else if let Some(mut found) = self.condition(is_continued, says_none)? {
            found.negated ^= negation.is_some();
            found
        } else {
            return Ok(if matches!(negation, Some(Keyword::No | Keyword::Except)) {
                self.exclusion()?
            } else {
                None
            });
        };
        let reading = &mut self.reading;
        let mixes = if is_alternative {
            reading.conditions.len() > 1 && !reading.any_condition
        } else {
            reading.any_condition
        };
        let is_plain = |condition: &Condition| {
            !condition.negated && !matches!(condition.term, Term::Measure(Measure::Count(_)))
        };
        if mixes
            || (is_alternative
                && !(reading.conditions.iter().all(is_plain)
                    && is_plain(&Condition {
                        negated: false,
                        ..found.clone()
                    })))
        {
            return Err(Decline::because(
                "\"or\" together with other conditions can be read in two ways",
            ));
        }
        reading.any_condition |= is_alternative;
        // Every row has a date that is never missing.
        let is_idle = found.test == Test::Missing
            && found.negated
            && found.term.column().is_some_and(|id| {
                self.schema.is_date(id) && !self.schema.grain(id).may_have_nulls()
            });
        if !is_idle || is_alternative {
            reading.conditions.push(found);
        }
        Ok(Some(()))
    }

    fn condition(&mut self, is_continued: bool, says_none: bool) -> Parsed<Condition> {
        let rules = [
            Self::on_column_value,
            Self::on_an_event,
            Self::on_a_column,
            Self::on_a_value,
            Self::on_a_period,
            Self::on_the_latest,
        ];
        if let Some(found) = rules
            .into_iter()
            .find_map(|rule| self.attempt(rule).transpose())
        {
            return found.map(Some);
        }
        match self.attempt(|parser| parser.on_a_comparison(is_continued))? {
            None => self.attempt(|parser| parser.on_a_column_alone(says_none)),
            found => Ok(found),
        }
    }

    /// "without any orders", "with no refunded orders". The adjectives are left to be conditions of their own, and so is
    /// the noun.
    fn absence(&mut self, negation: Option<Keyword>, says_none: bool) -> Parsed<Condition> {
        let is_adjective = |tag: &Tag| tag.is_adjective(self.schema) || tag.period().is_some();
        let adjectives = self.tags[self.at..]
            .iter()
            .take_while(|tag| says_none && is_adjective(tag))
            .count();
        let noun = self
            .tags
            .get(self.at + adjectives)
            .filter(|noun| adjectives == 0 || noun.glue.is_empty());
        let owns_next = self
            .tags
            .get(self.at + adjectives + 1)
            .is_some_and(|next| next.kind == Kind::Column && next.is_adjacent());
        let absent = noun
            .and_then(Tag::table)
            .filter(|_| matches!(negation, Some(Keyword::No | Keyword::Not)) && !owns_next);
        Ok(absent.map(|table| {
            self.at += usize::from(adjectives == 0);
            Condition::new(Term::Measure(Measure::Count(table)), Test::none())
        }))
    }

    /// "revenue without shipping".
    fn exclusion(&mut self) -> Parsed<()> {
        let schema = self.schema;
        let amount = self.column_where(|id| schema.adds_up(id))?;
        Ok(amount.map(|id| self.reading.excluded.push(id)))
    }

    /// Whether the next tag stands where only a column can: after "by", "total" or the like.
    pub(super) fn is_operand(&self) -> bool {
        let before = self.tags[..self.at]
            .iter()
            .rev()
            .find(|tag| !tag.is(Keyword::Their));
        let is_adjective = self
            .tags
            .get(self.at + 1)
            .is_some_and(|next| next.table().is_some() && next.glue.is_empty());
        let takes_operand = |word| {
            matches!(
                word,
                Keyword::By
                    | Keyword::Each
                    | Keyword::Sort
                    | Keyword::Direction(..)
                    | Keyword::Aggregate(_)
                    | Keyword::Extreme(..)
                    | Keyword::Most(_)
            )
        };
        before.and_then(Tag::word).is_some_and(takes_operand)
            && !is_adjective
            && !self.follows("with where whose")
    }

    /// Whether the question has named something that a condition could be about.
    pub(super) fn has_subject(&self) -> bool {
        self.tags[..self.at]
            .iter()
            .any(|tag| tag.is_noun() || tag.follows("who"))
            || self.follows("who with where")
            || self.previous().is_some_and(|tag| tag.is(Keyword::Count))
    }

    /// `event [(date)] [when | comparison]`. Alone, it says that the row has that date.
    fn on_an_event(&mut self) -> Parsed<Condition> {
        let near = self
            .tags
            .get(self.at + 1)
            .and_then(Tag::table)
            .or_else(|| self.nearest_table());
        let Some(tag) = self.take(|tag| (tag.kind == Kind::Event).then_some(tag)) else {
            return Ok(None);
        };
        let named = if self.follows("(") {
            self.column()?
        } else {
            None
        };
        let events: Vec<_> = tag
            .meanings
            .events
            .iter()
            .map(|id| (*id, Fit::Whole))
            .collect();
        let id = named.map_or_else(
            || {
                self.choose(tag, &events, near, |words| {
                    format!("{} ({words})", tag.text)
                })
            },
            Ok,
        )?;
        let happened = Condition {
            negated: true,
            ..Condition::new(Term::of(id), Test::Missing)
        };
        Ok(Some(
            self.attempt(|parser| parser.test_of(Term::of(id)))?
                .map_or(happened, |test| Condition::new(Term::of(id), test)),
        ))
    }

    /// `measure [is] [not] (comparison | contains "x" | missing)`.
    fn on_a_column(&mut self) -> Parsed<Condition> {
        if self.skip(Keyword::Missing) {
            return Ok(self
                .column()?
                .map(|id| Condition::new(Term::of(id), Test::Missing)));
        }
        let has_subject = self.has_subject();
        if self.is_operand() {
            return Ok(None);
        }
        let Ok(Some(term)) = self.measure() else {
            return Ok(None);
        };
        // The first figure of a question is what it asks for.
        if term.measure().is_some() && !has_subject {
            return Ok(None);
        }
        let negated = self.skip(Keyword::Not);
        if self.follows("with that which who whose where have has had for") {
            return Ok(None);
        }
        let test = match term.column() {
            Some(_) if self.skip(Keyword::Missing) => Some(Test::Missing),
            Some(id) if let Some(test) = self.piece_of_text(id) => Some(test),
            _ => self.test_of(term)?,
        };
        Ok(test.map(|test| Condition {
            negated,
            ..Condition::new(term, test)
        }))
    }

    fn piece_of_text(&mut self, id: ColumnId) -> Option<Test> {
        let (Keyword::Holds(function), Some(piece)) =
            (self.peek()?.word()?, self.tags.get(self.at + 1))
        else {
            return None;
        };
        let is_piece =
            matches!(piece.kind, Kind::Value | Kind::Number(_)) && !self.schema.is_measure(id);
        is_piece.then(|| {
            self.at += 2;
            Test::Holds(function, piece.text.clone())
        })
    }

    /// "that are open", "remote employees", "without an email", "with a coupon".
    fn on_a_column_alone(&mut self, says_none: bool) -> Parsed<Condition> {
        let schema = self.schema;
        let is_listed = self.previous().is_some_and(|tag| {
            matches!(
                tag.word(),
                Some(Keyword::And | Keyword::Show | Keyword::List | Keyword::Their)
            )
        }) && !self.follows("is are was were");
        let has_one = self.follows("have has had with use used")
            && self.follows("a an any")
            && self.has_subject();
        let is_adjective = self.tags.get(self.at + 1).is_some_and(|next| {
            next.glue.is_empty() && (next.table().is_some() || next.is(Keyword::Rate))
        });
        if self.is_operand()
            || (is_listed && !is_adjective)
            || self.peek().is_none_or(|tag| tag.kind != Kind::Column)
        {
            return Ok(None);
        }
        if let Some(flag) = self.column_where(|id| schema.role(id) == Role::Flag)? {
            return Ok(Some(Condition::new(Term::of(flag), Test::Yes)));
        }
        // "no discount" could be none or zero, so an amount is left to be an exclusion.
        let Some(id) = (says_none || has_one)
            .then(|| self.column_where(|id| !schema.adds_up(id)))
            .transpose()?
            .flatten()
        else {
            return Ok(None);
        };
        Ok(Some(Condition {
            negated: true,
            ..Condition::new(Term::of(id), Test::Missing)
        }))
    }

    /// "the latest revenue" is that of the last date, and so is the "current" stock.
    fn on_the_latest(&mut self) -> Parsed<Condition> {
        let schema = self.schema;
        let Some(tag) = self.take(|tag| {
            tag.is(Keyword::Extreme(Way::Down, Some(Quality::Time)))
                .then_some(tag)
        }) else {
            return Ok(None);
        };
        if !self.is_amount_at(self.at) {
            return Ok(None);
        } else if self.tags.iter().any(|tag| tag.period().is_some()) {
            return Err(Decline::because(
                "it takes the latest date of all, or a period, but not both",
            ));
        }
        let time = self.time(tag, false)?;
        let is_periodic =
            schema.grain(time).is_monthly || schema.is_year(time) || schema.has_stocks(time.table);
        Ok(is_periodic.then(|| Condition::new(Term::of(time), Test::Latest)))
    }

    /// `when [(date)]`.
    fn on_a_period(&mut self) -> Parsed<Condition> {
        let is_numbered = self
            .previous()
            .is_some_and(|tag| tag.table().is_some() && !tag.is_plural())
            && self
                .peek()
                .is_some_and(|tag| tag.glue.is_empty() && matches!(tag.kind, Kind::Number(_)));
        let is_limit = self
            .previous()
            .is_some_and(|tag| matches!(tag.word(), Some(Keyword::Top(_))));
        let is_plausible = |tag: &&Tag| {
            !matches!(tag.kind, Kind::Number(_))
                || tag.period().is_some_and(|year| year.first_year() >= 1800)
        };
        let Some(when) = self
            .when()
            .filter(|when| !is_numbered && !is_limit && when.tags.iter().all(is_plausible))
        else {
            return Ok(None);
        };
        let schema = self.schema;
        let named = if self.follows("(") {
            self.column_where(|id| schema.is_date(id) || schema.is_year(id))?
        } else {
            None
        };
        let id = named.map_or_else(|| self.time(when.tags[when.tags.len() - 1], false), Ok)?;
        Ok(self
            .test_of_time(id, &when)?
            .map(|test| Condition::new(Term::of(id), test)))
    }
}
