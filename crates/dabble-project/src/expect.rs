//! `expect`: the rows that a metric or a checked question must still give. TOML has no NULL, so `{}` stands for it.

use dabble_core::text::{count, shorten, some_of};
use dabble_core::{Error, Result};
use dabble_sandbox::{Rows, as_text, for_reading};
use serde_json::Value as Json;
use toml_edit::{Array, InlineTable};

/// A sum of floats depends on its order from about this digit on.
const RELATIVE_ERROR: f64 = 1e-12;
/// A float holds any decimal of this many digits.
const EXACT_DIGITS: usize = 15;
const ROWS_SHOWN: usize = 3;

/// A value alone is one row of one column.
pub(crate) fn from_toml(written: &toml::Value) -> Result<Vec<Vec<Json>>> {
    let not_rows = || {
        Error::new("`expect` is not a list of rows").hint(
            "write a list for each row, as in [[\"France\", 12], [\"Spain\", 7]], and {} for NULL.",
        )
    };
    let cell = |cell: &toml::Value| match cell {
        toml::Value::String(text) => Some(Json::from(&**text)),
        toml::Value::Integer(number) => Some(Json::from(*number)),
        toml::Value::Float(number) => Some(Json::from(*number)).filter(Json::is_number),
        toml::Value::Boolean(flag) => Some(Json::from(*flag)),
        toml::Value::Datetime(moment) => Some(Json::from(moment.to_string())),
        toml::Value::Table(table) => table.is_empty().then_some(Json::Null),
        toml::Value::Array(_) => None,
    };
    let rows = match written {
        toml::Value::Array(rows) => rows
            .iter()
            .map(|row| row.as_array()?.iter().map(cell).collect())
            .collect(),
        alone => cell(alone).map(|cell| vec![vec![cell]]),
    };
    rows.ok_or_else(not_rows)
}

pub(crate) fn to_toml(rows: &[Vec<Json>]) -> Array {
    let cell = |cell: &Json| -> toml_edit::Value {
        let spelled = as_text(cell).unwrap_or_default();
        let is_exact = |number: f64| {
            spelled.bytes().filter(u8::is_ascii_digit).count() <= EXACT_DIGITS
                || spelled == number.to_string()
        };
        match (cell, cell.as_i64(), cell.as_f64()) {
            (Json::Null, ..) => InlineTable::new().into(),
            (Json::Bool(flag), ..) => (*flag).into(),
            (_, Some(whole), _) => whole.into(),
            (_, _, Some(number)) if is_exact(number) => number.into(),
            _ => spelled.as_str().into(),
        }
    };
    let mut list: Array = rows
        .iter()
        .map(|row| Array::from_iter(row.iter().map(cell)))
        .collect();
    if rows.len() > 1 {
        list.iter_mut()
            .for_each(|row| row.decor_mut().set_prefix("\n    "));
        list.set_trailing_comma(true);
        list.set_trailing("\n");
    }
    list
}

/// How a result differs from the expected rows, in any order. `None` if it does not.
pub fn difference(expected: &[Vec<Json>], result: &Rows) -> Option<String> {
    let sizes = format!(
        "{}, and {} expected",
        count(result.total, "row"),
        expected.len()
    );
    if result.is_cut() {
        return Some(format!("it gives {sizes}"));
    }
    let mut unexpected: Vec<_> = result.rows.iter().collect();
    let mut missing = Vec::new();
    for row in expected {
        let is_same = |other: &&Vec<Json>| {
            row.len() == other.len() && row.iter().zip(*other).all(|(a, b)| same(a, b))
        };
        match unexpected.iter().position(is_same) {
            Some(at) => _ = unexpected.remove(at),
            None => missing.push(row),
        }
    }
    let shown = |rows: &[&Vec<Json>]| {
        let row = |row: &&Vec<Json>| {
            let cells: Vec<_> = row
                .iter()
                .enumerate()
                .map(|(at, cell)| match result.columns.get(at) {
                    Some(column) => for_reading(cell, column).to_string(),
                    None => cell.to_string(),
                })
                .collect();
            shorten(&format!("[{}]", cells.join(", ")), 200)
        };
        some_of(&rows.iter().map(row).collect::<Vec<_>>(), ROWS_SHOWN)
    };
    match (&missing[..], &unexpected[..]) {
        ([], []) => None,
        ([], _) => Some(format!("it gives {sizes}; new: {}", shown(&unexpected))),
        (_, []) => Some(format!("it gives {sizes}; missing: {}", shown(&missing))),
        _ => Some(format!(
            "expected {}, but got {}",
            shown(&missing),
            shown(&unexpected)
        )),
    }
}

