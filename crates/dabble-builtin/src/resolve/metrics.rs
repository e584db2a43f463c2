//! Where a project's definitions take the place of what the words would mean without them.

use super::Resolver;
use crate::Decline;
use crate::query::{Field, Function, Measure, Operand, Term, Test};
use crate::schema::{ColumnId, Formula};

impl Resolver<'_> {
    pub(super) fn use_metrics(&mut self) -> Result<(), Decline> {
        let schema = self.schema;
        let defined = |measure: &mut Measure| match *measure {
            Measure::Count(table) if let Some(id) = schema.count_metric(table) => {
                *measure = Measure::Of(Function::Sum, id)
            }
            Measure::CountPer(table, per) if let Some(id) = schema.count_metric(table) => {
                *measure = Measure::SumPer(id, per)
            }
            _ => {}
        };
        let query = &mut self.query;
        query.measures.iter_mut().for_each(defined);
        let tested = query.filters.iter_mut().map(|filter| &mut filter.term);
        let ranked = query.ranking.iter_mut().map(|ranking| &mut ranking.term);
        for term in tested
            .chain(ranked)
            .chain(query.order.iter_mut().map(|(term, _)| term))
        {
            if let Term::Measure(measure) = term {
                defined(measure);
            }
        }

        if let Some(Field::Things(table)) = query.counts
            && let Some(id) = schema.count_metric(table)
        {
            return Err(Decline::because(format!(
                "it cannot both follow the metric {} and test totals",
                schema.column(id).name
            )));
        }
        let compared = query.filters.iter().filter_map(|filter| match filter.test {
            Test::Compare(_, Operand::Column(id)) => Some(Term::of(id)),
            _ => None,
        });
        let tested = query.filters.iter().map(|filter| filter.term);
        let mut of_rows = query
            .terms()
            .into_iter()
            .chain(tested)
            .chain(compared)
            .filter_map(read_row_by_row);
        of_rows.try_for_each(|id| {
            match (
                schema.metric(id),
                schema.formula(id),
                self.reading.topic.time,
            ) {
                (Some(metric), ..) => Err(Decline::because(format!(
                    "the metric {} is one figure for many rows, and this needs its value for each",
                    metric.name
                ))),
                (_, Some(Formula::Fiscal { date, .. }), Some(named)) if named != date => {
                    Err(Decline::because(format!(
                        "it groups by fiscal periods only of {}",
                        schema.full_name(date)
                    )))
                }
                _ => Ok(()),
            }
        })
    }
}

/// The column whose value in each row a term needs.
fn read_row_by_row(term: Term) -> Option<ColumnId> {
    match term {
        Term::Measure(Measure::Of(Function::Sum | Function::Average, _)) => None,
        Term::Field(Field::Column(id))
        | Term::Measure(
            Measure::Of(_, id)
            | Measure::Distinct(Field::Column(id))
            | Measure::CountPer(_, Field::Column(id))
            | Measure::SumPer(_, Field::Column(id)),
        ) => Some(id),
        _ => None,
    }
}
