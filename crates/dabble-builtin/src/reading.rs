//! What a question says, once each of its words has been tied to the schema. A number such as "revenue" may still be a
//! column here: `resolve` decides whether it is listed or added up.

use std::ops::Range;

use crate::periods::Unit;
use crate::query::{Condition, Field, Term, Way};
use crate::schema::{ColumnId, TableId};

#[derive(Debug, Clone, Default)]
pub(crate) struct Reading {
    pub topic: Topic,
    pub outputs: Vec<Term>,
    pub distinct: bool,
    /// Whether it asks for rows one by one, as "list" does.
    pub lists: bool,
    /// A count of a table's rows is a term here like any other.
    pub conditions: Vec<Condition>,
    /// Whether "or" joins the conditions.
    pub any_condition: bool,
    /// The amounts that are said not to count, as in "revenue without shipping".
    pub excluded: Vec<ColumnId>,
    /// Whether it picks things by their parts, as in "orders that include tea".
    pub includes: bool,
    pub groups: Vec<Field>,
    pub contrast: Option<Contrast>,
    pub rank: Option<Rank>,
    pub limit: Option<u64>,
    pub order: Option<Term>,
    pub direction: Option<Way>,
    /// Where each column is named in the question.
    pub spans: Vec<(ColumnId, Range<usize>)>,
}

/// What a question is about. A follow-up inherits it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Topic {
    /// The tables that it names, in its order.
    pub mentioned: Vec<TableId>,
    /// Those of them that it names for their own sake, and not only to say whose a column is.
    pub nouns: Vec<TableId>,
    /// The tables whose columns are meant before any others.
    pub scope: Vec<TableId>,
    /// The tables of its amounts, and of its values.
    pub measured: Vec<TableId>,
    pub filtered: Vec<TableId>,
    /// The date that it names, as "hired" does.
    pub time: Option<ColumnId>,
    /// In a follow-up, the amount that was last asked for.
    pub amount: Option<ColumnId>,
    /// The year of a period that names none.
    pub year: Option<i64>,
    /// Whether such a period is otherwise the latest that the data has.
    pub means_latest: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Contrast {
    Share,
    /// With the distance to the period that it is measured from, if that is said.
    Growth(Option<Unit>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Rank {
    /// `None` for the figure that is asked for anyway, as in "the most common" or a follow-up's "top 3".
    pub term: Option<Term>,
    pub way: Way,
    /// Whether it follows "by", and so is shown whatever else is.
    pub is_stated: bool,
    /// Whether the rows of the term's own table compete, as in "the city of the oldest customer".
    pub is_of_rows: bool,
}

impl Reading {
    pub fn span_of(&self, column: ColumnId) -> Option<Range<usize>> {
        self.spans
            .iter()
            .find(|(id, _)| *id == column)
            .map(|(_, span)| span.clone())
    }
}
