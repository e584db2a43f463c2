//! The planner that needs no key. `dabble-builtin` reads the question, and this module carries out its plan with the
//! tools.

mod analysis;
mod modelling;
mod remote;

use dabble_builtin::{ChartKind, Decline, Earlier, Plan, Statement};
use dabble_core::text::count;
use dabble_core::{Error, Result};
use dabble_sandbox::{Rows, as_text};
use serde_json::{Value, json};

use super::{Call, Conclusion, Decision, Planner, RunState, Step};
use crate::llm::CHOOSE_A_MODEL;
use crate::tools::{InspectData, Plot, RunSql, Tool};
use crate::{Context, Turn};

#[derive(Default)]
pub(super) struct Builtin {
    /// Made once, after the first step.
    plan: Option<Result<Planned, Decline>>,
}

#[derive(Clone)]
struct Planned {
    /// What is fetched from servers first, for the plan to read.
    fetches: Vec<remote::Fetch>,
    plan: Plan,
}

impl Planned {
    fn local(plan: Plan) -> Self {
        Self {
            fetches: Vec::new(),
            plan,
        }
    }
}

/// One pass over the plan. It starts anew after each tool call, and finds the earlier results among the steps.
struct Attempt<'a> {
    context: &'a Context,
    steps: &'a [Step],
    /// Whether the asker gets only the answer's text.
    stands_alone: bool,
}

/// What ends a pass early.
enum Stop {
    /// This call has yet to be made.
    Call(Call),
    Decline(Decline),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Planner for Builtin {
    fn next(
        &mut self,
        state: &RunState<'_>,
        turn: &Turn,
        _: &mut dyn FnMut(&str),
    ) -> Result<Decision> {
        // The plan rests on the profiles that this call shows.
        if state.steps.is_empty() {
            return Ok(Call::to::<InspectData>(json!({})).into());
        }
        let plan = match &self.plan {
            Some(plan) => plan,
            None => self.plan.insert(plan(state, turn)?),
        };
        let attempt = Attempt {
            context: state.context,
            steps: state.steps,
            stands_alone: state.question.stands_alone,
        };
        match plan
            .clone()
            .map_err(Stop::Decline)
            .and_then(|plan| attempt.carry_out(plan))
        {
            Ok(conclusion) => Ok(Decision::Conclude(conclusion)),
            Err(Stop::Call(call)) => Ok(call.into()),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::Decline(decline)) => Ok(Decision::Conclude(declined(decline))),
        }
    }
}

fn plan(state: &RunState<'_>, turn: &Turn) -> Result<Result<Planned, Decline>> {
    let context = state.context;
    let question = &state.question.text;
    let answered = state.earlier.iter().filter_map(|exchange| {
        let sql = exchange.sql.as_deref()?;
        Some(Earlier {
            question: &exchange.question,
            sql: (!remote::reads_a_fetch(sql)).then_some(sql),
        })
    });
    let earlier = Vec::from_iter(answered);
    if context.dataset().remote_tables().is_empty() {
        let plan = dabble_builtin::plan(question, &earlier, context.for_builtin(&turn.cancel))?;
        return Ok(plan.map(Planned::local));
    }
    remote::plan(context, question, &earlier, &turn.cancel)
}

fn declined(
    Decline {
        reason,
        suggestions,
        ..
    }: Decline,
) -> Conclusion {
    let quoted: Vec<_> = suggestions
        .iter()
        .map(|question| format!("\"{question}\""))
        .collect();
    let hint = if quoted.is_empty() {
        format!("reword it, with the names that `dabble inspect` shows, or {CHOOSE_A_MODEL}")
    } else {
        format!(
            "it can answer {}. For other questions, {CHOOSE_A_MODEL}",
            quoted.join(" or ")
        )
    };
    Conclusion {
        declined: true,
        text: format!("The built-in planner cannot answer this: {reason}."),
        hint: Some(hint),
        suggestions,
        ..Conclusion::default()
    }
}

