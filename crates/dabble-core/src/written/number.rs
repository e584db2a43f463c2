//! Numbers with decimal commas, thousands marks, and currency or percent signs.

use crate::value::{Decimal, Scalar};

/// What stands between the whole part and the fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

/// A number's parts, before it is known what its points and commas mean.
#[derive(Debug, Clone, Copy)]
pub struct WrittenNumber<'a> {
    negative: bool,
    digits: &'a str,
    /// A currency or `%`, or empty.
    pub unit: &'static str,
    /// It is written as programs write numbers, if its point is a decimal point.
    pub plain: bool,
    /// A leading zero, or the plus of a telephone number, says that it is no quantity.
    pub is_code: bool,
    simple: Option<Simple>,
}

/// A few digits with at most one mark among them, as nearly all numbers are. They are read in one pass.
#[derive(Debug, Clone, Copy)]
struct Simple {
    /// Without the mark and the sign.
    digits: i64,
    /// With the number of digits after it.
    mark: Option<(Mark, u8)>,
}

/// An `i64` holds this many digits.
const SIMPLE_BYTES: usize = 18;

pub const UNITS: &[&str] = &[
    "%", "US$", "R$", "$", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "₪", "₫", "₱", "₦", "฿", "Kč",
    "zł", "kr.", "kr", "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "CZK", "PLN",
    "SEK", "NOK", "DKK", "BRL",
];

/// Marks that only ever group thousands.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

impl<'a> WrittenNumber<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::simple(text).or_else(|| Self::any(text))
    }

    /// Reads only such as `12`, `-1.5` and `1,50`, which can be nothing but numbers.
    #[inline(always)]
    pub fn simple(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        if !(1..=SIMPLE_BYTES).contains(&unsigned.len()) {
            return None;
        }
        let mut simple = Simple {
            digits: 0,
            mark: None,
        };
        for (at, byte) in unsigned.bytes().enumerate() {
            let after = (unsigned.len() - at - 1) as u8;
            match byte {
                b'0'..=b'9' => simple.digits = simple.digits * 10 + i64::from(byte - b'0'),
                _ if at == 0 || after == 0 || simple.mark.is_some() => return None,
                b'.' => simple.mark = Some((Mark::Point, after)),
                b',' => simple.mark = Some((Mark::Comma, after)),
                _ => return None,
            }
        }
        Some(Self {
            negative: unsigned.len() < text.len(),
            digits: unsigned,
            unit: "",
            plain: !matches!(simple.mark, Some((Mark::Comma, _))),
            is_code: has_leading_zero(unsigned),
            simple: Some(simple),
        })
    }

    fn any(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (negative, digits, unit) = if is_digits(unsigned) {
            (unsigned.len() < text.len(), unsigned, "")
        } else {
            strip_sign_and_unit(text)?
        };
        let bare = digits.len() == unsigned.len();
        let is_plain = |byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
        let plain = bare && (digits.bytes().all(is_plain) || is_infinity(digits));
        let is_phone = text.starts_with('+') && digits.len() >= 8 && !digits.contains(['.', ',']);
        let is_code = is_phone || has_leading_zero(digits);
        Some(Self {
            negative,
            digits,
            unit,
            plain,
            is_code,
            simple: None,
        })
    }

    pub fn has_a_reading(&self) -> bool {
        self.value(Mark::Point)
            .or_else(|| self.value(Mark::Comma))
            .is_some()
    }

    /// Whether its value does not depend on the decimal mark.
    #[inline(always)]
    pub fn is_unmarked(&self) -> bool {
        match self.simple {
            Some(simple) => simple.mark.is_none(),
            None => !self.digits.contains(['.', ',']),
        }
    }

    #[inline(always)]
    pub fn is_grouped(&self, mark: Mark) -> bool {
        match self.simple {
            Some(simple) => simple.mark.is_some_and(|(written, _)| written != mark),
            None => {
                !(self.plain && mark == Mark::Point)
                    && (self.digits.contains(SPACERS) || self.digits.contains(mark.thousands()))
            }
        }
    }

    /// Whether it is a zero with a minus, as only a float has.
    #[inline(always)]
    pub fn is_negative_zero(&self) -> bool {
        self.negative
            && self.plain
            && self.digits.starts_with("0.")
            && self.digits[2..].bytes().all(|byte| byte == b'0')
    }

    #[inline(always)]
    pub fn value(&self, mark: Mark) -> Option<Scalar> {
        let Some(simple) = self.simple else {
            return self.any_value(mark);
        };
        let signed = if self.negative {
            -simple.digits
        } else {
            simple.digits
        };
        match simple.mark {
            None => Some(Scalar::Int(signed)),
            Some((written, scale)) if written == mark => Some(Scalar::Decimal(Decimal {
                unscaled: signed.into(),
                scale,
            })),
            Some((_, 3))
                if self.digits.len() <= "999,999".len() && !self.digits.starts_with('0') =>
            {
                Some(Scalar::Int(signed))
            }
            Some(_) => None,
        }
    }

    fn any_value(&self, mark: Mark) -> Option<Scalar> {
        if !self.negative && self.plain && mark == Mark::Point {
            return any_exact_number(self.digits);
        }
        let (mantissa, exponent) = self
            .digits
            .split_at(self.digits.find(['e', 'E']).unwrap_or(self.digits.len()));
        let (whole, fraction) = mantissa
            .split_once(mark.decimal())
            .map_or((mantissa, None), |(w, f)| (w, Some(f)));
        let mut number = String::with_capacity(self.digits.len() + 1);
        number.extend(self.negative.then_some('-'));
        match whole.chars().find(|c| !c.is_ascii_digit()) {
            None => number.push_str(whole),
            Some(_) if is_infinity(whole) => number.push_str(whole),
            Some(spacer) if spacer == mark.thousands() || SPACERS.contains(&spacer) => {
                number.extend(is_grouping(whole, spacer).then(|| whole.split(spacer))?);
            }
            Some(_) => return None,
        }
        if let Some(fraction) = fraction {
            number.extend([".", fraction]);
        }
        number.push_str(exponent);
        any_exact_number(&number)
    }
}

