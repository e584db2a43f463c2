//! The even steps that a series' times lie on.

use dabble_core::text::{count, rounded};
use dabble_core::value::calendar::{self, DAY_MICROS, DateTime};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::summary::median;

const DAY: f64 = DAY_MICROS as f64;
const HOUR: f64 = DAY / 24.0;
const WEEK: f64 = 7.0 * DAY;
const MONTH: f64 = 30.436_875 * DAY;
/// 5 January 1970.
const A_MONDAY: f64 = 4.0 * DAY;
/// How far a time may lie from its place, as a share of a step. Summer time moves a day by less, and a weekend a month.
const SLACK: f64 = 0.15;
/// With no weekend among so many days, there will be none.
const MIN_WEEKDAYS: usize = 10;

/// A period of the calendar, to add rows up by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    /// In microseconds.
    Fixed(f64),
    /// Monday to Friday.
    Weekday,
    Months(i64),
    /// The times are plain numbers, such as years.
    Number(f64),
}

/// Periods are counted from the last, which is 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timeline {
    step: Step,
    last: f64,
    /// Whether the times are the last days of their months.
    ends_months: bool,
}

impl Unit {
    /// Weeks start on Monday.
    pub(super) fn start_of(self, time: f64) -> f64 {
        let at = moment(time);
        match self.step() {
            Step::Months(months) => day_in(month_of(at).div_euclid(months) * months, 1),
            Step::Fixed(length) => time - (time - A_MONDAY).rem_euclid(length),
            Step::Weekday | Step::Number(_) => unreachable!("no unit has such a step"),
        }
    }

    fn step(self) -> Step {
        match self {
            Self::Hour => Step::Fixed(HOUR),
            Self::Day => Step::Fixed(DAY),
            Self::Week => Step::Fixed(WEEK),
            Self::Month => Step::Months(1),
            Self::Quarter => Step::Months(3),
            Self::Year => Step::Months(12),
        }
    }
}

impl Timeline {
    pub fn of_unit(unit: Unit, last: f64) -> Self {
        Self {
            step: unit.step(),
            last,
            ends_months: false,
        }
    }

    /// `times` are two or more, rising. `None` if they are not evenly spaced.
    pub fn find(times: &[f64], are_moments: bool) -> Option<Self> {
        let gaps = Vec::from_iter(times.windows(2).map(|pair| pair[1] - pair[0]));
        let shortest = gaps.iter().copied().fold(f64::INFINITY, f64::min);
        let usual = median(gaps.iter().copied().filter(|gap| *gap < 1.5 * shortest));
        let last = *times.last()?;
        let on = |step| Self {
            step,
            last,
            ends_months: false,
        };
        if !are_moments {
            return Some(on(Step::Number(usual))).filter(|line| line.fits(times, SLACK));
        }
        let is_weekday = |time: &f64| moment(*time).weekday <= 5;
        let days = (usual / DAY).round();
        let is_days = days >= 1.0 && (usual - days * DAY).abs() <= HOUR;
        if is_days && days == 1.0 && times.len() >= MIN_WEEKDAYS && times.iter().all(is_weekday) {
            return Some(on(Step::Weekday)).filter(|line| line.fits(times, SLACK));
        }
        let fixed = on(Step::Fixed(if is_days { days * DAY } else { usual }));
        let day = |time: &f64| moment(*time).day;
        let monthly = Self {
            ends_months: times.iter().all(|time| day(time) >= 26)
                && times.iter().any(|time| day(time) != day(&last)),
            ..on(Step::Months(((usual / MONTH).round() as i64).max(1)))
        };
        // Four weeks are nearly a month, so an exact fit comes first.
        [
            (monthly, 0.0),
            (fixed, 0.0),
            (monthly, SLACK),
            (fixed, SLACK),
        ]
        .into_iter()
        .find_map(|(line, slack)| line.fits(times, slack).then_some(line))
    }