impl Attempt<'_> {
    fn carry_out(&self, Planned { fetches, plan }: Planned) -> Result<Conclusion, Stop> {
        fetches.iter().try_for_each(|fetch| self.fetch(fetch))?;
        match plan {
            Plan::Query(statement) => {
                let (step, rows) = self.query(&statement.sql)?;
                let text = statement.answer.in_words(rows);
                Ok(self.concluded(text, statement, step, rows))
            }
            Plan::Chart {
                statement,
                kind,
                series,
            } => self.plot(statement, kind, series),
            Plan::Predict(target) => self.predict(&target),
            Plan::Explain(target) => self.explain(&target),
            Plan::Analysis {
                statement,
                columns,
                analysis,
            } => self.analyse(statement, &columns, analysis),
            Plan::Duplicates(duplicates) => self.find_duplicates(duplicates),
        }
    }

    fn plot(
        &self,
        statement: Statement,
        kind: ChartKind,
        series: Option<usize>,
    ) -> Result<Conclusion, Stop> {
        let (step, rows) = self.query(&statement.sql)?;
        let columns = rows.names();
        let is_histogram = kind == ChartKind::Histogram;
        if rows.total == 0 {
            return Ok(self.concluded(statement.answer.in_words(rows), statement, step, rows));
        }
        self.call::<Plot>(json!({
            "sql": statement.sql,
            "kind": kind.name(),
            "x": columns.first(),
            "y": columns.last().filter(|_| !is_histogram),
            "series": series.and_then(|at| columns.get(at)),
        }))?;
        let noun = if is_histogram { "" } else { " chart" };
        Ok(self.concluded(
            format!("Here is the {}{noun}.", kind.name()),
            statement,
            step,
            rows,
        ))
    }

    fn concluded(&self, text: String, statement: Statement, step: u32, rows: &Rows) -> Conclusion {
        Conclusion {
            warnings: statement.warnings,
            metrics: Some(statement.metrics),
            ..conclusion(
                if self.stands_alone {
                    text + &every_row(rows)
                } else {
                    text
                },
                statement.sentence,
                step,
            )
        }
    }

    /// Runs a query that the answer rests on. Returns the number of its step, and its first rows.
    fn query(&self, sql: &str) -> Result<(u32, &Rows), Stop> {
        let step = match self.call::<RunSql>(json!({"sql": sql})) {
            Err(Stop::Failed(error)) => {
                return Err(Decline::of_failure(&error).map_or(Stop::Failed(error), Stop::Decline));
            }
            called => called?.0,
        };
        let query = self.steps[step as usize - 1].query();
        Ok((
            step,
            &query
                .ok_or_else(|| Error::new("run_sql returned no rows"))?
                .rows,
        ))
    }

    /// The number and the data of the step that made this call, or else the request to make it.
    fn call<T: Tool>(&self, arguments: Value) -> Result<(u32, T::Data), Stop> {
        let call = Call::to::<T>(arguments);
        let mut numbered = self.steps.iter().zip(1..);
        match numbered.find(|(step, _)| step.call == call) {
            Some((step, number)) => Ok((number, step.data::<T>()?)),
            None => Err(Stop::Call(call)),
        }
    }
}

/// A line for each row, with every digit, for a reader who is not shown the table.
pub(super) fn every_row(result: &Rows) -> String {
    let line = |row: &Vec<Value>| {
        Vec::from_iter(row.iter().map(|cell| as_text(cell).unwrap_or_default())).join(", ")
    };
    let rest = result.is_cut().then(|| {
        format!(
            "({} more)",
            count(result.total - result.rows.len() as u64, "row")
        )
    });
    result
        .rows
        .iter()
        .map(line)
        .chain(rest)
        .map(|line| format!("\n{line}"))
        .collect()
}

fn conclusion(text: String, reading: String, result: u32) -> Conclusion {
    Conclusion {
        text,
        reading: Some(reading),
        result: Some(result),
        ..Conclusion::default()
    }
}
