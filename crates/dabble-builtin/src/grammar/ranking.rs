//! Superlatives, "top N", and the order of rows.

use super::{Parsed, Parser, Phrase};
use crate::Decline;
use crate::decline::Cause;
use crate::query::{ALL_PLACES, Field, Function, Measure, Term, Way};
use crate::reading::Rank;
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, Quality};

/// How many "top customers" are, where no number is given.
const TOP_PLACES: u64 = 10;
/// Amounts of which more is better, so that "best" needs no further word.
const GOODS: &str = "revenue sale profit margin rating score star satisfaction csat nps";

impl<'a> Parser<'a> {
    pub(super) fn ranking(&mut self) -> Parsed<()> {
        if self.attempt(Self::limit)?.is_some() {
            return Ok(Some(()));
        }
        let rules = [
            Self::by_measure,
            Self::measure_then_superlative,
            Self::superlative,
        ];
        let Some(rank) = rules
            .into_iter()
            .find_map(|rule| self.attempt(rule).transpose())
            .transpose()?
        else {
            return self.awaiting_by();
        };
        self.top = None;
        if self.reading.rank.replace(rank).is_some() {
            return Err(Decline::because("it ranks by one thing at a time"));
        }
        self.ended(Phrase::Other)
    }

    /// The number in "top 5", "the 3 oldest" and "the 3 cities with the most".
    fn limit(&mut self) -> Parsed<()> {
        let is_superlative = |tag: &Tag| {
            matches!(
                tag.word(),
                Some(
                    Keyword::Extreme(..)
                        | Keyword::Most(_)
                        | Keyword::Commonest(_)
                        | Keyword::Top(_)
                        | Keyword::Selling(_)
                        | Keyword::Popular
                )
            )
        };
        let is_ranking = self.tags.iter().any(is_superlative) && self.reading.limit.is_none();
        let number = self.take(|tag| match &tag.kind {
            Kind::Number(number) if is_ranking => number.parse().ok().filter(|number| *number > 0),
            _ => None,
        });
        Ok(number.map(|number| self.reading.limit = Some(number)))
    }

    /// A word that ranks, and leaves it to a later "by" to say by what.
    fn awaiting_by(&mut self) -> Parsed<()> {
        let next = self.tags.get(self.at + 1).filter(|next| next.is_adjacent());
        let has_by = self.tags[self.at..].iter().any(|tag| tag.is(Keyword::By));
        let is_maximum = next.is_some_and(|next| {
            next.table().is_none()
                && (next.may_measure(self.schema)
                    || next
                        .word()
                        .is_some_and(|word| word != Keyword::By && word != Keyword::And))
        });
        let names_amount = self.is_amount_at(self.at + 1);
        let is_last = self.tags[self.at + 1..]
            .iter()
            .all(|tag| tag.kind == Kind::Condition);
        let top = self.take(|tag| match tag.word()? {
            Keyword::Top(way) | Keyword::Selling(way) => Some((way, tag)),
            Keyword::Rank | Keyword::Popular => Some((Way::Down, tag)),
            Keyword::Most(way) if has_by || is_last => Some((way, tag)),
            Keyword::Extreme(way, None)
                if !is_maximum
                    && !names_amount
                    && next.is_none_or(|next| {
                        next.table().is_some() || has_by || next.is_plural()
                    }) =>
            {
                Some((way, tag))
            }
            _ => None,
        });
        let Some((_, tag)) = top.filter(|_| self.top.is_none() && self.reading.rank.is_none())
        else {
            return Ok(None);
        };
        self.top = top;
        if tag.is(Keyword::Rank) {
            self.reading.limit = Some(ALL_PLACES);
        }
        Ok(Some(()))
    }

    /// "... by price", after "top"; or with no "top", "products by revenue", which ranks them all.
    fn by_measure(&mut self) -> Parsed<Rank> {
        let schema = self.schema;
        // "the best month for revenue"
        let is_implied = self.top.is_some()
            && !self.reading.outputs.is_empty()
            && self.follows("for in")
            && self.peek().is_some_and(|tag| tag.may_measure(schema));
        if !is_implied && !self.skip(Keyword::By) {
            return Ok(None);
        }
        let Some(term) = self.ranked_by()? else {
            return Ok(None);
        };
        let is_figure = term
            .column()
            .is_none_or(|id| schema.is_measure(id) || schema.is_date(id));
        let way = match (self.top, self.reading.rank.take()) {
            (Some((way, _)), None) if is_figure => way,
            // "the cheapest parts by list price"
            (None, Some(rank)) if rank.term == Some(term) || rank.term.is_none() => rank.way,
            (None, None) if self.lists_things_by(term) => {
                self.reading.limit = Some(ALL_PLACES);
                Way::Down
            }
            (_, rank) => {
                self.reading.rank = rank;
                return Ok(None);
            }
        };
        self.count_places();
        Ok(Some(Rank {
            term: Some(term),
            way,
            is_stated: true,
            is_of_rows: false,
        }))
    }

