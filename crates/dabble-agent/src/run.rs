//! The loop: one planner, a linear history, and budgets checked before each call.

use std::collections::BTreeMap;
use std::time::Instant;

use dabble_core::text::count;
use dabble_core::watchdog::supervise;
use dabble_core::{CancellationToken, Error, ErrorKind, Result, stop_if_cancelled};
use dabble_sandbox::Rows;
use dabble_sources::hide_secrets;

use crate::planner::{self, Call, Conclusion, Decision, Planner, RunState, Step};
use crate::record::Recorder;
use crate::tools::{self, Query};
use crate::turn::budget_error;
use crate::{
    Context, DatasetRef, Draft, Event, Exchange, History, Outcome, QuerySummary, Question, Report,
    Turn, definitions, event, figures, findings,
};

pub struct Answer {
    pub report: Report,
    /// Whether the run ended on a used-up quota, so that the next one would too.
    pub is_out_of_quota: bool,
    /// Those of the result and of the charts, by their steps.
    shown: BTreeMap<u32, Query>,
}

pub(crate) fn run(
    context: &mut Context,
    history: &History,
    question: &Question,
    cancel: &CancellationToken,
    on_event: &mut dyn FnMut(&Event),
) -> Result<Answer> {
    if question.text.trim().is_empty() {
        return Err(Error::of(ErrorKind::Usage, "the question is empty")
            .hint("ask one, as in \"How many orders are there?\""));
    }
    let question = &Question {
        background: hide_secrets(&question.background),
        ..question.clone()
    };
    let started = Instant::now();
    let now = jiff::Timestamp::now();
    let budget = context.home().config.budget();
    let turn = Turn::new(budget, cancel.child_token());
    // Read first, so that a damaged history leaves no empty record behind.
    let earlier = history.exchanges()?;
    let builds_on = history.builders()?;
    let recorder = Recorder::create(context.home(), now)?;
    let mut run = Run {
        context,
        history,
        earlier,
        question,
        turn: &turn,
        recorder,
        on_event,
        steps: Vec::new(),
        calls_not_run: 0,
    };
    run.emit(Event::Started {
        version: event::VERSION,
        run: run.recorder.run.clone(),
        at: format!("{now:.0}"),
        question: question.text.clone(),
        planner: run.context.llm().name().to_owned(),
        dataset: DatasetRef::of(run.context.dataset()),
        builds_on,
        follows: run.earlier.last().and_then(|exchange| exchange.run.clone()),
    })?;

    // At the deadline the running query or request is stopped, just as Ctrl-C would stop it.
    let (ending, timed_out) = supervise(
        cancel,
        Some(budget.time),
        || turn.cancel.cancel(),
        || run.run_loop(budget.steps),
    );
    let ending = ending.map_err(|error| {
        if timed_out && !cancel.is_cancelled() {
            budget_error("time", "run_seconds")
        } else {
            error
        }
    });
    let answer = run.conclude(ending, started);
    // The answer matters more than its record.
    _ = run.emit(Event::Finished(answer.report.clone()));
    Ok(answer)
}

struct Run<'a> {
    context: &'a mut Context,
    history: &'a History,
    /// The history as it was when the question was asked.
    earlier: Vec<Exchange>,
    question: &'a Question,
    turn: &'a Turn,
    recorder: Recorder,
    on_event: &'a mut dyn FnMut(&Event),
    steps: Vec<Step>,
    /// How many calls of the last batch were skipped at the step limit.
    calls_not_run: usize,
}

