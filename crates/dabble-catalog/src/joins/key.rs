//! A column that could be one end of a join, and what its name and values say about it.

use std::collections::HashSet;

use dabble_core::text::squeezed;
use dabble_core::{Column, DataType, Table};

use crate::words::{split, stem};
use crate::{ColumnProfile, ShapeKind, TableProfile, share};

/// Words that mark a column as a key.
const KEY_WORDS: [&str; 12] = [
    "id", "ids", "key", "ref", "code", "cd", "no", "nr", "number", "fk", "pk", "uuid",
];
/// A name that ends in one of these points at something, as in `assigned_to`.
const PREPOSITIONS: [&str; 6] = ["to", "by", "via", "of", "from", "for"];
const AMOUNT_WORDS: [&str; 10] = [
    "avg", "average", "count", "max", "min", "n", "num", "per", "sum", "total",
];
/// Words of a table's name that do not say what its rows are.
const TABLE_WORDS: [&str; 10] = [
    "all", "data", "dim", "info", "list", "master", "meta", "metadata", "table", "tbl",
];
const PROBES: usize = 40;

pub(super) struct Key<'a> {
    pub table: &'a Table,
    pub column: &'a Column,
    /// Among its table's columns.
    pub place: usize,
    pub profile: &'a ColumnProfile,
    pub values: &'a [String],
    /// The column's name without its key words.
    pub subject: Name,
    pub table_name: Name,
    pub is_named_key: bool,
    pub points: bool,
    /// Whether its name says that it is an amount, as `total_orders` does.
    pub counts: bool,
    pub role: Role,
    pub is_unique: bool,
    /// For whole numbers, the letters around their digits, if any: `order` for `ORDER-007`.
    pub numbered: Option<String>,
    /// The start that every value has, up to a separator.
    pub prefix: String,
    /// The least and the greatest of the known values, if they are numbers.
    pub range: Option<(u64, u64)>,
    forms: HashSet<String>,
    /// The forms of each of some values. Every other key is tried against them.
    probes: Vec<Vec<String>>,
}

/// How much a column looks like what identifies its table's rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Other,
    First,
    /// It is the primary key, or is called after a part of its table's name.
    Declared,
    /// It is called `id`, or after its table.
    Named,
}

/// A name as the stems of its endings, the longest first: `billing_addresses` is `billingaddress` and `address`.
#[derive(Debug, Default)]
pub(super) struct Name(Vec<String>);

impl Name {
    fn new(words: &[String]) -> Self {
        Self(
            (0..words.len())
                .map(|from| {
                    stem(&(words[from..words.len() - 1].concat() + &stem(&words[words.len() - 1])))
                })
                .collect(),
        )
    }