    fn lists_things_by(&self, term: Term) -> bool {
        let is_total = match term {
            Term::Field(Field::Column(id)) => {
                self.schema.adds_up(id) && !self.reading.topic.nouns.contains(&id.table)
            }
            Term::Measure(Measure::Count(_)) => self.tags[..self.at]
                .iter()
                .any(|tag| tag.is(Keyword::Count)),
            term => term.measure().is_some(),
        };
        let is_thing = |term: &Term| {
            term.field().is_some() && term.column().is_none_or(|id| !self.schema.is_measure(id))
        };
        is_total && !self.reading.outputs.is_empty() && self.reading.outputs.iter().all(is_thing)
    }

    /// "top customer" is one, and "top customers" a few.
    fn count_places(&mut self) {
        let after_top = self
            .top
            .and_then(|(_, top)| self.tags.iter().find(|tag| tag.span.start > top.span.start));
        if after_top.is_some_and(|noun| noun.is_plural()) {
            self.reading.limit.get_or_insert(TOP_PLACES);
        }
    }

    /// A "top" that no "by" followed is by money, and in a follow-up by the figure before.
    pub(super) fn rank_by_default(&mut self, is_follow_up: bool) -> Result<(), Decline> {
        let Some((way, top)) = self.top else {
            return Ok(());
        };
        let has_figure = self.reading.outputs.iter().any(|term| {
            term.column().is_some_and(|id| self.schema.is_measure(id)) || term.measure().is_some()
        });
        if is_follow_up || has_figure {
            self.count_places();
            self.reading.rank = Some(Rank {
                term: None,
                way,
                is_stated: true,
                is_of_rows: false,
            });
            return Ok(());
        }
        let is_selling = matches!(top.word(), Some(Keyword::Selling(_) | Keyword::Most(_)));
        let figures = if is_selling {
            &["quantity", "revenue"][..]
        } else {
            &["revenue"]
        };
        let end = self
            .tags
            .iter()
            .rfind(|tag| tag.kind != Kind::Condition)
            .map_or(0, |tag| tag.span.end);
        let wordings = figures
            .iter()
            .map(|figure| format!(" by {figure}"))
            .collect();
        // "the largest city" is not the one that earns the most.
        let is_about_trade = self.reading.outputs.iter().all(|term| {
            !self.schema.money(term.table()).is_empty()
                && matches!(term, Term::Field(Field::Things(_)))
        });
        let is_sure = match top.word() {
            Some(Keyword::Extreme(..)) => is_about_trade,
            Some(Keyword::Most(_)) => top.follows("sold sell sells"),
            word => matches!(word, Some(Keyword::Top(_) | Keyword::Selling(_))),
        };
        let cause = if is_sure {
            Cause::Ambiguous(end..end, wordings)
        } else {
            Cause::Unsure(end..end, wordings)
        };
        Err(Decline::of(
            cause,
            format!(
                "it needs to know by what to rank, as in \"{} ... by price\"",
                top.text
            ),
        ))
    }

    /// "whose total cost is the lowest", "who spent the most".
    fn measure_then_superlative(&mut self) -> Parsed<Rank> {
        let is_of_rows = self.names_rows_before();
        if self.wants_output && self.reading.outputs.is_empty() {
            return Ok(None);
        }
        let Ok(Some(term)) = self.measure() else {
            return Ok(None);
        };
        let way = self.take(|tag| match tag.word()? {
            Keyword::Extreme(way, None) | Keyword::Most(way) if tag.follows("the is") => Some(way),
            _ => None,
        });
        let is_last = self.peek().is_none_or(|next| {
            !next.is_adjacent()
                || !(next.is_noun()
                    || matches!(next.word(), Some(Keyword::Aggregate(_) | Keyword::Count)))
        });
        let is_figure = term.column().is_none_or(|id| self.schema.is_measure(id));
        Ok(way.filter(|_| is_last && is_figure).map(|way| Rank {
            term: Some(term),
            way,
            is_stated: false,
            is_of_rows: is_of_rows(term),
        }))
    }

