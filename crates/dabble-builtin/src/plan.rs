//! From a question to what should be done for it: the tables to consider, and the attempts to make on them.

use std::collections::BTreeSet;
use std::sync::Arc;

use dabble_catalog::{Catalog, Grain, Join, Role};
use dabble_core::knowledge::Knowledge;
use dabble_core::text::mentions;
use dabble_core::{CancellationToken, Result, Table};
use dabble_sandbox::Sandbox;

use crate::decline::{Cause, Stop};
use crate::planner::Planner;
use crate::schema::Schema;
use crate::tags::Tagger;
use crate::task::{self, ChartKind, Target};
use crate::values::Values;
use crate::{Analysis, Answer, Decline, Duplicates, suggest, words};

/// With more tables than this, the grain is measured only of those that the question's words touch.
const MAX_MEASURED: usize = 15;
/// With more than this, only those and their neighbours are considered at all.
const MAX_TABLES: usize = 60;
/// What planning may look at. The query that it plans is left to the caller to run.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub catalog: Catalog<'a>,
    pub sandbox: &'a Sandbox,
    pub cancel: &'a CancellationToken,
    /// Counted from 1970.
    pub today: i32,
}

/// A question that was answered before, and the query behind its answer.
#[derive(Debug, Clone, Copy)]
pub struct Earlier<'a> {
    pub question: &'a str,
    /// `None` if that query is known to be one of this planner's, which was changed to read rows from a server.
    pub sql: Option<&'a str>,
}

#[derive(Debug, Clone)]
pub enum Plan {
    Query(Statement),
    /// The query gives x first and y last. That of a histogram gives only x.
    Chart {
        statement: Statement,
        kind: ChartKind,
        /// The place of the column that splits it into series.
        series: Option<usize>,
    },
    Predict(Target),
    Explain(Target),
    /// The query gives the rows to analyse, in these columns.
    Analysis {
        statement: Statement,
        columns: Vec<String>,
        analysis: Analysis,
    },
    Duplicates(Duplicates),
}

#[derive(Debug, Clone)]
pub struct Statement {
    pub sql: String,
    /// How the question was read.
    pub sentence: String,
    pub answer: Answer,
    pub warnings: Vec<String>,
    /// The names of the project's metrics that it uses.
    pub metrics: Vec<String>,
}

impl Plan {
    pub fn statement(&self) -> Option<&Statement> {
        match self {
            Self::Query(statement)
            | Self::Chart { statement, .. }
            | Self::Analysis { statement, .. } => Some(statement),
            Self::Predict(_) | Self::Explain(_) | Self::Duplicates(_) => None,
        }
    }

    pub fn statement_mut(&mut self) -> Option<&mut Statement> {
        match self {
            Self::Query(statement)
            | Self::Chart { statement, .. }
            | Self::Analysis { statement, .. } => Some(statement),
            Self::Predict(_) | Self::Explain(_) | Self::Duplicates(_) => None,
        }
    }

    /// The table that it works on whole, if it has no statement.
    pub fn table(&self) -> Option<&str> {
        match self {
            Self::Predict(Target { table, .. })
            | Self::Explain(Target { table, .. })
            | Self::Duplicates(Duplicates { table, .. }) => Some(table),
            Self::Query(_) | Self::Chart { .. } | Self::Analysis { .. } => None,
        }
    }
}

