//! What identifies a row, which rows are there twice, and which parents the rows repeat. All of it is measured on
//! every row.

use dabble_core::Table;
use dabble_core::sql::ident;
use dabble_core::words::split_name;

use super::{Flaw, Grain, Parent, Role, identified_noun};
use crate::budget::Budget;
use crate::number;

/// The identifiers that are tried, from the left.
const MAX_CANDIDATES: usize = 6;
/// The columns that are tested for belonging to a parent.
const MAX_COLUMNS: usize = 200;
/// Most columns are ruled out on this many rows, before all are read.
const FIRST_ROWS: u64 = 10_000;
/// Rows of this many columns do not agree in all of them by chance.
const WIDE: usize = 6;

pub(super) fn find(table: &Table, grain: &mut Grain, budget: Budget<'_>) -> Option<()> {
    let identifiers =
        with_role(grain, Role::Identifier).filter(|at| !is_declared_reference(table, *at));
    let mut identifiers: Vec<_> = identifiers.take(MAX_CANDIDATES).collect();
    if grain.key.is_empty() {
        find_key(table, grain, budget)?;
    }
    identifiers.retain(|at| grain.key != [*at] && grain.columns[*at].distinct > 1);
    let parents = identifiers
        .into_iter()
        .filter_map(|key| parent(table, grain, key, budget));
    grain.parents = parents.collect();
    Some(())
}

fn with_role(grain: &Grain, role: Role) -> impl Iterator<Item = usize> {
    (0..grain.columns.len()).filter(move |at| grain.columns[*at].role == role)
}

fn is_declared_reference(table: &Table, column: usize) -> bool {
    let name = &table.columns[column].name;
    table
        .foreign_keys
        .iter()
        .any(|key| key.columns.contains(name))
}

fn find_key(table: &Table, grain: &mut Grain, budget: Budget<'_>) -> Option<()> {
    let identifiers = with_role(grain, Role::Identifier).filter(|at| !grain.columns[*at].has_nulls);
    let identifiers: Vec<_> = identifiers.take(MAX_CANDIDATES).collect();
    let count_distinct = |columns: &[usize]| {
        let names: Vec<_> = columns
            .iter()
            .map(|at| ident(&table.columns[*at].name))
            .collect();
        let sql = format!(
            "SELECT count(DISTINCT hash({})) FROM {}",
            names.join(", "),
            ident(&table.name)
        );
        budget.row(&sql).map(|[count]| number(&count))
    };
    let may_be_unique = |at: &&usize| grain.columns[**at].distinct * 3 > table.rows;
    let mut counted = Vec::new();
    for &at in identifiers.iter().filter(may_be_unique) {
        let count = count_distinct(&[at])?;
        if count == table.rows {
            grain.key = vec![at];
            return Some(());
        }
        counted.push((at, count));
    }

    let rows = count_distinct(&Vec::from_iter(0..table.columns.len()))?;
    let single = counted.iter().find(|(_, count)| *count == rows);
    let pair = || {
        let (first, others) = identifiers.split_first()?;
        let mut pairs = others
            .iter()
            .copied()
            .chain(with_role(grain, Role::Time).take(1))
            .map(|second| vec![*first, second]);
        pairs.find(|pair| count_distinct(pair) == Some(rows))
    };
    grain.key = single
        .map(|(at, _)| vec![*at])
        .or_else(pair)
        .unwrap_or_default();

    // Where nothing tells rows apart, or most are repeats, alike rows are how the table counts.
    let repeats = table.rows - rows;
    let is_telling =
        !grain.key.is_empty() || (table.columns.len() >= WIDE && repeats * 10 <= table.rows);
    if repeats > 0 && repeats <= rows && is_telling {
        grain.flaws.push(Flaw::DuplicateRows { rows: repeats });
    }
    Some(())
}

fn parent(table: &Table, grain: &Grain, key: usize, budget: Budget<'_>) -> Option<Parent> {
    let name = ident(&table.name);
    let may_depend = |at: &usize| *at != key && grain.columns[*at].distinct > 0;
    let candidates: Vec<_> = (0..table.columns.len())
        .filter(may_depend)
        .take(MAX_COLUMNS)
        .collect();
    let first_rows = format!("(FROM {name} LIMIT {FIRST_ROWS})");
    let mut found = dependents(table, key, &candidates, &first_rows, budget)?;
    if table.rows > FIRST_ROWS {
        found = dependents(table, key, &found.columns, &name, budget)?;
    }
    // A key that hardly repeats seems to decide every column.
    let repeats = grain.flaws.iter().map(|flaw| match flaw {
        Flaw::DuplicateRows { rows } => *rows,
        _ => 0,
    });
    if found.count + repeats.sum::<u64>() >= table.rows || found.columns.len() == candidates.len() {
        return None;
    }
    let counts_once = measures_count_once(table, grain, &found);
    found
        .columns
        .retain(|at| !matches!(grain.columns[*at].role, Role::Measure(_)) || counts_once(*at));
    Some(found)
}

/// A fee that is the same in each of a customer's payments is still paid each time. A measure counts once for its
/// parent only if it is named after it, or if the parent is a single event: its rows all have one date.
fn measures_count_once<'a>(
    table: &'a Table,
    grain: &'a Grain,
    parent: &Parent,
) -> impl Fn(usize) -> bool + use<'a> {
    let first_time = with_role(grain, Role::Time).next();
    let own_times = with_role(grain, Role::Time)
        .filter(|at| parent.columns.contains(at))
        .count();
    let is_event = first_time.is_some() && own_times == with_role(grain, Role::Time).count();
    let noun = identified_noun(&table.columns[parent.key].name).unwrap_or_default();
    let has_orphans = grain.columns[parent.key].has_nulls;
    move |at| {
        let is_named_after =
            !noun.is_empty() && split_name(&table.columns[at].name).starts_with(&noun);
        !has_orphans && grain.columns[at].distinct > 1 && (is_event || is_named_after)
    }
}

/// Those of `candidates` that have one value for each value of `key`.
fn dependents(
    table: &Table,
    key: usize,
    candidates: &[usize],
    source: &str,
    budget: Budget<'_>,
) -> Option<Parent> {
    let column = |at: usize| ident(&table.columns[at].name);
    let same = candidates
        .iter()
        .map(|&at| format!("min(hash({0})) = max(hash({0}))", column(at)));
    let same = same.collect::<Vec<_>>().join(", ");
    let all = (1..=candidates.len()).map(|place| format!("bool_and(same[{place}])"));
    let all = all.collect::<Vec<_>>().join(", ");
    let key_name = column(key);
    let [count, holds] = budget.row(&format!(
        "SELECT count(*), [{all}] FROM (SELECT [{same}] AS same FROM {source} WHERE {key_name} IS NOT NULL GROUP BY {key_name})"
    ))?;
    let columns = candidates
        .iter()
        .enumerate()
        .filter(|(place, _)| holds[place] == true);
    Some(Parent {
        key,
        columns: columns.map(|(_, at)| *at).collect(),
        count: number(&count),
    })
}
