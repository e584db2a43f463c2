//! Finds each column's parent, and then the tables that only several columns together join.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::HashSet;

use dabble_core::{ForeignKey, Table};

use super::evidence::{Evidence, Judge};
use super::key::Key;
use super::measure::{self, End, Measured};
use super::spelling::Spelling;
use super::{Join, Joins};
use crate::budget::Budget;
use crate::{Catalog, share};

/// The parents that are measured for one column, for each kind of evidence.
const RIVALS: usize = 4;
/// The pairs of tables that are tried for a key of several columns.
const COMPOSITE_TRIES: usize = 20;

struct Search<'a> {
    catalog: &'a Catalog<'a>,
    budget: Budget<'a>,
    complete: Cell<bool>,
}

struct Found<'a> {
    child: End<'a>,
    parent: End<'a>,
    measured: Measured,
}

pub(super) fn joins(catalog: &Catalog<'_>, tables: &[&Table], budget: Budget<'_>) -> Joins {
    let search = Search {
        catalog,
        budget,
        complete: Cell::new(true),
    };
    // Profiles are kept, so a second call gets further; half of the time is left for measuring.
    let profiling = budget.half();
    let profiles: Vec<_> = tables
        .iter()
        .filter_map(|table| {
            Some((
                *table,
                search.note(catalog.profile_within(table, profiling))?,
            ))
        })
        .collect();
    let by_table: Vec<_> = profiles
        .iter()
        .map(|(table, profile)| Key::all_of(table, catalog.own_name(table), profile))
        .collect();
    let keys: Vec<_> = by_table.into_iter().flatten().collect();

    let declared = tables
        .iter()
        .flat_map(|table| table.foreign_keys.iter().map(move |key| (*table, key)));
    let mut joins: Vec<_> = declared
        .filter_map(|(table, key)| search.declared(table, key, &keys))
        .collect();
    let judge = Judge::new(catalog.dataset().description(), &keys);
    let undeclared = keys.iter().filter(|key| {
        key.table
            .foreign_keys
            .iter()
            .all(|declared| !declared.columns.contains(&key.column.name))
    });
    // Keys mostly lead their tables, so those columns are tried first, in case the time does not reach all.
    let mut undeclared: Vec<_> = undeclared.enumerate().collect();
    undeclared.sort_by_key(|(_, key)| key.place);
    let mut found: Vec<_> = undeclared
        .into_iter()
        .filter_map(|(at, child)| Some((at, search.parent_of(child, &keys, &judge)?)))
        .collect();
    found.sort_by_key(|(at, (evidence, _))| (Reverse(*evidence), *at));
    for (_, (evidence, join)) in found {
        // Between tables that a key joins, other columns that agree are copies, such as an address on an invoice.
        let is_copy = joins.iter().any(|known| {
            connects(known, &join.left_table, &join.right_table) && known.right != join.right
        });
        let is_mirror = joins
            .iter()
            .any(|known| known.left == join.right && known.right == join.left);
        if !(is_mirror
            || is_copy
                && matches!(
                    evidence,
                    Evidence::Values | Evidence::SameName | Evidence::SharedKey
                ))
        {
            joins.push(join);
        }
    }
    search.add_composites(&keys, &mut joins);
    joins.sort_by(|a, b| a.left.cmp(&b.left));
    Joins {
        joins,
        complete: search.complete.get(),
    }
}

