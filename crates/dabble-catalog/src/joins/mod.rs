//! How tables join: by declared keys, and by the evidence of names and values together.

mod discover;
mod evidence;
mod key;
mod measure;
mod spelling;

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::time::Duration;

use dabble_core::text::visible;
use dabble_core::{Result, Table, sql};
use evidence::Evidence;
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::{Catalog, cache, percent};

const PATIENCE: Duration = Duration::from_secs(30);
const CACHE: &str = "joins";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Joins {
    pub joins: Vec<Join>,
    /// False if the time ran out, so that there may be more.
    pub complete: bool,
}

/// `left` is the child, and `right` the parent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Join {
    /// `table.column`; of a key of several columns, the first.
    pub left: String,
    pub right: String,
    pub left_table: String,
    pub left_columns: Vec<String>,
    pub right_table: String,
    pub right_columns: Vec<String>,
    /// What `on` calls the parent, where a table joins itself.
    pub right_alias: Option<String>,
    pub on: String,
    /// The share of the child's rows with a key that find a parent: 1 if it has none, null if it was not measured.
    pub match_rate: Option<f64>,
    /// The child's rows with a key that were measured.
    pub rows: Option<u64>,
    pub cardinality: Cardinality,
    pub declared: bool,
    /// Why this is taken for a join.
    pub evidence: String,
    /// Whether only some of the child's rows were measured.
    pub sampled: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cardinality {
    OneToOne,
    ManyToOne,
    OneToMany,
    ManyToMany,
}

impl Catalog<'_> {
    /// All joins; or those of one table; or those that connect several, through other tables if need be.
    pub fn joins(&self, tables: &[String]) -> Result<Joins> {
        self.joins_within(tables, PATIENCE)
    }

    pub(crate) fn joins_within(&self, tables: &[String], time: Duration) -> Result<Joins> {
        let named = tables
            .iter()
            .map(|name| self.table(name))
            .collect::<Result<Vec<_>>>()?;
        let mut wanted: Vec<_> = named.iter().map(|table| self.joined_as(table)).collect();
        wanted.sort_by_key(|table| &table.name);
        wanted.dedup_by_key(|table| &table.name);
        let is_lasting = wanted
            .iter()
            .all(|table| self.lasting(&table.name).is_some());

        let mut found = match self.known_joins().filter(|_| is_lasting) {
            Some(known) => known,
            None => {
                // The tables asked about come first, in case the time does not reach all.
                let mut all = wanted.clone();
                let mut seen: std::collections::HashSet<_> =
                    all.iter().map(|table| &table.name).collect();
                let lasting = self
                    .dataset()
                    .tables()
                    .iter()
                    .map(|table| self.joined_as(table));
                all.extend(lasting.filter(|table| seen.insert(&table.name)));
                let budget = Budget::new(*self, time);
                let found = discover::joins(self, &all, budget);
                budget.finish()?;
                if is_lasting && found.complete {
                    cache::write(self.dataset(), CACHE, &found);
                }
                found
            }
        };
        found.joins = connecting(
            self.allowed(found.joins),
            &wanted
                .iter()
                .map(|table| table.name.as_str())
                .collect::<Vec<_>>(),
        );
        Ok(found)
    }

    /// The joins of these tables with each other, whatever else the dataset has. They are not kept.
    pub(crate) fn joins_among(&self, tables: &[&Table], time: Duration) -> Result<Joins> {
        let budget = Budget::new(*self, time);
        let found = discover::joins(self, tables, budget);
        budget.finish().map(|()| Joins {
            joins: self.allowed(found.joins),
            ..found
        })
    }

    pub(crate) fn known_joins(&self) -> Option<Joins> {
        let known: Joins = cache::read(self.dataset(), CACHE)?;
        Some(Joins {
            joins: self.allowed(known.joins),
            ..known
        })
    }

    /// Without those that are banned, or lead to an avoided table.
    fn allowed(&self, mut joins: Vec<Join>) -> Vec<Join> {
        let dataset = self.dataset();
        let is_banned = |join: &Join| {
            let mut bans = dataset
                .knowledge()
                .joins
                .iter()
                .filter(|rule| rule.banned.is_some());
            bans.any(|ban| {
                let mut pairs = join.left_columns.iter().zip(&join.right_columns);
                pairs.any(|(left, right)| {
                    ban.pairs((&join.left_table, left), (&join.right_table, right))
                })
            })
        };
        joins.retain(|join| {
            !self.is_avoided(&join.left_table)
                && !self.is_avoided(&join.right_table)
                && !is_banned(join)
        });
        joins
    }

    /// The parts of one whole join as their family; tables that only look alike join one by one.
    fn joined_as<'t>(&'t self, table: &'t Table) -> &'t Table {
        self.family_of(&table.name)
            .filter(|family| family.is_partitioned)
            .map_or(table, |family| &family.table)
    }
}