    /// Whether the table of a term has been named by now, so that its rows compete.
    fn names_rows_before(&self) -> impl Fn(Term) -> bool + use<> {
        let nouns = &self.reading.topic.nouns;
        let named: Vec<_> = self.tags[..self.at]
            .iter()
            .filter_map(Tag::table)
            .filter(|table| nouns.contains(table))
            .collect();
        move |term| named.contains(&term.table())
    }

    fn superlative(&mut self) -> Parsed<Rank> {
        let is_of_rows = self.names_rows_before();
        let Some(tag) = self.next() else {
            return Ok(None);
        };
        let is_of_contrast = matches!(
            self.peek().and_then(Tag::word),
            Some(Keyword::Rate | Keyword::Share | Keyword::Growth(_))
        );
        let (term, way) = match tag.word() {
            Some(Keyword::Extreme(way, None)) if is_of_contrast => {
                return Ok(Some(Rank {
                    term: None,
                    way,
                    is_stated: true,
                    is_of_rows: false,
                }));
            }
            Some(Keyword::Commonest(way)) => {
                if self.wants_output
                    && let Some(field) = self.attribute()?
                {
                    self.reading.outputs.push(Term::Field(field));
                }
                return Ok(Some(Rank {
                    term: None,
                    way,
                    is_stated: false,
                    is_of_rows: false,
                }));
            }
            Some(Keyword::Popular) if !self.tags.iter().any(|tag| tag.is(Keyword::By)) => {
                let cause = Cause::Unsure(
                    tag.span.clone(),
                    vec!["most common".to_owned(), "best selling".to_owned()],
                );
                return Err(Decline::of(
                    cause,
                    "\"popular\" could go by the number of rows, or by what was sold",
                ));
            }
            Some(Keyword::Most(way)) => (self.most()?, way),
            Some(Keyword::Top(way)) => (self.attempt(Self::something_good)?, way),
            Some(Keyword::Extreme(way, quality)) => {
                return self.extreme(tag, way, quality, &is_of_rows);
            }
            _ => return Ok(None),
        };
        Ok(term.map(|term| Rank {
            term: Some(term),
            way,
            is_stated: false,
            is_of_rows: is_of_rows(term),
        }))
    }

    fn ranked_by(&mut self) -> Parsed<Term> {
        Ok(self.measure()?.or_else(|| {
            self.take(Tag::table)
                .map(|table| Term::Measure(Measure::Count(table)))
        }))
    }

    /// "the most orders" and "the most cities" count them.
    fn most(&mut self) -> Parsed<Term> {
        self.skip(Keyword::Distinct);
        let is_plural = self
            .peek()
            .is_some_and(|tag| tag.is_plural() || tag.text == "staff");
        let is_bare_table = self.peek().is_some_and(|tag| tag.table().is_some());
        Ok(match self.ranked_by()? {
            // "the most stock" is an amount of it, not a number of rows.
            Some(Term::Measure(Measure::Count(_)))
                if is_bare_table
                    && !is_plural
                    && self.previous().is_some_and(|tag| tag.table().is_some()) =>
            {
                None
            }
            Some(Term::Field(field @ Field::Column(id))) if !self.schema.is_measure(id) => {
                is_plural.then_some(Term::Measure(Measure::Distinct(field)))
            }
            term => term,
        })
    }

    /// "the best average rating". Whether the best cost is the highest or the lowest, it does not know.
    fn something_good(&mut self) -> Parsed<Term> {
        let is_adjective = self.peek().is_some_and(|tag| tag.text.ends_with("ed"));
        let term = if self.reading.outputs.is_empty() && !is_adjective {
            None
        } else {
            self.measure()?
        };
        // The best rated has the best ratings on average.
        let term = term.map(|term| {
            term.column()
                .filter(|_| is_adjective)
                .map_or(term, |id| Term::Measure(Measure::Of(Function::Average, id)))
        });
        Ok(term.filter(|term| matches!(term, Term::Field(Field::Column(id)) | Term::Measure(Measure::Of(_, id)) if self.schema.is_called(*id, GOODS))))
    }

