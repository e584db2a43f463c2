//! Ties what a project says to the dataset's tables and columns.

use std::collections::HashMap;

use dabble_core::knowledge::{CheckedQuestion, FiscalYear, JoinKey, JoinRule, Knowledge, Metric};
use dabble_core::text::unknown;
use dabble_core::value::calendar::days_since_epoch;
use dabble_core::{Column, Error, ForeignKey, Note, Result, Table, sql};
use dabble_sources::hide_secrets;
use dabble_store::DatasetHandle;
use serde_json::Value;
use toml::Spanned;

use crate::file::format::{Columns, JoinEntry, MetricEntry, NamedBy, TableEntry, Text, in_order};
use crate::load::Lookup;
use crate::{Project, checked, expect};

/// Has no 29 February, on which no fiscal year can start.
const COMMON_YEAR: i64 = 2025;

/// What is known about a dataset so far.
#[derive(Clone)]
pub(crate) struct Annotations<'a> {
    pub dataset: &'a DatasetHandle,
    pub lookup: &'a Lookup<'a>,
    /// The local tables, and then the remote ones.
    pub tables: Vec<Table>,
    pub knowledge: Knowledge,
    pub notes: Vec<Note>,
}

impl<'a> Annotations<'a> {
    pub fn new(dataset: &'a DatasetHandle, lookup: &'a Lookup<'a>) -> Self {
        Self {
            dataset,
            lookup,
            tables: [dataset.tables(), dataset.remote_tables()].concat(),
            knowledge: Knowledge::default(),
            notes: Vec::new(),
        }
    }

    pub fn finish(self) -> DatasetHandle {
        self.dataset
            .clone()
            .annotated(self.tables, self.knowledge, self.notes)
    }

    pub fn add_project(&mut self, project: &Project) -> Result<()> {
        let format = &project.format;
        for (name, entry) in in_order(&format.tables) {
            self.add_table(project, name, entry)?;
        }
        for (name, entry) in in_order(&format.metrics) {
            self.add_metric(project, name, entry)?;
        }
        // A ban overrules a declaration, wherever each is written.
        let (banned, declared): (Vec<_>, Vec<_>) =
            format.joins.iter().partition(|join| join.banned.is_some());
        for entry in declared.into_iter().chain(banned) {
            self.add_join(project, entry)?;
        }
        if let Some(start) = &format.fiscal_year_starts {
            let year = fiscal_year(
                start.get_ref(),
                format.fiscal_year_named_by == NamedBy::Start,
            );
            let year = year.and_then(|year| match self.knowledge.fiscal_year {
                Some(other) if other != year => {
                    Err(Error::new(format!("another project's fiscal year {other}"))
                        .hint("use one project at a time."))
                }
                _ => Ok(year),
            });
            self.knowledge.fiscal_year = Some(project.at(start, year)?);
        }
        self.add_questions(project)?;
        self.knowledge
            .notes
            .extend(format.notes.iter().map(|note| hide_secrets(note)));
        Ok(())
    }

    fn add_table(&mut self, project: &Project, name: &Text, entry: &TableEntry) -> Result<()> {
        let at = project.at(name, self.position(name.get_ref()))?;
        let table = &mut self.tables[at];
        describe(&mut table.description, entry.description.as_deref());
        table.synonyms.clone_from(&entry.synonyms);
        table.avoid = entry.avoid.as_deref().map(hide_secrets);
        for (name, entry) in in_order(&entry.columns) {
            let column = project.at(name, column_of(table, name.get_ref()))?;
            describe(&mut column.description, entry.description.as_deref());
            column.synonyms.clone_from(&entry.synonyms);
        }
        Ok(())
    }

    fn add_metric(&mut self, project: &Project, name: &Text, entry: &MetricEntry) -> Result<()> {
        let table = project.at(&entry.table, self.position(entry.table.get_ref()))?;
        let metric = Metric {
            name: name.get_ref().clone(),
            table: self.tables[table].name.clone(),
            sql: entry.sql.get_ref().trim().to_owned(),
            filter: entry
                .filter
                .clone()
                .filter(|filter| !filter.trim().is_empty()),
            description: entry.description.as_deref().map(hide_secrets),
            synonyms: entry.synonyms.clone(),
            expect: expected(project, entry.expect.as_ref())?,
            line: project.line_of(&entry.sql),
        };
        let plain = |name: &str| name.to_lowercase().replace('_', " ");
        for other in &self.knowledge.metrics {
            if let Some(word) = metric
                .names()
                .find(|ours| other.names().any(|theirs| plain(theirs) == plain(ours)))
            {
                let error = Error::new(format!(
                    "{word:?} already names the metric {}, at {}",
                    other.name, other.line
                ));
                return project.at(name, Err(error.hint("give each word one meaning.")));
            }
        }
        self.knowledge.metrics.push(metric);
        Ok(())
    }

    fn add_questions(&mut self, project: &Project) -> Result<()> {
        let known = self.knowledge.questions.iter();
        let mut asked: HashMap<_, _> = known
            .map(|known| (checked::wording(&known.ask), known.line.clone()))
            .collect();
        for entry in &project.format.questions {
            let line = project.line_of(&entry.ask);
            if let Some(other) = asked.insert(checked::wording(entry.ask.get_ref()), line.clone()) {
                let error = Error::new(format!("this question is also at {other}"))
                    .hint("keep one of the two.");
                return Err(line.blame(error));
            }
            self.knowledge.questions.push(CheckedQuestion {
                ask: entry.ask.get_ref().trim().to_owned(),
                sql: entry.sql.get_ref().trim().to_owned(),
                expect: expected(project, entry.expect.as_ref())?,
                line,
            });
        }
        Ok(())
    }

