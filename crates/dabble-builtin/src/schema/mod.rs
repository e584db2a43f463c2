//! The dataset as the grammar sees it: its tables with their grain, the things that their rows repeat, and the words
//! that can name each.

mod definitions;
mod formulas;
mod names;
mod parents;
mod times;

use dabble_catalog::{Additivity, ColumnGrain, Grain, Join, Role, identified_noun};
use dabble_core::knowledge::{FiscalYear, Knowledge, Metric};
use dabble_core::words::split_name;
use dabble_core::{Column, Table};
pub(crate) use formulas::Formula;
use names::Names;
pub(crate) use names::{Fit, Meanings};

use crate::joins::Joins;
use crate::vocabulary::is_glue;
use crate::words::{is_among, plural, root, singular, stems};

/// A table's index.
pub(crate) type TableId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ColumnId {
    pub table: TableId,
    pub index: usize,
}

pub(crate) struct Schema {
    /// The stored tables, and after them the parents that their rows repeat, each as a table of its own.
    pub tables: Vec<Table>,
    facts: Vec<TableFacts>,
    pub joins: Joins,
    names: Names,
    metrics: Vec<Metric>,
    pub fiscal_year: Option<FiscalYear>,
}

struct TableFacts {
    /// One for each column.
    columns: Vec<ColumnFacts>,
    key: Option<usize>,
    /// For a parent, the stored table that repeats it.
    host: Option<TableId>,
}

#[derive(Clone)]
struct ColumnFacts {
    grain: ColumnGrain,
    /// How it is computed, if it is not stored.
    formula: Option<Formula>,
    /// The column that stands for it in questions: its parent's, or else itself.
    home: ColumnId,
}

impl Schema {
    /// `found` are joins that nobody declared.
    pub fn new(tables: &[(&Table, &Grain)], found: &[Join], knowledge: &Knowledge) -> Self {
        let mut schema = Self {
            tables: Vec::new(),
            facts: Vec::new(),
            joins: Joins::default(),
            names: Names::default(),
            metrics: Vec::new(),
            fiscal_year: knowledge.fiscal_year,
        };
        for (table, grain) in tables {
            let key = Some(&grain.key)
                .filter(|key| key.len() == 1)
                .map(|key| key[0]);
            schema.add_table((*table).clone(), grain.columns.clone(), key, None);
        }
        schema.joins = Joins::among(&schema, found);
        for (host, (_, grain)) in tables.iter().enumerate() {
            schema.add_parents(host, grain);
        }
        schema.add_metrics(&knowledge.metrics);
        schema.add_formulas();
        schema.add_fiscal_periods();
        schema.names = Names::of(&schema);
        schema
    }

    fn add_table(
        &mut self,
        table: Table,
        grains: Vec<ColumnGrain>,
        key: Option<usize>,
        host: Option<TableId>,
    ) -> TableId {
        let id = self.tables.len();
        let facts = grains
            .into_iter()
            .enumerate()
            .map(|(index, grain)| ColumnFacts {
                grain,
                formula: None,
                home: ColumnId { table: id, index },
            });
        self.tables.push(table);
        self.facts.push(TableFacts {
            columns: facts.collect(),
            key,
            host,
        });
        id
    }

    /// What a run of words from a question can name.
    pub fn meanings(&self, phrase: &str) -> Option<Meanings> {
        self.names.meanings(phrase)
    }

    pub fn stored_tables(&self) -> impl Iterator<Item = TableId> {
        (0..self.tables.len()).filter(|table| self.host(*table).is_none())
    }

    pub fn host(&self, table: TableId) -> Option<TableId> {
        self.facts[table].host
    }

    pub fn column(&self, id: ColumnId) -> &Column {
        &self.tables[id.table].columns[id.index]
    }

    fn facts(&self, id: ColumnId) -> &ColumnFacts {
        &self.facts[id.table].columns[id.index]
    }

    pub fn grain(&self, id: ColumnId) -> &ColumnGrain {
        &self.facts(id).grain
    }