fn connecting(mut joins: Vec<Join>, tables: &[&str]) -> Vec<Join> {
    match tables {
        [] => {}
        [table] => joins.retain(|join| join.left_table == *table || join.right_table == *table),
        _ => {
            let mut kept = vec![tables[0]];
            for table in &tables[1..] {
                kept.extend(path(&joins, table, &kept, tables));
            }
            let kept: Vec<_> = kept.into_iter().map(str::to_owned).collect();
            joins
                .retain(|join| kept.contains(&join.left_table) && kept.contains(&join.right_table));
        }
    }
    joins
}

/// The tables on the way from `start` to any of `goals` that passes the fewest tables outside `free`.
fn path<'a>(joins: &'a [Join], start: &'a str, goals: &[&str], free: &[&str]) -> Vec<&'a str> {
    let mut came_from = HashMap::from([(start, None)]);
    let mut queue = VecDeque::from([start]);
    while let Some(table) = queue.pop_front() {
        if goals.contains(&table) {
            return std::iter::successors(Some(table), |table| came_from[table]).collect();
        }
        let ends = joins.iter().flat_map(|join| {
            [
                (&join.left_table, &join.right_table),
                (&join.right_table, &join.left_table),
            ]
        });
        for next in ends
            .filter(|(near, _)| *near == table)
            .map(|(_, far)| far.as_str())
        {
            if !came_from.contains_key(next) {
                came_from.insert(next, Some(table));
                if free.contains(&next) {
                    queue.push_front(next)
                } else {
                    queue.push_back(next)
                }
            }
        }
    }
    vec![start]
}

impl Join {
    /// Whether it is one column equal to another, with nothing to mend in either.
    pub fn is_plain(&self) -> bool {
        let ([left], [right]) = (&self.left_columns[..], &self.right_columns[..]) else {
            return false;
        };
        let [left_table, left, right_table, right] =
            [&self.left_table, left, &self.right_table, right].map(|name| sql::name(name));
        self.on == format!("{left_table}.{left} = {right_table}.{right}")
    }

    /// Without its evidence, where that leaves no doubt.
    pub(crate) fn in_brief(&self) -> String {
        if self.evidence == Evidence::Name.describe() {
            self.measured()
        } else {
            self.to_string()
        }
    }

    fn measured(&self) -> String {
        let alias = self
            .right_alias
            .as_ref()
            .map(|alias| format!(" AS {alias}"))
            .unwrap_or_default();
        let left = sql::name(&self.left_table);
        let right = sql::name(&self.right_table);
        let on = visible(&self.on, &[]);
        let cardinality = match self.cardinality {
            Cardinality::OneToOne => "one-to-one",
            Cardinality::ManyToOne => "many-to-one",
            Cardinality::OneToMany => "one-to-many, so it repeats rows",
            Cardinality::ManyToMany => "many-to-many, so it repeats rows",
        };
        let matched = match self.match_rate {
            _ if self.rows == Some(0) => "no keys to match".to_owned(),
            Some(rate) => format!(
                "{}{} of keys match",
                if self.sampled { "~" } else { "" },
                percent(rate)
            ),
            None => "not measured".to_owned(),
        };
        format!("{left} JOIN {right}{alias} ON {on} -- {cardinality}; {matched}")
    }
}

impl fmt::Display for Join {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.measured(), self.evidence)
    }
}
