//! How tables connect. A path counts only if it is the one shortest, and cannot multiply rows by accident.

use dabble_core::sql::name;

use crate::Decline;
use crate::schema::{Schema, TableId};

const LONGEST_PATH: usize = 4;
/// A join that nobody declared is used only if this share of the child's rows find a parent.
const SURE_MATCH_RATE: f64 = 0.9;

/// A join that the values suggest.
pub struct FoundJoin {
    pub child: String,
    pub parent: String,
    pub on: String,
    pub match_rate: f64,
}

/// Many rows of `child` may refer to one of `parent`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Edge {
    pub child: TableId,
    pub parent: TableId,
    pub on: String,
}

/// An edge, walked to `to`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Hop<'a> {
    pub edge: &'a Edge,
    pub to: TableId,
}

pub(crate) struct Joins(Vec<Edge>);

impl Joins {
    pub fn declared(schema: &Schema) -> Self {
        let mut edges = Vec::new();
        for (child, table) in schema.tables.iter().enumerate() {
            for key in &table.foreign_keys {
                let equal = |(ours, theirs): (&String, &String)| {
                    format!(
                        "{}.{} = {}.{}",
                        name(&table.name),
                        name(ours),
                        name(&key.table),
                        name(theirs)
                    )
                };
                let on = key
                    .columns
                    .iter()
                    .zip(&key.references)
                    .map(equal)
                    .collect::<Vec<_>>()
                    .join(" AND ");
                let parent = schema
                    .tables
                    .iter()
                    .position(|table| table.name == key.table)
                    .filter(|parent| *parent != child);
                edges.extend(parent.map(|parent| Edge { child, parent, on }));
            }
        }
        Self(edges)
    }

    /// Adds those that are sure enough to use unasked.
    pub fn add_found(&mut self, schema: &Schema, found: Vec<FoundJoin>) {
        let table = |name: &str| schema.tables.iter().position(|table| table.name == name);
        for join in found {
            if let Some(child) = table(&join.child)
                && let Some(parent) = table(&join.parent)
                && child != parent
                && join.match_rate >= SURE_MATCH_RATE
            {
                self.0.push(Edge {
                    child,
                    parent,
                    on: join.on,
                });
            }
        }
    }

    /// The path from any table of `from` to `to`. It goes up to parents, after going down to children if `may_descend`.
    /// Up and then down is never taken: two tables that merely share a parent are not joined by it.
    pub fn path(
        &self,
        schema: &Schema,
        from: &[TableId],
        to: TableId,
        may_descend: bool,
    ) -> Result<Option<Vec<Hop<'_>>>, Decline> {
        let mut paths: Vec<(TableId, Vec<Hop<'_>>)> =
            from.iter().map(|table| (*table, Vec::new())).collect();
        for _ in 0..=LONGEST_PATH {
            match paths
                .iter()
                .filter(|(end, _)| *end == to)
                .collect::<Vec<_>>()[..]
            {
                [] => {}
                [(_, path)] => return Ok(Some(path.clone())),
                ref several => {
                    let ways = several.iter().map(|(_, path)| {
                        path.iter()
                            .map(|hop| hop.edge.on.clone())
                            .collect::<Vec<_>>()
                            .join(" and ")
                    });
                    return Err(Decline::ambiguous(
                        &format!("the join to {}", schema.tables[to].name),
                        ways,
                    ));
                }
            }
            let longer = paths.iter().flat_map(|(end, path)| {
                let descends = may_descend && path.iter().all(|hop| hop.to == hop.edge.child);
                let hops = self.0.iter().filter_map(move |edge| {
                    if edge.child == *end {
                        Some(Hop {
                            edge,
                            to: edge.parent,
                        })
                    } else {
                        (descends && edge.parent == *end).then_some(Hop {
                            edge,
                            to: edge.child,
                        })
                    }
                });
                let is_new = |hop: &Hop<'_>| {
                    !from.contains(&hop.to) && path.iter().all(|earlier| earlier.to != hop.to)
                };
                hops.filter(is_new)
                    .map(|hop| (hop.to, [&path[..], &[hop]].concat()))
            });
            paths = longer.take(10_000).collect();
        }
        Ok(None)
    }

    /// The table from which all of `tables` are reached through parents in the fewest hops, with those hops.
    pub fn tree(
        &self,
        schema: &Schema,
        tables: &[TableId],
    ) -> Result<(TableId, Vec<Hop<'_>>), Decline> {
        let from = |root: TableId| {
            let mut hops: Vec<Hop<'_>> = Vec::new();
            for &table in tables {
                let Some(path) = self.path(schema, &[root], table, false)? else {
                    return Ok(None);
                };
                hops.extend(
                    path.into_iter()
                        .filter(|hop| hops.iter().all(|known| known.to != hop.to))
                        .collect::<Vec<_>>(),
                );
            }
            Ok(Some((root, hops)))
        };
        if let Some(tree) = tables.iter().find_map(|root| from(*root).transpose()) {
            return tree;
        }
        // A table that links two others, as enrolments link students and courses.
        let mut children: Vec<_> = self.0.iter().map(|edge| edge.child).collect();
        children.sort();
        children.dedup();
        let mut bridges: Vec<_> = children
            .into_iter()
            .filter_map(|root| from(root).transpose())
            .collect::<Result<_, Decline>>()?;
        let fewest = bridges.iter().map(|(_, hops)| hops.len()).min();
        bridges.retain(|(_, hops)| Some(hops.len()) == fewest);
        match bridges.len() {
            0 => Err(Decline::unjoined(schema, tables)),
            1 => Ok(bridges.remove(0)),
            _ => Err(Decline::ambiguous(
                "the table that links them",
                bridges
                    .iter()
                    .map(|(root, _)| schema.tables[*root].name.clone()),
            )),
        }
    }
}
