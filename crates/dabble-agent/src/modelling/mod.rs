//! What the tools for models, analyses and charts share.

pub(crate) mod dates;
pub(crate) mod frame;
pub(crate) mod shelf;

/// Four significant digits, and never an exponent.
pub(crate) fn figure(number: f64) -> String {
    let decimals = if number == 0.0 {
        0.0
    } else {
        (3.0 - number.abs().log10().floor()).clamp(0.0, 8.0)
    };
    format!("{number:.*}", decimals as usize)
}
