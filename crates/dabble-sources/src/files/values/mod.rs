//! Chooses a type for each column of text, from all of its values.

mod candidates;
mod column;
mod decide;
mod reading;
mod spelling;

pub(super) use column::{ColumnStats, TableConventions};
use dabble_core::value::Scalar;
use dabble_core::value::calendar::Interval;
use dabble_core::written::{Mark, Order, WrittenDate, WrittenNumber, duration_micros};
pub(super) use reading::ColumnParser;

use super::settings::Settings;

/// Where a value's text comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// A format that has no types, or none for the value.
    Text,
    /// A sheet's cell that holds text.
    TextCell,
    /// A sheet's own number or date.
    ValueCell,
}

/// How a column's numbers and dates are written.
#[derive(Debug, Clone, Copy)]
pub(super) struct Format {
    mark: Mark,
    order: Order,
}

impl Format {
    const USUAL: Self = Self {
        mark: Mark::Point,
        order: Order::Dmy,
    };
}

/// What a value looks like on its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueKind {
    Empty,
    Missing,
    Number,
    /// A date, a time of day or a duration.
    Moment,
    Boolean,
    Text,
}

impl ValueKind {
    pub fn of(text: &str) -> Self {
        match text.trim() {
            "" => Self::Empty,
            text if means_missing(text) => Self::Missing,
            text if WrittenDate::parse(text).is_some() => Self::Moment,
            text if WrittenNumber::parse(text).is_some_and(|number| number.has_a_reading()) => {
                Self::Number
            }
            text if boolean(text).is_some() => Self::Boolean,
            text if duration_micros(text).is_some() => Self::Moment,
            _ => Self::Text,
        }
    }

    pub fn is_typed(self) -> bool {
        matches!(self, Self::Number | Self::Moment | Self::Boolean)
    }
}

/// Whether the text means NULL among numbers, dates or booleans.
pub(super) fn means_missing(text: &str) -> bool {
    const WORDS: &[&str] = &[
        "NA",
        "N/A",
        "N.A.",
        "NaN",
        "-NaN",
        "NaT",
        "<NA>",
        "NULL",
        "(null)",
        "None",
        "nil",
        "\\N",
        "-",
        "--",
        "–",
        "—",
        "?",
        ".",
        "..",
        "...",
        "0000-00-00",
        "0000-00-00 00:00:00",
        "#N/A",
        "#DIV/0!",
        "#NAME?",
        "#NULL!",
        "#NUM!",
        "#REF!",
        "#VALUE!",
        "#SPILL!",
        "#CALC!",
    ];
    !matches!(text.as_bytes(), [b'1'..=b'9', ..])
        && WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether the text is what people write where they have no figure, such as `unknown` or `not measured`.
pub(super) fn is_placeholder(text: &str) -> bool {
    const WORDS: &str = "unknown unlisted tbd tba tbc pending missing absent withheld redacted cancelled varies free";
    const STARTS: [&str; 8] = [
        "not ",
        "no ",
        "did not ",
        "prefer not ",
        "below ",
        "above ",
        "<",
        ">",
    ];
    let text = text.to_lowercase();
    means_missing(&text)
        || WORDS.split(' ').any(|word| word == text)
        || STARTS.iter().any(|start| text.starts_with(start))
}

/// A sheet's own number always has a decimal point.
fn known_mark(file: &Settings, origin: Origin) -> Option<Mark> {
    (origin == Origin::ValueCell)
        .then_some(Mark::Point)
        .or(file.decimal)
}

#[inline(always)]
fn number_value(number: &WrittenNumber<'_>, mark: Mark) -> Option<Scalar> {
    if mark == Mark::Point && number.is_negative_zero() {
        return Some(Scalar::Float(-0.0));
    }
    number.value(mark)
}

fn duration(micros: i64) -> Scalar {
    Scalar::Interval(Interval {
        months: 0,
        days: 0,
        micros,
    })
}

fn boolean(text: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text))
        .map(|(_, value)| *value)
}
