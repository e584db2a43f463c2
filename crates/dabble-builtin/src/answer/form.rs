//! Chooses how a query's result will be said, and what to say beside it.

use dabble_core::value::calendar::format_date;

use super::{Answer, Form};
use crate::Decline;
use crate::periods::{Period, Unit};
use crate::query::{Comparison, Field, Measure, Term, Test, Way};
use crate::sentence::listed;
use crate::sql::Writer;

impl Writer<'_> {
    pub fn answer(&self) -> Result<Answer, Decline> {
        let plain = Self {
            is_plain: true,
            ..*self
        };
        let query = self.shape.query;

        let form = match (query.comparison, &query.measures[..], &query.dimensions[..]) {
            _ if let Some(counted) = query.counts => Form::Count(self.field_words(counted)),
            _ if let Some(ranking) = &query.ranking => {
                let figure = match (query.comparison, ranking.term) {
                    (Some(Comparison::Change { .. }), _) => "growth".to_owned(),
                    (Some(_), _) => "share".to_owned(),
                    (None, Term::Measure(measure)) => self.measure_words(measure),
                    (None, Term::Field(field)) => self.field_words(field),
                };
                let within = listed(ranking.within.iter().map(|field| self.field_words(*field)));
                if within.is_empty() {
                    Form::Ranking {
                        way: ranking.way,
                        figure,
                        places: ranking.places,
                    }
                } else {
                    let end = if ranking.way == Way::Down {
                        "highest"
                    } else {
                        "lowest"
                    };
                    Form::Leaders(format!("the {end} {figure} in each {within}"))
                }
            }
            (Some(Comparison::Share), [measure], []) => Form::Share(format!(
                "{}{}",
                self.measure_words(*measure)
                    .trim_start_matches("number of ")
                    .trim_start_matches("total "),
                plain.conditions_in_words(true)
            )),
            (Some(Comparison::Change { before, after, .. }), _, []) => Form::Change(before, after),
            (Some(Comparison::Growth { lag, .. }), _, [_]) => Form::Growth(lag),
            (None, [Measure::Count(table)], []) => Form::Count(self.schema.noun(*table)),
            (None, [Measure::Distinct(field)], []) => {
                Form::Count(format!("different {}", self.field_words(*field)))
            }
            (_, [_, ..], [_, ..]) => Form::Groups,
            _ => Form::List,
        };
        let noun = match query.dimensions[..] {
            [field]
                if query.distinct || query.keys.is_some() || matches!(field, Field::Things(_)) =>
            {
                self.field_words(field)
            }
            _ if query.keys.is_some() => "group".to_owned(),
            _ => self.schema.noun(self.shape.root),
        };
        Ok(Answer {
            form,
            columns: self
                .outputs()?
                .into_iter()
                .map(|output| output.shown)
                .collect(),
            noun,
            conditions: plain.conditions_in_words(false),
            if_empty: self.missed_period().unwrap_or_default(),
        })
    }

    /// "last month" finds nothing in an old export.
    fn missed_period(&self) -> Option<String> {
        self.shape.query.filters.iter().find_map(|filter| {
            let id = filter.term.column()?;
            let (first, last) = self.schema.days_of(id)?;
            let is_outside = match &filter.test {
                Test::During(periods) => periods
                    .iter()
                    .any(|period| period.first > last || period.last < first),
                Test::Since(day) => *day > last,
                Test::Until(day) => *day < first,
                _ => false,
            };
            is_outside.then(|| {
                format!(
                    " The dates in {} run from {} to {}.",
                    self.schema.full_name(id),
                    format_date(first),
                    format_date(last)
                )
            })
        })
    }

    /// What a reader should know beside the answer.
    pub fn caveats(&self) -> Vec<String> {
        let tested = self
            .shape
            .filters
            .iter()
            .filter(|filter| filter.is_part && filter.test != Test::Missing)
            .filter_map(|filter| filter.term.column());
        let unknown = tested
            .filter(|id| self.schema.grain(*id).has_nulls && self.schema.grain(*id).distinct > 0);
        let unknown = unknown.map(|id| {
            format!(
                "some rows have no {}, and the whole includes them",
                self.schema.full_name(id)
            )
        });
        unknown.chain(self.partial_period()).collect()
    }

    /// A growth misleads if the data stops well before the end of a period, or starts well after its start.
    fn partial_period(&self) -> Option<String> {
        let (time, periods) = match self.shape.query.comparison? {
            Comparison::Change {
                time,
                before,
                after,
            } => (time, vec![before, after]),
            Comparison::Growth { time, unit, .. } => {
                let (first, last) = self.schema.days_of(time)?;
                let is_shown = |period: &Period| {
                    let keeps = |test: &Test| !matches!(test, Test::During(all) if all.iter().all(|one| one.last < period.first || one.first > period.last));
                    self.shape
                        .query
                        .filters
                        .iter()
                        .all(|filter| keeps(&filter.test))
                };
                (
                    time,
                    [first, last]
                        .into_iter()
                        .filter_map(|day| Period::around(day, unit))
                        .filter(is_shown)
                        .collect(),
                )
            }
            Comparison::Share | Comparison::ShareOfTotal => return None,
        };
        let (first, last) = self.schema.days_of(time)?;
        let last = if self.schema.grain(time).is_monthly {
            Period::around(last, Unit::Month)?.last
        } else {
            last
        };
        let is_partial = |period: &&Period| {
            (first - period.first).max(period.last - last) * 15
                > (period.last - period.first).max(60)
        };
        let partial = periods.iter().rfind(is_partial)?;
        Some(format!(
            "{} runs from {} to {}, so {partial} may be incomplete",
            self.schema.full_name(time),
            format_date(first),
            format_date(last)
        ))
    }
}
