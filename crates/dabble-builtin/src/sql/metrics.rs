//! A project's metrics and fiscal periods as SQL.

use dabble_catalog::{Catalog, MetricSql};

use super::Writer;
use crate::Decline;
use crate::decline::Stop;
use crate::periods::Unit;
use crate::query::{Comparison, Field, Function, Measure, Term, Test};
use crate::schema::ColumnId;

impl Writer<'_> {
    /// The SQL of each metric that the query uses, for [`Self::metrics`].
    pub fn spell_metrics(&self, catalog: Catalog<'_>) -> Result<Vec<(ColumnId, MetricSql)>, Stop> {
        let query = self.shape.query;
        let is_share = matches!(
            query.comparison,
            Some(Comparison::Share | Comparison::ShareOfTotal)
        );
        let mut spelled = Vec::new();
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
                spelled.extend(
                    spelled
                        .iter()
                        .all(|(known, _)| *known != id)
                        .then_some((id, sql)),
                );
            }
        }
        Ok(spelled)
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
