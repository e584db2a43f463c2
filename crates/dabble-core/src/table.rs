//! What is known about a table, apart from its rows.

use std::fmt;

use serde::{Deserialize, Serialize};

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
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// DuckDB's name for the type.
    #[serde(rename = "type")]
    pub data_type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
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
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns
            .iter()
            .find(|column| column.name.eq_ignore_ascii_case(name))
    }
}

impl Column {
    pub fn new(name: impl Into<String>, data_type: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            data_type: data_type.into(),
            description: None,
        }
    }

    pub fn is_integer(&self) -> bool {
        let signed = self.data_type.strip_prefix('U').unwrap_or(&self.data_type);
        matches!(
            signed,
            "TINYINT" | "SMALLINT" | "INTEGER" | "BIGINT" | "HUGEINT" | "BIGNUM"
        )
    }

    pub fn is_number(&self) -> bool {
        let decimal = self.data_type.starts_with("DECIMAL") && self.data_type.ends_with(')');
        self.is_integer() || decimal || matches!(self.data_type.as_str(), "FLOAT" | "DOUBLE")
    }

    /// A date, with or without a time of day.
    pub fn is_moment(&self) -> bool {
        self.data_type == "DATE"
            || (self.data_type.starts_with("TIMESTAMP") && !self.data_type.ends_with(']'))
    }

    /// A time of day or an interval.
    pub fn is_duration(&self) -> bool {
        matches!(self.data_type.as_str(), "TIME" | "INTERVAL")
    }

    pub fn is_text(&self) -> bool {
        self.data_type == "VARCHAR"
            || (self.data_type.starts_with("ENUM(") && self.data_type.ends_with(')'))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.about, self.text)
    }
}
