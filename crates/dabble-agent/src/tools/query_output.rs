//! A query as a tool returns it.

use dabble_core::text::count;
use dabble_core::{Column, DataType};
use dabble_sandbox::{Digest, Rows};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Artifacts, Output, Query, QueryResult};
use crate::{Context, view};

/// The structured data of a query.
#[derive(Serialize, Deserialize)]
pub(crate) struct QueryData {
    sql: String,
    columns: Vec<String>,
    types: Vec<DataType>,
    /// The first rows.
    rows: Vec<Vec<Value>>,
    row_count: u64,
    /// Whether `rows` lacks some.
    truncated: bool,
    /// Whether the text for the model lacks rows, columns or parts of cells.
    text_is_cut: bool,
    pub warnings: Vec<String>,
    pub saved_as: Option<String>,
    digest: Digest,
}

impl QueryData {
    pub fn into_rows(self) -> Rows {
        let columns = self.columns.into_iter().zip(self.types);
        Rows {
            columns: columns
                .map(|(name, kind)| Column::new(name, kind))
                .collect(),
            rows: self.rows,
            total: self.row_count,
        }
    }

    /// For a table that a tool computed. Its query only shows it, so a replay must call the tool again.
    pub fn into_computed_artifacts(self) -> Artifacts {
        let mut artifacts = self.into_artifacts();
        artifacts
            .result
            .iter_mut()
            .for_each(|result| result.sql = None);
        artifacts
    }

    pub fn into_artifacts(self) -> Artifacts {
        Artifacts {
            scratch_table: self.saved_as.clone(),
            warnings: self.warnings.clone(),
            result: Some(QueryResult {
                sql: Some(self.sql.clone()),
                digest: self.digest.clone(),
                rows: self.into_rows(),
            }),
            ..Artifacts::default()
        }
    }
}

impl Query {
    /// The text has at most `most_rows`.
    pub(super) fn into_output(self, context: &Context, most_rows: usize) -> Output<QueryData> {
        let excerpt = view::rows(&self.rows, most_rows, context.max_tool_output_bytes());
        let mut text = excerpt.text.clone();
        if let Some(name) = &self.save_as {
            text += &format!(
                "\nSaved {} as the scratch table {name}.",
                count(self.rows.total, "row")
            );
        }
        text.extend(
            self.warnings
                .iter()
                .map(|warning| format!("\nWarning: {warning}")),
        );
        let rows = &self.rows.rows[..self.rows.rows.len().min(view::ROWS)];
        let truncated = (rows.len() as u64) < self.rows.total;
        let cut = truncated.then(|| {
            format!(
                "only the first {} of {} are given",
                rows.len(),
                count(self.rows.total, "row")
            )
        });
        let columns = &self.rows.columns;
        let data = QueryData {
            sql: self.sql.clone(),
            columns: columns.iter().map(|column| column.name.clone()).collect(),
            types: columns
                .iter()
                .map(|column| column.data_type.clone())
                .collect(),
            rows: rows.to_vec(),
            row_count: self.rows.total,
            truncated,
            text_is_cut: !excerpt.cuts.is_empty(),
            warnings: self.warnings.iter().cloned().chain(cut).collect(),
            saved_as: self.save_as.clone(),
            digest: self.result.digest().clone(),
        };
        let warnings = [&self.warnings[..], &excerpt.cuts].concat();
        Output {
            query: Some(self),
            ..Output::new(text, data)
        }
        .showing_rows(excerpt)
        .showing("warnings", warnings)
    }
}
