//! Postgres's types, and their text as cells.

use dabble_core::text::shorten;
use dabble_core::value::{Cell, Decimal, Scalar};
use dabble_core::written::{Mark, WrittenNumber};
use dabble_core::{Error, Result};
use dabble_store::load::{ColumnType, RowWriter};

use super::catalog::Key;
use super::tokens::{Name, Token, Tokens};
use super::{array, dates};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum PgType {
    Boolean,
    SmallInt,
    Integer,
    BigInt,
    Real,
    Double,
    /// With its precision and scale, if declared.
    Numeric(Option<(i64, i32)>),
    Money,
    Date,
    /// Times carry the digits that they keep of a second.
    Time(u32),
    TimeTz(u32),
    Timestamp(u32),
    TimestampTz(u32),
    Interval,
    Uuid,
    Json,
    Bytea,
    /// `character(n)`, whose trailing spaces do not count.
    Padded(Option<usize>),
    /// Text of at most so many characters, and every type that has no better match.
    Text(Option<usize>),
    /// Stored as text. The catalog has its values, in their order.
    Enum(Key),
    /// Stored as text, which compares unlike it: `citext` ignores case, and `inet` sorts by address.
    UnlikeText(String),
    Array(Box<PgType>),
}

/// A type as a column or a cast names it.
pub(super) struct Written {
    pub name: Name,
    pub kind: PgType,
}

/// Reads a type's name. `own` gives the type of a name that is not built in.
pub(super) fn parse(
    tokens: &mut Tokens<'_>,
    own: impl Fn(&Name) -> Option<PgType>,
) -> Result<Written> {
    tokens.word("national");
    let name = tokens.qualified()?;
    let varying = tokens.word("varying");
    tokens.word("precision");
    if name.name == "interval" {
        while tokens
            .any_word(&["year", "month", "day", "hour", "minute", "second", "to"])
            .is_some()
        {}
    }
    let mut sizes = Vec::new();
    if tokens.symbol("(") {
        while !tokens.symbol(")") {
            sizes.extend(tokens.clone().integer());
            tokens.skip()?;
            tokens.skip_until(|_| false)?;
            tokens.symbol(",");
        }
    }
    let zoned = tokens.any_word(&["with time zone", "without time zone"]) == Some("with time zone");
    let first = sizes.first().copied();
    let digits = first.map_or(6, |n| n.clamp(0, 6) as u32);
    let length = first.and_then(|n| usize::try_from(n).ok());
    let mut kind = match name.name.as_str() {
        "citext" | "inet" | "cidr" => PgType::UnlikeText(name.name.clone()),
        _ if name
            .schema
            .as_ref()
            .is_some_and(|schema| schema != "pg_catalog") =>
        {
            own(&name).unwrap_or(PgType::Text(None))
        }
        "bool" | "boolean" => PgType::Boolean,
        "int2" | "smallint" | "smallserial" | "serial2" => PgType::SmallInt,
        "int" | "int4" | "integer" | "serial" | "serial4" => PgType::Integer,
        "int8" | "bigint" | "bigserial" | "serial8" | "oid" => PgType::BigInt,
        "real" | "float4" => PgType::Real,
        "float" if first.is_some_and(|bits| bits <= 24) => PgType::Real,
        "float" | "float8" | "double" => PgType::Double,
        "numeric" | "decimal" | "dec" => PgType::Numeric(first.map(|precision| {
            (
                precision,
                sizes.get(1).map_or(0, |n| (*n).clamp(-1000, 1000) as i32),
            )
        })),
        "money" => PgType::Money,
        "date" => PgType::Date,
        "time" if !zoned => PgType::Time(digits),
        "time" | "timetz" => PgType::TimeTz(digits),
        "timestamp" if !zoned => PgType::Timestamp(digits),
        "timestamp" | "timestamptz" => PgType::TimestampTz(digits),
        "interval" => PgType::Interval,
        "uuid" => PgType::Uuid,
        "json" | "jsonb" => PgType::Json,
        "bytea" => PgType::Bytea,
        "char" | "character" | "nchar" if !varying => PgType::Padded(length.or(Some(1))),
        "bpchar" => PgType::Padded(length),
        "char" | "character" | "nchar" | "varchar" => PgType::Text(length),
        _ => own(&name).unwrap_or(PgType::Text(None)),
    };
    let mut is_array = tokens.word("array");
    while *tokens.peek() == Token::Symbol("[") {
        tokens.skip()?;
        is_array = true;
    }
    if is_array {
        // Arrays of boxes use another separator, and arrays of array domains another syntax.
        let is_plain = name.name != "box" && !matches!(kind, PgType::Array(_));
        kind = if is_plain {
            PgType::Array(Box::new(kind))
        } else {
            PgType::Text(None)
        };
    }
    Ok(Written { name, kind })
}

