//! How one column's text becomes values.

use dabble_core::value::Scalar;
use dabble_core::value::calendar::Interval;
use dabble_core::written::{Mark, Order, WrittenDate, WrittenNumber, duration_micros};
use dabble_store::load::ColumnType;

use super::{Origin, boolean, known_mark};
use crate::files::settings::Settings;

#[derive(Debug, Clone)]
pub(in crate::files) struct ColumnParser {
    pub data_type: ColumnType,
    pub(super) mark: Mark,
    pub(super) order: Order,
    /// The spellings of NULL that were seen.
    pub missing: Vec<String>,
    /// DuckDB's own casts read every value that was seen the same way.
    pub plain: bool,
    /// No further value could change a text column's type.
    pub settled: bool,
    /// By its name, a value that a number would not spell the same makes the column text.
    pub may_hold_codes: bool,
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
        mark: Mark::Point,
        order: Order::Dmy,
        missing: Vec::new(),
        plain: true,
        settled: true,
        may_hold_codes: false,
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
        self.read(text, self.mark, self.order)
    }

    /// The same for a value of a file that has these settings.
    pub fn value_in(&self, file: &Settings, text: &str, origin: Origin) -> Option<Scalar> {
        let mark = known_mark(file, origin).unwrap_or(self.mark);
        self.read(text, mark, file.dates.unwrap_or(self.order))
    }

    fn read(&self, text: &str, mark: Mark, order: Order) -> Option<Scalar> {
        let text = text.trim();
        match self.data_type {
            ColumnType::Text => None,
            ColumnType::Boolean => boolean(text).map(Scalar::Bool),
            ColumnType::Interval => Some(Scalar::Interval(Interval {
                months: 0,
                days: 0,
                micros: duration_micros(text)?,
            })),
            _ if self.is_number() => WrittenNumber::parse(text)?.value(mark),
            _ => WrittenDate::parse(text)?.value(order),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(
            self.data_type,
            ColumnType::BigInt | ColumnType::Double | ColumnType::Decimal { .. }
        )
    }
}
