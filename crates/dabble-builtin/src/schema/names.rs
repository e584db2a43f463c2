//! Which words can name each table, column, event and coded value.

use std::collections::HashMap;

use dabble_core::Table;

use super::{ColumnId, Formula, Schema, TableId};
use crate::vocabulary::synonyms;
use crate::words::{is_among, root, stems};

/// How well words name a thing; the first is the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// The column's whole name, which holds its table's.
    Qualified,
    Whole,
    /// The name without its table's, as "name" is for `singer.singer_name`.
    Unqualified,
    /// The name's head noun, or the name without a word such as "amount".
    Part,
    Synonym,
    /// The name without "id", or another form of its words.
    Loose,
}

/// Everything that some words can name.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Meanings {
    pub tables: Vec<(TableId, Fit)>,
    pub columns: Vec<(ColumnId, Fit)>,
    /// The dates of what the words say happened: `hire_date`, for "hired" and "hires".
    pub events: Vec<ColumnId>,
    /// The codes that a column's description explains in these words.
    pub codes: Vec<(ColumnId, String)>,
}

#[derive(Default)]
pub(super) struct Names {
    by_key: HashMap<String, Meanings>,
    /// A metric is the one thing that its name means, whatever the columns are called.
    metrics: HashMap<String, ColumnId>,
}

/// Left out when names are compared.
const SMALL_WORDS: &str = "of the in and";
/// Say what sort of table it is, not what it holds.
const TABLE_WORDS: &str = "data list info table tbl dim fact ref export";
/// Say what sort of value a column holds, not of what.
const KIND_WORDS: &str = "name address number count year code is ha flag amount fee cost score";
const TIME_UNITS: &str = "second sec minute min hour hr day";
const OTHER_UNITS: &str = "kg km cm lb cent usd eur gbp percent";
/// The usual codes, in a column that is called so.
const SEXES: [(&str, &str); 2] = [("F", "female"), ("M", "male")];
const DATE_WORDS: &str = "date at on time timestamp ts dt";

impl Names {
    pub fn of(schema: &Schema) -> Self {
        let mut names = Self::default();
        for table in 0..schema.tables.len() {
            names.add_table(schema, table);
            for id in schema.columns(table) {
                names.add_column(schema, id);
            }
        }
        names.add_money(schema);
        names
    }

    fn entry(&mut self, key: String) -> &mut Meanings {
        self.by_key.entry(key).or_default()
    }

    fn add_table(&mut self, schema: &Schema, id: TableId) {
        let table = &schema.tables[id];
        let own = significant(&schema.own_words(id).join(" "));
        let fit = if schema.is_named_for_parent(id) {
            Fit::Part
        } else {
            Fit::Whole
        };
        let mut names = vec![
            (significant(&table.name), fit),
            (significant(bare_name(table)), fit),
            (own.clone(), fit),
        ];
        names.extend(
            table
                .description
                .as_deref()
                .and_then(title)
                .map(|title| (significant(title), Fit::Whole)),
        );
        names.extend(
            table
                .synonyms
                .iter()
                .map(|word| (significant(word), Fit::Whole)),
        );
        names.extend(schema.key_noun(id).map(|noun| (noun, Fit::Whole)));
        names.extend(
            heads(bare_name(table), &own)
                .into_iter()
                .map(|head| (head, Fit::Part)),
        );
        // A purchase order is a PO.
        let initials = own
            .iter()
            .filter_map(|word| word.chars().next())
            .collect::<String>();
        names.extend((own.len() > 1).then_some((vec![initials], Fit::Synonym)));
        for (words, fit) in names {
            self.entry(words.concat()).tables.push((id, fit));
        }
        self.entry(rooted(&own)).tables.push((id, Fit::Loose));
    }

