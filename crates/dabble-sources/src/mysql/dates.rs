//! Dates and times, in all the ways that MySQL takes them.

use dabble_core::value::Scalar;
use dabble_core::value::calendar::{self, DAY_MICROS, days_since_epoch, take_number, take_offset};
use jiff::tz::TimeZone;

pub(super) const SECOND_MICROS: i64 = 1_000_000;
/// A year of two digits is in the 1900s from here on.
const FIRST_OLD_YEAR: i64 = 70;

#[derive(Debug, PartialEq)]
pub(super) enum Moment {
    /// `0000-00-00`, which stands for none.
    Zero,
    At {
        /// As the calendar and the clock show it.
        micros: i64,
        offset_seconds: Option<i32>,
    },
}

/// `None` also for what MySQL may store and no calendar has, such as `2020-05-00`.
#[inline]
pub(super) fn moment(text: &str) -> Option<Moment> {
    let micros = match calendar::parse_iso(text) {
        Some(Scalar::Date(days)) => i64::from(days) * DAY_MICROS,
        Some(Scalar::Timestamp(micros)) => micros,
        _ => return relaxed(text.trim_ascii()),
    };
    Some(Moment::At {
        micros,
        offset_seconds: None,
    })
}

/// Any punctuation may stand between the parts, or none.
fn relaxed(text: &str) -> Option<Moment> {
    if text.bytes().all(|byte| b"0-:. ".contains(&byte)) && !text.is_empty() {
        return Some(Moment::Zero);
    }
    let leading = text.bytes().take_while(u8::is_ascii_digit).count();
    let (year, mut rest) = match leading {
        4 | 8 | 14 => take_number(text, 4, 4)?,
        2 | 6 | 12 => take_number(text, 2, 2).map(|(year, rest)| (whole_year(year), rest))?,
        _ => return None,
    };
    // Or `02/01/2009` would be the 20th of January 2002, at nine.
    let is_punctuated = leading <= 4;
    let mut parts = [0; 5];
    for part in &mut parts {
        let next = rest.strip_prefix(|c: char| c.is_ascii_punctuation() || c == ' ' || c == 'T');
        let digits = if is_punctuated {
            next
        } else {
            next.or(Some(rest))
        };
        let Some((number, after)) = digits.and_then(|digits| take_number(digits, 1, 2)) else {
            break;
        };
        (*part, rest) = (number, after);
    }
    let [month, day, hour @ ..24, minute @ ..60, second @ ..60] = parts else {
        return None;
    };
    let (fraction, rest) = take_fraction(rest)?;
    let offset_seconds = match take_offset(rest) {
        Some((offset, "")) => Some(offset),
        _ if rest.is_empty() => None,
        _ => return None,
    };
    let time = ((hour * 60 + minute) * 60 + second) * SECOND_MICROS + fraction;
    Some(Moment::At {
        micros: i64::from(days_since_epoch(year, month, day)?) * DAY_MICROS + time,
        offset_seconds,
    })
}

pub(super) fn whole_year(year: i64) -> i64 {
    match year {
        ..FIRST_OLD_YEAR => 2000 + year,
        FIRST_OLD_YEAR..100 => 1900 + year,
        _ => year,
    }
}

/// `[-][D ]H:MM[:SS][.fraction]` or `HHMMSS`, in microseconds.
pub(super) fn duration(text: &str) -> Option<i64> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (days, text) = match text.split_once(' ') {
        Some((days, rest)) => (i64::from(days.parse::<u8>().ok()?), rest),
        None => (0, text),
    };
    let (first, rest) = take_number(text, 1, 7)?;
    let (hours, minutes, seconds, rest) = match rest.strip_prefix(':') {
        Some(rest) => {
            let (minutes, rest) = take_number(rest, 1, 2)?;
            let (seconds, rest) = rest
                .strip_prefix(':')
                .map_or(Some((0, rest)), |rest| take_number(rest, 1, 2))?;
            (first, minutes, seconds, rest)
        }
        None if days > 0 => (first, 0, 0, rest),
        None => (first / 10_000, first / 100 % 100, first % 100, rest),
    };
    let (fraction, "") = take_fraction(rest)? else {
        return None;
    };
    let whole = ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
    (minutes < 60 && seconds < 60).then_some(sign * (whole * SECOND_MICROS + fraction))
}

