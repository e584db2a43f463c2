//! Counts what a join does.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use dabble_core::sql::{self, ident};
use dabble_core::{Column, DataType, Table};
use dabble_sandbox::as_text;

use super::spelling::Spelling;
use super::{Cardinality, Join};
use crate::budget::Budget;
use crate::{Catalog, number, share};

const PATIENCE: Duration = Duration::from_secs(8);
/// Of a larger child, about this many rows are measured.
const CHILD_ROWS: u64 = 2_000_000;
/// The members that stand for a larger family.
const CHILD_MEMBERS: usize = 20;
const TREE_ROWS: usize = 20_000;

/// One side of a join.
#[derive(Clone)]
pub(super) struct End<'a> {
    pub table: &'a Table,
    pub columns: Vec<(&'a Column, Spelling)>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Measured {
    pub rows: u64,
    pub matched_rows: u64,
    pub keys: u64,
    pub matched_keys: u64,
    pub parent_rows: u64,
    pub parent_keys: u64,
    child_repeats: bool,
    parent_repeats: bool,
    sampled: bool,
}

impl Measured {
    pub fn rate(&self) -> f64 {
        if self.rows == 0 {
            1.0
        } else {
            share(self.matched_rows, self.rows)
        }
    }
}

pub(super) fn measure(
    catalog: &Catalog<'_>,
    child: &End<'_>,
    parent: &End<'_>,
    budget: Budget<'_>,
) -> Option<Measured> {
    if child.table.rows == 0 {
        return Some(Measured {
            child_repeats: true,
            ..Measured::default()
        });
    }
    let family = catalog.family(&child.table.name);
    let by_member =
        family.filter(|family| matches!(&child.columns[..], [(column, _)] if column.name == family.member_column()));
    let (source, sampled) = match (by_member, catalog.specimen(child.table, CHILD_MEMBERS)) {
        (Some(family), _) => (family.labels(), false),
        (None, (source, rows)) if rows > 2 * CHILD_ROWS => (
            format!(
                "(FROM {source} USING SAMPLE {:.6}% (system, 7))",
                100.0 * share(CHILD_ROWS, rows)
            ),
            true,
        ),
        (None, (source, rows)) => (source, rows < child.table.rows),
    };
    let same: Vec<_> = (0..child.columns.len())
        .map(|at| format!("c.k{at} = p.k{at}"))
        .collect();
    let [rows, matched_rows, keys, matched_keys, child_most, parent_most, parent_rows, parent_keys] = budget
        .at_most(PATIENCE)
        .row(&format!(
            "SELECT sum(c.n), sum(c.n) FILTER (p.n > 0), count(c.n), count(c.n + p.n), max(c.n) FILTER (p.n > 0),
               max(p.n) FILTER (c.n > 0), sum(p.n), count(p.n)
             FROM ({}) c FULL JOIN ({}) p ON {}",
            child.counted(&source),
            parent.counted(&ident(&parent.table.name)),
            same.join(" AND "),
        ))?
        .map(|cell| number(&cell));
    let child_repeats = child_most > 1 || by_member.is_some() || matched_rows == 0;
    Some(Measured {
        rows,
        matched_rows,
        keys,
        matched_keys,
        parent_rows,
        parent_keys,
        child_repeats,
        parent_repeats: parent_most > 1,
        sampled,
    })
}

/// Whether following the child from row to row always ends at a root, and never comes round.
pub(super) fn is_tree(child: &End<'_>, parent: &End<'_>, budget: Budget<'_>) -> Option<bool> {
    let table = ident(&child.table.name);
    let id = parent.keys(&table).join("");
    let up = child.keys(&table).join("");
    let rows = budget
        .rows(&format!("SELECT {id}, {up} FROM {table} LIMIT {TREE_ROWS}"))?
        .rows;
    let whole = |cell| as_text(cell).map(|text| text.trim_end_matches(".0").to_owned());
    let up: HashMap<_, _> = rows
        .iter()
        .filter_map(|row| whole(&row[0]).zip(whole(&row[1])))
        .collect();
    let mut rooted = HashSet::new();
    for start in up.keys() {
        let mut trail = HashSet::new();
        let mut row = start;
        while let Some(parent) = up.get(row).filter(|_| !rooted.contains(row)) {
            if !trail.insert(row) {
                return Some(false);
            }
            row = parent;
        }
        rooted.extend(trail);
    }
    Some(true)
}

pub(super) fn join(
    child: &End<'_>,
    parent: &End<'_>,
    measured: Option<&Measured>,
    evidence: Option<&str>,
) -> Join {
    let alias = (child.table.name == parent.table.name).then(|| {
        if child.table.name.eq_ignore_ascii_case("parent") {
            "above"
        } else {
            "parent"
        }
    });
    let left = child.keys(&sql::name(&child.table.name));
    let right = parent.keys(&sql::name(alias.unwrap_or(&parent.table.name)));
    let names = |end: &End<'_>| {
        end.columns
            .iter()
            .map(|(column, _)| column.name.clone())
            .collect::<Vec<_>>()
    };
    let first = |end: &End<'_>| format!("{}.{}", end.table.name, end.columns[0].0.name);
    let why = match evidence {
        Some(_) if child.table.rows == 0 => "the names agree",
        evidence => evidence.unwrap_or("declared"),
    };
    Join {
        left: first(child),
        right: first(parent),
        left_table: child.table.name.clone(),
        left_columns: names(child),
        right_table: parent.table.name.clone(),
        right_columns: names(parent),
        right_alias: alias.map(str::to_owned),
        on: left
            .iter()
            .zip(right)
            .map(|(left, right)| format!("{left} = {right}"))
            .collect::<Vec<_>>()
            .join(" AND "),
        match_rate: measured.map(Measured::rate),
        rows: measured.map(|measured| measured.rows),
        cardinality: match measured.map_or((true, false), |measured| {
            (measured.child_repeats, measured.parent_repeats)
        }) {
            (false, false) => Cardinality::OneToOne,
            (true, false) => Cardinality::ManyToOne,
            (false, true) => Cardinality::OneToMany,
            (true, true) => Cardinality::ManyToMany,
        },
        declared: evidence.is_none(),
        evidence: why.to_owned(),
        sampled: measured.is_some_and(|measured| measured.sampled),
    }
}

impl End<'_> {
    fn keys(&self, table: &str) -> Vec<String> {
        self.columns
            .iter()
            .map(|(column, spelling)| {
                spelling.apply(column, &format!("{table}.{}", sql::name(&column.name)))
            })
            .collect()
    }

    /// Each key that is there, as `k0`, `k1` and so on, with its count `n`.
    fn counted(&self, source: &str) -> String {
        let keys: Vec<_> = self
            .keys("t")
            .iter()
            .enumerate()
            .map(|(at, key)| format!("{key} AS k{at}"))
            .collect();
        let there = self.columns.iter().map(|(column, _)| {
            format!(
                "t.{} {}",
                ident(&column.name),
                if column.data_type == DataType::Varchar {
                    "<> ''"
                } else {
                    "IS NOT NULL"
                }
            )
        });
        format!(
            "SELECT {}, count(*) AS n FROM {source} t WHERE {} GROUP BY ALL",
            keys.join(", "),
            there.collect::<Vec<_>>().join(" AND ")
        )
    }
}
