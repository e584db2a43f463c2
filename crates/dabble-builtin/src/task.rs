//! Questions that ask for more than a query, or for something else: "plot X by Y", "predict X", "what tables are there".

use dabble_catalog::Additivity;
use dabble_core::sql::literal;

use crate::query::{Field, Function, Measure, Query, Term};
use crate::reading::Reading;
use crate::schema::{Fit, Schema};
use crate::tags::{Kind, Tag};
use crate::vocabulary::{Keyword, is_glue};
use crate::words::{self, is_among};
use crate::{Answer, Decline, Statement};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChartKind {
    Bar,
    Line,
    Scatter,
    Histogram,
}

impl ChartKind {
    pub fn name(self) -> &'static str {
        ["bar", "line", "scatter", "histogram"][self as usize]
    }
}

/// The column that a model is to learn.
#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    pub table: String,
    pub column: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Task {
    Predict,
    Explain,
    /// With the kind of chart, if one was named.
    Plot(Option<ChartKind>),
    /// "as a table", after a chart.
    Tabulate,
}

const MODELS: [(&str, Task); 2] = [
    (
        "predict|can you predict|train a model to predict",
        Task::Predict,
    ),
    (
        "what drives|what predicts|what explains|what influences|what affects|what determines|which factors drive",
        Task::Explain,
    ),
];
const CHART_WORDS: &str = "chart plot graph visualize visualise histogram";
const KINDS: [(&str, ChartKind); 3] = [
    ("bar", ChartKind::Bar),
    ("line", ChartKind::Line),
    ("scatter", ChartKind::Scatter),
];
/// The words around one of [`CHART_WORDS`], as in "draw me a bar chart of" and "as a line graph".
const AROUND_CHART: &str = "draw make create show give me can could you please a an as in on of that it this the distribution bar line scatter";

/// The task that a question opens or ends with. Spaces take the place of its words, so that the others stay where they are.
pub(crate) fn of(question: &str) -> (Option<Task>, String) {
    let tokens = words::tokens(question);
    let spoken: Vec<_> = tokens
        .iter()
        .map(|token| {
            if token.is_quoted {
                ""
            } else {
                token.word.as_str()
            }
        })
        .collect();
    let blank = |from: usize, to: usize| {
        let mut rest = question.to_owned();
        let span = tokens[from].span.start..tokens[to - 1].span.end;
        rest.replace_range(span.clone(), &" ".repeat(span.len()));
        rest
    };
    let openings = MODELS.iter().flat_map(|(openings, task)| {
        openings
            .split('|')
            .map(|opening| (Vec::from_iter(opening.split(' ')), *task))
    });
    if let Some((opening, task)) = openings
        .into_iter()
        .find(|(opening, _)| spoken.starts_with(opening))
    {
        return (Some(task), blank(0, opening.len()));
    }
    let is_about_chart = |word: &&&str| {
        is_among(word, CHART_WORDS)
            || is_among(word, AROUND_CHART)
            || is_among(word, ", ? . ! table")
    };
    let opening = spoken.iter().take_while(is_about_chart).count();
    let tail = spoken.len() - spoken.iter().rev().take_while(is_about_chart).count();
    let ending = spoken[tail..]
        .iter()
        .position(|word| is_among(word, "as in on ,"))
        .map_or(spoken.len(), |at| tail + at);
    for (from, to) in [(ending, spoken.len()), (0, opening)] {
        let said = &spoken[from..to];
        if said.starts_with(&["as", "a", "table"]) {
            return (Some(Task::Tabulate), blank(from, to));
        }
        let Some(at) = said.iter().rposition(|word| is_among(word, CHART_WORDS)) else {
            continue;
        };
        let kind = KINDS
            .iter()
            .find(|(word, _)| said[..at].contains(word))
            .map(|(_, kind)| *kind);
        // In "plot line totals", the line is no kind of chart.
        let after = said[at + 1..]
            .iter()
            .take_while(|word| !is_among(word, "bar line scatter"))
            .count();
        return (Some(Task::Plot(kind)), blank(from, from + at + 1 + after));
    }
    (None, question.to_owned())
}

/// In "plot price against rooms", the second column is the x axis.
pub(crate) fn read_axes(tags: &mut [Tag]) {
    for at in 1..tags.len().saturating_sub(1) {
        if tags[at].is(Keyword::Versus)
            && tags[at - 1].is_noun()
            && (tags[at + 1].is_noun() || matches!(tags[at + 1].word(), Some(Keyword::DatePart(_))))
        {
            tags[at].kind = Kind::Word(Keyword::By);
        }
    }
}

