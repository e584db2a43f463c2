//! How one column's text becomes values.

use dabble_core::value::Scalar;
use dabble_core::written::{Mark, Order, WrittenDate, WrittenNumber};
use dabble_store::load::ColumnType;

use super::boolean;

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
    pub notes: Vec<String>,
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
        notes: Vec::new(),
    };

    /// The same, with a note that says `why`.
    pub fn text(why: &str) -> Self {
        Self {
            notes: vec![format!("is text: {why}")],
            ..Self::TEXT
        }
    }

    /// `None` for text that is not of the column's type. A sheet's own number always has a decimal point.
    pub fn value(&self, text: &str, is_sheet_value: bool) -> Option<Scalar> {
        let text = text.trim();
        match self.data_type {
            ColumnType::Text => None,
            ColumnType::Boolean => boolean(text).map(Scalar::Bool),
            _ if self.is_number() => WrittenNumber::parse(text)?.value(if is_sheet_value {
                Mark::Point
            } else {
                self.mark
            }),
            _ => WrittenDate::parse(text)?.value(self.order),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(
            self.data_type,
            ColumnType::BigInt | ColumnType::Double | ColumnType::Decimal { .. }
        )
    }
}
