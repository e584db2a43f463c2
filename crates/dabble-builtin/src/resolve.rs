//! From what a question says to a typed query. The grain decides what the words leave open: whether "revenue" is listed
//! or added up, and whether "with revenue over 100" tests rows or totals.

use crate::Decline;
use crate::decline::Cause;
use crate::periods::{Period, Unit};
use crate::query::{
    Comparison, Condition, Field, Function, Measure, Operand, Query, Ranking, Related, Term, Test,
    Way,
};
use crate::reading::{Contrast, Rank, Reading};
use crate::schema::{ColumnId, Schema, TableId};

pub(crate) fn resolve(reading: &Reading, schema: &Schema) -> Result<Query, Decline> {
    let mut resolver = Resolver {
        schema,
        reading,
        fields: Vec::new(),
        amounts: Vec::new(),
        groups: reading.groups.clone(),
        query: Query {
            distinct: reading.distinct,
            any_filter: reading.any_condition,
            tables: reading.topic.mentioned.clone(),
            ..Query::default()
        },
    };
    resolver.sort_outputs();
    resolver.place_conditions()?;
    resolver.compare()?;
    resolver.count_by_default();
    resolver.rank()?;
    resolver.order()?;
    resolver.add_up();
    resolver.group()?;
    resolver.check()?;
    Ok(resolver.query)
}

struct Resolver<'a> {
    schema: &'a Schema,
    reading: &'a Reading,
    /// The outputs that are no numbers, and the numbers that are yet to be listed or added up.
    fields: Vec<Field>,
    amounts: Vec<ColumnId>,
    groups: Vec<Field>,
    query: Query,
}

