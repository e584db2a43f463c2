//! `dabble.toml` as it is written. Whatever may turn out to be wrong keeps its place in the file.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Spanned, Value};

pub(crate) type Text = Spanned<String>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Format {
    #[serde(rename = "version")]
    _version: u32,
    pub name: Option<Text>,
    pub docs: Option<Vec<Text>>,
    pub fiscal_year_starts: Option<Text>,
    #[serde(default)]
    pub fiscal_year_named_by: NamedBy,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub sources: BTreeMap<Text, Text>,
    #[serde(default)]
    pub metrics: BTreeMap<Text, MetricEntry>,
    #[serde(default)]
    pub tables: BTreeMap<Text, TableEntry>,
    #[serde(default)]
    pub joins: Vec<JoinEntry>,
    #[serde(default)]
    pub questions: Vec<QuestionEntry>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum NamedBy {
    Start,
    #[default]
    End,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a metric with `table` and `sql`")]
pub(crate) struct MetricEntry {
    pub table: Text,
    pub sql: Text,
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub synonyms: Vec<String>,
    pub expect: Option<Spanned<Value>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "`{ description = \"...\" }`")]
pub(crate) struct TableEntry {
    pub description: Option<String>,
    #[serde(default)]
    pub synonyms: Vec<String>,
    pub avoid: Option<String>,
    #[serde(default)]
    pub columns: BTreeMap<Text, ColumnEntry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "`{ description = \"...\" }`")]
pub(crate) struct ColumnEntry {
    pub description: Option<String>,
    #[serde(default)]
    pub synonyms: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a join with `left` and `right`")]
pub(crate) struct JoinEntry {
    pub left: Spanned<Columns>,
    pub right: Spanned<Columns>,
    pub banned: Option<String>,
}

/// Each is `table.column`.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected \"table.column\", or a list of them")]
pub(crate) enum Columns {
    One(String),
    Several(Vec<String>),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a question with `ask` and `sql`")]
pub(crate) struct QuestionEntry {
    pub ask: Text,
    pub sql: Text,
    pub expect: Option<Spanned<Value>>,
}

impl Columns {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(column) => std::slice::from_ref(column),
            Self::Several(columns) => columns,
        }
    }
}

/// A table's entries, in the order in which they were written.
pub(crate) fn in_order<T>(entries: &BTreeMap<Text, T>) -> Vec<(&Text, &T)> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    entries
}
