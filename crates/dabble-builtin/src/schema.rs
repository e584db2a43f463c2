//! The dataset as the grammar sees it: which words can name each table, column and coded value.

use std::collections::HashMap;

use dabble_core::words::split_name;
use dabble_core::{Column, DataType, Table};

use crate::words::{root, stems};

/// A table's index.
pub(crate) type TableId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ColumnId {
    pub table: TableId,
    pub index: usize,
}

/// How well words name a thing; the first is the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// The column's whole name, which holds its table's.
    Qualified,
    Whole,
    /// The name without its table's, as "name" is for `singer.singer_name`.
    Unqualified,
    /// The name's head noun, or the name without a word such as "date".
    Part,
    /// The name without "id", or another form of its words.
    Loose,
}

/// Everything that some words can name.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Meanings {
    pub tables: Vec<(TableId, Fit)>,
    pub columns: Vec<(ColumnId, Fit)>,
    /// The codes that a column's description explains in these words.
    pub codes: Vec<(ColumnId, String)>,
}

pub(crate) struct Schema {
    pub tables: Vec<Table>,
    meanings: HashMap<String, Meanings>,
}

/// Left out when names are compared.
const SMALL_WORDS: [&str; 4] = ["of", "the", "in", "and"];
/// Say what sort of table it is, not what it holds.
const TABLE_WORDS: [&str; 9] = [
    "data", "list", "info", "table", "tbl", "dim", "fact", "ref", "export",
];
/// Say what sort of value a column holds, not of what.
const UNIT_WORDS: [&str; 12] = [
    "name", "address", "number", "count", "date", "year", "at", "on", "code", "is", "ha", "flag",
];

impl Schema {
    pub fn new(tables: Vec<Table>) -> Self {
        let mut schema = Self {
            tables: Vec::new(),
            meanings: HashMap::new(),
        };
        for (id, table) in tables.iter().enumerate() {
            let own = schema.add_table(id, table);
            for (index, column) in table.columns.iter().enumerate() {
                schema.add_column(ColumnId { table: id, index }, column, &own);
            }
        }
        Self { tables, ..schema }
    }

    /// Returns the stems of its name, without its source's alias.
    fn add_table(&mut self, id: TableId, table: &Table) -> Vec<String> {
        let bare = bare_name(table);
        let mut own = significant(bare);
        let mut names = vec![
            (significant(&table.name), Fit::Whole),
            (own.clone(), Fit::Whole),
        ];
        if own.iter().any(|word| !is_table_word(word)) {
            own.retain(|word| !is_table_word(word));
        }
        names.push((own.clone(), Fit::Whole));
        names.extend(
            table
                .description
                .as_deref()
                .and_then(title)
                .map(|title| (title, Fit::Whole)),
        );
        names.extend(heads(bare, &own).into_iter().map(|head| (head, Fit::Part)));
        for (words, fit) in names {
            self.meanings
                .entry(words.concat())
                .or_default()
                .tables
                .push((id, fit));
        }
        self.meanings
            .entry(rooted(&own))
            .or_default()
            .tables
            .push((id, Fit::Loose));
        own
    }

