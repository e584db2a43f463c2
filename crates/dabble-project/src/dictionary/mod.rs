//! Descriptions and joins from data dictionaries: a table of the dataset, a table in Markdown, or dbt's `schema.yml`.
//!
//! Nobody wrote these for dabble, so a name that matches nothing is passed over, where `dabble.toml` would fail.

mod dbt;
mod grid;

use std::collections::HashMap;

use dabble_core::files::read_text;
use dabble_core::knowledge::JoinKey;
use dabble_core::text::count;
use dabble_core::{Error, Note, Result, Table, sql};
use dabble_sandbox::as_text;
use grid::Layout;

use crate::documents::{Found, Kind};
use crate::teach::{Lesson, describe};

/// A table with more rows is data.
const MAX_ROWS: u64 = 50_000;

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

/// The dataset's tables by the names that a dictionary may know them by: with their source's alias, and without.
struct Tables(HashMap<String, Vec<usize>>);

pub(crate) fn read_all(files: &[Found], lesson: &mut Lesson<'_>) -> Result<()> {
    let tables = Tables::of(&lesson.tables);
    for (at, table) in lesson.dataset.tables().iter().enumerate() {
        let headings: Vec<_> = table
            .columns
            .iter()
            .map(|column| column.name.clone())
            .collect();
        let is_small = table.rows <= MAX_ROWS && lesson.dataset.link(&table.name).is_none();
        let Some(layout) = Layout::of(&headings).filter(|_| is_small) else {
            continue;
        };
        let rows = lesson
            .lookup
            .rows(&format!("FROM {}", sql::ident(&table.name)))?
            .rows;
        let text = |row: &Vec<_>| {
            row.iter()
                .map(|cell| as_text(cell).unwrap_or_default())
                .collect()
        };
        let entries = layout.entries(rows.iter().map(text));
        let scope = Scope {
            tables: &tables,
            source: Some(&table.source),
            dictionary: Some(at),
        };
        if scope.fits(&entries, lesson) {
            lesson.tables[at].derived = true;
            scope.apply(&table.name, &entries, lesson)?;
        }
    }
    for file in files
        .iter()
        .filter(|file| matches!(file.kind, Kind::Markdown | Kind::Yaml) && file.is_small())
    {
        let scope = Scope {
            tables: &tables,
            source: file.source.as_deref(),
            dictionary: None,
        };
        let text = read_text(&file.path).map_err(Error::from);
        let entries = text.and_then(|text| match file.kind {
            Kind::Yaml if file.is_listed || dbt::is_schema(&text) => dbt::entries(&text),
            Kind::Yaml => Ok(Vec::new()),
            _ => {
                let is_table = |name: &str| !scope.named(name, lesson).is_empty();
                let grids = grid::in_markdown(&text, is_table).into_iter();
                Ok(grids
                    .filter(|entries| scope.fits(entries, lesson))
                    .flatten()
                    .collect())
            }
        });
        match entries {
            Ok(entries) => scope.apply(&file.name, &entries, lesson)?,
            Err(error) => lesson.notes.push(file.left_out(&error)),
        }
    }
    Ok(())
}

/// Where one dictionary's names are looked up.
struct Scope<'a> {
    tables: &'a Tables,
    /// The alias of the source that it is beside.
    source: Option<&'a str>,
    /// Its own place among the tables, if it is one.
    dictionary: Option<usize>,
}