    fn add_join(&mut self, project: &Project, entry: &JoinEntry) -> Result<()> {
        let left = project.at(&entry.left, self.key(entry.left.get_ref()))?;
        let right = project.at(&entry.right, self.key(entry.right.get_ref()))?;
        if left.columns.len() != right.columns.len() {
            let error = Error::new("`left` and `right` differ in their number of columns")
                .hint("pair them one to one.");
            return project.at(&entry.right, Err(error));
        }
        if entry.banned.is_none() {
            return project.at(&entry.left, self.declare_join(left, right));
        }
        let rule = JoinRule {
            left,
            right,
            banned: entry.banned.as_deref().map(hide_secrets),
        };
        for table in &mut self.tables {
            table.foreign_keys.retain(|key| {
                let mut pairs = key.columns.iter().zip(&key.references);
                !pairs.any(|(ours, theirs)| rule.pairs((&table.name, ours), (&key.table, theirs)))
            });
        }
        self.knowledge.joins.push(rule);
        Ok(())
    }

    /// Planners trust a foreign key not to repeat rows. So the rows decide which side is the parent, if either is.
    pub fn declare_join(&mut self, left: JoinKey, right: JoinKey) -> Result<()> {
        let (child, parent) = if self.is_unique(&right)? {
            (left, right)
        } else if self.is_unique(&left)? {
            (right, left)
        } else {
            self.knowledge.joins.push(JoinRule {
                left,
                right,
                banned: None,
            });
            return Ok(());
        };
        let key = ForeignKey {
            columns: child.columns,
            table: parent.table,
            references: parent.columns,
        };
        let at = self.position(&child.table)?;
        if !self.tables[at].foreign_keys.contains(&key) {
            self.tables[at].foreign_keys.push(key);
        }
        Ok(())
    }

    /// A table on a server or in a lake is not read for this, and is taken at its word.
    fn is_unique(&self, key: &JoinKey) -> Result<bool> {
        let table = &self.tables[self.position(&key.table)?];
        if table.primary_key == key.columns || self.dataset.link(&table.name).is_some() {
            return Ok(true);
        }
        let columns: Vec<_> = key
            .columns
            .iter()
            .map(|column| sql::ident(column))
            .collect();
        let repeats = self.lookup.rows(&format!(
            "SELECT 1 FROM {} WHERE {} IS NOT NULL GROUP BY {} HAVING count(*) > 1 LIMIT 1",
            sql::ident(&table.name),
            columns.join(" IS NOT NULL AND "),
            columns.join(", "),
        ))?;
        Ok(repeats.total == 0)
    }

    fn key(&mut self, written: &Columns) -> Result<JoinKey> {
        let malformed = || {
            Error::new("a side of a join is not columns of one table")
                .hint("write \"table.column\", or a list of them for a key of several columns.")
        };
        let mut key = None::<JoinKey>;
        for name in written.all() {
            let (table, column) = name.split_once('.').ok_or_else(malformed)?;
            let at = self.position(table)?;
            let table = &mut self.tables[at];
            let column = column_of(table, column)?.name.clone();
            let key = key.get_or_insert_with(|| JoinKey {
                table: table.name.clone(),
                columns: Vec::new(),
            });
            if key.table != table.name {
                return Err(malformed());
            }
            key.columns.push(column);
        }
        key.ok_or_else(malformed)
    }

    fn position(&self, name: &str) -> Result<usize> {
        let mut tables = self.tables.iter();
        let found =
            tables.position(|table| table.name.eq_ignore_ascii_case(name.trim_matches('"')));
        found.ok_or_else(|| {
            let error = unknown("table", name, self.tables.iter().map(|table| &*table.name));
            if name.ends_with("_all") {
                return error.hint("a family is several tables. A glob under [sources], such as \"sales-*.csv\", makes its files one.");
            }
            error
        })
    }
}

/// People's text may quote a connection, with its password.
pub(crate) fn describe(description: &mut Option<String>, said: Option<&str>) {
    if let Some(said) = said.map(str::trim).filter(|said| !said.is_empty()) {
        *description = Some(hide_secrets(said));
    }
}

fn column_of<'t>(table: &'t mut Table, name: &str) -> Result<&'t mut Column> {
    let mut columns = table.columns.iter();
    match columns.position(|column| column.name.eq_ignore_ascii_case(name.trim_matches('"'))) {
        Some(at) => Ok(&mut table.columns[at]),
        None => Err(unknown(
            "column",
            name,
            table.columns.iter().map(|column| &*column.name),
        )
        .at(&table.name)),
    }
}

fn expected(
    project: &Project,
    written: Option<&Spanned<toml::Value>>,
) -> Result<Option<Vec<Vec<Value>>>> {
    written
        .map(|written| project.at(written, expect::from_toml(written.get_ref())))
        .transpose()
}

fn fiscal_year(start: &str, is_named_by_start: bool) -> Result<FiscalYear> {
    let read = || {
        let (month, day) = start.split_once('-')?;
        let (month, day): (u8, u8) = (month.parse().ok()?, day.parse().ok()?);
        days_since_epoch(COMMON_YEAR, month.into(), day.into())?;
        Some(FiscalYear {
            month,
            day,
            is_named_by_start,
        })
    };
    read().ok_or_else(|| {
        Error::new(format!("{start:?} is not a day of the year"))
            .hint("write the month and then the day, as in \"04-01\" for 1 April.")
    })
}
