//! A conversation as a project's report file. It has the queries and the charts, and none of today's figures.

use dabble_agent::record::Past;
use dabble_core::{Error, Result};

use super::Outline;
use crate::output::markdown::{escape, fenced, harmless};
use crate::output::run::report::{block, name_of, without_nulls};
use crate::web::conversations::Session;
use crate::web::conversations::stored::Figure;
use crate::web::results::standalone;

/// Also returns the headings of the sections that cannot run again.
pub fn write<'a>(session: &Session, outline: &'a Outline) -> Result<(String, Vec<&'a str>)> {
    let content = session.stored.read()?;
    let mut blocks = vec![
        format!("# {}", escape(&outline.title)),
        harmless(&outline.introduction),
    ];
    let mut left_out = Vec::new();
    let mut queries = 0;
    for section in &outline.sections {
        let turn = content.turn(&section.turn)?;
        let past = turn.past(session.visitor.home());
        let mut own = Vec::new();
        for figure in &turn.figures {
            if let Some(written) = blocks_of(
                figure,
                past.as_ref(),
                &name_of(&section.heading, queries + 1),
            ) {
                own.extend(written);
                queries += 1;
            }
        }
        if own.is_empty() {
            left_out.push(&*section.heading);
        } else {
            blocks.push(format!("## {}", escape(&section.heading)));
            blocks.extend(own);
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

fn blocks_of(figure: &Figure, past: Option<&Past>, name: &str) -> Option<Vec<String>> {
    let step = past.and_then(|past| {
        past.steps
            .iter()
            .find(|step| Some(step.step) == figure.step)
    });
    let table = match past.zip(step) {
        Some((past, step)) if step.finding().is_some() && figure.edit.is_none() => {
            block(past, step, name)?
        }
        _ => fenced(
            &format!("sql {name}"),
            &standalone(&figure.shown().sql, figure, past)?,
        ),
    };
    let charts = figure.charts.iter().map(|chart| {
        let mut arguments = chart.arguments.clone();
        arguments["sql"] = format!("FROM {name}").into();
        fenced("chart", &without_nulls(arguments))
    });
    Some(charts.chain([table]).collect())
}
