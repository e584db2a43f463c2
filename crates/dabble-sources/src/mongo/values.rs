//! BSON values as cells, and as JSON with plain values.

use base64::Engine;
use bson::spec::BinarySubtype;
use bson::{RawBsonRef, RawDocument};
use dabble_core::Result;
use dabble_core::value::{Cell, Decimal, Scalar, calendar, spell_float};
use dabble_store::limits;

use super::documents::damaged;
use crate::fields::Fields;

pub(super) fn read_fields(
    document: &RawDocument,
    scratch: &mut Vec<u8>,
    out: &mut impl Fields,
) -> Result<()> {
    for element in document.iter_elements() {
        let element = element.map_err(damaged)?;
        let key = element.key().as_str();
        match element.value() {
            Ok(value) => out.field(key, cell_of(value, scratch)?)?,
            Err(_) => {
                let repaired = element.value_utf8_lossy().map_err(damaged)?;
                out.field(key, cell_of(repaired.as_raw_bson_ref(), scratch)?)?;
                out.count_repair(key)?;
            }
        }
    }
    Ok(())
}

/// `scratch` holds the text of a value that has none of its own.
pub(crate) fn cell_of<'a>(value: RawBsonRef<'a>, scratch: &'a mut Vec<u8>) -> Result<Cell<'a>> {
    scratch.clear();
    let text = |bytes: &'a [u8]| simdutf8::basic::from_utf8(bytes).map_err(damaged);
    let scalar = match value {
        RawBsonRef::Null | RawBsonRef::Undefined => return Ok(Cell::Null),
        RawBsonRef::String(text) | RawBsonRef::Symbol(text) | RawBsonRef::JavaScriptCode(text) => {
            return Ok(Cell::Text(text));
        }
        RawBsonRef::Boolean(value) => Some(Scalar::Bool(value)),
        RawBsonRef::Int32(value) => Some(Scalar::Int(value.into())),
        RawBsonRef::Int64(value) => Some(Scalar::Int(value)),
        RawBsonRef::Double(value) => Some(Scalar::Float(value)),
        RawBsonRef::Decimal128(value) => decimal(&value.to_string()),
        RawBsonRef::DateTime(at) => at
            .timestamp_millis()
            .checked_mul(1000)
            .filter(|micros| calendar::in_range(*micros))
            .map(Scalar::Timestamp),
        RawBsonRef::Binary(binary) => match uuid_of(binary) {
            Some(bytes) => Some(Scalar::Uuid(bytes)),
            None => return Ok(Cell::Blob(binary.bytes)),
        },
        _ => None,
    };
    if let Some(scalar) = scalar {
        return Ok(Cell::Value(scalar));
    }
    if write_bare(value, scratch) {
        return Ok(Cell::Text(text(scratch)?));
    }
    write_plain(value, scratch, 0)?;
    Ok(Cell::Json(text(scratch)?))
}

fn decimal(text: &str) -> Option<Scalar> {
    match text {
        "NaN" | "-NaN" | "Infinity" | "-Infinity" => text.parse().ok().map(Scalar::Float),
        _ => Decimal::parse(text).map(Scalar::Decimal),
    }
}

fn uuid_of(binary: bson::RawBinaryRef<'_>) -> Option<[u8; 16]> {
    binary
        .bytes
        .try_into()
        .ok()
        .filter(|_| binary.subtype == BinarySubtype::Uuid)
}

/// Writes the text of a value that JSON has no type for. Says whether it was such a value.
fn write_bare(value: RawBsonRef<'_>, out: &mut Vec<u8>) -> bool {
    let text = match value {
        RawBsonRef::ObjectId(id) => {
            let mut digits = [0; 24];
            _ = hex::encode_to_slice(id.bytes(), &mut digits);
            out.extend_from_slice(&digits);
            return true;
        }
        RawBsonRef::DateTime(at) => {
            calendar::format_timestamp(at.timestamp_millis(), 1_000_000, "Z")
        }
        RawBsonRef::Decimal128(value) => value.to_string(),
        RawBsonRef::Double(value) => spell_float(value),
        RawBsonRef::Binary(binary) => match uuid_of(binary) {
            Some(bytes) => Scalar::Uuid(bytes).spell(),
            None => base64::engine::general_purpose::STANDARD.encode(binary.bytes),
        },
        RawBsonRef::RegularExpression(regex) => format!("/{}/{}", regex.pattern, regex.options),
        RawBsonRef::MinKey => "MinKey".to_owned(),
        RawBsonRef::MaxKey => "MaxKey".to_owned(),
        _ => return false,
    };
    out.extend_from_slice(text.as_bytes());
    true
}

