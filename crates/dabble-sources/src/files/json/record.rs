//! One JSON record's fields, as cells.

use std::borrow::Cow;
use std::fmt;

use dabble_core::value::{Cell, Scalar, calendar};
use dabble_core::written::exact_number;
use dabble_core::{Error, Result};
use dabble_store::limits;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::cursor::{Cursor, Position, invalid};
use crate::mongo::cell_of;

pub(super) type Members<'a> = Vec<(Cow<'a, str>, &'a str)>;

/// A record's fields, with their values still as JSON. An array's items are named by `names`, or else numbered.
pub(super) fn members<'a>(text: &'a str, names: &'a [String]) -> serde_json::Result<Members<'a>> {
    Ok(match text.as_bytes().first() {
        Some(b'{') => serde_json::from_str::<Object<'_>>(text)?.0,
        Some(b'[') => {
            let name = |index: usize| {
                names
                    .get(index)
                    .map_or_else(|| format!("column{}", index + 1).into(), Cow::from)
            };
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            items
                .into_iter()
                .enumerate()
                .map(|(index, item)| (name(index), item.get()))
                .collect()
        }
        _ => vec![(
            "value".into(),
            serde_json::from_str::<&RawValue>(text)?.get(),
        )],
    })
}

/// The fields of the object that `text` starts with, and the text after it. `None` unless all is well with it.
#[inline]
pub(super) fn leading_object(text: &str) -> Option<(Members<'_>, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Object<'_>>();
    let Object(members) = values.next()?.ok()?;
    let (object, rest) = text.split_at(values.byte_offset());
    let is_too_deep = object.len() > 2 * limits::NESTING
        && memchr::memchr2_iter(b'{', b'[', object.as_bytes()).count() > limits::NESTING
        && !is_shallow(object, limits::NESTING);
    (!is_too_deep).then_some((members, rest))
}

fn is_shallow(json: &str, most: usize) -> bool {
    let mut depth = 0;
    outside_strings(json).all(|(_, c)| {
        depth += usize::from(matches!(c, '[' | '{'));
        depth -= usize::from(matches!(c, ']' | '}'));
        depth <= most
    })
}

/// The parser's complaint about a record that starts at `start`, with its line in the file.
pub(super) fn placed(error: &serde_json::Error, mut start: Position) -> Error {
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    start.line += (error.line() as u64).saturating_sub(1 + u64::from(error.column() == 0));
    start.locate_error(invalid(cause))
}

