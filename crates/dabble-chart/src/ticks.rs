//! Round places on an axis, and what to write at them.

use dabble_core::text::{fixed, rounded};
use dabble_core::value::calendar::{self, DateTime};

const SECOND: f64 = 1e6;
const MINUTE: f64 = 60.0 * SECOND;
const HOUR: f64 = 60.0 * MINUTE;
pub const DAY: f64 = 24.0 * HOUR;
const MONTH: f64 = 30.44 * DAY;
/// 5 January 1970, from which weeks are counted.
const A_MONDAY: f64 = 4.0 * DAY;

/// What the numbers on an axis stand for.
#[derive(Clone, Debug, PartialEq)]
pub enum Scale {
    Numbers,
    WholeNumbers,
    /// Whole numbers that are written without thousands marks.
    Years,
    /// Microseconds since 1970, all at midnight.
    Dates,
    Times,
    /// The logarithms of numbers, to the base of ten.
    Log,
    /// Indexes into these.
    Labels(Vec<String>),
}

#[derive(Clone, Debug)]
pub struct Tick {
    pub at: f64,
    pub label: String,
    /// The year or the day, which need only be written where it changes.
    pub context: String,
}

impl Scale {
    pub fn of_numbers(mut values: impl Iterator<Item = f64>) -> Self {
        if values.all(|value| value.is_nan() || value.fract() == 0.0) {
            Self::WholeNumbers
        } else {
            Self::Numbers
        }
    }

    /// At least two ticks, in about `steps` steps, from at or below `low` to at or above `high`.
    pub fn ticks(&self, low: f64, high: f64, steps: usize) -> Vec<Tick> {
        let (low, high) = self.widen(low, high);
        let rough = (high - low) / steps.max(1) as f64;
        let tick = |at: f64, label: String| Tick {
            at,
            label,
            context: String::new(),
        };
        match self {
            Self::Dates => times(low, high, rough.max(DAY)),
            Self::Times => times(low, high, rough),
            Self::Log => powers(low, high, rough)
                .into_iter()
                .map(|at| tick(at, power(at)))
                .collect(),
            Self::Labels(labels) => {
                let shown = labels
                    .iter()
                    .enumerate()
                    .step_by(labels.len().div_ceil(steps.max(1)));
                shown
                    .map(|(index, label)| tick(index as f64, label.clone()))
                    .collect()
            }
            _ => {
                let step = round_step(if *self == Self::Numbers {
                    rough
                } else {
                    rough.max(1.0)
                });
                let write = |at: f64| match self {
                    Self::Years => at.to_string(),
                    _ => number(at, step, low.abs().max(high.abs())),
                };
                multiples(low, high, step)
                    .map(|at| tick(at, write(at)))
                    .collect()
            }
        }
    }

    /// Gives a single value some room, so that an axis has a length.
    pub fn widen(&self, low: f64, high: f64) -> (f64, f64) {
        let size = low.abs().max(high.abs());
        let room = match self {
            Self::Dates | Self::Times if high > low => return (low, high.max(low + SECOND)),
            _ if high - low > (size * 1e-13).max(1e-290) => return (low, high),
            Self::Log => 0.1,
            Self::Dates => DAY,
            Self::Times => HOUR,
            Self::Numbers if size > 1e-280 => size * 0.1,
            _ => (size * 1e-6).max(1.0),
        };
        (low - room, high + room)
    }

    /// One value in full.
    pub fn write(&self, value: f64) -> String {
        match self {
            Self::Labels(labels) => labels[value as usize].clone(),
            Self::Log => rounded(10_f64.powf(value)),
            Self::Dates => calendar::format_date(value.div_euclid(DAY) as i32),
            Self::Times if value % MINUTE == 0.0 => {
                format!("{} {}", Self::Dates.write(value), minute(time(value)))
            }
            Self::Times => calendar::format_for_people(value as i64),
            _ if value != 0.0 && !(1e-6..1e16).contains(&value.abs()) => format!("{value:e}"),
            // Without thousands marks: a number that names a bar is often a code.
            _ => value.to_string(),
        }
    }
}

pub fn time(micros: f64) -> DateTime {
    DateTime::from_micros(micros as i64)
}

