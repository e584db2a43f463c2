//! What is known about a table, apart from its rows.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::DataType;
use crate::words::{is_among, split_name};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    /// The alias of the source that it came from.
    pub source: String,
    pub rows: u64,
    pub columns: Vec<Column>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub primary_key: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub foreign_keys: Vec<ForeignKey>,
    /// Whether it is a view, or holds rows that were set aside from another table.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub derived: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub synonyms: Vec<String>,
    /// Why it should not be used. Planners are then not shown it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub avoid: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub data_type: DataType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<Original>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub synonyms: Vec<String>,
}

/// What a column's source knew of its values, and its stored type does not keep.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Original {
    /// The values of an enum, in its order.
    Enum(Vec<String>),
    /// The offsets from UTC that its times were written with, in seconds.
    Offsets(Vec<i32>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub table: String,
    pub references: Vec<String>,
}

/// Something that a load converted, guessed or left out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// The table, or else the source's alias.
    pub about: String,
    pub text: String,
    /// Makes the note a warning, which comes back with each answer that may depend on this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub affects: Option<Affects>,
}

/// The part of what a note is about that may make an answer wrong.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Affects {
    Column(String),
    Table,
    Source,
}

impl Note {
    pub fn new(about: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            about: about.into(),
            text: text.into(),
            affects: None,
        }
    }

    pub fn warning(about: impl Into<String>, text: impl Into<String>, affects: Affects) -> Self {
        Self {
            affects: Some(affects),
            ..Self::new(about, text)
        }
    }

    pub fn is_warning(&self) -> bool {
        self.affects.is_some()
    }
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns
            .iter()
            .find(|column| column.name.eq_ignore_ascii_case(name))
    }
}

impl Column {
    pub fn new(name: impl Into<String>, data_type: impl Into<DataType>) -> Self {
        Self {
            name: name.into(),
            data_type: data_type.into(),
            ..Self::default()
        }
    }

    pub fn is_integer(&self) -> bool {
        self.data_type.is_integer()
    }

    pub fn is_number(&self) -> bool {
        self.data_type.is_number()
    }

    /// Whether its name says that its numbers are years, identifiers or codes, which get no thousands marks.
    pub fn holds_labels(&self) -> bool {
        const ENDINGS: &str = "id no number nr code key zip postcode year yr fy period month week quarter sku ref account phone";
        let words = split_name(&self.name);
        let is_figure = |word: &String| {
            is_among(
                word,
                "per of this last previous prior next count sum total avg",
            )
        };
        !words.iter().any(is_figure)
            && words.last().is_some_and(|last| {
                is_among(last, ENDINGS)
                    || (last.ends_with("id") && !last.ends_with("paid") && last.len() > 5)
            })
    }

    pub fn is_moment(&self) -> bool {
        self.data_type.is_moment()
    }

    pub fn is_duration(&self) -> bool {
        self.data_type.is_duration()
    }

    pub fn is_text(&self) -> bool {
        self.data_type.is_text()
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.about, self.text)
    }
}
