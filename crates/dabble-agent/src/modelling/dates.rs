//! Dates that a table keeps as text.

use std::ops::Range;

use dabble_core::value::Scalar;
use dabble_core::value::calendar::{DAY_MICROS, days_since_epoch, month_named};
use dabble_core::written::{Order, WrittenDate};
use jiff::tz::Offset;
use jiff::{Timestamp, civil};

/// The format of dates that need no order of day and month. Saved models keep a format for each column of dates.
pub(crate) const ISO: &str = "ISO 8601";
const DAY_FIRST: &str = "%d/%m/%Y";
const MONTH_FIRST: &str = "%m/%d/%Y";

pub(crate) enum Found {
    Nothing,
    Format(&'static str),
    /// Day first and month first both fit.
    Ambiguous,
}

/// The format that every value fits, blanks aside.
pub(crate) fn detect<'a>(values: impl Iterator<Item = &'a str> + Clone) -> Found {
    let values = values.filter(|text| !text.trim().is_empty());
    if values.clone().next().is_none() {
        return Found::Nothing;
    }
    let fits = |format| values.clone().all(|text| parse(text, format).is_some());
    if fits(ISO) {
        return Found::Format(ISO);
    }
    let orders_differ = |text| parse(text, DAY_FIRST) != parse(text, MONTH_FIRST);
    match (fits(DAY_FIRST), fits(MONTH_FIRST)) {
        (true, true) if values.clone().any(orders_differ) => Found::Ambiguous,
        (true, _) => Found::Format(DAY_FIRST),
        (false, true) => Found::Format(MONTH_FIRST),
        (false, false) => Found::Nothing,
    }
}

/// Microseconds since 1970. A time with no offset is taken as UTC, as the sandbox takes it.
pub(crate) fn parse(text: &str, format: &str) -> Option<i64> {
    let text = text.trim();
    parse_written(text, format).or_else(|| parse_exact(text, format))
}

/// The microseconds of a year, a quarter, a month or a day, such as `2024`, `2024-Q2`, `2024-06`, `June 2024` or
/// `2024-06-30`.
pub(crate) fn period(text: &str) -> Option<Range<i64>> {
    let text = text.trim().to_lowercase();
    let mut parts = Vec::from_iter(text.split([' ', '-', '/']));
    let year = parts.remove(
        parts
            .iter()
            .position(|part| part.len() == 4 && part.parse::<u16>().is_ok())?,
    );
    let year: i64 = year.parse().ok()?;
    let (month, months) = match parts[..] {
        [] => (1, 12),
        [quarter @ ("q1" | "q2" | "q3" | "q4")] => (3 * quarter[1..].parse::<i64>().ok()? - 2, 3),
        [month] => (
            month
                .parse()
                .ok()
                .or_else(|| month_named(month))
                .filter(|month| (1..=12).contains(month))?,
            1,
        ),
        _ => {
            return parse(&text, ISO)
                .filter(|_| !text.contains(':'))
                .map(|day| day..day + DAY_MICROS);
        }
    };
    let start = |month: i64| {
        Some(
            i64::from(days_since_epoch(
                year + (month - 1) / 12,
                (month - 1) % 12 + 1,
                1,
            )?) * DAY_MICROS,
        )
    };
    Some(start(month)?..start(month + months)?)
}

fn parse_written(text: &str, format: &str) -> Option<i64> {
    let written = WrittenDate::parse(text)?;
    // A year of two digits could be of any century.
    if written.has_short_year() {
        return None;
    }
    let order = if written.needs_order() {
        order_of(format).filter(|order| *order == Order::Dmy || !written.is_dotted())?
    } else {
        Order::Ymd
    };
    match written.value(order)? {
        Scalar::Date(days) => Some(i64::from(days) * DAY_MICROS),
        Scalar::Timestamp(micros) | Scalar::TimestampTz(micros) => Some(micros),
        _ => None,
    }
}

/// The order of day and month in a format, for a note. Empty if it has none.
pub(crate) fn order_in_words(format: &str) -> String {
    order_of(format)
        .map(|order| format!(" ({})", order.words()))
        .unwrap_or_default()
}