/// Writes one part of a moment.
pub type TimeLabel = fn(DateTime) -> String;

pub fn year(at: DateTime) -> String {
    format!("{:04}", at.year)
}

pub fn month_and_year(at: DateTime) -> String {
    format!("{} {}", at.short_month(), year(at))
}

fn day(at: DateTime) -> String {
    format!("{} {}", at.day, at.short_month())
}

fn day_and_year(at: DateTime) -> String {
    format!("{} {}", day(at), year(at))
}

fn minute(at: DateTime) -> String {
    format!("{:02}:{:02}", at.hour, at.minute)
}

fn second(at: DateTime) -> String {
    format!("{}:{:02}", minute(at), at.second)
}

/// The next of 1, 2 and 5 times a power of ten.
fn round_step(rough: f64) -> f64 {
    let power = 10_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|digit| digit * power)
        .find(|step| *step >= rough * 0.999)
        .unwrap_or(10.0 * power)
}

fn multiples(low: f64, high: f64, step: f64) -> impl Iterator<Item = f64> {
    // 0.3 / 0.1 is a hair below 3.
    let first = (low / step + 1e-9).floor() as i64;
    let last = ((high / step - 1e-9).ceil() as i64).max(first + 1);
    // And 3 * 0.1 is a hair above 0.3, where 3 / 10 is exact.
    (first..=last).map(move |count| {
        if step < 1.0 {
            count as f64 / (1.0 / step).round()
        } else {
            count as f64 * step
        }
    })
}

/// The logarithms of round numbers: powers of ten, and where there is room 2 and 5 times them, or more.
fn powers(low: f64, high: f64, rough: f64) -> Vec<f64> {
    let digits: &[f64] = match rough {
        ..0.12 => &[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0],
        ..0.4 => &[1.0, 2.0, 5.0],
        _ => return multiples(low, high, rough.ceil()).collect(),
    };
    let all = (low.floor() as i32 - 1..=high.ceil() as i32 + 1).flat_map(|power| {
        digits
            .iter()
            .map(move |digit| f64::from(power) + digit.log10())
    });
    let all = Vec::from_iter(all);
    let first = all.partition_point(|at| *at <= low + 1e-9) - 1;
    let last = all.partition_point(|at| *at < high - 1e-9).max(first + 1);
    all[first..=last].to_vec()
}

/// Ticks that are evenly spaced on a log scale, in about `steps` steps. Each is rounded to two digits.
pub fn even_powers((low, high): (f64, f64), steps: f64) -> Vec<Tick> {
    let step = round_step(((high - low) / steps).max(0.1));
    multiples(low, high, step)
        .map(|at| Tick {
            at,
            label: power(at),
            context: String::new(),
        })
        .collect()
}

/// The number that has this logarithm, to three digits. With two, a histogram's bins would differ in width by a seventh.
pub fn round_power(at: f64) -> f64 {
    format!("{:.2e}", 10_f64.powf(at))
        .parse()
        .unwrap_or(f64::NAN)
}

fn power(at: f64) -> String {
    let value = round_power(at);
    let shortest = format!("{value:e}");
    let digits = shortest
        .chars()
        .take_while(|c| *c != 'e')
        .filter(char::is_ascii_digit)
        .count();
    number(
        value,
        10_f64.powf(value.log10().floor() - digits as f64 + 1.0),
        value,
    )
}

/// Every tick of an axis gets the same unit and decimals.
fn number(value: f64, step: f64, largest: f64) -> String {
    let decimals = |step: f64| (-(step.log10() + 1e-9).floor()).max(0.0) as usize;
    if value == 0.0 {
        return "0".into();
    }
    if !(1e-5..1e15).contains(&largest) {
        let digits = decimals(step / 10_f64.powf((value.abs().log10() + 1e-9).floor()));
        return format!("{value:.digits$e}");
    }
    match [(1e12, "T"), (1e9, "B"), (1e6, "M")]
        .into_iter()
        .find(|(unit, _)| largest >= *unit && step >= unit / 100.0)
    {
        Some((unit, suffix)) => fixed(value / unit, decimals(step / unit)) + suffix,
        None => fixed(value, decimals(step)),
    }
}

