//! Runs a past run's queries again, with no language model, and says which results changed.

use dabble_core::text::{count, thousands};
use dabble_core::{Error, ErrorKind, Result};
use dabble_sandbox::Rows;
use dabble_sandbox::tree::{Expr, ExprKind};
use dabble_store::DatasetHandle;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Past, PastStep, shorten_cells};
use crate::modelling::figure;
use crate::tools::{self, Artifacts, QueryResult, RunSql, Tool};
use crate::{Context, DatasetRef, Home, Llm, Turn};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Same,
    /// The same rows, but in another order than the query's ORDER BY gave then.
    Reordered,
    Changed,
    Failed,
    Skipped,
}

#[derive(Debug, Clone, Serialize)]
pub struct Replayed {
    /// Another than the replayed one, for a step of its groundwork.
    pub run: String,
    pub step: u32,
    pub tool: String,
    /// Whether its rows were the answer's result.
    pub is_result: bool,
    pub verdict: Verdict,
    pub detail: String,
    /// The rows that it had, and those that it has, and not both. Only if the record holds all its rows.
    pub gone: Vec<Vec<Value>>,
    pub new: Vec<Vec<Value>>,
}

struct Replay<'a> {
    home: &'a Home,
    turn: &'a Turn,
    open: &'a mut dyn FnMut(&DatasetRef) -> Result<DatasetHandle>,
    /// With the ID of the recorded dataset that it stands for.
    context: Option<(String, Context)>,
    /// The scratch tables and models that could not be made again.
    missing: Vec<String>,
}

/// `open` gives a recorded dataset as it is now. Steps that failed, or that only looked around, are left out.
pub fn replay(
    home: &Home,
    past: &Past,
    turn: &Turn,
    open: &mut dyn FnMut(&DatasetRef) -> Result<DatasetHandle>,
    on_step: &mut dyn FnMut(Replayed) -> Result<()>,
) -> Result<()> {
    let mut replay = Replay {
        home,
        turn,
        open,
        context: None,
        missing: Vec::new(),
    };
    for step in past.succeeded().filter(|step| computes(step)) {
        let replayed = Replayed {
            is_result: past.is_result(step),
            ..replay.step(step)?
        };
        replay.missing.retain(|name| step.made() != Some(name));
        if matches!(replayed.verdict, Verdict::Failed | Verdict::Skipped) {
            replay.missing.extend(step.made().map(str::to_owned));
        }
        on_step(replayed)?;
    }
    Ok(())
}

fn computes(step: &PastStep) -> bool {
    step.artifacts.as_ref().is_some_and(|made| {
        made.result.is_some() || made.model.is_some() || made.scratch_table.is_some()
    })
}

impl Replay<'_> {
    fn step(&mut self, step: &PastStep) -> Result<Replayed> {
        if let Some(name) = self.missing.iter().find(|name| step.uses(name)) {
            return Ok(Replayed::of(
                step,
                Verdict::Skipped,
                format!("it needs {name}, which was not made again"),
            ));
        }
        let (tool, mut arguments) = match step.sql() {
            Some(sql) => (
                RunSql::NAME,
                json!({"sql": sql, "save_as": step.made(), "on": step.on()}),
            ),
            None if tools::needs_model(&step.tool) => {
                return Ok(Replayed::of(
                    step,
                    Verdict::Skipped,
                    "it needs a language model".to_owned(),
                ));
            }
            None => (step.tool.as_str(), step.arguments.clone()),
        };
        // A replay leaves nothing behind, least of all in a saved model's place.
        arguments
            .as_object_mut()
            .map(|arguments| arguments.remove("save"));
        let turn = self.turn;
        let context = self.context_on(&step.dataset)?;
        match tools::call(context, tool, arguments, turn) {
            Ok(output) => Ok(match (step.result(), &output.artifacts.result) {
                (Some(before), Some(now)) => {
                    compare_rows(step, before, now, || order_counts(context, step, turn))
                }
                _ => compare_figures(step, &output.artifacts),
            }),
            Err(error) if error.kind == ErrorKind::Cancelled => Err(error),
            Err(Error { message, .. }) => Ok(Replayed::of(step, Verdict::Failed, message)),
        }
    }

    fn context_on(&mut self, dataset: &DatasetRef) -> Result<&mut Context> {
        let context = match self.context.take() {
            Some((id, context)) if id == dataset.id => context,
            Some((_, mut context)) => context
                .switch_dataset((self.open)(dataset)?)
                .map(|_| context)?,
            None => Context::new(self.home, (self.open)(dataset)?, Llm::BUILTIN)?,
        };
        Ok(&mut self.context.insert((dataset.id.clone(), context)).1)
    }
}

