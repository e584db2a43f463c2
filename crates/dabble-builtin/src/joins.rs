//! How tables connect. A path counts only if it is the one shortest, and cannot multiply rows by accident.

use dabble_catalog::{Cardinality, Join};
use dabble_core::sql::name;

use crate::Decline;
use crate::schema::{Schema, TableId};

const LONGEST_PATH: usize = 4;
/// A join that nobody declared is used only if this share of the child's rows find a parent.
const SURE_MATCH_RATE: f64 = 0.9;

/// Many rows of `child` may refer to one of `parent`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Edge {
    pub child: TableId,
    pub parent: TableId,
    pub on: String,
    /// The child's columns that refer.
    columns: Vec<String>,
    /// Whether the child's rows hold the parent's columns, so that going up needs no join.
    pub is_embedded: bool,
}

/// An edge, walked to `to`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Hop<'a> {
    pub edge: &'a Edge,
    pub to: TableId,
}

#[derive(Default)]
pub(crate) struct Joins(Vec<Edge>);

impl Joins {
    /// The declared ones, and those of `found` that are sure enough to use unasked.
    pub fn among(schema: &Schema, found: &[Join]) -> Self {
        let mut edges = Vec::new();
        let mut add = |child: &str, parent: &str, columns: &[String], on: String| {
            let [child, parent] = [child, parent]
                .map(|name| schema.tables.iter().position(|table| table.name == name));
            if let Some((child, parent)) =
                child.zip(parent).filter(|(child, parent)| child != parent)
            {
                edges.push(Edge {
                    child,
                    parent,
                    on,
                    columns: columns.to_vec(),
                    is_embedded: false,
                });
            }
        };
        for table in &schema.tables {
            for key in &table.foreign_keys {
                let pairs = key.columns.iter().zip(&key.references);
                let on: Vec<_> = pairs
                    .map(|(ours, theirs)| equal(&table.name, ours, &key.table, theirs))
                    .collect();
                add(&table.name, &key.table, &key.columns, on.join(" AND "));
            }
        }
        let is_declared = |join: &Join| {
            let mut keys = schema
                .tables
                .iter()
                .filter(|table| table.name == join.left_table)
                .flat_map(|table| &table.foreign_keys);
            keys.any(|key| key.table == join.right_table || key.columns == join.left_columns)
        };
        for join in found
            .iter()
            .filter(|join| is_sure(join) && !is_declared(join))
        {
            add(
                &join.left_table,
                &join.right_table,
                &join.left_columns,
                join.on.clone(),
            );
        }
        Self(edges)
    }

    /// Joins the `parents` that a table repeats to it, to each other, and to the stored tables that they refer to.
    pub fn add_embedded(&mut self, schema: &Schema, host: TableId, parents: &[TableId]) {
        let table = |id: TableId| &schema.tables[id];
        let stored: Vec<_> = self
            .0
            .iter()
            .filter(|edge| edge.child == host)
            .cloned()
            .collect();
        for &parent in parents {
            let key = &table(parent).columns[0].name;
            let children = parents
                .iter()
                .copied()
                .filter(|child| *child != parent && table(*child).column(key).is_some());
            self.0.extend(children.chain([host]).map(|child| Edge {
                child,
                parent,
                on: equal(&table(child).name, key, &table(parent).name, key),
                columns: vec![key.clone()],
                is_embedded: true,
            }));
            let own = stored.iter().filter(|edge| {
                edge.columns
                    .iter()
                    .all(|column| table(parent).column(column).is_some())
            });

            self.0.extend(own.map(|edge| Edge {
                child: parent,
                on: edge.on_with(&table(host).name, &table(parent).name),
                ..edge.clone()
            }));
        }
    }

    /// Whether a column refers to another table.
    pub fn leads_from(&self, child: TableId, column: &str) -> bool {
        self.0
            .iter()
            .any(|edge| edge.child == child && edge.columns == [column])
    }

    pub fn parents(&self, child: TableId) -> impl Iterator<Item = TableId> {
        self.0
            .iter()
            .filter(move |edge| edge.child == child)
            .map(|edge| edge.parent)
    }

    /// Whether each row of `child` has one of `ancestor`, at any distance.
    pub fn descends(&self, child: TableId, ancestor: TableId) -> bool {
        let mut reached = vec![child];
        for _ in 0..LONGEST_PATH {
            reached = reached
                .into_iter()
                .flat_map(|table| self.parents(table))
                .collect();
            reached.sort_unstable();
            reached.dedup();
            if reached.contains(&ancestor) {
                return child != ancestor;
            }
        }
        false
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
                    return Err(Decline::could_mean(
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
            _ => Err(Decline::could_mean(
                "the table that links them",
                bridges
                    .iter()
                    .map(|(root, _)| schema.tables[*root].name.clone()),
            )),
        }
    }
}

fn equal(child: &str, ours: &str, parent: &str, theirs: &str) -> String {
    format!(
        "{}.{} = {}.{}",
        name(child),
        name(ours),
        name(parent),
        name(theirs)
    )
}

fn is_sure(join: &Join) -> bool {
    matches!(
        join.cardinality,
        Cardinality::OneToOne | Cardinality::ManyToOne
    ) && join.match_rate.is_some_and(|rate| rate >= SURE_MATCH_RATE)
}

impl Edge {
    /// Its condition, with another table's name before the columns of `table`.
    pub fn on_with(&self, table: &str, other: &str) -> String {
        let [old, new] = [table, other].map(|table| format!("{}.", name(table)));
        let mut parts = self.on.split(&old);
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |done, part| {
            // `orders.` is the end of `back_orders.` too.
            let is_inside_name = done.ends_with(|c: char| c.is_alphanumeric() || c == '_');
            format!("{done}{}{part}", if is_inside_name { &old } else { &new })
        })
    }
}

impl Hop<'_> {
    pub fn from(self) -> TableId {
        if self.to == self.edge.parent {
            self.edge.child
        } else {
            self.edge.parent
        }
    }

    /// Whether it stays within the same stored rows.
    pub fn is_free(self) -> bool {
        self.edge.is_embedded && self.to == self.edge.parent
    }
}
