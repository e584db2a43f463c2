//! Dates, times and intervals as pg_dump writes them, and as scripts commonly do.

use dabble_core::value::calendar::{
    self, Clock, DAY_MICROS, INFINITE_DATE, INFINITE_TIMESTAMP, Interval,
};
use dabble_core::value::{Decimal, Scalar};
use jiff::tz::TimeZone;

use super::types::PgType;

/// The settings `DateStyle` and `TimeZone`.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Style {
    pub day_first: bool,
    /// `None` for a zone that we do not know.
    pub zone: Option<TimeZone>,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            day_first: false,
            zone: Some(TimeZone::UTC),
        }
    }
}

pub(super) fn zone_named(name: &str) -> Option<TimeZone> {
    match name.to_ascii_lowercase().as_str() {
        "utc" | "gmt" | "z" | "default" | "local" => Some(TimeZone::UTC),
        // Postgres has its own meanings for abbreviations and for numbers.
        _ if name.contains('/') => TimeZone::get(name).ok(),
        _ => None,
    }
}

/// A value of a date or time type. `None` for a spelling that we do not know, or a value out of range.
pub(super) fn moment(kind: &PgType, text: &str, style: &Style) -> Option<Scalar> {
    if let PgType::Time(digits) | PgType::TimeTz(digits) = *kind {
        let (clock, _) = clock_and_zone(text)?;
        let micros = round(clock.nanos, digits);
        return Some(match kind {
            PgType::Time(_) => Scalar::Time(micros),
            _ => Scalar::TimeTz {
                micros,
                offset_seconds: clock.offset_seconds?,
            },
        });
    }
    let Some((days, clock, zone)) = date_and_clock(text, style) else {
        return special(kind, text);
    };
    match *kind {
        PgType::Timestamp(digits) => {
            calendar::timestamp(days, round(clock.nanos, digits), 0).map(Scalar::Timestamp)
        }
        PgType::TimestampTz(digits) => {
            let micros = round(clock.nanos, digits);
            let offset = match clock.offset_seconds {
                Some(offset) => offset,
                None => offset_in(
                    zone.as_ref().or(style.zone.as_ref())?,
                    calendar::timestamp(days, micros, 0)?,
                )?,
            };
            calendar::timestamp(days, micros, offset).map(Scalar::TimestampTz)
        }
        _ => Some(Scalar::Date(days)),
    }
}

fn special(kind: &PgType, text: &str) -> Option<Scalar> {
    let sign = match text.to_ascii_lowercase().as_str() {
        "infinity" | "+infinity" => 1,
        "-infinity" => -1,
        "epoch" => 0,
        _ => return None,
    };
    Some(match kind {
        PgType::Timestamp(_) => Scalar::Timestamp(INFINITE_TIMESTAMP * i64::from(sign)),
        PgType::TimestampTz(_) => Scalar::TimestampTz(INFINITE_TIMESTAMP * i64::from(sign)),
        _ => Scalar::Date(INFINITE_DATE * sign),
    })
}

fn round(nanos: i64, digits: u32) -> i64 {
    if digits == 6 {
        return (nanos + 500) / 1000;
    }
    let unit = 10i64.pow(9 - digits);
    (nanos + unit / 2) / unit * (unit / 1000)
}

/// Where a local time happens twice or not at all, Postgres takes the later instant.
fn offset_in(zone: &TimeZone, local_micros: i64) -> Option<i32> {
    if *zone == TimeZone::UTC {
        return Some(0);
    }
    let local = TimeZone::UTC.to_datetime(jiff::Timestamp::from_microsecond(local_micros).ok()?);
    let instant = zone.to_ambiguous_timestamp(local).later().ok()?;
    i32::try_from((local_micros - instant.as_microsecond()) / 1_000_000).ok()
}

fn date_and_clock(text: &str, style: &Style) -> Option<(i32, Clock, Option<TimeZone>)> {
    let (days, rest) = match text.strip_suffix(" BC") {
        None => calendar::take_date(text).or_else(|| loose_date(text, style, false))?,
        Some(text) => loose_date(text, style, true)?,
    };
    if rest.is_empty() {
        return Some((days, Clock::default(), None));
    }
    let (clock, zone) = clock_and_zone(rest.strip_prefix([' ', 'T'])?.trim_ascii_start())?;
    Some((days, clock, zone))
}

