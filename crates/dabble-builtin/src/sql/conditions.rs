//! Filters as SQL.

use dabble_core::DataType;
use dabble_core::sql::literal;
use dabble_core::value::calendar::{format_date, year_month_day};

use super::Writer;
use crate::Decline;
use crate::periods::Period;
use crate::query::{ALL_PLACES, Comparison, Condition, Field, Operand, Operator, Term, Test};
use crate::schema::ColumnId;
use crate::shape::Branch;
use crate::words::is_among;

const YES: &str = "yes y true t 1";

impl Writer<'_> {
    /// What follows WHERE.
    pub(super) fn row_filters(&self) -> Result<Vec<String>, Decline> {
        let query = self.shape.query;
        let mut filters = self.filters(|filter| {
            filter.term.field().is_some() && !filter.is_part && !self.picks_periods(filter)
        })?;
        filters.extend(self.shared_filter().map(str::to_owned));
        for branch in self
            .shape
            .branches
            .iter()
            .filter(|branch| !branch.is_part())
        {
            filters.push(self.branch(branch)?);
        }
        // A row with no value takes no place in a ranking, and is no group to count.
        let ranked = query
            .ranking
            .as_ref()
            .filter(|ranking| ranking.places < ALL_PLACES);
        let named = query.dimensions.iter().filter(|_| {
            query.keys.is_some()
                && query.comparison != Some(Comparison::ShareOfTotal)
                && (ranked.is_some() || self.has_group_filters())
        });
        for field in named
            .copied()
            .chain(ranked.and_then(|ranking| ranking.term.field()))
        {
            if let Field::Column(id) | Field::Part(_, id) = field
                && self.schema.grain(id).may_have_nulls()
                && !self.schema.names_a_row(id)
                && !query
                    .keys
                    .iter()
                    .flatten()
                    .any(|key| *key == Field::Things(id.table))
            {
                filters.push(format!("{} IS NOT NULL", self.column(id)));
            }
        }
        Ok(filters)
    }

    fn has_group_filters(&self) -> bool {
        self.shape
            .filters
            .iter()
            .any(|filter| filter.term.measure().is_some())
    }

    /// What follows HAVING.
    pub(super) fn group_filters(&self) -> Result<Vec<String>, Decline> {
        self.filters(|filter| filter.term.measure().is_some())
    }

    /// What picks the part of a share.
    pub(super) fn part_filters(&self) -> Result<Vec<String>, Decline> {
        let mut filters = self.filters(|filter| filter.is_part)?;
        for branch in self.shape.branches.iter().filter(|branch| branch.is_part()) {
            filters.push(self.branch(branch)?);
        }
        Ok(filters)
    }

    /// A growth needs the period before the first that it shows, so it picks its periods last.
    fn picks_periods(&self, filter: &Condition) -> bool {
        matches!(self.shape.query.comparison, Some(Comparison::Growth { time, .. }) if filter.term == Term::of(time) && filter.is_on_time() && !filter.negated)
    }

    pub(super) fn periods_shown(&self) -> Result<Option<String>, Decline> {
        let picking = self
            .shape
            .filters
            .iter()
            .filter(|filter| self.picks_periods(filter));
        let tests: Vec<_> = picking
            .map(|filter| Ok(format!("bool_or({})", self.condition(filter)?)))
            .collect::<Result<_, Decline>>()?;
        Ok((!tests.is_empty()).then(|| tests.join(" AND ")))
    }

    fn filters(&self, wanted: impl Fn(&Condition) -> bool) -> Result<Vec<String>, Decline> {
        let Self { shape, .. } = self;
        let chosen = shape.filters.iter().filter(|filter| wanted(filter));
        let all = chosen
            .map(|filter| self.condition(filter))
            .collect::<Result<Vec<_>, _>>()?;
        if all.is_empty() || !shape.query.any_filter {
            Ok(all)
        } else if all.len() < shape.query.filters.len() {
            Err(Decline::misplaced("or"))
        } else {
            Ok(vec![format!("({})", all.join(" OR "))])
        }
    }

    fn condition(
        &self,
        Condition {
            term,
            test,
            negated,
            ..
        }: &Condition,
    ) -> Result<String, Decline> {
        let plain = self.term(*term)?;
        let Some(id) = term.column() else {
            let sql = match test {
                Test::Compare(operator, Operand::Column(other)) => {
                    format!("{plain} {} sum({})", operator.sql(), self.quantity(*other))
                }
                _ => self.on_number(&plain, test),
            };
            return Ok(if *negated {
                format!("NOT ({sql})")
            } else {
                sql
            });
        };
        let column = self.schema.column(id);
        let has_blanks = column.is_text();
        let sql = match test {
            Test::Missing if *negated && !has_blanks => return Ok(format!("{plain} IS NOT NULL")),
            Test::Missing if has_blanks => format!("coalesce({plain}, '') = ''"),
            Test::Missing => format!("{plain} IS NULL"),
            // The rows that were not seen may spell a value in another case.
            Test::Among(values) if self.schema.grain(id).is_partial && column.is_text() => {
                is_spelled_as(&plain, values.iter().map(String::as_str))
            }
            Test::Among(values) => match &values
                .iter()
                .map(|value| literal(value))
                .collect::<Vec<_>>()[..]
            {
                [value] if *negated => return Ok(format!("{plain} IS DISTINCT FROM {value}")),
                [value] => format!("{plain} = {value}"),
                values => format!("{plain} IN ({})", values.join(", ")),
            },
            // A code such as a postcode keeps its leading zeros.
            Test::Compare(Operator::Equal, Operand::Number(digits))
                if column.is_text() && digits.starts_with('0') && digits.len() > 1 =>
            {
                format!("{plain} = {}", literal(digits))
            }
            Test::Compare(operator, Operand::Average) => {
                let value = self.quantity(id);
                format!(
                    "{value} {} (SELECT avg({value}) FROM {})",
                    operator.sql(),
                    self.table(self.holder(id.table))
                )
            }
            Test::Latest => format!(
                "{0} = (SELECT max({0}) FROM {1})",
                self.quantity(id),
                self.table(self.holder(id.table))
            ),
            Test::During(_) | Test::Since(_) | Test::Until(_) => self.on_time(id, test),
            Test::Holds(function, piece) => format!(
                "{function}(lower({plain}::VARCHAR), {})",
                literal(&piece.to_lowercase())
            ),
            Test::Yes if column.data_type == DataType::Boolean => plain,
            Test::Yes if column.is_number() => format!("{plain} = 1"),
            Test::Yes if self.schema.grain(id).is_partial => {
                is_spelled_as(&plain, YES.split_whitespace())
            }
            Test::Yes => {
                let values = self.schema.grain(id).values.iter();
                let mut yes: Vec<_> = values
                    .filter(|value| is_among(&value.trim().to_lowercase(), YES))
                    .map(|value| literal(value))
                    .collect();
                yes.sort();
                if yes.is_empty() {
                    "false".to_owned()
                } else {
                    format!("{plain} IN ({})", yes.join(", "))
                }
            }
            Test::Compare(..) | Test::Between(..) | Test::Numbers(_) => {
                self.on_number(&self.quantity(id), test)
            }
        };
        Ok(match test {
            _ if !negated => sql,
            // A row with no status is not refunded either. One with no age is neither over 30 nor under.
            Test::Among(_) | Test::Yes | Test::Holds(..) => format!("({sql}) IS NOT TRUE"),
            _ => format!("NOT ({sql})"),
        })
    }

    fn on_number(&self, value: &str, test: &Test) -> String {
        match test {
            Test::Compare(operator, Operand::Number(number)) => {
                format!("{value} {} {number}", operator.sql())
            }
            Test::Compare(operator, Operand::Column(other)) => {
                // An hour on the due date is not after it.
                let is_day = self.schema.column(*other).data_type == DataType::Date;
                format!(
                    "{value}{} {} {}",
                    if is_day { "::DATE" } else { "" },
                    operator.sql(),
                    self.quantity(*other)
                )
            }
            Test::Between(low, high) => format!("{value} BETWEEN {low} AND {high}"),
            Test::Numbers(numbers) => format!("{value} IN ({})", numbers.join(", ")),
            _ => unreachable!("the grammar tests a figure only against numbers"),
        }
    }

    pub(super) fn on_time(&self, id: ColumnId, test: &Test) -> String {
        let is_year = self.schema.is_year(id);
        let value = if is_year {
            self.quantity(id)
        } else {
            self.day(id)
        };
        let bound = |day: i32| {
            if is_year {
                year_month_day(day.into()).0.to_string()
            } else {
                literal(&format_date(day))
            }
        };
        let within = |period: &Period| match [period.first, period.last].map(bound) {
            [first, last] if first == last => format!("{value} = {first}"),
            [first, last] => format!("{value} BETWEEN {first} AND {last}"),
        };
        match test {
            Test::Since(day) => format!("{value} >= {}", bound(*day)),
            Test::Until(day) => format!("{value} <= {}", bound(*day)),
            Test::During(periods) if periods.len() == 1 => within(&periods[0]),
            Test::During(periods) => format!(
                "({})",
                periods.iter().map(within).collect::<Vec<_>>().join(" OR ")
            ),
            _ => unreachable!("only a test of time is written as one"),
        }
    }

    fn branch(&self, branch: &Branch<'_>) -> Result<String, Decline> {
        let (first, rest) = (branch.hops[0], &branch.hops[1..]);
        let filters = branch.filters.iter().map(|filter| self.condition(filter));
        let filters = [Ok(self.on(first))]
            .into_iter()
            .chain(filters)
            .collect::<Result<Vec<_>, _>>()?;
        let tables = [vec![self.table(first.to)], self.joins(rest, "JOIN")].concat();
        let rows = format!("FROM {} WHERE {}", tables.join(" "), filters.join(" AND "));
        let Some(count) = branch.count.filter(|count| count.test != Test::some()) else {
            return Ok(format!("EXISTS ({rows})"));
        };
        if count.test == Test::none() {
            return Ok(format!("NOT EXISTS ({rows})"));
        }
        let lowest = branch
            .hops
            .iter()
            .rfind(|hop| hop.to == hop.edge.child)
            .map(|hop| hop.to);
        let counted = match self.schema.key(count.table) {
            _ if lowest == Some(count.table) => "*".to_owned(),
            Some(key) => format!("DISTINCT {}", self.column(key)),
            None => {
                return Err(Decline::because(format!(
                    "{} has no key to count its rows by",
                    self.table(count.table)
                )));
            }
        };
        Ok(self.on_number(&format!("(SELECT count({counted}) {rows})"), &count.test))
    }
}

/// Whether text is one of `values`, case and outer spaces aside. Each engine has its own idea of lower case.
fn is_spelled_as<'a>(text: &str, values: impl Iterator<Item = &'a str>) -> String {
    let lowered: Vec<_> = values
        .map(|value| format!("lower({})", literal(value.trim_matches(' '))))
        .collect();
    format!("lower(trim({text})) IN ({})", lowered.join(", "))
}
