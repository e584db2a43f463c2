//! A run's queries as a script for plain DuckDB.

use dabble_agent::DatasetRef;
use dabble_agent::record::{Past, PastStep};
use dabble_core::sql;
use dabble_core::text::visible;
use dabble_store::DatasetHandle;

use super::{MARK, about, gist, role};

/// `open` gives a dataset, if it still can, for the families of tables that queries name.
pub fn script(past: &Past, open: &dyn Fn(&DatasetRef) -> Option<DatasetHandle>) -> String {
    let mut current = past
        .succeeded()
        .next()
        .map_or(&past.dataset, |step| &step.dataset);
    let answer = past
        .report
        .as_ref()
        .map(|report| format!("\nAnswer: {}", report.answer))
        .unwrap_or_default();
    let mut parts = vec![
        comment(&format!(
            "{MARK} export\n{}\nQuestion: {}{answer}",
            about(past),
            past.question
        )),
        comment(&format!(
            "To run it:\n  {}\n  duckdb data.duckdb < this.sql",
            loading(current, "data")
        )),
        "SET TimeZone = 'UTC';".to_owned(),
    ];
    let mut dataset = open(current);
    let mut switches = 0;
    let mut defined = Vec::new();
    let mut missing = Vec::<&str>::new();
    for step in past.succeeded() {
        let displaced = step.artifacts.iter().flat_map(|made| &made.dropped_tables);
        parts.extend(
            displaced.map(|name| format!("DROP TABLE IF EXISTS temp.{};", sql::name(name))),
        );
        if step.sql().is_none() && step.made().is_none() {
            continue;
        }
        if step.dataset.id != current.id {
            (current, dataset, switches) = (&step.dataset, open(&step.dataset), switches + 1);
            defined.clear();
            let name = format!("data{}", switches + 1);
            let how = comment(&format!(
                "The run switched to {}:\n  {}",
                current.label(),
                loading(current, &name)
            ));
            parts.push(format!(
                "{how}\nATTACH '{name}.duckdb' AS {name} (READ_ONLY);\nUSE {name};"
            ));
        }
        let heading = heading(past, step);
        let query = runnable(step, &missing);
        missing.retain(|name| step.made() != Some(name));
        match query {
            Ok(query) => {
                let mut needed = dabble_catalog::definitions(query, dataset.as_ref());
                needed.retain(|definition| !defined.contains(definition));
                parts.extend(needed.iter().map(|definition| format!("{definition};")));
                defined.extend(needed);
                parts.push(format!(
                    "{}\n{}",
                    comment(&heading),
                    statement(query, step.made())
                ));
            }
            Err(why) => {
                missing.extend(step.made());
                parts.push(comment(&format!(
                    "{heading}\nLeft out, since {why}.\n{}",
                    step.sql().unwrap_or_default()
                )));
            }
        }
    }
    parts.join("\n\n") + "\n"
}

fn heading(past: &Past, step: &PastStep) -> String {
    let role = role(past, &step.run, past.is_result(step));
    format!("Step {}{role}, {}: {}", step.step, step.tool, gist(step))
}

/// The step's query, or why plain DuckDB cannot run it.
fn runnable<'a>(step: &'a PastStep, missing: &[&str]) -> Result<&'a str, String> {
    match (
        step.sql(),
        step.on(),
        missing.iter().find(|name| step.uses(name)),
    ) {
        (None, ..) if step.finding().is_some() => Err(format!("only dabble has {}", step.tool)),
        (None, ..) => Err("it needs a model".to_owned()),
        (_, Some(source), _) => Err(format!("it ran on {source}")),
        (.., Some(name)) => Err(format!("it needs {name}")),
        (Some(query), ..) => Ok(query),
    }
}

fn statement(query: &str, save_as: Option<&str>) -> String {
    let query = sql::without_semicolon(query);
    // DuckDB's shell has its own idea of where a statement ends, and takes a line after that which starts with a dot
    // for a command. And not every query can follow CREATE TABLE. On one line and in quotes, any query is safe.
    let is_listing = ["desc", "show", "summarize"]
        .iter()
        .any(|word| query.to_lowercase().starts_with(word));
    let is_plain = !query.contains(';')
        && !query
            .lines()
            .any(|line| line.trim_start().starts_with(['.', '#']));
    let query = if is_plain && !(is_listing && save_as.is_some()) {
        // The semicolon must not land in a comment.
        format!(
            "{query}{}",
            if query.lines().last().is_some_and(|line| line.contains("--")) {
                "\n"
            } else {
                ""
            }
        )
    } else {
        let lines: Vec<_> = query.split('\n').map(sql::literal).collect();
        format!("FROM query(concat_ws(chr(10), {}))", lines.join(", "))
    };
    match save_as {
        Some(name) => format!(
            "CREATE OR REPLACE TEMP TABLE {} AS\n{query};",
            sql::name(name)
        ),
        None => format!("{query};"),
    }
}

/// The command that writes the dataset to `STEM.duckdb`.
fn loading(dataset: &DatasetRef, stem: &str) -> String {
    let quoted = dataset
        .origin
        .iter()
        .map(|source| format!("'{}'", source.replace('\'', r"'\''")));
    format!(
        "dabble load {} --out {stem}.duckdb",
        quoted.collect::<Vec<_>>().join(" ")
    )
}

/// Every character that could end a line either starts a new comment or is spelled out.
fn comment(text: &str) -> String {
    let line = |line| format!("-- {}", visible(line, &[])).trim_end().to_owned();
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}
