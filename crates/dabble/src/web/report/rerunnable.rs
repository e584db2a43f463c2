//! A conversation as a project's report file. It has the queries and the charts, and only the words that the user wrote.

use dabble_agent::record::Past;
use dabble_core::{Error, Result, sql};

use super::Outline;
use super::snapshot::ROWS_UNDER_CHART;
use crate::output::markdown::{escape, fenced, harmless};
use crate::output::run::report::{block, name_of, without_nulls};
use crate::web::conversations::Session;
use crate::web::conversations::stored::{Content, Figure, Ran, Turn};
use crate::web::results::standalone;

/// Also returns the headings of the sections with a table that cannot be made again.
pub fn write<'a>(session: &Session, outline: &'a Outline) -> Result<(String, Vec<&'a str>)> {
    let content = session.stored.read()?;
    let mut blocks = vec![
        format!("# {}", escape(&outline.title)),
        harmless(&outline.introduction),
    ];
    let mut left_out = Vec::new();
    let mut queries = 0;
    for section in &outline.sections {
        let turn = section.turn_in(&content)?;
        let past = turn.past(session.visitor.home());
        let names = Vec::from_iter(
            (1..=turn.figures.len()).map(|number| name_of(&section.heading, queries + number)),
        );
        let own = blocks_of(turn, past.as_ref(), &content, &names);
        if own.is_empty() || own.len() < turn.figures.len() {
            left_out.push(&*section.heading);
        }
        if !own.is_empty() {
            queries += names.len();
            blocks.push(format!("## {}", escape(&section.heading)));
            blocks.extend(section.text.as_deref().map(harmless));
            blocks.extend(own.concat());
        }
    }
    if queries == 0 {
        return Err(
            Error::new("none of these answers has a query that can run again on its own")
                .hint("download the report instead."),
        );
    }
    blocks.retain(|block| !block.is_empty());
    Ok((blocks.join("\n\n") + "\n", left_out))
}

/// Those of each figure that can be made again. An analysis comes first, since a chart may read its table.
fn blocks_of(
    turn: &Turn,
    past: Option<&Past>,
    content: &Content,
    names: &[String],
) -> Vec<Vec<String>> {
    let analysis_of = |figure: &Figure| {
        figure
            .step_in(past)
            .filter(|step| step.finding().is_some() && figure.edit.is_none())
    };
    let mut figures = Vec::from_iter(turn.figures.iter().zip(names));
    figures.sort_by_key(|(figure, _)| analysis_of(figure).is_none());
    let analysed = figures
        .first()
        .and_then(|(figure, name)| Some((analysis_of(figure)?.made()?, *name)));
    let on_analysis = |sql: &str| {
        let (table, name) = analysed.filter(|_| turn.made.len() == 1)?;
        Some(format!(
            "WITH {} AS (FROM {name})\nFROM (\n{}\n)",
            sql::name(table),
            sql::without_semicolon(sql)
        ))
    };
    let blocks = |(figure, name): (&Figure, &String)| {
        let Ran { sql, rows, .. } = figure.shown();
        let hide = if !figure.charts.is_empty() && *rows > ROWS_UNDER_CHART {
            " hide"
        } else {
            ""
        };
        let table = match past.zip(analysis_of(figure)) {
            Some((past, step)) => block(past, step, name)?,
            None => fenced(
                &format!("sql {name}{hide}"),
                &standalone(sql, figure, past, content).or_else(|| on_analysis(sql))?,
            ),
        };
        let charts = figure.charts.iter().map(|chart| {
            let mut arguments = chart.arguments.clone();
            arguments["sql"] = format!("FROM {name}").into();
            fenced("chart", &without_nulls(arguments))
        });
        Some(charts.chain([table]).collect())
    };
    figures.iter().copied().filter_map(blocks).collect()
}
