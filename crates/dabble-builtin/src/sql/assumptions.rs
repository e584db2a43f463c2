//! What a query takes for granted about the data. Each is tried before the query is run.

use dabble_catalog::Additivity;

use super::{Writer, clause};
use crate::Decline;
use crate::decline::Cause;
use crate::query::{Comparison, Field, Function, Measure, Term, Test, Way};
use crate::reading::Reading;
use crate::schema::ColumnId;

/// A query that is true if something holds, and what to say if it does not.
pub(crate) type Assumption = (String, Decline);

impl Writer<'_> {
    pub fn assumptions(&self, sql: &str, reading: &Reading) -> Result<Vec<Assumption>, Decline> {
        let mut all = self.dates_are_readable(sql);
        for measure in self
            .shape
            .query
            .terms()
            .into_iter()
            .filter_map(Term::measure)
        {
            let keys = self.shape.query.keys.as_deref().unwrap_or_default();
            match measure {
                Measure::Of(Function::Only, id) => all.push((
                    self.is_single(id, keys, true)?,
                    self.which_figure(id, reading),
                )),
                Measure::Of(Function::Sum, id)
                | Measure::SumPer(id, Field::Things(_) | Field::Column(_)) => {
                    all.extend(self.is_at_one_time(id, keys, reading)?)
                }
                _ => {}
            }
        }
        all.extend(self.exclusions_are_whole()?);
        all.extend(self.none_is_left_out()?);
        all.extend(self.every_group_is_counted()?);
        all.dedup_by(|a, b| a.0 == b.0);
        Ok(all)
    }

    /// A stock adds up over warehouses, but not over days.
    fn is_at_one_time(
        &self,
        id: ColumnId,
        keys: &[Field],
        reading: &Reading,
    ) -> Result<Option<Assumption>, Decline> {
        let schema = self.schema;
        let is_stock = schema.additivity(id) == Some(Additivity::AtOneTime);
        let Some(time) = schema
            .stored_columns(id.table)
            .find(|time| is_stock && schema.is_date(*time))
        else {
            return Ok(None);
        };
        // A change has one figure for each of its periods.
        let unit = if let Some(Comparison::Change { after, .. }) = self.shape.query.comparison {
            after.unit()
        } else {
            None
        };
        let keys: Vec<_> = keys
            .iter()
            .copied()
            .chain(unit.map(|unit| Field::Part(unit, time)))
            .collect();
        let reason = format!(
            "{} is what there is at one {}, so it does not add up over several",
            schema.full_name(id),
            schema.words(time)
        );
        let words = schema.words(id);
        let cause = reading.span_of(id).map_or(Cause::Other, |span| {
            Cause::Unsure(span, vec![format!("latest {words}")])
        });
        Ok(Some((
            self.is_single(time, &keys, true)?,
            Decline::of(cause, reason),
        )))
    }

    /// Whether a column has one value for each value of some fields, in the rows that are kept or else in all.
    fn is_single(
        &self,
        id: ColumnId,
        fields: &[Field],
        is_filtered: bool,
    ) -> Result<String, Decline> {
        let keys: Vec<_> = fields.iter().flat_map(|field| self.key(*field)).collect();
        let rows = if is_filtered {
            self.kept_rows()?
        } else {
            self.source().join(" ")
        };
        let groups = format!(
            "SELECT count(DISTINCT {}) AS n {rows} GROUP BY ({})",
            self.column(id),
            keys.join(", ")
        );
        Ok(self.with_parents(&format!("SELECT coalesce(max(n), 0) <= 1 FROM ({groups})")))
    }

    /// From FROM to the end of WHERE.
    pub(super) fn kept_rows(&self) -> Result<String, Decline> {
        let mut lines = self.source();
        lines.extend(clause("WHERE", &self.row_filters()?, " AND "));
        Ok(lines.join(" "))
    }

    fn which_figure(&self, id: ColumnId, reading: &Reading) -> Decline {
        let reason = format!(
            "{} differs from row to row, so say whether its average or its total is meant",
            self.schema.full_name(id)
        );
        let words = self.schema.words(id);
        let wordings = ["average", "total"]
            .map(|function| format!("{function} {words}"))
            .into();
        Decline::of(
            reading
                .span_of(id)
                .map_or(Cause::Other, |span| Cause::Unsure(span, wordings)),
            reason,
        )
    }

    /// Where a customer is only a column, "customers not in Paris" makes sense only if each is in one place.
    fn exclusions_are_whole(&self) -> Result<Vec<Assumption>, Decline> {
        let query = self.shape.query;
        let subject = match (&query.dimensions[..], &query.measures[..]) {
            (&[field @ Field::Column(_)], []) if query.distinct => field,
            ([], &[Measure::Distinct(field)]) => field,
            _ => return Ok(Vec::new()),
        };
        let exclusions =
            self.shape.filters.iter().filter(|filter| {
                filter.negated && matches!(filter.test, Test::Among(_) | Test::Yes)
            });
        let assumption = |id: ColumnId| {
            let reason = format!(
                "some have several values of {}, so \"not\" could mean in no row, or not in every row",
                self.schema.full_name(id)
            );
            Ok((
                self.is_single(id, &[subject], false)?,
                Decline::because(reason),
            ))
        };
        exclusions
            .filter_map(|filter| filter.term.column())
            .map(assumption)
            .collect()
    }

    /// A join has no row for a customer with no orders, who would have the fewest, and would lower an average.
    fn none_is_left_out(&self) -> Result<Option<Assumption>, Decline> {
        let query = self.shape.query;
        let fewest = query.ranking.as_ref().filter(|ranking| {
            ranking.way == Way::Up && matches!(ranking.term, Term::Measure(Measure::Count(_)))
        });
        let per = query.measures.iter().find_map(|measure| {
            if let Measure::CountPer(_, per) = measure {
                Some(*per)
            } else {
                None
            }
        });
        let per = per.filter(|_| query.filters.is_empty() && query.dimensions.is_empty());
        let things = query
            .keys
            .iter()
            .flatten()
            .copied()
            .filter(|_| fewest.is_some())
            .chain(per);
        let Some(table) = things
            .filter(|field| matches!(field, Field::Things(_)))
            .map(Field::table)
            .find(|table| *table != self.shape.root)
        else {
            return Ok(None);
        };
        let found = self.measure(Measure::Count(table), None)?;
        let sql = self.with_parents(&format!(
            "SELECT {found} = {} {}",
            self.schema.tables[table].rows,
            self.kept_rows()?
        ));
        let reason = format!(
            "it could count the {} that have none, or leave them out",
            self.schema.nouns(table)
        );
        Ok(Some((sql, Decline::because(reason))))
    }

    fn dates_are_readable(&self, sql: &str) -> Vec<Assumption> {
        let schema = self.schema;
        let tables = self.all_hops().map(|hop| hop.to).chain([self.shape.root]);
        let texts = tables
            .flat_map(|table| schema.columns(table))
            .filter(|id| schema.is_date(*id) && !schema.column(*id).is_moment());
        let assumption = |id: ColumnId| {
            let table = self.table(self.holder(id.table));
            let unread = format!(
                "{} IS NULL AND trim({}) <> ''",
                self.moment(id),
                self.column(id)
            );
            let reason = format!(
                "some values of {} are no dates that it can read for certain",
                schema.full_name(id)
            );
            (
                self.with_parents(&format!("SELECT count(*) = 0 FROM {table} WHERE {unread}")),
                Decline::because(reason),
            )
        };
        texts
            .filter(|id| sql.contains(&self.moment(*id)))
            .map(assumption)
            .collect()
    }
}
