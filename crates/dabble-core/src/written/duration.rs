//! Lengths of time, as spreadsheets, pandas, Python, Go and ISO 8601 write them.

const SECOND: i64 = 1_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// Reads `26:30:00`, `1 days 02:30:00`, `1 day, 2:30:00`, `PT26H30M` and `1h 30m`. `26:30` has two readings, and so none.
pub fn duration_micros(text: &str) -> Option<i64> {
    if !text.ends_with(|c: char| c.is_ascii_digit() || "HMShmsn".contains(c)) {
        return None;
    }
    if let Some((days, rest)) = text.split_once(" day") {
        // The sign belongs to the days alone: pandas writes an hour ago as `-1 days +23:00:00`.
        let rest = rest.trim_start_matches(['s', ',', ' ']);
        let time = match rest.trim_start_matches('+') {
            "" => return None,
            rest => signed(rest, clock)?,
        };
        return days
            .parse::<i64>()
            .ok()?
            .checked_mul(DAY)?
            .checked_add(time);
    }
    signed(text, |text| {
        clock(text)
            .or_else(|| iso(text))
            .or_else(|| with_units(text))
    })
}

fn signed(text: &str, read: impl Fn(&str) -> Option<i64>) -> Option<i64> {
    match text.strip_prefix('-') {
        Some(unsigned) => read(unsigned).map(|micros| -micros),
        None => read(text),
    }
}

fn clock(text: &str) -> Option<i64> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':')?;
    let below_sixty = |text: &str| {
        matches!(
            text.as_bytes(),
            [b'0'..=b'5', b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9', b'.', ..]
        )
    };
    if hours.contains('.') || minutes.len() != 2 || !below_sixty(minutes) || !below_sixty(seconds) {
        return None;
    }
    amount(hours, HOUR)?.checked_add(amount(minutes, MINUTE)? + amount(seconds, SECOND)?)
}

/// Only with a time part, since `P1D` may as well be a code.
fn iso(text: &str) -> Option<i64> {
    let (days, time) = text.strip_prefix('P')?.split_once('T')?;
    let days = match days.trim_start_matches("0Y0M") {
        "" => 0,
        days => amount(days.strip_suffix('D')?, DAY)?,
    };
    let (time, _) = sum_of_parts(time, &[("H", HOUR), ("M", MINUTE), ("S", SECOND)])?;
    days.checked_add(time)
}

/// Only with several parts, since `5m` may be metres or millions, and `90s` a decade.
fn with_units(text: &str) -> Option<i64> {
    let units = [
        ("d", DAY),
        ("h", HOUR),
        ("min", MINUTE),
        ("m", MINUTE),
        ("s", SECOND),
    ];
    let (micros, parts) = sum_of_parts(text, &units)?;
    (parts > 1).then_some(micros)
}

/// Adds up amounts that come in the order of `units`. Also returns how many there were.
fn sum_of_parts(mut text: &str, units: &[(&str, i64)]) -> Option<(i64, usize)> {
    let mut sum = 0i64;
    let mut parts = 0;
    for (name, unit) in units {
        let length = text
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len());
        if let Some(rest) = text[length..].strip_prefix(name) {
            sum = sum.checked_add(amount(&text[..length], *unit)?)?;
            parts += 1;
            text = rest.trim_start_matches(' ');
        }
    }
    (text.is_empty() && parts > 0).then_some((sum, parts))
}

/// `None` unless it is a whole number of microseconds.
fn amount(text: &str, unit: i64) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = fraction.trim_end_matches('0');
    let digits = format!("{whole}{fraction}");
    if whole.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let scaled = digits.parse::<i128>().ok()?.checked_mul(unit.into())?;
    let scale = 10i128.checked_pow(fraction.len() as u32)?;
    (scaled % scale == 0).then(|| (scaled / scale).try_into().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_length() {
        for (text, seconds) in [
            ("26:30:00", 95_400.0),
            ("-0:00:01.5", -1.5),
            ("1 days 02:30:00", 95_400.0),
            ("2 days, 0:00:01", 172_801.0),
            ("-1 days +23:00:00", -3_600.0),
            ("P1DT2H30M", 95_400.0),
            ("PT0.25S", 0.25),
            ("1h 30m", 5_400.0),
            ("2m3.5s", 123.5),
        ] {
            assert_eq!(
                duration_micros(text),
                Some((seconds * 1e6) as i64),
                "{text}"
            );
        }
        for text in [
            "26:30",
            "1:61:00",
            "1:2:3",
            "PT",
            "P1D",
            "P1MT1H",
            "5m",
            "3 days",
            "0:00:00.0000001",
            "9999999999999:00:00",
        ] {
            assert_eq!(duration_micros(text), None, "{text}");
        }
    }
}