    pub fn role(&self, id: ColumnId) -> Role {
        self.grain(id).role
    }

    pub fn formula(&self, id: ColumnId) -> Option<Formula> {
        self.facts(id).formula
    }

    pub fn home_of(&self, id: ColumnId) -> ColumnId {
        self.facts(id).home
    }

    fn all_columns(&self, table: TableId) -> impl Iterator<Item = ColumnId> + use<> {
        (0..self.tables[table].columns.len()).map(move |index| ColumnId { table, index })
    }

    pub fn stored_columns(&self, table: TableId) -> impl Iterator<Item = ColumnId> {
        self.all_columns(table)
            .filter(|id| self.formula(*id).is_none())
    }

    /// Those that describe the table's own rows, and not a parent's.
    pub fn columns(&self, table: TableId) -> impl Iterator<Item = ColumnId> {
        self.all_columns(table)
            .filter(|id| self.home_of(*id) == *id)
    }

    pub fn every_column(&self) -> impl Iterator<Item = ColumnId> {
        (0..self.tables.len()).flat_map(|table| self.columns(table))
    }

    /// The values of the columns that have only a few.
    pub fn category_values(&self) -> impl Iterator<Item = (ColumnId, &str)> {
        let categories = self
            .every_column()
            .filter(|id| self.role(*id) == Role::Dimension);
        categories.flat_map(|id| {
            self.grain(id)
                .values
                .iter()
                .map(move |value| (id, value.as_str()))
        })
    }

    pub fn full_name(&self, id: ColumnId) -> String {
        let table = self.host(id.table).unwrap_or(id.table);
        format!("{}.{}", self.tables[table].name, self.column(id).name)
    }

    /// For a column with a name such as `A3`, the opening words of its description.
    pub fn described_name(&self, id: ColumnId) -> Option<Vec<String>> {
        let is_code = |column: &&Column| {
            column.name.len() <= 4 && column.name.ends_with(|c: char| c.is_ascii_digit())
        };
        let description = Some(self.column(id))
            .filter(is_code)?
            .description
            .as_deref()?;
        names::title(description).map(split_name)
    }

    /// A column's name, as a person would say it.
    pub fn words(&self, id: ColumnId) -> String {
        self.described_name(id)
            .unwrap_or_else(|| split_name(&self.column(id).name))
            .join(" ")
    }

    /// The same, where that would be read as this column. A name such as `closed_at` does not end in a noun.
    pub fn wording(&self, id: ColumnId) -> String {
        let words = self.words(id);
        if words.rsplit(' ').next().is_some_and(is_glue) {
            words.replace(' ', "_")
        } else {
            words
        }
    }

    /// The same, with its table's noun where that helps to tell it from others.
    pub fn qualified_words(&self, id: ColumnId) -> String {
        let noun = self.noun(id.table);
        let words = self.wording(id);
        if stems(&words).starts_with(&stems(&noun)) {
            words
        } else {
            format!("{noun} {words}")
        }
    }

    /// What one row is called.
    pub fn noun(&self, table: TableId) -> String {
        let own = self.own_words(table);
        let title = self.tables[table]
            .description
            .as_deref()
            .and_then(names::title)
            .map(split_name);
        let words = title
            .filter(|title| title.len() <= 3)
            .or_else(|| self.key_noun(table).filter(|noun| !own.ends_with(noun)));
        let mut words = words.unwrap_or(own);
        if let Some(last) = words.last_mut() {
            *last = singular(last);
        }
        words.join(" ")
    }

    pub fn nouns(&self, table: TableId) -> String {
        plural(&self.noun(table))
    }

    /// The stems of a table's name, without its source's alias and words such as `tbl`.
    fn own_words(&self, table: TableId) -> Vec<String> {
        let mut own = stems(names::bare_name(&self.tables[table]));
        if own.iter().any(|word| !names::is_table_word(word)) {
            own.retain(|word| !names::is_table_word(word));
        }
        own
    }

