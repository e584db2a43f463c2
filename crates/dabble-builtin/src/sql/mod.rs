//! Writes a shaped query as SQL.

mod assumptions;
mod cases;
mod conditions;
mod metrics;
mod outputs;
mod terms;

use std::collections::HashSet;

pub(crate) use cases::Cases;
use dabble_catalog::MetricSql;
use dabble_core::sql::name;
use dabble_core::text::mentions;
pub(crate) use outputs::Shown;

use crate::Decline;
use crate::joins::Hop;
use crate::query::{ALL_PLACES, Comparison, Field, Term, Way};
use crate::schema::{ColumnId, Schema, TableId};
use crate::shape::Shape;

#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    pub schema: &'a Schema,
    pub shape: &'a Shape<'a>,
    /// Whether its sentences use everyday words, and not the names as the schema spells them.
    pub is_plain: bool,
    pub metrics: &'a [(ColumnId, MetricSql)],
}

impl Writer<'_> {
    pub fn sql(&self) -> Result<String, Decline> {
        let query = self.shape.query;
        let items: Vec<_> = self
            .outputs()?
            .into_iter()
            .map(|output| output.item)
            .collect();
        // Rows that tie for "the age of the oldest" all say the same.
        let repeats = query.ranking.as_ref().is_some_and(|ranking| {
            ranking.places == 1
                && query
                    .dimensions
                    .iter()
                    .all(|field| Term::Field(*field) == ranking.term)
        });
        let distinct = if (query.distinct || repeats) && query.keys.is_none() {
            "DISTINCT "
        } else {
            ""
        };
        let link = if items.iter().map(String::len).sum::<usize>() > 100 {
            ",\n  "
        } else {
            ", "
        };
        let mut lines = vec![format!("SELECT {distinct}{}", items.join(link))];
        lines.extend(self.source());
        lines.extend(clause("WHERE", &self.row_filters()?, "\n  AND "));
        lines.extend(clause("GROUP BY", &self.keys(), ", "));
        lines.extend(clause("HAVING", &self.group_filters()?, " AND "));
        if query.counts.is_some() {
            return Ok(self.with_parents(&format!(
                "SELECT count(*) AS count FROM (\n{})",
                lines.join("\n")
            )));
        }
        lines.extend(self.ordering()?);
        Ok(self.with_parents(&lines.join("\n")))
    }

    /// FROM, and a line for each join.
    fn source(&self) -> Vec<String> {
        let Shape {
            query, root, hops, ..
        } = self.shape;
        let mut lines = vec![format!("FROM {}", self.table(*root))];
        // A row whose parent is missing still counts, unless the question is about that parent.
        let is_optional = |hop: &Hop<'_>| {
            !query.tables.contains(&hop.to)
                && self
                    .shape
                    .filters
                    .iter()
                    .all(|filter| filter.term.table() != hop.to || filter.negated)
        };
        let keeps_rows = query.comparison == Some(Comparison::Share)
            || (query.ranking.is_none()
                && hops.iter().all(|hop| hop.is_free() || is_optional(hop)));
        lines.extend(self.joins(hops, if keeps_rows { "LEFT JOIN" } else { "JOIN" }));

        lines
    }

    fn keys(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let keys = self
            .shape
            .query
            .keys
            .iter()
            .flatten()
            .flat_map(|key| self.key(*key));
        keys.filter(|key| seen.insert(key.clone())).collect()
    }

    fn ordering(&self) -> Result<Vec<String>, Decline> {
        let query = self.shape.query;
        let down = |way| if way == Way::Down { " DESC" } else { "" };
        if let Some(ranking) = &query.ranking {
            let by = format!("{}{}", self.figure(ranking.term)?, down(ranking.way));
            let within: Vec<_> = ranking
                .within
                .iter()
                .flat_map(|field| self.key(*field))
                .collect();
            let partition = if within.is_empty() {
                String::new()
            } else {
                format!("PARTITION BY {} ", within.join(", "))
            };
            // A rank keeps whatever ties for the last place, where a LIMIT would pick among them.
            let qualify = format!(
                "QUALIFY rank() OVER ({partition}ORDER BY {by}) <= {}",
                ranking.places
            );
            let is_sorted = (ranking.places > 1 || !within.is_empty()) && !query.distinct;
            let order = format!("ORDER BY {}", [within, vec![by]].concat().join(", "));
            return Ok([
                (ranking.places < ALL_PLACES).then_some(qualify),
                is_sorted.then_some(order),
            ]
            .into_iter()
            .flatten()
            .collect());
        }
        let mut lines = Vec::from_iter(
            self.periods_shown()?
                .map(|periods| format!("QUALIFY {periods}")),
        );
        if let Some((term, way)) = query.order {
            let way = down(way);
            let plain = if term.measure().is_some() {
                self.figure(term)?
            } else {
                self.term(term)?
            };
            let may_hold_numbers = term.column().is_some_and(|id| {
                self.schema.column(id).is_text() && !self.schema.is_called(id, "name title")
            });
            // Numbers that are stored as text sort as numbers.
            let first = if may_hold_numbers && !query.distinct {
                format!("TRY_CAST({plain} AS DOUBLE){way}, ")
            } else {
                String::new()
            };
            lines.push(format!("ORDER BY {first}{plain}{way}"));
        } else if query.distinct || query.keys.as_ref().is_some_and(|keys| !keys.is_empty()) {
            lines.push("ORDER BY ALL".to_owned());
        }
        Ok(lines)
    }

    fn joins(&self, hops: &[Hop<'_>], kind: &str) -> Vec<String> {
        let stored = hops.iter().filter(|hop| !hop.is_free());
        stored
            .map(|hop| format!("{kind} {} ON {}", self.table(hop.to), self.on(*hop)))
            .collect()
    }

    /// A parent that was reached within its child's rows goes by the child's name.
    fn on(&self, hop: Hop<'_>) -> String {
        let [from, holder] =
            [hop.from(), self.holder(hop.from())].map(|table| &self.schema.tables[table].name);
        hop.edge.on_with(from, holder)
    }

    fn all_hops(&self) -> impl Iterator<Item = Hop<'_>> {
        self.shape
            .hops
            .iter()
            .chain(self.shape.branches.iter().flat_map(|branch| &branch.hops))
            .copied()
    }

    /// The table after FROM or JOIN that has this one's columns.
    fn holder(&self, table: TableId) -> TableId {
        let reached = self
            .all_hops()
            .find(|hop| hop.to == table)
            .filter(|hop| table != self.shape.root && hop.is_free());
        reached.map_or(table, |hop| self.holder(hop.from()))
    }

    pub fn has_several_tables(&self) -> bool {
        self.all_hops().any(|hop| !hop.is_free())
    }

    /// Defines the parents that `sql` reads as tables of their own, each with the columns that it uses.
    fn with_parents(&self, sql: &str) -> String {
        let schema = self.schema;
        let mut read: Vec<_> = self
            .all_hops()
            .filter(|hop| !hop.is_free())
            .map(|hop| hop.to)
            .chain([self.shape.root])
            .collect();
        read.sort_unstable();
        read.dedup();
        let definition = |table: TableId| {
            let host = self.table(schema.host(table)?);
            let is_whole = self
                .shape
                .query
                .dimensions
                .contains(&Field::Everything(table));
            let columns = schema
                .stored_columns(table)
                .map(|id| &schema.column(id).name)
                .enumerate();
            let columns: Vec<_> = columns
                .filter(|(at, column)| {
                    *at == 0 || is_whole || mentions(sql, column) || sql.contains(&name(column))
                })
                .map(|(_, column)| name(column))
                .collect();
            let key = schema.key(table)?;
            let filter = if schema.grain(key).may_have_nulls() {
                format!(" WHERE {} IS NOT NULL", columns[0])
            } else {
                String::new()
            };
            Some(format!(
                "{} AS (SELECT DISTINCT {} FROM {host}{filter})",
                self.table(table),
                columns.join(", ")
            ))
        };
        let definitions: Vec<_> = read.into_iter().filter_map(definition).collect();
        if definitions.is_empty() {
            sql.to_owned()
        } else {
            format!("WITH {}\n{sql}", definitions.join(",\n  "))
        }
    }

    fn table(&self, table: TableId) -> String {
        name(&self.schema.tables[table].name)
    }
}

fn clause(keyword: &str, parts: &[String], link: &str) -> Option<String> {
    (!parts.is_empty()).then(|| format!("{keyword} {}", parts.join(link)))
}
