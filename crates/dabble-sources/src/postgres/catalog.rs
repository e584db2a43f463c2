//! What a script has created so far.

use std::collections::{HashMap, HashSet};
use std::fmt;

use dabble_core::text::{shorten, some_of};
use dabble_core::{Error, Result};
use dabble_store::load::{TablePath, names};

use super::copy::Segment;
use super::tokens::Name;
use super::types::PgType;
pub(super) use crate::sql::keys::ForeignKey;

/// Where an object lives.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub database: String,
    pub schema: String,
    pub name: String,
}

pub(super) struct Catalog {
    pub database: String,
    pub search_path: Vec<String>,
    /// Tables and views in the order of their creation. A dropped one keeps its place, but leaves `names`.
    pub tables: Vec<Table>,
    pub names: HashMap<Key, usize>,
    pub domains: HashMap<Key, Domain>,
    /// Each enum's values, in their order.
    pub enums: HashMap<Key, Vec<String>>,
    pub sequences: HashMap<Key, Sequence>,
    pub functions: HashSet<String>,
    pub notes: Vec<String>,
}

pub(super) struct Table {
    pub key: Key,
    /// A dropped column keeps its place, so that rows can refer to columns by position.
    pub columns: Vec<Column>,
    pub parents: Vec<usize>,
    pub is_partition: bool,
    pub is_temporary: bool,
    /// The script has its rows but no CREATE TABLE, so only its columns' names are known.
    pub is_undefined: bool,
    pub view: Option<View>,
    pub comment: Option<String>,
    pub primary_key: Vec<String>,
    pub unique_keys: Vec<Vec<String>>,
    /// Whether a unique index covers an expression, or only some of the rows.
    pub has_computed_index: bool,
    pub foreign_keys: Vec<ForeignKey>,
    /// Triggers and rules that act on inserted rows.
    pub triggers: Vec<String>,
    pub fired_triggers: bool,
    /// The keys that `ON CONFLICT DO NOTHING` has met.
    pub conflict_keys: Vec<Vec<String>>,
    pub segments: Vec<Segment>,
    /// Evaluated rows that are yet to be written out as a segment.
    pub pending: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct Column {
    pub name: String,
    pub kind: PgType,
    /// SQL expressions.
    pub default: Option<String>,
    pub generated: Option<String>,
    /// Its value in the rows that are older than the column.
    pub backfill: Option<String>,
    pub comment: Option<String>,
    pub is_dropped: bool,
}

#[derive(Clone)]
pub(super) struct View {
    pub select: String,
    pub column_names: Vec<String>,
    pub column_comments: Vec<(String, String)>,
}

#[derive(Clone)]
pub(super) struct Domain {
    pub kind: PgType,
    pub default: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Sequence {
    pub next: i64,
    pub step: i64,
    pub last: Option<i64>,
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            database: String::new(),
            search_path: vec!["public".to_owned()],
            tables: Vec::new(),
            names: HashMap::new(),
            domains: HashMap::new(),
            enums: HashMap::new(),
            sequences: HashMap::new(),
            functions: HashSet::new(),
            notes: Vec::new(),
        }
    }
}

impl Default for Sequence {
    fn default() -> Self {
        Self {
            next: 1,
            step: 1,
            last: None,
        }
    }
}

impl Catalog {
    /// Where an object of this name would be created.
    pub fn key(&self, name: &Name) -> Key {
        let schema = name
            .schema
            .as_ref()
            .or(self.search_path.first())
            .map_or("public", String::as_str);
        Key {
            database: self.database.clone(),
            schema: schema.to_owned(),
            name: name.name.clone(),
        }
    }

    /// The key under which `objects` has this name, by the search path.
    pub fn find<T>(&self, objects: &HashMap<Key, T>, name: &Name) -> Option<Key> {
        let fallback = || {
            self.search_path
                .iter()
                .map(String::as_str)
                .chain(["public"])
                .collect()
        };
        let schemas: Vec<&str> = name
            .schema
            .as_deref()
            .map_or_else(fallback, |schema| vec![schema]);
        let key = |schema: &str| Key {
            database: self.database.clone(),
            schema: schema.to_owned(),
            name: name.name.clone(),
        };
        schemas
            .into_iter()
            .map(key)
            .find(|key| objects.contains_key(key))
    }

    pub fn table(&self, name: &Name) -> Option<usize> {
        self.find(&self.names, name).map(|key| self.names[&key])
    }

    /// The table that a statement puts rows in.
    pub fn target(&self, name: &Name) -> Result<usize> {
        match self.table(name) {
            Some(index) if self.tables[index].view.is_some() => Err(super::needs_postgres("rows written to a view")),
            Some(index) => Ok(index),
            None => Err(Error::new(format!("it has rows for {}, but does not create that table", self.key(name)))
                .hint(
                    "this may be a data-only dump: put it in one folder with the schema's dump, and load the folder.",
                )),
        }
    }

