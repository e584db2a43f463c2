//! How a table's columns are written before all of their values are known, and whether that turned out right.

use dabble_core::value::Cell;
use dabble_store::load::{self, ColumnType, RowWriter};

use super::survey::Survey;
use super::table::{KeptColumns, Table, TypedColumns};
use crate::files::settings::Settings;
use crate::files::values::{ColumnParser, ColumnStats, Format, Origin};

pub(super) struct Guess {
    names: Vec<String>,
    /// For each column of the files that is kept: its place in the table, and how it is read.
    readings: Vec<Option<(usize, Reading)>>,
}

pub(super) enum Reading {
    /// Each value is what it looks like. The store widens the type, or makes it text, when a later value needs that.
    Open(Format),
    Fixed(ColumnParser),
}

impl Guess {
    pub fn from_sample(table: &Table<'_>, sample: &Survey) -> Self {
        let KeptColumns { places, names, .. } = table.kept_columns(sample);
        let conventions = table.conventions(sample);
        let guess_column = |(column, name): (&usize, &String)| {
            let stats = &sample.columns[*column].stats;
            let reading = match stats.decide(name, conventions, table.settings) {
                Ok(parser) if parser.is_number() || parser.is_date() => {
                    Reading::Open(parser.format)
                }
                Ok(parser) if parser.settled || (!stats.is_empty() && parser.warning.is_none()) => {
                    Reading::Fixed(parser)
                }
                _ => Reading::Open(conventions.likely_format()),
            };
            (*column, reading)
        };
        let readings: Vec<_> = places.iter().zip(&names).map(guess_column).collect();
        Self::new(table, names, readings)
    }

    pub fn certain(table: &Table<'_>, schema: &TypedColumns) -> Self {
        let readings = schema.readings.iter().cloned();
        let fixed = readings.map(|(column, reading)| (column, Reading::Fixed(reading)));
        Self::new(table, schema.names.clone(), fixed)
    }

    fn new(
        table: &Table<'_>,
        names: Vec<String>,
        kept: impl IntoIterator<Item = (usize, Reading)>,
    ) -> Self {
        let mut readings: Vec<_> = table.names.iter().map(|_| None).collect();
        for (index, (column, reading)) in kept.into_iter().enumerate() {
            readings[column] = Some((index, reading));
        }
        Self { names, readings }
    }

    pub fn declare(&self, rows: &mut RowWriter<'_>) {
        for name in &self.names {
            rows.column(name, None);
        }
    }

    #[inline]
    pub fn of(&self, column: usize) -> Option<&(usize, Reading)> {
        self.readings[column].as_ref()
    }

    /// Whether the table that was `stored` holds what `schema` would have made of the rows of the `survey`.
    pub fn was_right(&self, stored: &load::Schema, schema: &TypedColumns, survey: &Survey) -> bool {
        let is_right = |(column, right): &(usize, ColumnParser)| {
            let Some((index, reading)) = self.of(*column) else {
                return false;
            };
            let is_text = right.data_type == ColumnType::Text;
            stored[*index].1 == right.data_type
                && match reading {
                    Reading::Open(_) => is_text || survey.columns[*column].stats.was_read_as(right),
                    Reading::Fixed(fixed) => fixed.data_type == right.data_type,
                }
        };
        self.names == schema.names && schema.readings.iter().all(is_right)
    }
}

impl Reading {
    /// Reads a value of a file with these `settings`, and adds it to the column's `stats`.
    #[inline(always)]
    pub fn cell<'t>(
        &self,
        text: &'t str,
        origin: Origin,
        settings: &Settings,
        stats: &mut ColumnStats,
    ) -> Cell<'t> {
        match self {
            Self::Open(format) => stats.read(text, origin, settings, *format),
            Self::Fixed(reading) => {
                stats.add(text, origin, settings);
                if reading.data_type == ColumnType::Text {
                    return Cell::Text(text);
                }
                let value = reading.value_in(settings, text, origin);
                value.map_or(Cell::Null, |value| Cell::Spelled(value, text))
            }
        }
    }
}
