//! A table's rows as tokens. Rows that have the same ones are one record.

use std::hash::BuildHasher;

use dabble_core::Column;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::fields::{Fields, NAME_SLOT};
use crate::tokens;

/// What fits in a few gigabytes.
pub const MAX_ROWS: usize = 5_000_000;
/// Of one record, so that a comparison can mark them in the bits of a number.
const MAX_TOKENS: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Token {
    pub word: u32,
    pub field: u8,
    /// Whether it is in a remark, such as "(free shipping)".
    pub is_remark: bool,
}

pub struct Records {
    fields: Fields,
    words: FxHashMap<Box<str>, u32>,
    nicknames: FxHashMap<&'static str, &'static str>,
    tokens: Vec<Token>,
    /// Where each record's tokens start, and where the last one's end.
    starts: Vec<usize>,
    /// Each record's long numbers as they were written, with a comma after each field's.
    numbers: Vec<Box<str>>,
    first_rows: Vec<u32>,
    of_row: Vec<u32>,
    /// The records with a name, by the hash of their tokens.
    named: FxHashMap<u64, u32>,
}

impl Records {
    /// For at most [`MAX_COLUMNS`](crate::MAX_COLUMNS) columns and [`MAX_ROWS`] rows.
    /// `samples` are some of the rows, which show what a column is where its header does not.
    pub fn new(columns: &[Column], samples: &[Vec<&str>]) -> Self {
        Self {
            fields: Fields::of(columns, samples),
            words: FxHashMap::default(),
            nicknames: tokens::nicknames().collect(),
            tokens: Vec::new(),
            starts: vec![0],
            numbers: Vec::new(),
            first_rows: Vec::new(),
            of_row: Vec::new(),
            named: FxHashMap::default(),
        }
    }

    /// Adds a row: a cell for each column.
    pub fn push<'a>(&mut self, cells: impl IntoIterator<Item = Option<&'a str>>) {
        let mut row = Vec::new();
        let mut numbers = String::new();
        for ((cell, about), field) in cells.into_iter().zip(&self.fields.all).zip(0..) {
            numbers.extend(cell.and_then(tokens::long_number));
            numbers.push(',');
            let parts = tokens::split_remark(cell.unwrap_or_default())
                .into_iter()
                .zip([false, true]);
            for (word, is_remark) in parts.flat_map(|(part, is_remark)| {
                tokens::of(part, about.is_amount)
                    .into_iter()
                    .map(move |word| (word, is_remark))
            }) {
                let name = self
                    .nicknames
                    .get(&*word)
                    .filter(|_| about.slot == NAME_SLOT);
                let word = name.map_or(word.into_boxed_str(), |name| (*name).into());
                let next = self.words.len() as u32;
                row.push(Token {
                    word: *self.words.entry(word).or_insert(next),
                    field,
                    is_remark,
                });
            }
        }
        row.truncate(MAX_TOKENS);
        let new = self.len() as u32;
        let mut record = new;
        // Two rows that have only a city are not thereby one thing.
        if self.fields.has_name && row.iter().any(|token| self.slot(*token) == NAME_SLOT) {
            let alike = *self
                .named
                .entry(FxBuildHasher.hash_one(&row))
                .or_insert(new);
            if alike != new && self.tokens(alike) == row {
                record = alike;
            }
        }
        if record == new {
            self.tokens.extend(row);
            self.numbers.push(numbers.into());
            self.starts.push(self.tokens.len());
            self.first_rows.push(self.of_row.len() as u32);
        }
        self.of_row.push(record);
    }

    /// The columns that are taken for the thing's name, in which another word means another thing.
    pub fn name_columns(&self) -> Vec<String> {
        self.fields
            .names_of(|slot| self.fields.has_name && slot == NAME_SLOT)
    }

    pub(crate) fn len(&self) -> usize {
        self.first_rows.len()
    }

    pub(crate) fn tokens(&self, record: u32) -> &[Token] {
        &self.tokens[self.starts[record as usize]..self.starts[record as usize + 1]]
    }

    /// One for each field, which is empty unless it holds a long number.
    pub(crate) fn numbers(&self, record: u32) -> impl Iterator<Item = &str> {
        self.numbers[record as usize].split(',')
    }

    pub(crate) fn slot(&self, token: Token) -> usize {
        self.fields.all[usize::from(token.field)].slot
    }

    pub(crate) fn fields(&self) -> &Fields {
        &self.fields
    }

    /// In the order of their numbers.
    pub(crate) fn words(&self) -> Vec<&str> {
        let mut words = vec![""; self.words.len()];
        self.words
            .iter()
            .for_each(|(text, word)| words[*word as usize] = text);
        words
    }

    /// Each row's record.
    pub(crate) fn of_row(&self) -> &[u32] {
        &self.of_row
    }

    pub(crate) fn first_row(&self, record: u32) -> usize {
        self.first_rows[record as usize] as usize
    }
}
