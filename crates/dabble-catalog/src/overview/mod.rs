//! A dataset as text for a planner, within a budget that is spent by relevance to the question.

mod duplicates;
mod grain;
mod notes;
mod relevance;
mod table;

use std::time::Duration;

use dabble_core::text::some_of;
use dabble_core::{Result, Table};
pub use table::BRIEF_COLUMNS;

use crate::Catalog;
use crate::budget::Budget;
use crate::focus::Focus;

/// For the profiles that are not known yet; the tables that it does not reach are shown without.
const PATIENCE: Duration = Duration::from_secs(4);
/// In a dataset of up to this many tables, all joins are looked for before a planner asks.
const FEW_TABLES: usize = 30;
/// The most columns that are described of a table, in the order tried. A wider table gets those that the question names.
const WIDTHS: [usize; 3] = [100, 24, 8];
/// About what a profiled table and each of its columns cost.
const TABLE_TOKENS: usize = 20;
const COLUMN_TOKENS: usize = 30;
const SHORT_NAMES: &str = "Files deep in a folder have short names here. Tools take those, but information_schema has only the full ones.\n";

/// A table's part of the overview.
struct Entry<'a> {
    table: &'a Table,
    text: String,
    /// The places of the columns that have their profiles. None has, in a table on one line.
    described: Vec<usize>,
}

/// The tokens that are still to be spent.
struct Room<'a> {
    left: usize,
    cost: &'a dyn Fn(&str) -> usize,
}

impl<'a> Catalog<'a> {
    /// The dataset for a planner, within `budget` as `cost` counts it. Where not all fits, the tables that the question
    /// needs come first with their profiles, the next get their columns, and the rest their names.
    pub fn overview(
        &self,
        question: &str,
        budget: usize,
        cost: &dyn Fn(&str) -> usize,
    ) -> Result<String> {
        let names = self.short_names()?;
        let cost = &|text: &str| cost(&names.shorten(text));
        let mut tables = self.entries();
        let in_full = |table: &&Table| TABLE_TOKENS + COLUMN_TOKENS * table.columns.len();
        let mut focus = Focus::on(question);
        let mut needed = 0;
        if tables.iter().map(in_full).sum::<usize>() > budget && !question.trim().is_empty() {
            needed = self.sort_by_relevance(&mut tables, question)?;
            focus.valued = self.columns_with_values_of(question)?;
        }

        let legend = if names.is_empty() { "" } else { SHORT_NAMES };
        let for_notes = self.cost_of_notes(budget / 5, cost);
        let mut room = Room {
            left: (budget - for_notes).saturating_sub(cost(legend)),
            cost,
        };
        let time = Budget::new(*self, PATIENCE);
        let mut shown = Vec::new();
        for (at, table) in tables[..needed].iter().enumerate() {
            // Each leaves room for those after it. The first is worth waiting for.
            let share = room.left * 2 / 3;
            let entry = self.profiled(table, &focus, share, at > 0 && time.is_spent(), cost);
            let entry = entry.unwrap_or_else(|| self.on_one_line(table, &focus));
            if !room.take(&entry.text) {
                break;
            }
            shown.push(entry);
        }
        let needed = shown.len();

        let briefs: Vec<_> = tables[needed..]
            .iter()
            .map(|table| self.on_one_line(table, &focus))
            .collect();
        let lists_all = briefs.iter().map(|entry| cost(&entry.text)).sum::<usize>() <= room.left;
        // Once the question has its tables, a few more are enough to show what else is there.
        let share = if lists_all {
            room.left
        } else if needed > 0 {
            room.left.min(budget / 8)
        } else {
            room.left / 2
        };
        shown.extend(room.take_first(briefs, share, |entry| &entry.text));
        let rest = unlisted(&tables[shown.len()..], room.left.min(budget / 8), cost);
        room.take(&rest);

        let joins = if question.is_empty() {
            Vec::new()
        } else {
            self.undeclared_joins(&tables[..shown.len()], needed)?
        };
        let joins = room.take_first(joins, room.left.min(budget / 3), |line| line);

        // Among many tables, the profiles and notes of those that the question does not need are only noise.
        let is_selective = needed > 0 && (!lists_all || tables.len() > FEW_TABLES);
        if !is_selective {
            let time = Budget::new(*self, PATIENCE);
            for entry in &mut shown[needed..] {
                let available = room.left + cost(&entry.text);
                if let Some(full) =
                    self.profiled(entry.table, &focus, available, time.is_spent(), cost)
                {
                    room.left = available - cost(&full.text);
                    *entry = full;
                }
            }
        }
        time.finish()?;
        let notes = self.notes_on(&shown, is_selective, for_notes, cost);
        let entries: String = shown.into_iter().map(|entry| entry.text).collect();
        Ok(names.shorten(&(entries + &joins.concat() + &notes + &rest + legend)))
    }

