//! Where one file or sheet of a table comes from, and the notes that a table gathers from several.

use std::path::PathBuf;
use std::sync::Arc;

use dabble_core::Original;
use dabble_core::text::some_of;
use dabble_core::{Affects, Error};
use dabble_store::load::StagedTable;

use super::settings::Settings;
use super::values::ColumnParser;
use crate::options::advice_for;

/// The names and values of the columns that one path gives. An empty value is NULL.
pub(crate) type PathValues = Vec<(String, String)>;

#[derive(Clone)]
pub(super) struct Part {
    pub file: PathBuf,
    /// Whether the file is one of a folder or a glob.
    pub is_member: bool,
    /// The file's path below the source's folder.
    pub relative: PathBuf,
    /// The sheet or member, where a file holds several tables.
    pub name: Option<String>,
    pub settings: Arc<Settings>,
    pub constants: PathValues,
    pub notes: Vec<String>,
}

/// A table that a reader finds in a file.
pub(super) struct FileTable<T> {
    /// The sheet or member, where a file holds several tables.
    pub name: Option<String>,
    pub content: T,
    pub notes: Vec<String>,
}

impl Part {
    /// Names the file, and the sheet, in an error.
    pub fn locate_error(&self, mut error: Error) -> Error {
        error.hint = error.hint.map(|hint| self.advice(&hint));
        match &self.name {
            Some(name) => error.at(format!("in {name:?}")).reading(&self.file),
            None => error.reading(&self.file),
        }
    }

    /// Makes the options that `text` suggests apply to this file alone.
    pub fn advice(&self, text: &str) -> String {
        if self.is_member {
            advice_for(&self.relative, text)
        } else {
            text.to_owned()
        }
    }

    /// The file as notes and the column `file` name it.
    pub fn label(&self) -> String {
        self.relative.display().to_string()
    }
}

/// A table's notes. What holds for many columns or many files is said once.
#[derive(Default)]
pub(crate) struct Notes {
    notes: Vec<(About, String, Vec<String>)>,
    warnings: Vec<(Affects, String)>,
    originals: Vec<(String, Original)>,
}

#[derive(PartialEq, Clone, Copy)]
enum About {
    Table,
    Columns,
    Files,
}

impl Notes {
    /// More than this many notes on single files would bury the rest.
    const MAX_ON_FILES: usize = 20;

    pub fn add(&mut self, text: String) {
        self.notes.push((About::Table, text, Vec::new()));
    }

    pub fn add_on_column(&mut self, column: &str, text: &str) {
        self.gather(About::Columns, text, column.to_owned());
    }

    /// How a column was read.
    pub(super) fn add_reading(&mut self, column: &str, reading: &ColumnParser) {
        for note in &reading.notes {
            self.add_on_column(column, note);
        }
        if let Some(warning) = &reading.warning {
            self.warn(Affects::Column(column.to_owned()), warning.clone());
        }
        self.add_offsets(column, &reading.offsets);
    }

    pub(super) fn add_offsets(&mut self, column: &str, offsets: &[i32]) {
        if offsets.iter().any(|offset| *offset != 0) {
            let offsets = Original::Offsets(offsets.to_vec());
            self.originals.push((column.to_owned(), offsets));
        }
    }

    pub fn warn(&mut self, affects: Affects, text: String) {
        self.warnings.push((affects, text));
    }

    /// Notes on one of a table's `parts`.
    pub(super) fn add_for_file(&mut self, part: &Part, parts: usize, notes: &[String]) {
        for text in notes {
            match parts {
                1 => self.add(text.clone()),
                _ => self.gather(About::Files, text, part.label()),
            }
        }
    }

    fn gather(&mut self, about: About, text: &str, subject: String) {
        let is_full = about == About::Files && self.notes.len() >= Self::MAX_ON_FILES;
        let is_known = self.notes.iter().any(|(_, other, _)| other == text);
        let text = if is_full && !is_known {
            "there are more such notes; load a file alone to see its own"
        } else {
            text
        };
        match self
            .notes
            .iter_mut()
            .find(|(other, known, _)| *other == about && known == text)
        {
            Some((.., subjects)) => subjects.push(subject),
            None => self.notes.push((about, text.to_owned(), vec![subject])),
        }
    }

    /// Puts them before the notes that the table has.
    pub fn attach_to(self, staged: &mut StagedTable) {
        let lines = self
            .notes
            .into_iter()
            .map(|(about, text, subjects)| match about {
                About::Table => text,
                About::Columns if subjects.len() == 1 => format!("column {} {text}", subjects[0]),
                About::Columns => format!("each of the columns {} {text}", some_of(&subjects, 5)),
                About::Files => format!("in {}: {text}", some_of(&subjects, 3)),
            });
        staged.notes.splice(..0, lines);
        staged.warnings.extend(self.warnings);
        staged.declared.originals.extend(self.originals);
    }
}