/// Only the start of a format matters, and earlier releases saved many, such as `%d.%m.%Y %H:%M`.
fn order_of(format: &str) -> Option<Order> {
    match (format.get(..2)?, format.get(3..5)?) {
        ("%d", "%m") => Some(Order::Dmy),
        ("%m", "%d") => Some(Order::Mdy),
        _ => None,
    }
}

/// What a load keeps as text, such as nanoseconds and the rarer forms of ISO 8601, or what fits a saved format exactly.
fn parse_exact(text: &str, format: &str) -> Option<i64> {
    // Eight bare digits are more often a code than a date.
    let may_be_iso = text.get(4..5) == Some("-");
    if may_be_iso && let Ok(instant) = text.parse::<Timestamp>() {
        return Some(instant.as_microsecond());
    }
    let time = if may_be_iso {
        text.parse().ok()?
    } else {
        civil::DateTime::strptime(format, text).ok()?
    };
    let has_whole_year = time.year() >= 1000;
    let instant = Offset::UTC
        .to_timestamp(time)
        .ok()
        .filter(|_| has_whole_year)?;
    Some(instant.as_microsecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(values: &[&str]) -> String {
        match detect(values.iter().copied()) {
            Found::Nothing => "nothing".to_owned(),
            Found::Ambiguous => "ambiguous".to_owned(),
            Found::Format(format) => Scalar::TimestampTz(parse(values[0], format).unwrap()).spell(),
        }
    }

    #[test]
    fn a_format_that_an_earlier_release_saved_keeps_its_order() {
        let read = |text, format| Scalar::Timestamp(parse(text, format).unwrap()).spell();
        assert_eq!(
            read("03-01-2024 08:00", "%d-%m-%Y %H:%M"),
            "2024-01-03T08:00:00"
        );
        assert_eq!(read("03-01-2024", "%m-%d-%Y"), "2024-03-01T00:00:00");
        assert_eq!(read("3 May 2024", "%d %B %Y"), "2024-05-03T00:00:00");
        assert_eq!(parse("03/01/2024", "%d %B %Y"), None);
    }

    #[test]
    fn a_period_runs_up_to_the_next() {
        let spelled = |text| {
            period(text).map(|period| {
                [period.start, period.end]
                    .map(dabble_core::value::calendar::format_for_people)
                    .join(" ")
            })
        };
        assert_eq!(spelled("2024").unwrap(), "2024-01-01 2025-01-01");
        assert_eq!(spelled("Q4 2024").unwrap(), "2024-10-01 2025-01-01");
        assert_eq!(spelled("2024-02").unwrap(), "2024-02-01 2024-03-01");
        assert_eq!(spelled("June 2024").unwrap(), "2024-06-01 2024-07-01");
        assert_eq!(spelled("2024-02-29").unwrap(), "2024-02-29 2024-03-01");
        assert_eq!(
            [
                spelled("2024-13"),
                spelled("June"),
                spelled("2024-01-01 10:00")
            ],
            [None, None, None]
        );
    }

    #[test]
    fn every_value_has_a_say_in_the_format() {
        for (values, first) in [
            (
                &[
                    "2024-03-01T12:00:00+02:00",
                    "",
                    "2024-03-02",
                    "2024-03-02 08:00",
                ][..],
                "2024-03-01T10:00:00Z",
            ),
            (&["3/1/2024", "3/13/2024"], "2024-03-01T00:00:00Z"),
            (
                &["3/1/2024 1:30 PM", "13/1/2024 9:00 AM"],
                "2024-01-03T13:30:00Z",
            ),
            (&["3.1.2024", "4.1.2024"], "2024-01-03T00:00:00Z"),
            (
                &["2024-03-01T12:00:00.123456789Z"],
                "2024-03-01T12:00:00.123456Z",
            ),
            (&["2021-01-01 00:00:00,123"], "2021-01-01T00:00:00.123Z"),
            (&["12:30:00"], "nothing"),
            (&["May 3, 2024"], "2024-05-03T00:00:00Z"),
            (&["3/1/2024", "4/1/2024"], "ambiguous"),
            (&["2024-03-01", "soon"], "nothing"),
            (&["20240301"], "nothing"),
            (&["1.2.3"], "nothing"),
            (&[" "], "nothing"),
        ] {
            assert_eq!(found(values), first, "{values:?}");
        }
    }
}
