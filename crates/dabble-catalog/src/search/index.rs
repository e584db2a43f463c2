//! The words of each table, and the tables that each is joined to.

use std::collections::{HashMap, HashSet};

use dabble_core::Table;

use super::cells::Cells;
use super::groups;
use crate::family::Families;
use crate::{Join, words};

pub(crate) struct Index {
    /// The dataset's tables in their order, and then its families.
    pub entries: Vec<Entry>,
    pub postings: HashMap<String, Vec<Posting>>,
    pub groups: usize,
    pub cells: Cells,
}

pub(crate) struct Entry {
    pub name: String,
    pub columns: Vec<String>,
    pub group: usize,
    /// The stems of the part of its name that is its own.
    pub title: Vec<String>,
    pub family: Option<usize>,
    pub neighbours: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Posting {
    pub entry: usize,
    pub place: Place,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Name,
    /// The source's alias, or the prefix that the table shares with its group.
    Prefix,
    Column(usize),
    Description,
    Value(usize),
}

/// Stemming is slow, and schemas repeat themselves.
#[derive(Default)]
struct Stems<'a>(HashMap<&'a str, Vec<String>>);

impl<'a> Stems<'a> {
    fn of(&mut self, text: &'a str) -> &[String] {
        self.0.entry(text).or_insert_with(|| {
            let all = words::split(text);
            let is_kept = |word: &&String| all.len() == 1 || !words::is_filler(word);
            all.iter()
                .filter(is_kept)
                .map(|word| words::stem(word))
                .collect()
        })
    }
}

impl Index {
    pub fn new<'a>(
        tables: &[Table],
        families: &Families,
        description: &str,
        joins: &[Join],
        file_name: &dyn Fn(&Table) -> Option<&'a str>,
        cells: Cells,
    ) -> Self {
        let all: Vec<_> = tables
            .iter()
            .chain(families.all.iter().map(|family| &family.table))
            .collect();
        let positions: HashMap<_, _> = all
            .iter()
            .enumerate()
            .map(|(at, table)| (table.name.as_str(), at))
            .collect();
        let glossary = words::glossary(description);
        let mut stems = Stems::default();
        let mut postings = HashMap::<String, Vec<Posting>>::new();
        let mut entries = Vec::new();
        for (entry, (table, (group, own))) in all.iter().zip(groups::assign(&all)).enumerate() {
            let family = families
                .of(&table.name)
                .map(|family| positions[family.table.name.as_str()]);
            let mut texts = vec![
                (own, Place::Name),
                (&table.name[..table.name.len() - own.len()], Place::Prefix),
            ];
            // A folder's only file gives its table the folder's name.
            texts.extend(file_name(table).map(|name| (name, Place::Name)));
            texts.extend(
                table
                    .columns
                    .iter()
                    .enumerate()
                    .map(|(at, column)| (column.name.as_str(), Place::Column(at))),
            );
            let names = table
                .columns
                .iter()
                .map(|column| column.name.as_str())
                .chain([own])
                .filter(|_| !glossary.is_empty());
            let glossed = names
                .filter_map(|name| glossary.get(&name.to_lowercase()))
                .flatten()
                .copied();
            let described = table
                .columns
                .iter()
                .map(|column| &column.description)
                .chain([&table.description])
                .flatten();
            texts.extend(
                described
                    .map(String::as_str)
                    .chain(glossed)
                    .map(|said| (said, Place::Description)),
            );
            texts.extend(
                table
                    .synonyms
                    .iter()
                    .map(|word| (word.as_str(), Place::Name)),
            );
            for (at, column) in table.columns.iter().enumerate() {
                texts.extend(
                    column
                        .synonyms
                        .iter()
                        .map(|word| (word.as_str(), Place::Column(at))),
                );
            }
            for (text, place) in texts {
                for stem in stems.of(text) {
                    match postings.get_mut(stem) {
                        Some(known) => known.push(Posting { entry, place }),
                        None => _ = postings.insert(stem.clone(), vec![Posting { entry, place }]),
                    }
                }
            }
            let columns = table
                .columns
                .iter()
                .map(|column| column.name.clone())
                .collect();
            entries.push(Entry {
                name: table.name.clone(),
                columns,
                group,
                title: stems.of(own).to_vec(),
                family,
                neighbours: Vec::new(),
            });
        }

        let declared = all.iter().flat_map(|table| {
            table
                .foreign_keys
                .iter()
                .map(|key| (&table.name, &key.table))
        });
        let known = declared.chain(
            joins
                .iter()
                .map(|join| (&join.left_table, &join.right_table)),
        );
        let mut edges: HashSet<_> = known
            .filter_map(|(a, b)| Some((*positions.get(a.as_str())?, *positions.get(b.as_str())?)))
            .collect();
        edges.extend(implied_edges(&all, &entries, &mut stems));
        for (a, b) in edges.into_iter().filter(|(a, b)| a != b) {
            entries[a].neighbours.push(b);
            entries[b].neighbours.push(a);
        }
        for entry in &mut entries {
            entry.neighbours.sort_unstable();
            entry.neighbours.dedup();
        }
        let groups = entries
            .iter()
            .map(|entry| entry.group + 1)
            .max()
            .unwrap_or(0);
        Self {
            entries,
            postings,
            groups,
            cells,
        }
    }
}

/// The joins that names alone suggest: a column such as `author_id` or `author`, and a table `authors` of its group.
fn implied_edges<'a>(
    tables: &[&'a Table],
    entries: &[Entry],
    stems: &mut Stems<'a>,
) -> Vec<(usize, usize)> {
    let titles: HashMap<_, _> = entries
        .iter()
        .enumerate()
        .map(|(at, entry)| ((entry.group, entry.title.concat()), at))
        .collect();
    let mut edges = Vec::new();
    for (at, (table, entry)) in tables
        .iter()
        .zip(entries)
        .enumerate()
        .filter(|(_, (_, entry))| entry.family.is_none())
    {
        for column in &table.columns {
            let subject = match stems.of(&column.name) {
                [subject @ .., last] if ["id", "code", "key", "ref"].contains(&last.as_str()) => {
                    subject
                }
                subject => subject,
            };
            let parent = (0..subject.len())
                .find_map(|from| titles.get(&(entry.group, subject[from..].concat())));
            edges.extend(parent.map(|parent| (at, *parent)));
        }
    }
    edges
}
