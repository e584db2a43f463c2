//! Superlatives, "top N", and the order of rows.

use super::{Parsed, Parser, Phrase};
use crate::Decline;
use crate::reading::{Rank, Term};
use crate::tags::Kind;
use crate::vocabulary::{Keyword, Quality, Way};

impl Parser<'_> {
    pub(super) fn ranking(&mut self) -> Parsed<()> {
        if self.limit() {
            return Ok(Some(()));
        }
        let said_first = self.attempt(Self::is_the_extreme)?;
        let ranked = match said_first.is_none().then(|| self.word()).flatten() {
            Some(Keyword::By) if let Some(way) = self.top => {
                self.ranked_by()?.map(|term| (term, way))
            }
            Some(Keyword::Commonest(way)) => self.commonest()?.map(|term| (term, way)),
            Some(Keyword::Most(way)) => self.most()?.map(|term| (term, way)),
            Some(Keyword::Extreme(way, quality)) => self.extreme(way, quality)?,
            _ => said_first,
        };
        let Some((term, way)) = ranked else {
            return Ok(None);
        };
        let is_shown = self.top.take().is_some();
        if self
            .reading
            .rank
            .replace(Rank {
                term,
                way,
                is_shown,
            })
            .is_some()
        {
            return Err(Decline::because("it ranks by one thing at a time"));
        }
        self.ended(Phrase::Other)
    }

    /// "whose total cost is the lowest".
    fn is_the_extreme(&mut self) -> Parsed<(Term, Way)> {
        let Some(term) = self
            .follows(&["whose"])
            .then(|| self.measure().ok().flatten())
            .flatten()
        else {
            return Ok(None);
        };
        let way = self.take(|kind| {
            if let Kind::Word(Keyword::Extreme(way, None)) = kind {
                Some(*way)
            } else {
                None
            }
        });
        Ok(way.map(|way| (term, way)))
    }

    /// `top [5]`, or the number in "the 3 oldest" and "the 3 cities with the most".
    fn limit(&mut self) -> bool {
        let start = self.at;
        let top = self.take(|kind| {
            if let Kind::Word(Keyword::Top(way)) = kind {
                Some(*way)
            } else {
                None
            }
        });
        let is_article = top.is_some()
            || self
                .glue()
                .last()
                .is_none_or(|word| word == "the" || word == "which");
        let number = self
            .number()
            .and_then(|number| number.parse().ok())
            .filter(|number| *number > 0);
        let is_superlative = |kind: &Kind| {
            matches!(
                kind,
                Kind::Word(Keyword::Extreme(..) | Keyword::Most(_) | Keyword::Commonest(_))
            )
        };
        let ranks_later = self.tags[self.at..]
            .iter()
            .any(|tag| is_superlative(&tag.kind));
        let is_bare_limit = is_article
            && ranks_later
            && number.is_some_and(|n| n < 1000)
            && self.reading.conditions.is_empty();
        if self.reading.limit.is_some() || (top.is_none() && !is_bare_limit) {
            self.at = start;
            return false;
        }
        (self.reading.limit, self.top) = (number, top.filter(|_| !ranks_later));
        true
    }

    fn ranked_by(&mut self) -> Parsed<Term> {
        Ok(self.measure()?.or_else(|| {
            self.take(|kind| {
                if let Kind::Table(table) = kind {
                    Some(Term::Count(*table))
                } else {
                    None
                }
            })
        }))
    }

    /// "the most common city", or "which city is the most common".
    fn commonest(&mut self) -> Parsed<Term> {
        if self.wants_output
            && let Some(id) = self.column()?
        {
            self.reading.outputs.push(Term::Column(id));
        }
        Ok(match self.reading.outputs[..] {
            [Term::Column(id)] => Some(Term::Count(id.table)),
            _ => None,
        })
    }

    /// "the most orders" counts them; "the most sales", of a column, adds them up unless rows are being ranked.
    fn most(&mut self) -> Parsed<Term> {
        let ranks_rows = |parser: &Self, table| {
            parser.reading.mentioned.contains(&table)
                && parser
                    .reading
                    .outputs
                    .iter()
                    .all(|term| term.table() == table)
        };
        Ok(match self.ranked_by()? {
            Some(Term::Column(id)) if !self.schema.is_measure(id) => None,
            Some(Term::Column(id)) if !ranks_rows(self, id.table) => {
                Some(Term::Aggregate("sum", id))
            }
            term => term,
        })
    }

    fn extreme(&mut self, way: Way, quality: Option<Quality>) -> Parsed<(Term, Way)> {
        let named = if self.peek_adjacent().is_some() {
            self.measure()?
        } else {
            None
        };
        let names_things = matches!(self.peek_adjacent(), Some(Kind::Table(_)));
        match (named, quality) {
            // Where an output is expected, "the highest price" is a maximum.
            (Some(_), _) if self.wants_output && self.reading.limit.is_none() && !names_things => {
                Ok(None)
            }
            (Some(term), None | Some(Quality::Length | Quality::Time)) => {
                if self.wants_output && !names_things {
                    self.reading.outputs.push(term);
                }
                Ok(Some((term, way)))
            }
            (None, Some(quality)) => self.by_quality(quality, way).map(Some),
            // "the largest city by population"
            (None, None) if names_things && self.top.is_none() => {
                self.top = Some(way);
                self.reading.limit = self.reading.limit.or(Some(1));
                let noun = if self.wants_output {
                    self.output()
                } else {
                    self.owner()
                }?;
                let by = noun.is_some() && self.skip(Keyword::By);
                Ok(if by {
                    self.ranked_by()?.map(|term| (term, way))
                } else {
                    None
                })
            }
            _ => Ok(None),
        }
    }

    /// With no age to go by, the oldest is the one born first.
    fn by_quality(&self, quality: Quality, way: Way) -> Result<(Term, Way), Decline> {
        self.measuring(quality)
            .map(|id| (Term::Column(id), way))
            .or_else(|decline| {
                let all = self
                    .scope
                    .iter()
                    .flat_map(|table| self.schema.columns(*table));
                let births = all.filter(|id| {
                    self.schema
                        .is_called(*id, &["birth", "born", "birthday", "birthdate", "dob"])
                });
                let is_time =
                    |id: &_| self.schema.is_date(*id) || self.schema.is_called(*id, &["year"]);
                match births.filter(is_time).collect::<Vec<_>>()[..] {
                    [birth] if quality == Quality::Age => Ok((Term::Column(birth), way.reversed())),
                    _ => Err(decline),
                }
            })
    }

    /// "sorted by", "in descending order of" and the like, in any combination.
    pub(super) fn ordering(&mut self) -> Parsed<()> {
        let mut quality = None;
        let start = self.at;
        while let Some(Kind::Word(keyword)) = self.peek() {
            match *keyword {
                Keyword::Direction(way, of) => (self.reading.direction, quality) = (Some(way), of),
                Keyword::Sort => {}
                Keyword::By if self.at > start => {}
                Keyword::Show
                    if self.at > start && self.tags[self.at].text.eq_ignore_ascii_case("their") => {
                }
                _ => break,
            }
            self.at += 1;
        }
        if self.at == start {
            return Ok(None);
        }
        self.reading.direction.get_or_insert(Way::Up);
        let named = if self.follows(&[".", "?"]) {
            None
        } else {
            self.measure()?
        };
        match (named, quality) {
            (Some(_), _) if self.reading.order.is_some() => return Ok(None),
            (None, Some(quality)) if self.reading.order.is_none() => {
                self.reading.order = Some(Term::Column(self.measuring(quality)?))
            }
            _ => self.reading.order = named.or(self.reading.order),
        }
        // A second key would otherwise be taken for an output.
        self.ended(Phrase::Other)
    }
}
