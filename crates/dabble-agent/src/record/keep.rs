//! Makes a run a checked question of a project. Only people do this: no tool leads here.

use std::path::Path;

use dabble_core::text::mentions;
use dabble_core::words::is_among;
use dabble_core::{Error, Result};
use dabble_project::Project;
use dabble_sandbox::Rows;
use dabble_sources::{Source, hide_secrets};
use dabble_store::LoadOptions;

use super::Past;
use crate::{Conversation, Home, Llm, Outcome};

/// More rows than this are not written into `expect`.
const EXPECTED_ROWS: u64 = 50;
const OPENERS: &str = "and also only now but same instead then just";
const CLOCKS: [&str; 4] = ["current_date", "current_timestamp", "now", "today"];
const UNITS: &str =
    "day days week weeks month months quarter quarters year years fiscal financial fy";

pub struct Keeping<'a> {
    /// The project's folder.
    pub project: &'a Path,
    /// In place of the run's own question.
    pub ask: Option<&'a str>,
    pub expects_rows: bool,
}

/// A question and the query that answers it.
pub struct Candidate<'a> {
    pub ask: &'a str,
    /// It reads no scratch table.
    pub sql: &'a str,
    /// The rows that a person saw it give.
    pub seen: Option<&'a Rows>,
    /// Whether other questions came before it.
    pub is_in_conversation: bool,
}

pub struct Kept {
    pub ask: String,
    /// Whether it took the place of the same question.
    pub replaced: bool,
    /// How many rows it expects, if it does.
    pub expected: Option<u64>,
    pub warnings: Vec<String>,
}

pub fn keep(
    home: &Home,
    past: &Past,
    keeping: &Keeping<'_>,
    options: &LoadOptions,
) -> Result<Kept> {
    let is_answered = past
        .report
        .as_ref()
        .is_some_and(|report| report.outcome == Outcome::Answered);
    let step = past.result().filter(|_| is_answered).ok_or_else(|| {
        Error::new(format!(
            "run {} has no answer with a query behind it",
            past.run
        ))
        .hint("keep one that has, or write the SQL into dabble.toml.")
    })?;
    let sql = past.standalone_sql(step).ok_or_else(|| {
        Error::new("its rows come from a model or a remote source, and a checked question is one local query")
    })?;
    let candidate = Candidate {
        ask: &past.question,
        sql: &sql,
        seen: step.rows(),
        is_in_conversation: past.follows.is_some(),
    };
    keep_query(home, &candidate, keeping, options)
}

pub fn keep_query(
    home: &Home,
    candidate: &Candidate<'_>,
    keeping: &Keeping<'_>,
    options: &LoadOptions,
) -> Result<Kept> {
    let sql = candidate.sql;
    let ask = hide_secrets(keeping.ask.unwrap_or(candidate.ask).trim());
    check_stands_alone(&ask, sql, candidate.is_in_conversation)?;

    // The run may have had other sources, or an older copy of these.
    let dataset = home.load_sources(&[Source::path(keeping.project)], options)?;
    let mut conversation = Conversation::new(home, dataset, Llm::BUILTIN)?;
    let rows = conversation
        .query(sql, &options.cancel)
        .map_err(|error| error.at("its query does not run on the project alone"))?;
    let mut warnings = Vec::new();
    let expected = keeping.expects_rows.then(|| {
        let doubt = doubt_about(&rows, candidate.seen, sql);
        warnings.extend(doubt.map(|why| format!("it expects no rows, since {why}")));
        doubt.is_none().then_some(&rows.rows[..])
    });
    let expected = expected.flatten();
    let replaced = Project::open(keeping.project)?.keep_question(&ask, sql, expected)?;
    Ok(Kept {
        ask,
        replaced,
        expected: expected.map(|rows| rows.len() as u64),
        warnings,
    })
}

/// Why today's rows should not be written down as the right ones.
fn doubt_about(rows: &Rows, seen: Option<&Rows>, sql: &str) -> Option<&'static str> {
    if rows.total > EXPECTED_ROWS {
        Some("its result is long")
    } else if reads_the_clock(sql) {
        Some("its result depends on the day")
    } else if seen.is_some_and(|seen| !seen.agrees_with(rows)) {
        Some("its rows are no longer those that the run showed")
    } else {
        None
    }
}

fn reads_the_clock(sql: &str) -> bool {
    CLOCKS.iter().any(|clock| mentions(sql, clock))
}

/// A kept question gets the same SQL in any conversation and on any day.
fn check_stands_alone(ask: &str, sql: &str, is_in_conversation: bool) -> Result<()> {
    let lower = ask.to_lowercase();
    let words: Vec<_> = lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let follows_up = match words[..] {
        [] | ["what" | "how", "about", ..] | ["as", "a", ..] => true,
        [first, ..] => {
            is_in_conversation
                && (is_among(first, OPENERS) || words.len() < 3 && is_among(first, "top by in for"))
        }
    };
    let is_relative = |at: usize| match words[at..] {
        ["today" | "yesterday" | "ytd", ..] => true,
        ["last" | "this" | "past" | "current", ..] => {
            words[at + 1..]
                .iter()
                .take(2)
                .any(|word| is_among(word, UNITS))
                && !words[at..].iter().take(4).any(|word| *word == "of")
        }
        _ => false,
    };
    let reword = "give the question in full; in a terminal, with --ask or after /keep.";
    if follows_up {
        Err(Error::new(format!(
            "{ask:?} makes sense only after the question before it"
        ))
        .hint(reword))
    } else if (0..words.len()).any(is_relative) && !reads_the_clock(sql) {
        Err(Error::new(format!(
            "{ask:?} depends on the day, and its SQL has fixed dates, so it would soon be wrong"
        ))
        .hint(format!("name the period: {reword}")))
    } else {
        Ok(())
    }
}
