//! Finds the records of a JSON file: in a sequence, in an array, or wrapped in an object.

use std::path::{Path, PathBuf};

use dabble_core::text::{bytes, some_of};
use dabble_core::words::is_among;
use dabble_core::{Error, ErrorKind, Result};
use dabble_store::load::Job;
use serde_json::Value;

use super::cursor::{Cursor, Position, invalid};
use super::pages::{self, RECORD_KEYS};
use super::rearrange::rearrange;
use super::record;
use crate::files::settings::Settings;

/// How far down an array of records is looked for, unless `records` names it.
const WRAPPER_DEPTH: usize = 3;
/// An object that holds its table by columns or by keys is rearranged in memory, up to this size.
const REARRANGED_BYTES: u64 = 128 << 20;

/// With more arrays of records than this, all nested, they may be the fields of one record.
const FEW_TABLES: usize = 3;
/// The keys under which query APIs list the columns, beside rows that are arrays.
const COLUMN_LISTS: [&str; 6] = [
    "columns",
    "column_names",
    "columnNames",
    "fields",
    "header",
    "headers",
];
const KEEPS_WHOLE: &str = "(`?records=.` keeps the object whole)";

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
    /// The names of the items of rows that are arrays, if the file lists them apart from the rows.
    pub columns: Vec<String>,
    pub note: Option<String>,
}

impl Located {
    fn new(path: &Path, form: Form) -> Self {
        Self {
            name: None,
            path: path.to_owned(),
            form,
            columns: Vec::new(),
            note: None,
        }
    }

    fn noted(self, note: String) -> Self {
        Self {
            note: Some(note),
            ..self
        }
    }
}

pub(super) fn locate(path: &Path, settings: &Settings, job: &Job<'_>) -> Result<Vec<Located>> {
    match settings.records.as_deref() {
        Some(".") => return Ok(vec![Located::new(path, Form::Sequence)]),
        Some(wanted) => return Ok(vec![named_array(path, wanted)?]),
        None => {}
    }
    let mut cursor = Cursor::open(path, Position::START)?;
    let form = if cursor.eat(b'[')? {
        form_of_array(cursor, path)?
    } else {
        let members = members_of_lone_object(&mut cursor, WRAPPER_DEPTH)?;
        let is_document = |member: &Member| member.path == "_id" || member.path.starts_with("_id.");
        match members {
            Some(members) if !members.iter().any(is_document) => {
                return in_object(path, &members, cursor.bytes_since(Position::START), job);
            }
            _ => Form::Sequence,
        }
    };
    Ok(vec![match pages::join(path, job)? {
        Some((copy, note)) => Located::new(&copy, Form::Sequence).noted(note),
        None => Located::new(path, form),
    }])
}

/// `cursor` is just inside the file's first array.
fn form_of_array(mut cursor: Cursor, path: &Path) -> Result<Form> {
    if cursor.peek()? == Some(b'{') {
        return Ok(Form::Arrays);
    }
    // Lines such as [1, "a"] are rows themselves.
    let mut cursor = Cursor::open(path, Position::START)?;
    cursor.value(None)?;
    Ok(if cursor.peek()? == Some(b'[') {
        Form::Sequence
    } else {
        Form::Arrays
    })
}

/// `None` unless the file is one object.
fn members_of_lone_object(cursor: &mut Cursor, depth: usize) -> Result<Option<Vec<Member>>> {
    let mut members = Vec::new();
    if cursor.peek()? == Some(b'{') {
        list_members(cursor, "", depth, &mut members)?;
    }
    Ok(cursor.peek()?.is_none().then_some(members))
}

/// The array that the option `records` names.
fn named_array(path: &Path, wanted: &str) -> Result<Located> {
    const MAX_DEPTH: usize = 32;
    let mut cursor = Cursor::open(path, Position::START)?;
    let depth = wanted.split('.').count().min(MAX_DEPTH);
    let mut arrays = members_of_lone_object(&mut cursor, depth)?.unwrap_or_default();
    arrays.retain(|member| member.item.is_some());
    if let Some(array) = arrays.iter().find(|member| member.path == wanted) {
        return Ok(Located::new(path, Form::Inner(array.at)));
    }
    let paths: Vec<_> = arrays
        .iter()
        .map(|member| member.path.as_str())
        .chain(["`.` for whole values"])
        .collect();
    Err(Error::of(
        ErrorKind::Usage,
        format!("it is not one object with an array at {wanted:?}"),
    )
    .hint(format!("`records` can be {}.", some_of(&paths, 20))))
}

