//! Conditions that compare: "age over 30", "between 3 and 5 nights", "shipped after their due date".

use dabble_catalog::Role;

use super::{Parsed, Parser};
use crate::query::{Condition, Field, Function, Measure, Operand, Operator, Term, Test};
use crate::schema::ColumnId;
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, Quality};
use crate::words::singular;

/// A comparison that has yet to find its column.
struct Comparison<'a> {
    test: Test,
    /// Its first word, or its number if it has no other.
    tag: &'a Tag,
    quality: Option<Quality>,
    is_percent: bool,
    is_money: bool,
    /// A column, or the count of a table, that the comparison names itself: "over 5 rooms", "above age 30".
    own: Option<Term>,
}

impl<'a> Parser<'a> {
    /// The test that follows a term, if one does that makes sense of it.
    pub(super) fn test_of(&mut self, term: Term) -> Parsed<Test> {
        let schema = self.schema;
        if let Some(test) = self.attempt(|parser| parser.against_column(term))? {
            return Ok(Some(test));
        }
        if let Some(id) = term
            .column()
            .filter(|id| schema.is_date(*id) || schema.is_year(*id))
        {
            return self
                .when()
                .map_or(Ok(None), |when| self.test_of_time(id, &when));
        }
        // "the amount in 1995" and "revenue 2024 to 2025" say when, not how much.
        let is_year = |tag: &Tag| {
            tag.period()
                .is_some_and(|year| (1900..=2100).contains(&year.first_year()))
        };
        let number = self.tags[self.at..]
            .iter()
            .take(2)
            .find(|tag| !tag.is(Keyword::Between));
        if number.is_some_and(|tag| is_year(tag) && !tag.follows("is was of"))
            && !term
                .column()
                .is_some_and(|id| schema.role(id) == Role::Identifier)
        {
            return Ok(None);
        }
        let Some(comparison) = self.comparison()? else {
            return Ok(None);
        };
        let is_flag = term
            .column()
            .is_some_and(|id| schema.role(id) == Role::Flag)
            && !matches!(comparison.test, Test::Compare(Operator::Equal, _));
        let fits = !is_flag
            && comparison.own.is_none_or(|own| own == term)
            && comparison.quality != Some(Quality::Time);
        Ok(fits.then(|| self.in_units_of(term, comparison)).flatten())
    }

    /// "... after their due date", "... above the list price".
    fn against_column(&mut self, term: Term) -> Parsed<Test> {
        let (Some(id), Some(Keyword::Compare(operator, _))) = (term.column(), self.take(Tag::word))
        else {
            return Ok(None);
        };
        self.skip(Keyword::Their);
        let schema = self.schema;
        let is_alike = |other: ColumnId| {
            other != id
                && ((schema.is_date(id) && schema.is_date(other))
                    || (schema.is_measure(id) && schema.is_measure(other)))
        };
        let other = self.column_where(is_alike)?;
        Ok(other.map(|other| Test::Compare(operator, Operand::Column(other))))
    }

    /// A comparison with no column before it: "over 5 rooms", "older than 30", "order 17", "or under 3".
    pub(super) fn on_a_comparison(&mut self, is_continued: bool) -> Parsed<Condition> {
        let noun = self.previous().and_then(Tag::table);
        let is_numbered = self.peek().is_some_and(|tag| tag.glue.is_empty())
            && self.previous().is_some_and(|tag| !tag.is_plural());
        // "the 3 cities with ..." and "top 5 orders" say how many to show.
        let may_be_limit = !self.has_subject()
            || self.follows("the which")
            || self.previous().is_some_and(|tag| {
                tag.word().is_some_and(|word| {
                    !matches!(
                        word,
                        Keyword::Count | Keyword::And | Keyword::Or | Keyword::Not
                    )
                })
            });
        let Some(comparison) = self.comparison()? else {
            return Ok(None);
        };
        let is_bare = comparison.tag.word().is_none();
        let describes_noun = self
            .peek()
            .is_some_and(|next| next.table().is_some() && next.glue.is_empty())
            && comparison.own.and_then(Term::column).is_some();
        if is_bare
            && may_be_limit
            && !describes_noun
            && matches!(comparison.test, Test::Compare(Operator::Equal, _))
        {
            return Ok(None);
        }
        let previous = self.reading.conditions.last().filter(|previous| {
            is_continued && !matches!(previous.test, Test::Among(_)) && !previous.is_on_time()
        });

        let term = match (comparison.own, comparison.quality, previous, noun) {
            (_, Some(Quality::Time), ..) => return Ok(None),
            (Some(term), ..) => term,
            (_, Some(quality), ..) => Term::of(self.measuring(quality, comparison.tag)?),
            (_, _, Some(previous), _) => previous.term,
            (.., Some(table))
                if is_bare
                    && is_numbered
                    && let Some(key) = self.schema.key(table) =>
            {
                Term::of(key)
            }
            (.., Some(table))
                if comparison.is_money
                    && let [money] = self.schema.money(table)[..] =>
            {
                Term::of(money)
            }
            _ => return Ok(None),
        };
        Ok(self
            .in_units_of(term, comparison)
            .map(|test| Condition::new(term, test)))
    }