impl Replayed {
    fn of(step: &PastStep, verdict: Verdict, detail: String) -> Self {
        let run = step.run.clone();
        let tool = step.tool.clone();
        Self {
            run,
            step: step.step,
            tool,
            is_result: false,
            verdict,
            detail,
            gone: Vec::new(),
            new: Vec::new(),
        }
    }
}

fn compare_rows(
    step: &PastStep,
    before: &QueryResult,
    now: &QueryResult,
    order_counts: impl Fn() -> bool,
) -> Replayed {
    let old = &before.digest;
    let new = &now.digest;
    let before = &before.rows;
    let now = &now.rows;
    let rows = count(now.total, "row");
    let columns = |rows: &Rows| {
        rows.columns
            .iter()
            .map(|column| format!("{} {}", column.name, column.data_type))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (verdict, detail) = if before.columns != now.columns {
        (
            Verdict::Changed,
            format!(
                "the columns were {}, and are {}",
                columns(before),
                columns(now)
            ),
        )
    } else if before.total != now.total {
        (
            Verdict::Changed,
            format!("{rows}, where there were {}", thousands(before.total)),
        )
    } else if old.rounded != new.rounded {
        (
            Verdict::Changed,
            format!("{rows} as before, with other values"),
        )
    } else if old.ordered != new.ordered && order_counts() {
        (
            Verdict::Reordered,
            format!(
                "the same {rows} in another order: what they are ordered by has changed, or ties"
            ),
        )
    } else if old.exact != new.exact {
        (
            Verdict::Same,
            format!("{rows}, but for floating-point digits past the ninth"),
        )
    } else {
        (Verdict::Same, rows)
    };
    let mut replayed = Replayed::of(step, verdict, detail);
    if verdict == Verdict::Changed && !before.is_cut() && !now.is_cut() {
        replayed.gone = before.rows.clone();
        for mut row in now.rows.clone() {
            row.iter_mut().for_each(shorten_cells);
            match replayed.gone.iter().position(|old| *old == row) {
                Some(index) => _ = replayed.gone.remove(index),
                None => replayed.new.push(row),
            }
        }
    }
    replayed
}

/// Whether the query is ordered by something that its rows do not show. If they show it, equal rows in another order
/// can only be ties.
fn order_counts(context: &Context, step: &PastStep, turn: &Turn) -> bool {
    let Some(tree) = step
        .sql()
        .and_then(|sql| context.sandbox().parse(sql, &turn.cancel).ok())
    else {
        return false;
    };
    let select = tree.root();
    let shown = step.rows().map(Rows::names).unwrap_or_default();
    let is_shown = |key: Expr<'_>| {
        matches!(
            key.kind(),
            ExprKind::Constant | ExprKind::Star | ExprKind::Position
        ) || key
            .column_name()
            .is_some_and(|name| shown.iter().any(|column| column.eq_ignore_ascii_case(name)))
            || select.items().iter().any(|item| item.reads_as(key))
    };
    !select.order_by().into_iter().all(is_shown)
}

/// A model's metrics, or its features' contributions, to the digits that a planner reads.
fn compare_figures(step: &PastStep, now: &Artifacts) -> Replayed {
    let figures = |artifacts: &Artifacts| -> Vec<(String, String)> {
        let all = artifacts.model.iter().flat_map(|model| &model.figures);
        all.map(|(name, value)| (name.clone(), figure(*value)))
            .collect()
    };
    let before = step.artifacts.as_ref().map(figures).unwrap_or_default();
    let now = figures(now);
    match before.iter().find(|figure| !now.contains(figure)) {
        None if before.len() == now.len() => {
            Replayed::of(step, Verdict::Same, count(now.len() as u64, "figure"))
        }
        None => Replayed::of(
            step,
            Verdict::Changed,
            "the model has more features".to_owned(),
        ),
        Some((name, old)) => {
            let new = now
                .iter()
                .find(|(other, _)| other == name)
                .map_or("gone", |(_, new)| new);
            Replayed::of(
                step,
                Verdict::Changed,
                format!("{name} was {old}, and is {new}"),
            )
        }
    }
}
