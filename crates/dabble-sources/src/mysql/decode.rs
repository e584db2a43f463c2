//! Turns values into cells, as a column of each type would store them. A server's values and a dump's both come here.

use std::collections::{BTreeMap, BTreeSet};

use dabble_core::sql::ident;
use dabble_core::text::{count, some_of};
use dabble_core::value::calendar::{self, DAY_MICROS, Interval};
use dabble_core::value::{Cell, Decimal, Scalar};
use dabble_core::written::{Mark, WrittenNumber};
use dabble_core::{Error, Result};
use dabble_store::db;
use dabble_store::load::{Loader, Merge, RowWriter};
use encoding_rs::UTF_8;
use jiff::tz::TimeZone;

use super::catalog::Column;
use super::dates::{self, Moment};
use super::settings;
use super::types::MyType;
use super::values::{Value, shown};

/// A geometry's SRID stands before its WKB.
const SRID_BYTES: usize = 4;

/// What values have shown that their cells do not, by the place of their column.
#[derive(Default)]
pub(super) struct Seen {
    zero_dates: BTreeMap<usize, u64>,
    long_times: BTreeSet<usize>,
    srids: BTreeMap<usize, BTreeSet<u32>>,
    from_clock: BTreeSet<usize>,
}

#[derive(Default)]
pub(super) struct Decoder<'a> {
    /// That of the values. `None` for UTC.
    pub zone: Option<&'a TimeZone>,
    /// What `NOW()` is, in microseconds.
    pub now: i64,
    pub seen: Seen,
}