    /// The same for a statement that lists its `columns`. These stand in for a CREATE TABLE that the script lacks, as
    /// in a data-only dump, and for the tables that belong to an extension.
    pub fn target_with(&mut self, name: &Name, columns: &[String]) -> Result<usize> {
        if self.table(name).is_none() && !columns.is_empty() {
            let mut table = Table::new(self.key(name));
            table.is_undefined = true;
            table.columns = columns
                .iter()
                .map(|name| Column::new(name.clone(), PgType::Text(None)))
                .collect();
            self.add(table);
        }
        let index = self.target(name)?;
        let table = &self.tables[index];
        if table.is_undefined
            && !columns.is_empty()
            && columns.len() != table.live_columns().count()
        {
            return Err(Error::new(format!("its rows for {} have different columns, and it does not create that table", table.key))
                .hint("the missing values are the table's defaults: put the schema's dump in one folder with it, and load the folder."));
        }
        Ok(index)
    }

    pub fn domain(&self, name: &Name) -> Option<&Domain> {
        self.domains.get(&self.find(&self.domains, name)?)
    }

    /// An enum, or the base type of a domain.
    pub fn own_type(&self, name: &Name) -> Option<PgType> {
        let base = self.domain(name).map(|domain| domain.kind.clone());
        base.or_else(|| self.find(&self.enums, name).map(PgType::Enum))
    }

    pub fn enum_values(&self, column: &Column) -> Option<&[String]> {
        match &column.kind {
            PgType::Enum(key) => self.enums.get(key).map(Vec::as_slice),
            _ => None,
        }
    }

    /// A column's comment, and the order of its values if it is an enum, which text does not keep.
    pub fn description(&self, column: &Column) -> Option<String> {
        const SHOWN: usize = 50;
        let Some(values) = self.enum_values(column) else {
            return column.comment.clone();
        };
        let order = format!("An enum, in this order: {}", some_of(values, SHOWN));
        Some(match &column.comment {
            Some(comment) => format!("{}. {order}", comment.trim_end_matches('.')),
            None => order,
        })
    }

    pub fn add(&mut self, table: Table) -> usize {
        self.names.insert(table.key.clone(), self.tables.len());
        self.tables.push(table);
        self.tables.len() - 1
    }

    pub fn is_live(&self, index: usize) -> bool {
        self.names.get(&self.tables[index].key) == Some(&index)
    }

    /// The table, then its partitions and inheriting children at any depth.
    pub fn family(&self, root: usize) -> Vec<usize> {
        let mut family = vec![root];
        let mut next = 0;
        while let Some(&parent) = family.get(next) {
            let is_child = |index: &usize| {
                self.tables[*index].parents.contains(&parent) && self.is_live(*index)
            };
            let children: Vec<_> = (0..self.tables.len())
                .filter(is_child)
                .filter(|index| !family.contains(index))
                .collect();
            family.extend(children);
            next += 1;
        }
        family
    }

    pub fn has_rows(&self, root: usize) -> bool {
        self.family(root)
            .into_iter()
            .any(|index| self.tables[index].has_own_rows())
    }

    pub fn note(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }
}

impl Table {
    pub fn new(key: Key) -> Self {
        Self {
            key,
            columns: Vec::new(),
            parents: Vec::new(),
            is_partition: false,
            is_temporary: false,
            is_undefined: false,
            view: None,
            comment: None,
            primary_key: Vec::new(),
            unique_keys: Vec::new(),
            has_computed_index: false,
            foreign_keys: Vec::new(),
            triggers: Vec::new(),
            fired_triggers: false,
            conflict_keys: Vec::new(),
            segments: Vec::new(),
            pending: Vec::new(),
        }
    }

    pub fn has_own_rows(&self) -> bool {
        !self.segments.is_empty() || !self.pending.is_empty()
    }

    pub fn live_columns(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.columns
            .iter()
            .enumerate()
            .filter(|(_, column)| !column.is_dropped)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.live_columns()
            .find(|(_, column)| column.name == name)
            .map(|(position, _)| position)
    }

    pub fn positions(&self, names: &[String]) -> Result<Vec<usize>> {
        let position = |(index, name): (usize, &String)| match self.position(name) {
            Some(_) if names[..index].contains(name) => {
                Err(Error::new(format!("it names the column {name} twice")))
            }
            Some(position) => Ok(position),
            None => Err(Error::new(format!(
                "{} has no column {:?}",
                self.key,
                shorten(name, 63)
            ))
            .hint(
                "the rows and the CREATE TABLE do not belong together; dump the database again.",
            )),
        };
        names.iter().enumerate().map(position).collect()
    }
}

impl Column {
    pub fn new(name: String, kind: PgType) -> Self {
        Self {
            name,
            kind,
            default: None,
            generated: None,
            backfill: None,
            comment: None,
            is_dropped: false,
        }
    }
}

impl Key {
    pub fn path(&self, with_database: bool) -> TablePath {
        let database =
            Some(self.database.as_str()).filter(|name| with_database && !name.is_empty());
        names::path_in(database, &self.schema, &self.name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.name)
    }
}
