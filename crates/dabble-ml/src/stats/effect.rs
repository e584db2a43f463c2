//! Sizes of effects with their 95% intervals, and the distributions behind them.

use std::fmt;

use dabble_core::text::rounded;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The chance that is left on each side of a 95% interval.
pub(super) const TAIL: f64 = 0.025;
/// The normal distribution's quantile there.
pub(super) const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effect {
    pub name: String,
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Effect {
    pub(super) fn new(name: &str, value: f64, [low, high]: [f64; 2]) -> Self {
        Self {
            name: name.to_owned(),
            value,
            low,
            high,
        }
    }

    pub(super) fn around(name: &str, value: f64, margin: f64) -> Self {
        Self::new(name, value, [value - margin, value + margin])
    }

    /// For a figure between -1 and 1, whose standard error is known after Fisher's transformation.
    pub(super) fn correlation(name: &str, value: f64, error: f64) -> Self {
        let bound = |side: f64| {
            if error.is_finite() {
                (value.atanh() + side * Z * error).tanh()
            } else {
                side
            }
        };
        Self::new(name, value, [-1.0, 1.0].map(bound))
    }

    /// Its interval in words, with `write` for each end.
    pub(super) fn interval(&self, write: impl Fn(f64) -> String) -> String {
        format!("95% interval {} to {}", write(self.low), write(self.high))
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let write = |value: f64| {
            if value.is_finite() {
                rounded(value)
            } else {
                "infinity".to_owned()
            }
        };
        write!(
            f,
            "{} {} ({})",
            self.name,
            write(self.value),
            self.interval(write)
        )
    }
}

fn student(freedom: f64) -> StudentsT {
    StudentsT::new(0.0, 1.0, freedom).expect("callers have degrees of freedom")
}

pub(super) fn t_p_value(t: f64, freedom: f64) -> f64 {
    2.0 * student(freedom).sf(t.abs())
}

/// How many standard errors a 95% interval reaches to each side.
pub(crate) fn t_margin(freedom: f64) -> f64 {
    // The quantile lies here for any freedom from 1 up.
    solve([Z, 13.0], |t| student(freedom).sf(t) > TAIL)
}

/// The interval of the noncentrality behind an F statistic, by Severo and Zelen's normal approximation.
/// A chi-square is an F with endless freedom `within`.
pub(super) fn noncentrality(f: f64, between: f64, within: f64) -> [f64; 2] {
    let chance_below = |shift: f64| {
        let root = (between * f / (between + shift)).cbrt();
        let spread = 2.0 * (between + 2.0 * shift) / (9.0 * (between + shift).powi(2));
        let noise = 2.0 / (9.0 * within);
        let z = (root * (1.0 - noise) - (1.0 - spread)) / (spread + noise * root * root).sqrt();
        Normal::standard().cdf(z)
    };
    let most = 20.0 * between * f + 100.0;
    [1.0 - TAIL, TAIL].map(|chance| solve([0.0, most], |shift| chance_below(shift) > chance))
}

/// Where `is_below` turns false, by bisection. It is `low` if that is never true.
pub(super) fn solve([mut low, mut high]: [f64; 2], is_below: impl Fn(f64) -> bool) -> f64 {
    const HALVINGS: usize = 50;
    for _ in 0..HALVINGS {
        let middle = low.midpoint(high);
        if is_below(middle) {
            low = middle;
        } else {
            high = middle;
        }
    }
    low
}
