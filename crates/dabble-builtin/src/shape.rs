//! Gives a reading the shape of a query: what it groups by, what it joins, and what it only checks for.

use crate::Decline;
use crate::joins::{Hop, Joins};
use crate::reading::{Condition, Reading, Term, Test};
use crate::schema::{ColumnId, Schema, TableId};
use crate::vocabulary::Way;

pub(crate) struct Shape<'a> {
    pub reading: Reading,
    /// Each row of the join is one row of this table, so that nothing is counted twice.
    pub root: TableId,
    pub hops: Vec<Hop<'a>>,
    /// `None` where rows are not aggregated at all.
    pub keys: Option<Vec<Term>>,
    pub branches: Vec<Branch<'a>>,
    /// A column whose values the reading takes to be one to a row.
    pub assumed_unique: Option<ColumnId>,
}

/// Children that are looked for or counted in a subquery, and never joined.
pub(crate) struct Branch<'a> {
    pub hops: Vec<Hop<'a>>,
    pub conditions: Vec<Condition>,
    /// An operator and a number; `None` asks for any.
    pub count: Option<(&'static str, String)>,
}

pub(crate) fn shape<'a>(
    mut reading: Reading,
    schema: &Schema,
    joins: &'a Joins,
) -> Result<Shape<'a>, Decline> {
    count_within_groups(&mut reading)?;
    let keys = keys(&mut reading)?;
    let assumed_unique = check_ranking(&mut reading, schema)?;

    let mut needed: Vec<_> = aggregates(&reading)
        .chain(terms(&reading))
        .map(Term::table)
        .collect();
    needed.dedup();
    let (root, mut hops) = joins.tree(schema, &needed)?;
    if aggregates(&reading).any(
        |term| matches!(term, Term::Aggregate("sum" | "avg" | "median", id) if id.table != root),
    ) {
        return Err(Decline::because(
            "the join would repeat the rows that it adds up",
        ));
    }

    let mut branches: Vec<Branch<'a>> = Vec::new();
    let wanted = reading.mentioned.iter().copied().chain(
        reading
            .conditions
            .iter()
            .map(|condition| condition.term.table()),
    );
    for table in wanted.collect::<Vec<_>>() {
        let joined: Vec<_> = hops.iter().map(|hop| hop.to).chain([root]).collect();
        let count = reading
            .related
            .iter()
            .find(|related| related.table == table)
            .map(|related| related.count.clone());
        if count.is_none() && branches.iter().any(|branch| branch.holds(table)) {
            continue;
        }
        if count.is_some() && joined.contains(&table) && keys.is_none() {
            return Err(Decline::because("it cannot both list rows and count them"));
        }
        let upwards = if count.is_some() {
            None
        } else {
            joins.path(schema, &joined, table, false)?
        };
        if let Some(path) = upwards {
            hops.extend(path);
            continue;
        }
        // A table that is both shown and counted is counted afresh, from the rows that it belongs to.
        let from: Vec<_> = joined
            .into_iter()
            .filter(|joined| *joined != table)
            .collect();
        let path = joins
            .path(schema, &from, table, true)?
            .ok_or_else(|| Decline::unjoined(schema, &[root, table]))?;
        match branches
            .iter_mut()
            .find(|branch| branch.hops.first() == path.first())
        {
            Some(branch) if branch.holds(table) && branch.count == count => {}
            Some(branch)
                if count.is_none()
                    && path
                        .iter()
                        .all(|hop| branch.holds(hop.to) || hop.to == hop.edge.parent) =>
            {
                branch.hops.extend(
                    path.into_iter()
                        .filter(|hop| !branch.holds(hop.to))
                        .collect::<Vec<_>>(),
                );
            }
            Some(_) => {
                return Err(Decline::because(
                    "its conditions on related rows can be read in two ways",
                ));
            }
            None => branches.push(Branch {
                hops: path,
                conditions: Vec::new(),
                count,
            }),
        }
    }
    place_conditions(&mut reading, &mut branches, root)?;
    Ok(Shape {
        reading,
        root,
        hops,
        keys,
        branches,
        assumed_unique,
    })
}

impl Branch<'_> {
    fn holds(&self, table: TableId) -> bool {
        self.hops.iter().any(|hop| hop.to == table)
    }
}

fn terms(reading: &Reading) -> impl Iterator<Item = Term> {
    let ranked = reading
        .rank
        .map(|rank| rank.term)
        .into_iter()
        .chain(reading.order);
    reading
        .outputs
        .iter()
        .chain(&reading.groups)
        .copied()
        .chain(ranked)
}

fn aggregates(reading: &Reading) -> impl Iterator<Item = Term> {
    terms(reading)
        .chain(reading.conditions.iter().map(|condition| condition.term))
        .filter(|term| term.is_aggregate())
}

/// "cities with at least 2 customers", where city is a column of customers, counts within groups of one table.
fn count_within_groups(reading: &mut Reading) -> Result<(), Decline> {
    let mut counted: Vec<_> = reading
        .related
        .iter()
        .map(|related| related.table)
        .collect();
    counted.dedup();
    let is_own = |table| {
        reading
            .outputs
            .iter()
            .chain(&reading.groups)
            .all(|term| term.table() == table)
    };
    match reading
        .related
        .iter()
        .position(|related| is_own(related.table))
    {
        _ if counted.len() < reading.related.len() => Err(Decline::because(
            "it takes one condition on how many there are",
        )),
        Some(at)
            if reading.related[at].count.1 != "0"
                && reading.related.len() == 1
                && reading
                    .outputs
                    .iter()
                    .any(|term| matches!(term, Term::Column(_) | Term::Part(..))) =>
        {
            let related = reading.related.remove(at);
            let test = Test::Number(related.count.0, related.count.1);
            reading.conditions.push(Condition {
                term: Term::Count(related.table),
                test,
                negated: false,
            });
            Ok(())
        }
        Some(_) => Err(Decline::because("it cannot tell what that number counts")),
        None => Ok(()),
    }
}

