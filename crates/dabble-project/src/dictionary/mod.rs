//! Descriptions and joins from data dictionaries: a table of the dataset, a table in Markdown, or dbt's `schema.yml`.
//!
//! Nobody wrote these for dabble, so a name that matches nothing is passed over, where `dabble.toml` would fail.

mod dbt;
mod grid;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use dabble_core::files::read_text;
use dabble_core::knowledge::JoinKey;
use dabble_core::text::{count, some_of, squeezed};
use dabble_core::words::{is_among, split_name};
use dabble_core::{Affects, Error, ErrorKind, Note, Result, Table, sql};
use dabble_sandbox::as_text;
use grid::Layout;

use crate::annotations::{Annotations, describe};
use crate::documents::{Found, Kind};

/// A table with more rows is data.
const MAX_ROWS: u64 = 50_000;
const DICTIONARY_WORDS: &str = "dictionary dict schema columns fields variables metadata glossary codebook readme legend definitions";

/// What a dictionary says of a column, or of a whole table.
#[derive(Debug, Default, PartialEq)]
struct Entry {
    /// `None` where it is of any table that has the column.
    table: Option<String>,
    column: Option<String>,
    description: String,
    /// The table that it refers to, and the column there.
    references: Option<(String, String)>,
}

/// The places of the dataset's tables and columns, by the [`spelling`] of each name that a dictionary may use.
#[derive(Default)]
struct Names {
    /// With their source's alias, and without.
    tables: HashMap<String, Vec<usize>>,
    /// By their last words alone, as a sheet is known in its workbook.
    table_endings: HashMap<String, Vec<usize>>,
    columns: HashMap<String, Vec<(usize, usize)>>,
}

pub(crate) fn read_all(files: &[Found], annotations: &mut Annotations<'_>) -> Result<()> {
    let dataset = annotations.dataset;
    // Most datasets have no dictionary, and a wide one has many names.
    let tables = LazyCell::new(|| Names::of(&[dataset.tables(), dataset.remote_tables()].concat()));
    for (at, table) in annotations.dataset.tables().iter().enumerate() {
        let headings: Vec<_> = table
            .columns
            .iter()
            .map(|column| column.name.clone())
            .collect();
        let is_small = table.rows <= MAX_ROWS && annotations.dataset.link(&table.name).is_none();
        let is_called_so = split_name(&table.name)
            .iter()
            .any(|word| is_among(word, DICTIONARY_WORDS));
        let Some(layout) =
            Layout::of(&headings).filter(|layout| is_small && (is_called_so || layout.is_clear))
        else {
            continue;
        };
        let Some(rows) = tolerated(
            annotations
                .lookup
                .rows(&format!("FROM {}", sql::ident(&table.name))),
            &table.name,
            annotations,
        )?
        else {
            continue;
        };
        let text = |row: &Vec<_>| {
            row.iter()
                .map(|cell| as_text(cell).unwrap_or_default())
                .collect()
        };
        let entries = layout.entries(rows.rows.iter().map(text));
        let scope = Scope {
            names: &tables,
            source: Some(&table.source),
            dictionary: Some(at),
        };
        if scope.fits(&entries, annotations) {
            annotations.tables[at].derived = true;
            scope.apply(&table.name, &entries, annotations)?;
        }
    }
    for file in files
        .iter()
        .filter(|file| matches!(file.kind, Kind::Markdown | Kind::Yaml) && file.is_small())
    {
        let scope = Scope {
            names: &tables,
            source: file.source.as_deref(),
            dictionary: None,
        };
        let text = read_text(&file.path).map_err(Error::from);
        let entries = text.and_then(|text| match file.kind {
            Kind::Yaml if file.is_listed || dbt::is_schema(&text) => dbt::entries(&text),
            Kind::Yaml => Ok(Vec::new()),
            _ => {
                let is_table = |name: &str| !scope.named(name, annotations).is_empty();
                let grids = grid::in_markdown(&text, is_table).into_iter();
                Ok(grids
                    .filter(|entries| scope.fits(entries, annotations))
                    .flatten()
                    .collect())
            }
        });
        match entries {
            Ok(entries) => scope.apply(&file.name, &entries, annotations)?,
            Err(error) => annotations.notes.push(file.left_out(&error)),
        }
    }
    Ok(())
}

/// A dictionary is only a help, so a query on it that fails is a warning, and the data still loads.
fn tolerated<T>(
    result: Result<T>,
    name: &str,
    annotations: &mut Annotations<'_>,
) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind != ErrorKind::Cancelled => {
            annotations.notes.push(Note::warning(
                name,
                format!("a part of it is not used: {error}"),
                Affects::Table,
            ));
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// Where one dictionary's names are looked up.
struct Scope<'a> {
    names: &'a Names,
    /// The alias of the source that it is beside.
    source: Option<&'a str>,
    /// Its own place among the tables, if it is one.
    dictionary: Option<usize>,
}

