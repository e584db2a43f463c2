//! What MongoDB's shells and their GUIs print: JSON with `ObjectId("...")`, bare keys, single quotes and comments.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use dabble_core::Result;
use dabble_store::limits;
use dabble_store::load::Job;
use serde_json::{Value, json};

use crate::unpack;

const HEAD_BYTES: u64 = 1 << 16;

/// A copy in Extended JSON with the same lines, if the start of the file calls one of the shell's constructors.
pub(super) fn translated(path: &Path, job: &Job<'_>) -> Result<Option<PathBuf>> {
    let head = unpack::head(path, HEAD_BYTES)?;
    let has_call = |line: &str| line.contains('(') && translate(line).has_call;
    if !String::from_utf8_lossy(&head).lines().any(has_call) {
        return Ok(None);
    }
    let (copy, mut out) = job.temp_file()?;
    let mut input = BufReader::new(File::open(path)?);
    let mut line = String::new();
    while (&mut input)
        .take(limits::VALUE_BYTES as u64 + 1)
        .read_line(&mut line)?
        > 0
    {
        if line.len() > limits::VALUE_BYTES {
            return Err(limits::too_large("a line"));
        }
        out.write_all(translate(&line).json.as_bytes())?;
        line.clear();
        job.report("", 0, 0)?;
    }
    out.flush()?;
    Ok(Some(copy))
}

struct Translation {
    json: String,
    has_call: bool,
}

/// What it does not know stays as it is, for the JSON parser to refuse with its line.
fn translate(line: &str) -> Translation {
    let mut json = String::new();
    let mut has_call = false;
    let mut rest = line;
    while !rest.is_empty() && !rest.starts_with("//") {
        if rest.starts_with(['"', '\'']) {
            let Some((text, after)) = string(rest) else {
                break;
            };
            json += &text;
            rest = after;
        } else if let Some(after) = after_comment(rest) {
            rest = after;
        } else if let Some((value, after)) = call(rest) {
            json += &value.to_string();
            has_call = true;
            rest = after;
        } else {
            let (text, after) = word_or_character(rest);
            json += &text;
            rest = after;
        }
    }
    Translation {
        json: json + rest,
        has_call,
    }
}

fn after_comment(text: &str) -> Option<&str> {
    Some(text.strip_prefix("/*")?.split_once("*/")?.1)
}

/// Takes a word off the front, in quotes if it is a key, or else one character.
fn word_or_character(text: &str) -> (Cow<'_, str>, &str) {
    let length = text.find(|c| !is_in_word(c)).unwrap_or(text.len());
    let (token, after) = text.split_at(text.ceil_char_boundary(length.max(1)));
    if length > 0 && after.trim_start().starts_with(':') {
        (json!(token).to_string().into(), after)
    } else {
        (token.into(), after)
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Takes a string in either kind of quotes off the front, and returns it as JSON.
fn string(text: &str) -> Option<(String, &str)> {
    let mut chars = text.char_indices();
    let (_, quote) = chars.next()?;
    let mut json = String::from('"');
    loop {
        match chars.next()? {
            (at, c) if c == quote => return Some((json + "\"", &text[at + 1..])),
            (_, '\\') => match chars.next()?.1 {
                '\'' => json.push('\''),
                'x' => json += "\\u00",
                escaped => json.extend(['\\', escaped]),
            },
            (_, '"') => json += "\\\"",
            (_, c) => json.push(c),
        }
    }
}

/// Takes a constructor's call off the front, and returns its value as Extended JSON.
fn call(text: &str) -> Option<(Value, &str)> {
    let text = text.strip_prefix("new ").unwrap_or(text);
    let (name, rest) = text.split_at(text.find(|c| !is_in_word(c) && c != '.')?);
    let (arguments, after) = rest.strip_prefix('(')?.split_once(')')?;
    // mongosh writes `Timestamp({ t: 1, i: 2 })`.
    let bare = |argument: &'_ str| {
        argument
            .trim_matches([' ', '{', '}'])
            .trim_start_matches("t: ")
            .trim_start_matches("i: ")
            .trim_matches(['"', '\''])
            .to_owned()
    };
    let arguments: Vec<_> = arguments.split(',').map(bare).collect();
    let binary = |base64: &str, subtype: &str| {
        Some(
            json!({"$binary": {"base64": base64, "subType": format!("{:02x}", subtype.parse::<u8>().ok()?)}}),
        )
    };
    let value = match (name, &arguments[..]) {
        ("ObjectId", [id]) => json!({"$oid": id}),
        ("ISODate" | "Date", [millis]) if millis.parse::<i64>().is_ok() => {
            json!({"$date": {"$numberLong": millis}})
        }
        ("ISODate" | "Date", [date]) => json!({"$date": date}),
        ("NumberInt" | "Int32", [number]) => json!({"$numberInt": number}),
        ("NumberLong" | "Long", [number]) => json!({"$numberLong": number}),
        ("NumberDecimal" | "Decimal128", [number]) => json!({"$numberDecimal": number}),
        ("Double", [number]) => json!({"$numberDouble": number}),
        ("UUID", [id]) => json!({"$uuid": id}),
        ("BinData", [subtype, base64]) | ("Binary.createFromBase64", [base64, subtype]) => {
            binary(base64, subtype)?
        }
        ("Timestamp", [t, i]) => {
            json!({"$timestamp": {"t": t.parse::<u32>().ok()?, "i": i.parse::<u32>().ok()?}})
        }
        _ => return None,
    };
    Some((value, after))
}