    fn add_column(&mut self, schema: &Schema, id: ColumnId) {
        let column = schema.column(id);
        let synonyms = column.synonyms.iter().map(String::as_str);
        if matches!(
            schema.formula(id),
            Some(Formula::Metric(_) | Formula::Fiscal { .. })
        ) {
            for key in synonyms
                .chain([&*column.name])
                .map(|name| significant(name).concat())
            {
                self.metrics
                    .extend(schema.metric(id).map(|_| (key.clone(), id)));
                self.entry(key).columns.push((id, Fit::Whole));
            }
            return;
        }
        let description = column.description.as_deref().unwrap_or_default();
        for name in synonyms.chain([&*column.name]).chain(title(description)) {
            for (key, fit) in keys(schema, id, name) {
                self.entry(key).columns.push((id, fit));
            }
            let mut event = significant(name);
            event.retain(|word| !is_among(word, DATE_WORDS));
            if schema.is_date(id) && !event.is_empty() {
                self.entry(rooted(&event)).events.push(id);
            }
        }
        let sexes = SEXES.into_iter().filter(|(code, _)| {
            schema.is_called(id, "gender sex")
                && schema.grain(id).values.iter().any(|value| value == code)
        });
        for (code, meaning) in codes(description).chain(sexes) {
            self.entry(significant(meaning).concat())
                .codes
                .push((id, code.to_owned()));
        }
    }

    /// "revenue" and its kin, where no column is called so.
    fn add_money(&mut self, schema: &Schema) {
        let money = (0..schema.tables.len()).flat_map(|table| schema.money(table));
        let all = money.flat_map(|id| {
            schema
                .money_words(id)
                .split(' ')
                .map(move |word| (word, id))
        });
        let is_stored =
            |id: &ColumnId| schema.formula(*id).is_none() || schema.metric(*id).is_some();
        let is_taken = |word: &str| {
            self.by_key.get(word).is_some_and(|known| {
                known
                    .columns
                    .iter()
                    .any(|(id, fit)| *fit <= Fit::Part && is_stored(id))
            })
        };
        for (word, id) in all.filter(|(word, _)| !is_taken(word)).collect::<Vec<_>>() {
            self.entry(word.to_owned()).columns.push((id, Fit::Synonym));
        }
    }

    pub fn meanings(&self, phrase: &str) -> Option<Meanings> {
        self.own_meanings(phrase).or_else(|| {
            let [word] = &stems(phrase)[..] else {
                return None;
            };
            let mut all = Meanings::default();
            for other in synonyms(|known| root(known) == root(word))
                .filter_map(|other| self.own_meanings(other))
            {
                let is_close = |fit: Fit| (fit <= Fit::Part).then_some(Fit::Synonym);
                all.add(&Meanings {
                    tables: other
                        .tables
                        .iter()
                        .filter_map(|(id, fit)| Some((*id, is_close(*fit)?)))
                        .collect(),
                    columns: other
                        .columns
                        .iter()
                        .filter_map(|(id, fit)| Some((*id, is_close(*fit)?)))
                        .collect(),
                    ..other
                });
            }
            (all != Meanings::default()).then_some(all)
        })
    }

    fn own_meanings(&self, phrase: &str) -> Option<Meanings> {
        let words = significant(phrase);
        let may_reorder = !stems(phrase)
            .iter()
            .rev()
            .skip(1)
            .any(|word| word == "in" || word == "and");
        let keys = [
            Some(words.concat()),
            may_reorder.then(|| unordered(&words)),
            may_reorder.then(|| rooted(&words)),
        ];
        let mut all = Meanings::default();
        for found in keys.iter().flatten().filter_map(|key| self.by_key.get(key)) {
            all.add(found);
        }
        if let Some(metric) = self.metrics.get(&words.concat()) {
            all = Meanings {
                tables: all.tables,
                columns: vec![(*metric, Fit::Whole)],
                ..Meanings::default()
            };
            all.tables.retain(|(_, fit)| *fit == Fit::Whole);
        }
        (!words.is_empty() && all != Meanings::default()).then_some(all)
    }
}

impl Meanings {
    /// Keeps the best fit of each thing.
    fn add(&mut self, other: &Self) {
        self.tables.extend(&other.tables);
        self.tables.sort();
        self.tables.dedup_by_key(|(table, _)| *table);
        self.columns.extend(&other.columns);
        self.columns.sort();
        self.columns.dedup_by_key(|(column, _)| *column);
        self.events.extend(&other.events);
        self.events.sort();
        self.events.dedup();
        self.codes.extend(other.codes.iter().cloned());
    }

    pub fn is_exact(&self) -> bool {
        self.tables.iter().any(|(_, fit)| *fit == Fit::Whole)
            || self.columns.iter().any(|(_, fit)| *fit <= Fit::Unqualified)
    }

    pub fn has_column(&self, id: ColumnId) -> bool {
        self.columns.iter().any(|(column, _)| *column == id)
    }
}