/// `earlier` has the oldest first. The outer error is a failure to look at the data.
pub fn plan(
    question: &str,
    earlier: &[Earlier<'_>],
    data: Data<'_>,
) -> Result<Result<Plan, Decline>> {
    match attempts(question, earlier, data) {
        Ok(plan) => Ok(Ok(plan)),
        Err(Stop::Decline(decline)) => Ok(Err(decline)),
        Err(Stop::Failed(error)) => Err(error),
    }
}

/// A table's first rows do not show which dates it spans.
fn grain_of(table: &Table, data: Data<'_>) -> Result<Arc<Grain>> {
    let mut grain = data.catalog.grain(table)?;
    if data.sandbox.dataset().is_partial(&table.name) {
        for column in &mut Arc::make_mut(&mut grain).columns {
            column.is_partial = true;
            if column.role == Role::Time {
                column.max.take();
            }
        }
    }
    Ok(grain)
}

/// A column that is unique in a table's first rows may repeat in the rest.
fn has_sure_parent(join: &Join, data: Data<'_>) -> bool {
    let dataset = data.sandbox.dataset();
    let is_keyed = |parent: &Table| parent.primary_key == join.right_columns;
    !dataset.is_partial(&join.right_table) || dataset.table(&join.right_table).is_some_and(is_keyed)
}

/// Tries the stored tables with their declared keys. Only if that fails does it look for other joins, and only for
/// words that mean nothing there does it try views and scratch tables, whose columns would clash with the tables' own.
fn attempts(question: &str, earlier: &[Earlier<'_>], data: Data<'_>) -> Result<Plan, Stop> {
    let said = earlier
        .iter()
        .map(|one| one.question)
        .chain([question])
        .collect::<Vec<_>>()
        .join(" . ");
    let scratch = data.sandbox.scratch_tables(data.cancel)?;
    let (stored, mut derived): (Vec<_>, Vec<_>) = data
        .sandbox
        .dataset()
        .tables()
        .iter()
        .filter(|table| table.avoid.is_none() || is_spelled_in(&said, table))
        .partition(|table| !table.derived);
    derived.extend(&scratch);
    derived.retain(|table| table.rows > 0 || mentions(&said, &table.name));
    let is_spelled_out = |table: &&Table| stored.is_empty() || is_spelled_in(&said, table);
    let first = [
        stored.clone(),
        derived.iter().copied().filter(is_spelled_out).collect(),
    ]
    .concat();

    let mut known = Known::of(first, &said, data)?;
    if let Some(statement) = task::about_schema(question, &known.schema()) {
        if data.sandbox.dataset().has_samples() {
            return Err(Decline::because("it does not list remote tables or their columns").into());
        }
        return Ok(Plan::Query(statement));
    }
    let decline = match known.attempt(question, earlier, data) {
        Err(Stop::Decline(decline)) => decline,
        done => return done,
    };
    if matches!(decline.cause, Cause::Unknown(_)) && !derived.is_empty() {
        match Known::of([stored, derived].concat(), &said, data)?.attempt(question, earlier, data) {
            Err(Stop::Decline(_)) => {}
            done => return done,
        }
    }
    let schema = known.schema();
    let planner = Planner::new(&schema, data, earlier, true);
    Err(suggest::with_suggestions(decline, question, &planner)?.into())
}

/// Whether a text has a table's name as only the schema would spell it.
fn is_spelled_in(text: &str, table: &Table) -> bool {
    table.name.contains('_') && mentions(text, &table.name)
}

/// Some tables, and what has been learnt of them.
pub(crate) struct Known<'a> {
    tables: Vec<(&'a Table, Arc<Grain>)>,
    /// The joins that nobody declared, once they have been looked for.
    found: Option<Vec<Join>>,
    knowledge: &'a Knowledge,
}

impl<'a> Known<'a> {
    pub fn of(tables: Vec<&'a Table>, said: &str, data: Data<'a>) -> Result<Self> {
        let declared = tables
            .iter()
            .map(|table| (*table, Arc::new(Grain::declared(table))));
        let mut known = Self {
            tables: declared.collect(),
            found: (tables.len() < 2).then(Vec::new),
            knowledge: data.sandbox.dataset().knowledge(),
        };
        let touched = if tables.len() <= MAX_MEASURED {
            (0..tables.len()).collect()
        } else {
            known.touched(said, data)
        };
        for &at in &touched {
            known.tables[at].1 = grain_of(tables[at], data)?;
        }
        if tables.len() > MAX_TABLES {
            let refers = |child: &Table, parent: &Table| {
                child
                    .foreign_keys
                    .iter()
                    .any(|key| key.table == parent.name)
            };
            let is_near = |table: &Table| {
                touched.iter().map(|at| tables[*at]).any(|other| {
                    other.name == table.name || refers(table, other) || refers(other, table)
                })
            };
            known.tables.retain(|(table, _)| is_near(table));
        }
        Ok(known)
    }

    /// The places of the tables that words of the text can name, or name a column of. Those named themselves come first.
    fn touched(&self, text: &str, data: Data<'_>) -> Vec<usize> {
        let schema = self.schema();
        let tagger = Tagger {
            question: text,
            schema: &schema,
            values: &Values::default(),
            today: data.today,
        };
        let tags = tagger.tags(&words::tokens(text));
        let meanings = || tags.iter().rev().map(|tag| &tag.meanings);
        let named = meanings()
            .flat_map(|meanings| &meanings.tables)
            .map(|(table, _)| *table);
        let holding = meanings()
            .flat_map(|meanings| {
                meanings
                    .columns
                    .iter()
                    .map(|(id, _)| id)
                    .chain(&meanings.events)
            })
            .map(|id| id.table);
        let mut seen = BTreeSet::new();
        named
            .chain(holding)
            .filter(|table| seen.insert(*table))
            .take(MAX_TABLES / 2)
            .collect()
    }

    pub fn schema(&self) -> Schema {
        let tables: Vec<_> = self
            .tables
            .iter()
            .map(|(table, grain)| (*table, &**grain))
            .collect();
        Schema::new(
            &tables,
            self.found.as_deref().unwrap_or_default(),
            self.knowledge,
        )
    }

    fn attempt(
        &mut self,
        question: &str,
        earlier: &[Earlier<'_>],
        data: Data<'_>,
    ) -> Result<Plan, Stop> {
        let planned =
            Planner::new(&self.schema(), data, earlier, self.found.is_some()).plan(question);
        match &planned {
            Err(Stop::Decline(decline))
                if self.found.is_none() && !matches!(decline.cause, Cause::Unknown(_)) =>
            {
                let is_all = data.sandbox.dataset().tables().len() <= MAX_TABLES;
                let names: Vec<_> = self
                    .tables
                    .iter()
                    .filter(|_| !is_all)
                    .map(|(table, _)| table.name.clone())
                    .collect();
                let mut joins = data.catalog.joins(&names)?.joins;
                joins.retain(|join| has_sure_parent(join, data));
                self.found = Some(joins);
                self.attempt(question, earlier, data)
            }
            _ => planned,
        }
    }
}
