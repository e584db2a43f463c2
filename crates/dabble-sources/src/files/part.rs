//! Where one file or sheet of a table comes from, and the notes that a table gathers from several.

use std::path::PathBuf;

use dabble_core::Error;
use dabble_core::text::some_of;
use dabble_store::load::StagedTable;

/// The names and values of the columns that one path gives. An empty value is NULL.
pub(crate) type PathValues = Vec<(String, String)>;

pub(super) struct Part {
    pub file: PathBuf,
    /// The file's path below the source's folder.
    pub relative: PathBuf,
    /// The sheet or member, where a file holds several tables.
    pub name: Option<String>,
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
    pub fn locate_error(&self, error: Error) -> Error {
        match &self.name {
            Some(name) => error.at(format!("in {name:?}")).reading(&self.file),
            None => error.reading(&self.file),
        }
    }
}

/// A table's notes. What holds for many columns or many files is said once.
#[derive(Default)]
pub(crate) struct Notes(Vec<(About, String, Vec<String>)>);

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
        self.0.push((About::Table, text, Vec::new()));
    }

    pub fn add_on_column(&mut self, column: &str, text: &str) {
        self.gather(About::Columns, text, column.to_owned());
    }

    /// Notes on one of a table's `parts`.
    pub(super) fn add_for_file(&mut self, part: &Part, parts: usize, notes: &[String]) {
        for text in notes {
            match parts {
                1 => self.add(text.clone()),
                _ => self.gather(About::Files, text, part.relative.display().to_string()),
            }
        }
    }

    fn gather(&mut self, about: About, text: &str, subject: String) {
        let is_full = about == About::Files && self.0.len() >= Self::MAX_ON_FILES;
        let is_known = self.0.iter().any(|(_, other, _)| other == text);
        let text = if is_full && !is_known {
            "there are more such notes; load a file alone to see its own"
        } else {
            text
        };
        match self
            .0
            .iter_mut()
            .find(|(other, known, _)| *other == about && known == text)
        {
            Some((.., subjects)) => subjects.push(subject),
            None => self.0.push((about, text.to_owned(), vec![subject])),
        }
    }

    /// Puts them before the notes that the table has.
    pub fn attach_to(self, staged: &mut StagedTable) {
        let lines = self
            .0
            .into_iter()
            .map(|(about, text, subjects)| match about {
                About::Table => text,
                About::Columns if subjects.len() == 1 => format!("column {} {text}", subjects[0]),
                About::Columns => format!("each of the columns {} {text}", some_of(&subjects, 5)),
                About::Files => format!("in {}: {text}", some_of(&subjects, 3)),
            });
        staged.notes.splice(..0, lines);
    }
}
