//! The next periods of a series, each with a band that holds it 95 times in 100.
//!
//! 1. `timeline` finds the step, and `history` puts a value in each period;
//! 2. `season` looks for a pattern that repeats;
//! 3. `backtest` tries the `methods` on the past, most of which are kinds of `smoothing`.

mod backtest;
mod history;
mod methods;
mod season;
mod smoothing;
mod timeline;

pub use backtest::Backtest;
use dabble_core::text::{MISSING, count, rounded, shorten, some_of, thousands};
use dabble_core::value::calendar::format_for_people;
use dabble_core::{Error, Result, stop_if_cancelled};

use history::{Coverage, History, Series};
use rayon::prelude::*;
use smoothing::Season;
use timeline::Timeline;
pub use timeline::Unit;

use crate::{CancellationToken, Finding, Table};

const MIN_PERIODS: usize = 6;
const MAX_AHEAD: usize = 1_000;
/// A method whose error is above this share of the baseline's is no better.
const NO_BETTER: f64 = 0.97;
/// A last value that falls this far short is taken for incomplete. Less will do in a period that has not ended.
const COLLAPSE: Shortfall = Shortfall {
    share: 0.75,
    margins: 1.4,
};
const LAG: Shortfall = Shortfall {
    share: 0.95,
    margins: 0.5,
};
/// How many of the warnings on single series are shown.
const MAX_WARNINGS: usize = 8;

