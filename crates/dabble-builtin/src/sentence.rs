//! Tells the user how the question was read.

use dabble_core::sql::literal;
use dabble_core::value::calendar::format_date;

use crate::periods::Unit;
use crate::query::{
    ALL_PLACES, Comparison, Condition, Field, Function, Measure, Operand, Operator, Term, Test, Way,
};
use crate::schema::{ColumnId, Formula};
use crate::shape::Branch;
use crate::sql::Writer;
use crate::words::{is_among, plural, singular};

impl Writer<'_> {
    pub fn sentence(&self) -> String {
        let query = self.shape.query;
        let fields = |fields: &[Field]| listed(fields.iter().map(|field| self.field_name(*field)));
        let measures = listed(
            query
                .measures
                .iter()
                .map(|measure| self.measure_name(*measure)),
        );
        let mut sentence = match query.comparison {
            None if query.counts.is_some() => {
                format!("the number of different {}", fields(&query.dimensions))
            }
            None if measures.is_empty() && query.distinct => {
                format!("the distinct values of {}", fields(&query.dimensions))
            }
            None if measures.is_empty() => fields(&query.dimensions),
            None => measures,
            Some(Comparison::Share) => {
                format!("the share{} of {measures}", self.conditions_in_words(true))
            }
            Some(Comparison::ShareOfTotal) => format!("{measures}, and its share of the total,"),
            Some(Comparison::Change { before, after, .. }) => {
                format!("the change from {before} to {after} in {measures}")
            }
            Some(Comparison::Growth { lag, .. }) => {
                format!("{measures}, and its growth on the {} before,", lag.name())
            }
        };
        let names_table = query.terms().iter().any(|term| {
            matches!(
                term,
                Term::Measure(Measure::Count(_))
                    | Term::Field(Field::Things(_) | Field::Everything(_))
            )
        });
        if !query.measures.is_empty() && !query.dimensions.is_empty() {
            sentence += &format!(" for each {}", fields(&query.dimensions));
        }
        if !self.has_several_tables() && !names_table {
            sentence += &format!(" in {}", self.stored_name(self.shape.root));
        }
        let whole = self.conditions_in_words(false);
        sentence += if whole.is_empty() || query.comparison != Some(Comparison::Share) {
            ""
        } else {
            ", among those"
        };
        sentence += &whole;
        if let Some(ranking) = &query.ranking {
            let end = if ranking.way == Way::Down {
                "highest"
            } else {
                "lowest"
            };
            let by = match query.comparison {
                Some(Comparison::Share) => "share".to_owned(),
                Some(Comparison::Change { .. }) => "growth".to_owned(),
                _ => self.term_name(ranking.term),
            };
            let within = if ranking.within.is_empty() {
                String::new()
            } else {
                format!(" in each {}", fields(&ranking.within))
            };
            sentence += &match ranking.places {
                ALL_PLACES => format!(", {end} first"),
                1 => format!(", keeping the {end} by {by}{within}, ties included"),
                places => format!(", keeping the {places} {end} by {by}{within}, ties included"),
            };
        }
        sentence.extend(
            query
                .order
                .map(|(term, _)| format!(", sorted by {}", self.term_name(term))),
        );
        let calendar = if self.uses_calendar_quarters() {
            " Quarters are the calendar's, unless called fiscal."
        } else {
            ""
        };
        format!("{}.{calendar}", sentence.trim_end_matches(','))
    }

    /// Those that pick the part of a share, or else the others. Starts with a space, unless there are none.
    pub fn conditions_in_words(&self, of_part: bool) -> String {
        let link = if self.shape.query.any_filter {
            " or "
        } else {
            " and "
        };
        let is_said = |filter: &Condition| {
            filter.is_on_time()
                && matches!(self.shape.query.comparison, Some(Comparison::Change { .. }))
        };
        let filters = self
            .shape
            .filters
            .iter()
            .copied()
            .filter(|filter| filter.is_part == of_part && !is_said(filter));
        let branches = self
            .shape
            .branches
            .iter()
            .filter(|branch| branch.is_part() == of_part);
        let parts = [self.where_clause(filters, link)]
            .into_iter()
            .chain(branches.map(|branch| self.branch_words(branch)));
        parts
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(",")
    }

    fn where_clause<'c>(&self, filters: impl Iterator<Item = &'c Condition>, link: &str) -> String {
        let all: Vec<_> = filters.map(|filter| self.condition_words(filter)).collect();
        if all.is_empty() {
            String::new()
        } else {
            format!(" where {}", all.join(link))
        }
    }

    fn branch_words(&self, branch: &Branch<'_>) -> String {
        let how_many = match branch.count.map(|count| &count.test) {
            Some(test) if *test == Test::none() => "no".to_owned(),
            Some(test) if *test != Test::some() => self.test_words(test),
            _ => "some".to_owned(),
        };
        let table = branch.count.map_or(branch.hops[0].to, |count| count.table);
        format!(
            " with {how_many} {}{}",
            self.schema.nouns(table),
            self.where_clause(branch.filters.iter().copied(), " and ")
        )
    }

    fn condition_words(&self, condition: &Condition) -> String {
        let term = self.term_name(condition.term);
        let verb = match (&condition.test, condition.negated) {
            (Test::Missing, true) => return format!("{term} has a value"),
            (test @ Test::Compare(_, Operand::Column(_)), false)
                if condition.term.measure().is_some() =>
            {
                return format!("{term} is {} in total", self.test_words(test));
            }
            (Test::Holds(..), true) => "never",
            (Test::Holds(..), false) => {
                return format!("{term} {}", self.test_words(&condition.test));
            }
            (_, true) => "is not",
            (_, false) => "is",
        };
        let keeps_nulls = condition.negated
            && matches!(condition.test, Test::Among(_) | Test::Yes)
            && condition
                .term
                .column()
                .is_some_and(|id| self.schema.grain(id).has_nulls);
        format!(
            "{term} {verb} {}{}",
            self.test_words(&condition.test),
            if keeps_nulls {
                " (or has no value)"
            } else {
                ""
            }
        )
    }

    fn test_words(&self, test: &Test) -> String {
        let either = |all: Vec<String>| all.join(" or ");
        match test {
            Test::Among(values) => either(values.iter().map(|value| literal(value)).collect()),
            Test::Numbers(numbers) => either(numbers.clone()),
            Test::Compare(operator, Operand::Number(number)) => {
                format!("{}{number}", operator.words())
            }
            Test::Compare(operator, Operand::Average) => format!("{}the average", operator.words()),
            Test::Compare(Operator::Greater, Operand::Column(id)) if self.schema.is_date(*id) => {
                format!("after {}", self.column_name(*id))
            }
            Test::Compare(Operator::Less, Operand::Column(id)) if self.schema.is_date(*id) => {
                format!("before {}", self.column_name(*id))
            }
            Test::Compare(operator, Operand::Column(id)) => {
                format!("{}{}", operator.words(), self.column_name(*id))
            }
            Test::Between(low, high) => format!("between {low} and {high}"),
            Test::During(periods) => either(
                periods
                    .iter()
                    .map(|period| {
                        let preposition = match period.unit() {
                            _ if period.fiscal.is_some() && !self.is_plain => {
                                return format!(
                                    "in {period} ({} to {})",
                                    format_date(period.first),
                                    format_date(period.last)
                                );
                            }
                            _ if period.fiscal.is_some() => "in",
                            Some(Unit::Day) => "on",
                            Some(Unit::Week) | None => "from",
                            Some(_) => "in",
                        };
                        format!("{preposition} {period}")
                    })
                    .collect(),
            ),
            Test::Since(day) => format!("on or after {}", format_date(*day)),
            Test::Until(day) => format!("on or before {}", format_date(*day)),
            Test::Holds(function, piece) => {
                format!("{} {}", function.replace('_', " "), literal(piece))
            }
            Test::Latest => "the latest".to_owned(),
            Test::Yes => "true".to_owned(),
            Test::Missing => "missing".to_owned(),
        }
    }

    fn stored_name(&self, table: usize) -> &str {
        &self.schema.tables[self.schema.host(table).unwrap_or(table)].name
    }

    /// As the schema spells it, so that the user can look it up.
    fn column_name(&self, id: ColumnId) -> String {
        let schema = self.schema;
        match schema.formula(id) {
            _ if self.is_plain => self.plain_name(id),
            Some(Formula::Sale {
                price,
                quantity,
                discount,
            }) => {
                let discount = discount
                    .map(|id| format!(" less {}", self.column_name(id)))
                    .unwrap_or_default();
                format!(
                    "{} × {}{discount}",
                    self.column_name(price),
                    self.column_name(quantity)
                )
            }
            Some(Formula::Days { from, to }) => format!(
                "the days from {} to {}",
                self.column_name(from),
                self.column_name(to)
            ),
            Some(Formula::Metric(_)) => format!("the metric {}", schema.column(id).name),
            Some(Formula::Fiscal { date, unit }) => {
                format!("fiscal {} of {}", unit.name(), self.column_name(date))
            }
            None => {
                let name = if self.has_several_tables() {
                    schema.full_name(id)
                } else {
                    schema.column(id).name.clone()
                };
                schema.described_name(id).map_or(name.clone(), |words| {
                    format!("{name} ({})", words.join(" "))
                })
            }
        }
    }

    /// A word such as "name" or "total" says little without its table's noun.
    pub fn plain_name(&self, id: ColumnId) -> String {
        let words = self.schema.words(id);
        if is_among(&words, "name total title") {
            self.schema.qualified_words(id)
        } else {
            words
        }
    }

    fn term_name(&self, term: Term) -> String {
        match term {
            Term::Field(field) => self.field_name(field),
            Term::Measure(measure) if self.is_plain => {
                format!("the {}", self.measure_words(measure))
            }
            Term::Measure(measure) => self.measure_name(measure),
        }
    }

    fn field_name(&self, field: Field) -> String {
        match field {
            Field::Column(id) => self.column_name(id),
            Field::Part(unit, id) => format!("{} of {}", unit.name(), self.column_name(id)),
            Field::Things(table) => self
                .parent_key(table)
                .unwrap_or_else(|| self.stored_name(table).to_owned()),
            Field::Everything(table) => format!("every column of {}", self.stored_name(table)),
        }
    }

    /// What stands for a parent that has no table of its own.
    fn parent_key(&self, table: usize) -> Option<String> {
        self.schema
            .host(table)
            .and(self.schema.key(table))
            .map(|key| self.column_name(key))
    }

    fn measure_name(&self, measure: Measure) -> String {
        let count = |table| match self.parent_key(table) {
            Some(key) => format!("the number of distinct values of {key}"),
            None => format!("the number of rows of {}", self.stored_name(table)),
        };
        let of = |function: Function, id: ColumnId| {
            let once = self
                .parent_key(id.table)
                .filter(|_| measure.minds_repeats())
                .map(|key| format!(" (once for each {key})"));
            let name = self.column_name(id) + &once.unwrap_or_default();
            let is_metric = self.schema.metric(id).is_some();
            if function == Function::Only || (is_metric && function == Function::Sum) {
                name
            } else if is_metric {
                format!("{name} per row")
            } else {
                format!("the {}of {name}", function.noun())
            }
        };
        match measure {
            Measure::Count(table) => count(table),
            Measure::Distinct(field) => format!(
                "the number of distinct values of {}",
                self.field_name(field)
            ),
            Measure::Of(function, id) => of(function, id),
            Measure::Ratio(total, units) => format!(
                "{} divided by {}",
                of(Function::Sum, total),
                of(Function::Sum, units)
            ),
            Measure::CountPer(table, per) => {
                format!("{} per {} that has any", count(table), self.field_name(per))
            }
            Measure::SumPer(id, per) => format!(
                "{} per {} that has any",
                of(Function::Sum, id),
                self.field_name(per)
            ),
        }
    }

    /// In everyday words, for the answer.
    pub fn measure_words(&self, measure: Measure) -> String {
        let schema = self.schema;
        match measure {
            Measure::Count(table) => format!("number of {}", schema.nouns(table)),
            Measure::Distinct(field) => {
                format!("number of different {}", plural(&self.field_words(field)))
            }
            Measure::Ratio(total, units) => format!(
                "{} per {}",
                schema.words(total),
                singular(&schema.words(units))
            ),
            Measure::Of(function, id) => {
                let words = self.plain_name(id);
                let adjective = match function {
                    Function::Min if schema.is_date(id) => "earliest ",
                    Function::Max if schema.is_date(id) => "latest ",
                    Function::Sum if schema.metric(id).is_some() => "",
                    _ => function.adjective(),
                };
                if words.split(' ').any(|word| word == adjective.trim()) {
                    words
                } else {
                    format!("{adjective}{words}")
                }
            }
            Measure::CountPer(table, per) => format!(
                "average number of {} per {}",
                schema.nouns(table),
                self.field_words(per)
            ),
            Measure::SumPer(id, per) => {
                format!("average {} per {}", schema.words(id), self.field_words(per))
            }
        }
    }

    pub fn field_words(&self, field: Field) -> String {
        match field {
            Field::Column(id) if self.schema.is_measure(id) => self.plain_name(id),
            Field::Column(id) => self.schema.words(id),
            Field::Part(unit, _) => unit.name().to_owned(),
            Field::Things(table) | Field::Everything(table) => self.schema.noun(table),
        }
    }
}

/// "a", "a and b", "a, b and c".
pub(crate) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}
