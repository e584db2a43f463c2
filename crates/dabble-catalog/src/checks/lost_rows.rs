//! A join whose keys mostly fail to match, or that drops rows from a total.

use dabble_core::text::{count, thousands};
use dabble_sandbox::tree::Expr;
use serde_json::Value;

use super::Query;
use super::links::{Link, equalities};
use super::scope::{COUNTS, Scope, Source, TOTALS};
use crate::{number, quoted, words};

/// What a join does to one of its tables.
struct Side {
    rows: u64,
    matched: u64,
    repeats: bool,
    unmatched_key: Value,
}

pub(super) fn check<'a>(_: &Query<'a>, scope: &Scope<'a>) -> Vec<String> {
    let warning =
        |link| losses(scope, link).or_else(|| (0..2).find_map(|child| orphans(scope, link, child)));
    equalities(scope).iter().filter_map(warning).collect()
}

/// The rows of the `child` side that an inner join keeps out of a count or a total, since they have no parent.
fn orphans(scope: &Scope<'_>, link: &Link, child: usize) -> Option<String> {
    let parent = 1 - child;
    let [child_at, parent_at] = [child, parent].map(|side| link.sources[side]);
    let [children, parents] = [child_at, parent_at].map(|at| &scope.sources[at]);
    let is_lookup =
        is_own_key(parents, &link.columns[parent]) && !is_own_key(children, &link.columns[child]);
    let adds_children = scope.nested_expressions().any(|call| {
        call.calls_any(&["count_star"])
            || ((call.calls_any(&TOTALS) || call.calls_any(&COUNTS)) && scope.reads(call, child_at))
    });
    // A filter on the parent, or on its own parent, would drop them anyway.
    let (own, others): (Vec<_>, Vec<_>) = scope
        .filters()
        .into_iter()
        .partition(|filter| scope.source_of(*filter) == Some(child_at));
    let links = equalities(scope);
    let is_behind_parent = |at: usize| {
        at != child_at
            && links
                .iter()
                .any(|link| link.sources.contains(&at) && link.sources.contains(&parent_at))
    };
    let joined_on = scope
        .joins
        .iter()
        .filter_map(|join| join.condition())
        .flat_map(Expr::conjuncts);
    let filters_parent = others
        .into_iter()
        .chain(joined_on)
        .filter_map(|filter| scope.source_of(filter))
        .any(is_behind_parent);
    if link.keeps_unmatched
        || !is_lookup
        || !adds_children
        || filters_parent
        || children.name() == parents.name()
    {
        return None;
    }
    let [key] = &link.keys[..] else {
        return None;
    };
    let [rows, lost, example] = scope.budget.row(&scope.query(&format!(
        "SELECT count(*), count(*) FILTER (is_lost), min(key::VARCHAR) FILTER (is_lost) FROM (
           SELECT {0} AS key, ({0} IN (SELECT {1} FROM {2})) IS NOT TRUE AS is_lost FROM {3} WHERE {4})",
        key[child],
        key[parent],
        scope.table_sql(parents.node)?,
        scope.table_sql(children.node)?,
        scope.all_of(own)?,
    ))?)?;
    (number(&lost) > 0).then(|| {
        format!(
            "the join drops {} of the {} of {}, whose {} matches nothing in {} (such as {}); a LEFT JOIN keeps them",
            thousands(number(&lost)),
            count(number(&rows), "row"),
            children.name(),
            link.columns[child].join(", "),
            parents.name(),
            example.as_str().map_or_else(|| "NULL".to_owned(), |key| quoted(key, 40)),
        )
    })
}

fn losses(scope: &Scope<'_>, link: &Link) -> Option<String> {
    let sources = link.sources.map(|at| &scope.sources[at]);
    // What a query has picked out matches little by design, and so do the rows of one table among themselves.
    if !sources.iter().all(|source| source.is_stored) || sources[0].name() == sources[1].name() {
        return None;
    }
    let counted = |side: usize| {
        let keys: Vec<_> = link
            .keys
            .iter()
            .enumerate()
            .map(|(at, key)| format!("{} AS k{at}", key[side]))
            .collect();
        let there: Vec<_> = link.columns[side]
            .iter()
            .map(|name| format!("{} IS NOT NULL", sources[side].qualified(name)))
            .collect();
        let table = scope.table_sql(sources[side].node)?;
        Some(format!(
            "SELECT {}, count(*) AS n FROM {table} WHERE {} GROUP BY ALL",
            keys.join(", "),
            there.join(" AND ")
        ))
    };
    let same: Vec<_> = (0..link.keys.len())
        .map(|at| format!("a.k{at} = b.k{at}"))
        .collect();
    let side = |ours: &str, theirs: &str| {
        format!(
            "sum({ours}.n), sum({ours}.n) FILTER ({theirs}.n > 0), max({ours}.n), min({ours}.k0::VARCHAR) FILTER ({theirs}.n IS NULL)"
        )
    };
    let cells: [Value; 8] = scope.budget.row(&format!(
        "SELECT {}, {} FROM ({}) a FULL JOIN ({}) b ON {}",
        side("a", "b"),
        side("b", "a"),
        counted(0)?,
        counted(1)?,
        same.join(" AND "),
    ))?;
    let sides = [0, 4].map(|at| Side {
        rows: number(&cells[at]),
        matched: number(&cells[at + 1]),
        repeats: number(&cells[at + 2]) > 1,
        unmatched_key: cells[at + 3].clone(),
    });
    let loses_most = |at: usize| sides[at].matched * 2 < sides[at].rows;
    // A parent without children is ordinary; a child without a parent is not.
    let is_orphaned = |at: usize| {
        sides[at].repeats
            && !sides[1 - at].repeats
            && is_own_key(sources[1 - at], &link.columns[1 - at])
    };
    if sides.iter().any(|side| side.rows == 0) || (link.keeps_unmatched && sides[0].matched > 0) {
        return None;
    }
    let lost = if loses_most(0) && loses_most(1) {
        usize::from(sides[1].repeats && !sides[0].repeats)
    } else {
        (0..2).find(|&at| loses_most(at) && is_orphaned(at))?
    };
    let examples = [lost, 1 - lost].into_iter().filter_map(|at| {
        Some(format!(
            "{} in {}",
            quoted(sides[at].unmatched_key.as_str()?, 40),
            sources[at].name()
        ))
    });
    let examples = examples.collect::<Vec<_>>().join(", ");
    Some(format!(
        "the join finds a match in {} for {} of the {} of {}{}; find_joins shows how the keys line up",
        sources[1 - lost].name(),
        if sides[lost].matched == 0 {
            "none".to_owned()
        } else {
            format!("only {}", thousands(sides[lost].matched))
        },
        count(sides[lost].rows, "row"),
        sources[lost].name(),
        if examples.is_empty() {
            examples
        } else {
            format!(" (unmatched: {examples})")
        },
    ))
}

/// Whether a column is declared as its table's key, or is called `id`, or after the table.
fn is_own_key(source: &Source<'_>, columns: &[String]) -> bool {
    let (Some(table), [column]) = (source.table, columns) else {
        return false;
    };
    let name = words::split(column);
    let subject = name.first().map(|word| words::stem(word));
    let is_called_so = name == ["id"]
        || words::split(words::own_name(table))
            .first()
            .map(|word| words::stem(word))
            == subject;
    let points_elsewhere = table.foreign_keys.iter().any(|key| key.columns == columns);
    (is_called_so || table.primary_key == columns) && !points_elsewhere
}
