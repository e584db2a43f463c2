//! Adds to `dabble.toml`, and leaves the rest of it as people wrote it.

use std::fs::File;

use dabble_core::files::replace_text;
use dabble_core::{At, Error, ErrorKind, Result};
use serde_json::Value as Json;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, Value};

use super::{Project, parse};
use crate::toml_text::{edit_toml, set_value};
use crate::{checked, expect};

impl Project {
    /// Adds a checked question. Returns whether it took the place of one that asks the same.
    pub fn keep_question(&self, ask: &str, sql: &str, rows: Option<&[Vec<Json>]>) -> Result<bool> {
        self.edit(|document| with_question(document, ask, sql, rows))
    }

    pub fn add_note(&self, note: &str) -> Result<()> {
        let note = note.trim();
        if note.is_empty() {
            return Err(Error::of(ErrorKind::Usage, "the note is empty")
                .hint("write it after the command."));
        }
        self.edit(|document| with_note(document, note))
    }

    pub(super) fn edit<T>(&self, change: impl FnOnce(&mut DocumentMut) -> Option<T>) -> Result<T> {
        let path = self.path();
        // Each write replaces the file, so the lock is on its folder.
        let folder = File::open(&self.folder.path).writing(&path)?;
        folder.lock().writing(&path)?;
        let before = Self::open(&self.folder.path)?.text;
        let (after, outcome) = edited(&before, change).ok_or_else(|| {
            Error::new("its layout cannot be kept")
                .hint("add the entry by hand.")
                .writing(&path)
        })?;
        replace_text(&path, &after).map(|()| outcome)
    }
}

pub(super) fn edited<T>(
    text: &str,
    change: impl FnOnce(&mut DocumentMut) -> Option<T>,
) -> Option<(String, T)> {
    let mut outcome = None;
    let edited = edit_toml(text, |document| {
        change(document).map(|done| outcome = Some(done))
    })?;
    parse(&edited)
        .ok()
        .and(outcome)
        .map(|outcome| (edited, outcome))
}

fn with_question(
    document: &mut DocumentMut,
    ask: &str,
    sql: &str,
    rows: Option<&[Vec<Json>]>,
) -> Option<bool> {
    let fill = |entry: &mut dyn TableLike| {
        set_value(entry, "sql", sql.trim().replace("\r\n", "\n").into());
        match rows {
            Some(rows) => set_value(entry, "expect", expect::to_toml(rows).into()),
            None => _ = entry.remove("expect"),
        }
    };
    let asks_the_same = |entry: &&mut dyn TableLike| {
        let known = entry.get("ask").and_then(Item::as_str);
        known.is_some_and(|known| checked::is_same_question(known, ask))
    };
    let entries: Vec<&mut dyn TableLike> = match document.get_mut("questions") {
        Some(Item::ArrayOfTables(tables)) => tables.iter_mut().map(|table| table as _).collect(),
        Some(Item::Value(Value::Array(list))) => list
            .iter_mut()
            .filter_map(Value::as_inline_table_mut)
            .map(|table| table as _)
            .collect(),
        _ => Vec::new(),
    };
    if let Some(entry) = entries.into_iter().find(asks_the_same) {
        fill(entry);
        return Some(true);
    }

    let mut entry = Table::new();
    entry.insert("ask", ask.trim().into());
    fill(&mut entry);
    if let Some(list) = document.get_mut("questions").and_then(Item::as_array_mut) {
        list.push(entry.into_inline_table());
        return Some(false);
    }
    // At the very end, where it comes between no comment and what that is about.
    let closing = document
        .trailing()
        .as_str()
        .unwrap_or_default()
        .trim_end()
        .to_owned();
    let gap = if closing.is_empty() { "\n" } else { "\n\n" };
    entry.decor_mut().set_prefix(closing + gap);
    entry.set_position(Some(isize::MAX));
    document.set_trailing("");
    let questions = document
        .entry("questions")
        .or_insert(ArrayOfTables::new().into());
    questions.as_array_of_tables_mut()?.push(entry);
    Some(false)
}

fn with_note(document: &mut DocumentMut, note: &str) -> Option<()> {
    let notes = document
        .entry("notes")
        .or_insert(Array::new().into())
        .as_array_mut()?;
    if notes.iter().any(|known| known.as_str() == Some(note)) {
        return Some(());
    }
    // A comment after the last note belongs to that note.
    let closing = notes
        .trailing()
        .as_str()
        .unwrap_or_default()
        .trim_end()
        .to_owned();
    notes.push_formatted(Value::from(note).decorated(closing + "\n    ", ""));
    notes.set_trailing_comma(true);
    notes.set_trailing("\n");
    Some(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_new_question_goes_last_and_an_old_one_keeps_its_comments() {
        let before = "version = 1 # Ours.\n\n[[questions]]\nask = 'How many?' # Monthly.\nsql = 'SELECT 0' # Agreed.\nexpect = [[0]]\n\n[sources]\na = 'a.csv'\n# b = 'b.csv'\n";
        let rows = [vec![json!("a\"b"), json!(1.5), Json::Null]];
        let (after, is_old) = edited(before, |file| {
            with_question(file, "Why?", "SELECT 1", Some(&rows))
        })
        .unwrap();
        let added =
            "\n[[questions]]\nask = \"Why?\"\nsql = \"SELECT 1\"\nexpect = [['a\"b', 1.5, {}]]\n";
        assert_eq!((after, is_old), (format!("{before}{added}"), false));

        let (after, is_old) = edited(before, |file| {
            with_question(file, "how many", "SELECT 2", None)
        })
        .unwrap();
        let expected = before
            .replace("'SELECT 0'", "\"SELECT 2\"")
            .replace("expect = [[0]]\n", "");
        assert_eq!((after, is_old), (expected, true));
    }

    #[test]
    fn notes_and_questions_fit_any_layout() {
        for before in [
            "version = 1",
            "# Top.\r\nversion = 1\r\n\r\n# Data.\r\n[sources]\r\n",
            "version = 1\nnotes = [\n  'a', # First.\n]\nquestions = [{ ask = 'b', sql = 'c' }]\n",
            "version = 1\nnotes = ['a' # No comma.\n]\n",
        ] {
            let both = |file: &mut DocumentMut| {
                with_note(file, "new").and(with_question(file, "q", "SELECT 'a'\n1", None))
            };
            let after = edited(before, both).unwrap().0;
            let format = parse(&after).unwrap();
            assert_eq!(format.notes.last().unwrap(), "new");
            assert_eq!(
                format
                    .questions
                    .last()
                    .unwrap()
                    .sql
                    .get_ref()
                    .replace('\r', ""),
                "SELECT 'a'\n1"
            );
            assert_eq!(
                after.matches('#').count(),
                before.matches('#').count(),
                "{after}"
            );
            assert_eq!(after.contains('\r'), before.contains('\r'));
        }
    }
}
