//! Whether the text of a column's numbers or dates follows from their values. If it does, a column that turns out to be
//! text need not be read again.

use dabble_core::value::{Decimal, Scalar};

/// The days of the years 1 to 9999, which DuckDB spells as ISO 8601 does.
const PLAIN_DAYS: std::ops::RangeInclusive<i32> = -719_162..=2_932_896;

#[derive(Debug, Clone, Copy)]
pub(super) struct Spellings {
    /// One has a plus, a leading zero, a unit or the like.
    has_unusual: bool,
    fewest_decimals: u8,
    /// The most decimals of a number whose last one is a zero.
    most_padded: u8,
}

impl Default for Spellings {
    fn default() -> Self {
        Self {
            has_unusual: false,
            fewest_decimals: u8::MAX,
            most_padded: 0,
        }
    }
}

impl Spellings {
    #[inline(always)]
    pub fn add(&mut self, scalar: Scalar, text: &str) {
        if self.has_unusual {
            return;
        }
        let text = text.as_bytes();
        match scalar {
            Scalar::Int(value) => self.add_number(value < 0, 0, text),
            Scalar::Decimal(Decimal { unscaled, scale }) => {
                self.add_number(unscaled < 0, scale, text);
            }
            Scalar::Date(days) => {
                self.has_unusual = !PLAIN_DAYS.contains(&days)
                    || !matches!(
                        text,
                        [
                            b'0'..=b'9',
                            _,
                            _,
                            b'0'..=b'9',
                            b'-',
                            _,
                            b'0'..=b'9',
                            b'-',
                            _,
                            b'0'..=b'9'
                        ]
                    );
            }
            _ => self.has_unusual = true,
        }
    }

    /// For a value that the source stores in binary, and that [`Scalar::spell`] spells.
    #[inline(always)]
    pub fn add_stored(&mut self, scalar: Scalar) {
        match scalar {
            Scalar::Int(_) => self.fewest_decimals = 0,
            _ => self.has_unusual = true,
        }
    }

    #[inline]
    fn add_number(&mut self, is_negative: bool, decimals: u8, text: &[u8]) {
        let unsigned = text.strip_prefix(b"-").filter(|_| is_negative);
        let digits = unsigned.unwrap_or(text);
        let whole = digits.iter().take_while(|byte| byte.is_ascii_digit());
        let (whole, rest) = digits.split_at(whole.count());
        let is_fraction = match rest {
            [] => decimals == 0,
            [b'.', fraction @ ..] => {
                fraction.len() == usize::from(decimals)
                    && fraction.iter().all(u8::is_ascii_digit)
                    && decimals > 0
            }
            _ => false,
        };
        self.has_unusual = !is_fraction || matches!(whole, [] | [b'0', _, ..]);
        self.fewest_decimals = self.fewest_decimals.min(decimals);
        if digits.ends_with(b"0") {
            self.most_padded = self.most_padded.max(decimals);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.has_unusual |= other.has_unusual;
        self.fewest_decimals = self.fewest_decimals.min(other.fewest_decimals);
        self.most_padded = self.most_padded.max(other.most_padded);
    }

    /// Whether DuckDB spells each integer or date as the source did.
    pub fn are_canonical(self) -> bool {
        !self.has_unusual
    }

    /// SQL that spells each number as the source did, if that filled all up to the same number of decimals.
    pub fn of_double(self, column: &str, most_decimals: u8) -> Option<String> {
        let fewest = self.fewest_decimals;
        (!self.has_unusual && self.most_padded <= fewest).then(|| {
            let padded = format!("printf('%.{most_decimals}f', {column})");
            format!(r"rtrim(regexp_replace({padded}, '(\.\d{{{fewest}}}\d*?)0*$', '\1'), '.')")
        })
    }
}
