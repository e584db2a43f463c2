//! Replies of a paged API, saved one after another or in an array. Their records are joined into one table.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use dabble_core::Result;
use dabble_core::text::count;
use dabble_core::words::is_among;
use dabble_core::words::split_name;
use dabble_store::load::Job;

use super::cursor::{Cursor, Position};
use super::record::{self, Members};

/// The usual keys of a reply's records.
pub(super) const RECORD_KEYS: &str =
    "content data data_array entries items records results rows value values";
/// In the other keys of a page. These say that more is to come, which no ordinary record does.
const CURSOR_WORDS: &str = "cursor incomplete more next pagination paging";
/// An ordinary record may have these too, so they count only beside one of [`RECORD_KEYS`].
const PAGING_WORDS: &str = "limit offset page pages prev previous";
/// The other words that a page's keys may have.
const NEUTRAL_WORDS: &str = "at context count current elements first from has is items kind last link links max meta \
    number object odata of ok per records results size skip start status success to token total url";

/// Writes the records of all pages to a file, and returns it with a note. `None` unless every value is a page.
pub(super) fn join(path: &Path, job: &Job<'_>) -> Result<Option<(PathBuf, String)>> {
    let mut pages = Pages::open(path)?;
    let mut copy = None;
    let mut keys = BTreeSet::new();
    let mut page_count = 0;
    while let Some(text) = pages.next()? {
        let Some((key, records)) = records_of(&text) else {
            return Ok(None);
        };
        let (_, out) = match &mut copy {
            Some(copy) => copy,
            None => copy.insert(job.temp_file()?),
        };
        for (_, json) in records {
            writeln!(out, "{json}")?;
        }
        keys.insert(key);
        page_count += 1;
        job.report("", 0, 0)?;
    }
    let Some((copy, mut out)) = copy.filter(|_| keys.len() == 1) else {
        return Ok(None);
    };
    out.flush()?;
    let pages = count(page_count, "page");
    Ok(Some((
        copy,
        format!(
            "its rows are the records of {pages} of a reply (`?records=.` keeps each value whole)"
        ),
    )))
}

/// The values of a file that could be pages: those at its top, or those in its one array.
struct Pages {
    cursor: Cursor,
    is_in_array: bool,
    is_first: bool,
}

impl Pages {
    fn open(path: &Path) -> Result<Self> {
        // In `[{"page": 1}, [...]]` the array is itself a page, and no list of them.
        let mut ahead = Cursor::open(path, Position::START)?;
        let mut is_in_array = ahead.eat(b'[')?;
        if is_in_array && ahead.peek()? == Some(b'{') {
            ahead.value(None)?;
            is_in_array = !(ahead.eat(b',')? && ahead.peek()? == Some(b'['));
        }
        let mut cursor = Cursor::open(path, Position::START)?;
        if is_in_array {
            cursor.expect(b'[')?;
        }
        Ok(Self {
            cursor,
            is_in_array,
            is_first: true,
        })
    }

    fn next(&mut self) -> Result<Option<String>> {
        if self.is_in_array {
            self.is_in_array = self
                .cursor
                .next_item(std::mem::take(&mut self.is_first), b']')?;
        } else {
            self.cursor.eat(b',')?;
        }
        if !self.is_in_array && self.cursor.peek()?.is_none() {
            return Ok(None);
        }
        let mut value = Vec::new();
        self.cursor.value(Some(&mut value))?;
        Ok(Some(String::from_utf8_lossy(&value).into_owned()))
    }
}

/// A page's records and the key that they are under, if all that stands beside them is about paging.
fn records_of(page: &str) -> Option<(String, Members<'_>)> {
    let members = record::members(page, &[]).ok()?;
    if page.starts_with('[') {
        let [(_, about), (_, records)] = members[..] else {
            return None;
        };
        let about = record::members(about, &[]).ok()?;
        let has_paging_key = about.iter().any(|(key, _)| {
            split_name(key)
                .iter()
                .any(|word| is_among(word, PAGING_WORDS))
        });
        return has_paging_key.then_some((String::new(), objects(records)?));
    }
    members.iter().find_map(|(key, json)| {
        let others = members
            .iter()
            .map(|(other, _)| &**other)
            .filter(|other| other != key);
        let is_links = key.trim_start_matches('_') == "links";
        if is_links || !json.starts_with('[') || !is_about_paging(others, key) {
            return None;
        }
        Some((key.to_string(), objects(json)?))
    })
}

/// The items of an array that holds nothing but objects.
fn objects(json: &str) -> Option<Members<'_>> {
    let items = record::members(json, &[])
        .ok()
        .filter(|_| json.starts_with('['))?;
    items
        .iter()
        .all(|(_, item)| item.starts_with('{'))
        .then_some(items)
}

fn is_about_paging<'a>(keys: impl Iterator<Item = &'a str>, records_key: &str) -> bool {
    let words: Vec<_> = keys.flat_map(split_name).collect();
    let has = |list| words.iter().any(|word| is_among(word, list));
    let is_known = |word: &String| {
        [CURSOR_WORDS, PAGING_WORDS, NEUTRAL_WORDS]
            .iter()
            .any(|list| is_among(word, list))
    };
    words.iter().all(is_known)
        && (has(CURSOR_WORDS) || (has(PAGING_WORDS) && is_among(records_key, RECORD_KEYS)))
}