impl Mark {
    pub const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    fn decimal(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    fn thousands(self) -> char {
        if self == Self::Point { ',' } else { '.' }
    }
}

/// The value of a number as programs write it. `None` if no numeric type holds it exactly.
#[inline(always)]
pub fn exact_number(text: &str) -> Option<Scalar> {
    match WrittenNumber::simple(text) {
        Some(number) if number.plain => number.value(Mark::Point),
        _ => any_exact_number(text),
    }
}

fn any_exact_number(text: &str) -> Option<Scalar> {
    if let Ok(integer) = text.parse() {
        return Some(Scalar::Int(integer));
    }
    Decimal::parse(text).map(Scalar::Decimal).or_else(|| {
        let float: f64 = fast_float2::parse(text).ok()?;
        let significant = |text: &str| {
            let digits = text
                .chars()
                .take_while(|c| !matches!(c, 'e' | 'E'))
                .filter(char::is_ascii_digit);
            digits.collect::<String>().trim_matches('0').to_owned()
        };
        let survives = if float.is_infinite() {
            is_infinity(text.trim_start_matches('-'))
        } else {
            !float.is_nan() && significant(text) == significant(&format!("{float:e}"))
        };
        survives.then_some(Scalar::Float(float))
    })
}

fn has_leading_zero(digits: &str) -> bool {
    matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..])
}

fn is_infinity(text: &str) -> bool {
    text.eq_ignore_ascii_case("inf") || text.eq_ignore_ascii_case("infinity")
}

fn is_digits(text: &str) -> bool {
    let is_edge = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    let bytes = text.as_bytes();
    (bytes.first().is_some_and(is_edge) && bytes.last().is_some_and(u8::is_ascii_digit))
        || is_infinity(text)
}

