//! Short names for the tables of files deep in a folder. Planners are shown them and may use them; what is stored,
//! recorded and exported keeps the tables' own names.

use std::collections::{HashMap, HashSet};

use dabble_core::sql::is_identifier;
use dabble_core::{ErrorKind, Result, Table};
use dabble_store::load::Place;

use crate::{Catalog, words};

/// A name of up to this many characters is left alone.
const SHORT_ENOUGH: usize = 32;

#[derive(Clone, Default)]
pub struct ShortNames {
    by_stored: HashMap<String, String>,
}

impl ShortNames {
    /// Each table is called after its file, and after the folders that tell it from other files of that name.
    fn choose(places: &[(&str, Place)], taken: &HashSet<String>) -> Self {
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for (stored, place) in places {
            let name = identifier(&place.name).to_lowercase();
            namesakes.entry(name).or_default().push((*stored, place));
        }
        let mut wanted = HashMap::<_, Vec<_>>::new();
        for group in namesakes.values() {
            let mut holders = HashMap::<_, usize>::new();
            for folder in group
                .iter()
                .flat_map(|(_, place)| HashSet::<&String>::from_iter(&place.folders))
            {
                *holders.entry(folder).or_default() += 1;
            }
            for (stored, place) in group
                .iter()
                .filter(|(stored, _)| stored.chars().count() > SHORT_ENOUGH)
            {
                let telling = place
                    .folders
                    .iter()
                    .filter(|folder| holders[folder] < group.len());
                let words: Vec<_> = telling.chain([&place.name]).map(String::as_str).collect();
                let mut short = identifier(&words.join(" "));
                let is_usable = |name: &str| {
                    name.starts_with(char::is_alphabetic) && !taken.contains(&name.to_lowercase())
                };
                for folder in place.folders.iter().rev() {
                    if !is_usable(&short) {
                        short = identifier(&format!("{folder} {short}"));
                    }
                }
                if is_usable(&short) && short.len() < stored.len() {
                    wanted
                        .entry(short.to_lowercase())
                        .or_default()
                        .push(((*stored).to_owned(), short));
                }
            }
        }
        let alone = wanted.into_values().filter(|claims| claims.len() == 1);
        Self {
            by_stored: alone.flatten().collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_stored.is_empty()
    }

    /// A table's short name, or else its own.
    pub(crate) fn of<'a>(&'a self, stored: &'a str) -> &'a str {
        self.by_stored.get(stored).map_or(stored, String::as_str)
    }

    fn stored(&self, short: &str) -> Option<&str> {
        let mut names = self.by_stored.iter();
        names
            .find(|(_, known)| known.eq_ignore_ascii_case(short))
            .map(|(stored, _)| stored.as_str())
    }

    /// Text of ours about tables, with their short names.
    pub fn shorten(&self, text: &str) -> String {
        let in_name = |c: char| c.is_alphanumeric() || c == '_';
        let mut shortened = String::with_capacity(text.len());
        for piece in text.split_inclusive(|c| !in_name(c)) {
            let word = piece.trim_end_matches(|c| !in_name(c));
            match self.by_stored.get(word) {
                // Text without quotes may become a keyword.
                Some(short) if !shortened.ends_with('"') => {
                    shortened += &dabble_core::sql::name(short)
                }
                Some(short) => shortened += short,
                None => shortened += word,
            }
            shortened += &piece[word.len()..];
        }
        shortened
    }
}

impl Catalog<'_> {
    /// The short names in force. A scratch table hides one that is its own name.
    pub fn short_names(&self) -> Result<ShortNames> {
        let mut names = self.all_short_names().clone();
        if !names.is_empty() {
            for table in self.sandbox.scratch_tables(self.cancel)? {
                names
                    .by_stored
                    .retain(|_, short| !short.eq_ignore_ascii_case(&table.name));
            }
        }
        Ok(names)
    }

    /// The table whose short name a scratch table of this name hides.
    pub fn hidden_by(&self, scratch: &str) -> Option<&str> {
        self.all_short_names().stored(scratch)
    }

