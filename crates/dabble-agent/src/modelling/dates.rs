//! Dates that a table keeps as text.

use jiff::fmt::strtime;
use jiff::tz::Offset;
use jiff::{Timestamp, civil};

/// Stands for ISO 8601, with or without a time and an offset. Other formats are strftime's.
pub(crate) const ISO: &str = "ISO 8601";
const DATES: [&str; 13] = [
    "%Y/%m/%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%b-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
];
const TIMES: [&str; 5] = ["", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p"];

pub(crate) enum Found {
    Nothing,
    Format(String),
    /// Day first and month first both fit.
    Ambiguous,
}

/// The format that every value fits, blanks aside.
pub(crate) fn detect<'a>(values: impl Iterator<Item = &'a str> + Clone) -> Found {
    let values = values.filter(|text| !text.trim().is_empty());
    let others = DATES
        .iter()
        .flat_map(|date| TIMES.map(|time| format!("{date}{time}")));
    let formats = std::iter::once(ISO.to_owned()).chain(others);
    let mut fitting =
        formats.filter(|format| values.clone().all(|text| parse(text, format).is_some()));
    let Some(first) = values.clone().next().and_then(|_| fitting.next()) else {
        return Found::Nothing;
    };
    let differs = |other: String| {
        values
            .clone()
            .any(|text| parse(text, &other) != parse(text, &first))
    };
    if fitting.any(differs) {
        Found::Ambiguous
    } else {
        Found::Format(first)
    }
}

/// Microseconds since 1970. A time with no offset is taken as UTC, as the sandbox takes it.
pub(crate) fn parse(text: &str, format: &str) -> Option<i64> {
    let text = text.trim();
    let civil = if format == ISO {
        // Eight bare digits are more often a code.
        text.get(4..)?.strip_prefix('-')?;
        if let Ok(moment) = text.parse::<Timestamp>() {
            return Some(moment.as_microsecond());
        }
        text.parse::<civil::DateTime>().ok()?
    } else {
        // A year of two digits could be of any century.
        strtime::parse(format, text)
            .ok()?
            .to_datetime()
            .ok()
            .filter(|moment| moment.year() >= 1000)?
    };
    Offset::UTC
        .to_timestamp(civil)
        .ok()
        .map(Timestamp::as_microsecond)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(values: &[&str]) -> String {
        match detect(values.iter().copied()) {
            Found::Nothing => "nothing".to_owned(),
            Found::Ambiguous => "ambiguous".to_owned(),
            Found::Format(format) => {
                Timestamp::from_microsecond(parse(values[0], &format).unwrap())
                    .unwrap()
                    .to_string()
            }
        }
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
