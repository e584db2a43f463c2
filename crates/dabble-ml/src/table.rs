//! Named columns of equal length: what goes in, and what predictions come out as.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use dabble_core::Error;
use dabble_core::value::calendar;

use crate::words::{rows_in_words, some_of};

#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) columns: Vec<(String, Values)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// NaN and the infinities count as missing.
    Numbers(Vec<f64>),
    Booleans(Vec<Option<bool>>),
    Text(Text),
    /// Dates and timestamps, in microseconds since 1970.
    Times(Vec<Option<i64>>),
}

/// A text column: four bytes a row, and each distinct value once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    /// In order of first appearance. A missing value is a level too.
    pub(crate) levels: Vec<Option<Arc<str>>>,
    pub(crate) codes: Vec<u32>,
    code_of: HashMap<Arc<str>, u32>,
    code_of_missing: Option<u32>,
}

impl Table {
    pub fn new<N: Into<String>>(
        columns: impl IntoIterator<Item = (N, Values)>,
    ) -> Result<Self, Error> {
        let table = Self {
            columns: columns
                .into_iter()
                .map(|(name, values)| (name.into(), values))
                .collect(),
        };
        for (index, (name, values)) in table.columns.iter().enumerate() {
            if values.len() != table.rows() {
                let has = rows_in_words(values.len());
                let wanted = rows_in_words(table.rows());
                let message =
                    format!("column {name:?} has {has}, but the first column has {wanted}");
                return Err(Error::new(message).hint("give every column a value for every row."));
            }
            if table.columns[..index]
                .iter()
                .any(|(earlier, _)| earlier == name)
            {
                return Err(Error::new(format!("two columns are named {name:?}"))
                    .hint("rename one of them."));
            }
        }
        Ok(table)
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, values)| values.len())
    }

    /// As in SQL, case does not matter.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        let names = || self.columns.iter().map(|(name, _)| name);
        names()
            .position(|other| other == name)
            .or_else(|| names().position(|other| other.eq_ignore_ascii_case(name)))
    }

    /// `role` finishes the sentence "there is no column X ...".
    pub(crate) fn require(&self, name: &str, role: &str) -> Result<usize, Error> {
        self.find(name).ok_or_else(|| {
            let names = some_of(self.columns.iter().map(|(name, _)| format!("{name:?}")));
            Error::new(format!("there is no column {name:?} {role}"))
                .hint(format!("the columns are {names}."))
        })
    }
}

impl Values {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Booleans(values) => values.len(),
            Self::Text(text) => text.codes.len(),
            Self::Times(values) => values.len(),
        }
    }

    /// A number that is the same for equal values and, text aside, keeps their order. NaN where the value is missing.
    pub(crate) fn key(&self, row: usize) -> f64 {
        match self {
            // Adding zero turns -0 into 0.
            Self::Numbers(values) if values[row].is_finite() => values[row] + 0.0,
            Self::Numbers(_) => f64::NAN,
            Self::Booleans(values) => values[row].map_or(f64::NAN, f64::from),
            Self::Text(text) => text
                .get(row)
                .map_or(f64::NAN, |_| f64::from(text.codes[row])),
            Self::Times(values) => values[row].map_or(f64::NAN, |micros| micros as f64),
        }
    }

    pub(crate) fn is_missing(&self, row: usize) -> bool {
        self.key(row).is_nan()
    }

    /// The keys of the values that are there, in order, with repeats.
    pub(crate) fn sorted_keys(&self, rows: &[usize]) -> Vec<f64> {
        let mut keys: Vec<f64> = rows
            .iter()
            .map(|&row| self.key(row))
            .filter(|key| !key.is_nan())
            .collect();
        keys.sort_unstable_by(f64::total_cmp);
        keys
    }

    pub(crate) fn display(&self, row: usize) -> Option<String> {
        match self {
            Self::Numbers(_) => (!self.is_missing(row)).then(|| self.key(row).to_string()),
            Self::Booleans(values) => values[row].map(|value| value.to_string()),
            Self::Text(text) => text.get(row).map(str::to_owned),
            Self::Times(values) => values[row].map(calendar::format_for_people),
        }
    }

    pub(crate) fn as_text(&self) -> Cow<'_, Text> {
        match self {
            Self::Text(text) => Cow::Borrowed(text),
            _ => Cow::Owned((0..self.len()).map(|row| self.display(row)).collect()),
        }
    }

    pub(crate) fn kind_in_words(&self) -> &'static str {
        match self {
            Self::Numbers(_) => "numbers",
            Self::Booleans(_) => "booleans",
            Self::Text(_) => "text",
            Self::Times(_) => "dates",
        }
    }
}

impl Text {
    pub fn push(&mut self, value: Option<&str>) {
        let known = value.map_or(self.code_of_missing, |value| {
            self.code_of.get(value).copied()
        });
        let code = known.unwrap_or_else(|| {
            let code = self.levels.len() as u32;
            let level = value.map(Arc::<str>::from);
            match &level {
                Some(level) => _ = self.code_of.insert(level.clone(), code),
                None => self.code_of_missing = Some(code),
            }
            self.levels.push(level);
            code
        });
        self.codes.push(code);
    }

    /// The distinct values, in order of first appearance.
    pub fn levels(&self) -> impl Iterator<Item = &str> + Clone {
        self.levels.iter().filter_map(Option::as_deref)
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<&str>> {
        (0..self.codes.len()).map(|row| self.get(row))
    }

    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        self.levels[self.codes[row] as usize].as_deref()
    }
}

impl<S: AsRef<str>> FromIterator<Option<S>> for Text {
    fn from_iter<I: IntoIterator<Item = Option<S>>>(values: I) -> Self {
        let mut text = Self::default();
        for value in values {
            text.push(value.as_ref().map(AsRef::as_ref));
        }
        text
    }
}