fn same(expected: &Json, given: &Json) -> bool {
    let (Some(wanted), Some(text)) = (as_text(expected), as_text(given)) else {
        return expected == given;
    };
    // A time may be written with a space, and midnight may be left out.
    let moment = |text: &str| {
        text.trim_end_matches('Z')
            .replacen(' ', "T", 1)
            .replace("T00:00:00", "")
    };
    let is_moment =
        text.as_bytes().get(10) == Some(&b'T') && text.starts_with(|c: char| c.is_ascii_digit());
    match (wanted.parse::<f64>(), given.as_f64()) {
        _ if wanted == text => true,
        // Two long identifiers may be one float.
        _ if wanted.parse::<i128>().is_ok() && text.parse::<i128>().is_ok() => false,
        // Amounts that cancel out leave noise in place of zero.
        (Ok(0.0), Some(number)) => number.abs() <= RELATIVE_ERROR,
        (Ok(wanted), Some(number)) => {
            wanted.is_finite() && (wanted - number).abs() <= wanted.abs() * RELATIVE_ERROR
        }
        _ => is_moment && moment(&wanted) == moment(&text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(json: &str) -> Rows {
        let rows: Vec<Vec<Json>> = serde_json::from_str(json).unwrap();
        Rows {
            total: rows.len() as u64,
            rows,
            columns: vec![dabble_core::Column::new("first", "DOUBLE")],
        }
    }

    fn compare(written: &str, given: &str) -> Option<String> {
        let table: toml::Table = format!("expect = {written}").parse().unwrap();
        difference(&from_toml(&table["expect"]).unwrap(), &rows(given))
    }

    #[test]
    fn only_order_spelling_and_float_noise_may_differ() {
        for (written, given) in [
            ("[[1520.5]]", "[[1520.50]]"),
            ("0.3", "[[0.30000000000000004]]"),
            ("[[7]]", "[[7.00]]"),
            (
                "[['b', {}], ['a', 2024-03-01]]",
                r#"[["a", "2024-03-01T00:00:00"], ["b", null]]"#,
            ),
            ("[]", "[]"),
        ] {
            assert_eq!(compare(written, given), None, "{written}");
        }
        for (written, given, said) in [
            (
                "[[1520.5]]",
                "[[1520.51]]",
                "expected [1520.5], but got [1520.51]",
            ),
            (
                "[[18477.600000000002]]",
                "[[28263.049999999996]]",
                "expected [18477.6], but got [28263.05]",
            ),
            ("[[9007199254740993]]", "[[9007199254740992]]", "expected"),
            (
                "[[1], [1]]",
                "[[1]]",
                "it gives 1 row, and 2 expected; missing: [1]",
            ),
            (
                "[[1]]",
                "[[1], [2]]",
                "it gives 2 rows, and 1 expected; new: [2]",
            ),
            ("[[1]]", "[[1, 2]]", "expected"),
            ("[[0]]", "[[null]]", "expected"),
            ("[['Infinity']]", "[[5]]", "expected"),
            ("[[1e-15]]", "[[9e-13]]", "expected"),
            ("[['007']]", r#"[["7"]]"#, "expected"),
        ] {
            assert!(
                compare(written, given).unwrap().starts_with(said),
                "{written}"
            );
        }
    }

    #[test]
    fn what_is_written_is_what_is_expected() {
        let given = r#"[[null, true, "a\n'b", 0.3333333333333333, 123456789012345678901234.5, [1, "x"]], [1, 2, 3, 4, 5e-7, "NaN"]]"#;
        assert_eq!(
            compare(&to_toml(&rows(given).rows).to_string(), given),
            None
        );
    }
}