fn clock_and_zone(text: &str) -> Option<(Clock, Option<TimeZone>)> {
    let (mut clock, rest) = calendar::take_clock(text)?;
    let mut zone = None;
    for word in rest.split_ascii_whitespace() {
        const HALF_DAY: i64 = DAY_MICROS * 500;
        match word.to_ascii_lowercase().as_str() {
            half @ ("am" | "pm") if clock.nanos < HALF_DAY / 12 * 13 => {
                clock.nanos = clock.nanos % HALF_DAY + if half == "pm" { HALF_DAY } else { 0 };
            }
            _ => match calendar::take_offset(word) {
                Some((offset, "")) => clock.offset_seconds = Some(offset),
                _ => zone = Some(zone_named(word)?),
            },
        }
    }
    Some((clock, zone))
}

/// `1962/2/18`, `19990108`, `1/8/1999`, `Jan 8, 1999`, `08-Jan-1999`, and years of more than four digits.
fn loose_date<'a>(text: &'a str, style: &Style, before_christ: bool) -> Option<(i32, &'a str)> {
    let mut numbers = Vec::new();
    let mut named_month = None;
    let mut rest = text;
    if let Some((packed, after)) = calendar::take_number(text, 8, 8) {
        (numbers, rest) = (
            vec![
                (packed / 10_000, 4),
                (packed / 100 % 100, 2),
                (packed % 100, 2),
            ],
            after,
        );
    }
    while numbers.len() + usize::from(named_month.is_some()) < 3 {
        rest = rest.trim_start_matches(['-', '/', '.', ' ', ',']);
        if let Some((number, after)) = calendar::take_number(rest, 1, 7) {
            numbers.push((number, rest.len() - after.len()));
            rest = after;
        } else {
            let (word, after) = rest.split_at(
                rest.find(|c: char| !c.is_ascii_alphabetic())
                    .unwrap_or(rest.len()),
            );
            (named_month, rest) = (
                Some(calendar::month_named(word).filter(|_| named_month.is_none())?),
                after,
            );
        }
    }
    let ((year, digits), month, day) = match (&numbers[..], named_month) {
        (&[year @ (_, 3..), (day, _)], Some(month)) | (&[(day, _), year], Some(month)) => {
            (year, month, day)
        }
        (&[year @ (_, 3..), (month, _), (day, _)], None) => (year, month, day),
        (&[(day, _), (month, _), year], None) if style.day_first => (year, month, day),
        (&[(month, _), (day, _), year], None) => (year, month, day),
        _ => return None,
    };
    let year = match (year, digits) {
        _ if before_christ => 1 - year,
        (..70, ..=2) => year + 2000,
        (_, ..=2) => year + 1900,
        _ => year,
    };
    Some((calendar::days_since_epoch(year, month, day)?, rest))
}

/// `1 year 2 mons -3 days +04:05:06`, `1.5 hours ago` or `P1Y2DT3H`.
pub(super) fn interval(text: &str) -> Option<Interval> {
    let text = text.to_ascii_lowercase();
    let (text, sign) = text
        .strip_suffix(" ago")
        .map_or((&*text, 1), |text| (text, -1));
    let (mut rest, is_iso) = text
        .strip_prefix('p')
        .map_or((text.trim_start_matches('@'), false), |rest| (rest, true));
    let mut parts = [0i128; 3];
    let mut in_time = !is_iso;
    while let remaining @ [_, ..] = rest.trim_ascii_start().as_bytes() {
        rest = rest.trim_ascii_start();
        if is_iso && remaining[0] == b't' {
            (rest, in_time) = (&rest[1..], true);
            continue;
        }
        let (number, after) = rest.split_at(
            rest.find(|c: char| !"+-.:0123456789".contains(c))
                .unwrap_or(rest.len()),
        );
        if number.contains(':') {
            (parts[2], rest) = (parts[2].checked_add(clock_micros(number)?)?, after);
            continue;
        }
        let after = after.trim_ascii_start();
        let letters = after
            .bytes()
            .take_while(u8::is_ascii_alphabetic)
            .count()
            .min(if is_iso { 1 } else { 20 });
        let (part, size) = unit(if !in_time && after.starts_with('m') {
            "mon"
        } else {
            &after[..letters]
        })?;
        let amount = Decimal::parse(number)?;
        let scaled = amount.unscaled.checked_mul(size)?;
        let divisor = 10i128.pow(amount.scale.into());
        // Postgres spills a fraction of a month or a day into the smaller parts; those stay text here.
        parts[part] =
            parts[part].checked_add((scaled % divisor == 0).then_some(scaled / divisor)?)?;
        rest = &after[letters..];
    }
    let [months, days, micros] = parts.map(|part| part.saturating_mul(sign));
    let interval = Interval {
        months: months.try_into().ok()?,
        days: days.try_into().ok()?,
        micros: micros.try_into().ok()?,
    };
    (!text.is_empty()).then_some(interval)
}