    fn extreme(
        &mut self,
        tag: &Tag,
        way: Way,
        quality: Option<Quality>,
        is_of_rows: &dyn Fn(Term) -> bool,
    ) -> Parsed<Rank> {
        let schema = self.schema;
        let rank = |term, way, is_of_rows| {
            Some(Rank {
                term: Some(term),
                way,
                is_stated: false,
                is_of_rows,
            })
        };
        let start = self.at;
        // "the highest monthly revenue" is that of the best month.
        if self.periodic()?.is_some() {
            let period = self.reading.groups.pop().map(Term::Field);
            self.reading.outputs.extend(period);
            return Ok(self.measure()?.and_then(|term| rank(term, way, false)));
        }
        let named = if self.peek_adjacent().is_some() {
            self.measure()?
        } else {
            None
        };
        let names_things = matches!(self.peek_adjacent(), Some(Kind::Table(_)));
        let is_thing = named
            .and_then(Term::column)
            .is_some_and(|id| !schema.is_measure(id) && !schema.is_date(id) && !schema.is_year(id));
        match (named, quality) {
            // "the cheapest product", where the product is a column.
            (_, Some(quality)) if named.is_none() || is_thing => {
                self.at = start;
                let (term, way) = self.by_quality(tag, quality, way)?;
                Ok(rank(term, way, !is_thing))
            }
            // Where an output is expected, "the highest price" is a maximum.
            (Some(_), _) if self.wants_output && self.reading.limit.is_none() && !names_things => {
                Ok(None)
            }
            (Some(_), None) if is_thing && self.wants_output => Ok(None),
            (Some(term), None | Some(Quality::Length | Quality::Time))
                if quality != Some(Quality::Time)
                    || !term.column().is_some_and(|id| schema.is_measure(id)) =>
            {
                if self.wants_output && !names_things {
                    self.reading.outputs.push(term);
                    self.reading.lists = true;
                }
                Ok(rank(
                    term,
                    way,
                    is_of_rows(term) || names_things || self.wants_output,
                ))
            }
            _ => Ok(None),
        }
    }

    /// With no age to go by, the oldest is the one that was born first, or that happened first.
    fn by_quality(&self, tag: &Tag, quality: Quality, way: Way) -> Result<(Term, Way), Decline> {
        let schema = self.schema;
        let decline = match self.measuring(quality, tag) {
            Ok(id) => return Ok((Term::of(id), way)),
            Err(decline) if quality == Quality::Age => decline,
            Err(decline) => return Err(decline),
        };
        let columns = self
            .reading
            .topic
            .scope
            .iter()
            .flat_map(|table| schema.columns(*table));
        match columns
            .filter(|id| schema.is_birth(*id))
            .collect::<Vec<_>>()[..]
        {
            [birth] => Ok((Term::of(birth), way.reversed())),
            [] if way == Way::Down => self
                .time(tag, false)
                .map(|id| (Term::of(id), Way::Up))
                .map_err(|_| decline),
            _ => Err(decline),
        }
    }

    /// "sorted by", "in descending order of" and the like, in any combination.
    pub(super) fn ordering(&mut self) -> Parsed<()> {
        let mut quality = None;
        let start = self.at;
        while let Some(tag) = self.peek() {
            match tag.word() {
                Some(Keyword::Direction(way, of)) => {
                    (self.reading.direction, quality) = (Some(way), of)
                }
                Some(Keyword::Sort) => {}
                Some(Keyword::By | Keyword::Their) if self.at > start => {}
                _ => break,
            }
            self.at += 1;
        }
        if self.at == start {
            return Ok(None);
        }
        let is_ranked = self.tags[start].text.eq_ignore_ascii_case("ranked by");
        self.reading
            .direction
            .get_or_insert(if is_ranked { Way::Down } else { Way::Up });
        let named = if self.follows(". ?") {
            None
        } else {
            self.measure()?
        };
        match (named, quality) {
            (Some(_), _) if self.reading.order.is_some() => return Ok(None),
            (None, Some(quality)) if self.reading.order.is_none() => {
                self.reading.order = Some(Term::of(self.measuring(quality, &self.tags[start])?))
            }
            _ => self.reading.order = named.or(self.reading.order),
        }
        // A second key would otherwise be taken for an output.
        self.ended(Phrase::Other)
    }
}