    /// "order", for a table of any name whose key is `order_id`, unless that is another table.
    fn key_noun(&self, table: TableId) -> Option<Vec<String>> {
        let noun = stems(&identified_noun(&self.column(self.key(table)?).name)?.join(" "));
        (!noun.is_empty() && !self.has_table_for(&noun, table)).then_some(noun)
    }

    fn has_table_for(&self, noun: &[String], besides: TableId) -> bool {
        (0..self.tables.len())
            .any(|other| other != besides && self.own_words(other).ends_with(noun))
    }

    /// Whether the column's name has one of these words, which have spaces between them.
    pub fn is_called(&self, id: ColumnId, words: &str) -> bool {
        stems(&self.words(id))
            .iter()
            .any(|word| is_among(word, words))
    }

    /// Whether the table is named for who does `verb`, or for its doing.
    pub fn is_verb_of(&self, table: TableId, verb: &str) -> bool {
        let verb = stems(verb).concat();
        let noun = self.own_words(table).pop().unwrap_or_default();
        noun.strip_prefix(root(&verb))
            .is_some_and(|end| is_among(end, "er or ment ance"))
    }

    pub fn additivity(&self, id: ColumnId) -> Option<Additivity> {
        match self.role(id) {
            Role::Measure(additivity) => Some(additivity),
            _ => None,
        }
    }

    pub fn is_measure(&self, id: ColumnId) -> bool {
        self.additivity(id).is_some()
    }

    pub fn adds_up(&self, id: ColumnId) -> bool {
        matches!(
            self.additivity(id),
            Some(Additivity::Adds | Additivity::AtOneTime)
        )
    }

    /// Whether its rows are snapshots.
    pub fn has_stocks(&self, table: TableId) -> bool {
        self.columns(table)
            .any(|id| self.additivity(id) == Some(Additivity::AtOneTime))
    }

    /// Whether a category has numbers among its values, as one that was loaded as text may.
    pub fn holds_numbers(&self, id: ColumnId) -> bool {
        self.grain(id)
            .values
            .iter()
            .any(|value| value.trim().parse::<f64>().is_ok())
    }

    /// The one column that tells a table's rows apart.
    pub fn key(&self, table: TableId) -> Option<ColumnId> {
        self.facts[table].key.map(|index| ColumnId { table, index })
    }

    /// Whether each value of a column is one row of its table, as far as its role shows.
    pub fn names_a_row(&self, id: ColumnId) -> bool {
        self.key(id.table) == Some(id) || self.label(id.table).contains(&id)
    }

    /// The columns that a person would name a row by.
    pub fn label(&self, table: TableId) -> Vec<ColumnId> {
        // An order's `customer_name` is another thing's name, and is told by how often it repeats.
        let is_own = |id: &ColumnId| self.grain(*id).distinct * 10 >= self.tables[table].rows * 9;
        let texts = || {
            self.columns(table)
                .filter(|id| self.column(*id).is_text() && self.formula(*id).is_none())
        };
        let noun = stems(&self.noun(table));
        let called = |wanted: &str| {
            texts().find(|id| {
                let words = stems(&self.words(*id));
                [
                    &words[..],
                    words.strip_prefix(&noun[..]).unwrap_or_default(),
                ]
                .iter()
                .any(|words| words.concat() == wanted)
            })
        };
        let parts = called("firstname")
            .zip(called("lastname"))
            .map(|(first, last)| vec![first, last]);
        // A person's title is their job.
        let title = called("title").filter(|_| parts.is_none());
        let namesake = texts().find(|id| {
            Some(stems(&self.words(*id)))
                .is_some_and(|words| !words.is_empty() && noun.ends_with(&words))
        });
        let other = || {
            texts()
                .filter(is_own)
                .find(|id| self.is_called(*id, "name"))
                .or_else(|| called("description").filter(|_| texts().count() == 1))
        };
        let single = called("name").or(title).or(namesake).map(|id| vec![id]);
        single
            .or(parts)
            .or_else(|| other().map(|id| vec![id]))
            .unwrap_or_default()
    }
}
