//! A check of the wiring, which answers no question.

use dabble_core::{Result, sql};
use serde_json::json;

use super::{Conclusion, Move, Planner, Situation};
use crate::Turn;

pub(super) struct Stub;

impl Planner for Stub {
    fn next(
        &mut self,
        situation: &Situation<'_>,
        _: &Turn,
        _: &mut dyn FnMut(&str),
    ) -> Result<Move> {
        Ok(match situation.steps {
            [] => Move::call("inspect_data", json!({})),
            [inspected] => {
                let first = &inspected.data()?["tables"][0];
                let first = first["name"].as_str().filter(|_| first["remote"].is_null());
                let from = first
                    .map(|table| format!(" FROM {}", sql::name(table)))
                    .unwrap_or_default();
                Move::call(
                    "run_sql",
                    json!({"sql": format!("SELECT count(*) AS row_count{from}")}),
                )
            }
            [.., counted] => {
                counted.data()?;
                let text = "This is the stub planner. It is only a check of the wiring, and did not read the question: \
                            inspect_data and run_sql both work.";
                Move::Conclude(Conclusion {
                    text: text.to_owned(),
                    result: Some(2),
                    ..Conclusion::default()
                })
            }
        })
    }
}