fn times(low: f64, high: f64, rough: f64) -> Vec<Tick> {
    let tick = |at: f64, label: TimeLabel, context: TimeLabel| Tick {
        at,
        label: label(time(at)),
        context: context(time(at)),
    };
    let units: [(f64, &[i32], TimeLabel, TimeLabel); 4] = [
        (SECOND, &[1, 2, 5, 10, 15, 30], second, day_and_year),
        (MINUTE, &[1, 2, 5, 10, 15, 30], minute, day_and_year),
        (HOUR, &[1, 2, 3, 6, 12], minute, day_and_year),
        (DAY, &[1, 2, 7, 14], day, year),
    ];
    for (unit, counts, label, context) in units {
        if let Some(step) = counts
            .iter()
            .map(|&count| f64::from(count) * unit)
            .find(|step| *step >= rough)
        {
            return multiples(low - A_MONDAY, high - A_MONDAY, step)
                .map(|at| tick(at + A_MONDAY, label, context))
                .collect();
        }
    }
    let step = [1.0, 2.0, 3.0, 6.0]
        .into_iter()
        .find(|months| months * MONTH >= rough);
    let (label, context): (TimeLabel, TimeLabel) = match step {
        Some(_) => (|at| at.short_month().to_owned(), year),
        None => (year, |_| String::new()),
    };
    let step = step.unwrap_or_else(|| 12.0 * round_step((rough / MONTH / 12.0).max(1.0)));
    let month_of = |micros: f64| {
        let at = time(micros);
        let is_later = at.day > 1 || micros.rem_euclid(DAY) >= SECOND;
        (at.year * 12 + at.month - 1) as f64 + if is_later { 0.5 } else { 0.0 }
    };
    let start_of = |month: f64| {
        let month = month as i64;
        let days = calendar::days_since_epoch(month.div_euclid(12), month.rem_euclid(12) + 1, 1);
        f64::from(days.unwrap_or_default()) * DAY
    };
    multiples(month_of(low), month_of(high), step)
        .map(|month| tick(start_of(month), label, context))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, low: f64, high: f64) -> String {
        let ticks = scale
            .ticks(low, high, 4)
            .into_iter()
            .map(|tick| format!("{} {}", tick.label, tick.context));
        ticks
            .map(|text| text.trim().to_owned())
            .collect::<Vec<_>>()
            .join(" | ")
    }

    #[test]
    fn numbers_are_round() {
        assert_eq!(labels(Scale::Numbers, 0.0, 0.3), "0 | 0.1 | 0.2 | 0.3");
        assert_eq!(
            labels(Scale::Numbers, -1200.0, 5100.0),
            "-2,000 | 0 | 2,000 | 4,000 | 6,000"
        );
        assert_eq!(labels(Scale::Numbers, 0.0, 1.4e6), "0 | 0.5M | 1.0M | 1.5M");
        assert_eq!(labels(Scale::Numbers, 0.0, 3e-9), "0 | 1e-9 | 2e-9 | 3e-9");
        assert_eq!(labels(Scale::WholeNumbers, 0.0, 1.0), "0 | 1");
        assert_eq!(
            labels(Scale::WholeNumbers, 1e9, 1e9 + 1.0),
            "1,000,000,000 | 1,000,000,001"
        );
        assert_eq!(
            labels(Scale::Years, 1993.0, 1998.0),
            "1992 | 1994 | 1996 | 1998"
        );
    }

    #[test]
    fn times_follow_the_calendar() {
        let new_year = 19_723.0 * DAY;
        assert_eq!(
            labels(Scale::Dates, new_year, new_year + DAY),
            "1 Jan 2024 | 2 Jan 2024"
        );
        assert_eq!(
            labels(Scale::Dates, new_year, new_year + 70.0 * DAY),
            "Jan 2024 | Feb 2024 | Mar 2024 | Apr 2024"
        );
        assert_eq!(
            labels(Scale::Dates, -800.0 * DAY, 100.0 * DAY),
            "1967 | 1968 | 1969 | 1970 | 1971"
        );
        assert_eq!(
            labels(Scale::Times, -HOUR, HOUR / 2.0).split(" | ").nth(1),
            Some("23:30 31 Dec 1969")
        );
    }
}
