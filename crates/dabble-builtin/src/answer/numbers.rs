//! Numbers as people write them.

pub(super) use dabble_sandbox::number_for_people as number;
use serde_json::Value;

pub(super) fn movement(growth: &Value) -> String {
    match growth.as_f64().unwrap_or_default() {
        0.0 => "did not change".to_owned(),
        growth => format!(
            "{} by {}",
            if growth > 0.0 { "rose" } else { "fell" },
            percent(growth.abs())
        ),
    }
}

/// Never rounded to 0% or 100% unless it is that.
pub(super) fn percent(value: f64) -> String {
    let is_near = |end: f64| value != end && (value - end).abs() < 0.05;
    if is_near(0.0) || is_near(100.0) {
        format!("{}%", (value * 1e4).round() / 1e4)
    } else {
        format!("{}%", (value * 10.0).round() / 10.0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_are_written_for_people() {
        let written = [
            json!(1_299_375.699_999_999_7),
            json!(-12_000),
            json!(0.1 + 0.2),
            json!(0.000_123_45),
            json!(2500.0),
        ]
        .map(|cell| number(&cell));
        assert_eq!(
            written,
            ["1,299,375.70", "-12,000", "0.3", "0.000123", "2,500"]
        );
        assert_eq!(
            [12.345, 0.004, 99.99, 100.0].map(percent),
            ["12.3%", "0.004%", "99.99%", "100%"]
        );
    }
}
