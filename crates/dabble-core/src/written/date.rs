//! Dates and times in their common spellings.

use crate::value::Scalar;
use crate::value::calendar::{self, Clock, DAY_MICROS, take_number};

/// The order of day, month and year in a date that is all numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Dmy,
    Mdy,
    Ymd,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];

    pub fn words(self) -> &'static str {
        ["day/month/year", "month/day/year", "year/month/day"][self as usize]
    }
}

/// A date or time, before the order of its numbers is known.
#[derive(Debug, Clone, Copy)]
pub struct WrittenDate {
    date: Option<Date>,
    clock: Option<Clock>,
    /// It is ISO 8601 to the second or finer, which every reader takes the same way.
    pub plain: bool,
}

#[derive(Debug, Clone, Copy)]
struct Date {
    /// Year, month and day, unless it needs an order.
    numbers: [i64; 3],
    needs_order: bool,
    short_year: bool,
    dotted: bool,
}

impl WrittenDate {
    pub fn parse(text: &str) -> Option<Self> {
        if !(4..=48).contains(&text.len()) {
            return None;
        }
        let Some((date, rest)) = numeric_date(text).or_else(|| named_date(text)) else {
            // 3:45 may as well be a score, or minutes and seconds.
            let clock =
                clock(text).filter(|clock| text.len() > 4 && clock.offset_seconds.is_none())?;
            let plain = text.as_bytes().get(5) == Some(&b':')
                && text.ends_with(|c: char| c.is_ascii_digit());
            return Some(Self {
                date: None,
                clock: Some(clock),
                plain,
            });
        };
        let clock = match rest {
            "" => None,
            _ => Some(clock(
                rest.strip_prefix([' ', 'T', ','])?
                    .trim_start()
                    .trim_start_matches("at "),
            )?),
        };
        let has_seconds = text.len() == 10 || text.as_bytes().get(16) == Some(&b':');
        let plain =
            has_seconds && !text.ends_with(['M', 'm']) && calendar::parse_iso(text).is_some();
        Some(Self {
            date: Some(date),
            clock,
            plain,
        })
    }

    /// Whether its value depends on the order of day and month.
    pub fn needs_order(&self) -> bool {
        self.date.is_some_and(|date| date.needs_order)
    }

    /// Nobody writes the month first with dots.
    pub fn is_dotted(&self) -> bool {
        self.date.is_some_and(|date| date.dotted)
    }

    pub fn has_short_year(&self) -> bool {
        self.date.is_some_and(|date| date.short_year)
    }

    /// In seconds east of UTC, if one is written.
    pub fn offset(&self) -> Option<i32> {
        self.clock?.offset_seconds
    }

    pub fn value(&self, order: Order) -> Option<Scalar> {
        let Some(date) = self.date else {
            return self.clock.map(|clock| Scalar::Time(clock.nanos / 1000));
        };
        let [a, b, c] = date.numbers;
        let [year, month, day] = match order {
            _ if !date.needs_order => [a, b, c],
            Order::Dmy => [c, b, a],
            Order::Mdy => [c, a, b],
            Order::Ymd => date.short_year.then_some([a, b, c])?,
        };
        // The century of a two-digit year follows POSIX.
        let century = match year {
            _ if !date.short_year => 0,
            69.. => 1900,
            _ => 2000,
        };
        let days = calendar::days_since_epoch(century + year, month, day)
            .filter(|_| century + year > 0)?;
        let Some(clock) = self.clock else {
            return Some(Scalar::Date(days));
        };
        let micros =
            calendar::timestamp(days, clock.nanos / 1000, clock.offset_seconds.unwrap_or(0))?;
        Some(if clock.offset_seconds.is_some() {
            Scalar::TimestampTz(micros)
        } else {
            Scalar::Timestamp(micros)
        })
    }
}

/// Reads only a date, or a date and a time to the second, as programs write them. Most are, and this is much quicker.
#[inline(always)]
pub fn simple_moment(text: &str) -> Option<Scalar> {
    let has_seconds = text.len() == 10 || text.as_bytes().get(16) == Some(&b':');
    if !has_seconds || text.starts_with("0000") {
        return None;
    }
    calendar::parse_iso(text).filter(|moment| !matches!(moment, Scalar::TimestampTz(_)))
}

/// Takes a run of digits off the front, and says how long it was.
fn take_digits(text: &str) -> Option<(i64, usize, &str)> {
    take_number(text, 1, 5).map(|(value, rest)| (value, text.len() - rest.len(), rest))
}

fn numeric_date(text: &str) -> Option<(Date, &str)> {
    let (a, a_length, rest) = take_digits(text)?;
    let mark = rest
        .chars()
        .next()
        .filter(|mark| matches!(mark, '-' | '/' | '.' | '年'))?;
    let after = |rest, mark| {
        str::strip_prefix(rest, mark).map(|rest| if mark == '.' { rest.trim_start() } else { rest })
    };
    let (b, b_length, rest) = take_digits(after(rest, mark)?)?;
    let (c, c_length, rest) = take_digits(after(rest, if mark == '年' { '月' } else { mark })?)?;
    let (needs_order, short_year) = match (a_length, b_length, c_length) {
        (4, 1..=2, 1..=2) => (false, false),
        (1..=2, 1..=2, 4) => (true, false),
        (2, 2, 2) if mark != '年' => (true, true),
        // 1.2.10 is a version.
        (1..=2, 1..=2, 2) if mark == '/' => (true, true),
        _ => return None,
    };
    Some((
        Date {
            numbers: [a, b, c],
            needs_order,
            short_year,
            dotted: mark == '.',
        },
        rest.strip_prefix('日').unwrap_or(rest),
    ))
}

