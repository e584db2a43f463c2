//! What is said of a forecast.

use dabble_core::Result;
use dabble_core::text::{MISSING, count, rounded, shorten, some_of};

use super::smoothing::Season;
use super::{Backtest, Forecaster, MIN_PERIODS, SeriesForecast, season};
use crate::Finding;

/// A method whose error is above this share of the baseline's is no better.
const NO_BETTER: f64 = 0.97;
/// How many of the warnings on single series are shown.
const MAX_WARNINGS: usize = 8;

impl Forecaster<'_> {
    pub(super) fn sentence(&self, rows: &[[f64; 3]], method: &str, backtest: &Backtest) -> String {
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
            "The forecast of {} is {}{last}. Tried on the past, its method ({method}) missed by {} \
             on average{against}.",
            self.value,
            at(1),
            rounded(backtest.mae)
        )
    }

    pub(super) fn describe_season(&self, season: Season, periods: usize, finding: &mut Finding) {
        let step = format!("a period is one {}", self.timeline().step_in_words());
        if periods < 2 * season.length {
            finding.warn(format!(
                "the season of {} periods has been seen less than twice, so a \
                single event may pass for it",
                season.length
            ));
        }
        let unseen = self
            .timeline()
            .seasons()
            .into_iter()
            .find(|length| *length > season.length && periods < season::needed_for(*length));
        finding.assume(match (season.length, unseen) {
            (1, Some(length)) => format!(
                "{step}, with no season; one of {length} periods would \
                take {} to show, and there are {periods}",
                season::needed_for(length)
            ),
            (1, None) => format!("{step}, and no season shows"),
            (length, _) if season.multiplies => format!(
                "{step}, and a season of {length} periods \
                repeats in proportion to the level"
            ),
            (length, _) => format!("{step}, and a season of {length} periods repeats"),
        });
    }

    /// Gathers the warnings on several series.
    pub(super) fn sum_up(&self, tried: &[Result<SeriesForecast>], finding: &mut Finding) {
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
}

pub(super) fn label(series: Option<&str>) -> String {
    series.map_or(MISSING.to_owned(), |name| shorten(name, 60))
}

pub(super) fn warn_of_backtest(backtest: &Backtest, ahead: usize, finding: &mut Finding) {
    if backtest.mae >= NO_BETTER * backtest.baseline_mae {
        finding.warn(format!(
            "tried on the past, the forecast does no better than {}",
            backtest.baseline
        ));
    }
    if backtest.periods < ahead {
        finding.warn(format!(
            "the history is short for so long a forecast: it could be tried only {} ahead, and the \
             band beyond that is a guess",
            count(backtest.periods as u64, "period")
        ));
    }
}