impl Resolver<'_> {
    fn sort_outputs(&mut self) {
        let outputs = &self.reading.outputs;
        // "Which country ...? List its name." shows the name once.
        let is_named = |table| {
            self.schema
                .label(table)
                .iter()
                .any(|label| outputs.contains(&Term::of(*label)))
        };
        for output in outputs {
            match *output {
                Term::Measure(measure) => self.query.measures.push(measure),
                Term::Field(Field::Column(id))
                    if self.schema.is_measure(id) && !self.groups.contains(&Field::Column(id)) =>
                {
                    self.amounts.push(id)
                }
                Term::Field(Field::Things(table)) if is_named(table) => {}
                Term::Field(field) => self.fields.push(field),
            }
        }
    }

    /// Whether one value of a field is one row of a table, or of a table below it.
    fn picks_a_row(&self, field: Field, table: TableId) -> bool {
        let is_row = match field {
            Field::Things(_) | Field::Everything(_) => true,
            Field::Column(id) => self.schema.names_a_row(id),
            Field::Part(..) => false,
        };
        is_row && (field.table() == table || self.schema.joins.descends(field.table(), table))
    }

    fn is_unique(&self, field: Field) -> bool {
        matches!(field, Field::Column(id) if self.schema.names_a_row(id) || self.schema.grain(id).distinct == self.schema.tables[id.table].rows)
    }

    /// Whether each row of the result is one row of this table.
    fn shows_rows_of(&self, table: TableId) -> bool {
        self.fields
            .iter()
            .chain(&self.groups)
            .any(|field| self.picks_a_row(*field, table))
    }

    /// What the question lists or counts.
    fn subject(&self) -> Option<Field> {
        match (&self.fields[..], &self.query.measures[..]) {
            ([first, ..], _) => Some(*first),
            ([], [Measure::Count(table)]) => Some(Field::Things(*table)),
            ([], [Measure::Distinct(field)]) => Some(*field),
            _ => None,
        }
    }

    fn place_conditions(&mut self) -> Result<(), Decline> {
        let subject = self.subject();
        for condition in &self.reading.conditions {
            let term = match condition.term {
                Term::Measure(Measure::Count(table))
                    if self.counts_for_each_row(table, subject) =>
                {
                    if condition.negated
                        || self
                            .query
                            .related
                            .iter()
                            .any(|related| related.table == table)
                    {
                        return Err(Decline::because(
                            "it takes one condition on how many there are",
                        ));
                    }
                    self.query.related.push(Related {
                        table,
                        test: condition.test.clone(),
                        is_part: condition.is_part,
                    });
                    continue;
                }
                Term::Measure(Measure::Count(table)) if condition.test == Test::none() => {
                    let table = &self.schema.tables[table].name;
                    return Err(Decline::because(format!(
                        "it tests the rows of {table} one by one, and this is about several at once"
                    )));
                }
                Term::Field(Field::Column(id)) if self.tests_a_total(id, condition, subject) => {
                    Term::Measure(Measure::Of(Function::Sum, id))
                }
                term => term,
            };
            self.query.filters.push(Condition {
                term,
                ..condition.clone()
            });
        }
        // "how many customers spent over 100" counts groups.
        if self.fields.is_empty()
            && self.groups.is_empty()
            && self
                .query
                .filters
                .iter()
                .any(|filter| filter.term.measure().is_some())
        {
            let counted =
                subject.filter(|_| self.reading.contrast.is_none() && self.amounts.is_empty());
            let counted = counted.ok_or_else(|| {
                Decline::because("it cannot tell whose total the condition is about")
            })?;
            self.query.counts = Some(counted);
            self.query.measures.clear();
            self.fields.push(counted);
        }
        Ok(())
    }

    /// "customers with 2 orders" counts each customer's own. "cities with 2 orders" counts within groups.
    fn counts_for_each_row(&self, counted: TableId, subject: Option<Field>) -> bool {
        let topic = &self.reading.topic;
        match subject {
            Some(field) if field.table() == counted => false,
            Some(field @ Field::Column(id)) => {
                topic.nouns.contains(&id.table) || self.picks_a_row(field, id.table)
            }
            Some(field) => !matches!(field, Field::Part(..)),
            None => topic.nouns.iter().any(|noun| *noun != counted),
        }
    }

    /// "customers with revenue over 100" are those whose rows add up to that.
    fn tests_a_total(
        &self,
        amount: ColumnId,
        condition: &Condition,
        subject: Option<Field>,
    ) -> bool {
        let is_of_size = matches!(
            condition.test,
            Test::Compare(_, Operand::Number(_)) | Test::Between(..)
        ) || matches!(condition.test, Test::Compare(_, Operand::Column(other)) if other.table == amount.table && self.schema.adds_up(other));
        let has_rows_of_its_own =
            self.reading.topic.nouns.contains(&amount.table) || self.shows_rows_of(amount.table);
        let is_above = |field: Field| {
            !self.picks_a_row(field, amount.table)
                && (field.table() == amount.table
                    || self.schema.joins.descends(amount.table, field.table()))
        };
        self.schema.adds_up(amount)
            && is_of_size
            && !has_rows_of_its_own
            && self.fields.len() <= 1
            && self.groups.is_empty()
            && subject.is_some_and(is_above)
    }

    fn compare(&mut self) -> Result<(), Decline> {
        let has_part = self.query.filters.iter().any(|filter| filter.is_part)
            || self.query.related.iter().any(|related| related.is_part);
        self.query.comparison = match self.reading.contrast {
            None => None,
            Some(Contrast::Share) if has_part => Some(Comparison::Share),
            Some(Contrast::Share) => Some(Comparison::ShareOfTotal),
            Some(Contrast::Growth(lag)) => Some(self.growth(lag)?),
        };
        Ok(())
    }

    fn growth(&mut self, lag: Option<Unit>) -> Result<Comparison, Decline> {
        let unclear = || {
            Decline::because(
                "it needs a period or two to measure growth, as in \"growth in 2025\" or \"growth by month\"",
            )
        };
        let filters = &mut self.query.filters;
        let dated = filters
            .iter()
            .position(|filter| matches!(filter.test, Test::During(_)) && !filter.negated);
        let series = self.groups.iter().chain(&self.fields).find_map(|field| {
            if let Field::Part(unit, time) = field {
                Some((*unit, *time))
            } else {
                None
            }
        });
        let named = dated.and_then(|at| match &filters[at] {
            Condition {
                term,
                test: Test::During(periods),
                ..
            } => Some((term.column()?, periods.clone())),
            _ => None,
        });
        // "month over month in 2025" has a row for each month.
        let implied = lag.and_then(|lag| match &named {
            Some((time, periods)) => (periods.len() == 1
                && periods[0].unit().is_none_or(|unit| unit > lag))
            .then_some((lag, *time)),
            None => self.reading.topic.time.map(|time| (lag, time)),
        });
        if let Some((unit, time)) = series.or(implied) {
            self.groups
                .extend(series.is_none().then_some(Field::Part(unit, time)));
            if let Some((at, (_, [first, .., last]))) =
                dated.zip(named.as_ref().map(|(time, periods)| (time, &periods[..])))
            {
                filters[at].test = Test::During(vec![Period {
                    last: last.last,
                    ..*first
                }]);
            }
            return Some(lag.unwrap_or(unit))
                .filter(|lag| *lag >= unit)
                .map(|lag| Comparison::Growth { time, unit, lag })
                .ok_or_else(unclear);
        }
        let (Some(at), Some((time, periods))) = (dated, named) else {
            return Err(unclear());
        };
        let (before, after) = match (&periods[..], lag) {
            (&[before, after], _) => (Some(before), after),
            (&[after], None) => (after.previous(), after),
            (&[after], lag) if lag == after.unit() => (after.previous(), after),
            (&[after], Some(Unit::Year)) => (after.in_year(after.first_year() - 1), after),
            _ => return Err(unclear()),
        };
        let before = before.ok_or_else(unclear)?;
        filters[at].test = Test::During(vec![before, after]);
        Ok(Comparison::Change {
            time,
            before,
            after,
        })
    }

    /// "orders by month" and "what share of orders" count them.
    fn count_by_default(&mut self) {
        let has_figure = !self.query.measures.is_empty()
            || !self.amounts.is_empty()
            || self.reading.rank.is_some();
        let is_of_things = self
            .groups
            .iter()
            .all(|group| matches!(group, Field::Things(_)));
        let counted = match self.fields.last() {
            _ if has_figure => return,
            Some(last) if self.query.comparison.is_some() => *last,
            Some(_)
                if self.reading.lists
                    || self.fields.len() > 1
                    || self.groups.iter().all(|group| self.fields.contains(group)) =>
            {
                return;
            }
            Some(only @ Field::Things(_)) => *only,
            Some(only @ Field::Column(id))
                if !is_of_things
                    && !self.schema.is_date(*id)
                    && !self.reading.topic.nouns.contains(&id.table) =>
            {
                *only
            }
            _ => return,
        };
        self.fields.pop();
        self.query.distinct = false;
        self.query
            .measures
            .push(if let Field::Things(table) = counted {
                Measure::Count(table)
            } else {
                Measure::Distinct(counted)
            });
    }

    /// An amount as one figure for many rows.
    fn summary(&self, amount: ColumnId) -> Measure {
        Measure::Of(
            if self.schema.adds_up(amount) {
                Function::Sum
            } else {
                Function::Only
            },
            amount,
        )
    }

    /// A column to rank or sort by stands for its total, unless single rows are meant.
    fn figure(&self, term: Term, is_of_rows: bool) -> Term {
        let is_per_row = |id: ColumnId| {
            is_of_rows
                || self.fields.is_empty() && self.groups.is_empty()
                || (self.shows_rows_of(id.table) && self.query.measures.is_empty())
        };
        let shown = |id: ColumnId| {
            self.query
                .measures
                .iter()
                .copied()
                .find(|measure| matches!(measure, Measure::Of(_, same) if *same == id))
        };
        match term.column() {
            Some(id)
                if self.schema.is_measure(id)
                    && !self.groups.contains(&Field::Column(id))
                    && (!is_per_row(id) || self.query.comparison.is_some()) =>
            {
                Term::Measure(shown(id).unwrap_or_else(|| self.summary(id)))
            }
            _ => term,
        }
    }

    fn rank(&mut self) -> Result<(), Decline> {
        let Some(rank) = self.reading.rank else {
            return Ok(());
        };
        // "top 3 revenue by region" ranks the regions.
        if self.fields.is_empty() && (rank.term.is_none() || rank.is_stated) {
            self.fields = std::mem::take(&mut self.groups);
        }
        let term = self.figure(
            rank.term.map_or_else(|| self.implied_figure(), Ok)?,
            rank.is_of_rows,
        );
        let is_by_name = term.column().is_some_and(|id| {
            !self.schema.is_measure(id) && !self.schema.is_date(id) && !self.schema.is_year(id)
        });
        let has_subject = !self.fields.is_empty()
            || (!self.amounts.is_empty() && term.field().is_some() && rank.is_of_rows);
        let mixes = term.field().is_some()
            && (!self.query.measures.is_empty()
                || (is_by_name && !rank.is_of_rows && !self.shows_rows_of(term.table())));
        if !has_subject || mixes || self.reading.order.is_some() || self.query.counts.is_some() {
            return Err(Decline::because(
                "it cannot rank and then aggregate, group or sort",
            ));
        }
        if self.shows_figure(rank, term) {
            match term {
                Term::Measure(measure) if !self.query.measures.contains(&measure) => {
                    self.query.measures.push(measure)
                }
                Term::Field(Field::Column(id))
                    if !self.amounts.contains(&id) && !self.fields.contains(&Field::Column(id)) =>
                {
                    self.amounts.push(id)
                }
                _ => {}
            }
        }
        self.query.ranking = Some(Ranking {
            term,
            way: rank.way,
            places: self.reading.limit.unwrap_or(1),
            within: self.groups.clone(),
        });
        Ok(())
    }

    /// What "the most common" or a bare "top 3" goes by.
    fn implied_figure(&self) -> Result<Term, Decline> {
        let schema = self.schema;
        let part = self
            .query
            .filters
            .iter()
            .find(|filter| filter.is_part)
            .map(|filter| filter.term.table());
        let counted = match (
            &self.query.measures[..],
            &self.amounts[..],
            &self.fields[..],
        ) {
            ([measure], [], _) => return Ok(Term::Measure(*measure)),
            ([], [amount], _) => return Ok(Term::of(*amount)),
            ([], [], [field]) => {
                let is_below = |table: &TableId| schema.joins.descends(*table, field.table());
                let named = self
                    .reading
                    .topic
                    .nouns
                    .iter()
                    .copied()
                    .rfind(|noun| is_below(noun) || part.is_some_and(|part| *noun == part));
                let children: Vec<_> = (0..schema.tables.len())
                    .filter(|table| {
                        schema
                            .joins
                            .parents(*table)
                            .any(|parent| parent == field.table())
                    })
                    .collect();
                let own = if self.picks_a_row(*field, field.table()) {
                    children.first().copied().filter(|_| children.len() == 1)
                } else {
                    Some(field.table())
                };
                named.or(part).or(own)
            }
            _ => None,
        };
        counted
            .map(|table| Term::Measure(Measure::Count(table)))
            .ok_or_else(|| Decline::of(Cause::Joins, "it needs to know by what to rank"))
    }

    /// A ranking shows its figure, unless the question lists the columns that it wants of the winner.
    fn shows_figure(&self, rank: Rank, term: Term) -> bool {
        let is_attribute = |field: &Field| {
            let is_of_a_thing =
                self.reading.topic.mentioned.contains(&field.table()) || self.is_unique(*field);
            matches!(field, Field::Column(_) | Field::Everything(_))
                && (term.field().is_some() || (field.table() != term.table() && is_of_a_thing))
        };
        let lists_columns = self.fields.iter().any(is_attribute)
            || (term.field().is_some() && !self.amounts.is_empty());
        rank.is_stated || self.query.comparison.is_some() || !lists_columns
    }

    fn order(&mut self) -> Result<(), Decline> {
        let (Some(way), None) = (self.reading.direction, self.reading.rank) else {
            return Ok(());
        };
        let term = match (
            self.reading.order,
            &self.reading.outputs[..],
            &self.query.measures[..],
        ) {
            (Some(term), ..) => term,
            (_, _, [measure]) => Term::Measure(*measure),
            (_, [only], _) => *only,
            _ => return Err(Decline::because("it needs to know what to sort by")),
        };
        let is_of_rows = self.groups.is_empty()
            && self.query.measures.is_empty()
            && self.reading.topic.nouns.contains(&term.table());
        self.query.order = Some((self.figure(term, is_of_rows), way));
        Ok(())
    }

    /// Decides whether the amounts are totals or single rows' values.
    fn add_up(&mut self) {
        let reading = self.reading;
        let is_ranked_by_row = self
            .query
            .ranking
            .iter()
            .map(|ranking| ranking.term)
            .chain(self.query.order.map(|(term, _)| term))
            .any(|term| {
                term.column().is_some_and(|id| {
                    self.schema.is_measure(id)
                        || !self.fields.contains(&Field::Column(id))
                            && !self.groups.contains(&Field::Column(id))
                })
            });
        let has_measure = self
            .query
            .terms()
            .iter()
            .any(|term| term.measure().is_some())
            || self.query.comparison.is_some();
        let is_one_row = |id: ColumnId| {
            let names_it =
                |filter: &Condition| {
                    filter.term.column().is_some_and(|named| {
                        named.table == id.table && self.schema.names_a_row(named)
                    }) && !filter.negated
                };
            self.query.filters.iter().any(names_it)
        };
        let is_total = |id: ColumnId| {
            let has_own_rows = reading.topic.nouns.contains(&id.table) && !self.fields.is_empty();
            // "the price of tea" is one price, or else in need of "average".
            let is_bare = self.fields.is_empty() && !reading.topic.nouns.contains(&id.table);
            let is_listed = has_own_rows
                || (reading.lists && self.fields.is_empty())
                || reading.distinct
                || is_one_row(id);
            !self.shows_rows_of(id.table)
                && (!self.groups.is_empty() || (!is_listed && (self.schema.adds_up(id) || is_bare)))
        };
        let are_totals = !is_ranked_by_row
            && !self.amounts.is_empty()
            && self.amounts.iter().all(|id| is_total(*id));
        for id in std::mem::take(&mut self.amounts) {
            // Beside a count of its concerts, a stadium's capacity is still the stadium's.
            let is_attribute = self.shows_rows_of(id.table) && self.query.comparison.is_none();
            let measure = self.summary(id);
            if !are_totals && (!has_measure || is_attribute) {
                self.fields.push(Field::Column(id));
            } else if !self.query.measures.contains(&measure) {
                self.query.measures.push(measure);
            }
        }
    }

    fn group(&mut self) -> Result<(), Decline> {
        let measures: Vec<_> = self
            .query
            .terms()
            .into_iter()
            .filter_map(Term::measure)
            .collect();
        let is_shown = |group: &Field| match group {
            Field::Things(table) => self.fields.iter().any(|field| field.table() == *table),
            group => self.fields.contains(group),
        };
        let unshown: Vec<_> = self
            .groups
            .iter()
            .copied()
            .filter(|group| !is_shown(group))
            .collect();
        self.query.dimensions = [&unshown[..], &self.fields].concat();
        if measures.is_empty() {
            // "which products sold in May" names each once.
            let repeats = |field: &Field| {
                matches!(field, Field::Column(id) if !self.schema.is_measure(*id) && !self.reading.topic.mentioned.contains(&id.table))
                    || matches!(field, Field::Part(..))
            };
            self.query.distinct |= self.query.dimensions.iter().all(repeats)
                && self.query.order.is_none_or(|(term, _)| {
                    term.field()
                        .is_some_and(|field| self.query.dimensions.contains(&field))
                });
            return Ok(());
        }
        let in_groups = |field: &Field| {
            self.groups.contains(field) || self.groups.contains(&Field::Things(field.table()))
        };
        let trails = self
            .reading
            .outputs
            .first()
            .is_some_and(|first| first.measure().is_some())
            && self.query.counts.is_none();
        let is_loose = self.query.ranking.is_none()
            && if self.groups.is_empty() {
                trails && !self.fields.is_empty()
            } else {
                !self.fields.iter().all(in_groups)
            };
        let is_row = |field, table| {
            field == Field::Things(table)
                || (self.groups.is_empty()
                    && Some(field) == self.schema.key(table).map(Field::Column))
        };
        let counts_itself = measures.iter().any(|measure| matches!(measure, Measure::Count(table) if self.query.dimensions.iter().any(|field| is_row(*field, *table))));
        if is_loose || counts_itself {
            return Err(Decline::because("it cannot tell what to aggregate over"));
        }
        let mut keys = self.groups.clone();
        for &field in &self.fields {
            let table = field.table();
            // The name of "the stadium with the most concerts" is one stadium's, even if two share it.
            if (self.reading.topic.mentioned.contains(&table) || self.picks_a_row(field, table))
                && measures.iter().all(|measure| measure.table() != table)
                && self.is_of_a_thing(table)?
            {
                keys.push(Field::Things(table));
            }
            keys.push(field);
        }
        self.query.keys = Some(keys);
        Ok(())
    }

    /// Whether the columns shown of a table describe one of its rows, and do not pool several.
    fn is_of_a_thing(&self, table: TableId) -> Result<bool, Decline> {
        let is_unique = |field: &Field| field.table() == table && self.is_unique(*field);
        if self.shows_rows_of(table) || self.fields.iter().any(is_unique) {
            return Ok(true);
        }
        let has_own_rank =
            self.query.ranking.is_some() && self.reading.topic.nouns.contains(&table);
        if has_own_rank {
            return Err(Decline::because(format!(
                "it could rank each {} alone, or all that have the same value together",
                self.schema.noun(table)
            )));
        }
        Ok(false)
    }

    fn check(&self) -> Result<(), Decline> {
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
        let is_way_up = query.ranking.as_ref().is_some_and(|ranking| {
            ranking.way == Way::Up
                && !ranking.within.is_empty()
                && matches!(ranking.term, Term::Measure(Measure::Count(_)))
        });
        if is_way_up {
            return Err(Decline::because(
                "\"fewest\" could count those that have none, or leave them out",
            ));
        }
        Ok(())
    }
}
