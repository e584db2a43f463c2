//! Asks a question, tells of each event of the run, and keeps the turn.

use dabble_agent::record::Past;
use dabble_agent::tools::Query;
use dabble_agent::{Answer, Event, QuerySummary, Question, Report};
use dabble_core::text::thousands;
use dabble_core::{CancellationToken, Error, ErrorKind, Result, sql};

use super::Session;
use super::session::Listener;
use super::stored::{Chart, Figure, Ran, Stored, Turn};
use crate::web::lock;
use crate::web::planner::Recipient;

pub const QUESTION_CHARACTERS: usize = 20_000;

impl Session {
    pub fn ask(
        &self,
        turn_id: &str,
        question: &str,
        expected: Option<Recipient>,
        cancel: &CancellationToken,
        listener: Listener,
    ) -> Result<Turn> {
        if question.chars().count() > QUESTION_CHARACTERS {
            let message = format!(
                "a question may hold {} characters",
                thousands(QUESTION_CHARACTERS as u64)
            );
            return Err(Error::of(ErrorKind::Usage, message).hint("upload long data as a file."));
        }
        self.with_planner(expected, cancel, |conversation| {
            let mut turn = Turn {
                id: turn_id.to_owned(),
                dataset: conversation.context().dataset().id().to_owned(),
                ..Turn::default()
            };
            *lock(&self.listener) = Some(listener.clone());
            let answer = conversation.ask(&Question::new(question), cancel, &mut |event| {
                if let Event::Started { run, question, .. } = event {
                    turn.run = Some(run.clone());
                    turn.question.clone_from(question);
                    // Kept at once, so that even a crash leaves the question. A failure shows when it is kept again.
                    _ = self.stored.put(&turn);
                }
                listener(event);
            });
            *lock(&self.listener) = None;
            self.keep_answer(turn, &answer?)
        })
    }

    fn keep_answer(&self, turn: Turn, answer: &Answer) -> Result<Turn> {
        let past = Past::read(self.visitor.home(), &answer.report.run)?;
        let mut turn = turn.finish(&past, &answer.report, &self.stored, |step| {
            answer.query_of(step).cloned()
        })?;
        let mut content = self.stored.read()?;
        content.put(&turn);
        for Figure { original, .. } in &mut turn.figures {
            original.warnings = content.stale_scratch_tables(&original.sql, &turn.dataset);
        }
        self.stored.put(&turn).map(|()| turn)
    }
}

impl Turn {
    /// With the answer, and a figure for each query that is shown. `query_of` gives a step's rows, if they can be had.
    pub(super) fn finish(
        mut self,
        past: &Past,
        report: &Report,
        stored: &Stored,
        query_of: impl Fn(u32) -> Option<Query>,
    ) -> Result<Self> {
        let result = report
            .result
            .and_then(|at| report.queries.get(at))
            .map(|query| query.step);
        let charts = Vec::from_iter(report.charts.iter().map(|chart| chart.step));
        for step in result
            .iter()
            .chain(&charts)
            .filter_map(|number| past.step(*number))
        {
            let Some(summary) = report.queries.iter().find(|query| query.step == step.step) else {
                continue;
            };
            let sql = local_sql(summary);
            let digest = |number: Option<u32>| Some(&past.step(number?)?.result()?.digest.rounded);
            let is_same = |figure: &Figure| {
                sql::without_semicolon(&figure.original.sql) == sql::without_semicolon(&sql)
                    && digest(figure.step) == digest(Some(step.step))
            };
            let at = match self.figures.iter().position(is_same) {
                Some(at) => at,
                None => {
                    let kept = query_of(step.step)
                        .map(|query| stored.keep(&query))
                        .transpose()?;
                    let result = kept.and_then(|kept| kept.result);
                    let ran = Ran {
                        sql,
                        result,
                        rows: summary.row_count,
                        warnings: Vec::new(),
                        dataset: step.dataset.id.clone(),
                    };
                    self.figures.push(Figure {
                        step: Some(step.step),
                        ..Figure::of(ran)
                    });
                    self.figures.len() - 1
                }
            };
            let drawn = &mut self.figures[at].charts;
            if charts.contains(&step.step) && drawn.iter().all(|chart| chart.step != step.step) {
                drawn.push(Chart {
                    step: step.step,
                    arguments: step.arguments.clone(),
                });
            }
        }
        // Charts say more at a glance, so they come first.
        self.figures
            .sort_by_key(|figure| figure.charts.first().map_or(u32::MAX, |chart| chart.step));
        self.answer.clone_from(&report.answer);
        self.dataset.clone_from(&past.last_dataset.id);
        self.made = past
            .steps
            .iter()
            .filter_map(|step| step.artifacts.as_ref()?.scratch_table.clone())
            .collect();
        Ok(self)
    }
}

/// What a remote server ran cannot be run here, but its saved rows can be read.
fn local_sql(query: &QuerySummary) -> String {
    match query {
        QuerySummary {
            on: Some(_),
            save_as: Some(name),
            ..
        } => format!("FROM {}", sql::name(name)),
        _ => query.sql.clone(),
    }
}
