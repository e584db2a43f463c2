//! Counts, totals and averages.

use dabble_catalog::{Additivity, Role};

use super::{Parsed, Parser};
use crate::Decline;
use crate::decline::Cause;
use crate::query::{Field, Function, Measure, Term, Way};
use crate::schema::{ColumnId, Formula, TableId};
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, Quality};
use crate::words::is_among;

/// "Average revenue per X" is an average for each X if there are this few, and may be one figure if there are more.
const FEW_GROUPS: u64 = 25;

impl Parser<'_> {
    /// What rows can be compared, ranked or sorted by: a count, an aggregate or a column.
    pub(super) fn measure(&mut self) -> Parsed<Term> {
        if let Some(figure) = self
            .count()?
            .map_or_else(|| self.attempt(Self::ratio), |count| Ok(Some(count)))?
        {
            return Ok(Some(Term::Measure(figure)));
        }
        self.attempt(|parser| match parser.function() {
            Some(function) => Ok(parser.aggregate(function)?.map(Term::Measure)),
            None => Ok(parser.column()?.map(Term::of)),
        })
    }

    /// "cost per click": one total over another.
    pub(super) fn ratio(&mut self) -> Parsed<Measure> {
        let schema = self.schema;
        let has_per = self.tags[self.at..]
            .iter()
            .take(4)
            .any(|tag| tag.text.eq_ignore_ascii_case("per"));
        let is_amount = |id| {
            matches!(
                schema.additivity(id),
                Some(Additivity::Adds | Additivity::Unknown)
            )
        };
        self.take(|tag| {
            matches!(
                tag.word(),
                Some(Keyword::Aggregate(Function::Average | Function::Sum))
            )
            .then_some(())
        });
        let Some(total) = has_per
            .then(|| self.column_where(is_amount))
            .transpose()?
            .flatten()
        else {
            return Ok(None);
        };
        if self
            .take(|tag| tag.text.eq_ignore_ascii_case("per").then_some(()))
            .is_none()
        {
            return Ok(None);
        }
        Ok(self
            .column_where(|id| is_amount(id) && id.table == total.table)?
            .map(|units| Measure::Ratio(total, units)))
    }

    /// `how many [distinct] noun`, `noun count` or `total table`.
    pub(super) fn count(&mut self) -> Parsed<Measure> {
        self.attempt(|parser| {
            if let [noun, count, after @ ..] = &parser.tags[parser.at..]
                && noun.is_noun()
                && count.is(Keyword::Count)
                && count.glue.is_empty()
                && !count.text.contains(' ')
                && !after
                    .first()
                    .is_some_and(|next| next.is_noun() && next.is_adjacent())
            {
                let counted = parser.counted(false)?;
                parser.at += 1;
                return Ok(counted);
            }
            if parser.skip(Keyword::Aggregate(Function::Sum)) {
                let owns_next = parser
                    .tags
                    .get(parser.at + 1)
                    .is_some_and(|next| next.kind == Kind::Column && next.is_adjacent());
                let is_counted = parser.peek().is_some_and(|tag| {
                    tag.is_plural()
                        && tag.is_adjacent()
                        && !tag.may_measure(parser.schema)
                        && !tag
                            .meanings
                            .columns
                            .iter()
                            .any(|(id, _)| parser.schema.holds_numbers(*id))
                });
                return if is_counted && !owns_next {
                    parser.counted(false)
                } else {
                    Ok(None)
                };
            } else if !parser.skip(Keyword::Count) {
                return Ok(None);
            }
            let is_distinct = parser.skip(Keyword::Distinct);
            if parser.skip(Keyword::Rows) {
                return Ok(Some(Measure::Count(parser.subject()?)));
            }
            let has_noun = parser.peek().is_some_and(|tag| {
                (tag.is_noun() || matches!(tag.word(), Some(Keyword::DatePart(_))))
                    && (tag.is_adjacent() || tag.follows("the all our my"))
            });
            if has_noun {
                return parser.counted(is_distinct);
            }
            parser.refuse_units()?;
            Ok(parser.counted_before())
        })
    }

    /// "how many lamps" names a value where a noun should be. Where rows have a quantity, it does not count them.
    fn refuse_units(&self) -> Result<(), Decline> {
        let schema = self.schema;
        let (Some(count), Some(value)) = (
            self.previous(),
            self.peek()
                .filter(|tag| tag.glue.is_empty() && !tag.values.is_empty()),
        ) else {
            return Ok(());
        };
        let holds_it = |table: TableId| {
            value
                .values
                .iter()
                .any(|(id, _)| id.table == table || schema.joins.descends(table, id.table))
        };
        if !schema.every_column().any(|id| {
            schema.is_measure(id)
                && schema.is_called(id, "quantity unit stock hand")
                && !schema.is_called(id, "price cost")
                && holds_it(id.table)
        }) {
            return Ok(());
        }
        Err(Decline::of(
            Cause::Ambiguous(count.span.clone(), vec![format!("{} units of", count.text)]),
            format!("it cannot tell which amount counts \"{}\"", value.text),
        ))
    }

    /// The count of the noun that comes next.
    pub(super) fn counted(&mut self, is_distinct: bool) -> Parsed<Measure> {
        let schema = self.schema;
        let counted = self.attribute()?;
        // In "title employees" the column is not what is counted.
        let describes_noun = self
            .peek()
            .is_some_and(|next| next.table().is_some() && next.glue.is_empty())
            && self.previous().is_some_and(|tag| !tag.is_plural());
        Ok(match counted {
            Some(Field::Column(_)) if describes_noun => None,
            Some(Field::Things(table)) => Some(self.count_of_things(table, is_distinct)),
            Some(Field::Column(id)) if !schema.is_a_number_of_things(id) => {
                return Err(Decline::because(format!(
                    "the metric {} is an amount, and no number of things",
                    schema.column(id).name
                )));
            }
            Some(Field::Column(id)) if !is_distinct && schema.adds_up(id) => {
                Some(Measure::Of(Function::Sum, id))
            }
            Some(Field::Column(id)) if !is_distinct && schema.is_measure(id) => {
                let span = self.reading.span_of(id).unwrap_or_default();
                let words = schema.words(id);
                return Err(Decline::of(
                    Cause::Unsure(span, vec![format!("different {words}")]),
                    format!(
                        "\"how many\" of {} could be its total, or the number of its distinct values",
                        schema.full_name(id)
                    ),
                ));
            }
            // "how many days" may ask for a duration, unless it tests each day's figures.
            Some(Field::Part(..))
                if !is_distinct
                    && !self.reading.conditions.iter().any(|condition| {
                        condition
                            .term
                            .column()
                            .is_some_and(|id| schema.is_measure(id))
                    }) =>
            {
                None
            }
            field => field.map(Measure::Distinct),
        })
    }

    /// Rows that have no key may repeat, so distinct ones are told apart by their names.
    fn count_of_things(&self, table: TableId, is_distinct: bool) -> Measure {
        match self.schema.label(table)[..] {
            [label] if is_distinct && self.schema.key(table).is_none() => {
                Measure::Distinct(Field::Column(label))
            }
            _ => Measure::Count(table),
        }
    }

    /// A bare "how many" or "the count" speaks of what was counted before, or else of the rows.
    fn counted_before(&self) -> Option<Measure> {
        let reading = &self.reading;
        let conditions = reading.conditions.iter().map(|condition| condition.term);
        let earlier = reading
            .outputs
            .iter()
            .copied()
            .chain(reading.rank.and_then(|rank| rank.term));
        let is_count =
            |measure: &Measure| matches!(measure, Measure::Count(_) | Measure::Distinct(_));
        let counted = earlier
            .chain(conditions.filter(|_| !reading.outputs.is_empty()))
            .filter_map(Term::measure)
            .find(is_count);
        let topic = &reading.topic;
        // A follow-up that names no table has the one that was asked about.
        let inherited = topic
            .nouns
            .first()
            .filter(|_| self.tags.iter().all(|tag| tag.table().is_none()));
        let only = topic.scope.first().filter(|_| topic.scope.len() == 1);
        counted.or(only.or(inherited).map(|table| Measure::Count(*table)))
    }

    pub(super) fn function(&mut self) -> Option<Function> {
        let is_of_amount = self.peek().is_some() && self.is_amount_at(self.at + 1);
        self.take(|tag| match tag.word()? {
            Keyword::Aggregate(function) => Some(function),
            Keyword::HowMuch => Some(Function::Sum),
            Keyword::Extreme(_, Some(Quality::Time)) if is_of_amount => None,
            Keyword::Extreme(way, None | Some(Quality::Time | Quality::Length)) => {
                Some(if way == Way::Down {
                    Function::Max
                } else {
                    Function::Min
                })
            }
            _ => None,
        })
    }

    /// What follows a function: `[monthly] [table] column [per noun]`, or after "average" also a count.
    pub(super) fn aggregate(&mut self, function: Function) -> Parsed<Measure> {
        if function == Function::Average
            && let Some(ratio) = self.attempt(Self::average_per)?
        {
            return Ok(Some(ratio));
        }
        let schema = self.schema;
        let column = match self.column_where(|id| schema.is_measure(id))? {
            None => self.column()?.filter(|id| {
                matches!(function, Function::Min | Function::Max)
                    || !matches!(schema.role(*id), Role::Time | Role::Flag)
            }),
            amount => amount,
        };
        // The average of a snapshot's rows is that of one warehouse on one day.
        if let Some(id) = column.filter(|id| {
            function != Function::Sum && schema.additivity(*id) == Some(Additivity::AtOneTime)
        }) && schema.stored_columns(id.table).any(|time| {
            schema.is_date(time) && schema.grain(time).distinct < schema.tables[id.table].rows
        }) {
            return Err(Decline::because(format!(
                "{} has several rows for each date, so this could be of the rows, or of the dates' totals",
                schema.full_name(id)
            )));
        }
        // A follow-up's "and the average?" is of the amount before.
        let is_alone = self.peek().is_none_or(|next| !next.is_noun());
        Ok(column
            .or(self.reading.topic.amount.filter(|_| is_alone))
            .map(|id| Measure::Of(function, id)))
    }

    /// "average order value", "average monthly revenue", "average number of orders per customer".
    fn average_per(&mut self) -> Parsed<Measure> {
        let schema = self.schema;
        let period = self.take(|tag| {
            if let Some(Keyword::Periodic(unit)) = tag.word() {
                Some((unit, tag))
            } else {
                None
            }
        });
        let owner = self.peek().and_then(Tag::table);
        let total = match self.count()? {
            None if let Some(id) = self.column_where(|id| schema.adds_up(id))? => {
                Some(Measure::Of(Function::Sum, id))
            }
            None if self
                .peek()
                .is_some_and(|tag| tag.table().is_some() && tag.is_plural()) =>
            {
                self.counted(false)?
            }
            count => count,
        };
        let Some(total) = total else {
            return Ok(None);
        };
        let is_whole = |table: &TableId| {
            schema.joins.descends(total.table(), *table)
                && !schema
                    .main_times(*table)
                    .iter()
                    .all(|id| schema.is_beginning(*id))
        };
        let per = match (period, owner.filter(is_whole)) {
            (Some((unit, tag)), _) => {
                let time = self.time(tag, true)?;
                schema.check_detail(time, unit)?;
                Some(if schema.is_year(time) {
                    Field::Column(time)
                } else {
                    Field::Part(unit, time)
                })
            }
            (None, Some(table)) => Some(Field::Things(table)),
            (None, None) => self.per(total)?,
        };
        Ok(match (total, per) {
            (Measure::Count(table), Some(per)) => Some(Measure::CountPer(table, per)),
            (Measure::Of(_, id), Some(Field::Things(table))) if table == id.table => {
                Some(Measure::Of(Function::Average, id))
            }
            (Measure::Of(_, id), Some(per)) => Some(Measure::SumPer(id, per)),
            _ => None,
        })
    }

    /// The noun after "per", unless it is something to group by.
    fn per(&mut self, total: Measure) -> Parsed<Field> {
        while self
            .take(|tag| (tag.kind == Kind::Condition).then_some(()))
            .is_some()
        {}
        let is_count = matches!(total, Measure::Count(_));
        let Some(each) = self.take(|tag| {
            Some(tag).filter(|tag| {
                tag.is(Keyword::Each) && (is_count || tag.text.eq_ignore_ascii_case("per"))
            })
        }) else {
            return Ok(None);
        };
        match (self.attribute()?, total) {
            (Some(per), Measure::Of(_, id)) => {
                Ok(self.is_one_figure(id, per, each)?.then_some(per))
            }
            (per, _) => Ok(per),
        }
    }

    fn is_one_figure(&self, amount: ColumnId, per: Field, each: &Tag) -> Result<bool, Decline> {
        let schema = self.schema;
        let groups = match per {
            Field::Things(table)
                if table == amount.table
                    || schema.metric(amount).is_some()
                    || !schema
                        .main_times(table)
                        .iter()
                        .all(|id| schema.is_beginning(*id)) =>
            {
                return Ok(true);
            }
            Field::Things(table) | Field::Everything(table) => schema.tables[table].rows,
            Field::Column(id) if matches!(schema.formula(id), Some(Formula::Fiscal { .. })) => {
                return Ok(true);
            }
            Field::Column(id) => schema.grain(id).distinct,
            Field::Part(..) => u64::MAX,
        };
        // Revenue is a total by nature, so its average for each customer is not that of their rows.
        let is_revenue = self.tags[..self.at].iter().any(|tag| {
            tag.meanings.has_column(amount)
                && is_among(&tag.text.to_lowercase(), "revenue sales spend spending")
        });
        if groups <= FEW_GROUPS || is_revenue {
            return Ok(groups > FEW_GROUPS);
        }
        Err(Decline::of(
            Cause::Unsure(each.span.clone(), vec!["by".to_owned()]),
            format!(
                "\"per\" could ask for one figure, the average of the totals of {}, or for an average in each group",
                schema.full_name(amount)
            ),
        ))
    }
}