    fn on_one_line(&self, table: &'a Table, focus: &Focus) -> Entry<'a> {
        Entry {
            table,
            text: self.brief_for(table, focus) + "\n",
            described: Vec::new(),
        }
    }

    /// As many of the table's columns as fit in `room`, with their profiles.
    fn profiled(
        &self,
        table: &'a Table,
        focus: &Focus,
        room: usize,
        is_out_of_time: bool,
        cost: &dyn Fn(&str) -> usize,
    ) -> Option<Entry<'a>> {
        if is_out_of_time && self.known_profile(table).is_none() {
            return None;
        }
        let width = table.columns.len();
        WIDTHS.iter().enumerate().find_map(|(attempt, &most)| {
            // Part of a table is no gain on a line that lists all its columns, unless the question points to that part.
            let is_whole = attempt == 0 && width <= most;
            let is_part = attempt > 0
                && width > most
                && (width > BRIEF_COLUMNS || focus.names_a_column_of(table));
            let is_affordable = width.min(most) * COLUMN_TOKENS / 4 <= room;
            if !(is_whole || is_part) || !is_affordable {
                return None;
            }
            let described = focus.columns(table, most);
            let mut text = self.describe_chosen(table, &described, focus, false).ok()?;
            if is_whole && !is_out_of_time {
                text += &self.describe_grain(table);
            }
            (cost(&text) <= room).then_some(Entry {
                table,
                text,
                described,
            })
        })
    }

    /// A line for each join among these tables that their descriptions do not show already. The question needs the
    /// first `needed` of them.
    fn undeclared_joins(&self, tables: &[&Table], needed: usize) -> Result<Vec<String>> {
        let is_local = self
            .dataset()
            .tables()
            .iter()
            .all(|table| self.dataset().link(&table.name).is_none());
        let found = match self.known_joins() {
            Some(known) => known,
            None if !is_local || self.entries().len() < 2 => return Ok(Vec::new()),
            None if self.entries().len() <= FEW_TABLES => self.joins_within(&[], PATIENCE)?,
            None => self.joins_among(&tables[..needed], PATIENCE)?,
        };
        let place = |name: &String| tables.iter().position(|table| table.name == *name);
        let mut joins: Vec<_> = found
            .joins
            .iter()
            .filter(|join| !join.declared)
            .filter_map(|join| {
                Some((
                    place(&join.left_table)?.max(place(&join.right_table)?),
                    join,
                ))
            })
            .collect();
        joins.sort_by_key(|(last, _)| *last >= needed);
        Ok(joins
            .iter()
            .map(|(_, join)| format!("Join: {}\n", join.in_brief()))
            .collect())
    }
}

impl Room<'_> {
    /// Spends the cost of `text`, if that much is left.
    fn take(&mut self, text: &str) -> bool {
        let left = self.left.checked_sub((self.cost)(text));
        self.left = left.unwrap_or(self.left);
        left.is_some()
    }

    /// The first items, for at most `share`.
    fn take_first<T>(&mut self, items: Vec<T>, share: usize, text: impl Fn(&T) -> &str) -> Vec<T> {
        let mut part = Room {
            left: share,
            cost: self.cost,
        };
        let taken = items
            .into_iter()
            .take_while(|item| part.take(text(item)))
            .collect();
        self.left -= share - part.left;
        taken
    }
}

/// Names as many of the tables as `budget` allows.
fn unlisted(tables: &[&Table], budget: usize, cost: &dyn Fn(&str) -> usize) -> String {
    if tables.is_empty() {
        return String::new();
    }
    let names: Vec<_> = tables.iter().map(|table| table.name.as_str()).collect();
    let mut spent = 0;
    let fitting = names.iter().take_while(|name| {
        spent += cost(name) + 1;
        spent <= budget
    });
    format!(
        "Not shown (find_relevant_tables searches them all): {}\n",
        some_of(&names, fitting.count().max(1))
    )
}
