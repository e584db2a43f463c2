//! A run's events folded into steps, for those who show, replay or export it.

use dabble_core::text::mentions;
use dabble_core::{Result, sql};
use dabble_ml::Finding;
use dabble_sandbox::Rows;
use serde_json::Value;

use crate::tools::{Artifacts, QueryResult};
use crate::{DatasetRef, Event, Home, Report};

#[derive(Debug, Clone)]
pub struct Past {
    pub run: String,
    /// ISO 8601, in UTC.
    pub at: String,
    pub question: String,
    pub planner: String,
    /// The one that it started on.
    pub dataset: DatasetRef,
    pub last_dataset: DatasetRef,
    /// The run before it in its conversation.
    pub follows: Option<String>,
    /// The steps of earlier runs in the conversation that made the scratch tables and models which it uses.
    pub groundwork: Vec<PastStep>,
    pub steps: Vec<PastStep>,
    /// None if it is unfinished.
    pub report: Option<Report>,
}

#[derive(Debug, Clone)]
pub struct PastStep {
    pub run: String,
    pub step: u32,
    /// The one that it was called on.
    pub dataset: DatasetRef,
    pub tool: String,
    pub arguments: Value,
    /// What the planner read. Empty if the call never returned.
    pub text: String,
    /// None unless the call succeeded.
    pub artifacts: Option<Artifacts>,
}

impl Past {
    /// `id` is as [`super::read`] takes it. An earlier run whose record is gone gives no groundwork.
    pub fn read(home: &Home, id: &str) -> Result<Self> {
        Ok(Self::of(home, super::read(home, id)?))
    }

    /// The same, from the events that [`super::read`] has given.
    pub fn of(home: &Home, events: Vec<Event>) -> Self {
        let (mut past, builds_on) = Self::fold(events);
        let earlier = builds_on
            .iter()
            .filter_map(|run| super::read(home, run).ok());
        let earlier = earlier.flat_map(|events| Self::fold(events).0.steps);
        for step in earlier.rev() {
            let Some(made) = step.made() else { continue };
            // The nearest later step to touch the name either needs this table, or replaces it.
            let mut later = past
                .groundwork
                .iter()
                .chain(&past.steps)
                .filter(|later| later.artifacts.is_some());
            if later
                .find(|later| later.uses(made) || later.made() == Some(made))
                .is_some_and(|later| later.uses(made))
            {
                past.groundwork.insert(0, step);
            }
        }
        past
    }

    fn fold(events: Vec<Event>) -> (Self, Vec<String>) {
        let mut events = events.into_iter();
        let Some(Event::Started {
            run,
            at,
            question,
            planner,
            dataset,
            builds_on,
            follows,
            ..
        }) = events.next()
        else {
            unreachable!("a record is only read if it begins with a start")
        };
        let mut steps = Vec::new();
        let mut current = dataset.clone();
        let mut report = None;
        for event in events {
            match (event, steps.last_mut()) {
                (
                    Event::Called {
                        step,
                        tool,
                        arguments,
                    },
                    _,
                ) => {
                    let run = run.clone();
                    let dataset = current.clone();
                    steps.push(PastStep {
                        run,
                        step,
                        dataset,
                        tool,
                        arguments,
                        text: String::new(),
                        artifacts: None,
                    });
                }
                (
                    Event::Returned {
                        text,
                        data,
                        artifacts,
                        ..
                    },
                    Some(last),
                ) => {
                    last.text = text;
                    last.artifacts = (!data.is_null()).then_some(*artifacts);
                }
                (Event::Switched { dataset }, _) => current = dataset,
                (Event::Finished(finished), _) => report = Some(finished),
                _ => {}
            }
        }
        (
            Self {
                run,
                at,
                question,
                planner,
                dataset,
                last_dataset: current,
                follows,
                groundwork: Vec::new(),
                steps,
                report,
            },
            builds_on,
        )
    }