/// A value is below this share of its forecast, and this many half-widths of the band below it.
struct Shortfall {
    share: f64,
    margins: f64,
}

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

    /// A part of a period would pass for a fall, and pull every later period down.
    fn drop_incomplete(&self, values: &mut Vec<f64>, finding: &mut Finding) {
        let Some((&last, before)) = values
            .split_last()
            .filter(|(last, _)| !last.is_nan() && !self.options.keep_last)
        else {
            return;
        };
        let timeline = self.timeline();
        let name = timeline.name(0);
        let share_over = timeline.share_of(0, self.options.now as f64);
        let is_running = timeline.has_moments() && (0.0..1.0).contains(&share_over);
        let reason = match self.history.last {
            Coverage::Partial(ended) => format!(
                "is incomplete: its rows stop on {}",
                format_for_people(ended as i64)
            ),
            coverage => {
                let Some(expected) =
                    self.missed(before, last, if is_running { LAG } else { COLLAPSE })
                else {
                    return;
                };
                let shortfall = format!(
                    "it has {}, where about {} was to be expected",
                    rounded(last),
                    rounded(expected)
                );
                if coverage == Coverage::Whole {
                    return finding.warn(format!(
                        "the last period, {name}, is unusually low: {shortfall}"
                    ));
                }
                format!("looks incomplete: {shortfall}")
            }
        };
        finding.warn(format!(
            "the last period, {name}, {reason}. It is left out (`keep_last` keeps it)"
        ));
        values.pop();
    }

    /// The forecast of the value after `before`, if `last` falls that far short of it.
    fn missed(
        &self,
        before: &[f64],
        last: f64,
        Shortfall { share, margins }: Shortfall,
    ) -> Option<f64> {
        let known = before.iter().filter(|value| !value.is_nan()).count();
        if known < MIN_PERIODS || last < 0.0 || before.iter().any(|value| *value < 0.0) {
            return None;
        }
        let before = smoothing::bridged(before);
        let chosen = backtest::choose(
            &before,
            season::find(&before, &self.timeline().seasons()),
            1,
        );
        let expected = chosen.means[0];
        (last < share * expected && last < expected - margins * chosen.margins[0])
            .then_some(expected)
    }

    fn sentence(&self, rows: &[[f64; 3]], method: &str, backtest: &Backtest) -> String {
        let at = |ahead: usize| {
            let [mean, low, high] = rows[ahead - 1].map(rounded);
            format!(
                "{mean} for {} (95% band {low} to {high})",
                self.timeline().name(ahead as i64)
            )
        };
        let last = if rows.len() > 1 {
            format!(", and {}", at(rows.len()))
        } else {
            String::new()
        };
        let against = if method == backtest.baseline {
            String::new()
        } else {
            format!(
                ", against {} for {}",
                rounded(backtest.baseline_mae),
                backtest.baseline
            )
        };
        format!(
            "The forecast of {} is {}{last}. Tried on the past, its method ({method}) missed by {} on average{against}.",
            self.value,
            at(1),
            rounded(backtest.mae)
        )
    }

    fn describe_season(&self, season: Season, periods: usize, finding: &mut Finding) {
        let step = format!("a period is one {}", self.timeline().step_in_words());
        if periods < 2 * season.length {
            finding.warn(format!("the season of {} periods has been seen less than twice, so a single event may pass for it", season.length));
        }
        let unseen = self
            .timeline()
            .seasons()
            .into_iter()
            .find(|length| *length > season.length && periods < season::needed_for(*length));
        finding.assume(match (season.length, unseen) {
            (1, Some(length)) => format!("{step}, with no season; one of {length} periods would take {} to show, and there are {periods}", season::needed_for(length)),
            (1, None) => format!("{step}, and no season shows"),
            (length, _) if season.multiplies => format!("{step}, and a season of {length} periods repeats in proportion to the level"),
            (length, _) => format!("{step}, and a season of {length} periods repeats"),
        });
    }

    /// Gathers the warnings on several series.
    fn sum_up(&self, tried: &[Result<SeriesForecast>], finding: &mut Finding) {
        let labelled = || {
            self.history
                .series
                .iter()
                .map(|series| label(series.name.as_deref()))
                .zip(tried)
        };
        let short = Vec::from_iter(
            labelled()
                .filter(|(_, tried)| tried.is_err())
                .map(|(label, _)| label),
        );
        if !short.is_empty() {
            finding.warn(format!(
                "there is no forecast for {}: fewer than {MIN_PERIODS} whole periods are known",
                some_of(&short, MAX_WARNINGS)
            ));
        }
        let done = Vec::from_iter(
            labelled().filter_map(|(label, tried)| Some((label, tried.as_ref().ok()?))),
        );
        let mut warnings: Vec<(&String, Vec<&String>)> = Vec::new();
        for (label, warning) in done.iter().flat_map(|(label, one)| {
            one.finding
                .warnings
                .iter()
                .map(move |warning| (label, warning))
        }) {
            match warnings.iter_mut().find(|(known, _)| *known == warning) {
                Some((_, labels)) => labels.push(label),
                None => warnings.push((warning, vec![label])),
            }
        }
        for (warning, labels) in warnings.iter().take(MAX_WARNINGS) {
            finding.warn(format!("for {}, {warning}", some_of(labels, 3)));
        }
        if warnings.len() > MAX_WARNINGS {
            finding.warn(format!(
                "the data's `series` has {} more",
                count((warnings.len() - MAX_WARNINGS) as u64, "warning")
            ));
        }
        finding.assume(format!(
            "a period is one {}, and each series has a season and a method of its own",
            self.timeline().step_in_words()
        ));
    }

    fn timeline(&self) -> &Timeline {
        &self.history.timeline
    }
}

fn label(series: Option<&str>) -> String {
    series.map_or(MISSING.to_owned(), |name| shorten(name, 60))
}

fn warn_of_backtest(backtest: &Backtest, ahead: usize, finding: &mut Finding) {
    if backtest.mae >= NO_BETTER * backtest.baseline_mae {
        finding.warn(format!(
            "tried on the past, the forecast does no better than {}",
            backtest.baseline
        ));
    }
    if backtest.periods < ahead {
        finding.warn(format!(
            "the history is short for so long a forecast: it could be tried only {} ahead, and the band beyond that is a guess",
            count(backtest.periods as u64, "period")
        ));
    }
}