/// "What tables are there?", "which columns does orders have?"
pub(crate) fn about_schema(question: &str, schema: &Schema) -> Option<Statement> {
    const ASKING: &str = "what whats list show give tell can available name names many number count kind contain contains";
    let tokens = words::tokens(question);
    let spoken = || tokens.iter().map(|token| token.word.as_str());
    let mut words: Vec<_> = spoken()
        .filter(|word| !is_glue(word) && !is_among(word, ASKING))
        .collect();
    let is_own = |word: &str| {
        schema
            .meanings(word)
            .is_some_and(|meanings| meanings.is_exact() && !meanings.tables.is_empty())
    };
    let counts = spoken().any(|word| is_among(word, "many number count"));
    let statement = |noun: &str, items: &str, rows: String, sentence: String| Statement {
        sql: if counts {
            format!("SELECT count(*) AS count {rows}")
        } else {
            format!("SELECT {items} {rows}")
        },
        sentence,
        answer: if counts {
            Answer::count_of(noun)
        } else {
            Answer::list_of(noun)
        },
        warnings: Vec::new(),
        metrics: Vec::new(),
    };
    let names_data = words.is_empty() && spoken().any(|word| is_among(word, "dataset database"));
    if names_data || matches!(words[..], [word @ ("tables" | "data" | "sheets")] if !is_own(word)) {
        let rows = format!(
            "FROM information_schema.tables{}",
            if counts { "" } else { " ORDER BY ALL" }
        );
        return Some(statement(
            "table",
            "table_name",
            rows,
            "the tables of the dataset.".to_owned(),
        ));
    }
    words.remove(
        words
            .iter()
            .position(|word| is_among(word, "columns fields describe") && !is_own(word))
            .filter(|_| !spoken().any(|word| word == "all"))?,
    );
    let named = schema.meanings(&words.join(" ")).unwrap_or_default().tables;
    let named = named
        .iter()
        .filter(|(_, fit)| *fit == Fit::Whole)
        .map(|(table, _)| schema.host(*table).unwrap_or(*table));
    let tables: Vec<_> = if words.is_empty() {
        schema.stored_tables().collect()
    } else {
        named.collect()
    };
    let [table] = tables[..] else {
        return None;
    };
    let table = &schema.tables[table].name;
    let order = if counts {
        ""
    } else {
        " ORDER BY ordinal_position"
    };
    let rows = format!(
        "FROM information_schema.columns WHERE table_name = {}{order}",
        literal(table)
    );
    Some(statement(
        "column",
        "column_name, data_type",
        rows,
        format!("the columns of {table}."),
    ))
}

pub(crate) fn target(reading: &Reading, schema: &Schema) -> Result<Target, Decline> {
    let is_plain = reading.conditions.is_empty()
        && reading.groups.is_empty()
        && reading.rank.is_none()
        && reading.contrast.is_none();
    let stored = |table| schema.host(table).unwrap_or(table);
    match reading.outputs[..] {
        [Term::Field(Field::Column(id))]
            if is_plain
                && schema.formula(id).is_none()
                && reading
                    .topic
                    .mentioned
                    .iter()
                    .all(|table| stored(*table) == stored(id.table)) =>
        {
            Ok(Target {
                table: schema.tables[stored(id.table)].name.clone(),
                column: schema.column(id).name.clone(),
            })
        }
        _ => Err(Decline::because(
            "it models one column of one whole table, as in \"predict status of loans\"",
        )),
    }
}

/// Makes a reading give something to draw where its words alone do not. Returns the kind of chart, if that settles it.
pub(crate) fn fit_to_chart(reading: &mut Reading, schema: &Schema) -> Option<ChartKind> {
    let amount = |field: &Field| matches!(field, Field::Column(id) if schema.is_measure(*id));
    match (&reading.outputs[..], &reading.groups[..]) {
        _ if reading.rank.is_some() || reading.contrast.is_some() => {}
        (&[Term::Field(x)], []) if amount(&x) => {
            reading.lists = true;
            return Some(ChartKind::Histogram);
        }
        (&[Term::Field(x @ (Field::Column(_) | Field::Part(..)))], []) => {
            reading.groups.push(x);
            reading.outputs = vec![Term::Measure(Measure::Count(x.table()))];
        }
        (&[Term::Field(y)], &[x]) if amount(&y) && amount(&x) => {
            (reading.outputs, reading.groups) = (vec![Term::Field(x), Term::Field(y)], Vec::new());
            reading.lists = true;
            return Some(ChartKind::Scatter);
        }
        (&[Term::Field(Field::Column(y))], [_, ..])
            if schema.additivity(y) == Some(Additivity::Averages) =>
        {
            reading.outputs = vec![Term::Measure(Measure::Of(Function::Average, y))];
        }
        _ => {}
    }
    None
}

/// The kind of chart that suits a query, and the places in its result of any series and of y. x comes first.
pub(crate) fn chart_of(
    query: &Query,
    columns: usize,
    schema: &Schema,
) -> Result<(ChartKind, Option<usize>), Decline> {
    let has_figure = query.measures.len() == 1
        || (query.measures.is_empty() && query.ranking.is_some() && columns > 1);
    let dimensions = query.dimensions.len() - usize::from(query.measures.is_empty() && has_figure);
    if !has_figure || !(1..=2).contains(&dimensions) {
        return Err(Decline::because(
            "it plots one number by one or two things, as in \"plot total amount by month\"",
        ));
    }
    let is_time = match query.dimensions[0] {
        Field::Column(x) => schema.is_date(x) || schema.is_year(x),
        field => matches!(field, Field::Part(..)),
    };
    let kind = if is_time && query.ranking.is_none() {
        ChartKind::Line
    } else {
        ChartKind::Bar
    };
    Ok((kind, (dimensions == 2).then_some(1)))
}
