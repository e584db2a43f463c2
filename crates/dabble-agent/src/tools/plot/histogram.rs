//! A histogram's bins are counted in SQL, so it takes any number of rows.

use dabble_chart::{Binning, X};
use dabble_core::sql::{ident, subquery};
use dabble_core::value::calendar::DAY_MICROS;
use dabble_core::{Column, Error, Result};

use super::super::Query;
use super::super::arguments::{given, position};
use super::super::input::Input;
use super::columns::{axis, labels, numbers};
use super::{MAX_ROWS, Plot};
use crate::modelling::frame::{self, Field};
use crate::{Context, Turn};

/// The years 1 to 9999, and the numbers whose sums cannot overflow.
const TIMES: &str = "BETWEEN TIMESTAMP '0001-01-01' AND TIMESTAMP '9999-12-31 23:59:59'";
const NUMBERS: &str = "BETWEEN -1e290 AND 1e290";
const POSITIVE_NUMBERS: &str = "BETWEEN 1e-290 AND 1e290";

impl Plot {
    /// Returns the query to show, the number of rows that were counted, and what to draw.
    pub(super) fn count_bins(
        &self,
        context: &Context,
        is_log: bool,
        notes: &mut Vec<String>,
        turn: &Turn,
    ) -> Result<(Query, u64, dabble_chart::Plot)> {
        if [&self.line, &self.low, &self.high]
            .iter()
            .any(|name| given(name).is_some())
        {
            return Err(Error::new("a histogram has no `line`, `low` or `high`")
                .hint("leave it out, or choose another kind."));
        }
        let input = Input::unchecked(context, &self.sql, turn)?;
        let x = &input.columns()[position(input.columns(), &self.x)?];
        let series = self.series(input.columns())?.map(|at| &input.columns()[at]);
        let rows = context.sandbox().query(
            &format!("SELECT count(*) FROM {}", input.subquery()),
            None,
            &turn.cancel,
        )?;
        let rows = rows.rows[0][0].as_u64().unwrap_or_default();
        // The rows are kept, to be shown and saved, unless they are too many. Then the counts are.
        let kept = (rows <= MAX_ROWS)
            .then(|| Query::run(context, &self.sql, None, turn))
            .transpose()?;
        let from = kept
            .as_ref()
            .map_or_else(|| input.subquery(), |kept| subquery(&kept.result.select()));
        let value = Binned::of(x, is_log);
        let binning = value
            .as_ref()
            .map(|value| value.binning(context, &from, turn))
            .transpose()?
            .flatten();
        let counts = counts_sql(x, series, value.as_ref().zip(binning.as_ref()), &from);
        let mut counts = Query::run(context, &counts, None, turn)?;

        let columns = &counts.rows.columns;
        let first = if value.is_some() {
            Field::of(columns, 0)
        } else {
            Field::text(columns, 0)
        };
        let mut fields = vec![first, Field::numbers(columns, 1, "y")?];
        fields.extend(series.map(|_| Field::text(columns, 2)));
        frame::read(
            counts.result.sandbox(),
            &counts.result.select(),
            &mut fields,
            &turn.cancel,
        )?;
        fields[0].name.clone_from(&x.name);
        fields[0].find_dates(notes)?;
        let mut plot = dabble_chart::Plot::new(self.kind.into(), axis(fields.remove(0)));
        plot.y = Some(numbers(fields.remove(0)));
        plot.series = fields
            .pop()
            .zip(series)
            .map(|(field, column)| dabble_chart::Column::new(&column.name, labels(field).values));
        plot.binning = binning;

        // What is given as y is as a rule "count", which the query need not have.
        let y = given(&self.y)
            .and_then(|y| position(input.columns(), y).ok())
            .map(|at| &input.columns()[at]);
        counts = kept.unwrap_or(counts);
        counts
            .warnings
            .extend(y.filter(|y| y.is_number() && *y != x).map(|y| {
                format!(
                    "a histogram counts the values of {:?}, so {:?} is not used",
                    x.name, y.name
                )
            }));
        Ok((counts, rows, plot))
    }
}

/// The column that is binned, if it holds numbers or moments, as pieces of SQL.
struct Binned {
    /// As a DOUBLE: a moment in microseconds.
    number: String,
    /// The condition that it can be drawn.
    is_usable: String,
    is_moment: bool,
    is_log: bool,
}

impl Binned {
    fn of(column: &Column, is_log: bool) -> Option<Self> {
        let name = ident(&column.name);
        let (number, is_usable) = if column.is_moment() {
            (
                format!("epoch_us({name})::DOUBLE"),
                format!("{name} {TIMES}"),
            )
        } else {
            (
                format!("{name}::DOUBLE"),
                format!(
                    "{name}::DOUBLE {}",
                    if is_log { POSITIVE_NUMBERS } else { NUMBERS }
                ),
            )
        };
        (column.is_moment() || column.is_number()).then(|| Self {
            number,
            is_usable,
            is_moment: column.is_moment(),
            is_log,
        })
    }

    /// `None` if no row can be drawn.
    fn binning(&self, context: &Context, from: &str, turn: &Turn) -> Result<Option<Binning>> {
        let Self {
            number, is_usable, ..
        } = self;
        let whole = if self.is_moment { DAY_MICROS } else { 1 };
        let sql = format!(
            "SELECT count(*), min(x), max(x), min(x) FILTER (x % {whole} <> 0) FROM (SELECT \
             {number} AS x FROM {from} WHERE {is_usable})"
        );
        let found = context.sandbox().query(&sql, None, &turn.cancel)?;
        let landmarks = found.rows[0][1..]
            .iter()
            .filter_map(serde_json::Value::as_f64);
        let landmarks = if self.is_moment {
            X::Times(landmarks.map(|micros| Some(micros as i64)).collect())
        } else {
            X::Numbers(landmarks.collect())
        };
        Ok(Binning::of(
            &landmarks,
            found.rows[0][0].as_u64().unwrap_or_default(),
            self.is_log,
        ))
    }
}

/// A row for each bin and series: the least value in it, the count, and the series. With no bins, one for each value.
fn counts_sql(
    x: &Column,
    series: Option<&Column>,
    bins: Option<(&Binned, &Binning)>,
    from: &str,
) -> String {
    let name = ident(&x.name);
    let series = series
        .map(|series| format!(", {}", ident(&series.name)))
        .unwrap_or_default();
    let bin = bins.map_or(name.clone(), |(value, binning)| {
        format!(
            "CASE WHEN {} THEN {} END",
            value.is_usable,
            bin_of(&value.number, &binning.inner_edges(), 0)
        )
    });
    format!(
        "SELECT min({name}) AS least_in_bin, count(*) AS rows_in_bin{series}\nFROM {from}\nGROUP BY \
         {bin}{series}\nORDER BY ALL"
    )
}

/// A search by halves. Dividing by a bin's width would put 0.3 in the bin that ends there.
fn bin_of(number: &str, edges: &[f64], first: usize) -> String {
    let middle = edges.len() / 2;
    edges.get(middle).map_or(first.to_string(), |edge| {
        let below = bin_of(number, &edges[..middle], first);
        let above = bin_of(number, &edges[middle + 1..], first + middle + 1);
        format!("if({number} < {edge:e}, {below}, {above})")
    })
}
