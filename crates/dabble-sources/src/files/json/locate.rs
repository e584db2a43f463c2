//! Finds the records of a JSON file: in a sequence, in an array, or wrapped in an object.

use std::io::Write;
use std::path::{Path, PathBuf};

use dabble_core::text::some_of;
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::load::Job;
use serde_json::Value;

use super::cursor::{Cursor, Position, invalid};
use super::record::{self, Members};
use crate::files::settings::Settings;

/// How far down an array of records is looked for, unless `records` names it.
const WRAPPER_DEPTH: usize = 3;
/// An object that holds its table by columns or by keys is rearranged in memory, up to this size.
const REARRANGED_BYTES: u64 = 128 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// Each value of the file is a record.
    Sequence,
    /// The file is arrays of records, one after another.
    Arrays,
    /// One array inside the file.
    Inner(Position),
}

pub(super) struct Located {
    pub name: Option<String>,
    pub path: PathBuf,
    pub form: Form,
    pub note: Option<String>,
}

pub(super) fn locate(path: &Path, settings: &Settings, job: &Job<'_>) -> Result<Vec<Located>> {
    let whole = |form| {
        Ok(vec![Located {
            name: None,
            path: path.to_owned(),
            form,
            note: None,
        }])
    };
    let wanted = settings.records.as_deref();
    let mut cursor = Cursor::open(path, Position::START)?;
    if wanted == Some(".") {
        return whole(Form::Sequence);
    } else if wanted.is_none() && cursor.eat(b'[')? {
        if cursor.peek()? == Some(b'{') {
            return whole(Form::Arrays);
        }
        // Lines such as [1, "a"] are rows themselves.
        let mut cursor = Cursor::open(path, Position::START)?;
        cursor.value(None)?;
        return whole(if cursor.peek()? == Some(b'[') {
            Form::Sequence
        } else {
            Form::Arrays
        });
    }

    let mut members = Vec::new();
    if cursor.peek()? == Some(b'{') {
        let depth = wanted.map_or(WRAPPER_DEPTH, |wanted| wanted.split('.').count().min(32));
        list_members(&mut cursor, "", depth, &mut members)?;
    }
    let inner = |member: &Member, name, note| Located {
        name,
        path: path.to_owned(),
        form: Form::Inner(member.at),
        note,
    };
    let is_alone = cursor.peek()?.is_none();
    if let Some(wanted) = wanted {
        let arrays: Vec<_> = members
            .iter()
            .filter(|member| member.item.is_some() && is_alone)
            .collect();
        let member = arrays
            .iter()
            .find(|member| member.path == wanted)
            .ok_or_else(|| {
                let paths: Vec<_> = arrays
                    .iter()
                    .map(|member| member.path.as_str())
                    .chain(["`.` for whole values"])
                    .collect();
                Error::of(
                    ErrorKind::Usage,
                    format!("it is not one object with an array at {wanted:?}"),
                )
                .hint(format!("`records` can be {}.", some_of(&paths, 20)))
            })?;
        return Ok(vec![inner(member, None, None)]);
    }
    if !is_alone
        || members
            .iter()
            .any(|member| member.path == "_id" || member.path.starts_with("_id."))
    {
        return whole(Form::Sequence);
    }

    let (tables, others): (Vec<_>, Vec<_>) =
        members.iter().partition(|member| member.item == Some(b'{'));
    // Arrays under many keys are the fields of records, not tables.
    let is_wrapper = !tables.is_empty()
        && (tables.len() <= 3
            || tables.iter().any(|table| !table.path.contains('.'))
            || tables.len() * 2 > others.len());
    if !is_wrapper {
        let fits = cursor.bytes_since(Position::START) <= REARRANGED_BYTES;
        return if fits && let Some(located) = rearrange(path, job)? {
            Ok(vec![located])
        } else {
            whole(Form::Sequence)
        };
    }
    let others: Vec<_> = others.iter().map(|member| &member.path).collect();
    let left_out = if others.is_empty() {
        String::new()
    } else {
        format!(", without {}", some_of(&others, 5))
    };
    let table = |member: &&Member| {
        let note = format!(
            "its rows are the array {}{left_out} (`?records=.` keeps the object whole)",
            member.path
        );
        inner(
            member,
            (tables.len() > 1).then(|| member.path.clone()),
            Some(note),
        )
    };
    Ok(tables.iter().map(table).collect())
}

struct Member {
    /// Its keys from the top, with dots between.
    path: String,
    at: Position,
    /// For an array, the first byte of its first item, or its closing bracket.
    item: Option<u8>,
}

/// Lists what an object holds, and what the objects in it hold, without keeping any value.
fn list_members(
    cursor: &mut Cursor,
    prefix: &str,
    depth: usize,
    members: &mut Vec<Member>,
) -> Result<()> {
    cursor.expect(b'{')?;
    let mut is_first = true;
    let mut key = Vec::new();
    while cursor.next_item(std::mem::take(&mut is_first), b'}')? {
        key.clear();
        cursor.value(Some(&mut key))?;
        let key: String = serde_json::from_slice(&key)
            .map_err(|_| cursor.at.locate_error(invalid("a key must be a string")))?;
        cursor.expect(b':')?;
        let first = cursor.peek()?;
        let at = cursor.at;
        let path = format!("{prefix}{key}");
        let mut item = None;
        if first == Some(b'{') && depth > 1 && members.len() < 10_000 {
            list_members(cursor, &format!("{path}."), depth - 1, members)?;
            continue;
        } else if cursor.eat(b'[')? {
            item = cursor.peek()?;
            let mut is_first = true;
            while cursor.next_item(std::mem::take(&mut is_first), b']')? {
                cursor.value(None)?;
            }
        } else {
            cursor.value(None)?;
        }
        members.push(Member { path, at, item });
    }
    Ok(())
}

/// Writes the rows of an object that holds a table by columns or by keys, as pandas does, one to a line.
fn rearrange(path: &Path, job: &Job<'_>) -> Result<Option<Located>> {
    let mut bytes = Vec::new();
    Cursor::open(path, Position::START)?.value(Some(&mut bytes))?;
    let text = String::from_utf8_lossy(&bytes);
    let text = record::without_python_words(&text).map_or(text, Into::into);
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
    let note = format!("{how} (`?records=.` keeps the object whole)");
    Ok(Some(Located {
        name: None,
        path: copy,
        form: Form::Sequence,
        note: Some(note),
    }))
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
