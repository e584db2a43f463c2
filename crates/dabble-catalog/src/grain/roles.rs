//! What a column is for, going by its type, its name and its profile.

use dabble_core::words::{is_among, split_name};
use dabble_core::{Column, DataType, Table};
use serde::{Deserialize, Serialize};

use crate::words::stem;
use crate::{ColumnProfile, ShapeKind};

/// A column with no more values than this is a category, whose values are worth knowing by heart.
pub(super) const FEW_VALUES: u64 = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Names a row, of its own table or another.
    Identifier,
    Measure(Additivity),
    Time,
    /// Says yes or no.
    Flag,
    /// Something to group and filter by.
    Dimension,
}

/// Whether the sum of a measure means something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Additivity {
    /// An amount or a count.
    Adds,
    /// What there is at one time, such as a stock or a balance, in a table that has it for many times.
    AtOneTime,
    /// A price, a rate, a level.
    Averages,
    Unknown,
}

/// As the last word of a name, after the thing that it identifies.
const IDENTIFIERS: &str = "id key no nr num number code ref reference uuid guid";
/// Numbers that only label.
const LABELS: &str = "year quarter month week weekday day hour zip zipcode postcode sku ean isbn phone lat latitude lon \
    lng longitude";
/// Any of these in a name makes a measure a ratio or a level, whatever else the name says.
const RATIOS: &str = "avg average mean median per rate ratio pct percent percentage share score rating index max min \
    maximum minimum";
const LEVELS: &str = "price limit age star temperature temp height speed level rank grade expectancy probability tenure nps csat \
    satisfaction priority";
const AMOUNTS: &str = "amount amt total subtotal sum count revenue sale turnover income earning profit loss cost expense \
    spend spent spending budget fee charge payment paid refund tax vat tip freight shipping commission bonus donation \
    quantity qty unit volume sold population attendance headcount stock value mrr arr hand gmv cogs number num worked";
/// Plurals that measure one thing's duration or size, where the average is as usual as the total.
const SPANS: &str = "years months weeks days hours minutes seconds milliseconds";
/// What is there at a moment, as opposed to what happened in a period.
const STOCKS: &str = "stock inventory hand balance headcount mrr arr subscriber follower population outstanding backlog active \
    cumulative aum employee staff member";
const YES_OR_NO: &str = "yes no y n true false t f 1 0";

pub(super) fn of(table: &Table, column: &Column, profile: Option<&ColumnProfile>) -> Role {
    let is_key = table.primary_key == [column.name.clone()]
        || table
            .foreign_keys
            .iter()
            .any(|key| key.columns.contains(&column.name));
    let mostly = |kind| profile.is_some_and(|profile| profile.share_of(&[kind]) >= 0.9);
    let words = name_words(column);
    if column.is_moment() || mostly(ShapeKind::Date) {
        Role::Time
    } else if is_key || identified_noun(&column.name).is_some() {
        Role::Identifier
    } else if is_flag(column, &words, profile) {
        Role::Flag
    } else if column.is_number() && !is_label(&words, profile) {
        Role::Measure(additivity(&words))
    } else if mostly(ShapeKind::Key) && profile.is_some_and(|profile| profile.distinct > FEW_VALUES)
    {
        Role::Identifier
    } else {
        Role::Dimension
    }
}

/// The words for what a name such as `order_no` or `Order #` identifies. Empty for a bare `id`, and `None` for other names.
pub fn identified_noun(name: &str) -> Option<Vec<String>> {
    let mut words = split_name(name);
    if name.trim_end().ends_with('#') {
        return Some(words);
    }
    let last = words.pop()?;
    (is_among(&last, IDENTIFIERS) && (!words.is_empty() || !["num", "number"].contains(&&*last)))
        .then_some(words)
}

/// Whether a measure's name is that of a stock. `new_subscribers` and `stock_sold` are not.
pub(super) fn is_stock(column: &Column) -> bool {
    let words = name_words(column);
    has_any(&words, STOCKS) && !has_any(&words, "new lost churned added sold received change hired")
}

