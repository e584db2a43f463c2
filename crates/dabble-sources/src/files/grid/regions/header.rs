//! Whether a row below a gap is the header of a new table, or one more row of the table above.

use super::{Title, filled};
use crate::files::grid::head::is_year;
use crate::files::grid::list::has_signs;
use crate::files::grid::records::Record;
use crate::files::values::{ValueKind, is_placeholder};

/// More rows of two cells than this are a table, and not the details of an export.
const MAX_DETAILS: usize = 11;
const MAX_DETAILS_OF_TEXT: usize = 3;

/// A row that may be a header, and what the rows below it show.
pub(super) struct Header {
    pub title: Option<Title>,
    names: Vec<String>,
    /// By column, as far as the rows below reach: whether they hold numbers, dates or booleans.
    is_typed: Vec<bool>,
    /// The typed columns over which it has a name.
    named_typed_columns: usize,
    /// A cell is a number, an address, a word such as `unknown`, or comes again below.
    has_value: bool,
    /// It starts lines such as `Account: 123`.
    pub heads_details: bool,
}

impl Header {
    /// `None` if nothing stands below it, or it is plainly a row of data.
    pub fn new(row: &Record, body: &[&Record], title: Option<Title>) -> Option<Self> {
        let kind = |row: &Record, column| ValueKind::of(row.get(column));
        let is_figure = |value: &str| ValueKind::of(value).is_typed() && !is_year(value);
        let has_figures = row.values().any(is_figure);
        if body.is_empty() || (has_figures && row.filled() <= 2) {
            return None;
        }
        let width = body
            .iter()
            .map(|row| row.extent())
            .chain([row.extent()])
            .max()?;
        let is_typed: Vec<_> = (0..width)
            .map(|column| {
                let count = |test: fn(ValueKind) -> bool| {
                    body.iter().filter(|row| test(kind(row, column))).count()
                };
                count(ValueKind::is_typed) > count(|kind| kind == ValueKind::Text)
            })
            .collect();
        let is_name = |column: &usize| {
            let names_a_year =
                is_year(row.get(*column)) && !body.iter().any(|row| is_year(row.get(*column)));
            kind(row, *column) == ValueKind::Text || names_a_year
        };
        let is_value = |column: usize| {
            let cell = row.get(column);
            is_placeholder(cell)
                || body.iter().any(|below| below.get(column) == cell)
                || (!is_typed[column]
                    && has_signs(cell)
                    && body.iter().all(|below| has_signs(below.get(column))))
        };
        Some(Self {
            title,
            names: row.values().take(row.extent()).map(str::to_owned).collect(),
            named_typed_columns: (0..width)
                .filter(|column| is_typed[*column])
                .filter(is_name)
                .count(),
            has_value: has_figures || filled(row, 0..width).any(is_value),
            heads_details: are_details(row, body),
            is_typed,
        })
    }

    /// `touches` says that no empty row parts the two, but only a title, which may be a row with gaps.
    pub fn starts_table_below(&self, above: &Self, touches: bool) -> bool {
        let typed_columns = self.is_typed.iter().filter(|is_typed| **is_typed).count();
        let leaves_figures_unnamed =
            typed_columns > 0 && self.named_typed_columns * 2 <= typed_columns;
        let title_of = |header: &Self| header.title.as_ref().map(|title| title.text.clone());
        if self.names == above.names {
            return self.title.is_some() && title_of(self) != title_of(above);
        } else if self.has_value || self.names[0].ends_with(':') || leaves_figures_unnamed {
            return false;
        }

        let shares_a_name = self
            .names
            .iter()
            .any(|name| !name.is_empty() && above.names.contains(name));
        let has_other_columns = self.is_typed != above.is_typed;
        let is_written_alike = self.capitals() == above.capitals();
        let are_titled = self.title.is_some() && above.title.is_some();
        if touches {
            return shares_a_name || (self.title.is_some() && self.named_typed_columns > 1);
        } else if typed_columns > 0 {
            return shares_a_name || has_other_columns || is_written_alike || self.title.is_some();
        }
        // Among rows of text, only the layout can show a header.
        let is_wider = self.names.len() > above.is_typed.len();
        let has_text_for_figures = self
            .names
            .iter()
            .zip(&above.is_typed)
            .any(|(name, is_typed)| *is_typed && !name.is_empty());
        shares_a_name
            || has_text_for_figures
            || (is_written_alike
                && (are_titled || is_wider || (has_other_columns && self.title.is_some())))
    }

    /// Whether any of its names start with a small letter, and whether any start with a capital.
    fn capitals(&self) -> [bool; 2] {
        [char::is_lowercase, char::is_uppercase]
            .map(|case| self.names.iter().any(|name| name.starts_with(case)))
    }
}

/// Whether the rows are the details of an export, such as `Account: 123` and `Period: 2024-01-31`.
fn are_details(first: &Record, body: &[&Record]) -> bool {
    let rows = || [first].into_iter().chain(body.iter().copied());
    let key = |row: &Record| filled(row, 0..usize::MAX).next().unwrap_or(0);
    let is_key =
        |row: &&Record| row.get(key(row)).ends_with(':') || row.get(key(row)).starts_with('#');
    let kinds: Vec<_> = body
        .iter()
        .map(|row| ValueKind::of(row.get(key(first) + 1)))
        .filter(|kind| !matches!(kind, ValueKind::Empty | ValueKind::Missing))
        .collect();
    let is_mixed = kinds.iter().any(|kind| *kind != kinds[0]);
    let is_text = kinds.iter().all(|kind| *kind == ValueKind::Text);
    // The keys of details are written alike, where a column's name differs from its values.
    let keys_look_alike = rows().all(|row| {
        row.get(key(row)).starts_with(char::is_uppercase)
            == first.get(key(first)).starts_with(char::is_uppercase)
    });
    let are_pairs =
        rows().all(|row| row.filled() <= 2) && body.len() <= MAX_DETAILS && keys_look_alike;
    rows().filter(is_key).count() > 1
        || (are_pairs && (is_mixed || (is_text && body.len() <= MAX_DETAILS_OF_TEXT)))
}
