//! A kept result's rows, as JSON or Arrow.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::Response;
use dabble_core::text::thousands;
use dabble_core::{Error, ErrorKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::web::conversations::Visit;
use crate::web::download::send_file;
use crate::web::reply::Reply;

pub const ARROW: &str = "application/vnd.apache.arrow.stream";
const MOST_ROWS: u64 = 100_000;

#[derive(Deserialize)]
pub struct Which {
    result_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Range {
    /// How many rows to skip.
    #[schemars(range(max = i64::MAX))]
    offset: u64,
    /// The most rows to give.
    #[schemars(range(max = MOST_ROWS))]
    limit: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Rows {
    columns: Vec<Column>,
    /// Numbers keep all their digits. Dates and times are ISO 8601, and bytes are base64.
    rows: Vec<Vec<Value>>,
    /// Of the whole result.
    row_count: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Column {
    name: String,
    /// As DuckDB names it.
    r#type: String,
}

pub async fn rows(
    visit: Visit,
    Path(which): Path<Which>,
    Query(Range { offset, limit }): Query<Range>,
) -> Reply<Json<Rows>> {
    visit
        .compute(move |session, cancel| {
            if limit > MOST_ROWS || i64::try_from(offset).is_err() {
                let hint = format!(
                    "ask for up to {} rows at a time, or for all of them as Arrow.",
                    thousands(MOST_ROWS)
                );
                return Err(
                    Error::of(ErrorKind::Usage, "the limit or the offset is too large")
                        .hint(hint)
                        .into(),
                );
            }
            let query = session.result(&which.result_id, cancel)?;
            let row_count = query.rows.total;
            let select = format!(
                "{} LIMIT {limit} OFFSET {}",
                query.result.select(),
                offset.min(row_count)
            );
            Ok(Rows {
                columns: query.rows.columns.iter().map(Column::of).collect(),
                rows: query.result.sandbox().query(&select, None, cancel)?.rows,
                row_count,
            })
        })
        .await
}

/// The whole file is written first, so that a failure has its status.
pub async fn arrow(visit: Visit, Path(which): Path<Which>) -> Reply<Response> {
    let written = visit.compute(move |session, cancel| {
        let work = session.visitor.home().store.work_dir()?;
        let file = work.path().join("result.arrows");
        session
            .result(&which.result_id, cancel)?
            .result
            .write_arrow(&file, cancel)?;
        Ok(send_file(&file, ARROW)?)
    });
    written.await.map(|Json(response)| response)
}

pub async fn delete(visit: Visit, Path(which): Path<Which>) -> Reply<StatusCode> {
    let deleted = visit.compute(move |session, _| Ok(session.forget_result(&which.result_id)?));
    deleted.await.map(|_| StatusCode::NO_CONTENT)
}

impl Default for Range {
    fn default() -> Self {
        Self {
            offset: 0,
            limit: 1_000,
        }
    }
}

impl Column {
    pub fn of(column: &dabble_core::Column) -> Self {
        Self {
            name: column.name.clone(),
            r#type: column.data_type.to_string(),
        }
    }
}
