//! What a question wants shown, and what it wants it for each of.

use super::{Parsed, Parser, Phrase};
use crate::Decline;
use crate::periods::Unit;
use crate::query::{Field, Function, Measure, Term};
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, keyword};

impl Parser<'_> {
    pub(super) fn output(&mut self) -> Parsed<()> {
        let Some(tag) = self.peek() else {
            return Ok(None);
        };
        // "top 5 customers, with their cities", "suppliers in Japan, how many?"
        let is_added = tag.follows("with") && self.last == Phrase::And;
        let asks_anew = tag.text.eq_ignore_ascii_case("how many") || tag.follows("with");
        let terms = match self.count()? {
            Some(count) if self.wants_output || asks_anew => vec![Term::Measure(count)],
            None if self.wants_output
                && let Some(ratio) = self.attempt(Self::ratio)? =>
            {
                vec![Term::Measure(ratio)]
            }
            None if self.wants_output || is_added => match self.aggregates()? {
                Some(aggregates) => aggregates,
                None => Vec::from_iter(self.plain_output()?),
            },
            _ => Vec::new(),
        };
        if terms.is_empty() {
            return Ok(None);
        }
        let reading = &mut self.reading;
        for term in terms {
            if let Term::Measure(Measure::Count(table)) = term {
                reading
                    .outputs
                    .retain(|earlier| *earlier != Term::Field(Field::Things(table)));
            }
            if !reading.outputs.contains(&term) {
                reading.outputs.push(term);
            }
        }
        self.ended(Phrase::Output)
    }

    fn plain_output(&mut self) -> Parsed<Term> {
        let schema = self.schema;
        if self.skip(Keyword::Everything) || self.skip(Keyword::Rows) {
            return Ok(Some(Term::Field(Field::Everything(self.subject()?))));
        }
        let tag = &self.tags[self.at];
        // "names" of people who have a first and a last one.
        if tag.text.to_lowercase().trim_end_matches('s') == "name"
            && let Some(table) = self
                .nearest_table()
                .filter(|table| schema.label(*table).len() > 1)
        {
            self.at += 1;
            return Ok(Some(Term::Field(Field::Things(table))));
        }
        let Some(field) = self.attribute()? else {
            return Ok(None);
        };
        let Field::Column(id) = field else {
            return Ok(Some(Term::Field(field)));
        };
        // "the amounts of the orders" are listed, where "the amount" is their total.
        let is_plural =
            self.previous().is_some_and(Tag::is_plural) && !schema.words(id).ends_with('s');
        self.reading.lists |= is_plural && self.reading.topic.nouns.contains(&id.table);
        let said_after = self.take(|next| match next.word()? {
            Keyword::Aggregate(function) if next.glue.is_empty() && schema.is_measure(id) => {
                Some(function)
            }
            _ => None,
        });
        // "the average price and weight" asks for two averages.
        let said_before = match self.reading.outputs.last() {
            Some(Term::Measure(Measure::Of(function, _)))
                if tag.glue.is_empty() && self.last == Phrase::And && schema.is_measure(id) =>
            {
                Some(*function)
            }
            _ => None,
        };
        // In "average salary by region", the column may itself be called the average salary.
        let first = tag.text.to_lowercase();
        let is_grouped = self
            .tags
            .iter()
            .any(|tag| tag.is(Keyword::By) || tag.is(Keyword::Each));
        let said_within = match first
            .split_once(' ')
            .and_then(|(first, _)| keyword(&[first]))
        {
            Some((Some(Keyword::Aggregate(function)), _))
                if is_grouped && schema.metric(id).is_none() =>
            {
                Some(function)
            }
            _ => None,
        };
        Ok(Some(
            said_after
                .or(said_before)
                .or(said_within)
                .map_or(Term::of(id), |function| {
                    Term::Measure(Measure::Of(function, id))
                }),
        ))
    }

    /// A column, a part of a date, or a table's rows.
    pub(super) fn attribute(&mut self) -> Parsed<Field> {
        let schema = self.schema;
        let unit = |tag: &Tag| {
            if let Some(Keyword::DatePart(unit)) = tag.word() {
                Some(unit)
            } else {
                None
            }
        };
        if let Some(id) = self.column()? {
            let part =
                self.take(|tag| unit(tag).filter(|_| schema.is_date(id) && tag.is_adjacent()));
            let part = part.or(schema.grain(id).is_monthly.then_some(Unit::Month));
            part.map(|unit| schema.check_detail(id, unit)).transpose()?;
            return Ok(Some(
                part.map_or(Field::Column(id), |unit| Field::Part(unit, id)),
            ));
        }
        // "order month"
        let owner = self.take(Tag::table);
        match self.take(|tag| unit(tag).filter(|_| owner.is_none() || tag.glue.is_empty())) {
            Some(unit) => self.part_of_date(unit).map(Some),
            None => Ok(owner.map(Field::Things)),
        }
    }

    /// After the word for the unit, which may be followed by the date's name.
    fn part_of_date(&mut self, unit: Unit) -> Result<Field, Decline> {
        let schema = self.schema;
        let tag = &self.tags[self.at - 1];
        let named = self.column_where(|id| schema.is_date(id))?;
        let id = named.map_or_else(|| self.time(tag, true), Ok)?;
        schema.check_detail(id, unit)?;
        Ok(if schema.is_year(id) {
            Field::Column(id)
        } else {
            Field::Part(unit, id)
        })
    }

    /// `average [, minimum and maximum] column`.
    fn aggregates(&mut self) -> Parsed<Vec<Term>> {
        self.attempt(|parser| {
            let mut functions = Vec::from_iter(parser.function());
            while !functions.is_empty()
                && let Some(next) = parser.attempt(|parser| {
                    Ok(parser
                        .skip(Keyword::And)
                        .then(|| parser.function())
                        .flatten())
                })?
            {
                functions.push(next);
            }
            let Some(first) = functions.first() else {
                return Ok(None);
            };
            // "total monthly revenue"
            if *first == Function::Sum {
                parser.periodic()?;
            }
            Ok(match (parser.aggregate(*first)?, functions.len()) {
                (Some(Measure::Of(_, id)), 2..) => Some(
                    functions
                        .iter()
                        .map(|function| Term::Measure(Measure::Of(*function, id)))
                        .collect(),
                ),
                (Some(measure), 1) => Some(vec![Term::Measure(measure)]),
                _ => None,
            })
        })
    }

    /// "monthly".
    pub(super) fn periodic(&mut self) -> Parsed<()> {
        let Some(unit) = self.take(|tag| {
            if let Some(Keyword::Periodic(unit)) = tag.word() {
                Some(unit)
            } else {
                None
            }
        }) else {
            return Ok(None);
        };
        let part = self.part_of_date(unit)?;
        self.reading.groups.push(part);
        Ok(Some(()))
    }

    /// `(by | each) attribute [and attribute]`.
    pub(super) fn grouping(&mut self) -> Parsed<()> {
        if self.periodic()?.is_some() {
            return Ok(Some(()));
        }
        let is_listing = self
            .previous()
            .is_some_and(|tag| tag.is(Keyword::Show) || tag.is(Keyword::List))
            && self.reading.outputs.is_empty();
        let Some(keyword @ (Keyword::By | Keyword::Each)) = self.take(Tag::word) else {
            return Ok(None);
        };
        // "List each owner's name" asks for the names.
        if (keyword == Keyword::By && self.only_links())
            || (is_listing && !self.tags.iter().any(|tag| tag.is(Keyword::Share)))
        {
            return Ok(Some(()));
        }
        self.skip(Keyword::Distinct);
        self.skip(Keyword::Their);
        // "price per kg" divides.
        let divides = self
            .previous()
            .is_some_and(|tag| tag.text.eq_ignore_ascii_case("per"))
            && self.reading.outputs.iter().any(|term| {
                !matches!(
                    term,
                    Term::Measure(Measure::Count(_)) | Term::Field(Field::Things(_))
                )
            });
        let Some(field) = self.attribute()?.filter(|field| {
            !(divides && matches!(field, Field::Column(id) if self.schema.is_measure(*id)))
        }) else {
            return Ok(None);
        };
        self.reading.groups.push(field);
        let is_first = self.reading.outputs.is_empty()
            && self.reading.topic.amount.is_none()
            && self.tags.len() > self.at + 2;
        while !is_first && let Some(field) = self.attempt(Self::further_group)? {
            self.reading.groups.push(field);
        }
        self.ended(Phrase::Other)
    }

    /// "songs by singers over 30", "by the singer with ...", "by what percentage".
    fn only_links(&self) -> bool {
        let [next, after @ ..] = &self.tags[self.at..] else {
            return false;
        };
        let after = after.first();
        let is_narrowed = after.is_some_and(|tag| {
            (tag.kind == Kind::Condition && !tag.follows("in for during"))
                || tag.follows("with whose that who")
        });
        let owns_next = after.is_some_and(|tag| tag.kind == Kind::Column && tag.is_adjacent());
        let names_things = next.table().is_some()
            && !owns_next
            && ((next.is_plural() && is_narrowed) || next.follows("the a an"));
        let goes_on = next.kind == Kind::Condition
            || matches!(
                next.word(),
                Some(Keyword::Each | Keyword::Show | Keyword::Extreme(_, Some(_)))
            );
        names_things || goes_on || (next.follows("the") && is_narrowed)
    }

    fn further_group(&mut self) -> Parsed<Field> {
        if !self.skip(Keyword::And) || self.peek().is_none_or(|tag| !tag.glue.is_empty()) {
            return Ok(None);
        }
        self.skip(Keyword::By);
        self.attribute()
    }
}
