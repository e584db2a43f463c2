//! Chooses a method by forecasting the past from still earlier periods, and sizes the band by how far it missed.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::methods::{self, Method};
use super::smoothing::{Path, Season};
use crate::stats::t_margin;
use crate::summary::mean;

const MAX_ORIGINS: usize = 16;
/// The history that a trial needs, beyond one season.
const MIN_TRAINING: usize = 3;
/// A few trials flatter some method by chance, so one displaces the blend only if its error is below this share.
const CLEARLY_BETTER: f64 = 0.75;
/// The same for growth by a percentage, which overshoots badly once it slows.
const FAR_BETTER: f64 = 0.3;
/// The band's own estimate counts as this many trials.
const TRUST: f64 = 3.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Backtest {
    /// How many times the past was cut, and how many periods were forecast from each cut.
    pub origins: usize,
    pub periods: usize,
    /// The mean absolute error of the chosen method.
    pub mae: f64,
    pub baseline: String,
    pub baseline_mae: f64,
    pub methods: Vec<MethodError>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MethodError {
    pub method: String,
    pub mae: f64,
}

pub(super) struct Chosen {
    pub method: Method,
    pub means: Vec<f64>,
    /// How far the 95% band reaches to each side.
    pub margins: Vec<f64>,
    pub backtest: Backtest,
}

/// What happened after one cut, and what each method made of it.
struct Trial<'a> {
    actual: &'a [f64],
    paths: Vec<(Method, Path)>,
}

/// The first and the last value must be known.
pub(super) fn choose(values: &[f64], season: Season, periods: usize) -> Chosen {
    let earliest = (season.length + MIN_TRAINING)
        .max(values.len() / 2)
        .min(values.len() - 1);
    let horizon = periods.min((values.len() - earliest) * 2 / 3).max(1);
    let latest = values.len() - horizon;
    let span = (latest - earliest).min(MAX_ORIGINS.max(6 * horizon).max(3 * season.length));
    let count = (span + 1).min(MAX_ORIGINS);
    let is_positive = !values.iter().any(|value| *value <= 0.0);
    let trials: Vec<_> = (0..count)
        .into_par_iter()
        .map(|at| {
            let cut = latest - at * span / (count - 1).max(1);
            Trial {
                actual: &values[cut..cut + horizon],
                paths: methods::all(&values[..cut], season, is_positive, horizon),
            }
        })
        .collect();

    let mut paths = methods::all(values, season, is_positive, periods);
    let errors = Vec::from_iter(
        (0..paths.len()).map(|at| mean(misses(&trials, at).map(|miss| miss.error.abs()))),
    );
    let needed = |at: usize| {
        errors[0]
            * if paths[at].0 == Method::Percentage {
                FAR_BETTER
            } else {
                CLEARLY_BETTER
            }
    };
    let better = (0..paths.len()).filter(|at| errors[*at] < needed(*at));
    let chosen = better
        .min_by(|&a, &b| errors[a].total_cmp(&errors[b]))
        .unwrap_or(0);
    let error_of = |((method, _), mae): (&(Method, Path), &f64)| MethodError {
        method: method.name(season).to_owned(),
        mae: *mae,
    };
    let backtest = Backtest {
        origins: count,
        periods: horizon,
        mae: errors[chosen],
        baseline: Method::Repeat.name(season).to_owned(),
        baseline_mae: errors[paths.len() - 1],
        methods: paths.iter().zip(&errors).map(error_of).collect(),
    };
    let (method, path) = paths.swap_remove(chosen);
    let misses = Vec::from_iter(misses(&trials, chosen));
    let margins = path
        .spreads
        .iter()
        .enumerate()
        .map(|(ahead, spread)| spread * reach(&misses, ahead.min(horizon - 1), span));
    Chosen {
        method,
        margins: margins.collect(),
        means: path.means,
        backtest,
    }
}

struct Miss {
    ahead: usize,
    error: f64,
    spread: f64,
}

fn misses<'a>(trials: &'a [Trial<'_>], method: usize) -> impl Iterator<Item = Miss> + 'a {
    let all = trials.iter().flat_map(move |trial| {
        let path = &trial.paths[method].1;
        trial.actual.iter().enumerate().map(|(ahead, actual)| Miss {
            ahead,
            error: actual - path.means[ahead],
            spread: path.spreads[ahead],
        })
    });
    all.filter(|miss| !miss.error.is_nan())
}

/// How many of a method's own standard deviations the band needs. They know nothing of a wrong method or a change of
/// course, so they grow by what the trials missed at about this distance. `span` is the periods that the trials start in.
fn reach(misses: &[Miss], ahead: usize, span: usize) -> f64 {
    /// One break in a calm history is no guide to the size of the next.
    const MAX_MISS: f64 = 8.0;
    let near = misses
        .iter()
        .filter(|miss| (ahead / 2..=2 * ahead + 1).contains(&miss.ahead) && miss.spread > 0.0);
    let seen = mean(near.map(|miss| (miss.error / miss.spread).abs().min(MAX_MISS).powi(2)));
    // Trials that overlap tell less.
    let trials = 1.0 + (span as f64 / (ahead as f64 + 1.0).sqrt()).min(MAX_ORIGINS as f64);
    let variance = (TRUST + trials * seen.max(0.0)) / (TRUST + trials);
    variance.max(1.0).sqrt() * t_margin(2.0 * TRUST + trials)
}