/// Writes JSON in which an ObjectId is its hex, a date is ISO 8601 and a number is a number.
fn write_plain(value: RawBsonRef<'_>, out: &mut Vec<u8>, depth: usize) -> Result<()> {
    if depth > limits::NESTING {
        return Err(limits::too_deep());
    }
    match value {
        RawBsonRef::Document(document) => write_members(document, true, out, depth)?,
        RawBsonRef::Array(array) => {
            write_members(
                RawDocument::from_bytes(array.as_bytes()).map_err(damaged)?,
                false,
                out,
                depth,
            )?;
        }
        RawBsonRef::Null | RawBsonRef::Undefined => out.extend_from_slice(b"null"),
        RawBsonRef::String(text) | RawBsonRef::Symbol(text) | RawBsonRef::JavaScriptCode(text) => {
            put(out, text)
        }
        RawBsonRef::Boolean(value) => put(out, value),
        RawBsonRef::Int32(value) => put(out, value),
        RawBsonRef::Int64(value) => put(out, value),
        RawBsonRef::Double(value) if value.is_finite() => put(out, value),
        RawBsonRef::Decimal128(number)
            if number.to_string().ends_with(|c: char| c.is_ascii_digit()) =>
        {
            write_bare(value, out);
        }
        RawBsonRef::Timestamp(at) => put(out, serde_json::json!({"t": at.time, "i": at.increment})),
        RawBsonRef::JavaScriptCodeWithScope(code) => {
            out.extend_from_slice(b"{\"code\":");
            put(out, code.code);
            out.extend_from_slice(b",\"scope\":");
            write_members(code.scope, true, out, depth)?;
            out.push(b'}');
        }
        RawBsonRef::DbPointer(_) => write_pointer(value, out)?,
        _ => {
            let mut text = Vec::new();
            write_bare(value, &mut text);
            put(out, String::from_utf8_lossy(&text));
        }
    }
    Ok(())
}

/// The crate keeps a pointer's fields private, so they are read from its bytes: a string, then an ObjectId.
fn write_pointer(pointer: RawBsonRef<'_>, out: &mut Vec<u8>) -> Result<()> {
    let mut holder = bson::RawDocumentBuf::new();
    holder.append(bson::raw::cstr!(""), pointer);
    let bytes = holder.as_bytes();
    let parts = bytes
        .get(10..bytes.len() - 1)
        .and_then(|body| body.split_last_chunk::<12>());
    let (namespace, id) = parts.ok_or_else(|| damaged("a DBPointer is too short"))?;
    let namespace = String::from_utf8_lossy(namespace);
    put(
        out,
        serde_json::json!({"$ref": namespace.trim_end_matches('\0'), "$id": hex::encode(id)}),
    );
    Ok(())
}

fn write_members(
    document: &RawDocument,
    keyed: bool,
    out: &mut Vec<u8>,
    depth: usize,
) -> Result<()> {
    out.push(if keyed { b'{' } else { b'[' });
    for (index, element) in document.iter_elements().enumerate() {
        let element = element.map_err(damaged)?;
        if index > 0 {
            out.push(b',');
        }
        if keyed {
            put(out, element.key().as_str());
            out.push(b':');
        }
        write_plain(element.value().map_err(damaged)?, out, depth + 1)?;
    }
    out.push(if keyed { b'}' } else { b']' });
    Ok(())
}

fn put(out: &mut Vec<u8>, value: impl serde::Serialize) {
    // Writing a string or a number to memory cannot fail.
    _ = serde_json::to_writer(out, &value);
}