impl Scope<'_> {
    /// A product list has names and descriptions too, but its names are no columns.
    fn fits(&self, entries: &[Entry], lesson: &Lesson<'_>) -> bool {
        let known = entries
            .iter()
            .filter(|entry| !self.places(entry, lesson).is_empty());
        let known: Vec<_> = known.collect();
        // One that says which table each column is in may be of a far larger database.
        known.iter().any(|entry| entry.table.is_some())
            || (!known.is_empty() && known.len() * 2 >= entries.len())
    }

    fn apply(&self, name: &str, entries: &[Entry], lesson: &mut Lesson<'_>) -> Result<()> {
        let mut described = 0;
        let mut joins = 0;
        for entry in entries {
            for (table, column) in self.places(entry, lesson) {
                let Some(column) = column else {
                    describe(
                        &mut lesson.tables[table].description,
                        Some(&entry.description),
                    );
                    continue;
                };
                describe(
                    &mut lesson.tables[table].columns[column].description,
                    Some(&entry.description),
                );
                described += u64::from(!entry.description.trim().is_empty());
                let parent = entry.references.clone().map(|(table, column)| Entry {
                    table: Some(table),
                    column: Some(column),
                    ..Entry::default()
                });
                if let Some(&[(parent, Some(key))]) =
                    parent.map(|parent| self.places(&parent, lesson)).as_deref()
                    && (parent, key) != (table, column)
                {
                    lesson.declare_join(
                        key_at(&lesson.tables[table], column),
                        key_at(&lesson.tables[parent], key),
                    )?;
                    joins += 1;
                }
            }
        }
        if described + joins > 0 {
            let joins = if joins > 0 {
                format!(" and {}", count(joins, "join"))
            } else {
                String::new()
            };
            let text = format!(
                "read as a data dictionary, of {}{joins}",
                count(described, "column")
            );
            lesson.notes.push(Note::new(name, text));
        }
        Ok(())
    }

    /// The tables that an entry is about, each with its column.
    fn places(&self, entry: &Entry, lesson: &Lesson<'_>) -> Vec<(usize, Option<usize>)> {
        let tables = match &entry.table {
            Some(name) => self.named(name, lesson),
            None => self.nearest((0..lesson.tables.len()).collect(), lesson),
        };
        let Some(wanted) = entry.column.as_deref().map(spelling) else {
            return tables.into_iter().map(|table| (table, None)).collect();
        };
        let place = |table: usize| {
            let mut columns = lesson.tables[table].columns.iter();
            Some((
                table,
                Some(columns.position(|column| spelling(&column.name) == wanted)?),
            ))
        };
        tables.into_iter().filter_map(place).collect()
    }

    /// `name` may be `orders`, `public.orders` or `orders.csv`.
    fn named(&self, name: &str, lesson: &Lesson<'_>) -> Vec<usize> {
        let mut spellings = std::iter::once(name).chain(name.rsplit('.')).map(spelling);
        let found = spellings.find_map(|name| self.tables.0.get(&name));
        self.nearest(found.cloned().unwrap_or_default(), lesson)
    }

    /// Those of the dictionary's own source, if it has any.
    fn nearest(&self, mut tables: Vec<usize>, lesson: &Lesson<'_>) -> Vec<usize> {
        tables.retain(|table| Some(*table) != self.dictionary);
        let is_own = |table: &usize| Some(&*lesson.tables[*table].source) == self.source;
        if tables.iter().any(is_own) {
            tables.retain(is_own);
        }
        tables
    }
}

impl Tables {
    fn of(tables: &[Table]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (at, table) in tables.iter().enumerate() {
            let name = table.name.to_lowercase();
            let own = name.strip_prefix(&format!("{}_", table.source.to_lowercase()));
            // dbt keeps its tables in `seeds`, and others in `data`.
            let in_folder = own
                .unwrap_or(&name)
                .split_once('_')
                .filter(|(folder, _)| dabble_sources::is_generic_folder(folder));
            for name in [Some(&*name), own, in_folder.map(|(_, rest)| rest)]
                .into_iter()
                .flatten()
            {
                let places = by_name.entry(spelling(name)).or_default();
                places.extend(Some(at).filter(|at| !places.contains(at)));
            }
        }
        Self(by_name)
    }
}

fn key_at(table: &Table, column: usize) -> JoinKey {
    JoinKey {
        table: table.name.clone(),
        columns: vec![table.columns[column].name.clone()],
    }
}

/// `Order Date` and `order_date` are one name.
fn spelling(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
