//! The calendar, and ISO 8601 in and out. The calendar crates stop far short of the years that Postgres and DuckDB
//! store, so jiff serves only for the clock and time zones.

use std::fmt::{self, Write};

use super::Scalar;

pub const DAY_MICROS: i64 = 86_400_000_000;
const SECOND_NANOS: i64 = 1_000_000_000;

/// DuckDB's marks for `infinity`; their negatives are `-infinity`.
pub const INFINITE_DATE: i32 = i32::MAX;
pub const INFINITE_TIMESTAMP: i64 = i64::MAX;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

/// A moment as a calendar and a clock show it, in UTC.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DateTime {
    pub year: i64,
    pub month: i64,
    pub day: i64,
    /// From 1 for Monday to 7 for Sunday.
    pub weekday: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
}

impl DateTime {
    pub fn from_micros(micros: i64) -> Self {
        // 1 January 1970 was a Thursday.
        const DAYS_AFTER_MONDAY: i64 = 3;
        let days = micros.div_euclid(DAY_MICROS);
        let seconds = micros.rem_euclid(DAY_MICROS) / 1_000_000;
        let (year, month, day) = year_month_day(days);
        Self {
            year,
            month,
            day,
            weekday: (days + DAYS_AFTER_MONDAY).rem_euclid(7) + 1,
            hour: seconds / 3600,
            minute: seconds / 60 % 60,
            second: seconds % 60,
        }
    }

    /// As in `Jan`.
    pub fn short_month(&self) -> &'static str {
        &MONTHS[self.month as usize - 1][..3]
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

/// A time of day, and its distance east of UTC if one was written.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Clock {
    pub nanos: i64,
    pub offset_seconds: Option<i32>,
}

/// Reads an ISO date or timestamp, unless that would lose digits.
#[inline(always)]
pub fn parse_iso(text: &str) -> Option<Scalar> {
    let (days, rest) = take_date(text)?;
    if rest.is_empty() {
        return Some(Scalar::Date(days));
    }
    let (clock, rest) = take_clock(rest.strip_prefix([' ', 'T'])?)?;
    if !rest.is_empty() || clock.nanos % 1000 != 0 {
        return None;
    }
    let micros = timestamp(days, clock.nanos / 1000, clock.offset_seconds.unwrap_or(0))?;
    Some(if clock.offset_seconds.is_some() {
        Scalar::TimestampTz(micros)
    } else {
        Scalar::Timestamp(micros)
    })
}

/// Takes `YYYY-MM-DD` off the front.
pub fn take_date(text: &str) -> Option<(i32, &str)> {
    let (year, rest) = take_number(text, 4, 4)?;
    let (month, rest) = take_number(rest.strip_prefix('-')?, 2, 2)?;
    let (day, rest) = take_number(rest.strip_prefix('-')?, 2, 2)?;
    Some((days_since_epoch(year, month, day)?, rest))
}

/// Takes `H:MM[:SS[.fraction]][Z|±HH[:MM[:SS]]]` off the front.
pub fn take_clock(text: &str) -> Option<(Clock, &str)> {
    let (hour, rest) = take_number(text, 1, 2)?;
    let (minute, mut rest) = take_number(rest.strip_prefix(':')?, 2, 2)?;
    let mut second = 0;
    let mut fraction = 0;
    if let Some(after) = rest.strip_prefix(':') {
        (second, rest) = take_number(after, 2, 2)?;
        if let Some(after) = rest.strip_prefix('.') {
            (fraction, rest) = take_number(after, 1, 9)?;
            fraction *= 10i64.pow(9 - (after.len() - rest.len()) as u32);
        }
    }
    let nanos = ((hour * 60 + minute) * 60 + second) * SECOND_NANOS + fraction;
    if minute > 59 || second > 59 || nanos > DAY_MICROS * 1000 {
        return None;
    }
    Some(match take_offset(rest) {
        Some((offset, rest)) => (
            Clock {
                nanos,
                offset_seconds: Some(offset),
            },
            rest,
        ),
        None => (
            Clock {
                nanos,
                offset_seconds: None,
            },
            rest,
        ),
    })
}

