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
        columns: &[String],
        analysis: Analysis,
    ) -> Result<Conclusion, Stop> {
        let sql = &statement.sql;
        let [first, middle @ .., last] = columns else {
            unreachable!("every analysis takes two columns or more");
        };
        let (step, text) = match analysis {
            Analysis::Forecast {
                step,
                periods,
                gaps_are_zero,
            } => {
                let series = middle.first().map(String::as_str);
                let saved = self.context.free_name("forecast");
                let (step, data) = self.try_call::<Forecast>(json!({
                    "sql": sql, "time": first, "value": last, "series": series, "periods": periods, "step": step,
                    "gaps_are_zero": gaps_are_zero, "save_as": saved,
                }))?;
                let sql = with_history(
                    sql,
                    &saved,
                    [first, last],
                    series,
                    data.found.incomplete.as_deref(),
                );
                self.call::<Plot>(json!({
                    "sql": sql, "kind": "line", "x": first, "y": last, "series": series, "low": "low", "high": "high",
                }))?;
                (step, data.sentence)
            }
            Analysis::Change {
                before,
                after,
                is_average,
                is_said_to_fall,
            } => {
                let measure = if is_average { "average" } else { "sum" };
                let arguments = json!({
                    "sql": sql, "period": first, "before": before, "after": after, "value": last, "measure": measure,
                });
                let (step, data) = self.try_call::<ExplainChange>(arguments)?;
                let denial = match is_said_to_fall {
                    Some(true) if data.found.change >= 0.0 => "It did not fall. ",
                    Some(false) if data.found.change <= 0.0 => "It did not rise. ",
                    _ => "",
                };
                (step, format!("{denial}{}", data.sentence))
            }
            Analysis::Test(test) => {
                let (step, data) = self.try_call::<StatTest>(
                    json!({"sql": sql, "test": test.name(), "x": first, "y": last}),
                )?;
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
        Duplicates {
            table,
            columns,
            key,
        }: Duplicates,
    ) -> Result<Conclusion, Stop> {
        let things = columns.as_ref().map_or("rows".to_owned(), |columns| {
            format!("distinct values of {}", columns.join(", "))
        });
        let reading = format!("the {things} in {table} that are of one real thing.");
        let (table, key) = match (columns, key) {
            (None, Some(key)) => (table, key),
            (columns, key) => {
                let listed = columns.map(|columns| {
                    Vec::from_iter(columns.iter().map(|column| name(column))).join(", ")
                });
                let rows = listed.map_or(name(&table), |listed| {
                    format!(
                        "(SELECT DISTINCT {listed} FROM {} ORDER BY ALL)",
                        name(&table)
                    )
                });
                let number = if key.is_some() {
                    String::new()
                } else {
                    format!("row_number() OVER () AS {ROW}, ")
                };
                let candidates = self.context.free_name("candidates");
                self.call::<RunSql>(
                    json!({"sql": format!("SELECT {number}* FROM {rows}"), "save_as": candidates}),
                )?;
                (candidates, key.unwrap_or(ROW.to_owned()))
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
