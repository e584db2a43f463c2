//! A project's metrics and fiscal periods as SQL.

use dabble_catalog::{Catalog, MetricSql};

use dabble_core::text::mentions;

use super::Writer;
use super::assumptions::Assumption;
use crate::Decline;
use crate::decline::Stop;
use crate::periods::Unit;
use crate::query::{
    Comparison, Condition, Field, Function, Measure, Operand, Operator, Term, Test, Way,
};
use crate::schema::ColumnId;

impl Writer<'_> {
    /// The SQL of each metric that the query uses, for [`Self::metrics`].
    pub fn metrics_as_sql(&self, catalog: Catalog<'_>) -> Result<Vec<(ColumnId, MetricSql)>, Stop> {
        let query = self.shape.query;
        let is_share = matches!(
            query.comparison,
            Some(Comparison::Share | Comparison::ShareOfTotal)
        );
        let mut found = Vec::new();
        for measure in query.terms().into_iter().filter_map(Term::measure) {
            for (id, metric) in amounts(measure)
                .into_iter()
                .filter_map(|id| Some((id, self.schema.metric(id)?)))
            {
                let sql = catalog.metric_sql(metric, self.has_several_tables())?;
                if !sql.adds_up && (is_share || measure != Measure::Of(Function::Sum, id)) {
                    let reason = format!(
                        "the metric {} does not add up, so it takes no share or average of it",
                        metric.name
                    );
                    return Err(Decline::because(reason).into());
                }
                found.extend(
                    found
                        .iter()
                        .all(|(known, _)| *known != id)
                        .then_some((id, sql)),
                );
            }
        }
        Ok(found)
    }

    fn metric_sql(&self, id: ColumnId) -> Option<&MetricSql> {
        self.metrics
            .iter()
            .find(|(known, _)| *known == id)
            .map(|(_, sql)| sql)
    }

    /// The condition that every figure of the query has. It goes after WHERE, as a person would write it.
    pub(super) fn shared_filter(&self) -> Option<&str> {
        let measures = self
            .shape
            .query
            .terms()
            .into_iter()
            .filter_map(Term::measure);
        let filter = |id| self.metric_sql(id)?.filter.as_deref();
        let mut filters = measures.flat_map(|measure| match &amounts(measure)[..] {
            [] => vec![None],
            amounts => amounts.iter().map(|id| filter(*id)).collect(),
        });
        let first = filters.next()??;
        filters.all(|other| other == Some(first)).then_some(first)
    }

    /// `filter`, and whatever of an amount's own condition is not after WHERE.
    pub(super) fn rows_of(&self, id: ColumnId, filter: Option<&str>) -> Option<String> {
        let own = self
            .metric_sql(id)
            .and_then(|sql| sql.filter.as_deref())
            .filter(|_| self.shared_filter().is_none());
        let all: Vec<_> = own.into_iter().chain(filter).collect();
        (!all.is_empty()).then(|| all.join(" AND "))
    }

    /// The sum of an amount, or the value of a metric, over the rows that meet `filter`.
    pub(super) fn total(&self, id: ColumnId, filter: Option<&str>) -> Result<String, Decline> {
        match (self.metric_sql(id), self.rows_of(id, filter)) {
            (None, None) => Ok(format!("sum({})", self.quantity(id))),
            (None, Some(rows)) => Ok(format!("sum({}) FILTER (WHERE {rows})", self.quantity(id))),
            (Some(metric), None) => Ok(metric.value.clone()),
            (Some(metric), Some(rows)) => metric.over(&rows).ok_or_else(|| {
                Decline::because(format!(
                    "it cannot take the metric {} over a part of the rows",
                    self.schema.column(id).name
                ))
            }),
        }
    }

    /// The metric whose lowest values matter, and what it is taken for each of. A group with no row that counts is not in
    /// the result, though it is the lowest of all.
    fn lowest_groups(&self) -> Option<(ColumnId, Field)> {
        let query = self.shape.query;
        let holds_of_zero = |filter: &&Condition| match &filter.test {
            Test::Compare(Operator::Greater | Operator::AtLeast, _) => filter.negated,
            Test::Compare(Operator::Equal, Operand::Number(number)) => {
                filter.negated || number == "0"
            }
            _ => true,
        };
        let tested = query
            .filters
            .iter()
            .filter(holds_of_zero)
            .map(|filter| filter.term);
        let ranked = query
            .ranking
            .iter()
            .filter(|ranking| ranking.way == Way::Up)
            .map(|ranking| ranking.term);
        let group = query.keys.iter().flatten().next();
        let low = tested
            .chain(ranked)
            .filter_map(|term| Some((*amounts(term.measure()?).first()?, *group?)));
        let averaged = query.measures.iter().filter_map(|measure| match *measure {
            Measure::SumPer(id, per) => Some((id, per)),
            _ => None,
        });
        low.chain(averaged).find(|(id, group)| {
            self.metric_sql(*id).is_some() && matches!(group, Field::Things(_) | Field::Column(_))
        })
    }

    /// Nobody means "the fewest, apart from none".
    pub(super) fn every_group_is_counted(&self) -> Result<Option<Assumption>, Decline> {
        let Some((id, group)) = self
            .lowest_groups()
            .filter(|(id, _)| self.schema.counts_rows(*id))
        else {
            return Ok(None);
        };
        let all = match group {
            Field::Column(column) => self.schema.grain(column).distinct,
            _ => self.schema.tables[group.table()].rows,
        };
        let found = self.measure(Measure::Distinct(group), self.rows_of(id, None).as_deref())?;
        let sql = self.with_parents(&format!("SELECT {found} >= {all} {}", self.kept_rows()?));
        let reason = format!(
            "it could count each {} that has none, or leave it out",
            self.field_words(group)
        );
        Ok(Some((sql, Decline::because(reason))))
    }

    /// Where a metric's own condition may surprise the reader.
    pub fn metric_caveats(&self) -> Vec<String> {
        let schema = self.schema;
        let low = self.lowest_groups().filter(|(id, _)| {
            !schema.counts_rows(*id)
                && self
                    .shape
                    .query
                    .keys
                    .as_ref()
                    .is_some_and(|keys| !keys.is_empty())
        });
        let low = low.map(|(id, group)| {
            format!(
                "any {} with no {} at all is left out",
                self.field_words(group),
                schema.words(id)
            )
        });
        let overlaps = self.metrics.iter().filter_map(|(id, _)| {
            let filter = schema.metric(*id)?.filter.as_ref()?;
            let mut tested = self
                .shape
                .filters
                .iter()
                .filter(|other| !other.is_on_time())
                .filter_map(|other| other.term.column());
            let shared = tested.find(|other| {
                other.table == id.table && mentions(filter, &schema.column(*other).name)
            })?;
            Some(format!(
                "the question tests {}, and {} counts only rows where {filter}",
                schema.column(shared).name,
                schema.words(*id)
            ))
        });
        low.into_iter().chain(overlaps).collect()
    }

    /// As in `FY2025` and `FY2025 Q1`.
    pub(super) fn fiscal_period(&self, date: ColumnId, unit: Unit) -> String {
        let Some(year) = self.schema.fiscal_year else {
            unreachable!("only a schema with a fiscal year has its periods")
        };
        // The date is moved so that its fiscal year is a calendar year.
        let days = if year.day > 1 {
            format!(" - {}", year.day - 1)
        } else {
            String::new()
        };
        let months = 12 * year.years_ahead() + 1 - i64::from(year.month);
        let sign = if months < 0 { '-' } else { '+' };
        let moved = format!(
            "{}{days} {sign} INTERVAL {} month",
            self.day(date),
            months.abs()
        );
        let quarter = if unit == Unit::Quarter {
            format!(" || ' Q' || quarter({moved})")
        } else {
            String::new()
        };
        format!("('FY' || year({moved}){quarter})")
    }

    /// What a reader might take for a fiscal period, and is not.
    pub fn uses_calendar_quarters(&self) -> bool {
        let query = self.shape.query;
        let is_grouped = query
            .terms()
            .iter()
            .any(|term| matches!(term, Term::Field(Field::Part(Unit::Quarter, _))));
        let is_picked = query.filters.iter().any(|filter| match &filter.test {
            Test::During(periods) => periods
                .iter()
                .any(|period| period.fiscal.is_none() && period.unit() == Some(Unit::Quarter)),
            _ => false,
        });
        self.schema
            .fiscal_year
            .is_some_and(|year| (year.month, year.day) != (1, 1))
            && (is_grouped || is_picked)
    }
}

fn amounts(measure: Measure) -> Vec<ColumnId> {
    match measure {
        Measure::Of(_, id) | Measure::SumPer(id, _) => vec![id],
        Measure::Ratio(total, units) => vec![total, units],
        _ => Vec::new(),
    }
}
