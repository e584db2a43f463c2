use dabble_core::{Result, sql};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::given;
use super::query_output::QueryData;
use super::{Artifacts, Output, Query, Tool};
use crate::{Context, Turn, view};

/// Runs one DuckDB SELECT. Shows up to 100 rows, their exact number, and warnings.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunSql {
    /// One SELECT.
    sql: String,
    /// Keeps all the rows as a scratch table of this name, and shows five.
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
        let query = query?;
        let Some(name) = given(&self.save_as) else {
            return Ok(query.into_output(context, view::ROWS));
        };
        let mut output = query.into_output(context, view::SAMPLE_ROWS);
        if let Some(table) = context.catalog(&turn.cancel).hidden_by(name) {
            output.text += &format!(
                "\nThe table that {name} was short for is now only {}.",
                sql::name(table)
            );
        }
        Ok(output)
    }

    fn artifacts(data: &Value) -> Result<Artifacts> {
        Ok(QueryData::deserialize(data)?.into_artifacts())
    }
}