impl Run<'_> {
    fn run_loop(&mut self, max_steps: u32) -> Result<Conclusion> {
        let mut planner = planner::start(self.context, self.question);
        loop {
            let steps_left = max_steps - self.steps.len() as u32;
            let (thought, mut calls) = match self.next_decision(&mut *planner, steps_left)? {
                Decision::Conclude(conclusion) => return Ok(conclusion),
                Decision::Call { thought, calls } => (thought, calls),
            };
            if !thought.trim().is_empty() {
                self.emit(Event::Thought { text: thought })?;
            }
            if steps_left == 0 {
                return Err(budget_error("steps", "steps"));
            }
            self.calls_not_run = calls.len().saturating_sub(steps_left as usize);
            calls.truncate(steps_left as usize);
            for call in calls {
                self.turn.check_budget()?;
                self.step(call)?;
            }
        }
    }

    /// Reports the planner's draft as it changes, and withdraws it if no reply comes of it.
    fn next_decision(&mut self, planner: &mut dyn Planner, steps_left: u32) -> Result<Decision> {
        let state = RunState {
            context: self.context,
            question: self.question,
            earlier: &self.earlier,
            steps: &self.steps,
            steps_left,
        };
        let mut shown = String::new();
        let mut on_draft = |draft: &str| {
            if !draft.starts_with(&shown) {
                (self.on_event)(&Event::Draft(Draft::Withdrawn));
                shown.clear();
            }
            let more = &draft[shown.len()..];
            if !more.is_empty() {
                (self.on_event)(&Event::Draft(Draft::More(more.to_owned())));
                shown += more;
            }
        };
        planner
            .next(&state, self.turn, &mut on_draft)
            .inspect_err(|_| on_draft(""))
    }

    fn step(&mut self, call: Call) -> Result<()> {
        let step = self.steps.len() as u32 + 1;
        let tool = call.tool.clone();
        let started = Instant::now();
        let arguments = call.arguments.clone().unwrap_or_else(Into::into);
        self.emit(Event::Called {
            step,
            tool: tool.clone(),
            arguments,
        })?;
        let before = self.context.dataset().id().to_owned();
        let output = call
            .checked_arguments()
            .and_then(|arguments| tools::call(self.context, &tool, arguments, self.turn));
        stop_if_cancelled(&self.turn.cancel)?;
        let done = Step { call, output };
        let data = done
            .output
            .as_ref()
            .map(|output| output.data.clone())
            .unwrap_or_default();
        let artifacts = Box::new(done.artifacts().cloned().unwrap_or_default());
        if artifacts.made().is_some() {
            self.history.add_builder(&self.recorder.run)?;
        }
        self.emit(Event::Returned {
            step,
            tool,
            text: done.text(),
            data,
            artifacts,
            millis: started.elapsed().as_millis() as u64,
        })?;
        self.steps.push(done);
        if self.context.dataset().id() != before {
            self.emit(Event::Switched {
                dataset: DatasetRef::of(self.context.dataset()),
            })?;
        }
        Ok(())
    }

    fn conclude(&self, ending: Result<Conclusion>, started: Instant) -> Answer {
        let queries: Vec<_> = self
            .steps
            .iter()
            .zip(1..)
            .filter_map(|(step, n)| Some((n, step.query()?)))
            .collect();
        let is_out_of_quota = ending
            .as_ref()
            .is_err_and(|error| error.kind == ErrorKind::Quota);
        let (outcome, conclusion) = outcome_and_conclusion(ending);
        let result = conclusion
            .result
            .and_then(|step| queries.iter().position(|(number, _)| *number == step));
        let behind_result = result.map_or(&[][..], |index| &queries[..=index]);
        let mut warnings = self.warnings(outcome, &conclusion, behind_result);
        let sql = Query::dependencies(&Vec::from_iter(
            behind_result.iter().map(|(_, query)| *query),
        ));
        let sql: Vec<_> = sql.iter().map(|query| &*query.sql).collect();
        let used = definitions::used(
            self.context,
            &self.question.text,
            &conclusion,
            &sql,
            &self.turn.cancel,
        );
        warnings.extend(used.warnings);
        let summary = |&(step, query): &(u32, &Query)| QuerySummary {
            step,
            sql: query.sql.clone(),
            on: query.on.clone(),
            save_as: query.save_as.clone(),
            row_count: query.rows.total,
        };
        let report = Report {
            run: self.recorder.run.clone(),
            outcome,
            answer: conclusion.text,
            hint: conclusion.hint,
            suggestions: conclusion.suggestions,
            reading: conclusion.reading,
            checked: conclusion.checked,
            definitions: used.definitions,
            queries: queries.iter().map(summary).collect(),
            result,
            warnings,
            charts: findings::charts(&self.steps),
            steps: self.steps.len() as u32,
            usage: self.turn.usage(),
            millis: started.elapsed().as_millis() as u64,
        };
        let is_shown = |step: u32| {
            conclusion.result == Some(step) || report.charts.iter().any(|chart| chart.step == step)
        };
        let shown = queries.iter().filter(|(step, _)| is_shown(*step));
        let shown = shown.map(|&(step, query)| (step, query.clone())).collect();
        Answer {
            report,
            is_out_of_quota,
            shown,
        }
    }

    /// `queries` ends with the one whose result is the answer's.
    fn warnings(
        &self,
        outcome: Outcome,
        conclusion: &Conclusion,
        queries: &[(u32, &Query)],
    ) -> Vec<String> {
        let mut warnings = conclusion.warnings.clone();
        let queries: Vec<_> = queries.iter().map(|(_, query)| *query).collect();
        warnings.extend(Query::warnings_with_dependencies(&queries));
        if let Some(tie) = queries.last().and_then(|query| query.tie.as_ref())
            && !tie.bears_on(&self.question.text, &conclusion.text)
        {
            warnings.retain(|warning| *warning != tie.warning);
        }
        if queries.is_empty() {
            // What was asked for may be in a file that the load left out.
            warnings.extend(
                self.context
                    .catalog(&self.turn.cancel)
                    .standing_warnings(""),
            );
        }
        if self.calls_not_run > 0 {
            let calls = count(self.calls_not_run as u64, "tool call");
            warnings.push(format!(
                "the run reached its limit of steps, which left {calls} not run"
            ));
        }
        for warning in findings::warnings(&self.steps) {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        if outcome == Outcome::Answered
            && self.context.llm().model().is_some()
            && !conclusion.checked
        {
            warnings.extend(
                self.context
                    .unread_documents()
                    .iter()
                    .map(ToString::to_string),
            );
            warnings.extend(figures::warn_of_unsourced_numbers(
                &conclusion.text,
                &Question {
                    background: format!("{}\n{}", self.question.background, conclusion.briefing),
                    ..self.question.clone()
                },
                &self.earlier,
                &self.steps,
            ));
        }
        warnings
    }

    fn emit(&mut self, event: Event) -> Result<()> {
        (self.on_event)(&event);
        self.recorder.write(&event)
    }
}

