//! The spans of days that a question names: `March 2024`, `Q1`, `last month`.

use std::fmt;

use dabble_core::value::Scalar;
use dabble_core::value::calendar::{
    MONTHS, days_since_epoch, format_date, is_whole_month, month_named, year_month_day,
};
use dabble_core::written::{Order, WrittenDate};

use crate::fiscal::{self, FiscalName};
use crate::words::{self, Token, singular};

/// In tokens.
const LONGEST_DATE: usize = 4;
/// Stands in until a period's year is known.
const ANY_YEAR: i64 = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unit {
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

/// The days from `first` to `last`, both included, counted from 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Period {
    pub first: i32,
    pub last: i32,
    /// As in a bare `Q1` or `March`.
    pub lacks_year: bool,
    pub fiscal: Option<FiscalName>,
}

impl Unit {
    const ALL: [Self; 5] = [
        Self::Day,
        Self::Week,
        Self::Month,
        Self::Quarter,
        Self::Year,
    ];

    /// In English and in SQL.
    pub fn name(self) -> &'static str {
        ["day", "week", "month", "quarter", "year"][self as usize]
    }

    pub fn named(word: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|unit| unit.name() == singular(word))
    }
}

impl Period {
    pub fn days(first: i32, last: i32) -> Self {
        Self {
            first,
            last,
            lacks_year: false,
            fiscal: None,
        }
    }

    /// `count` months from the start of a month, which may be past the year's end or before its start.
    fn months(year: i64, month: i64, count: i64) -> Option<Self> {
        let start = |month: i64| {
            days_since_epoch(
                year + (month - 1).div_euclid(12),
                (month - 1).rem_euclid(12) + 1,
                1,
            )
        };
        Some(Self::days(start(month)?, start(month + count)? - 1))
    }

    /// The whole year that a number could name.
    pub fn year(number: &str) -> Option<Self> {
        Self::months(
            number
                .parse()
                .ok()
                .filter(|year| (1000..=2200).contains(year))?,
            1,
            12,
        )
    }

    /// The unit that holds `day`. Weeks start on Monday.
    pub fn around(day: i32, unit: Unit) -> Option<Self> {
        let (year, month, _) = year_month_day(day.into());
        let monday = day - (day + 3).rem_euclid(7);
        match unit {
            Unit::Day => Some(Self::days(day, day)),
            Unit::Week => Some(Self::days(monday, monday + 6)),
            Unit::Month => Self::months(year, month, 1),
            Unit::Quarter => Self::months(year, month - (month - 1) % 3, 3),
            Unit::Year => Self::months(year, 1, 12),
        }
    }

    /// The unit that it is exactly one of.
    pub fn unit(self) -> Option<Unit> {
        let is_one = |unit: &Unit| {
            Self::around(self.first, *unit) == Some(Self::days(self.first, self.last))
        };
        Unit::ALL.into_iter().find(is_one)
    }

    /// The largest unit that it is made of whole.
    pub fn made_of(self) -> Unit {
        let fits = |unit: &Unit| {
            Self::around(self.first, *unit).is_some_and(|start| start.first == self.first)
                && Self::around(self.last, *unit).is_some_and(|end| end.last == self.last)
        };
        [Unit::Year, Unit::Month]
            .into_iter()
            .find(fits)
            .unwrap_or(Unit::Day)
    }

    /// The day, week, month, quarter or year before this one.
    pub fn previous(self) -> Option<Self> {
        match self.unit() {
            Some(unit) if self.fiscal.is_none() => Self::around(self.first - 1, unit),
            _ => fiscal::before(self),
        }
    }

    pub fn first_year(self) -> i64 {
        year_month_day(self.first.into()).0
    }

