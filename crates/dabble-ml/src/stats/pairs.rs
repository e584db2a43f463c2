//! Tests of two numbers that each row has.

use dabble_core::Result;
use dabble_core::text::rounded;

use super::Tested;
use super::effect::{Effect, Z, t_margin, t_p_value};
use super::sample::{Sample, X, Y};
use crate::Finding;
use crate::summary::{correlation, mean, ranks, variance};

const FEW_ROWS: usize = 10;
/// Between the correlation of values and that of ranks, beyond which a few rows or a curve are at work.
const MAX_GAP: f64 = 0.2;
/// Differences that vary by less than this share of the values do so only by rounding.
const ROUNDING: f64 = 1e-14;

pub(super) fn paired_t(sample: &Sample<'_>, finding: &mut Finding) -> Result<Tested> {
    let [xs, ys] = columns(sample, 2, finding)?;
    let differences = Vec::from_iter(xs.iter().zip(&ys).map(|(x, y)| x - y));
    let spread = variance(&differences).sqrt();
    let [x, y] = [X, Y].map(|column| sample.name(column));
    if spread <= ROUNDING * mean(xs.iter().map(|x| x.abs())) {
        return Err(sample.never_varies(&format!("the difference between {x} and {y}")));
    }
    let n = sample.len() as f64;
    let error = spread / n.sqrt();
    let difference = Effect::around(
        "mean difference",
        mean(differences),
        t_margin(n - 1.0) * error,
    );
    let statistic = difference.value / error;
    let d = difference.value / spread;

    finding.sentence = format!(
        "The mean of {x} is {} and that of {y} is {}, a difference of {} ({})",
        rounded(mean(xs)),
        rounded(mean(ys)),
        rounded(difference.value),
        difference.interval(rounded)
    );
    finding.assume(
        "each row holds two measurements of one subject, whose mean difference is about \
        normally distributed",
    );
    Ok(Tested {
        statistic,
        p_value: t_p_value(statistic, n - 1.0),
        n: sample.len() as u64,
        effect: Effect::around(
            "Cohen's d of the differences",
            d,
            Z * ((1.0 + d * d / 2.0) / n).sqrt(),
        ),
        difference: Some(difference),
        groups: Vec::new(),
    })
}

pub(super) fn pearson(sample: &Sample<'_>, finding: &mut Finding) -> Result<Tested> {
    let [xs, ys] = varying_columns(sample, finding)?;
    let r = correlation(&xs, &ys);
    let of_ranks = correlation(&ranks(&xs), &ranks(&ys));
    if (r - of_ranks).abs() > MAX_GAP {
        finding.warn(format!(
            "the correlation of the ranks is {of_ranks:.2}, so a few extreme values or a curve sway \
             this one; spearman is the safer test"
        ));
    }
    finding.assume("the relation is a straight line");
    Ok(correlated(sample, "correlation", r, 1.0, finding))
}

pub(super) fn spearman(sample: &Sample<'_>, finding: &mut Finding) -> Result<Tested> {
    let [xs, ys] = varying_columns(sample, finding)?;
    let rho = correlation(&ranks(&xs), &ranks(&ys));
    finding.assume("the relation runs one way throughout");
    // Bonett and Wright's allowance for ranks.
    Ok(correlated(
        sample,
        "rank correlation",
        rho,
        1.0 + rho * rho / 2.0,
        finding,
    ))
}

/// `widening` multiplies the variance behind the interval.
fn correlated(
    sample: &Sample<'_>,
    name: &str,
    r: f64,
    widening: f64,
    finding: &mut Finding,
) -> Tested {
    let n = sample.len() as f64;
    let effect = Effect::correlation(name, r, (widening / (n - 3.0)).sqrt());
    let way = if r < 0.0 { "lower" } else { "higher" };
    finding.sentence = format!(
        "In these rows, higher values of {} go with {way} values of {}: the {name} is {} ({})",
        sample.name(X),
        sample.name(Y),
        rounded(r),
        effect.interval(rounded)
    );
    finding.assume("a relation is asked about, and not its cause");
    Tested {
        statistic: r,
        p_value: t_p_value(r * ((n - 2.0) / ((1.0 + r) * (1.0 - r))).sqrt(), n - 2.0),
        n: sample.len() as u64,
        effect,
        difference: None,
        groups: Vec::new(),
    }
}

fn columns(sample: &Sample<'_>, least: usize, finding: &mut Finding) -> Result<[Vec<f64>; 2]> {
    if sample.len() < least {
        return Err(sample.too_few("the query", sample.len(), least));
    } else if sample.len() < FEW_ROWS {
        finding.warn(format!(
            "there are only {} rows, so the p-value is rough",
            sample.len()
        ));
    }
    Ok([sample.numbers(X)?, sample.numbers(Y)?])
}

fn varying_columns(sample: &Sample<'_>, finding: &mut Finding) -> Result<[Vec<f64>; 2]> {
    let columns = columns(sample, 3, finding)?;
    match columns.iter().position(|values| variance(values) == 0.0) {
        Some(column) => Err(sample.never_varies(sample.name(column))),
        None => Ok(columns),
    }
}
