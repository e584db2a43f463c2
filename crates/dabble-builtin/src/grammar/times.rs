//! When: the periods that a question names, and the date that they are about.

use super::{Parsed, Parser};
use crate::Decline;
use crate::decline::Cause;
use crate::periods::Period;
use crate::query::{Field, Function, Operator, Test};
use crate::reading::Topic;
use crate::schema::{ColumnId, Schema, TableId};
use crate::tags::Tag;
use crate::vocabulary::{Keyword, Quality};

/// How many of the latest years are offered for a month or a quarter that names none.
const YEARS_OFFERED: usize = 3;

/// A phrase about time that has yet to find its date.
pub(super) struct When<'a> {
    operator: Option<Operator>,
    /// Each names a period.
    pub tags: Vec<&'a Tag>,
    link: Link<'a>,
}

#[derive(Clone, Copy)]
enum Link<'a> {
    /// By this "and".
    Both(&'a Tag),
    Range,
    Either,
    Versus,
}

impl<'a> Parser<'a> {
    /// `[after | before | since] period`, `(between | from) period (and | to) period`, `period (or | versus) period`.
    pub(super) fn when(&mut self) -> Option<When<'a>> {
        let is_between = self.skip(Keyword::Between);
        let mut operator = self.take(|tag| match tag.word()? {
            Keyword::Compare(operator, Some(Quality::Time))
            | Keyword::Compare(operator @ Operator::AtMost, None) => Some(operator),
            _ => None,
        });
        // In "by year in FY2025", the year is what is grouped by.
        let is_grouped_by = self
            .previous()
            .is_some_and(|tag| tag.is(Keyword::By) || tag.is(Keyword::Each));
        self.take(|tag| {
            let is_noun = operator.is_some() || (tag.word().is_some() && !is_grouped_by);
            (is_noun && tag.text.eq_ignore_ascii_case("year")).then_some(())
        });
        let period = |tag: &'a Tag| tag.period().map(|_| tag);
        let mut when = When {
            operator: None,
            tags: vec![self.take(period)?],
            link: Link::Either,
        };
        let is_growth = self
            .tags
            .iter()
            .any(|tag| matches!(tag.word(), Some(Keyword::Growth(_))));
        while operator.is_none() {
            let start = self.at;
            let link = match self.take(Tag::word) {
                Some(Keyword::And) if is_between => Link::Range,
                Some(Keyword::And) if !is_growth => Link::Both(&self.tags[start]),
                Some(Keyword::Or | Keyword::And) => Link::Either,
                Some(Keyword::Versus) => Link::Versus,
                Some(Keyword::Compare(Operator::Greater, None)) if is_growth => Link::Versus,
                Some(Keyword::OrBeyond(beyond)) if when.tags.len() == 1 => {
                    operator = Some(beyond);
                    break;
                }
                None if self.follows("to through") || (is_growth && self.follows("from on")) => {
                    Link::Range
                }
                _ => {
                    self.at = start;
                    break;
                }
            };
            // In "January to March or June", the "or" starts a condition of its own.
            let fits = when.tags.len() == 1
                || !matches!((link, when.link), (Link::Range, _) | (_, Link::Range));
            let Some(next) = self.take(period).filter(|_| fits) else {
                self.at = start;
                break;
            };
            when.tags.push(next);
            when.link = link;
        }
        (!is_between || when.tags.len() == 2).then_some(When { operator, ..when })
    }

    /// The test of the date `id`. Periods that are set against each other also group by it.
    pub(super) fn test_of_time(&mut self, id: ColumnId, when: &When<'_>) -> Parsed<Test> {
        let mut periods = when
            .tags
            .iter()
            .map(|tag| self.with_year(tag, id))
            .collect::<Result<Vec<_>, _>>()?;
        // "November to February 2024" starts in the year before.
        if let ([first, last], [from, to]) = (&mut periods[..], &when.tags[..])
            && first.first > last.first
            && matches!(when.link, Link::Range)
        {
            let lacks_year = |tag: &Tag| tag.period().is_some_and(|period| period.lacks_year);
            let (period, years) = if lacks_year(from) {
                (first, -1)
            } else {
                (last, i64::from(lacks_year(to)))
            };
            *period = period
                .in_year(period.first_year() + years)
                .unwrap_or(*period);
        }
        periods.sort();
        let first = periods[0];
        let last = periods[periods.len() - 1];
        periods
            .iter()
            .try_for_each(|period| self.schema.check_detail(id, period.made_of()))?;
        if let Link::Both(and) = when.link {
            self.refuse_both(and, |tag| {
                matches!(
                    tag.word(),
                    Some(Keyword::DatePart(_) | Keyword::Periodic(_))
                ) || tag.meanings.has_column(id)
            })?;
        }
        // A growth is from one period to the other, unless it has a row for each of those between.
        let says =
            |is_word: fn(Keyword) -> bool| self.tags.iter().filter_map(Tag::word).any(is_word);
        let is_series = says(|word| matches!(word, Keyword::DatePart(_) | Keyword::Periodic(_)))
            || (says(|word| matches!(word, Keyword::Growth(Some(_))))
                && last.previous() != Some(first));
        let is_change = says(|word| matches!(word, Keyword::Growth(_))) && !is_series;
        if matches!(when.link, Link::Versus)
            && !is_change
            && let Some(name) = first.fiscal
        {
            let is_alike = periods.iter().all(|period| {
                period
                    .fiscal
                    .is_some_and(|other| other.unit() == name.unit())
            });
            let Some(column) = self
                .schema
                .fiscal_column(id, name.unit())
                .filter(|_| is_alike)
            else {
                return Ok(None);
            };
            self.reading.groups.push(Field::Column(column));
        } else if matches!(when.link, Link::Versus) && !is_change {
            let Some(unit) = first
                .unit()
                .filter(|unit| periods.iter().all(|period| period.unit() == Some(*unit)))
            else {
                return Ok(None);
            };
            self.reading.groups.push(if self.schema.is_year(id) {
                Field::Column(id)
            } else {
                Field::Part(unit, id)
            });
        }
        Ok(Some(match when.operator {
            Some(Operator::Greater) => Test::Since(first.last + 1),
            Some(Operator::AtLeast) => Test::Since(first.first),
            Some(Operator::Less) => Test::Until(first.first - 1),
            Some(_) => Test::Until(first.last),
            None if matches!(when.link, Link::Range) && !is_change => Test::During(vec![Period {
                last: last.last,
                fiscal: None,
                ..first
            }]),
            None => Test::During(periods),
        }))
    }

    /// "revenue in 2024 and 2025" may ask for one figure or two, unless it says "total" or a tag `is_grouping`.
    pub(super) fn refuse_both(
        &self,
        and: &Tag,
        is_grouping: impl Fn(&Tag) -> bool,
    ) -> Result<(), Decline> {
        let is_total = |tag: &Tag| {
            matches!(
                tag.word(),
                Some(
                    Keyword::Aggregate(Function::Sum)
                        | Keyword::Except
                        | Keyword::Not
                        | Keyword::Top(_)
                        | Keyword::Most(_)
                )
            )
        };
        if self
            .tags
            .iter()
            .any(|tag| is_total(tag) || is_grouping(tag))
        {
            return Ok(());
        }
        let cause = Cause::Unsure(and.span.clone(), vec!["vs".to_owned(), "or".to_owned()]);
        Err(Decline::of(
            cause,
            "\"and\" could ask for a figure for each, or for one of both together",
        ))
    }

    /// A bare "March" is of the year that the question names elsewhere, or else of one that the data has.
    fn with_year(&self, tag: &Tag, id: ColumnId) -> Result<Period, Decline> {
        let period = tag.period().ok_or_else(|| Decline::misplaced(&tag.text))?;
        if !period.lacks_year {
            return Ok(period);
        } else if let Some(known) = self
            .reading
            .topic
            .year
            .and_then(|year| period.in_year(year))
        {
            return Ok(known);
        }
        let needs_year = || Decline::because(format!("\"{}\" needs a year", tag.text));
        let (first, last) = self.schema.days_of(id).ok_or_else(needs_year)?;
        let years = [first, last].map(|day| {
            Period {
                first: day,
                ..period
            }
            .first_year()
        });
        let held = (years[0]..=years[1]).rev().filter(|year| {
            period
                .in_year(*year)
                .is_some_and(|one| one.first <= last && one.last >= first)
        });
        if let Some(latest) = held
            .clone()
            .next()
            .filter(|_| self.reading.topic.means_latest)
        {
            return period.in_year(latest).ok_or_else(needs_year);
        }
        let wordings: Vec<_> = held
            .take(YEARS_OFFERED)
            .map(|year| format!("{} {year}", tag.text))
            .collect();
        if wordings.is_empty() {
            return Err(needs_year());
        }
        Err(Decline::ambiguous(
            &tag.text,
            tag.span.clone(),
            wordings
                .into_iter()
                .map(|wording| (wording.clone(), wording)),
        ))
    }

    /// The date that `tag` is about. That of a beginning, such as a hiring, will do only if `is_any_date`.
    pub(super) fn time(&self, tag: &Tag, is_any_date: bool) -> Result<ColumnId, Decline> {
        let schema = self.schema;
        let topic = &self.reading.topic;
        if let Some(named) = topic.time {
            return Ok(named);
        }
        let wording = |words: &str| format!("{} ({words})", tag.text);
        match times(topic, schema).as_deref() {
            None => Err(Decline::of(
                Cause::Joins,
                format!("it finds no date for \"{}\"", tag.text),
            )),
            Some(&[id]) if is_any_date || !schema.is_beginning(id) => Ok(id),
            Some(&[id]) => Err(Decline::of(
                Cause::Unsure(tag.span.clone(), vec![wording(&schema.wording(id))]),
                format!(
                    "the only date for \"{}\" is {}, which may not be meant",
                    tag.text,
                    schema.full_name(id)
                ),
            )),
            Some(several) => Err(self.ambiguous(tag, several, wording)),
        }
    }
}

