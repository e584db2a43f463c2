//! Questions for the tools that analyse: "forecast X", "why did X drop in June", "is the difference between A and B
//! significant" and "find duplicate customers".
//!
//! `phrases` takes out the words that ask for one. The rest is read as any question is, and `queries` turns that reading
//! into the rows that the tool needs.

mod phrases;
mod queries;

pub(crate) use phrases::{Request, of};
pub(crate) use queries::{duplicates, needs_subject, prepare, take_latest_year};

/// What to do with a statement's rows. The names are those of its columns.
#[derive(Debug, Clone)]
pub enum Analysis {
    Forecast {
        time: String,
        value: String,
        series: Option<String>,
        /// Such as "month".
        step: &'static str,
        periods: u32,
        gaps_are_zero: bool,
    },
    Change {
        period: String,
        before: String,
        after: String,
        value: String,
        is_average: bool,
        /// Whether the question takes it for a fall, or for a rise.
        is_said_to_fall: Option<bool>,
    },
    Test {
        /// As `stat_test` names it.
        test: &'static str,
        x: String,
        y: String,
    },
}

/// The table to find duplicates in.
#[derive(Debug, Clone)]
pub struct Duplicates {
    pub table: String,
    pub key: Option<String>,
}
