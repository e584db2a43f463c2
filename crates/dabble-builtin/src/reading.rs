//! What a question asks for, once each of its words has been tied to the schema.

use crate::schema::{ColumnId, TableId};
use crate::vocabulary::Way;

#[derive(Debug, Clone, Default)]
pub(crate) struct Reading {
    /// The tables that the question names, in its order.
    pub mentioned: Vec<TableId>,
    pub outputs: Vec<Term>,
    pub distinct: bool,
    pub conditions: Vec<Condition>,
    /// Whether "or" joins the conditions.
    pub any_condition: bool,
    pub related: Vec<Related>,
    pub groups: Vec<Term>,
    pub rank: Option<Rank>,
    pub limit: Option<u64>,
    pub order: Option<Term>,
    pub direction: Option<Way>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Term {
    Column(ColumnId),
    /// The year, quarter, month or day of a date.
    Part(&'static str, ColumnId),
    /// A table's rows, by their names.
    Things(TableId),
    Everything(TableId),
    Count(TableId),
    CountDistinct(ColumnId),
    /// An SQL aggregate function of a column.
    Aggregate(&'static str, ColumnId),
}

#[derive(Debug, Clone)]
pub(crate) struct Condition {
    pub term: Term,
    pub test: Test,
    pub negated: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Test {
    /// Stored values, as they are spelled.
    Among(Vec<String>),
    /// An operator and a number.
    Number(&'static str, String),
    NumberBetween(String, String),
    /// The first and the last day, counted from 1970; `None` leaves that end open.
    Days(Option<i32>, Option<i32>),
    /// An operator, against the column's average.
    Average(&'static str),
    /// A function such as `contains`, and its text.
    Holds(&'static str, String),
    True,
    /// Of a column that is taken to hold nothing but ways to say yes and no.
    Yes,
    Missing,
}

/// A demand on how many rows of another table belong to a row.
#[derive(Debug, Clone)]
pub(crate) struct Related {
    pub table: TableId,
    /// An operator and a number.
    pub count: (&'static str, String),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Rank {
    pub term: Term,
    pub way: Way,
    /// "top 5 by price" shows the price as well.
    pub is_shown: bool,
}

impl Term {
    pub fn table(self) -> TableId {
        match self {
            Self::Things(table) | Self::Everything(table) | Self::Count(table) => table,
            Self::Column(id)
            | Self::Part(_, id)
            | Self::CountDistinct(id)
            | Self::Aggregate(_, id) => id.table,
        }
    }

    pub fn is_aggregate(self) -> bool {
        matches!(
            self,
            Self::Count(_) | Self::CountDistinct(_) | Self::Aggregate(..)
        )
    }
}
