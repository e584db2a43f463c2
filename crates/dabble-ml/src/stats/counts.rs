//! Tests of two categories, on the table of their counts.

use dabble_core::text::{rounded, thousands};
use dabble_core::{Error, Result};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::effect::{Effect, TAIL, Z, noncentrality, solve};
use super::sample::{COUNT, Categories, Sample, X, Y};
use super::{Group, Tested};
use crate::Finding;

/// A cell that expects fewer cases makes the chi-square distribution a poor fit.
const MIN_EXPECTED: f64 = 5.0;
/// Of the tables that Fisher's test weighs.
const MAX_TABLES: f64 = 1e6;
/// Tables whose log chances differ by less are equally likely, but for rounding.
const ROUNDING: f64 = 1e-9;
/// The log of an odds ratio that no table reaches.
const MAX_LOG_ODDS: f64 = 80.0;
const MAX_COUNT: f64 = 1e15;

struct Counts {
    xs: Vec<String>,
    ys: Vec<String>,
    /// For each x, the cases of each y.
    cells: Vec<Vec<f64>>,
    of_x: Vec<f64>,
    of_y: Vec<f64>,
    total: f64,
}

impl Counts {
    fn new(sample: &Sample<'_>, x: Categories, y: Categories) -> Result<Self> {
        let mut cells = vec![vec![0.0; y.names.len()]; x.names.len()];
        for ((x, y), cases) in x.of_row.iter().zip(&y.of_row).zip(cases(sample)?) {
            cells[*x][*y] += cases;
        }
        if !sample.has(COUNT) && cells.iter().flatten().all(|cases| *cases <= 1.0) {
            let message = format!(
                "there is too little data: no two rows have the same {} and {}",
                sample.name(X),
                sample.name(Y)
            );
            return Err(Error::new(message).hint(
                "give one row for each case. If the rows are totals, name their column as `count`.",
            ));
        }
        let of_x = Vec::from_iter(cells.iter().map(|row| row.iter().sum::<f64>()));
        let of_y = Vec::from_iter(
            (0..y.names.len()).map(|at| cells.iter().map(|row| row[at]).sum::<f64>()),
        );
        let mut totals = x.names.iter().zip(&of_x).chain(y.names.iter().zip(&of_y));
        if let Some((name, _)) = totals.find(|(_, cases)| **cases == 0.0) {
            return Err(Error::new(format!("{name:?} has no cases at all"))
                .hint("leave it out with WHERE."));
        }
        Ok(Self {
            xs: x.names,
            ys: y.names,
            total: of_x.iter().sum(),
            cells,
            of_x,
            of_y,
        })
    }

    /// Each cell's places, its cases, and those that it would have if x and y were unrelated.
    fn each(&self) -> impl Iterator<Item = (usize, usize, f64, f64)> {
        let places = (0..self.xs.len()).flat_map(|x| (0..self.ys.len()).map(move |y| (x, y)));
        places.map(|(x, y)| {
            (
                x,
                y,
                self.cells[x][y],
                self.of_x[x] * self.of_y[y] / self.total,
            )
        })
    }

    /// Of a table of two by two: the difference in the share of the second y, with Agresti and Caffo's interval.
    fn difference(&self) -> Option<Effect> {
        if self.xs.len() != 2 || self.ys.len() != 2 {
            return None;
        }
        let [a, b] = [0, 1].map(|x| (self.cells[x][1] + 1.0) / (self.of_x[x] + 2.0));
        let variance = a * (1.0 - a) / (self.of_x[0] + 2.0) + b * (1.0 - b) / (self.of_x[1] + 2.0);
        let bounds = [-Z, Z].map(|z| (a - b + z * variance.sqrt()).clamp(-1.0, 1.0));
        Some(Effect::new(
            "difference of shares",
            self.share(0, 1) - self.share(1, 1),
            bounds,
        ))
    }

    fn share(&self, x: usize, y: usize) -> f64 {
        self.cells[x][y] / self.of_x[x]
    }

    fn sentence(&self, sample: &Sample<'_>) -> String {
        let percent = |share: f64| rounded(100.0 * share);
        if let Some(difference) = self.difference() {
            return format!(
                "The share with {} = {} is {}% for {} and {}% for {}, a difference of {} points ({})",
                sample.name(Y),
                self.ys[1],
                percent(self.share(0, 1)),
                self.xs[0],
                percent(self.share(1, 1)),
                self.xs[1],
                percent(difference.value),
                difference.interval(percent)
            );
        }
        let surprise = |(_, _, cases, expected): &(usize, usize, f64, f64)| {
            (cases - expected).powi(2) / expected
        };
        let (x, y, ..) = self
            .each()
            .max_by(|a, b| surprise(a).total_cmp(&surprise(b)))
            .unwrap_or_default();
        format!(
            "The share that is farthest from the overall one is that with {} = {}: {}% for {}, against {}% overall",
            sample.name(Y),
            self.ys[y],
            percent(self.share(x, y)),
            self.xs[x],
            percent(self.of_y[y] / self.total)
        )
    }

    fn tested(&self, statistic: f64, p_value: f64, effect: Effect) -> Tested {
        let group = |(name, cases): (&String, &f64)| Group {
            name: name.clone(),
            n: *cases as u64,
            mean: None,
            median: None,
        };
        Tested {
            statistic,
            p_value,
            n: self.total as u64,
            effect,
            difference: self.difference(),
            groups: self.xs.iter().zip(&self.of_x).map(group).collect(),
        }
    }
}