/// A failure is reported as an answer would be, with its message as the text.
fn outcome_and_conclusion(ending: Result<Conclusion>) -> (Outcome, Conclusion) {
    match ending {
        Ok(conclusion) if conclusion.declined => (Outcome::Declined, conclusion),
        Ok(conclusion) => (Outcome::Answered, conclusion),
        Err(error) => (
            outcome_of(&error),
            Conclusion {
                text: error.message,
                hint: error.hint,
                ..Conclusion::default()
            },
        ),
    }
}

fn outcome_of(error: &Error) -> Outcome {
    match error.kind {
        ErrorKind::Cancelled => Outcome::Stopped,
        ErrorKind::Budget => Outcome::Budget,
        ErrorKind::Outage | ErrorKind::Auth | ErrorKind::Config | ErrorKind::Quota => {
            Outcome::Outage
        }
        _ => Outcome::Error,
    }
}

impl Answer {
    /// The query behind the result, with its first rows.
    pub fn result(&self) -> Option<&Query> {
        self.query_of(self.report.queries.get(self.report.result?)?.step)
    }

    /// The query of a step that gave the result, or drew one of the charts.
    pub fn query_of(&self, step: u32) -> Option<&Query> {
        self.shown.get(&step)
    }

    /// The result's rows, all of them.
    pub fn all_rows(&self, cancel: &CancellationToken) -> Result<Option<Rows>> {
        self.result()
            .map(|query| query.all_rows(cancel))
            .transpose()
    }
}
