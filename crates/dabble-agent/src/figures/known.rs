//! The numbers that an answer may rest on.

use dabble_core::text::mentions;
use dabble_core::words::split_name;
use dabble_core::{Column, sql};
use dabble_sandbox::{Rows, as_text};

use super::written::{Direction, FALL_WORDS, RISE_WORDS, figures, is_among};

const SHARE_WORDS: &str = "share rate ratio pct percent percentage fraction frac proportion probability prob margin discount growth change";
const CHANGE_WORDS: &str = "change diff difference delta yoy mom";

/// In a result of up to this many rows, any number may be what the answer is about.
const FEW_ROWS: u64 = 20;

pub(super) struct Known {
    pub size: f64,
    pub kind: Kind,
    /// Where its sign tells which way something moved.
    pub direction: Option<Direction>,
}

/// Whether a number can stand behind a percentage.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// As it stands, or as a part of 1.
    Share,
    /// As it stands.
    Amount,
    /// Not at all: it is one of many counts, keys and parts of dates.
    Incidental,
}

/// A number with no percent sign is of the kind `bare`.
pub(super) fn in_text(text: &str, bare: Kind) -> impl Iterator<Item = Known> {
    // A comma may group thousands or separate a list, so text is read both ways.
    let readings = std::iter::once(text).chain(text.split(','));
    readings.flat_map(figures).map(move |figure| Known {
        size: figure.value,
        kind: if figure.is_percentage() {
            Kind::Amount
        } else {
            bare
        },
        direction: None,
    })
}

pub(super) fn in_result(query: &str, result: &Rows) -> Vec<Known> {
    let query = query.to_lowercase();
    let mut known = Vec::new();
    for (at, column) in result.columns.iter().enumerate() {
        let says = |words| {
            split_name(&column.name)
                .iter()
                .any(|word| is_among(word, words))
        };
        let is_computed = is_computed(column, &query);
        let divides = query.contains('/')
            || ["avg", "mean", "percent_rank", "cume_dist"]
                .iter()
                .any(|name| mentions(&query, name));
        let is_share = says(SHARE_WORDS) || column.name.contains('%') || (is_computed && divides);
        // A column that is called `drop`, or that has lost its sign, may count a fall as more than 0.
        let is_change = (says(CHANGE_WORDS) || says(RISE_WORDS)) && !mentions(&query, "abs");
        for cell in result.rows.iter().map(|row| &row[at]) {
            let Some(number) = cell.as_f64() else {
                let kind = if is_share {
                    Kind::Share
                } else {
                    Kind::Incidental
                };
                known.extend(in_text(&as_text(cell).unwrap_or_default(), kind));
                continue;
            };
            let direction = if says(FALL_WORDS) {
                None
            } else if number < 0.0 {
                Some(Direction::Fall)
            } else {
                (is_change && number > 0.0).then_some(Direction::Rise)
            };
            let kind = if is_share {
                Kind::Share
            } else if result.total <= FEW_ROWS || number.fract() != 0.0 {
                Kind::Amount
            } else {
                Kind::Incidental
            };
            known.push(Known {
                size: number.abs(),
                kind,
                direction,
            });
        }
    }
    known
}

/// Whether the query made the column, as opposed to passing on a table's.
fn is_computed(column: &Column, query: &str) -> bool {
    let name = column.name.to_lowercase();
    let words: Vec<_> = query
        .split(|c: char| c.is_whitespace() || ",\";".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    !sql::is_identifier(&name)
        || words.windows(2).any(|pair| {
            pair[1].trim_end_matches(')') == name && (pair[0] == "as" || pair[0].ends_with(')'))
        })
}
