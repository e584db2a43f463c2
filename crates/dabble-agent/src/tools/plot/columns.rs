//! A query's rows as the columns that a chart takes.

use dabble_chart::X;
use dabble_core::{Column, Error, Result};
use dabble_ml::Values;
use serde_json::Value;

use super::super::Query;
use super::super::arguments::{given, position};
use super::{Kind, Plot};
use crate::Turn;
use crate::modelling::frame::{self, Field};

impl Plot {
    pub(super) fn read(
        &self,
        query: &Query,
        notes: &mut Vec<String>,
        turn: &Turn,
    ) -> Result<dabble_chart::Plot> {
        let columns = &query.rows.columns;
        let x = position(columns, &self.x)?;
        // As doubles, two long identifiers may be one bar.
        let is_long = |row: &Vec<Value>| {
            row[x]
                .as_f64()
                .is_some_and(|number| number.abs() >= 2f64.powi(53))
        };
        let are_labels = matches!(self.kind, Kind::Bar | Kind::Heatmap | Kind::Pie)
            && columns[x].is_integer()
            && query.rows.rows.iter().any(is_long);
        let is_scaled = (columns[x].is_number() && !are_labels) || columns[x].is_moment();
        let mut fields = vec![if is_scaled {
            Field::of(columns, x)
        } else {
            Field::text(columns, x)
        }];
        fields.extend(self.series(columns)?.map(|at| Field::text(columns, at)));
        for (role, name) in [
            ("y", &self.y),
            ("line", &self.line),
            ("low", &self.low),
            ("high", &self.high),
        ] {
            fields.extend(
                given(name)
                    .map(|name| heights(columns, name, role))
                    .transpose()?,
            );
        }
        frame::read(
            query.result.sandbox(),
            &query.result.select(),
            &mut fields,
            &turn.cancel,
        )?;
        fields[0].find_dates(notes)?;

        let mut fields = fields.into_iter();
        let mut plot = dabble_chart::Plot::new(
            self.kind.into(),
            axis(fields.next().expect("x is always read")),
        );
        let mut next = |name: &Option<String>| given(name).and_then(|_| fields.next());
        plot.series = next(&self.series).map(labels);
        plot.y = next(&self.y).map(numbers);
        plot.line = next(&self.line).map(numbers);
        plot.band = match [&self.low, &self.high].map(next) {
            [Some(low), Some(high)] => Some([low, high].map(|end| numbers(end).values)),
            [None, None] => None,
            _ => {
                return Err(
                    Error::new("a band needs both `low` and `high`").hint("name the other too.")
                );
            }
        };
        Ok(plot)
    }

    pub(super) fn series(&self, columns: &[Column]) -> Result<Option<usize>> {
        given(&self.series)
            .map(|name| position(columns, name))
            .transpose()
    }
}

fn heights(columns: &[Column], name: &str, role: &str) -> Result<Field> {
    Field::numbers(columns, position(columns, name)?, role).map_err(|error| {
        error.hint(
            "cast it to a number. Categories and dates go on x, even for \
            bars that lie on their side.",
        )
    })
}

pub(super) fn axis(field: Field) -> dabble_chart::Column<X> {
    let values = match field.values {
        Values::Numbers(numbers) => X::Numbers(numbers),
        Values::Booleans(_) => unreachable!("a flag is read as text"),
        Values::Times(times) => X::Times(times),
        Values::Text(text) => X::Text(text.iter().map(|cell| cell.map(str::to_owned)).collect()),
    };
    dabble_chart::Column::new(field.name, values)
}

pub(super) fn numbers(field: Field) -> dabble_chart::Column<Vec<f64>> {
    match axis(field) {
        dabble_chart::Column {
            name,
            values: X::Numbers(values),
        } => dabble_chart::Column::new(name, values),
        _ => unreachable!("it was read as numbers"),
    }
}

pub(super) fn labels(field: Field) -> dabble_chart::Column<Vec<Option<String>>> {
    match axis(field) {
        dabble_chart::Column {
            name,
            values: X::Text(values),
        } => dabble_chart::Column::new(name, values),
        _ => unreachable!("it was read as text"),
    }
}
