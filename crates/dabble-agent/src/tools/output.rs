//! What a tool returns.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Artifacts, Query};
use crate::view::Excerpt;

/// A tool gives its own type of data. Callers, which may have called any tool, get it as JSON.
#[derive(Debug, Clone)]
pub struct Output<Data = Value> {
    /// For the model.
    pub text: String,
    /// For people and programs.
    pub data: Data,
    /// Truncated versions of fields of `data`, matching `text`.
    pub(crate) as_shown: Map<String, Value>,
    /// The query that the tool ran on the planner's behalf.
    pub query: Option<Query>,
    /// Filled in from the data, once the tool has returned.
    pub artifacts: Artifacts,
}

impl<Data> Output<Data> {
    pub(super) fn new(text: String, data: Data) -> Self {
        Self {
            text,
            data,
            as_shown: Map::new(),
            query: None,
            artifacts: Artifacts::default(),
        }
    }

    pub(super) fn map<Other>(self, change: impl FnOnce(Data) -> Other) -> Output<Other> {
        Output {
            text: self.text,
            data: change(self.data),
            as_shown: self.as_shown,
            query: self.query,
            artifacts: self.artifacts,
        }
    }

    pub(super) fn showing(mut self, field: &str, shown: impl Serialize) -> Self {
        self.as_shown.insert(field.to_owned(), json!(shown));
        self
    }

    /// Says which part of its query's result the text has.
    pub(super) fn showing_rows(self, excerpt: Excerpt) -> Self {
        let Some(Query { rows, .. }) = &self.query else {
            return self;
        };
        let (names, types): (Vec<_>, Vec<_>) = (rows.columns.iter().take(excerpt.columns))
            .map(|column| (column.name.clone(), column.data_type.clone()))
            .unzip();
        let is_truncated = rows.total != excerpt.rows.len() as u64;
        self.showing("columns", names)
            .showing("types", types)
            .showing("rows", excerpt.rows)
            .showing("truncated", is_truncated)
    }
}