/// Reads values of any type. A session's settings bear on some spellings.
#[derive(Default)]
pub(super) struct Decoder {
    pub style: dates::Style,
    bytes: Vec<u8>,
}

impl PgType {
    pub fn column_type(&self) -> ColumnType {
        match self {
            Self::Boolean => ColumnType::Boolean,
            Self::SmallInt => ColumnType::SmallInt,
            Self::Integer => ColumnType::Integer,
            Self::BigInt => ColumnType::BigInt,
            Self::Real => ColumnType::Float,
            Self::Double => ColumnType::Double,
            Self::Numeric(Some((width @ 1..=38, scale)))
                if (0..=*width).contains(&i64::from(*scale)) =>
            {
                ColumnType::Decimal {
                    width: *width as u8,
                    scale: *scale as u8,
                }
            }
            Self::Numeric(_) => ColumnType::ANY_DECIMAL,
            Self::Money => ColumnType::Decimal {
                width: 19,
                scale: 2,
            },
            Self::Date => ColumnType::Date,
            Self::Time(_) => ColumnType::Time,
            Self::TimeTz(_) => ColumnType::TimeTz,
            Self::Timestamp(_) => ColumnType::Timestamp,
            Self::TimestampTz(_) => ColumnType::TimestampTz,
            Self::Interval => ColumnType::Interval,
            Self::Uuid => ColumnType::Uuid,
            Self::Json => ColumnType::Json,
            Self::Bytea => ColumnType::Blob,
            Self::Padded(_) | Self::Text(_) | Self::Enum(_) | Self::UnlikeText(_) => {
                ColumnType::Text
            }
            Self::Array(item) => ColumnType::List(Box::new(item.column_type())),
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::SmallInt | Self::Integer | Self::BigInt)
    }
}

impl Decoder {
    #[inline]
    pub fn write(
        &mut self,
        kind: &PgType,
        text: &str,
        out: &mut RowWriter<'_>,
        column: usize,
    ) -> Result<()> {
        match kind {
            PgType::Array(item) => self.write_array(item, text, out, column)?,
            _ => out.set(column, cell(kind, text, &self.style, &mut self.bytes)?),
        }
        Ok(())
    }

    fn write_array(
        &mut self,
        kind: &PgType,
        text: &str,
        out: &mut RowWriter<'_>,
        column: usize,
    ) -> Result<()> {
        let Some(items) = array::split(text) else {
            out.set(column, Cell::Text(text));
            return Ok(());
        };
        let mut buffers = vec![Vec::new(); items.len()];
        let cells = items
            .iter()
            .zip(&mut buffers)
            .map(|(item, bytes)| match item {
                Some(item) => cell(kind, item, &self.style, bytes),
                None => Ok(Cell::Null),
            });
        out.set_list(column, &cells.collect::<Result<Vec<_>>>()?, text);
        Ok(())
    }
}