/// Which of months, days and microseconds a unit counts, and how many of them it is.
fn unit(word: &str) -> Option<(usize, i128)> {
    Some(
        match if matches!(word, "s" | "ms" | "us") {
            word
        } else {
            word.trim_end_matches('s')
        } {
            "century" | "centurie" => (0, 1200),
            "decade" => (0, 120),
            "y" | "yr" | "year" => (0, 12),
            "mon" | "month" => (0, 1),
            "w" | "week" => (1, 7),
            "d" | "day" => (1, 1),
            "h" | "hr" | "hour" => (2, 3_600_000_000),
            "m" | "min" | "minute" => (2, 60_000_000),
            "s" | "sec" | "second" => (2, 1_000_000),
            "ms" | "msec" | "millisecond" => (2, 1000),
            "us" | "usec" | "microsecond" => (2, 1),
            _ => return None,
        },
    )
}

fn clock_micros(text: &str) -> Option<i128> {
    let mut fields = text.trim_start_matches(['+', '-']).split(':');
    let (hours, minutes): (u64, u8) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    let seconds = fields.next().map_or(Some(0), |seconds| {
        Decimal::parse(seconds)?.round(6).at_scale(6)
    })?;
    let micros =
        ((i128::from(hours) * 60 + i128::from(minutes)) * 60_000_000).checked_add(seconds)?;
    fields.next().is_none().then_some(if text.starts_with('-') {
        -micros
    } else {
        micros
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(kind: PgType, text: &str) -> Option<String> {
        moment(&kind, text, &Style::default()).map(Scalar::spell)
    }

    #[test]
    fn dates_in_the_spellings_of_scripts() {
        for text in [
            "1999-01-08",
            "1999/1/8",
            "19990108",
            "1/8/1999",
            "January 8, 1999",
            "08-Jan-99",
            "1999-01-08 23:59",
        ] {
            assert_eq!(
                read(PgType::Date, text).as_deref(),
                Some("1999-01-08"),
                "{text}"
            );
        }
        assert_eq!(
            read(PgType::Date, "0044-03-15 BC").unwrap(),
            "-000043-03-15"
        );
        assert_eq!(read(PgType::Date, "13/13/1999"), None);
    }

    #[test]
    fn timestamps_round_and_shift_as_in_postgres() {
        assert_eq!(
            read(PgType::Timestamp(0), "2020-01-01 11:59:59.5 PM").unwrap(),
            "2020-01-02T00:00:00"
        );
        assert_eq!(
            read(PgType::Timestamp(6), "2020-01-01 10:00:00+05").unwrap(),
            "2020-01-01T10:00:00"
        );
        assert_eq!(
            read(PgType::TimestampTz(6), "1900-01-01 00:00:00+00:57:44").unwrap(),
            "1899-12-31T23:02:16Z"
        );
    }

    #[test]
    fn intervals() {
        let read = |text| interval(text).map(|interval| interval.to_string());
        assert_eq!(
            read("-1 years -2 mons +3 days -100:05:06.5").unwrap(),
            "P-1Y-2M3DT-100H-5M-6.5S"
        );
        assert_eq!(read("@ 1.5 hours ago").unwrap(), "PT-1H-30M");
        assert_eq!(read("P1Y2M3DT4H5M6S").unwrap(), "P1Y2M3DT4H5M6S");
        assert_eq!(
            [read("1.5 days"), read("infinity"), read("")],
            [None, None, None]
        );
    }
}
