//! Whether a result is the reference table, whatever its columns are called and whichever comes first.

use dabble_core::text::{count, shorten};
use dabble_sandbox::{Rows, as_text};
use serde_json::Value;

/// Enough for an ID or the figure that rows are ranked by, and too few to try every aggregate at once.
const EXTRA_COLUMNS: usize = 3;

/// `Err` says how they differ.
pub(crate) fn tables(expected: &Rows, given: &Rows, ordered: bool) -> Result<(), String> {
    let wanted = expected.columns.len();
    let width = given.columns.len();
    if given.total != expected.total {
        return Err(format!(
            "{}, where the reference has {}",
            count(given.total, "row"),
            expected.total
        ));
    } else if !(wanted..=wanted + EXTRA_COLUMNS).contains(&width) {
        return Err(format!(
            "{}, where the reference has {wanted}",
            count(width as u64, "column")
        ));
    }
    let mut candidates = Vec::new();
    for (index, column) in expected.columns.iter().enumerate() {
        let fitting: Vec<_> = (0..width)
            .filter(|other| agree(expected, given, &[(index, *other)], false))
            .collect();
        if fitting.is_empty() {
            let values: Vec<_> = expected
                .rows
                .iter()
                .map(|row| row[index].to_string())
                .collect();
            return Err(format!(
                "no column holds the reference's {}: {}",
                column.name,
                shorten(&values.join(", "), 80)
            ));
        }
        candidates.push(fitting);
    }
    let fits = |ordered| {
        pair_up(&candidates, &[], &|pairs| {
            agree(expected, given, pairs, ordered)
        })
    };
    if fits(ordered) {
        Ok(())
    } else if fits(false) {
        Err("the rows are in the wrong order".to_owned())
    } else {
        Err("the values are in the wrong rows".to_owned())
    }
}

/// A column of the reference, and the result's column that stands for it.
type Pair = (usize, usize);

/// Whether each remaining column of the reference can take a candidate of its own, so that the pairs `fit`.
fn pair_up(candidates: &[Vec<usize>], pairs: &[Pair], fit: &dyn Fn(&[Pair]) -> bool) -> bool {
    let Some(choices) = candidates.get(pairs.len()) else {
        return fit(pairs);
    };
    let mut free = choices
        .iter()
        .filter(|choice| pairs.iter().all(|(_, taken)| taken != *choice));
    free.any(|choice| {
        pair_up(
            candidates,
            &[pairs, &[(pairs.len(), *choice)]].concat(),
            fit,
        )
    })
}

fn agree(expected: &Rows, given: &Rows, pairs: &[Pair], ordered: bool) -> bool {
    let mut unmatched: Vec<_> = given.rows.iter().collect();
    expected.rows.iter().all(|row| {
        let reach = if ordered { 1 } else { unmatched.len() };
        let found = unmatched
            .iter()
            .take(reach)
            .position(|other| pairs.iter().all(|&(a, b)| same(&row[a], &other[b])));
        found.map(|index| unmatched.remove(index)).is_some()
    })
}

/// A number may be off by its rounding to two decimals, unless that is more than half a percent of it.
fn same(expected: &Value, given: &Value) -> bool {
    let (Some(wanted), Some(text)) = (as_text(expected), as_text(given)) else {
        return expected == given;
    };
    match (expected.as_f64(), text.parse::<f64>()) {
        (Some(wanted), Ok(number)) => {
            (wanted - number).abs()
                <= (wanted.abs() * 0.005).min(0.005) + wanted.abs().max(1.0) * 1e-13
        }
        _ => wanted == text.strip_suffix("T00:00:00").unwrap_or(&text),
    }
}

#[cfg(test)]
mod tests {
    use dabble_core::Column;

    use super::*;

    const REFERENCE: &str = r#"[["A", 203, 1234.5678], ["B", 31, 0.1234], ["C", 31, null]]"#;

    fn compare(expected: &str, given: &str, ordered: bool) -> Result<(), String> {
        let [expected, given] = [expected, given].map(|json| {
            let rows: Vec<Vec<Value>> = serde_json::from_str(json).unwrap();
            Rows {
                columns: vec![Column::default(); rows[0].len()],
                total: rows.len() as u64,
                rows,
            }
        });
        tables(&expected, &given, ordered)
    }

    #[test]
    fn the_same_table_in_another_form_passes() {
        for given in [
            r#"[["C", 31, null], ["A", 203.0, 1234.57], ["B", 31, 0.123]]"#,
            r#"[[1234.5678, 9, "203", "A"], [0.1234, 9, "31", "B"], [null, 9, "31", "C"]]"#,
        ] {
            assert_eq!(compare(REFERENCE, given, false), Ok(()), "{given}");
        }
        assert_eq!(
            compare(
                r#"[["1997-03-01", 2.125]]"#,
                r#"[["1997-03-01T00:00:00", 2.13]]"#,
                true
            ),
            Ok(())
        );
    }

    #[test]
    fn near_misses_fail() {
        for (from, to, why) in [
            ("203", "204", "no column"),
            ("1234.5678", "1234.56", "no column"),
            ("1234.5678", "1235", "no column"),
            ("1234.5678", "-1234.5678", "no column"),
            ("0.1234", "0.12", "no column"),
            ("0.1234", "12.34", "no column"),
            ("null", "0", "no column"),
            ("\"B\"", "\"b\"", "no column"),
            ("\"C\", 31", "\"C\", 203", "no column"),
            (r#", ["C", 31, null]"#, "", "2 rows"),
            ("null]", r#"null], ["C", 31, null]"#, "4 rows"),
            (
                r#"203, 1234.5678], ["B", 31"#,
                r#"31, 1234.5678], ["B", 203"#,
                "wrong rows",
            ),
        ] {
            let difference = compare(REFERENCE, &REFERENCE.replace(from, to), false).expect_err(to);
            assert!(difference.contains(why), "{to}: {difference}");
        }
        assert!(compare("[[6257862197.10]]", "[[6257862197.11]]", false).is_err());
        assert!(compare("[[5, 5]]", "[[5, 6]]", false).is_err());
        assert!(
            compare("[[5]]", "[[1, 2, 3, 4, 5]]", false)
                .unwrap_err()
                .contains("5 columns")
        );
        assert!(
            compare("[[1], [2]]", "[[2], [1]]", true)
                .unwrap_err()
                .contains("wrong order")
        );
    }
}
