mod times;

use dabble_core::{Column, DataType, Result};

use dabble_ml::forecast::{self, Backtest, Options, SeriesForecast, Unit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use times::Spelling;

use super::analysis::{self, Analysis, AnalysisData, cell, round_like};
use super::arguments::{given, position};
use super::input::Input;
use super::{Artifacts, Output, Tool};

use crate::modelling::frame::Field;
use crate::{Context, Turn};

const ROWS_SHOWN: usize = 36;
/// No forecast is surer than this.
const DIGITS: i32 = 6;

/// Forecasts the periods after a series' last. Saves time, forecast, and low and high (95%), which plot can draw.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Forecast {
    /// One SELECT, with a row for each period.
    sql: String,
    /// The column of dates, or of numbers such as years.
    time: String,
    /// The column of numbers.
    value: String,
    /// How many to forecast.
    periods: usize,
    /// The name of the scratch table.
    save_as: Option<String>,
    /// A column whose values each get a forecast.
    series: Option<String>,
    /// Adds the rows up by this period first.
    step: Option<Unit>,
    /// Whether a period with no row counts as 0, and not as unknown.
    #[serde(default)]
    gaps_are_zero: bool,
    /// Keeps a last period that looks incomplete.
    #[serde(default)]
    keep_last: bool,
}

/// With several series, the figures are those of the largest.
#[derive(Serialize, Deserialize)]
pub(crate) struct ForecastData {
    step: String,
    /// The time of the last period, if it was left out.
    pub incomplete: Option<String>,
    #[serde(flatten)]
    largest: MethodData,
    series: Vec<SeriesData>,
}

#[derive(Serialize, Deserialize)]
struct MethodData {
    method: String,
    /// In periods.
    season: Option<usize>,
    backtest: Backtest,
}

#[derive(Serialize, Deserialize)]
struct SeriesData {
    name: Option<String>,
    #[serde(flatten)]
    method: MethodData,
    warnings: Vec<String>,
}

impl Tool for Forecast {
    type Data = AnalysisData<ForecastData>;

    const NAME: &'static str = "forecast";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<Self::Data>> {
        let table = analysis::table_name(context, given(&self.save_as), Self::NAME)?;
        let input = Input::of(context, &self.sql, turn)?;
        let columns = input.columns();
        let time = position(columns, &self.time)?;
        let mut fields = vec![
            Field::of(columns, time),
            Field::numbers(columns, position(columns, &self.value)?, "value")?,
        ];
        let series = given(&self.series)
            .map(|name| position(columns, name))
            .transpose()?;
        fields.extend(series.map(|at| Field::text(columns, at)));
        input.read(context, &mut fields, turn)?;
        let mut notes = Vec::new();
        let spelling = Spelling::read(&mut fields[0], &mut notes)?;

        let spans = context.catalog(&turn.cancel).spans_of_groups(
            &input.sql,
            &input.first,
            &columns[time].name,
        );
        let options = Options {
            periods: self.periods,
            step: self.step,
            gaps_are_zero: self.gaps_are_zero,
            keep_last: self.keep_last,
            spans: spans.unwrap_or_default(),
            now: jiff::Timestamp::now().as_microsecond(),
        };
        let (forecast, mut finding) =
            forecast::forecast(&analysis::table(fields)?, &options, &turn.cancel)?;
        finding.assumptions.extend(notes);

        let time_type = spelling.data_type(&columns[time], &forecast.times)?;
        let write_time = |time: f64| spelling.write(time);
        let mut saved =
            Vec::from_iter(series.map(|at| Column::new("series", plain_type(&columns[at]))));
        saved.push(Column::new("time", time_type));
        saved.extend(["forecast", "low", "high"].map(|name| Column::new(name, DataType::Double)));
        let rows = forecast.series.iter().flat_map(|one| {
            forecast.times.iter().zip(&one.rows).map(|(time, figures)| {
                let name = series.map(|_| Value::from(one.name.clone()));
                Ok(name
                    .into_iter()
                    .chain([write_time(*time).into()])
                    .chain(figures.map(|figure| cell(round_like(figure, figure.abs(), DIGITS))))
                    .collect())
            })
        });
        context
            .sandbox()
            .save_rows(&table, None, &saved, rows, &turn.cancel)?;

        let one_series = |one: &SeriesForecast| SeriesData {
            name: one.name.clone(),
            method: one.into(),
            warnings: one.finding.warnings.clone(),
        };
        let found = ForecastData {
            step: forecast.step.clone(),
            incomplete: forecast
                .series
                .iter()
                .find_map(|one| one.incomplete)
                .map(write_time),
            largest: forecast.largest().into(),
            series: forecast
                .series
                .iter()
                .filter(|_| series.is_some())
                .map(one_series)
                .collect(),
        };
        Analysis {
            table,
            tool: Self::NAME,
            input,
            finding,
            details: Vec::new(),
            shown_rows: ROWS_SHOWN,
            found,
        }
        .into_output(context, turn)
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        analysis::artifacts(data)
    }
}

/// A saved table's types must not come from the data's own text, as an enum's does.
fn plain_type(column: &Column) -> DataType {
    if column.is_integer() {
        column.data_type.clone()
    } else {
        DataType::Varchar
    }
}

impl From<&SeriesForecast> for MethodData {
    fn from(series: &SeriesForecast) -> Self {
        Self {
            method: series.method.to_owned(),
            season: series.season,
            backtest: series.backtest.clone(),
        }
    }
}