/// Python writes `NaN` and `Infinity`, which JSON has not. Returns the text with NULL for the first, and
/// Extended JSON for the other.
pub(super) fn without_python_words(text: &str) -> Option<String> {
    const WORDS: [(&str, &str); 3] = [
        ("NaN", "null"),
        ("Infinity", r#"{"$numberDouble":"Infinity"}"#),
        ("-Infinity", r#"{"$numberDouble":"-Infinity"}"#),
    ];
    let mut mended = String::new();
    let mut copied = 0;
    for (at, _) in outside_strings(text) {
        if let Some((word, json)) = WORDS
            .iter()
            .find(|(word, _)| at >= copied && text[at..].starts_with(word))
        {
            mended.extend([&text[copied..at], json]);
            copied = at + word.len();
        }
    }
    (copied > 0).then(|| mended + &text[copied..])
}

/// The cursor's next value as text, with Python's words mended. For values that are looked at whole.
pub(super) fn next_mended(cursor: &mut Cursor) -> Result<String> {
    let mut bytes = Vec::new();
    cursor.value(Some(&mut bytes))?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(without_python_words(&text).unwrap_or_else(|| text.into_owned()))
}

fn outside_strings(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut inside = false;
    let mut escaped = false;
    text.char_indices().filter(move |(_, c)| {
        inside ^= *c == '"' && !escaped;
        escaped = inside && *c == '\\' && !escaped;
        !inside
    })
}

/// The text of a JSON string, if the value is one.
pub(super) fn string(json: &str) -> Result<Option<Cow<'_, str>>> {
    let Some(inner) = json
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    else {
        return Ok(None);
    };
    if memchr::memchr(b'\\', inner.as_bytes()).is_none() {
        return Ok(Some(inner.into()));
    }
    let text: String = serde_json::from_str(json)
        .map_err(|_| invalid("a string has half of a \\u surrogate pair"))?;
    Ok(Some(text.into()))
}

/// Whether the JSON holds one of MongoDB's marks for a BSON type.
pub(super) fn is_extended(json: &str) -> bool {
    const MARKS: &str = "oid date numberInt numberLong numberDouble numberDecimal binary uuid timestamp \
                         regularExpression minKey maxKey undefined symbol code dbPointer";
    json.match_indices("\"$").any(|(at, _)| {
        let key = json[at + 2..].split('"').next().unwrap_or_default();
        json[..at].trim_end().ends_with('{') && MARKS.split(' ').any(|mark| mark == key)
    })
}

/// Hands `take` the cell of any value but a string. In an `extended` file, values read as they would from BSON.
pub(super) fn with_cell(
    json: &str,
    extended: bool,
    take: impl FnOnce(Cell<'_>) -> Result<()>,
) -> Result<()> {
    let is_nested = json.starts_with(['{', '[']);
    if is_nested
        && (extended || is_extended(json))
        && numbers(json).all(fits_bson)
        && let Some(bson) = as_bson(json)
    {
        return take(cell_of(bson.as_raw_bson_ref(), &mut Vec::new())?);
    } else if is_nested {
        return take(Cell::Json(&compact(json)));
    }
    take(match json {
        "null" => Cell::Null,
        "true" | "false" => Cell::Value(Scalar::Bool(json == "true")),
        _ => match exact_number(json) {
            Some(Scalar::Decimal(_))
                if extended && json.contains(['.', 'e', 'E']) && fits_bson(json) =>
            {
                json.parse()
                    .map_or(Cell::Text(json), |float| Cell::Value(Scalar::Float(float)))
            }
            // Only a float has a negative zero.
            Some(Scalar::Decimal(zero)) if zero.unscaled == 0 && json.starts_with('-') => {
                Cell::Spelled(Scalar::Float(-0.0), json)
            }
            Some(number) => Cell::Spelled(number, json),
            None => Cell::Text(json),
        },
    })
}

/// The numbers in a JSON text.
fn numbers(json: &str) -> impl Iterator<Item = &str> {
    let is_in_number = |c: char| c.is_ascii_digit() || "+-.eE".contains(c);
    let starts = outside_strings(json).filter(move |&(at, c)| {
        (c == '-' || c.is_ascii_digit()) && !json[..at].ends_with(is_in_number)
    });
    starts.filter_map(move |(at, _)| json[at..].split(|c| !is_in_number(c)).next())
}

/// Whether a 64-bit integer or a double holds the number exactly.
fn fits_bson(number: &str) -> bool {
    match exact_number(number) {
        Some(Scalar::Decimal(decimal)) => {
            number.contains(['.', 'e', 'E']) && decimal.survives_as_double()
        }
        other => other.is_some(),
    }
}

fn as_bson(json: &str) -> Option<bson::RawBson> {
    let convert = || {
        let mut parser = serde_json::Deserializer::from_str(json);
        // The cursor has checked the depth.
        parser.disable_recursion_limit();
        let mut value = Value::deserialize(&mut parser).ok()?;
        spell_dates_canonically(&mut value);
        bson::Bson::try_from(value).ok()?.try_into().ok()
    };
    if is_shallow(json, 32) {
        return convert();
    }
    // The conversion takes kilobytes of stack for each level.
    let roomy = std::thread::Builder::new().stack_size(32 << 20);
    std::thread::scope(|scope| roomy.spawn_scoped(scope, convert).ok()?.join().ok()?)
}

/// Older tools write a date as a bare number, with an offset such as `+0100`, or with no time. `bson` reads none of these.
fn spell_dates_canonically(value: &mut Value) {
    match value {
        Value::Object(members) if members.len() == 1 && members.contains_key("$date") => {
            if let Some(millis) = millis_of(&members["$date"]) {
                members["$date"] = serde_json::json!({"$numberLong": millis.to_string()});
            }
        }
        Value::Object(members) => members.values_mut().for_each(spell_dates_canonically),
        Value::Array(items) => items.iter_mut().for_each(spell_dates_canonically),
        _ => {}
    }
}

fn millis_of(date: &Value) -> Option<i64> {
    let Some(text) = date.as_str() else {
        return date.as_i64();
    };
    match calendar::parse_iso(text)? {
        Scalar::Date(days) => Some(i64::from(days) * (calendar::DAY_MICROS / 1000)),
        Scalar::Timestamp(micros) | Scalar::TimestampTz(micros) if micros % 1000 == 0 => {
            Some(micros / 1000)
        }
        _ => None,
    }
}

/// The same JSON with no layout, so that indentation does not change a value.
fn compact(json: &str) -> Cow<'_, str> {
    let mut compacted = String::new();
    let mut copied = 0;
    for (at, _) in outside_strings(json).filter(|(_, c)| c.is_ascii_whitespace()) {
        compacted.push_str(&json[copied..at]);
        copied = at + 1;
    }
    if copied == 0 {
        json.into()
    } else {
        (compacted + &json[copied..]).into()
    }
}

/// An object's members in their order, repeated keys included.
struct Object<'a>(Members<'a>);

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Key(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}
