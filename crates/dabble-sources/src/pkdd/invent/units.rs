//! Dates, money and partners, each printed as CSV has it.

use std::fmt::{self, Display};

use super::random::Random;

/// The data covers 1993 to 1998.
pub(super) const MONTHS: i64 = 72;

/// Money is counted in hellers.
pub(super) const CROWN: i64 = 100;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Date {
    /// Counted from January 1993.
    pub month: i64,
    pub day: i64,
}

/// Money, or any other number with two decimals.
pub(super) struct Hundredths(pub i64);

/// An account at another bank.
#[derive(Clone, Copy)]
pub(super) struct Partner {
    bank: &'static str,
    number: i64,
}

impl Date {
    pub fn any_in(month: i64, random: &mut Random) -> Self {
        Self {
            month,
            day: random.between(1, days_in(month)),
        }
    }
}

fn year_of(month: i64) -> i64 {
    1993 + month.div_euclid(12)
}

pub(super) fn days_in(month: i64) -> i64 {
    match month.rem_euclid(12) + 1 {
        2 => 28 + i64::from(year_of(month) % 4 == 0),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// Rounded down to a multiple of `crowns`, and at least that.
pub(super) fn in_steps(amount: i64, crowns: i64) -> i64 {
    (amount / (crowns * CROWN)).max(1) * crowns * CROWN
}

impl Partner {
    pub fn new(random: &mut Random) -> Self {
        const BANKS: [&str; 13] = [
            "AB", "CD", "EF", "GH", "IJ", "KL", "MN", "OP", "QR", "ST", "UV", "WX", "YZ",
        ];
        Self {
            bank: BANKS[random.between(0, 12) as usize],
            number: random.between(1_000_000, 99_999_999),
        }
    }
}

impl Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}-{:02}-{:02}",
            year_of(self.month),
            self.month.rem_euclid(12) + 1,
            self.day
        )
    }
}

impl Display for Hundredths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let size = self.0.abs();
        write!(f, "{sign}{}.{:02}", size / 100, size % 100)
    }
}

impl Display for Partner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.bank, self.number)
    }
}
