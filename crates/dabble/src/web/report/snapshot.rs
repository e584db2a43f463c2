//! A conversation as a report, with the very rows, edits and order that the page shows.

use dabble_agent::record::Past;
use dabble_agent::tools::{Drawing, Query};
use dabble_agent::{Outcome, Report};
use dabble_core::text::capitalised;
use dabble_core::{CancellationToken, Result};
use dabble_store::DatasetHandle;
use serde_json::{Value, json};

use super::{Outline, Section};
use crate::output::markdown::is_markdown;
use crate::output::run::report::name_of;
use crate::report::{self, Filled, Params};
use crate::web::conversations::Session;
use crate::web::conversations::stored::{Figure, Turn};
use crate::web::results::{draw, select};

/// A longer table under its own chart would bury the rest. A workbook still has it.
pub(super) const ROWS_UNDER_CHART: u64 = 30;
const TEXT_CHART_WIDTH: usize = 76;
/// Of any table. The report says so if there are more.
const ROWS_SHOWN: usize = 100;
const STALE: &str = "these figures are from before the data was last changed";

struct Composer<'a> {
    session: &'a Session,
    cancel: &'a CancellationToken,
    filled: Filled,
    shows_sql: bool,
    tables: usize,
    /// `None` if the data is gone.
    dataset: Option<&'a DatasetHandle>,
}

pub fn candidates(session: &Session) -> Result<Value> {
    let candidate = |turn: &Turn| {
        let past = turn.past(session.visitor.home());
        let is_answered = past.as_ref().and_then(answered).is_some();
        let has_rows = turn
            .figures
            .iter()
            .all(|figure| figure.shown().result.is_some());
        let text = past.as_ref().and_then(|past| words(turn, past));
        (has_rows && (is_answered || !turn.figures.is_empty()))
            .then(|| json!({"turn": turn.id, "heading": capitalised(&turn.question), "text": text.unwrap_or_default()}))
    };
    Ok(session
        .stored
        .read()?
        .turns
        .iter()
        .filter_map(candidate)
        .collect())
}

pub fn compose(session: &Session, outline: &Outline, cancel: &CancellationToken) -> Result<Filled> {
    let content = session.stored.read()?;
    let dataset = session.dataset().ok();
    let about = dataset.as_ref().map_or_else(
        || format!("Data: {}", content.data.name(&session.visitor)),
        |dataset| report::about(session.visitor.home(), dataset, &Params::new()),
    );
    let mut composer = Composer {
        session,
        cancel,
        filled: Filled::titled(&outline.title, about),
        shows_sql: outline.shows_sql,
        tables: 0,
        dataset: dataset.as_ref(),
    };
    composer.filled.add_markdown(&outline.introduction);
    for section in &outline.sections {
        composer.add(section, section.turn_in(&content)?)?;
    }
    if let Some(dataset) = &dataset {
        composer.filled.lift_load_warnings(dataset);
    }
    Ok(composer.filled)
}

impl Composer<'_> {
    fn add(&mut self, section: &Section, turn: &Turn) -> Result<()> {
        let past = turn.past(self.session.visitor.home());
        let report = past
            .as_ref()
            .and_then(answered)
            .filter(|_| !is_edited(turn));
        self.filled.add_heading(&section.heading);
        match (&section.text, past.as_ref().zip(report)) {
            (Some(text), _) => self.filled.add_markdown(text),
            (None, Some((past, report))) if is_markdown(&past.planner, report) => {
                self.filled.add_markdown(&report.answer)
            }
            (None, Some((past, _))) => self.filled.add_text(words(turn, past).unwrap_or_default()),
            (None, None) => {}
        }
        let of_answer = past.as_ref().and_then(answered).filter(|_| {
            !turn.figures.iter().all(|figure| figure.edit.is_some()) || turn.figures.is_empty()
        });
        let mut warnings = of_answer
            .map(|report| report.warnings.clone())
            .unwrap_or_default();
        for figure in &turn.figures {
            let shown = figure.shown();
            for warning in &shown.warnings {
                if !warnings.contains(warning) {
                    warnings.push(warning.clone());
                }
            }
            if self
                .dataset
                .is_some_and(|dataset| dataset.id() != shown.dataset)
            {
                warnings.push(STALE.to_owned());
            }
            self.add_figure(figure, &section.heading, std::mem::take(&mut warnings))?;
        }
        // An answer with no table has no other place for them.
        warnings.retain(|warning| !self.filled.warnings.contains(warning));
        self.filled.warnings.extend(warnings);

        for used in report.iter().flat_map(|report| &report.definitions) {
            self.filled
                .add_remark(&format!("Definition of {}: {}", used.name, used.text));
        }
        for finding in past
            .iter()
            .flat_map(|past| &past.steps)
            .filter_map(|step| step.finding())
        {
            self.filled.add_remark(&finding.assumed());
        }
        Ok(())
    }

    fn add_figure(&mut self, figure: &Figure, heading: &str, warnings: Vec<String>) -> Result<()> {
        let shown = figure.shown();
        let Some(result) = &shown.result else {
            return Ok(());
        };
        let mut query = self.session.result(result, self.cancel)?;
        // One that cannot follow an edit is not on the page either.
        let charts = Vec::from_iter(
            figure
                .charts
                .iter()
                .filter_map(|chart| draw(self.session, chart, &query, None, self.cancel).ok()),
        );
        let sql = if self.shows_sql { &*shown.sql } else { "" };
        let is_hidden = !charts.is_empty() && shown.rows > ROWS_UNDER_CHART;
        for chart in charts {
            let drawing = Drawing {
                title: chart.title().to_owned(),
                path: String::new(),
                text: chart.text(TEXT_CHART_WIDTH),
                svg: chart.svg(),
            };
            // The chart then stands in for its table.
            let (sql, warnings) = if is_hidden {
                (sql, warnings.clone())
            } else {
                ("", Vec::new())
            };
            self.filled.add_chart(drawing, sql, warnings);
        }
        if figure.sort.is_some() {
            let sorted = query
                .result
                .sandbox()
                .run_and_store(&select(&query, figure.sort)?, self.cancel)?;
            query = Query::of_result("", sorted);
        }
        sql.clone_into(&mut query.sql);
        query.warnings = warnings;
        query.rows.rows.truncate(ROWS_SHOWN);
        self.tables += 1;
        self.filled
            .add_table(name_of(heading, self.tables), query, is_hidden);
        Ok(())
    }
}

fn answered(past: &Past) -> Option<&Report> {
    past.report
        .as_ref()
        .filter(|report| report.outcome == Outcome::Answered)
}

fn is_edited(turn: &Turn) -> bool {
    turn.figures.iter().any(|figure| figure.edit.is_some())
}

/// None after an edit, which they do not describe, and none where the built-in planner only points at its chart.
fn words<'a>(turn: &Turn, past: &'a Past) -> Option<&'a str> {
    let report = answered(past).filter(|_| !is_edited(turn))?;
    let has_finding = past.steps.iter().any(|step| step.finding().is_some());
    (is_markdown(&past.planner, report) || report.charts.is_empty() || has_finding)
        .then_some(&report.answer)
}
