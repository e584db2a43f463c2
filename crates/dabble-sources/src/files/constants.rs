//! Columns whose values come from a file's path.

use std::collections::HashMap;
use std::path::Path;

use dabble_core::sql::literal;
use dabble_core::value::Scalar;
use dabble_store::load::ColumnType;

use super::part::{Notes, PathValues};
use super::settings::Settings;
use super::values::{ColumnParser, ColumnStats, Origin, TableConventions};
use crate::tree::names::{folders, partition};

/// One such column, over all the files of a table.
pub(crate) struct Constant<'a> {
    pub name: &'a str,
    pub(super) reading: ColumnParser,
    /// One for each file; empty for NULL.
    pub values: Vec<&'a str>,
}

/// The columns that `key=value` folders give a file, and the one for its name if that was asked for.
pub(crate) fn of_path(file: &Path, settings: &Settings) -> PathValues {
    let name = settings
        .filename
        .then(|| ("filename".to_owned(), file.display().to_string()));
    let mut values = PathValues::new();
    for (key, value) in folders(file)
        .filter_map(|folder| partition(&folder))
        .chain(name)
    {
        values.retain(|(other, _)| !other.eq_ignore_ascii_case(&key));
        values.push((key, value));
    }
    values
}

/// Types the columns that come from paths, as those of a CSV file would be.
pub(crate) fn typed<'a>(
    files: impl Iterator<Item = &'a PathValues> + Clone,
    settings: &Settings,
) -> Vec<Constant<'a>> {
    let mut constants: Vec<Constant<'_>> = Vec::new();
    for (name, _) in files.clone().flatten() {
        if constants.iter().any(|known| known.name == name) {
            continue;
        }
        let value_in = |file: &'a PathValues| {
            file.iter()
                .find(|(key, _)| key == name)
                .map_or("", |(_, value)| value)
        };
        let values: Vec<&str> = files.clone().map(value_in).collect();
        let mut stats = ColumnStats::default();
        for value in values.iter().filter(|value| !value.is_empty()) {
            stats.add(value, Origin::Text, settings);
        }
        let conventions = TableConventions::of([].iter(), Some(b','));
        let reading = match stats.decide(name, conventions, settings) {
            Ok(reading) if keeps_values_apart(&reading, &values) => reading,
            Ok(_) => ColumnParser::text("as numbers, some of its values would be the same"),
            Err(_) => ColumnParser::text(
                "its values could be read in two ways (`?dates=` or `?decimal=` says which)",
            ),
        };
        constants.push(Constant {
            name,
            reading,
            values,
        });
    }
    constants
}

/// `v=1.1` and `v=1.10` are two partitions, and must stay so.
fn keeps_values_apart(reading: &ColumnParser, texts: &[&str]) -> bool {
    let mut first_spellings = HashMap::new();
    texts.iter().all(|text| match reading.value(text) {
        Some(Scalar::Decimal(number)) => {
            *first_spellings
                .entry(number.to_f64().to_bits())
                .or_insert(text)
                == text
        }
        _ => true,
    })
}

impl Constant<'_> {
    pub fn data_type(&self) -> &ColumnType {
        &self.reading.data_type
    }

    /// SQL that gives one of its values once it is cast to the column's type.
    pub fn sql_for(&self, text: &str) -> String {
        match self.reading.value(text) {
            Some(value) => literal(&value.spell()),
            None if text.is_empty() || *self.data_type() != ColumnType::Text => "NULL".to_owned(),
            None => literal(text),
        }
    }

    pub fn explain(&self, notes: &mut Notes) {
        notes.add_reading(self.name, &self.reading);
    }
}
