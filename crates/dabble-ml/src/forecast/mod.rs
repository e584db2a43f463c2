//! The next periods of a series, each with a band that holds it 95 times in 100.
//!
//! 1. `timeline` finds the step, `history` puts a value in each period, and `incomplete` checks the last;
//! 2. `season` looks for a pattern that repeats;
//! 3. `backtest` tries the `methods` on the past, most of which are kinds of `smoothing`;
//! 4. `wording` says what came of it.

mod backtest;
mod history;
mod incomplete;
mod methods;
mod season;
mod smoothing;
mod timeline;
mod wording;

pub use backtest::Backtest;
use dabble_core::text::thousands;
use dabble_core::{Error, Result, stop_if_cancelled};
use history::{History, Series};
use rayon::prelude::*;
use timeline::Timeline;
pub use timeline::Unit;
use wording::{label, warn_of_backtest};

use crate::{CancellationToken, Finding, Table};

const MIN_PERIODS: usize = 6;
const MAX_AHEAD: usize = 1_000;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub periods: usize,
    /// The period to add rows up by. With none, the times show the step.
    pub step: Option<Unit>,
    pub gaps_are_zero: bool,
    /// Takes the last period for whole, however it looks.
    pub keep_last: bool,
    /// Where the rows are totals: the first and the last moment of the rows behind each.
    pub spans: Vec<[f64; 2]>,
    /// In microseconds since 1970.
    pub now: i64,
}

#[derive(Clone, Debug)]
pub struct Forecast {
    /// Such as "month".
    pub step: String,
    /// Of the periods ahead, as the input has them.
    pub times: Vec<f64>,
    pub series: Vec<SeriesForecast>,
}

#[derive(Clone, Debug)]
pub struct SeriesForecast {
    pub name: Option<String>,
    pub method: &'static str,
    /// In periods.
    pub season: Option<usize>,
    pub backtest: Backtest,
    /// The time of its last period, if that was left out.
    pub incomplete: Option<f64>,
    /// The forecast, and the low and the high end of its band, for each period ahead.
    pub rows: Vec<[f64; 3]>,
    pub finding: Finding,
}

impl Forecast {
    /// The series with the highest first forecast.
    pub fn largest(&self) -> &SeriesForecast {
        let largest = self
            .series
            .iter()
            .max_by(|a, b| a.rows[0][0].total_cmp(&b.rows[0][0]));
        largest.expect("there is no forecast without a series")
    }
}

/// The table's columns are the times (dates or numbers), the values, and perhaps the text that names each row's series.
pub fn forecast(
    table: &Table,
    options: &Options,
    cancel: &CancellationToken,
) -> Result<(Forecast, Finding)> {
    if !(1..=MAX_AHEAD).contains(&options.periods) {
        return Err(Error::new(format!(
            "periods must be from 1 to {}",
            thousands(MAX_AHEAD as u64)
        ))
        .hint("say how many periods ahead to forecast."));
    }
    let mut finding = Finding::default();
    finding.assume("the future goes on as the past did; the band allows for no new kind of event");
    let history = History::read(table, options, &mut finding)?;
    let forecaster = Forecaster {
        history: &history,
        options,
        value: &table.columns[1].0,
    };
    let tried = history
        .series
        .par_iter()
        .map(|series| stop_if_cancelled(cancel).and_then(|()| forecaster.forecast(series)));
    let tried: Vec<_> = tried.collect();
    stop_if_cancelled(cancel)?;
    if let [Err(error), ..] = &tried[..]
        && tried.iter().all(Result::is_err)
    {
        return Err(error.clone());
    }
    match (&tried[..], table.columns.get(2)) {
        ([Ok(only)], None) => {
            finding
                .assumptions
                .extend_from_slice(&only.finding.assumptions);
            finding.warnings.extend_from_slice(&only.finding.warnings);
        }
        _ => forecaster.sum_up(&tried, &mut finding),
    }
    let forecast = Forecast {
        step: history.timeline.step_in_words(),
        times: (1..=options.periods as i64)
            .map(|period| history.timeline.time(period))
            .collect(),
        series: tried.into_iter().flatten().collect(),
    };
    let largest = forecast.largest();
    if table.columns.len() > 2 {
        finding.sentence = format!(
            "Of {} series, {} is to be the largest. ",
            forecast.series.len(),
            label(largest.name.as_deref())
        );
    }
    finding.sentence += &largest.finding.sentence;
    Ok((forecast, finding))
}

struct Forecaster<'a> {
    history: &'a History,
    options: &'a Options,
    value: &'a str,
}

impl Forecaster<'_> {
    fn forecast(&self, series: &Series) -> Result<SeriesForecast> {
        let timeline = self.timeline();
        let mut finding = Finding::default();
        let mut values = series.values.clone();
        match series.gaps(timeline) {
            Some(gaps) if self.options.gaps_are_zero => {
                finding.assume(format!("nothing happened in {gaps} with no rows"));
                values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
            }
            Some(gaps) => finding.warn(format!(
                "the history has gaps: {gaps} with no value. They count as unknown (`gaps_are_zero` makes them zeros)"
            )),
            None => {}
        }
        let all = values.len();
        self.drop_incomplete(&mut values, &mut finding);
        let incomplete = (values.len() < all).then(|| timeline.time(0));
        values.truncate(
            values
                .iter()
                .rposition(|value| !value.is_nan())
                .map_or(0, |last| last + 1),
        );
        let known = values.iter().filter(|value| !value.is_nan()).count();
        if known < MIN_PERIODS {
            return Err(history::too_short(known));
        }

        // The periods between the last known one and the first that is asked for are forecast too.
        let skipped = all - values.len();
        let season = season::find(&values, &timeline.seasons());
        let chosen = backtest::choose(&values, season, skipped + self.options.periods);
        let floor = if values.iter().any(|value| *value < 0.0) {
            f64::NEG_INFINITY
        } else {
            0.0
        };
        let band =
            |(mean, margin): (&f64, &f64)| [*mean, (mean - margin).max(floor), mean + margin];
        let rows = Vec::from_iter(
            chosen
                .means
                .iter()
                .zip(&chosen.margins)
                .map(band)
                .skip(skipped),
        );
        let method = chosen.method.name(season);
        finding.sentence = self.sentence(&rows, method, &chosen.backtest);
        self.describe_season(season, values.len(), &mut finding);
        warn_of_backtest(
            &chosen.backtest,
            skipped + self.options.periods,
            &mut finding,
        );
        Ok(SeriesForecast {
            name: series.name.clone(),
            method,
            season: (season.length > 1).then_some(season.length),
            backtest: chosen.backtest,
            incomplete,
            rows,
            finding,
        })
    }

    fn timeline(&self) -> &Timeline {
        &self.history.timeline
    }
}
