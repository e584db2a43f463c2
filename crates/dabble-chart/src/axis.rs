//! The axis that values are measured on, and how they are written.

use dabble_core::text::{fixed, rounded};

use crate::label;
use crate::shape::extent;
use crate::ticks::{Scale, Tick};

const LARGE: f64 = 1_000.0;
/// Past these, the digits of a sum are the noise of binary arithmetic.
const RELIABLE_DIGITS: i32 = 12;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Plain,
    /// With a currency's sign or code, which may be empty.
    Money(String),
    /// 12 is 12%.
    Percent,
    /// 0.12 is 12%.
    Share,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub title: String,
    pub format: Format,
    pub is_log: bool,
    /// Whether some value is so large that cents would only be noise beside it.
    is_large: bool,
}

impl Format {
    /// Puts the unit to a number that has been written.
    fn around(&self, number: &str) -> String {
        let (sign, digits) = number.split_at(usize::from(number.starts_with('-')));
        match self {
            Self::Plain => number.to_owned(),
            Self::Money(code) if code.ends_with(char::is_alphabetic) => {
                format!("{sign}{} {digits}", label::clean(code))
            }
            Self::Money(symbol) => format!("{sign}{}{digits}", label::clean(symbol)),
            Self::Percent | Self::Share => format!("{number}%"),
        }
    }

    fn factor(&self) -> f64 {
        if *self == Self::Share { 100.0 } else { 1.0 }
    }

    pub(crate) fn write(&self, value: f64) -> String {
        let value = value * self.factor();
        self.around(&match (self, value.abs()) {
            (Self::Money(_), 0.1..LARGE) if value.fract() != 0.0 => fixed(value, 2),
            (Self::Percent | Self::Share, 0.1..LARGE) => {
                fixed(value, 1).trim_end_matches(".0").to_owned()
            }
            _ => rounded(value),
        })
    }
}

impl Axis {
    pub fn new(title: String, format: Format, is_log: bool, values: &[f64]) -> Self {
        let is_large = !is_log
            && values
                .iter()
                .any(|value| value.is_finite() && value.abs() >= LARGE);
        Self {
            title,
            format,
            is_log,
            is_large,
        }
    }

    /// A value beside its mark.
    pub fn write(&self, value: f64) -> String {
        let is_rounded = self.is_large && matches!(self.format, Format::Money(_));
        self.format
            .write(if is_rounded { value.round() } else { value })
    }

    /// A value with every digit that means something.
    pub fn write_exactly(&self, value: f64) -> String {
        let value = value * self.format.factor();
        if value != 0.0 && !(1e-9..1e18).contains(&value.abs()) {
            return self.format.around(&format!("{value:e}"));
        }
        let whole_digits = value.abs().log10().floor().max(-9.0) as i32 + 1;
        let text = fixed(value, (RELIABLE_DIGITS - whole_digits).max(2) as usize);
        self.format
            .around(text.trim_end_matches('0').trim_end_matches('.'))
    }

    /// Where a value lies, on a scale that is even on the page.
    pub fn position(&self, value: f64) -> f64 {
        if self.is_log { value.log10() } else { value }
    }

    /// Ticks that enclose the values, by their positions.
    pub fn ticks(&self, values: impl Iterator<Item = f64> + Clone, steps: usize) -> Vec<Tick> {
        let (low, high) = extent(values.clone());
        self.ticks_between(values, (self.position(low), self.position(high)), steps)
    }

    /// The same from zero, since a bar's length is its value. On a log scale, from the power of ten below all.
    pub fn ticks_for_bars(
        &self,
        values: impl Iterator<Item = f64> + Clone,
        steps: usize,
    ) -> Vec<Tick> {
        self.ticks_between(values.clone(), self.range_for_bars(values), steps)
    }

    /// In positions.
    pub fn range_for_bars(&self, values: impl Iterator<Item = f64>) -> (f64, f64) {
        let (low, high) = extent(values.map(|value| self.position(value)));
        match (low.min(0.0), high.max(0.0)) {
            _ if self.is_log => (low.ceil() - 1.0, high),
            (0.0, 0.0) => (0.0, 1.0),
            (low, high) => Scale::Numbers.widen(low, high),
        }
    }

    /// `values` show whether the ticks must be whole numbers.
    pub fn ticks_between(
        &self,
        values: impl Iterator<Item = f64>,
        (low, high): (f64, f64),
        steps: usize,
    ) -> Vec<Tick> {
        let factor = self.format.factor();
        let mut ticks = if self.is_log {
            Scale::Log.ticks(low + factor.log10(), high + factor.log10(), steps)
        } else {
            Scale::of_numbers(values.map(|value| value * factor)).ticks(
                low * factor,
                high * factor,
                steps,
            )
        };
        for tick in &mut ticks {
            tick.at = if self.is_log {
                tick.at - factor.log10()
            } else {
                tick.at / factor
            };
            tick.label = self.format.around(&tick.label);
        }
        ticks
    }

    /// A reader must not take a log scale for an even one.
    pub fn full_title(&self) -> String {
        format!(
            "{}{}",
            self.title,
            if self.is_log { " (log scale)" } else { "" }
        )
    }
}
