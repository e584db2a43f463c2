//! Cells as people and models read them, where programs get every digit.

use std::borrow::Cow;

use dabble_core::Column;
use dabble_core::text::thousands;
use dabble_core::value::spell_float;
use serde_json::Value;

/// A DOUBLE holds any decimal of this many digits, so a spelling that is no longer may be just what was written.
const RELIABLE_DIGITS: usize = 15;
/// Pairs of digits rounded to, and digits that must then be left. The error of a long sum reaches the 13th.
const ROUNDINGS: [(usize, usize); 2] = [(12, 9), (15, 13)];

/// The cell without the noise of binary arithmetic: 1299375.7 for a DOUBLE of 1299375.6999999997.
pub fn for_reading<'a>(cell: &'a Value, column: &Column) -> Cow<'a, Value> {
    let tidied = cell
        .as_f64()
        .filter(|_| column.data_type.is_float())
        .and_then(without_noise)
        .and_then(|number| spell_float(number).parse().ok());
    tidied.map_or(Cow::Borrowed(cell), |number| {
        Cow::Owned(Value::Number(number))
    })
}

/// With thousands marks, and two decimals; or three significant digits where it is less than 1.
pub fn number_for_people(cell: &Value) -> String {
    let value = cell.as_f64().unwrap_or_default();
    let sign = if value < 0.0 { "-" } else { "" };
    match cell.as_i64() {
        Some(whole) => format!("{sign}{}", thousands(whole.unsigned_abs())),
        None if value.abs() >= 1e15 => cell.to_string(),
        None if value.abs() < 1.0 => format!("{value:.2e}")
            .parse::<f64>()
            .unwrap_or(value)
            .to_string(),
        None => {
            let cents = (value.abs() * 100.0).round() as u64;
            let fraction = if value.fract() == 0.0 {
                String::new()
            } else {
                format!(".{:02}", cents % 100)
            };
            format!("{sign}{}{fraction}", thousands(cents / 100))
        }
    }
}

/// `None` unless the number is a much shorter one, but for its last digits.
fn without_noise(number: f64) -> Option<f64> {
    if digits(number) <= RELIABLE_DIGITS {
        return None;
    }
    ROUNDINGS.iter().find_map(|&(kept, most)| {
        let rounded: f64 = format!("{number:.*e}", kept - 1).parse().ok()?;
        // In a large amount, the last digits are the cents.
        let keeps_cents = (rounded - number).abs() < 0.0005;
        (digits(rounded) <= most && keeps_cents).then_some(rounded)
    })
}

fn digits(number: f64) -> usize {
    let spelled = format!("{number:e}");
    let mantissa = spelled.split('e').next().unwrap_or_default();
    mantissa.bytes().filter(u8::is_ascii_digit).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_goes_and_real_digits_stay() {
        let read = |spelled: &str, data_type: &str| {
            let cell = Value::Number(spelled.parse().unwrap());
            for_reading(&cell, &Column::new("c", data_type)).to_string()
        };
        for (noisy, tidy) in [
            ("1299375.6999999997", "1299375.7"),
            ("-1299375.700000013", "-1299375.7"),
            ("0.30000000000000004", "0.3"),
            ("12345678901.229998", "12345678901.23"),
        ] {
            assert_eq!(read(noisy, "DOUBLE"), tidy);
            assert_eq!(read(noisy, "DECIMAL(38,17)"), noisy);
        }
        for exact in [
            "0.3333333333333333",
            "1.00000000000001",
            "10000000000000.25",
        ] {
            assert_eq!(read(exact, "DOUBLE"), exact);
        }
    }
}