    pub fn whole(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    pub fn is(&self, other: &Self) -> bool {
        !self.0.is_empty() && self.whole() == other.whole()
    }

    pub fn ends_with(&self, other: &Self) -> bool {
        self.0.iter().any(|ending| ending == other.whole())
    }

    /// Whether `short` is how the name or an ending of it begins, or that with letters left out, as `dept`.
    pub fn is_shortened_to(&self, short: &str) -> bool {
        short.len() >= 3
            && self.0.iter().any(|full| {
                let mut letters = full.chars();
                full.chars().take(2).eq(short.chars().take(2))
                    && short.chars().all(|c| letters.any(|letter| letter == c))
            })
    }
}

impl<'a> Key<'a> {
    /// `own_name` is the part of the table's name that says what its rows are.
    pub fn all_of(table: &'a Table, own_name: &str, profile: &'a TableProfile) -> Vec<Self> {
        let mut table_words = split(own_name);
        if table_words
            .iter()
            .any(|word| !TABLE_WORDS.contains(&word.as_str()))
        {
            table_words.retain(|word| !TABLE_WORDS.contains(&word.as_str()));
        }
        let mut names: Vec<_> = table
            .columns
            .iter()
            .map(|column| split(&column.name))
            .collect();
        // As in `o_orderkey`, `o_custkey`, `o_total`.
        if names.len() > 2
            && names
                .iter()
                .all(|name| name.len() > 1 && name[0].len() <= 2 && name[0] == names[0][0])
        {
            names.iter_mut().for_each(|name| _ = name.remove(0));
        }
        let first = table.columns.iter().position(|column| column.name != "_id");
        let columns = table
            .columns
            .iter()
            .zip(&profile.columns)
            .zip(&profile.values)
            .zip(names)
            .enumerate();
        let keys = columns.filter(|(_, (((column, measured), values), _))| {
            could_be_key(table, column, measured, values)
        });
        keys.map(|(at, (((column, profile), values), name))| {
            let is_plural = name.last().is_some_and(|word| {
                word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us")
            });
            let counts = is_plural
                || name
                    .iter()
                    .any(|word| AMOUNT_WORDS.contains(&word.as_str()));
            let (subject, is_named_key, points) = subject(name);
            let table_name = Name::new(&table_words);
            let filled = table.rows.saturating_sub(profile.nulls + profile.blanks);
            let is_distinct = share(profile.distinct, filled) >= 0.95;
            let is_alone = is_distinct || (table.rows == 0 && Some(at) == first);
            let role = if is_named_key && table_name.is(&subject) {
                Role::Named
            } else if table.primary_key == [column.name.as_str()] && !subject.0.is_empty() {
                Role::Declared
            } else if is_named_key
                && subject.0.is_empty()
                && (table.rows == 0 || share(profile.distinct, filled) >= 0.7)
            {
                Role::Named
            } else if is_alone
                && is_named_key
                && (table_name.ends_with(&subject)
                    || (Some(at) == first && table_name.is_shortened_to(subject.whole())))
            {
                Role::Declared
            } else if is_alone && Some(at) == first {
                Role::First
            } else {
                Role::Other
            };
            let mut key = Self {
                table,
                column,
                place: at,
                profile,
                values,
                subject,
                table_name,
                is_named_key,
                points,
                counts,
                role,
                is_unique: is_alone || (table.rows == 0 && role > Role::Other),
                numbered: if column.is_moment() {
                    None
                } else {
                    numbered(values)
                },
                prefix: shared_prefix(values),
                range: None,
                forms: HashSet::new(),
                probes: Vec::new(),
            };
            key.range = key.known_range();
            let probes = values.iter().take(PROBES);
            key.probes = probes.map(|value| key.forms_of(value).collect()).collect();
            key.forms = values
                .iter()
                .flat_map(|value| key.forms_of(value))
                .collect();
            key
        })
        .collect()
    }

    /// Whether `values` holds every value of the column.
    pub fn is_known_whole(&self) -> bool {
        !self.profile.sampled
            && self.values.len() as u64 + u64::from(self.profile.blanks > 0)
                >= self.profile.distinct
    }

    /// The share of some of this column's values that are, in any spelling, among those known of `other`.
    pub fn overlap(&self, other: &Self) -> f64 {
        let is_found = |forms: &&Vec<String>| forms.iter().any(|form| other.forms.contains(form));
        share(
            self.probes.iter().filter(is_found).count() as u64,
            self.probes.len() as u64,
        )
    }

    fn known_range(&self) -> Option<(u64, u64)> {
        self.numbered.as_ref()?;
        let known = self
            .values
            .iter()
            .filter_map(|value| digits(value)?.parse().ok());
        let known = known.chain(
            [&self.profile.min, &self.profile.max]
                .into_iter()
                .filter_map(|end| end.as_u64()),
        );
        Some((known.clone().min()?, known.max()?))
    }

