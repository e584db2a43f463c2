//! Answers a checked question by its approved SQL, whichever planner was chosen.

use dabble_core::Result;
use dabble_core::knowledge::CheckedQuestion;
use dabble_core::text::{count, shorten};
use dabble_project::expect;
use dabble_sandbox::{Rows, as_text, number_for_people};
use serde_json::json;

use super::builtin::every_row;
use super::{Call, Conclusion, Decision, Planner, RunState};
use crate::Turn;
use crate::tools::RunSql;

/// A wider row is left to the table.
const MAX_CELLS: usize = 4;

pub(super) struct Checked(pub CheckedQuestion);

impl Planner for Checked {
    fn next(
        &mut self,
        state: &RunState<'_>,
        turn: &Turn,
        _: &mut dyn FnMut(&str),
    ) -> Result<Decision> {
        let CheckedQuestion {
            sql, expect, line, ..
        } = &self.0;
        let Some(step) = state.steps.first() else {
            return Ok(Call::to::<RunSql>(json!({"sql": sql})).into());
        };
        let failed = |error: &dabble_core::Error| {
            line.blame(error.clone().at("the checked question's SQL failed"))
        };
        let Some(query) = &step.output.as_ref().map_err(failed)?.query else {
            unreachable!("run_sql returns its query")
        };
        let mut warnings = Vec::new();
        if let Some(expected) = expect {
            let difference = expect::difference(expected, &query.all_rows(&turn.cancel)?);
            warnings.extend(difference.map(|how| {
                format!("the rows have changed since they were checked ({line}): {how}")
            }));
        }
        let rest = if state.question.stands_alone {
            every_row(&query.rows)
        } else {
            String::new()
        };
        Ok(Decision::Conclude(Conclusion {
            text: in_words(&query.rows) + &rest,
            result: Some(1),
            warnings,
            checked: true,
            ..Conclusion::default()
        }))
    }
}

fn in_words(result: &Rows) -> String {
    let ([row], true) = (&result.rows[..], result.columns.len() <= MAX_CELLS) else {
        return format!("The result has {}.", count(result.total, "row"));
    };
    let cells = row.iter().zip(&result.columns).map(|(cell, column)| {
        let value = match as_text(cell) {
            Some(_) if cell.is_number() && !column.holds_labels() => number_for_people(cell),
            Some(text) => shorten(&text, 200),
            None => "no value".to_owned(),
        };
        if row.len() == 1 {
            value
        } else {
            format!("{} {value}", column.name.replace('_', " "))
        }
    });
    format!("The answer is {}.", cells.collect::<Vec<_>>().join(", "))
}
