//! A check of the wiring, which answers no question.

use dabble_core::{Result, sql};
use serde_json::json;

use super::{Call, Conclusion, Decision, Planner, RunState};
use crate::Turn;
use crate::tools::{InspectData, RunSql};

pub(super) struct Stub;

impl Planner for Stub {
    fn next(
        &mut self,
        state: &RunState<'_>,
        _: &Turn,
        _: &mut dyn FnMut(&str),
    ) -> Result<Decision> {
        Ok(match state.steps {
            [] => Call::to::<InspectData>(json!({})).into(),
            [inspected] => {
                let tables = inspected.data::<InspectData>()?.into_local_tables();
                let from = tables
                    .first()
                    .map(|table| format!(" FROM {}", sql::name(&table.name)));
                let sql = format!("SELECT count(*) AS row_count{}", from.unwrap_or_default());
                Call::to::<RunSql>(json!({"sql": sql})).into()
            }
            [.., counted] => {
                counted.data::<RunSql>()?;
                let text = "This is the stub planner. It is only a check of the wiring, and did not read the question: \
                            inspect_data and run_sql both work.";
                Decision::Conclude(Conclusion {
                    text: text.to_owned(),
                    result: Some(2),
                    ..Conclusion::default()
                })
            }
        })
    }
}