/// The tables of a file that is one object of `size` bytes.
fn in_object(path: &Path, members: &[Member], size: u64, job: &Job<'_>) -> Result<Vec<Located>> {
    let fits_in_memory = size <= REARRANGED_BYTES;
    // The labels of a pandas frame's rows have to be put beside them, which takes rearranging.
    let has_index = ["index", "columns", "data"]
        .iter()
        .all(|key| members.iter().any(|member| member.path == *key));
    if !(has_index && fits_in_memory)
        && let Some(located) = columns_and_rows(path, members)?
    {
        return Ok(vec![located]);
    }

    let (tables, others): (Vec<_>, Vec<_>) =
        members.iter().partition(|member| member.item == Some(b'{'));
    let is_wrapper = !tables.is_empty()
        && (tables.len() <= FEW_TABLES
            || tables.iter().any(|table| !table.path.contains('.'))
            || tables.len() * 2 > others.len());
    if is_wrapper {
        let left_out = without(others.into_iter());
        let table = |member: &&Member| Located {
            name: (tables.len() > 1).then(|| member.path.clone()),
            ..Located::new(path, Form::Inner(member.at)).noted(format!(
                "its rows are the array {}{left_out} {KEEPS_WHOLE}",
                member.path
            ))
        };
        return Ok(tables.iter().map(table).collect());
    }

    let one_row = Located::new(path, Form::Sequence);
    if !fits_in_memory {
        let limit = bytes(REARRANGED_BYTES);
        return Ok(vec![one_row.noted(format!(
            "it is one row: an object of over {limit} is not searched for a table, so save it with a record to a line"
        ))]);
    }
    Ok(vec![match rearrange(path, job)? {
        Some((copy, how)) => {
            Located::new(&copy, Form::Sequence).noted(format!("{how} {KEEPS_WHOLE}"))
        }
        None => one_row,
    }])
}

/// One array of arrays, with a list of as many names beside it.
fn columns_and_rows(path: &Path, members: &[Member]) -> Result<Option<Located>> {
    let mut grids = members.iter().filter(|member| {
        matches!(member.item, Some(b'[' | b']')) && is_among(member.key(), RECORD_KEYS)
    });
    let (Some(rows), None) = (grids.next(), grids.next()) else {
        return Ok(None);
    };
    let is_list = |member: &&Member| member.item.is_some() && COLUMN_LISTS.contains(&member.key());
    let Some(list) = members.iter().find(is_list) else {
        return Ok(None);
    };
    let mut first_row = Cursor::open(path, rows.at)?;
    first_row.expect(b'[')?;
    let width = if first_row.eat(b']')? {
        None
    } else {
        Some(items(&mut first_row)?.len())
    };
    // A column is its name, or an object that describes it.
    let name = |column: &Value| {
        Some(
            column
                .as_str()
                .or(column["name"].as_str())
                .or(column["id"].as_str())?
                .to_owned(),
        )
    };
    let names: Option<Vec<_>> = items(&mut Cursor::open(path, list.at)?)?
        .iter()
        .map(name)
        .collect();
    let Some(names) = names.filter(|names| width.is_none_or(|width| width == names.len())) else {
        return Ok(None);
    };
    // The result of a join may repeat a name.
    let (columns, _) = dabble_store::load::names::columns(&names);
    let left_out = without(
        members
            .iter()
            .filter(|member| member.at != rows.at && member.at != list.at),
    );
    let note = format!(
        "its rows are `{}`, under the names in `{}`{left_out} {KEEPS_WHOLE}",
        rows.path, list.path
    );
    Ok(Some(Located {
        columns,
        ..Located::new(path, Form::Inner(rows.at)).noted(note)
    }))
}

/// The items of the array that comes next. None if it is not valid JSON, which reading it as records will report.
fn items(cursor: &mut Cursor) -> Result<Vec<Value>> {
    let text = record::next_mended(cursor)?;
    Ok(serde_json::from_str(&text).unwrap_or_default())
}

/// For a note on the members that are not loaded.
fn without<'a>(left_out: impl Iterator<Item = &'a Member>) -> String {
    match left_out
        .map(|member| &member.path)
        .collect::<Vec<_>>()
        .as_slice()
    {
        [] => String::new(),
        paths => format!(", without {}", some_of(paths, 5)),
    }
}

struct Member {
    /// Its keys from the top, with dots between.
    path: String,
    at: Position,
    /// For an array, the first byte of its first item, or its closing bracket.
    item: Option<u8>,
}

impl Member {
    fn key(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }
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