/// How many cases each row stands for.
fn cases(sample: &Sample<'_>) -> Result<Vec<f64>> {
    if !sample.has(COUNT) {
        return Ok(vec![1.0; sample.len()]);
    }
    let cases = sample.numbers(COUNT)?;
    match cases
        .iter()
        .find(|cases| cases.fract() != 0.0 || !(0.0..MAX_COUNT).contains(*cases))
    {
        Some(odd) => Err(Error::new(format!(
            "{} holds {odd}, which is no count",
            sample.name(COUNT)
        ))
        .hint("give numbers of cases, and not shares or amounts.")),
        None => Ok(cases),
    }
}

pub(super) fn chi_square(sample: &Sample<'_>, finding: &mut Finding) -> Result<Tested> {
    let counts = Counts::new(sample, sample.categories(X)?, sample.categories(Y)?)?;
    let statistic: f64 = counts
        .each()
        .map(|(.., cases, expected)| (cases - expected).powi(2) / expected)
        .sum();
    let freedom = ((counts.xs.len() - 1) * (counts.ys.len() - 1)) as f64;
    let p_value = ChiSquared::new(freedom)
        .expect("each column has two values")
        .sf(statistic);
    let most = counts.total * (counts.xs.len().min(counts.ys.len()) - 1) as f64;
    let cramer = |statistic: f64| (statistic / most).sqrt().min(1.0);
    let bounds = noncentrality(statistic / freedom, freedom, f64::INFINITY).map(cramer);

    finding.sentence = counts.sentence(sample);
    finding.assume(
        "every cell expects enough cases for the chi-square distribution; there is no \
        continuity correction",
    );
    let small = counts
        .each()
        .filter(|(.., expected)| *expected < MIN_EXPECTED)
        .count();
    if small > 0 {
        let way_out = if freedom == 1.0 {
            "fisher is exact"
        } else {
            "merge the rare values"
        };
        finding.warn(format!(
            "{small} of {} cells have an expected count below {MIN_EXPECTED}, so the p-value is rough; {way_out}",
            counts.xs.len() * counts.ys.len()
        ));
    }
    Ok(counts.tested(
        statistic,
        p_value,
        Effect::new("Cramér's V", cramer(statistic), bounds),
    ))
}

pub(super) fn fisher(sample: &Sample<'_>, finding: &mut Finding) -> Result<Tested> {
    let [x, y] = [X, Y].map(|column| sample.two_categories(column, "chi_square"));
    let counts = Counts::new(sample, x?, y?)?;
    let tables = Tables::with_margins_of(&counts)?;
    let observed = tables.log_weights[tables.observed];
    let p_value = tables.chance(0.0, |at| tables.log_weights[at] <= observed + ROUNDING);
    let bound =
        |is_below: &dyn Fn(f64) -> bool| solve([-MAX_LOG_ODDS, MAX_LOG_ODDS], is_below).exp();
    let mut low = bound(&|log_odds| tables.chance(log_odds, |at| at >= tables.observed) < TAIL);
    let mut high = bound(&|log_odds| tables.chance(log_odds, |at| at <= tables.observed) > TAIL);
    let cells = &counts.cells;
    let odds_ratio = (cells[0][0] * cells[1][1]) / (cells[0][1] * cells[1][0]);
    if odds_ratio == 0.0 {
        low = 0.0;
    } else if odds_ratio.is_infinite() {
        high = f64::INFINITY;
    }

    finding.sentence = counts.sentence(sample);
    let name = format!(
        "odds ratio of {} for {} against {}",
        counts.ys[1], counts.xs[1], counts.xs[0]
    );
    finding.assume("the totals of both columns are taken as given");
    Ok(counts.tested(
        odds_ratio,
        p_value.min(1.0),
        Effect::new(&name, odds_ratio, [low, high]),
    ))
}

/// Every table of two by two with the same totals, in the order of its first cell.
struct Tables {
    /// The logs of their chances if x and y are unrelated, but for a constant.
    log_weights: Vec<f64>,
    observed: usize,
}

impl Tables {
    fn with_margins_of(counts: &Counts) -> Result<Self> {
        let row = counts.of_x[0];
        let column = counts.of_y[0];
        let least = (row + column - counts.total).max(0.0);
        let steps = row.min(column) - least;
        if steps > MAX_TABLES {
            let most = thousands(MAX_TABLES as u64);
            return Err(Error::new(format!(
                "every total is above {most} cases, which is too many for Fisher's exact test"
            ))
            .hint("use chi_square, which is as good with so many."));
        }
        let mut log_weights = vec![0.0];
        for step in 0..steps as usize {
            let first = least + step as f64;
            let last = counts.total - row - column + first;
            let ratio = (row - first) * (column - first) / ((first + 1.0) * (last + 1.0));
            log_weights.push(log_weights[step] + ratio.ln());
        }
        Ok(Self {
            log_weights,
            observed: (counts.cells[0][0] - least) as usize,
        })
    }

    /// The chance of the tables that `counts`, if the true odds ratio has this log.
    fn chance(&self, log_odds: f64, counts: impl Fn(usize) -> bool) -> f64 {
        let tilted = || {
            self.log_weights
                .iter()
                .enumerate()
                .map(|(at, weight)| weight + at as f64 * log_odds)
        };
        let peak = tilted().fold(f64::NEG_INFINITY, f64::max);
        let mut part = 0.0;
        let mut whole = 0.0;
        for (at, weight) in tilted().map(|weight| (weight - peak).exp()).enumerate() {
            whole += weight;
            part += if counts(at) { weight } else { 0.0 };
        }
        part / whole
    }
}
