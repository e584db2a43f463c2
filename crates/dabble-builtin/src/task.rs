//! Questions that ask for more than a query: "predict X", "what drives X" and "plot X by Y".

use crate::reading::{Reading, Term};
use crate::schema::{ColumnId, Schema};
use crate::{Decline, words};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChartKind {
    Bar,
    Line,
    Scatter,
    Histogram,
}

impl ChartKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bar => "bar",
            Self::Line => "line",
            Self::Scatter => "scatter",
            Self::Histogram => "histogram",
        }
    }
}

/// The column that a model is to learn.
#[derive(Debug, PartialEq)]
pub struct Target {
    pub table: String,
    pub column: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Task {
    Predict,
    Explain,
    /// With the kind of chart, if one was named.
    Plot(Option<ChartKind>),
}

const OPENINGS: [(&str, Task); 7] = [
    (
        "predict|can you predict|train a model to predict",
        Task::Predict,
    ),
    (
        "what drives|what predicts|what explains|what influences|what affects|what determines|which factors drive",
        Task::Explain,
    ),
    ("plot|chart|graph|visualize|visualise", Task::Plot(None)),
    (
        "bar chart of|plot a bar chart of|draw a bar chart of",
        Task::Plot(Some(ChartKind::Bar)),
    ),
    (
        "line chart of|plot a line chart of|draw a line chart of",
        Task::Plot(Some(ChartKind::Line)),
    ),
    (
        "scatter plot of|plot a scatter plot of|draw a scatter plot of",
        Task::Plot(Some(ChartKind::Scatter)),
    ),
    (
        "histogram of|plot a histogram of|draw a histogram of|plot the distribution of",
        Task::Plot(None),
    ),
];

/// Columns of these are averaged in a chart; any other is added up.
const NOT_ADDITIVE: &str = "age price rate rating score star temperature ratio share percent percentage salary weight \
    height duration balance average mean speed level";

/// The task that a question opens with, and the rest of it.
pub(crate) fn opening(question: &str) -> Option<(Task, String)> {
    let tokens = words::tokens(question);
    let spoken: Vec<_> = tokens.iter().map(|token| token.word.as_str()).collect();
    let all = OPENINGS.iter().flat_map(|(openings, task)| {
        openings
            .split('|')
            .map(|opening| (Vec::from_iter(opening.split(' ')), *task))
    });
    let (opening, task) = all
        .filter(|(opening, _)| spoken.starts_with(opening))
        .max_by_key(|(opening, _)| opening.len())?;
    let mut rest = question[tokens[opening.len() - 1].span.1..].to_owned();
    for word in [" against ", " versus ", " vs. ", " vs "] {
        rest = rest.replace(word, " by ");
    }
    Some((task, rest))
}

pub(crate) fn target(reading: &Reading, schema: &Schema) -> Result<Target, Decline> {
    let is_plain = reading.conditions.is_empty()
        && reading.related.is_empty()
        && reading.groups.is_empty()
        && reading.rank.is_none();
    match reading.outputs[..] {
        [Term::Column(id)]
            if is_plain && reading.mentioned.iter().all(|table| *table == id.table) =>
        {
            Ok(Target {
                table: schema.tables[id.table].name.clone(),
                column: schema.column(id).name.clone(),
            })
        }
        _ => Err(Decline::because(
            "it models one column of one whole table, as in \"predict status of loans\"",
        )),
    }
}

/// Makes the reading give x, any series, and y. Returns the kind of chart that suits them.
pub(crate) fn fit_to_chart(reading: &mut Reading, schema: &Schema) -> Result<ChartKind, Decline> {
    let is_amount =
        |id: ColumnId| schema.is_measure(id) && !schema.is_called(id, &["year", "month"]);
    let not_additive: Vec<_> = NOT_ADDITIVE.split_whitespace().collect();
    let y = match (&reading.outputs[..], &reading.groups[..]) {
        (&[Term::Column(id)], []) if is_amount(id) => return Ok(ChartKind::Histogram),
        (&[x @ (Term::Column(_) | Term::Part(..))], []) => {
            reading.groups.push(x);
            Term::Count(x.table())
        }
        (&[Term::Column(y)], &[Term::Column(x)]) if is_amount(y) && is_amount(x) => {
            (reading.outputs, reading.groups) =
                (vec![Term::Column(x), Term::Column(y)], Vec::new());
            return Ok(ChartKind::Scatter);
        }
        (&[Term::Column(y)], [_] | [_, _]) if is_amount(y) => Term::Aggregate(
            if schema.is_called(y, &not_additive) {
                "avg"
            } else {
                "sum"
            },
            y,
        ),
        (&[Term::Things(table)], [_] | [_, _]) => Term::Count(table),
        (&[y], [_] | [_, _]) if y.is_aggregate() => y,
        ([_, y], []) if y.is_aggregate() => return Ok(ChartKind::Bar),
        ([_], []) if reading.rank.is_some_and(|rank| rank.is_shown) => return Ok(ChartKind::Bar),
        _ => {
            return Err(Decline::because(
                "it plots one number by one or two things, as in \"plot total amount by month\"",
            ));
        }
    };
    reading.outputs = vec![y];
    Ok(match reading.groups[0] {
        Term::Part(..) => ChartKind::Line,
        Term::Column(x) if schema.column(x).is_moment() || schema.is_called(x, &["year"]) => {
            ChartKind::Line
        }
        _ => ChartKind::Bar,
    })
}
