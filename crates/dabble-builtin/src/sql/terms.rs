//! Columns, fields and measures as SQL.

use dabble_core::DataType;
use dabble_core::sql::name;

use super::Writer;
use crate::Decline;
use crate::periods::Unit;
use crate::query::{Field, Function, Measure, Term};
use crate::schema::{ColumnId, Formula, TableId};

/// The catalog's macro that reads a date in any common spelling.
const PARSE_DATE: &str = "parse_timestamp";

impl Writer<'_> {
    pub(super) fn column(&self, id: ColumnId) -> String {
        match self.schema.formula(id) {
            Some(Formula::Sale {
                price,
                quantity,
                discount,
            }) => {
                let kept = discount.map(|id| format!(" * (1 - coalesce({}, 0))", self.column(id)));
                format!(
                    "{} * {}{}",
                    self.column(price),
                    self.column(quantity),
                    kept.unwrap_or_default()
                )
            }
            Some(Formula::Days { from, to }) => format!(
                "date_diff('day', {}, {})",
                self.column(from),
                self.column(to)
            ),
            Some(Formula::Fiscal { date, unit }) => self.fiscal_period(date, unit),
            _ if self.has_several_tables() => format!(
                "{}.{}",
                self.table(self.holder(id.table)),
                name(&self.schema.column(id).name)
            ),
            _ => name(&self.schema.column(id).name),
        }
    }

    pub(super) fn moment(&self, id: ColumnId) -> String {
        if self.schema.column(id).is_moment() {
            self.column(id)
        } else if self.schema.grain(id).is_monthly {
            format!("try_strptime({}, '%Y-%m')", self.column(id))
        } else {
            format!("{PARSE_DATE}({})", self.column(id))
        }
    }

    pub(super) fn day(&self, id: ColumnId) -> String {
        if self.schema.column(id).data_type == DataType::Date {
            self.column(id)
        } else {
            format!("{}::DATE", self.moment(id))
        }
    }

    /// A column as something to add up or compare. Text that is no number fails the query, and so is never misread.
    pub(super) fn quantity(&self, id: ColumnId) -> String {
        if self.schema.is_date(id) {
            self.moment(id)
        } else if self.schema.column(id).is_text() {
            format!("{}::DOUBLE", self.column(id))
        } else {
            self.column(id)
        }
    }

    /// A field has several parts where a thing is shown by several columns.
    pub(super) fn field(&self, field: Field) -> Vec<String> {
        match field {
            Field::Column(id) => vec![self.column(id)],
            Field::Part(Unit::Year, id) => vec![format!("year({})", self.moment(id))],
            Field::Part(Unit::Day, id) => vec![self.day(id)],
            Field::Part(unit, id) => vec![format!(
                "date_trunc('{}', {})::DATE",
                unit.name(),
                self.moment(id)
            )],
            Field::Things(table) => self
                .shown(table)
                .into_iter()
                .map(|id| self.column(id))
                .collect(),
            Field::Everything(table) if self.has_several_tables() => {
                vec![format!("{}.*", self.table(self.holder(table)))]
            }
            Field::Everything(_) => vec!["*".to_owned()],
        }
    }

    /// A thing is shown by its name; with none, by its key beside other outputs, and else whole.
    pub(super) fn shown(&self, table: TableId) -> Vec<ColumnId> {
        let query = self.shape.query;
        let key = self
            .schema
            .key(table)
            .filter(|_| query.keys.is_some() || query.dimensions.len() > 1);
        let label = Some(self.schema.label(table)).filter(|label| !label.is_empty());
        label
            .or(key.map(|key| vec![key]))
            .unwrap_or_else(|| self.schema.stored_columns(table).collect())
    }

    /// What tells a field's values apart.
    pub(super) fn key(&self, field: Field) -> Vec<String> {
        let columns: Vec<_> = match (field, self.schema.key(field.table())) {
            (Field::Things(table), Some(key)) => [vec![key], self.shown(table)].concat(),
            (Field::Things(table) | Field::Everything(table), _) => {
                self.schema.stored_columns(table).collect()
            }
            _ => return self.field(field),
        };
        columns.into_iter().map(|id| self.column(id)).collect()
    }

    pub(super) fn term(&self, term: Term) -> Result<String, Decline> {
        match term {
            Term::Field(field) => Ok(self.field(field).join(", ")),
            Term::Measure(measure) => self.measure(measure, None),
        }
    }

    /// Over the rows that meet `filter`, or over all.
    pub(super) fn measure(
        &self,
        measure: Measure,
        filter: Option<&str>,
    ) -> Result<String, Decline> {
        let filter_clause =
            filter.map_or_else(String::new, |filter| format!(" FILTER (WHERE {filter})"));
        let count = |field| self.measure(Measure::Distinct(field), filter);
        Ok(match measure {
            Measure::Count(table) if table == self.shape.root => format!("count(*){filter_clause}"),
            Measure::Count(table) => count(Field::Things(table))?,
            Measure::Distinct(Field::Things(table)) => {
                let keyless = || {
                    Decline::because(format!(
                        "{} has no key to count its rows by",
                        self.table(table)
                    ))
                };
                count(Field::Column(self.schema.key(table).ok_or_else(keyless)?))?
            }
            Measure::Distinct(field) => format!(
                "count(DISTINCT {}){filter_clause}",
                self.field(field).join(", ")
            ),
            Measure::Of(Function::Sum, id) => self.total(id, filter)?,
            Measure::Of(_, id) if self.schema.metric(id).is_some() => format!(
                "{} / nullif({}, 0)",
                self.total(id, filter)?,
                self.measure(
                    Measure::Count(id.table),
                    self.rows_of(id, filter).as_deref()
                )?
            ),
            Measure::Of(function, id) => {
                format!("{}({}){filter_clause}", function.sql(), self.quantity(id))
            }
            Measure::CountPer(table, per) => format!(
                "{} / nullif({}, 0)",
                self.measure(Measure::Count(table), filter)?,
                count(per)?
            ),
            Measure::Ratio(total, units) => format!(
                "{} / nullif({}, 0)",
                self.total(total, filter)?,
                self.total(units, filter)?
            ),
            Measure::SumPer(id, per) => format!(
                "{} / nullif({}, 0)",
                self.total(id, filter)?,
                self.measure(Measure::Distinct(per), self.rows_of(id, filter).as_deref())?
            ),
        })
    }
}
