//! How one column's text becomes values.

use dabble_core::value::Scalar;

use dabble_core::written::{Mark, Order, WrittenDate, WrittenNumber, duration_micros};
use dabble_store::load::ColumnType;

use super::{Format, Origin, boolean, duration, known_mark, number_value};
use crate::files::settings::Settings;

#[derive(Debug, Clone)]
pub(in crate::files) struct ColumnParser {
    pub data_type: ColumnType,
    pub format: Format,
    /// Every value that was seen is written as programs write it.
    pub plain: bool,
    /// No further value could change a text column's type.
    pub settled: bool,

    /// The offsets from UTC that were seen, which the stored times do not keep.
    pub offsets: Vec<i32>,
    pub notes: Vec<String>,
    /// Why it stays text, if its values have two readings.
    pub warning: Option<String>,
}

impl ColumnParser {
    /// Leaves a column as it is written.
    pub const TEXT: Self = Self {
        data_type: ColumnType::Text,
        format: Format::USUAL,
        plain: true,
        settled: true,

        offsets: Vec::new(),
        notes: Vec::new(),
        warning: None,
    };

    /// The same, with a note that says `why`.
    pub fn text(why: &str) -> Self {
        Self {
            notes: vec![format!("is text: {why}")],
            ..Self::TEXT
        }
    }

    /// `None` for text that is not of the column's type.
    pub fn value(&self, text: &str) -> Option<Scalar> {
        self.read(text, self.format.mark, self.format.order)
    }

    /// The same for a value of a file that has these settings.
    pub fn value_in(&self, file: &Settings, text: &str, origin: Origin) -> Option<Scalar> {
        let mark = known_mark(file, origin).unwrap_or(self.format.mark);
        self.read(text, mark, file.dates.unwrap_or(self.format.order))
    }

    fn read(&self, text: &str, mark: Mark, order: Order) -> Option<Scalar> {
        let text = text.trim();
        match self.data_type {
            ColumnType::Text => None,
            ColumnType::Boolean => boolean(text).map(Scalar::Bool),
            ColumnType::Interval => duration_micros(text).map(duration),
            _ if self.is_number() => number_value(&WrittenNumber::parse(text)?, mark),
            _ => WrittenDate::parse(text)?.value(order),
        }
    }

    /// Whether it holds dates, with or without a time of day.
    pub fn is_date(&self) -> bool {
        matches!(
            self.data_type,
            ColumnType::Date | ColumnType::Timestamp | ColumnType::TimestampTz
        )
    }

    pub fn is_number(&self) -> bool {
        matches!(
            self.data_type,
            ColumnType::BigInt | ColumnType::Double | ColumnType::Decimal { .. }
        )
    }
}
