//! Runs as a report file, which `dabble report` runs again on later data.

use dabble_agent::record::{Past, PastStep};
use dabble_core::text::{capitalised, one_line, visible};
use dabble_core::words::{is_among, split_name};
use serde_json::Value;

use super::MARK;
use crate::output::markdown::{escape, fenced};

/// Of a question, in its query's name.
const NAME_WORDS: usize = 3;
const IDLE_WORDS: &str = "what which who how many much is are was were the a an of our do we does did have there show me and by in for";

/// A section for each run. An answer's sentence has that day's figures, so it is kept only as a comment.
/// Also returns why each run that is left out is.
pub fn template(runs: &[Past]) -> (String, Vec<String>) {
    let mut left_out = Vec::new();
    let origin = runs
        .last()
        .into_iter()
        .flat_map(|last| &last.last_dataset.origin);
    let data: String = origin.map(|source| format!(" -d '{source}'")).collect();
    let mut blocks = vec![comment(&format!(
        "{MARK} export. To run it: dabble report FILE.md{data} --out FILE.html"
    ))];
    if let [_, .., last] = runs {
        blocks.push(format!(
            "# {}",
            escape(&format!("Questions on {}", last.dataset.name))
        ));
    }
    let level = if runs.len() > 1 { "##" } else { "#" };
    for (past, number) in runs.iter().zip(1..) {
        let answer = past.report.as_ref().map_or("none", |report| &report.answer);
        let day = past.at.split('T').next().unwrap_or_default();
        let said = comment(&format!("The answer on {day}: {answer}"));
        let Some(step) = past.result() else {
            left_out.push(format!("{:?} has no result", past.question));
            continue;
        };
        let name = name_of(&past.question, number);
        let Some(block) = block(past, step, &name) else {
            left_out.push(format!(
                "{:?} needs a model, a remote source or another tool's table",
                past.question
            ));
            continue;
        };
        let sql = past.standalone_sql(step).unwrap_or_default();
        blocks.extend([
            format!("{level} {}", escape(&capitalised(&past.question))),
            said,
            block,
        ]);
        let charts = past.report.iter().flat_map(|report| &report.charts);
        for drawn in charts.filter_map(|chart| past.step(chart.step)) {
            let mut arguments = drawn.arguments.clone();
            arguments["sql"] = match past.standalone_sql(drawn) {
                Some(own) if own == sql => format!("FROM {name}").into(),
                Some(own) => own.into(),
                None => continue,
            };
            blocks.push(fenced("chart", &without_nulls(arguments)));
        }
    }
    (blocks.join("\n\n") + "\n", left_out)
}

/// The block that gives a step's rows again.
pub fn block(past: &Past, step: &PastStep, name: &str) -> Option<String> {
    if step.finding().is_none() {
        return Some(fenced(&format!("sql {name}"), &past.standalone_sql(step)?));
    }
    let mut arguments = step.arguments.clone();
    arguments["sql"] = past.standalone(arguments["sql"].as_str()?, step)?.into();
    arguments["save_as"].take();
    Some(fenced(
        &format!("{} {name}", step.tool),
        &without_nulls(arguments),
    ))
}

pub fn without_nulls(mut arguments: Value) -> String {
    if let Value::Object(fields) = &mut arguments {
        fields.retain(|_, value| !value.is_null());
    }
    arguments.to_string()
}

/// It starts with a number of its own, so that no other query and no table has it.
pub fn name_of(question: &str, number: usize) -> String {
    let words = split_name(question).into_iter();
    let telling =
        words.filter(|word| word.is_ascii() && word.len() < 20 && !is_among(word, IDLE_WORDS));
    std::iter::once(format!("q{number}"))
        .chain(telling.take(NAME_WORDS))
        .collect::<Vec<_>>()
        .join("_")
}

fn comment(text: &str) -> String {
    format!(
        "<!-- {} -->",
        visible(&one_line(text), &[])
            .replace("-->", "-- >")
            .replace("--!>", "--! >")
    )
}
