//! The calls behind "forecast X", "why did X drop", "is the difference significant" and "find duplicate X".

use dabble_builtin::{Analysis, Decline, Duplicates, Statement};
use dabble_core::ErrorKind;
use dabble_core::sql::{literal, name, subquery};
use serde_json::{Value, json};

use super::{Attempt, Stop, conclusion};
use crate::planner::Conclusion;
use crate::tools::{ExplainChange, Forecast, MatchRows, Plot, RunSql, StatTest, Tool};

/// The key that a table gets if it has none.
const ROW: &str = "row_number";

impl Attempt<'_> {
    pub(super) fn analyse(
        &self,
        statement: Statement,
        analysis: Analysis,
    ) -> Result<Conclusion, Stop> {
        let sql = &statement.sql;
        let (step, text) = match analysis {
            Analysis::Forecast {
                time,
                value,
                series,
                step,
                periods,
                gaps_are_zero,
            } => {
                let saved = self.context.free_name("forecast");
                let (step, data) = self.try_call::<Forecast>(json!({
                    "sql": sql, "time": time, "value": value, "series": series, "periods": periods, "step": step,
                    "gaps_are_zero": gaps_are_zero, "save_as": saved,
                }))?;
                let sql = with_history(
                    sql,
                    &saved,
                    [&time, &value],
                    series.as_deref(),
                    data.found.incomplete.as_deref(),
                );
                self.call::<Plot>(json!({"sql": sql, "kind": "line", "x": time, "y": value, "series": series, "low": "low", "high": "high"}))?;
                (step, data.sentence)
            }
            Analysis::Change {
                period,
                before,
                after,
                value,
                is_average,
                is_said_to_fall,
            } => {
                let measure = if is_average { "average" } else { "sum" };
                let arguments = json!({"sql": sql, "period": period, "before": before, "after": after, "value": value, "measure": measure});
                let (step, data) = self.try_call::<ExplainChange>(arguments)?;
                let denial = match is_said_to_fall {
                    Some(true) if data.found.change >= 0.0 => "It did not fall. ",
                    Some(false) if data.found.change <= 0.0 => "It did not rise. ",
                    _ => "",
                };
                (step, format!("{denial}{}", data.sentence))
            }
            Analysis::Test { test, x, y } => {
                let (step, data) =
                    self.try_call::<StatTest>(json!({"sql": sql, "test": test, "x": x, "y": y}))?;
                (step, data.sentence)
            }
        };
        Ok(Conclusion {
            warnings: statement.warnings,
            metrics: Some(statement.metrics),
            ..conclusion(text, statement.sentence + &self.assumed(step), step)
        })
    }

    pub(super) fn find_duplicates(
        &self,
        Duplicates { table, key }: Duplicates,
    ) -> Result<Conclusion, Stop> {
        let reading = format!("the rows of {table} that are of one real thing.");
        let (table, key) = match key {
            Some(key) => (table, key),
            None => {
                let numbered = self.context.free_name("numbered");
                let sql = format!(
                    "SELECT row_number() OVER () AS {ROW}, * FROM {}",
                    name(&table)
                );
                self.call::<RunSql>(json!({"sql": sql, "save_as": numbered}))?;
                (numbered, ROW.to_owned())
            }
        };
        let saved = self.context.free_name("clusters");
        let (matched, data) =
            self.try_call::<MatchRows>(json!({"table": table, "key": key, "save_as": saved}))?;
        let [table, key, saved] = [&table, &key, &saved].map(|text| name(text));
        let (step, _) = self.query(&format!(
            "SELECT {saved}.cluster, {table}.*\nFROM {table}\nJOIN {saved} USING ({key})\n\
             QUALIFY count(*) OVER (PARTITION BY {saved}.cluster) > 1\nORDER BY {saved}.cluster, {key}"
        ))?;
        Ok(conclusion(
            data.sentence,
            reading + &self.assumed(matched),
            step,
        ))
    }

    /// A tool that refuses the rows, say as too few, is a reason to decline.
    fn try_call<T: Tool>(&self, arguments: Value) -> Result<(u32, T::Data), Stop> {
        self.call::<T>(arguments).map_err(|stop| match stop {
            Stop::Failed(error) if error.kind == ErrorKind::Failed => {
                Stop::Decline(Decline::because(error.message))
            }
            Stop::Failed(error) => {
                Decline::of_failure(&error).map_or(Stop::Failed(error), Stop::Decline)
            }
            other => other,
        })
    }

    /// What a step's tool assumed, to follow the reading.
    fn assumed(&self, step: u32) -> String {
        let finding = self.steps[step as usize - 1]
            .artifacts()
            .and_then(|made| made.finding.as_ref());
        finding
            .map(|finding| format!(" {}", finding.assumed()))
            .unwrap_or_default()
    }
}

/// The history and its forecast as one line. A period that is `incomplete` would look like a fall.
fn with_history(
    history: &str,
    saved: &str,
    [time, value]: [&str; 2],
    series: Option<&str>,
    incomplete: Option<&str>,
) -> String {
    let [time, value] = [time, value].map(name);
    let whole = incomplete
        .map(|start| format!(" WHERE {time} < {}", literal(start)))
        .unwrap_or_default();
    let series = series
        .map(|series| format!(", series AS {}", name(series)))
        .unwrap_or_default();
    format!(
        "FROM {}{whole}\nUNION ALL BY NAME\nSELECT time AS {time}, forecast AS {value}, low, high{series} FROM {}",
        subquery(history),
        name(saved)
    )
}