/// The one date that a question on this topic is about, if there is one.
pub(crate) fn main_time(topic: &Topic, schema: &Schema) -> Option<ColumnId> {
    times(topic, schema)
        .filter(|times| times.len() == 1)
        .map(|times| times[0])
}

/// The main dates of the tables that are measured, or else of those that are named, or else filtered.
fn times(topic: &Topic, schema: &Schema) -> Option<Vec<ColumnId>> {
    let of_tables = |tables: &Vec<TableId>| {
        let dated: Vec<_> = tables
            .iter()
            .flat_map(|table| dated(schema, *table))
            .collect();
        // "customers with orders in 2024" dates the orders.
        let lowest = dated.iter().filter(|table| {
            !dated
                .iter()
                .any(|other| schema.joins.descends(*other, **table))
        });
        let mut times: Vec<_> = lowest.flat_map(|table| schema.main_times(*table)).collect();
        times.sort();
        times.dedup();
        Some(times).filter(|times| !times.is_empty())
    };
    let all = [
        &topic.measured,
        &topic.mentioned,
        &topic.filtered,
        &topic.scope,
    ];
    let mut found = all.into_iter().filter_map(of_tables);
    found
        .clone()
        .find(|times| times.iter().any(|id| !schema.is_beginning(*id)))
        .or_else(|| found.next())
}

/// The table itself, or else the dated parents that it is a part of, as a line is of its order.
fn dated(schema: &Schema, table: TableId) -> Vec<TableId> {
    if !schema.main_times(table).is_empty() {
        return vec![table];
    }
    let has_amounts = schema.columns(table).any(|id| schema.adds_up(id));
    let is_whole = |parent: &TableId| {
        let is_dated = schema
            .main_times(*parent)
            .iter()
            .any(|id| !schema.is_beginning(*id));
        is_dated && (has_amounts || schema.noun(table).contains(&schema.noun(*parent)))
    };
    schema.joins.parents(table).filter(is_whole).collect()
}
