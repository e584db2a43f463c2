//! Questions for the tools that analyse: "forecast X", "why did X drop in June", "is the difference between A and B
//! significant" and "find duplicate customers".
//!
//! `phrases` takes out the words that ask for one. The rest is read as any question is, and a module for each analysis
//! turns that reading into the rows that its tool needs.

mod change;
mod duplicates;
mod forecast;
mod phrases;
mod significance;

pub(crate) use duplicates::plan as duplicates;
pub(crate) use phrases::{Request, of};
pub(crate) use significance::needs_subject;

use crate::Decline;
use crate::query::Query;
use crate::reading::{Contrast, Reading};
use crate::schema::Schema;
use crate::sql::Cases;

/// What to do with a statement's rows.
#[derive(Debug, Clone)]
pub enum Analysis {
    /// The columns are the time, perhaps a series, and the value.
    Forecast {
        /// Such as "month".
        step: &'static str,
        periods: u32,
        gaps_are_zero: bool,
    },
    /// The first column has the period's name, and the last the value.
    Change {
        before: String,
        after: String,
        is_average: bool,
        /// Whether the question takes it for a fall, or for a rise.
        is_said_to_fall: Option<bool>,
    },
    /// The columns are x and y.
    Test(Test),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Test {
    WelchT,
    MannWhitney,
    Anova,
    ChiSquare,
    PairedT,
    Pearson,
}

/// The rows to find duplicates among.
#[derive(Debug, Clone)]
pub struct Duplicates {
    pub table: String,
    /// The columns of a thing that the table's rows repeat, if that is meant and not the rows themselves.
    pub columns: Option<Vec<String>>,
    pub key: Option<String>,
}

pub(crate) struct Prepared {
    pub analysis: Analysis,
    /// The plain question that it rests on, which is checked as any other is.
    pub reading: Reading,
    /// Its dimensions come first among the columns, and then its measures.
    pub query: Query,
    pub cases: Cases,
}

pub(crate) fn prepare(
    request: Request,
    reading: Reading,
    schema: &Schema,
) -> Result<Prepared, Decline> {
    let is_growth = matches!(
        (request, reading.contrast),
        (Request::Why(_), Some(Contrast::Growth(_)))
    );
    if reading.rank.is_some() || (reading.contrast.is_some() && !is_growth) {
        return Err(Decline::because(
            "it analyses a total, a count or an average, and no ranking, share or growth",
        ));
    }
    match request {
        Request::Forecast(horizon) => forecast::prepare(reading, horizon, schema),
        Request::Why(way) => change::prepare(reading, way, schema),
        _ => significance::prepare(reading, request, schema),
    }
}

impl Analysis {
    /// How the question was read, given how its plain question was.
    pub(crate) fn sentence(&self, plain: &str) -> String {
        match self {
            Self::Forecast { step, .. } => {
                format!("a forecast of the {step}s after the data's last, from {plain}")
            }
            Self::Change { .. } => format!("the segments behind {plain}"),
            Self::Test(_) => format!("a test on the single rows behind {plain}"),
        }
    }
}

impl Test {
    /// As `stat_test` has it.
    pub fn name(self) -> &'static str {
        [
            "welch_t",
            "mann_whitney",
            "anova",
            "chi_square",
            "paired_t",
            "pearson",
        ][self as usize]
    }
}
