//! Gives a query the shape of SQL: the table whose rows it reads, what it joins, and what it only looks for.

use crate::Decline;
use crate::decline::Cause;
use crate::joins::Hop;
use crate::query::{Condition, Field, Operand, Query, Related, Term, Test};
use crate::schema::{Schema, TableId};

pub(crate) struct Shape<'a> {
    pub query: &'a Query,
    /// Each row of the join is one row of this table, so that nothing is counted twice.
    pub root: TableId,
    pub hops: Vec<Hop<'a>>,
    /// Those of the query's filters that are in no branch.
    pub filters: Vec<&'a Condition>,
    pub branches: Vec<Branch<'a>>,
}

/// Children that are looked for or counted in a subquery, and never joined.
pub(crate) struct Branch<'a> {
    pub hops: Vec<Hop<'a>>,
    pub filters: Vec<&'a Condition>,
    /// `None` asks for any.
    pub count: Option<&'a Related>,
}

pub(crate) fn shape<'a>(query: &'a Query, schema: &'a Schema) -> Result<Shape<'a>, Decline> {
    let terms = query.terms();
    let measures = || terms.iter().filter_map(|term| term.measure());
    let mut needed: Vec<_> = terms.iter().map(|term| term.table()).collect();
    needed.extend(
        measures()
            .filter_map(|measure| measure.per())
            .map(Field::table),
    );
    needed.dedup();
    let (root, hops) = schema.joins.tree(schema, &needed)?;
    if measures().any(|measure| measure.minds_repeats() && measure.table() != root) {
        return Err(Decline::of(
            Cause::Joins,
            "the join would repeat the rows that it adds up",
        ));
    }
    let mut shape = Shape {
        query,
        root,
        hops,
        filters: Vec::new(),
        branches: Vec::new(),
    };
    let compared = |filter: &Condition| {
        if let Test::Compare(_, Operand::Column(id)) = filter.test {
            Some(id.table)
        } else {
            None
        }
    };
    let filtered = query
        .filters
        .iter()
        .flat_map(|filter| [Some(filter.term.table()), compared(filter)])
        .flatten();
    let counted = query.related.iter().map(|related| related.table);
    let mut reached = Vec::new();
    for table in query.tables.iter().copied().chain(counted).chain(filtered) {
        if !reached.contains(&table) {
            reached.push(table);
            shape.reach(table, schema)?;
        }
    }
    shape.place_filters()?;
    Ok(shape)
}

impl<'a> Shape<'a> {
    pub fn is_joined(&self, table: TableId) -> bool {
        table == self.root || self.hops.iter().any(|hop| hop.to == table)
    }

    /// Joins a parent, or adds a branch for children.
    fn reach(&mut self, table: TableId, schema: &'a Schema) -> Result<(), Decline> {
        let count = self
            .query
            .related
            .iter()
            .find(|related| related.table == table);
        if count.is_none()
            && (self.is_joined(table) || self.branches.iter().any(|branch| branch.holds(table)))
        {
            return Ok(());
        } else if count.is_some()
            && self.is_joined(table)
            && (self.query.keys.is_none() || schema.host(table).is_some())
        {
            return Err(Decline::because("it cannot both list rows and count them"));
        }
        let stored = self
            .hops
            .iter()
            .filter(|hop| !hop.is_free())
            .map(|hop| hop.to);
        // A table that is both shown and counted is counted afresh, from the rows that it belongs to.
        let from: Vec<_> = stored
            .chain([self.root])
            .filter(|joined| *joined != table)
            .collect();
        if count.is_none()
            && let Some(path) = schema.joins.path(schema, &from, table, false)?
        {
            self.hops.extend(
                path.into_iter()
                    .filter(|hop| !self.is_joined(hop.to))
                    .collect::<Vec<_>>(),
            );
            return Ok(());
        }
        let path = schema
            .joins
            .path(schema, &from, table, true)?
            .filter(|path| path.first().is_some_and(|hop| !hop.is_free()));
        let path = path.ok_or_else(|| Decline::unjoined(schema, &[self.root, table]))?;
        match self
            .branches
            .iter_mut()
            .find(|branch| branch.hops.first() == path.first())
        {
            None => self.branches.push(Branch {
                hops: path,
                filters: Vec::new(),
                count,
            }),
            Some(branch)
                if branch.count.and(count).is_none()
                    && path.iter().all(|hop| {
                        branch.holds(hop.to)
                            || hop.to == hop.edge.parent
                            || count.is_none() && branch.hops.len() == 1
                    }) =>
            {
                branch.count = branch.count.or(count);
                branch.hops.extend(
                    path.into_iter()
                        .filter(|hop| !branch.holds(hop.to))
                        .collect::<Vec<_>>(),
                );
            }
            Some(_) => return Err(two_ways()),
        }
        Ok(())
    }

    /// Moves the filters on children into the subqueries that look for them.
    fn place_filters(&mut self) -> Result<(), Decline> {
        let query = self.query;
        let compares_with_average = query
            .filters
            .iter()
            .any(|filter| matches!(filter.test, Test::Compare(_, Operand::Average)));
        if compares_with_average
            && (query.filters.len() > 1 || query.keys.as_ref().is_some_and(|keys| !keys.is_empty()))
        {
            return Err(Decline::because(
                "\"the average\" could be of all rows, or of those that it selects",
            ));
        }
        for filter in &query.filters {
            let table = filter.term.table();
            let is_inside = |branch: &&mut Branch<'_>| {
                matches!(filter.term, Term::Field(_)) && table != self.root && branch.holds(table)
            };
            match self.branches.iter_mut().find(is_inside) {
                None => self.filters.push(filter),
                Some(branch) => {
                    let is_exclusion = filter.negated
                        && filter.test != Test::Missing
                        && branch.count.is_none_or(|count| count.test == Test::none());
                    let is_repeated = branch
                        .filters
                        .iter()
                        .any(|other| other.term == filter.term && other.test != Test::Missing);
                    if is_exclusion || is_repeated || query.any_filter {
                        return Err(two_ways());
                    }
                    branch.filters.push(filter);
                }
            }
        }
        Ok(())
    }
}

impl Branch<'_> {
    pub fn holds(&self, table: TableId) -> bool {
        self.hops.iter().any(|hop| hop.to == table)
    }

    pub fn is_part(&self) -> bool {
        self.count.is_some_and(|count| count.is_part)
            || self.filters.iter().any(|filter| filter.is_part)
    }
}

fn two_ways() -> Decline {
    Decline::because("its conditions on related rows can be read in two ways")
}
