//! Reads a column of times however it names them, and names the forecast's times in the same way.

use dabble_core::value::calendar::{DAY_MICROS, DateTime, days_since_epoch, format_for_people};
use dabble_core::{Column, DataType, Error, Result};
use dabble_ml::Values;

use crate::modelling::dates;
use crate::modelling::frame::Field;

const YEARS: std::ops::RangeInclusive<i64> = 1800..=2200;
const LAST_YEAR: i64 = 9999;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    Moment,
    /// A date as a whole number of this many parts: 2024, 202406 or 20240630.
    Digits(u32),
    Number,
}

impl Spelling {
    /// Turns the field into moments, unless it holds plain numbers.
    pub fn read(field: &mut Field, notes: &mut Vec<String>) -> Result<Self> {
        match &field.values {
            Values::Numbers(numbers) => {
                let as_dates = |parts: u32| {
                    let read = |number: &f64| {
                        if number.is_nan() {
                            Some(None)
                        } else {
                            from_digits(*number, parts).map(Some)
                        }
                    };
                    Some((parts, numbers.iter().map(read).collect::<Option<_>>()?))
                };
                let Some((parts, times)) = (1..=3).find_map(as_dates) else {
                    return Ok(Self::Number);
                };
                field.values = Values::Times(times);
                return Ok(Self::Digits(parts));
            }
            Values::Text(text) if text.levels().count() > 1 && text.levels().all(is_split_year) => {
                return Err(Error::new(format!(
                    "{} seems to name years that straddle two, such as 2010-11",
                    field.name
                ))
                .hint("give the year that each starts in, as a number."));
            }
            Values::Text(text) if text.levels().all(|name| dates::period(name).is_some()) => {
                field.values = Values::Times(
                    text.iter()
                        .map(|name| Some(dates::period(name?)?.start))
                        .collect(),
                );
            }
            _ => _ = field.find_dates(notes)?,
        }
        if matches!(field.values, Values::Times(_)) {
            return Ok(Self::Moment);
        }
        Err(Error::new(format!("time must be a column of dates or numbers, and {} cannot be read as \
            either", field.name))
            .hint("make it a date with strptime or parse_timestamp. Text such as 2024-06 and 2024-Q2 will do."))
    }

    pub fn write(self, time: f64) -> String {
        let at = DateTime::from_micros(time as i64);
        match self {
            Self::Moment => format_for_people(time as i64),
            Self::Digits(parts) => {
                ((at.year * 10_000 + at.month * 100 + at.day) / 100_i64.pow(3 - parts)).to_string()
            }
            Self::Number => time.to_string(),
        }
    }

    /// The type for these times: that of the input, where it can hold them.
    pub fn data_type(self, input: &Column, times: &[f64]) -> Result<DataType> {
        if self != Self::Number
            && times
                .iter()
                .any(|time| time.is_nan() || DateTime::from_micros(*time as i64).year > LAST_YEAR)
        {
            return Err(
                Error::new(format!("the forecast would run past the year {LAST_YEAR}"))
                    .hint("ask for fewer periods, or filter out dates that stand for none."),
            );
        }
        let are_multiples_of = |unit: f64| times.iter().all(|time| time % unit == 0.0);
        Ok(match (self, &input.data_type) {
            (Self::Number, _) if !are_multiples_of(1.0) => DataType::Double,
            (Self::Number | Self::Digits(_), _) => DataType::BigInt,
            (_, DataType::TimestampTz) => DataType::TimestampTz,
            (_, DataType::Date | DataType::Varchar) if are_multiples_of(DAY_MICROS as f64) => {
                DataType::Date
            }
            _ => DataType::Timestamp,
        })
    }
}

fn from_digits(number: f64, parts: u32) -> Option<i64> {
    let padded = (number as i64).checked_mul(100_i64.pow(3 - parts))?;
    let year =
        Some(padded / 10_000).filter(|year| YEARS.contains(year) && number.fract() == 0.0)?;
    let month = if parts > 1 { padded / 100 % 100 } else { 1 };
    let day = if parts > 2 { padded % 100 } else { 1 };
    Some(i64::from(days_since_epoch(year, month, day)?) * DAY_MICROS)
}

/// As `2010-11`, which could also be a month.
fn is_split_year(text: &str) -> bool {
    let years = text
        .split_once(['-', '/'])
        .and_then(|(first, second)| first.parse::<u32>().ok().zip(second.parse::<u32>().ok()));
    years.is_some_and(|(first, second)| first % 100 + 1 == second)
}
