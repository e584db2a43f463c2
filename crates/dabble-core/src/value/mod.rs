//! Single values as readers hand them over, and their exact spellings.

pub mod calendar;
mod decimal;

pub use decimal::Decimal;

/// A value that needs no storage of its own. Dates count days, and times microseconds, from 1970.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(Decimal),
    Date(i32),
    Time(i64),
    TimeTz { micros: i64, offset_seconds: i32 },
    Timestamp(i64),
    TimestampTz(i64),
    Interval(calendar::Interval),
    Uuid([u8; 16]),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Null,
    /// Text such as `''` that means NULL among numbers or dates, and itself among other text.
    Blank(&'a str),
    Text(&'a str),
    /// Text that is known to be valid JSON.
    Json(&'a str),
    Blob(&'a [u8]),
    /// A value that the source stores in binary.
    Value(Scalar),
    /// A value read from text. The spelling is what stays if the column has to be text.
    Spelled(Scalar, &'a str),
}

impl Scalar {
    /// The value as text that loses nothing.
    pub fn spell(self) -> String {
        match self {
            Self::Bool(value) => value.to_string(),
            Self::Int(value) => value.to_string(),
            Self::Float(value) => spell_float(value),
            Self::Decimal(value) => value.to_string(),
            Self::Date(days) => calendar::format_date(days),
            Self::Time(micros) => calendar::format_time(i128::from(micros) * 1000),
            Self::TimeTz {
                micros,
                offset_seconds,
            } => {
                calendar::format_time(i128::from(micros) * 1000)
                    + &calendar::format_offset(offset_seconds)
            }
            Self::Timestamp(micros) => calendar::format_timestamp(micros, 1000, ""),
            Self::TimestampTz(micros) => calendar::format_timestamp(micros, 1000, "Z"),
            Self::Interval(interval) => interval.to_string(),
            Self::Uuid(bytes) => uuid::Uuid::from_bytes(bytes).to_string(),
        }
    }
}

/// The shortest spelling that reads back as the same float.
pub fn spell_float<F: Into<f64> + std::fmt::Debug + Copy>(value: F) -> String {
    match value.into() {
        f64::INFINITY => "Infinity".to_owned(),
        f64::NEG_INFINITY => "-Infinity".to_owned(),
        _ => format!("{value:?}"),
    }
}