impl Decoder<'_> {
    /// A value that MySQL would refuse is an error. One that it stores and we cannot hold exactly stays text.
    #[inline(always)]
    pub fn write(
        &mut self,
        kind: &MyType,
        value: Value<'_>,
        out: &mut RowWriter<'_>,
        column: usize,
    ) -> Result<()> {
        let (bytes, charset) = match value {
            Value::Null | Value::Default => return Ok(()),
            Value::Now { is_day } => return self.write_now(kind, is_day, out, column),
            Value::Text(bytes, charset) => (bytes, charset),
            Value::Number(bytes) | Value::Bits(bytes) => (bytes, UTF_8),
        };
        let is_number = matches!(value, Value::Number(_));
        let is_bits = matches!(value, Value::Bits(_));
        match kind {
            MyType::Integer(_) if !is_bits && let Some(number) = small_integer(bytes) => {
                out.set(column, Cell::Value(Scalar::Int(number)));
            }
            MyType::Binary(length) if bytes.len() < *length => {
                out.set(
                    column,
                    Cell::Blob(&[bytes, &vec![0; length - bytes.len()]].concat()),
                );
            }
            MyType::Binary(_) => out.set(column, Cell::Blob(bytes)),
            MyType::Unknown if is_bits || settings::decode(bytes, charset).is_err() => {
                out.set(column, Cell::Blob(bytes))
            }
            MyType::Geometry => self.write_geometry(bytes, out, column)?,
            MyType::Bit(_) if !is_number => self.write_bits(kind, bytes, out, column)?,
            MyType::Integer(_) | MyType::Float(_) | MyType::Double(_) | MyType::Decimal { .. }
                if is_bits =>
            {
                self.write_bits(kind, bytes, out, column)?;
            }
            MyType::Set(members) => {
                let text = settings::decode(bytes, charset)?;
                out.set(
                    column,
                    Cell::Text(set(members, &text, is_number).as_deref().unwrap_or(&text)),
                );
            }
            _ => {
                let text = settings::decode(bytes, charset)?;
                out.set(column, self.cell(kind, &text, is_number, column)?);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn cell<'t>(
        &mut self,
        kind: &'t MyType,
        text: &'t str,
        is_number: bool,
        column: usize,
    ) -> Result<Cell<'t>> {
        let trimmed = text.trim_ascii();
        let not_a_number = || invalid(text.as_bytes(), "a number");
        let scalar = match kind {
            MyType::Char => return Ok(Cell::Text(text.trim_end_matches(' '))),
            MyType::Enum(members) => return Ok(Cell::Text(member(members, text, is_number))),
            // An old server may hold this, and reads it as JSON's null.
            MyType::Json if text.is_empty() => return Ok(Cell::Json("null")),
            MyType::Json => {
                serde_json::from_str::<serde::de::IgnoredAny>(text)
                    .map_err(|_| invalid(text.as_bytes(), "JSON"))?;
                return Ok(Cell::Json(text));
            }
            MyType::Bit(1) => Some(Scalar::Bool(trimmed != "0")),
            MyType::Integer(_) | MyType::Bit(_) => Some(integer(
                Decimal::parse(trimmed).ok_or_else(not_a_number)?.round(0),
            )),
            MyType::Float(decimals) => {
                let value = float(trimmed, *decimals).ok_or_else(not_a_number)?;
                return Ok(Cell::Value(Scalar::Float(f64::from(value as f32))));
            }
            MyType::Double(decimals) => {
                return Ok(Cell::Value(Scalar::Float(
                    float(trimmed, *decimals).ok_or_else(not_a_number)?,
                )));
            }
            MyType::Decimal { width, scale } => match decimal(trimmed, *width) {
                Some(value) if value.scale <= *scale => Some(Scalar::Decimal(value)),
                Some(value) => Some(Scalar::Decimal(value.round((*scale).into()))),
                None => float(trimmed, None)
                    .map(|_| None)
                    .ok_or_else(not_a_number)?,
            },
            MyType::Year => match trimmed
                .parse()
                .map_err(|_| invalid(text.as_bytes(), "a year"))?
            {
                0 if is_number || trimmed.len() == 4 => return Ok(self.zero_date(column)),
                year => Some(Scalar::Int(dates::whole_year(year))),
            },
            MyType::Date | MyType::DateTime(_) | MyType::Timestamp(_) => {
                match dates::moment(text) {
                    Some(Moment::Zero) => return Ok(self.zero_date(column)),
                    Some(Moment::At {
                        micros,
                        offset_seconds,
                    }) => self.moment(kind, micros, offset_seconds),
                    None => None,
                }
            }
            MyType::Time(digits) => dates::duration(trimmed)
                .map(|micros| self.time(dates::rounded(micros, *digits), column)),
            MyType::Uuid => uuid::Uuid::try_parse(trimmed)
                .ok()
                .map(|id| Scalar::Uuid(id.into_bytes())),
            MyType::Unknown if is_number => {
                WrittenNumber::parse(text).and_then(|number| number.value(Mark::Point))
            }
            MyType::Unknown => calendar::parse_iso(text),
            MyType::Text | MyType::Set(_) | MyType::Binary(_) | MyType::Geometry => None,
        };
        Ok(scalar.map_or(Cell::Text(text), |scalar| Cell::Spelled(scalar, text)))
    }

    /// `micros` are as the calendar and the clock show them.
    #[inline(always)]
    pub fn moment(
        &self,
        kind: &MyType,
        micros: i64,
        offset_seconds: Option<i32>,
    ) -> Option<Scalar> {
        let in_utc = offset_seconds.map(|offset| micros - dates::offset_micros(offset));
        let local = || in_utc.map_or(Some(micros), |moment| dates::to_local(moment, self.zone));
        Some(match kind {
            MyType::Timestamp(digits) => {
                let moment = in_utc.or_else(|| dates::from_local(micros, self.zone))?;
                Scalar::TimestampTz(dates::rounded(moment, *digits))
            }
            MyType::DateTime(digits) => Scalar::Timestamp(dates::rounded(local()?, *digits)),
            _ => Scalar::Date(local()?.div_euclid(DAY_MICROS) as i32),
        })
    }

    fn time(&mut self, micros: i64, column: usize) -> Scalar {
        if !(0..DAY_MICROS).contains(&micros) {
            self.seen.long_times.insert(column);
        }
        Scalar::Interval(Interval {
            months: 0,
            days: 0,
            micros,
        })
    }

    fn zero_date(&mut self, column: usize) -> Cell<'static> {
        *self.seen.zero_dates.entry(column).or_default() += 1;
        Cell::Null
    }

    /// Bytes as the number that they are, the first one highest.
    fn write_bits(
        &mut self,
        kind: &MyType,
        bytes: &[u8],
        out: &mut RowWriter<'_>,
        column: usize,
    ) -> Result<()> {
        let add = |number: u64, byte: &u8| Some(number.checked_mul(256)? + u64::from(*byte));
        let number = bytes
            .iter()
            .try_fold(0, add)
            .ok_or_else(|| invalid(bytes, "a number of 64 bits"))?;
        out.set(column, self.cell(kind, &number.to_string(), true, column)?);
        Ok(())
    }

    fn write_geometry(
        &mut self,
        bytes: &[u8],
        out: &mut RowWriter<'_>,
        column: usize,
    ) -> Result<()> {
        // An old server holds this where a NOT NULL column was not given a value.
        if bytes.is_empty() {
            return Ok(());
        }
        let (srid, wkb) = bytes
            .split_first_chunk::<SRID_BYTES>()
            .ok_or_else(|| invalid(bytes, "a geometry"))?;
        self.seen
            .srids
            .entry(column)
            .or_default()
            .insert(u32::from_le_bytes(*srid));
        out.set(column, Cell::Blob(wkb));
        Ok(())
    }

    fn write_now(
        &mut self,
        kind: &MyType,
        is_day: bool,
        out: &mut RowWriter<'_>,
        column: usize,
    ) -> Result<()> {
        self.seen.from_clock.insert(column);
        let now =
            calendar::format_for_people(dates::to_local(self.now, self.zone).unwrap_or(self.now));
        let (day, time) = now.split_once(' ').unwrap_or((&now, "00:00:00"));
        let text = match kind {
            MyType::Time(_) => time,
            _ if is_day => day,
            _ => &now,
        };
        out.set(column, self.cell(kind, text, false, column)?);
        Ok(())
    }
}

