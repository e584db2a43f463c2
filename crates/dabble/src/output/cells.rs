//! Values and headings as the reader of a report or of the page expects them.

use dabble_core::text::{count, thousands};
use dabble_core::value::calendar::MONTHS;
use dabble_core::words::heading;
use dabble_core::words::{is_among, split_name};
use dabble_core::{Column, DataType};
use dabble_sandbox::{Rows, as_text, for_reading};
use serde_json::Value;

pub const NO_VALUE: &str = "–";
/// Those of a float are two, unless small values need more to show three digits.
const MAX_DECIMALS: usize = 8;
const SIGNIFICANT_DIGITS: i32 = 3;
/// A DECIMAL with more places got them from a division, or from a float that was written out in full.
const MAX_SCALE: u8 = 8;

/// How all the cells of one column are written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Style {
    Number { decimals: usize },
    Month,
    Date,
    Time,
    Duration,
    AsItIs,
}

/// A result as text.
pub struct Grid {
    pub headings: Vec<String>,
    pub is_number: Vec<bool>,
    pub rows: Vec<Vec<String>>,
    /// Says so if there are no rows, or more than are here.
    pub remark: Option<String>,
}

impl Grid {
    pub fn of(result: &Rows) -> Self {
        let styles =
            Vec::from_iter((0..result.columns.len()).map(|at| Style::of_column(result, at)));
        let row = |row: &Vec<Value>| {
            row.iter()
                .zip(&styles)
                .map(|(cell, style)| style.show(cell))
                .collect()
        };
        let shown = thousands(result.rows.len() as u64);
        Self {
            headings: result
                .columns
                .iter()
                .map(|column| heading(&column.name))
                .collect(),
            is_number: styles
                .iter()
                .map(|style| matches!(style, Style::Number { .. }))
                .collect(),
            rows: result.rows.iter().map(row).collect(),
            remark: match result.total {
                0 => Some("No rows.".to_owned()),
                all => result
                    .is_cut()
                    .then(|| format!("The first {shown} of {}.", count(all, "row"))),
            },
        }
    }

    /// About how many characters wide it is, once headings and long texts have wrapped.
    pub fn width(&self) -> usize {
        const WRAPPED: usize = 22;
        const PADDING: usize = 3;
        let column = |(at, heading): (usize, &String)| {
            let cells = self
                .rows
                .iter()
                .map(|row| row[at].as_str())
                .chain(heading.split(' '));
            cells
                .map(|cell| cell.chars().count())
                .max()
                .unwrap_or(0)
                .min(WRAPPED)
                + PADDING
        };
        self.headings.iter().enumerate().map(column).sum()
    }
}

impl Style {
    pub fn of_column(result: &Rows, at: usize) -> Self {
        Self::of(&result.columns[at], result.rows.iter().map(|row| &row[at]))
    }

    /// The same, as Excel's number format.
    pub fn pattern(self) -> Option<String> {
        match self {
            Self::Number { decimals: 0 } => Some("#,##0".to_owned()),
            Self::Number { decimals } => Some(format!("#,##0.{}", "0".repeat(decimals))),
            Self::Month => Some("mmmm yyyy".to_owned()),
            Self::Date => Some("yyyy-mm-dd".to_owned()),
            Self::Time | Self::Duration | Self::AsItIs => None,
        }
    }

    fn of<'a>(column: &Column, cells: impl Iterator<Item = &'a Value> + Clone) -> Self {
        let name = split_name(&column.name);
        let texts = || cells.clone().filter_map(Value::as_str);
        if column.is_number()
            && !(column.holds_labels()
                && cells
                    .clone()
                    .all(|cell| cell.is_i64() || cell.is_u64() || cell.is_null()))
        {
            let is_percent = column.name.contains('%')
                || name
                    .iter()
                    .any(|word| is_among(word, "pct percent percentage"));
            let numbers: Vec<_> = cells
                .filter_map(|cell| for_reading(cell, column).as_f64())
                .collect();
            Self::Number {
                decimals: decimals(&column.data_type, &numbers, is_percent),
            }
        } else if column.is_duration() {
            Self::Duration
        } else if !column.is_moment() {
            Self::AsItIs
        } else if texts().any(|text| day_of(text).is_none()) {
            Self::Time
        } else if name.iter().any(|word| word == "month")
            && texts().filter_map(day_of).all(|(.., day)| day == 1)
        {
            Self::Month
        } else {
            Self::Date
        }
    }

    pub fn show(self, cell: &Value) -> String {
        let Some(text) = as_text(cell) else {
            return NO_VALUE.to_owned();
        };
        match (self, day_of(&text)) {
            // Such as a p-value, which is not 0.
            (
                Self::Number {
                    decimals: MAX_DECIMALS,
                },
                _,
            ) if let Some(tiny) = cell
                .as_f64()
                .filter(|size| *size != 0.0 && size.abs() < 0.1f64.powi(MAX_DECIMALS as i32)) =>
            {
                format!("{tiny:.2e}")
            }
            (Self::Number { decimals }, _) if cell.is_number() => number(&text, decimals),
            (Self::Month, Some((year, month, _))) => format!("{month} {year}"),
            (Self::Date, Some((year, month, day))) => format!("{day} {month:.3} {year}"),
            (Self::Time, _)
                if let Ok(time) = text.trim_end_matches('Z').parse::<jiff::civil::DateTime>() =>
            {
                let seconds = if time.second() == 0 { "" } else { ":%S" };
                let zone = if text.ends_with('Z') { " UTC" } else { "" };
                time.strftime(&format!("%-d %b %Y, %H:%M{seconds}{zone}"))
                    .to_string()
            }
            (Self::Duration, _) if let Ok(span) = text.parse::<jiff::Span>() => format!("{span:#}"),
            _ if cell.is_boolean() => if *cell == true { "yes" } else { "no" }.to_owned(),
            _ => text,
        }
    }
}

