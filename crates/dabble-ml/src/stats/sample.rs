//! The rows that a test can use, and its refusals.

use dabble_core::text::{shorten, thousands};
use dabble_core::{Error, Result};

use super::Test;
use crate::words::{rows_in_words, some_of};
use crate::{Finding, Table};

/// More are no categories, but names or numbers.
const MAX_CATEGORIES: usize = 1_000;
const NAME_CHARACTERS: usize = 60;
/// Squares of larger numbers could overflow.
const MAX_NUMBER: f64 = 1e100;

pub(super) const X: usize = 0;
pub(super) const Y: usize = 1;
pub(super) const COUNT: usize = 2;

/// The rows that have a value in every column.
pub(super) struct Sample<'a> {
    test: Test,
    table: &'a Table,
    rows: Vec<usize>,
}

/// A column's values in sorted order, and each row's place among them.
pub(super) struct Categories {
    pub names: Vec<String>,
    pub of_row: Vec<usize>,
}

impl<'a> Sample<'a> {
    pub fn complete(test: Test, table: &'a Table, finding: &mut Finding) -> Result<Self> {
        let is_complete = |row: &usize| {
            table
                .columns
                .iter()
                .all(|(_, values)| !values.is_missing(*row))
        };
        let rows = Vec::from_iter((0..table.rows()).filter(is_complete));
        let lacking = table
            .columns
            .iter()
            .filter(|(_, values)| (0..table.rows()).any(|row| values.is_missing(row)));
        let lacking = Vec::from_iter(lacking.map(|(name, _)| name.as_str())).join(" or ");
        if table.rows() == 0 {
            return Err(Error::new("the query gives no rows to test").hint("check its filters."));
        } else if rows.is_empty() {
            return Err(Error::new(format!(
                "there is nothing to test: every row lacks {lacking}"
            ))
            .hint("check the query's casts and joins."));
        } else if rows.len() < table.rows() {
            let left_out = thousands((table.rows() - rows.len()) as u64);
            finding.warn(format!(
                "left out {left_out} of {}, where {lacking} is missing",
                rows_in_words(table.rows())
            ));
        }
        Ok(Self { test, table, rows })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn has(&self, column: usize) -> bool {
        column < self.table.columns.len()
    }

    pub fn name(&self, column: usize) -> &str {
        &self.table.columns[column].0
    }

    pub fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        let values = &self.table.columns[column].1;
        let numbers = Vec::from_iter(self.rows.iter().map(|&row| values.key(row)));
        if numbers.iter().any(|number| number.abs() > MAX_NUMBER) {
            return Err(Error::new(format!(
                "{} has numbers beyond {MAX_NUMBER:e}",
                self.name(column)
            ))
            .hint("filter them out, or test their logarithms."));
        }
        Ok(numbers)
    }

    /// At least two.
    pub fn categories(&self, column: usize) -> Result<Categories> {
        let text = self.table.columns[column].1.as_text();
        let mut is_used = vec![false; text.levels.len()];
        self.rows
            .iter()
            .for_each(|&row| is_used[text.codes[row] as usize] = true);
        let mut codes = Vec::from_iter((0..is_used.len()).filter(|code| is_used[*code]));
        let name = |code: usize| text.levels[code].as_deref().unwrap_or_default();
        if codes.len() > MAX_CATEGORIES {
            let message = format!(
                "{} has {} values, and a test takes up to {} categories",
                self.name(column),
                thousands(codes.len() as u64),
                thousands(MAX_CATEGORIES as u64)
            );
            return Err(Error::new(message)
                .hint("x is the group. For two columns of numbers, use pearson or spearman."));
        }
        let number = |code: usize| name(code).parse().unwrap_or(f64::INFINITY);
        codes.sort_by(|&a, &b| number(a).total_cmp(&number(b)).then(name(a).cmp(name(b))));
        let mut place_of = vec![0; is_used.len()];
        codes
            .iter()
            .enumerate()
            .for_each(|(place, code)| place_of[*code] = place);
        let names = Vec::from_iter(
            codes
                .iter()
                .map(|code| shorten(name(*code), NAME_CHARACTERS)),
        );
        if let [only] = &names[..] {
            let message = format!(
                "{} is {only:?} in every row that can be used, so there is nothing to compare",
                self.name(column)
            );
            return Err(Error::new(message)
                .hint("check the query's filters, and how the other values are spelled."));
        }
        let of_row = self
            .rows
            .iter()
            .map(|&row| place_of[text.codes[row] as usize])
            .collect();
        Ok(Categories { names, of_row })
    }

    /// Exactly two. `wider` is the test that takes more.
    pub fn two_categories(&self, column: usize, wider: &str) -> Result<Categories> {
        let categories = self.categories(column)?;
        if categories.names.len() > 2 {
            let names = some_of(categories.names.iter().map(|name| format!("{name:?}")));
            let message = format!(
                "{} takes two values of {}, and there are {}: {names}",
                self.test.name(),
                self.name(column),
                categories.names.len()
            );
            return Err(
                Error::new(message).hint(format!("keep two of them with WHERE, or use {wider}."))
            );
        }
        Ok(categories)
    }

    /// `which` has only `found` rows.
    pub fn too_few(&self, which: &str, found: usize, least: usize) -> Error {
        let message = format!(
            "there is too little data: {which} has {}, and {} needs at least {least}",
            rows_in_words(found),
            self.test.name()
        );
        Error::new(message).hint("give it one row for each case, and not totals or averages.")
    }

    /// `what` is the same throughout.
    pub fn never_varies(&self, what: &str) -> Error {
        Error::new(format!(
            "{what} never varies, so {} is not defined",
            self.test.name()
        ))
        .hint("check that the query gives the cases' own values.")
    }
}