/// What rows are grouped by, if any are aggregated.
fn keys(reading: &mut Reading) -> Result<Option<Vec<Term>>, Decline> {
    let measured: Vec<_> = aggregates(reading).collect();
    if measured.is_empty() {
        // "the name of each teacher" is every name; "sales by region" wants an aggregate that it does not name.
        let is_plain = reading
            .groups
            .drain(..)
            .all(|group| matches!(group, Term::Things(_)) && reading.rank.is_none());
        return is_plain.then_some(None).ok_or_else(|| {
            Decline::because(
                "it needs to know what to give for each group: a count, a total, an average, a minimum or a maximum",
            )
        });
    }
    let plain: Vec<_> = reading
        .outputs
        .iter()
        .copied()
        .filter(|term| !term.is_aggregate())
        .collect();
    let mut keys = reading.groups.clone();
    let in_groups = |term: &Term| keys.contains(term) || keys.contains(&Term::Things(term.table()));
    let leads = reading
        .outputs
        .first()
        .is_some_and(|first| !first.is_aggregate());
    let is_own_group = |group: &Term| matches!(group, Term::Things(table) if measured.iter().any(|term| term.table() == *table));
    if keys.iter().any(is_own_group)
        || (keys.is_empty() && !plain.is_empty() && !leads)
        || (!keys.is_empty() && !plain.iter().all(in_groups))
    {
        return Err(Decline::because("it cannot tell what to aggregate over"));
    }
    for term in &plain {
        // The name of "the stadium with the most concerts" is one stadium's, even if two share it.
        let is_of_a_thing = reading.mentioned.contains(&term.table())
            && measured
                .iter()
                .all(|measure| measure.table() != term.table());
        keys.extend(
            is_of_a_thing
                .then_some(Term::Things(term.table()))
                .into_iter()
                .chain([*term]),
        );
    }
    let unshown = reading.groups.iter().filter(|group| match group {
        Term::Things(table) => plain.iter().all(|term| term.table() != *table),
        group => !plain.contains(group),
    });
    reading
        .outputs
        .splice(0..0, unshown.copied().collect::<Vec<_>>());
    Ok(Some(keys))
}

/// Returns a column that has to be unique for the ranking to mean what it says.
fn check_ranking(reading: &mut Reading, schema: &Schema) -> Result<Option<ColumnId>, Decline> {
    let Some(rank) = reading.rank else {
        if reading.direction.is_some() && reading.order.is_none() {
            let measures: Vec<_> = reading
                .outputs
                .iter()
                .filter(|term| term.is_aggregate())
                .collect();
            reading.order = match (&reading.outputs[..], &measures[..]) {
                ([only], _) => Some(*only),
                (_, [measure]) => Some(**measure),
                _ => return Err(Decline::because("it needs to know what to sort by")),
            };
        }
        return Ok(None);
    };
    let shows_plain = reading.outputs.iter().any(|term| !term.is_aggregate());
    let shows_aggregate = reading.outputs.iter().any(|term| term.is_aggregate());
    let is_within_groups = !reading.groups.is_empty();
    if is_within_groups
        || !shows_plain
        || (shows_aggregate && !rank.term.is_aggregate())
        || reading.order.is_some()
    {
        return Err(Decline::because(
            "it cannot rank and then aggregate, group or sort",
        ));
    }
    let counts_children = matches!(rank.term, Term::Count(table) if reading.outputs.iter().all(|term| term.table() != table || term.is_aggregate()));
    if counts_children && rank.way == Way::Up {
        return Err(Decline::because(
            "\"fewest\" could count those that have none, or leave them out",
        ));
    }
    if rank.is_shown
        && !reading.outputs.contains(&rank.term)
        && (reading.mentioned.is_empty() || matches!(reading.outputs[..], [Term::Things(_)]))
    {
        reading.outputs.push(rank.term);
    }
    // "Which region has the highest amount?" asks for one row's region only if each region is one row.
    Ok(match (rank.term, reading.outputs[0]) {
        (Term::Column(by), Term::Column(id))
            if id != by
                && !reading.mentioned.contains(&by.table)
                && schema.label(by.table) != [id] =>
        {
            Some(id)
        }
        _ => None,
    })
}

/// Moves the conditions on children into the subqueries that look for them.
fn place_conditions(
    reading: &mut Reading,
    branches: &mut [Branch<'_>],
    root: TableId,
) -> Result<(), Decline> {
    let compares_with_average = reading
        .conditions
        .iter()
        .any(|condition| matches!(condition.test, Test::Average(_)));
    if compares_with_average && (reading.conditions.len() > 1 || !reading.groups.is_empty()) {
        return Err(Decline::because(
            "\"the average\" could be of all rows, or of those that it selects",
        ));
    }
    for branch in branches {
        let is_inside = |condition: &mut Condition| {
            condition.term.table() != root && branch.holds(condition.term.table())
        };
        branch.conditions = reading.conditions.extract_if(.., is_inside).collect();
        let repeats = branch.conditions.iter().enumerate().any(|(at, one)| {
            branch.conditions[..at]
                .iter()
                .any(|other| other.term == one.term)
        });
        if repeats
            || branch
                .conditions
                .iter()
                .any(|condition| condition.negated || reading.any_condition)
        {
            return Err(Decline::because(
                "its conditions on related rows can be read in two ways",
            ));
        }
    }
    Ok(())
}
