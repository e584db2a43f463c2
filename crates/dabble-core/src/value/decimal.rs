use std::fmt;

/// An exact number of at most 38 digits: `unscaled / 10^scale`.
// Packed, so that an i128's alignment does not double the size of every buffered cell.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(Rust, packed(2))]
pub struct Decimal {
    pub unscaled: i128,
    pub scale: u8,
}

impl Decimal {
    pub const DIGITS: u8 = 38;

    /// Reads `-12.50` or `1.2e3`. `None` for any other text, and for what 38 digits cannot hold.
    pub fn parse(text: &str) -> Option<Self> {
        let (negative, unsigned) = match text.as_bytes() {
            [b'-', rest @ ..] => (true, rest),
            [b'+', rest @ ..] => (false, rest),
            all => (false, all),
        };
        // Zeros are held back, so that a long run of them at the end need not overflow.
        let mut unscaled = 0i128;
        let mut zeros = 0i64;
        let mut scale = 0i64;
        let mut in_fraction = false;
        let mut any_digit = false;
        for (index, &byte) in unsigned.iter().enumerate() {
            match byte {
                b'0' => zeros += 1,
                b'1'..=b'9' => {
                    unscaled = shift(unscaled, zeros + 1)?.checked_add(i128::from(byte - b'0'))?;
                    zeros = 0;
                }
                b'.' if !in_fraction => {
                    in_fraction = true;
                    continue;
                }
                b'e' | b'E' => {
                    scale -= i64::from(
                        str::from_utf8(&unsigned[index + 1..])
                            .ok()?
                            .parse::<i32>()
                            .ok()?,
                    );
                    break;
                }
                _ => return None,
            }
            any_digit = true;
            scale += i64::from(in_fraction);
        }
        if !any_digit {
            return None;
        }
        let signed = if negative { -unscaled } else { unscaled };
        let with_scale = |kept: i64| {
            let value = Self {
                unscaled: shift(signed, zeros - scale + kept)?,
                scale: u8::try_from(kept).ok()?,
            };
            (value.scale <= Self::DIGITS && value.digits() <= Self::DIGITS).then_some(value)
        };
        with_scale(scale.max(0)).or_else(|| with_scale((scale - zeros).max(0)))
    }

    #[inline(always)]
    fn digits(self) -> u8 {
        let magnitude = self.unscaled.unsigned_abs();
        match u64::try_from(magnitude) {
            Ok(small) => small.checked_ilog10(),
            Err(_) => magnitude.checked_ilog10(),
        }
        .map_or(0, |log| log as u8 + 1)
    }

    /// Digits before the point.
    #[inline(always)]
    pub fn whole_digits(self) -> u8 {
        self.digits().saturating_sub(self.scale)
    }

    /// The unscaled value at a scale that is at least this one's.
    pub fn at_scale(self, scale: u8) -> Option<i128> {
        shift(self.unscaled, i64::from(scale) - i64::from(self.scale))
    }

    /// Rounds half away from zero to `scale` digits after the point (before it, if negative).
    pub fn round(self, scale: i32) -> Self {
        let Ok(dropped @ 1..) = u32::try_from(i32::from(self.scale) - scale) else {
            return self;
        };
        let rounded = 10i128.checked_pow(dropped).map_or(0, |unit| {
            let up = (self.unscaled % unit).abs() >= unit / 2;
            self.unscaled / unit + if up { self.unscaled.signum() } else { 0 }
        });
        let unscaled = shift(rounded, i64::from(-scale).max(0)).unwrap_or(0);
        Self {
            unscaled,
            scale: scale.max(0) as u8,
        }
    }

    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        // Both operands are exact here, so the one division rounds correctly.
        if self.unscaled.unsigned_abs() < 1 << 53 && self.scale <= 22 {
            return self.unscaled as i64 as f64 / FLOAT_POWERS[usize::from(self.scale)];
        }
        self.to_f64_by_text()
    }

    fn to_f64_by_text(self) -> f64 {
        self.to_string().parse().unwrap_or(f64::NAN)
    }

    /// Whether a DOUBLE would show the same number again.
    #[inline(always)]
    pub fn survives_as_double(self) -> bool {
        self.digits() <= 15 || self.round_trips()
    }

    fn round_trips(self) -> bool {
        Self::parse(&format!("{:e}", self.to_f64()))
            .is_some_and(|back| back.at_scale(self.scale) == Some(self.unscaled))
    }
}

const POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// Those that a float holds exactly.
const FLOAT_POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

fn shift(value: i128, places: i64) -> Option<i128> {
    match (value, places) {
        (0, _) | (_, 0) => Some(value),
        // Spares the slow overflow check where none can happen.
        (_, 1..=18) if i64::try_from(value).is_ok() => Some(value * POWERS[places as usize]),
        _ => value.checked_mul(*POWERS.get(usize::try_from(places).ok()?)?),
    }
}

impl From<i64> for Decimal {
    fn from(value: i64) -> Self {
        Self {
            unscaled: value.into(),
            scale: 0,
        }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = usize::from(self.scale);
        let digits = format!("{:01$}", self.unscaled.unsigned_abs(), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let sign = if self.unscaled < 0 { "-" } else { "" };
        write!(
            f,
            "{sign}{whole}{}{fraction}",
            if scale == 0 { "" } else { "." }
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> Option<String> {
        Decimal::parse(text).map(|value| value.to_string())
    }

    #[test]
    fn spellings() {
        for (text, value) in [
            ("1.50", "1.50"),
            ("-.5", "-0.5"),
            ("1.2e3", "1200"),
            ("12E-3", "0.012"),
            ("0e999", "0"),
        ] {
            assert_eq!(read(text).as_deref(), Some(value));
        }
        assert_eq!(
            read(&format!("1.5{}", "0".repeat(60))).as_deref(),
            Some("1.5")
        );
        for text in [
            "",
            "-",
            ".",
            "1.2.3",
            "e5",
            "1e",
            "1e39",
            "1e-39",
            "NaN",
            &"9".repeat(39),
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn rounds_half_away_from_zero() {
        let round = |text, scale| Decimal::parse(text).unwrap().round(scale).to_string();
        assert_eq!(
            [
                round("1.005", 2),
                round("-2.5", 0),
                round("1.4", 3),
                round("1250", -2)
            ],
            ["1.01", "-3", "1.4", "1300"]
        );
    }

    #[test]
    fn knows_what_a_double_would_round() {
        let survives = |text| Decimal::parse(text).unwrap().survives_as_double();
        assert!(
            survives("0.30000000000000004")
                && survives("9007199254740992")
                && survives("1.500000000000000000")
        );
        assert!(!survives("9007199254740993") && !survives("0.12345678901234567891"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn round_trips(unscaled in -(10i128.pow(38) - 1)..10i128.pow(38), cut in 0u32..38, scale in 0u8..=38) {
            let value = Decimal { unscaled: unscaled / 10i128.pow(cut), scale };
            prop_assert_eq!(Decimal::parse(&value.to_string()), Some(value));
            prop_assert_eq!(value.to_f64(), value.to_string().parse::<f64>().unwrap());
        }
    }
}