    fn add_column(&mut self, id: ColumnId, column: &Column, table: &[String]) {
        let description = column.description.as_deref().unwrap_or_default();
        let spellings = [
            Some((column.name.as_str(), significant(&column.name))),
            title(description).map(|title| ("", title)),
        ];
        for (name, mut words) in spellings.into_iter().flatten() {
            if let [_, .., last] = &mut words[..]
                && last == "no"
            {
                *last = "number".to_owned();
            }
            let whole = words.concat();
            let prefix = table.concat();
            let bare = whole
                .strip_prefix(&prefix)
                .filter(|bare| bare.len() > 1)
                .map(str::to_owned);
            let mut keys = vec![(
                whole.clone(),
                if bare.is_some() {
                    Fit::Qualified
                } else {
                    Fit::Whole
                },
            )];
            // In any order, "number of flights" would be the column flight_number.
            if bare.is_none() && words.last().is_none_or(|last| last != "number") {
                keys.push((unordered(&words), keys[0].1));
            }
            keys.extend(bare.map(|bare| (bare, Fit::Unqualified)));
            keys.extend(
                ((whole == prefix || table.last() == Some(&whole)) && column.is_text())
                    .then(|| ("name".to_owned(), Fit::Part)),
            );
            keys.extend(
                heads(name, &words)
                    .iter()
                    .map(|head| (head.concat(), Fit::Part)),
            );
            for (dropped, word) in words.iter().enumerate().filter(|_| words.len() > 1) {
                let fit = if UNIT_WORDS.contains(&&**word) {
                    Some(Fit::Part)
                } else {
                    (word == "id").then_some(Fit::Loose)
                };
                let rest = [&words[..dropped], &words[dropped + 1..]].concat();
                keys.extend(
                    fit.into_iter()
                        .flat_map(|fit| [(rest.concat(), fit), (rooted(&rest), Fit::Loose)]),
                );
            }
            keys.push((rooted(&words), Fit::Loose));
            for (key, fit) in keys {
                self.meanings
                    .entry(key)
                    .or_default()
                    .columns
                    .push((id, fit));
            }
        }
        for (code, meaning) in codes(description) {
            self.meanings
                .entry(significant(meaning).concat())
                .or_default()
                .codes
                .push((id, code.to_owned()));
        }
    }

    /// What a run of words from a question can name.
    pub fn meanings(&self, phrase: &str) -> Option<Meanings> {
        let words = significant(phrase);
        let mut all = Meanings::default();
        let may_reorder = !stems(phrase)
            .iter()
            .any(|word| word == "in" || word == "and");
        let keys = [
            Some(words.concat()),
            may_reorder.then(|| unordered(&words)),
            may_reorder.then(|| rooted(&words)),
        ];
        for found in keys
            .iter()
            .flatten()
            .filter_map(|key| self.meanings.get(key))
        {
            all.tables.extend(&found.tables);
            all.columns.extend(&found.columns);
            all.codes.extend(found.codes.iter().cloned());
        }
        all.tables.sort();
        all.tables.dedup_by_key(|(table, _)| *table);
        all.columns.sort();
        all.columns.dedup_by_key(|(column, _)| *column);
        (!words.is_empty() && all != Meanings::default()).then_some(all)
    }

    pub fn column(&self, id: ColumnId) -> &Column {
        &self.tables[id.table].columns[id.index]
    }

    pub fn columns(&self, table: TableId) -> impl Iterator<Item = ColumnId> + use<> {
        (0..self.tables[table].columns.len()).map(move |index| ColumnId { table, index })
    }

    /// For a column with a name such as `A3`, one made from its description.
    pub fn plain_name(&self, id: ColumnId) -> Option<String> {
        let column = Some(self.column(id)).filter(|column| {
            column.name.len() <= 4 && column.name.ends_with(|c: char| c.is_ascii_digit())
        })?;
        let opening = column
            .description
            .as_deref()
            .filter(|text| title(text).is_some())?
            .split(['.', ';', ':', '('])
            .next()?;
        Some(split_name(opening).join("_"))
            .filter(|name| self.tables[id.table].column(name).is_none())
    }

    pub fn full_name(&self, id: ColumnId) -> String {
        format!("{}.{}", self.tables[id.table].name, self.column(id).name)
    }

    /// Whether the column's name has one of these words.
    pub fn is_called(&self, id: ColumnId, words: &[&str]) -> bool {
        stems(&self.column(id).name)
            .iter()
            .any(|word| words.contains(&word.as_str()))
    }

    /// Whether the table is named for who does `verb`, or for its doing.
    pub fn is_verb_of(&self, table: TableId, verb: &str) -> bool {
        let verb = stems(verb).concat();
        let nouns = stems(&self.tables[table].name);
        let noun = nouns.iter().rfind(|word| !is_table_word(word));
        noun.and_then(|noun| noun.strip_prefix(root(&verb)))
            .is_some_and(|end| ["er", "or", "ment", "ance"].contains(&end))
    }

    pub fn is_identifier(&self, id: ColumnId) -> bool {
        self.is_called(id, &["id"]) || self.key(id.table) == Some(id)
    }

    /// A number that can be added up or compared.
    pub fn is_measure(&self, id: ColumnId) -> bool {
        self.column(id).is_number() && !self.is_identifier(id)
    }