fn decimals(data_type: &DataType, numbers: &[f64], is_percent: bool) -> usize {
    let largest = numbers
        .iter()
        .fold(0.0, |largest: f64, number| largest.max(number.abs()));
    let is_exact = |decimals: &usize| {
        numbers
            .iter()
            .all(|number| format!("{number:.decimals$}").parse() == Ok(*number))
    };
    let usual = if is_percent { 1 } else { 2 };
    match data_type {
        DataType::Decimal {
            scale: scale @ ..=MAX_SCALE,
            ..
        } => usize::from(*scale),
        _ if is_exact(&0) => 0,
        _ if largest >= 1.0 => usual,
        _ => {
            let needed = (SIGNIFICANT_DIGITS - 1 - largest.log10().floor() as i32) as usize;
            (usual..needed.min(MAX_DECIMALS))
                .find(is_exact)
                .unwrap_or(needed.min(MAX_DECIMALS))
        }
    }
}

/// Rounds the digits themselves, half away from zero, since an exact number may have more than a float holds.
fn number(spelled: &str, decimals: usize) -> String {
    let plain = match spelled.parse::<f64>() {
        Ok(number) if spelled.contains(['e', 'E']) && number.abs() < 1e21 => number.to_string(),
        _ if spelled.contains(['e', 'E']) => return spelled.to_owned(),
        _ => spelled.to_owned(),
    };
    let (whole, fraction) = plain
        .trim_start_matches('-')
        .split_once('.')
        .unwrap_or((plain.trim_start_matches('-'), ""));
    let fraction = format!("{fraction:0<0$}", decimals + 1);
    let Ok(kept) = format!("{whole}{}", &fraction[..decimals]).parse::<u128>() else {
        return plain;
    };
    let kept = kept.saturating_add(u128::from(fraction.as_bytes()[decimals] >= b'5'));
    let digits = format!("{kept:00$}", decimals + 1);
    let (whole, fraction) = digits.split_at(digits.len() - decimals);
    let groups: Vec<_> = whole
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    let sign = if plain.starts_with('-') && kept > 0 {
        "-"
    } else {
        ""
    };
    format!(
        "{sign}{}{}{fraction}",
        groups.join(","),
        if decimals > 0 { "." } else { "" }
    )
}

/// The year, month and day of a date, or of a time at midnight.
fn day_of(text: &str) -> Option<(i16, &'static str, i8)> {
    let date = text.trim_end_matches('Z').trim_end_matches("T00:00:00");
    let date: jiff::civil::Date = Some(date)
        .filter(|date| date.len() == "2025-01-31".len())?
        .parse()
        .ok()?;
    Some((date.year(), MONTHS[date.month() as usize - 1], date.day()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_written_in_one_way() {
        for (name, data_type, cells, expected) in [
            (
                "revenue",
                "DOUBLE",
                "[1520.5, -0.001, 999999.995, null]",
                "1,520.50|0.00|1,000,000.00|–",
            ),
            ("revenue", "DOUBLE", "[1200.0, 3]", "1,200|3"),
            (
                "total",
                "DECIMAL(38,2)",
                "[-123456789012345678901.25]",
                "-123,456,789,012,345,678,901.25",
            ),
            ("growth_pct", "DOUBLE", "[12.345, -3]", "12.3|-3.0"),
            ("rate", "DOUBLE", "[0.012345, 1e-7]", "0.0123|0.0000"),
            ("share", "DOUBLE", "[0.5, 0.25]", "0.50|0.25"),
            (
                "rate",
                "DECIMAL(10,6)",
                "[1.234567, 0.000412]",
                "1.234567|0.000412",
            ),
            ("wait", "INTERVAL", r#"["PT36H"]"#, "36h"),
            ("year", "BIGINT", "[2025]", "2025"),
            ("order_id", "BIGINT", "[10248]", "10248"),
            ("orders_per_year", "BIGINT", "[10248]", "10,248"),
            (
                "month",
                "TIMESTAMP",
                r#"["2025-03-01T00:00:00"]"#,
                "March 2025",
            ),
            ("day", "DATE", r#"["2025-03-01"]"#, "1 Mar 2025"),
            (
                "at",
                "TIMESTAMP",
                r#"["2025-03-01T09:30:00"]"#,
                "1 Mar 2025, 09:30",
            ),
            (
                "code",
                "VARCHAR",
                r#"["2025-03-01", "1234"]"#,
                "2025-03-01|1234",
            ),
        ] {
            let cells: Vec<Value> = serde_json::from_str(cells).unwrap();
            let style = Style::of(&Column::new(name, data_type), cells.iter());
            assert_eq!(
                Vec::from_iter(cells.iter().map(|cell| style.show(cell))).join("|"),
                expected
            );
        }
        assert_eq!(
            ["net_revenue_eur", "growth_pct", "Own name"].map(heading),
            ["Net revenue EUR", "Growth %", "Own name"]
        );
    }
}