    /// Whether each time has a period of its own, and is near it.
    fn fits(&self, times: &[f64], slack: f64) -> bool {
        let is_near =
            |time: &f64| (time - self.time(self.period(*time))).abs() <= slack * self.length();
        times.iter().all(is_near)
            && times
                .windows(2)
                .all(|pair| self.period(pair[0]) < self.period(pair[1]))
    }

    /// The nearest.
    pub fn period(&self, time: f64) -> i64 {
        let steps = ((time - self.last) / self.length()).round() as i64;
        match self.step {
            Step::Weekday => {
                let days = steps + moment(self.last).weekday - 1;
                5 * days.div_euclid(7) + days.rem_euclid(7) - (moment(self.last).weekday - 1)
            }
            _ => steps,
        }
    }

    /// The one that a moment falls in.
    pub fn period_holding(&self, time: f64) -> i64 {
        let nearest = self.period(time);
        (nearest - 1..=nearest + 1)
            .rfind(|period| self.start(*period) <= time)
            .unwrap_or(nearest - 1)
    }

    /// A period that is named by its last day starts after the one before.
    fn start(&self, period: i64) -> f64 {
        if self.ends_months && self.last.rem_euclid(DAY) == 0.0 {
            self.time(period - 1) + DAY
        } else {
            self.time(period)
        }
    }

    pub fn time(&self, period: i64) -> f64 {
        match self.step {
            Step::Fixed(length) | Step::Number(length) => self.last + period as f64 * length,
            Step::Weekday => {
                self.last
                    + (period + 2 * (period + moment(self.last).weekday - 1).div_euclid(5)) as f64
                        * DAY
            }
            Step::Months(months) => {
                let last = moment(self.last);
                let day = if self.ends_months { 31 } else { last.day };
                day_in(month_of(last) + period * months, day) + self.last.rem_euclid(DAY)
            }
        }
    }

    /// How far into a period a moment is, from 0 to 1.
    pub fn share_of(&self, period: i64, time: f64) -> f64 {
        let start = self.start(period);
        (time - start) / (self.start(period + 1) - start)
    }

    pub fn has_moments(&self) -> bool {
        !matches!(self.step, Step::Number(_))
    }

    /// The lengths that the calendar suggests for a season, in periods.
    pub fn seasons(&self) -> Vec<usize> {
        let cycles: &[f64] = match self.step {
            Step::Fixed(length) if length >= DAY => &[WEEK, 52.0 * WEEK],
            Step::Fixed(_) => &[HOUR, DAY, WEEK],
            Step::Weekday => &[5.0 * DAY],
            Step::Months(_) => &[12.0 * MONTH],
            Step::Number(_) => &[],
        };
        let lengths = cycles.iter().map(|cycle| cycle / self.length());
        let whole =
            lengths.filter(|length| *length > 1.5 && (length - length.round()).abs() < 1e-6);
        whole.map(|length| length.round() as usize).collect()
    }

    /// Such as "month" or "15 minutes".
    pub fn step_in_words(&self) -> String {
        let some = |number: f64, noun: &str| {
            if number == 1.0 {
                noun.to_owned()
            } else {
                count(number as u64, noun)
            }
        };
        match self.step {
            Step::Weekday => "weekday".to_owned(),
            Step::Months(3) => "quarter".to_owned(),
            Step::Months(months) if months % 12 == 0 => some((months / 12) as f64, "year"),
            Step::Months(months) => some(months as f64, "month"),
            Step::Number(length) => format!("step of {}", rounded(length)),
            Step::Fixed(length) => {
                let units = [
                    (WEEK, "week"),
                    (DAY, "day"),
                    (HOUR, "hour"),
                    (6e7, "minute"),
                    (1e6, "second"),
                ];
                let (unit, noun) = units
                    .into_iter()
                    .find(|(unit, _)| length % unit == 0.0)
                    .unwrap_or((1.0, "microsecond"));
                some(length / unit, noun)
            }
        }
    }