    /// This run and those before it in its conversation, oldest first, as far as their records are there.
    pub fn with_earlier(self, home: &Home) -> Vec<Self> {
        let mut runs = vec![self];
        while let Some(id) = runs.last().and_then(|run| run.follows.clone())
            && runs.iter().all(|run| run.run != id)
            && let Ok(earlier) = Self::read(home, &id)
        {
            runs.push(earlier);
        }
        runs.reverse();
        runs
    }

    /// A step's query as one that needs no scratch table: each that it reads becomes a CTE. `None` if a model or a
    /// remote source made any of the rows.
    pub fn standalone_sql(&self, step: &PastStep) -> Option<String> {
        self.standalone(step.sql().filter(|_| step.on().is_none())?, step)
    }

    /// The same, for any query that runs where the step does.
    pub fn standalone(&self, sql: &str, step: &PastStep) -> Option<String> {
        let sql = sql::without_semicolon(sql);
        let before: Vec<_> = self
            .succeeded()
            .take_while(|other| !std::ptr::eq(*other, step))
            .collect();
        let mut ctes = Vec::new();
        for (at, earlier) in before.iter().enumerate() {
            let is_latest = before[at + 1..]
                .iter()
                .all(|later| later.made() != earlier.made());
            if let Some(name) = earlier
                .made()
                .filter(|name| is_latest && mentions(sql, name))
            {
                ctes.push(format!(
                    "{} AS (\n{}\n)",
                    sql::name(name),
                    self.standalone_sql(earlier)?
                ));
            }
        }
        let has_ctes = sql
            .lines()
            .any(|line| line.trim_start().to_lowercase().starts_with("with"));
        Some(match (ctes.join(",\n"), has_ctes) {
            (ctes, _) if ctes.is_empty() => sql.to_owned(),
            (ctes, true) => format!("WITH {ctes}\nFROM (\n{sql}\n)"),
            (ctes, false) => format!("WITH {ctes}\n{sql}"),
        })
    }

    /// The step whose rows are the answer's result.
    pub fn result(&self) -> Option<&PastStep> {
        let report = self.report.as_ref()?;
        let step = report.queries.get(report.result?)?.step;
        self.step(step)
    }

    pub fn step(&self, number: u32) -> Option<&PastStep> {
        self.steps.iter().find(|step| step.step == number)
    }

    pub fn is_result(&self, step: &PastStep) -> bool {
        self.result()
            .is_some_and(|result| std::ptr::eq(result, step))
    }

    /// The groundwork, then the run's own steps, without those that failed.
    pub fn succeeded(&self) -> impl Iterator<Item = &PastStep> {
        self.groundwork
            .iter()
            .chain(&self.steps)
            .filter(|step| step.artifacts.is_some())
    }
}

impl PastStep {
    pub fn result(&self) -> Option<&QueryResult> {
        self.artifacts.as_ref()?.result.as_ref()
    }

    /// The query that a planner or a tool wrote, if the step was no more than running it.
    pub fn sql(&self) -> Option<&str> {
        self.result()?.sql.as_deref()
    }

    /// What it found, if it was an analysis.
    pub fn finding(&self) -> Option<&Finding> {
        self.artifacts.as_ref()?.finding.as_ref()
    }

    /// The remote source that ran the query.
    pub fn on(&self) -> Option<&str> {
        self.arguments["on"].as_str().filter(|on| !on.is_empty())
    }

    /// The first rows of its result.
    pub fn rows(&self) -> Option<&Rows> {
        Some(&self.result()?.rows)
    }

    /// The scratch table or model that it made.
    pub fn made(&self) -> Option<&str> {
        self.artifacts.as_ref()?.made()
    }

    /// Whether it names this scratch table or model.
    pub fn uses(&self, name: &str) -> bool {
        let inputs = ["sql", "table", "model", "where"].map(|key| self.arguments[key].as_str());
        inputs
            .into_iter()
            .chain([self.sql()])
            .flatten()
            .any(|text| mentions(text, name))
    }
}
