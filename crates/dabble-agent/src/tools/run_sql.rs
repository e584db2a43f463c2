use dabble_core::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::given;
use super::query_output::QueryData;
use super::{Artifacts, Output, Query, Tool};
use crate::{Context, Turn};

/// Runs one DuckDB SELECT on the dataset and its scratch tables. Shows up to 100 rows, the exact number of rows, and
/// warnings about what the result may hide.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunSql {
    /// One SELECT.
    sql: String,
    /// Keeps all the rows as a scratch table of this name, for later queries.
    save_as: Option<String>,
    /// Only for tables marked remote: the source that runs the SELECT, in its own dialect.
    on: Option<String>,
}

impl Tool for RunSql {
    type Data = QueryData;

    const NAME: &'static str = "run_sql";

    fn call(self, context: &Context, turn: &Turn) -> Result<Output<QueryData>> {
        let query = match given(&self.on) {
            Some(on) => Query::run_on(context, on, &self.sql, given(&self.save_as), turn),
            None => Query::run(context, &self.sql, given(&self.save_as), turn),
        };
        Ok(query?.into_output(context))
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        Ok(QueryData::deserialize(data)?.into_artifacts())
    }
}
