//! A conversation as a project's report file. It has the queries and the charts, and only the words that the user wrote.

use dabble_agent::record::Past;
use dabble_core::{Error, Result};

use super::Outline;
use crate::output::markdown::{escape, fenced, harmless};
use crate::output::run::report::{block, name_of, without_nulls};
use crate::web::conversations::Session;
use crate::web::conversations::stored::{Content, Figure};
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
        let mut own = Vec::new();
        for figure in &turn.figures {
            if let Some(written) = blocks_of(
                figure,
                past.as_ref(),
                &content,
                &name_of(&section.heading, queries + own.len() + 1),
            ) {
                own.push(written);
            }
        }
        if own.is_empty() || own.len() < turn.figures.len() {
            left_out.push(&*section.heading);
        }
        if !own.is_empty() {
            queries += own.len();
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

fn blocks_of(
    figure: &Figure,
    past: Option<&Past>,
    content: &Content,
    name: &str,
) -> Option<Vec<String>> {
    let step = figure.step_in(past);
    let table = match past.zip(step) {
        Some((past, step)) if step.finding().is_some() && figure.edit.is_none() => {
            block(past, step, name)?
        }
        _ => fenced(
            &format!("sql {name}"),
            &standalone(&figure.shown().sql, figure, past, content)?,
        ),
    };
    let charts = figure.charts.iter().map(|chart| {
        let mut arguments = chart.arguments.clone();
        arguments["sql"] = format!("FROM {name}").into();
        fenced("chart", &without_nulls(arguments))
    });
    Some(charts.chain([table]).collect())
}