    fn comparison(&mut self) -> Parsed<Comparison<'a>> {
        let Some(tag) = self.peek().filter(|tag| !tag.follows("to")) else {
            return Ok(None);
        };
        let (operator, mut quality) = match tag.kind {
            Kind::Word(Keyword::Compare(operator, quality)) => (operator, quality),
            Kind::Word(Keyword::Between) | Kind::Number(_) => (Operator::Equal, None),
            _ => return Ok(None),
        };
        self.take(Tag::word);
        if matches!(operator, Operator::Less | Operator::Greater)
            && self.skip(Keyword::Aggregate(Function::Average))
        {
            let own = if self.peek_adjacent().is_some() {
                self.column()?.map(Term::of)
            } else {
                None
            };
            let test = Test::Compare(operator, Operand::Average);
            return Ok(Some(Comparison {
                test,
                tag,
                quality,
                is_percent: false,
                is_money: false,
                own,
            }));
        }
        let mut own = if tag.word().is_some() {
            self.column()?.map(Term::of)
        } else {
            None
        };
        let Some(mut test) = self.numbers(operator, tag) else {
            return Ok(None);
        };
        let is_money = self
            .previous()
            .is_some_and(|tag| tag.text.starts_with(['$', '€', '£']));
        let is_percent = self
            .take(|tag| (tag.is(Keyword::Share) && tag.glue.is_empty()).then_some(()))
            .is_some();
        // "3 or more rooms", "3 rooms or more"
        for _ in 0..2 {
            if let (Test::Compare(operator @ Operator::Equal, _), Some(Keyword::OrBeyond(beyond))) =
                (&mut test, self.peek().and_then(Tag::word))
            {
                *operator = beyond;
                self.at += 1;
            } else if self.skip(Keyword::YearsOld) {
                quality = Some(Quality::Age);
            } else if own.is_none() && self.peek_adjacent().is_some() {
                own = self.counted_noun()?;
            }
        }
        Ok(Some(Comparison {
            test,
            tag,
            quality,
            is_percent,
            is_money,
            own,
        }))
    }

    /// `number`, `number or number`, `between number and number` or `from number to number`.
    fn numbers(&mut self, operator: Operator, opening: &Tag) -> Option<Test> {
        let number = |tag: &Tag| {
            if let Kind::Number(number) = &tag.kind {
                Some(number.clone())
            } else {
                None
            }
        };
        let mut all = vec![self.take(number)?];
        let is_between = opening.is(Keyword::Between);
        if is_between || (opening.follows("from") && self.follows("to")) {
            (!is_between || self.skip(Keyword::And)).then_some(())?;
            all.push(self.take(number)?);
            all.sort_by(|a, b| {
                a.parse::<f64>()
                    .unwrap_or_default()
                    .total_cmp(&b.parse().unwrap_or_default())
            });
            return Some(Test::Between(all.remove(0), all.remove(0)));
        }
        while let [or, next, ..] = &self.tags[self.at..]
            && let Some(next) =
                number(next).filter(|_| operator == Operator::Equal && or.is(Keyword::Or))
        {
            all.push(next);
            self.at += 2;
        }
        Some(if all.len() > 1 {
            Test::Numbers(all)
        } else {
            Test::compare(operator, &all[0])
        })
    }

    /// The noun after a number. Adjectives before a table are left to be conditions of their own.
    fn counted_noun(&mut self) -> Parsed<Term> {
        let adjectives = self.tags[self.at..]
            .iter()
            .take_while(|tag| tag.is_adjective(self.schema))
            .count();
        let is_distinct = self.skip(Keyword::Distinct);
        let is_plural = self.peek().is_some_and(Tag::is_plural);
        if adjectives == 0
            && let Some(id) = self.column()?
        {
            let is_counted = (is_plural || is_distinct)
                && self.schema.column(id).is_text()
                && !self.schema.holds_numbers(id);
            return Ok(Some(if is_counted {
                Term::Measure(Measure::Distinct(Field::Column(id)))
            } else {
                Term::of(id)
            }));
        }
        let table = self
            .tags
            .get(self.at + adjectives)
            .filter(|noun| noun.glue.is_empty())
            .and_then(Tag::table);
        self.at += usize::from(table.is_some() && adjectives == 0);
        Ok(table.map(|table| Term::Measure(Measure::Count(table))))
    }

    /// Takes a unit that the column's name has too, and makes a percentage a fraction, or dollars cents, where the column holds those.
    fn in_units_of(&mut self, term: Term, comparison: Comparison<'_>) -> Option<Test> {
        let schema = self.schema;
        let column = term.column().or(term.measure().and_then(|measure| {
            if let Measure::Of(_, id) = measure {
                Some(id)
            } else {
                None
            }
        }));
        self.take(|tag| {
            column.filter(|id| {
                tag.glue.is_empty() && schema.is_called(*id, &singular(&tag.text.to_lowercase()))
            })
        });
        let is_in_cents = column.is_some_and(|id| schema.is_called(id, "cent pence"));
        let is_fraction = column
            .and_then(|id| schema.grain(id).max.as_f64())
            .is_some_and(|max| max <= 1.0);
        match comparison.test {
            Test::Compare(_, Operand::Average) if term.measure().is_some() => None,
            Test::Compare(operator, Operand::Number(number))
                if comparison.is_money && is_in_cents =>
            {
                Some(Test::compare(operator, &shifted(&number, 2)?))
            }
            _ if comparison.is_money && is_in_cents => None,
            Test::Compare(operator, Operand::Number(number))
                if comparison.is_percent && is_fraction =>
            {
                Some(Test::compare(operator, &shifted(&number, -2)?))
            }
            test => (!comparison.is_percent
                || (!is_fraction && column.is_some_and(|id| schema.is_called(id, "percent"))))
            .then_some(test),
        }
    }
}

/// A number times a power of ten, with no float's noise.
fn shifted(number: &str, places: i32) -> Option<String> {
    Some(
        format!("{number}e{places}")
            .parse::<f64>()
            .ok()?
            .to_string(),
    )
}
