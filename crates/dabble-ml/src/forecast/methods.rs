//! The ways to forecast that a backtest chooses among.

use super::smoothing::{Fitted, Path, Season, Smoother, Trend, bridged};
use crate::summary::mean;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Method {
    /// A mix of the straight trend, the damped one and the drifting season, which is seldom the best and seldom
    /// far from it.
    Blend,
    Smoothing(Trend),
    /// A straight trend, with a season whose shape changes.
    Drifting,
    /// A straight trend of the logarithms.
    Percentage,
    /// The last season again, or with no season the last value.
    Repeat,
}

const TRENDS: [Trend; 4] = [Trend::Straight, Trend::Damped, Trend::Half, Trend::None];
/// In the blend, a method counts less by this power of its squared error.
const SHARPNESS: i32 = 6;

impl Method {
    pub fn name(self, season: Season) -> &'static str {
        match (self, season.length > 1) {
            (Self::Blend, true) => "a blend of Holt-Winters forecasts",
            (Self::Blend, false) => "linear trend, partly damped",
            (Self::Smoothing(Trend::Half), _) => "theta",
            (Self::Smoothing(Trend::Damped), _) => "damped trend",
            (Self::Smoothing(Trend::Straight), true) => "Holt-Winters",
            (Self::Smoothing(Trend::Straight), false) => "linear trend",
            (Self::Smoothing(Trend::None), _) => "smoothing without trend",
            (Self::Drifting, _) => "Holt-Winters with a drifting season",
            (Self::Percentage, _) => "growth by a steady percentage",
            (Self::Repeat, true) => "repeating last season",
            (Self::Repeat, false) => "repeating the last value",
        }
    }
}

/// Every method's forecast, always in the same order: the blend first, and repeating last.
/// `is_positive` is about the whole history, of which `values` may be only the start.
pub(super) fn all(
    values: &[f64],
    season: Season,
    is_positive: bool,
    periods: usize,
) -> Vec<(Method, Path)> {
    let smoother = Smoother::new(values, season);
    let mut fits = Vec::from(TRENDS.map(|trend| (Method::Smoothing(trend), smoother.fit(trend))));
    fits.extend(
        (season.length > 1).then(|| (Method::Drifting, smoother.fit_drifting(Trend::Straight))),
    );
    let mut all = vec![(Method::Blend, blend(&fits, periods))];
    all.extend(
        fits.iter()
            .map(|(method, fitted)| (*method, fitted.path(periods))),
    );
    all.extend(is_positive.then(|| (Method::Percentage, by_percentage(values, season, periods))));
    all.push((Method::Repeat, repeat(values, season.length, periods)));
    if !values.iter().any(|value| *value < 0.0) {
        all.iter_mut()
            .flat_map(|(_, path)| &mut path.means)
            .for_each(|mean| *mean = mean.max(0.0));
    }
    all
}

fn blend(fits: &[(Method, Fitted<'_>)], periods: usize) -> Path {
    let error = |fitted: &Fitted<'_>| fitted.squared_error().max(f64::MIN_POSITIVE);
    let weight = |(method, fitted): &(Method, Fitted<'_>)| {
        let trust = match method {
            Method::Smoothing(Trend::Straight) | Method::Drifting => 1.0,
            Method::Smoothing(Trend::Damped) => 0.4,
            _ => 0.0,
        };
        trust
            * (error(&fits[0].1) / error(fitted))
                .min(10.0)
                .powi(SHARPNESS)
    };
    let total: f64 = fits.iter().map(weight).sum();
    let mut blended = Path {
        means: vec![0.0; periods],
        spreads: vec![0.0; periods],
    };
    for fit in fits {
        let path = fit.1.path(periods);
        let share = weight(fit) / total;
        for ahead in 0..periods {
            blended.means[ahead] += share * path.means[ahead];
            blended.spreads[ahead] += share * path.spreads[ahead];
        }
    }
    blended
}

fn by_percentage(values: &[f64], season: Season, periods: usize) -> Path {
    /// Its exponential is still far from overflowing.
    const MAX_LOG: f64 = 300.0;
    let logs = Vec::from_iter(values.iter().map(|value| value.ln()));
    let path = Smoother::new(
        &logs,
        Season {
            multiplies: false,
            ..season
        },
    )
    .fit(Trend::Straight)
    .path(periods);
    let means = Vec::from_iter(path.means.iter().map(|log| log.min(MAX_LOG).exp()));
    Path {
        spreads: means
            .iter()
            .zip(path.spreads)
            .map(|(mean, spread)| mean * spread)
            .collect(),
        means,
    }
}

fn repeat(values: &[f64], length: usize, periods: usize) -> Path {
    let filled = bridged(values);
    let misses = filled
        .iter()
        .zip(&values[length..])
        .map(|(before, value)| (value - before).powi(2));
    let variance = mean(misses.filter(|miss| !miss.is_nan()));
    let last_known = |ahead: usize| {
        let last = values.len() - length + ahead % length;
        values[..=last]
            .iter()
            .rev()
            .step_by(length)
            .copied()
            .find(|value| !value.is_nan())
            .unwrap_or(filled[last])
    };
    Path {
        means: (0..periods).map(last_known).collect(),
        spreads: (0..periods)
            .map(|ahead| (variance * (ahead / length + 1) as f64).sqrt())
            .collect(),
    }
}