    /// Says yes or no, going by its type and name. A text column may, too.
    pub fn is_flag(&self, id: ColumnId) -> bool {
        let column = self.column(id);
        column.data_type == DataType::Boolean
            || (column.is_integer() && self.is_called(id, &["is", "ha"]))
    }

    /// Holds dates, as opposed to plain years or other numbers.
    pub fn is_date(&self, id: ColumnId) -> bool {
        let column = self.column(id);
        column.is_moment()
            || (column.is_text()
                && self.is_called(id, &["date", "time", "timestamp", "at", "since"]))
    }

    /// The one column that tells a table's rows apart, as far as keys and names show.
    pub fn key(&self, table: TableId) -> Option<ColumnId> {
        match &self.tables[table].primary_key[..] {
            [name] => self
                .columns(table)
                .find(|id| self.column(*id).name == *name),
            [] => self.own_column(table, "id"),
            _ => None,
        }
    }

    /// The columns that a person would name a row by.
    pub fn label(&self, table: TableId) -> Vec<ColumnId> {
        let is_text = |id: &ColumnId| self.column(*id).is_text();
        let named = |noun| self.own_column(table, noun).filter(is_text);
        let namesake = self.columns(table).filter(is_text).find(|id| {
            let meanings = self.meanings(&self.column(*id).name).unwrap_or_default();
            meanings
                .tables
                .iter()
                .any(|(named, fit)| *named == table && *fit <= Fit::Part)
        });
        let parts = named("first name")
            .zip(named("last name"))
            .map(|(first, last)| vec![first, last]);
        // A person's title is their job.
        let title = named("title").filter(|_| parts.is_none());
        named("name")
            .or(title)
            .or(namesake)
            .map(|column| vec![column])
            .or(parts)
            .unwrap_or_default()
    }

    fn own_column(&self, table: TableId, phrase: &str) -> Option<ColumnId> {
        let found = self
            .meanings(phrase)?
            .columns
            .into_iter()
            .filter(|(id, fit)| id.table == table && *fit <= Fit::Unqualified);
        found.min_by_key(|(_, fit)| *fit).map(|(id, _)| id)
    }
}

/// A table's name without its source's alias.
pub(crate) fn bare_name(table: &Table) -> &str {
    table
        .name
        .strip_prefix(&format!("{}_", table.source.to_lowercase()))
        .unwrap_or(&table.name)
}

fn is_table_word(word: &str) -> bool {
    TABLE_WORDS.contains(&word) || word.bytes().all(|byte| byte.is_ascii_digit())
}

fn significant(name: &str) -> Vec<String> {
    stems(name)
        .into_iter()
        .filter(|word| !SMALL_WORDS.contains(&&**word))
        .collect()
}

fn unordered(words: &[String]) -> String {
    let mut sorted = words.to_vec();
    sorted.sort();
    format!("any order {}", sorted.join(" "))
}

fn rooted(words: &[String]) -> String {
    let mut roots: Vec<_> = words.iter().map(|word| root(word)).collect();
    let end = roots.len() - usize::from(roots.last() == Some(&"number"));
    roots[..end].sort_unstable();
    // Where "number" stands decides what it means.
    format!(
        "any form {}{}",
        roots.join(" "),
        if end < roots.len() { "." } else { "" }
    )
}

/// The shorter names that keep the head noun: "area" of `surface_area`, "level" of `level_of_membership`.
fn heads(name: &str, words: &[String]) -> Vec<Vec<String>> {
    let all = stems(name);
    match all.iter().position(|word| SMALL_WORDS.contains(&&**word)) {
        Some(at) => vec![all[..at].to_vec()],
        None => (1..words.len())
            .map(|start| words[start..].to_vec())
            .collect(),
    }
}

/// A description's first sentence, if it is short enough to be a name.
fn title(description: &str) -> Option<Vec<String>> {
    Some(significant(description.split(['.', ';', ':', '(']).next()?))
        .filter(|words| (1..=5).contains(&words.len()))
}

/// The pairs of `A = repaid; B = defaulted, in debt`.
fn codes(description: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = description
        .split([';', '.'])
        .filter_map(|part| part.split_once(" = "));
    pairs.flat_map(|(code, meanings)| {
        meanings
            .split(',')
            .map(move |meaning| (code.trim(), meaning))
    })
}