fn has_any(words: &[String], list: &str) -> bool {
    words.iter().any(|word| {
        is_among(word, list)
            || word
                .strip_suffix('s')
                .is_some_and(|one| is_among(one, list))
    })
}

/// A name such as `A11` says nothing, so the opening words of its description stand in for it.
fn name_words(column: &Column) -> Vec<String> {
    let is_code = column.name.len() <= 4 && column.name.ends_with(|c: char| c.is_ascii_digit());
    let opening = column
        .description
        .as_deref()
        .filter(|_| is_code)
        .and_then(|text| text.split('.').next());
    split_name(opening.unwrap_or(&column.name))
}

fn is_flag(column: &Column, words: &[String], profile: Option<&ColumnProfile>) -> bool {
    let is_called_so = words.iter().any(|word| is_among(word, "is has flag"));
    let values = profile.map_or(&[][..], |profile| &profile.frequent);
    let values: Vec<_> = values
        .iter()
        .map(|one| one.value.trim().to_lowercase())
        .collect();
    let says_yes_or_no = profile.is_some_and(|profile| profile.distinct == values.len() as u64)
        && !values.is_empty()
        && values
            .iter()
            .all(|value| value.is_empty() || is_among(value, YES_OR_NO));
    if column.is_integer() {
        // A quantity may happen to be 0 or 1 throughout.
        let is_amount = additivity(words) != Additivity::Unknown;
        (is_called_so && (profile.is_none() || says_yes_or_no))
            || (says_yes_or_no && !is_amount && values.len() == 2)
    } else {
        // One letter alone may be a code, as F is for female.
        let is_one_letter = matches!(&values[..], [only] if only.len() == 1);
        column.data_type == DataType::Boolean
            || (column.is_text() && says_yes_or_no && !is_one_letter)
    }
}

/// `order_year` is a label, and `cost_per_year` and a `year_of_work` of 12 are not.
fn is_label(words: &[String], profile: Option<&ColumnProfile>) -> bool {
    let is_rate = words.iter().any(|word| is_among(word, RATIOS));
    let head = words.iter().take_while(|word| *word != "of").last();
    let is_small = profile
        .and_then(|profile| profile.max.as_f64())
        .is_some_and(|max| max < 1000.0);
    !is_rate && head.is_some_and(|word| is_among(word, LABELS) && !(word == "year" && is_small))
}

fn additivity(words: &[String]) -> Additivity {
    let has = |list| has_any(words, list);
    let is_plural = |word: &String| {
        word.len() > 3 && word.ends_with('s') && !word.ends_with("ss") && stem(word) != *word
    };
    let is_unit_amount = words.len() > 1 && words[0] == "unit";
    let is_whole_amount = has("total extended");
    if has(RATIOS) || is_unit_amount || (has(LEVELS) && !is_whole_amount) {
        Additivity::Averages
    } else if has(AMOUNTS) || (words.iter().any(is_plural) && !has(SPANS)) {
        Additivity::Adds
    } else {
        Additivity::Unknown
    }
}

#[cfg(test)]
mod tests {
    use super::Additivity::*;
    use super::*;

    #[test]
    fn a_number_gets_its_role_from_its_name() {
        for (name, role) in [
            ("OrderID", Role::Identifier),
            ("invoice_no", Role::Identifier),
            ("fiscal_year", Role::Dimension),
            ("is_active", Role::Flag),
            ("net_revenue", Role::Measure(Adds)),
            ("clicks", Role::Measure(Adds)),
            ("number_of_staff", Role::Measure(Adds)),
            ("total_price", Role::Measure(Adds)),
            ("unit_cost", Role::Measure(Averages)),
            ("cost_per_year", Role::Measure(Averages)),
            ("stars", Role::Measure(Averages)),
            ("resolution_hours", Role::Measure(Unknown)),
            ("salary", Role::Measure(Unknown)),
        ] {
            assert_eq!(
                of(&Table::default(), &Column::new(name, "BIGINT"), None),
                role,
                "{name}"
            );
        }
    }
}