    pub fn name(&self, period: i64) -> String {
        let time = self.time(period);
        // East of Greenwich, a month starts on the evening before.
        let at = moment(if time.rem_euclid(DAY) == 0.0 {
            time
        } else {
            time + DAY / 2.0
        });
        match self.step {
            Step::Months(months) if months % 12 == 0 && (at.month, at.day) == (1, 1) => {
                at.year.to_string()
            }
            Step::Months(3) if at.month % 3 == 1 && at.day == 1 => {
                format!("Q{} {}", at.month / 3 + 1, at.year)
            }
            Step::Months(1) => format!("{} {}", at.short_month(), at.year),
            Step::Number(_) => time.to_string(),
            _ => calendar::format_for_people(time as i64),
        }
    }

    fn length(&self) -> f64 {
        match self.step {
            Step::Fixed(length) | Step::Number(length) => length,
            Step::Weekday => DAY,
            Step::Months(months) => months as f64 * MONTH,
        }
    }
}

fn moment(time: f64) -> DateTime {
    DateTime::from_micros(time as i64)
}

/// Counted from January of the year 0.
fn month_of(at: DateTime) -> i64 {
    at.year * 12 + at.month - 1
}

/// A month that lacks the day gives its last.
fn day_in(month: i64, day: i64) -> f64 {
    let found = (1..=day).rev().find_map(|day| {
        calendar::days_since_epoch(month.div_euclid(12), month.rem_euclid(12) + 1, day)
    });
    found.map_or(f64::NAN, |days| f64::from(days) * DAY)
}

#[cfg(test)]
mod tests {
    use dabble_core::value::Scalar;

    use super::*;

    /// The step, and the next time.
    fn continued(times: &str) -> Option<String> {
        let read = |text: &str| match calendar::parse_iso(text).unwrap() {
            Scalar::Date(days) => f64::from(days) * DAY,
            Scalar::Timestamp(micros) => micros as f64,
            _ => unreachable!(),
        };
        let line = Timeline::find(&Vec::from_iter(times.split_whitespace().map(read)), true)?;
        Some(format!(
            "{}, {}",
            line.step_in_words(),
            calendar::format_for_people(line.time(1) as i64)
        ))
    }

    #[test]
    fn the_step_is_found_and_continued() {
        for (times, expected) in [
            ("2023-11-01 2023-12-01 2024-02-01", "month, 2024-03-01"),
            ("2023-11-30 2023-12-31 2024-01-31", "month, 2024-02-29"),
            (
                "2024-03-29 2024-04-30 2024-05-31 2024-06-28",
                "month, 2024-07-31",
            ),
            ("2024-01-01 2024-04-01 2024-07-01", "quarter, 2024-10-01"),
            (
                "2021-01-01 2022-01-01 2023-01-01 2024-01-01",
                "year, 2025-01-01",
            ),
            ("2024-01-01 2024-01-29 2024-02-26", "4 weeks, 2024-03-25"),
            (
                "2024-03-29T23:00:00 2024-03-30T23:00:00 2024-03-31T22:00:00 2024-04-01T22:00:00",
                "day, 2024-04-02 22:00:00",
            ),
            (
                "2024-01-01T00:00:00 2024-01-01T00:15:00 2024-01-01T00:45:00",
                "15 minutes, 2024-01-01 01:00:00",
            ),
            (
                "2024-01-01 2024-01-02 2024-01-03 2024-01-04 2024-01-05 2024-01-08 2024-01-09 \
                 2024-01-10 2024-01-11 2024-01-12",
                "weekday, 2024-01-15",
            ),
        ] {
            assert_eq!(continued(times).as_deref(), Some(expected), "{times}");
        }
        assert_eq!(
            continued("2024-01-01 2024-01-11 2024-01-26 2024-02-21"),
            None
        );
    }
}