impl Scope<'_> {
    /// A product list has names and descriptions too, but its names are no columns. A log of changes names columns, but
    /// again and again.
    fn fits(&self, entries: &[Entry], annotations: &Annotations<'_>) -> bool {
        let known: Vec<_> = entries
            .iter()
            .filter(|entry| !self.places(entry, annotations).is_empty())
            .collect();
        let distinct: HashSet<_> = known
            .iter()
            .map(|entry| (&entry.table, &entry.column))
            .collect();
        // One that says which table each column is in may be of a far larger database.
        let is_about_the_data =
            known.iter().any(|entry| entry.table.is_some()) || known.len() * 2 >= entries.len();
        !known.is_empty() && is_about_the_data && distinct.len() * 4 >= known.len() * 3
    }

    fn apply(
        &self,
        name: &str,
        entries: &[Entry],
        annotations: &mut Annotations<'_>,
    ) -> Result<()> {
        let mut described = 0;
        let mut joins = 0;
        for entry in entries {
            for (table, column) in self.places(entry, annotations) {
                let Some(column) = column else {
                    describe(
                        &mut annotations.tables[table].description,
                        Some(&entry.description),
                    );
                    continue;
                };
                describe(
                    &mut annotations.tables[table].columns[column].description,
                    Some(&entry.description),
                );
                described += u64::from(!entry.description.trim().is_empty());
                let parent = entry.references.clone().map(|(table, column)| Entry {
                    table: Some(table),
                    column: Some(column),
                    ..Entry::default()
                });
                if let Some(&[(parent, Some(key))]) = parent
                    .map(|parent| self.places(&parent, annotations))
                    .as_deref()
                    && (parent, key) != (table, column)
                {
                    let declared = annotations.declare_join(
                        key_at(&annotations.tables[table], column),
                        key_at(&annotations.tables[parent], key),
                    );
                    joins += u64::from(tolerated(declared, name, annotations)?.is_some());
                }
            }
        }
        if described + joins > 0 {
            let joins = if joins > 0 {
                format!(" and {}", count(joins, "join"))
            } else {
                String::new()
            };
            let unknown = entries
                .iter()
                .filter(|entry| self.places(entry, annotations).is_empty());
            let unknown = unknown.map(|entry| {
                Vec::from_iter(entry.table.iter().chain(&entry.column).cloned()).join(".")
            });
            let unknown =
                Some(some_of(&unknown.collect::<Vec<_>>(), 5)).filter(|all| !all.is_empty());
            let unknown = unknown
                .map(|all| format!("; the data has no {all}"))
                .unwrap_or_default();
            let text = format!(
                "read as a data dictionary, of {}{joins}{unknown}",
                count(described, "column")
            );
            annotations.notes.push(Note::new(name, text));
        }
        Ok(())
    }

    /// The tables that an entry is about, each with its column.
    fn places(&self, entry: &Entry, annotations: &Annotations<'_>) -> Vec<(usize, Option<usize>)> {
        let named = entry
            .table
            .as_ref()
            .map(|name| self.named(name, annotations));
        let Some(column) = &entry.column else {
            return named
                .into_iter()
                .flatten()
                .map(|table| (table, None))
                .collect();
        };
        let holders = self
            .names
            .columns
            .get(&squeezed(column))
            .map_or(&[][..], Vec::as_slice);
        let tables = named.unwrap_or_else(|| {
            self.nearest(
                holders.iter().map(|(table, _)| *table).collect(),
                annotations,
            )
        });
        let places = holders.iter().filter(|(table, _)| tables.contains(table));
        places
            .map(|&(table, column)| (table, Some(column)))
            .collect()
    }

    /// `name` may be `orders`, `public.orders` or `orders.csv`.
    fn named(&self, name: &str, annotations: &Annotations<'_>) -> Vec<usize> {
        let spellings = || std::iter::once(name).chain(name.rsplit('.')).map(squeezed);
        let find = |known: &HashMap<String, Vec<usize>>| {
            let found = spellings().find_map(|name| known.get(&name));
            Some(self.nearest(found?.clone(), annotations))
        };
        let by_ending = || find(&self.names.table_endings).filter(|tables| tables.len() == 1);
        find(&self.names.tables)
            .or_else(by_ending)
            .unwrap_or_default()
    }

    /// Those of the dictionary's own source, if it has any.
    fn nearest(&self, mut tables: Vec<usize>, annotations: &Annotations<'_>) -> Vec<usize> {
        tables.retain(|table| Some(*table) != self.dictionary);
        let is_own = |table: &usize| Some(&*annotations.tables[*table].source) == self.source;
        if tables.iter().any(is_own) {
            tables.retain(is_own);
        }
        tables
    }
}

impl Names {
    fn of(tables: &[Table]) -> Self {
        let mut names = Self::default();
        for (at, table) in tables.iter().enumerate() {
            let name = table.name.to_lowercase();
            let own = name.strip_prefix(&format!("{}_", table.source.to_lowercase()));
            for name in own.into_iter().chain([&*name]) {
                names.tables.entry(squeezed(name)).or_default().push(at);
            }
            for (start, _) in name.match_indices('_') {
                names
                    .table_endings
                    .entry(squeezed(&name[start..]))
                    .or_default()
                    .push(at);
            }
            for (index, column) in table.columns.iter().enumerate() {
                names
                    .columns
                    .entry(squeezed(&column.name))
                    .or_default()
                    .push((at, index));
            }
        }
        names
    }
}

fn key_at(table: &Table, column: usize) -> JoinKey {
    JoinKey {
        table: table.name.clone(),
        columns: vec![table.columns[column].name.clone()],
    }
}
