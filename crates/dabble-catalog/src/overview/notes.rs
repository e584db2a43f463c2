//! The load's notes on the tables that an overview shows, with repeats merged.

use dabble_core::text::{count, some_of};
use dabble_core::{Note, Table};

use super::{Entry, Room};
use crate::{Catalog, displayed};

const LONGEST_NOTE: usize = 600;
const LISTED_NAMES: usize = 8;

/// A note as it is shown, with the others that say the same.
struct Merged<'a> {
    about: Vec<&'a str>,
    text: &'a str,
    is_warning: bool,
    /// The other columns of which the same holds.
    columns: Vec<&'a str>,
}

impl Catalog<'_> {
    /// What all the notes would cost, up to `most`.
    pub(super) fn cost_of_notes(&self, most: usize, cost: &dyn Fn(&str) -> usize) -> usize {
        let mut total = 0;
        for note in self.dataset().notes() {
            total += cost(&format!("Note on {note}\n"));
            if total >= most {
                return most;
            }
        }
        total
    }

    /// Warnings come first. If `is_selective`, a table that is on one line gets only those.
    pub(super) fn notes_on(
        &self,
        shown: &[Entry<'_>],
        is_selective: bool,
        budget: usize,
        cost: &dyn Fn(&str) -> usize,
    ) -> String {
        let place = |note: &Note| {
            let Some(table) = self.dataset().table(&note.about) else {
                return Some(0);
            };
            let family = self.family_of(&table.name);
            let name = family.map_or(&table.name, |family| &family.table.name);
            let at = shown.iter().position(|entry| entry.table.name == *name)?;
            (note.is_warning() || shown[at].bears_on(note, is_selective)).then_some(at + 1)
        };
        let notes = self.dataset().notes().iter();
        let mut notes: Vec<_> = notes
            .filter_map(|note| Some((place(note)?, note)))
            .collect();
        notes.sort_by_key(|(place, note)| (!note.is_warning(), *place));
        let notes: Vec<_> = notes.into_iter().map(|(_, note)| note).collect();

        let table_of = |name: &str| self.dataset().table(name);
        let mut lines = merged_lines(&notes, true, &table_of);
        let is_abridged = lines.iter().map(|line| cost(line)).sum::<usize>() > budget;
        if is_abridged {
            lines = merged_lines(&notes, false, &table_of);
        }
        let all = lines.len();
        let mut lines = Room { left: budget, cost }.take_first(lines, budget, |line| line);
        if lines.len() < all {
            let rest = count((all - lines.len()) as u64, "more note");
            lines.push(format!(
                "Cut: {rest}; inspect_data gives a table's notes in full.\n"
            ));
        } else if is_abridged {
            lines.push("inspect_data gives a table's notes in full.\n".to_owned());
        }
        lines.concat()
    }
}

impl Entry<'_> {
    fn bears_on(&self, note: &Note, is_selective: bool) -> bool {
        if self.described.is_empty() {
            return !is_selective;
        }
        let is_described = |name: &str| {
            self.described
                .iter()
                .any(|&at| self.table.columns[at].name == name)
        };
        on_one_column(&note.text, self.table).is_none_or(|(column, _)| is_described(column))
    }
}

/// The way to read a file differently repeats its path, so it is the first thing to go. A warning keeps it.
fn merged_lines<'a>(
    notes: &[&'a Note],
    keeps_advice: bool,
    table_of: &dyn Fn(&str) -> Option<&'a Table>,
) -> Vec<String> {
    let mut by_column = Vec::<(Merged<'_>, Option<String>)>::new();
    for note in notes {
        let is_warning = note.is_warning();
        let text = if keeps_advice || is_warning {
            &note.text
        } else {
            without_advice(&note.text)
        };
        let column = table_of(&note.about)
            .and_then(|table| on_one_column(text, table))
            .filter(|_| !is_warning);
        // Such notes differ in the figures of their examples.
        let pattern = column
            .map(|(_, said)| said.replace(|c: char| c.is_ascii_digit() || ",.".contains(c), ""));
        let of_table = by_column
            .iter_mut()
            .rev()
            .take_while(|(merged, _)| merged.about[0] == note.about);
        match (
            column,
            of_table.filter(|(_, known)| *known == pattern).last(),
        ) {
            (Some((column, _)), Some((merged, _))) => merged.columns.push(column),
            _ => by_column.push((
                Merged {
                    about: vec![&note.about],
                    text,
                    is_warning,
                    columns: Vec::new(),
                },
                pattern,
            )),
        }
    }

    let mut by_table = Vec::<Merged<'_>>::new();
    let mut places = std::collections::HashMap::new();
    for (note, _) in by_column {
        let place = *places
            .entry((note.text, note.is_warning, note.columns.clone()))
            .or_insert(by_table.len());
        match by_table.get_mut(place) {
            Some(merged) => merged.about.extend(note.about),
            None => by_table.push(note),
        }
    }
    by_table.iter().map(Merged::line).collect()
}

impl Merged<'_> {
    fn line(&self) -> String {
        let mut text = displayed(self.text, LONGEST_NOTE);
        if !self.columns.is_empty() {
            text += &format!(
                "; likewise {}",
                displayed(&some_of(&self.columns, 3 * LISTED_NAMES), usize::MAX)
            );
        }
        format!(
            "Note on {}: {text}\n",
            displayed(&some_of(&self.about, LISTED_NAMES), usize::MAX)
        )
    }
}

/// The column that a note starts by naming, and what it says of it.
fn on_one_column<'a>(text: &'a str, table: &Table) -> Option<(&'a str, &'a str)> {
    let rest = text.strip_prefix("column ")?;
    let names = table.columns.iter().map(|column| &column.name);
    let named = names.filter(|name| {
        rest.strip_prefix(*name)
            .is_some_and(|said| said.starts_with(' '))
    });
    Some(rest.split_at(named.map(String::len).max()?))
}

/// A note ends in the options that overrule it, as in "(`?skip=N` overrules)".
fn without_advice(text: &str) -> &str {
    text.rsplit_once(" (`?")
        .filter(|_| text.ends_with(')'))
        .map_or(text, |(said, _)| said)
}
