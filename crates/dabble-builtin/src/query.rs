//! The typed query: measures over dimensions, with filters and a ranking. Nothing in it is left to interpret.

use crate::periods::{Period, Unit};
use crate::schema::{ColumnId, TableId};

/// The places of a ranking that keeps every row.
pub(crate) const ALL_PLACES: u64 = u64::MAX;

#[derive(Debug, Clone, Default)]
pub(crate) struct Query {
    /// What is shown of each row or group.
    pub dimensions: Vec<Field>,
    pub measures: Vec<Measure>,
    /// What rows are grouped by, which may be nothing. `None` where they are listed as they are.
    pub keys: Option<Vec<Field>>,
    pub distinct: bool,
    /// On rows, or on groups where the term is a measure.
    pub filters: Vec<Condition>,
    /// Whether "or" joins the filters.
    pub any_filter: bool,
    pub related: Vec<Related>,
    /// The tables that a row must have to do with.
    pub tables: Vec<TableId>,
    pub comparison: Option<Comparison>,
    pub ranking: Option<Ranking>,
    pub order: Option<(Term, Way)>,
    /// Whether the result is only the number of groups, which are of this.
    pub counts: Option<Field>,
}

/// Something that a row has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Field {
    Column(ColumnId),
    /// The year, quarter, month, week or day of a date.
    Part(Unit, ColumnId),
    /// A table's rows, by their names.
    Things(TableId),
    Everything(TableId),
}

