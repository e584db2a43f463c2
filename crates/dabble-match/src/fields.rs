//! What a column says of the thing that a record is about, going by its name and its type.

use dabble_core::words::{is_among, split_name};
use dabble_core::{Column, DataType};
use rustc_hash::FxHashSet;

/// A comparison has room for the levels of this many.
pub const MAX_COLUMNS: usize = 20;
/// All the columns of the name are compared as one, since its parts move between them.
pub(crate) const NAME_SLOT: usize = 0;

/// Text of more bytes than this is prose.
const LONGEST_NAME: usize = 150;
/// An unnamed column is the name if it has this many times the values of the named ones, and one for so many rows.
const MORE_VARIED: usize = 3;
const MIN_VARIETY: usize = 6;

const NAMES: &str = "name names fullname firstname lastname fname lname surname forename givenname \
    familyname title label \
    company organization organisation business vorname nachname titel firma nom prenom nombre \
    apellido titulo nome cognome naam";
/// As a whole header, these are names too.
const NAMED_THINGS: &str = "first last given family middle product item customer client person \
    contact supplier movie film book song track";
/// What tells the variants of one product or work apart.
const VARIANTS: &str = "brand model size colour color variant edition capacity flavour flavor";
/// Before `name` or `title`, these make it that of something else.
const OTHER_THINGS: &str = "street city town state country county region file category department \
    job user host contact author artist";
const FACTS: &str = "birth birthday birthdate dob born year ssn isbn ean upc gtin doi vin author \
    authors artist geburtsdatum geboren naissance nacimiento";
const CODES: &str =
    "email mail phone telephone tel mobile cell telefon telefono sku mpn url website username";
const PLACES: &str =
    "address addr street strasse adresse zip zipcode postcode postal anschrift plz direccion";
const AMOUNTS: &str = "price cost amount total";
/// These are about the record, and not about the thing.
const BOOKKEEPING: &str =
    "created updated modified inserted imported loaded source src rowid uuid guid";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Another name is another thing.
    Name,
    /// It never changes, as a date of birth.
    Fact,
    /// It belongs to one thing, but can change, as a phone number.
    Code,
    /// Where it is. Those who live together share it, and the branches of one name do not.
    Place,
    /// A price or a measurement, which seldom stays the same.
    Amount,
    Other,
}

pub(crate) struct Field {
    pub name: String,
    /// Its place among the levels of a comparison.
    pub slot: usize,
    /// Whether its numbers are quantities, so that `1,299.00` is `1299`.
    pub is_amount: bool,
}

pub(crate) struct Fields {
    pub all: Vec<Field>,
    /// Of each slot.
    pub kinds: Vec<Kind>,
    /// Whether some column is a name, and not only a size or a colour.
    pub has_name: bool,
}

impl Fields {
    /// If the headers name nothing that tells rows apart, the text that differs most among the `samples` is the name.
    pub fn of(columns: &[Column], samples: &[Vec<&str>]) -> Self {
        let mut kinds = Vec::from_iter(columns.iter().map(kind));
        let variety = |at: &usize| {
            let is_wordy = |cell: &&str| {
                cell.len() <= LONGEST_NAME
                    && 2 * cell.matches(char::is_alphabetic).count() > cell.chars().count()
            };
            FxHashSet::from_iter(samples.iter().map(|row| row[*at]).filter(is_wordy)).len()
        };
        let of_names: usize = (0..columns.len())
            .filter(|at| kinds[*at] == Kind::Name)
            .map(|at| variety(&at))
            .sum();
        let others = (0..columns.len())
            .filter(|at| kinds[*at] == Kind::Other && !says(&columns[*at], "id code"));
        // Of those that are nearly as varied, the first is likeliest.
        let most = others.clone().map(|at| variety(&at)).max().unwrap_or(0);
        let mut has_name = columns.iter().any(is_name) || 2 * of_names > samples.len();
        if most > MORE_VARIED * of_names
            && MIN_VARIETY * most > samples.len()
            && let Some(at) = others.into_iter().find(|at| 2 * variety(at) > most)
        {
            has_name = true;
            kinds[at] = Kind::Name;
        }
        let mut fields = Self {
            all: Vec::new(),
            kinds: vec![Kind::Name],
            has_name,
        };
        for (column, kind) in columns.iter().zip(kinds) {
            let slot = if kind == Kind::Name {
                NAME_SLOT
            } else {
                fields.kinds.len()
            };
            fields.kinds.extend((kind != Kind::Name).then_some(kind));
            fields.all.push(Field {
                name: column.name.clone(),
                slot,
                is_amount: kind == Kind::Amount,
            });
        }
        fields
    }

    pub fn names_of(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<String> {
        self.all
            .iter()
            .filter(|field| is_wanted(field.slot))
            .map(|field| field.name.clone())
            .collect()
    }
}

/// Whether the column holds the thing's own name, or a part of it.
pub fn is_name(column: &Column) -> bool {
    let words = split_name(&column.name);
    let is_whole = matches!(&words[..], [word] if is_among(word, NAMED_THINGS));
    column.is_text()
        && (is_whole
            || (says(column, NAMES)
                && !says(column, OTHER_THINGS)
                && !says(column, "id code url type")))
}

/// Whether to compare the column when the caller names none.
pub fn is_worth_comparing(column: &Column) -> bool {
    let is_plain =
        column.data_type.holds_text() || column.is_number() || column.data_type == DataType::Date;
    (is_plain || kind(column) == Kind::Fact) && !says(column, BOOKKEEPING)
}

fn kind(column: &Column) -> Kind {
    if says(column, FACTS) {
        Kind::Fact
    } else if says(column, CODES) {
        Kind::Code
    } else if is_name(column) || says(column, VARIANTS) {
        Kind::Name
    } else if says(column, PLACES) {
        Kind::Place
    } else if says(column, AMOUNTS) || (column.is_number() && !column.is_integer()) {
        Kind::Amount
    } else {
        Kind::Other
    }
}

fn says(column: &Column, list: &str) -> bool {
    split_name(&column.name)
        .iter()
        .any(|word| is_among(word, list))
}
