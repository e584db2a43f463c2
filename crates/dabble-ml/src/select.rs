//! Which columns a model may learn from, and as what.

use crate::table::Values;

/// With fewer values than this, all being different is no sign of an identifier.
const MIN_VALUES_TO_JUDGE: usize = 20;
const ID_WORDS: [&str; 6] = ["id", "uuid", "guid", "key", "rowid", "pk"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Number,
    Boolean,
    Time,
    Category,
}

pub(crate) struct Candidate<'a> {
    pub name: &'a str,
    pub values: &'a Values,
    pub kind: Kind,
}

/// The error is the reason to leave the column out. With `keep`, looking like an identifier is none.
pub(crate) fn judge<'a>(
    name: &'a str,
    values: &'a Values,
    rows: &[usize],
    keep: bool,
) -> Result<Candidate<'a>, &'static str> {
    let mut keys = values.sorted_keys(rows);
    let present = keys.len();
    keys.dedup();
    match keys.len() {
        0 => return Err("it is empty"),
        1 if present == rows.len() => return Err("it is constant"),
        _ => {}
    }
    // A sparse column says something just by being there, whatever its values.
    let mostly_present = 2 * present > rows.len();
    let distinct_share = keys.len() as f64 / present as f64;
    let whole = matches!(values, Values::Numbers(_)) && keys.iter().all(|key| key.fract() == 0.0);
    let text = matches!(values, Values::Text(_));
    let named_id = !keep && (whole || text) && is_named_like_an_id(name);
    if named_id && distinct_share > 0.5 {
        return Err("it looks like an identifier, by its name and its many different values");
    }
    if !keep && mostly_present && present >= MIN_VALUES_TO_JUDGE {
        if text && distinct_share > 0.9 {
            return Err(
                "it looks like an identifier or free text: nearly every value is different",
            );
        }
        // Held-out rows leave gaps in a counter.
        if whole && keys.len() == present && keys[present - 1] - keys[0] < 1.5 * present as f64 {
            return Err("it looks like an identifier: it numbers the rows");
        }
    }
    let kind = match values {
        // The size of a foreign key means nothing.
        Values::Numbers(_) if named_id => Kind::Category,
        Values::Numbers(_) => Kind::Number,
        Values::Booleans(_) => Kind::Boolean,
        Values::Times(_) => Kind::Time,
        Values::Text(_) => Kind::Category,
    };
    Ok(Candidate { name, values, kind })
}

/// `id`, `loan_id`, `Loan ID`, `loanId`, `LoanID` and `id_loan`, but not `paid` or `PAID`.
fn is_named_like_an_id(name: &str) -> bool {
    let words: Vec<String> = name
        .split(|c: char| !c.is_alphanumeric())
        .map(str::to_lowercase)
        .collect();
    let camel_case = ["Id", "ID", "Key"].iter().any(|end| {
        name.strip_suffix(end)
            .is_some_and(|stem| stem.ends_with(char::is_lowercase))
    });
    camel_case
        || words[0] == "id"
        || words
            .last()
            .is_some_and(|word| ID_WORDS.contains(&word.as_str()))
}