/// Takes the sign and the unit off `-$5`, `$-5`, `($5)`, `5 €` or `5.00-`.
fn strip_sign_and_unit(text: &str) -> Option<(bool, &str, &'static str)> {
    let mut rest = text;
    let mut sign = None;
    let mut unit = "";
    while !is_digits(rest) {
        let bracketed = rest
            .strip_prefix('(')
            .and_then(|inner| inner.strip_suffix(')'));
        let minus = bracketed
            .or_else(|| rest.strip_suffix('-'))
            .or_else(|| rest.strip_prefix(['-', '−']))
            .map(|rest| (rest, true));
        if let Some((inner, negative)) = minus.or_else(|| Some((rest.strip_prefix('+')?, false))) {
            if sign.replace(negative).is_some() {
                return None;
            }
            rest = inner;
        } else if unit.is_empty() {
            (unit, rest) = UNITS.iter().find_map(|unit| {
                // INR001 and CAD12 are codes.
                let glued = |rest: &&str| {
                    unit.ends_with(char::is_alphabetic) && !rest.starts_with(char::is_whitespace)
                };
                let after = rest.strip_prefix(unit).filter(|rest| !glued(rest));
                Some((*unit, after.or_else(|| rest.strip_suffix(unit))?.trim()))
            })?;
        } else {
            return None;
        }
    }
    Some((sign == Some(true), rest, unit))
}

/// Groups of three, or India's groups of two before the last three.
fn is_grouping(whole: &str, spacer: char) -> bool {
    let groups: Vec<_> = whole.split(spacer).collect();
    let [first, middle @ .., last] = &groups[..] else {
        return false;
    };
    let all_of = |length| middle.iter().all(|group| group.len() == length);
    groups
        .iter()
        .all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        && !first.starts_with('0')
        && (1..=3).contains(&first.len())
        && last.len() == 3
        && (all_of(3) || (spacer == ',' && first.len() < 3 && all_of(2)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, ..crate::seeded() })]

        #[test]
        fn a_simple_number_is_read_as_any_other(text in "-?[0019]{1,9}([.,][0019]{1,4}|[.,][0019]{1,8})?") {
            let facts = |number: WrittenNumber<'_>| {
                let readings = Mark::BOTH.map(|mark| number.value(mark).map(|value| (value.spell(), number.is_grouped(mark))));
                (readings, number.plain, number.is_code, number.is_unmarked())
            };
            prop_assert_eq!(WrittenNumber::simple(&text).map(facts), WrittenNumber::any(&text).map(facts));
        }
    }

    #[test]
    fn each_spelling_has_its_readings() {
        for (text, point, comma) in [
            ("12", "12", "12"),
            ("1,234", "1234", "1.234"),
            ("0,123", "", "0.123"),
            ("1.234,50 €", "", "1234.50"),
            ("($1,234.50)", "-1234.50", ""),
            ("$-5", "-5", "-5"),
            ("12,50-", "", "-12.50"),
            ("5-", "-5", "-5"),
            ("−1\u{a0}234,5", "", "-1234.5"),
            ("1'234.5", "1234.5", ""),
            ("12,34,567", "1234567", ""),
            ("1,5E-03", "", "0.0015"),
            ("1.5e300", "1.5e300", ""),
            ("-inf", "-Infinity", "-Infinity"),
            ("1e999", "", ""),
            ("1e-999", "", ""),
            ("1,23,4", "", ""),
            ("1.2.3", "", ""),
            ("12-34", "", ""),
            ("--5", "", ""),
            ("CAD12", "", ""),
        ] {
            let read = |mark| {
                WrittenNumber::parse(text)
                    .and_then(|n| n.value(mark))
                    .map(Scalar::spell)
                    .unwrap_or_default()
            };
            assert_eq!(Mark::BOTH.map(read), [point, comma], "{text}");
        }
    }
}
