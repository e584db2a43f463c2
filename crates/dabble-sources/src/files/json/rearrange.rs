//! Objects that hold a table by columns or by keys.

use std::io::Write;
use std::path::{Path, PathBuf};

use dabble_core::Result;
use dabble_store::load::Job;
use serde_json::Value;

use super::cursor::{Cursor, Position};
use super::record::{self, Members};

/// Writes the rows of an object that holds a table by columns or by keys, as pandas does, one to a line.
/// Returns that file, and how the object was read.
pub(super) fn rearrange(path: &Path, job: &Job<'_>) -> Result<Option<(PathBuf, &'static str)>> {
    let text = record::next_mended(&mut Cursor::open(path, Position::START)?)?;
    let Some((how, rows)) = record::members(&text, &[])
        .ok()
        .and_then(|top| rows_of(&top))
    else {
        return Ok(None);
    };
    let (copy, mut out) = job.temp_file()?;
    for row in rows {
        let fields: Vec<_> = row
            .iter()
            .map(|(key, json)| format!("{}:{json}", Value::from(key.as_str())))
            .collect();
        writeln!(out, "{{{}}}", fields.join(","))?;
    }
    out.flush()?;
    Ok(Some((copy, how)))
}

/// Keys, and values as JSON.
type Row = Vec<(String, String)>;

fn rows_of(top: &Members<'_>) -> Option<(&'static str, Vec<Row>)> {
    let inside = |json| {
        record::members(json, &[])
            .ok()
            .filter(|_| json.starts_with(['[', '{']))
    };
    let find = |name: &str| {
        top.iter()
            .find(|(key, _)| key == name)
            .map(|(_, json)| *json)
    };
    if let (Some(columns), Some(data)) = (find("columns"), find("data")) {
        let names: Vec<String> = serde_json::from_str(columns).ok()?;
        let row = |(_, json): &(_, &str)| {
            Some(
                record::members(json, &names)
                    .ok()?
                    .iter()
                    .map(|(key, json)| (key.to_string(), json.to_string()))
                    .collect(),
            )
        };
        let mut rows: Vec<Row> = inside(data)?.iter().map(row).collect::<Option<_>>()?;
        // An index that merely counts the rows is no data.
        let index = find("index").and_then(inside).unwrap_or_default();
        if index
            .iter()
            .enumerate()
            .any(|(place, (_, label))| *label != place.to_string())
        {
            let name = ["index", "_index"]
                .into_iter()
                .find(|name| names.iter().all(|taken| taken != name))?;
            rows.iter_mut()
                .zip(&index)
                .for_each(|(row, (_, label))| row.insert(0, (name.into(), (*label).into())));
        }
        return Some(("its rows are `data`, under the names in `columns`", rows));
    }

    if is_lookup_table(top) {
        let row = |(key, json): &(std::borrow::Cow<'_, str>, &str)| {
            let key = Value::from(key.as_ref()).to_string();
            vec![
                ("key".to_owned(), key),
                ("value".to_owned(), (*json).to_owned()),
            ]
        };
        return Some((
            "each of its members is a row of a key and a value",
            top.iter().map(row).collect(),
        ));
    }

    let inner: Vec<_> = top
        .iter()
        .map(|(_, json)| inside(json))
        .collect::<Option<_>>()?;
    let first = inner.first().filter(|first| !first.is_empty())?;
    let same_keys = inner.iter().all(|other| {
        other
            .iter()
            .map(|(key, _)| key)
            .eq(first.iter().map(|(key, _)| key))
    });
    let counts_up = first
        .iter()
        .enumerate()
        .all(|(index, (key, _))| *key == index.to_string());
    let are_objects = top.iter().all(|(_, json)| json.starts_with('{'));
    if same_keys && (counts_up || !are_objects) {
        let row = |index: usize| {
            top.iter()
                .zip(&inner)
                .map(|((key, _), column)| (key.to_string(), column[index].1.to_owned()))
                .collect()
        };
        return Some((
            "each of its members is a column",
            (0..first.len()).map(row).collect(),
        ));
    }
    let is_alike = |other: &Members<'_>| other.iter().any(|(key, _)| *key == first[0].0);
    let key_name = ["key", "_key"]
        .into_iter()
        .find(|name| inner.iter().flatten().all(|(key, _)| key != name))?;
    let row = |((key, _), fields): (&(std::borrow::Cow<'_, str>, _), &Members<'_>)| {
        let own = fields
            .iter()
            .map(|(key, json)| (key.to_string(), json.to_string()));
        [(key_name.to_owned(), Value::from(key.as_ref()).to_string())]
            .into_iter()
            .chain(own)
            .collect()
    };
    (are_objects && top.len() > 1 && inner.iter().all(is_alike)).then(|| {
        (
            "each of its members is a row, with its name as the first column",
            top.iter().zip(&inner).map(row).collect(),
        )
    })
}

/// Whether the members are plain values of one kind, under keys that are too many or too odd to be names of columns.
fn is_lookup_table(members: &Members<'_>) -> bool {
    const MANY_KEYS: usize = 30;
    const SEVERAL_KEYS: usize = 5;
    let kind = |json: &str| match json.as_bytes().first() {
        Some(b'"') => Some("text"),
        Some(b't' | b'f') => Some("boolean"),
        Some(b'-' | b'0'..=b'9') => Some("number"),
        _ => None,
    };
    let mut kinds = members
        .iter()
        .filter(|(_, json)| *json != "null")
        .map(|(_, json)| kind(json));
    let is_plain = kinds
        .next()
        .flatten()
        .is_some_and(|first| kinds.all(|other| other == Some(first)));
    // Dates, numbers, and codes such as `DE`.
    let is_datum = |key: &str| {
        key.starts_with(|c: char| c.is_ascii_digit())
            || (key.len() <= 3 && !key.contains(char::is_lowercase))
    };
    let keys_are_data =
        members.len() >= SEVERAL_KEYS && members.iter().all(|(key, _)| is_datum(key));
    is_plain && (members.len() >= MANY_KEYS || keys_are_data)
}