/// The keys under which a column is found by one of its names.
fn keys(schema: &Schema, id: ColumnId, name: &str) -> Vec<(String, Fit)> {
    match schema.formula(id) {
        Some(Formula::Days { from, to }) => {
            let between = format!(
                "days between {} and {}",
                schema.words(from),
                schema.words(to)
            );
            return vec![
                (significant(name).concat(), Fit::Whole),
                (significant(&between).concat(), Fit::Whole),
            ];
        }
        Some(Formula::Sale { .. }) if name == "revenue" => return Vec::new(),
        Some(Formula::Sale { .. }) => return vec![(significant(name).concat(), Fit::Whole)],
        _ => {}
    }
    let mut words = significant(name);
    if let [_, .., last] = &mut words[..]
        && last == "no"
    {
        *last = "number".to_owned();
    }
    let whole = words.concat();
    let table = significant(&schema.own_words(id.table).join(" "));
    let bare = whole
        .strip_prefix(&table.concat())
        .filter(|bare| bare.len() > 1);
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
        keys.push((unordered(&words), Fit::Whole));
    }
    keys.extend(bare.map(|bare| (bare.to_owned(), Fit::Unqualified)));
    if (whole == table.concat() || table.last() == Some(&whole)) && schema.column(id).is_text() {
        keys.push(("name".to_owned(), Fit::Part));
    }
    // A quantity per unit is "quantity" only where no column is called just that.
    let is_rate = words.iter().any(|word| word == "per");
    for head in heads(name, &words) {
        keys.push((head.concat(), if is_rate { Fit::Loose } else { Fit::Part }));
        // "rated" is about a performance rating.
        keys.extend(
            head.last()
                .filter(|last| last.ends_with("ing"))
                .map(|_| (rooted(&head), Fit::Loose)),
        );
    }
    for (dropped, word) in words.iter().enumerate().filter(|_| words.len() > 1) {
        let rest = [&words[..dropped], &words[dropped + 1..]].concat();
        let is_unit = dropped > 0 && (is_among(word, TIME_UNITS) || is_among(word, OTHER_UNITS));
        // A unit cost is no number of units.
        if is_unit || (is_among(word, KIND_WORDS) && rest != ["unit"]) {
            keys.extend([(rest.concat(), Fit::Part), (rooted(&rest), Fit::Loose)]);
        } else if word == "id" {
            keys.extend([(rest.concat(), Fit::Loose), (rooted(&rest), Fit::Loose)]);
        }
        if is_unit && is_among(word, TIME_UNITS) {
            keys.push((rest.concat() + "time", Fit::Part));
        }
    }
    // "hours" are the hours worked.
    if let [noun, done] = &words[..]
        && done.ends_with("ed")
        && is_among(noun, TIME_UNITS)
    {
        keys.push((noun.clone(), Fit::Part));
    }
    // "units sold" is the quantity, and "units rejected" the quantity rejected.
    if words.len() > 1 && words[0] == "quantity" {
        keys.push((format!("unit{}", words[1..].concat()), Fit::Part));
    }
    keys.push((rooted(&words), Fit::Loose));
    keys
}

/// A table's name without its source's alias.
pub(super) fn bare_name(table: &Table) -> &str {
    table
        .name
        .strip_prefix(&format!("{}_", table.source.to_lowercase()))
        .unwrap_or(&table.name)
}

pub(super) fn is_table_word(word: &str) -> bool {
    is_among(word, TABLE_WORDS) || word.bytes().all(|byte| byte.is_ascii_digit())
}

fn significant(name: &str) -> Vec<String> {
    stems(name)
        .into_iter()
        .filter(|word| !is_among(word, SMALL_WORDS))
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
    let tails = (1..words.len()).map(|start| words[start..].to_vec());
    // A price per seat is a price, and no number of seats.
    match all
        .iter()
        .position(|word| is_among(word, SMALL_WORDS) || word == "per")
    {
        Some(at) if !all.last().is_some_and(|last| is_among(last, DATE_WORDS)) => {
            vec![all[..at].to_vec()]
        }
        _ => tails.collect(),
    }
}

/// A description's first sentence, if it is short enough to be a name.
pub(super) fn title(description: &str) -> Option<&str> {
    description
        .split(['.', ';', ':', '('])
        .next()
        .filter(|opening| (1..=5).contains(&significant(opening).len()))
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
