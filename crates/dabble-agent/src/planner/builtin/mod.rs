//! The planner that needs no key. `dabble-builtin` reads the question, and this module carries out its plan with the
//! tools.

mod answer;
mod modelling;

use dabble_builtin::{ChartKind, Decline, FoundJoin, Lookup, Plan, Query};
use dabble_catalog::Cardinality;
use dabble_core::text::shorten;
use dabble_core::{Error, ErrorKind, Result, Table};
use dabble_sandbox::Rows;
use serde_json::{Value, json};

use super::{Call, Conclusion, Decision, Planner, RunState, Step};
use crate::Turn;
use crate::llm::CHOOSE_A_MODEL;
use crate::tools::{FindJoins, InspectData, Plot, RunSql, Tool};

pub(super) struct Builtin;

/// One pass over the question. It starts anew after each tool call, and finds the earlier results among the steps.
struct Attempt<'a> {
    steps: &'a [Step],
}

/// What ends a pass early.
enum Stop {
    /// This call has yet to be made.
    Call(Call),
    Decline(Decline),
    Failed(Error),
}

impl From<Decline> for Stop {
    fn from(decline: Decline) -> Self {
        Self::Decline(decline)
    }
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
        _: &Turn,
        _: &mut dyn FnMut(&str),
    ) -> Result<Decision> {
        let attempt = Attempt { steps: state.steps };
        match attempt.answer(&state.question.text) {
            Ok(mut conclusion) => {
                let result = conclusion
                    .result
                    .and_then(|step| state.steps.get(step as usize - 1)?.query());
                if let Some(query) = result
                    && state.question.stands_alone
                    && query.rows.total > 1
                {
                    conclusion.text += &answer::every_row(&query.rows);
                }
                Ok(Decision::Conclude(conclusion))
            }
            Err(Stop::Call(call)) => Ok(call.into()),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::Decline(Decline { reason, .. })) => Ok(Decision::Conclude(Conclusion {
                declined: true,
                text: format!("The built-in planner cannot answer this: {reason}."),
                hint: Some(format!(
                    "reword it, with the names that `dabble inspect` shows, or {CHOOSE_A_MODEL}"
                )),
                ..Conclusion::default()
            })),
        }
    }
}

impl Attempt<'_> {
    fn answer(&self, question: &str) -> Result<Conclusion, Stop> {
        match dabble_builtin::plan(question, self.tables()?, self)? {
            Plan::Query(query) => {
                let (step, rows) = self.query(&query.sql)?;
                Ok(conclusion(answer::in_words(&rows), query.sentence, step))
            }
            Plan::Chart {
                query,
                kind,
                has_series,
            } => self.plot(query, kind, has_series),
            Plan::Predict(target) => self.predict(&target),
            Plan::Explain(target) => self.explain(&target),
        }
    }

    fn tables(&self) -> Result<Vec<Table>, Stop> {
        let (_, inspected) = self.call::<InspectData>(json!({}))?;
        let has_tables = !inspected.tables.is_empty();
        let local = inspected.into_local_tables();
        if has_tables && local.is_empty() {
            let reason = "the tables are remote, and it writes no query for their server";
            return Err(Decline::because(reason).into());
        }
        Ok(local)
    }

    fn plot(&self, query: Query, kind: ChartKind, has_series: bool) -> Result<Conclusion, Stop> {
        let (step, rows) = self.query(&query.sql)?;
        let columns = rows.names();
        let is_histogram = kind == ChartKind::Histogram;
        self.call::<Plot>(json!({
            "sql": query.sql,
            "kind": kind.name(),
            "x": columns.first(),
            "y": columns.last().filter(|_| !is_histogram),
            "series": columns.get(1).filter(|_| has_series),
        }))?;
        let noun = if is_histogram { "" } else { " chart" };
        let text = format!("Here is the {}{noun}.", kind.name());
        Ok(conclusion(text, query.sentence, step))
    }

    /// Runs a query that the answer rests on. Returns the number of its step, and its first rows.
    fn query(&self, sql: &str) -> Result<(u32, Rows), Stop> {
        match self.call::<RunSql>(json!({"sql": sql})) {
            Ok((step, data)) => Ok((step, data.into_rows())),
            Err(Stop::Failed(error)) if error.kind == ErrorKind::Sql => {
                let cause = shorten(error.message.lines().next().unwrap_or_default(), 200);
                Err(Decline::because(format!("the data does not fit its reading ({cause})")).into())
            }
            Err(other) => Err(other),
        }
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

impl Lookup for Attempt<'_> {
    type Stop = Stop;

    fn lists(&self, sql: &str) -> Result<Vec<Vec<String>>, Stop> {
        let (_, data) = self.call::<RunSql>(json!({"sql": sql}))?;
        Ok(serde_json::from_value(only_cell(data.into_rows())).unwrap_or_default())
    }

    fn is_true(&self, sql: &str) -> Result<bool, Stop> {
        let (_, rows) = self.query(sql)?;
        Ok(only_cell(rows) == true)
    }

    fn joins(&self, tables: Option<Vec<&str>>) -> Result<Vec<FoundJoin>, Stop> {
        let arguments = tables.map_or(json!({}), |tables| json!({"tables": tables}));
        let (_, mut found) = self.call::<FindJoins>(arguments)?;
        found.joins.retain(|join| {
            !join.declared
                && matches!(
                    join.cardinality,
                    Cardinality::OneToOne | Cardinality::ManyToOne
                )
        });
        let joins = found.joins.into_iter().map(|join| FoundJoin {
            child: join.left_table,
            parent: join.right_table,
            on: join.on,
            match_rate: join.match_rate.unwrap_or_default(),
        });
        Ok(joins.collect())
    }
}

fn only_cell(rows: Rows) -> Value {
    rows.rows.into_iter().flatten().next().unwrap_or_default()
}

fn conclusion(text: String, reading: String, result: u32) -> Conclusion {
    Conclusion {
        text,
        reading: Some(reading),
        result: Some(result),
        ..Conclusion::default()
    }
}
