//! Tables and their profiles as text, within a budget.

use std::fmt::Write;
use std::time::Duration;

use dabble_core::text::{count, shorten, some_of, thousands};
use dabble_core::{Column, Result, Table, sql};

use crate::budget::Budget;
use crate::profile::describe_column;
use crate::{Catalog, TableProfile, displayed};

/// For the profiles that are not known yet; the tables that it does not reach are shown without.
const PATIENCE: Duration = Duration::from_secs(4);
/// In a dataset of up to this many tables, joins are looked for before a planner asks.
const JOINED_TABLES: usize = 30;
/// The columns that a table shown on one line lists.
const BRIEF_COLUMNS: usize = 40;

impl Catalog<'_> {
    /// The dataset for a planner, within `budget` as `cost` counts it. Where not all fits, the tables that bear on
    /// the question get their profiles, the next their columns, and the rest their names.
    pub fn overview(
        &self,
        question: &str,
        budget: usize,
        cost: &dyn Fn(&str) -> usize,
    ) -> Result<String> {
        let mut tables = self.entries();
        let profiled_cost = |tables: &[&Table]| {
            tables
                .iter()
                .map(|table| 20 + 30 * table.columns.len())
                .sum::<usize>()
        };
        if profiled_cost(&tables) > budget && !question.trim().is_empty() {
            let ranking = self.relevant_tables(question, 50)?;
            let entry = |name: &str| {
                self.family_of(name)
                    .map_or(name.to_owned(), |family| family.table.name.clone())
            };
            let ranked: Vec<_> = ranking
                .tables
                .iter()
                .map(|ranked| entry(&ranked.name))
                .collect();
            tables.sort_by_cached_key(|table| {
                ranked
                    .iter()
                    .position(|name| *name == table.name)
                    .unwrap_or(usize::MAX)
            });
        }

        let briefs: Vec<_> = tables
            .iter()
            .map(|table| self.brief(table) + "\n")
            .collect();
        let costs: Vec<_> = briefs.iter().map(|brief| cost(brief)).collect();
        let all: usize = costs.iter().sum();
        let mut shown = Vec::new();
        let mut spent = 0;
        for (brief, cost) in briefs.into_iter().zip(&costs) {
            if all > budget && spent + cost > budget / 2 {
                break;
            }
            spent += cost;
            shown.push(brief);
        }
        let rest = unlisted(&tables[shown.len()..], budget / 8, cost);
        spent += cost(&rest);

        let time = Budget::new(*self, PATIENCE);
        for ((text, table), brief_cost) in shown.iter_mut().zip(&tables).zip(costs) {
            if spent + 8 * table.columns.len() > budget {
                continue;
            }
            let profile = if time.is_spent() {
                self.known_profile(table)
            } else {
                self.profile(table).ok()
            };
            let Some(full) = profile.map(|profile| self.describe(table, &profile, false)) else {
                continue;
            };
            if spent - brief_cost + cost(&full) <= budget {
                spent = spent - brief_cost + cost(&full);
                *text = full;
            }
        }
        time.finish()?;
        let joins = if question.is_empty() {
            Vec::new()
        } else {
            self.undeclared_joins(&tables[..shown.len()])?
        };
        let affordable = joins.into_iter().take_while(|line| {
            spent += cost(line);
            spent <= budget
        });
        Ok(shown.concat() + &affordable.collect::<String>() + &rest)
    }

    /// A line for each join among these tables that their descriptions do not show already.
    fn undeclared_joins(&self, tables: &[&Table]) -> Result<Vec<String>> {
        let is_local = self
            .dataset()
            .tables()
            .iter()
            .all(|table| self.dataset().link(&table.name).is_none());
        let found = match self.entries().len() {
            2..=JOINED_TABLES if is_local => self.joins_within(&[], PATIENCE)?,
            _ => self.known_joins().unwrap_or_default(),
        };
        let is_shown = |name: &String| tables.iter().any(|table| table.name == *name);
        let joins = found.joins.iter().filter(|join| {
            !join.declared && is_shown(&join.left_table) && is_shown(&join.right_table)
        });
        Ok(joins.map(|join| format!("Join: {join}\n")).collect())
    }

    /// A table with a line for each column. `at_length` shows more values and keys.
    pub fn describe(&self, table: &Table, profile: &TableProfile, at_length: bool) -> String {
        let mut text = self.heading(table);
        if profile.rows_read < table.rows {
            _ = write!(
                text,
                "; ~ marks an estimate from a sample of {}",
                thousands(profile.rows_read)
            );
        }
        text.push('\n');
        for (column, measured) in table.columns.iter().zip(&profile.columns) {
            let mut facts = keys(table, column);
            facts.extend(
                Some(describe_column(column, measured, table.rows, at_length))
                    .filter(|facts| !facts.is_empty()),
            );
            facts.extend(
                column
                    .description
                    .iter()
                    .map(|said| displayed(said, if at_length { 1000 } else { 160 })),
            );
            let colon = if facts.is_empty() { "" } else { ": " };
            _ = writeln!(text, "  {}{colon}{}", typed(column), facts.join("; "));
        }
        text
    }

    /// A table on one line.
    pub fn brief(&self, table: &Table) -> String {
        let columns: Vec<_> = table
            .columns
            .iter()
            .map(|column| {
                [vec![typed(column)], keys(table, column)]
                    .concat()
                    .join(" ")
            })
            .collect();
        format!(
            "{}: {}",
            self.heading(table),
            some_of(&columns, BRIEF_COLUMNS)
        )
    }

    fn heading(&self, table: &Table) -> String {
        let mut text = format!("{} ({})", sql::name(&table.name), count(table.rows, "row"));
        if let Some(family) = self.family(&table.name) {
            let names: Vec<_> = family
                .members
                .iter()
                .map(|member| member.table.as_str())
                .collect();
            _ = write!(
                text,
                " is a family of {} with the same columns ({}), as one table whose column {} names each; \
                 for one member, its own table is quicker",
                count(names.len() as u64, "table"),
                some_of(&names, if names.len() > 12 { 3 } else { 12 }),
                family.member_column(),
            );
            if !family.uneven.is_empty() {
                _ = write!(
                    text,
                    "; members differ in having, or in the type of, {}",
                    some_of(&family.uneven, 5)
                );
            }
        }
        if let Some(said) = &table.description {
            _ = write!(text, ", {}", displayed(said, 300));
        }
        text
    }
}

fn typed(column: &Column) -> String {
    displayed(
        &format!(
            "{} {}",
            sql::name(&column.name),
            shorten(&column.data_type.to_string(), 200)
        ),
        usize::MAX,
    )
}

fn keys(table: &Table, column: &Column) -> Vec<String> {
    let primary = table.primary_key.contains(&column.name).then(|| {
        if table.primary_key.len() > 1 {
            "in the primary key"
        } else {
            "primary key"
        }
        .to_owned()
    });
    let foreign = table.foreign_keys.iter().filter_map(|key| {
        let parent = key
            .references
            .get(key.columns.iter().position(|name| *name == column.name)?)?;
        Some(displayed(
            &format!("references {}.{}", sql::name(&key.table), sql::name(parent)),
            usize::MAX,
        ))
    });
    primary.into_iter().chain(foreign).collect()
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
