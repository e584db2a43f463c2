//! Why the built-in planner gives no answer, and what it could answer in its place.

use std::collections::BTreeSet;
use std::ops::Range;

use dabble_core::text::{shorten, some_of};
use dabble_core::{Error, ErrorKind};

use crate::schema::{Schema, TableId};

#[derive(Debug, Clone)]
pub struct Decline {
    /// Follows "The built-in planner cannot answer this: ".
    pub reason: String,
    /// Close questions, each of which has been planned and run.
    pub suggestions: Vec<String>,
    pub(crate) cause: Cause,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Cause {
    /// These runs of words mean nothing.
    Unknown(Vec<Range<usize>>),
    /// Some words have several meanings. Each of the texts spells one out, in their place.
    Ambiguous(Range<usize>, Vec<String>),
    /// The same, where none of the texts is sure enough to be taken unasked.
    Unsure(Range<usize>, Vec<String>),
    /// The tables cannot be joined so, whatever the wording.
    Joins,
    /// It asks for nothing, as a follow-up may not.
    NoSubject,
    Other,
}

/// What ends planning early.
pub(crate) enum Stop {
    Decline(Decline),
    Failed(Error),
}

impl Decline {
    pub fn because(reason: impl Into<String>) -> Self {
        Self::of(Cause::Other, reason)
    }

    /// A query of the planner's own that DuckDB refuses was a wrong reading of the data.
    pub fn of_failure(error: &Error) -> Option<Self> {
        let line = error.message.lines().next().unwrap_or_default();
        let cause = line
            .strip_prefix("Conversion Error: ")
            .map(|cause| shorten(cause, 200));
        let cause =
            cause.unwrap_or_else(|| "a column does not have the type that this needs".to_owned());
        (error.kind == ErrorKind::Sql)
            .then(|| Self::because(format!("the data does not fit its reading ({cause})")))
    }

    pub(crate) fn of(cause: Cause, reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            suggestions: Vec::new(),
            cause,
        }
    }

    /// `meanings` are each a name for the message, and the words to put at `span` to mean that.
    pub(crate) fn ambiguous(
        words: &str,
        span: Range<usize>,
        meanings: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        let (names, wordings): (Vec<_>, Vec<_>) = meanings.into_iter().unzip();
        Self::of(
            Cause::Ambiguous(span, wordings),
            Self::could_mean(words, names).reason,
        )
    }

    /// The same, where no wording can tell the meanings apart.
    pub(crate) fn could_mean(words: &str, meanings: impl IntoIterator<Item = String>) -> Self {
        Self::because(format!(
            "\"{words}\" could mean any of {}",
            some_of(&Vec::from_iter(meanings), 5)
        ))
    }

    pub(crate) fn misplaced(words: &str) -> Self {
        Self::because(format!(
            "it cannot tell what \"{words}\" does in the question"
        ))
    }

    pub(crate) fn unjoined(schema: &Schema, tables: &[TableId]) -> Self {
        let names = BTreeSet::from_iter(tables.iter().map(|table| &schema.tables[*table].name));
        Self::of(
            Cause::Joins,
            format!(
                "it finds no sure way to join {}",
                some_of(&Vec::from_iter(names), 5)
            ),
        )
    }
}

impl From<Decline> for Stop {
    fn from(decline: Decline) -> Self {
        Self::Decline(decline)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