    /// The same whole months of another year.
    pub fn in_year(self, year: i64) -> Option<Self> {
        let (first_year, first, day) = year_month_day(self.first.into());
        let (last_year, last, _) = year_month_day(self.last.into());
        Self::months(
            year,
            first,
            (last_year - first_year) * 12 + last - first + 1,
        )
        .filter(|_| day == 1)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month, _) = year_month_day(self.first.into());
        if let Some(name) = self.fiscal {
            return name.fmt(f);
        }
        match self.unit() {
            Some(Unit::Year) => write!(f, "{year}"),
            Some(Unit::Quarter) => write!(f, "Q{} {year}", (month + 2) / 3),
            Some(Unit::Month) => write!(f, "{} {year}", MONTHS[month as usize - 1]),
            Some(Unit::Day) => f.write_str(&format_date(self.first)),
            Some(Unit::Week) | None => write!(
                f,
                "{} to {}",
                format_date(self.first),
                format_date(self.last)
            ),
        }
    }
}

/// The period that `tokens` start with, and how many of them it takes. A year alone is left to be a number.
pub(crate) fn period(tokens: &[Token], today: i32) -> Option<(Period, usize)> {
    let unquoted = &tokens[..tokens.iter().take_while(|token| !token.is_quoted).count()];
    let words: Vec<_> = unquoted.iter().map(|token| token.word.as_str()).collect();
    let found = [
        date(&words),
        part_of_year(unquoted, &words, today),
        relative(unquoted, &words, today),
    ];
    found
        .into_iter()
        .flatten()
        .max_by_key(|(_, length)| *length)
}

/// `2014-03-01`, `2014-03`, `March 1, 2014` or `1 March 2014`.
fn date(words: &[&str]) -> Option<(Period, usize)> {
    (1..=words.len().min(LONGEST_DATE))
        .rev()
        .find_map(|length| {
            let words = &words[..length];
            let is_word = |word: &str| word.starts_with(char::is_alphanumeric);
            let has_year = words
                .iter()
                .any(|word| word.get(..4).and_then(Period::year).is_some());
            let is_cut_month = |word: &&str| month_named(word).is_some() && month(word).is_none();
            if !has_year
                || words.iter().any(is_cut_month)
                || !is_word(words[0])
                || !is_word(words[length - 1])
            {
                return None;
            }
            let text = words.join(" ");
            let period = match day(&text) {
                Some(day) => Period::days(day, day),
                None => Period::around(day(&format!("{text}-01"))?, Unit::Month)?,
            };
            Some((period, length))
        })
}

/// `None` for a date that could be read in two ways.
fn day(text: &str) -> Option<i32> {
    let written =
        WrittenDate::parse(text).filter(|date| !date.needs_order() && !date.has_short_year())?;
    match written.value(Order::Ymd)? {
        Scalar::Date(day) => Some(day),
        _ => None,
    }
}

/// A load reads any start of a month's name, but in a question `Marc` is a person.
fn month(word: &str) -> Option<i64> {
    month_named(word).filter(|_| word.len() == 3 || word == "sept" || is_whole_month(word))
}

/// `March`, `Q1`, `H2` or `first quarter`, with a year before or after it, or with none.
fn part_of_year(tokens: &[Token], words: &[&str], today: i32) -> Option<(Period, usize)> {
    let year_before = words.first().and_then(|word| Period::year(word));
    let start = usize::from(year_before.is_some());
    let nth = |word: &str| {
        ["first 1st", "second 2nd", "third 3rd", "fourth 4th"]
            .iter()
            .position(|names| names.split(' ').any(|name| name == word))
    };
    let numbered = |word: &str, letter: char| {
        word.strip_prefix(letter)?
            .parse::<usize>()
            .ok()?
            .checked_sub(1)
    };
    let (index, months, length) = match words[start..] {
        [word, "quarter", ..] if let Some(index) = nth(word) => (index, 3, 2),
        [word, "half", ..] if let Some(index) = nth(word) => (index, 6, 2),
        [word, ..] if let Some(index) = numbered(word, 'q') => (index, 3, 1),
        [word, ..] if let Some(index) = numbered(word, 'h') => (index, 6, 1),
        [word, ..] => (month(word)? as usize - 1, 1, 1),
        [] => return None,
    };
    let first_month =
        Some(index.checked_mul(months)? as i64 + 1).filter(|month| (1..=12).contains(month))?;
    let end = start + length;
    let link = usize::from(
        words
            .get(end)
            .is_some_and(|word| ["of", "in"].contains(word)),
    );
    let year_after = words
        .get(end + link)
        .and_then(|word| Some((Period::year(word)?, 1)));
    let year_after =
        year_after.or_else(|| relative(tokens.get(end + link..)?, words.get(end + link..)?, today));
    let (year, length) = match (
        year_before,
        year_after.filter(|(year, _)| year.unit() == Some(Unit::Year)),
    ) {
        (Some(year), _) => (Some(year), end),
        (None, Some((year, length))) => (Some(year), end + link + length),
        (None, None) if words[0] == "may" && !tokens[0].is_proper => return None,
        (None, None) => (None, end),
    };
    let period = Period::months(
        year.map_or(ANY_YEAR, Period::first_year),
        first_month,
        months as i64,
    )?;
    Some((
        Period {
            lacks_year: year.is_none(),
            ..period
        },
        length,
    ))
}