/// A number for many rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    Count(TableId),
    Distinct(Field),
    Of(Function, ColumnId),
    /// The average number of a table's rows for each value of a field.
    CountPer(TableId, Field),
    /// The average of a column's totals for each value of a field.
    SumPer(ColumnId, Field),
    /// One column's total over another's.
    Ratio(ColumnId, ColumnId),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Term {
    Field(Field),
    Measure(Measure),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Function {
    Sum,
    Average,
    Median,
    Min,
    Max,
    /// The one value that all of a group's rows have, as each sale of a product has its price.
    Only,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Condition {
    pub term: Term,
    pub test: Test,
    pub negated: bool,
    /// Whether it picks the part of a share, and not the whole.
    pub is_part: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Test {
    /// Stored values, as they are spelled.
    Among(Vec<String>),
    Numbers(Vec<String>),
    Compare(Operator, Operand),
    Between(String, String),
    During(Vec<Period>),
    /// From this day on, or up to it, counted from 1970.
    Since(i32),
    Until(i32),
    /// The last date that the column has.
    Latest,
    /// A function such as `contains`, and its text.
    Holds(&'static str, String),
    Yes,
    Missing,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Operand {
    Number(String),
    /// Of the column that is compared.
    Average,
    Column(ColumnId),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// A test of how many rows of another table belong to a row.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Related {
    pub table: TableId,
    pub test: Test,
    pub is_part: bool,
}

/// What the one measure is set against.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    /// That of the rows that the part's conditions pick, against that of all.
    Share,
    /// Each group's, against all groups'.
    ShareOfTotal,
    Change {
        time: ColumnId,
        before: Period,
        after: Period,
    },
    /// Each period's, against that of one `lag` earlier.
    Growth {
        time: ColumnId,
        unit: Unit,
        lag: Unit,
    },
}

#[derive(Debug, Clone)]
pub(crate) struct Ranking {
    pub term: Term,
    pub way: Way,
    pub places: u64,
    /// The groups that each have a ranking of their own.
    pub within: Vec<Field>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Up,
    Down,
}

impl Query {
    /// All that it shows, ranks, sorts or groups by, and the measures that it filters on. Measures come first.
    pub fn terms(&self) -> Vec<Term> {
        let measures = self.measures.iter().map(|measure| Term::Measure(*measure));
        let filtered = self
            .filters
            .iter()
            .map(|filter| filter.term)
            .filter(|term| term.measure().is_some());
        let fields = self
            .dimensions
            .iter()
            .chain(self.keys.iter().flatten())
            .map(|field| Term::Field(*field));
        let mut terms: Vec<_> = measures.chain(filtered).chain(fields).collect();
        terms.extend(self.ranking.iter().map(|ranking| ranking.term));
        terms.extend(self.order.map(|(term, _)| term));
        terms.sort_by_key(|term| term.measure().is_none());
        terms
    }
}

impl Field {
    pub fn table(self) -> TableId {
        match self {
            Self::Things(table) | Self::Everything(table) => table,
            Self::Column(id) | Self::Part(_, id) => id.table,
        }
    }
}

impl Measure {
    /// The table whose rows it takes in.
    pub fn table(self) -> TableId {
        match self {
            Self::Count(table) | Self::CountPer(table, _) => table,
            Self::Distinct(field) => field.table(),
            Self::Of(_, id) | Self::SumPer(id, _) | Self::Ratio(id, _) => id.table,
        }
    }

    /// Whether taking in a row twice would change it.
    pub fn minds_repeats(self) -> bool {
        matches!(
            self,
            Self::Of(Function::Sum | Function::Average | Function::Median, _)
                | Self::SumPer(..)
                | Self::Ratio(..)
        )
    }

    pub fn per(self) -> Option<Field> {
        match self {
            Self::CountPer(_, field) | Self::SumPer(_, field) => Some(field),
            _ => None,
        }
    }
}

impl Term {
    pub fn of(id: ColumnId) -> Self {
        Self::Field(Field::Column(id))
    }

    pub fn table(self) -> TableId {
        match self {
            Self::Field(field) => field.table(),
            Self::Measure(measure) => measure.table(),
        }
    }

    pub fn column(self) -> Option<ColumnId> {
        match self {
            Self::Field(Field::Column(id)) => Some(id),
            _ => None,
        }
    }

    pub fn field(self) -> Option<Field> {
        match self {
            Self::Field(field) => Some(field),
            Self::Measure(_) => None,
        }
    }

    pub fn measure(self) -> Option<Measure> {
        match self {
            Self::Measure(measure) => Some(measure),
            Self::Field(_) => None,
        }
    }
}

impl Condition {
    pub fn new(term: Term, test: Test) -> Self {
        Self {
            term,
            test,
            negated: false,
            is_part: false,
        }
    }

    pub fn is_on_time(&self) -> bool {
        matches!(
            self.test,
            Test::During(_) | Test::Since(_) | Test::Until(_) | Test::Latest
        )
    }
}

impl Test {
    pub fn compare(operator: Operator, number: &str) -> Self {
        Self::Compare(operator, Operand::Number(number.to_owned()))
    }

    /// As tests of a count.
    pub fn none() -> Self {
        Self::compare(Operator::Equal, "0")
    }

    pub fn some() -> Self {
        Self::compare(Operator::AtLeast, "1")
    }
}

impl Function {
    pub fn sql(self) -> &'static str {
        ["sum", "avg", "median", "min", "max", "any_value"][self as usize]
    }

    /// Before "of".
    pub fn noun(self) -> &'static str {
        ["total ", "average ", "median ", "minimum ", "maximum ", ""][self as usize]
    }

    /// Before a column's name.
    pub fn adjective(self) -> &'static str {
        ["total ", "average ", "median ", "lowest ", "highest ", ""][self as usize]
    }
}

impl Operator {
    pub fn sql(self) -> &'static str {
        ["=", "<>", "<", "<=", ">", ">="][self as usize]
    }

    pub fn words(self) -> &'static str {
        [
            "",
            "other than ",
            "under ",
            "at most ",
            "over ",
            "at least ",
        ][self as usize]
    }
}

impl Way {
    pub fn reversed(self) -> Self {
        if self == Self::Up {
            Self::Down
        } else {
            Self::Up
        }
    }
}
