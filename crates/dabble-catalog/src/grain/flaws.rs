//! What is amiss in a table, so that a plain count, sum or average of it misleads.

use dabble_core::sql::{ident, literal};
use dabble_core::words::{is_among, split_name};
use dabble_core::{Column, Table};
use dabble_sandbox::as_text;
use serde::{Deserialize, Serialize};

use super::{Additivity, ColumnGrain, Grain, Role};
use crate::budget::Budget;
use crate::{TableProfile, number};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Flaw {
    /// This many rows repeat another in every column.
    DuplicateRows { rows: u64 },
    /// A number or a date far from all others, such as -999, that stands for no value. `code` is SQL.
    MissingCode {
        column: usize,
        code: String,
        rows: u64,
    },
    /// Rows that are marked as deleted. `is_live` is the SQL condition that the others meet.
    SoftDeleted {
        column: usize,
        is_live: String,
        rows: u64,
    },
    /// Text such as `N/A` in place of a value.
    Placeholder {
        column: usize,
        value: String,
        rows: u64,
    },
}

const CODE_DATES: [&str; 7] = [
    "0001-01-01",
    "1753-01-01",
    "1899-12-30",
    "1900-01-01",
    "1970-01-01",
    "2999-12-31",
    "9999-12-31",
];
const NEVER_NEGATIVE: &str =
    "age rating stars price weight height duration distance size days hours minutes seconds";
const PLACEHOLDERS: &str = "|-|--|?|n/a|n.a.|#n/a|null|(null)|nan|none|(none)|unknown|(unknown)|undefined|unspecified|\
    not specified|(not set)|not set|not provided|missing|(blank)|unassigned|tbd";

pub(crate) fn is_placeholder(text: &str) -> bool {
    let text = text.trim().to_lowercase();
    PLACEHOLDERS.split('|').any(|known| known == text)
}

/// Whether a column has a name such as `deleted_at` or `is_removed`.
pub(crate) fn marks_deletion(name: &str) -> bool {
    let mut words = split_name(name);
    words.retain(|word| !is_among(word, "is at on date time ts utc flag soft fivetran"));
    matches!(&words[..], [word] if is_among(word, "deleted delete del removed discarded isdeleted"))
}

pub(super) fn of_columns(
    table: &Table,
    profile: &TableProfile,
    grain: &Grain,
    budget: Budget<'_>,
) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    for (at, facts) in grain.columns.iter().enumerate() {
        flaws.extend(soft_deleted(table, at, facts.role, budget));
        for end in [&facts.min, &facts.max].into_iter().filter_map(as_text) {
            flaws.extend(missing_code(table, at, facts, &end, budget));
        }
        let frequent = profile.columns[at].frequent.iter();
        let placeholder = frequent
            .filter(|_| facts.role == Role::Dimension)
            .find(|one| is_placeholder(&one.value));
        flaws.extend(placeholder.map(|one| Flaw::Placeholder {
            column: at,
            value: one.value.clone(),
            rows: one.count,
        }));
    }
    flaws.dedup();
    flaws
}

fn soft_deleted(table: &Table, column: usize, role: Role, budget: Budget<'_>) -> Option<Flaw> {
    let name = &table.columns[column].name;
    if !marks_deletion(name) {
        return None;
    }
    let name = dabble_core::sql::name(name);
    let is_live = match role {
        Role::Time => format!("{name} IS NULL"),
        Role::Flag => format!("{name}::BOOLEAN IS NOT TRUE"),
        _ => return None,
    };
    let [rows] = budget.row(&format!(
        "SELECT count(*) FROM {} WHERE NOT ({is_live})",
        ident(&table.name)
    ))?;
    let rows = number(&rows);
    (rows > 0 && rows < table.rows).then_some(Flaw::SoftDeleted {
        column,
        is_live,
        rows,
    })
}

/// `end` is the column's least or greatest value.
fn missing_code(
    table: &Table,
    column: usize,
    facts: &ColumnGrain,
    end: &str,
    budget: Budget<'_>,
) -> Option<Flaw> {
    let stored = &table.columns[column];
    let (code, value) = match facts.role {
        Role::Measure(additivity) if is_code_number(end.parse().ok()?, stored, additivity) => (
            end.parse::<f64>().ok()?.to_string(),
            format!("{}::DOUBLE", ident(&stored.name)),
        ),
        Role::Time if CODE_DATES.iter().any(|date| end.starts_with(date)) => {
            (literal(end), format!("epoch({})", ident(&stored.name)))
        }
        _ => return None,
    };
    let is_code = format!("{} = {code}", ident(&stored.name));
    let [rows, at, least, most] = budget.row(&format!(
        "SELECT count(*) FILTER ({is_code}), min({value}) FILTER ({is_code}), min({value}) FILTER (NOT {is_code}),
           max({value}) FILTER (NOT {is_code}) FROM {}",
        ident(&table.name)
    ))?;
    let rows = number(&rows);
    let [at, least, most] = [at.as_f64()?, least.as_f64()?, most.as_f64()?];
    let gap = (least - at).max(at - most);
    // -1 is no outlier, but it is no age or rating either.
    let is_out_of_range = if at == -1.0 {
        least >= 0.0 && most > 1.0 && rows > 1
    } else {
        gap > most - least
    };
    is_out_of_range.then_some(Flaw::MissingCode { column, code, rows })
}

/// Nines, such as -999 or 9999.9, and -1. Nines above zero are an ordinary price, and -1 an ordinary vote.
fn is_code_number(value: f64, column: &Column, additivity: Additivity) -> bool {
    let spelled = value.abs().to_string();
    let nines = if spelled.bytes().all(|byte| b"9.".contains(&byte)) {
        spelled.split('.').next().map_or(0, str::len)
    } else {
        0
    };
    let is_called = |names: &str| {
        split_name(&column.name)
            .iter()
            .any(|word| is_among(word, names))
    };
    match value {
        -1.0 => is_called(NEVER_NEGATIVE),
        ..0.0 => nines >= 2,
        _ => {
            nines >= 4
                || (nines >= 2 && additivity != Additivity::Adds && !is_called("price cost fee"))
        }
    }
}
