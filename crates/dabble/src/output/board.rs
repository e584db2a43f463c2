//! The scoreboard as a table, for the terminal and the web page.

use dabble_bench::{Row, Score};
use dabble_core::text::count;

pub const HEADER: [&str; 6] = [
    "planner",
    "commit",
    "DAB Pass@1",
    "DAB run",
    "PKDD-Curated Pass@1",
    "PKDD-Curated run",
];

/// More than one if a tier was run in several variants.
pub fn lines(row: &Row) -> impl Iterator<Item = Vec<String>> {
    (0..row.dab.len().max(row.pkdd.len())).map(|index| {
        let who = [row.planner.clone(), row.commit.clone()];
        [who, cells(row.dab.get(index)), cells(row.pkdd.get(index))].concat()
    })
}

fn cells(score: Option<&Score>) -> [String; 2] {
    let Some(Score {
        summary,
        queries,
        iterations,
        variant,
        partial,
        partial_because,
        ..
    }) = score
    else {
        return ["not run".to_owned(), String::new()];
    };
    let [low, high] = summary.interval;
    let mark = if *partial { " partial" } else { "" };
    let run = [
        &[format!(
            "{} × {}, {variant}",
            count(*queries as u64, "question"),
            count((*iterations).into(), "run")
        )],
        &partial_because[..],
    ]
    .concat();
    [
        format!("{:.3} ({low:.2}–{high:.2}){mark}", summary.pass_at_1),
        run.join("; "),
    ]
}