impl Merge for Seen {
    fn merge(&mut self, later: Self) {
        for (column, zeros) in later.zero_dates {
            *self.zero_dates.entry(column).or_default() += zeros;
        }
        for (column, srids) in later.srids {
            self.srids.entry(column).or_default().extend(srids);
        }
        self.long_times.extend(later.long_times);
        self.from_clock.extend(later.from_clock);
    }
}

impl Seen {
    /// Finishes the table that was loaded last: makes times of the durations that are all within a day, and adds notes.
    pub fn apply(self, columns: &[Column], loader: &mut Loader<'_>) -> Result<()> {
        let mut notes = Vec::new();
        for (index, Column { name, kind, .. }) in columns.iter().enumerate() {
            if let Some(zeros) = self.zero_dates.get(&index) {
                notes.push(format!(
                    "column {name} has {} read as NULL",
                    count(*zeros, "zero date")
                ));
            }
            if let Some(srids) = self.srids.get(&index) {
                let srids: Vec<_> = srids.iter().map(u32::to_string).collect();
                notes.push(format!(
                    "column {name} holds geometries as WKB, with SRID {}",
                    some_of(&srids, 5)
                ));
            }
            if self.from_clock.contains(&index) {
                notes.push(format!("column {name} has the time of this load where the script takes the current time"));
            }
            if self.long_times.contains(&index) {
                notes.push(format!(
                    "column {name} is INTERVAL: it has times that are negative or over a day"
                ));
            } else if matches!(kind, MyType::Time(_)) {
                make_time_of_day(index, loader)?;
            }
        }
        loader.newest().notes.extend(notes);
        Ok(())
    }
}