pub fn take_offset(text: &str) -> Option<(i32, &str)> {
    let sign = match text.as_bytes().first()? {
        b'Z' => return Some((0, &text[1..])),
        b'+' => 1,
        b'-' => -1,
        _ => return None,
    };
    let (hours, mut rest) = take_number(&text[1..], 1, 2)?;
    let mut seconds = hours * 3600;
    for unit in [60, 1] {
        if let Some((part @ ..60, after)) =
            take_number(rest.strip_prefix(':').unwrap_or(rest), 2, 2)
        {
            (seconds, rest) = (seconds + part * unit, after);
        }
    }
    (hours < 16).then_some((sign * seconds as i32, rest))
}

/// The number of a month in English, whole or cut to three letters or more.
pub fn month_named(word: &str) -> Option<i64> {
    let index = MONTHS.iter().position(|month| abbreviates(word, month))?;
    Some(index as i64 + 1)
}

pub fn is_whole_month(word: &str) -> bool {
    MONTHS.iter().any(|month| month.eq_ignore_ascii_case(word))
}

pub fn is_weekday(word: &str) -> bool {
    WEEKDAYS.iter().any(|day| abbreviates(word, day))
}

fn abbreviates(word: &str, name: &str) -> bool {
    word.len() >= 3
        && name
            .get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// Takes between `least` and `most` digits off the front.
pub fn take_number(text: &str, least: usize, most: usize) -> Option<(i64, &str)> {
    let mut value = 0;
    let mut length = 0;
    for byte in text.bytes().take(most).take_while(u8::is_ascii_digit) {
        (value, length) = (value * 10 + i64::from(byte - b'0'), length + 1);
    }
    (length >= least).then(|| (value, &text[length..]))
}

/// `None` for a day that does not exist or that DuckDB cannot hold. Year 0 is 1 BC.
pub fn days_since_epoch(year: i64, month: i64, day: i64) -> Option<i32> {
    let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let length = match month {
        2 => 28 + i64::from(leap),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => return None,
    };
    if !(1..=length).contains(&day) || year.abs() > 5_880_000 {
        return None;
    }
    // Years that start in March put the leap day last.
    let (year, month) = if month > 2 {
        (year, month - 3)
    } else {
        (year - 1, month + 9)
    };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    let days = year * 365 + leap_days + (153 * month + 2) / 5 + day - 1 - MARCH_YEAR_ZERO;
    i32::try_from(days)
        .ok()
        .filter(|days| days.unsigned_abs() < INFINITE_DATE as u32)
}

/// Days from 0000-03-01 to 1970-01-01.
const MARCH_YEAR_ZERO: i64 = 719_468;

pub fn year_month_day(days: i64) -> (i64, i64, i64) {
    let days = days + MARCH_YEAR_ZERO;
    let cycles = days.div_euclid(146_097);
    let in_cycle = days.rem_euclid(146_097);
    let years = (in_cycle - in_cycle / 1460 + in_cycle / 36_524 - in_cycle / 146_096) / 365;
    let in_year = in_cycle - (years * 365 + years / 4 - years / 100);
    let month = (5 * in_year + 2) / 153;
    let day = in_year - (153 * month + 2) / 5 + 1;
    let year = cycles * 400 + years;
    if month < 10 {
        (year, month + 3, day)
    } else {
        (year + 1, month - 9, day)
    }
}

pub fn timestamp(days: i32, micros: i64, offset_seconds: i32) -> Option<i64> {
    let local = i64::from(days)
        .checked_mul(DAY_MICROS)?
        .checked_add(micros)?;
    local
        .checked_sub(i64::from(offset_seconds) * 1_000_000)
        .filter(|utc| in_range(*utc))
}

/// Whether DuckDB can show a finite timestamp of this many microseconds.
pub fn in_range(micros: i64) -> bool {
    (-9_223_372_022_400_000_000..INFINITE_TIMESTAMP).contains(&micros)
}

pub fn format_date(days: i32) -> String {
    match days {
        INFINITE_DATE => "infinity".to_owned(),
        _ if days == -INFINITE_DATE => "-infinity".to_owned(),
        _ => format_days(days.into()),
    }
}

fn format_days(days: i64) -> String {
    match year_month_day(days) {
        (year @ 0..=9999, month, day) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day) => format!("{year:+07}-{month:02}-{day:02}"),
    }
}

pub fn format_time(nanos: i128) -> String {
    let seconds = nanos / i128::from(SECOND_NANOS);
    format!(
        "{:02}:{:02}:{:02}{}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        fraction(nanos)
    )
}

fn fraction(nanos: i128) -> String {
    match nanos.abs() % i128::from(SECOND_NANOS) {
        0 => String::new(),
        part => format!(".{part:09}").trim_end_matches('0').to_owned(),
    }
}