/// `last month` is the whole month before this one, and `last 3 months` ends today.
fn relative(tokens: &[Token], words: &[&str], today: i32) -> Option<(Period, usize)> {
    let this_year = || {
        Some(Period::days(
            Period::around(today, Unit::Year)?.first,
            today,
        ))
    };
    match words {
        ["today", ..] => Some((Period::days(today, today), 1)),
        ["yesterday", ..] => Some((Period::days(today - 1, today - 1), 1)),
        ["ytd", ..] => Some((this_year()?, 1)),
        ["year", "to", "date", ..] => Some((this_year()?, 3)),
        ["last" | "past", _, unit, ..] if let Some((count, 1)) = words::number(&tokens[1..]) => {
            Some((
                ending_today(
                    count.parse().ok().filter(|count| *count > 0)?,
                    Unit::named(unit)?,
                    today,
                )?,
                3,
            ))
        }
        [which, unit, ..] if !unit.ends_with('s') => {
            let this = Period::around(today, Unit::named(unit)?)?;
            let period = match *which {
                "this" | "current" => this,
                "last" => this.previous()?,
                "next" => Period::around(this.last + 1, this.unit()?)?,
                "past" => ending_today(1, this.unit()?, today)?,
                _ => return None,
            };
            Some((period, 2))
        }
        _ => None,
    }
}

fn ending_today(count: u16, unit: Unit, today: i32) -> Option<Period> {
    let months = match unit {
        Unit::Day => return Some(Period::days(today - i32::from(count) + 1, today)),
        Unit::Week => return Some(Period::days(today - 7 * i32::from(count) + 1, today)),
        Unit::Month => 1,
        Unit::Quarter => 3,
        Unit::Year => 12,
    };
    let (year, month, day) = year_month_day(today.into());
    let start = Period::months(year, month - months * i64::from(count), 1)?;
    Some(Period::days(
        (start.first + day as i32).min(start.last + 1),
        today,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_read_as_people_write_them() {
        let today = days_since_epoch(2025, 1, 31).unwrap();
        let read = |text| {
            period(&words::tokens(text), today)
                .map(|(period, length)| format!("{period} in {length}"))
        };
        for (text, expected) in [
            ("February 2024, or", "February 2024 in 2"),
            ("March 3rd, 2014", "2014-03-03 in 4"),
            ("2023-12", "December 2023 in 1"),
            ("Q4 of 2024", "Q4 2024 in 3"),
            ("2024 q2", "Q2 2024 in 2"),
            ("first half of last year", "2024-01-01 to 2024-06-30 in 5"),
            ("last month", "December 2024 in 2"),
            ("last quarter", "Q4 2024 in 2"),
            ("last week", "2025-01-20 to 2025-01-26 in 2"),
            ("last 7 days", "2025-01-25 to 2025-01-31 in 3"),
            ("past 2 months", "2024-12-01 to 2025-01-31 in 3"),
        ] {
            assert_eq!(read(text).as_deref(), Some(expected));
        }
        for text in ["03.04.2021", "Marc 2024", "2014", "may", "Q5", "last name"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
