//! The tables that scripts have created, and where their rows lie.

use std::ops::Range;
use std::sync::Arc;

use dabble_core::{Error, Original, Result};
use dabble_store::load::{Declared, DeclaredKey, TablePath};

use super::insert::Insert;
use super::lexer::Quoting;
use super::types::MyType;
pub(super) use crate::sql::keys::ForeignKey;
use crate::sql::tokens::Name;

/// The server's own, which hold its logins.
pub(super) const SYSTEM_DATABASES: [&str; 4] =
    ["information_schema", "mysql", "performance_schema", "sys"];

#[derive(Default)]
pub(super) struct Catalog {
    pub tables: Vec<Table>,
    /// The current one. It is empty until a script names one.
    pub database: String,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// Whether a script says that it is a dump, which may then well be empty.
    pub is_from_dump: bool,
}

#[derive(Clone, Default)]
pub(super) struct Table {
    pub database: String,
    pub name: String,
    pub comment: Option<String>,
    pub columns: Vec<Column>,
    pub primary_key: Vec<String>,
    /// The primary one is among them.
    pub unique_keys: Vec<Vec<String>>,
    pub foreign_keys: Vec<ForeignKey>,
    /// Whether its text is compared exactly, unless a column says otherwise.
    pub minds_case: bool,
    /// The least that AUTO_INCREMENT gives next.
    pub next_id: i64,
    pub segments: Vec<Segment>,
    pub triggers: Vec<Trigger>,
    pub view: Option<View>,
    pub is_temporary: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Column {
    /// It stays the same through ALTER TABLE, as the name and the place may not.
    pub id: usize,
    pub name: String,
    pub kind: MyType,
    pub comment: Option<String>,
    pub default: Option<Expression>,
    /// What the rows have that are older than the column.
    pub backfill: Option<Expression>,
    pub generated: Option<Expression>,
    pub is_required: bool,
    pub is_auto_increment: bool,
    /// An INSERT passes it over unless it names it.
    pub is_invisible: bool,
    pub minds_case: Option<bool>,
}

#[derive(Debug, Clone)]
pub(super) struct Expression {
    pub text: String,
    pub quoting: Quoting,
}

#[derive(Clone)]
pub(super) struct View {
    pub column_names: Vec<String>,
    pub select: Expression,
}

/// One that fires on INSERT.
#[derive(Clone)]
pub(super) struct Trigger {
    pub name: String,
    /// The names of the tables that it writes to.
    pub targets: Vec<String>,
    /// Whether it changes the new row.
    pub sets_row: bool,
    pub has_fired: bool,
}

/// The rows of one INSERT, or of several that follow each other and start alike.
#[derive(Clone)]
pub(super) struct Segment {
    pub insert: Arc<Insert>,
    /// From the first statement's start to the last one's end.
    pub range: Range<u64>,
    pub line: u64,
}

impl Catalog {
    /// Only a server on Linux tells names apart by case, so another case will do where no name fits exactly.
    pub fn find(&self, name: &Name) -> Option<usize> {
        let database = name.schema.as_ref().unwrap_or(&self.database);
        let loosely = |table: &Table| {
            (table.database.eq_ignore_ascii_case(database) || table.database.is_empty())
                && table.name.eq_ignore_ascii_case(&name.name)
        };
        self.find_exactly(name)
            .or_else(|| self.tables.iter().rposition(loosely))
    }

    pub fn find_exactly(&self, name: &Name) -> Option<usize> {
        let database = name.schema.as_ref().unwrap_or(&self.database);
        self.tables
            .iter()
            .rposition(|table| table.name == name.name && table.database == *database)
    }

    pub fn target(&self, name: &Name) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            Error::new(format!(
                "the script has not created a table called {}",
                name.name
            ))
            .hint("put the script that creates it into the same folder, and load that folder.")
        })
    }

    /// An empty table, which is not in the catalog yet.
    pub fn new_table(&self, name: Name) -> Table {
        Table {
            database: name.schema.unwrap_or_else(|| self.database.clone()),
            name: name.name,
            next_id: 1,
            ..Table::default()
        }
    }

    pub fn note(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }
}

impl Column {
    pub fn new(id: usize, name: String, kind: MyType) -> Self {
        Self {
            id,
            name,
            kind,
            comment: None,
            default: None,
            backfill: None,
            generated: None,
            is_required: false,
            is_auto_increment: false,
            is_invisible: false,
            minds_case: None,
        }
    }
}

impl Table {
    pub fn position(&self, column: &str) -> Result<usize> {
        let wanted = column.to_lowercase();
        let found = self
            .columns
            .iter()
            .position(|own| own.name.to_lowercase() == wanted);
        found.ok_or_else(|| {
            Error::new(format!("table {} has no column {column}", self.name))
                .hint("MySQL would refuse it too; correct the statement.")
        })
    }

    /// Whether the script fills it without creating it.
    pub fn is_undefined(&self) -> bool {
        self.columns
            .iter()
            .any(|column| column.kind == MyType::Unknown)
    }

    /// Whether MySQL takes `a`, `A` and `á` for the same in a column.
    pub fn ignores_case(&self, column: &Column) -> bool {
        column.kind.is_text() && !column.minds_case.unwrap_or(self.minds_case)
    }

    pub fn path(&self, with_database: bool) -> TablePath {
        path(&self.database, &self.name, with_database)
    }

    pub fn declared(&self, with_database: bool) -> Declared {
        let comments = self
            .columns
            .iter()
            .filter_map(|column| Some((column.name.clone(), column.comment.clone()?)));
        let enums = self.columns.iter().filter_map(|column| match &column.kind {
            MyType::Enum(members) => Some((column.name.clone(), Original::Enum(members.clone()))),
            _ => None,
        });
        let is_loaded = |key: &&ForeignKey| {
            with_database
                || key
                    .table
                    .schema
                    .as_ref()
                    .is_none_or(|other| *other == self.database)
        };
        let foreign_keys = self
            .foreign_keys
            .iter()
            .filter(is_loaded)
            .map(|key| DeclaredKey {
                columns: self.spelled(&key.columns),
                table: path(
                    key.table.schema.as_ref().unwrap_or(&self.database),
                    &key.table.name,
                    with_database,
                ),
                references: key.references.clone(),
            });
        Declared {
            description: self.comment.clone(),
            column_descriptions: comments.collect(),
            originals: enums.collect(),
            primary_key: self.spelled(&self.primary_key),
            foreign_keys: foreign_keys.collect(),
            is_view: self.view.is_some(),
        }
    }

    /// The names in the case that the columns have them in.
    fn spelled(&self, names: &[String]) -> Vec<String> {
        let own = |name: &String| {
            self.position(name)
                .map_or(name, |at| &self.columns[at].name)
                .clone()
        };
        names.iter().map(own).collect()
    }
}

fn path(database: &str, name: &str, with_database: bool) -> TablePath {
    let database = (with_database && !database.is_empty()).then_some(database);
    database
        .into_iter()
        .chain([name])
        .map(str::to_owned)
        .collect()
}