/// `ticks` of `tick_nanos` each since 1970, followed by `zone`.
pub fn format_timestamp(ticks: i64, tick_nanos: i64, zone: &str) -> String {
    if ticks.unsigned_abs() == INFINITE_TIMESTAMP as u64 {
        return if ticks > 0 { "infinity" } else { "-infinity" }.to_owned();
    }
    let nanos = i128::from(ticks) * i128::from(tick_nanos);
    let day = i128::from(DAY_MICROS) * 1000;
    format!(
        "{}T{}{zone}",
        format_days(nanos.div_euclid(day) as i64),
        format_time(nanos.rem_euclid(day))
    )
}

/// As in `2024-01-31 09:30:00`, or the date alone at midnight.
pub fn format_for_people(micros: i64) -> String {
    let text = format_timestamp(micros, 1000, "").replacen('T', " ", 1);
    text.trim_end_matches(" 00:00:00").to_owned()
}

pub fn format_offset(seconds: i32) -> String {
    let clock = format_time(i128::from(seconds.abs()) * i128::from(SECOND_NANOS));
    format!(
        "{}{}",
        if seconds < 0 { '-' } else { '+' },
        clock.strip_suffix(":00").unwrap_or(&clock)
    )
}

/// An ISO 8601 duration, each part with its own sign.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = |units: &[(i64, char)]| {
            units
                .iter()
                .filter(|(n, _)| *n != 0)
                .try_fold(String::new(), |mut text, (n, unit)| {
                    write!(text, "{n}{unit}").map(|()| text)
                })
        };
        let months = i64::from(self.months);
        let minutes = self.micros / 60_000_000;
        let rest = self.micros % 60_000_000;
        let date = parts(&[
            (months / 12, 'Y'),
            (months % 12, 'M'),
            (self.days.into(), 'D'),
        ])?;
        let mut time = parts(&[(minutes / 60, 'H'), (minutes % 60, 'M')])?;
        if rest != 0 || (date.is_empty() && time.is_empty()) {
            let sign = if rest < 0 { "-" } else { "" };
            write!(
                time,
                "{sign}{}{}S",
                rest.abs() / 1_000_000,
                fraction(i128::from(rest) * 1000)
            )?;
        }
        write!(f, "P{date}{}{time}", if time.is_empty() { "" } else { "T" })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_iso_and_nothing_else() {
        let read = |text| parse_iso(text).map(Scalar::spell);
        assert_eq!(read("2024-02-29").unwrap(), "2024-02-29");
        assert_eq!(
            read("1969-12-31 23:59:59.25").unwrap(),
            "1969-12-31T23:59:59.25"
        );
        assert_eq!(
            read("2020-01-01T02:00+0530").unwrap(),
            "2019-12-31T20:30:00Z"
        );
        for text in [
            "2023-02-29",
            "2020-1-1",
            "2020-01-01 25:00",
            "2020-01-01 10:00:00.1234567",
            "2020-01-01x",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn durations() {
        let spell = |months, days, micros| {
            Interval {
                months,
                days,
                micros,
            }
            .to_string()
        };
        assert_eq!(
            [
                spell(0, 0, 0),
                spell(14, 3, 3_600_500_000),
                spell(0, 0, -500_000)
            ],
            ["PT0S", "P1Y2M3DT1H0.5S", "PT-0.5S"]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn days_round_trip(days in -2_000_000_000i32..2_000_000_000) {
            let (year, month, day) = year_month_day(days.into());
            prop_assert_eq!(days_since_epoch(year, month, day), Some(days));
        }

        #[test]
        fn agrees_with_jiff(seconds in -60_000_000_000i64..250_000_000_000) {
            let text = jiff::Timestamp::from_second(seconds).unwrap().to_string();
            let ours = DateTime::from_micros(seconds * 1_000_000);
            let theirs = jiff::tz::Offset::UTC.to_datetime(text.parse().unwrap());
            prop_assert_eq!(
                [ours.month, ours.day, ours.weekday, ours.hour, ours.second],
                [theirs.month(), theirs.day(), theirs.weekday().to_monday_one_offset(), theirs.hour(), theirs.second()]
                    .map(i64::from)
            );
            prop_assert_eq!(parse_iso(&text), Some(Scalar::TimestampTz(seconds * 1_000_000)));
            prop_assert_eq!(format_timestamp(seconds, 1_000_000_000, "Z"), text);
        }
    }
}
