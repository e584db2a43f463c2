//! The periods of a project's fiscal year: `FY2025`, `Q1 FY25`, `last fiscal quarter`. A period that is not called
//! fiscal is the calendar's.

use std::fmt;

use dabble_core::knowledge::FiscalYear;
use dabble_core::value::calendar::{days_since_epoch, year_month_day};

use crate::periods::{Period, Unit};
use crate::words::{Token, is_among};

const FISCAL: &str = "fiscal financial";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FiscalName {
    year: i64,
    /// From 0.
    quarter: Option<i64>,
}

impl FiscalName {
    pub fn unit(self) -> Unit {
        self.quarter.map_or(Unit::Year, |_| Unit::Quarter)
    }
}

impl fmt::Display for FiscalName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FY{}", self.year)?;
        self.quarter
            .map_or(Ok(()), |index| write!(f, " Q{}", index + 1))
    }
}

/// The period that `tokens` start with, and how many of them it takes.
pub(crate) fn period(tokens: &[Token], today: i32, fiscal: FiscalYear) -> Option<(Period, usize)> {
    let words: Vec<_> = tokens
        .iter()
        .take_while(|token| !token.is_quoted)
        .map(|token| token.word.as_str())
        .collect();
    let start_of = |year: i64| {
        days_since_epoch(
            year - fiscal.years_ahead(),
            fiscal.month.into(),
            fiscal.day.into(),
        )
    };
    let this_year = year_month_day(today.into()).0;
    let current = (this_year - 1..=this_year + 1)
        .rfind(|year| start_of(*year).is_some_and(|start| start <= today))?;
    let quarter = |word: &str| {
        Some(
            word.strip_prefix('q')?
                .parse::<i64>()
                .ok()
                .filter(|number| (1..=4).contains(number))?
                - 1,
        )
    };
    let quarter_of = |year: i64, index: i64| {
        let name = FiscalName {
            year: year + index.div_euclid(4),
            quarter: Some(index.rem_euclid(4)),
        };
        months_from(start_of(year)?, 3 * index, name)
    };
    let whole = |year: i64| {
        months_from(
            start_of(year)?,
            0,
            FiscalName {
                year,
                quarter: None,
            },
        )
    };

    match words[..] {
        [which, kind, "quarter", ..] if is_among(kind, FISCAL) => {
            let index = (0..4).find(|index| {
                quarter_of(current, *index).is_some_and(|quarter| today <= quarter.last)
            })?;
            Some((quarter_of(current, index + step(which)?)?, 3))
        }
        [kind, "ytd", ..] if is_among(kind, FISCAL) => {
            Some((Period::days(whole(current)?.first, today), 2))
        }
        [kind, "year", "to", "date", ..] if is_among(kind, FISCAL) => {
            Some((Period::days(whole(current)?.first, today), 4))
        }
        [kind, word, number, ..]
            if is_among(kind, FISCAL)
                && let Some(index) = quarter(word)
                && let Some(year) = numbered(number) =>
        {
            Some((quarter_of(year, index)?, 3))
        }
        [word, link, ..] if let Some(index) = quarter(word) => {
            let start = 1 + usize::from(is_among(link, "of in"));
            let (year, length) = year(&words[start..], current)?;
            Some((quarter_of(year, index)?, start + length))
        }
        _ => {
            let (year, length) = year(&words, current)?;
            match words.get(length).and_then(|word| quarter(word)) {
                Some(index) => Some((quarter_of(year, index)?, length + 1)),
                None => Some((whole(year)?, length)),
            }
        }
    }
}

/// The fiscal year or quarter before this one.
pub(crate) fn before(period: Period) -> Option<Period> {
    let FiscalName { year, quarter } = period.fiscal?;
    let (months, year, quarter) = match quarter {
        None => (12, year - 1, None),
        Some(0) => (3, year - 1, Some(3)),
        Some(index) => (3, year, Some(index - 1)),
    };
    months_from(period.first, -months, FiscalName { year, quarter })
}

/// The number in a fiscal year's name, and how many words say it.
fn year(words: &[&str], current: i64) -> Option<(i64, usize)> {
    match *words {
        [which, kind, "year", ..] if is_among(kind, FISCAL) => Some((current + step(which)?, 3)),
        [which, "fy", ..] if let Some(step) = step(which) => Some((current + step, 2)),
        [kind, "year", number, ..] if is_among(kind, FISCAL) => Some((numbered(number)?, 3)),
        ["fy" | "fiscal", number, ..] => Some((numbered(number)?, 2)),
        [word, ..] => Some((numbered(word.strip_prefix("fy")?)?, 1)),
        [] => None,
    }
}

fn step(word: &str) -> Option<i64> {
    match word {
        "this" | "current" => Some(0),
        "last" => Some(-1),
        "next" => Some(1),
        _ => None,
    }
}

fn numbered(digits: &str) -> Option<i64> {
    match (digits.len(), digits.parse::<u16>().ok()?) {
        (2, short) => Some(2000 + i64::from(short)),
        (_, year) => (1900..=2200).contains(&year).then_some(year.into()),
    }
}

/// The year or quarter that starts `skipped` months after a day. `None` where a month lacks that day.
fn months_from(day: i32, skipped: i64, name: FiscalName) -> Option<Period> {
    let count = if name.quarter.is_some() { 3 } else { 12 };
    let (year, month, day) = year_month_day(day.into());
    let after = |months: i64| {
        let index = month - 1 + months;
        days_since_epoch(year + index.div_euclid(12), index.rem_euclid(12) + 1, day)
    };
    Some(Period {
        fiscal: Some(name),
        ..Period::days(after(skipped)?, after(skipped + count)? - 1)
    })
}

#[cfg(test)]
mod tests {
    use dabble_core::value::calendar::format_date;

    use super::*;
    use crate::words::tokens;

    #[test]
    fn fiscal_periods_follow_the_start_and_the_naming() {
        let today = days_since_epoch(2025, 5, 2).unwrap();
        let read = |text, month, day, is_named_by_start| {
            let fiscal = FiscalYear {
                month,
                day,
                is_named_by_start,
            };
            let (found, length) = period(&tokens(text), today, fiscal)?;
            (length == tokens(text).len()).then(|| {
                format!(
                    "{} to {}",
                    format_date(found.first),
                    format_date(found.last)
                )
            })
        };
        for (text, expected) in [
            ("FY2025", "2024-04-01 to 2025-03-31"),
            ("fiscal year 25", "2024-04-01 to 2025-03-31"),
            ("last fiscal year", "2024-04-01 to 2025-03-31"),
            ("Q1 of FY25", "2024-04-01 to 2024-06-30"),
            ("FY 2025 Q4", "2025-01-01 to 2025-03-31"),
            ("last fiscal quarter", "2025-01-01 to 2025-03-31"),
            ("fiscal year to date", "2025-04-01 to 2025-05-02"),
        ] {
            assert_eq!(read(text, 4, 1, false).as_deref(), Some(expected), "{text}");
        }
        assert_eq!(
            read("FY2025", 4, 6, true).unwrap(),
            "2025-04-06 to 2026-04-05"
        );
        assert_eq!(
            read("FY2025", 1, 1, false).unwrap(),
            "2025-01-01 to 2025-12-31"
        );
        assert_eq!(read("Q1 2025", 4, 1, false), None);
    }
}
