//! Whether a history repeats itself, and after how many periods.

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::smoothing::{Season, Smoother, Trend, bridged};
use crate::summary::correlation;

/// How unlikely a season's gain must be by chance, if the calendar suggests it, and if only the values do.
const CALENDAR_CHANCE: f64 = 0.02;
const FOUND_CHANCE: f64 = 0.0001;
/// Of the largest value.
const ROUNDING: f64 = 1e-9;
const MAX_FOUND_LENGTH: usize = 60;
/// A lag with this share of the best correlation is taken for the season, of which the best may be a multiple.
const NEARLY_BEST: f64 = 0.75;

/// The periods that it takes for a season of this length to show.
pub(super) fn needed_for(length: usize) -> usize {
    length + (length / 2).max(4)
}

/// The season that forecasts one period ahead best, by Akaike's criterion, of those that an F test bears out.
pub(super) fn find(values: &[f64], suggested: &[usize]) -> Season {
    let known = values.iter().filter(|value| !value.is_nan()).count() as f64;
    let fit = |season| {
        let smoother = Smoother::new(values, season);
        let fitted = smoother.fit(Trend::Straight);
        (fitted.squared_error(), fitted.freedom())
    };

    let size = values.iter().fold(0.0, |size, value| value.abs().max(size));
    let may_multiply = !values.iter().any(|value| *value <= size * ROUNDING);
    // Errors below this are rounding, in which any pattern may show.
    let exact = (size * ROUNDING).powi(2).max(f64::MIN_POSITIVE);
    let lengths = suggested.iter().map(|length| (*length, CALENDAR_CHANCE));
    let lengths = lengths.chain(strongest_lag(values).map(|length| (length, FOUND_CHANCE)));
    let lengths = Vec::from_iter(lengths.filter(|(length, _)| values.len() >= needed_for(*length)));
    let mut found = Vec::new();
    for multiplies in [false, true]
        .into_iter()
        .filter(|multiplies| may_multiply || !multiplies)
    {
        let none = Season {
            length: 1,
            multiplies,
        };
        let plain = fit(none).0.max(exact);
        found.push((known * plain.ln(), none));
        for &(length, chance) in &lengths {
            let season = Season { length, multiplies };
            let (error, freedom) = fit(season);
            let error = error.max(exact);
            let added = length as f64 - 1.0;
            let gain = ((plain - error) / added) / (error / freedom);
            if FisherSnedecor::new(added, freedom).is_ok_and(|f| gain > 0.0 && f.sf(gain) < chance)
            {
                found.push((known * error.ln() + 2.0 * added, season));
            }
        }
    }
    found
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .expect("no season is always among them")
        .1
}

/// The lag at which the changes from period to period are most alike.
fn strongest_lag(values: &[f64]) -> Option<usize> {
    let changes = Vec::from_iter(bridged(values).windows(2).map(|pair| pair[1] - pair[0]));
    let lags = 2..=MAX_FOUND_LENGTH.min(values.len() / 3);
    let likeness = |lag: usize| correlation(&changes[lag..], &changes[..changes.len() - lag]);
    let peaks = lags
        .map(|lag| (lag, likeness(lag)))
        .filter(|(lag, at)| *at > likeness(lag - 1) && *at >= likeness(lag + 1));
    let peaks = Vec::from_iter(peaks);
    let best = peaks.iter().fold(0.0, |best, peak| peak.1.max(best));
    peaks
        .iter()
        .find(|peak| peak.1 > NEARLY_BEST * best)
        .map(|peak| peak.0)
}