fn make_time_of_day(index: usize, loader: &mut Loader<'_>) -> Result<()> {
    let table = loader.newest().sql();
    let stored = db::describe(loader.db(), &format!("FROM {table}"))?;
    let Some(column) = stored
        .get(index)
        .filter(|column| column.data_type.to_string() == "INTERVAL")
    else {
        return Ok(());
    };
    let column = ident(&column.name);
    loader.execute(&format!(
        "ALTER TABLE {table} ALTER {column} TYPE TIME USING TIME '00:00' + {column}"
    ))
}

/// One of at most 18 digits, which cannot overflow.
#[inline(always)]
pub(super) fn small_integer(bytes: &[u8]) -> Option<i64> {
    let (sign, digits) = bytes
        .strip_prefix(b"-")
        .map_or((1, bytes), |digits| (-1, digits));
    if !(1..=18).contains(&digits.len()) {
        return None;
    }
    let add = |number: i64, digit: &u8| {
        digit
            .is_ascii_digit()
            .then(|| number * 10 + i64::from(digit - b'0'))
    };
    Some(sign * digits.iter().try_fold(0, add)?)
}

/// BIGINT UNSIGNED goes past our integers.
fn integer(value: Decimal) -> Scalar {
    i64::try_from(value.unscaled).map_or(Scalar::Decimal(value), Scalar::Int)
}

#[inline(always)]
fn float(text: &str, decimals: Option<u8>) -> Option<f64> {
    let rounded =
        decimals.and_then(|decimals| Some(Decimal::parse(text)?.round(decimals.into()).to_f64()));
    rounded.or_else(|| {
        fast_float2::parse(text)
            .ok()
            .filter(|value: &f64| value.is_finite())
    })
}

/// A column that is wider than ours may well hold values that fit, but for the zeros that it pads them with.
#[inline(always)]
fn decimal(text: &str, width: u8) -> Option<Decimal> {
    if width > Decimal::DIGITS && text.contains('.') && !text.contains(['e', 'E']) {
        return Decimal::parse(text.trim_end_matches('0').trim_end_matches('.'));
    }
    let simple = WrittenNumber::simple(text).filter(|number| number.plain);
    match simple.and_then(|number| number.value(Mark::Point)) {
        Some(Scalar::Decimal(value)) => Some(value),
        _ => Decimal::parse(text),
    }
}

/// A script may give an enum's member in another case, or by its place from 1.
#[inline]
fn member<'a>(members: &'a [String], text: &'a str, is_number: bool) -> &'a str {
    if text.is_empty() || (!is_number && members.iter().any(|member| member == text)) {
        return text;
    }
    let named = members
        .iter()
        .find(|member| !is_number && member.eq_ignore_ascii_case(text.trim_end()));
    let by_place = || members.get(text.parse::<usize>().ok()?.checked_sub(1)?);
    named.or_else(by_place).map_or(text, String::as_str)
}

/// A set's members in their own order, once each. `None` if `text` names anything else.
fn set(members: &[String], text: &str, is_number: bool) -> Option<String> {
    let add = |mask: u64, name: &str| {
        let exact = members.iter().position(|member| member == name);
        let place = exact.or_else(|| {
            members
                .iter()
                .position(|member| member.eq_ignore_ascii_case(name))
        })?;
        Some(mask | 1u64.checked_shl(place as u32)?)
    };
    let mask = if is_number {
        text.parse().ok()?
    } else {
        text.split(',').try_fold(0, add)?
    };
    let chosen = members
        .iter()
        .zip(0..u64::BITS)
        .filter(|(_, place)| mask >> place & 1 == 1);
    Some(Vec::from_iter(chosen.map(|(member, _)| member.as_str())).join(","))
}

fn invalid(value: &[u8], what: &str) -> Error {
    Error::new(format!("{:?} is not {what}", shown(value)))
        .hint("the dump is damaged, or a strict MySQL would refuse it too; correct the value.")
}
