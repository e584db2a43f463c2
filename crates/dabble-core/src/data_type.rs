//! The type of a column, as DuckDB names it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Reads from DuckDB's name for a type, and displays as that same name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum DataType {
    Boolean,
    TinyInt,
    SmallInt,
    Integer,
    BigInt,
    HugeInt,
    UTinyInt,
    USmallInt,
    UInteger,
    UBigInt,
    UHugeInt,
    BigNum,
    Float,
    Double,
    Decimal {
        width: u8,
        scale: u8,
    },
    Date,
    Time,
    TimeNs,
    Timestamp,
    TimestampS,
    TimestampMs,
    TimestampNs,
    TimestampTz,
    Interval,
    Uuid,
    #[default]
    Varchar,
    Json,
    Blob,
    /// With its whole name, which lists the values.
    Enum(String),
    /// A list, an array, a struct or a map, with its whole name.
    Nested(String),
    /// A type that dabble treats in no special way, or a remote server's own.
    Other(String),
}

const NAMES: [(&str, DataType); 27] = [
    ("BOOLEAN", DataType::Boolean),
    ("TINYINT", DataType::TinyInt),
    ("SMALLINT", DataType::SmallInt),
    ("INTEGER", DataType::Integer),
    ("BIGINT", DataType::BigInt),
    ("HUGEINT", DataType::HugeInt),
    ("UTINYINT", DataType::UTinyInt),
    ("USMALLINT", DataType::USmallInt),
    ("UINTEGER", DataType::UInteger),
    ("UBIGINT", DataType::UBigInt),
    ("UHUGEINT", DataType::UHugeInt),
    ("BIGNUM", DataType::BigNum),
    ("FLOAT", DataType::Float),
    ("DOUBLE", DataType::Double),
    ("DATE", DataType::Date),
    ("TIME", DataType::Time),
    ("TIME_NS", DataType::TimeNs),
    ("TIMESTAMP", DataType::Timestamp),
    ("TIMESTAMP_S", DataType::TimestampS),
    ("TIMESTAMP_MS", DataType::TimestampMs),
    ("TIMESTAMP_NS", DataType::TimestampNs),
    ("TIMESTAMP WITH TIME ZONE", DataType::TimestampTz),
    ("INTERVAL", DataType::Interval),
    ("UUID", DataType::Uuid),
    ("VARCHAR", DataType::Varchar),
    ("JSON", DataType::Json),
    ("BLOB", DataType::Blob),
];

impl DataType {
    pub fn is_integer(&self) -> bool {
        use DataType::*;
        self.fits_bigint() || matches!(self, HugeInt | UBigInt | UHugeInt | BigNum)
    }

    /// Whether it is an integer whose every value is a BIGINT too.
    pub fn fits_bigint(&self) -> bool {
        use DataType::*;
        matches!(
            self,
            TinyInt | SmallInt | Integer | BigInt | UTinyInt | USmallInt | UInteger
        )
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_number(&self) -> bool {
        self.is_float() || self.scale().is_some()
    }

    /// The digits after the point, if it is an exact number.
    pub fn scale(&self) -> Option<u8> {
        match self {
            Self::Decimal { scale, .. } => Some(*scale),
            _ => self.is_integer().then_some(0),
        }
    }

    /// A date, with or without a time of day.
    pub fn is_moment(&self) -> bool {
        use DataType::*;
        matches!(
            self,
            Date | Timestamp | TimestampS | TimestampMs | TimestampNs | TimestampTz
        )
    }

    /// A time of day or an interval.
    pub fn is_duration(&self) -> bool {
        matches!(self, Self::Time | Self::Interval)
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Varchar | Self::Enum(_))
    }

    /// Whether its values are, or have inside them, something that people would search for as text.
    pub fn holds_text(&self) -> bool {
        match self {
            Self::Nested(name) | Self::Other(name) => ["VARCHAR", "JSON", "UUID"]
                .iter()
                .any(|inner| name.contains(inner)),
            _ => self.is_text() || matches!(self, Self::Json | Self::Uuid),
        }
    }

    fn decimal(name: &str) -> Option<Self> {
        let sizes = name.strip_prefix("DECIMAL(")?.strip_suffix(')')?;
        let (width, scale) = sizes.split_once(',')?;
        Some(Self::Decimal {
            width: width.trim().parse().ok()?,
            scale: scale.trim().parse().ok()?,
        })
    }
}

impl From<&str> for DataType {
    fn from(name: &str) -> Self {
        if let Some((_, simple)) = NAMES.iter().find(|(known, _)| *known == name) {
            simple.clone()
        } else if name.ends_with(']') || name.starts_with("STRUCT(") || name.starts_with("MAP(") {
            Self::Nested(name.to_owned())
        } else if name.starts_with("ENUM(") {
            Self::Enum(name.to_owned())
        } else {
            Self::decimal(name).unwrap_or_else(|| Self::Other(name.to_owned()))
        }
    }
}

impl From<String> for DataType {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<DataType> for String {
    fn from(data_type: DataType) -> Self {
        data_type.to_string()
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { width, scale } => write!(f, "DECIMAL({width},{scale})"),
            Self::Enum(name) | Self::Nested(name) | Self::Other(name) => f.write_str(name),
            simple => {
                let named = NAMES.iter().find(|(_, known)| known == simple);
                f.write_str(named.ok_or(fmt::Error)?.0)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_comes_back_as_it_was_given() {
        let others = [
            "DECIMAL(18,3)",
            "ENUM('a', 'b')",
            "STRUCT(a DATE)",
            "TIME WITH TIME ZONE",
            "character varying(5)",
        ];
        for name in NAMES.map(|(name, _)| name).into_iter().chain(others) {
            assert_eq!(DataType::from(name).to_string(), name);
        }
    }

    #[test]
    fn a_list_is_not_of_its_items_kind() {
        for name in ["DECIMAL(9,2)[]", "TIMESTAMP[]", "ENUM('a')[]", "INTEGER[3]"] {
            let list = DataType::from(name);
            assert!(
                !(list.is_number() || list.is_moment() || list.is_text()),
                "{name}"
            );
        }
        assert_eq!(DataType::from("DECIMAL(9,2)").scale(), Some(2));
        assert!(DataType::from("VARCHAR[]").holds_text());
    }
}
