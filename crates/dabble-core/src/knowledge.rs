//! What people have written down about a dataset. Descriptions, synonyms and keys are on its tables; the rest is here.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::one_line;
use crate::value::calendar::MONTHS;
use crate::{Error, sql};

#[derive(Debug, Clone, Default)]
pub struct Knowledge {
    pub metrics: Vec<Metric>,
    pub joins: Vec<JoinRule>,
    pub fiscal_year: Option<FiscalYear>,
    pub questions: Vec<CheckedQuestion>,
    pub notes: Vec<String>,
    pub documents: Vec<Document>,
}

/// A figure with one agreed formula.
#[derive(Debug, Clone)]
pub struct Metric {
    pub name: String,
    pub table: String,
    /// An aggregate over the table's rows.
    pub sql: String,
    /// Which rows count.
    pub filter: Option<String>,
    pub description: Option<String>,
    pub synonyms: Vec<String>,
    pub expect: Option<Vec<Vec<Value>>>,
    pub line: Line,
}

/// A question whose SQL a person has approved.
#[derive(Debug, Clone)]
pub struct CheckedQuestion {
    pub ask: String,
    pub sql: String,
    pub expect: Option<Vec<Vec<Value>>>,
    pub line: Line,
}

/// A join that no foreign key can express: one that is banned, or one that is many-to-many.
#[derive(Debug, Clone)]
pub struct JoinRule {
    pub left: JoinKey,
    pub right: JoinKey,
    /// Why it must not be used.
    pub banned: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct JoinKey {
    pub table: String,
    pub columns: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FiscalYear {
    /// Of its first day.
    pub month: u8,
    pub day: u8,
    /// Whether FY2025 starts in 2025. Otherwise it ends in it.
    pub is_named_by_start: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Document {
    /// Its path below the project or the data's folder.
    pub name: String,
    pub content: DocumentContent,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DocumentContent {
    File(PathBuf),
    /// What a README sheet says.
    Text(String),
}

/// Where a project says something.
#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub file: PathBuf,
    pub number: usize,
}

impl Metric {
    /// Its name and its synonyms.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let synonyms = self.synonyms.iter().map(String::as_str);
        std::iter::once(self.name.as_str()).chain(synonyms)
    }

    /// The query for its value over the whole table. Each part ends its line, since it may end in a comment.
    pub fn select(&self) -> String {
        let filter = self.filter.iter();
        let filter: String = filter.map(|filter| format!("\nWHERE {filter}")).collect();
        format!(
            "SELECT {}\nFROM {}{filter}",
            self.sql,
            sql::name(&self.table)
        )
    }

    /// On one line, as in `sum(amount) from orders where status = 'paid'`.
    pub fn formula(&self) -> String {
        let filter = self
            .filter
            .iter()
            .map(|filter| format!(" where {}", without_comments(filter)));
        let table = sql::name(&self.table);
        one_line(&format!(
            "{} from {table}{}",
            without_comments(&self.sql),
            filter.collect::<String>()
        ))
    }

    /// Says that an error is in this metric's SQL.
    pub fn blame(&self, error: Error) -> Error {
        self.line
            .blame(error.at(format_args!("the metric {}", self.name)))
    }
}

/// On one line, a comment would swallow all that follows it.
fn without_comments(sql: &str) -> String {
    let code = sql.lines().map(|line| {
        let is_outside_quotes = |at: &usize| line[..*at].matches('\'').count().is_multiple_of(2);
        let start = line
            .match_indices("--")
            .map(|(at, _)| at)
            .find(is_outside_quotes);
        &line[..start.unwrap_or(line.len())]
    });
    code.collect::<Vec<_>>().join(" ")
}

impl JoinRule {
    /// Whether it pairs these two columns, each given with its table, in either order.
    pub fn pairs(&self, one: (&str, &str), other: (&str, &str)) -> bool {
        let columns = self.left.columns.iter().zip(&self.right.columns);
        columns
            .map(|(left, right)| ((&*self.left.table, &**left), (&*self.right.table, &**right)))
            .any(|pair| pair == (one, other) || pair == (other, one))
    }
}

impl fmt::Display for JoinRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name =
            |key: &JoinKey, column| format!("{}.{}", sql::name(&key.table), sql::name(column));
        let columns = self.left.columns.iter().zip(&self.right.columns);
        let equalities = columns.map(|(left, right)| {
            format!("{} = {}", name(&self.left, left), name(&self.right, right))
        });
        f.write_str(&equalities.collect::<Vec<_>>().join(" AND "))
    }
}

impl FiscalYear {
    /// How many calendar years before the one in its name a fiscal year starts.
    pub fn years_ahead(self) -> i64 {
        i64::from(!self.is_named_by_start && (self.month, self.day) != (1, 1))
    }
}

impl fmt::Display for FiscalYear {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let month = MONTHS[usize::from(self.month) - 1];
        let end = if self.is_named_by_start {
            "starts"
        } else {
            "ends"
        };
        write!(
            f,
            "starts on {} {month}, and is named after the year in which it {end}",
            self.day
        )
    }
}

impl Line {
    /// Puts this place before an error's cause.
    pub fn blame(&self, error: Error) -> Error {
        error.at(self).needing_no_place()
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let here = std::env::current_dir().unwrap_or_default();
        let file = self.file.strip_prefix(here).unwrap_or(&self.file);
        write!(f, "{}, line {}", file.display(), self.number)
    }
}