    fn forms_of(&self, value: &str) -> impl Iterator<Item = String> {
        let bare = value
            .trim()
            .strip_prefix(&self.prefix)
            .filter(|_| !self.prefix.is_empty());
        let number = self
            .numbered
            .as_ref()
            .and_then(|_| digits(value))
            .map(str::to_owned);
        [Some(squeezed(value)), bare.map(squeezed), number]
            .into_iter()
            .flatten()
    }
}

fn could_be_key(
    table: &Table,
    column: &Column,
    profile: &ColumnProfile,
    values: &[String],
) -> bool {
    let is_whole = |value: &String| {
        value
            .split_once('.')
            .is_none_or(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'))
    };
    let fits = if column.is_text() {
        profile.share_of(&[
            ShapeKind::Prose,
            ShapeKind::Json,
            ShapeKind::PythonLiteral,
            ShapeKind::List,
        ]) < 0.3
    } else if column.is_number() {
        values.iter().all(is_whole)
    } else {
        matches!(column.data_type, DataType::Uuid | DataType::Date)
    };
    fits && (table.rows == 0 || !values.is_empty())
}

/// What a column's name is about, whether it has a key word, and whether it points at something.
fn subject(mut words: Vec<String>) -> (Name, bool, bool) {
    let is_key_word = |word: &String| KEY_WORDS.contains(&word.as_str());
    // `customerid` and `custkey`, but not `paid` or `valid`.
    if let Some(last) = words.last_mut().filter(|last| !is_key_word(last))
        && let Some(ending) = ["id", "key", "code"]
            .into_iter()
            .find(|ending| last.ends_with(ending) && last.len() > ending.len() + 3)
    {
        last.truncate(last.len() - ending.len());
        words.push(ending.to_owned());
    }
    while words.len() > 1
        && words
            .last()
            .is_some_and(|word| word.chars().all(char::is_numeric))
    {
        words.pop();
    }
    let starts_as_key = words
        .first()
        .is_some_and(|word| ["id", "fk", "ref"].contains(&word.as_str()));
    let is_named_key = starts_as_key || words.last().is_some_and(is_key_word);
    let points = is_named_key
        || (words.len() > 1
            && words
                .last()
                .is_some_and(|word| PREPOSITIONS.contains(&word.as_str())));
    if points {
        words.retain(|word| !is_key_word(word) && !PREPOSITIONS.contains(&word.as_str()));
    }
    (Name::new(&words), is_named_key, points)
}

/// The one number in a value, without its leading zeros.
fn digits(value: &str) -> Option<&str> {
    let whole = value.split_once('.').filter(|(whole, fraction)| {
        whole.ends_with(|c: char| c.is_ascii_digit()) && fraction.bytes().all(|digit| digit == b'0')
    });
    let mut runs = whole
        .map_or(value, |(whole, _)| whole)
        .split(|c: char| !c.is_ascii_digit())
        .filter(|run| !run.is_empty());
    let run = runs.next().filter(|_| runs.next().is_none())?;
    Some(&run[run.find(|digit| digit != '0').unwrap_or(run.len() - 1)..])
}

/// The commonest letters around the numbers, if nearly all values are numbers and they have few such affixes.
fn numbered(values: &[String]) -> Option<String> {
    let mut affixes: Vec<String> = values
        .iter()
        .filter(|value| digits(value).is_some())
        .map(|value| squeezed(value).replace(char::is_numeric, ""))
        .collect();
    affixes.sort_unstable();
    let kinds: Vec<_> = affixes.chunk_by(|a, b| a == b).collect();
    let commonest = kinds.iter().max_by_key(|same| same.len())?;
    (affixes.len() * 10 >= values.len() * 9 && kinds.len() <= 3).then(|| commonest[0].clone())
}

fn shared_prefix(values: &[String]) -> String {
    let Some(first) = values
        .first()
        .map(|value| value.trim())
        .filter(|_| values.len() > 1)
    else {
        return String::new();
    };
    let mut starts = first
        .rmatch_indices(['_', '-', ':', '#', '/', '.', ' '])
        .map(|(at, _)| &first[..=at]);
    let is_shared = |start: &&str| {
        !start.contains(|c: char| c.is_ascii_digit())
            && values.iter().all(|value| value.trim().starts_with(start))
    };
    starts.find(is_shared).unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strings(values: &[&str]) -> Vec<String> {
        values.iter().map(|value| (*value).to_owned()).collect()
    }

    #[test]
    fn a_name_is_about_what_is_left_of_it() {
        let about = |name: &str| {
            let (subject, is_named_key, points) = subject(split(name));
            (subject.whole().to_owned(), is_named_key, points)
        };
        assert_eq!(about("id_author"), ("author".to_owned(), true, true));
        assert_eq!(about("authorid"), about("AuthorID2"));
        assert_eq!(about("sold_by"), ("sold".to_owned(), false, true));
        assert_eq!(about("paid"), ("paid".to_owned(), false, false));
    }

    #[test]
    fn names_match_across_plurals_glue_and_shortening() {
        let name = |text: &str| Name::new(&split(text));
        assert!(name("paymentcategories").is(&name("PaymentCategory")));
        assert!(
            name("home_teams").ends_with(&name("team")) && !name("steam").ends_with(&name("team"))
        );
        assert!(
            name("departments").is_shortened_to("dept")
                && !name("departments").is_shortened_to("part")
        );
    }

    #[test]
    fn numbers_are_seen_through_their_dress() {
        assert_eq!(
            [
                digits("C-00120"),
                digits("000"),
                digits("12.0"),
                digits("1-2")
            ],
            [Some("120"), Some("0"), Some("12"), None]
        );
        assert_eq!(
            numbered(&strings(&["C-1", " c_2", "3"])).as_deref(),
            Some("c")
        );
        assert_eq!(numbered(&strings(&["A1", "B1", "C1", "D1"])), None);
        assert_eq!(
            shared_prefix(&strings(&["cust:ab-x", "cust:cd-x"])),
            "cust:"
        );
    }
}
