//! The select list, with the shares and growths that it derives from a measure.

use dabble_core::sql::name;

use super::Writer;
use crate::Decline;
use crate::periods::{Period, Unit};
use crate::query::{Comparison, Field, Function, Measure, Term, Test};
use crate::schema::ColumnId;

const PERCENT: &str = "percent";
const GROWTH: &str = "growth_percent";

/// One column of the result.
pub(crate) struct Output {
    pub item: String,
    pub shown: Shown,
}

/// What a column is to a reader.
#[derive(Debug, Clone)]
pub(crate) enum Shown {
    /// Text, or the first day of a period of this unit.
    Label(String, Option<Unit>),
    Figure(String),
    Percent,
}

impl Writer<'_> {
    pub fn outputs(&self) -> Result<Vec<Output>, Decline> {
        let query = self.shape.query;
        let mut outputs: Vec<_> = query
            .dimensions
            .iter()
            .flat_map(|field| self.dimension(*field))
            .collect();
        match (query.comparison, &query.measures[..]) {
            (Some(comparison), &[measure]) => outputs.extend(self.compared(comparison, measure)?),
            _ => {
                for &measure in &query.measures {
                    outputs.push(self.figure_output(
                        measure,
                        self.measure(measure, None)?,
                        &self.alias(measure),
                    ));
                }
            }
        }
        Ok(outputs)
    }

    fn dimension(&self, field: Field) -> Vec<Output> {
        let schema = self.schema;
        let query = self.shape.query;
        let column = |id: ColumnId| {
            let is_named = schema.described_name(id).is_none() && schema.formula(id).is_none();
            Output {
                item: if is_named {
                    self.column(id)
                } else {
                    aliased(&self.column(id), &self.column_alias(id))
                },
                // In "reviews by rating", the rating names the group.
                shown: if schema.is_measure(id)
                    && !(query.keys.is_some() && query.dimensions.len() == 1)
                {
                    Shown::Figure(self.plain_name(id))
                } else {
                    Shown::Label(schema.words(id), None)
                },
            }
        };
        let sql = || self.field(field).concat();
        match field {
            Field::Column(id) => vec![column(id)],
            Field::Things(table) => self.shown(table).into_iter().map(column).collect(),
            Field::Part(unit, _) => vec![Output {
                item: aliased(&sql(), unit.name()),
                shown: Shown::Label(unit.name().to_owned(), Some(unit)),
            }],
            Field::Everything(_) => vec![Output {
                item: sql(),
                shown: Shown::Label(String::new(), None),
            }],
        }
    }

    fn figure_output(&self, measure: Measure, sql: String, alias: &str) -> Output {
        Output {
            item: aliased(&sql, alias),
            shown: Shown::Figure(self.measure_words(measure)),
        }
    }

    pub(super) fn column_alias(&self, id: ColumnId) -> String {
        let schema = self.schema;
        if schema.described_name(id).is_none() && schema.formula(id).is_none() {
            schema.column(id).name.to_lowercase()
        } else {
            schema.words(id).replace(' ', "_")
        }
    }

    pub(super) fn alias(&self, measure: Measure) -> String {
        let field = |field| match field {
            Field::Column(id) => self.column_alias(id),
            Field::Part(unit, _) => unit.name().to_owned(),
            Field::Things(table) | Field::Everything(table) => {
                self.schema.noun(table).replace(' ', "_")
            }
        };
        match measure {
            Measure::Count(_) => "count".to_owned(),
            Measure::Distinct(counted) => format!("distinct_{}", field(counted)),
            Measure::Of(Function::Only, id) => self.column_alias(id),
            Measure::Of(Function::Sum, id) if self.schema.metric(id).is_some() => {
                self.column_alias(id)
            }
            Measure::Of(function, id) => format!("{}_{}", function.sql(), self.column_alias(id)),
            Measure::CountPer(_, per) => format!("count_per_{}", field(per)),
            Measure::Ratio(total, units) => format!(
                "{}_per_{}",
                self.column_alias(total),
                self.column_alias(units)
            ),
            Measure::SumPer(id, per) => format!("{}_per_{}", self.column_alias(id), field(per)),
        }
    }

    fn compared(&self, comparison: Comparison, measure: Measure) -> Result<Vec<Output>, Decline> {
        let alias = self.alias(measure);
        let figure = |sql: String, alias: &str| self.figure_output(measure, sql, alias);
        let percent = |sql: String, alias| Output {
            item: aliased(&sql, alias),
            shown: Shown::Percent,
        };
        let whole = self.measure(measure, None)?;
        let changes = |before: &str, after: &str| {
            let [before, after] = [before, after].map(name);
            [
                figure(format!("{after} - {before}"), "change"),
                percent(
                    format!("100 * ({after} - {before}) / nullif(abs({before}), 0)"),
                    GROWTH,
                ),
            ]
        };
        Ok(match comparison {
            Comparison::Share => {
                let part = self.measure(measure, Some(&self.part_filters()?.join(" AND ")))?;
                let part = if measure.minds_repeats() {
                    format!("coalesce({part}, 0)")
                } else {
                    part
                };
                let [of_part, of_all] = ["part", "all"].map(|which| format!("{alias}_of_{which}"));
                let share = format!("100 * {} / nullif({}, 0)", name(&of_part), name(&of_all));
                vec![
                    figure(part, &of_part),
                    figure(whole, &of_all),
                    percent(share, PERCENT),
                ]
            }
            Comparison::ShareOfTotal => {
                let share = format!("100 * {whole} / nullif(sum({whole}) OVER (), 0)");
                vec![figure(whole, &alias), percent(share, PERCENT)]
            }
            Comparison::Change {
                time,
                before,
                after,
            } => {
                let alias = |period: Period| {
                    format!(
                        "{alias}_{}",
                        period.to_string().to_lowercase().replace([' ', '-'], "_")
                    )
                };
                let during = |period: Period| {
                    Ok(figure(
                        self.measure(
                            measure,
                            Some(&self.on_time(time, &Test::During(vec![period]))),
                        )?,
                        &alias(period),
                    ))
                };
                [during(before)?, during(after)?]
                    .into_iter()
                    .chain(changes(&alias(before), &alias(after)))
                    .collect()
            }
            Comparison::Growth { time, unit, lag } => {
                let earlier = format!(
                    "any_value({whole}) OVER ({})",
                    self.earlier_period(time, unit, lag)
                );
                let before = format!("{}_before", lag.name());
                [figure(whole, &alias), figure(earlier, &before)]
                    .into_iter()
                    .chain(changes(&before, &alias))
                    .collect()
            }
        })
    }

    /// The window that holds only the period one `lag` earlier. The row before would not do, since a period may have none.
    fn earlier_period(&self, time: ColumnId, unit: Unit, lag: Unit) -> String {
        let period = Field::Part(unit, time);
        let others = self
            .shape
            .query
            .keys
            .iter()
            .flatten()
            .filter(|key| **key != period);
        let others: Vec<_> = others.flat_map(|key| self.key(*key)).collect();
        let partition = if others.is_empty() {
            String::new()
        } else {
            format!("PARTITION BY {} ", others.join(", "))
        };
        let distance = match (unit, lag) {
            (Unit::Year, _) => "1".to_owned(),
            // A year before a Monday is no Monday.
            (Unit::Week, Unit::Year) => "INTERVAL 52 week".to_owned(),
            _ => format!("INTERVAL 1 {}", lag.name()),
        };
        format!(
            "{partition}ORDER BY {} RANGE BETWEEN {distance} PRECEDING AND {distance} PRECEDING",
            self.field(period).concat()
        )
    }

    /// What a ranking or an order by `term` goes by.
    pub(super) fn figure(&self, term: Term) -> Result<String, Decline> {
        match (term, self.shape.query.comparison) {
            (Term::Measure(_), Some(Comparison::Share)) => Ok(PERCENT.to_owned()),
            (Term::Measure(_), Some(Comparison::Change { .. } | Comparison::Growth { .. })) => {
                Ok(GROWTH.to_owned())
            }
            (Term::Field(Field::Column(id)), _) => Ok(self.quantity(id)),
            _ => self.term(term),
        }
    }
}

fn aliased(sql: &str, alias: &str) -> String {
    format!("{sql} AS {}", name(alias))
}