    /// A planner's query, with each table under its stored name.
    pub fn with_stored_names(&self, sql: &str) -> Result<String> {
        let names = self.short_names()?;
        if names.is_empty() {
            return Ok(sql.to_owned());
        }
        let stored_name = |name: &str| {
            let stored = names.stored(name);
            // The sandbox would suggest stored names only. It has better words for a path and for a remote table.
            if stored.is_none() && is_identifier(name) && self.dataset().remote_tables().is_empty()
            {
                self.table(name)
                    .map_err(|error| error.recast(ErrorKind::Failed, ErrorKind::Sql))?;
            }
            Ok(stored)
        };
        self.sandbox.rename_tables(sql, stored_name, self.cancel)
    }

    /// The name of a table's file, if it has a short name; else its name without its source's alias.
    pub(crate) fn own_name<'t>(&'t self, table: &'t Table) -> &'t str {
        let is_shortened = self.all_short_names().by_stored.contains_key(&table.name);
        let place = self.dataset().place(&table.name).filter(|_| is_shortened);
        place.map_or(words::own_name(table), |place| &place.name)
    }

    /// The folders that a table's short name may leave out, below those that all tables are in.
    pub(crate) fn folders_of(&self, table: &Table) -> Option<String> {
        self.all_short_names().by_stored.get(&table.name)?;
        let folders = self.place(table)?.folders;
        let tables = self.dataset().tables();
        let is_common = |(depth, folder): &(usize, &String)| {
            tables.iter().all(|other| {
                let place = self.dataset().place(&other.name);
                place.is_some_and(|place| place.folders.get(*depth) == Some(folder))
            })
        };
        let own = &folders[folders.iter().enumerate().take_while(is_common).count()..];
        (!own.is_empty()).then(|| own.join("/"))
    }

    fn all_short_names(&self) -> &ShortNames {
        self.memo.short_names.get_or_init(|| {
            let dataset = self.dataset();
            let families = self.families().iter().map(|family| &family.table);
            let tables: Vec<_> = dataset.tables_and_companions().chain(families).collect();
            let places = tables
                .iter()
                .filter_map(|table| Some((table.name.as_str(), self.place(table)?)));
            let all = tables.iter().copied().chain(dataset.remote_tables());
            let taken = all.map(|table| table.name.to_lowercase()).collect();
            ShortNames::choose(&places.collect::<Vec<_>>(), &taken)
        })
    }

    /// A family is in its first member's folder, if its name says so.
    fn place(&self, table: &Table) -> Option<Place> {
        let Some(family) = self.family(&table.name) else {
            return self.dataset().place(&table.name).cloned();
        };
        let first = &family.members[0];
        let place = self.dataset().place(&first.table)?;
        let own = dabble_store::load::names::sanitize(&place.name);
        let start = own
            .strip_suffix(&first.label)
            .filter(|start| !start.is_empty())?;
        Some(Place {
            folders: place.folders.clone(),
            name: format!("{start}all"),
        })
    }
}

/// The words of a path, joined by `_`.
fn identifier(text: &str) -> String {
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_has_only_the_folders_that_it_needs() {
        let paths = [
            "finance/FY24/reports/budget",
            "finance/FY25/reports/budget",
            "sales/exports/refunds (2)",
            "sales/daily/2024",
            "old/staff",
            "x/a b",
            "x/a-b",
        ];
        let stored = paths.map(|path| {
            format!(
                "a_drive_that_everyone_shares_{}",
                path.replace(['/', ' '], "_").replace('-', "__")
            )
        });
        let places = paths.iter().zip(&stored).map(|(path, stored)| {
            let (folders, name) = path.rsplit_once('/').unwrap();
            let folders = folders.split('/').map(str::to_owned).collect();
            (
                stored.as_str(),
                Place {
                    folders,
                    name: name.to_owned(),
                },
            )
        });
        let names = ShortNames::choose(
            &places.collect::<Vec<_>>(),
            &HashSet::from(["staff".to_owned()]),
        );
        assert_eq!(
            stored
                .each_ref()
                .map(|stored| names.by_stored.get(stored).map_or("", String::as_str)),
            [
                "FY24_budget",
                "FY25_budget",
                "refunds_2",
                "daily_2024",
                "old_staff",
                "",
                ""
            ]
        );
    }
}
