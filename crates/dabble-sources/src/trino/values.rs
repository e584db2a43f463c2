//! Trino's types, and the JSON in which it sends their values, as cells.

use base64::Engine;
use dabble_core::value::{Cell, Decimal, Scalar, calendar};
use dabble_store::load::{ColumnType, RowWriter};
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Deserialize)]
#[serde(from = "Value")]
pub(super) enum Kind {
    Plain(ColumnType),
    /// `char(n)`, whose trailing spaces do not count.
    Padded,
    Array(Box<Kind>),
    Map(Box<Kind>),
    /// A field may have no name.
    Row(Vec<(Option<String>, Kind)>),
}

impl From<Value> for Kind {
    fn from(signature: Value) -> Self {
        Self::of(&signature)
    }
}

impl Kind {
    fn of(signature: &Value) -> Self {
        let argument = |index: usize| &signature["arguments"][index]["value"];
        Self::Plain(match signature["rawType"].as_str().unwrap_or_default() {
            "boolean" => ColumnType::Boolean,
            "tinyint" | "smallint" => ColumnType::SmallInt,
            "integer" => ColumnType::Integer,
            "bigint" => ColumnType::BigInt,
            "real" => ColumnType::Float,
            "double" => ColumnType::Double,
            "decimal" => match argument(0).as_u64().zip(argument(1).as_u64()) {
                Some((width @ 1..=38, scale)) if scale <= width => ColumnType::Decimal {
                    width: width as u8,
                    scale: scale as u8,
                },
                _ => ColumnType::ANY_DECIMAL,
            },
            "date" => ColumnType::Date,
            "time" => ColumnType::Time,
            "time with time zone" => ColumnType::TimeTz,
            "timestamp" => ColumnType::Timestamp,
            "timestamp with time zone" => ColumnType::TimestampTz,
            "interval day to second" | "interval year to month" => ColumnType::Interval,
            "uuid" => ColumnType::Uuid,
            "json" => ColumnType::Json,
            "varbinary" => ColumnType::Blob,
            "char" => return Self::Padded,
            "array" => return Self::Array(Box::new(Self::of(argument(0)))),
            "map" => return Self::Map(Box::new(Self::of(argument(1)))),
            "row" => {
                let fields = signature["arguments"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|field| &field["value"]);
                let name = |field: &Value| field["fieldName"]["name"].as_str().map(str::to_owned);
                return Self::Row(
                    fields
                        .map(|field| (name(field), Self::of(&field["typeSignature"])))
                        .collect(),
                );
            }
            _ => ColumnType::Text,
        })
    }

    pub fn column_type(&self) -> ColumnType {
        match self {
            Self::Plain(plain) => plain.clone(),
            Self::Padded => ColumnType::Text,
            Self::Array(item) if !item.is_nested() => {
                ColumnType::List(Box::new(item.column_type()))
            }
            _ => ColumnType::Json,
        }
    }

    fn is_nested(&self) -> bool {
        !matches!(self, Self::Plain(_) | Self::Padded)
    }

    pub fn write(&self, value: &Value, out: &mut RowWriter<'_>, column: usize) {
        match (self, value) {
            (_, Value::Null) => {}
            (Self::Array(item), Value::Array(items)) if !item.is_nested() => {
                let mut buffers = vec![Vec::new(); items.len()];
                let cells: Vec<_> = items
                    .iter()
                    .zip(&mut buffers)
                    .map(|(value, bytes)| item.cell(value, bytes))
                    .collect();
                out.set_list(column, &cells, &value.to_string());
            }
            _ if self.is_nested() => out.set(column, Cell::Json(&self.named(value).to_string())),
            _ => out.set(column, self.cell(value, &mut Vec::new())),
        }
    }

    /// Trino sends a row as an array; this gives its fields their names.
    fn named(&self, value: &Value) -> Value {
        match (self, value) {
            (Self::Array(item), Value::Array(items)) => {
                items.iter().map(|value| item.named(value)).collect()
            }
            (Self::Map(item), Value::Object(entries)) => entries
                .iter()
                .map(|(key, value)| (key.clone(), item.named(value)))
                .collect(),
            (Self::Row(fields), Value::Array(cells)) => {
                let cells = fields
                    .iter()
                    .zip(cells)
                    .map(|((_, kind), value)| kind.named(value));
                let names = fields
                    .iter()
                    .map(|(name, _)| name.clone())
                    .collect::<Option<Vec<_>>>();
                match names
                    .filter(|names| (1..names.len()).all(|at| !names[..at].contains(&names[at])))
                {
                    Some(names) => names.into_iter().zip(cells).collect(),
                    None => cells.collect(),
                }
            }
            _ => value.clone(),
        }
    }