impl Search<'_> {
    /// Records that something could not be had.
    fn note<T>(&self, had: Option<T>) -> Option<T> {
        self.complete.set(self.complete.get() && had.is_some());
        had
    }

    fn declared(&self, table: &Table, declared: &ForeignKey, keys: &[Key<'_>]) -> Option<Join> {
        let parent = self.catalog.dataset().table(&declared.table)?;
        let key = |table: &Table, names: &[String]| {
            keys.iter()
                .find(|key| key.table.name == table.name && names == [key.column.name.as_str()])
        };
        if let (Some(child), Some(parent)) = (
            key(table, &declared.columns),
            key(parent, &declared.references),
        ) && let Some(found) = self.best_spelling(child, parent)
        {
            return Some(measure::join(
                &found.child,
                &found.parent,
                Some(&found.measured),
                None,
            ));
        }
        let (child, parent) = ends(table, &declared.columns, parent, &declared.references)?;
        let measured = self.note(measure::measure(self.catalog, &child, &parent, self.budget));
        Some(measure::join(&child, &parent, measured.as_ref(), None))
    }

    fn parent_of(
        &self,
        child: &Key<'_>,
        keys: &[Key<'_>],
        judge: &Judge<'_>,
    ) -> Option<(Evidence, Join)> {
        self.note((!self.budget.is_spent()).then_some(()))?;
        let candidates = keys
            .iter()
            .filter_map(|parent| Some((judge.evidence(child, parent)?, parent)));
        let mut candidates: Vec<_> = candidates
            .filter(|(_, parent)| !self.are_kin(child.table, parent.table))
            .collect();
        let nearness = |parent: &Key<'_>| {
            child
                .table
                .name
                .bytes()
                .zip(parent.table.name.bytes())
                .take_while(|(a, b)| a == b)
                .count()
        };
        candidates.sort_by_key(|(evidence, parent)| {
            Reverse((
                *evidence,
                parent.role,
                nearness(parent),
                parent.profile.distinct,
            ))
        });
        candidates.chunk_by(|a, b| a.0 == b.0).find_map(|rivals| {
            let evidence = rivals[0].0;
            let measured = rivals
                .iter()
                .take(RIVALS)
                .filter_map(|(_, parent)| Some((parent.role, self.best_spelling(child, parent)?)));
            let borne_out: Vec<_> = measured
                .filter(|(_, found)| self.holds(evidence, found))
                .collect();
            if evidence == Evidence::Range && borne_out.len() > 1 {
                return None;
            }
            let (_, best) = borne_out
                .iter()
                .min_by_key(|(role, found)| Reverse((*role, found.measured.matched_rows)))?;
            Some((
                evidence,
                measure::join(
                    &best.child,
                    &best.parent,
                    Some(&best.measured),
                    Some(evidence.describe()),
                ),
            ))
        })
    }

    fn holds(&self, evidence: Evidence, found: &Found<'_>) -> bool {
        evidence.is_borne_out(&found.measured)
            && (evidence != Evidence::Hierarchy
                || self.note(measure::is_tree(&found.child, &found.parent, self.budget))
                    == Some(true))
    }

    /// Whether two different tables belong to one family, or one is the other's family.
    fn are_kin(&self, a: &Table, b: &Table) -> bool {
        let family = |table: &Table| {
            self.catalog
                .family_of(&table.name)
                .map_or(table.name.clone(), |family| family.table.name.clone())
        };
        a.name != b.name && family(a) == family(b)
    }

    /// The strictest spelling that matches the most rows, and keeps the parent's keys apart.
    fn best_spelling<'k>(&self, child: &Key<'k>, parent: &Key<'k>) -> Option<Found<'k>> {
        let try_out = |(ours, theirs): &(Spelling, Spelling)| {
            let end = |key: &Key<'k>, spelling: &Spelling| End {
                table: key.table,
                columns: vec![(key.column, spelling.clone())],
            };
            let child = end(child, ours);
            let parent = end(parent, theirs);
            let measured =
                self.note(measure::measure(self.catalog, &child, &parent, self.budget))?;
            Some(Found {
                child,
                parent,
                measured,
            })
        };
        let ladder = Spelling::ladder(child, parent);
        let mut best = try_out(&ladder[0])?;
        if best.measured.rate() == 1.0 || ladder.len() == 1 {
            return Some(best);
        }
        let Some(loosest) = try_out(&ladder[ladder.len() - 1]) else {
            return Some(best);
        };
        // What looks like a prefix may be part of the key, so the rung that takes it off bounds nothing.
        let is_bound =
            child.prefix == parent.prefix || ladder[ladder.len() - 1].0 == Spelling::Digits;
        let reachable = if is_bound {
            loosest.measured.matched_rows
        } else {
            loosest.measured.rows
        };
        let parent_keys = if ladder[0].1 == Spelling::Integer {
            parent.profile.distinct * 9 / 10
        } else {
            best.measured.parent_keys
        };
        let mut looser = ladder[1..ladder.len() - 1]
            .iter()
            .filter_map(try_out)
            .chain([loosest]);
        while best.measured.matched_rows < reachable
            && let Some(next) = looser.next()
        {
            if next.measured.matched_rows > best.measured.matched_rows
                && next.measured.parent_keys * 100 >= parent_keys * 99
            {
                best = next;
            }
        }
        Some(best)
    }

    /// Tries the columns that two tables have in common, where nothing else joins them.
    fn add_composites(&self, keys: &[Key<'_>], joins: &mut Vec<Join>) {
        let tables: Vec<_> = keys
            .chunk_by(|a, b| a.table.name == b.table.name)
            .filter(|keys| keys[0].table.rows > 0)
            .map(|keys| {
                let repeating = keys.iter().filter(|key| !key.is_unique);
                let names: HashSet<_> = repeating
                    .map(|key| key.column.name.to_ascii_lowercase())
                    .collect();
                (keys, names)
            })
            .collect();
        let pairs = tables
            .iter()
            .enumerate()
            .flat_map(|(at, a)| tables[..at].iter().map(move |b| (a, b)))
            .take_while(|_| self.note((!self.budget.is_spent()).then_some(())).is_some());
        let shared = pairs.filter_map(|((a, _), (b, repeating))| {
            let is_shared = |key: &&Key<'_>| {
                !key.is_unique && repeating.contains(&key.column.name.to_ascii_lowercase())
            };
            let names: Vec<_> = a
                .iter()
                .filter(is_shared)
                .map(|key| key.column.name.clone())
                .collect();
            let a = a[0].table;
            let b = b[0].table;
            let is_twin = || {
                a.columns.len() == b.columns.len()
                    && a.columns
                        .iter()
                        .all(|column| b.column(&column.name).is_some())
            };
            ((2..=4).contains(&names.len()) && !is_twin()).then_some((a, b, names))
        });
        let is_keyed = |join: &Join| join.evidence != Evidence::SharedKey.describe();
        let unjoined: Vec<_> = shared
            .filter(|(a, b, _)| {
                !joins
                    .iter()
                    .any(|join| is_keyed(join) && connects(join, &a.name, &b.name))
            })
            .take(COMPOSITE_TRIES)
            .collect();
        let mut replaced = HashSet::new();
        for (a, b, names) in unjoined {
            let (smaller, larger) = if a.rows < b.rows { (a, b) } else { (b, a) };
            let found =
                [(larger, smaller), (smaller, larger)]
                    .into_iter()
                    .find_map(|(child, parent)| {
                        let (child, parent) = ends(child, &names, parent, &names)?;
                        let measured = self.note(measure::measure(
                            self.catalog,
                            &child,
                            &parent,
                            self.budget,
                        ))?;
                        let holds = measured.rate() >= 0.8
                            && measured.matched_keys >= 5
                            && share(measured.parent_keys, measured.parent_rows) >= 0.95;
                        holds.then(|| {
                            measure::join(
                                &child,
                                &parent,
                                Some(&measured),
                                Some("these columns together identify a row"),
                            )
                        })
                    });
            replaced.extend(found.is_some().then_some((&a.name, &b.name)));
            joins.extend(found);
        }
        joins.retain(|join| is_keyed(join) || !replaced.iter().any(|(a, b)| connects(join, a, b)));
    }
}

fn connects(join: &Join, a: &str, b: &str) -> bool {
    (join.left_table == a && join.right_table == b)
        || (join.left_table == b && join.right_table == a)
}

fn ends<'a>(
    child: &'a Table,
    columns: &[String],
    parent: &'a Table,
    references: &[String],
) -> Option<(End<'a>, End<'a>)> {
    let pairs = columns.iter().zip(references).map(|(ours, theirs)| {
        let ours = child.column(ours)?;
        let theirs = parent.column(theirs)?;
        let spelling = Spelling::strictest(ours, theirs);
        Some(((ours, spelling.clone()), (theirs, spelling)))
    });
    let (ours, theirs): (Vec<_>, Vec<_>) = pairs.collect::<Option<_>>()?;
    (!ours.is_empty()).then_some((
        End {
            table: child,
            columns: ours,
        },
        End {
            table: parent,
            columns: theirs,
        },
    ))
}