/// In microseconds, rounded.
fn take_fraction(text: &str) -> Option<(i64, &str)> {
    let Some(digits) = text.strip_prefix('.') else {
        return Some((0, text));
    };
    let (number, rest) = take_number(digits, 1, 9)?;
    let nanos = number * 10i64.pow(9 - (digits.len() - rest.len()) as u32);
    Some(((nanos + 500) / 1000, rest))
}

/// To the `digits` of a second that a column keeps.
#[inline]
pub(super) fn rounded(micros: i64, digits: u8) -> i64 {
    if micros % SECOND_MICROS == 0 {
        return micros;
    }
    let unit = 10i64.pow(6 - u32::from(digits));
    (micros + unit / 2).div_euclid(unit) * unit
}

/// The moment at which the clocks of a zone show `micros`.
#[inline]
pub(super) fn from_local(micros: i64, zone: Option<&TimeZone>) -> Option<i64> {
    let Some(zone) = zone else {
        return Some(micros);
    };
    if let Ok(offset) = zone.to_fixed_offset() {
        return Some(micros - offset_micros(offset.seconds()));
    }
    let shown = TimeZone::UTC.to_datetime(jiff::Timestamp::from_microsecond(micros).ok()?);
    Some(zone.to_timestamp(shown).ok()?.as_microsecond())
}

/// What the clocks of a zone show at a moment.
pub(super) fn to_local(micros: i64, zone: Option<&TimeZone>) -> Option<i64> {
    let Some(zone) = zone else {
        return Some(micros);
    };
    Some(
        micros
            + offset_micros(
                zone.to_offset(jiff::Timestamp::from_microsecond(micros).ok()?)
                    .seconds(),
            ),
    )
}

pub(super) fn offset_micros(seconds: i32) -> i64 {
    i64::from(seconds) * SECOND_MICROS
}

/// What `STR_TO_DATE` gives, for the usual formats.
pub(super) fn by_format(text: &str, format: &str) -> Option<String> {
    let mut pieces = format.split('%');
    let mut ours = pieces.next()?.to_owned();
    for piece in pieces {
        let (letter, after) = piece.split_at_checked(1)?;
        ours += match letter {
            "Y" => "%Y",
            "m" | "c" => "%m",
            "d" | "e" => "%d",
            "b" => "%b",
            "M" => "%B",
            "H" | "k" => "%H",
            "i" => "%M",
            "s" | "S" => "%S",
            "T" => "%H:%M:%S",
            _ => return None,
        };
        ours += after;
    }
    let parsed = jiff::civil::DateTime::strptime(ours, text).ok()?;
    // MySQL would add a century.
    (parsed.year() >= 100).then(|| parsed.strftime("%Y-%m-%d %H:%M:%S").to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_may_be_written_in_many_ways() {
        let expected = moment("2009-01-02 03:04:00");
        for text in [
            "2009/1/2 3:4",
            "09.01.02T03:04:00",
            "20090102030400",
            "090102030400",
        ] {
            assert_eq!(moment(text), expected, "{text}");
        }
        assert_eq!(moment("0000-00-00 00:00:00.000"), Some(Moment::Zero));
        for text in [
            "",
            "2020-05-00",
            "2021-02-29",
            "2020-01-01 25:00",
            "02/01/2009",
        ] {
            assert_eq!(moment(text), None, "{text}");
        }
    }

    #[test]
    fn a_time_may_be_long_or_negative() {
        for (text, seconds) in [
            ("838:59:59", 3_020_399),
            ("-01:30", -5400),
            ("1 02", 93_600),
            ("1112", 672),
        ] {
            assert_eq!(duration(text), Some(seconds * SECOND_MICROS), "{text}");
        }
        assert_eq!(duration("00:00:00.25"), Some(250_000));
        assert_eq!(duration("10:61"), None);
    }
}