/// Text that Postgres would refuse is an error. Text that it takes but we cannot hold exactly stays text.
#[inline(always)]
pub(super) fn cell<'a>(
    kind: &PgType,
    text: &'a str,
    style: &dates::Style,
    bytes: &'a mut Vec<u8>,
) -> Result<Cell<'a>> {
    let invalid = |what: &str| {
        Error::new(format!("{:?} is not {what}", shorten(text, 40)))
            .hint("the dump is damaged, or Postgres would refuse it too; correct the value.")
    };
    let trimmed = text.trim_ascii();
    let integer = |fits: fn(i64) -> bool, what| {
        let value = trimmed.parse().ok().filter(|value| fits(*value));
        value
            .map(|value| Cell::Value(Scalar::Int(value)))
            .ok_or_else(|| invalid(what))
    };
    let scalar = match kind {
        PgType::Text(_) | PgType::Enum(_) | PgType::UnlikeText(_) | PgType::Array(_) => None,
        PgType::Padded(_) => return Ok(Cell::Text(text.trim_end_matches(' '))),
        PgType::SmallInt => return integer(|n| i16::try_from(n).is_ok(), "a smallint"),
        PgType::Integer => return integer(|n| i32::try_from(n).is_ok(), "an integer"),
        PgType::BigInt => return integer(|_| true, "a bigint"),
        PgType::Boolean => {
            return boolean(trimmed)
                .map(|b| Cell::Value(Scalar::Bool(b)))
                .ok_or_else(|| invalid("a boolean"));
        }
        PgType::Real | PgType::Double => {
            let narrow = *kind == PgType::Real;
            let value = if narrow {
                fast_float2::parse::<f32, _>(trimmed).map(f64::from)
            } else {
                fast_float2::parse(trimmed)
            };
            return Ok(Cell::Value(Scalar::Float(
                value.map_err(|_| invalid("a number"))?,
            )));
        }
        PgType::Json => {
            serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|_| invalid("JSON"))?;
            return Ok(Cell::Json(text));
        }
        PgType::Bytea => {
            bytea(text, bytes).ok_or_else(|| invalid("a bytea"))?;
            return Ok(Cell::Blob(bytes));
        }
        PgType::Uuid => {
            let mut id = [0; 16];
            hex::decode_to_slice(trimmed.replace(['-', '{', '}'], ""), &mut id)
                .map_err(|_| invalid("a UUID"))?;
            Some(Scalar::Uuid(id))
        }
        PgType::Numeric(size) => match decimal(trimmed) {
            Some(value) => Some(Scalar::Decimal(
                size.map_or(value, |(_, scale)| value.round(scale)),
            )),
            None => {
                let value: f64 = trimmed.parse().map_err(|_| invalid("a number"))?;
                (!trimmed.contains(|c: char| c.is_ascii_digit())).then_some(Scalar::Float(value))
            }
        },
        PgType::Money => money(trimmed).map(Scalar::Decimal),
        PgType::Interval => dates::interval(trimmed).map(Scalar::Interval),
        _ => dates::moment(kind, trimmed, style),
    };
    Ok(scalar.map_or(Cell::Text(text), |scalar| Cell::Spelled(scalar, text)))
}

#[inline(always)]
fn decimal(text: &str) -> Option<Decimal> {
    let simple = WrittenNumber::simple(text).filter(|number| number.plain);
    match simple.and_then(|number| number.value(Mark::Point)) {
        Some(Scalar::Decimal(value)) => Some(value),
        _ => Decimal::parse(text),
    }
}

fn boolean(text: &str) -> Option<bool> {
    let starts = |word: &str| {
        !text.is_empty()
            && word
                .get(..text.len())
                .is_some_and(|part| part.eq_ignore_ascii_case(text))
    };
    match text {
        "t" | "1" => Some(true),
        "f" | "0" => Some(false),
        "o" | "O" => None,
        _ if ["true", "yes", "on"].into_iter().any(starts) => Some(true),
        _ => ["false", "no", "off"]
            .into_iter()
            .any(starts)
            .then_some(false),
    }
}

/// Amounts as the default locale writes them. Those of other locales stay text.
fn money(text: &str) -> Option<Decimal> {
    let digits = if text.starts_with('$') || text.starts_with("-$") {
        &text.replace(['$', ','], "")
    } else {
        text
    };
    Some(Decimal::parse(digits)?.round(2))
}

fn bytea(text: &str, out: &mut Vec<u8>) -> Option<()> {
    out.clear();
    if let Some(digits) = text.strip_prefix("\\x") {
        let digits = if digits.contains(' ') {
            &digits.replace(' ', "")
        } else {
            digits
        };
        out.resize(digits.len() / 2, 0);
        return hex::decode_to_slice(digits, out).ok();
    }
    let mut rest = text.as_bytes();
    while let [first, after @ ..] = rest {
        rest = match (first, after) {
            (b'\\', [b'\\', ..] | [b'0'..=b'3', b'0'..=b'7', b'0'..=b'7', ..]) => {
                super::copy::take_escape(after, out)
            }
            (b'\\', _) => return None,
            _ => {
                out.push(*first);
                after
            }
        };
    }
    Some(())
}