/// `31 Jan 2024`, `31-JAN-24`, `31JAN2024`, `2024-Jan-31` and `Wed, January 31st, 2024`.
fn named_date(text: &str) -> Option<(Date, &str)> {
    let mut rest = text;
    let mut month = None;
    let mut numbers = Vec::new();
    while month.is_none() || numbers.len() < 2 {
        rest = rest.trim_start_matches([' ', ',', '-', '/', '.']);
        if let Some((value, length, after)) = take_digits(rest) {
            numbers.push((value, length));
            rest = ["st", "nd", "rd", "th"]
                .iter()
                .find_map(|suffix| after.strip_prefix(suffix))
                .unwrap_or(after);
            continue;
        }
        let (word, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic())?);
        if month.is_none() && !calendar::is_weekday(word) {
            month = Some(calendar::month_named(word)?);
        } else if month.is_some() || !numbers.is_empty() {
            return None;
        }
        rest = after;
    }
    let (year, day, short_year) = match numbers[..] {
        [(day, 1..=2), (year, 4)] | [(year, 4), (day, 1..=2)] => (year, day, false),
        [(day, 1..=2), (year, 2)] => (year, day, true),
        _ => return None,
    };
    Some((
        Date {
            numbers: [year, month?, day],
            needs_order: false,
            short_year,
            dotted: false,
        },
        rest,
    ))
}

/// A time of day with AM or PM and a zone, if microseconds hold it.
fn clock(text: &str) -> Option<Clock> {
    const NOON: i64 = DAY_MICROS * 500;
    let (mut clock, rest) = calendar::take_clock(text)?;
    let mut rest = rest.trim_start();
    if let Some(half) = ["am", "pm"]
        .iter()
        .position(|half| rest.get(..2).is_some_and(|s| s.eq_ignore_ascii_case(half)))
    {
        if clock.nanos >= NOON + NOON / 12 {
            return None;
        }
        clock.nanos = clock.nanos % NOON + half as i64 * NOON;
        rest = rest[2..].trim_start();
    }
    if !rest.is_empty() {
        let offset = rest
            .strip_prefix("UTC")
            .or_else(|| rest.strip_prefix("GMT"))
            .unwrap_or(rest);
        let (seconds, after) = if offset.is_empty() {
            (0, "")
        } else {
            calendar::take_offset(offset)?
        };
        if !after.is_empty() || clock.offset_seconds.replace(seconds).is_some() {
            return None;
        }
    }
    (clock.nanos % 1000 == 0).then_some(clock)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, ..crate::seeded() })]

        #[test]
        fn a_simple_moment_is_read_as_any_other(
            text in r"[02]0[02][04]-[01][12]-[023][019]([ T][012]?[04]:[05]9(:[05]9(\.[05]{1,7})?)?(Z|\+02)?)?",
        ) {
            if let Some(simple) = simple_moment(&text) {
                let any = WrittenDate::parse(&text).unwrap();
                prop_assert!(any.plain && !any.needs_order() && any.offset().is_none());
                prop_assert_eq!(any.value(Order::Dmy), Some(simple));
            }
        }
    }

    fn read(text: &str, order: Order) -> String {
        WrittenDate::parse(text)
            .and_then(|moment| moment.value(order))
            .map(Scalar::spell)
            .unwrap_or_default()
    }

    #[test]
    fn spellings_of_one_day() {
        let spellings = "2024-01-31|2024/1/31|31.1.2024|31. 01. 2024|31/01/24|31-JAN-24|31JAN2024|31 January 2024|\
                         Jan. 31, 2024|Wed, January 31st, 2024|2024-Jan-31|2024年1月31日";
        for text in spellings.split('|') {
            assert_eq!(read(text, Order::Dmy), "2024-01-31", "{text}");
        }
    }

    #[test]
    fn clocks_and_zones() {
        assert_eq!(read("1/2/2024 12:05 AM", Order::Mdy), "2024-01-02T00:05:00");
        assert_eq!(
            read("1/2/2024, 12:05:06 pm", Order::Mdy),
            "2024-01-02T12:05:06"
        );
        assert_eq!(
            read("Wed, 31 Jan 2024 10:00:00 +0100", Order::Dmy),
            "2024-01-31T09:00:00Z"
        );
        assert_eq!(
            read("2024-01-31 10:00:00 UTC", Order::Dmy),
            "2024-01-31T10:00:00Z"
        );
        assert_eq!(read("1:30 PM", Order::Dmy), "13:30:00");
    }

    #[test]
    fn lookalikes_are_no_dates() {
        for text in [
            "1.2.10",
            "3:45",
            "30/02/2024",
            "May 2024",
            "Jan-15",
            "10.10.10.10",
            "1/2/2024 10:00 EST",
        ] {
            assert_eq!(read(text, Order::Dmy), "", "{text}");
        }
    }
}