    /// A value that its type cannot hold exactly, such as a time with nanoseconds, stays text.
    fn cell<'a>(&self, value: &'a Value, bytes: &'a mut Vec<u8>) -> Cell<'a> {
        let text = match value {
            Value::Null => return Cell::Null,
            Value::Bool(value) => return Cell::Value(Scalar::Bool(*value)),
            Value::Number(number) => number.as_str(),
            Value::String(text) => text,
            nested => {
                *bytes = nested.to_string().into_bytes();
                return str::from_utf8(bytes).map_or(Cell::Null, Cell::Json);
            }
        };
        let Self::Plain(plain) = self else {
            return Cell::Text(text.trim_end_matches(' '));
        };
        let scalar = match plain {
            ColumnType::SmallInt | ColumnType::Integer | ColumnType::BigInt => {
                text.parse().ok().map(Scalar::Int)
            }
            ColumnType::Float => text
                .parse::<f32>()
                .ok()
                .map(|value| Scalar::Float(value.into())),
            ColumnType::Double => text.parse().ok().map(Scalar::Float),
            ColumnType::Decimal { .. } => Decimal::parse(text).map(Scalar::Decimal),
            ColumnType::Date | ColumnType::Timestamp => calendar::parse_iso(&microseconds(text)),
            ColumnType::TimestampTz => instant(text),
            ColumnType::Time | ColumnType::TimeTz => time(&microseconds(text)),
            ColumnType::Interval => interval(text).map(Scalar::Interval),
            ColumnType::Uuid => text
                .parse()
                .ok()
                .map(|id: uuid::Uuid| Scalar::Uuid(id.into_bytes())),
            ColumnType::Json => return Cell::Json(text),
            ColumnType::Blob
                if base64::engine::general_purpose::STANDARD
                    .decode_vec(text, bytes)
                    .is_ok() =>
            {
                return Cell::Blob(bytes);
            }
            _ => None,
        };
        scalar.map_or(Cell::Text(text), |scalar| Cell::Spelled(scalar, text))
    }
}

/// Drops the zeros after a time's sixth decimal. With any other digit there, the text is no time to us.
fn microseconds(text: &str) -> String {
    let Some((whole, rest)) = text.split_once('.') else {
        return text.to_owned();
    };
    let (digits, zone) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(rest.len()),
    );
    let (kept, finer) = digits.split_at(digits.len().min(6));
    if finer.bytes().all(|digit| digit == b'0') {
        format!("{whole}.{kept}{zone}")
    } else {
        String::new()
    }
}

fn time(text: &str) -> Option<Scalar> {
    let (clock, "") = calendar::take_clock(text)? else {
        return None;
    };
    let micros = clock.nanos / 1000;
    Some(
        clock
            .offset_seconds
            .map_or(Scalar::Time(micros), |offset_seconds| Scalar::TimeTz {
                micros,
                offset_seconds,
            }),
    )
}

/// `2024-03-01 12:00:00.000` and then `UTC`, `+01:00` or `Europe/Prague`.
fn instant(text: &str) -> Option<Scalar> {
    let (local, zone) = text.rsplit_once(' ')?;
    let local = microseconds(local);
    if zone == "UTC" || zone.starts_with(['+', '-']) {
        return calendar::parse_iso(&format!("{local}{}", zone.replace("UTC", "Z")));
    }
    // In the hour that a zone has twice, the text does not say which is meant.
    let instant = jiff::tz::TimeZone::get(zone)
        .ok()?
        .to_ambiguous_timestamp(local.parse().ok()?)
        .unambiguous()
        .ok()?;
    Some(Scalar::TimestampTz(instant.as_microsecond()))
}

/// `1-2` is years and months, and `3 04:05:06.000` is days and a time. A minus is for the whole.
fn interval(text: &str) -> Option<calendar::Interval> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |text| (-1, text));
    if let Some((days, clock)) = text.split_once(' ') {
        let micros = calendar::take_clock(clock)?.0.nanos / 1000;
        return Some(calendar::Interval {
            months: 0,
            days: sign * days.parse::<i32>().ok()?,
            micros: i64::from(sign) * micros,
        });
    }
    let (years, months) = text.split_once('-')?;
    let months = years
        .parse::<i32>()
        .ok()?
        .checked_mul(12)?
        .checked_add(months.parse().ok()?)?;
    Some(calendar::Interval {
        months: sign * months,
        days: 0,
        micros: 0,
    })
}
