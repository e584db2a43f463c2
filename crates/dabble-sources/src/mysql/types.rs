//! MySQL's types.

use dabble_core::Result;
use dabble_core::value::Decimal;
use dabble_store::load::ColumnType;

use super::lexer::Tokens;
use crate::sql::tokens::Token;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum MyType {
    /// By the type that holds them. `TINYINT(1)` is one too, since it may hold 7.
    Integer(ColumnType),
    /// With the decimals that it rounds to, if any.
    Float(Option<u8>),
    Double(Option<u8>),
    Decimal {
        width: u8,
        scale: u8,
    },
    Bit(u8),
    Year,
    Date,
    /// Times carry the digits that they keep of a second.
    DateTime(u8),
    /// A moment, which is written in the session's zone.
    Timestamp(u8),
    /// A time of day, or a duration of up to 839 hours either way.
    Time(u8),
    /// Its trailing spaces do not count.
    Char,
    Text,
    Enum(Vec<String>),
    Set(Vec<String>),
    Json,
    Uuid,
    /// With the length that it is padded to.
    Binary(usize),
    Geometry,
    /// That of a table which the script fills and does not create.
    Unknown,
}

impl MyType {
    pub fn parse(tokens: &mut Tokens<'_>) -> Result<Self> {
        tokens.word("national");
        let name = tokens.name()?.to_ascii_lowercase();
        let second = tokens.any_word(&["precision", "varying", "varchar", "varbinary"]);
        let mut sizes = Vec::new();
        let mut members = Vec::new();
        if tokens.symbol("(") {
            while !tokens.symbol(")") {
                match tokens.peek() {
                    Token::Number(digits) => sizes.extend(digits.parse::<u8>()),
                    Token::String(member) => members.push(member.trim_end_matches(' ').to_owned()),
                    _ => {}
                }
                tokens.skip()?;
            }
        }
        let mut is_unsigned = name == "serial";
        while let Some(word) = tokens.any_word(&["unsigned", "signed", "zerofill"]) {
            is_unsigned |= word != "signed";
        }
        let first = sizes.first().copied();
        let decimals = sizes.get(1).copied();
        let digits = first.unwrap_or(0).min(6);
        Ok(match name.as_str() {
            "tinyint" | "int1" | "bool" | "boolean" => Self::Integer(ColumnType::SmallInt),
            "smallint" | "int2" if !is_unsigned => Self::Integer(ColumnType::SmallInt),
            "smallint" | "int2" | "mediumint" | "int3" | "middleint" => {
                Self::Integer(ColumnType::Integer)
            }
            "int" | "integer" | "int4" if !is_unsigned => Self::Integer(ColumnType::Integer),
            "int" | "integer" | "int4" | "bigint" | "int8" | "serial" => {
                Self::Integer(ColumnType::BigInt)
            }
            "float" if decimals.is_none() && first.is_some_and(|bits| bits > 24) => {
                Self::Double(None)
            }
            "float" | "float4" => Self::Float(decimals),
            "double" | "real" | "float8" => Self::Double(decimals),
            "decimal" | "numeric" | "dec" | "fixed" => Self::Decimal {
                width: first.unwrap_or(10),
                scale: decimals.unwrap_or(0),
            },
            "bit" => Self::Bit(first.unwrap_or(1)),
            "year" => Self::Year,
            "date" => Self::Date,
            "datetime" => Self::DateTime(digits),
            "timestamp" => Self::Timestamp(digits),
            "time" => Self::Time(digits),
            "char" | "character" | "nchar" if second.is_none() => Self::Char,
            "enum" => Self::Enum(members),
            "set" => Self::Set(members),
            "json" => Self::Json,
            "uuid" => Self::Uuid,
            "binary" => Self::Binary(first.unwrap_or(1).into()),
            _ if second == Some("varbinary") => Self::Binary(0),
            "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" | "vector" => {
                Self::Binary(0)
            }
            "geometry" | "point" | "linestring" | "polygon" | "multipoint" | "multilinestring"
            | "multipolygon" | "geometrycollection" | "geomcollection" => Self::Geometry,
            _ => Self::Text,
        })
    }

    /// What it is written as. A time is a duration until all its values are known.
    pub fn column_type(&self) -> Option<ColumnType> {
        Some(match self {
            Self::Integer(holder) => holder.clone(),
            Self::Float(_) => ColumnType::Float,
            Self::Double(_) => ColumnType::Double,
            &Self::Decimal { width, scale }
                if (scale.max(1)..=Decimal::DIGITS).contains(&width) =>
            {
                ColumnType::Decimal { width, scale }
            }
            Self::Decimal { .. } => ColumnType::ANY_DECIMAL,
            Self::Bit(1) => ColumnType::Boolean,
            Self::Bit(_) => ColumnType::BigInt,
            Self::Year => ColumnType::SmallInt,
            Self::Date => ColumnType::Date,
            Self::DateTime(_) => ColumnType::Timestamp,
            Self::Timestamp(_) => ColumnType::TimestampTz,
            Self::Time(_) => ColumnType::Interval,
            Self::Char | Self::Text | Self::Enum(_) | Self::Set(_) => ColumnType::Text,
            Self::Json => ColumnType::Json,
            Self::Uuid => ColumnType::Uuid,
            Self::Binary(_) | Self::Geometry => ColumnType::Blob,
            Self::Unknown => return None,
        })
    }

    pub fn is_text(&self) -> bool {
        self.column_type() == Some(ColumnType::Text)
    }

    /// Whether each value of `older` stays as it is in a column of this type.
    pub fn holds(&self, older: &Self) -> bool {
        match (self, older) {
            (Self::Integer(_), Self::Integer(_)) | (Self::Text, Self::Text) => true,
            (Self::Decimal { scale, .. }, Self::Decimal { scale: before, .. }) => scale == before,
            _ => self == older,
        }
    }
}
