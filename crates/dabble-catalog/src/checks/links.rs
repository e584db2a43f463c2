//! The keys on which a SELECT joins its sources.

use dabble_sandbox::tree::{Comparison, Expr, ExprKind, Join};

use super::scope::Scope;

/// The equalities between two sources, each as the SQL of its two sides.
pub(super) struct Link {
    pub sources: [usize; 2],
    pub keys: Vec<[String; 2]>,
    /// The columns on each side.
    pub columns: [Vec<String>; 2],
    pub keeps_unmatched: bool,
}

/// One side of an equality.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct End {
    source: usize,
    sql: String,
    columns: Vec<String>,
}

pub(super) fn equalities(scope: &Scope<'_>) -> Vec<Link> {
    let mut links = Vec::new();
    for join in scope.joins.iter().filter(|join| !join.is_asof()) {
        for ends in stated(scope, join.condition()) {
            add(&mut links, ends, !join.is_inner());
        }
    }
    if scope.joins.iter().any(|join| join.is_cross()) {
        for ends in stated(scope, scope.node.where_clause()) {
            add(&mut links, ends, false);
        }
    }
    for join in &scope.joins {
        for ends in implied(scope, *join) {
            add(&mut links, ends, !join.is_inner());
        }
    }
    links
}

/// The equalities between two sources that a condition requires.
fn stated(scope: &Scope<'_>, condition: Option<Expr<'_>>) -> Vec<[End; 2]> {
    let end = |side: Expr<'_>| {
        let columns = side.columns().into_iter();
        let columns = columns.filter_map(|column| Some(scope.resolve(column)?.1.name.clone()));
        Some(End {
            source: scope.source_of(side)?,
            sql: scope.sql(side)?,
            columns: columns.collect(),
        })
    };
    let ends = |part: Expr<'_>| match part.kind() {
        ExprKind::Compare(left, Comparison::Equal | Comparison::NotDistinct, right)
            if !right.columns().is_empty() =>
        {
            Some([end(left)?, end(right)?])
        }
        _ => None,
    };
    let parts = condition.into_iter().flat_map(Expr::conjuncts);
    parts
        .filter_map(ends)
        .filter(|[a, b]| a.source != b.source)
        .collect()
}

/// The equalities of USING, or of a NATURAL join.
fn implied(scope: &Scope<'_>, join: Join<'_>) -> Vec<[End; 2]> {
    let sources = &scope.sources;
    let Some(right) = sources
        .iter()
        .position(|source| source.node == join.right())
    else {
        return Vec::new();
    };
    let mut names = join.using();
    if join.is_natural() {
        names.extend(
            scope
                .columns_of(&sources[right])
                .iter()
                .map(|column| &*column.name),
        );
    }
    let ends = |name: &str| {
        let left = (0..right).find(|&at| scope.column_of(&sources[at], name).is_some())?;
        Some([left, right].map(|source| End {
            source,
            sql: sources[source].qualified(name),
            columns: vec![name.to_owned()],
        }))
    };
    names.into_iter().filter_map(ends).collect()
}

fn add(links: &mut Vec<Link>, mut ends: [End; 2], keeps_unmatched: bool) {
    ends.sort();
    let [a, b] = ends;
    let sources = [a.source, b.source];
    match links.iter_mut().find(|link| link.sources == sources) {
        Some(link) => {
            link.keys.push([a.sql, b.sql]);
            link.columns[0].extend(a.columns);
            link.columns[1].extend(b.columns);
        }
        None => links.push(Link {
            sources,
            keys: vec![[a.sql, b.sql]],
            columns: [a.columns, b.columns],
            keeps_unmatched,
        }),
    }
}
